//! The links and ports of a direct fabric.

use super::Direct;
use crate::plan::ports::{FIRST_UP_LANE, plain_port};
use crate::topology::{Endpoint, Link, Place, Port, Switches, Tier, Wiring};

impl Direct {
    /// That of the first port of an endpoint's host.
    pub(super) fn first_place(&self, endpoint: &Endpoint) -> u32 {
        let (ports, first) = &self.hosts[endpoint.run];
        first + endpoint.host * ports.count.value
    }

    pub(super) fn first_network_port(&self) -> u32 {
        self.tiers[0].ports_of(&self.tiers[0].loads[0]) as u32
    }
}

impl Wiring for Direct {
    fn tiers(&self) -> &[Tier] {
        &self.tiers
    }

    fn endpoint_links(&self, endpoint: &Endpoint, out: &mut Vec<Link>) {
        let (first, down) = (self.first_place(endpoint), self.rules.down.value);
        let far_end =
            |port| self.first_switch.plus((first + port) / down).lane((first + port) % down);
        self.hosts[endpoint.run].0.links(endpoint, self.classes[0], out, far_end);
    }

    fn switches(&self) -> Option<&dyn Switches> {
        Some(self)
    }

    fn hosts_alike(&self, endpoint: &Endpoint) -> u32 {
        let down = self.rules.down.value;
        ((down - self.first_place(endpoint) % down) / self.hosts[endpoint.run].0.count.value).max(1)
    }
}

impl Switches for Direct {
    fn place(&self, switch: u32) -> Place {
        Place { block: switch, ..Place::default() }
    }

    fn default_name(&self, mut switch: u32) -> String {
        let mut name = self.name.clone();
        for (letter, length) in &self.shape.digits {
            name += &format!("-{letter}{}", switch % length);
            switch /= length;
        }
        name
    }

    fn links(&self, switch: u32, out: &mut Vec<Link>) {
        let (cables, rate) = (self.rules.links, self.tiers[0].loads[1].fastest.value);
        let end = |switch, place: u32| {
            self.first_switch.plus(switch).lane(FIRST_UP_LANE + place * cables)
        };
        let mut place = 0;
        self.pattern.neighbours(switch, &mut |other| {
            if other.switch > switch {
                let (from, to) = (end(switch, place), end(other.switch, other.place_there));
                out.push(Link::new(from, to, cables, self.classes[1 + other.tier], rate));
            }
            place += 1;
        });
    }

    fn port(&self, switch: u32, lane: u32) -> Port {
        let Tier { model, loads, .. } = &self.tiers[0];
        match (lane.checked_sub(FIRST_UP_LANE), &self.packed) {
            (Some(nth), _) => {
                plain_port(model.as_deref(), loads[1].fastest.value, self.first_network_port(), nth)
            }
            (None, Some(packed)) => packed.port(0, switch, lane),
            (None, None) => plain_port(model.as_deref(), loads[0].fastest.value, 0, lane),
        }
    }
}
