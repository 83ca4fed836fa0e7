//! The outcome of a cabling check: as a list for an installer, as data, and as diagnostics.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use crate::diagnostic::{Diagnostic, Sources, Span, words};
use crate::verify::finding::Status;

pub const UNSEEN: &str = "cabling::unseen";

/// The text form shows so many findings with one code, and so many details in each.
const SHOWN_PER_CODE: usize = 10;
const SHOWN_DETAILS: usize = 6;
const SHOWN_WIDTH: usize = 400;

pub struct Finding {
    pub status: Status,
    pub code: &'static str,
    pub message: String,
    pub details: Vec<String>,
    pub moves: Vec<Move>,
    pub help: Option<&'static str>,
    pub span: Option<Span>,
    /// How many planned cables it accounts for.
    pub cables: u64,
}

/// The far end of the cable that starts at `cable` must go elsewhere.
#[derive(Serialize)]
pub struct Move {
    pub cable: String,
    pub from: String,
    pub to: String,
}

/// A finding about a list, whose length its message will give.
pub struct Listed {
    noun: &'static str,
    finding: Finding,
}

impl Finding {
    /// About one planned cable.
    pub fn fail(code: &'static str, message: String) -> Self {
        let (details, moves) = (Vec::new(), Vec::new());
        Self {
            status: Status::Fail,
            code,
            message,
            details,
            moves,
            help: None,
            span: None,
            cables: 1,
        }
    }

    pub fn unknown(message: String) -> Self {
        Self { status: Status::Unknown, cables: 0, ..Self::fail(UNSEEN, message) }
    }

    pub fn about(status: Status, code: &'static str, noun: &'static str, state: &str) -> Listed {
        Listed { noun, finding: Self { status, code, ..Self::unknown(state.to_owned()) } }
    }

    pub fn at(self, span: Span) -> Self {
        Self { span: Some(span), ..self }
    }

    pub fn help(self, help: &'static str) -> Self {
        Self { help: Some(help), ..self }
    }

    fn advice(&self) -> impl Iterator<Item = String> {
        let moves = self.moves.iter().map(|Move { cable, from, to }| {
            format!("move the cable of {cable} from {from} to {to}")
        });
        moves.chain(self.help.map(str::to_owned))
    }

    fn paragraph(&self, colour: bool, in_full: bool) -> Vec<String> {
        let (width, most) =
            if in_full { (usize::MAX, usize::MAX) } else { (SHOWN_WIDTH, SHOWN_DETAILS) };
        let more = self.details.len().saturating_sub(most);
        let body = (self.details.iter().take(most).cloned())
            .chain((more > 0).then(|| format!("... and {more} more (--all shows them)")))
            .chain(self.advice().map(|advice| format!("help: {advice}")));
        let head =
            format!("{} {}", self.status.tag(self.code, colour), words::clip(&self.message, width));
        [head]
            .into_iter()
            .chain(body.map(|line| format!("  {}", words::clip(&line, width))))
            .collect()
    }
}

impl Listed {
    pub fn at(self, span: Span) -> Self {
        Self { finding: self.finding.at(span), ..self }
    }

    pub fn help(self, help: &'static str) -> Self {
        Self { finding: self.finding.help(help), ..self }
    }
}

/// The planned cables. Each is right, wrong or unknown.
#[derive(Default, Serialize)]
pub struct Tally {
    pub planned: u64,
    pub right: u64,
    pub wrong: u64,
    pub unknown: u64,
}

#[derive(Default)]
pub struct Verdict {
    pub(super) findings: Vec<Finding>,
    pub(super) cables: Tally,
    /// The site's name for each planned switch that was identified by its cables.
    pub(super) switches: IndexMap<String, String>,
    pub(super) notes: Vec<String>,
    strict: bool,
}

impl Verdict {
    pub(super) fn new(planned: u64, strict: bool) -> Self {
        Self { cables: Tally { planned, ..Tally::default() }, strict, ..Self::default() }
    }

    pub(super) fn add(&mut self, finding: Finding) {
        match finding.status {
            Status::Fail => self.cables.wrong += finding.cables,
            _ => self.cables.unknown += finding.cables,
        }
        self.findings.push(finding);
    }

    /// Adds nothing for an empty list.
    pub(super) fn add_list(&mut self, Listed { noun, finding }: Listed, details: Vec<String>) {
        if !details.is_empty() {
            let message =
                format!("{} {}", words::count(details.len() as u64, noun), finding.message);
            self.findings.push(Finding { message, details, ..finding });
        }
    }

    pub fn is_ok(&self) -> bool {
        !self.findings.iter().any(|finding| finding.status.is_fatal(self.strict))
    }

    /// With `in_full`, nothing is left out for brevity.
    pub fn text(&self, colour: bool, in_full: bool) -> String {
        let mut by_code: IndexMap<_, Vec<&Finding>> = IndexMap::new();
        self.findings
            .iter()
            .for_each(|finding| by_code.entry(finding.code).or_default().push(finding));
        let mut lines = Vec::new();
        for findings in by_code.values() {
            let shown = if in_full { findings.len() } else { findings.len().min(SHOWN_PER_CODE) };
            lines.extend(findings[..shown].iter().flat_map(|one| one.paragraph(colour, in_full)));
            if let rest @ 1.. = findings.len() - shown {
                lines.push(format!("... and {rest} more like it (--all shows them)"));
            }
        }
        let notes = self.notes.iter().map(|note| format!("note: {note}"));
        let switches = self.switches.iter().map(|(planned, seen)| format!("  {seen} is {planned}"));
        let remarks = switches.filter(|_| in_full);

        lines.extend(notes.chain(remarks).map(|line| words::clip(&line, SHOWN_WIDTH)));

        let Tally { planned, right, wrong, unknown } = self.cables;
        let others =
            [(wrong, "wrong"), (unknown, "unknown")].into_iter().filter(|other| other.0 > 0);
        let others: String = others.map(|(count, word)| format!(", {count} {word}")).collect();
        let outcome = if self.is_ok() { "ok" } else { "FAILED" };
        // Such as an extra cable, a misnamed switch, or unknown speeds in a strict run.
        let but = if others.is_empty() && !self.is_ok() { ", but see above" } else { "" };
        lines.push(format!(
            "{outcome}: {right} of {} as planned{others}{but}",
            words::count(planned, "cable")
        ));
        lines.join("\n") + "\n"
    }

    pub fn data(&self, sources: &Sources) -> Value {
        let entry = |finding: &Finding| {
            let place = finding.span.map(|span| sources.position(span));
            json!({
                "status": finding.status,
                "code": finding.code,
                "message": finding.message,
                "file": place.as_ref().map(|place| place.file),
                "line": place.as_ref().map(|place| place.line),
                "details": finding.details,
                "moves": finding.moves,
                "help": finding.help,
            })
        };
        json!({
            "schema": 1,
            "ok": self.is_ok(),
            "cables": self.cables,
            "findings": self.findings.iter().map(entry).collect::<Vec<_>>(),
            "switches": self.switches,
            "notes": self.notes,
        })
    }

    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let convert = |finding: &Finding| {
            let severity = finding.status.severity(self.strict);
            let details = finding.details.iter().take(SHOWN_DETAILS).cloned();
            let parts: Vec<_> = [finding.message.clone()].into_iter().chain(details).collect();
            let advice = finding.advice().reduce(|first, second| format!("{first}; {second}"));
            let diagnostic = Diagnostic::new(severity, finding.code, parts.join("; "))
                .labels(finding.span.map(|span| (span, String::new())));
            advice.into_iter().fold(diagnostic, Diagnostic::help)
        };
        self.findings.iter().map(convert).collect()
    }
}
