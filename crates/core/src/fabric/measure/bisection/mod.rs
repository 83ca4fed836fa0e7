//! Bisection: the least one-way capacity of a cut between two halves of the hosts.
//!
//! A host stays whole, and a switch may be on either side. With an odd number of hosts, one is
//! shared, and half of each of its links counts. Scale-up links do not count.
//!
//! The problem is NP-hard, so the result is always the capacity of a real cut, and is exact only
//! where that cut is proved the least:
//!
//! 1. `twins` merges the switches that no host can tell apart, which changes no least cut. What is
//!    left of a regular Clos fabric is a tree.
//! 2. `tree` solves a tree exactly, and `exhaustive` any small graph.
//! 3. Otherwise `search` improves some likely cuts, also with each block of switches merged, and
//!    the best is an upper bound.

mod exhaustive;
mod problem;
mod search;
mod tree;
mod twins;
mod units;

use self::problem::Problem;
use self::twins::Labels;
use crate::topology::{Topology, View};
use crate::units::{Figure, Rate};

/// `None` for a fabric without cables.
pub fn bisection(topology: &Topology, view: View) -> Option<Figure<Rate>> {
    let is_as_designed = super::is_as_designed(topology, view);
    let proven = if is_as_designed { topology.structure().bisection } else { None };
    if proven.is_some() || topology.links() == 0 {
        return proven.map(Figure::exact);
    }
    let blocks = Labels::by_block(topology);
    let twins = blocks.refined(topology, view);
    let solve = |labels| Some(solve(&Problem::new(topology, view, labels)?, topology));
    let fine = solve(&twins);
    if fine.is_some_and(|cut| cut.is_exact) {
        return fine;
    }
    let coarse = (blocks.count < twins.count).then(|| solve(&blocks)).flatten();
    let least = fine.into_iter().chain(coarse).map(|cut| cut.value).min();
    Some(Figure::at_most(least.unwrap_or_else(|| cut_in_id_order(topology, view))))
}

fn solve(problem: &Problem, topology: &Topology) -> Figure<Rate> {
    let cost = tree::least_cost(problem)
        .map(Figure::exact)
        .unwrap_or_else(|| exhaustive::least_cost(problem, search::low_cost(problem, topology)));
    Figure { value: Problem::capacity(cost.value), is_exact: cost.is_exact || cost.value == 0 }
}

/// For a fabric too large to hold: the first half of the hosts, against all other devices.
fn cut_in_id_order(topology: &Topology, view: View) -> Rate {
    let members = &topology.members;
    // In halves of a host.
    let on_first_side = |device| match topology.is_endpoint(device) {
        true => {
            members.hosts.saturating_sub(2 * members.host_number(&members.endpoint(device))).min(2)
        }
        false => 0,
    };
    let mut halves = Rate(0);
    topology.stream(view).without_scale_up().for_each_link(|link| {
        halves +=
            link.total_rate().times(on_first_side(link.from).abs_diff(on_first_side(link.to)));
    });
    Rate(halves.0.div_ceil(2))
}
