//! Which of a system's planned ports an observed interface is.
//!
//! Suppose that a system declares `mlx5_[0,3]`. Twenty hosts show `mlx5_0` and `mlx5_3`, five show
//! `qib0` and `qib1`, and one shows only `HCA-4`. Those are three *styles*, and each is matched on its
//! own. The first goes by the declared names. The second has as many names as the system has ports,
//! and goes by their order. The third goes by its number, as `mlx5_3`. The last two are *aliases*.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::planned::{HostPort, Layout};
use crate::observe::cabling::Interface;

/// A name that the commonest outnumbers so many times is a stray, and must not shift the order.
const STRAY_FACTOR: usize = 4;

#[derive(Default)]
pub struct Matching<'a> {
    /// Indices into the layout.
    pub ports: BTreeMap<&'a Interface, usize>,
    /// The devices that were placed by their order, since the declaration names none.
    pub inferred: Vec<&'a str>,
    /// Those of `ports` that are in another style than the declaration, or than most hosts.
    pub aliases: BTreeSet<&'a Interface>,
}

/// How many hosts show each interface.
type Style<'a> = HashMap<&'a Interface, usize>;

/// `hosts` has the interfaces that each of the system's hosts shows.
pub fn match_up<'a>(layout: &Layout, hosts: &[Vec<&'a Interface>]) -> Matching<'a> {
    let mut declared = BTreeMap::new();
    for port in layout.ports.iter().filter(|port| port.is_declared) {
        declared.insert(Interface::from_declared(&port.name), port.index);
    }
    let devices: BTreeSet<_> = declared.keys().map(|interface| &interface.device).collect();
    let is_declared =
        |style: &Style| style.keys().any(|interface| devices.contains(&interface.device));
    let styles = styles(hosts);
    let commonest_is_main = declared.len() < layout.ports.len() && !styles.iter().any(is_declared);
    let mut matching = Matching::default();
    for (nth, style) in styles.iter().enumerate() {
        let is_main = is_declared(style) || nth == 0 && commonest_is_main;
        let of_style = match_style(layout, style, is_main);
        if is_main {
            matching.inferred.extend(of_style.inferred);
        } else {
            matching.aliases.extend(of_style.ports.keys());
        }
        matching.ports.extend(of_style.ports);
    }
    match_by_numbers(&declared, &styles, &mut matching);
    matching
}

/// Families of names that share their hosts are one style. The commonest comes first.
fn styles<'a>(hosts: &[Vec<&'a Interface>]) -> Vec<Style<'a>> {
    let mut hosts_with = HashMap::<BTreeSet<&str>, usize>::default();
    for interfaces in hosts {
        let families = interfaces.iter().map(|interface| interface.family());
        *hosts_with.entry(families.collect()).or_default() += 1;
    }
    let mut mixes = Vec::from_iter(hosts_with);
    mixes.sort_by_cached_key(|(mix, hosts)| (Reverse(*hosts), mix.len(), mix.clone()));
    let mut style_of = HashMap::default();
    let mut styles = Vec::new();
    for (families, _) in mixes {
        let known = families.iter().find_map(|family| style_of.get(family).copied());
        let style = known.unwrap_or_else(|| {
            styles.push(Style::default());
            styles.len() - 1
        });
        for family in families {
            style_of.entry(family).or_insert(style);
        }
    }
    for &interface in hosts.iter().flatten() {
        *styles[style_of[interface.family()]].entry(interface).or_default() += 1;
    }
    styles
}

/// Takes `HCA-3` for `mlx5_2`, or the reverse, where too few of a style are seen to give an order.
fn match_by_numbers<'a>(
    declared: &BTreeMap<Interface, usize>,
    styles: &[Style<'a>],
    matching: &mut Matching<'a>,
) {
    let mut known = HashMap::<_, BTreeSet<usize>>::default();
    let matched = matching.ports.iter().map(|(&seen, index)| (seen, index));
    for (interface, &index) in declared.iter().chain(matched) {
        let number = (interface.counts_from_one(), interface.position(), interface.port);
        known.entry(number).or_default().insert(index);
    }
    for &interface in styles.iter().flat_map(Style::keys) {
        let in_other_family = (!interface.counts_from_one(), interface.position(), interface.port);
        if interface.position().is_some()
            && !matching.ports.contains_key(interface)
            && let Some(ports) = known.get(&in_other_family)
            && ports.len() == 1
        {
            matching.ports.extend(ports.first().map(|&index| (interface, index)));
            matching.aliases.insert(interface);
        }
    }
}

/// The main style takes the ports that have no declared name, and any other takes all.
fn match_style<'a>(layout: &Layout, style: &Style<'a>, is_main: bool) -> Matching<'a> {
    let named: HashMap<_, _> = layout
        .ports
        .iter()
        .map(|port| (Interface::from_declared(&port.name), port.index))
        .collect();
    let open: Vec<_> = layout.ports.iter().filter(|port| !port.is_declared || !is_main).collect();
    let by_name = |interface: &Interface| {
        let whole = || named.get(&Interface::from_declared(&interface.as_declared()));
        named.get(interface).or_else(whole).copied()
    };
    let mut matching = Matching::default();
    let mut undeclared = Vec::new();
    for &interface in style.keys() {
        if let Some(index) = by_name(interface)
            && layout.ports[index].is_declared
        {
            matching.ports.insert(interface, index);
        } else {
            undeclared.push(interface);
        }
    }

    let common = common_names(style, &undeclared, open.len());
    let defaults = common.iter().filter(|interface| by_name(interface).is_some()).count();
    if has_default_names(&common, defaults, open.len()) {
        matching.ports.extend(undeclared.iter().filter_map(|&seen| Some((seen, by_name(seen)?))));
    } else if let Some(ports) = by_order(&common, &open) {
        matching.inferred = common.iter().map(|interface| &*interface.device).collect();
        matching.inferred.dedup();
        matching.ports.extend(common.into_iter().zip(ports));
    }
    matching
}

/// The default names are eth1, eth2, ..., beside an eth0 for management. `defaults` is how many of
/// `names` have one.
fn has_default_names(names: &[&Interface], defaults: usize, ports: usize) -> bool {
    let has_eth0 = names.iter().any(|interface| &*interface.device == "eth0");
    let counts_from_eth0 = has_eth0 && names.len() == ports;
    let are_all_default = defaults + usize::from(has_eth0) == names.len() && !counts_from_eth0;
    defaults == ports || are_all_default
}

/// In order, without strays. Of `eno1`, `ens0np0` and `ens1np0` for two ports, it also leaves out the
/// first: a management port is usually named unlike the rest.
fn common_names<'a>(style: &Style, names: &[&'a Interface], ports: usize) -> Vec<&'a Interface> {
    let commonest = names.iter().map(|name| style[name]).max().unwrap_or(0);
    let mut common: Vec<_> =
        names.iter().copied().filter(|name| style[name] * STRAY_FACTOR > commonest).collect();
    common.sort_by_cached_key(|interface| interface.order());
    let stem = |interface: &'a Interface| interface.device.split(char::is_numeric).next();
    let fitting: Vec<_> =
        common.chunk_by(|a, b| stem(a) == stem(b)).filter(|alike| alike.len() == ports).collect();
    if let [only] = fitting[..] { only.to_vec() } else { common }
}

/// A planned port for each of `seen`, which may be all of a host's, one fabric's or one plane's.
fn by_order(seen: &[&Interface], open: &[&HostPort]) -> Option<Vec<usize>> {
    let fabrics: Vec<_> = open.chunk_by(|a, b| a.fabric == b.fabric).collect();
    let mut choices = [&open].into_iter().chain(&fabrics);
    if let Some(ports) = choices.find(|ports| ports.len() == seen.len()) {
        return Some(ports.iter().map(|open| open.index).collect());
    }
    let ports = fabrics.first().filter(|ports| ports.len() > seen.len())?;
    in_one_plane(seen, ports)
}

/// The dump of one plane shows one port of each NIC.
fn in_one_plane(seen: &[&Interface], ports: &[&HostPort]) -> Option<Vec<usize>> {
    let nics = ports.last()?.nic + 1;
    // With only some NICs in sight, their names do not tell which they are: a DGX has mlx5_0, 3, 4.
    if seen.len() < nics as usize {
        return None;
    }
    let port_of = |nic: u32, interface: &Interface| {
        ports.iter().find(|open| open.nic == nic && open.port + 1 == interface.port)
    };
    let is_one_family = seen.iter().all(|interface| interface.family() == seen[0].family());
    let numbers: Option<Vec<u32>> = seen.iter().map(|interface| interface.position()).collect();
    let last = if is_one_family { numbers.iter().flatten().max() } else { None };
    let mut found = Vec::new();
    for (nth, interface) in (0..).zip(seen) {
        let open = match last {
            Some(&last) if last < nics => port_of(interface.position()?, interface),
            // Each port of a NIC is a device of its own.
            Some(&last) if (last as usize) < ports.len() && interface.port == 1 => {
                ports.get(interface.position()? as usize)
            }
            _ if seen.len() == nics as usize => port_of(nth, interface),
            _ => None,
        };
        found.push(open?.index);
    }
    Some(found)
}
