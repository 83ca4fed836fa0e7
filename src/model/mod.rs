//! What a declaration says, with every expression evaluated and every reference followed.
//! Values keep their spans, so that later stages can point at them.

mod catalog;
mod cluster;
mod fabric;
mod fault;
mod hardware;
mod layout;
mod naming;
mod placement;

use std::sync::Arc;

use indexmap::IndexMap;

pub use catalog::*;
pub use cluster::*;
pub use fabric::*;
pub use fault::*;
pub use hardware::*;
pub use layout::*;
pub use naming::*;
pub use placement::*;

use crate::diagnostic::Spanned;
use crate::syntax::Value;
use crate::syntax::expression::Expr;

#[derive(Debug, Default)]
pub struct Model {
    /// The root file's.
    pub parameters: Vec<Parameter>,
    /// In the order of definition, imports first.
    pub systems: Vec<Arc<System>>,
    /// The systems that the root file is about: its cluster's, else its own, else all.
    pub subjects: Vec<Arc<System>>,
    pub placements: Vec<Placement>,
    pub cluster: Option<Cluster>,
    pub cable_prices: IndexMap<crate::units::Rate, Price>,
    pub requirements: Vec<Requirement>,
    /// Imports first.
    pub namings: Vec<Naming>,
    pub emits: Vec<Emit>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub default: Value,
    pub value: Value,
    pub doc: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Requirement {
    pub condition: Spanned<Expr>,
    pub text: String,
    /// The parameters and lets that the condition names.
    pub bindings: IndexMap<String, Value>,
    pub message: Option<String>,
}

/// An `emit` node. The emitters check its spelling, since only they know their options.
#[derive(Clone, Debug)]
pub struct Emit {
    pub name: Spanned<String>,
    pub options: IndexMap<String, Spanned<String>>,
    /// False where `when=` dropped it.
    pub enabled: bool,
}
