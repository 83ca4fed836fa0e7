//! Findings about planned cables that no dump shows. One is missing only if a dump lists every
//! cable of one of its devices; otherwise it is unknown.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::Case;
use super::compare::Headcount;
use super::item::{Chore, Item, Party, Subject};
use super::planned::Terminal;
use super::verdict::CablingVerdict;
use crate::diagnostic::words;
use crate::observe::cabling::Tool;
use crate::units::Hostlist;
use crate::verify::finding::{Code, Finding};

const PLUG_IN: &str = "plug it in; if it is there, check that both ports are enabled";

/// The planned cables that were not seen. An absent switch or host is one fault, however many
/// cables it has.
#[derive(Default)]
pub struct Absences<'a> {
    pub by_switch: BTreeMap<usize, Vec<usize>>,
    pub by_host: BTreeMap<usize, Vec<usize>>,
    pub single: Vec<usize>,
    /// Those with fewer adapters than candidates.
    pub short: Vec<&'a Headcount>,
    pub unknown: Vec<usize>,
}

impl Case<'_> {
    pub fn absences(&self) -> Absences<'_> {
        // A host's LLDP file says nothing about an InfiniBand fabric.
        let by_lldp = self.differences.matched.iter().filter(|pair| self.is_from_lldp(pair.0));
        let lldp_fabrics = by_lldp.map(|pair| self.planned.cable(pair.1).fabric).collect();
        let unseen = self.differences.unseen.iter().copied();
        let (missing, mut unknown): (Vec<_>, Vec<_>) =
            unseen.partition(|&cable| self.is_covered(cable, &lldp_fabrics));

        let mut found = Absences::default();
        let mut may_be_up = HashSet::new();
        for headcount in &self.differences.headcounts {
            may_be_up.extend(headcount.candidates.iter().filter_map(|&cable| self.host_of(cable)));
            match self.listed_by(headcount.switch) {
                Some(_) if !headcount.lacking().is_empty() => found.short.push(headcount),
                _ => unknown.extend(headcount.lacking()),
            }
        }
        for cable in missing {
            match (self.absent_switches(cable).next(), self.host_of(cable)) {
                (Some(switch), _) if self.is_wholly_absent(switch, cable) => {
                    found.by_switch.entry(switch).or_default().push(cable);
                }
                (_, Some(host)) if !self.is_heard(host) && !may_be_up.contains(&host) => {
                    found.by_host.entry(host).or_default().push(cable);
                }
                _ => found.single.push(cable),
            }
        }
        unknown.retain(|&cable| {
            let cause =
                self.absent_switches(cable).find(|switch| found.by_switch.contains_key(switch));
            cause
                .inspect(|&switch| found.by_switch.entry(switch).or_default().push(cable))
                .is_none()
        });
        Absences { unknown, ..found }
    }

    pub fn report_absences(&self, absences: &Absences, verdict: &mut CablingVerdict) {
        for (&switch, cables) in &absences.by_switch {
            let (name, count) = (self.planned_switch(switch), cables.len() as u64);
            let message =
                format!("switch {name} is absent, with its {}", words::count(count, "cable"));
            let finding = Finding::fail(Code::MissingCable, message).at(self.span_of(cables[0]));
            let details = cables.iter().map(|&cable| self.planned_cable(cable)).collect();
            let item = self.absent_device(Terminal::Switch(switch), name, cables.len());
            verdict
                .add(Finding { cables: count, details, ..finding.help("check its power") }, item);
        }
        self.report_absent_hosts(&absences.by_host, verdict);
        absences.short.iter().for_each(|headcount| self.report_shortfall(headcount, verdict));
        for &cable in &absences.single {
            let message = format!("no cable is up for {}", self.planned_cable(cable));
            let finding = Finding::fail(Code::MissingCable, message).at(self.span_of(cable));
            let ends = self.planned.cable(cable).terminals().map(|end| self.party(end));
            let chores = vec![Chore::new(PLUG_IN, self.planned_sockets(cable))];
            let item = Item {
                subjects: vec![Subject { ends, cables: 1, rate: None }],
                chores,
                ..Item::default()
            };
            verdict.add(Finding { cables: 1, ..finding.help(PLUG_IN) }, item);
        }
        let is_on_a_listed_switch = |&cable: &usize| match self.planned.cable(cable).terminals() {
            [Terminal::Nic { .. }, Terminal::Switch(leaf)] => self.listed_by(leaf).is_some(),
            _ => false,
        };
        let (mute, uncovered): (Vec<_>, Vec<_>) =
            absences.unknown.iter().copied().partition(is_on_a_listed_switch);
        self.report_mute_hosts(&mute, verdict);
        self.report_uncovered(&uncovered, verdict);
    }

    /// `cables` lead to leaves whose LLDP files lack them.
    fn report_mute_hosts(&self, cables: &[usize], verdict: &mut CablingVerdict) {
        let hosts: BTreeSet<_> = cables.iter().filter_map(|&cable| self.host_of(cable)).collect();
        if !hosts.is_empty() {
            let hosts =
                Hostlist::compress(hosts.iter().map(|&host| &self.planned.hosts[host].name));
            let message =
                format!("no switch hears {hosts}: off, not cabled, or without an LLDP agent");
            let finding = Finding::unknown(Code::UnseenCable, message)
                .help("if every host runs one, use `--strict`, and this fails");
            verdict.add(Finding { cables: cables.len() as u64, ..finding }, Item::default());
        }
    }

    fn absent_device(&self, terminal: Terminal, name: String, cables: usize) -> Item {
        let sockets = [name.clone(), String::new()].map(|device| [device, String::new()]);
        let chores = vec![Chore::new(
            format!("check its power: none of its {cables} cables is up"),
            sockets,
        )];
        Item { text: name, subjects: vec![self.device_subject(terminal, cables)], chores }
    }

    fn report_shortfall(&self, headcount: &Headcount, verdict: &mut CablingVerdict) {
        let hosts: BTreeSet<_> =
            headcount.candidates.iter().filter_map(|&cable| self.host_of(cable)).collect();
        let names: Vec<_> =
            hosts.into_iter().map(|host| self.planned.hosts[host].name.clone()).collect();
        let (hosts, switch) = (Hostlist::compress(&names), self.planned_switch(headcount.switch));
        let (down, all) = (headcount.lacking().len() as u64, headcount.candidates.len());
        let verb = if down == 1 { "is" } else { "are" };
        let message = format!("{down} of the {all} cables from {hosts} to {switch} {verb} not up");
        let finding = Finding::fail(Code::MissingCable, message)
            .at(self.span_of(headcount.candidates[0]))
            .help("the others lead to adapters without a name; name those to see which are down");
        let ends =
            [self.party(Terminal::Switch(headcount.switch)), Party { written: names.len(), names }];
        let sockets = [hosts, switch].map(|device| [device, String::new()]);
        let chores = vec![Chore::new(
            format!("find the {down} of these {all} cables that {verb} not up"),
            sockets,
        )];
        let item = Item {
            subjects: vec![Subject { ends, cables: down, rate: None }],
            chores,
            ..Item::default()
        };
        verdict.add(Finding { cables: down, ..finding }, item);
    }

    fn host_of(&self, cable: usize) -> Option<usize> {
        match self.planned.cable(cable).ends[0].0 {
            Terminal::Nic { host, .. } => Some(host),
            Terminal::Switch(_) => None,
        }
    }

    fn is_heard(&self, host: usize) -> bool {
        self.survey.heard_hosts.contains_key(&host)
    }

    fn listed_by(&self, switch: usize) -> Option<Tool> {
        self.survey.switches[self.identities.seen_as[switch]?].listed_by
    }

    fn is_covered(&self, cable: usize, lldp_fabrics: &HashSet<usize>) -> bool {
        let cable = self.planned.cable(cable);
        // A host that no switch hears may simply not run an LLDP agent.
        let may_be_mute =
            |terminal| matches!(terminal, Terminal::Nic { host, .. } if !self.is_heard(host));
        cable.terminals().into_iter().any(|terminal| match terminal {
            Terminal::Nic { host, .. } => {
                self.survey.listed_hosts.contains(&host) && lldp_fabrics.contains(&cable.fabric)
            }
            Terminal::Switch(switch) => self
                .listed_by(switch)
                .is_some_and(|tool| tool != Tool::Lldp || !may_be_mute(cable.far_from(terminal).0)),
        })
    }

    fn absent_switches(&self, cable: usize) -> impl Iterator<Item = usize> {
        self.planned.cable(cable).terminals().into_iter().filter_map(|terminal| match terminal {
            Terminal::Switch(switch) if self.identities.seen_as[switch].is_none() => Some(switch),
            _ => None,
        })
    }

    /// Discovery would have reached the switch by any of its cables. A few LLDP files show only
    /// that the cables which they cover are down.
    fn is_wholly_absent(&self, switch: usize, cable: usize) -> bool {
        match self.planned.cable(cable).far_from(Terminal::Switch(switch)).0 {
            Terminal::Switch(witness) => self.listed_by(witness).is_some(),
            Terminal::Nic { .. } => self.survey.listed_hosts.len() == self.planned.hosts.len(),
        }
    }

    fn report_absent_hosts(
        &self,
        by_host: &BTreeMap<usize, Vec<usize>>,
        verdict: &mut CablingVerdict,
    ) {
        let finding = Finding::fail(Code::MissingCable, "")
            .help("check that each is powered on, and that its drivers are loaded");
        let items = by_host.iter().map(|(&host, cables)| {
            let name = self.planned.hosts[host].name.clone();
            (cables, self.absent_device(Terminal::Nic { host, port: 0 }, name, cables.len()))
        });
        for (finding, hosts) in verdict.divide(&finding, items) {
            let cables: Vec<usize> =
                hosts.iter().flat_map(|(cables, _)| *cables).copied().collect();
            let hosts = Hostlist::compress(hosts.iter().map(|(_, name)| name));
            verdict.push(Finding {
                message: format!("no cable of {hosts} is up"),
                details: cables.iter().map(|&cable| self.planned_cable(cable)).collect(),
                cables: cables.len() as u64,
                ..finding.at(self.span_of(cables[0]))
            });
        }
    }

    fn report_uncovered(&self, cables: &[usize], verdict: &mut CablingVerdict) {
        let mut groups: BTreeMap<_, (u64, BTreeSet<usize>)> = BTreeMap::new();
        for cable in cables.iter().map(|&cable| self.planned.cable(cable)) {
            let plane = match cable.ends[1].0 {
                Terminal::Switch(switch) => self.planned.switches[switch].place.plane,
                Terminal::Nic { .. } => 0,
            };
            let (count, hosts) = groups.entry((cable.fabric, plane, cable.tier)).or_default();
            *count += 1;
            if let Terminal::Nic { host, .. } = cable.ends[0].0 {
                hosts.insert(host);
            }
        }
        let mut details = Vec::new();
        for ((fabric, plane, tier), (count, hosts)) in groups {
            let topology = self.planned.fabrics[fabric].topology;
            let (count, tier) = (words::count(count, "cable"), &topology.tiers()[tier].name);
            let hosts =
                Hostlist::compress(hosts.iter().map(|&host| &self.planned.hosts[host].name));
            let from = if hosts.is_empty() { hosts } else { format!(" from {hosts}") };
            details.push(format!("{}, plane {plane}: {count} to tier {tier}{from}", topology.name));
        }
        for fabric in self.planned.fabrics.iter().filter(|fabric| fabric.table.chip_links > 0) {
            let links = words::count(fabric.table.chip_links, "link");
            details.push(format!("{}: {links} of accelerators themselves", fabric.topology.name));
        }
        let count = cables.len() as u64 + self.planned.chip_links();
        if count > 0 {
            let help = "add a dump from each plane, or the LLDP files of more devices";
            let finding = Finding::unknown(
                Code::UnseenCable,
                format!("no dump covers {}", words::count(count, "cable")),
            );
            verdict.add(Finding { cables: count, details, ..finding.help(help) }, Item::default());
        }
        verdict.add_list(
            "file",
            Finding::unknown(Code::UnseenCable, "from a device that is not known")
                .help("name each LLDP file after the host or switch that wrote it: gpu001.json"),
            self.survey
                .unplaced
                .iter()
                .map(|&file| Item { text: file.to_owned(), ..Item::default() })
                .collect(),
        );
    }
}
