//! What follows from the declaration and the options for one fabric, before anything is routed.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::network::Layer;
use super::overheads;
use super::request::{Library, Options, Pattern};
use super::schedule::Reducers;
use super::timing::{Clock, SIMAI_SEND_LATENCY};
use crate::diagnostic::{Diagnostic, Sink, words};
use crate::limits;
use crate::model::{Model, PlacedStep, Routing, WORKLOAD_MISFIT, WorkloadStep};
use crate::plan::Plan;
use crate::topology::{Run, Topology, View};
use crate::units::Size;

pub const BAD_REQUEST: &str = "estimate::request";
pub const ASSUMED: &str = "estimate::assumed";

pub struct Setting<'a> {
    pub topology: &'a Topology,
    /// The pods' grids, where they stand in for scale-up links.
    pub grids: Option<&'a Topology>,
    pub ranks: u32,
    pub library: Library,
    pub routing: Routing,
    pub clock: Clock,
    pub reducers: Reducers,
}

pub fn step_of(pattern: Pattern, bytes: u64) -> WorkloadStep {
    let Pattern { collective, group, stride } = pattern;
    WorkloadStep { span: None, collective, size: Size(bytes), group, stride, repeat: 1 }
}

/// Places a step on the first fabric that holds its groups, and gives that fabric's position.
pub fn place(
    plan: &Plan,
    options: &Options,
    step: &WorkloadStep,
) -> Result<(usize, PlacedStep), Diagnostic> {
    if step.stride == 0 || step.group == Some(0) {
        return Err(
            Diagnostic::error(BAD_REQUEST, "a group or a stride is 0").help("give 1 or more")
        );
    }
    let on = |(number, topology): (usize, &Topology)| {
        let ranks = ranks(topology, options)?;
        let placed = step.place(ranks)?;
        if topology.holds(placed.groups, ranks) {
            return Ok((number, placed));
        }
        let message = format!(
            "{} spans pods, which nothing in fabric `{}` joins",
            placed.groups, topology.name
        );
        let error = Diagnostic::error(WORKLOAD_MISFIT, message)
            .labels(step.span.map(|span| (span, String::new())));
        Err(error.help("keep each group within a pod, or choose another `--fabric`"))
    };
    let is_meant =
        |topology: &Topology| options.fabric.as_ref().is_none_or(|name| *name == topology.name);
    let tried =
        plan.topologies.iter().enumerate().filter(|(_, topology)| is_meant(topology)).map(on);
    tried.reduce(|first, other| first.or_else(|error| other.or(Err(error)))).unwrap_or_else(|| {
        let name = options.fabric.as_deref().unwrap_or_default();
        let error =
            Diagnostic::error(BAD_REQUEST, format!("there is no fabric {}", words::quote(name)));
        Err(error.help(words::suggest(name, plan.fabrics().map(|fabric| &fabric.name))))
    })
}

fn ranks(topology: &Topology, options: &Options) -> Result<u32, Diagnostic> {
    let all = topology.members.endpoints;
    match options.ranks {
        Some(ranks) if !(2..=all).contains(&ranks) => {
            let message = format!("cannot run on {} of {all}", words::count(ranks, "rank"));
            Err(Diagnostic::error(WORKLOAD_MISFIT, message)
                .help(format!("give `--ranks` from 2 to {all}")))
        }
        ranks => Ok(ranks.unwrap_or(all)),
    }
}

impl<'a> Setting<'a> {
    pub fn new(
        model: &Model,
        plan: &'a Plan,
        fabric: usize,
        options: &Options,
        notes: &Sink,
    ) -> Result<Self, Diagnostic> {
        let topology = &plan.topologies[fabric];
        let (members, ranks) = (&topology.members, ranks(topology, options)?);
        check_size(topology)?;
        let runs = || members.active_runs().filter(|run| run.first_endpoint < ranks);
        let accelerators =
            || runs().filter_map(|run| Some(&*run.system().accelerators.as_ref()?.model));
        if (1..ranks).contains(&members.accelerators) {
            let hosts = words::count(ranks - members.accelerators, "host");
            let note = Diagnostic::note(
                ASSUMED,
                format!("the ranks include {hosts} without accelerators"),
            );
            notes.report(
                note.help(format!("`--ranks {}` leaves such hosts out", members.accelerators)),
            );
        }
        let library = overheads::choose_library(model, accelerators(), options, notes);
        let clock = match library {
            Library::Ideal => Clock::Ideal,
            Library::Nccl => Clock::Nccl(overheads::of_nccl(model, topology, accelerators())),
            Library::Simai => {
                Clock::Simai { send_latency: options.send_latency.unwrap_or(SIMAI_SEND_LATENCY) }
            }
        };
        note_missing_latencies(topology, notes);
        uncabled_hosts(topology, ranks).into_iter().for_each(|warning| notes.report(warning));
        let mut fabrics = model.cluster.iter().flat_map(|cluster| &cluster.fabrics);
        let declared =
            fabrics.find(|fabric| fabric.name == topology.name).and_then(|fabric| fabric.routing);
        let usual = match library {
            Library::Simai => Routing::Ecmp,
            _ => declared.map_or(Routing::Adaptive, |routing| routing.value),
        };
        Ok(Self {
            topology,
            grids: plan.grids_within(topology),
            ranks,
            library,
            routing: options.routing.unwrap_or(usual),
            clock,
            reducers: overheads::reducers(model, topology, accelerators(), library),
        })
    }
}

fn check_size(topology: &Topology) -> Result<(), Diagnostic> {
    let members = &topology.members;
    let is_merged = Layer::merges_scale_up(topology, &topology.faults);
    let inside = if is_merged { members.endpoints.into() } else { members.scale_up_links };
    let links = topology.links() + inside.min(members.scale_up_links);
    if links.max(members.endpoints.into()) <= limits::ESTIMATED_LINKS {
        return Ok(());
    }
    let error = Diagnostic::error("limit::size", format!("an estimate cannot hold {links} links"));
    let help = format!("the limit is {}: estimate a part of the cluster", limits::ESTIMATED_LINKS);
    Err(error.at(topology.span).number("limit", limits::ESTIMATED_LINKS).help(help))
}

fn note_missing_latencies(topology: &Topology, notes: &Sink) {
    crate::physical::latency::note(topology, ASSUMED)
        .into_iter()
        .for_each(|note| notes.report(note));
    let unstated = topology.classes.iter().filter(|class| class.quality.latency.is_none());
    let name = |tier: Option<usize>| tier.map_or("scale-up", |tier| &topology.tiers()[tier].name);
    let names: IndexSet<&str> = unstated.map(|class| name(class.tier)).collect();
    if !names.is_empty() {
        let message = format!("links without `latency=` count as instant: {}", words::list(names));
        notes.report(Diagnostic::note(ASSUMED, message).help("state it, where small sizes matter"));
    }
}

/// A host that has lost every cable is most often off, but the rest of its domain still reaches it.
fn uncabled_hosts(topology: &Topology, ranks: u32) -> Option<Diagnostic> {
    let members = &topology.members;
    let shares_domain = |run: &Run| run.system().hosts_per_domain() > 1;
    if topology.faults.is_empty() || !members.active_runs().any(shares_domain) {
        return None;
    }
    let cabled = |view| {
        let mut hosts = BTreeSet::new();
        topology.stream(view).without_scale_up().for_each_link(|link| {
            let ends = [link.from, link.to].into_iter().filter(|end| end.0 < ranks);
            let ends = ends.map(|end| members.endpoint(end));
            hosts.extend(
                ends.filter(|end| shares_domain(topology.run(end)))
                    .map(|end| end.first_of_host().id),
            );
        });
        hosts
    };
    let lost = &cabled(View::Intact) - &cabled(View::Running);
    let message = format!(
        "faults leave {} without a cable, such as {}; where scale-up links reach such a host, it is taken to run",
        words::count(lost.len() as u64, "host"),
        topology.host_name(*lost.first()?)?,
    );
    let help = "if they are off, a real job lacks their ranks: declare `slots` in their place";
    Some(Diagnostic::warning(ASSUMED, message).help(help))
}
