//! Which accelerators of a host use which NICs of a group.
//!
//! Both are cut into as many equal teams as their counts allow, and the accelerators of a team share
//! its NICs: 8 NICs and 6 GPUs make two teams of 4 and 3. NICs join the teams in order, unless the
//! declared PCIe switches or NUMA domains put fewer of them away from their teams.

use std::collections::{BTreeMap, VecDeque};

use num_integer::Integer;

use crate::diagnostic::{Diagnostic, Spanned};
use crate::model::{Nics, System};

#[derive(Clone)]
pub struct Pairing {
    /// The accelerators and the NICs of one team.
    pub sharers: u32,
    nics_each: u32,
    /// The NICs, team by team. Empty where that is their own order.
    order: Vec<u32>,
}

/// Where the accelerators and the NICs sit, at one level of the host.
struct PlaceMap<'a> {
    noun: &'static str,
    of_accelerator: &'a Spanned<Vec<u32>>,
    of_nic: &'a Spanned<Vec<u32>>,
}

/// Those that both declare, the narrowest first.
fn place_maps<'a>(system: &'a System, nics: &'a Nics) -> Vec<PlaceMap<'a>> {
    let Some(accelerators) = &system.accelerators else { return Vec::new() };
    let (theirs, ours) = (&accelerators.locality, &nics.locality);
    let both = [
        ("PCIe switch", &theirs.pcie_switch, &ours.pcie_switch),
        ("NUMA domain", &theirs.numa, &ours.numa),
    ];
    let declared = |(noun, a, n): (_, &'a Option<_>, &'a Option<_>)| {
        Some(PlaceMap { noun, of_accelerator: a.as_ref()?, of_nic: n.as_ref()? })
    };
    both.into_iter().filter_map(declared).collect()
}

impl Pairing {
    pub fn new(system: &System, nics: &Nics) -> Self {
        let (count, endpoints) = (nics.count.value, system.endpoints());
        let teams = if nics.serves_host { 1 } else { count.gcd(&endpoints) };
        let in_order =
            Self { sharers: endpoints / teams, nics_each: count / teams, order: Vec::new() };
        let maps = place_maps(system, nics);
        let strays =
            |pairing: &Self| maps.iter().map(|map| pairing.strays(map).count()).collect::<Vec<_>>();
        if strays(&in_order).iter().all(|&count| count == 0) {
            return in_order;
        }
        let by_place = Self { order: in_order.order_by_place(&maps, count), ..in_order.clone() };
        if strays(&by_place) < strays(&in_order) { by_place } else { in_order }
    }

    /// Those that serve the `local`-th endpoint.
    #[inline(always)]
    pub fn nics_of(&self, local: u32) -> impl Iterator<Item = u32> {
        let first = if self.sharers == 1 { local } else { local / self.sharers } * self.nics_each;
        (first..first + self.nics_each)
            .map(|slot| self.order.get(slot as usize).copied().unwrap_or(slot))
    }

    /// Each NIC that is near some accelerator but none of its team, with the team's first one.
    fn strays<'a>(&'a self, map: &'a PlaceMap) -> impl Iterator<Item = (u32, u32)> + 'a {
        let (gpus, nics) = (&map.of_accelerator.value, &map.of_nic.value);
        let teams = (0..).step_by(self.sharers as usize).zip(gpus.chunks(self.sharers as usize));
        teams.flat_map(move |(first, team)| {
            let is_stray = move |nic: &u32| {
                let place = &nics[*nic as usize];
                !team.contains(place) && gpus.contains(place)
            };
            self.nics_of(first).filter(is_stray).map(move |nic| (nic, first))
        })
    }

    /// Level by level, each team takes the NICs that are beside it. What is left goes in order.
    fn order_by_place(&self, maps: &[PlaceMap], count: u32) -> Vec<u32> {
        let mut teams = vec![Vec::new(); (count / self.nics_each) as usize];
        let mut is_taken = vec![false; count as usize];
        for map in maps {
            let mut free = BTreeMap::<u32, VecDeque<u32>>::new();
            for nic in (0..count).filter(|&nic| !is_taken[nic as usize]) {
                free.entry(map.of_nic.value[nic as usize]).or_default().push_back(nic);
            }
            for (team, places) in
                teams.iter_mut().zip(map.of_accelerator.value.chunks(self.sharers as usize))
            {
                for place in places {
                    let near = free.entry(*place).or_default();
                    team.extend(near.drain(..near.len().min(self.nics_each as usize - team.len())));
                }
                team.iter().for_each(|&nic| is_taken[nic as usize] = true);
            }
        }
        let mut left = (0..count).filter(|&nic| !is_taken[nic as usize]);
        for team in &mut teams {
            team.extend(left.by_ref().take(self.nics_each as usize - team.len()));
            team.sort_unstable();
        }
        teams.concat()
    }
}

/// A warning if some NIC must serve accelerators that it is not beside, though it is beside others.
pub fn crossed(system: &System, nics: &Nics) -> Option<Diagnostic> {
    let (pairing, maps) = (Pairing::new(system, nics), place_maps(system, nics));
    let (map, (nic, gpu)) = maps.iter().find_map(|map| Some((map, pairing.strays(map).next()?)))?;
    let message =
        format!("NIC {nic} is paired with accelerator {gpu}, but is in another's {}", map.noun);
    let help = "the NICs do not divide evenly among those places; if they serve no accelerator of their own, give them `serves=host`";
    let warning = Diagnostic::warning("fabric::pairing", message)
        .at(map.of_nic.span)
        .at(map.of_accelerator.span);
    Some(warning.help(help))
}
