//! One thing that a finding lists, with what each form of the verdict needs to know of it.

use crate::units::Rate;
use crate::verify::acceptance::Concern;

/// A device and a port, as the site's tools show them.
pub type Socket = [String; 2];

#[derive(Default)]
pub struct Item {
    pub text: String,
    /// An `accept` that covers one of them covers the item.
    pub subjects: Vec<Subject>,
    pub chores: Vec<Chore>,
}

/// A host or a switch, or the two ends of some cables.
#[derive(Clone)]
pub struct Subject {
    pub ends: [Party; 2],
    pub cables: u64,
    /// Of an observed cable.
    pub rate: Option<Rate>,
}

#[derive(Clone, Default)]
pub struct Party {
    /// All by which an `accept` can mean it. The first `written` are those to put in a new one.
    pub names: Vec<String>,
    pub written: usize,
}

/// A row of the work list.
pub struct Chore {
    pub action: String,
    /// The end that stays, and the other.
    pub ends: [Socket; 2],
    pub move_to: Option<Socket>,
}

impl Subject {
    pub fn concern(&self) -> Concern<'_, String> {
        let ends = self.ends.each_ref().map(|end| &end.names[..]);
        Concern { ends, cables: self.cables, rate: self.rate }
    }
}

impl Chore {
    pub fn new(action: impl Into<String>, ends: [Socket; 2]) -> Self {
        Self { action: action.into(), ends, move_to: None }
    }
}

/// `leaf1 port 5`.
pub fn spell([device, port]: &Socket) -> String {
    format!("{device} {port}").trim_end().to_owned()
}
