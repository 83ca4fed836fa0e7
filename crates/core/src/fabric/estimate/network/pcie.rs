//! The links inside one kind of host: from each device to its switch, from there to a CPU, and between
//! the CPUs.
//!
//! A device whose switch is not declared counts as having one of its own. Unless both declare theirs,
//! a NIC is taken to be beside its accelerator, if their NUMA domains do not put them on two CPUs.

use indexmap::{IndexMap, IndexSet};

use super::{CableGroup, total_rate};
use crate::diagnostic::Spanned;
use crate::model::{Level, Locality, Nics, System};
use crate::plan::pairing::Pairing;
use crate::topology::Run;
use crate::units::{PCIE_GENERATIONS, Pci, Rate};

/// In bytes per second: a lane of PCIe 5.0.
const USUAL_LANE: f64 = PCIE_GENERATIONS[4].1 as f64 * 1e6;
const USUAL_LANES: u32 = 16;
/// NCCL's figure for Sapphire Rapids. It has 6 to 40 GB/s for other CPUs.
const USUAL_BETWEEN_CPUS: f64 = 22e9;
/// Many CPUs pass nothing from one GPU straight to another, so data is copied to memory and back.
const COPIES_THROUGH_A_CPU: f64 = 2.0;
/// A full link whose rate is not declared has this much more than the NICs behind it need.
const ROOM_FOR_NICS: f64 = 1.25;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum PciePart {
    Accelerator(u32),
    /// Among the host's NICs on the fabric.
    Nic(u32),
    /// From a declared switch to its CPU.
    Switch(u32),
    /// The same, from the topmost of `pcie-bridges=`.
    Bridge(Pci),
    /// The same, for an accelerator without a declared switch, and for such a NIC.
    RootPort(u32),
    NicRootPort(u32),
    /// From a CPU to the others.
    Cpu(u32),
}

#[derive(Clone, Copy)]
pub struct PcieLink {
    pub part: PciePart,
    /// In bytes per second, each way.
    pub rate: f64,
    /// The same for traffic between accelerators.
    pub peer_rate: f64,
    pub is_rate_assumed: bool,
    pub is_peer_rate_assumed: bool,
}

/// The links from one device up, by their numbers.
#[derive(Clone, Copy)]
struct Seat {
    link: usize,
    uplink: usize,
    has_switch: bool,
    cpu: Option<usize>,
}

pub struct Pcie {
    pub links: Vec<PcieLink>,
    /// Empty for a host without any.
    accelerators: Vec<Seat>,
    nics: Vec<Seat>,
    /// By the host's port on the fabric.
    nic_of_port: Vec<usize>,
    /// Whether a link could be too slow for what a rank sends through its own NICs.
    pub may_limit: bool,
    /// Whether the switches send all traffic up to the CPU, even that between their own devices.
    pub has_acs: bool,
}

/// The links so far, by their parts.
#[derive(Default)]
struct Links(IndexMap<PciePart, PcieLink>);

/// One device of a group.
struct Device<'a> {
    locality: &'a Locality,
    number: u32,
    part: PciePart,
    /// The part of its uplink, if its switch is not declared.
    root_port: PciePart,
    /// The bytes per second of the NICs that it has to keep up with.
    needs: f64,
}

fn declared(rate: Option<Spanned<Rate>>) -> Option<f64> {
    rate.map(|rate| rate.value.bytes_per_second())
}

fn lanes(width: Option<Spanned<u32>>) -> f64 {
    width.map_or(USUAL_LANES, |lanes| lanes.value).into()
}

fn card_rate(nics: &Nics) -> f64 {
    declared(nics.speed).unwrap_or(0.0) * f64::from(nics.ports.value)
}

fn is_narrow(locality: &Locality) -> bool {
    lanes(locality.pcie_width) < USUAL_LANES.into()
}

impl Seat {
    fn is_on_another_cpu(self, other: Self) -> bool {
        self.cpu.zip(other.cpu).is_some_and(|(ours, theirs)| ours != theirs)
    }

    fn is_beside(self, other: Self) -> bool {
        if self.has_switch && other.has_switch {
            self.uplink == other.uplink
        } else {
            !self.is_on_another_cpu(other)
        }
    }
}

impl PcieLink {
    fn new(part: PciePart, stated: Option<f64>, assumed: f64) -> Self {
        let rate = stated.unwrap_or(assumed);
        let is_rate_assumed = stated.is_none();
        Self { part, rate, peer_rate: rate, is_rate_assumed, is_peer_rate_assumed: is_rate_assumed }
    }
}

impl Device<'_> {
    fn switch(&self) -> Option<PciePart> {
        let number = self.number as usize;
        if let Some(switches) = &self.locality.pcie_switch {
            return Some(PciePart::Switch(switches.value[number]));
        }
        let topmost = self.locality.pcie_bridges.as_ref()?.value[number].first()?;
        Some(PciePart::Bridge(topmost.completed()))
    }

    fn link(&self) -> PcieLink {
        let least = if is_narrow(self.locality) { 0.0 } else { self.needs * ROOM_FOR_NICS };
        let assumed = least.max(lanes(self.locality.pcie_width) * USUAL_LANE);
        PcieLink::new(self.part, declared(self.locality.pcie_speed), assumed)
    }

    fn uplink(&self) -> PcieLink {
        let Locality { pcie_width, pcie_uplink_speed, pcie_uplink_width, .. } = *self.locality;
        let part = self.switch().unwrap_or(self.root_port);
        if let Some(rate) = declared(pcie_uplink_speed) {
            return PcieLink::new(part, Some(rate), rate);
        }
        let link = self.link();
        let rate = link.rate * lanes(pcie_uplink_width.or(pcie_width)) / lanes(pcie_width);
        let peer_rate = rate / COPIES_THROUGH_A_CPU;
        PcieLink { part, rate, peer_rate, is_peer_rate_assumed: true, ..link }
    }

    fn cpu_link(&self, system: &System) -> Option<PcieLink> {
        let cpu = system.layout.cpu.as_ref();
        let package = cpu.and_then(|cpu| cpu.region_of(self.locality, self.number, Level::Package));
        let package =
            package.or(self.locality.numa.as_ref().map(|list| list.value[self.number as usize]))?;
        let stated = declared(cpu.and_then(|cpu| cpu.link_speed));
        Some(PcieLink::new(PciePart::Cpu(package), stated, USUAL_BETWEEN_CPUS))
    }
}

impl Links {
    /// Of several devices behind one switch, the one that declares the most of its uplink counts.
    fn add(&mut self, link: PcieLink) -> usize {
        let doubts = |link: &PcieLink| (link.is_peer_rate_assumed, link.is_rate_assumed);
        let entry = self.0.entry(link.part);
        let index = entry.index();
        let known = entry.or_insert(link);
        if doubts(&link) < doubts(known) {
            *known = link;
        }
        index
    }

    fn seat(&mut self, device: &Device, system: &System) -> Seat {
        Seat {
            link: self.add(device.link()),
            uplink: self.add(device.uplink()),
            has_switch: device.switch().is_some(),
            cpu: device.cpu_link(system).map(|link| self.add(link)),
        }
    }
}

impl Pcie {
    pub fn new(run: &Run) -> Self {
        let system = run.system();
        let mut links = Links::default();
        let mut accelerators = Vec::new();
        if let Some(declared) = &system.accelerators {
            let of_all: f64 =
                run.nics().map(|nics| card_rate(nics) * f64::from(nics.count.value)).sum();
            let (locality, needs) = (&declared.locality, of_all / f64::from(declared.count.value));
            for number in 0..declared.count.value {
                let (part, root_port) = (PciePart::Accelerator(number), PciePart::RootPort(number));
                accelerators
                    .push(links.seat(&Device { locality, number, part, root_port, needs }, system));
            }
        }
        let mut nics = Vec::new();
        let mut nic_of_port = Vec::new();
        let mut has_a_far_nic = false;
        for group in run.nics() {
            let first = nics.len();
            let (locality, needs) = (&group.locality, card_rate(group));
            for number in 0..group.count.value {
                let nth = nics.len() as u32;
                let (part, root_port) = (PciePart::Nic(nth), PciePart::NicRootPort(nth));
                nic_of_port.extend((0..group.ports.value).map(|_| nics.len()));
                nics.push(links.seat(&Device { locality, number, part, root_port, needs }, system));
            }
            let pairing = Pairing::new(system, group);
            for (number, seat) in (0..).zip(&accelerators) {
                has_a_far_nic |=
                    pairing.nics_of(number).any(|nic| !seat.is_beside(nics[first + nic as usize]));
            }
        }
        let of_accelerators = system.accelerators.iter().map(|group| &group.locality);
        let localities =
            Vec::from_iter(of_accelerators.chain(run.nics().map(|group| &group.locality)));
        let has_acs = localities.iter().any(|group| group.pcie_acs.is_some_and(|acs| acs.value));
        let has_a_rate = localities.iter().any(|group| {
            group.pcie_speed.or(group.pcie_uplink_speed).is_some() || is_narrow(group)
        });
        let shares_uplinks = accelerators.is_empty() && nics.iter().any(|nic| nic.has_switch);
        let may_limit = has_a_far_nic || has_acs || has_a_rate || shares_uplinks;
        let links = links.0.into_values().collect();
        Self { links, accelerators, nics, nic_of_port, may_limit, has_acs }
    }

    /// Accelerators that are sorted by this have those of each switch and of each CPU together.
    pub fn place(&self, accelerator: u32) -> (Option<usize>, usize) {
        let seat = self.accelerators.get(accelerator as usize);
        seat.map_or((None, 0), |seat| (seat.cpu, seat.uplink))
    }

    /// Where a ring should meet a NIC of `accelerator`: at that one, unless others are nearer to it.
    pub fn nearest_to(&self, nic: usize, accelerator: u32) -> Vec<u32> {
        let nic = self.nics[nic];
        let distance = |seat: &Seat| (!seat.is_beside(nic), seat.is_on_another_cpu(nic));
        let least = self.accelerators.iter().map(distance).min();
        if self.accelerators.get(accelerator as usize).map(distance) == least {
            return vec![accelerator];
        }
        let numbers = 0..self.accelerators.len() as u32;
        numbers.filter(|&nth| Some(distance(&self.accelerators[nth as usize])) == least).collect()
    }

    /// That of the switch above the accelerator with this link.
    pub fn uplink_above(&self, link: usize) -> Option<usize> {
        self.accelerators.iter().find(|seat| seat.link == link).map(|seat| seat.uplink)
    }

    /// `None` for a host without accelerators.
    pub fn accelerator_rate(&self, accelerator: u32) -> Option<f64> {
        Some(self.links[self.accelerators.get(accelerator as usize)?.link].rate)
    }

    /// Whether nothing says that two accelerators are on different CPUs.
    pub fn share_a_cpu(&self, one: u32, other: u32) -> bool {
        self.place(one).0 == self.place(other).0
    }

    /// Each NIC of a rank's cable groups, with the bytes per second that the rank can move through it.
    pub fn nic_rates(&self, cable_groups: &[CableGroup]) -> Vec<(usize, f64)> {
        let mut rates = Vec::<(usize, f64)>::new();
        for cable_group in cable_groups {
            let Some(&nic) = self.nic_of_port.get(usize::from(cable_group.port)) else { continue };
            let most = self.links[self.nics[nic].link].rate / f64::from(cable_group.sharers);
            match rates.iter_mut().find(|(known, _)| *known == nic) {
                Some((_, rate)) => *rate = most.min(*rate + cable_group.rate),
                None => rates.push((nic, most.min(cable_group.rate))),
            }
        }
        rates
    }

    /// The bytes per second of a rank's cables that the links of its NICs carry.
    pub fn carried(&self, cable_groups: &[CableGroup]) -> f64 {
        if self.nics.is_empty() {
            return total_rate(cable_groups);
        }
        self.nic_rates(cable_groups).iter().fold(0.0, |sum, (_, rate)| sum + rate)
    }

    /// Visits each link from an accelerator to a NIC, with whether it is passed towards the CPUs.
    pub fn path(&self, accelerator: u32, nic: usize, mut visit: impl FnMut(usize, bool)) {
        let far = self.nics[nic];
        visit(far.link, false);
        let Some(&near) = self.accelerators.get(accelerator as usize) else {
            return visit(far.uplink, false);
        };
        visit(near.link, true);
        if near.is_beside(far) && !self.has_acs {
            return;
        }
        for (seat, is_up) in [(near, true), (far, false)] {
            visit(seat.uplink, is_up);
            if let Some(link) = seat.cpu
                && near.is_on_another_cpu(far)
            {
                visit(link, is_up);
            }
        }
    }

    /// The tree that joins the accelerators, each cable group with its link's number. A link starts at the node
    /// `first_node` plus its number, or at a rank, and the top is the node after those.
    pub fn cable_groups(&self, first_rank: u32, first_node: u32) -> Vec<(usize, CableGroup)> {
        let node = |link: Option<usize>| first_node + link.unwrap_or(self.links.len()) as u32;
        let mut seen = IndexSet::new();
        let mut cable_groups = Vec::new();
        for (rank, seat) in (first_rank..).zip(&self.accelerators) {
            let steps = [
                (Some(seat.link), rank, Some(seat.uplink)),
                (Some(seat.uplink), node(Some(seat.uplink)), seat.cpu),
                (seat.cpu, node(seat.cpu), None),
            ];
            for (link, from, to) in steps {
                if let Some(link) = link.filter(|&link| seen.insert(link)) {
                    let rate = self.links[link].peer_rate;
                    cable_groups.push((link, CableGroup::pcie([from, node(to)], rate)));
                }
            }
        }
        cable_groups
    }
}
