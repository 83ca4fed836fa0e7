//! All-reduce by two binary trees over the islands, and with switches that add.

use super::ring::ring_hops;
use super::teams::Team;
use super::{Phase, Scheduler, Steps, Unfit};

impl Scheduler<'_> {
    /// Sums climb chains inside the islands and then the trees, and come back the same way.
    pub(super) fn tree(&mut self) -> Result<Phase, Unfit> {
        let mut phase = Phase::default();
        for team in self.teams.iter(self.network) {
            let mut steps = self.up_and_down_the_trees(&team, &mut phase);
            team.parties.iter().for_each(|party| self.along_chains(party, &mut steps, &mut phase));
            phase.steps.raise_to(steps);
        }
        if phase.fabric.is_empty() {
            return Err(Unfit::Needs("groups that span several scale-up domains"));
        }
        Ok(phase)
    }

    /// Each rank sends its buffer once to a switch that adds, and gets the sum back. Such a switch
    /// is no rank, so a ring stands in for it that puts the same bytes on the same links.
    pub(super) fn in_switch(&mut self) -> Result<Phase, Unfit> {
        let (mut phase, mut uses_a_switch) = (Phase::default(), false);
        for team in self.teams.iter(self.network) {
            let mut steps = if self.reducers.fabric && team.parties.len() > 1 {
                for [from, to] in ring_hops(&team) {
                    self.pass(&mut phase, from, to, 1.0);
                }
                uses_a_switch = true;
                Steps { fabric: 1.0, depth: 1.0, ..Steps::default() }
            } else {
                self.up_and_down_the_trees(&team, &mut phase)
            };
            for party in &team.parties {
                let is_switched = party.iter().all(|&rank| self.network.is_switched(rank));
                if self.reducers.scale_up && party.len() > 1 && is_switched {
                    self.circuits.pass_round(self.network, party, |_| 1.0, &mut phase.inside);
                    (steps.in_switch, uses_a_switch) = (1.0, true);
                } else {
                    self.along_chains(party, &mut steps, &mut phase);
                }
            }
            phase.steps.raise_to(steps);
        }
        let reducers = "switches that add, which `in-switch-reduction=#true` declares";
        if uses_a_switch { Ok(phase) } else { Err(Unfit::Needs(reducers)) }
    }

    /// Each member starts one chain, and data passes every chain once each way.
    fn along_chains(&mut self, party: &[u32], steps: &mut Steps, phase: &mut Phase) {
        let hops = party.len() as f64 - 1.0;
        let bytes = 2.0 * hops / party.len() as f64;
        self.circuits.pass_round(self.network, party, |_| bytes, &mut phase.inside);
        steps.inside = steps.inside.max(2.0 * hops);
    }

    /// Each tree takes half of the buffer, and an island with children in one has none in the other.
    fn up_and_down_the_trees(&self, team: &Team, phase: &mut Phase) -> Steps {
        let islands = team.parties.len();
        let hops = 2.0 * f64::from(islands.next_power_of_two().ilog2());
        let steps = Steps { fabric: hops, depth: hops, ..Steps::default() };
        if self.knows_the_trees {
            return steps;
        }
        let in_second = |nth: usize| {
            if islands.is_multiple_of(2) { islands - 1 - nth } else { (nth + 1) % islands }
        };
        for child in 1..islands {
            let above = parent(child, islands);
            for ends in [[child, above], [child, above].map(in_second)] {
                let [low, high] = ends.map(|nth| team.parties[nth]);
                let mut crossings = self.bridge(low, high);
                self.cross(phase, low, high, &crossings, 0.5);
                for crossing in &mut crossings {
                    std::mem::swap(&mut crossing.from, &mut crossing.to);
                }
                self.cross(phase, high, low, &crossings, 0.5);
            }
        }
        steps
    }
}

/// In a tree whose root is 0, in which a node's height is its count of trailing zeros. So the odd
/// nodes are the leaves.
fn parent(node: usize, nodes: usize) -> usize {
    let step = 1 << node.trailing_zeros();
    if node & (2 * step) == 0 && node + step < nodes { node + step } else { node - step }
}

#[cfg(test)]
mod tests {
    use super::parent;

    #[test]
    fn the_tree_is_binary_shallow_and_has_odd_leaves() {
        for nodes in 2..200usize {
            let depth = |node| {
                std::iter::successors(Some(node), |&n| (n > 0).then(|| parent(n, nodes))).count()
            };
            assert!(
                (1..nodes)
                    .all(|node| depth(node) - 1 <= nodes.next_power_of_two().ilog2() as usize)
            );
            for node in 0..nodes {
                let children = (1..nodes).filter(|&child| parent(child, nodes) == node).count();
                assert!(children <= if node % 2 == 1 { 0 } else { 2 }, "{node} of {nodes}");
            }
        }
    }
}
