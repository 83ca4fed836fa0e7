//! Declared against observed: a pure function of a declaration and a snapshot.
//!
//! Each check ends as pass, fail, warning or unknown, and what could not be seen never passes.
//! Hardware is judged once for each kind of host. A check whose cause has already been reported
//! keeps quiet, and equal findings merge into one with a hostlist.

mod acceptance;
mod allowance;
pub mod binding;
pub mod cabling;
mod domains;
mod finding;
mod gate;
mod grouping;
mod hardware;
mod ledger;
mod placement;
mod position;
#[cfg(test)]
mod promise;
pub mod runs;
mod selection;
mod verdict;

use std::sync::Arc;

use indexmap::IndexMap;

pub use finding::{Code, TextOptions};
pub use gate::Expected;
pub use hardware::{ROUND_MEMORY, short_domains, too_few_by_rate};
pub use selection::Selection;
pub use verdict::{HostVerdict, Verdict, metrics_of_a_hang};

use self::acceptance::Acceptor;
use self::binding::{Binding, Site};
use self::finding::{Finding, Findings, Status};
use self::hardware::{Judged, peers};
use self::ledger::CheckResults;
use self::placement::Setting;
use self::selection::Listing;
use crate::analyze::Subject;
use crate::check;
use crate::diagnostic::{Diagnostic, words};
use crate::model::{Model, Placement, System, Topic};
use crate::observe::{Host, Snapshot};
use crate::units::Hostlist;

#[derive(Default)]
pub struct Request {
    pub selection: Selection,
    /// The hosts that must have been seen.
    pub expected: Option<Expected>,
    /// Makes an unknown a failure.
    pub strict: bool,
    /// The command that binds a rank, for the advice after a wrong placement.
    pub wrapper: Vec<String>,
}

/// The hosts of one system, by their kind of hardware.
struct Fleet<'a> {
    system: &'a Arc<System>,
    kinds: IndexMap<Option<usize>, Vec<&'a Host>>,
}

struct Judge<'a> {
    model: &'a Model,
    snapshot: &'a Snapshot,
    request: &'a Request,
    results: CheckResults<'a>,
    verdict: HostVerdict,
    /// The hosts whose scale-up domain has several, unless their own fault explains its absence.
    domain_members: Vec<domains::Member<'a>>,
}

/// An error means that no verdict could be reached, as when it is unclear which system is meant.
pub fn verify(
    subject: Subject,
    snapshot: &Snapshot,
    request: &Request,
) -> Result<HostVerdict, Diagnostic> {
    let model = subject.model;
    let listings = selection::listings(model, &snapshot.hosts);
    let has_a_fallback = request.selection.system(model).is_ok();
    let absences =
        |expected: &Expected| expected.absences(model, snapshot, &listings, has_a_fallback);
    let absences = request.expected.as_ref().map(absences).transpose()?;
    let mut results = CheckResults::default();
    if let Some(absences) = &absences {
        absences.report(&mut results);
    }
    let verdict = HostVerdict::new(snapshot);
    let mut judge =
        Judge { model, snapshot, request, results, verdict, domain_members: Vec::new() };
    let is_complete = judge.attendance();
    for fleet in judge.fleets(&listings)? {
        judge.fleet(&fleet, is_complete)?;
    }
    let Judge { mut results, mut verdict, domain_members, .. } = judge;
    verdict.hosts_left_out = selection::hosts_left_out(model, &listings);
    // The first fabric is the one that schedulers get.
    if let Some((plan, cluster)) = subject.plan.zip(model.cluster.as_ref())
        && let Some(topology) = plan.fabrics().next()
    {
        let name = |at: &Listing| Some(cluster.hosts[at.line].names.as_ref()?.value.get(at.index));
        let listed = listings.iter().zip(&snapshot.hosts);
        let named = listed.filter_map(|(at, host)| Some((name(at.as_ref()?)?, host)));
        position::check(topology, &named.collect(), &mut results)?;
    }
    domains::check(subject.plan.map(|plan| &**plan), &domain_members, &mut results);

    let mut acceptor = Acceptor::new(&model.acceptances, Topic::Hosts);
    results.accept(&mut acceptor);
    // A health check sees one host, and makes no check of a placement.
    let unused = acceptor.unused(|node| {
        let is_relevant = results.has_made(node.code) || !verdict.placements.is_empty();
        let is_failing_anyway = node.code == Code::Unseen && !results.has_compared;
        let is_of_another_run = node.code == Code::AbsentHosts && request.expected.is_none();
        !is_failing_anyway
            && !is_of_another_run
            && (is_relevant || !placement::CHECKS.contains(&node.code))
            && snapshot.hosts.iter().any(|host| acceptance::is_on(node, &host.name))
    });
    for finding in unused {
        results.add_finding(&[], finding);
    }
    if !results.has_compared {
        let help = "mend what is unknown above, or draft a layout with `topoc import hwloc`";
        results.add_finding(&[], Finding::fail(Code::Unseen, "nothing was compared").help(help));
    }
    let (list, checks) = results.close();
    (verdict.findings, verdict.checks) = (Findings { list, strict: request.strict }, checks);
    Ok(verdict)
}

/// Why a rank may never report.
pub const MISSING_RANK_HELP: &str = "it died, is late, or does not run topoc: raise `--timeout`, \
                                     and check that all hosts share `--gather-dir`";

impl<'a> Judge<'a> {
    /// True if every rank has reported.
    fn attendance(&mut self) -> bool {
        let (missing, size) = (self.snapshot.missing_ranks(), self.snapshot.size);
        if size > 1 {
            let message = format!("{} never reported", missing.named("rank"));
            let finding = Finding::fail(Code::MissingRanks, message)
                .observed(format!("{} of {size} ranks", size - missing.len()))
                .help(MISSING_RANK_HELP);
            self.results.record(&[], Code::MissingRanks, (!missing.is_empty()).then_some(finding));
        }
        missing.is_empty()
    }

    fn fleets(&mut self, listings: &[Option<Listing>]) -> Result<Vec<Fleet<'a>>, Diagnostic> {
        let selection = &self.request.selection;
        let lines = self.model.cluster.as_ref().map_or(&[][..], |cluster| &cluster.hosts);
        let fallback = selection.system(self.model);
        let is_forced = selection.system.is_some();
        if is_forced || listings.iter().all(Option::is_none) {
            fallback.clone()?;
        }
        let mut fleets: IndexMap<&str, Fleet> = IndexMap::new();
        let mut strangers = Vec::new();
        for (host, listing) in self.snapshot.hosts.iter().zip(listings) {
            let listed =
                if is_forced { None } else { listing.map(|listing| &lines[listing.line].system) };
            if listing.is_none() {
                strangers.push(host);
            }
            if let Some(system) = listed.or(fallback.as_ref().ok().copied()) {
                let fleet =
                    fleets.entry(&system.name).or_insert(Fleet { system, kinds: IndexMap::new() });
                fleet.kinds.entry(host.hardware).or_default().push(host);
            }
        }
        let names = lines.iter().find_map(|line| line.names.as_ref());
        if let Some(names) = names
            && !is_forced
            && !strangers.is_empty()
        {
            let (status, outcome) = match fallback {
                Ok(system) => {
                    (Status::Warning, format!("; checked as {}", words::quote(&system.name)))
                }
                Err(_) => (Status::Unknown, ", so not checked".to_owned()),
            };
            let message = format!("not among the declared names{outcome}");
            let finding = Finding::new(status, Code::Hosts, message)
                .declared(names.span, "`names=`")
                .help("mend `names=`, or choose with `--system`");
            self.results.add_finding(&strangers, finding);
        }
        Ok(fleets.into_values().collect())
    }

    fn fleet(&mut self, fleet: &Fleet<'a>, is_complete: bool) -> Result<(), Diagnostic> {
        let system: &'a System = fleet.system;
        let placement = self.placement(fleet.system)?;
        self.verdict.systems.push(system.name.clone());
        let read = fleet.kinds.iter().filter_map(|(kind, hosts)| Some(((*kind)?, hosts.len())));
        let usual =
            read.rev().max_by_key(|(_, hosts)| *hosts).map(|(k, _)| &self.snapshot.hardware[k]);
        // Comparing with a majority that fails would only repeat its findings, the other way round.
        let usual = usual.filter(|usual| !hardware::judge(system, usual).checks.has_failed());
        let mut undeclared: IndexMap<String, Vec<&Host>> = IndexMap::new();
        for (kind, hosts) in &fleet.kinds {
            let Some(hardware) = kind.map(|kind| &self.snapshot.hardware[kind]) else {
                let message = "the hardware was not seen, so nothing was checked";
                let help = "the host's first rank must report, and must find libhwloc.so.15";
                self.results.add_finding(hosts, Finding::unknown(Code::Unseen, message).help(help));
                continue;
            };
            let Judged { mut checks, numbering, inventory } = hardware::judge(system, hardware);
            let causes = [Code::Accelerators, Code::AcceleratorHealth, Code::FabricState];
            let is_explained =
                checks.findings.iter().any(|f| f.has_failed() && causes.contains(&f.code));
            if let Some(declared) = &system.scale_up
                && declared.hosts.value > 1
                && !checks.skip_if(is_explained, Code::ScaleUpDomain)
            {
                let members =
                    hosts.iter().map(|&host| domains::Member { host, size: declared.hosts });
                self.domain_members.extend(members);
            }
            if let Some(usual) = usual
                && self.snapshot.hosts.len() > 1
                && !checks.has_failed()
            {
                checks.record(Code::Peers, peers::compare(hardware, usual));
            }
            self.results.add(hosts, checks);
            // Only a note: many hosts have storage NICs that their declaration leaves out.
            if let spares @ [_, ..] = &inventory.undeclared_nics(hardware)[..] {
                undeclared.entry(words::list(spares)).or_default().extend(hosts);
            }
            let Some(placement) = placement else { continue };
            let inventory = &inventory;
            let cores_of = placement::cores_by_mask(hardware, hosts);
            let setting = Setting {
                placement,
                system,
                hardware,
                inventory,
                numbering,
                is_complete,
                cores_of,
            };
            let mut misplaced = None;
            for host in hosts {
                let checks = placement::check(&setting, host);
                if checks.findings.iter().any(|finding| finding.status < Status::Unknown) {
                    misplaced = misplaced.or(Some(host));
                }
                self.results.add(&[host], checks);
            }
            if let Some(host) = misplaced {
                let ranks = host.ranks.len() as u32;
                let is_part = host.holds_a_part_of(hardware)
                    && binding::fits_a_part(placement, system, ranks);
                let ranks_on_part = is_part.then_some(ranks);
                let hardware = numbering.cores.then_some(hardware);
                let site = Site { hardware, ranks_on_part, surroundings: None };
                self.advise(placement, system, &site);
            }
        }
        for (nics, mut hosts) in undeclared {
            ledger::sort_by_name(&mut hosts);
            let hosts = words::clip(&Hostlist::compress(hosts.iter().map(|host| &host.name)), 80);
            self.verdict.notes.push(format!("{hosts}: undeclared NICs were not checked: {nics}"));
        }
        Ok(())
    }

    /// The placement to judge, if the snapshot is of a job.
    fn placement(&mut self, system: &Arc<System>) -> Result<Option<&'a Placement>, Diagnostic> {
        let selection = &self.request.selection;
        let is_named = selection.placement.is_some();
        let is_job = self.snapshot.launcher.is_some();
        let chosen = selection.placement(self.model, system);
        let placement = if is_job || is_named { chosen? } else { chosen.unwrap_or(None) };
        if is_job && placement.is_none() && !selection.no_placement {
            let note = "has no placement, so its ranks were not checked";
            self.verdict.notes.push(format!("{} {note}", words::quote(&system.name)));
        }
        if !is_named && self.snapshot.size == 0 {
            return Ok(None);
        }
        let Some(placement) = placement else { return Ok(None) };
        let is_for_one = placement.ranks.is_some_and(|ranks| ranks.value == 1);
        if !is_job && (self.snapshot.size == 0 || !(is_named || is_for_one)) {
            let message = "no launcher started a job, so ranks were not checked";
            let help =
                "run it under srun or mpirun, or check only the hardware with `--no-placement`";
            let stated = format!("placement {}", words::quote(&placement.name));
            let finding = Finding::unknown(Code::Unseen, message).declared(placement.span, stated);
            self.results.add_finding(&[], finding.help(help));
            return Ok(None);
        }
        check::placement::check(placement, system)?;
        if !self.verdict.placements.contains(&placement.name) {
            self.verdict.placements.push(placement.name.clone());
        }
        Ok(Some(placement))
    }

    fn advise(&mut self, placement: &Placement, system: &System, site: &Site) {
        let advice = match Binding::new(placement, system, &self.request.wrapper, site) {
            Ok(binding) => binding.command(self.snapshot.launcher.as_deref()) + " PROGRAM",
            Err(error) => format!("no flags can be given: {}", error.help.as_deref().unwrap_or("")),
        };
        if !self.verdict.fixes.contains(&advice) {
            self.verdict.fixes.push(advice);
        }
    }
}
