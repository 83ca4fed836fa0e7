//! The only door: for each command, what it takes and what it gives. A front end parses its
//! arguments, calls one of these, and prints.

pub mod bind;
pub mod build;
pub(crate) mod compiler;
pub(crate) mod design;
pub mod diff;
pub mod draft;
pub mod estimate;
pub mod explain;
pub mod files;
pub mod order;
pub mod presets;
pub mod records;
pub(crate) mod report;
mod reviewer;
pub mod rows;
pub mod search;
pub mod show;
pub mod simai;
pub mod sweep;
pub mod systems;
pub mod values;
pub mod verify;

use crate::Report;
pub use crate::check::Purpose;
pub use crate::diagnostic::{Diagnostic, Label, Severity, words};
pub use crate::lang::limits;

/// How results are written out.
pub mod layout {
    pub use crate::emit::document::{Block, markdown};
    pub use crate::emit::{csv, write_json, yaml};
    pub use crate::reports::table::lay_out as text;
}

/// What the language server asks about a text.
pub mod editor {
    pub use crate::editor::analysis::{Facts, Hint, hints};
    pub use crate::editor::complete::{Completion, Cursor, Sort};
    pub use crate::editor::hover::hover;
    pub use crate::editor::names::{Names, Target};
    pub use crate::editor::outline::Outline;
    pub use crate::resolve::Unit;
}

/// The plain data that the probes fill, and `topoc observe` prints.
pub mod observe {
    pub use crate::observe::affinity::{Affinity, Parts};
    pub use crate::observe::{
        Acs, Ailment, Device, Driver, FabricState, Hardware, Host, Link, Links, Mig, NicChoice,
        Peer, Port, PortState, Rank, Snapshot, Surroundings, Unit, Visible, hwloc, rounded_mib,
    };
    pub use crate::reports::affinity::{Look, Palette, render};
    pub use crate::units::{Hostlist, IdSet, LinkLayer, Pci, Vendor};
}

/// Why a call has no result.
pub enum Error {
    /// The request is wrong, or an input cannot be read. The diagnostic points at no source.
    CannotRun(Diagnostic),
    /// The declaration is wrong, or cannot give what is asked.
    Rejected(Report),
}

impl From<Diagnostic> for Error {
    fn from(error: Diagnostic) -> Self {
        Self::CannotRun(error)
    }
}

impl From<Report> for Error {
    fn from(report: Report) -> Self {
        Self::Rejected(report)
    }
}

impl From<Error> for Report {
    fn from(error: Error) -> Self {
        match error {
            Error::CannotRun(error) => Self::of(error),
            Error::Rejected(report) => report,
        }
    }
}
