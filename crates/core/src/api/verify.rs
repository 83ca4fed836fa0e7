//! `topoc verify`, of hosts, of cables and of runs.

use std::path::PathBuf;

use indexmap::IndexSet;
use serde_json::Value;

use super::Error;
use super::files::{self, Reader};
use crate::diagnostic::{Diagnostic, words};
use crate::model::Collective;
use crate::observe::Snapshot;
use crate::observe::cabling::Dump;
use crate::observe::nccl_tests::{self, Run, Test};
pub use crate::verify::cabling::Request as CablingRequest;
use crate::verify::cabling::{self, CablingVerdict};
pub use crate::verify::runs::Request as RunsRequest;
use crate::verify::runs::RunsVerdict;
use crate::verify::{self, Code, HostVerdict, MISSING_RANK_HELP};
pub use crate::verify::{
    Expected, Request as HostRequest, Selection, TextOptions, metrics_of_a_hang,
};
use crate::{Design, Report, limits, reports};

/// The flags of `topoc verify` that bear on a verdict.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct VerdictRequest {
    /// Takes every host to be this system.
    pub system: Option<String>,
    /// The placement, where a system has several.
    pub placement: Option<String>,
    /// Checks only the hardware.
    pub no_placement: bool,
    /// Makes what could not be seen a failure.
    pub strict: bool,
}

/// What the hardware shows of a design.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict {
    /// Whether nothing fails.
    pub ok: bool,
    /// The failures, the warnings, and what could not be seen.
    pub findings: Report,
    /// How the hosts were observed, and what of them was not checked.
    pub notes: Vec<String>,
    /// Declared hosts that are not in the snapshot, and so were not checked.
    pub hosts_left_out: u64,
}

impl Design {
    /// Checks a snapshot, as `topoc observe --save` writes it. An error means that there is no
    /// verdict, as when the snapshot cannot be read.
    pub fn verdict(&self, snapshot: &str, request: &VerdictRequest) -> Result<Verdict, Report> {
        let VerdictRequest { system, placement, no_placement, strict } = request.clone();
        let selection = Selection { system, placement, no_placement };
        let request = HostRequest { selection, strict, ..HostRequest::default() };
        let snapshot = Snapshot::parse(snapshot).map_err(Report::of)?;
        Ok(hosts(self, &snapshot, &request)?.verdict())
    }
}

/// The outcome of a check, which can be had in each of its forms.
pub struct Checked<'a, V> {
    design: &'a Design,
    outcome: V,
}

/// Checks the hosts and the ranks of a snapshot.
pub fn hosts<'a>(
    design: &'a Design,
    snapshot: &Snapshot,
    request: &HostRequest,
) -> Result<Checked<'a, HostVerdict>, Error> {
    require_hardware(snapshot)?;
    let outcome = verify::verify(design.subject(), snapshot, request);
    Ok(Checked { design, outcome: outcome.map_err(|error| design.refuse(error))? })
}

/// What tools have seen of a fabric.
pub struct Dumps(Vec<Dump>);

impl Dumps {
    /// A folder stands for the files in it.
    pub fn read(paths: &[PathBuf], reader: &dyn Reader) -> Result<Self, Diagnostic> {
        let dumps = files::cabling(paths, reader)?;
        if let Some(plan) = dumps.iter().find(|dump| dump.tool.writes_plans()) {
            let message = format!("{} says what should be cabled, not what is", plan.file);
            let help =
                "give what `ibnetdiscover` or LLDP saw; `topoc import cabling` reads this file";
            return Err(Diagnostic::usage(message, help));
        }
        Ok(Self(dumps))
    }
}

/// Checks the cables.
pub fn cables<'a>(
    design: &'a Design,
    dumps: &'a Dumps,
    request: &CablingRequest,
) -> Result<Checked<'a, CablingVerdict<'a>>, Diagnostic> {
    Ok(Checked { design, outcome: cabling::verify(design.subject(), &dumps.0, request)? })
}

/// `fault` nodes for the cables that are down or slow.
pub fn fault_nodes(
    design: &Design,
    dumps: &Dumps,
    request: &CablingRequest,
) -> Result<String, Diagnostic> {
    cabling::faults(design.subject(), &dumps.0, request)
}

/// Runs of nccl-tests.
pub struct Logs {
    runs: Vec<Run>,
    /// The files of a folder that hold none.
    others: Vec<String>,
}

impl Logs {
    /// A folder stands for the files below it. `collective` is that of each run that does not tell its own.
    pub fn read(
        paths: &[PathBuf],
        collective: Option<Collective>,
        reader: &dyn Reader,
    ) -> Result<Self, Diagnostic> {
        reader.begin("reading the logs");
        let mut files = IndexSet::new();
        for path in paths {
            match reader.list_deep(path) {
                Some(inside) => {
                    files.extend(inside.map_err(|error| files::unreadable(path, &error))?)
                }
                None => files.extend([path.clone()]),
            }
        }
        let mut logs = Self { runs: Vec::new(), others: Vec::new() };
        for file in &files {
            let name = file.display().to_string();
            let text = match files::text(file, limits::LOG_BYTES, reader) {
                Ok(text) => text,
                Err(error) if !paths.contains(file) && !error.is_about_a_limit() => {
                    logs.others.push(error.message.clone());
                    continue;
                }
                Err(error) => return Err(error),
            };
            let runs =
                nccl_tests::parse(&name, &text).map_err(|error| files::in_file(file, &error))?;
            if runs.is_empty() {
                logs.others.push(name);
            }
            logs.runs.extend(runs);
            nccl_tests::check_count(logs.runs.len())?;
        }
        if logs.runs.is_empty() {
            let names = words::list(paths.iter().map(|path| path.display()));
            let help =
                "give what `all_reduce_perf` and its like printed, or the file of their `-J`";
            return Err(Diagnostic::usage(
                format!("there is no run of nccl-tests in {names}"),
                help,
            ));
        }
        for run in &mut logs.runs {
            run.test = run.test.or(collective.map(Test::Of));
        }
        Ok(logs)
    }
}

/// Judges runs. A design without a cluster stands for no declaration.
pub fn runs<'a>(
    design: &'a Design,
    logs: &Logs,
    request: &RunsRequest,
) -> Result<Checked<'a, RunsVerdict>, Error> {
    let outcome = verify::runs::verify(design.subject(), &logs.runs, &logs.others, request);
    Ok(Checked { design, outcome: outcome.map_err(|error| design.refuse(error))? })
}

impl Checked<'_, RunsVerdict> {
    /// The hosts against each other, as SVG.
    pub fn picture(&self) -> String {
        reports::runs::picture(&self.outcome)
    }
}

/// The forms that every outcome has.
pub trait Outcome {
    /// Whether nothing fails.
    fn is_ok(&self) -> bool;
    /// As diagnostics.
    fn findings(&self) -> Report;
    /// For JSON and YAML.
    fn data(&self) -> Value;
    /// For Prometheus.
    fn metrics(&self) -> String;
    /// For people.
    fn text(&self, options: TextOptions) -> String;
}

impl<V: verify::Verdict> Outcome for Checked<'_, V> {
    fn is_ok(&self) -> bool {
        self.outcome.findings().is_ok()
    }

    fn findings(&self) -> Report {
        self.design.report(self.outcome.findings().diagnostics())
    }

    fn data(&self) -> Value {
        self.outcome.data(&self.design.warnings.sources)
    }

    fn metrics(&self) -> String {
        self.outcome.metrics()
    }

    fn text(&self, options: TextOptions) -> String {
        self.outcome.text(&self.design.warnings.sources, options)
    }
}

impl Checked<'_, HostVerdict> {
    /// Why it fails, in one line for draining a node.
    pub fn reason(&self) -> Option<String> {
        self.outcome.findings.reason()
    }

    /// In the form that the `topoc` crate keeps stable.
    pub fn verdict(&self) -> Verdict {
        Verdict {
            ok: self.is_ok(),
            findings: self.findings(),
            notes: self.outcome.notes.iter().map(|note| words::printable(note)).collect(),
            hosts_left_out: self.outcome.hosts_left_out,
        }
    }
}

impl Checked<'_, CablingVerdict<'_>> {
    /// `accept` nodes for today's findings.
    pub fn accept_nodes(&self) -> String {
        self.outcome.accept_nodes()
    }

    /// A header, and a row for each thing to do.
    pub fn work_list(&self) -> Vec<Vec<String>> {
        self.outcome.work_list()
    }
}

/// The error for ranks that never reported.
pub fn missing_ranks(message: String) -> Report {
    Report::of(Diagnostic::error(Code::MissingRanks.name(), message).help(MISSING_RANK_HELP))
}

/// Missing ranks are the likelier cause where there are any, and are reported as such.
pub fn require_hardware(snapshot: &Snapshot) -> Result<(), Diagnostic> {
    if !snapshot.hardware.is_empty() || !snapshot.missing_ranks().is_empty() {
        return Ok(());
    }
    let message = format!("no host's hardware was read: {}", words::list(&snapshot.notes));
    let help = "install hwloc 2 on the hosts (Debian's libhwloc15, Red Hat's hwloc-libs), \
                or add its folder to LD_LIBRARY_PATH";
    Err(Diagnostic::error("observe::probe", message).help(help))
}
