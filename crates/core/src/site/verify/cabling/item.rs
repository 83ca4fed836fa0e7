//! One thing that a finding lists, with what each form of the verdict needs to know of it.

use super::planned::PlannedCableId;
use crate::units::Rate;
use crate::verify::acceptance::Concern;
use crate::verify::finding::{Code, Finding};

/// A device and a port, as the site's tools show them. The port may be empty.
pub type Socket = [String; 2];

#[derive(Default)]
pub struct Item {
    /// For a finding's message, and for its details.
    pub name: String,
    pub details: Vec<String>,
    /// The planned cables that it accounts for.
    pub cables: Vec<PlannedCableId>,
    /// The cables at fault that the plan lacks.
    pub unplanned: u64,
    /// An `accept` that covers one of them covers the item.
    pub subjects: Vec<Subject>,
    pub tasks: Vec<Task>,
}

/// A host or a switch, or the two ends of some cables.
#[derive(Clone, Default)]
pub struct Subject {
    pub ends: [DeviceNames; 2],
    pub cables: u64,
    /// Of an observed cable.
    pub rate: Option<Rate>,
}

#[derive(Clone, Default)]
pub struct DeviceNames {
    /// All by which an `accept` can mean it. The first `written` are those to put in a new one.
    pub names: Vec<String>,
    pub written: usize,
}

/// A row of the work list.
pub struct Task {
    pub action: String,
    /// The end that stays, and the other.
    pub ends: [Socket; 2],
    pub move_to: Option<Socket>,
}

impl Item {
    pub fn new(subject: Subject, task: Task) -> Self {
        Self { subjects: vec![subject], tasks: vec![task], ..Self::default() }
    }
}

impl DeviceNames {
    /// Of which a new `accept` gets the first.
    pub fn new(names: Vec<String>) -> Self {
        Self { names, written: 1 }
    }
}

impl Subject {
    pub fn between(ends: [DeviceNames; 2], cables: u64) -> Self {
        Self { ends, cables, rate: None }
    }

    /// One device, with so many of its cables.
    pub fn device(names: DeviceNames, cables: usize) -> Self {
        Self::between([names, DeviceNames::default()], cables as u64)
    }

    pub fn concern(&self, is_extra: bool) -> Concern<'_, String> {
        let ends = self.ends.each_ref().map(|end| &end.names[..]);
        Concern { ends, cables: self.cables, rate: self.rate, is_extra }
    }
}

impl Task {
    pub fn new(action: impl Into<String>, ends: [Socket; 2]) -> Self {
        Self { action: action.into(), ends, move_to: None }
    }

    pub fn on_device(action: impl Into<String>, device: &str) -> Self {
        Self::new(action, [[device.to_owned(), String::new()], Socket::default()])
    }
}

/// The finding for cables that cannot be judged.
pub fn unseen(message: impl Into<String>) -> Finding {
    Finding::unknown(Code::UnseenCable, message)
}

/// `leaf1 port 5`.
pub fn spell([device, port]: &Socket) -> String {
    format!("{device} {port}").trim_end().to_owned()
}

pub fn spell_cable(ends: &[Socket; 2]) -> String {
    ends.each_ref().map(spell).join(" - ")
}
