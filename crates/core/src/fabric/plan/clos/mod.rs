//! Clos fabrics: any number of tiers, with rails, planes, sides and stripes.
//!
//! `demand` seats every NIC port, `sizing` sizes each tier from the one below, `uplinks` places those,
//! and `wiring` turns those sizes into links and ports.

mod advice;
mod demand;
mod phase;
mod sizing;
pub mod uplinks;
mod warnings;
mod wiring;

use std::any::Any;

use self::demand::Demand;
use self::phase::BuiltBlocks;
pub use self::sizing::fewest_uplinks;
use self::sizing::{Sizer, TierSize};
pub use self::wiring::keeps_ports;
use super::leaves::PackedLeaves;
use super::{Site, unused_name};
use crate::diagnostic::Diagnostic;
use crate::model::{self, PlanesBy, Role};
use crate::topology::{
    Advice, Arrangement, ClassId, DeviceId, Endpoint, Fabric, Grouping, Growth, Hierarchy,
    LinkRole, Members, Problem, Structure, Switches, Tier,
};
use crate::units::{Figure, starts};

pub struct Clos {
    name: String,
    rules: model::Clos,
    demand: Demand,
    sizes: Vec<TierSize>,
    tiers: Vec<Tier>,
    structure: Structure,
    classes: Vec<ClassId>,
    /// The number of each tier's first switch.
    starts: Vec<u32>,
    first_switch: DeviceId,
    /// `None` where the leaves have the plain layout of ports.
    packed_leaves: Option<PackedLeaves>,
    /// By tier, where `grow-to=` defers some.
    built: Option<Vec<BuiltBlocks>>,
}

pub fn plan(rules: &model::Clos, mut site: Site) -> Option<Clos> {
    let members = site.members;
    let demand = Demand::new(rules, members, site.sink)?;
    let mut rules = rules.clone();
    let mut sizes = site.sink.accept(uplinks::sizes(&mut rules, &demand))?;
    let built = if site.may_defer { phase::built_blocks(&sizes, &demand) } else { None };
    for (size, blocks) in sizes.iter_mut().zip(built.iter().flatten()) {
        size.blocks = blocks.count().into();
    }
    let mut tiers = Sizer { rules: &rules, demand: &demand }.describe(&sizes);
    for (tier, blocks) in tiers.iter_mut().zip(built.iter().flatten()) {
        tier.deferred_blocks = (blocks.final_count - blocks.count()).into();
    }
    let (global_links, top) = (uplinks::global_links(&rules), sizes.len() - 1);
    for (index, (tier, size)) in tiers.iter_mut().zip(&sizes).enumerate() {
        let usual = match uplinks::on_last_ports(tier) {
            // Further pods add global links, which then move none.
            _ if index == 0 || index == top && global_links.is_some() => {
                tier.ports_of(&tier.loads[0])
            }
            last => last.unwrap_or(size.down / size.fullest * size.group + size.spare),
        };
        tier.uplink_ports = site.sink.accept(uplinks::ports(tier, &rules.tiers[index], usual))?;
    }
    if let Some(total) = global_links {
        uplinks::set_apart_reserved(&mut tiers[top], rules.planes.value, total.value);
    }
    // The pods of a fabric number their switches through like tiers.
    if let Some(built) = &built
        && members.runs.iter().all(|run| run.line.pod.is_none())
        && let Some(height) = phase::height_needed(&sizes, built)
    {
        tiers.truncate(height);
        sizes.truncate(height);
        rules.tiers.truncate(height);
    }
    let (rules, sizer) = (&rules, Sizer { rules: &rules, demand: &demand });
    for wants in demand.runs.iter().filter(|wants| wants.role == Role::Active) {
        let cables = u64::from(wants.hosts) * u64::from(wants.nics.total_ports());
        tiers[0].cables.add(wants.nics.speed.value, cables);
    }
    let packed_leaves = match &rules.tiers[0].switch {
        Some(model) if sizer.leaf(sizes[0].down).is_packed => {
            Some(PackedLeaves::new(&demand.seating, sizer.leaf_size(sizes[0].down), model))
        }
        _ => None,
    };
    let classes = rules.tiers.iter().enumerate().map(|(n, tier)| site.add_class(n, tier.quality));
    let mut classes: Vec<_> = classes.collect();
    if let Some(peers) = site.sink.accept(peer_tier(rules, &demand, &tiers[0]))? {
        classes.push(site.add_class(tiers.len(), rules.tiers[0].quality));
        tiers.push(peers);
    }
    let clos = Clos {
        name: site.name.to_owned(),
        rules: rules.clone(),
        structure: structure(rules, &sizes),
        classes,
        starts: starts(tiers[..sizes.len()].iter().map(|tier| tier.switches as u32)).collect(),
        first_switch: members.first_switch(),
        packed_leaves,
        demand,
        sizes,
        tiers,
        built,
    };
    warnings::review(&clos, members, site.sink);
    site.sink.accept(warnings::check_standby(&clos, members))?;
    Some(clos)
}

/// The tier that counts the cables between the two sides of each pair of leaves.
fn peer_tier(
    rules: &model::Clos,
    demand: &Demand,
    leaves: &Tier,
) -> Result<Option<Tier>, Diagnostic> {
    let Some((stated, load)) = rules.tiers[0].peer_links.zip(leaves.load(LinkRole::Peer)) else {
        return Ok(None);
    };
    if !demand.seating.sides.len().is_multiple_of(2) {
        let error =
            stated.span.error("schema::misplaced", "these leaves are not in dual-ToR pairs");
        return Err(error.help("`peer-links` needs NICs with `ports=2` in one plane"));
    }
    let mut tier =
        Tier::new(&unused_name("peer", rules.tiers.iter().map(|tier| &tier.name)), stated.span);
    tier.cables.add(load.fastest.value, leaves.switches / 2 * u64::from(stated.value));
    Ok(Some(tier))
}

/// The number of tiers up to the lowest that has a single block.
fn height(sizes: &[TierSize]) -> usize {
    sizes.iter().position(|size| size.blocks == 1).map_or(sizes.len(), |tier| tier + 1)
}

fn structure(rules: &model::Clos, sizes: &[TierSize]) -> Structure {
    let (rails, planes) = (rules.rails.value, rules.planes.value);
    // Without stripes, the second tier joins all the leaves of its block, and each further tier
    // joins its lower blocks. Planes by port give every endpoint a port in plane 0.
    let is_joined = sizes.get(1).is_some_and(|second| second.stripes == 1)
        && sizes[sizes.len() - 1].blocks == 1
        && (planes == 1 || rules.planes_by == PlanesBy::Port);
    // Within one block of leaves, endpoints on different rails still meet a tier higher.
    let tiers_climbed = height(sizes).max(if rails > 1 { 2 } else { 1 });
    Structure {
        rails,
        planes,
        pieces: is_joined.then_some(planes),
        diameter: is_joined.then(|| Figure::at_most(2 * tiers_climbed as u32)),
        ..Structure::new("clos", Arrangement::Tiers)
    }
}

impl Clos {
    /// The block of tier `to` that lies above a block of tier `from`.
    fn block_above(&self, block: u32, from: usize, to: usize) -> u32 {
        let mut above = self.final_block(from, block);
        for size in self.sizes.get(from + 1..=to).into_iter().flatten() {
            above /= size.group as u32;
        }
        self.todays_block(to, above)
    }

    #[inline]
    fn final_block(&self, tier: usize, block: u32) -> u32 {
        self.built.as_ref().map_or(block, |built| built[tier].run_from(block).start)
    }

    #[inline]
    fn todays_block(&self, tier: usize, final_block: u32) -> u32 {
        self.built.as_ref().map_or(final_block, |built| built[tier].todays_number(final_block))
    }

    fn grouping(&self, tier: usize) -> Grouping<'_> {
        let of_host = move |host: &Endpoint| self.block_above(self.first_block(host), 0, tier);
        let of_switch = move |switch| {
            let place = self.place(switch);
            (place.tier <= tier).then(|| self.block_above(place.block, place.tier, tier))
        };
        Grouping::new(&self.tiers[tier].name, of_host, of_switch)
    }
}

impl Fabric for Clos {
    fn structure(&self) -> &Structure {
        &self.structure
    }

    fn hierarchy(&self) -> Option<Hierarchy<'_>> {
        let shown =
            (0..self.sizes.len()).rev().filter(|&tier| tier == 0 || self.sizes[tier].blocks > 1);
        let splits = [
            (self.structure.rails, "rails"),
            (self.structure.planes, "planes"),
            (self.demand.seating.sides.len() as u32, "sides"),
        ];
        let folded = splits.into_iter().filter(|&(count, _)| count > 1).map(|(count, what)| {
            format!("the {count} {what}: a block's leaves count as one switch")
        });
        let paths = (self.sizes.len() > 1)
            .then(|| "parallel paths and oversubscription above the leaves".to_owned());
        Some(Hierarchy {
            levels: shown.map(|tier| self.grouping(tier)).collect(),
            ends_at_hosts: false,
            omissions: folded.chain(paths).collect(),
        })
    }

    fn advise(&self, problem: Problem, members: &Members) -> Advice {
        match problem {
            Problem::Ports { tier } if let Some(advice) = advice::on_global_links(self, tier) => {
                advice
            }
            Problem::Ports { tier: 0 } => advice::on_leaf_ports(self),
            Problem::Ports { tier } => advice::on_upper_ports(self, tier, members),
            Problem::Reach => advice::on_reach(self, members),
        }
    }

    fn cables_in(&self, grown: &dyn Fabric) -> Growth {
        let grown = (grown as &dyn Any).downcast_ref();
        grown.map_or(Growth::MovesCables, |grown| wiring::growth(self, grown))
    }
}
