//! The fabrics of a network.
//!
//! A *piece* is a set of switches that cables join. Suppose that some LLDP files show five:
//!
//! | Piece | Its hosts have | It becomes |
//! |---|---|---|
//! | The largest | 4 ports of 400Gbps | The main fabric |
//! | Another, with the same hosts | The same | A second plane of that |
//! | One with other hosts | Anything | An *island* of that |
//! | One with the same hosts | 1 port of 100Gbps | Another fabric |
//! | One with the same hosts | 1 port of 1Gbps | A management network, which is left out |

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashSet;
use index_vec::IndexVec;
use petgraph::unionfind::UnionFind;

use super::draft::no_draft;
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::observe::cabling::{CableId, HostId, Network, SwitchId, Tool};
use crate::units::{Rate, tally, usual};

/// A piece that is no faster is for management, if another is faster.
const MANAGEMENT_RATE: Rate = Rate(1_000_000_000);
/// So is one up to this rate that the management ports of other switches lead to.
const FASTEST_MANAGEMENT_RATE: Rate = Rate(10_000_000_000);

#[derive(Clone, Copy, PartialEq)]
pub enum Planes {
    /// Pieces that look alike are one fabric.
    Together,
    /// Also with unlike numbers of ports, as when a stray cable joins two of three planes.
    Bridged,
    /// Each piece is a fabric.
    Apart,
}

#[derive(Default)]
pub struct Part {
    pub switches: Vec<SwitchId>,
    pub cables: Vec<CableId>,
}

pub struct Parts {
    /// Those of the main fabric, in the order of their hosts.
    pub islands: Vec<Part>,
    pub is_main: IndexVec<CableId, bool>,
    pub others: Vec<Part>,
    pub management: Vec<SwitchId>,
    /// Whether it is on a fabric that is not left out.
    pub has_host: IndexVec<HostId, bool>,
}

struct Piece<'a> {
    part: Part,
    /// With the cables of each.
    hosts: Vec<(HostId, u32)>,
    host_cables: usize,
    looks: Looks<'a>,
}

/// What the planes of a fabric have in common.
struct Looks<'a> {
    tool: Option<Tool>,
    rate: Option<Rate>,
    ports_of_a_host: Option<u32>,
    /// Such as `ens`. On InfiniBand, the names differ from host to host instead.
    interface_stem: Option<&'a str>,
}

impl Planes {
    fn pairs(self, largest: &Looks, other: &Looks) -> bool {
        let do_ports_agree = match self {
            Self::Together => largest.ports_of_a_host == other.ports_of_a_host,
            Self::Bridged => true,
            Self::Apart => false,
        };
        do_ports_agree
            && largest.tool == other.tool
            && largest.rate == other.rate
            && largest.interface_stem == other.interface_stem
    }
}

impl Parts {
    pub fn new(network: &Network, planes: Planes) -> Result<Self, Diagnostic> {
        let mut pieces = pieces(network);
        let fastest = pieces.iter().filter_map(|piece| piece.looks.rate).max();
        let is_for_management = |piece: &Piece| piece.is_for_management(network, fastest);
        let mut management = Vec::new();
        if pieces.iter().any(|piece| piece.host_cables > 0 && !is_for_management(piece)) {
            for piece in pieces.extract_if(.., |piece| is_for_management(piece)) {
                management.extend(piece.part.switches);
            }
        }
        pieces.sort_by_key(|piece| {
            let rate = piece.looks.rate.unwrap_or(Rate(1));
            Reverse((rate.times(piece.host_cables as u32), piece.host_cables))
        });
        if pieces.first().is_none_or(|piece| piece.hosts.is_empty()) {
            return Err(Diagnostic::error("import::cabling", "the dumps show no host on any switch")
                .help("run lldpd on the hosts, or add their own files; in a DOT file, give them function=\"server\""));
        }

        let mut has_host = IndexVec::from_vec(vec![false; network.hosts.len()]);
        let mut main = Vec::<Piece>::new();
        let mut main_hosts = HashSet::default();
        let mut others = Vec::new();
        for piece in pieces {
            let hosts = || piece.hosts.iter().map(|&(host, _)| host);
            for host in hosts() {
                has_host[host] = true;
            }
            let is_plane =
                main.first().is_some_and(|first| planes.pairs(&first.looks, &piece.looks));
            if is_plane || !hosts().any(|host| main_hosts.contains(&host)) {
                main_hosts.extend(hosts());
                main.push(piece);
            } else {
                others.push(piece.part);
            }
        }
        if others.len() >= limits::FABRICS {
            let cause = format!("the hosts are on over {} unlike networks", limits::FABRICS);
            return Err(no_draft(&cause));
        }
        let mut is_main = network.by_cable(false);
        for &cable in main.iter().flat_map(|piece| &piece.part.cables) {
            is_main[cable] = true;
        }
        Ok(Self { islands: islands(main), is_main, others, management, has_host })
    }
}

/// A switch without cables is one only in a plan, or if it is for management.
fn pieces(network: &Network) -> Vec<Piece<'_>> {
    let piece_of = network.pieces();
    let mut parts = BTreeMap::<usize, Part>::new();
    for (id, cable) in network.cables() {
        if let Some(switch) = cable.ends[1].switch() {
            parts.entry(piece_of[switch]).or_default().cables.push(id);
        }
    }
    for (id, switch) in network.switches.iter_enumerated() {
        let set = piece_of[id];
        let is_planned = switch.listed_by.is_some_and(Tool::writes_plans);
        if parts.contains_key(&set) || switch.is_for_management || is_planned {
            parts.entry(set).or_default().switches.push(id);
        }
    }
    parts.into_values().map(|part| Piece::new(part, network)).collect()
}

impl<'a> Piece<'a> {
    fn new(part: Part, network: &'a Network) -> Self {
        let nics = || part.switches.iter().flat_map(|&switch| &network[switch].nics).copied();
        let hosts = tally(nics().filter_map(|nic| network[nic].host));
        let tool = part.cables.first().map(|&cable| network[cable].tool);
        let stems =
            nics().filter_map(|nic| network[nic].interface.device.split(char::is_numeric).next());
        let looks = Looks {
            tool,
            rate: usual(nics().filter_map(|nic| network.rate_of(nic))),
            ports_of_a_host: usual(hosts.iter().map(|&(_, cables)| cables)),
            interface_stem: if tool == Some(Tool::Infiniband) { None } else { usual(stems) },
        };
        Self { host_cables: nics().count(), hosts, looks, part }
    }

    /// `fastest` is the rate of the fastest piece.
    fn is_for_management(&self, network: &Network, fastest: Option<Rate>) -> bool {
        let switches = || self.part.switches.iter().map(|&switch| &network[switch]);
        let marked = switches().filter(|switch| switch.is_for_management).count();
        let with_hosts = switches().filter(|switch| !switch.nics.is_empty()).count();
        let is_marked = marked > 0 && 2 * marked >= with_hosts;
        let rate = self.looks.rate;
        is_marked && rate <= Some(FASTEST_MANAGEMENT_RATE)
            || rate.is_some_and(|rate| rate <= MANAGEMENT_RATE) && rate < fastest
    }
}

/// Joins the pieces that share hosts. Those without a host go with the first.
fn islands(pieces: Vec<Piece>) -> Vec<Part> {
    let mut sets = UnionFind::new(pieces.len());
    let mut first_piece_of = BTreeMap::new();
    for (nth, piece) in pieces.iter().enumerate() {
        if piece.hosts.is_empty() {
            sets.union(0, nth);
        }
        for &(host, _) in &piece.hosts {
            sets.union(nth, *first_piece_of.entry(host).or_insert(nth));
        }
    }
    let mut islands = indexmap::IndexMap::<usize, Part>::new();
    for &piece in first_piece_of.values() {
        islands.entry(sets.find(piece)).or_default();
    }
    for (nth, piece) in pieces.into_iter().enumerate() {
        let island = &mut islands[&sets.find(nth)];
        island.switches.extend(piece.part.switches);
        island.cables.extend(piece.part.cables);
    }
    islands.into_values().collect()
}
