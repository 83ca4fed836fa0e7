//! The links and ports of a sized Clos fabric.
//!
//! Leaves are numbered by plane, side, block and rail; the switches of further tiers by plane,
//! block and index. A lower switch links to every switch of one stripe of the block above it.

use super::Clos;
use super::demand::Seat;
use super::sizing::Level;
use crate::model::Role;
use crate::plan::ports::plain_port;
use crate::topology::{Endpoint, Growth, Link, Place, Port, Switches, Tier, Wiring};

/// Lanes from here up are uplinks, so that their numbers do not move as a block fills.
const FIRST_UP_LANE: u32 = 1 << 30;

/// Above the leaves, uplinks keep clear of the ports that further lower blocks will take.
pub fn first_up_ports(tiers: &[Tier], levels: &[Level]) -> Vec<u32> {
    let first = |(index, (tier, level)): (usize, (&Tier, &Level))| {
        let up = tier.loads.get(1).map_or(0, |up| tier.ports_of(up));
        let port = match &tier.model {
            _ if index == 0 => tier.ports_of(&tier.loads[0]),
            Some(model) => u64::from(model.ports.value).saturating_sub(up),
            None => level.down / level.fullest * level.group + level.spare,
        };
        port.min(FIRST_UP_LANE.into()) as u32
    };
    tiers.iter().zip(levels).enumerate().map(first).collect()
}

/// `new` has more hosts at the end.
pub fn growth(old: &Clos, new: &Clos) -> Growth {
    let hosts_stay = old.levels[0].down == new.levels[0].down
        && old.packed_leaves.is_some() == new.packed_leaves.is_some();
    let keeps_leaves = old.levels[0].blocks <= new.levels[0].blocks;
    let uplinks_stay = |lower: usize| {
        let (was, is) = (&old.levels[lower + 1], &new.levels[lower + 1]);
        // Further switches at the end of a block renumber nothing, unless something follows them.
        let upper_switches_stay = was.width == is.width || was.width < is.width && was.stripes == 1;
        let upper_lanes_stay =
            old.levels[lower].width == new.levels[lower].width || was.fullest == 1;
        (was.stripes == is.stripes && was.links == is.links)
            && upper_switches_stay
            && upper_lanes_stay
            && old.first_up_ports[lower] == new.first_up_ports[lower]
    };
    match (keeps_leaves || old.levels.len() == 1) && (0..old.levels.len() - 1).all(uplinks_stay) {
        true if hosts_stay => Growth::KeepsCables,
        true => Growth::ReseatsHosts,
        false => Growth::MovesCables,
    }
}

impl Clos {
    /// The block of the leaf that a host's first port is on.
    pub(super) fn first_block(&self, host: &Endpoint) -> u32 {
        let run = &self.demand.runs[host.run];
        let leaves = &self.levels[0];
        let lanes = if run.role == Role::Standby { leaves.spare } else { leaves.down };
        (run.seats[0].first + host.host * run.per_leaf) / lanes as u32
    }
}

impl Wiring for Clos {
    fn tiers(&self) -> &[Tier] {
        &self.tiers
    }

    fn endpoint_links(&self, endpoint: &Endpoint, out: &mut Vec<Link>) {
        let (run, leaves) = (&self.demand.runs[endpoint.run], &self.levels[0]);
        let first_lane = if run.role == Role::Standby { leaves.down as u32 } else { 0 };
        let lanes = if run.role == Role::Standby { leaves.spare } else { leaves.down } as u32;
        let (sides, rails) = (self.demand.sides.len() as u32, self.structure.rails);
        let ports = run.nics.ports_of(endpoint.local);
        let seats = &run.seats[ports.start as usize..ports.end as usize];
        let own = endpoint.id.lane(0);
        let link = Link::new(own, own, 1, self.classes[0], run.nics.speed.value);
        let link = run.nics.share(link, endpoint.local);
        out.extend(seats.iter().zip(ports).map(|(seat, from_lane)| {
            let place = seat.first + endpoint.host * run.per_leaf;
            let block = (seat.plane * sides + seat.side) * leaves.blocks as u32 + place / lanes;
            let to = self.first_switch.plus(block * rails + seat.rail);
            Link { to, from_lane, to_lane: first_lane + place % lanes, ..link }
        }));
    }

    fn switches(&self) -> Option<&dyn Switches> {
        Some(self)
    }

    fn hosts_alike(&self, endpoint: &Endpoint) -> u32 {
        let (run, down) = (&self.demand.runs[endpoint.run], self.levels[0].down as u32);
        let lanes_left = |seat: &Seat| down - (seat.first + endpoint.host * run.per_leaf) % down;
        let fewest = run.seats.iter().map(lanes_left).min().filter(|_| run.role != Role::Standby);
        fewest.map_or(1, |lanes| lanes.div_ceil(run.per_leaf))
    }
}

impl Switches for Clos {
    /// For a leaf, `index` is side x rails + rail.
    fn place(&self, switch: u32) -> Place {
        let tier = self.starts.partition_point(|&start| start <= switch) - 1;
        let nth = switch - self.starts[tier];
        let (blocks, width) = (self.levels[tier].blocks as u32, self.levels[tier].width as u32);
        if tier > 0 {
            let (plane, block) = (nth / width / blocks, nth / width % blocks);
            return Place { tier, plane, block, index: nth % width, rail: None };
        }
        let (sides, rails) = (self.demand.sides.len() as u32, self.structure.rails);
        let (rail, plane_and_side) = (nth % rails, nth / rails / blocks);
        Place {
            tier,
            plane: plane_and_side / sides,
            block: nth / rails % blocks,
            index: plane_and_side % sides * rails + rail,
            rail: Some(rail),
        }
    }

    fn default_name(&self, switch: u32) -> String {
        let Place { tier, plane, block, index, rail } = self.place(switch);
        let (fabric, tier) = (&self.name, &self.tiers[tier].name);
        match rail {
            Some(rail) => {
                let side = index / self.structure.rails;
                format!("{fabric}-{tier}-p{plane}-b{block}-s{side}-r{rail}")
            }
            None => format!("{fabric}-{tier}-p{plane}-b{block}-{index}"),
        }
    }

    fn links(&self, switch: u32, out: &mut Vec<Link>) {
        let Place { tier, plane, block, index, .. } = self.place(switch);
        let Some(upper) = self.levels.get(tier + 1) else { return };
        let [blocks, width, group, stripes, cables] =
            [upper.blocks, upper.width, upper.group, upper.stripes, upper.links].map(|n| n as u32);
        let per_stripe = width / stripes;
        let stripe = (plane * blocks + block / group) * width + index % stripes * per_stripe;
        let first_above = self.first_switch.plus(self.starts[tier + 1] + stripe);
        let per_lower_block = self.levels[tier].width as u32 / stripes;
        let lane_above = (block % group * per_lower_block + index / stripes) * cables;
        let from = self.first_switch.plus(switch);
        let rate = self.tiers[tier + 1].loads[0].fastest.value;
        out.extend((0..per_stripe).map(|nth| {
            let from = from.lane(FIRST_UP_LANE + nth * cables);
            let to = first_above.plus(nth).lane(lane_above);
            Link::new(from, to, cables, self.classes[tier + 1], rate)
        }));
    }

    fn port(&self, switch: u32, lane: u32) -> Port {
        let index = self.starts.partition_point(|&start| start <= switch) - 1;
        let Tier { model, loads, .. } = &self.tiers[index];
        match (lane.checked_sub(FIRST_UP_LANE), &self.packed_leaves) {
            (Some(lane), _) => {
                let first = self.first_up_ports[index];
                plain_port(model.as_deref(), loads[1].fastest.value, first, lane)
            }
            (None, Some(leaves)) if index == 0 => {
                let place = self.place(switch);
                leaves.port(place.index / self.structure.rails, place.block, lane)
            }
            (None, _) => plain_port(model.as_deref(), loads[0].fastest.value, 0, lane),
        }
    }

    fn alike(&self, switch: u32) -> u32 {
        let Place { tier, block, index, .. } = self.place(switch);
        let Some(upper) = self.levels.get(tier + 1).filter(|upper| upper.stripes == 1) else {
            return 1;
        };
        let (level, block) = (&self.levels[tier], u64::from(block));
        let in_a_row = if tier == 0 { self.structure.rails } else { level.width as u32 };
        let blocks_left = (upper.group - block % upper.group).min(level.blocks - block);
        blocks_left as u32 * in_a_row - index % in_a_row
    }
}
