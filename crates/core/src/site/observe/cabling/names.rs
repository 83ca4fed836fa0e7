//! How dumps name hosts and their interfaces.

use std::sync::Arc;

use crate::units::{natural_order, split_number};

/// One port of a host: a device such as `mlx5_0` or `eth1`, and its port from 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Interface {
    /// Empty where the dump names none.
    pub device: Arc<str>,
    pub port: u32,
}

impl Interface {
    /// Adapters of this family count from 1, and the kernel's own names from 0.
    const COUNTS_FROM_ONE: &str = "HCA-";

    /// From the spelling of a declaration: `mlx5_0`, or `mlx5_0/2` for a second port.
    pub fn from_declared(name: &str) -> Self {
        let split =
            name.rsplit_once('/').and_then(|(device, port)| Some((device, port.parse().ok()?)));
        let (device, port) = split.unwrap_or((name, 1));
        Self { device: device.into(), port }
    }

    pub fn as_declared(&self) -> String {
        if self.port == 1 {
            self.device.to_string()
        } else {
            format!("{}/{}", self.device, self.port)
        }
    }

    /// Such as `mlx5_`.
    pub fn family(&self) -> &str {
        split_number(&self.device).0
    }

    pub fn counts_from_one(&self) -> bool {
        self.family() == Self::COUNTS_FROM_ONE
    }

    /// The position of its device in the host, from 0. So `HCA-3` and `mlx5_2` both have 2.
    pub fn position(&self) -> Option<u32> {
        split_number(&self.device).1?.checked_sub(self.counts_from_one().into())
    }

    /// Sorts `mlx5_2` ahead of `mlx5_10`.
    pub fn order(&self) -> impl Ord + use<'_> {
        (natural_order(&self.device), self.port)
    }
}

impl std::fmt::Display for Interface {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&*self.device, self.port) {
            (device, 1) => f.write_str(device),
            ("", port) => write!(f, "port {port}"),
            (device, port) => write!(f, "{device} port {port}"),
        }
    }
}

/// A name without its domain. No domain ends in a number, so `10.0.0.1` and `switch.1.2` stay whole.
pub fn short_name(name: &str) -> &str {
    let ends_in_a_number = name.rsplit('.').next().is_some_and(|last| last.parse::<u32>().is_ok());
    if ends_in_a_number { name } else { name.split('.').next().unwrap_or(name) }
}

/// A name without a domain may stand for one with any.
pub fn is_same_host(one: &str, other: &str) -> bool {
    let pairs = [(one, other), (short_name(one), other), (one, short_name(other))];
    pairs.iter().any(|(a, b)| a.eq_ignore_ascii_case(b))
}

/// A name without case or domain, to compare it with others.
pub fn short_key(name: &str) -> String {
    short_name(name).to_lowercase()
}

/// Whether it is what a host is called before it has a name.
pub fn is_placeholder(host: &str) -> bool {
    ["", "localhost", "(none)", "@"].contains(&short_name(host))
}

/// The two halves of an adapter's `HOST DEVICE`. `None` for a description that names no host, such as
/// the one from its firmware.
pub fn host_and_device(description: &str) -> Option<(&str, &str)> {
    const MAKERS: [&str; 7] =
        ["Mellanox", "NVIDIA", "QLogic", "Intel", "InfiniPath", "ConnectX", "Technologies"];
    let (host, device) = description.split_once(char::is_whitespace).unwrap_or((description, ""));
    let device = device.trim();
    let is_prose = device.contains(char::is_whitespace);
    let is_from_firmware = host.starts_with(Interface::COUNTS_FROM_ONE)
        || MAKERS.contains(&host)
        || is_prose && MAKERS.iter().any(|maker| device.contains(maker));
    if is_from_firmware || is_placeholder(host) { None } else { Some((host, device)) }
}
