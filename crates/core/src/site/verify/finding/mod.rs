//! What a check of hosts, placements or cables finds. `render` prints it.

mod prometheus;
mod render;

use serde::Serialize;

pub use crate::model::Code;
pub use prometheus::{Metrics, Series};
pub use render::{Findings, TextOptions, tag};

use crate::diagnostic::Span;
use crate::units::{IdSet, Pci};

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
    /// Empty until `CheckResults` has merged the equal findings of all hosts, and for one about a
    /// whole job or about cables.
    pub hosts: Hosts,
    /// `CheckResults` turns these into `details`.
    pub rank_notes: Vec<RankNote>,
    /// The accelerators or NICs that it is about.
    pub devices: Vec<DeviceMark>,
    pub moves: Vec<Move>,
    /// How many planned cables it accounts for.
    pub cables: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Hosts {
    /// A hostlist.
    pub names: String,
    pub each: Vec<String>,
    /// The ranks concerned, on all of them.
    pub ranks: IdSet,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum DeviceKind {
    #[default]
    Accelerator,
    /// A NIC of the group that has no name.
    Nic,
    NicOfNamedGroup,
}

/// All by which an `accept` can mean one device.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DeviceMark {
    pub kind: DeviceKind,
    /// Such as `GPU` or `storage NIC`.
    pub noun: String,
    /// In the declaration. `None` for a spare one, or one of several of which any may be the lost one.
    pub number: Option<u32>,
    pub names: Vec<String>,
    pub pci: Option<Pci>,
    /// Tells apart the dead ports of one NIC.
    pub port: u32,
    /// At the other end of its only faulty link, and so as likely to be at fault.
    pub partner: Option<Box<DeviceMark>>,
}

impl DeviceMark {
    /// `mlx5_1` for a NIC that has a name, and otherwise `GPU 3`.
    pub fn title(&self) -> String {
        match (self.names.first(), self.number, self.pci) {
            (Some(name), ..) if self.kind != DeviceKind::Accelerator => name.clone(),
            (_, Some(number), _) => format!("{} {number}", self.noun),
            (_, _, Some(pci)) => pci.to_string(),
            _ => self.noun.clone(),
        }
    }

    /// Whether nothing tells which it is, so that two like it are two devices.
    pub fn is_anonymous(&self) -> bool {
        self.number.is_none() && self.pci.is_none()
    }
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
            devices: Vec::new(),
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

    pub fn about(self, devices: impl IntoIterator<Item = DeviceMark>) -> Self {
        Self { devices: Vec::from_iter(devices), ..self }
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
