//! What a change does to a design: its figures, its cables, its other declarations and its system
//! table. Together they cover everything that an output or a check reads.

mod cables;
mod declarations;
mod figures;
mod matching;
mod purchases;
pub mod review;
mod section;
mod times;

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::{Value, json};

pub use cables::{Move, Recabling};
pub use purchases::Purchases;
pub use times::{Retiming, Timing};

use self::matching::{Hosts, Matching};
use self::section::Values;
use super::Subject;
use super::records::Record;
use crate::diagnostic::words::count;
use crate::estimate::Workers;
use crate::limits;
use crate::topology::Topology;
use crate::units::Hostlist;

/// How many of the cables that move a diff names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Moves {
    OneForEachTier,
    /// Up to `limits::LISTED_MOVES` in all.
    All,
}

#[derive(Default, Serialize)]
pub struct Diff {
    pub schema: u32,
    pub changed: bool,
    /// Names that now mean another shape. A job that asks for one gets another machine.
    pub aliases: Vec<Change>,
    pub figures: Vec<Change>,
    /// On each side, the names of the figures that are upper bounds.
    pub old_bounds: Vec<String>,
    pub new_bounds: Vec<String>,
    /// Each declared workload, whether its time changes or not.
    pub workloads: Vec<Retiming>,
    pub cables: Vec<Recabling>,
    pub purchases: Option<Purchases>,
    /// Hostlists of the hosts that keep their places under other names.
    pub hosts_renamed: Option<Change>,
    /// Whatever else an output or a check reads, such as `require`, `naming` and host layouts.
    pub declarations: Vec<Change>,
    pub rows_added: Vec<String>,
    pub rows_removed: Vec<String>,
    /// Named `ROW FIELD`.
    pub rows_changed: Vec<Change>,
    /// Libraries that two different files have both read, so that a change to one is not seen.
    pub shared_libraries: Vec<String>,
}

/// A side that lacks the figure has null.
#[derive(Serialize)]
pub struct Change {
    pub name: String,
    pub old: Value,
    pub new: Value,
}

impl Change {
    fn new(name: String, [old, new]: [impl Serialize; 2]) -> Self {
        Self { name, old: json!(old), new: json!(new) }
    }
}

impl Diff {
    pub fn new(old: Subject, new: Subject, moves: Moves, workers: &dyn Workers) -> Self {
        let [before, after] = [old, new]
            .map(|side| side.plan.map(|plan| figures::of(side.model, plan)).unwrap_or_default());
        let declared = |side: Subject, other: Subject| {
            declarations::of(side.model, side.plan.map(|plan| &**plan), other.model)
        };
        let mut diff = Self {
            schema: 1,
            figures: changes("", &before.values, &after.values),
            workloads: times::compare(old, new, workers),
            purchases: purchases::compare(old, new),
            old_bounds: before.bounds,
            new_bounds: after.bounds,
            declarations: changes("", &declared(old, new), &declared(new, old)),
            ..Self::default()
        };
        let [old_hosts, new_hosts] = [old, new].map(|side| side.plan.map_or(&[][..], |p| &p.hosts));
        let hosts = Hosts::new(old_hosts, new_hosts);
        diff.compare_hosts(&hosts);
        diff.compare_fabrics(old, new, &hosts, moves);
        diff.compare_catalogs(old, new);
        let lists = [&diff.aliases, &diff.figures, &diff.declarations, &diff.rows_changed];
        diff.changed = diff.cables.iter().any(Recabling::is_change)
            || diff.workloads.iter().any(|retiming| retiming.old != retiming.new)
            || diff.hosts_renamed.is_some()
            || diff.purchases.is_some()
            || lists.iter().any(|changes| !changes.is_empty())
            || diff.rows_added.len() + diff.rows_removed.len() > 0;
        diff
    }

    fn compare_hosts(&mut self, hosts: &Hosts) {
        let sides = [&hosts.old, &hosts.new];
        if !hosts.renamed.is_empty() {
            let names = sides.map(|places| {
                Hostlist::compress(hosts.renamed.iter().filter_map(|&at| places.name(at)))
            });
            self.hosts_renamed =
                Some(Change::new(count(hosts.renamed.len() as u64, "host"), names));
        }
        // With as many places as before, no figure shows that hosts have changed places.
        if hosts.old.len() == hosts.new.len()
            && let Some(at) = hosts.matching.first_change()
        {
            let name = format!("host in place {at}, the first that differs");
            self.declarations.push(Change::new(name, sides.map(|places| places.name(at))));
        }
    }

    fn compare_fabrics(&mut self, old: Subject, new: Subject, hosts: &Hosts, moves: Moves) {
        let all =
            || [new, old].into_iter().flat_map(|side| side.plan).flat_map(|plan| plan.fabrics());
        let tiers: usize = old.plan.iter().flat_map(|p| p.fabrics()).map(|t| t.tiers().len()).sum();
        let most_moves = if moves == Moves::All { limits::LISTED_MOVES / tiers.max(1) } else { 1 };
        for name in all().map(|topology| &topology.name).collect::<IndexSet<_>>() {
            let sides = [old, new].map(|side| fabric(side, name));
            let both = sides[0].zip(sides[1]);
            let switches = both.map(|(old, new)| Matching::of_switches(old, new));
            if let Some((old, new)) = both.filter(|(old, new)| old.switches() == new.switches())
                && let Some(at) = switches.as_ref().and_then(Matching::first_change)
            {
                let switches = [old, new].map(|side| side.default_name(side.switch_id(at)));
                let name = format!("{name} order of switches, from place {at}");
                self.declarations.push(Change::new(name, switches));
            }
            self.cables.extend(cables::compare(sides, hosts, switches.as_ref(), most_moves));
        }
    }

    fn compare_catalogs(&mut self, old: Subject, new: Subject) {
        let (old, new) = (&old.catalog.rows, &new.catalog.rows);
        let [before, after] = [(old, new), (new, old)]
            .map(|(rows, other)| rows.keys().filter(|name| other.contains_key(*name)));
        if let Some((was, is)) = before.zip(after).find(|(was, is)| was != is) {
            let name = "order of the system table, from".to_owned();
            self.declarations.push(Change::new(name, [was, is]));
        }
        self.rows_added = new.keys().filter(|name| !old.contains_key(*name)).cloned().collect();
        self.rows_removed = old.keys().filter(|name| !new.contains_key(*name)).cloned().collect();
        for (name, is) in new {
            let Some(was) = old.get(name) else { continue };
            if was.name != is.name {
                self.aliases.push(Change::new(name.clone(), [&was.name, &is.name]));
            } else if *name == is.name {
                let [was, is] = [was, is].map(|row| Record::new(name, row).values());
                self.rows_changed.extend(changes(&format!("{name} "), &was, &is));
            }
        }
    }
}

fn fabric<'a>(side: Subject<'a>, name: &str) -> Option<&'a Topology> {
    side.plan?.fabrics().find(|topology| topology.name == name)
}

fn changes(prefix: &str, old: &Values, new: &Values) -> Vec<Change> {
    let names = new.keys().chain(old.keys().filter(|name| !new.contains_key(*name)));
    let change = |name: &String| {
        let [old, new] = [old, new].map(|side| side.get(name).cloned().unwrap_or_default());
        (old != new).then(|| Change { name: format!("{prefix}{name}"), old, new })
    };
    names.filter_map(change).collect()
}
