//! The outcome of a cabling check: its findings, and how many cables are as planned.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use crate::diagnostic::{Sources, words};
use crate::verify::Verdict;
use crate::verify::finding::{Finding, Findings, Status, TextOptions};

const NOTE_WIDTH: usize = 400;

/// The planned cables. Each is right, wrong or unknown.
#[derive(Default, Serialize)]
pub struct Tally {
    pub planned: u64,
    pub right: u64,
    pub wrong: u64,
    pub unknown: u64,
}

#[derive(Default)]
pub struct CablingVerdict {
    pub(super) findings: Findings,
    pub(super) cables: Tally,
    /// The site's name for each planned switch that was identified by its cables.
    pub(super) switches: IndexMap<String, String>,
    pub(super) notes: Vec<String>,
}

impl CablingVerdict {
    pub(super) fn new(planned: u64, strict: bool) -> Self {
        let findings = Findings { list: Vec::new(), strict };
        Self { cables: Tally { planned, ..Tally::default() }, findings, ..Self::default() }
    }

    pub(super) fn add(&mut self, finding: Finding) {
        match finding.status {
            Status::Fail => self.cables.wrong += finding.cables,
            _ => self.cables.unknown += finding.cables,
        }
        self.findings.list.push(finding);
    }

    /// Adds a finding about some things, unless there are none. Their number starts its message.
    pub(super) fn add_list(&mut self, noun: &str, finding: Finding, details: Vec<String>) {
        if !details.is_empty() {
            let message =
                format!("{} {}", words::count(details.len() as u64, noun), finding.message);
            self.add(Finding { message, details, ..finding });
        }
    }
}

impl Verdict for CablingVerdict {
    fn findings(&self) -> &Findings {
        &self.findings
    }

    fn closing_lines(&self, options: TextOptions) -> Vec<String> {
        let notes = self.notes.iter().map(|note| format!("note: {note}"));
        let switches = self.switches.iter().map(|(planned, seen)| format!("  {seen} is {planned}"));
        let remarks = notes.chain(switches.filter(|_| options.in_full));
        let mut lines: Vec<_> = remarks.map(|line| words::clip(&line, NOTE_WIDTH)).collect();

        let Tally { planned, right, wrong, unknown } = self.cables;
        let others = [(wrong, "wrong"), (unknown, "unknown")].into_iter().filter(|&(n, _)| n > 0);
        let others: String = others.map(|(count, word)| format!(", {count} {word}")).collect();
        // Such as an extra cable, a misnamed switch, or unknown speeds in a strict run.
        let but = if others.is_empty() && !self.findings.is_ok() { ", but see above" } else { "" };
        let (outcome, planned) = (self.findings.outcome(), words::count(planned, "cable"));
        lines.push(format!("{outcome}: {right} of {planned} as planned{others}{but}"));
        lines
    }

    fn data(&self, sources: &Sources) -> Value {
        json!({
            "schema": 1,
            "ok": self.findings.is_ok(),
            "cables": self.cables,
            "findings": self.findings.json(sources),
            "switches": self.switches,
            "notes": self.notes,
        })
    }
}
