//! Each rank sends its buffer to the next of its group, as `sendrecv_perf` does.

use super::teams::to_the_next;
use super::{Phase, Scheduler, Steps};

impl Scheduler<'_> {
    /// With `relays`, a message first moves to the neighbour on its receiver's rail.
    pub(super) fn send(&self, relays: bool) -> Phase {
        let (network, mut phase) = (self.network, Phase::default());
        for team in self.teams.members() {
            let mut sorted = team.to_vec();
            sorted.sort_unstable();
            for [from, to] in to_the_next(team) {
                if network.island_of[from as usize] == network.island_of[to as usize] {
                    phase.inside.send(from, to, 1.0);
                    continue;
                }
                let relay = if relays { self.relay(&sorted, from, to) } else { None };
                let sender = relay.unwrap_or(from);
                phase.inside.send(from, sender, 1.0);
                if sender != from {
                    phase.steps.inside = 1.0;
                }
                let crossings = self.bridge_to_each(&[sender], &[to]);
                self.cross(&mut phase, &[sender], &[to], &crossings, 1.0);
            }
        }
        phase.steps.raise_to(if phase.fabric.is_empty() {
            Steps { inside: 1.0, ..Steps::default() }
        } else {
            Steps { fabric: 1.0, depth: 1.0, peers: 1.0, ..Steps::default() }
        });
        phase
    }

    /// The rank of the sender's host that is on the receiver's rail. NCCL can ask only one of the `team`.
    fn relay(&self, team: &[u32], from: u32, to: u32) -> Option<u32> {
        let network = self.network;
        let host = network.host(from);
        let relay = host.start + network.gate(to).rail;
        let is_usable = host.contains(&relay)
            && (!self.follows_nccl || team.binary_search(&relay).is_ok())
            && network.has_scale_up(from)
            && network.has_scale_up(relay)
            && network.island_of[from as usize] == network.island_of[relay as usize]
            && network.meet(network.gate(relay).pieces, network.gate(to).pieces);
        is_usable.then_some(relay)
    }
}
