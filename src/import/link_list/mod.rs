//! `topoc import simai`: checks a link list, and finds a declaration that builds the same graph.
//! A guess is believed only once it has been compiled and its links compared with the file's.

mod draft;
mod parse;
pub mod spelling;

use std::collections::BTreeSet;
use std::sync::Arc;

use petgraph::unionfind::UnionFind;

use self::draft::Draft;
use self::parse::{LinkList, parse};
use crate::diagnostic::{Diagnostic, Sink, Sources};
use crate::emit::simulators::rate_maps;
use crate::{Compiler, Report};

pub const MOST_BYTES: usize = 32 << 20;

/// The declaration, unless the report has errors.
pub fn import(name: &str, text: &str) -> (Option<String>, Report) {
    let (mut sources, sink) = (Sources::default(), Sink::default());
    let file = sources.add(name, text);
    let declaration =
        parse(file, sources.text(file), &sink).and_then(|list| sink.accept(declare(&list, &sink)));
    let (diagnostics, omitted) = sink.finish();
    (declaration, Report { diagnostics, omitted, sources: Arc::new(sources) })
}

fn declare(list: &LinkList, sink: &Sink) -> Result<String, Diagnostic> {
    let draft = Draft::new(list);
    check_connected(list)?;
    review(list, &draft).into_iter().for_each(|warning| sink.report(warning));
    if let Some(clos) =
        draft.clos_guesses().into_iter().flatten().find(|guess| reproduces(guess, list))
    {
        return Ok(clos);
    }
    let graph = draft.explicit_graph();
    if reproduces(&graph, list) {
        return Ok(graph);
    }
    let report = Compiler::new().compile("the imported declaration", &graph).err();
    Err(match report.as_ref().map(|report| &report.diagnostics[0]) {
        Some(first) if !first.code.starts_with("limit") => {
            Diagnostic::error(first.code, &first.message).at(list.header).help(first.help.clone().unwrap_or_default())
        }
        _ => Diagnostic::error("import::link-list", "the list is sound, but no declaration within the limits builds it")
            .help("keep the list as it is: it is too large and irregular to state, or has switches and no links"),
    })
}

fn reproduces(declaration: &str, list: &LinkList) -> bool {
    let Ok(design) = Compiler::new().compile("guess", declaration) else { return false };
    let Some(network) = design.plan.as_ref().map(|plan| &plan.networks[0]) else { return false };
    let mut links = Vec::new();
    network.for_each_link(crate::plan::View::Intact, |link| {
        let quality = network.class(link.class).quality;
        let kind = parse::Kind {
            rate: link.rate,
            delay: quality.latency.unwrap_or_default(),
            error_rate: quality.error_rate,
        };
        links.push((link.from.0, link.to.0, list.kinds.get_index_of(&kind).unwrap_or(usize::MAX)));
    });
    links.sort_unstable();
    network.nodes() == list.nodes && links == list.links
}

fn check_connected(list: &LinkList) -> Result<(), Diagnostic> {
    let mut joined = UnionFind::<u32>::new(list.nodes as usize);
    list.links.iter().for_each(|link| _ = joined.union(link.0, link.1));
    let Some(stranger) = (1..list.endpoints).find(|&node| !joined.equiv(0, node)) else {
        return Ok(());
    };
    let components =
        (0..list.endpoints).map(|node| joined.find_mut(node)).collect::<BTreeSet<_>>().len();
    let message =
        format!("0 has no path to {stranger}: the network falls into {components} components");
    Err(Diagnostic::error("capacity::reach", message).at(list.header).help("add the missing links"))
}

/// What the simulator would trip over in a list that is still a sound graph.
fn review(list: &LinkList, draft: &Draft) -> Vec<Diagnostic> {
    let warn =
        |message: String, help: &str| Diagnostic::warning("import::link-list", message).help(help);
    let mut warnings = Vec::new();
    if let Some((a, b)) = unroutable(list) {
        let message =
            format!("the simulator cannot route from {a} to {b}, because endpoints never forward");
        let help = "SimAI crosses rails with AS_PXN_ENABLE=1; elsewhere `topoc build` adds forwarding switches";
        warnings.push(warn(message, help));
    }
    if list.servers.is_some() && draft.scale_up.is_none_or(|(each, _)| each > 1) {
        let message =
            "the servers do not each have one NVSwitch of their own, with equal links, in order";
        warnings.push(warn(
            message.to_owned(),
            "SimAI computes the id of a server's NVSwitch, and crashes without one",
        ));
    }
    if list.servers.is_none() && draft.scale_up.is_some() {
        let message = "switches that serve only a run of endpoints are taken for the scale-up switches of hosts";
        warnings.push(Diagnostic::note("import::link-list", message));
    }
    let first_marking = list.endpoints + list.servers.as_ref().map_or(0, |servers| servers.1);
    let rates = list
        .links
        .iter()
        .filter(|link| link.1 >= first_marking)
        .map(|link| list.kinds[link.2].rate);
    let shipped = if list.servers.is_some() { rate_maps::SIMAI_KEYS } else { rate_maps::NS3_KEYS };
    warnings.extend(rate_maps::warning(
        "import",
        &rates.collect(),
        &shipped,
        "the rates file of `topoc build`",
    ));
    warnings
}

/// A pair with no path through switches alone. The search starts from the first few endpoints;
/// the compiler's own check then finds any pair that has no path at all.
fn unroutable(list: &LinkList) -> Option<(u32, u32)> {
    const SOURCES: u32 = 64;
    let mut pieces = UnionFind::<u32>::new(list.nodes as usize);
    list.links
        .iter()
        .filter(|link| link.0 >= list.endpoints)
        .for_each(|link| _ = pieces.union(link.0, link.1));
    let mut touched = vec![BTreeSet::new(); list.endpoints as usize];
    for &(endpoint, other, _) in list.links.iter().filter(|link| link.0 < list.endpoints) {
        touched[endpoint as usize].insert(pieces.find_mut(other));
    }
    let has_path = |a: u32, b: u32| {
        let (ours, theirs) = (&touched[a as usize], &touched[b as usize]);
        ours.contains(&b) || ours.intersection(theirs).any(|&piece| piece >= list.endpoints)
    };
    let mut pairs =
        (0..list.endpoints.min(SOURCES)).flat_map(|a| (a + 1..list.endpoints).map(move |b| (a, b)));
    pairs.find(|&(a, b)| !has_path(a, b))
}
