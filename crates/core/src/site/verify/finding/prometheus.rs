//! A verdict in the text format that node_exporter's textfile collector reads.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::{Code, Status};

/// One finding on one device. A label that is empty is left out.
#[derive(Default)]
pub struct Series<'a> {
    pub host: &'a str,
    pub device: &'a str,
    /// Of a suspect.
    pub kind: &'a str,
    pub port: &'a str,
    pub far_device: &'a str,
}

pub struct Metrics {
    /// On every series, so that the files of hosts and of cables can share a folder.
    source: &'static str,
    text: String,
    /// By their labels.
    findings: BTreeMap<String, u64>,
}

impl Metrics {
    pub fn new(source: &'static str, is_ok: bool) -> Self {
        let mut metrics = Self { source, text: String::new(), findings: BTreeMap::new() };
        let ok = [(metrics.labels(&[]), u64::from(is_ok))];
        metrics.gauge("ok", "1 if topoc verify passed, and 0 if it failed.", ok);
        metrics
    }

    /// A series for each state.
    pub fn add_counts(&mut self, name: &str, help: &str, counts: &[(&str, u64)]) {
        let series = counts.iter().map(|&(state, count)| (self.labels(&[("state", state)]), count));
        self.gauge(name, help, Vec::from_iter(series));
    }

    pub fn add_finding(&mut self, status: Status, code: Code, series: &Series) {
        let labels = self.labels(&[
            ("status", status.word()),
            ("code", code.name()),
            ("host", series.host),
            ("device", series.device),
            ("kind", series.kind),
            ("port", series.port),
            ("far_device", series.far_device),
        ]);
        *self.findings.entry(labels).or_default() += 1;
    }

    pub fn finish(mut self) -> String {
        let findings = std::mem::take(&mut self.findings);
        if !findings.is_empty() {
            self.gauge("findings", "The findings of topoc verify, by code and device.", findings);
        }
        self.text
    }

    fn gauge(&mut self, name: &str, help: &str, series: impl IntoIterator<Item = (String, u64)>) {
        _ = writeln!(self.text, "# HELP topoc_verify_{name} {help}");
        _ = writeln!(self.text, "# TYPE topoc_verify_{name} gauge");
        for (labels, value) in series {
            _ = writeln!(self.text, "topoc_verify_{name}{labels} {value}");
        }
    }

    fn labels(&self, labels: &[(&str, &str)]) -> String {
        let mut pairs = Vec::new();
        for &(name, value) in [("source", self.source)].iter().chain(labels) {
            if !value.is_empty() {
                let value = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
                pairs.push(format!("{name}=\"{value}\""));
            }
        }
        if pairs.is_empty() { String::new() } else { format!("{{{}}}", pairs.join(",")) }
    }
}
