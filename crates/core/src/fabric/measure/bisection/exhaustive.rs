//! The least even split of a small graph, by branch and bound.
//!
//! Each switch is tried on both sides, and so is each host if hosts link to each other. A branch is
//! dropped once it cannot beat the best split so far, even if the undecided vertices had no edges
//! among themselves. With all switches decided, that estimate is the true cost.

use super::problem::{Cost, Problem, Pull};
use crate::limits;
use crate::units::Figure;

/// With more vertices to decide, the search would never finish.
const MOST_DECISIONS: usize = 48;
/// Estimating takes a sort of 128-bit numbers.
const STEPS_PER_VERTEX: u64 = 24;

/// `known` is the cost of some even split.
pub fn least_cost(problem: &Problem, known: Cost) -> Figure<Cost> {
    let decided = if problem.has_direct_links { problem.len() } else { problem.switches };
    if decided > MOST_DECISIONS || known == 0 {
        return Figure { value: known, is_exact: known == 0 };
    }
    let mut search = Search {
        problem,
        order: most_linked_first(problem, decided),
        is_decided: vec![false; problem.len()],
        pulls: vec![Pull::default(); problem.len()],
        best: known,
        steps_left: limits::SEARCH_STEPS,
    };
    let can_share = problem.half % 2 == 1;
    search.decide(Branch { depth: 0, cost: 0, parts_wanted: problem.half, can_share });
    Figure { value: search.best, is_exact: search.steps_left > 0 }
}

/// Each next vertex is the one with most weight to those before it, which tightens the bound soonest.
fn most_linked_first(problem: &Problem, vertices: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..vertices).collect();
    let mut weights: Vec<Cost> = vec![0; problem.len()];
    for next in 0..vertices {
        let heaviest = (next..vertices).max_by_key(|&at| weights[order[at]]).unwrap_or(next);
        order.swap(next, heaviest);
        problem.edges(order[next]).for_each(|(other, weight)| weights[other] += weight);
    }
    order
}

#[derive(Clone, Copy)]
struct Branch {
    /// How many vertices are decided, and the cost of the edges among them.
    depth: usize,
    cost: Cost,
    /// The host parts that the first side still lacks.
    parts_wanted: u64,
    can_share: bool,
}

struct Search<'a> {
    problem: &'a Problem,
    order: Vec<usize>,
    is_decided: Vec<bool>,
    /// From the decided vertices.
    pulls: Vec<Pull>,
    best: Cost,
    steps_left: u64,
}

impl Search<'_> {
    fn decide(&mut self, branch: Branch) {
        let problem = self.problem;
        self.steps_left = self.steps_left.saturating_sub(STEPS_PER_VERTEX * problem.len() as u64);
        let estimate = self.least_for_the_rest(branch.parts_wanted).map(|rest| branch.cost + rest);
        let Some(estimate) = estimate.filter(|&cost| cost < self.best && self.steps_left > 0)
        else {
            return;
        };
        let Some(&vertex) = self.order.get(branch.depth) else { return self.best = estimate };
        let (parts, is_host) = (problem.parts(vertex), vertex >= problem.switches);
        // The two sides are alike, so the first vertex need not be tried on both.
        for on_first in 0..parts + u32::from(branch.depth > 0) {
            let taken = if is_host { on_first.into() } else { 0 };
            let shares = is_host && on_first == 1;
            if taken > branch.parts_wanted || shares && !branch.can_share {
                continue;
            }
            let before = self.pulls.clone();
            for (other, weight) in problem.edges(vertex) {
                self.pulls[other] += problem.pull_of(vertex, on_first, weight);
            }
            self.is_decided[vertex] = true;
            self.decide(Branch {
                depth: branch.depth + 1,
                cost: branch.cost + problem.cost_at(vertex, on_first, before[vertex]),
                parts_wanted: branch.parts_wanted - taken,
                can_share: branch.can_share && !shares,
            });
            self.is_decided[vertex] = false;
            self.pulls = before;
        }
    }

    /// The least cost of the edges from decided vertices to the others. `None` if the undecided
    /// hosts are too few to fill the first side.
    fn least_for_the_rest(&self, mut parts_wanted: u64) -> Option<Cost> {
        let (problem, pulls) = (self.problem, &self.pulls);
        let is_open = |vertex: &usize| !self.is_decided[*vertex];
        let cheaper_side = |switch: usize| pulls[switch].on_first.min(pulls[switch].on_second);
        let mut cost: Cost = (0..problem.switches).filter(is_open).map(cheaper_side).sum();
        let mut hosts: Vec<usize> = problem.hosts().filter(is_open).collect();
        hosts.sort_unstable_by_key(|&host| pulls[host].penalty());
        for host in hosts {
            let on_first = parts_wanted.min(problem.parts(host).into());
            parts_wanted -= on_first;
            cost += problem.cost_at(host, on_first as u32, pulls[host]);
        }
        (parts_wanted == 0).then_some(cost)
    }
}
