//! The parts that a run crosses, and what it asks of each.

use super::hosts::{HostId, Hosts};
use crate::estimate::nesting::NestId;
use crate::estimate::survey::{Loads, Survey};
use crate::topology::DeviceId;

/// What a run asks of a host apart from its NICs. Any fast run on the host shows that it can give that.
const TO_BE_ALIVE: f64 = 1e-9;

/// Of two that explain the same runs, the first is named first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    Host(HostId),
    ScaleUp(HostId),
    /// By its first accelerator.
    Nic(u32),
    Uplinks(NestId),
    Switch(NestId),
}

impl Part {
    pub fn kind(self) -> &'static str {
        match self {
            Self::Host(_) => "host",
            Self::ScaleUp(_) => "scale-up",
            Self::Nic(_) => "nic",
            Self::Uplinks(_) => "uplinks",
            Self::Switch(_) => "switch",
        }
    }

    /// The host that it is, or is in.
    pub fn host(self, hosts: &Hosts, survey: Option<&Survey>) -> Option<HostId> {
        match self {
            Self::Host(host) | Self::ScaleUp(host) => Some(host),
            Self::Nic(rank) => {
                hosts.of_endpoint(survey?.topology().members.endpoint(DeviceId(rank)))
            }
            Self::Uplinks(_) | Self::Switch(_) => None,
        }
    }

    /// As in "the uplinks of leaf3".
    pub fn phrase(self, name: &str) -> String {
        match self {
            Self::Host(_) => format!("host {name}"),
            Self::ScaleUp(_) => format!("the scale-up links of {name}"),
            Self::Nic(_) => format!("the NIC of {name}"),
            Self::Uplinks(_) => format!("the uplinks of {name}"),
            Self::Switch(_) => format!("switch {name}"),
        }
    }

    /// Several for switches that share their traffic.
    pub fn names(self, hosts: &Hosts, survey: Option<&Survey>) -> Vec<String> {
        let devices = match (self, survey) {
            (Self::Host(host) | Self::ScaleUp(host), _) => {
                return vec![hosts.name(host).to_owned()];
            }
            (Self::Nic(rank), _) => &[DeviceId(rank)][..],
            (Self::Uplinks(nest), Some(survey)) => &survey.nesting[nest].top_switches,
            (Self::Switch(nest), Some(survey)) => &survey.nesting[nest].switches,
            (_, None) => &[],
        };
        let name = |&device| Some(survey?.topology().device_name(device));
        devices.iter().filter_map(name).collect()
    }
}

/// A part, and the bytes that pass it for each byte of a rank's buffer. Sorted, with each part once.
pub type Crossing = Vec<(Part, f64)>;

pub fn crossing(survey: &Survey, hosts: &Hosts, ranks: &[u32], loads: &Loads) -> Crossing {
    let members = &survey.topology().members;
    let host_of = |rank| hosts.of_endpoint(members.endpoint(DeviceId(rank)));
    let mut parts = Crossing::new();
    for host in ranks.iter().filter_map(|&rank| host_of(rank)) {
        parts.push((Part::Host(host), TO_BE_ALIVE));
    }
    for &(rank, load) in &loads.inside {
        parts.extend(host_of(rank).map(|host| (Part::ScaleUp(host), load)));
    }
    for &(id, load) in &loads.uplinks {
        let nest = &survey.nesting[id];
        if nest.tier.is_none() {
            parts.push((Part::Nic(survey.first_on_nic(id)), load));
            parts.extend(host_of(id).map(|host| (Part::Host(host), load)));
        } else if !nest.top_switches.is_empty() {
            parts.push((Part::Uplinks(id), load));
        }
        if let Some(parent) =
            nest.parent.filter(|&parent| !survey.nesting[parent].switches.is_empty())
        {
            parts.push((Part::Switch(parent), load));
        }
    }
    parts.sort_by_key(|&(part, _)| part);
    let sum = |same: &[(Part, f64)]| (same[0].0, same.iter().map(|(_, load)| load).sum());
    parts.chunk_by(|a, b| a.0 == b.0).map(sum).collect()
}
