//! Which of a system's planned ports an observed interface is.

use std::collections::HashMap;

use super::planned::{HostPort, Layout};

/// A device such as `mlx5_0` or `eth1`, and its port from 1.
pub type Interface<'a> = (&'a str, u32);

#[derive(Default)]
pub struct Matching<'a> {
    /// Indices into the layout.
    pub ports: HashMap<Interface<'a>, usize>,
    /// The devices that were placed by their order, since the declaration names none.
    pub inferred: Vec<&'a str>,
}

/// `seen` counts how often the system's hosts show each interface.
pub fn match_up<'a>(layout: &Layout, seen: &HashMap<Interface<'a>, usize>) -> Matching<'a> {
    let named: HashMap<&str, usize> =
        layout.ports.iter().enumerate().map(|(n, port)| (port.name.as_str(), n)).collect();
    let by_name = |&(device, port): &Interface| {
        let whole = named.get(device).filter(|_| port == 1);
        named.get(format!("{device}/{port}").as_str()).or(whole).copied()
    };
    let is_declared = |interface| by_name(interface).is_some_and(|n| layout.ports[n].is_declared);
    let (declared, others): (Vec<&Interface>, Vec<&Interface>) =
        seen.keys().partition(|seen| is_declared(seen));
    let mut matching = Matching::default();
    matching.ports.extend(declared.iter().filter_map(|&seen| Some((*seen, by_name(seen)?))));

    // What only a few hosts have is a stray, and must not shift the order.
    let commonest = others.iter().map(|other| seen[other]).max().unwrap_or(0);
    let mut common: Vec<Interface> =
        others.iter().filter(|other| seen[**other] * 4 > commonest).map(|other| **other).collect();
    common.sort_by_cached_key(|&(device, port)| (natural(device), port));
    let open: Vec<_> = layout.ports.iter().enumerate().filter(|(_, p)| !p.is_declared).collect();

    // A management port is usually named unlike the rest: eno1 beside ens0np0, ens1np0, ...
    let family = |interface: &Interface<'a>| interface.0.split(char::is_numeric).next();
    let families = common.chunk_by(|a, b| family(a) == family(b));
    if let [only] = families.filter(|family| family.len() == open.len()).collect::<Vec<_>>()[..] {
        common = only.to_vec();
    }

    let defaults = common.iter().filter(|common| by_name(common).is_some()).count();
    let has_eth0 = common.contains(&("eth0", 1));
    let counts_from_eth0 = has_eth0 && common.len() == open.len();
    if defaults == open.len()
        || (defaults + usize::from(has_eth0) == common.len() && !counts_from_eth0)
    {
        matching.ports.extend(others.iter().filter_map(|&seen| Some((*seen, by_name(seen)?))));
    } else if let Some(ports) = infer(&common, &open) {
        matching.inferred = common.iter().map(|interface| interface.0).collect();
        matching.inferred.dedup();
        matching.ports.extend(common.into_iter().zip(ports));
    }
    matching
}

/// A planned port for each of `seen`, which may be all of a host's, one fabric's or one plane's.
fn infer(seen: &[Interface], open: &[(usize, &HostPort)]) -> Option<Vec<usize>> {
    let fabrics = || open.chunk_by(|a, b| a.1.fabric == b.1.fabric);
    if let Some(ports) = [open].into_iter().chain(fabrics()).find(|p| p.len() == seen.len()) {
        return Some(ports.iter().map(|port| port.0).collect());
    }
    let ports = fabrics().next().filter(|ports| ports.len() > seen.len())?;
    let nics = ports.last()?.1.nic + 1;
    // With only some NICs in sight, their names do not tell which they are: a DGX has mlx5_0, 3, 4.
    if seen.len() < nics as usize {
        return None;
    }
    let port_of = |nic, port| ports.iter().find(|p| (p.1.nic, p.1.port + 1) == (nic, port));
    let stem = split_number(seen.first()?.0).0;
    let numbers: Option<Vec<u32>> = seen
        .iter()
        .map(|interface| Some(split_number(interface.0)).filter(|split| split.0 == stem)?.1)
        .collect();
    let numbered = numbers.as_deref().unwrap_or_default().iter().zip(seen);
    let found: Vec<_> = match numbers.iter().flatten().max() {
        Some(&last) if last < nics => numbered.map(|(&nic, seen)| port_of(nic, seen.1)).collect(),
        // Each port of a NIC is a device of its own.
        Some(&last) if (last as usize) < ports.len() => {
            numbered.map(|(&n, seen)| ports.get(n as usize).filter(|_| seen.1 == 1)).collect()
        }
        _ if seen.len() == nics as usize => {
            (0..).zip(seen).map(|(nic, seen)| port_of(nic, seen.1)).collect()
        }
        _ => return None,
    };
    found.into_iter().map(|port| Some(port?.0)).collect()
}

fn split_number(name: &str) -> (&str, Option<u32>) {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    (stem, name[stem.len()..].parse().ok())
}

/// Sorts `mlx5_2` ahead of `mlx5_10`.
fn natural(name: &str) -> Vec<(usize, &[u8])> {
    let parts = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    parts.map(|part| (if part[0].is_ascii_digit() { part.len() } else { 0 }, part)).collect()
}
