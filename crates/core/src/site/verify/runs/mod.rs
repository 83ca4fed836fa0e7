//! Judges runs of nccl-tests, and names the parts that explain the slow ones.
//!
//! `case` places each run and routes it, `speeds` compares it with like runs, and `suspects` finds the
//! parts. Without a declaration a run crosses only its hosts, and the rest is the same.

mod advice;
mod case;
mod findings;
mod gaps;
mod hosts;
mod parts;
mod sets;
mod shared;
mod sharing;
mod speeds;
mod suspects;
mod verdict;

pub use case::RunStatus;
pub use verdict::RunsVerdict;

use self::case::Case;
use self::findings::Writer;
use self::gaps::NAME_THE_COLLECTIVE;
use self::hosts::{HostId, Hosts};
use self::verdict::{JudgedRun, NamedPart, NamedSuspect};
use super::acceptance::Acceptor;
use super::finding::{Code, Finding, Findings, Status};
use crate::analyze::Subject;
use crate::diagnostic::{Diagnostic, Sink, words};
use crate::estimate::survey::{Ground, Survey};
use crate::job::order::Places;
use crate::job::{Directory, first_fabric};
use crate::model::Topic;
use crate::observe::nccl_tests::{Ending, Run, Test};
use crate::plan::Plan;
use crate::units::natural_order;

/// How runs are to be judged.
#[derive(Default)]
pub struct Request<'a> {
    /// By default the first that has a host of the logs.
    pub fabric: Option<&'a str>,
    /// Makes what could not be judged a failure.
    pub strict: bool,
}

/// `others` are the files that hold no run.
pub fn verify(
    subject: Subject,
    runs: &[Run],
    others: &[String],
    request: &Request,
) -> Result<RunsVerdict, Diagnostic> {
    require_a_name(runs)?;
    let assumptions = Sink::default();
    let mut ground = None;
    if let Some(plan) = subject.plan {
        let fabric = fabric_of(plan, runs, request.fabric)?;
        ground = Some(Ground::new(subject.model, plan, fabric, &assumptions)?);
    }
    let survey = ground.as_ref().map(Survey::new);
    let survey = survey.as_ref();
    let hosts = Hosts::new(runs, survey.map(Survey::topology));
    let mut cases = case::all(runs, &hosts, survey);
    let moments = case::moments(&cases);
    let kinds = speeds::judge(&mut cases, &moments, survey);
    let found = suspects::find(&cases, &moments, |part| part.host(&hosts, survey));

    let acceptor = Acceptor::new(&subject.model.acceptances, Topic::Runs);
    let mut writer =
        Writer { cases: &cases, hosts: &hosts, survey, acceptor, findings: Vec::new() };
    let mut suspects = Vec::new();
    for (place, suspect) in found.iter().enumerate() {
        let named = writer.suspect(suspect, place).into_iter();
        let mut parts = Vec::from_iter(
            named.map(|named| NamedPart { kind: named.part.kind(), name: named.name }),
        );
        let is_accepted = writer.findings[place].status == Status::Accepted;
        let first = parts.remove(0);
        suspects.push(NamedSuspect {
            first,
            explains: suspect.explains.len(),
            others: parts,
            is_accepted,
        });
    }
    writer.against_floors();
    writer.against_estimates(&kinds);
    let sets = writer.unexplained_runs(&kinds, &found);
    writer.failed_runs();
    writer.transport_warnings();
    writer.far_faster_runs();
    writer.unjudged_runs();
    writer.hosts_in_every_run(&kinds);
    let mut notes = Vec::from_iter(writer.untested_parts());
    let mut list = writer.findings;
    if !others.is_empty() {
        let files = words::count(others.len() as u64, "file");
        let mut finding =
            Finding::unknown(Code::UnjudgedRuns, format!("{files} without a run of nccl-tests"));
        finding.details = others.to_vec();
        list.push(finding.help("if it is a log, its job died before the program printed anything"));
    }
    list.sort_by_key(|finding| finding.status);

    match subject.plan {
        None => notes.push(
            "no cluster is declared, so only like runs are compared, and only hosts are named"
                .to_owned(),
        ),
        Some(_) => {
            let is_ideal = |note: &Diagnostic| note.code == "estimate::ideal";
            notes.extend(
                assumptions
                    .finish()
                    .0
                    .into_iter()
                    .filter(is_ideal)
                    .map(|note| note.message.clone()),
            );
        }
    }
    let order = in_fabric_order(&hosts, survey, &sets);
    let mut seats = vec![0; hosts.count()];
    for (seat, &host) in order.iter().enumerate() {
        seats[host as usize] = seat;
    }
    let name = |&host: &HostId| hosts.name(host).to_owned();
    Ok(RunsVerdict {
        findings: Findings { list, strict: request.strict },
        runs: cases.iter().map(|case| judged(case, &seats)).collect(),
        suspects,
        sets: sets.iter().map(|set| set.iter().map(name).collect()).collect(),
        hosts: order.iter().map(name).collect(),
        notes,
    })
}

/// Logs before nccl-tests 2.16.7 do not name their collective, and some rows fit two.
fn require_a_name(runs: &[Run]) -> Result<(), Diagnostic> {
    let is_unnamed =
        |run: &Run| run.test.is_none() && run.busbw.is_some() && run.ending == Ending::Finished;
    match runs.first() {
        Some(first) if runs.iter().all(is_unnamed) => {
            let message = format!("{} does not tell its collective", first.file);
            Err(Diagnostic::usage(message, NAME_THE_COLLECTIVE))
        }
        _ => Ok(()),
    }
}

fn fabric_of<'a>(plan: &'a Plan, runs: &[Run], named: Option<&str>) -> Result<&'a str, Diagnostic> {
    let (first, ()) = first_fabric(plan, named, |_| Ok(()))?;
    let has_a_host = |topology: &&crate::topology::Topology| {
        let directory = Directory::new(topology);
        runs.iter().flat_map(|run| &run.ranks).any(|rank| directory.get(&rank.host).is_some())
    };
    let mut chosen = &plan.topologies[first];
    if named.is_none() && plan.topologies.len() > 1 {
        chosen = plan.topologies.iter().find(has_a_host).unwrap_or(chosen);
    }
    Ok(&chosen.name)
}

/// The declared hosts with near ones together, and then the others, set by set.
fn in_fabric_order(hosts: &Hosts, survey: Option<&Survey>, sets: &[Vec<HostId>]) -> Vec<HostId> {
    let all = 0..hosts.count() as HostId;
    let mut order = Vec::new();
    if let Some(survey) = survey {
        let declared = Vec::from_iter(all.clone().filter_map(|host| hosts.first(host)));
        let sorted = Places::new(survey.topology(), &declared).near_together();
        order.extend(sorted.into_iter().filter_map(|first| hosts.of_endpoint(first)));
    }
    let mut set_of = vec![sets.len(); hosts.count()];
    for (number, set) in sets.iter().enumerate() {
        for &host in set {
            set_of[host as usize] = number;
        }
    }
    let mut others = Vec::from_iter(all.filter(|&host| hosts.first(host).is_none()));
    others.sort_by_cached_key(|&host| (set_of[host as usize], natural_order(hosts.name(host))));
    order.extend(others);
    order
}

fn judged(case: &Case, seats: &[usize]) -> JudgedRun {
    let run = case.run;
    JudgedRun {
        file: run.file.clone(),
        line: run.line,
        collective: run.test.map(Test::word),
        hosts: case.hosts.iter().map(|&host| seats[host as usize]).collect(),
        ranks: run.rank_count,
        bytes: run.busbw.and(Some(run.bytes)),
        busbw: run.busbw,
        expected: case.expected,
        status: case.status,
    }
}
