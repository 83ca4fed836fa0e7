//! The outcome of judging runs.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};

use super::case::RunStatus;
use crate::diagnostic::{Sources, words};
use crate::verify::finding::{Code, Findings, Metrics, Series, Status, TextOptions};
use crate::verify::verdict::Verdict;

const STATUSES: [(RunStatus, &str); 5] = [
    (RunStatus::Ok, "ok"),
    (RunStatus::Slow, "slow"),
    (RunStatus::Unfinished, "unfinished"),
    (RunStatus::Wrong, "wrong"),
    (RunStatus::Unknown, "unknown"),
];

pub struct RunsVerdict {
    pub findings: Findings,
    pub runs: Vec<JudgedRun>,
    /// The best first.
    pub suspects: Vec<NamedSuspect>,
    /// Hosts that are fast among themselves, and slow with the other sets.
    pub sets: Vec<Vec<String>>,
    /// With near ones together.
    pub hosts: Vec<String>,
    pub notes: Vec<String>,
}

pub struct JudgedRun {
    pub file: Arc<str>,
    pub line: usize,
    pub collective: Option<&'static str>,
    /// Positions among the verdict's.
    pub hosts: Vec<usize>,
    pub ranks: u32,
    pub bytes: Option<u64>,
    /// In GB/s.
    pub busbw: Option<f64>,
    pub expected: Option<f64>,
    pub status: RunStatus,
}

#[derive(Serialize)]
pub struct NamedPart {
    pub kind: &'static str,
    pub name: String,
}

pub struct NamedSuspect {
    pub first: NamedPart,
    /// How many runs.
    pub explains: usize,
    /// Those that the runs cannot tell from it.
    pub others: Vec<NamedPart>,
    pub is_accepted: bool,
}

impl RunsVerdict {
    fn counts(&self) -> [(&'static str, u64); 5] {
        let count = |status| self.runs.iter().filter(|run| run.status == status).count() as u64;
        STATUSES.map(|(status, word)| (word, count(status)))
    }
}

impl Verdict for RunsVerdict {
    fn findings(&self) -> &Findings {
        &self.findings
    }

    fn closing_lines(&self, _: TextOptions) -> Vec<String> {
        let mut lines = Vec::from_iter(self.notes.iter().map(|note| format!("note: {note}")));
        let [(_, sound), others @ ..] = self.counts();
        let mut last = format!(
            "{}: {sound} of {} as fast as expected",
            self.findings.outcome(),
            words::count(self.runs.len() as u64, "run"),
        );
        for (word, count) in others.into_iter().filter(|&(_, count)| count > 0) {
            last += &format!(", {count} {word}");
        }
        lines.push(format!("{last}; on {}", words::count(self.hosts.len() as u64, "host")));
        lines
    }

    fn data(&self, sources: &Sources) -> Value {
        let of_run = |run: &JudgedRun| {
            json!({
                "file": run.file,
                "line": run.line,
                "collective": run.collective,
                "hosts": Vec::from_iter(run.hosts.iter().map(|&host| &self.hosts[host])),
                "ranks": run.ranks,
                "bytes": run.bytes,
                "busbw_gbytes_per_second": run.busbw,
                "expected_gbytes_per_second": run.expected,
                "status": run.status,
            })
        };
        let of_suspect = |suspect: &NamedSuspect| {
            json!({
                "kind": suspect.first.kind,
                "name": suspect.first.name,
                "explains": suspect.explains,
                "or": Vec::from_iter(suspect.others.iter().map(|part| &part.name)),
                "or_kinds": Vec::from_iter(suspect.others.iter().map(|part| part.kind)),
                "accepted": suspect.is_accepted,
            })
        };
        let mut data = json!({
            "schema": 1,
            "ok": self.findings.is_ok(),
            "suspects": Vec::from_iter(self.suspects.iter().map(of_suspect)),
            "sets": self.sets,
            "findings": self.findings.json(sources),
            "notes": self.notes,
        });
        data["runs"] = self.runs.iter().map(of_run).collect();
        data
    }

    fn metrics(&self) -> String {
        let mut metrics = Metrics::new("nccl-tests", self.findings.is_ok());
        metrics.add_counts("runs", "The runs of nccl-tests, by their verdicts.", &self.counts());
        for suspect in &self.suspects {
            // An alert must not name one part of several as the cause.
            let status = match suspect {
                NamedSuspect { is_accepted: true, .. } => Status::Accepted,
                _ if suspect.others.is_empty() => Status::Fail,
                _ => Status::Unknown,
            };
            for part in std::iter::once(&suspect.first).chain(&suspect.others) {
                let series = Series { device: &part.name, kind: part.kind, ..Series::default() };
                metrics.add_finding(status, Code::Suspect, &series);
            }
        }
        for finding in self.findings.list.iter().filter(|finding| finding.code != Code::Suspect) {
            metrics.add_finding(finding.status, finding.code, &Series::default());
        }
        metrics.finish()
    }
}
