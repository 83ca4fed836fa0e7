//! The devices of a group that fall short in one way, each with what was seen of it.

use std::fmt;

use super::inventory::Group;
use crate::diagnostic::words;
use crate::verify::finding::{DeviceMark, Finding};

/// It displays as the list of them.
pub struct Culprits<'a> {
    group: &'a Group<'a>,
    is_brief: bool,
    slots: Vec<u32>,
    pub devices: Vec<DeviceMark>,
    seen: indexmap::IndexSet<String>,
}

impl<'a> Culprits<'a> {
    pub fn new(group: &'a Group<'a>) -> Self {
        Self { group, is_brief: false, slots: Vec::new(), devices: Vec::new(), seen: [].into() }
    }

    /// With `the GPUs` in place of a list that leaves none out.
    pub fn brief(group: &'a Group<'a>) -> Self {
        Self { is_brief: true, ..Self::new(group) }
    }

    pub fn add(&mut self, slot: u32, seen: impl ToString) {
        self.slots.push(slot);
        self.devices.push(self.group.mark(slot));
        self.seen.extend(Some(seen.to_string()).filter(|seen| !seen.is_empty()));
    }

    /// The finding, about these devices, if there are any.
    pub fn blame(&self, mut finding: Finding) -> Option<Finding> {
        if !self.seen.is_empty() {
            finding = finding.observed(words::list(&self.seen));
        }
        (!self.slots.is_empty()).then(|| finding.about(self.devices.clone()))
    }

    /// `singular` for one of them, else `plural`.
    pub fn verb(&self, singular: &'static str, plural: &'static str) -> &'static str {
        if self.slots.len() == 1 { singular } else { plural }
    }

    /// `GPU 3 is`, or `GPU 3, GPU 4 are`.
    pub fn are(&self) -> String {
        format!("{self} {}", self.verb("is", "are"))
    }
}

impl fmt::Display for Culprits<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { group, slots, .. } = self;
        if self.is_brief && slots.len() > 1 && slots.len() == group.devices().count() {
            return write!(f, "the {}s", group.noun);
        }
        f.write_str(&words::list(slots.iter().map(|&slot| group.label(slot))))
    }
}
