//! What the targets of `fuzz/` call: each parser, and then whatever uses its result.

use std::io;

use crate::api::compiler::NoFiles;
use crate::diagnostic::{Sink, Sources};
use crate::editor::analysis::{Facts, hints};
use crate::editor::complete::Cursor;
use crate::editor::hover::hover;
use crate::editor::names::Names;
use crate::editor::outline::Outline;
use crate::units::Hostlist;
use crate::{Compiler, Design, analyze, emit, import, observe, resolve, syntax};

/// Larger clusters are legal, and only slow the search down.
const MOST_LINKS: u64 = 3000;

pub fn prescan(text: &str) {
    let (mut sources, sink) = (Sources::default(), Sink::default());
    let file = sources.add("fuzz", text);
    syntax::ParsedTexts::default().parse(file, sources.text(file), &sink);
    _ = crate::Report::new(sink, sources).to_string();
    if let Ok(formatted) = crate::format("fuzz", text) {
        assert_eq!(crate::format("fuzz", &formatted).ok(), Some(formatted));
    }
}

pub fn declaration(text: &str) {
    match Compiler::new().compile("fuzz", text) {
        Ok(design) => emit_all(&design),
        Err(report) => _ = (report.to_string(), report.to_json()),
    }
}

fn emit_all(design: &Design) {
    let size = |topology: &crate::Topology| {
        topology.links() + topology.members.scale_up_links + u64::from(topology.active_devices())
    };
    if design.plan.iter().flat_map(|plan| &plan.topologies).map(size).sum::<u64>() <= MOST_LINKS {
        for build in emit::EMITTERS.iter().flat_map(|emitter| design.build(&[emitter.name], &[])) {
            _ = build.files()[0].write(&mut io::sink());
        }
    }
}

/// Every request of an editor, at some thirty places.
pub fn editor(text: &str) {
    let root = resolve::Unit { name: "fuzz".to_owned(), text: text.to_owned(), is_preset: false };
    let (outline, names) = (Outline::new(text), Names::new(root, &NoFiles, &[]));
    let design = Compiler::new().compile("fuzz", text).ok();
    let facts = design.as_ref().map(Facts::of).unwrap_or_default();
    for (offset, _) in design.iter().flat_map(|design| hints(design, "fuzz", &outline)) {
        assert!(text.is_char_boundary(offset));
    }
    for offset in (0..=text.len()).rev().step_by(text.len() / 30 + 1) {
        let offset = text.floor_char_boundary(offset);
        let offered =
            Cursor { outline: &outline, names: &names, facts: &facts, offset }.completions();
        let hovered = hover(&outline, &names, &facts, offset).map(|(bytes, _)| bytes);
        for bytes in offered.into_iter().map(|completion| completion.bytes).chain(hovered) {
            assert!(text.get(bytes).is_some());
        }
    }
}

pub fn expression(text: &str) {
    _ = resolve::constant(text).map(|value| value.to_string());
}

pub fn hostlist(text: &str) {
    let Ok(list) = Hostlist::parse(text) else { return };
    let names: Vec<String> = list.iter().take(200).collect();
    if let Ok(again) = Hostlist::parse(&Hostlist::compress(&names)) {
        assert_eq!(again.iter().collect::<Vec<_>>(), names);
    }
}

pub fn hwloc(text: &str) {
    let scan = observe::hwloc::parse(text, observe::hwloc::Source::Dump);
    compiles(scan.and_then(|scan| import::host::hwloc::draft(&[(String::new(), scan)])).ok());
}

pub fn host_drafts(text: &str) {
    compiles(import::host::nccl::draft(text).ok());
    compiles(import::host::nvidia_smi::draft(text).ok());
}

fn compiles(draft: Option<String>) {
    draft.iter().for_each(|text| declaration(text));
}

pub fn snapshot(text: &str) {
    thread_local! {
        static DESIGN: Design = Compiler::new()
            .compile("fuzz", include_str!("../../../examples/placement.kdl"))
            .expect("the example compiles");
    }
    let verdict = DESIGN.with(|design| design.verdict(text, &Default::default()));
    _ = verdict.map_or_else(|report| report, |verdict| verdict.findings).to_string();
}

pub fn link_list(text: &str) {
    _ = import::link_list::import("fuzz", text).1.to_string();
    _ = import::aicb::read("fuzz", text).1.to_string();
}

pub fn cabling(text: &str) {
    let Ok(dump) = observe::cabling::parse("host.json", text) else { return };
    if dump.links.len() as u64 <= MOST_LINKS {
        let mut half = dump.clone();
        half.links.truncate(dump.links.len() / 2);
        let dumps = [dump];
        _ = analyze::drift::between_dumps(&[half], &dumps);
        _ = import::cabling::import(&dumps);
    }
}

pub fn nccl_tests(text: &str) {
    let Ok(runs) = observe::nccl_tests::parse("fuzz", text) else { return };
    let declared = "use \"std/clusters/superpod-h100\" nodes=4";
    for declaration in ["", declared] {
        let design = Compiler::new().compile("fuzz", declaration).ok().expect("it is sound");
        if let Ok(verdict) =
            crate::verify::runs::verify(design.subject(), &runs, &[], &Default::default())
        {
            _ = crate::reports::runs::picture(&verdict);
        }
    }
}
