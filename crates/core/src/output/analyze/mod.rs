//! What follows from a checked plan. Everything here is plain data, for emitters and commands.

pub mod diff;
pub mod drift;
pub mod parts;
pub mod records;
pub mod summary;
pub mod tree;

use crate::check::CheckedPlan;
use crate::model::Model;
use crate::plan::catalog::Catalog;

/// All that a compiled declaration holds.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub model: &'a Model,
    pub catalog: &'a Catalog,
    pub plan: Option<&'a CheckedPlan>,
}
