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
mod fitter;
mod graph;
mod kinds;
mod levels;
mod majority;
mod names;
mod numbering;
mod pods;
mod port_names;
mod roster;
mod site;
mod text;

use self::blocks::Forest;
use self::draft::{Above, Draft, Shape};
use self::graph::JoinedBy;
use self::site::Site;
use crate::diagnostic::{Diagnostic, words};
use crate::observe::cabling::{Dump, Network, Tool, with_whole_switches};
use crate::syntax::writing::comment;
use crate::verify::Verdict;
use crate::verify::cabling::{Overlay, Request, overlay, verify};
use crate::{Compiler, Design};

/// A guess from which so few cables in a hundred depart is taken without trying others.
const GOOD_ENOUGH: u64 = 3;

pub fn import(dumps: Vec<Dump>) -> Result<String, Diagnostic> {
    let dumps = with_whole_switches(dumps)?;
    let network = Network::new(&dumps, |_| None);
    let site = Site::new(&network)?;
    let forest = Forest::new(&site);
    let by_rules =
        best_rules(&site, &forest, &dumps).and_then(|Guess { mut draft, overlay, .. }| {
            names::name_switches(&mut draft, &site, overlay);
            prove(draft, &dumps, &network).ok()
        });
    let as_graph = |joined_by| {
        prove(Draft::new(&site, graph::list(&site, &forest, joined_by)), &dumps, &network)
    };
    by_rules.map_or_else(|| as_graph(JoinedBy::Hosts).or_else(|_| as_graph(JoinedBy::Switches)), Ok)
}

/// The whole text, once it has compiled and verified.
fn prove(mut draft: Draft, dumps: &[Dump], network: &Network) -> Result<String, Diagnostic> {
    let design = compile_draft(&mut draft)?;
    let accepted = verify(design.subject(), dumps, &Request::default())?.accept_nodes();
    let mut text = preface(dumps, network, &draft) + &draft.text();
    if !accepted.is_empty() {
        let heading =
            "What departs from the rules. Put /- before a node to have `verify` explain it.";
        text += &format!("\n{}{accepted}", comment(heading, 0));
    }
    let design = compile(&text)?;
    match verify(design.subject(), dumps, &Request::default())?.findings().reason() {
        None => Ok(text),
        Some(reason) => Err(no_draft(reason.trim_start_matches("topoc: "))),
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

/// Extra links may need ports that the switches' models seem not to have.
fn compile_draft(draft: &mut Draft) -> Result<Design, Diagnostic> {
    compile(&draft.text()).or_else(|_| compile(&draft.without_models().text()))
}

struct Guess {
    draft: Draft,
    overlay: Overlay,
    /// In cables.
    departures: u64,
}

impl Guess {
    /// `None` if the shape does not fit.
    fn measure(shape: Shape, site: &Site, dumps: &[Dump]) -> Option<Self> {
        let mut draft = Draft::new(site, shape);
        let overlay = overlay(compile_draft(&mut draft).ok()?.subject(), dumps).ok()?;
        let in_tiers = overlay.tiers.iter().map(|tier| tier.miswired + tier.unseen + tier.slow);
        let departures = overlay.unexplained + in_tiers.sum::<u64>();
        fits(&draft, &overlay).then_some(Self { draft, overlay, departures })
    }

    /// Slow uplinks over hosts of several generations may be those of the older leaves.
    fn is_good_enough(&self) -> bool {
        let has_slow_uplinks = self.overlay.tiers.iter().skip(1).any(|tier| tier.slow > 0);
        100 * self.departures <= GOOD_ENOUGH * self.overlay.seen
            && !(has_slow_uplinks && self.draft.shape.has_several_rates())
    }
}

/// Pods can explain a dead switch as a smaller pod, so a later family of shapes must be twice as good.
fn best_rules(site: &Site, forest: &Forest, dumps: &[Dump]) -> Option<Guess> {
    let fitter = fitter::Fitter::new(site, forest);
    let families: [&dyn Fn() -> Option<Vec<Shape>>; 3] = [
        &|| Some(vec![Shape::Clos(fitter.fit(*forest.roots.first()?)?)]),
        &|| pods::apart(&fitter),
        &|| pods::under_a_tier(&fitter),
    ];
    let mut best: Option<Guess> = None;
    for family in families {
        let shapes = family().into_iter().flatten();
        let guess = shapes
            .filter(|shape| best.is_none() || !shape.is_plain_in_disguise())
            .filter_map(|shape| Guess::measure(shape, site, dumps))
            .min_by_key(|guess| guess.departures);
        let is_better =
            |guess: &Guess| best.as_ref().is_none_or(|best| 2 * guess.departures < best.departures);
        best = guess.filter(is_better).or(best);
        if best.as_ref().is_some_and(Guess::is_good_enough) {
            break;
        }
    }
    best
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
