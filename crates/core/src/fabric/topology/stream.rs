//! The links of a topology, generated device by device: each endpoint's scale-up and fabric links,
//! then the switches' links to each other, those of scale-up switches first.

use std::ops::Range;

use super::{DeviceId, Endpoint, FaultMask, Link, Repetition, Topology};

/// Which links there are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    /// As designed.
    Intact,
    /// After the declared faults.
    Running,
    /// As designed, with the cables of standby hosts, and loops.
    Installed,
}

/// One device, with the links that start at it.
pub struct Step<'a> {
    pub device: DeviceId,
    /// `None` for a switch.
    pub endpoint: Option<Endpoint>,
    pub links: &'a [Link],
    /// How many devices this one stands for: more than 1 only in a folded stream.
    pub copies: u32,
}

pub struct Stream<'a> {
    topology: &'a Topology,
    faults: &'a FaultMask,
    runs: std::iter::Chain<std::slice::Iter<'a, usize>, std::slice::Iter<'a, usize>>,
    next_endpoint: Option<Endpoint>,
    /// Empty where no link starts at one.
    scale_up_switches: Range<u32>,
    switches: Range<u32>,
    links: Vec<Link>,
    /// No device before this one has a link that the view changes. `None` once none is left.
    next_damaged: Option<DeviceId>,
    has_scale_up: bool,
    has_repeats: bool,
    drops_loops: bool,
    is_folded: bool,
    /// How many hosts the current one stands for.
    copies: u32,
}

impl Topology {
    /// Every link, each cable once.
    pub(crate) fn stream(&self, view: View) -> Stream<'_> {
        let standby = if view == View::Installed { &self.members.standby[..] } else { &[] };
        Stream {
            topology: self,
            faults: &self.faults,
            runs: self.members.active.iter().chain(standby),
            next_endpoint: None,
            scale_up_switches: match self.members.has_upper_switches() {
                true => self.members.endpoints..self.members.first_switch().0,
                false => 0..0,
            },
            switches: 0..self.switches(),
            links: Vec::new(),
            next_damaged: match view {
                View::Running => self.faults.next_damaged(DeviceId(0)),
                _ => None,
            },
            has_scale_up: true,
            has_repeats: false,
            drops_loops: self.structure().has_loops && view != View::Installed,
            is_folded: false,
            copies: 1,
        }
    }
}

impl<'a> Stream<'a> {
    /// With these faults in place of the declared ones.
    pub fn under(self, faults: &'a FaultMask) -> Self {
        Self { faults, next_damaged: faults.next_damaged(DeviceId(0)), ..self }
    }

    pub fn without_scale_up(self) -> Self {
        Self { has_scale_up: false, scale_up_switches: 0..0, ..self }
    }

    /// Lists the cable of a shared NIC at each of its accelerators.
    pub fn for_each_sharer(self) -> Self {
        Self { has_repeats: true, ..self }
    }

    /// Of consecutive hosts that link to the same switches, keeps only the first. That leaves out
    /// scale-up links, in which they differ.
    pub fn folded(self) -> Self {
        Self { is_folded: true, ..self.without_scale_up() }
    }

    pub fn for_each_link(mut self, mut visit: impl FnMut(&Link)) {
        while let Some(step) = self.next_device() {
            step.links.iter().for_each(&mut visit);
        }
    }

    /// The links of the device that came last.
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    #[inline(always)]
    pub fn next_device(&mut self) -> Option<Step<'_>> {
        let (Topology { members, fabric, .. }, faults) = (self.topology, self.faults);
        self.links.clear();
        let endpoint = self.take_endpoint();
        let device = if let Some(endpoint) = &endpoint {
            if self.has_scale_up && self.topology.is_endpoint(endpoint.id) {
                members.scale_up_links_of(endpoint, &mut self.links);
            }
            fabric.endpoint_links(endpoint, &mut self.links);
            if !self.has_repeats {
                self.links.retain(|link| !link.is_repeat);
            }
            endpoint.id
        } else if let Some(switch) = self.scale_up_switches.next().map(DeviceId) {
            members.upper_links_of(switch, &mut self.links);
            switch
        } else {
            if self.next_damaged.is_some_and(|damaged| damaged < members.first_switch()) {
                self.next_damaged = faults.next_damaged(members.first_switch());
            }
            let switch = self.switches.next()?;
            self.copies = 1;
            self.topology.switch_wiring().links(switch, &mut self.links);
            if self.drops_loops {
                self.links.retain(|link| link.from != link.to);
            }
            self.topology.switch_id(switch)
        };
        if self.next_damaged == Some(device) {
            faults.apply(device, &mut self.links);
            self.next_damaged = faults.next_damaged(device.plus(1));
        }
        Some(Step { device, endpoint, links: &self.links, copies: self.copies })
    }

    /// The repetition that starts at the next device, if one does.
    pub fn repetition(&mut self) -> Option<Repetition> {
        let Some(endpoint) = self.peek_endpoint() else {
            if !self.scale_up_switches.is_empty() {
                return None;
            }
            let switch = self.switches.clone().next()?;
            let alike = self.topology.switch_wiring().alike(switch);
            let intact = self.intact_from(self.topology.switch_id(switch));
            return Some(Repetition { devices: 1, repeats: alike.min(intact) });
        };
        let run = self.topology.run(&endpoint);
        let (system, per_host) = (run.system(), run.system().endpoints());
        let Repetition { devices, repeats } =
            self.topology.fabric.repetition(&endpoint, per_host)?;
        let scale_up_repeats =
            system.scale_up.is_none() || devices == per_host && system.hosts_per_domain() == 1;
        let left_in_run = run.endpoints() - endpoint.host * per_host - endpoint.local;
        let most = left_in_run.min(self.intact_from(endpoint.id)) / devices;
        scale_up_repeats.then(|| Repetition { devices, repeats: repeats.min(most) })
    }

    /// Passes over devices of the current repetition.
    pub fn skip(&mut self, devices: u32) {
        match self.next_endpoint {
            Some(endpoint) => self.advance(endpoint, devices),
            None => self.switches.start += devices,
        }
    }

    /// How many devices, from this one on, have all their links.
    fn intact_from(&self, device: DeviceId) -> u32 {
        self.next_damaged.map_or(u32::MAX, |damaged| damaged.0.saturating_sub(device.0))
    }

    #[inline]
    fn peek_endpoint(&mut self) -> Option<Endpoint> {
        if self.next_endpoint.is_none() {
            self.next_endpoint = Some(self.topology.host(*self.runs.next()?, 0));
        }
        self.next_endpoint
    }

    #[inline]
    fn take_endpoint(&mut self) -> Option<Endpoint> {
        let current = self.peek_endpoint()?;
        let mut devices = 1;
        if self.is_folded {
            let run = self.topology.run(&current);
            let per_host = run.system().endpoints();
            if current.local == 0 {
                let most =
                    (run.count() - current.host).min(self.intact_from(current.id) / per_host);
                self.copies = self.topology.fabric.hosts_alike(&current).min(most).max(1);
            }
            if current.local + 1 == per_host {
                devices += (self.copies - 1) * per_host;
            }
        }
        self.advance(current, devices);
        Some(current)
    }

    #[inline]
    fn advance(&mut self, from: Endpoint, devices: u32) {
        let run = self.topology.run(&from);
        let per_host = run.system().endpoints();
        let mut next = Endpoint { id: from.id.plus(devices), local: from.local + devices, ..from };
        if next.local >= per_host {
            next.host += next.local / per_host;
            next.local %= per_host;
        }
        self.next_endpoint = (next.host < run.count()).then_some(next);
    }
}
