//! Which servers let their GPUs use each other's NICs, as NCCL does past a dead NIC or between rails
//! that nothing joins.
//!
//! Such a way has fewer hops than the one over a spine, and so draws all of a server's flows between
//! rails. It is therefore opened in as few servers as will do.

use std::collections::BTreeSet;

use super::needs::{self, Cluster};
use crate::diagnostic::Diagnostic;
use crate::emit::Job;
use crate::emit::simulators::link_list::{LinkList, ScaleUpSwitches};
use crate::model::PlacedStep;
use crate::topology::{Topology, View};

/// The list with relays, or `None` if the steps need none or none can be added.
pub fn where_needed<'a>(
    job: &Job,
    list: &LinkList<'a>,
    server_size: u32,
    steps: &[PlacedStep],
) -> Result<Option<LinkList<'a>>, Diagnostic> {
    let are_routed = |list: &LinkList| {
        needs::are_routed(&Cluster { job, list, server_size, gpu_type: "" }, steps)
    };
    if !matches!(list.scale_up, ScaleUpSwitches::Merged(_)) || are_routed(list)? {
        return Ok(None);
    }
    let in_damaged = list.with_relays(server_size, damaged_servers(list.topology, server_size));
    if are_routed(&in_damaged)? {
        return Ok(Some(in_damaged));
    }
    Ok(Some(list.with_relays(server_size, 0..list.topology.members.endpoints / server_size)))
}

/// Those with a GPU that has lost a link to the fabric.
fn damaged_servers(topology: &Topology, server_size: u32) -> BTreeSet<u32> {
    let links_by_gpu = |view| {
        let mut counts = vec![0u32; topology.members.endpoints as usize];
        topology.stream(view).without_scale_up().for_each_sharer().for_each_link(|link| {
            if let Some(count) = counts.get_mut(link.from.index()) {
                *count += 1;
            }
        });
        counts
    };
    let (planned, running) = (links_by_gpu(View::Intact), links_by_gpu(View::Running));
    let damaged = (0..planned.len()).filter(|&gpu| running[gpu] < planned[gpu]);
    damaged.map(|gpu| gpu as u32 / server_size).collect()
}
