//! What has changed between two observations of a cluster, which needs no declaration.

mod cables;
mod hosts;

pub use cables::between_dumps;
pub use hosts::between_snapshots;
use serde::Serialize;

use crate::units::natural_order;

#[derive(Serialize)]
pub struct Drift {
    schema: u32,
    pub changed: bool,
    /// The worst kinds first.
    pub changes: Vec<Change>,
    /// What could not be compared.
    pub notes: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Change {
    pub kind: Kind,
    /// A cable's end, a device, or a hostlist and a fact.
    pub subject: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    SwitchGone,
    HostGone,
    CableGone,
    CableMoved,
    CableSlower,
    Hardware,
    Position,
    Placement,
    CableFaster,
    SwitchNew,
    HostNew,
    CableNew,
    Replaced,
    Renamed,
}

impl Kind {
    pub fn title(self) -> &'static str {
        match self {
            Self::SwitchGone => "Switches that are gone",
            Self::HostGone => "Hosts that are gone",
            Self::CableGone => "Cables that are gone",
            Self::CableMoved => "Cables that lead elsewhere",
            Self::CableSlower => "Cables that are slower",
            Self::Hardware => "Hardware",
            Self::Position => "Places in the fabric",
            Self::Placement => "Placement of ranks",
            Self::CableFaster => "Cables that are faster",
            Self::SwitchNew => "New switches",
            Self::HostNew => "New hosts",
            Self::CableNew => "New cables",
            Self::Replaced => "Devices with another GUID",
            Self::Renamed => "Devices with another name",
        }
    }
}

impl Drift {
    fn new(mut changes: Vec<Change>, notes: Vec<String>) -> Self {
        let by_subject =
            |a: &Change, b: &Change| natural_order(&a.subject).cmp(&natural_order(&b.subject));
        changes.sort_by(|a, b| a.kind.cmp(&b.kind).then_with(|| by_subject(a, b)));
        Self { schema: 1, changed: !changes.is_empty(), changes, notes }
    }
}
