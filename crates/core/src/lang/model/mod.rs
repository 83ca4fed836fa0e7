//! What a declaration says, with every expression evaluated and every reference followed.
//! Values keep their spans, so that later stages can point at them.

mod allocation;
mod catalog;
mod check;
mod cluster;
mod fabric;
mod fault;
mod hardware;
mod iteration;
mod layout;
mod naming;
mod overheads;
mod physical;
mod placement;
mod step;
mod traces;
mod training;
mod transformer;
mod workload;

use std::sync::Arc;

use indexmap::IndexMap;

pub use allocation::*;
pub use catalog::*;
pub use check::*;
pub use cluster::*;
pub use fabric::*;
pub use fault::*;
pub use hardware::*;
pub use iteration::*;
pub use layout::*;
pub use naming::*;
pub use overheads::*;
pub use physical::*;
pub use placement::*;
pub use step::*;
pub use traces::*;
pub use training::*;
pub use transformer::*;
pub use workload::*;

use crate::diagnostic::Spanned;
use crate::syntax::Value;
use crate::syntax::expression::Expr;

#[derive(Debug, Default)]
pub struct Model {
    /// The root file's.
    pub parameters: Vec<Parameter>,
    /// Its parameters and lets.
    pub bindings: IndexMap<String, Value>,
    /// In the order of definition, imports first.
    pub systems: Vec<Arc<System>>,
    pub switches: Vec<Arc<SwitchModel>>,
    /// The systems that the root file is about: its cluster's, else its own, else all.
    pub subjects: Vec<Arc<System>>,
    pub placements: Vec<Placement>,
    pub cluster: Option<Cluster>,
    pub cable_prices: IndexMap<crate::units::Rate, Price>,
    pub physical: Physical,
    pub requirements: Vec<Requirement>,
    /// Imports first.
    pub namings: Vec<Naming>,
    pub emits: Vec<Emit>,
    pub acceptances: Vec<Acceptance>,
    pub workloads: Vec<Workload>,
    pub nccl: NcclFigures,
}

/// A `param` of the root file.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub(crate) name: String,
    pub(crate) default: Value,
    pub(crate) value: Value,
    pub(crate) doc: Option<String>,
}

impl Parameter {
    /// What `--set` calls it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// In a spelling that can be set again.
    pub fn default_value(&self) -> String {
        self.default.to_string()
    }

    /// The one in force, in such a spelling.
    pub fn value(&self) -> String {
        self.value.to_string()
    }

    /// Its `doc=`.
    pub fn doc(&self) -> Option<&str> {
        self.doc.as_deref()
    }
}

#[derive(Clone, Debug)]
pub struct Requirement {
    pub condition: Spanned<Expr>,
    pub text: String,
    /// The parameters and lets that the condition names.
    pub bindings: IndexMap<String, Value>,
    pub message: Option<String>,
}

impl Model {
    /// The root file's workloads, which hide imported ones.
    pub fn foremost_workloads(&self) -> impl Iterator<Item = &Workload> + Clone {
        let root_has_one = self.workloads.iter().any(|workload| workload.is_of_root);
        self.workloads.iter().filter(move |workload| workload.is_of_root == root_has_one)
    }
}

/// An `emit` node. The emitters check its spelling, since only they know their options.
#[derive(Clone, Debug)]
pub struct Emit {
    pub name: Spanned<String>,
    pub options: IndexMap<String, Spanned<String>>,
    /// False where `when=` dropped it. An option that needs computing is then empty.
    pub enabled: bool,
}
