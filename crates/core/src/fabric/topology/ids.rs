//! Typed ids. Each is valid only in the topology that gave it.

/// An endpoint or a switch. Ids run: accelerators, hosts without any, scale-up switches, the
/// fabric's switches, standby endpoints. They change as a cluster grows; names do not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeviceId(pub(crate) u32);

impl DeviceId {
    /// Its position among the devices. For an active endpoint, this is its rank.
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub(crate) fn plus(self, devices: u32) -> Self {
        Self(self.0 + devices)
    }
}

/// A port of some device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Port {
    /// Counted from 0. At a NIC this counts the whole host's ports on the fabric.
    pub number: u32,
    /// Counted from 0, where the port is broken out.
    pub leg: Option<u32>,
}

impl Port {
    pub(crate) fn whole(number: u32) -> Self {
        Self { number, leg: None }
    }
}

/// One port of one device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PortId {
    /// For a NIC that accelerators share, the first of them.
    pub device: DeviceId,
    /// The place on that device.
    pub port: Port,
}

/// One cable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CableId {
    pub(crate) from: DeviceId,
    pub(crate) to: DeviceId,
    pub(crate) class: ClassId,
    /// At `from`.
    pub(crate) lane: u32,
}

/// An index into a topology's classes of links.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ClassId(pub u32);

impl ClassId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}
