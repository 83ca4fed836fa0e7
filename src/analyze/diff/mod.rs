//! What a change does to a design: its figures, its cables and its system table.

mod cables;
mod figures;

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::{Value, json};

pub use cables::Recabling;

use super::Subject;
use super::records::Record;
use crate::plan::Network;

/// Both plans' cables are held in memory, at 64 bytes each.
pub const MOST_CABLES: u64 = 1 << 22;

#[derive(Serialize)]
pub struct Diff {
    pub schema: u32,
    pub changed: bool,
    /// Names that now mean another shape. A job that asks for one gets another machine.
    pub aliases: Vec<Change>,
    pub figures: Vec<Change>,
    pub cables: Vec<Recabling>,
    /// Fabrics with too many cables to compare one by one.
    pub cables_not_compared: Vec<String>,
    pub rows_added: Vec<String>,
    pub rows_removed: Vec<String>,
    /// Named `ROW FIELD`.
    pub rows_changed: Vec<Change>,
}

/// A side that lacks the figure has null.
#[derive(Serialize)]
pub struct Change {
    pub name: String,
    pub old: Value,
    pub new: Value,
}

impl Diff {
    pub fn new(old: Subject, new: Subject, most_moves: usize) -> Self {
        let [before, after] = [old, new]
            .map(|side| side.plan.map(|plan| figures::of(side.model, plan)).unwrap_or_default());
        let fabrics: IndexSet<&String> = [new, old]
            .iter()
            .flat_map(|side| side.plan)
            .flat_map(|plan| plan.fabrics())
            .map(|n| &n.name)
            .collect();
        let is_small = |name: &&String| {
            [old, new]
                .into_iter()
                .filter_map(|side| fabric(side, name))
                .all(|n| n.links() <= MOST_CABLES)
        };
        let (fabrics, large): (Vec<&String>, Vec<&String>) =
            fabrics.into_iter().partition(is_small);
        let compare =
            |name: &&String| cables::compare(fabric(old, name), fabric(new, name), most_moves);
        let mut diff = Self {
            schema: 1,
            changed: false,
            aliases: Vec::new(),
            figures: changes("", &before, &after),
            cables: fabrics.iter().flat_map(compare).collect(),
            cables_not_compared: large.into_iter().cloned().collect(),
            rows_added: Vec::new(),
            rows_removed: Vec::new(),
            rows_changed: Vec::new(),
        };
        diff.compare_catalogs(old, new);
        diff.changed = diff.cables.iter().any(Recabling::is_change)
            || [&diff.aliases, &diff.figures, &diff.rows_changed]
                .iter()
                .any(|changes| !changes.is_empty())
            || diff.rows_added.len() + diff.rows_removed.len() > 0;
        diff
    }

    fn compare_catalogs(&mut self, old: Subject, new: Subject) {
        let (old, new) = (&old.catalog.rows, &new.catalog.rows);
        self.rows_added = new.keys().filter(|name| !old.contains_key(*name)).cloned().collect();
        self.rows_removed = old.keys().filter(|name| !new.contains_key(*name)).cloned().collect();
        for (name, is) in new {
            let Some(was) = old.get(name) else { continue };
            if was.name != is.name {
                self.aliases.push(Change {
                    name: name.clone(),
                    old: json!(was.name),
                    new: json!(is.name),
                });
            } else if *name == is.name {
                let [was, is] = [was, is].map(|row| Record::new(name, row).values());
                self.rows_changed.extend(changes(&format!("{name} "), &was, &is));
            }
        }
    }
}

impl Recabling {
    pub fn is_change(&self) -> bool {
        self.moved_port + self.moved_switch + self.removed + self.added + self.speed_changed > 0
    }
}

fn fabric<'a>(side: Subject<'a>, name: &str) -> Option<&'a Network> {
    side.plan?.fabrics().find(|network| network.name == name)
}

fn changes(prefix: &str, old: &figures::Figures, new: &figures::Figures) -> Vec<Change> {
    let names = new.keys().chain(old.keys().filter(|name| !new.contains_key(*name)));
    let change = |name: &String| {
        let [old, new] = [old, new].map(|side| side.get(name).cloned().unwrap_or_default());
        (old != new).then(|| Change { name: format!("{prefix}{name}"), old, new })
    };
    names.filter_map(change).collect()
}
