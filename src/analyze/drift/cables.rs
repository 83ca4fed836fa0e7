//! Two sets of dumps of one fabric. A device is known by its GUID, or else by its name.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::{Change, Drift, Kind};
use crate::diagnostic::{Diagnostic, words};
use crate::observe::cabling::{
    DeviceKind, Dump, Network, Plug, PortId, Wire, both_ways, short_name, with_whole_switches,
};
use crate::units::tally;

/// A device, by its number in the old network or by one past those, and a port.
type Socket<'a> = (usize, &'a PortId);

struct Side<'a> {
    network: &'a Network<'a>,
    /// By node: the number that both sides give it.
    numbers: Vec<usize>,
    /// By that number.
    nodes: HashMap<usize, usize>,
    wire_at: HashMap<Socket<'a>, usize>,
    /// Those with a cable.
    hosts: HashSet<String>,
}

pub fn between_dumps(old: Vec<Dump>, new: Vec<Dump>) -> Result<Drift, Diagnostic> {
    let (old, new) = (with_whole_switches(old)?, with_whole_switches(new)?);
    let [old, new] = [&old, &new].map(|dumps| Network::new(dumps, |_| None));
    let (mut changes, mut notes) = (Vec::new(), [old.notes.clone(), new.notes.clone()].concat());
    let numbers = pair_devices(&old, &new, &mut changes);
    let (old, new) =
        (Side::new(&old, Vec::from_iter(0..old.nodes.len())), Side::new(&new, numbers));

    let mut arrived: HashSet<usize> = (0..new.network.wires.len()).collect();
    let mut left = Vec::new();
    for wire in &old.network.wires {
        let [near, far] = old.sockets(wire);
        match new.wire_at.get(&near).filter(|&nth| new.wire_at.get(&far) == Some(nth)) {
            Some(nth) => {
                arrived.remove(nth);
                changes.extend(rate_change(&new, wire, &new.network.wires[*nth]));
            }
            None => left.push(wire),
        }
    }
    // A host's end is tried first, since it is the switch's end that gets moved.
    for side in 0..2 {
        left.retain(|wire| {
            let Some(&nth) =
                new.wire_at.get(&old.sockets(wire)[side]).filter(|nth| arrived.remove(nth))
            else {
                return true;
            };
            let (plugs, now) = (old.plugs(wire), &new.network.wires[nth]);
            let far = new.plugs(now)[usize::from(new.sockets(now)[0] == old.sockets(wire)[side])];
            let (subject, was, is) = (
                old.network.socket(plugs[side]),
                old.network.socket(plugs[1 - side]),
                new.network.socket(far),
            );
            changes.push(Change { kind: Kind::CableMoved, subject, old: Some(was), new: Some(is) });
            changes.extend(rate_change(&new, wire, now));
            false
        });
    }
    let arrived = (0..new.network.wires.len())
        .filter(|nth| arrived.contains(nth))
        .map(|nth| &new.network.wires[nth]);
    let gone = old.only_here(
        left.into_iter(),
        &new,
        [Kind::SwitchGone, Kind::HostGone, Kind::CableGone],
        &mut changes,
    );
    let mut added = Vec::new();
    let came =
        new.only_here(arrived, &old, [Kind::SwitchNew, Kind::HostNew, Kind::CableNew], &mut added);
    changes.extend(added.into_iter().map(|change| Change { old: None, new: change.old, ..change }));
    if gone + came == (old.network.wires.len() + new.network.wires.len()) as u64 {
        let message = "the old dumps and the new have no cable that can be compared";
        return Err(Diagnostic::error("cabling::names", message)
            .help("give dumps of one fabric, or LLDP files of the same devices"));
    }
    for (count, side) in [(gone, "new"), (came, "old")].into_iter().filter(|own| own.0 > 0) {
        notes.push(format!(
            "not compared: {} that the {side} dumps do not cover",
            words::count(count, "cable")
        ));
    }
    Ok(Drift::new(changes, notes))
}

/// By new node: its number.
fn pair_devices(old: &Network, new: &Network, changes: &mut Vec<Change>) -> Vec<usize> {
    let mut numbers: Vec<Option<usize>> = vec![None; new.nodes.len()];
    let mut is_taken = vec![false; old.nodes.len()];
    for by_id in [true, false] {
        let keys = |network: &Network| {
            let mut keys = HashMap::<String, Vec<usize>>::default();
            for (nth, node) in network.nodes.iter().enumerate() {
                // LLDP's ids are not in a device's own file.
                let key = match (node.device.kind, by_id) {
                    (DeviceKind::Chassis { .. }, true) if !node.shares_name => continue,
                    (_, true) => &node.device.id,
                    (DeviceKind::Chassis { .. }, false) => short_name(&node.device.name),
                    (_, false) if node.device.is_nameless() => continue,
                    (_, false) => &node.device.name,
                };
                keys.entry(key.to_lowercase()).or_default().push(nth);
            }
            keys
        };
        let (before, after) = (keys(old), keys(new));
        for (key, nodes) in &after {
            if let (Some(&[was]), &[is]) = (before.get(key).map(Vec::as_slice), &nodes[..])
                && !is_taken[was]
                && numbers[is].is_none()
            {
                (is_taken[was], numbers[is]) = (true, Some(was));
                let [was, is] = [old.nodes[was].device, new.nodes[is].device];
                let change = |kind, subject: &String, old: &String, new: &String| {
                    let differs = old != new && !matches!(is.kind, DeviceKind::Chassis { .. });
                    differs.then(|| Change {
                        kind,
                        subject: subject.clone(),
                        old: Some(old.clone()),
                        new: Some(new.clone()),
                    })
                };
                changes
                    .extend(change(Kind::Renamed, &is.id, &was.name, &is.name).filter(|_| by_id));
                changes.extend(
                    change(Kind::Replaced, &is.name, &was.id, &is.id)
                        .filter(|_| !by_id && !is_same_card(&was.id, &is.id)),
                );
            }
        }
    }
    for (was, is) in replaced_switches(old, new, &numbers, &is_taken) {
        numbers[is] = Some(was);
        let [was, is] = [&old.nodes[was], &new.nodes[is]];
        let (old, new) = (Some(was.title()), Some(is.title()));
        changes.push(Change { kind: Kind::Replaced, subject: is.device.name.clone(), old, new });
    }
    numbers
        .into_iter()
        .enumerate()
        .map(|(nth, number)| number.unwrap_or(old.nodes.len() + nth))
        .collect()
}

/// Old and new switches that neither id nor name pairs, of which the new has most of its cables where
/// the old had them.
fn replaced_switches(
    old: &Network,
    new: &Network,
    numbers: &[Option<usize>],
    is_taken: &[bool],
) -> Vec<(usize, usize)> {
    let old_ends = old.wires.iter().flat_map(|wire| both_ways(wire.ends));
    let gone_from: HashMap<Socket, usize> = old_ends
        .filter(|[own, _]| old.nodes[own.node].is_switch && !is_taken[own.node])
        .map(|[own, far]| ((far.node, far.port), own.node))
        .collect();
    // By new switch: the old one that each of its cables led to.
    let mut before = BTreeMap::<usize, Vec<Option<usize>>>::new();
    for [own, far] in new.wires.iter().flat_map(|wire| both_ways(wire.ends)) {
        if new.nodes[own.node].is_switch && numbers[own.node].is_none() {
            let was = numbers[far.node].and_then(|node| gone_from.get(&(node, far.port)).copied());
            before.entry(own.node).or_default().push(was);
        }
    }
    let mut paired = HashSet::default();
    let pair = |(is, cables): (usize, Vec<Option<usize>>)| {
        let has_most = |&(_, count): &(usize, u32)| 2 * count as usize > cables.len();
        let (was, _) = tally(cables.iter().flatten().copied()).into_iter().find(has_most)?;
        paired.insert(was).then_some((was, is))
    };
    before.into_iter().filter_map(pair).collect()
}

/// `ibnetdiscover -p` gives the GUID of an adapter's port, which on older cards follows its own.
fn is_same_card(was: &str, is: &str) -> bool {
    let guid = |id: &str| u64::from_str_radix(id.strip_prefix("H-")?, 16).ok();
    guid(was).zip(guid(is)).is_some_and(|(was, is)| was.abs_diff(is) <= 2)
}

fn rate_change(new: &Side, was: &Wire, is: &Wire) -> Option<Change> {
    let (before, after) = was.rate.zip(is.rate).filter(|(before, after)| before != after)?;
    let kind = if after < before { Kind::CableSlower } else { Kind::CableFaster };
    let subject = new.plugs(is).map(|plug| new.network.socket(plug)).join(" - ");
    Some(Change { kind, subject, old: Some(before.to_string()), new: Some(after.to_string()) })
}

impl<'a> Side<'a> {
    fn new(network: &'a Network<'a>, numbers: Vec<usize>) -> Self {
        let nodes = numbers.iter().copied().zip(0..).collect();
        let mut side = Self {
            network,
            numbers,
            nodes,
            wire_at: HashMap::default(),
            hosts: HashSet::default(),
        };
        for (nth, wire) in network.wires.iter().enumerate() {
            side.wire_at.extend(side.sockets(wire).map(|socket| (socket, nth)));
            side.hosts.extend(
                side.host(wire.ends[0])
                    .into_iter()
                    .chain(side.host(wire.ends[1]))
                    .map(str::to_lowercase)
                    .collect::<Vec<_>>(),
            );
        }
        side
    }

    /// A host's end first.
    fn plugs(&self, wire: &Wire<'a>) -> [Plug<'a>; 2] {
        let mut plugs = wire.ends;
        plugs.sort_by_key(|plug| {
            (self.network.nodes[plug.node].is_switch, &plug.device.name, plug.port)
        });
        plugs
    }

    fn sockets(&self, wire: &Wire<'a>) -> [Socket<'a>; 2] {
        self.plugs(wire).map(|plug| (self.numbers[plug.node], plug.port))
    }

    fn host(&self, plug: Plug<'a>) -> Option<&'a str> {
        let is_host = !self.network.nodes[plug.node].is_switch && !plug.device.is_nameless();
        is_host.then(|| short_name(plug.device.host_and_adapter().0))
    }

    /// Reports cables that `other` lacks, as those of a whole switch or host if it lacks that too.
    /// Gives the number of those that it says nothing about.
    fn only_here<'w>(
        &self,
        wires: impl Iterator<Item = &'w Wire<'a>>,
        other: &Side,
        [switch, host, cable]: [Kind; 3],
        changes: &mut Vec<Change>,
    ) -> u64
    where
        'a: 'w,
    {
        let there = |plug: &Plug| {
            other.nodes.get(&self.numbers[plug.node]).map(|&node| &other.network.nodes[node])
        };
        let is_witness = |plug: &Plug| there(plug).is_some_and(|node| node.listed_by.is_some());
        let wires: Vec<_> = wires.collect();
        let vanished = wires
            .iter()
            .filter(|wire| wire.ends.iter().any(is_witness))
            .flat_map(|wire| &wire.ends);
        let vanished: HashSet<usize> = vanished
            .filter(|plug| self.network.nodes[plug.node].is_switch && there(plug).is_none())
            .map(|plug| plug.node)
            .collect();
        let (mut devices, mut uncovered) = (BTreeMap::<(Kind, String), u64>::new(), 0);
        for wire in wires {
            let plugs = self.plugs(wire);
            let absent_host =
                self.host(plugs[0]).filter(|name| !other.hosts.contains(&name.to_lowercase()));
            match (plugs.iter().find(|plug| vanished.contains(&plug.node)), absent_host) {
                (Some(plug), _) => {
                    *devices.entry((switch, self.network.nodes[plug.node].title())).or_default() +=
                        1
                }
                _ if !plugs.iter().any(is_witness) => uncovered += 1,
                (_, Some(name)) => *devices.entry((host, name.to_owned())).or_default() += 1,
                _ => {
                    let [subject, far] = plugs.map(|plug| self.network.socket(plug));
                    changes.push(Change { kind: cable, subject, old: Some(far), new: None });
                }
            }
        }
        let change = |((kind, subject), cables): (_, u64)| Change {
            kind,
            subject,
            old: Some(words::count(cables, "cable")),
            new: None,
        };
        changes.extend(devices.into_iter().map(change));
        uncovered
    }
}
