//! The links and ports of a dragonfly. A switch's ports run: hosts, local links, global links.

use super::groups::{Group, Stretch};
use super::{Dragonfly, EDGE, GLOBAL, LOCAL, PackedSwitches};
use crate::plan::ports::plain_port;
use crate::topology::{
    End, Endpoint, Growth, Link, Place, Port, Repetition, Switches, Tier, Wiring,
};

/// A lane holds its tier above this many bits.
const LANE_BITS: u32 = 29;

fn lane(tier: usize, nth: u32) -> u32 {
    (tier as u32) << LANE_BITS | nth
}

/// `new` has more hosts at the end.
pub fn growth(old: &Dragonfly, new: &Dragonfly) -> Growth {
    // Global links are dealt by distance round the groups, so a further group moves them.
    let globals_stay = old.groups.len() == new.groups.len() || old.groups.len() == 1;
    let changes = old.packed.iter().chain(&new.packed).map(|packed| packed.first_switch);
    let has_trunks = old.tiers[LOCAL].links() + old.tiers[GLOBAL].links() > 0;
    let trunks_stay = changes
        .filter(|&switch| has_trunks && u64::from(switch) < old.tiers[EDGE].switches)
        .all(|switch| old.first_local_port(switch) == new.first_local_port(switch));
    let hosts_stay = old.packed.is_empty() == new.packed.is_empty() && !old.has_standby;
    Growth::of(globals_stay && trunks_stay, hosts_stay)
}

impl Dragonfly {
    pub(super) fn group_of(&self, switch: u32) -> usize {
        self.groups.partition_point(|group| group.first_switch <= switch) - 1
    }

    pub(super) fn stretch(&self, endpoint: &Endpoint) -> Stretch {
        let stretches = &self.stretches[endpoint.run];
        stretches[stretches.partition_point(|stretch| stretch.first_host <= endpoint.host) - 1]
    }

    /// The group of an endpoint's host, and the host's first place in it.
    fn seat(&self, endpoint: &Endpoint) -> (&Group, u32) {
        let stretch = self.stretch(endpoint);
        let before = (endpoint.host - stretch.first_host) * self.nics[endpoint.run].count.value;
        (&self.groups[stretch.group as usize], stretch.first_port + before)
    }

    /// Where a group's `nth` link of a tier ends.
    fn deal(&self, group: &Group, tier: usize, nth: u32) -> End {
        let switch = self.first_switch.plus(group.first_switch + nth % group.switches);
        switch.lane(lane(tier, nth / group.switches))
    }

    fn packed(&self, switch: u32) -> Option<&PackedSwitches> {
        self.packed[..self.packed.partition_point(|packed| packed.first_switch <= switch)].last()
    }

    fn first_local_port(&self, switch: u32) -> u32 {
        let plain = || self.ports_for(self.rules.down.value.into(), self.fastest_host.value);
        self.packed(switch).map_or_else(plain, |packed| packed.first_local_port)
    }

    fn ports_for(&self, links: u64, rate: crate::units::Rate) -> u32 {
        self.rules.switch.as_ref().map_or(links, |model| model.ports_for(links, rate)) as u32
    }
}

impl Wiring for Dragonfly {
    fn tiers(&self) -> &[Tier] {
        &self.tiers
    }

    fn endpoint_links(&self, endpoint: &Endpoint, out: &mut Vec<Link>) {
        let nics = &self.nics[endpoint.run];
        let (group, first) = self.seat(endpoint);
        nics.links(endpoint, self.classes[EDGE], out, |port| self.deal(group, EDGE, first + port));
    }

    fn switches(&self) -> Option<&dyn Switches> {
        Some(self)
    }

    /// One round of the deal, up to the end of the group.
    fn repetition(&self, endpoint: &Endpoint, per_host: u32) -> Option<Repetition> {
        let (group, first) = self.seat(endpoint);
        let places_left = (group.switches - first % group.switches).min(group.ports() - first);
        let repeats = places_left / self.nics[endpoint.run].count.value;
        (endpoint.local == 0).then_some(Repetition { devices: per_host, repeats })
    }
}

impl Switches for Dragonfly {
    fn place(&self, switch: u32) -> Place {
        let group = self.group_of(switch);
        let index = switch - self.groups[group].first_switch;
        Place { tier: EDGE, block: group as u32, index, ..Place::default() }
    }

    fn default_name(&self, switch: u32) -> String {
        let Place { block, index, .. } = self.place(switch);
        format!("{}-g{block}-{index}", self.name)
    }

    fn links(&self, switch: u32, out: &mut Vec<Link>) {
        let from_here_on = &self.groups[self.group_of(switch)..];
        let group = &from_here_on[0];
        let (device, index) = (self.first_switch.plus(switch), switch - group.first_switch);
        let (cables, rate) = (self.rules.local_links, self.speed.value);
        out.extend((index + 1..group.switches).map(|peer| {
            let from = device.lane(lane(LOCAL, (peer - 1) * cables));
            let to = device.plus(peer - index).lane(lane(LOCAL, index * cables));
            Link::new(from, to, cables, self.classes[LOCAL], rate)
        }));
        // The lower group lists a global link.
        let to_lower_groups = self.global.past(from_here_on.len() as u32);
        let dealt = (index..self.global.per_group()).step_by(group.switches as usize);
        for (round, nth) in (0..).zip(dealt).filter(|(_, nth)| !to_lower_groups.contains(nth)) {
            let far = self.global.far_end(nth);
            if let Some(peer) = from_here_on.get(far.groups_ahead as usize) {
                let from = device.lane(lane(GLOBAL, round));
                let to = self.deal(peer, GLOBAL, far.nth);
                out.push(Link::new(from, to, 1, self.classes[GLOBAL], rate));
            }
        }
    }

    fn port(&self, switch: u32, lane: u32) -> Port {
        let (model, nth) = (self.rules.switch.as_deref(), lane % (1 << LANE_BITS));
        let ports_before = match ((lane >> LANE_BITS) as usize, self.packed(switch)) {
            (EDGE, Some(packed)) => return packed.ports.port(nth),
            (EDGE, None) => return plain_port(model, self.fastest_host.value, 0, nth),
            (LOCAL, _) => 0,
            _ => {
                let local = self.local_links(&self.groups[self.group_of(switch)]);
                self.ports_for(local, self.speed.value)
            }
        };
        plain_port(model, self.speed.value, self.first_local_port(switch) + ports_before, nth)
    }
}
