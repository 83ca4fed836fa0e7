//! Which system each host is meant to be, and which placement applies to it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, words};
use crate::model::{Model, Origin, Placement, Role, System};
use crate::observe::Host;
use crate::observe::cabling::short_name;

/// What the command line says about the choice.
#[derive(Default)]
pub struct Selection {
    pub system: Option<String>,
    pub placement: Option<String>,
    pub no_placement: bool,
}

/// Where a host's name stands among the cluster's `hosts` lines.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Listing {
    pub line: usize,
    pub index: u32,
}

/// The root file's hide imported ones.
fn nearest<'a>(placements: impl IntoIterator<Item = &'a Placement>) -> Vec<&'a Placement> {
    let mut placements = Vec::from_iter(placements);
    let nearest = placements.iter().map(|placement| placement.origin).min();
    placements.retain(|placement| Some(placement.origin) == nearest);
    placements
}

/// The file's one placement.
fn only_placement(model: &Model) -> Option<&Placement> {
    if let [only] = nearest(model.placements.iter())[..] { Some(only) } else { None }
}

/// Finds each host by its name, else by its name without the domain.
pub fn listings(model: &Model, hosts: &[Host]) -> Vec<Option<Listing>> {
    let short = |host: &'_ Host| short_name(&host.name).to_owned();
    let wanted = hosts.iter().flat_map(|host| [(host.name.clone(), None), (short(host), None)]);
    let mut found: HashMap<String, Option<Listing>> = wanted.collect();
    for (line, declared) in model.cluster.iter().flat_map(|cluster| &cluster.hosts).enumerate() {
        for (index, name) in (0..).zip(declared.names.iter().flat_map(|names| names.value.iter())) {
            if let Some(place) = found.get_mut(&name) {
                *place = Some(Listing { line, index });
            }
        }
    }
    hosts.iter().map(|host| found[&host.name].or(found[&short(host)])).collect()
}

/// How many declared hosts no observed one stands for. One that is not listed may be any of those
/// without `names=`.
pub fn hosts_left_out(model: &Model, listings: &[Option<Listing>]) -> u64 {
    let Some(cluster) = &model.cluster else { return 0 };
    let declared = |is_named: bool| -> u64 {
        let lines = cluster.hosts.iter().filter(|line| line.role != Role::Empty);
        let lines = lines.filter(|line| line.names.is_some() == is_named);
        lines.map(|line| u64::from(line.count.value)).sum()
    };
    // The names go on to the hosts that `grow-to=` will add.
    let stands_today = |at: &&Listing| at.index < cluster.hosts[at.line].count.value;
    let listed: HashSet<_> = listings.iter().flatten().filter(stands_today).collect();
    let unlisted = listings.iter().filter(|at| at.is_none()).count();
    declared(true).saturating_sub(listed.len() as u64)
        + declared(false).saturating_sub(unlisted as u64)
}

impl Selection {
    /// The system for hosts that no `names` list holds.
    pub fn system<'a>(&self, model: &'a Model) -> Result<&'a Arc<System>, Diagnostic> {
        let names = |systems: &'a [Arc<System>]| systems.iter().map(|system| &system.name);
        if let Some(name) = &self.system {
            return model.systems.iter().find(|system| system.name == *name).ok_or_else(|| {
                let help = words::suggest(name, names(&model.systems));
                Diagnostic::usage(format!("there is no system {}", words::quote(name)), help)
            });
        }
        let named = model.placements.iter().find(|p| Some(&p.name) == self.placement.as_ref());
        // A cluster's hosts go by name, and a preset's placement says nothing about this site.
        let implied = if model.cluster.is_none() { only_placement(model) } else { None };
        let placement = named.or(implied.filter(|placement| placement.origin != Origin::Preset));
        let (message, help) = match (&model.subjects[..], placement.map(|p| &p.systems[..])) {
            ([only], _) | (_, Some([only])) => return Ok(only),
            ([], _) => {
                ("the file declares no system", "draft one with `topoc import hwloc`".into())
            }
            (several, _) => {
                let help = format!("choose with `--system`: {}", words::list(names(several)));
                ("cannot tell which system is meant", help)
            }
        };
        Err(Diagnostic::usage(message, help))
    }

    /// What `bind` works on. The only placement settles which system is meant.
    pub fn to_bind<'a>(&self, model: &'a Model) -> Result<(&'a Placement, &'a System), Diagnostic> {
        let system = match (self.system(model), only_placement(model)) {
            (Err(_), Some(only)) if self.system.is_none() && only.systems.len() == 1 => {
                &only.systems[0]
            }
            (system, _) => system?,
        };
        let placement = self.placement(model, system)?.ok_or_else(|| {
            let help = "declare one, such as `placement p { ranks-per-host 8; cores-per-rank 4; }`";
            Diagnostic::usage(format!("{} has no placement", words::quote(&system.name)), help)
        })?;
        Ok((placement, system))
    }

    /// The named placement, else the only one for `system`. The root file's hide imported ones.
    pub fn placement<'a>(
        &self,
        model: &'a Model,
        system: &Arc<System>,
    ) -> Result<Option<&'a Placement>, Diagnostic> {
        let all = || model.placements.iter();
        if let Some(name) = &self.placement {
            return all().find(|p| p.name == *name).map(Some).ok_or_else(|| {
                let help = words::suggest(name, all().map(|placement| &placement.name));
                Diagnostic::usage(format!("there is no placement {}", words::quote(name)), help)
            });
        }
        let fits = |p: &&Placement| p.systems.iter().any(|meant| Arc::ptr_eq(meant, system));
        let candidates = if self.no_placement { Vec::new() } else { nearest(all().filter(fits)) };
        if candidates.len() > 1 {
            let message = format!("{} has several placements", words::quote(&system.name));
            let names = words::list(candidates.iter().map(|placement| &placement.name));
            return Err(Diagnostic::usage(message, format!("choose with `--placement`: {names}")));
        }
        Ok(candidates.first().copied())
    }
}
