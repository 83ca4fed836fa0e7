//! A site's own names for switches, ports and host interfaces.

use std::fmt::Write;

use crate::diagnostic::{Span, Spanned};
use crate::units::Hostlist;

/// A `naming` node. A selector that is left out selects everything.
#[derive(Debug)]
pub struct Naming {
    pub span: Span,
    pub fabric: Option<Spanned<String>>,
    pub tier: Option<Spanned<String>>,
    pub system: Option<Spanned<String>>,
    pub switches: Option<Spanned<Pattern>>,
    pub ports: Option<Spanned<Pattern>>,
    /// For the legs of a port that is broken out.
    pub breakouts: Option<Spanned<Pattern>>,
    /// One for each port that a host has on the fabric, NIC by NIC.
    pub interfaces: Option<Spanned<Hostlist>>,
}

/// Text with placeholders, such as `leaf{number+1:02}`.
#[derive(Debug)]
pub struct Pattern(pub Vec<Piece>);

#[derive(Debug)]
pub enum Piece {
    Text(String),
    Fabric,
    Tier,
    /// A constant plus multiples of coordinates, padded with zeros to `width`.
    Sum {
        constant: u64,
        terms: Vec<(Coordinate, u32)>,
        width: usize,
    },
}

/// Each counts from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coordinate {
    /// Among all the switches of the tier.
    Number,
    Plane,
    Block,
    /// Within the block and plane.
    Index,
    Side,
    Rail,
    Port,
    Leg,
}

impl Pattern {
    pub fn fill(&self, fabric: &str, tier: &str, value: impl Fn(Coordinate) -> u32) -> String {
        let mut name = String::new();
        for piece in &self.0 {
            match piece {
                Piece::Text(text) => name.push_str(text),
                Piece::Fabric => name.push_str(fabric),
                Piece::Tier => name.push_str(tier),
                Piece::Sum { constant, terms, width } => {
                    let products =
                        terms.iter().map(|&(of, k)| u128::from(value(of)) * u128::from(k));
                    let sum = u128::from(*constant) + products.sum::<u128>();
                    _ = write!(name, "{sum:0width$}");
                }
            }
        }
        name
    }
}
