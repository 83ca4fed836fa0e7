//! Which installed cables stay, move, go or are new. A cable is known by the port at its lower end.
//!
//! Each old switch and host is set beside the new one that it matches, and their cables are walked
//! in the order of their ports. No list of all cables is held, so this works at any size.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::Serialize;

use super::matching::{Hosts, Matching};
use crate::model::Role;
use crate::topology::{Cable, DeviceId, Endpoint, Link, Plug, Port, PortId, Topology, View};

const MOST_SORTED: u64 = 1 << 14;

#[derive(Serialize, Default, Clone, PartialEq)]
pub struct Recabling {
    pub fabric: String,
    pub tier: String,
    pub kept: u64,
    /// The upper end goes to another port of the same switch, or to another switch.
    pub moved_port: u64,
    pub moved_switch: u64,
    /// Those that must change switch even if the ports are chosen freely.
    pub fewest_moves: u64,
    pub removed: u64,
    pub added: u64,
    /// Of those that stay or move, the ones that change speed, and latency or error rate.
    pub speed_changed: u64,
    pub quality_changed: u64,
    /// Perhaps only the first of them.
    pub moves: Vec<Move>,
    /// One of those whose latency or error rate changes.
    pub quality_example: Option<Move>,
}

#[derive(Serialize, Clone, PartialEq)]
pub struct Move {
    pub end: String,
    pub from: String,
    pub to: String,
}

impl Recabling {
    pub fn moved(&self) -> u64 {
        self.moved_port + self.moved_switch
    }

    pub fn is_change(&self) -> bool {
        self.moved() + self.removed + self.added + self.speed_changed + self.quality_changed > 0
    }
}

/// A switch by its number, or a host by its place in the cluster.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Unit {
    Switch(u32),
    Host(u32),
}

/// A port of a unit. A NIC's ports count through the host, and an accelerator's only that chip.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Socket {
    chip: u32,
    port: Port,
}

/// One of the two designs' fabrics.
struct Side<'a> {
    topology: &'a Topology,
    /// By run: the place of its first host.
    first_places: Vec<u32>,
    /// By tier: its row of the result.
    rows: Vec<usize>,
}

impl Side<'_> {
    fn locate(&self, id: PortId) -> (Unit, Socket) {
        let host = |at: Endpoint| Unit::Host(self.first_places[at.run] + at.host);
        let (unit, chip) = match self.topology.plug(id) {
            Plug::Nic(at) => (host(at), 0),
            Plug::Chip(at) => (host(at), at.local),
            Plug::Switch(number) => (Unit::Switch(number), 0),
        };
        (unit, Socket { chip, port: id.port })
    }

    fn units(&self) -> impl Iterator<Item = Unit> {
        let runs = self.topology.members.runs.iter().zip(&self.first_places);
        let hosts = runs.filter(|(run, _)| !run.is(Role::Empty));
        let hosts = hosts.flat_map(|(run, &first)| first..first + run.count());
        (0..self.topology.switches()).map(Unit::Switch).chain(hosts.map(Unit::Host))
    }

    /// `None` for a host that is not on this fabric.
    fn device(&self, unit: Unit) -> Option<DeviceId> {
        match unit {
            Unit::Switch(number) => Some(self.topology.switch_id(number)),
            Unit::Host(place) => {
                let run =
                    self.first_places.partition_point(|&first| first <= place).checked_sub(1)?;
                let hosts = &self.topology.members.runs[run];
                let host = place - self.first_places[run];
                (host < hosts.count() && !hosts.is(Role::Empty))
                    .then(|| self.topology.host(run, host).id)
            }
        }
    }

    /// The cables of `links`, which start at one unit, in the order of their sockets there.
    fn cables<'s>(&'s self, links: &'s [Link]) -> Box<dyn Iterator<Item = (Socket, Cable)> + 's> {
        let cables =
            links.iter().flat_map(|link| (0..link.cables).map(|n| self.topology.cable(link, n)));
        let cables = cables.map(|cable| (self.locate(cable.ends[0]).1, cable));
        // Only a huge switch is not sorted: like links with lanes in order have their ports in order.
        let count: u64 = links.iter().map(|link| u64::from(link.cables)).sum();
        let are_alike =
            links.iter().all(|link| (link.class, link.rate) == (links[0].class, links[0].rate));
        if count > MOST_SORTED && are_alike && links.is_sorted_by_key(|link| link.from_lane) {
            return Box::new(cables);
        }
        let mut sorted = Vec::with_capacity(count as usize);
        // `for_each` runs a `flat_map` as nested loops, which `collect` and `for` do not.
        cables.for_each(|cable| sorted.push(cable));
        sorted.sort_by_key(|&(socket, _)| socket);
        Box::new(sorted.into_iter())
    }

    /// Ports count from 1 here, as on a front panel.
    fn describe(&self, PortId { device, port }: PortId) -> String {
        let leg = port.leg.map_or(String::new(), |leg| format!(" leg {leg}"));
        format!("{} port {}{leg}", self.topology.device_name(device), port.number + 1)
    }
}

/// Compares one fabric before and after, by tier, naming up to `most_moves` moves in each.
pub fn compare(
    fabrics: [Option<&Topology>; 2],
    hosts: &Hosts,
    switches: Option<&Matching>,
    most_moves: usize,
) -> Vec<Recabling> {
    let mut rows = IndexMap::new();
    let mut side = |topology: Option<_>, places: &super::matching::Places| {
        let topology: &Topology = topology?;
        let row = |tier: &crate::topology::Tier| {
            let (fabric, tier) = (topology.name.clone(), tier.name.clone());
            let entry = rows.entry(tier.clone());
            let index = entry.index();
            entry.or_insert(Recabling { fabric, tier, ..Recabling::default() });
            index
        };
        let first_places = places.starts_of_runs(topology);
        Some(Side { topology, first_places, rows: topology.tiers().iter().map(row).collect() })
    };
    let (old, new) = (side(fabrics[0], &hosts.old), side(fabrics[1], &hosts.new));
    let mut rows: Vec<Recabling> = rows.into_values().collect();
    // Every cable goes or is new, until the comparison finds that it stays or moves.
    old.iter().for_each(|old| count_cables(old, |row, cables| rows[row].removed += cables));
    new.iter().for_each(|new| count_cables(new, |row, cables| rows[row].added += cables));
    if let (Some(old), Some(new), Some(switches)) = (&old, &new, switches) {
        Comparison { old, new, hosts, switches, most_moves, rows: &mut rows }.run();
    }
    rows
}

fn count_cables(side: &Side, mut add: impl FnMut(usize, u64)) {
    let mut stream = side.topology.stream(View::Installed).folded();
    while let Some(step) = stream.next_device() {
        for link in step.links {
            let row = side.topology.tier_of(link).map_or(0, |tier| side.rows[tier]);
            add(row, u64::from(link.cables) * u64::from(step.copies));
        }
    }
}

struct Comparison<'a> {
    old: &'a Side<'a>,
    new: &'a Side<'a>,
    hosts: &'a Hosts<'a>,
    switches: &'a Matching,
    most_moves: usize,
    rows: &'a mut [Recabling],
}

/// For each row and upper unit: the cables of one lower unit that leave it, less those that come.
/// `None` stands for the old units that are gone.
type Balances = BTreeMap<(usize, Option<Unit>), i64>;

impl Comparison<'_> {
    fn counterpart(&self, old: Unit) -> Option<Unit> {
        match old {
            Unit::Switch(number) => self.switches.get(number).map(Unit::Switch),
            Unit::Host(place) => self.hosts.matching.get(place).map(Unit::Host),
        }
    }

    fn run(mut self) {
        let (old, new) = (self.old, self.new);
        let (mut old_links, mut new_links) = (Vec::new(), Vec::new());
        for unit in old.units() {
            let counterpart = self.counterpart(unit).and_then(|unit| new.device(unit));
            let Some((was, is)) = old.device(unit).zip(counterpart) else { continue };
            old_links.clear();
            new_links.clear();
            old.topology.installed_links(was, &mut old_links);
            new.topology.installed_links(is, &mut new_links);
            let mut balances = Balances::new();
            let mut after = new.cables(&new_links).peekable();
            for (socket, was) in old.cables(&old_links) {
                while after.next_if(|(other, _)| *other < socket).is_some() {}
                if let Some((_, is)) = after.next_if(|(other, _)| *other == socket) {
                    self.record(&was, &is, &mut balances);
                }
            }
            for ((row, _), balance) in balances {
                self.rows[row].fewest_moves += balance.max(0) as u64;
            }
        }
    }

    /// Two cables that start at the same port.
    fn record(&mut self, was: &Cable, is: &Cable, balances: &mut Balances) {
        let (old, new) = (self.old, self.new);
        let ((old_unit, old_socket), (unit, socket)) =
            (old.locate(was.ends[1]), new.locate(is.ends[1]));
        let old_unit = self.counterpart(old_unit);
        self.rows[new.rows[is.tier]].added -= 1;
        let row = &mut self.rows[old.rows[was.tier]];
        row.removed -= 1;
        row.speed_changed += u64::from(was.rate != is.rate);
        let before = old.topology.class(was.id.class).quality;
        let after = new.topology.class(is.id.class).quality;
        if before != after {
            row.quality_changed += 1;
            row.quality_example.get_or_insert_with(|| Move {
                end: old.describe(was.ends[0]),
                from: before.to_string(),
                to: after.to_string(),
            });
        }
        if old_unit != Some(unit) {
            row.moved_switch += 1;
            *balances.entry((old.rows[was.tier], old_unit)).or_default() += 1;
            *balances.entry((old.rows[was.tier], Some(unit))).or_default() -= 1;
        } else if old_socket != socket {
            row.moved_port += 1;
        } else {
            row.kept += 1;
            return;
        }
        if row.moves.len() < self.most_moves {
            let [end, from] = was.ends.map(|end| old.describe(end));
            row.moves.push(Move { end, from, to: new.describe(is.ends[1]) });
        }
    }
}
