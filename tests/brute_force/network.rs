//! A fabric rebuilt from its cables, and its figures by their definitions.

use std::collections::{BTreeSet, VecDeque};

use indexmap::IndexSet;
use topoc::{DeviceId, DeviceRole, Topology};

pub struct Wire {
    pub ends: [usize; 2],
    pub gbps: u64,
    /// The endpoints from `ends[0]` on that use it.
    pub sharers: usize,
    pub tier: usize,
}

/// Devices go by their ids. Standby hosts and scale-up links are left out.
pub struct Network {
    pub wires: Vec<Wire>,
    pub switches: Vec<DeviceId>,
    pub forwards: bool,
    /// By endpoint.
    host_of: Vec<usize>,
    accelerators: usize,
    devices: usize,
}

/// Endpoints, and the accelerators among them.
pub type Headcount = (u64, u64);

pub fn gbps(rate: topoc::Rate) -> u64 {
    (rate.bits_per_second() / 1_000_000_000) as u64
}

impl Network {
    pub fn new(topology: &Topology, after_faults: bool) -> Self {
        let with_role = |role| topology.devices().filter(move |&id| topology.role(id) == role);
        let endpoints = with_role(DeviceRole::Accelerator).chain(with_role(DeviceRole::Host));
        let mut hosts = IndexSet::new();
        let host_of: Vec<_> =
            endpoints.map(|id| hosts.insert_full(topology.host_name(id)).0).collect();
        let active =
            || topology.cables().filter(|c| topology.role(c.ends[0].device) != DeviceRole::Standby);
        let wires = active().filter_map(|cable| {
            let rate = if after_faults { topology.rate_after_faults(&cable)? } else { cable.rate };
            let ends = cable.ends.map(|end| end.device.index());
            Some(Wire { ends, gbps: gbps(rate), sharers: cable.sharers as usize, tier: cable.tier })
        });
        Self {
            wires: wires.collect(),
            switches: with_role(DeviceRole::Switch).collect(),
            forwards: active().any(|cable| cable.ends[1].device.index() < host_of.len()),
            accelerators: with_role(DeviceRole::Accelerator).count(),
            devices: topology.devices().len(),
            host_of,
        }
    }

    fn endpoints(&self) -> std::ops::Range<usize> {
        0..self.host_of.len()
    }

    /// The links from `start` to each device, over paths that avoid `lost`.
    fn distances(&self, start: usize, lost: Option<usize>) -> Vec<Option<u32>> {
        let mut distances = vec![None; self.devices];
        distances[start] = Some(0);
        let mut open = VecDeque::from([start]);
        while let Some(at) = open.pop_front() {
            for Wire { ends: [from, to], sharers, .. } in &self.wires {
                let pairs = (*from..from + sharers).flat_map(|from| [[from, *to], [*to, from]]);
                for [_, next] in pairs.filter(|&[near, next]| near == at && Some(next) != lost) {
                    if distances[next].is_none() {
                        distances[next] = distances[at].map(|links| links + 1);
                        open.extend(
                            (self.forwards || !self.endpoints().contains(&next)).then_some(next),
                        );
                    }
                }
            }
        }
        distances
    }

    pub fn diameter(&self) -> Option<u32> {
        let from = |start| self.distances(start, None)[self.endpoints()].to_vec();
        self.endpoints().flat_map(from).try_fold(0, |most, links| Some(most.max(links?)))
    }

    /// In half Gb/s. Tries every choice of a shared host and of a half, with a maximum flow for each.
    pub fn doubled_bisection(&self) -> u64 {
        let hosts = self.host_of[self.host_of.len() - 1] + 1;
        let unit_of = match hosts == 1 && self.forwards {
            true => Vec::from_iter(self.endpoints()),
            false => self.host_of.clone(),
        };
        let units = unit_of[unit_of.len() - 1] + 1;
        let shared_choices =
            if units % 2 == 1 { Vec::from_iter((0..units).map(Some)) } else { vec![None] };
        let mut least = u64::MAX;
        for shared in shared_choices {
            let halves = (0u32..1 << units).filter(|set| set.count_ones() as usize == units / 2);
            for first in halves.filter(|set| shared.is_none_or(|shared| set & 1 << shared == 0)) {
                // The two halves are vertices 0 and 1.
                let vertex = |device: usize| match unit_of.get(device) {
                    Some(&unit) => (Some(unit) != shared).then_some((first >> unit & 1) as usize),
                    None => Some(2 + device - self.switches[0].index()),
                };
                let mut capacities =
                    vec![vec![0; 2 + self.switches.len()]; 2 + self.switches.len()];
                let mut of_shared = 0;
                for wire in &self.wires {
                    match wire.ends.map(vertex) {
                        [Some(a), Some(b)] => {
                            capacities[a][b] += wire.gbps;
                            capacities[b][a] += wire.gbps;
                        }
                        [None, None] => {}
                        _ => of_shared += wire.gbps,
                    }
                }
                least = least.min(of_shared + 2 * maximum_flow(capacities));
            }
        }
        least
    }

    /// What losing a switch cuts off, for each way to choose among equally large main parts.
    pub fn cut_off(&self, lost: usize) -> BTreeSet<Headcount> {
        let touching = |reached: &[Option<u32>]| -> BTreeSet<usize> {
            self.endpoints().filter(|&endpoint| reached[endpoint].is_some()).collect()
        };
        let count = |set: &BTreeSet<usize>| {
            (set.len() as u64, set.iter().filter(|&&id| id < self.accelerators).count() as u64)
        };
        let own_piece = touching(&self.distances(lost, None));
        let mut starts: Vec<_> = self.switches.iter().map(|id| id.index()).collect();
        if self.forwards {
            starts.extend(self.endpoints());
        }
        let regions = starts.into_iter().filter(|&at| at != lost);
        let regions = regions.map(|at| &touching(&self.distances(at, Some(lost))) & &own_piece);
        let regions: BTreeSet<_> = regions.chain([BTreeSet::new()]).collect();
        let has_path =
            |a, b| regions.iter().any(|region| region.contains(&a) && region.contains(&b));
        let stranded = |main: &BTreeSet<usize>| {
            let mut endpoints = own_piece.clone();
            endpoints.retain(|&a| !has_path(a, a) || main.iter().any(|&b| !has_path(a, b)));
            count(&endpoints)
        };
        let largest = regions.iter().map(count).max().unwrap();
        regions.iter().filter(|region| count(region) == largest).map(stranded).collect()
    }
}

/// From vertex 0 to vertex 1, by shortest augmenting paths.
pub fn maximum_flow(mut left: Vec<Vec<u64>>) -> u64 {
    let mut flow = 0;
    loop {
        let mut before = vec![None; left.len()];
        let mut open = VecDeque::from([0]);
        while let Some(at) = open.pop_front() {
            for next in 1..left.len() {
                if left[at][next] > 0 && before[next].is_none() {
                    before[next] = Some(at);
                    open.push_back(next);
                }
            }
        }
        let path: Vec<usize> = std::iter::successors(Some(1), |&at| before[at]).collect();
        let Some(most) = path.windows(2).map(|step| left[step[1]][step[0]]).min() else {
            return flow;
        };
        for step in path.windows(2) {
            left[step[1]][step[0]] -= most;
            left[step[0]][step[1]] += most;
        }
        flow += most;
    }
}
