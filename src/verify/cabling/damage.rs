//! Today's damage as `fault` nodes, which `estimate` and the simulators' files then see.

use std::collections::{BTreeMap, HashSet};

use super::Case;
use super::planned::Terminal;
use crate::diagnostic::words;
use crate::syntax::writing::{Line, quoted};
use crate::topology::{DeviceId, DeviceRole};
use crate::units::Rate;

/// A fabric, and the ends of a link in it.
type Link = (usize, [DeviceId; 2]);

impl Case<'_> {
    fn link_of(&self, cable: usize) -> Link {
        (
            self.planned.cable(cable).fabric,
            self.planned.installed(cable).1.ends.map(|end| end.device),
        )
    }

    /// Accepted findings count too: they cost as much. What is declared as a fault already does not.
    pub fn fault_nodes(&self) -> String {
        let absences = self.absences();
        let guessed: Vec<usize> =
            absences.short.iter().flat_map(|own| own.lacking()).copied().collect();
        let down = absences.by_host.values().flatten().chain(&absences.single).chain(&guessed);
        let matched = self.differences.matched.iter().map(|&(seen, cable, _)| (seen, cable));
        let slow = matched.chain(self.differences.unmatched_pairs()).filter_map(|(seen, cable)| {
            Some((
                cable,
                self.survey.cables[seen]
                    .rate
                    .filter(|&rate| rate < self.planned.cable(cable).rate)?,
            ))
        });
        // A miswired cable may stand for one to a switch that is absent.
        let lost: HashSet<_> =
            absences.by_switch.keys().map(|&own| Terminal::Switch(own)).collect();
        let slow = slow.filter(|&(cable, _)| {
            !self.planned.cable(cable).terminals().iter().any(|end| lost.contains(end))
        });
        let mut counts = BTreeMap::<(Link, Rate), u32>::new();
        for (cable, rate) in down.map(|&cable| (cable, Rate(0))).chain(slow) {
            *counts.entry((self.link_of(cable), rate)).or_default() += 1;
        }
        let mut declared = BTreeMap::<Link, u32>::new();
        for index in 0..self.planned.cable_count() {
            let (topology, cable) = self.planned.installed(index);
            if topology.rate_after_faults(cable) != Some(cable.rate) {
                *declared.entry(self.link_of(index)).or_default() += 1;
            }
        }

        let mut lines = vec![String::new(); self.planned.fabrics.len()];
        for switch in absences.by_switch.keys().map(|&switch| &self.planned.switches[switch]) {
            lines[switch.fabric] +=
                &Line::new(format!("remove {}", quoted(&switch.name))).indented(1);
        }
        for ((link @ (fabric, ends), rate), count) in counts {
            let topology = self.planned.fabrics[fabric].topology;
            let declared = declared.entry(link).or_default();
            let new = count.saturating_sub(*declared);
            *declared = declared.saturating_sub(count);
            if new > 0 && topology.role(ends[0]) != DeviceRole::Standby {
                let [a, b] = ends.map(|end| quoted(&topology.device_name(end)));
                let (verb, speed) = if rate.0 == 0 {
                    ("remove", None)
                } else {
                    ("degrade", Some(format!("\"{rate}\"")))
                };
                lines[fabric] += &Line::new(format!("{verb} {a} {b}"))
                    .with("cables", Some(new))
                    .with("speed", speed)
                    .indented(1);
            }
        }
        let blocks = self.planned.fabrics.iter().zip(lines).filter(|(_, lines)| !lines.is_empty());
        let blocks = blocks.map(|(own, lines)| {
            format!("fault fabric={} {{\n{lines}}}\n", quoted(&own.topology.name))
        });
        self.caveats(guessed.len(), absences.unknown.len()).chain(blocks).collect()
    }

    fn caveats(&self, guessed: usize, uncovered: usize) -> impl Iterator<Item = String> {
        let miswired = 2 * self.differences.swapped.len() + self.differences.misplaced.len();
        let caveats = [
            (miswired, "in the wrong place, which a fault cannot state: taken to be as planned"),
            (guessed, "down among adapters without a name: which, is guessed from the ports"),
            (uncovered, "that no dump covers: taken to be up"),
        ];
        let stated = caveats.into_iter().filter(|caveat| caveat.0 > 0);
        stated.map(|(count, what)| format!("// {} {what}.\n", words::count(count as u64, "cable")))
    }
}
