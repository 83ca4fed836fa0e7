//! The outcome of a cabling check: its findings, and how many cables are as planned.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use crate::diagnostic::{Sources, words};
use crate::model::Acceptance;
use crate::verify::Verdict;
use crate::verify::acceptance::{Acceptor, with_reason};
use crate::verify::finding::{Code, Finding, Findings, Status, TextOptions};

const NOTE_WIDTH: usize = 400;

/// The planned cables. Each is right, wrong, unknown or accepted.
#[derive(Default, Serialize)]
pub struct Tally {
    pub planned: u64,
    pub right: u64,
    pub wrong: u64,
    pub unknown: u64,
    pub accepted: u64,
}

pub struct CablingVerdict<'a> {
    pub(super) findings: Findings,
    pub(super) cables: Tally,
    /// The site's name for each planned switch that was identified by its cables.
    pub(super) switches: IndexMap<String, String>,
    pub(super) notes: Vec<String>,
    acceptor: Acceptor<'a>,
}

/// One of the things that a finding lists.
pub(super) struct Item {
    pub text: String,
    /// The names by which an `accept` can mean it.
    pub devices: Vec<String>,
}

impl<'a> CablingVerdict<'a> {
    pub(super) fn new(planned: u64, strict: bool, acceptances: &'a [Acceptance]) -> Self {
        Self {
            findings: Findings { list: Vec::new(), strict },
            cables: Tally { planned, ..Tally::default() },
            switches: IndexMap::new(),
            notes: Vec::new(),
            acceptor: Acceptor::new(acceptances, true),
        }
    }

    pub(super) fn add(&mut self, finding: Finding, devices: &[String]) {
        let reason = self.acceptor.reason(&finding, devices);
        self.push(with_reason(finding, reason));
    }

    pub(super) fn push(&mut self, finding: Finding) {
        match finding.status {
            Status::Fail => self.cables.wrong += finding.cables,
            Status::Accepted => self.cables.accepted += finding.cables,
            _ => self.cables.unknown += finding.cables,
        }
        self.findings.list.push(finding);
    }

    /// Parts `things` by the `accept` that covers them, and gives each part its own `finding`.
    pub(super) fn divide<T>(
        &mut self,
        finding: &Finding,
        things: impl IntoIterator<Item = T>,
        devices: impl Fn(&T) -> Vec<String>,
    ) -> Vec<(Finding, Vec<T>)> {
        let mut by_reason = IndexMap::<_, Vec<T>>::new();
        for thing in things {
            by_reason
                .entry(self.acceptor.reason(finding, &devices(&thing)))
                .or_default()
                .push(thing);
        }
        let part = |(reason, things)| (with_reason(finding.clone(), reason), things);
        by_reason.into_iter().map(part).collect()
    }

    /// Adds a finding about some things, unless there are none. Their number starts its message.
    /// Each accounts for as many cables as `finding` says.
    pub(super) fn add_list(&mut self, noun: &str, finding: Finding, items: Vec<Item>) {
        for (finding, items) in self.divide(&finding, items, |item| item.devices.clone()) {
            let count = items.len() as u64;
            let message = format!("{} {}", words::count(count, noun), finding.message);
            let details = items.into_iter().map(|item| item.text).collect();
            self.push(Finding { message, details, cables: finding.cables * count, ..finding });
        }
    }

    pub(super) fn close(&mut self) {
        self.findings.list.extend(self.acceptor.unused(|_| true));
        if self.cables.right + self.cables.wrong + self.cables.accepted == 0
            && self.findings.is_ok()
        {
            let finding = Finding::fail(Code::UnseenCable, "no cable was compared");
            self.findings.list.push(finding.help("mend what is unknown below"));
        }
        self.findings.list.sort_by_key(|finding| finding.status);
    }
}

impl Verdict for CablingVerdict<'_> {
    fn findings(&self) -> &Findings {
        &self.findings
    }

    fn closing_lines(&self, options: TextOptions) -> Vec<String> {
        let notes = self.notes.iter().map(|note| format!("note: {note}"));
        let switches = self.switches.iter().map(|(planned, seen)| format!("  {seen} is {planned}"));
        let remarks = notes.chain(switches.filter(|_| options.in_full));
        let mut lines: Vec<_> = remarks.map(|line| words::clip(&line, NOTE_WIDTH)).collect();

        let Tally { planned, right, wrong, unknown, accepted } = self.cables;
        let others = [(wrong, "wrong"), (unknown, "unknown"), (accepted, "accepted")]
            .into_iter()
            .filter(|&(n, _)| n > 0);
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
