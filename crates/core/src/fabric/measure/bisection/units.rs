//! What a cut keeps whole.

use crate::topology::{Endpoint, Topology};

/// The unit that stays whole. The halves of a lone host with direct links are halves of its chips.
pub fn host_of(topology: &Topology, endpoint: &Endpoint) -> u32 {
    if splits_chips(topology) { endpoint.id.0 } else { topology.members.host_number(endpoint) }
}

pub fn splits_chips(topology: &Topology) -> bool {
    topology.members.hosts == 1 && topology.structure().endpoints_forward
}
