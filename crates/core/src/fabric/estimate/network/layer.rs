//! One layer of a network, scale-up or fabric, as a list of cable groups.

use std::borrow::Cow;

use crate::topology::{ClassId, DeviceId, FaultMask, Link, Topology, View};

/// The working cables of one rate between two devices. Its two arcs, one for each direction, have
/// twice its number and the next.
#[derive(Clone, Copy)]
pub struct CableGroup {
    /// The endpoint or the lower id first. The first arc leaves it.
    pub ends: [u32; 2],
    pub class: ClassId,
    pub cables: u32,
    /// At a NIC: the number of its first port in the host, and how many accelerators share it.
    pub port: u16,
    pub sharers: u16,
    /// Then it has no class.
    pub is_pcie: bool,
    /// Whether it is a further accelerator's part of a NIC that another cable group lists.
    pub is_repeat: bool,
    /// Bytes per second of all its cables.
    pub rate: f64,
}

pub struct Layer<'a> {
    pub topology: &'a Topology,
    pub faults: Cow<'a, FaultMask>,
    /// In the order of their first ends.
    pub cable_groups: Vec<CableGroup>,
    pub ranks_forward: bool,
    /// The PCIe switches and CPUs, whose numbers follow those of the devices.
    pub pcie_nodes: u32,
}

impl CableGroup {
    pub fn pcie(ends: [u32; 2], rate: f64) -> Self {
        Self {
            ends,
            class: ClassId(0),
            cables: 1,
            port: 0,
            sharers: 1,
            is_pcie: true,
            is_repeat: false,
            rate,
        }
    }

    fn of(link: &Link) -> Self {
        Self {
            ends: [link.from.0, link.to.0],
            class: link.class,
            cables: link.cables,
            port: link.from_lane as u16,
            sharers: link.sharers as u16,
            is_pcie: false,
            is_repeat: link.is_repeat,
            rate: link.own_rate().bytes_per_second(),
        }
    }
}

/// In bytes per second.
pub fn total_rate(cable_groups: &[CableGroup]) -> f64 {
    cable_groups.iter().map(|cable_group| cable_group.rate).sum()
}

impl<'a> Layer<'a> {
    /// Accelerators that share a NIC each get an equal part of it.
    pub fn fabric(topology: &'a Topology, faults: Cow<'a, FaultMask>) -> Self {
        let mut cable_groups = Vec::new();
        let stream = topology.stream(View::Running).under(&faults).without_scale_up();
        stream.for_each_sharer().for_each_link(|link| cable_groups.push(CableGroup::of(link)));
        let ranks_forward = topology.structure().endpoints_forward;
        Self { topology, faults, cable_groups, ranks_forward, pcie_nodes: 0 }
    }

    /// Whether an accelerator's links to its scale-up switches are held as one cable group. Whole switches
    /// of one level act as one, and a rack may have eighteen.
    pub fn merges_scale_up(topology: &Topology, faults: &FaultMask) -> bool {
        let members = &topology.members;
        let is_whole =
            faults.damaged_classes.iter().all(|&class| topology.class(class).tier.is_some());
        members.scale_up_switches > 0 && is_whole && !members.has_upper_switches()
    }

    pub fn scale_up(topology: &'a Topology, faults: Cow<'a, FaultMask>) -> Self {
        let members = &topology.members;
        let merges = Self::merges_scale_up(topology, &faults);
        let mut cable_groups = Vec::<CableGroup>::new();
        let mut stream = topology.stream(View::Running).under(&faults);
        while let Some(step) =
            stream.next_device().filter(|step| step.device < members.first_switch())
        {
            let first = cable_groups.len();
            let scale_up = step.links.iter().filter(|link| topology.is_scale_up(link));
            for cable_group in scale_up.map(CableGroup::of) {
                match cable_groups.get_mut(first) {
                    Some(merged) if merges && cable_group.ends[1] >= members.endpoints => {
                        merged.cables += cable_group.cables;
                        merged.rate += cable_group.rate;
                    }
                    _ => cable_groups.push(cable_group),
                }
            }
        }
        Self { topology, faults, cable_groups, ranks_forward: true, pcie_nodes: 0 }
    }

    pub fn nodes(&self) -> usize {
        (self.topology.active_devices() + self.pcie_nodes) as usize
    }

    /// The nodes below this number are the endpoints.
    pub fn ranks(&self) -> u32 {
        self.topology.members.endpoints
    }

    pub fn forwards(&self, node: u32) -> bool {
        self.ranks_forward || node >= self.ranks()
    }

    /// In seconds; 0 on PCIe, and where none is stated.
    pub fn latency(&self, cable_group: &CableGroup) -> f64 {
        if cable_group.is_pcie {
            return 0.0;
        }
        self.topology.class(cable_group.class).quality.latency.map_or(0.0, |time| time.seconds())
    }

    pub fn tier(&self, cable_group: &CableGroup) -> Option<usize> {
        if cable_group.is_pcie { None } else { self.topology.class(cable_group.class).tier }
    }

    /// Those whose first end is `node`.
    pub fn cable_groups_from(&self, node: u32) -> &[CableGroup] {
        let rest = &self.cable_groups
            [self.cable_groups.partition_point(|cable_group| cable_group.ends[0] < node)..];
        &rest[..rest.iter().take_while(|cable_group| cable_group.ends[0] == node).count()]
    }

    pub fn name(&self, node: u32) -> String {
        self.topology.device_name(DeviceId(node))
    }
}
