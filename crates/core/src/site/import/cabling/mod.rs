//! `topoc import cabling`: a declaration of every cable that some dumps show.
//!
//! `parts` divides the network into fabrics. For the largest, `search` looks for the rules that most
//! cables follow. Every step of that goes by majorities, so that a broken cable changes no rule.
//! `listing` then states each cable that the rules do not, beside them or in a graph. The cabling
//! check has the last word, and what it still finds becomes `accept` nodes.

mod blocks;
mod clos;
mod columns;
mod draft;
mod facts;
mod fitter;
mod guess;
mod kinds;
mod levels;
mod listing;
mod majority;
mod misfits;
mod names;
mod numbering;
mod parts;
mod pods;
mod port_names;
mod roster;
mod search;
mod text;

use std::collections::BTreeSet;

use self::draft::{Draft, Shape, no_draft};
use self::facts::Facts;
use self::guess::Guess;
use self::listing::Lister;
use self::parts::{Parts, Planes};
use crate::diagnostic::{Diagnostic, words};
use crate::observe::cabling::{CableId, Dump, End, HostId, Network, Tool};
use crate::syntax::writing::comment;
use crate::units::fold_names;
use crate::verify::cabling::{self as check, Request, Survey};
use crate::verify::{Code, Verdict};

/// A draft that has compiled and verified.
struct Proven {
    text: String,
    /// Whether it accepts something that is no fault of the site.
    is_flawed: bool,
}

/// One division of the network into fabrics, with the best rules for the main one.
struct Fit {
    parts: Parts,
    facts: Facts,
    guess: Option<Guess>,
}

impl Fit {
    fn new(network: &Network, parts: Parts, has_host_names: bool) -> Self {
        let main = network.keeping(|cable, _| parts.is_main[cable]);
        let facts = Facts::new(&main, has_host_names);
        Self { guess: search::best_rules(&main, &parts, &facts), parts, facts }
    }
}

pub fn import(dumps: &[Dump]) -> Result<String, Diagnostic> {
    let mut network = Network::undeclared(dumps)?;
    let has_host_names = facts::name_hosts(&mut network);
    let mut fit = Fit::new(&network, Parts::new(&network, Planes::Together)?, has_host_names);
    if !fit.parts.others.is_empty() {
        let bridged = Parts::new(&network, Planes::Bridged)?;
        if bridged.others.len() < fit.parts.others.len() {
            let bridged = Fit::new(&network, bridged, has_host_names);
            if bridged.guess.as_ref().is_some_and(|guess| guess.listed == 0) {
                fit = bridged;
            }
        }
    }
    let Fit { parts, facts, guess } = fit;
    let prove = |draft, parts: &Parts| prove(draft, preface(dumps, &network, parts), dumps, &facts);

    let by_rules =
        guess.and_then(|guess| prove(by_rules(guess, &network, &parts, &facts), &parts).ok());
    if let Some(Proven { text, is_flawed: false }) = by_rules {
        return Ok(text);
    }
    // A fabric must join all its hosts, which planes that share only some of them may not do.
    let as_graph = prove(as_graph(&network, &parts, &facts), &parts).or_else(|_| {
        let parts = Parts::new(&network, Planes::Apart)?;
        prove(as_graph(&network, &parts, &facts), &parts)
    });
    match (by_rules, as_graph) {
        (Some(by_rules), Ok(Proven { is_flawed: true, .. }) | Err(_)) => Ok(by_rules.text),
        (_, as_graph) => as_graph.map(|proven| proven.text),
    }
}

fn by_rules(mut guess: Guess, network: &Network, parts: &Parts, facts: &Facts) -> Draft {
    let is_left = |&cable: &CableId| parts.is_main[cable] && !guess.is_ruled[cable];
    let left: Vec<CableId> = network.cables().map(|(cable, _)| cable).filter(is_left).collect();
    let mut fabric = facts.fabric_name.to_owned();
    // In a `link`, the default name of one switch would win over the site's name for another.
    let has_default_names = |fabric: &str| {
        network.switches.iter().any(|switch| switch.name.starts_with(&format!("{fabric}-")))
    };
    while !left.is_empty() && has_default_names(&fabric) {
        fabric += "_site";
    }
    let mut lister = Lister::new(network, facts);
    let namings = names::name_switches(&mut guess, &fabric, !parts.others.is_empty(), &mut lister);
    let ruled: BTreeSet<_> = guess.switches.iter().filter_map(|switch| switch.seen_as).collect();
    let all: BTreeSet<_> = parts.islands.iter().flat_map(|part| &part.switches).copied().collect();
    let listed_switches =
        all.difference(&ruled).map(|&switch| lister.names[switch].clone()).collect();
    let listing = lister.list(&left);
    let others = parts.others.iter().map(|part| lister.graph(part)).collect();
    Draft { fabric, listed_switches, listing, others, namings, ..Draft::new(guess.shape, facts) }
}

fn as_graph(network: &Network, parts: &Parts, facts: &Facts) -> Draft {
    let lister = Lister::new(network, facts);
    let islands: Vec<_> = parts.islands.iter().map(|island| lister.graph(island)).collect();
    let others: Vec<_> = parts.others.iter().map(|part| lister.graph(part)).collect();
    let namings = names::name_islands(&islands, (!others.is_empty()).then_some(facts.fabric_name));
    Draft { others, namings, ..Draft::new(Shape::Graphs(islands), facts) }
}

fn prove(
    mut draft: Draft,
    preface: String,
    dumps: &[Dump],
    facts: &Facts,
) -> Result<Proven, Diagnostic> {
    let (design, request) = (draft.compile()?, &Request::default());
    let planned = &check::plan(design.subject(), request)?;
    let survey = &Survey::new(planned, dumps, request)?;
    let comparison = &survey.compare(planned)?;
    let verdict = check::judge(comparison, survey, &[], request);
    let mut failures = verdict.findings().list.iter().filter(|finding| finding.has_failed());
    let is_flawed = failures
        .any(|failure| facts.is_plan || [Code::ExtraCable, Code::NoDump].contains(&failure.code));
    let accepted = verdict.accept_nodes();
    let mut text = preface + &draft.text();
    if !accepted.is_empty() {
        let heading =
            "What departs from the rules. Put /- before a node to have `verify` explain it.";
        text += &format!("\n{}{accepted}", comment(heading, 0));
    }
    // Comments and `accept` nodes change no cable, so the comparison still holds.
    let amended = draft::compile(&text)?;
    let acceptances = &amended.subject().model.acceptances;
    match check::judge(comparison, survey, acceptances, request).findings().reason() {
        None => Ok(Proven { text, is_flawed }),
        Some(reason) => Err(no_draft(reason.trim_start_matches("topoc: "))),
    }
}

/// What the reader must know before trusting the draft.
fn preface(dumps: &[Dump], network: &Network, parts: &Parts) -> String {
    let mut remarks = vec![match dumps {
        [only] => {
            format!("Drafted from {}, and verified against it.", words::clip(&only.file, 200))
        }
        _ => format!("Drafted from {} files, and verified against them.", dumps.len()),
    }];
    if dumps.iter().any(|dump| dump.tool == Tool::Slurm) {
        remarks.push("A Slurm tree is often simpler than the fabric. Each of its links is taken for one cable.".to_owned());
    }
    let chassis = network.switches.iter().filter_map(|switch| switch.chassis.as_ref());
    let directors = Vec::from_iter(BTreeSet::from_iter(chassis));
    let management = parts.management.iter().map(|&switch| &network[switch].name);
    let uncabled = network.hosts.indices().filter(|&host| !parts.has_host[host]);
    let ends = network.cables().map(|(_, cable)| &cable.ends);
    let direct = ends.filter(|ends| matches!(ends[1], End::Nic(_))).flatten();
    let with_direct = BTreeSet::from_iter(direct.filter_map(|end| network.host_of(end)));
    let name = |host: HostId| &network[host].name;
    for (remark, names) in [
        ("Each chip is a switch, and each link inside counts as a cable, in", directors),
        ("Left out, as a management network", management.collect()),
        ("Left out, with no cable to any of these fabrics", uncabled.map(name).collect()),
        ("Left out: the cables from host to host of", with_direct.into_iter().map(name).collect()),
    ] {
        if !names.is_empty() {
            remarks.push(format!("{remark}: {}", words::list(fold_names(&names))));
        }
    }
    remarks.iter().chain(&network.notes).map(|remark| comment(remark, 0)).collect()
}
