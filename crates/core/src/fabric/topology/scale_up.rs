//! The links of the scale-up domains.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{DeviceId, Endpoint, Link, Members, Run};
use crate::diagnostic::Diagnostic;
use crate::model::{Role, ScaleUpWiring, System};

/// A domain with empty seats.
pub struct ShortDomain {
    /// One of the runs in it.
    run: usize,
    /// The seats that have hosts.
    taken: Vec<Range<u32>>,
}

impl ShortDomain {
    pub fn hosts(&self) -> u32 {
        self.taken.iter().map(|seats| seats.len() as u32).sum()
    }

    /// The position among the domain's accelerators of the one at `place` in a full domain.
    fn position(&self, place: u32, per_host: u32) -> Option<u32> {
        let seat = place / per_host;
        let at = self.taken.iter().position(|seats| seats.contains(&seat))?;
        let before: u32 = self.taken[..at].iter().map(|seats| seats.len() as u32).sum();
        Some((before + seat - self.taken[at].start) * per_host + place % per_host)
    }

    fn missing_links(&self, system: &System) -> Result<u64, Diagnostic> {
        let (per_host, Some(scale_up)) = (system.endpoints(), &system.scale_up) else {
            return Ok(0);
        };
        match &scale_up.wiring {
            ScaleUpWiring::Switched { upper: Some(upper), .. } => {
                let message = "a domain with two levels of switches cannot have empty seats";
                let help = "declare the short one as a system of its own, with fewer `hosts=`";
                Err(upper.span.error("capacity::divisibility", message).help(help))
            }
            ScaleUpWiring::Switched { links, .. } => {
                let absent = (scale_up.hosts.value - self.hosts()) * per_host;
                Ok(u64::from(absent) * u64::from(links.iter().sum::<u32>()))
            }
            ScaleUpWiring::Direct(edges) => {
                let is_absent = |place| self.position(place, per_host).is_none();
                let missing =
                    edges.iter().filter(|edge| is_absent(edge.from) || is_absent(edge.to));
                Ok(missing.map(|edge| u64::from(edge.count)).sum())
            }
        }
    }
}

impl Members {
    /// Only the first and the last domain of a run can be short.
    pub(super) fn find_short_domains(&mut self) -> Result<(), Diagnostic> {
        let mut found = BTreeMap::<u32, ShortDomain>::new();
        for (index, run) in self.runs.iter().enumerate() {
            let (size, end) = (run.system().hosts_per_domain(), run.domain_phase + run.count());
            let mut add = |host, seats| {
                let new = ShortDomain { run: index, taken: Vec::new() };
                found.entry(run.domain_of(host)).or_insert(new).taken.push(seats);
            };
            if size > 1 && run.is(Role::Active) {
                add(0, run.domain_phase..end.min(size));
                if end > size {
                    add(run.count() - 1, 0..(end - 1) % size + 1);
                }
            }
        }
        found.retain(|_, short| short.hosts() < self.runs[short.run].system().hosts_per_domain());
        for short in found.values() {
            self.scale_up_links -= short.missing_links(self.runs[short.run].system())?;
        }
        self.short_domains = found;
        Ok(())
    }

    /// The hosts of each domain, where all have as many.
    pub fn hosts_in_every_domain(&self) -> Option<u32> {
        let mut sizes: Vec<_> = self.short_domains.values().map(ShortDomain::hosts).collect();
        if sizes.len() < self.domains as usize {
            sizes.extend(self.active_runs().map(|run| run.system().hosts_per_domain()));
        }
        let first = *sizes.first()?;
        sizes.iter().all(|&size| size == first).then_some(first)
    }

    /// Whether links start at scale-up switches.
    pub fn has_upper_switches(&self) -> bool {
        self.active_runs().any(|run| {
            run.system().scale_up.as_ref().is_some_and(|scale_up| scale_up.upper().is_some())
        })
    }

    /// The run that a scale-up switch belongs to, or one of them.
    pub fn run_of_scale_up_switch(&self, id: DeviceId) -> &Run {
        let nth = id.0 - self.endpoints;
        // A later run that starts at the same switch has none, or continues that domain.
        let before =
            &self.runs[..self.runs.partition_point(|run| run.first_scale_up_switch <= nth)];
        let owns = |run: &&Run| run.is(Role::Active) && run.scale_up_switches_per_domain() > 0;
        before.iter().rfind(owns).expect("some run owns each scale-up switch")
    }

    /// Appends the scale-up links that start at an active endpoint.
    #[inline(always)]
    pub fn scale_up_links_of(&self, endpoint: &Endpoint, out: &mut Vec<Link>) {
        let run = &self.runs[endpoint.run];
        let Some(scale_up) = &run.system().scale_up else { return };
        let (host, hosts) = (run.domain_phase + endpoint.host, scale_up.hosts.value);
        let (domain, seat) = if hosts == 1 { (host, 0) } else { (host / hosts, host % hosts) };
        let (class, per_host) = (run.scale_up_class, run.system().endpoints());
        let place = seat * per_host + endpoint.local;
        match &scale_up.wiring {
            ScaleUpWiring::Switched { links, upper, .. } => {
                let (set, place) = match upper {
                    Some(upper) => (domain * (hosts + upper.count) + seat, endpoint.local),
                    None => (domain, place),
                };
                let first = self.endpoints + run.first_scale_up_switch + set * links.len() as u32;
                let (mut lane, speed) = (0, scale_up.speed.value);
                for (switch, &cables) in (first..).zip(links) {
                    let to = DeviceId(switch).lane(place * cables);
                    out.push(Link::new(endpoint.id.lane(lane), to, cables, class, speed));
                    lane += cables;
                }
            }
            ScaleUpWiring::Direct(edges) => {
                let short = self.short_domains.get(&(run.first_domain + domain));
                let position =
                    |place| short.map_or(Some(place), |short| short.position(place, per_host));
                let first = endpoint.id.0 - position(place).unwrap_or(place);
                let from_here_on = edges[edges.partition_point(|edge| edge.from < place)..].iter();
                for edge in from_here_on.take_while(|edge| edge.from == place) {
                    let Some(nth) = position(edge.to) else { continue };
                    let to = DeviceId(first + nth).lane(0);
                    out.push(Link::new(endpoint.id.lane(0), to, edge.count, class, edge.speed));
                }
            }
        }
    }

    /// Appends the links from a scale-up switch to the level above it.
    pub fn upper_links_of(&self, switch: DeviceId, out: &mut Vec<Link>) {
        let (run, (_, index)) = (self.run_of_scale_up_switch(switch), self.scale_up_switch(switch));
        let Some(scale_up) = &run.system().scale_up else { return };
        let ScaleUpWiring::Switched { links, upper: Some(upper), .. } = &scale_up.wiring else {
            return;
        };
        let (per_host, hosts) = (links.len() as u32, scale_up.hosts.value);
        let (seat, set) = (index / per_host, index % per_host);
        if seat >= hosts {
            return;
        }
        let first = switch.0 - index + hosts * per_host + set * upper.count;
        let first_lane = links[set as usize] * run.system().endpoints();
        out.extend((0..upper.count).map(|nth| {
            let from = switch.lane(first_lane + nth * upper.links);
            let to = DeviceId(first + nth).lane(seat * upper.links);
            Link::new(from, to, upper.links, run.scale_up_class, upper.speed.value)
        }));
    }
}
