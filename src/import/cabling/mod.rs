//! `topoc import cabling`: the rules that most of some dumps follow, and what departs from them.
//!
//! Every step goes by majorities, so that a broken cable changes no rule. `site` reads the network,
//! `levels` and `blocks` find its structure, `kinds` and `roster` its hosts, and `clos` and `pods`
//! guess rules. The cabling check then measures each guess, tells which switch is which, and finds
//! the departures. Where no guess fits, `graph` lists the links.

mod blocks;
mod clos;
mod columns;
mod draft;
mod graph;
mod kinds;
mod levels;
mod majority;
mod names;
mod pods;
mod roster;
mod site;
mod text;

use self::blocks::Forest;
use self::draft::{Above, Draft, Shape};
use self::site::Site;
use crate::diagnostic::{Diagnostic, words};
use crate::observe::cabling::{Dump, Network, Tool, join_chips};
use crate::syntax::writing::comment;
use crate::verify::Verdict;
use crate::verify::cabling::{Overlay, Request, overlay, verify};
use crate::{Compiler, Design};

/// A guess from which so few cables in a hundred depart is taken without trying others.
const GOOD_ENOUGH: u64 = 3;

pub fn import(dumps: Vec<Dump>) -> Result<String, Diagnostic> {
    let dumps: Vec<Dump> =
        dumps.into_iter().map(|dump| join_chips(&dump).unwrap_or(dump)).collect();
    let network = Network::new(&dumps, |_| None);
    let site = Site::new(&network)?;
    let forest = Forest::new(&site);
    let mut draft = match best_rules(&site, &forest, &dumps) {
        Some((mut draft, overlay)) => {
            names::name_switches(&mut draft, &site, overlay);
            draft
        }
        None => Draft::new(&site, graph::list(&site, &forest)),
    };
    // Extra links may need ports that the switches' models seem not to have.
    let design = compile(&draft.text()).or_else(|_| compile(&draft.without_models().text()))?;
    let accepted = verify(design.subject(), &dumps, &Request::default())?.accept_nodes();
    let mut text = preface(&dumps, &network, &draft) + &draft.text();
    if !accepted.is_empty() {
        text += &format!(
            "\n{}{accepted}",
            comment("What departs from the rules. Delete a line to have `verify` explain it.", 0)
        );
    }
    let design = compile(&text)?;
    match verify(design.subject(), &dumps, &Request::default())?.findings().reason() {
        None => Ok(text),
        Some(reason) => Err(no_draft(&reason)),
    }
}

fn no_draft(cause: &str) -> Diagnostic {
    Diagnostic::error("import::cabling", format!("no declaration states this fabric: {cause}"))
        .help("import each fabric's dumps on their own, or write its rules by hand")
}

fn compile(text: &str) -> Result<Design, Diagnostic> {
    Compiler::new()
        .compile("the draft", text)
        .map_err(|report| no_draft(&report.diagnostics[0].message))
}

/// Pods can explain a dead switch as a smaller pod, so a later guess must be twice as good.
fn best_rules(site: &Site, forest: &Forest, dumps: &[Dump]) -> Option<(Draft, Overlay)> {
    let fitter = clos::Fitter::new(site, forest);
    let plain =
        std::iter::once_with(|| Some(vec![Shape::Clos(fitter.fit(*forest.roots.first()?)?)]));
    let with_pods = std::iter::once_with(|| pods::apart(&fitter))
        .chain(std::iter::once_with(|| pods::under_a_tier(&fitter)));
    let mut best: Option<(u64, Draft, Overlay)> = None;
    for shape in plain.chain(with_pods).flatten().flatten() {
        if best.is_some() && shape.is_plain_in_disguise() {
            continue;
        }
        let mut draft = Draft::new(site, shape);
        let Ok(design) =
            compile(&draft.text()).or_else(|_| compile(&draft.without_models().text()))
        else {
            continue;
        };
        let Ok(overlay) = overlay(design.subject(), dumps) else { continue };
        let departures = overlay.unexplained
            + overlay.tiers.iter().map(|tier| tier.miswired + tier.unseen).sum::<u64>();
        if fits(&draft, &overlay) && best.as_ref().is_none_or(|best| 2 * departures < best.0) {
            let is_good_enough = 100 * departures <= GOOD_ENOUGH * overlay.seen;
            best = Some((departures, draft, overlay));
            if is_good_enough {
                break;
            }
        }
    }
    best.map(|(_, draft, overlay)| (draft, overlay))
}

/// Whether the departures can pass for damage. Cables are far more often down than miswired.
fn fits(draft: &Draft, overlay: &Overlay) -> bool {
    let takes_links = !matches!(draft.shape, Shape::Pods { above: Above::Nothing, .. });
    let extra_links = overlay.extra_links.len() as u64;
    overlay
        .tiers
        .iter()
        .all(|tier| tier.miswired <= (tier.planned / 16).max(2) && 3 * tier.unseen <= tier.planned)
        && 2 * overlay.unexplained < overlay.seen
        && extra_links * if takes_links { 4 } else { 30 } <= overlay.seen
}

/// What the reader must know before trusting the draft.
fn preface(dumps: &[Dump], network: &Network, draft: &Draft) -> String {
    let files = match dumps {
        [only] => words::clip(&only.file, 200),
        _ => words::count(dumps.len() as u64, "file"),
    };
    let mut remarks = vec![format!(
        "Drafted from {files}, and verified against {}.",
        if dumps.len() == 1 { "it" } else { "them" }
    )];
    if dumps.iter().any(|dump| dump.tool == Tool::Slurm) {
        remarks.push("A Slurm tree is often simpler than the fabric. Each of its links is taken for one cable.".to_owned());
    }
    if matches!(draft.shape, Shape::Graph(_)) {
        remarks.push("No rule fits most of the cables, so they are listed as they are, and none can be seen to be missing or miswired. \
                      If the files hold several fabrics, import each on its own.".to_owned());
    }
    remarks.iter().chain(&network.notes).map(|remark| comment(remark, 0)).collect()
}
