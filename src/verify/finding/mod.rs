//! What a check of hosts, placements or cables finds. `render` prints it.

mod render;

use serde::Serialize;

pub use crate::model::Code;
pub use render::{Findings, TextOptions, tag};

use crate::diagnostic::Span;
use crate::units::IdSet;

/// From the worst down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Fail,
    /// A difference that may be harmless.
    Warning,
    /// What the check needs could not be seen.
    Unknown,
    /// An `accept` node covers it.
    Accepted,
    Pass,
}

impl Status {
    pub fn word(self) -> &'static str {
        match self {
            Self::Fail => "fail",
            Self::Warning => "warning",
            Self::Unknown => "unknown",
            Self::Accepted => "accepted",
            Self::Pass => "pass",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Finding {
    pub status: Status,
    pub code: Code,
    pub message: String,
    /// What it is about in the declaration, and the value there.
    pub place: Option<Span>,
    pub declared: Option<String>,
    pub observed: Option<String>,
    pub details: Vec<String>,
    pub help: Option<String>,
    /// That of the `accept` node.
    pub reason: Option<String>,
    /// Empty until the ledger has merged the equal findings of all hosts, and for one about a whole
    /// job or about cables.
    pub hosts: Hosts,
    /// The ledger turns these into `details`.
    pub rank_notes: Vec<RankNote>,
    pub moves: Vec<Move>,
    /// How many planned cables it accounts for.
    pub cables: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Hosts {
    /// A hostlist.
    pub names: String,
    pub count: u32,
    /// The ranks concerned, on all of them.
    pub ranks: IdSet,
}

/// What is wrong with some ranks. They go by their position in the host, so hosts can share it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RankNote {
    pub positions: IdSet,
    pub text: String,
}

/// The far end of the cable that starts at `cable` must go elsewhere.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Move {
    pub cable: String,
    pub from: String,
    pub to: String,
}

impl Finding {
    pub fn new(status: Status, code: Code, message: impl Into<String>) -> Self {
        Self {
            status,
            code,
            message: message.into(),
            place: None,
            declared: None,
            observed: None,
            details: Vec::new(),
            help: None,
            reason: None,
            hosts: Hosts::default(),
            rank_notes: Vec::new(),
            moves: Vec::new(),
            cables: 0,
        }
    }

    pub fn fail(code: Code, message: impl Into<String>) -> Self {
        Self::new(Status::Fail, code, message)
    }

    pub fn warning(code: Code, message: impl Into<String>) -> Self {
        Self::new(Status::Warning, code, message)
    }

    pub fn unknown(code: Code, message: impl Into<String>) -> Self {
        Self::new(Status::Unknown, code, message)
    }

    pub fn at(self, place: Span) -> Self {
        Self { place: Some(place), ..self }
    }

    pub fn declared(self, place: Span, value: impl ToString) -> Self {
        Self { declared: Some(value.to_string()), ..self.at(place) }
    }

    pub fn observed(self, value: impl ToString) -> Self {
        Self { observed: Some(value.to_string()), ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn has_failed(&self) -> bool {
        self.status == Status::Fail
    }

    /// In a strict run, what could not be seen fails too.
    pub fn is_fatal(&self, strict: bool) -> bool {
        self.status == Status::Fail || strict && self.status == Status::Unknown
    }
}
