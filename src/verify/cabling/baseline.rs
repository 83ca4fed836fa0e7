//! `accept` nodes that cover today's findings, and no more than those.

use indexmap::{IndexMap, IndexSet};

use super::item::Party;
use super::verdict::CablingVerdict;
use crate::syntax::writing::{Line, quoted_list};
use crate::units::{Rate, natural_order};
use crate::verify::finding::{Code, Status};

/// Keeps a list of names well below the limit on a text.
const NAMES_IN_A_NODE: usize = 400;

/// Sorted by `natural_order`.
type Names = Vec<String>;

fn sorted(names: impl IntoIterator<Item = String>) -> Names {
    let mut names = Vec::from_iter(IndexSet::<String>::from_iter(names));
    names.sort_by(|a, b| natural_order(a).cmp(&natural_order(b)));
    names
}

fn written(party: &Party) -> Names {
    party.names[..party.written].to_vec()
}

fn reason(code: Code, is_about_a_device: bool) -> &'static str {
    match code {
        Code::MissingCable if is_about_a_device => "was absent",
        Code::MissingCable => "was down",
        Code::ExtraCable => "was there, and is not declared",
        Code::SlowCable => "was slow",
        Code::OtherPort => "harmless: the devices are right",
        Code::SwitchName => "had another's name",
        Code::UnseenCable => "could not be seen",
        _ => "was miswired",
    }
}

impl CablingVerdict<'_> {
    /// What is unknown is covered only in a strict run, where it fails.
    pub fn accept_nodes(&self) -> String {
        // By fault and ends: the cables, and the slowest of them.
        let mut counts = IndexMap::<(Code, Names, Names), (u64, Option<Rate>)>::new();
        for (_, code, subject) in
            self.open.iter().filter(|open| open.0 != Status::Unknown || self.findings.strict)
        {
            let mut ends = subject.ends.each_ref().map(written);
            ends.sort_by_key(Vec::is_empty);
            // Naming every such cable would bury the rest.
            let [on, to] = if [Code::OtherPort, Code::UnseenCable].contains(code) {
                Default::default()
            } else {
                ends
            };
            let (cables, speed) = counts.entry((*code, on, to)).or_default();
            *cables += subject.cables;
            *speed = speed
                .iter()
                .copied()
                .chain(subject.rate)
                .min()
                .filter(|_| *code == Code::SlowCable);
        }
        // Every device of `on` has as many cables to every device of `to`, so nothing else is covered.
        let mut by_first_end = IndexMap::<_, Names>::new();
        for ((code, on, to), (cables, speed)) in counts {
            let is_all = !on.is_empty() && to.is_empty() && code != Code::ExtraCable;
            let several = Some(to.clone()).filter(|to| to.len() != 1);
            by_first_end
                .entry(((code, speed), on, Some(cables).filter(|&n| n > 0 && !is_all), several))
                .or_default()
                .extend(to);
        }
        let mut by_far_ends = IndexMap::<_, Names>::new();
        for ((fault, on, cables, _), to) in by_first_end {
            by_far_ends.entry((fault, sorted(to), cables, on.is_empty())).or_default().extend(on);
        }
        by_far_ends.sort_by_cached_key(|((code, _), to, ..), _| (code.name(), !to.is_empty()));
        let mut text = String::new();
        for (((code, speed), to, cables, _), on) in by_far_ends {
            let is_absent = code == Code::MissingCable && to.is_empty();
            let on = sorted(on);
            for on in on.chunks(NAMES_IN_A_NODE).chain(on.is_empty().then_some(&on[..])) {
                let list = |names: &[String]| (!names.is_empty()).then(|| quoted_list(names));
                text += &Line::new(format!("accept \"{}\"", code.name()))
                    .with("on", list(on))
                    .with("to", list(&to))
                    .with("cables", cables)
                    .with("speed", speed.map(|speed| format!("\"{speed}\"")))
                    .with("only", is_absent.then_some("absent"))
                    .with("reason", Some(format!("\"{}\"", reason(code, to.is_empty()))))
                    .indented(0);
            }
        }
        text
    }
}
