//! The outcome of a cabling check: its findings, and how many cables are as planned.

use std::cmp::Reverse;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::item::{Chore, Item, Subject};
use super::summary;
use crate::diagnostic::{Sources, words};
use crate::verify::Verdict;
use crate::verify::acceptance::{Acceptor, with_reason};
use crate::verify::finding::{Code, Finding, Findings, Status, TextOptions};

const NOTE_WIDTH: usize = 400;
const SCREEN_LINES: usize = 24;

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
    pub cables: Tally,
    /// The site's name for each planned switch that was identified by its cables.
    pub(super) switches: IndexMap<String, String>,
    pub(super) notes: Vec<String>,
    pub(super) acceptor: Acceptor<'a>,
    /// What no `accept` covers yet.
    pub(super) open: Vec<(Status, Code, Subject)>,
    chores: Vec<(Status, Code, Chore)>,
}

impl<'a> CablingVerdict<'a> {
    pub(super) fn new(planned: u64, strict: bool, acceptor: Acceptor<'a>) -> Self {
        Self {
            findings: Findings { list: Vec::new(), strict },
            cables: Tally { planned, ..Tally::default() },
            switches: IndexMap::new(),
            notes: Vec::new(),
            acceptor,
            open: Vec::new(),
            chores: Vec::new(),
        }
    }

    /// The reason for which an item is accepted, and its text.
    fn judge(
        &mut self,
        finding: &Finding,
        Item { text, mut subjects, chores }: Item,
    ) -> (Option<&'a str>, String) {
        if subjects.is_empty() {
            subjects.push(Subject { ends: Default::default(), cables: finding.cables, rate: None });
        }
        let reasons =
            subjects.iter().map(|subject| self.acceptor.reason_for(finding, subject.concern()));
        let reason = reasons.fold(None, Option::or);
        if reason.is_none() {
            self.open.extend(
                subjects.into_iter().take(1).map(|subject| (finding.status, finding.code, subject)),
            );
        }
        let status = reason.map_or(finding.status, |_| Status::Accepted);
        self.chores.extend(chores.into_iter().map(|chore| (status, finding.code, chore)));
        (reason, text)
    }

    pub(super) fn add(&mut self, finding: Finding, item: Item) {
        let (reason, _) = self.judge(&finding, item);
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

    /// Parts `things` by the `accept` that covers their items, and gives each part its own
    /// `finding`. Of an item, the text is left.
    pub(super) fn divide<T>(
        &mut self,
        finding: &Finding,
        things: impl IntoIterator<Item = (T, Item)>,
    ) -> Vec<(Finding, Vec<(T, String)>)> {
        let mut by_reason = IndexMap::<_, Vec<_>>::new();
        for (thing, item) in things {
            let (reason, text) = self.judge(finding, item);
            by_reason.entry(reason).or_default().push((thing, text));
        }
        let part = |(reason, things)| (with_reason(finding.clone(), reason), things);
        by_reason.into_iter().map(part).collect()
    }

    /// Adds a finding about some things, unless there are none. Their number starts its message.
    /// Each accounts for as many cables as `finding` says.
    pub(super) fn add_list(&mut self, noun: &str, finding: Finding, items: Vec<Item>) {
        for (finding, items) in self.divide(&finding, items.into_iter().map(|item| ((), item))) {
            let count = items.len() as u64;
            let message = format!("{} {}", words::count(count, noun), finding.message);
            let details = items.into_iter().map(|((), text)| text).collect();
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
        // Within a status, joined planes are the worst, and then whatever takes the most cables.
        let mut causes = IndexMap::<_, u64>::new();
        for finding in &self.findings.list {
            *causes.entry((finding.status, finding.code)).or_default() += finding.cables;
        }
        causes.sort_by_key(|&(status, code), &cables| {
            (status, code != Code::JoinsPlanes, Reverse(cables))
        });
        let rank = |status, code| causes.get_index_of(&(status, code));
        self.findings.list.sort_by_key(|own| (rank(own.status, own.code), Reverse(own.cables)));
        self.chores.sort_by_key(|&(status, code, _)| rank(status, code));
    }

    /// A header, and a row for each thing that a technician must look at.
    pub fn work_list(&self) -> Vec<Vec<String>> {
        let header = [
            "status",
            "code",
            "action",
            "device",
            "port",
            "far_device",
            "far_port",
            "to_device",
            "to_port",
        ];
        let row = |(status, code, chore): &(Status, Code, Chore)| {
            let sockets = [chore.ends.concat(), chore.move_to.clone().unwrap_or_default().into()];
            [
                vec![status.word().to_owned(), code.name().to_owned(), chore.action.clone()],
                sockets.concat(),
            ]
            .concat()
        };
        std::iter::once(header.map(str::to_owned).into())
            .chain(self.chores.iter().map(row))
            .collect()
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

    /// In full only if that fits a screen.
    fn text(&self, sources: &Sources, options: TextOptions) -> String {
        let closing = self.closing_lines(options);
        let room = SCREEN_LINES.saturating_sub(closing.len());
        let is_brief = |lines: &Vec<String>| options.in_full || lines.len() <= room;
        let is_open = |finding: &&Finding| options.in_full || finding.status != Status::Accepted;
        let open = Findings {
            list: self.findings.list.iter().filter(is_open).cloned().collect(),
            ..self.findings
        };
        let lines = Some(self.findings.lines(sources, options))
            .filter(is_brief)
            .or_else(|| {
                Some(
                    [open.lines(sources, options), summary::accepted(&self.findings, options)]
                        .concat(),
                )
                .filter(is_brief)
            })
            .unwrap_or_else(|| summary::lines(&self.findings, room, options));
        [lines, closing].concat().join("\n") + "\n"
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
