//! The links and ports of a sized Clos fabric.
//!
//! Leaves are numbered by plane, side, block and rail; the switches of further tiers by plane,
//! block and index. A lower switch links to every switch of one stripe of the block above it.

use super::Clos;
use super::demand::{RunDemand, Seat};
use crate::model::Role;
use crate::plan::ports::{FIRST_SIDE_LANE, FIRST_UP_LANE, port_in_tier};
use crate::topology::{
    Endpoint, FinalPlace, Growth, Link, LinkRole, Place, Port, Switches, Tier, Wiring,
};

/// `new` has more hosts at the end.
pub fn growth(old: &Clos, new: &Clos) -> Growth {
    let hosts_stay = old.sizes[0].down == new.sizes[0].down
        && (old.rules.above.is_some()
            || old.demand.runs.windows(2).all(|pair| pair[0].run != pair[1].run))
        && old.packed_leaves.is_some() == new.packed_leaves.is_some();
    let keeps_leaves = old.sizes[0].blocks <= new.sizes[0].blocks;
    let uplinks_stay = |lower: usize| {
        let (was, is) = (&old.sizes[lower + 1], &new.sizes[lower + 1]);
        // Further switches at the end of a block renumber nothing, unless something follows them.
        let upper_switches_stay = was.width == is.width || was.width < is.width && was.stripes == 1;
        let upper_lanes_stay = old.sizes[lower].width == new.sizes[lower].width || was.fullest == 1;
        (was.stripes == is.stripes && was.links == is.links)
            && upper_switches_stay
            && upper_lanes_stay
            && keeps_ports(&old.tiers[lower], &new.tiers[lower])
    };
    let top = old.sizes.len() - 1;
    let has_side_links = old.tiers[top].load(LinkRole::Peer).is_some();
    // Leaves that hold nothing but hosts have no cable between switches to move.
    let holds_only_hosts = top == 0 && old.tiers[0].uplink_ports.is_empty();
    let keeps_top_ports = keeps_ports(&old.tiers[top], &new.tiers[top]);
    let top_stays =
        (old.rules.above.is_none() || holds_only_hosts) && !has_side_links || keeps_top_ports;
    let hosts_stay = hosts_stay && (keeps_top_ports || old.rules.above.is_none());
    let leaves_stay = keeps_leaves || top == 0 && !has_side_links;
    Growth::of(leaves_stay && top_stays && (0..top).all(uplinks_stay), hosts_stay)
}

/// Whether each lane of a switch is on the same port in both.
pub fn keeps_ports(old: &Tier, new: &Tier) -> bool {
    let (was, is) = (&old.uplink_ports, &new.uplink_ports);
    let last_down = old.ports_of(&old.loads[0]).saturating_sub(1) as u32;
    (was.is_empty() || was.start == is.start)
        && old.other_port(last_down) == new.other_port(last_down)
        && (old.load(LinkRole::Peer).is_none() || old.side_port(0) == new.side_port(0))
}

impl Clos {
    /// The block of the leaf that a host's first port is on.
    pub(super) fn first_block(&self, host: &Endpoint) -> u32 {
        let run = &self.demand.of_run(host.run)[0];
        let leaves = &self.sizes[0];
        let lanes = if run.role == Role::Standby { leaves.spare } else { leaves.down };
        self.todays_block(0, (run.seats[0].first + host.host * run.per_leaf) / lanes as u32)
    }
}

impl Wiring for Clos {
    fn tiers(&self) -> &[Tier] {
        &self.tiers
    }

    fn endpoint_links(&self, endpoint: &Endpoint, out: &mut Vec<Link>) {
        let leaves = &self.sizes[0];
        let (sides, rails) = (self.demand.seating.sides.len() as u32, self.structure.rails);
        for run in self.demand.of_run(endpoint.run) {
            let first_lane = if run.role == Role::Standby { leaves.down as u32 } else { 0 };
            let lanes = if run.role == Role::Standby { leaves.spare } else { leaves.down } as u32;
            run.nics.links(endpoint, out, |port| {
                let seat = &run.seats[port as usize];
                let place = seat.first + endpoint.host * run.per_leaf;
                let block = (seat.plane * sides + seat.side) * leaves.blocks as u32
                    + self.todays_block(0, place / lanes);
                let leaf = self.first_switch.plus(block * rails + seat.rail);
                let to = leaf.lane(first_lane + place % lanes);
                Link::new(endpoint.id.lane(0), to, 1, self.classes[0], run.nics.speed.value)
            });
        }
    }

    fn switches(&self) -> Option<&dyn Switches> {
        Some(self)
    }

    fn hosts_alike(&self, endpoint: &Endpoint) -> u32 {
        let down = self.sizes[0].down as u32;
        let alike = |run: &RunDemand| {
            if run.role == Role::Standby {
                return 1;
            }
            let lanes_left =
                |seat: &Seat| down - (seat.first + endpoint.host * run.per_leaf) % down;
            let fewest = run.seats.iter().map(lanes_left).min();
            fewest.map_or(1, |lanes| lanes.div_ceil(run.per_leaf))
        };
        self.demand.of_run(endpoint.run).iter().map(alike).min().unwrap_or(1)
    }
}

impl Switches for Clos {
    /// For a leaf, `index` is side x rails + rail.
    fn place(&self, switch: u32) -> Place {
        let tier = self.starts.partition_point(|&start| start <= switch) - 1;
        let nth = switch - self.starts[tier];
        let (blocks, width) = (self.sizes[tier].blocks as u32, self.sizes[tier].width as u32);
        if tier > 0 {
            let (plane, block) = (nth / width / blocks, nth / width % blocks);
            return Place { tier, plane, block, index: nth % width, ..Place::default() };
        }
        let (sides, rails) = (self.demand.seating.sides.len() as u32, self.structure.rails);
        let (rail, plane_and_side) = (nth % rails, nth / rails / blocks);
        Place {
            tier,
            plane: plane_and_side / sides,
            block: nth / rails % blocks,
            index: plane_and_side % sides * rails + rail,
            rail: Some(rail),
            side: plane_and_side % sides,
            pod: None,
        }
    }

    fn default_name(&self, switch: u32) -> String {
        let Place { tier, plane, block, index, rail, side, .. } = self.place(switch);
        let block = self.final_block(tier, block);
        let (fabric, tier) = (&self.name, &self.tiers[tier].name);
        match rail {
            Some(rail) => format!("{fabric}-{tier}-p{plane}-b{block}-s{side}-r{rail}"),
            None => format!("{fabric}-{tier}-p{plane}-b{block}-{index}"),
        }
    }

    fn links(&self, switch: u32, out: &mut Vec<Link>) {
        let Place { tier, plane, block, index, side, .. } = self.place(switch);
        if let Some(peers) = self.tiers[tier].load(LinkRole::Peer)
            && side % 2 == 0
        {
            let leaf = self.first_switch.plus(switch);
            let peer = leaf.plus(self.sizes[0].blocks as u32 * self.structure.rails);
            let [from, to] = [leaf, peer].map(|end| end.lane(FIRST_SIDE_LANE));
            let class = self.classes[self.sizes.len()];
            out.push(Link::new(from, to, peers.links.count() as u32, class, peers.fastest.value));
        }
        let Some(upper) = self.sizes.get(tier + 1) else { return };
        let [blocks, width, group, stripes, cables] =
            [upper.blocks, upper.width, upper.group, upper.stripes, upper.links].map(|n| n as u32);
        let per_stripe = width / stripes;
        let block = self.final_block(tier, block);
        let block_above = self.todays_block(tier + 1, block / group);
        let stripe = (plane * blocks + block_above) * width + index % stripes * per_stripe;
        let first_above = self.first_switch.plus(self.starts[tier + 1] + stripe);
        let per_lower_block = self.sizes[tier].width as u32 / stripes;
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
        port_in_tier(&self.tiers[index], lane, || {
            let leaves = if index == 0 { self.packed_leaves.as_ref()? } else { return None };
            let place = self.place(switch);
            Some(leaves.port(place.side, self.final_block(0, place.block), lane))
        })
    }

    fn at_final_size(&self, switch: u32) -> Option<FinalPlace> {
        let built = self.built.as_ref()?;
        let Place { tier, plane, block, index, rail, side, .. } = self.place(switch);
        let (block, blocks) = (self.final_block(tier, block), built[tier].final_count);
        let sides = self.demand.seating.sides.len() as u32;
        let nth = match rail {
            Some(rail) => ((plane * sides + side) * blocks + block) * self.structure.rails + rail,
            None => (plane * blocks + block) * self.sizes[tier].width as u32 + index,
        };
        Some(FinalPlace { nth, block })
    }

    fn alike(&self, switch: u32) -> u32 {
        let Place { tier, block, index, .. } = self.place(switch);
        let Some(upper) = self.sizes.get(tier + 1) else { return 1 };
        if upper.stripes != 1 || self.tiers[tier].load(LinkRole::Peer).is_some() {
            return 1;
        }
        let (size, group) = (&self.sizes[tier], upper.group as u32);
        let without_a_gap = match &self.built {
            Some(built) => built[tier].run_from(block),
            None => block..size.blocks as u32,
        };
        let in_a_row = if tier == 0 { self.structure.rails } else { size.width as u32 };
        let blocks_left = (group - without_a_gap.start % group).min(without_a_gap.len() as u32);
        blocks_left * in_a_row - index % in_a_row
    }
}
