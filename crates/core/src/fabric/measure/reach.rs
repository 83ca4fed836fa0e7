//! Whether every two endpoints have a path: at most one scale-up domain, then the fabric, then at
//! most one scale-up domain. Where nothing joins the pods, only those of one pod need one.
//!
//! Usually one piece of the fabric touches every endpoint, and that settles it. Otherwise two
//! endpoints have a path if their domains touch a common piece. Only the distinct sets of pieces
//! are compared, of which real fabrics have a handful.
//!
//! A linked host without accelerators, such as the manager of one plane, needs a path only to some
//! host of the rules.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use petgraph::unionfind::UnionFind;

use super::pieces::{Piece, Pieces, Separated};
use crate::topology::{DeviceId, Topology, View};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reach {
    /// The pieces of the fabric without scale-up links, between which no switch forwards.
    pub pieces: u32,
    /// Whether some pair has a path only through a third accelerator, as on a rail-only network.
    pub needs_relay: bool,
}

pub fn reach(topology: &Topology, view: View) -> Result<Reach, Separated> {
    if super::is_as_designed(topology, view)
        && let Some(pieces) = topology.structure().pieces
    {
        return Ok(Reach { pieces, needs_relay: false });
    }
    let pieces = Pieces::new(topology, view);
    let is_spanned = pieces.largest().endpoints == topology.members.endpoints;
    let needs_relay = !is_spanned && through_domains(topology, view, &pieces)?;
    Ok(Reach { pieces: pieces.count(), needs_relay })
}

/// An endpoint with the accelerators that scale-up links join it to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Witness {
    /// Only where the pods stand apart.
    pod: Option<u32>,
    domain: u32,
    endpoint: DeviceId,
}

/// Whether some pair needs a third accelerator, if all have a path.
fn through_domains(topology: &Topology, view: View, pieces: &Pieces) -> Result<bool, Separated> {
    let mut domains = UnionFind::<u32>::new(topology.members.first_switch().index());
    let mut stream = topology.stream(view);
    while let Some(step) =
        stream.next_device().filter(|step| step.device < topology.members.first_switch())
    {
        for link in step.links.iter().filter(|link| topology.is_scale_up(link)) {
            domains.union(link.from.0, link.to.0);
        }
    }
    // Without a fabric every endpoint would have a set of its own, and there may be millions.
    if topology.links() == 0
        && !topology.is_split()
        && let Some(apart) = (1..topology.members.endpoints).find(|&rank| !domains.equiv(0, rank))
    {
        return Err(Separated(DeviceId(0), DeviceId(apart)));
    }

    let mut sets = Sets::default();
    let mut endpoints = Vec::with_capacity(topology.members.endpoints as usize);
    let mut stream = topology.stream(view).without_scale_up().for_each_sharer();
    let (mut set, is_split) = (Vec::new(), topology.is_split());
    let mut servers = Vec::new();
    while let Some(step) = stream.next_device().filter(|step| step.endpoint.is_some()) {
        pieces.touched_by(&step, &mut set);
        let run = topology.run(&step.endpoint.expect("the loop ends at the first switch"));
        if run.is_linked && run.system().accelerators.is_none() {
            servers.push((step.device, set.clone()));
            continue;
        }
        let index = sets.get_index_of(&set).unwrap_or_else(|| sets.insert_full(set.clone()).0);
        let pod = if is_split { run.line.pod_number() } else { None };
        let witness =
            Witness { pod, domain: domains.find_mut(step.device.0), endpoint: step.device };
        endpoints.push((witness, index as u32));
    }
    let in_use: HashSet<&Piece> = sets.iter().flatten().collect();
    for (server, touched) in servers {
        if !touched.iter().any(|piece| in_use.contains(piece)) {
            return Err(Separated(endpoints[0].0.endpoint, server));
        }
    }
    endpoints.sort_unstable();
    let mut pods = endpoints.chunk_by(|(a, _), (b, _)| a.pod == b.pod);
    pods.try_fold(false, |needs_relay, pod| Ok(compare(pod, &sets)? || needs_relay))
}

type Sets = IndexSet<Vec<Piece>, foldhash::fast::RandomState>;

/// The same for endpoints that are sorted by domain, each with its position in `sets`.
fn compare(endpoints: &[(Witness, u32)], sets: &Sets) -> Result<bool, Separated> {
    let mut set = Vec::new();
    let (mut alone, mut with_domain) = (Witnesses::default(), Witnesses::default());
    for domain in endpoints.chunk_by(|(a, _), (b, _)| a.domain == b.domain) {
        set.clear();
        for &(witness, position) in domain {
            alone.add(&sets[position as usize], witness);
            set.extend(&sets[position as usize]);
        }
        set.sort_unstable();
        set.dedup();
        with_domain.add(&set, domain[0].0);
    }
    match with_domain.pair_without_common_piece() {
        Some(pair) => Err(pair),
        None => Ok(alone.pair_without_common_piece().is_some()),
    }
}

/// For each distinct set of pieces, endpoints of up to two domains that have it.
#[derive(Default)]
struct Witnesses(IndexMap<Vec<Piece>, Vec<Witness>, foldhash::fast::RandomState>);

impl Witnesses {
    fn add(&mut self, set: &[Piece], witness: Witness) {
        match self.0.get_mut(set) {
            Some(known) if known.len() == 1 && known[0].domain != witness.domain => {
                known.push(witness);
            }
            Some(_) => {}
            None => drop(self.0.insert(set.to_vec(), vec![witness])),
        }
    }

    fn pair_without_common_piece(&self) -> Option<Separated> {
        let mut sets_with = HashMap::<Piece, usize>::new();
        self.0.keys().flatten().for_each(|&piece| *sets_with.entry(piece).or_default() += 1);
        let commonest =
            sets_with.iter().max_by_key(|&(piece, sets)| (sets, std::cmp::Reverse(piece)));
        // Sets that hold the commonest piece meet there, so each bad pair has a set without it.
        let is_suspect = |set: &[Piece]| commonest.is_none_or(|(piece, _)| !set.contains(piece));
        self.0.iter().filter(|(set, _)| is_suspect(set)).find_map(|(set, ours)| {
            let is_disjoint = |other: &[Piece]| other.iter().all(|p| set.binary_search(p).is_err());
            let disjoint = self.0.iter().filter(|(other, _)| is_disjoint(other));
            disjoint.flat_map(|(_, theirs)| theirs).find_map(|b| {
                let a = ours.iter().find(|a| a.domain != b.domain)?;
                Some(Separated(a.endpoint.min(b.endpoint), a.endpoint.max(b.endpoint)))
            })
        })
    }
}
