//! Two sets of dumps of one fabric. A device is known by its GUID, or else by its name.

use std::collections::BTreeMap;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};

use super::{Change, Drift, Kind};
use crate::diagnostic::{Diagnostic, words};
use crate::observe::cabling::{Cable, CableId, Dump, End, Network, NicId, Switch, SwitchId, Tool};
use crate::units::tally;

/// One of the two networks, with what its devices are in the other.
struct Side<'a> {
    network: &'a Network,
    other: &'a Network,
    switches: HashMap<SwitchId, SwitchId>,
    nics: HashMap<NicId, NicId>,
}

pub fn between_dumps(old: &[Dump], new: &[Dump]) -> Result<Drift, Diagnostic> {
    let (old, new) = (&Network::undeclared(old)?, &Network::undeclared(new)?);
    let mut changes = Vec::new();
    let nics = pair_nics(old, new, &mut changes);
    let mut old_side = Side { network: old, other: new, switches: HashMap::default(), nics };
    pair_switches(&mut old_side, &mut changes);
    let switches = reversed(&old_side.switches);
    let new_side = Side { network: new, other: old, switches, nics: reversed(&old_side.nics) };

    let [left, arrived] = pair_cables(&old_side, new, &mut changes);
    let old_only = old_side.report_gone(&left, |change| changes.push(change));
    let new_only = new_side.report_gone(&arrived, |change| changes.push(backwards(change)));
    let mut notes = [old.notes.clone(), new.notes.clone()].concat();
    for (uncovered, other_name) in [(old_only, "new"), (new_only, "old")] {
        if uncovered > 0 {
            let cables = words::count(uncovered, "cable");
            notes.push(format!("not compared: {cables} that the {other_name} dumps do not cover"));
        }
    }
    if old_only + new_only == (old.cables().count() + new.cables().count()) as u64 {
        let message = "the old dumps and the new have no cable that can be compared";
        return Err(Diagnostic::error("cabling::names", message)
            .help("give dumps of one fabric, or LLDP files of the same devices"));
    }
    Ok(Drift::new(changes, notes))
}

fn change(kind: Kind, subject: &str, old: &str, new: &str) -> Change {
    let [old, new] = [old, new].map(|value| Some(value.to_owned()));
    Change { kind, subject: subject.to_owned(), old, new }
}

/// What is gone on the way from the new dumps to the old is new.
fn backwards(gone: Change) -> Change {
    let kind = match gone.kind {
        Kind::SwitchGone => Kind::SwitchNew,
        Kind::HostGone => Kind::HostNew,
        _ => Kind::CableNew,
    };
    Change { kind, subject: gone.subject, old: None, new: gone.old }
}

fn reversed<I: Copy + Eq + Hash>(pairs: &HashMap<I, I>) -> HashMap<I, I> {
    pairs.iter().map(|(&old, &new)| (new, old)).collect()
}

/// Pairs old and new things that alone have one key, and have no partner yet. Gives the new pairs.
fn pair_by<I: Copy + Ord + Hash, K: Eq + Hash>(
    pairs: &mut HashMap<I, I>,
    keyed: [Vec<(K, I)>; 2],
) -> Vec<(I, I)> {
    let mut bearers = HashMap::<K, [Vec<I>; 2]>::default();
    for (side, things) in keyed.into_iter().enumerate() {
        for (key, thing) in things {
            bearers.entry(key).or_default()[side].push(thing);
        }
    }
    let taken: HashSet<I> = pairs.values().copied().collect();
    let mut found = Vec::new();
    for [old, new] in bearers.into_values() {
        if let (&[old], &[new]) = (&old[..], &new[..])
            && !pairs.contains_key(&old)
            && !taken.contains(&new)
        {
            found.push((old, new));
        }
    }
    found.sort_unstable();
    pairs.extend(found.iter().copied());
    found
}

fn pair_nics(old: &Network, new: &Network, changes: &mut Vec<Change>) -> HashMap<NicId, NicId> {
    let by_id = [old, new].map(|network| {
        let with_id = network.cabled_nics().filter(|&nic| !network[nic].id.is_empty());
        with_id.map(|nic| ((&network[nic].id, network[nic].interface.port), nic)).collect()
    });
    let by_name = [old, new].map(|network| {
        let key = |nic: NicId| match network[nic].host {
            Some(host) => (network[host].name.to_lowercase(), &network[nic].interface),
            // Without a GUID either, only its place tells it.
            None => (spell(network, &network[network[nic].cable].ends[1]), &network[nic].interface),
        };
        let has_key = |&nic: &NicId| network[nic].host.is_some() || network[nic].id.is_empty();
        network.cabled_nics().filter(has_key).map(|nic| (key(nic), nic)).collect()
    });
    let mut pairs = HashMap::default();
    // The ports of one adapter give one row.
    let mut reported = HashSet::default();
    for (was, is) in pair_by(&mut pairs, by_id) {
        let (was, is) = (&old[was], &new[is]);
        if was.description != is.description && reported.insert(&is.id) {
            changes.push(change(Kind::Renamed, &is.id, &was.description, &is.description));
        }
    }
    for (was, is) in pair_by(&mut pairs, by_name) {
        let (was, is) = (&old[was], &new[is]);
        if is_another_card(&was.id, &is.id) && reported.insert(&is.id) {
            changes.push(change(Kind::Replaced, &is.description, &was.id, &is.id));
        }
    }
    pairs
}

/// `ibnetdiscover -p` gives the GUID of an adapter's port, which on older cards follows the card's.
fn is_another_card(was: &str, is: &str) -> bool {
    const MOST_PORTS: u64 = 2;
    let guid = |id: &str| u64::from_str_radix(id.strip_prefix("H-")?, 16).ok();
    guid(was).zip(guid(is)).is_some_and(|(was, is)| was.abs_diff(is) > MOST_PORTS)
}

fn pair_switches(side: &mut Side, changes: &mut Vec<Change>) {
    let Side { network: old, other: new, .. } = *side;
    let has_guid = |switch: &Switch| matches!(switch.ports_in_use.first(), Some(port) if port.name().is_none());
    let keyed = |key: &dyn Fn(&Switch) -> Option<String>| {
        [old, new].map(|network| {
            let shown = network.switches.iter_enumerated().filter(|(_, switch)| switch.is_shown());
            shown.filter_map(|(id, switch)| Some((key(switch)?, id))).collect()
        })
    };
    // A chassis id is not in a device's own LLDP file, so it serves only where the name cannot.
    let id = |switch: &Switch| (has_guid(switch) || switch.shares_name).then(|| switch.id.clone());
    let name = |switch: &Switch| Some(switch.name.to_lowercase());
    for (was, is) in pair_by(&mut side.switches, keyed(&id)) {
        if old[was].name != new[is].name {
            changes.push(change(Kind::Renamed, &new[is].id, &old[was].name, &new[is].name));
        }
    }
    for (was, is) in pair_by(&mut side.switches, keyed(&name)) {
        if has_guid(&new[is]) && old[was].id != new[is].id {
            changes.push(change(Kind::Replaced, &new[is].name, &old[was].id, &new[is].id));
        }
    }
    for (was, is) in side.replaced_switches() {
        changes.push(change(Kind::Replaced, &new[is].name, &old[was].title(), &new[is].title()));
        side.switches.insert(was, is);
    }
}

fn spell(network: &Network, end: &End) -> String {
    network.socket(end).join(" ").trim_end().to_owned()
}

/// Reports the cables that have moved or changed their rate. Gives those that only the old network
/// has, and those that only the new one has.
fn pair_cables(old: &Side, new: &Network, changes: &mut Vec<Change>) -> [Vec<CableId>; 2] {
    let mut cable_at = HashMap::<&End, CableId>::default();
    for (id, cable) in new.cables() {
        cable_at.extend(cable.ends.iter().map(|end| (end, id)));
    }
    let new_cable = |end: &End| cable_at.get(&old.in_other(end)?).copied();
    let mut is_paired = new.by_cable(false);
    let mut left = Vec::new();
    for (id, cable) in old.network.cables() {
        match cable.ends.each_ref().map(new_cable) {
            [Some(first), Some(second)] if first == second => {
                is_paired[first] = true;
                changes.extend(rate_change(new, cable, &new[first]));
            }
            _ => left.push(id),
        }
    }
    // A host's end is tried first, since it is the switch's end that gets moved.
    for side in 0..2 {
        left.retain(|&id| {
            let was = &old.network[id];
            let Some(is) = new_cable(&was.ends[side]).filter(|&is| !is_paired[is]) else {
                return true;
            };
            is_paired[is] = true;
            let is = &new[is];
            let far =
                &is.ends[usize::from(old.in_other(&was.ends[side]).as_ref() == Some(&is.ends[0]))];
            let [staying, moved] = [side, 1 - side].map(|side| spell(old.network, &was.ends[side]));
            changes.push(change(Kind::CableMoved, &staying, &moved, &spell(new, far)));
            changes.extend(rate_change(new, was, is));
            false
        });
    }
    [left, new.cables().map(|(id, _)| id).filter(|&id| !is_paired[id]).collect()]
}

fn rate_change(new: &Network, was: &Cable, is: &Cable) -> Option<Change> {
    let (before, after) = was.rate.zip(is.rate).filter(|(before, after)| before != after)?;
    let kind = if after < before { Kind::CableSlower } else { Kind::CableFaster };
    let subject = is.ends.each_ref().map(|end| spell(new, end)).join(" - ");
    Some(change(kind, &subject, &before.to_string(), &after.to_string()))
}

impl Side<'_> {
    fn in_other(&self, end: &End) -> Option<End> {
        Some(match end {
            End::Nic(nic) => End::Nic(*self.nics.get(nic)?),
            End::Switch(switch, port) => End::Switch(*self.switches.get(switch)?, port.clone()),
        })
    }

    /// Old and new switches that neither id nor name pairs, of which the new has most of its cables
    /// where the old had them.
    fn replaced_switches(&self) -> BTreeMap<SwitchId, SwitchId> {
        let both_ways = |(_, cable): (_, &Cable)| {
            let [a, b] = cable.ends.clone();
            [(a.switch(), b.clone()), (b.switch(), a)]
        };
        let mut gone_from = HashMap::default();
        for (switch, far) in self.network.cables().flat_map(both_ways) {
            if let Some(gone) = switch.filter(|switch| !self.switches.contains_key(switch)) {
                gone_from.extend(self.in_other(&far).map(|far| (far, gone)));
            }
        }
        // By new switch: the old one that each of its cables led to.
        let paired: HashSet<_> = self.switches.values().collect();
        let mut before = BTreeMap::<SwitchId, Vec<Option<SwitchId>>>::new();
        for (switch, far) in self.other.cables().flat_map(both_ways) {
            if let Some(arrived) = switch.filter(|switch| !paired.contains(switch)) {
                before.entry(arrived).or_default().push(gone_from.get(&far).copied());
            }
        }
        let mut replaced = BTreeMap::new();
        for (is, cables) in before {
            for (was, count) in tally(cables.iter().flatten().copied()) {
                if 2 * count as usize > cables.len() {
                    replaced.entry(was).or_insert(is);
                }
            }
        }
        replaced
    }

    /// Reports cables that `other` lacks, as those of a whole switch or host if it lacks that too.
    /// Gives the number of those that it says nothing about.
    fn report_gone(&self, cables: &[CableId], mut report: impl FnMut(Change)) -> u64 {
        let Self { network, other, .. } = *self;
        let hosts: HashMap<_, _> =
            other.hosts.iter().map(|host| (host.name.to_lowercase(), host)).collect();
        let other_host = |end: &End| hosts.get(&network[network.host_of(end)?].name.to_lowercase());
        let is_witness = |end: &End| match end.switch() {
            Some(switch) => {
                self.switches.get(&switch).is_some_and(|&it| other[it].listed_by.is_some())
            }
            None => other_host(end).is_some_and(|host| host.is_listed),
        };
        let witnessed =
            cables.iter().map(|&id| &network[id].ends).filter(|ends| ends.iter().any(is_witness));
        let mut vanished: HashSet<SwitchId> = witnessed.flatten().filter_map(End::switch).collect();
        vanished.retain(|switch| !self.switches.contains_key(switch));
        // Discovery would have gone on through them, so what only they lead to is gone with them.
        let mut reached = Vec::from_iter(vanished.iter().copied());
        while let Some(switch) = reached.pop() {
            for trunk in &network[switch].trunks {
                if network[trunk.cable].tool == Tool::Infiniband
                    && !self.switches.contains_key(&trunk.far)
                    && vanished.insert(trunk.far)
                {
                    reached.push(trunk.far);
                }
            }
        }

        let gone = |kind, subject, value| Change { kind, subject, old: Some(value), new: None };
        let mut devices = BTreeMap::<(Kind, String), u64>::new();
        let mut uncovered = 0;
        for ends in cables.iter().map(|&id| &network[id].ends) {
            let mut switches = ends.iter().filter_map(End::switch);
            if let Some(switch) = switches.find(|switch| vanished.contains(switch)) {
                *devices.entry((Kind::SwitchGone, network[switch].title())).or_default() += 1;
            } else if !ends.iter().any(is_witness) {
                uncovered += 1;
            } else if let Some(host) = network.host_of(&ends[0])
                && other_host(&ends[0]).is_none_or(|host| host.nics.is_empty())
            {
                *devices.entry((Kind::HostGone, network[host].name.clone())).or_default() += 1;
            } else {
                report(gone(Kind::CableGone, spell(network, &ends[0]), spell(network, &ends[1])));
            }
        }
        for ((kind, subject), cables) in devices {
            report(gone(kind, subject, words::count(cables, "cable")));
        }
        uncovered
    }
}
