//! Clos fabrics: any number of tiers, with rails, planes, sides and stripes.

mod advice;
mod demand;
mod sizing;
mod warnings;

use self::demand::Demand;
use self::sizing::{Level, Sizer};
use super::hierarchy::{Grouping, Hierarchy};
use super::{
    Advice, ClassId, Endpoint, Fabric, Link, Load, Members, NodeId, Port, Site, Switch, Tier, tally,
};
use crate::model::{self, Role};
use crate::units::{Oversubscription, Rate};

/// Lanes from here up are uplinks, so that their numbers do not move as a block fills.
const FIRST_UP_LANE: u32 = 1 << 30;

pub struct Clos {
    name: String,
    rules: model::Clos,
    demand: Demand,
    levels: Vec<Level>,
    tiers: Vec<Tier>,
    classes: Vec<ClassId>,
    /// The index of each tier's first switch.
    starts: Vec<u32>,
    first_id: u32,
    /// Whether some hosts have no scale-up network to carry their traffic between rails.
    crosses_rails: bool,
}

pub fn plan(rules: &model::Clos, mut site: Site) -> Option<Clos> {
    let demand = Demand::new(rules, site.members, site.sink)?;
    let sizer = Sizer { rules, demand: &demand };
    let levels = site.sink.accept(sizer.levels(demand.ports.div_ceil(sizer.down())))?;
    let mut tiers = describe(&sizer, &levels);
    for (run, wants) in
        site.members.runs.iter().zip(&demand.runs).filter(|(run, _)| run.is(Role::Active))
    {
        let cables = u64::from(run.count()) * u64::from(wants.nics.total_ports());
        tally(&mut tiers[0].cables, wants.nics.speed.value, cables);
    }
    let classes =
        rules.tiers.iter().enumerate().map(|(n, tier)| site.add_class(n, tier.quality)).collect();
    let starts =
        (0..tiers.len()).map(|n| tiers[..n].iter().map(|t| t.switches as u32).sum()).collect();
    let (name, rules, first_id) =
        (site.name.to_owned(), rules.clone(), site.members.first_switch());
    let crosses_rails = rules.rails.value > 1
        && site.members.active_runs().any(|run| run.system().scale_up.is_none());
    let clos =
        Clos { crosses_rails, name, rules, demand, levels, tiers, classes, starts, first_id };
    warnings::review(&clos, site.members, site.sink);
    site.sink.accept(warnings::check_standby(&clos, site.members))?;
    Some(clos)
}

/// The tiers in figures, all but the hosts' cables.
fn describe(sizer: &Sizer, levels: &[Level]) -> Vec<Tier> {
    let mut tiers: Vec<Tier> = Vec::new();
    for (index, (declared, level)) in sizer.rules.tiers.iter().zip(levels).enumerate() {
        let (below, above) = (sizer.speed(index), sizer.speed(index + 1));
        let mut loads = vec![Load { role: "down", links: level.down + level.spare, speed: below }];
        loads.extend((level.up > 0).then_some(Load { role: "up", links: level.up, speed: above }));
        let (down, up) = (below.value.times(level.down), above.value.times(level.up));
        let cables = tiers.last().map(|lower| (below.value, lower.switches * levels[index - 1].up));
        tiers.push(Tier {
            switches: u64::from(sizer.rules.planes.value) * level.blocks * level.width,
            cables: Vec::from_iter(cables),
            blocks: Some(level.blocks),
            model: declared.switch.clone(),
            loads,
            oversubscription: (level.up > 0).then(|| Oversubscription(down.number() / up.number())),
            bound: declared.oversubscription,
            ..Tier::new(&declared.name, declared.span)
        });
    }
    tiers
}

/// A switch's coordinates. For a leaf, `index` is side x rails + rail.
#[derive(Clone, Copy)]
struct Place {
    tier: usize,
    plane: u32,
    block: u32,
    index: u32,
}

impl Clos {
    fn sizer(&self) -> Sizer<'_> {
        Sizer { rules: &self.rules, demand: &self.demand }
    }

    fn place(&self, switch: u32) -> Place {
        let tier = self.starts.partition_point(|&start| start <= switch) - 1;
        let (nth, Level { blocks, width, .. }) = (switch - self.starts[tier], self.levels[tier]);
        let (blocks, width) = (blocks as u32, width as u32);
        if tier > 0 {
            return Place {
                tier,
                plane: nth / width / blocks,
                block: nth / width % blocks,
                index: nth % width,
            };
        }
        let (rails, sides) = (self.rules.rails.value, self.demand.sides);
        let (block, sheet) = (nth / rails % blocks, nth / rails / blocks);
        Place { tier, plane: sheet / sides, block, index: sheet % sides * rails + nth % rails }
    }

    /// The number of tiers up to the lowest that has a single block.
    fn height(&self) -> usize {
        self.levels.iter().position(|level| level.blocks == 1).map_or(self.levels.len(), |n| n + 1)
    }
}

impl Fabric for Clos {
    fn kind(&self) -> &'static str {
        "clos"
    }

    fn tiers(&self) -> &[Tier] {
        &self.tiers
    }

    fn switch(&self, switch: u32) -> Switch {
        let Place { tier, plane, block, index } = self.place(switch);
        let rails = self.rules.rails.value;
        let rail = (tier == 0).then_some(index % rails);
        let suffix = rail.map_or(index.to_string(), |rail| format!("s{}-r{rail}", index / rails));
        let name = format!("{}-{}-p{plane}-b{block}-{suffix}", self.name, self.tiers[tier].name);
        Switch { name, tier, plane, block, index, rail }
    }

    fn endpoint_links(&self, endpoint: &Endpoint, out: &mut Vec<Link>) {
        let (run, leaves) = (&self.demand.runs[endpoint.run], &self.levels[0]);
        let (down, blocks) = (leaves.down as u32, leaves.blocks as u32);
        let (first_lane, lanes) = if run.standby { (down, leaves.spare as u32) } else { (0, down) };
        let (ports, rails) = (run.nics.ports_of(endpoint.local), self.rules.rails.value);
        let (before, seats) =
            (endpoint.host * run.per_leaf, &run.seats[ports.start as usize..ports.end as usize]);
        let link = Link::new(
            (endpoint.node, 0),
            (endpoint.node, 0),
            1,
            self.classes[0],
            run.nics.speed.value,
        );
        let link = run.nics.share(link, endpoint.local);
        out.extend(seats.iter().zip(ports).map(|(seat, from_lane)| {
            let (nth, sheet) = (seat.first + before, seat.plane * self.demand.sides + seat.side);
            let to = NodeId(self.first_id + (sheet * blocks + nth / lanes) * rails + seat.rail);
            Link { to, from_lane, to_lane: first_lane + nth % lanes, ..link }
        }));
    }

    fn hosts_alike(&self, endpoint: &Endpoint) -> u32 {
        let (run, down) = (&self.demand.runs[endpoint.run], self.levels[0].down as u32);
        let left = |seat: &demand::Seat| down - (seat.first + endpoint.host * run.per_leaf) % down;
        run.seats
            .iter()
            .map(left)
            .min()
            .filter(|_| !run.standby)
            .map_or(1, |ports| ports.div_ceil(run.per_leaf))
    }

    fn switches_in_step(&self, switch: u32) -> u32 {
        let Place { tier, block, index, .. } = self.place(switch);
        let Some(upper) = self.levels.get(tier + 1).filter(|upper| upper.stripes == 1) else {
            return 1;
        };
        let (level, block) = (&self.levels[tier], u64::from(block));
        let width = if tier == 0 { self.rules.rails.value } else { level.width as u32 };
        let blocks_left = (upper.group - block % upper.group).min(level.blocks - block);
        blocks_left as u32 * width - index % width
    }

    fn switch_links(&self, switch: u32, out: &mut Vec<Link>) {
        let Place { tier, plane, block, index } = self.place(switch);
        let Some(upper) = self.levels.get(tier + 1) else { return };
        let [blocks, width, group, stripes, links] =
            [upper.blocks, upper.width, upper.group, upper.stripes, upper.links].map(|n| n as u32);
        let per_stripe = width / stripes;
        let first = (plane * blocks + block / group) * width + index % stripes * per_stripe;
        let first = self.first_id + self.starts[tier + 1] + first;
        let lane =
            (block % group * (self.levels[tier].width as u32 / stripes) + index / stripes) * links;
        let (from, class) = (NodeId(self.first_id + switch), self.classes[tier + 1]);
        let rate = self.tiers[tier + 1].loads[0].speed.value;
        out.extend((0..per_stripe).map(|nth| {
            Link::new(
                (from, FIRST_UP_LANE + nth * links),
                (NodeId(first + nth), lane),
                links,
                class,
                rate,
            )
        }));
    }

    fn port(&self, switch: u32, lane: u32) -> Port {
        let index = self.place(switch).tier;
        let (tier, level) = (&self.tiers[index], &self.levels[index]);
        let model = tier.model.as_deref();
        let Some(lane) = lane.checked_sub(FIRST_UP_LANE) else {
            return Port::of_lane(model, tier.loads[0].speed.value, 0, lane);
        };
        // Above the leaves, uplinks keep clear of the ports that further lower blocks will take.
        let first = match model {
            _ if index == 0 => tier.ports_of(&tier.loads[0]),
            Some(model) => u64::from(model.ports.value) - tier.ports_of(&tier.loads[1]),
            None => {
                (level.down / level.fullest * level.group + level.spare).min(FIRST_UP_LANE.into())
            }
        };
        Port::of_lane(model, tier.loads[1].speed.value, first as u32, lane)
    }

    fn proven_pieces(&self) -> Option<u32> {
        // Without stripes, the second tier joins all the leaves of its block, and each further
        // tier joins its lower blocks. Planes by port give every endpoint a port in plane 0.
        let joined = self.levels.get(1)?.stripes == 1 && self.levels.last()?.blocks == 1;
        let planes = self.rules.planes.value;
        (joined && (planes == 1 || self.rules.planes_by == model::PlanesBy::Port)).then_some(planes)
    }

    fn rails_and_planes(&self) -> (u32, u32) {
        (self.rules.rails.value, self.rules.planes.value)
    }

    fn bisection(&self) -> Option<Rate> {
        self.tiers[..self.height()].iter().map(Tier::total_rate).min().map(|rate| Rate(rate.0 / 2))
    }

    fn diameter(&self) -> Option<u32> {
        // Within one block of leaves, endpoints on different leaves still meet a tier higher.
        let height = self.height().max(if self.rules.rails.value > 1 { 2 } else { 1 });
        let is_one_leaf = self.levels[0].blocks == 1 && self.rails_and_planes() == (1, 1);
        (self.proven_pieces().is_some() || is_one_leaf).then_some(2 * height as u32)
    }

    fn hierarchy(&self, hosts: &[Endpoint]) -> Hierarchy {
        let first_leaf = |host: &Endpoint| {
            let mut links = Vec::new();
            self.endpoint_links(host, &mut links);
            self.place(links[0].to.0 - self.first_id)
        };
        let hosts: Vec<Place> = hosts.iter().map(first_leaf).collect();
        let switches: Vec<Place> = (0..self.tiers.iter().map(|tier| tier.switches as u32).sum())
            .map(|n| self.place(n))
            .collect();
        let block_at = |place: &Place, tier: usize| {
            let groups = self.levels.get(place.tier + 1..=tier).into_iter().flatten();
            groups.fold(place.block, |block, level| block / level.group as u32)
        };
        let grouping = |tier: usize| Grouping {
            name: self.tiers[tier].name.clone(),
            of_host: hosts.iter().map(|leaf| block_at(leaf, tier)).collect(),
            of_switch: switches
                .iter()
                .map(|place| (place.tier <= tier).then(|| block_at(place, tier)))
                .collect(),
        };
        let shown =
            (0..self.levels.len()).rev().filter(|&tier| tier == 0 || self.levels[tier].blocks > 1);
        let lowest = usize::from(self.crosses_rails && self.levels.len() > 1);
        let route = |top: usize| (0..=top.max(lowest)).chain((0..=top.max(lowest)).rev()).collect();
        let (rails, planes) = self.rails_and_planes();
        let folded = [(rails, "rails"), (planes, "planes"), (self.demand.sides, "sides")];
        let folded = folded
            .iter()
            .filter(|split| split.0 > 1)
            .map(|(n, what)| format!("the {n} {what}: a block's leaves count as one switch"));
        let paths = (self.levels.len() > 1)
            .then(|| "parallel paths and oversubscription above the leaves".to_owned());
        Hierarchy {
            levels: shown.clone().map(grouping).collect(),
            routes: std::iter::once(self.height() - 1).chain(shown).map(route).collect(),
            omissions: folded.chain(paths).collect(),
        }
    }

    fn capacity(&self, members: &Members) -> Option<u64> {
        advice::capacity(self, members)
    }

    fn advise_on_ports(&self, tier: usize, members: &Members) -> Advice {
        advice::on_ports(self, tier, members)
    }

    fn advise_on_reach(&self, members: &Members) -> Advice {
        advice::on_reach(self, members)
    }
}
