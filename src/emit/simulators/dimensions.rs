//! The network as ASTRA-sim's dimensions, innermost first: the axes of a grid, or else the
//! scale-up domain and then the levels of the tree view.

use std::collections::BTreeMap;

use super::latency;
use crate::analyze::tree::{Kind, Tree};
use crate::model::{System, Wiring};
use crate::plan::{Network, View};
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
pub fn derive(network: &Network) -> Result<Dimensions, &'static str> {
    let mut dimensions = Dimensions { list: Vec::new(), losses: Vec::new() };
    let rates = TierRates::of(network);
    let mut systems = network.members.active_runs().map(|run| run.system());
    let system = systems.next().ok_or("it has no hosts")?;
    if systems.any(|other| {
        !std::ptr::eq(other, system) && (system.scale_up.is_some() || other.scale_up.is_some())
    }) {
        return Err("its hosts are of different systems, and a dimension has one size and rate");
    }
    let domain = scale_up(system, &rates, &mut dimensions);
    match network.fabric.axes() {
        [] if domain == network.members.endpoints => {}
        [] => levels(network, domain, &rates, &mut dimensions)?,
        _ if domain > 1 => return Err("its chips are on a grid and a scale-up network at once"),
        _ => axes(network, &rates, &mut dimensions),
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
    fn of(network: &Network) -> Self {
        let totals = |view| {
            let mut by_class = vec![Rate(0); network.classes.len()];
            network.for_each_link(view, |link| {
                let total = &mut by_class[link.class.0 as usize];
                *total = *total + link.rate.times(if link.repeat { 0 } else { link.cables });
            });
            let mut totals = BTreeMap::<_, Rate>::new();
            for (class, rate) in network.classes.iter().zip(by_class) {
                totals.entry(class.tier).and_modify(|total| *total = *total + rate).or_insert(rate);
            }
            totals
        };
        Self { intact: totals(View::Intact), running: totals(View::Running) }
    }

    /// `rate`, less the share of its tier that faults take.
    fn surviving(&self, tier: Option<usize>, rate: Rate) -> Number {
        let millionths = (self.running[&tier].0 * 1_000_000).checked_div(self.intact[&tier].0);
        rate.number() * Number::new(millionths.unwrap_or(1_000_000) as i128, 1_000_000)
    }
}

fn tier_latency(network: &Network, tier: usize) -> Number {
    let class = network.classes.iter().find(|class| class.tier == Some(tier));
    class.map_or(Number::ZERO, |class| latency(class).nanoseconds())
}

/// Adds the scale-up domain, and gives its size.
fn scale_up(system: &System, rates: &TierRates, dimensions: &mut Dimensions) -> u32 {
    let Some(scale_up) = &system.scale_up else { return 1 };
    let size = system.accelerator_count() * scale_up.hosts.value;
    let mut latency =
        latency(&crate::plan::LinkClass { tier: None, quality: scale_up.quality }).nanoseconds();
    let (block, rate) = match &scale_up.wiring {
        Wiring::Switched { links, .. } => {
            (Block::Switch, scale_up.speed.value.times(links.iter().sum::<u32>()))
        }
        Wiring::Direct(edges) => {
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

fn axes(network: &Network, rates: &TierRates, dimensions: &mut Dimensions) {
    if network.fabric.grid_order().is_some() {
        dimensions.losses.push(super::GRID_ORDER.to_owned());
    }
    for (index, (axis, tier)) in
        network.fabric.axes().iter().zip(network.fabric.tiers()).enumerate()
    {
        let pairs = axis.pairs(network.members.endpoints);
        let rate =
            rates.surviving(Some(index), Rate(tier.total_rate().0 / u128::from(pairs.max(1))));
        dimensions.list.push(Dimension {
            block: Block::Ring,
            size: axis.length,
            rate,
            latency: tier_latency(network, index),
        });
        if !axis.wraps && axis.length > 2 {
            dimensions.losses.push(format!(
                "axis {} does not wrap, but a Ring does, so it gains a link",
                tier.name
            ));
        }
    }
}

/// Adds a Switch for each level of the tree whose groups are all of one size.
fn levels(
    network: &Network,
    domain: u32,
    rates: &TierRates,
    dimensions: &mut Dimensions,
) -> Result<(), &'static str> {
    let tree = Tree::new(network, false);
    if tree.routes.is_empty() {
        return Err("an explicit graph has no dimensions");
    }
    let (endpoints, tiers) = (network.members.endpoints, network.fabric.tiers());
    let mut inner = domain;
    let levels =
        tree.levels.iter().filter(|level| matches!(level.kind, Kind::Cluster | Kind::Fabric));
    for (level, route) in levels.zip(&tree.routes).collect::<Vec<_>>().into_iter().rev() {
        let size = endpoints / level.groups.len() as u32;
        let is_even = (0..).zip(&level.of_rank).all(|(rank, &group)| rank / size == group);
        if !is_even || !size.is_multiple_of(inner) {
            dimensions.losses.push(format!(
                "the {} groups are uneven, so they are folded into the dimension above",
                level.name
            ));
            continue;
        }
        // A link between two switches of one tier serves the endpoints at both its ends.
        let share = |&tier: &usize| {
            rates.running[&Some(tier)].times(if tiers[tier].switches == 0 { 2u32 } else { 1 })
        };
        let used = route.iter().filter(|&&tier| tiers[tier].links() > 0);
        let rate =
            used.clone().map(share).min().unwrap_or_default().number() / i128::from(endpoints);
        // ASTRA-sim charges a Switch two links.
        let latency = used.map(|&tier| tier_latency(network, tier)).sum::<Number>() / 2;
        dimensions.list.push(Dimension { block: Block::Switch, size: size / inner, rate, latency });
        inner = size;
    }
    let host = |run: &crate::plan::Run| {
        let nics = run.nics()?;
        Some((
            run.system().endpoints(),
            nics.count.value,
            nics.ports.value,
            nics.speed.map(|speed| speed.value),
        ))
    };
    let mut hosts = network.members.active_runs().filter_map(host);
    if let Some(first) = hosts.next()
        && (first.0 > first.1 || hosts.any(|other| other != first))
    {
        dimensions.losses.push(
            "NICs are shared or hosts differ, so every endpoint gets the average rate".to_owned(),
        );
    }
    if network.switches() > 1 {
        let loss = "each level's switches become one, without rails, planes or contention, at an endpoint's share of the narrowest tier";
        dimensions.losses.push(loss.to_owned());
    }
    Ok(())
}
