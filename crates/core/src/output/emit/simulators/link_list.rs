//! The link list that SimAI and ASTRA-sim's ns-3 backend both read.
//!
//! Their readers keep only the last link of a pair, know no NICs, and never forward through an
//! endpoint. So parallel links are merged, a shared NIC's rate is split, and where endpoints must
//! forward, each gets a switch of its own: its router.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::batch::Recording;
use super::hops::{self, Ties};
use super::{is_listed, latency, pair_rate, scale_ups};
use crate::topology::{Axis, DeviceId, Link, LinkClass, Topology};
use crate::units::{Number, Rate, decimal};

/// What becomes of the scale-up switches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScaleUpSwitches {
    Separate,
    /// One for each domain. It has the number that each has, if that is the same.
    Merged(Option<u32>),
    /// There are none, so each endpoint gets an idle one.
    Idle,
}

/// Which of an endpoint's links move to its router.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Routers {
    None,
    /// All but those to scale-up switches.
    Direct,
    All,
}

impl Routers {
    /// Routers where endpoints are linked to each other.
    pub fn for_direct_links(topology: &Topology) -> Self {
        let has_direct_links = topology.structure().endpoints_forward
            || scale_ups(topology).any(|scale_up| scale_up.switches() == 0);
        if has_direct_links { Self::Direct } else { Self::None }
    }
}

/// Ids run: endpoints, scale-up switches, the fabric's switches, routers, and each round of added hops.
pub struct LinkList<'a> {
    pub topology: &'a Topology,
    pub scale_up: ScaleUpSwitches,
    pub routers: Routers,
    /// The switches in a row between the fabric and each endpoint, or its router.
    pub added_hops: u32,
    pub first_switch: u32,
    pub first_router: u32,
    pub nodes: u32,
    /// The rate of the links to routers and idle switches: the most that any endpoint can send.
    pub injection: Rate,
    /// That of the added hops: the most that any endpoint can send into the fabric.
    pub fabric_injection: Rate,
    /// Each endpoint's id in the file, where a grid orders them.
    pub ranks: Option<Vec<u32>>,
    /// The ids of routers, each with an NVSwitch whose other GPUs may use its NICs.
    pub relays: Vec<[u32; 2]>,
    /// The header needs one pass and the body another; this saves the second its work.
    pub recording: OnceLock<Recording>,
}

impl<'a> LinkList<'a> {
    pub fn new(
        topology: &'a Topology,
        scale_up: ScaleUpSwitches,
        routers: Routers,
        ties: Ties,
    ) -> Self {
        let (endpoints, declared) =
            (topology.members.endpoints, topology.members.scale_up_switches);
        let first_switch = match scale_up {
            ScaleUpSwitches::Separate => endpoints + declared,
            ScaleUpSwitches::Merged(_) => endpoints + topology.members.domains,
            ScaleUpSwitches::Idle => 2 * endpoints,
        };
        let first_router = first_switch + topology.switches();
        let has_routers = routers != Routers::None;
        let added_hops = hops::to_add(topology, ties, has_routers, routers == Routers::All);
        let nodes = first_router + (u32::from(has_routers) + added_hops) * endpoints;
        let adds_links = has_routers || scale_up == ScaleUpSwitches::Idle;
        let grid = topology.structure().grid().filter(|grid| !grid.is_in_id_order());
        Self {
            topology,
            scale_up,
            routers,
            added_hops,
            first_switch,
            first_router,
            nodes,
            injection: if adds_links { injection(topology, true) } else { Rate(0) },
            fabric_injection: if added_hops > 0 { injection(topology, false) } else { Rate(0) },
            ranks: grid.map(|grid| (0..endpoints).map(|id| grid.position(DeviceId(id))).collect()),
            relays: Vec::new(),
            recording: OnceLock::new(),
        }
    }

    /// The list in which the GPUs of `servers` can use each other's NICs. SimAI needs each GPU on its
    /// NVSwitch, so the routers get links of their own to it.
    pub fn with_relays(&self, server_size: u32, servers: impl IntoIterator<Item = u32>) -> Self {
        let mut list =
            Self::new(self.topology, self.scale_up, Routers::Direct, Ties::PreferNvSwitch);
        list.injection = injection(self.topology, false);
        for server in servers {
            for gpu in server * server_size..(server + 1) * server_size {
                list.relays.push([list.in_chain(gpu, 1), self.topology.members.endpoints + server]);
            }
        }
        list
    }

    #[inline]
    pub fn rank(&self, endpoint: u32) -> u32 {
        self.ranks.as_ref().map_or(endpoint, |ranks| ranks[endpoint as usize])
    }

    /// The switches that each endpoint has to itself: its router, and then the added hops.
    #[inline]
    pub fn chain_length(&self) -> u32 {
        u32::from(self.routers != Routers::None) + self.added_hops
    }

    /// The id of one of those, from 1. That of the endpoint itself for 0.
    #[inline]
    pub fn in_chain(&self, rank: u32, place: u32) -> u32 {
        match place {
            0 => rank,
            _ => self.first_router + (place - 1) * self.topology.members.endpoints + rank,
        }
    }

    /// The ids of a link's ends in the file.
    #[inline(always)]
    pub fn ids(&self, link: &Link) -> [u32; 2] {
        let members = &self.topology.members;
        let place = if self.chain_length() == 0 {
            0
        } else if !self.topology.is_scale_up(link) {
            self.chain_length()
        } else {
            u32::from(link.to.0 < members.endpoints || self.routers == Routers::All)
        };
        let id = |DeviceId(node)| match self.scale_up {
            _ if node >= members.first_switch().0 => {
                node - members.first_switch().0 + self.first_switch
            }
            _ if node < members.endpoints => self.in_chain(self.rank(node), place),
            ScaleUpSwitches::Merged(Some(each)) if each > 1 => {
                members.endpoints + (node - members.endpoints) / each
            }
            ScaleUpSwitches::Merged(None) => {
                members.endpoints + members.domain_of_scale_up_switch(DeviceId(node))
            }
            _ => node,
        };
        [id(link.from), id(link.to)]
    }

    /// A name for the node that has `id` in the file.
    pub fn name_of(&self, id: u32) -> String {
        match id.checked_sub(self.first_switch) {
            _ if id >= self.first_router => "a forwarding switch".to_owned(),
            Some(switch) => self.topology.device_name(self.topology.switch_id(switch)),
            None => "a scale-up switch".to_owned(),
        }
    }

    /// The usual end of a line, after its two ids.
    pub fn tail(&self, class: Option<&LinkClass>, rate: Rate) -> String {
        let nanoseconds = class.map_or(Number::ZERO, |class| latency(class).nanoseconds().round());
        let error_rate = class.map(|class| class.quality.error_rate).unwrap_or_default();
        format!("{} {}ms {error_rate}", spell_rate(rate), decimal(nanoseconds / 1_000_000, 6))
    }
}

fn injection(topology: &Topology, counts_scale_up: bool) -> Rate {
    let endpoints = topology.members.endpoints;
    let grid = topology.structure().grid().map_or(&[][..], |grid| &grid.axes);
    // A chip in the middle of a grid has every link that any has.
    let on_axis =
        |(axis, tier): (&Axis, _)| pair_rate(topology, axis, tier).times(axis.length.min(3) - 1);
    let on_grid: Rate = grid.iter().zip(topology.tiers()).map(on_axis).sum();
    // Hosts of one run have the same NICs and scale-up links, unless the fabric lists its own.
    let members = &topology.members;
    let is_listed = is_listed(topology) && topology.links() > 0;
    let (mut totals, mut links) = (HashMap::<DeviceId, Rate>::new(), Vec::new());
    for run in members.active_runs() {
        let domain =
            run.system().endpoints() * (run.domain_phase + run.system().hosts_per_domain());
        let sample = if is_listed { run.endpoints() } else { run.endpoints().min(2 * domain) };
        for nth in 0..sample {
            let endpoint = members.endpoint(DeviceId(run.first_endpoint + nth));
            if counts_scale_up {
                members.scale_up_links_of(&endpoint, &mut links);
            }
            if grid.is_empty() {
                topology.fabric.endpoint_links(&endpoint, &mut links);
            }
            for link in links.drain(..) {
                for end in [link.from, link.to].into_iter().filter(|end| end.0 < endpoints) {
                    *totals.entry(end).or_default() += link.own_rate();
                }
            }
        }
    }
    let most = on_grid + totals.into_values().max().unwrap_or_default();
    if most.0 > 0 { most } else { Rate::GBPS.times(400u32) }
}

/// A whole number of the largest unit that the readers know. They abort on `Tbps`.
pub fn spell_rate(Rate(bits): Rate) -> String {
    let units = [(1_000_000_000, "Gbps"), (1_000_000, "Mbps"), (1000, "kbps")];
    let (scale, unit) =
        units.into_iter().find(|unit| bits.is_multiple_of(unit.0)).unwrap_or((1, "bps"));
    format!("{}{unit}", bits / scale)
}
