//! The outcome of verifying: as text for one screen, as data, and as diagnostics.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::finding::{Finding, Status};
use crate::diagnostic::{Diagnostic, Sources, Span, words};
use crate::observe::Snapshot;

/// The text form shows so many findings with one code, and so many lines about ranks in each.
const SHOWN_PER_CODE: usize = 3;
const SHOWN_DETAILS: usize = 4;

#[derive(Debug, Default)]
pub struct Verdict {
    pub findings: Vec<Finding>,
    /// The worst status of each check that was made.
    pub checks: IndexMap<&'static str, Status>,
    pub systems: Vec<String>,
    pub placements: Vec<String>,
    /// Command lines that would realize a placement that failed.
    pub fixes: Vec<String>,
    pub notes: Vec<String>,
    hosts: u64,
    ranks: u64,
    strict: bool,
}

impl Verdict {
    pub fn new(snapshot: &Snapshot, strict: bool) -> Self {
        let (hosts, ranks) = (snapshot.hosts.len() as u64, snapshot.ranks().count() as u64);
        Self { notes: snapshot.notes.clone(), hosts, ranks, strict, ..Self::default() }
    }

    pub fn is_ok(&self) -> bool {
        !self.findings.iter().any(|finding| finding.fault.status.is_fatal(self.strict))
    }

    fn tally(&self, status: Status) -> usize {
        self.checks.values().filter(|&&own| own == status).count()
    }

    /// With `in_full`, nothing is left out for brevity.
    pub fn text(&self, sources: &Sources, colour: bool, in_full: bool) -> String {
        let mut lines = Vec::new();
        let mut by_code: IndexMap<_, Vec<&Finding>> = IndexMap::new();
        for finding in &self.findings {
            by_code.entry((finding.fault.status, finding.fault.code)).or_default().push(finding);
        }
        for findings in by_code.values() {
            let shown = if in_full { findings.len() } else { findings.len().min(SHOWN_PER_CODE) };
            for finding in &findings[..shown] {
                lines.extend(paragraph(finding, sources, colour, in_full));
            }
            if let rest @ [_, ..] = &findings[shown..] {
                let hosts = words::list(rest.iter().map(|finding| &finding.hosts));
                let hosts = words::clip(&hosts, 100);
                lines.push(format!(
                    "... and {} more like it, on {hosts} (--all shows them)",
                    rest.len()
                ));
            }
        }
        let fixes = self.fixes.iter().take(if in_full { usize::MAX } else { SHOWN_PER_CODE });
        lines
            .extend(fixes.map(|fix| format!("to bind as declared: {}", words::clip(fix, 1 << 16))));
        lines.extend(
            self.notes.iter().take(8).map(|note| format!("note: {}", words::clip(note, 200))),
        );
        lines.push(self.summary());
        lines.join("\n") + "\n"
    }

    fn summary(&self) -> String {
        let mut subject = words::count(self.hosts, "host");
        if self.ranks > 0 {
            subject += &format!(", {}", words::count(self.ranks, "rank"));
        }
        let against = words::list(self.systems.iter().chain(&self.placements));
        let statuses =
            [(Status::Fail, "failed"), (Status::Warning, "warned"), (Status::Unknown, "unknown")];
        let others = statuses.iter().filter(|(status, _)| self.tally(*status) > 0);
        let others: String =
            others.map(|(status, word)| format!(", {} {word}", self.tally(*status))).collect();
        let passed = words::count(self.tally(Status::Pass) as u64, "check");
        let outcome = if self.is_ok() { "ok" } else { "FAILED" };
        format!("{outcome}: {subject} against {against}: {passed} passed{others}")
    }

    pub fn data(&self, sources: &Sources) -> Value {
        let entry = |finding: &Finding| {
            let fault = &finding.fault;
            let place = fault.declared.as_ref().map(|(span, _)| sources.position(*span));
            json!({
                "status": fault.status,
                "code": fault.code,
                "message": fault.message,
                "hosts": finding.hosts,
                "host_count": finding.host_count,
                "ranks": finding.ranks,
                "declared": fault.declared.as_ref().map(|(_, value)| value),
                "file": place.as_ref().map(|place| place.file),
                "line": place.as_ref().map(|place| place.line),
                "observed": fault.observed,
                "details": finding.details,
                "help": fault.help,
            })
        };
        json!({
            "schema": 1,
            "ok": self.is_ok(),
            "hosts": self.hosts,
            "ranks": self.ranks,
            "systems": self.systems,
            "placements": self.placements,
            "checks": self.checks,
            "findings": self.findings.iter().map(entry).collect::<Vec<_>>(),
            "fixes": self.fixes,
            "notes": self.notes,
        })
    }

    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let convert = |finding: &Finding| {
            let fault = &finding.fault;
            let severity = finding.fault.status.severity(self.strict);
            let observed = fault.observed.iter().map(|value| format!("observed {value}"));
            let parts = [headline(finding, usize::MAX)]
                .into_iter()
                .chain(observed)
                .chain(finding.details.clone());
            let label =
                fault.declared.iter().map(|(span, value)| (*span, format!("declared {value}")));
            let diagnostic =
                Diagnostic::new(severity, fault.code, parts.collect::<Vec<_>>().join("; "))
                    .labels(label)
                    .number("hosts", finding.host_count);
            fault.help.iter().fold(diagnostic, |diagnostic, help| diagnostic.help(help))
        };
        self.findings.iter().map(convert).collect()
    }
}

fn headline(finding: &Finding, width: usize) -> String {
    let (hosts, message) =
        (words::clip(&finding.hosts, width), words::clip(&finding.fault.message, 600));
    match finding.host_count {
        0 => message,
        1..=3 => format!("{hosts}: {message}"),
        many => format!("{hosts} ({many} hosts): {message}"),
    }
}

fn paragraph(finding: &Finding, sources: &Sources, colour: bool, in_full: bool) -> Vec<String> {
    let fault = &finding.fault;
    let (width, most) = if in_full { (usize::MAX, usize::MAX) } else { (80, SHOWN_DETAILS) };
    let declared = |(span, value): &(Span, String)| {
        let place = sources.position(*span);
        format!("{}:{}: declared {value}", place.file, place.line)
    };
    let observed = fault.observed.iter().map(|value| format!("observed {value}"));
    let values: Vec<_> = fault.declared.iter().map(declared).chain(observed).collect();
    let more = finding.details.len().saturating_sub(most);
    let body = (!values.is_empty())
        .then(|| values.join("; "))
        .into_iter()
        .chain(finding.details.iter().take(most).cloned())
        .chain((more > 0).then(|| format!("... and {more} more")))
        .chain(fault.help.iter().map(|help| format!("help: {help}")));
    let head = format!("{} {}", fault.status.tag(fault.code, colour), headline(finding, width));
    [head].into_iter().chain(body.map(|line| format!("  {}", words::clip(&line, 600)))).collect()
}
