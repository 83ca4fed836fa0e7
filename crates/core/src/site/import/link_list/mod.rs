//! `topoc import simai`: checks a link list, and finds a declaration that builds the same graph.
//! A guess is believed only once it has been compiled and its links compared with the file's.

mod dead_ends;
mod draft;
mod parse;
pub mod spelling;

use self::draft::Draft;
use self::parse::{LinkList, parse};
use crate::diagnostic::{Diagnostic, Sink, Sources};
use crate::emit::simulators::rate_maps;
use crate::measure::{self, Separated};
use crate::plan::{self, ListedLink};
use crate::topology::{Topology, View};
use crate::units::IdSet;
use crate::{Compiler, Report};

/// The declaration, unless the report has errors.
pub fn import(name: &str, text: &str) -> (Option<String>, Report) {
    let (mut sources, sink) = (Sources::default(), Sink::default());
    let file = sources.add(name, text);
    let declaration =
        parse(file, sources.text(file), &sink).and_then(|list| sink.accept(declare(&list, &sink)));
    (declaration, Report::new(sink, sources))
}

fn declare(list: &LinkList, sink: &Sink) -> Result<String, Diagnostic> {
    let draft = Draft::new(list);
    let topology =
        plan::listed(list.header, list.endpoints, list.nodes - list.endpoints, &list.links);
    check_connected(&topology)?;
    review(list, &topology, &draft, sink);
    let guesses = draft.clos_guesses().unwrap_or_default();
    if let Some(clos) = guesses.into_iter().find(|guess| reproduces(guess, list)) {
        return Ok(clos);
    }
    let graph = draft.explicit_graph();
    if reproduces(&graph, list) {
        return Ok(graph);
    }
    let report = Compiler::new().compile("the imported declaration", &graph).err();
    Err(match report.as_ref().map(|report| &report.diagnostics[0]) {
        Some(first) if !first.is_about_a_limit() => {
            Diagnostic::error(first.code, &first.message).at(list.header).help(first.help.clone().unwrap_or_default())
        }
        _ => Diagnostic::error("import::link-list", "the list is sound, but no declaration within the limits builds it")
            .help("keep the list as it is: it is too large and irregular to state, or has switches and no links"),
    })
}

fn reproduces(declaration: &str, list: &LinkList) -> bool {
    let Ok(design) = Compiler::new().compile("guess", declaration) else { return false };
    let Some(topology) = design.plan.as_ref().map(|plan| &plan.topologies[0]) else { return false };
    let mut links = Vec::new();
    topology.stream(View::Running).for_each_sharer().for_each_link(|link| {
        let quality = topology.class(link.class).quality;
        links.push(ListedLink { from: link.from.0, to: link.to.0, rate: link.rate, quality });
    });
    links.sort_unstable_by_key(|link| (link.from, link.to));
    topology.active_devices() == list.nodes && links == list.links
}

fn check_connected(topology: &Topology) -> Result<(), Diagnostic> {
    let components = measure::components(topology, View::Intact);
    let Some(Separated(a, b)) = components.example else { return Ok(()) };
    let (a, b, count) = (a.0, b.0, components.count);
    let message = format!("{a} has no path to {b}: the network falls into {count} components");
    Err(Diagnostic::error("capacity::reach", message)
        .at(topology.span)
        .help("add the missing links"))
}

/// What the simulator would trip over in a list that is still a sound graph.
fn review(list: &LinkList, topology: &Topology, draft: &Draft, sink: &Sink) {
    let warn = |message: &str, help: &str| {
        sink.report(Diagnostic::warning("import::link-list", message).help(help));
    };
    if let Some(Separated(a, b)) = measure::pair_without_path(topology) {
        let (a, b) = (a.0, b.0);
        let message =
            format!("the simulator cannot route from {a} to {b}, because endpoints never forward");
        let help = "SimAI avoids that only in an all-reduce, with PXN; for ASTRA-sim `topoc build` adds forwarding switches";
        warn(&message, help);
    }
    if list.servers.is_some() && draft.scale_up.is_none_or(|(each, _)| each > 1) {
        let message = "the servers do not each have one NVSwitch of their own, with links of one latency, in order";
        warn(message, "SimAI computes the id of a server's NVSwitch, and crashes without one");
    }
    if list.servers.is_none() && draft.scale_up.is_some() {
        let message = "switches that serve only a run of endpoints are taken for the scale-up switches of hosts";
        sink.report(Diagnostic::note("import::link-list", message));
    }
    if let idle @ [_, ..] = &dead_ends::find(list)[..] {
        let ids = IdSet::from_iter(idle.iter().map(|&id| list.id_in_file(id)));
        let message =
            format!("no shortest path between endpoints leads through {}", ids.named("switch"));
        warn(&message, "check that the generator put the endpoints on the leaves that it meant");
    }
    if list.ids_in_file.is_some() {
        warn(
            "the ids do not run endpoints, NVSwitches, switches, as the simulators assume",
            "the draft renumbers them so, each kind in its order",
        );
    }
    let first_marking = list.endpoints + list.nvswitches();
    let rates = list.links.iter().filter(|link| link.to >= first_marking).map(|link| link.rate);
    let shipped = if list.servers.is_some() { rate_maps::SIMAI } else { rate_maps::NS3 };
    let remedy = Some("the rates file of `topoc build`");
    if let Some(warning) = rate_maps::warning("import", &rates.collect(), &shipped, remedy) {
        sink.report(warning);
    }
}
