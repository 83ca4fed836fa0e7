//! The same network with fewer faults.
//!
//! A library chooses its NICs without knowing the fabric. So a dead NIC can take load off a weak leaf,
//! and two dead NICs on different rails can even each other out. That is luck, which another rank order
//! ends. So no time is below that of a milder network.

use indexmap::IndexSet;

use crate::topology::{CableId, FaultMask, Topology};

/// On a fabric with more links, a second routing is all that is worth its time.
const SMALL_FABRIC: u64 = 1 << 14;
/// Each part doubles the networks.
const MOST_PARTS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mended {
    /// Every cable at a rank, be it a NIC's or a scale-up link.
    Ranks,
    /// Those and the cables between switches.
    All,
    /// Some of those at ranks.
    Some,
}

/// A port of a host's NICs, or all the scale-up links of one device.
#[derive(PartialEq, Eq, Hash)]
struct Part {
    device: u32,
    port: Option<u32>,
}

pub fn is_small(topology: &Topology) -> bool {
    topology.links() <= SMALL_FABRIC
}

/// `None` for a cable between the fabric's switches.
fn part_of(topology: &Topology, cable: CableId) -> Option<Part> {
    if cable.from >= topology.members.first_switch() {
        return None;
    }
    if topology.class(cable.class).tier.is_none() || topology.structure().is_of_grids() {
        return Some(Part { device: cable.from.0, port: None });
    }
    // The cable of a shared NIC is listed at each of its accelerators.
    let host = topology.members.endpoint(cable.from).first_of_host();
    Some(Part { device: host.id.0, port: Some(cable.lane) })
}

/// That with `Mended::Ranks` is the first, if there is one.
pub fn masks(topology: &Topology, faults: &FaultMask) -> Vec<(Mended, FaultMask)> {
    let parts: IndexSet<Part> =
        faults.damaged().filter_map(|damage| part_of(topology, damage.cable)).collect();
    let between_switches = faults.only(|cable| part_of(topology, cable).is_none());
    let is_small = is_small(topology);
    let whole =
        (is_small && !between_switches.is_empty()).then(|| (Mended::All, FaultMask::default()));
    let mut masks =
        Vec::from_iter((!parts.is_empty()).then_some((Mended::Ranks, between_switches)));
    masks.extend(whole);
    if is_small && parts.len() <= MOST_PARTS {
        for kept in 1..(1usize << parts.len()) - 1 {
            let is_kept =
                |part: Part| parts.get_index_of(&part).is_some_and(|nth| kept >> nth & 1 == 1);
            masks.push((
                Mended::Some,
                faults.only(|cable| part_of(topology, cable).is_none_or(is_kept)),
            ));
        }
    }
    masks
}
