//! A site's own names for switches, ports and host interfaces.

use std::fmt::{self, Write};
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Span, Spanned, words};
use crate::units::{Hostlist, fold_names};

const SHOWN_NAMES: usize = 1 << 16;

/// A `naming` node. A selector that is left out selects everything.
#[derive(Clone, Debug)]
pub struct Naming {
    pub span: Span,
    pub fabric: Option<Spanned<String>>,
    pub tier: Option<Spanned<String>>,
    pub system: Option<Spanned<String>>,
    pub switches: Option<Spanned<Arc<Pattern>>>,
    pub ports: Option<Spanned<Arc<Pattern>>>,
    /// For the legs of a port that is broken out.
    pub breakouts: Option<Spanned<Arc<Pattern>>>,
    /// One for each port that a host has on the fabric, NIC by NIC.
    pub interfaces: Option<Spanned<Arc<Hostlist>>>,
}

/// Text with placeholders, such as `leaf{number+1:02}`.
#[derive(Debug)]
pub struct Pattern(pub Vec<Piece>);

#[derive(Debug)]
pub enum Piece {
    Text(String),
    Fabric,
    Tier,
    /// A name for each switch of the tier, in order.
    Listed(Hostlist),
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
    /// Among all the pods of the cluster.
    Pod,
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
    pub fn listed(&self) -> Option<&Hostlist> {
        match &self.0[..] {
            [Piece::Listed(names)] => Some(names),
            _ => None,
        }
    }

    pub fn fill(&self, fabric: &str, tier: &str, value: impl Fn(Coordinate) -> u32) -> String {
        let mut name = String::new();
        for piece in &self.0 {
            match piece {
                Piece::Text(text) => name.push_str(text),
                Piece::Fabric => name.push_str(fabric),
                Piece::Tier => name.push_str(tier),
                // A list that is too short is an error, which is found later.
                Piece::Listed(names) => match value(Coordinate::Number) {
                    number if number < names.len() => name.push_str(&names.get(number)),
                    number => _ = write!(name, "{tier}#{number}"),
                },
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

/// In one spelling of the language, whichever was written.
impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|piece| match piece {
            Piece::Text(text) => f.write_str(text),
            Piece::Fabric => f.write_str("{fabric}"),
            Piece::Tier => f.write_str("{tier}"),
            Piece::Listed(names) => {
                f.write_str(&fold_names(&Vec::from_iter(names.iter().take(SHOWN_NAMES))).join(","))
            }
            Piece::Sum { constant, terms, width } => {
                let term = |&(of, factor): &(Coordinate, u32)| match factor {
                    1 => format!("{of:?}").to_lowercase(),
                    _ => format!("{of:?}*{factor}").to_lowercase(),
                };
                let constant = (*constant > 0 || terms.is_empty()).then(|| constant.to_string());
                let sum: Vec<_> = terms.iter().map(term).chain(constant).collect();
                let padding = if *width > 1 { format!(":0{width}") } else { String::new() };
                write!(f, "{{{}{padding}}}", sum.join("+"))
            }
        })
    }
}

/// The warning for a `name` that is one switch's default name and the site's name for another.
/// `taken` is the site's name for the first, and `other` the default name of the second.
pub fn ambiguous_name(name: &str, span: Span, taken: &str, other: &str) -> Diagnostic {
    let message = format!("{} is the name of two switches", words::quote(name));
    Diagnostic::warning("naming::ambiguous", message)
        .label(span, format!("taken as a default name: the site calls this switch {taken}"))
        .help(format!(
            "the one that the site calls {name} has the default name {other}; \
             give the site's names another pattern, so that the two cannot be confused"
        ))
}
