//! Findings about planned cables of which the dumps say nothing.
//!
//! A few LLDP files leave most cables unknown. But if nothing at all is seen of a plane, its dump has
//! failed or the plane is down, and that fails the check. So does any *piece*, which is a set of
//! switches that no cable joins to others, in a fabric that is discovered piece by piece.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;
use index_vec::Idx;
use petgraph::unionfind::UnionFind;

use super::compare::Comparison;
use super::item::{DeviceNames, Item, Subject, Task, unseen};
use super::planned::{PlannedCableId, Terminal};
use super::verdict::CablingVerdict;
use crate::diagnostic::words;
use crate::observe::cabling::Tool;
use crate::units::fold_names;
use crate::verify::finding::{Code, Finding};

/// What the dumps may show nothing of.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Region {
    Fabric(usize),
    Plane { fabric: usize, plane: u32 },
    Piece(usize),
}

impl Region {
    /// Those of a switch, the widest first.
    fn around(fabric: usize, plane: u32, piece: usize) -> [Self; 3] {
        [Self::Fabric(fabric), Self::Plane { fabric, plane }, Self::Piece(piece)]
    }
}

impl Comparison<'_> {
    /// `planes` are those that the dumps are meant to show; none stands for all.
    pub fn report_coverage(
        &self,
        unknown: &[PlannedCableId],
        planes: &[u32],
        verdict: &mut CablingVerdict,
    ) {
        let pieces = if unknown.is_empty() { Vec::new() } else { self.pieces() };
        let mut in_sight = HashSet::default();
        let mut discovered_fabrics = HashSet::default();
        for ((id, switch), &piece) in self.planned.switches.iter_enumerated().zip(&pieces) {
            if self.switches.seen_as[id].is_some() {
                in_sight.extend(Region::around(switch.fabric, switch.place.plane, piece));
            }
            if self.listed_by(id) == Some(Tool::Infiniband) {
                discovered_fabrics.insert(switch.fabric);
            }
        }
        let mut gaps = BTreeMap::<Region, Vec<PlannedCableId>>::new();
        let mut of_mute_hosts = Vec::new();
        let mut uncovered = Vec::new();
        for &id in unknown {
            let cable = self.planned.cable(id);
            let Some(switch) = cable.ends[1].terminal.switch() else {
                uncovered.push(id);
                continue;
            };
            let plane = self.planned.switches[switch].place.plane;
            let regions @ [.., piece] = Region::around(cable.fabric, plane, pieces[switch.index()]);
            let gap =
                regions.into_iter().find(|region| !in_sight.contains(region)).unwrap_or(piece);
            if !planes.is_empty() && !planes.contains(&plane) {
                verdict.leave_out(id);
            } else if in_sight.contains(&piece) {
                let is_mute = cable.host().is_some() && self.listed_by(switch).is_some();
                if is_mute { of_mute_hosts.push(id) } else { uncovered.push(id) }
            } else if gap != piece || discovered_fabrics.contains(&cable.fabric) {
                gaps.entry(gap).or_default().push(id);
            } else {
                uncovered.push(id);
            }
        }
        for (gap, cables) in gaps {
            self.report_gap(gap, cables, verdict);
        }
        self.report_mute_hosts(of_mute_hosts, verdict);
        self.report_uncovered(uncovered, verdict);
    }

    /// By planned switch: one switch of its piece.
    fn pieces(&self) -> Vec<usize> {
        let mut pieces = UnionFind::new(self.planned.switches.len());
        for cable in self.planned.cables() {
            if let [Terminal::Switch(a), Terminal::Switch(b)] = cable.terminals() {
                pieces.union(a.index(), b.index());
            }
        }
        pieces.into_labeling()
    }

    fn report_gap(&self, gap: Region, cables: Vec<PlannedCableId>, verdict: &mut CablingVerdict) {
        let fabric = &self.planned.fabrics[self.planned.installed(cables[0]).0].topology.name;
        let (what, if_meant, mut names) = match gap {
            Region::Fabric(_) => {
                (format!("fabric {fabric}"), "choose another with `--fabric`", vec![fabric.clone()])
            }
            Region::Plane { plane, .. } => {
                let what = format!("plane {plane} of fabric {fabric}");
                (what, "name the others with `--plane`", vec![format!("{fabric}-p{plane}")])
            }
            Region::Piece(_) => {
                let ends = cables.iter().flat_map(|&cable| self.planned.cable(cable).switches());
                let switches = BTreeSet::from_iter(ends).into_iter();
                let names: Vec<_> = switches.map(|switch| self.switch_title(switch)).collect();
                let list = words::list(fold_names(&names));
                let what = format!("{list}, which no cable joins to the rest of {fabric}");
                (what, "`accept` this", names)
            }
        };
        names.push(fabric.clone());
        let count = words::count(cables.len() as u64, "cable");
        let finding =
            Finding::fail(Code::NoDump, format!("no dump shows {what}, with its {count}"))
                .at(self.span_of(cables[0]))
                .help(format!("add a dump from there; if none is meant, {if_meant}"));
        let task = Task::on_device("dump it, or find out why it is down", &names[0]);
        let subject = Subject::device(DeviceNames::new(names), cables.len());
        verdict.add(finding, Item { cables, ..Item::new(subject, task) });
    }

    /// `cables` lead to leaves whose LLDP files lack them.
    fn report_mute_hosts(&self, cables: Vec<PlannedCableId>, verdict: &mut CablingVerdict) {
        let hosts = self.hosts_of(cables.iter().copied());
        if !hosts.is_empty() {
            let hosts = self.hostlist(hosts);
            let message =
                format!("no switch hears {hosts}: off, not cabled, or without an LLDP agent");
            let help = "if every host runs one, use `--strict`, and this fails";
            verdict.add(unseen(message).help(help), Item { cables, ..Item::default() });
        }
    }

    fn report_uncovered(&self, cables: Vec<PlannedCableId>, verdict: &mut CablingVerdict) {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for cable in cables.iter().map(|&cable| self.planned.cable(cable)) {
            let switch = cable.ends[1].terminal.switch();
            let plane = switch.map_or(0, |switch| self.planned.switches[switch].place.plane);
            groups.entry((cable.fabric, plane, cable.tier)).or_default().push(cable.host());
        }
        let mut details = Vec::new();
        for ((fabric, plane, tier), hosts) in groups {
            let topology = self.planned.fabrics[fabric].topology;
            let count = words::count(hosts.len() as u64, "cable");
            let tier = &topology.tiers()[tier].name;
            let hosts = self.hostlist(BTreeSet::from_iter(hosts.into_iter().flatten()));
            let from = if hosts.is_empty() { hosts } else { format!(" from {hosts}") };
            details.push(format!("{}, plane {plane}: {count} to tier {tier}{from}", topology.name));
        }
        for fabric in self.planned.fabrics.iter().filter(|fabric| fabric.table.chip_links > 0) {
            let links = words::count(fabric.table.chip_links, "link");
            details.push(format!("{}: {links} of accelerators themselves", fabric.topology.name));
        }
        let count = cables.len() as u64 + self.planned.chip_links();
        if count > 0 {
            let message = format!("no dump covers {}", words::count(count, "cable"));
            let finding = unseen(message).help("add the files of more devices");
            let subjects = vec![Subject { cables: count, ..Subject::default() }];
            verdict.add(finding, Item { details, cables, subjects, ..Item::default() });
        }
    }
}
