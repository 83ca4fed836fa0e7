//! What follows from the declaration and the options for one fabric, before anything is routed.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::network::Layer;
use super::overheads;
use super::request::{Library, Options};
use super::schedule::Reducers;
use super::timing::{Clock, SIMAI_SEND_LATENCY};
use crate::diagnostic::{Diagnostic, Sink, words};
use crate::job::{Job, Ranks};
use crate::limits;
use crate::model::{Model, Order, Routing};
use crate::plan::Plan;
use crate::topology::{Run, Topology, View};

pub const ASSUMED: &str = "estimate::assumed";

pub struct Setting<'a> {
    pub topology: &'a Topology,
    /// The pods' grids, where they stand in for scale-up links.
    pub grids: Option<&'a Topology>,
    pub order: Order,
    pub library: Library,
    pub routing: Routing,
    pub clock: Clock,
    pub reducers: Reducers,
}

impl<'a> Setting<'a> {
    pub fn new(
        model: &Model,
        plan: &'a Plan,
        fabric: usize,
        job: &Job,
        options: &Options,
        notes: &Sink,
    ) -> Result<Self, Diagnostic> {
        let topology = &plan.topologies[fabric];
        check_size(topology)?;
        let (members, ranks) = (&topology.members, job.ranks(fabric));
        let mut is_in_job = vec![false; members.endpoints as usize];
        for endpoint in ranks.endpoints() {
            is_in_job[endpoint as usize] = true;
        }
        let has_ranks = |run: &&Run| {
            is_in_job[run.first_endpoint as usize..][..run.endpoints() as usize].contains(&true)
        };
        let runs = Vec::from_iter(members.active_runs().filter(has_ranks));
        let accelerators =
            || runs.iter().filter_map(|run| Some(&*run.system().accelerators.as_ref()?.model));
        note_hosts_without_accelerators(topology, ranks, notes);
        let library = overheads::choose_library(model, accelerators(), options, notes);
        let clock = match library {
            Library::Ideal => Clock::Ideal,
            Library::Nccl => Clock::Nccl(overheads::of_nccl(model, topology, accelerators())),
            Library::Simai => {
                Clock::Simai { send_latency: options.send_latency.unwrap_or(SIMAI_SEND_LATENCY) }
            }
        };
        note_missing_latencies(topology, notes);
        if let Some(warning) = uncabled_hosts(topology, &is_in_job) {
            notes.report(warning);
        }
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
            order: job.order,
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

fn note_hosts_without_accelerators(topology: &Topology, ranks: &Ranks, notes: &Sink) {
    let accelerators = topology.members.accelerators;
    let bare = ranks.endpoints().filter(|&endpoint| endpoint >= accelerators).count() as u32;
    if bare == 0 || bare == ranks.count() {
        return;
    }
    let message = format!("the ranks include {} without accelerators", words::count(bare, "host"));
    let help = if ranks.endpoints().is_sorted() {
        format!("`--ranks {}` leaves such hosts out", ranks.count() - bare)
    } else {
        "leave them out of the job's hosts".to_owned()
    };
    notes.report(Diagnostic::note(ASSUMED, message).help(help));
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
fn uncabled_hosts(topology: &Topology, is_in_job: &[bool]) -> Option<Diagnostic> {
    let members = &topology.members;
    let shares_domain = |run: &Run| run.system().hosts_per_domain() > 1;
    if topology.faults.is_empty() || !members.active_runs().any(shares_domain) {
        return None;
    }
    let cabled = |view| {
        let mut hosts = BTreeSet::new();
        topology.stream(view).without_scale_up().for_each_link(|link| {
            let ends = [link.from, link.to]
                .into_iter()
                .filter(|end| is_in_job.get(end.index()) == Some(&true));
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
    let help = "if they are off, a real job lacks their ranks: leave them out of its `hosts`";
    Some(Diagnostic::warning(ASSUMED, message).help(help))
}
