//! The groups that a collective's `pg_name` may name.

use std::fmt;

use indexmap::{IndexMap, IndexSet};
use serde::de::{Deserializer, MapAccess, Visitor};

use super::refusal;
use crate::diagnostic::{Diagnostic, words};

/// As in ASTRA-sim, a collective without a name, or with this one, has all the ranks.
const ALL_RANKS: &str = "0";

#[derive(Default)]
pub struct NamedGroups {
    pub ranks: u32,
    /// The file that lists them, whether or not it is there.
    pub file: String,
    pub has_subgroups: bool,
    /// In rising order.
    members: IndexMap<String, Vec<u32>>,
    /// Positions in `members`.
    used: IndexSet<usize>,
}

/// As PyTorch's traces list a group. One of all the ranks lists none.
#[derive(serde::Deserialize)]
struct ProcessGroup {
    pg_name: String,
    ranks: Vec<u32>,
}

/// Reads a JSON object, and keeps a key that is given twice.
struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = Vec<(String, Vec<u32>)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the ranks of each group")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = map.next_entry()? {
            entries.push(entry);
        }
        Ok(entries)
    }
}

impl NamedGroups {
    pub fn new(prefix: &str, ranks: u32, json: Option<&str>) -> Result<Self, Diagnostic> {
        let file = format!("{prefix}.json");
        let mut groups = Self { ranks, file: file.clone(), ..Self::default() };
        let mut reader = serde_json::Deserializer::from_str(json.unwrap_or("{}"));
        let entries = reader.deserialize_map(Entries);
        let entries = entries.and_then(|entries| reader.end().map(|()| entries));
        let help = r#"write the groups as {"1": [0, 1], "2": [2, 3]}"#;
        let entries = entries.map_err(|error| refusal::of_file(&file, &error.to_string(), help))?;
        for (name, members) in entries {
            groups.define(&file, name, members)?;
        }
        Ok(groups)
    }

    /// `values` are those of a metadata node, in which PyTorch lists its groups as `['JSON']`.
    pub fn add_from_pytorch(&mut self, file: &str, values: &str) -> Result<(), Diagnostic> {
        let json = values.get(2..values.len().saturating_sub(2)).unwrap_or_default();
        // Another kind of metadata names no group, and a collective that needs one then says so.
        for group in serde_json::from_str::<Vec<ProcessGroup>>(json).unwrap_or_default() {
            let members =
                if group.ranks.is_empty() { (0..self.ranks).collect() } else { group.ranks };
            self.define(file, group.pg_name, members)?;
        }
        Ok(())
    }

    fn define(&mut self, file: &str, name: String, mut ranks: Vec<u32>) -> Result<(), Diagnostic> {
        ranks.sort_unstable();
        let refuse = |fault: String, help| {
            Err(refusal::of_file(file, &format!("group {} {fault}", words::quote(&name)), help))
        };
        if let Some(last) = ranks.last().filter(|&&last| last >= self.ranks) {
            let fault =
                format!("has rank {last}, and the last trace is of rank {}", self.ranks - 1);
            return refuse(fault, "add the traces that are missing, or give the groups of these");
        }
        if let Some(pair) = ranks.windows(2).find(|pair| pair[0] == pair[1]) {
            return refuse(format!("has rank {} twice", pair[0]), "list each member once");
        }
        if self.members.get(&name).is_some_and(|known| *known != ranks) {
            let help = "give each group a name that no other has";
            return refuse("is listed twice, with different ranks".to_owned(), help);
        }
        self.has_subgroups |= ranks.len() < self.ranks as usize;
        self.members.insert(name, ranks);
        Ok(())
    }

    /// `None` if no group has the name.
    pub fn members(&mut self, name: &str) -> Option<&[u32]> {
        if name.is_empty() || name == ALL_RANKS {
            let ranks = self.ranks;
            self.members.entry(name.to_owned()).or_insert_with(|| (0..ranks).collect());
        }
        self.members.get(name).map(Vec::as_slice)
    }

    /// Numbers the groups in the order in which they are first asked for.
    pub fn number(&mut self, name: &str) -> u32 {
        let position = self.members.get_index_of(name).expect("its members were found");
        self.used.insert_full(position).0 as u32
    }

    /// The members of each, by number.
    pub fn into_used(mut self) -> Vec<Vec<u32>> {
        self.used.iter().map(|&position| std::mem::take(&mut self.members[position])).collect()
    }
}
