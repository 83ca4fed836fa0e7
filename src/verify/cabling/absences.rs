//! Findings about planned cables that no dump shows. One is missing only if a dump lists every
//! cable of one of its devices; otherwise it is unknown.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::Case;
use super::planned::Terminal;
use super::survey::SeenAs;
use super::verdict::{CablingVerdict, Item};
use crate::diagnostic::words;
use crate::observe::cabling::Tool;
use crate::units::Hostlist;
use crate::verify::finding::{Code, Finding};

struct Coverage {
    heard_hosts: HashSet<usize>,
    /// A host's LLDP file says nothing about an InfiniBand fabric.
    lldp_fabrics: HashSet<usize>,
}

impl Case<'_> {
    pub fn report_absences(&self, verdict: &mut CablingVerdict) {
        let coverage = self.coverage();
        let unseen = || self.differences.unseen.iter().copied();
        let (missing, mut unknown): (Vec<_>, Vec<_>) =
            unseen().partition(|&cable| self.is_covered(cable, &coverage));

        // An absent switch or host is one fault, however many cables it has.
        let mut by_switch: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        let (mut by_host, mut single) = (BTreeMap::<usize, Vec<usize>>::new(), Vec::new());
        for cable in missing {
            match (self.absent_switches(cable).next(), self.planned.cable(cable).ends[0].0) {
                (Some(switch), _) if self.is_wholly_absent(switch, cable) => {
                    by_switch.entry(switch).or_default().push(cable);
                }
                (_, Terminal::Nic { host, .. }) if !coverage.heard_hosts.contains(&host) => {
                    by_host.entry(host).or_default().push(cable);
                }
                _ => single.push(cable),
            }
        }
        unknown.retain(|&cable| {
            let cause = self.absent_switches(cable).find(|switch| by_switch.contains_key(switch));
            cause.inspect(|&switch| by_switch.entry(switch).or_default().push(cable)).is_none()
        });
        for (switch, cables) in by_switch {
            let (name, count) = (self.planned_switch(switch), cables.len() as u64);
            let message =
                format!("switch {name} is absent, with its {}", words::count(count, "cable"));
            let finding = Finding::fail(Code::MissingCable, message).at(self.span_of(cables[0]));
            let details = cables.iter().map(|&cable| self.planned_cable(cable)).collect();
            verdict.add(
                Finding { cables: count, details, ..finding.help("check its power") },
                &self.names_of(Terminal::Switch(switch)),
            );
        }
        self.report_absent_hosts(&by_host, verdict);
        for cable in single {
            let message = format!("no cable is up for {}", self.planned_cable(cable));
            let help = "plug it in; if it is there, check that both ports are enabled";
            let finding = Finding::fail(Code::MissingCable, message).at(self.span_of(cable));
            verdict.add(Finding { cables: 1, ..finding.help(help) }, &self.planned_devices(cable));
        }
        self.report_uncovered(&unknown, verdict);
    }

    fn coverage(&self) -> Coverage {
        let ends = self.survey.cables.iter().flat_map(|cable| &cable.ends);
        let heard = ends.filter_map(|end| match end.seen_as {
            SeenAs::Nic { host, .. } | SeenAs::OtherNic { host } => Some(host),
            _ => None,
        });
        let by_lldp = self.differences.matched.iter().filter(|pair| self.is_from_lldp(pair.0));
        Coverage {
            heard_hosts: heard.collect(),
            lldp_fabrics: by_lldp.map(|pair| self.planned.cable(pair.1).fabric).collect(),
        }
    }

    fn listed_by(&self, switch: usize) -> Option<Tool> {
        self.survey.switches[self.identities.seen_as[switch]?].listed_by
    }

    fn is_covered(&self, cable: usize, coverage: &Coverage) -> bool {
        let cable = self.planned.cable(cable);
        // A host that no switch hears may simply not run an LLDP agent.
        let may_be_mute = |terminal| matches!(terminal, Terminal::Nic { host, .. } if !coverage.heard_hosts.contains(&host));
        cable.terminals().into_iter().any(|terminal| match terminal {
            Terminal::Nic { host, .. } => {
                self.survey.listed_hosts.contains(&host)
                    && coverage.lldp_fabrics.contains(&cable.fabric)
            }
            Terminal::Switch(switch) => self.listed_by(switch).is_some_and(|tool| {
                tool == Tool::Ibnetdiscover || !may_be_mute(cable.far_from(terminal).0)
            }),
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
        let name = |host: usize| self.planned.hosts[host].name.clone();
        for (finding, hosts) in verdict.divide(&finding, by_host, |(host, _)| vec![name(**host)]) {
            let cables: Vec<usize> =
                hosts.iter().flat_map(|(_, cables)| *cables).copied().collect();
            let hosts = Hostlist::compress(hosts.iter().map(|(host, _)| name(**host)));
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
            verdict.add(Finding { cables: count, details, ..finding.help(help) }, &[]);
        }
        verdict.add_list(
            "file",
            Finding::unknown(Code::UnseenCable, "from a device that is not known")
                .help("name each LLDP file after the host or switch that wrote it: gpu001.json"),
            self.survey
                .unplaced
                .iter()
                .map(|&file| Item { text: file.to_owned(), devices: Vec::new() })
                .collect(),
        );
    }
}
