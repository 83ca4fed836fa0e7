//! `--hosts`: the hosts that must have been seen, for a run to pass.

use std::collections::HashMap;

use super::finding::{Code, Finding};
use super::ledger::CheckResults;
use super::selection::Listing;
use crate::diagnostic::{Diagnostic, words};
use crate::limits;
use crate::model::{Model, Role};
use crate::observe::cabling::{is_same_host, short_key};
use crate::observe::{Host, Snapshot};
use crate::units::Hostlist;

const HELP: &str =
    "check that each is declared, up and in the job, or add its snapshot or its dump";

#[derive(Clone)]
pub enum Expected {
    /// Every declared one.
    All,
    Named(Hostlist),
}

/// The expected hosts of which no hardware was seen.
pub struct Absences {
    named: Vec<Host>,
    /// Among those that are declared without `names=`.
    unnamed: u64,
}

impl Expected {
    pub(super) fn absences(
        &self,
        model: &Model,
        snapshot: &Snapshot,
        listings: &[Option<Listing>],
        checks_undeclared_hosts: bool,
    ) -> Result<Absences, Diagnostic> {
        let mut names = Vec::new();
        let mut unnamed = 0;
        match self {
            Self::Named(list) => names.extend(list.iter().take(limits::LISTED as usize + 1)),
            Self::All => {
                let Some(cluster) = &model.cluster else {
                    let message = "the file has no cluster, so `--hosts all` means none";
                    let help = "list the hosts, as in `--hosts gpu[01-16]`";
                    return Err(Diagnostic::usage(message, help));
                };
                for line in cluster.hosts.iter().filter(|line| line.role != Role::Empty) {
                    let room = (limits::LISTED as usize + 1).saturating_sub(names.len());
                    match &line.names {
                        Some(list) => names
                            .extend(list.value.iter().take(room.min(line.count.value as usize))),
                        None => unnamed += u64::from(line.count.value),
                    }
                }
            }
        }
        if names.len() > limits::LISTED as usize {
            let message = format!("`--hosts` stands for more than {} hosts", limits::LISTED);
            return Err(Diagnostic::error("limit::count", message).help("check a part at a time"));
        }
        let mut seen = HashMap::<String, Vec<&str>>::new();
        for (host, listing) in snapshot.hosts.iter().zip(listings) {
            if host.hardware.is_some() && (listing.is_some() || checks_undeclared_hosts) {
                seen.entry(short_key(&host.name)).or_default().push(&host.name);
                unnamed = unnamed.saturating_sub(listing.is_none().into());
            }
        }
        let is_seen = |name: &str| {
            let mut alike = seen.get(&short_key(name)).into_iter().flatten();
            alike.any(|other| is_same_host(name, other))
        };
        let absent = names.into_iter().filter(|name| !is_seen(name));
        let named = absent.map(|name| Host { name, ..Host::default() }).collect();
        Ok(Absences { named, unnamed })
    }
}

impl Absences {
    pub fn report<'a>(&'a self, results: &mut CheckResults<'a>) {
        let hosts = words::count(self.unnamed, "host");
        let message = format!("nothing was seen of {hosts} that the cluster has without `names=`");
        let finding = Finding::fail(Code::AbsentHosts, message).help(HELP);
        results.record(&[], Code::AbsentHosts, (self.unnamed > 0).then_some(finding));
        if !self.named.is_empty() {
            let finding = Finding::fail(Code::AbsentHosts, "expected, but not checked").help(HELP);
            results.add_finding(&Vec::from_iter(&self.named), finding);
        }
    }
}
