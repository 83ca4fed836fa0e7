//! The outcome of verifying: findings, and a summary of what was checked.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::finding::{Code, DeviceMark, Findings, Metrics, Series, Status, TextOptions};
use crate::diagnostic::{Sources, words};
use crate::observe::Snapshot;

const SHOWN_FIXES: usize = 3;
const SHOWN_NOTES: usize = 8;

pub trait Verdict {
    fn findings(&self) -> &Findings;

    /// What follows the findings in the text form.
    fn closing_lines(&self, options: TextOptions) -> Vec<String>;

    /// For JSON and YAML.
    fn data(&self, sources: &Sources) -> Value;

    /// For Prometheus.
    fn metrics(&self) -> String;

    fn text(&self, sources: &Sources, options: TextOptions) -> String {
        [self.findings().lines(sources, options), self.closing_lines(options)].concat().join("\n")
            + "\n"
    }
}

/// On hosts and the placement of their ranks.
#[derive(Debug, Default)]
pub struct HostVerdict {
    pub findings: Findings,
    /// The worst status of each check that was made.
    pub checks: IndexMap<Code, Status>,
    pub systems: Vec<String>,
    pub placements: Vec<String>,
    /// Command lines that would realize a placement that failed.
    pub fixes: Vec<String>,
    pub notes: Vec<String>,
    /// Declared hosts that took no part.
    pub hosts_left_out: u64,
    hosts: u64,
    ranks: u64,
}

impl HostVerdict {
    pub fn new(snapshot: &Snapshot) -> Self {
        let (hosts, ranks) = (snapshot.hosts.len() as u64, snapshot.ranks().count() as u64);
        Self { notes: snapshot.notes.clone(), hosts, ranks, ..Self::default() }
    }

    fn tally(&self, status: Status) -> u64 {
        self.checks.values().filter(|&&worst| worst == status).count() as u64
    }

    fn summary(&self) -> String {
        let mut subject = words::count(self.hosts, "host");
        if self.ranks > 0 {
            subject += &format!(", {}", words::count(self.ranks, "rank"));
        }
        let against = words::list(self.systems.iter().chain(&self.placements));
        let statuses = [
            (Status::Fail, "failed"),
            (Status::Warning, "warned"),
            (Status::Unknown, "unknown"),
            (Status::Accepted, "accepted"),
        ];
        let others = statuses.iter().filter(|(status, _)| self.tally(*status) > 0);
        let others: String =
            others.map(|(status, word)| format!(", {} {word}", self.tally(*status))).collect();
        let passed = words::count(self.tally(Status::Pass), "check");
        let left_out = match self.hosts_left_out {
            0 => String::new(),
            hosts => format!("; {} not checked", words::count(hosts, "more declared host")),
        };
        let outcome = self.findings.outcome();
        format!("{outcome}: {subject} against {against}: {passed} passed{others}{left_out}")
    }
}

/// The metrics of a host whose probe has hung.
pub fn metrics_of_a_hang() -> String {
    let mut metrics = Metrics::new("", false);
    metrics.add_finding(Status::Fail, Code::AcceleratorHealth, &Series::default());
    metrics.finish()
}

impl Verdict for HostVerdict {
    fn findings(&self) -> &Findings {
        &self.findings
    }

    fn closing_lines(&self, options: TextOptions) -> Vec<String> {
        let fixes = self.fixes.iter().take(if options.in_full { usize::MAX } else { SHOWN_FIXES });
        let fixes = fixes.map(|fix| format!("to bind as declared: {}", words::clip(fix, 1 << 16)));
        let notes = self.notes.iter().take(SHOWN_NOTES);
        let notes = notes.map(|note| format!("note: {}", words::clip(note, 200)));
        fixes.chain(notes).chain([self.summary()]).collect()
    }

    fn metrics(&self) -> String {
        let mut metrics = Metrics::new("", self.findings.is_ok());
        let hosts = [("checked", self.hosts), ("left_out", self.hosts_left_out)];
        let help = "The hosts that were checked, and the declared ones that were not.";
        metrics.add_counts("hosts", help, &hosts);
        let or_none =
            |names: Vec<String>| if names.is_empty() { vec![String::new()] } else { names };
        for finding in &self.findings.list {
            let devices = or_none(finding.devices.iter().map(DeviceMark::title).collect());
            for host in &or_none(finding.hosts.each.clone()) {
                for device in &devices {
                    let series = Series { host, device, ..Series::default() };
                    metrics.add_finding(finding.status, finding.code, &series);
                }
            }
        }
        metrics.finish()
    }

    fn data(&self, sources: &Sources) -> Value {
        json!({
            "schema": 1,
            "ok": self.findings.is_ok(),
            "hosts": self.hosts,
            "hosts_left_out": self.hosts_left_out,
            "ranks": self.ranks,
            "systems": self.systems,
            "placements": self.placements,
            "checks": self.checks,
            "findings": self.findings.json(sources),
            "fixes": self.fixes,
            "notes": self.notes,
        })
    }
}
