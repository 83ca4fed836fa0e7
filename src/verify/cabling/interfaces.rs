//! Which of a system's planned ports an observed interface is.
//!
//! Like hosts may name their adapters in several styles, `mlx5_0` on one and `HCA-1` on the next.
//! Each style is matched on its own: by declared names, else by order, else by numbers.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::planned::{HostPort, Layout};
use crate::observe::cabling::Interface;
use crate::units::{natural_order, split_number};

/// Adapters of this family count from 1, and the kernel's own names from 0.
const COUNTS_FROM_ONE: &str = "HCA-";

#[derive(Default)]
pub struct Matching<'a> {
    /// Indices into the layout.
    pub ports: HashMap<Interface<'a>, usize>,
    /// The devices that were placed by their order, since the declaration names none.
    pub inferred: Vec<&'a str>,
    /// Those of `ports` that are in another style than the declaration, or than most hosts.
    pub aliases: BTreeSet<Interface<'a>>,
}

pub fn family(device: &str) -> &str {
    split_number(device).0
}

/// `hosts` has the interfaces that each of the system's hosts shows.
pub fn match_up<'a, 'h>(
    layout: &Layout,
    hosts: impl Iterator<Item = &'h Vec<Interface<'a>>>,
) -> Matching<'a>
where
    'a: 'h,
{
    let styles = styles(hosts);
    let declared: BTreeSet<_> = layout
        .ports
        .iter()
        .filter(|port| port.is_declared)
        .map(|port| declared_as(port).0)
        .collect();
    let is_declared =
        |seen: &Sightings| seen.keys().any(|interface| declared.contains(interface.0));
    let mut matching = Matching::default();
    for (nth, seen) in styles.iter().enumerate() {
        let is_main = is_declared(seen)
            || nth == 0 && declared.len() < layout.ports.len() && !styles.iter().any(is_declared);
        let own = match_style(layout, seen, is_main);
        match is_main {
            true => matching.inferred.extend(own.inferred),
            false => matching.aliases.extend(own.ports.keys()),
        }
        matching.ports.extend(own.ports);
    }
    match_by_numbers(layout, &styles, &mut matching);
    matching
}

/// How many hosts show each interface.
type Sightings<'a> = HashMap<Interface<'a>, usize>;

/// Families of names that share their hosts are one style. The commonest comes first.
fn styles<'a, 'h>(hosts: impl Iterator<Item = &'h Vec<Interface<'a>>>) -> Vec<Sightings<'a>>
where
    'a: 'h,
{
    let (mut seen, mut mixes) = (Sightings::new(), BTreeMap::<BTreeSet<&str>, usize>::new());
    for interfaces in hosts {
        interfaces.iter().for_each(|&interface| *seen.entry(interface).or_default() += 1);
        *mixes
            .entry(interfaces.iter().map(|interface| family(interface.0)).collect())
            .or_default() += 1;
    }
    let mut mixes = Vec::from_iter(mixes);
    mixes.sort_by_key(|(families, hosts)| (Reverse(*hosts), families.len()));
    let (mut style_of, mut styles) = (HashMap::new(), Vec::new());
    for (families, _) in mixes {
        let style = families
            .iter()
            .find_map(|family| style_of.get(family).copied())
            .unwrap_or(styles.len());
        styles.resize(styles.len().max(style + 1), Sightings::new());
        families.into_iter().for_each(|family| _ = style_of.entry(family).or_insert(style));
    }
    seen.into_iter().for_each(|(interface, hosts)| {
        _ = styles[style_of[family(interface.0)]].insert(interface, hosts)
    });
    styles
}

fn declared_as(port: &HostPort) -> Interface<'_> {
    let numbered =
        port.name.rsplit_once('/').and_then(|(device, port)| Some((device, port.parse().ok()?)));
    numbered.unwrap_or((&port.name, 1))
}

/// Takes `HCA-3` for `mlx5_2`, or the reverse, where too few of a style are seen to give an order.
fn match_by_numbers<'a>(layout: &Layout, styles: &[Sightings<'a>], matching: &mut Matching<'a>) {
    let position = |(device, port): Interface| {
        let counts_from_one = family(device) == COUNTS_FROM_ONE;
        Some((counts_from_one, split_number(device).1?.checked_sub(counts_from_one.into())?, port))
    };
    let declared = layout.ports.iter().enumerate().filter(|(_, port)| port.is_declared);
    let declared = declared.map(|(nth, port)| (declared_as(port), nth));
    let mut known = HashMap::new();
    for (interface, nth) in
        declared.chain(matching.ports.iter().map(|(&interface, &nth)| (interface, nth)))
    {
        known.entry(position(interface)).or_insert_with(BTreeSet::new).insert(nth);
    }
    for &interface in styles.iter().flat_map(HashMap::keys) {
        if let Some((counts_from_one, number, port)) = position(interface)
            && let Some(ports) =
                known.get(&Some((!counts_from_one, number, port))).filter(|ports| ports.len() == 1)
            && !matching.ports.contains_key(&interface)
        {
            matching.ports.extend(ports.first().map(|&nth| (interface, nth)));
            matching.aliases.insert(interface);
        }
    }
}

/// The main style takes the ports that have no declared name, and any other takes all.
fn match_style<'a>(layout: &Layout, seen: &Sightings<'a>, is_main: bool) -> Matching<'a> {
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
    common.sort_by_cached_key(|&(device, port)| (natural_order(device), port));
    let open: Vec<_> =
        layout.ports.iter().enumerate().filter(|(_, p)| !p.is_declared || !is_main).collect();

    // A management port is usually named unlike the rest: eno1 beside ens0np0, ens1np0, ...
    let stem = |interface: &Interface<'a>| interface.0.split(char::is_numeric).next();
    let families = common.chunk_by(|a, b| stem(a) == stem(b));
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
