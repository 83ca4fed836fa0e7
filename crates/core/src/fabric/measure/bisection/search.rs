//! A good even split of any graph, by local search.
//!
//! Each start puts the first half of the hosts, in some order, on one side. Then every switch takes
//! its cheaper side, hosts change sides in pairs where that gains, and both repeat until neither
//! helps. The orders follow the ids, the axes of a grid, the switches within a group, and the
//! distance from a few hosts.

use std::collections::VecDeque;

use super::problem::{Cost, Problem, Pull};
use crate::limits;
use crate::topology::{Arrangement, Endpoint, Place, Topology};

const MOST_ROUNDS: usize = 12;
/// How many hosts the orders by distance start from.
const SEEDS: usize = 6;
/// A round follows each edge about so often.
const PASSES_PER_ROUND: u64 = 8;

pub fn low_cost(problem: &Problem, topology: &Topology) -> Cost {
    let by_key = |key: &dyn Fn(&Endpoint) -> u32| {
        let mut hosts: Vec<usize> = problem.hosts().collect();
        hosts.sort_by_cached_key(|host| key(&problem.examples[host - problem.switches]));
        hosts
    };
    let mut orders = vec![Vec::from_iter(problem.hosts())];
    match &topology.structure().arrangement {
        Arrangement::Grid(grid) => {
            let axes = grid.strides.iter().filter(|strides| strides.boxes > 1);
            orders.extend(axes.map(|strides| by_key(&|host| strides.coordinate(host.id))));
        }
        Arrangement::Groups => orders.push(by_key(&|host| first_switch(topology, host).index)),
        Arrangement::Direct(lengths) => {
            let mut stride = 1;
            for length in lengths {
                orders.push(by_key(&|host| first_switch(topology, host).block / stride % length));
                stride *= length;
            }
        }
        Arrangement::Tiers | Arrangement::Grids | Arrangement::Irregular => {}
    }
    let mut steps = 0;
    let mut best = Split::filled(problem, &orders[0]).improved(&mut steps);
    for order in &orders {
        best =
            best.min(Split::filled(problem, order).with_switches_following().improved(&mut steps));
    }
    for seed in problem.hosts().step_by(problem.hosts().len().div_ceil(SEEDS)) {
        if steps < limits::SEARCH_STEPS / SEEDS as u64 {
            let split = Split::filled(problem, &nearest_first(problem, seed));
            best = best.min(split.with_switches_following().improved(&mut steps));
        }
    }
    best
}

/// The place of the switch that an endpoint's first link leads to.
fn first_switch(topology: &Topology, endpoint: &Endpoint) -> Place {
    let mut links = Vec::new();
    topology.fabric.endpoint_links(endpoint, &mut links);
    let switch = links.first().and_then(|link| topology.switch_number(link.to));
    switch.map(|switch| topology.place(switch)).unwrap_or_default()
}

/// Every host vertex, in the order in which a breadth-first search from `seed` meets them.
fn nearest_first(problem: &Problem, seed: usize) -> Vec<usize> {
    let mut is_seen = vec![false; problem.len()];
    let mut hosts = Vec::new();
    for start in std::iter::once(seed).chain(problem.hosts()) {
        let mut open = VecDeque::from_iter((!is_seen[start]).then_some(start));
        is_seen[start] = true;
        while let Some(vertex) = open.pop_front() {
            hosts.extend((vertex >= problem.switches).then_some(vertex));
            let neighbours = problem.edges(vertex).map(|(other, _)| other);
            open.extend(neighbours.filter(|&other| !std::mem::replace(&mut is_seen[other], true)));
        }
    }
    hosts
}

struct Split<'a> {
    problem: &'a Problem,
    /// By vertex: its parts on the first side.
    on_first: Vec<u32>,
}

impl<'a> Split<'a> {
    /// With every switch on the second side.
    fn filled(problem: &'a Problem, hosts: &[usize]) -> Self {
        let (mut on_first, mut wanted) = (vec![0; problem.len()], problem.half);
        for &host in hosts {
            on_first[host] = wanted.min(problem.parts(host).into()) as u32;
            wanted -= u64::from(on_first[host]);
        }
        Self { problem, on_first }
    }

    /// Each switch, from the lowest tier up, joins the hosts and the switches before it.
    fn with_switches_following(mut self) -> Self {
        for switch in 0..self.problem.switches {
            let is_placed = |other| other < switch || other >= self.problem.switches;
            self.on_first[switch] = u32::from(self.pull_from(switch, is_placed).penalty() < 0);
        }
        self
    }

    fn pull_from(&self, vertex: usize, counts: impl Fn(usize) -> bool) -> Pull {
        let mut pull = Pull::default();
        for (other, weight) in self.problem.edges(vertex).filter(|&(other, _)| counts(other)) {
            pull += self.problem.pull_of(other, self.on_first[other], weight);
        }
        pull
    }

    fn penalty(&self, vertex: usize) -> i128 {
        self.pull_from(vertex, |_| true).penalty()
    }

    fn improved(mut self, steps: &mut u64) -> Cost {
        for _ in 0..MOST_ROUNDS {
            *steps += PASSES_PER_ROUND * self.problem.size();
            let (hosts_moved, switches_moved) = (self.exchange_hosts(), self.settle_switches());
            if !hosts_moved && !switches_moved || *steps > limits::SEARCH_STEPS {
                break;
            }
        }
        let to_earlier = |vertex| {
            let pull = self.pull_from(vertex, |other| other < vertex);
            self.problem.cost_at(vertex, self.on_first[vertex], pull)
        };
        (0..self.problem.len()).map(to_earlier).sum()
    }

    fn settle_switches(&mut self) -> bool {
        let mut has_moved = false;
        for switch in 0..self.problem.switches {
            let penalty = self.penalty(switch);
            if penalty != 0 && self.on_first[switch] != u32::from(penalty < 0) {
                self.on_first[switch] = u32::from(penalty < 0);
                has_moved = true;
            }
        }
        has_moved
    }

    /// Pairs the hosts that would most like to leave the first side with those that would most like
    /// to join it.
    fn exchange_hosts(&mut self) -> bool {
        let problem = self.problem;
        let mut hosts: Vec<_> = problem.hosts().map(|host| (self.penalty(host), host)).collect();
        hosts.sort_unstable();
        let mut hosts = &hosts[..];
        let mut has_moved = false;
        while let &[(least, joining), .., (most, leaving)] = hosts
            && least < most
        {
            let room = problem.parts(joining) - self.on_first[joining];
            let parts = room.min(self.on_first[leaving]);
            let is_gain = parts > 0 && self.try_exchange(leaving, joining, parts);
            has_moved |= is_gain;
            // Whichever has nothing more to give is done.
            let is_leaving_done = self.on_first[leaving] == 0 || parts > 0 && !is_gain;
            hosts = if is_leaving_done { &hosts[..hosts.len() - 1] } else { &hosts[1..] };
        }
        has_moved
    }

    /// The two may be neighbours, so the second's penalty is taken after the first has moved.
    fn try_exchange(&mut self, leaving: usize, joining: usize, parts: u32) -> bool {
        let saved = self.penalty(leaving);
        self.on_first[leaving] -= parts;
        let is_gain = self.penalty(joining) < saved;
        self.on_first[if is_gain { joining } else { leaving }] += parts;
        is_gain
    }
}
