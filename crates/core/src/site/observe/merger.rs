//! Makes one run of several snapshots, whose hosts must differ.

use indexmap::IndexSet;

use super::{Hardware, Snapshot};
use crate::limits;

#[derive(Default)]
pub struct SnapshotMerger {
    /// Without its hardware and its notes.
    all: Option<Snapshot>,
    kinds: IndexSet<Hardware>,
    notes: IndexSet<String>,
}

impl SnapshotMerger {
    /// False if there would be too many ranks.
    pub fn add(&mut self, snapshot: Snapshot) -> bool {
        let Snapshot { launcher, mpi, openmp, size, notes, hardware, hosts, .. } = snapshot;
        let all = self.all.get_or_insert_with(|| Snapshot {
            launcher: launcher.clone(),
            mpi,
            openmp,
            ..Snapshot::new(0)
        });
        // Ranks are judged only if all were of jobs.
        if launcher.is_none() {
            all.launcher = None;
        }
        self.notes.extend(notes);
        if all.size > 0 && all.launcher.is_some() {
            self.notes.insert("the ranks are numbered on from one snapshot to the next".to_owned());
        }
        let kind_of: Vec<usize> =
            hardware.into_iter().map(|kind| self.kinds.insert_full(kind).0).collect();
        for mut host in hosts {
            host.hardware = host.hardware.map(|kind| kind_of[kind]);
            for rank in &mut host.ranks {
                rank.rank += all.size;
            }
            all.hosts.push(host);
        }
        all.size += size;
        all.size <= limits::COUNT
    }

    pub fn finish(self) -> Snapshot {
        let all = self.all.unwrap_or(Snapshot::new(0));
        Snapshot { hardware: Vec::from_iter(self.kinds), notes: Vec::from_iter(self.notes), ..all }
    }
}
