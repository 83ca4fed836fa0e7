//! Parts of a network that are missing or slow.

use crate::diagnostic::{Span, Spanned};
use crate::units::{Probability, Rate};

#[derive(Clone, Debug)]
pub struct Fault {
    pub span: Span,
    pub fabric: Option<Spanned<String>>,
    pub target: Target,
    /// The rate that each cable falls to; `None` removes it.
    pub speed: Option<Spanned<Rate>>,
}

#[derive(Clone, Debug)]
pub enum Target {
    /// Every link of a switch or endpoint.
    Node(Spanned<String>),
    /// The cables between two nodes: all of them, or so many.
    Link([Spanned<String>; 2], Option<Spanned<u32>>),
    Random {
        part: Part,
        share: Probability,
        seed: u32,
        tier: Option<Spanned<String>>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Cables,
    Switches,
}
