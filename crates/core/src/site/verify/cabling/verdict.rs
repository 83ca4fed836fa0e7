//! The outcome of a cabling check: its findings, and how many cables are as planned.

use std::cmp::Reverse;

use foldhash::HashSet;
use index_vec::IndexVec;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::item::{Item, Subject, Task};
use super::planned::{Planned, PlannedCableId};
use super::summary;
use crate::diagnostic::{Sources, words};
use crate::verify::Verdict;
use crate::verify::acceptance::{Acceptor, with_reason};
use crate::verify::finding::{Code, Finding, Findings, Metrics, Series, Status, TextOptions};

const NOTE_WIDTH: usize = 400;
const SCREEN_LINES: usize = 24;

/// The planned cables. Each is right, wrong, unknown or accepted.
#[derive(Default, Serialize)]
struct Tally {
    planned: u64,
    right: u64,
    wrong: u64,
    unknown: u64,
    accepted: u64,
}

/// Of one planned cable. The greatest of its findings counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Right,
    Unknown,
    Accepted,
    Wrong,
    /// In a plane that the user has left out.
    NotChecked,
}

/// What no `accept` covers yet. What is unknown needs one only in a strict run, where it fails.
pub struct OpenFinding {
    pub code: Code,
    /// At least one. An `accept` of the first will do, though it counts any that it matches.
    pub subjects: Vec<Subject>,
    /// Whether it is about no planned cable.
    pub is_extra: bool,
}

pub struct CablingVerdict<'a> {
    pub(super) findings: Findings,
    /// The site's name for each planned switch that was identified by its cables.
    pub(super) switches: IndexMap<String, String>,
    pub(super) notes: Vec<String>,
    pub(super) acceptor: Acceptor<'a>,
    pub(super) open: Vec<OpenFinding>,
    outcomes: IndexVec<PlannedCableId, Outcome>,
    /// Links of accelerators themselves, which are always unknown.
    chip_links: u64,
    /// Cables that fail, and that the plan lacks.
    unplanned: u64,
    tasks: Vec<(Status, Code, Task)>,
}

impl<'a> CablingVerdict<'a> {
    pub(super) fn new(planned: &Planned, strict: bool, acceptor: Acceptor<'a>) -> Self {
        Self {
            findings: Findings { list: Vec::new(), strict },
            switches: IndexMap::new(),
            notes: Vec::new(),
            acceptor,
            open: Vec::new(),
            outcomes: planned.by_cable(Outcome::Right),
            chip_links: planned.chip_links(),
            unplanned: 0,
            tasks: Vec::new(),
        }
    }

    pub(super) fn leave_out(&mut self, cable: PlannedCableId) {
        self.outcomes[cable] = Outcome::NotChecked;
    }

    /// Counts an item, takes its subjects and tasks, and gives the reason for which it is accepted.
    fn judge(&mut self, finding: &Finding, item: &mut Item) -> Option<&'a str> {
        let mut subjects = std::mem::take(&mut item.subjects);
        if subjects.is_empty() {
            subjects.push(Subject { cables: item.cables.len() as u64, ..Subject::default() });
        }
        let is_extra = item.cables.is_empty();
        let mut reason = None;
        for subject in &subjects {
            reason = reason.or(self.acceptor.reason_for(finding, subject.concern(is_extra)));
        }
        let (status, code) = (reason.map_or(finding.status, |_| Status::Accepted), finding.code);
        if reason.is_none() && (status != Status::Unknown || self.findings.strict) {
            self.open.push(OpenFinding { code, subjects, is_extra });
        }
        let outcome = match status {
            Status::Fail => Outcome::Wrong,
            Status::Accepted => Outcome::Accepted,
            _ => Outcome::Unknown,
        };
        for &cable in &item.cables {
            self.outcomes[cable] = outcome.max(self.outcomes[cable]);
        }
        if status == Status::Fail {
            self.unplanned += item.unplanned;
        }
        self.tasks.extend(item.tasks.drain(..).map(|task| (status, code, task)));
        reason
    }

    /// A finding about one thing.
    pub(super) fn add(&mut self, finding: Finding, item: Item) {
        let message = finding.message.clone();
        self.add_list(finding, [item], |_| message.clone());
    }

    /// A finding about the items that no `accept` covers, and one for those of each reason. `message`
    /// takes their names.
    pub(super) fn add_list(
        &mut self,
        finding: Finding,
        items: impl IntoIterator<Item = Item>,
        message: impl Fn(&[String]) -> String,
    ) {
        let mut by_reason = IndexMap::<_, (Finding, Vec<String>)>::new();
        for mut item in items {
            let reason = self.judge(&finding, &mut item);
            let new_part = || (with_reason(finding.clone(), reason), Vec::new());
            let (part, names) = by_reason.entry(reason).or_insert_with(new_part);
            part.cables += item.cables.len() as u64 + item.unplanned;
            part.details.extend(item.details);
            names.push(item.name);
        }
        for (part, names) in by_reason.into_values() {
            self.findings.list.push(Finding { message: message(&names), ..part });
        }
    }

    /// The same, with the number of the items ahead of the finding's message.
    pub(super) fn add_counted(
        &mut self,
        noun: &str,
        finding: Finding,
        items: impl IntoIterator<Item = Item>,
    ) {
        let state = finding.message.clone();
        self.add_list(finding, items, |names| {
            format!("{} {state}", words::count(names.len() as u64, noun))
        });
    }

    fn tally(&self) -> Tally {
        let count = |wanted: Outcome| {
            self.outcomes.iter().filter(|&&outcome| outcome == wanted).count() as u64
        };
        Tally {
            planned: self.outcomes.len() as u64 - count(Outcome::NotChecked) + self.chip_links,
            right: count(Outcome::Right),
            wrong: count(Outcome::Wrong),
            unknown: count(Outcome::Unknown) + self.chip_links,
            accepted: count(Outcome::Accepted),
        }
    }

    pub(super) fn close(&mut self) {
        let Tally { right, wrong, accepted, .. } = self.tally();
        if right + wrong + accepted == 0 && self.findings.is_ok() {
            let finding = Finding::fail(Code::UnseenCable, "no cable was compared");
            self.findings.list.push(finding.help("mend what is unknown below"));
        }
        // Within a status, joined planes are the worst, and then whatever takes the most cables.
        let findings = &mut self.findings.list;
        let mut causes = IndexMap::<_, u64>::new();
        for finding in findings.iter() {
            *causes.entry((finding.status, finding.code)).or_default() += finding.cables;
        }
        causes.sort_by_key(|&(status, code), &cables| {
            (status, code != Code::JoinsPlanes, Reverse(cables))
        });
        let rank = |status, code| causes.get_index_of(&(status, code));
        findings
            .sort_by_key(|finding| (rank(finding.status, finding.code), Reverse(finding.cables)));
        self.tasks.sort_by_key(|&(status, code, _)| rank(status, code));
    }

    /// A header, and a row for each thing that a technician must look at.
    pub fn work_list(&self) -> Vec<Vec<String>> {
        let header = "status,code,action,device,port,far_device,far_port,to_device,to_port";
        let mut rows = vec![header.split(',').map(str::to_owned).collect()];
        for (status, code, task) in &self.tasks {
            let mut row = [status.word(), code.name(), &task.action].map(str::to_owned).to_vec();
            row.extend(task.ends.concat());
            row.extend(task.move_to.clone().unwrap_or_default());
            rows.push(row);
        }
        rows
    }

    fn last_line(&self) -> String {
        let Tally { planned, right, wrong, unknown, accepted } = self.tally();
        let mut others = String::new();
        for (count, word) in [(wrong, "wrong"), (unknown, "unknown"), (accepted, "accepted")] {
            if count > 0 {
                others += &format!(", {count} {word}");
            }
        }
        if self.unplanned > 0 {
            others += &format!(", and {} at fault outside the plan", self.unplanned);
        } else if wrong == 0 && !self.findings.is_ok() {
            // Such as a misnamed switch, or what is unknown in a strict run.
            others += ", but see above";
        }
        let planned = words::count(planned, "cable");
        format!("{}: {right} of {planned} as planned{others}", self.findings.outcome())
    }
}

impl Verdict for CablingVerdict<'_> {
    fn findings(&self) -> &Findings {
        &self.findings
    }

    fn closing_lines(&self, options: TextOptions) -> Vec<String> {
        let mut lines: Vec<_> = self.notes.iter().map(|note| format!("note: {note}")).collect();
        if options.in_full {
            for (planned, seen) in &self.switches {
                lines.push(format!("  {seen} is {planned}"));
            }
        }
        lines.iter().map(|line| words::clip(line, NOTE_WIDTH)).chain([self.last_line()]).collect()
    }

    /// In full only if that fits a screen.
    fn text(&self, sources: &Sources, options: TextOptions) -> String {
        let closing = self.closing_lines(options);
        let room = SCREEN_LINES.saturating_sub(closing.len());
        let mut lines = self.findings.lines(sources, options);
        if !options.in_full && lines.len() > room {
            lines = summary::lines(&self.findings, sources, room, options);
        }
        [lines, closing].concat().join("\n") + "\n"
    }

    fn metrics(&self) -> String {
        let mut metrics = Metrics::new("cabling", self.findings.is_ok());
        let Tally { right, wrong, unknown, accepted, .. } = self.tally();
        let cables =
            [("right", right), ("wrong", wrong), ("unknown", unknown), ("accepted", accepted)];
        metrics.add_counts("cables", "The planned cables, by what the check found.", &cables);
        let mut with_tasks = HashSet::default();
        for (status, code, Task { ends: [[device, port], [far_device, _]], .. }) in &self.tasks {
            metrics.add_finding(
                *status,
                *code,
                &Series { device, port, far_device, ..Series::default() },
            );
            with_tasks.insert((*status, *code));
        }
        for finding in &self.findings.list {
            if !with_tasks.contains(&(finding.status, finding.code)) {
                metrics.add_finding(finding.status, finding.code, &Series::default());
            }
        }
        metrics.finish()
    }

    fn data(&self, sources: &Sources) -> Value {
        json!({
            "schema": 1,
            "ok": self.findings.is_ok(),
            "cables": self.tally(),
            "unplanned_at_fault": self.unplanned,
            "findings": self.findings.json(sources),
            "switches": self.switches,
            "notes": self.notes,
        })
    }
}
