//! Today's damage as `fault` nodes, which `estimate` and the simulators' files then see.

use std::collections::BTreeMap;

use super::absences::Absences;
use super::compare::Comparison;
use super::planned::PlannedCableId;
use crate::diagnostic::words;
use crate::observe::cabling::Tool;
use crate::syntax::writing::{Line, comment, quoted};
use crate::topology::{DeviceId, DeviceRole};
use crate::units::Rate;

/// Parallel cables.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Link {
    fabric: usize,
    ends: [DeviceId; 2],
}

const DOWN: Rate = Rate(0);

impl Comparison<'_> {
    fn link_of(&self, cable: PlannedCableId) -> Link {
        let (fabric, cable) = self.planned.installed(cable);
        Link { fabric, ends: cable.ends.map(|end| end.device) }
    }

    /// `None` if a declared fault removes it.
    fn rate_as_declared(&self, cable: PlannedCableId) -> Option<Rate> {
        let (fabric, cable) = self.planned.installed(cable);
        self.planned.fabrics[fabric].topology.rate_after_faults(cable)
    }

    /// Accepted findings count too: they cost as much. What is declared as a fault already does not.
    pub fn fault_nodes(&self) -> String {
        let absences = self.absences();
        let mut declared = BTreeMap::<Link, u32>::new();
        for id in self.planned.cable_ids() {
            if self.rate_as_declared(id) != Some(self.planned.installed(id).1.rate) {
                *declared.entry(self.link_of(id)).or_default() += 1;
            }
        }

        let mut bodies = vec![String::new(); self.planned.fabrics.len()];
        for (&switch, cables) in &absences.by_switch {
            if cables.iter().all(|&cable| self.rate_as_declared(cable).is_none()) {
                continue;
            }
            let switch = &self.planned.switches[switch];
            bodies[switch.fabric] +=
                &Line::new(format!("remove {}", quoted(&switch.name))).indented(1);
        }
        for ((link, rate), count) in self.damaged_links(&absences) {
            let topology = self.planned.fabrics[link.fabric].topology;
            let declared = declared.entry(link).or_default();
            let new = count.saturating_sub(*declared);
            *declared = declared.saturating_sub(count);
            // Standby hosts and loops carry no traffic.
            if new == 0
                || topology.role(link.ends[0]) == DeviceRole::Standby
                || link.ends[0] == link.ends[1]
            {
                continue;
            }
            let [a, b] = link.ends.map(|end| quoted(&topology.device_name(end)));
            let line = if rate == DOWN {
                Line::new(format!("remove {a} {b} cables={new}"))
            } else {
                Line::new(format!("degrade {a} {b} cables={new}"))
                    .with("speed", Some(format!("\"{rate}\"")))
            };
            bodies[link.fabric] += &line.indented(1);
        }
        let mut text = self.caveats(&absences);
        for (fabric, body) in self.planned.fabrics.iter().zip(bodies) {
            if !body.is_empty() {
                text += &format!("fault fabric={} {{\n{body}}}\n", quoted(&fabric.topology.name));
            }
        }
        text
    }

    /// How many cables of each link have fallen to each rate, other than those of absent switches.
    fn damaged_links(&self, absences: &Absences) -> BTreeMap<(Link, Rate), u32> {
        let mut counts = BTreeMap::new();
        let guessed = absences.short.iter().flat_map(|headcount| &headcount.lacking);
        for &cable in absences.by_host.values().flatten().chain(&absences.single).chain(guessed) {
            *counts.entry((self.link_of(cable), DOWN)).or_default() += 1;
        }
        for pair in self.pairs().filter(|&pair| self.is_slow(pair)) {
            let seen = &self.network[pair.seen];
            // A miswired cable may stand for one to a switch that is absent.
            let mut switches = self.planned.cable(pair.planned).switches();
            let has_absent_end = switches.any(|switch| absences.by_switch.contains_key(&switch));
            if seen.tool != Tool::Lldp && !has_absent_end {
                let rate = seen.rate.unwrap_or(DOWN);
                *counts.entry((self.link_of(pair.planned), rate)).or_default() += 1;
            }
        }
        counts
    }

    fn caveats(&self, absences: &Absences) -> String {
        let guessed = absences.short.iter().map(|headcount| headcount.lacking.len()).sum();
        let mut text = String::new();
        let miswired = self.miswired().count();
        for (count, what) in [
            (miswired, "in the wrong place, which a fault cannot state: taken to be as planned"),
            (guessed, "down among adapters without a name: which, is guessed from the ports"),
            (absences.unknown.len(), "that no dump covers: taken to be up"),
        ] {
            if count > 0 {
                text += &comment(&format!("{} {what}.", words::count(count as u64, "cable")), 0);
            }
        }
        text
    }
}
