//! Findings about planned cables that no dump shows. One is missing only if a dump lists every
//! cable of one of its devices; otherwise it is unknown.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::compare::{Comparison, Headcount};
use super::item::{DeviceNames, Item, Subject, Task, spell_cable};
use super::planned::{PlannedCable, PlannedCableId, PlannedHostId, PlannedSwitchId, Terminal};
use super::verdict::CablingVerdict;
use crate::diagnostic::words;
use crate::observe::cabling::Tool;
use crate::units::Hostlist;
use crate::verify::finding::{Code, Finding};

const NAME_THEM: &str =
    "the others lead to adapters without a name; name those to see which are down";
const PLUG_IN: &str = "plug it in; if it is there, check that both ports are enabled";

/// The planned cables that were not seen. An absent switch or host is one fault, however many
/// cables it has.
#[derive(Default)]
pub struct Absences<'a> {
    pub by_switch: BTreeMap<PlannedSwitchId, Vec<PlannedCableId>>,
    pub by_host: BTreeMap<PlannedHostId, Vec<PlannedCableId>>,
    pub single: Vec<PlannedCableId>,
    /// Those with fewer adapters than the switch lacks.
    pub short: Vec<&'a Headcount>,
    pub unknown: Vec<PlannedCableId>,
}

/// The hosts that wrote an LLDP file, and the fabrics that such files speak of.
struct HostFiles {
    hosts: HashSet<PlannedHostId>,
    fabrics: HashSet<usize>,
}

impl Comparison<'_> {
    pub fn absences(&self) -> Absences<'_> {
        let listed = self.network.hosts.iter().filter(|host| host.is_listed);
        let by_lldp = self.matched.iter().filter(|pair| self.network[pair.seen].tool == Tool::Lldp);
        let files = HostFiles {
            hosts: listed.filter_map(|host| self.planned.host_named(&host.full_name)).collect(),
            fabrics: by_lldp.map(|pair| self.planned.installed(pair.planned).0).collect(),
        };
        let mut found = Absences::default();
        let mut may_be_up = HashSet::default();
        for headcount in &self.headcounts {
            may_be_up.extend(self.hosts_of(headcount.candidates()));
            if self.listed_by(headcount.switch).is_none() {
                found.unknown.extend(&headcount.lacking);
            } else if !headcount.lacking.is_empty() {
                found.short.push(headcount);
            }
        }
        for cable in self.unexplained() {
            if !self.is_covered(cable, &files) {
                found.unknown.push(cable);
            } else if let Some(switch) = self.absent_switches(cable).next()
                && self.is_wholly_absent(switch, cable, &files)
            {
                found.by_switch.entry(switch).or_default().push(cable);
            } else if let Some(host) = self.unheard_host(&self.planned.cable(cable))
                && !may_be_up.contains(&host)
            {
                found.by_host.entry(host).or_default().push(cable);
            } else {
                found.single.push(cable);
            }
        }
        // No dump covers the host cables of an absent switch, but they are down with it.
        for cable in std::mem::take(&mut found.unknown) {
            match self.absent_switches(cable).find(|switch| found.by_switch.contains_key(switch)) {
                Some(switch) => found.by_switch.entry(switch).or_default().push(cable),
                None => found.unknown.push(cable),
            }
        }
        found
    }

    pub fn hosts_of(
        &self,
        cables: impl Iterator<Item = PlannedCableId>,
    ) -> BTreeSet<PlannedHostId> {
        cables.filter_map(|cable| self.planned.cable(cable).host()).collect()
    }

    /// The host of a cable, if no dump shows any of its NICs.
    fn unheard_host(&self, cable: &PlannedCable) -> Option<PlannedHostId> {
        cable.host().filter(|host| !self.nics.heard.contains_key(host))
    }

    pub fn listed_by(&self, switch: PlannedSwitchId) -> Option<Tool> {
        self.seen_switch(switch)?.listed_by
    }

    fn is_covered(&self, cable: PlannedCableId, files: &HostFiles) -> bool {
        let cable = self.planned.cable(cable);
        // A host that no switch hears may simply not run an LLDP agent.
        let may_be_mute = self.unheard_host(&cable).is_some();
        cable.terminals().into_iter().any(|terminal| match terminal {
            Terminal::Nic { host, .. } => {
                files.hosts.contains(&host) && files.fabrics.contains(&cable.fabric)
            }
            Terminal::Switch(switch) => {
                self.listed_by(switch).is_some_and(|tool| tool != Tool::Lldp || !may_be_mute)
            }
        })
    }

    pub fn absent_switches(&self, cable: PlannedCableId) -> impl Iterator<Item = PlannedSwitchId> {
        self.planned
            .cable(cable)
            .switches()
            .filter(|&switch| self.switches.seen_as[switch].is_none())
    }

    /// Discovery would have reached the switch by any of its cables. A few LLDP files show only
    /// that the cables which they cover are down.
    fn is_wholly_absent(
        &self,
        switch: PlannedSwitchId,
        cable: PlannedCableId,
        files: &HostFiles,
    ) -> bool {
        match self.planned.cable(cable).far_from(Terminal::Switch(switch)).terminal {
            Terminal::Switch(witness) => self.listed_by(witness).is_some(),
            Terminal::Nic { .. } => files.hosts.len() == self.planned.hosts.len(),
        }
    }

    pub fn report_absences(&self, absences: &Absences, verdict: &mut CablingVerdict) {
        for (&switch, cables) in &absences.by_switch {
            let item = self.absent_device(Terminal::Switch(switch), cables);
            let count = words::count(cables.len() as u64, "cable");
            let message = format!("switch {} is absent, with its {count}", item.name);
            verdict.add(self.missing(cables[0], message).help("check its power"), item);
        }
        if let Some(cables) = absences.by_host.values().next() {
            let help = "check that each is powered on, and that its drivers are loaded";
            let finding = self.missing(cables[0], String::new()).help(help);
            let hosts = absences.by_host.iter();
            let items = hosts
                .map(|(&host, cables)| self.absent_device(Terminal::Nic { host, port: 0 }, cables));
            verdict.add_list(finding, items, |names| {
                format!("no cable of {} is up", Hostlist::compress(names))
            });
        }
        for headcount in &absences.short {
            self.report_shortfall(headcount, verdict);
        }
        // An `accept` of one of several nameless hosts must not cover them all once none is up.
        let mut of_nameless_hosts = BTreeMap::<PlannedSwitchId, Vec<PlannedCableId>>::new();
        let mut singles = Vec::new();
        for &cable in &absences.single {
            let planned = self.planned.cable(cable);
            match planned.switches().next() {
                Some(switch) if self.unheard_host(&planned).is_some() => {
                    of_nameless_hosts.entry(switch).or_default().push(cable)
                }
                _ => singles.push(cable),
            }
        }
        for (switch, lacking) in of_nameless_hosts {
            if let [only] = lacking[..] {
                singles.push(only);
                continue;
            }
            let headcount =
                Headcount { switch, lacking, standing_in: Vec::new(), surplus: Vec::new() };
            self.report_shortfall(&headcount, verdict);
        }
        for cable in singles {
            let sockets = self.free_sockets(cable);
            let message = format!("no cable is up for {}", spell_cable(&sockets));
            let ends = self.planned.cable(cable).terminals().map(|end| self.names_of(end));
            let item = Item::new(Subject::between(ends, 1), Task::new(PLUG_IN, sockets));
            let finding = self.missing(cable, message).help(PLUG_IN);
            verdict.add(finding, Item { cables: vec![cable], ..item });
        }
    }

    fn missing(&self, cable: PlannedCableId, message: String) -> Finding {
        Finding::fail(Code::MissingCable, message).at(self.span_of(cable))
    }

    fn absent_device(&self, terminal: Terminal, cables: &[PlannedCableId]) -> Item {
        let names = self.names_of(terminal);
        let name = names.names[0].clone();
        let action = format!("check its power: none of its {} cables is up", cables.len());
        let details = cables.iter().map(|&cable| spell_cable(&self.free_sockets(cable))).collect();
        let item = Item::new(Subject::device(names, cables.len()), Task::on_device(action, &name));
        Item { name, details, cables: cables.to_vec(), ..item }
    }

    fn report_shortfall(&self, headcount: &Headcount, verdict: &mut CablingVerdict) {
        let hosts = self.hosts_of(headcount.candidates()).into_iter();
        let names: Vec<_> = hosts.map(|host| self.planned.hosts[host].name.clone()).collect();
        let hostlist = Hostlist::compress(&names);
        let switch = self.switch_title(headcount.switch);
        let down = headcount.lacking.len() as u64;
        let all = headcount.candidates().count();
        let verb = if down == 1 { "is" } else { "are" };
        let message =
            format!("{down} of the {all} cables from {hostlist} to {switch} {verb} not up");
        let help = if headcount.standing_in.is_empty() { PLUG_IN } else { NAME_THEM };
        let finding = self.missing(headcount.lacking[0], message).help(help);
        let details = headcount.candidates().map(|cable| spell_cable(&self.free_sockets(cable)));
        let hosts = DeviceNames { written: names.len(), names };
        let ends = [self.names_of(Terminal::Switch(headcount.switch)), hosts];
        let action = format!("find the {down} of these {all} cables that {verb} not up");
        let task = Task::new(action, [hostlist, switch].map(|device| [device, String::new()]));
        let item = Item::new(Subject::between(ends, down), task);
        let cables = headcount.lacking.clone();
        verdict.add(finding, Item { details: details.collect(), cables, ..item });
    }
}
