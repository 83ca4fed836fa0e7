//! What a change does to each of many declarations.

use serde::Serialize;

use super::Diff;

#[derive(Serialize)]
pub struct Review {
    pub schema: u32,
    /// The revision, as the user spelled it.
    pub base: String,
    pub changed: bool,
    /// Every file that was compared, those that stay the same included.
    pub designs: Vec<Reviewed>,
    /// Libraries that the revision does not cover, so that both sides read today's.
    pub shared_libraries: Vec<String>,
}

impl Review {
    /// Those that compile on neither side, so that a change to them cannot be seen.
    pub fn count_uncompared(&self) -> usize {
        self.designs.iter().filter(|design| design.status == Status::StillBroken).count()
    }
}

#[derive(Serialize)]
pub struct Reviewed {
    pub file: String,
    /// The file that had its cluster before, if that is gone.
    pub renamed_from: Option<String>,
    pub status: Status,
    /// Of the files that it reads on either side, those that differ.
    pub through: Vec<String>,
    /// The first error. For a design that is new or gone, its size.
    pub remark: Option<String>,
    /// Where it has changed, and compiles on both sides.
    pub diff: Option<Diff>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// It does not compile, and did, or is new.
    Broken,
    Changed,
    New,
    Gone,
    /// It compiles, and did not.
    Mended,
    /// It compiles on neither side.
    StillBroken,
    /// A file that compiles only within the designs that use it, which are compared.
    Part,
    Same,
}

impl Reviewed {
    /// Whether the change leaves it with errors.
    pub fn is_broken(&self) -> bool {
        matches!(self.status, Status::Broken | Status::StillBroken) && self.is_change()
    }

    /// Where nothing compiles, nothing shows that an edit is harmless.
    pub fn is_change(&self) -> bool {
        match self.status {
            Status::Same | Status::Part => self.renamed_from.is_some(),
            Status::StillBroken => !self.through.is_empty(),
            _ => true,
        }
    }
}
