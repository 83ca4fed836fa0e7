//! From the records that rank 0 has received to a snapshot.

use std::borrow::Cow;
use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use crate::rank::{Probed, Record};
use crate::{fingerprint, nic_variables, survey, visible};
use topoc_core::api::observe::{Hardware, Host, Hostlist, Rank, Snapshot};

#[derive(Default, Serialize, Deserialize)]
pub struct Harvest {
    /// How many ranks there should be.
    pub size: u32,
    pub records: Vec<Record>,
    /// By fingerprint.
    pub hardware: HashMap<u64, Hardware>,
    pub mpi: Option<String>,
}

impl Harvest {
    pub fn add_probed(&mut self, probed: &Probed) {
        self.records.push(probed.record.clone());
        if let Some(json) = &probed.hardware {
            self.add_hardware(json.as_bytes());
        }
    }

    pub fn add_hardware(&mut self, json: &[u8]) {
        let hardware = serde_json::from_slice::<Hardware>(json).ok();
        let sound = hardware.filter(|hardware| hardware.validate().is_ok());
        self.hardware.extend(sound.map(|hardware| (fingerprint(json), hardware)));
    }

    pub fn into_snapshot(mut self) -> Snapshot {
        let mut snapshot = Snapshot { mpi: self.mpi, ..Snapshot::new(self.size) };
        self.records.sort_by_key(|record| record.host.ranks.first().map(|rank| rank.rank));
        let mut by_host: IndexMap<String, Vec<Record>> = IndexMap::new();
        for record in self.records {
            by_host.entry(record.host.name.clone()).or_default().push(record);
        }
        let mut kinds: IndexSet<Cow<Hardware>> = IndexSet::new();
        let mut notes: IndexMap<String, IndexSet<String>> = IndexMap::new();
        for (name, records) in by_host {
            let first = records.iter().find(|r| r.fingerprint.is_some()).unwrap_or(&records[0]);
            let read = first.fingerprint.and_then(|print| self.hardware.get(&print));
            let hardware = read.map(|read| kinds.insert_full(completed(read, &records)).0);
            let domains = records.iter().flat_map(|record| &record.host.scale_up_domains);
            let scale_up_domains = Vec::from_iter(domains.cloned().collect::<IndexSet<_>>());
            let mut host = Host { hardware, scale_up_domains, ranks: vec![], ..first.host.clone() };
            for mut record in records {
                for rank in std::mem::take(&mut record.host.ranks) {
                    host.ranks.push(resolved(rank, &record, hardware.map(|kind| &*kinds[kind])));
                }
                snapshot.openmp = snapshot.openmp.or(record.openmp);
                for note in record.notes {
                    notes.entry(note).or_default().insert(name.clone());
                }
            }
            snapshot.hosts.push(host);
        }
        let located =
            notes.iter().map(|(note, hosts)| format!("{}: {note}", Hostlist::compress(hosts)));
        snapshot.notes.extend(located);
        snapshot.hardware = kinds.into_iter().map(Cow::into_owned).collect();
        snapshot
    }
}

/// Where each rank may open only some GPUs, they see the host together.
fn completed<'a>(hardware: &'a Hardware, records: &[Record]) -> Cow<'a, Hardware> {
    let surveys: Vec<_> = records.iter().flat_map(|record| &record.surveys).collect();
    let mut hardware = Cow::Borrowed(hardware);
    if !surveys.is_empty() {
        survey::complete(hardware.to_mut(), &surveys);
    }
    hardware
}

/// Applies the variables that only the host's hardware gives a meaning.
fn resolved(mut rank: Rank, record: &Record, hardware: Option<&Hardware>) -> Rank {
    let inferred = || visible::infer(hardware?, record.unresolved.as_ref()?);
    rank.accelerators = rank.accelerators.or_else(inferred);
    let unseen = Hardware::default();
    rank.nic_choices = nic_variables::choices(&record.nic_variables, hardware.unwrap_or(&unseen));
    if rank.nics.is_empty()
        && let Some(first) = rank.nic_choices.first()
    {
        rank.nics = first.nics.clone();
    }
    rank
}
