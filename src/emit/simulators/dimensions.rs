//! The network as ASTRA-sim's dimensions, innermost first: the axes of a grid, or else the
//! scale-up domain and then the levels of the tree view.

use std::collections::BTreeMap;

use super::latency;
use crate::model::{ScaleUpWiring, System};
use crate::topology::{Grid, Grouping, Step, Topology, View};
use crate::units::{Number, Rate};

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
pub enum Block {
    Ring,
    FullyConnected,
    Switch,
}

pub struct Dimension {
    pub block: Block,
    pub size: u32,
    /// Of one link, in bits per second and in nanoseconds.
    pub rate: Number,
    pub latency: Number,
}

pub struct Dimensions {
    /// None has size 1.
    pub list: Vec<Dimension>,
    /// Where the dimensions differ from the graph.
    pub losses: Vec<String>,
}

/// The dimensions, or why there are none.
pub fn derive(topology: &Topology) -> Result<Dimensions, &'static str> {
    let mut dimensions = Dimensions { list: Vec::new(), losses: Vec::new() };
    let rates = TierRates::of(topology);
    let mut systems = topology.members.active_runs().map(|run| run.system());
    let system = systems.next().ok_or("it has no hosts")?;
    if systems.any(|other| {
        !std::ptr::eq(other, system) && (system.scale_up.is_some() || other.scale_up.is_some())
    }) {
        return Err("its hosts are of different systems, and a dimension has one size and rate");
    }
    let domain = scale_up(system, &rates, &mut dimensions);
    match topology.structure().grid() {
        None if domain == topology.members.endpoints => {}
        None => levels(topology, domain, &rates, &mut dimensions)?,
        Some(_) if domain > 1 => {
            return Err("its chips are on a grid and a scale-up network at once");
        }
        Some(grid) => axes(topology, grid, &rates, &mut dimensions),
    }
    if rates.running != rates.intact {
        dimensions.losses.push(
            "a fault cannot have a place, so it lowers its whole dimension's rate by its share"
                .to_owned(),
        );
    }
    dimensions.list.retain(|dimension| dimension.size > 1);
    Ok(dimensions)
}

/// The total rate of each tier's cables, with scale-up links under `None`.
struct TierRates {
    intact: BTreeMap<Option<usize>, Rate>,
    running: BTreeMap<Option<usize>, Rate>,
}

impl TierRates {
    fn of(topology: &Topology) -> Self {
        let totals = |view| {
            let mut by_class = vec![Rate(0); topology.classes.len()];
            topology
                .stream(view)
                .for_each_link(|link| by_class[link.class.index()] += link.total_rate());
            let mut totals = BTreeMap::<_, Rate>::new();
            for (class, rate) in topology.classes.iter().zip(by_class) {
                *totals.entry(class.tier).or_default() += rate;
            }
            totals
        };
        let intact = totals(View::Intact);
        let running =
            if topology.faults.is_empty() { intact.clone() } else { totals(View::Running) };
        Self { intact, running }
    }

    /// `rate`, less the share of its tier that faults take.
    fn surviving(&self, tier: Option<usize>, rate: Rate) -> Number {
        let millionths = (self.running[&tier].0 * 1_000_000).checked_div(self.intact[&tier].0);
        rate.number() * Number::new(millionths.unwrap_or(1_000_000) as i128, 1_000_000)
    }
}

fn tier_latency(topology: &Topology, tier: usize) -> Number {
    let class = topology.classes.iter().find(|class| class.tier == Some(tier));
    class.map_or(Number::ZERO, |class| latency(class).nanoseconds())
}

/// Adds the scale-up domain, and gives its size.
fn scale_up(system: &System, rates: &TierRates, dimensions: &mut Dimensions) -> u32 {
    let Some(scale_up) = &system.scale_up else { return 1 };
    let size = system.accelerator_count() * scale_up.hosts.value;
    let mut latency =
        latency(&crate::topology::LinkClass { tier: None, quality: scale_up.quality })
            .nanoseconds();
    let (block, rate) = match &scale_up.wiring {
        ScaleUpWiring::Switched { links, .. } => {
            (Block::Switch, scale_up.speed.value.times(links.iter().sum::<u32>()))
        }
        ScaleUpWiring::Direct(edges) => {
            let link_rates = || edges.iter().map(|edge| edge.speed.times(edge.count));
            let (slowest, count) = (link_rates().min().unwrap_or_default(), edges.len() as u32);
            let is_even = link_rates().all(|rate| rate == slowest);
            if is_even && count == size * (size - 1) / 2 {
                (Block::FullyConnected, slowest)
            } else if is_even
                && count == size
                && edges.iter().all(|edge| [1, size - 1].contains(&(edge.to - edge.from)))
            {
                (Block::Ring, slowest)
            } else {
                let of =
                    |chip| edges.iter().filter(move |edge| edge.from == chip || edge.to == chip);
                let least = (0..size)
                    .map(|chip| of(chip).map(|edge| edge.speed.times(edge.count)).sum())
                    .min()
                    .unwrap_or_default();
                dimensions.losses.push(format!("the scale-up graph becomes a switch at {least}, the least that one accelerator has"));
                latency /= 2;
                (Block::Switch, least)
            }
        }
    };
    dimensions.list.push(Dimension { block, size, rate: rates.surviving(None, rate), latency });
    size
}

fn axes(topology: &Topology, grid: &Grid, rates: &TierRates, dimensions: &mut Dimensions) {
    if !grid.is_in_id_order() {
        dimensions.losses.push(super::GRID_ORDER.to_owned());
    }
    for (index, (axis, tier)) in grid.axes.iter().zip(topology.tiers()).enumerate() {
        let pairs = axis.pairs(topology.members.endpoints);
        let rate = rates
            .surviving(Some(index), Rate(tier.cables.total_rate().0 / u128::from(pairs.max(1))));
        dimensions.list.push(Dimension {
            block: Block::Ring,
            size: axis.length,
            rate,
            latency: tier_latency(topology, index),
        });
        if !axis.wraps && axis.length > 2 {
            dimensions.losses.push(format!(
                "axis {} does not wrap, but a Ring does, so it gains a link",
                tier.name
            ));
        }
    }
}

/// The endpoints of each group, if the groups are of one size and follow each other in the ids.
fn even_size(topology: &Topology, grouping: &Grouping) -> Option<u32> {
    let (mut seen, mut size) = (foldhash::HashSet::default(), None);
    let (mut current, mut members) = (None, 0);
    let mut stream = topology.stream(View::Intact).folded();
    while let Some(Step { endpoint: Some(endpoint), copies, .. }) = stream.next_device() {
        let label = (endpoint.local == 0).then(|| (grouping.of_host)(&endpoint));
        if let Some(label) = label.filter(|&label| current != Some(label)) {
            if !seen.insert(label) || current.is_some() && *size.get_or_insert(members) != members {
                return None;
            }
            (current, members) = (Some(label), 0);
        }
        members += copies;
    }
    size.is_none_or(|size| size == members).then_some(members)
}

/// Adds a Switch for each level of the tree whose groups are all of one size.
fn levels(
    topology: &Topology,
    domain: u32,
    rates: &TierRates,
    dimensions: &mut Dimensions,
) -> Result<(), &'static str> {
    let hierarchy = topology.fabric.hierarchy().filter(|hierarchy| !hierarchy.routes.is_empty());
    let hierarchy = hierarchy.ok_or("an explicit graph has no dimensions")?;
    let (endpoints, tiers) = (topology.members.endpoints, topology.tiers());
    let mut inner = domain;
    let whole_cluster_last = hierarchy.levels.iter().map(Some).rev().chain([None]);
    for (grouping, route) in whole_cluster_last.zip(hierarchy.routes.iter().rev()) {
        let size = grouping.map_or(Some(endpoints), |grouping| even_size(topology, grouping));
        let Some(size) = size.filter(|size| size.is_multiple_of(inner)) else {
            let name = grouping.map_or("cluster", |grouping| &grouping.name);
            let loss = format!(
                "the {name} groups are uneven, so they are folded into the dimension above"
            );
            dimensions.losses.push(loss);
            continue;
        };
        // A link between two switches of one tier serves the endpoints at both its ends.
        let share = |&tier: &usize| {
            rates.running[&Some(tier)].times(if tiers[tier].switches == 0 { 2u32 } else { 1 })
        };
        let used = route.iter().filter(|&&tier| tiers[tier].links() > 0);
        let rate =
            used.clone().map(share).min().unwrap_or_default().number() / i128::from(endpoints);
        // ASTRA-sim charges a Switch two links.
        let latency = used.map(|&tier| tier_latency(topology, tier)).sum::<Number>() / 2;
        dimensions.list.push(Dimension { block: Block::Switch, size: size / inner, rate, latency });
        inner = size;
    }
    let host = |run: &crate::topology::Run| {
        let nics = run.nics()?;
        Some((
            run.system().endpoints(),
            nics.count.value,
            nics.ports.value,
            nics.speed.map(|speed| speed.value),
        ))
    };
    let mut hosts = topology.members.active_runs().filter_map(host);
    if let Some(first) = hosts.next()
        && (first.0 > first.1 || hosts.any(|other| other != first))
    {
        dimensions.losses.push(
            "NICs are shared or hosts differ, so every endpoint gets the average rate".to_owned(),
        );
    }
    if topology.switches() > 1 {
        let loss = "each level's switches become one, without rails, planes or contention, at an endpoint's share of the narrowest tier";
        dimensions.losses.push(loss.to_owned());
    }
    Ok(())
}
