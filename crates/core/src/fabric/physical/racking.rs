//! Puts each device in a rack: hosts in their order, and switches near the hosts below them.

use std::sync::Arc;

use super::cages::Cages;
use super::devices::{DeviceType, Devices};
use super::room::{self, Rack, Room, Site, Spot};
use crate::diagnostic::Spanned;
use crate::model::{Floor, Mount, RackRule, RackType, rule_for};
use crate::plan::Plan;
use crate::units::{Amount, divisors};

/// The first and the last of the hosts below a switch.
type Served = (u32, u32);

pub struct Racking<'a> {
    pub floor: &'a Floor,
    pub devices: &'a Devices,
    /// At the final size.
    pub plan: &'a Plan,
    /// By device: its own power, and the most that its modules could take.
    pub watts: Vec<Amount>,
}

/// How the hosts of one system are racked.
struct Filling<'a> {
    rack: &'a Arc<RackType>,
    stated: Option<Spanned<u32>>,
    per_rack: u32,
    /// A rack holds a multiple of so many, or a divisor of it.
    keeps_whole: u32,
}

impl Filling<'_> {
    fn hold_at_most(&mut self, most: u32) {
        let whole = self.keeps_whole;
        let parts = || divisors(whole.into()).into_iter().rfind(|&part| part <= most.into());
        self.per_rack =
            if most >= whole { most / whole * whole } else { parts().unwrap_or(1) as u32 };
    }
}

impl<'a> Racking<'a> {
    /// Every type of device has its `units=`. The racks may be overfull.
    pub fn place(&self, cages: &[Cages]) -> Room {
        let served = self.served(cages);
        let rules: Vec<_> = self.devices.types.iter().map(|kind| self.rule(kind)).collect();
        let rule = |switch: u32| rules[self.devices.all[switch as usize].kind as usize];
        let switches = self.devices.hosts..self.devices.all.len() as u32;
        let (mut beside, apart): (Vec<u32>, Vec<u32>) = switches.partition(|&switch| {
            rule(switch).is_some_and(|at| self.floor.switches[at].is_with_hosts)
        });
        beside.sort_by_key(|&switch| served[switch as usize]);
        let (racks, rack_of) = self.host_racks(&beside, &served);

        let middle = |switch: u32| (served[switch as usize].0 + served[switch as usize].1) / 2;
        let mut apart: Vec<_> =
            apart.into_iter().map(|switch| (rule(switch), middle(switch), switch)).collect();
        apart.sort_unstable();
        let mut anchored: Vec<(u32, Rack)> = (0..).zip(racks).collect();
        for alike in apart.chunk_by(|a, b| a.0 == b.0) {
            let rule = alike[0].0.map(|at| &self.floor.switches[at]);
            for rack in self.switch_racks(rule, alike.iter().map(|&(.., switch)| switch)) {
                let middles = rack.devices.iter().map(|&switch| u64::from(middle(switch)));
                let host = middles.sum::<u64>() / rack.devices.len() as u64;
                anchored.push((rack_of[host as usize], rack));
            }
        }
        anchored.sort_by_key(|(anchor, _)| *anchor);
        let mut racks: Vec<Rack> = anchored.into_iter().map(|(_, rack)| rack).collect();
        room::line_up(&mut racks, self.floor);
        Room { spots: self.mount(&racks), racks, has_halls: self.floor.halls.is_some() }
    }

    fn rule(&self, kind: &DeviceType) -> Option<usize> {
        let Some((fabric, tier)) = kind.tier else {
            return rule_for(&self.floor.hosts, &kind.name, "");
        };
        let topology = self.plan.fabrics().nth(fabric)?;
        rule_for(&self.floor.switches, &topology.tiers()[tier].name, &topology.name)
    }

    fn units(&self, device: u32) -> u32 {
        self.devices.type_of(device).units.map_or(1, |units| units.value)
    }

    /// By device. A switch without hosts goes with the one before it.
    fn served(&self, cages: &[Cages]) -> Vec<Served> {
        let (hosts, count) = (self.devices.hosts, self.devices.all.len() as u32);
        let mut served: Vec<_> =
            (0..count).map(|device| (device < hosts).then_some((device, device))).collect();
        for cages in cages {
            // The cable plan goes upward, so a switch's hosts are known before its uplinks come.
            for link in cages.links.iter().filter(|link| !link.is_standby) {
                let [lower, upper] = cages.devices(link);
                let climbs = self.devices.type_of(lower).tier < self.devices.type_of(upper).tier;
                if climbs && let Some((first, last)) = served[lower as usize] {
                    let known = served[upper as usize].unwrap_or((first, last));
                    served[upper as usize] = Some((known.0.min(first), known.1.max(last)));
                }
            }
        }
        let with_previous = |previous: &mut Served, known: Option<Served>| {
            *previous = known.unwrap_or(*previous);
            Some(*previous)
        };
        served.into_iter().scan((0, 0), with_previous).collect()
    }

    /// With the rack of each host. Where `per-rack=` is not given, racks take fewer hosts until the
    /// switches that stand with them fit too.
    fn host_racks(&self, beside: &[u32], served: &[Served]) -> (Vec<Rack>, Vec<u32>) {
        let mut fillings = self.fillings(beside, served);
        loop {
            let (mut racks, rack_of) = self.fill(&fillings);
            for alike in beside.chunk_by(|&a, &b| served[a as usize] == served[b as usize]) {
                let (first, last) = served[alike[0] as usize];
                let [first, last] = [first, last].map(|host| rack_of[host as usize] as usize);
                for (nth, &switch) in alike.iter().enumerate() {
                    let spread = (2 * nth + 1) * (last - first + 1) / (2 * alike.len());
                    racks[first + spread].devices.push(switch);
                }
            }
            let mut is_crowded = vec![false; fillings.len()];
            for rack in racks.iter().filter(|rack| !self.holds(&rack.kind, &rack.devices)) {
                is_crowded[self.devices.all[rack.devices[0] as usize].kind as usize] = true;
            }
            let mut has_shrunk = false;
            for (filling, is_crowded) in fillings.iter_mut().zip(is_crowded) {
                if is_crowded && filling.stated.is_none() && filling.per_rack > 1 {
                    filling.hold_at_most(filling.per_rack - 1);
                    has_shrunk = true;
                }
            }
            if !has_shrunk {
                return (racks, rack_of);
            }
        }
    }

    /// By type of host.
    fn fillings(&self, beside: &[u32], served: &[Served]) -> Vec<Filling<'a>> {
        let systems = self.devices.types.iter().take_while(|kind| kind.mount == Mount::Host);
        let mut under_leaf = vec![None; systems.clone().count()];
        for &switch in beside {
            let (first, last) = served[switch as usize];
            let hosts_under_leaf = &mut under_leaf[self.devices.all[first as usize].kind as usize];
            if self.devices.type_of(switch).tier.is_some_and(|(_, tier)| tier == 0) {
                hosts_under_leaf.get_or_insert(last - first + 1);
            }
        }
        let systems_of_hosts = self.plan.hosts.iter().map(|group| group.system());
        let domains: foldhash::HashMap<_, _> =
            systems_of_hosts.map(|system| (&system.name, system.hosts_per_domain())).collect();
        let filling = |(kind, under_leaf): (&DeviceType, Option<u32>)| {
            let rule = self.rule(kind).map(|at| &self.floor.hosts[at]);
            let rack = rule.and_then(|rule| rule.rack.as_ref()).unwrap_or(&self.floor.rack);
            let stated = rule.and_then(|rule| rule.per_rack);
            let most = (rack.units.value / kind.units.map_or(1, |units| units.value)).max(1);
            let domain = domains[&kind.name];
            // A domain of several hosts has switches or a backplane of its own, which need room too.
            let most = if domain > 1 { most.min(domain) } else { most };
            let keeps_whole =
                under_leaf.filter(|&hosts| hosts <= most && domain == 1).unwrap_or(domain);
            let mut filling = Filling { rack, stated, per_rack: 0, keeps_whole };
            match stated {
                Some(stated) => filling.per_rack = stated.value,
                None => filling.hold_at_most(most),
            }
            filling
        };
        systems.zip(under_leaf).map(filling).collect()
    }

    /// A new system or pod starts a new rack.
    fn fill(&self, fillings: &[Filling]) -> (Vec<Rack>, Vec<u32>) {
        let (mut racks, mut rack_of) = (Vec::new(), Vec::new());
        let hosts = &self.devices.all[..self.devices.hosts as usize];
        for alike in hosts.chunk_by(|a, b| (a.kind, a.pod) == (b.kind, b.pod)) {
            let filling = &fillings[alike[0].kind as usize];
            for in_rack in alike.chunks(filling.per_rack as usize) {
                let first = rack_of.len() as u32;
                rack_of.resize(rack_of.len() + in_rack.len(), racks.len() as u32);
                let devices = (first..rack_of.len() as u32).collect();
                racks.push(Rack { devices, ..empty(filling.rack, filling.stated, in_rack[0].pod) });
            }
        }
        (racks, rack_of)
    }

    fn switch_racks(
        &self,
        rule: Option<&RackRule>,
        switches: impl Iterator<Item = u32>,
    ) -> Vec<Rack> {
        let kind = rule.and_then(|rule| rule.rack.as_ref()).unwrap_or(&self.floor.rack);
        let stated = rule.and_then(|rule| rule.per_rack);
        let mut racks = Vec::<Rack>::new();
        let mut open = foldhash::HashMap::<Option<u32>, usize>::default();
        for switch in switches {
            let pod = self.devices.all[switch as usize].pod;
            if let Some(rack) = open.get(&pod).map(|&at| &mut racks[at]) {
                rack.devices.push(switch);
                let fits = |most: Spanned<u32>| rack.devices.len() <= most.value as usize;
                if stated.map_or_else(|| self.holds(kind, &rack.devices), fits) {
                    continue;
                }
                rack.devices.pop();
            }
            open.insert(pod, racks.len());
            racks.push(Rack { devices: vec![switch], ..empty(kind, stated, pod) });
        }
        racks
    }

    fn holds(&self, kind: &RackType, devices: &[u32]) -> bool {
        let watts = || devices.iter().map(|&device| self.watts[device as usize]).sum::<Amount>();
        devices.iter().map(|&device| self.units(device)).sum::<u32>() <= kind.units.value
            && kind.power_limit.is_none_or(|limit| watts() <= limit.value.into())
    }

    /// Hosts are heavy and go at the bottom; switches go at the top, near the tray.
    fn mount(&self, racks: &[Rack]) -> Vec<Spot> {
        let mut spots = vec![Spot::default(); self.devices.all.len()];
        for (number, rack) in (0..).zip(racks) {
            let (mut bottom, mut top) = (1, rack.kind.units.value + 1);
            for &device in &rack.devices {
                let unit = if device < self.devices.hosts {
                    let above = bottom + self.units(device);
                    std::mem::replace(&mut bottom, above)
                } else {
                    top = top.saturating_sub(self.units(device));
                    top
                };
                spots[device as usize] = Spot { rack: number, unit };
            }
        }
        spots
    }
}

fn empty(kind: &Arc<RackType>, stated: Option<Spanned<u32>>, pod: Option<u32>) -> Rack {
    let (site, watts) = (Site::default(), Amount::ZERO);
    Rack { kind: kind.clone(), devices: Vec::new(), stated, pod, site, watts }
}
