//! For many small jobs on one fabric: what each should reach, and where its bytes go.

use std::borrow::Cow;

use foldhash::HashMap;

use super::estimator::Estimator;
use super::nesting::{NestId, Nesting};
use super::network::Network;
use super::request::{Algorithm, Library, Options};
use super::results::Estimate;
use super::schedule::{Scheduler, Teams};
use super::setting::Setting;
use super::workers::Alone;
use crate::diagnostic::{Diagnostic, Sink};
use crate::job::{Job, Ranks};
use crate::model::{Allocation, Collective, Groups, Model, Routing};
use crate::plan::Plan;
use crate::topology::Topology;

/// What is left of loads that cancel.
const NO_LOAD: f64 = 1e-7;

/// What a survey borrows.
pub struct Ground<'a> {
    setting: Setting<'a>,
    /// Whether flows may meet on one link while others are free.
    collides: bool,
}

impl<'a> Ground<'a> {
    pub fn new(
        model: &Model,
        plan: &'a Plan,
        fabric: &str,
        notes: &Sink,
    ) -> Result<Self, Diagnostic> {
        let job = Job::new(plan, &Allocation::default(), Some(fabric), 0)?;
        let mut setting = Setting::new(model, plan, job.lead, &job, &Options::default(), notes)?;
        let has_fixed_paths =
            setting.routing == Routing::Minimal && setting.topology.structure().takes_detours;
        let collides = has_fixed_paths || setting.routing == Routing::Ecmp;
        if collides {
            // One draw of the hashes would be no expectation.
            setting.routing = Routing::Minimal;
        }
        Ok(Self { setting, collides })
    }
}

pub struct Survey<'a> {
    ground: &'a Ground<'a>,
    estimator: Estimator<'a>,
    pub nesting: Nesting,
}

/// Where the bytes of one collective go, as shares of a rank's buffer.
#[derive(Default)]
pub struct Loads {
    /// Through the uplinks of each nest, in the busier direction. A rank's are its NICs. Sorted.
    pub uplinks: Vec<(NestId, f64)>,
    /// What each rank sends over scale-up links.
    pub inside: Vec<(u32, f64)>,
}

impl<'a> Survey<'a> {
    pub fn new(ground: &'a Ground<'a>) -> Self {
        let faults = Cow::Borrowed(&ground.setting.topology.faults);
        let estimator = Estimator::new(&ground.setting, faults, 0);
        Self { ground, nesting: Nesting::new(&estimator.router.network), estimator }
    }

    pub fn topology(&self) -> &'a Topology {
        self.ground.setting.topology
    }

    pub fn collides(&self) -> bool {
        self.ground.collides
    }

    fn network(&self) -> &Network<'a> {
        &self.estimator.router.network
    }

    pub fn island_of(&self, rank: u32) -> u32 {
        self.network().island_of[rank as usize]
    }

    /// Whether the NICs of two ranks have a path.
    pub fn have_a_path(&self, [a, b]: [u32; 2]) -> bool {
        let network = self.network();
        network.meet(network.gate(a).pieces, network.gate(b).pieces)
    }

    /// The first rank of its host that uses the same NIC.
    pub fn first_on_nic(&self, rank: u32) -> u32 {
        let network = self.network();
        let port = |rank| network.fabric.cable_groups_from(rank).first().map(|cables| cables.port);
        (network.host(rank).start..rank).find(|&other| port(other) == port(rank)).unwrap_or(rank)
    }

    /// As NCCL sends them: messages with its relays, and the rest round rings. `ranks` is group by group.
    pub fn loads(&self, collective: Collective, ranks: &[u32], group: usize) -> Loads {
        let network = self.network();
        let groups = ranks.chunks(group).map(|members| members.iter().copied());
        let teams = Teams::new(network, collective, groups);
        let reducers = self.ground.setting.reducers;
        let mut scheduler = Scheduler::new(network, &teams, collective, reducers, Library::Nccl);
        scheduler.overlooks_slow_nics = true;
        let usual = if collective.is_of_messages() { Algorithm::Pxn } else { Algorithm::Ring };
        let phases = scheduler.phases(usual).or_else(|_| scheduler.phases(Algorithm::Direct));
        let (mut passing, mut inside) = (HashMap::default(), Vec::new());
        for phase in phases.unwrap_or_default() {
            phase.fabric.for_each(|exchange| {
                self.nesting.add_loads(exchange, &mut passing);
                exchange.take_back_islands(&network.island_of, |part| {
                    self.nesting.add_loads(part, &mut passing);
                });
            });
            phase.inside.for_each(|exchange| {
                let received: f64 = exchange.receivers.iter().map(|member| member.weight).sum();
                for sender in exchange.senders {
                    inside.push((sender.node, exchange.bytes * sender.weight * received));
                }
            });
        }
        let mut uplinks =
            Vec::from_iter(passing.into_iter().map(|(id, load)| (id, load.out.max(load.back))));
        uplinks.retain(|&(_, load)| load > NO_LOAD);
        uplinks.sort_unstable_by_key(|&(id, _)| id);
        Loads { uplinks, inside }
    }

    /// The buffers per second that NICs with a declared fault allow. An estimate moves traffic away
    /// from such a NIC, which a short test cannot count on.
    pub fn limit_of_slow_nics(&self, loads: &Loads) -> f64 {
        let mut limit = f64::INFINITY;
        for &(id, load) in loads.uplinks.iter().filter(|&&(id, _)| self.nesting[id].tier.is_none())
        {
            let gate = self.network().gate(id);
            if gate.lost > 0 {
                limit = limit.min(gate.rate as f64 / load);
            }
        }
        limit
    }

    /// Equal for jobs that take equally long, so that one estimate serves thousands of them.
    pub fn likeness(&self, ranks: &[u32], loads: &Loads) -> Vec<u64> {
        let network = self.network();
        let shares_a_host = |pair: &[u32]| network.host(pair[0]) == network.host(pair[1]);
        let has_neighbours = ranks.windows(2).any(shares_a_host);
        let mut key = Vec::new();
        for (seat, &rank) in ranks.iter().enumerate() {
            let (gate, before) = (network.gate(rank), ranks[seat.saturating_sub(1)]);
            let minds_its_place = has_neighbours || network.pcie_of(rank).may_limit;
            let inside: f64 =
                network.inside.cable_groups_from(rank).iter().map(|cables| cables.rate).sum();
            let endpoint = self.topology().members.endpoint(crate::topology::DeviceId(rank));
            key.extend([
                std::ptr::from_ref(self.topology().run(&endpoint).system()).addr() as u64,
                if minds_its_place { gate.rail.into() } else { 0 },
                gate.rate,
                inside.to_bits(),
                shares_a_host(&[before, rank]).into(),
                (self.island_of(before) == self.island_of(rank)).into(),
            ]);
        }
        let mut bundles = Vec::new();
        for &(id, load) in &loads.uplinks {
            let nest = &self.nesting[id];
            if let Some(tier) = nest.tier {
                bundles.push([
                    tier as u64,
                    nest.capacity.to_bits(),
                    (load as f32).to_bits().into(),
                ]);
            }
        }
        bundles.sort_unstable();
        key.extend(bundles.concat());
        key
    }

    /// With the fabric to itself. `None` where it is too large, or a declared fault cuts a rank off.
    pub fn estimate(
        &self,
        collective: Collective,
        ranks: &[u32],
        group: usize,
        bytes: u64,
    ) -> Option<Estimate> {
        let (ranks, groups) =
            (Ranks::listed(ranks.to_vec()), Groups { size: group as u32, stride: 1 });
        let routed = self.estimator.route(&ranks, collective, groups, None, bytes, &Alone).ok()?;
        Some(routed.curve.at(bytes)).filter(|estimate| estimate.cut_off == 0)
    }
}
