//! The same network with fewer faults.
//!
//! A library chooses its NICs without knowing the fabric. So a dead NIC can take load off a weak leaf,
//! and two dead NICs on different rails can even each other out. That is luck, which another rank order
//! ends. So no time is below that of a milder network.

use indexmap::IndexSet;

use super::curve::{Candidate, Mended};
use super::network::{Layer, total_rate};
use crate::topology::{Arrangement, CableId, FaultMask, Topology, View};

/// On a fabric with more links, a second routing is all that is worth its time.
const SMALL_FABRIC: u64 = 1 << 14;
/// Each part doubles the networks.
const MOST_PARTS: usize = 3;
/// Traffic that climbs evenly may come down unevenly, so a spill counts this many times.
const SPILL_MARGIN: f64 = 2.0;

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
    let mut masks = Vec::new();
    if is_small && !between_switches.is_empty() {
        masks.push((Mended::All, FaultMask::default()));
    }
    if !parts.is_empty() {
        masks.insert(0, (Mended::Ranks, between_switches));
    }
    if is_small && parts.len() <= MOST_PARTS {
        for kept in 1..(1usize << parts.len()) - 1 {
            let is_kept =
                |part: Part| parts.get_index_of(&part).is_some_and(|nth| kept >> nth & 1 == 1);
            let mask = faults.only(|cable| part_of(topology, cable).is_none_or(is_kept));
            masks.push((Mended::Some, mask));
        }
    }
    masks
}

/// By node: the bytes per second of the fabric's cables that are at it and at a rank.
pub fn rates_at_ranks(topology: &Topology, faults: &FaultMask) -> Vec<f64> {
    let mut rates = vec![0.0; topology.active_devices() as usize];
    let mut stream =
        topology.stream(View::Running).under(faults).without_scale_up().for_each_sharer();
    while let Some(step) = stream.next_device()
        && step.endpoint.is_some()
    {
        for link in step.links {
            let rate = link.own_rate().bytes_per_second();
            rates[link.from.0 as usize] += rate;
            rates[link.to.0 as usize] += rate;
        }
    }
    rates
}

/// How much busier a link between switches can get once the NICs are mended, as a part of how busy
/// a NIC is. Two more NICs under a leaf with 32 uplinks of their rate give 1/16.
#[derive(Clone, Copy)]
pub struct Spill(f64);

impl Spill {
    /// `sound` are the `rates_at_ranks` with those mended. `None` where there is no such bound.
    pub fn new(fabric: &Layer, sound: &[f64]) -> Option<Self> {
        let topology = fabric.topology;
        let has_only_fabric_faults =
            fabric.faults.damaged_classes.iter().all(|&class| topology.class(class).tier.is_some());
        if !has_only_fabric_faults
            || !matches!(topology.structure().arrangement, Arrangement::Tiers)
        {
            return None;
        }
        // By switch: what the mended NICs below it could send, if all of that climbed to the top.
        let mut regained = sound.to_vec();
        let mut worst: f64 = 0.0;
        for cable_groups in fabric.cable_groups.chunk_by(|a, b| a.ends[0] == b.ends[0]) {
            let lower = cable_groups[0].ends[0];
            if lower < fabric.ranks() {
                for cable_group in cable_groups {
                    regained[cable_group.ends[1] as usize] -= cable_group.rate;
                }
                continue;
            }
            let part = regained[lower as usize] / total_rate(cable_groups);
            worst = worst.max(part);
            for cable_group in cable_groups {
                regained[cable_group.ends[1] as usize] += part * cable_group.rate;
            }
        }
        Some(Self(worst))
    }

    /// Whether the NICs would set the pace of this candidate even then. It is then no slower for it.
    pub fn is_absorbed_by(self, candidate: &Candidate) -> bool {
        candidate.phases.iter().all(|phase| {
            let mut peaks = phase.links.fabric.tiers.iter().map(|(_, peak)| *peak);
            let at_nics = peaks.next().unwrap_or(0.0);
            peaks.all(|above| above + SPILL_MARGIN * self.0 * at_nics <= at_nics)
        })
    }
}
