//! What the checks find, and how equal findings on many hosts become one.

use clap::builder::styling::{AnsiColor, Style};
use indexmap::IndexMap;
use serde::Serialize;

use crate::diagnostic::{Severity, Span, words};
use crate::observe::Host;
use crate::units::{Hostlist, IdSet};

/// From the worst down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Fail,
    /// A difference that may be harmless.
    Warning,
    /// What the check needs could not be seen.
    Unknown,
    Pass,
}

impl Status {
    pub fn is_fatal(self, strict: bool) -> bool {
        self == Self::Fail || (strict && self == Self::Unknown)
    }

    /// A failure is an error, and an unknown a note unless the run is strict.
    pub fn severity(self, strict: bool) -> Severity {
        match self {
            _ if self.is_fatal(strict) => Severity::Error,
            Self::Warning => Severity::Warning,
            _ => Severity::Note,
        }
    }

    /// The start of a finding's text, such as `fail[cabling::slow]`.
    pub fn tag(self, code: &str, colour: bool) -> String {
        let (word, hue) = match self {
            Self::Fail => ("fail", AnsiColor::Red),
            Self::Warning => ("warning", AnsiColor::Yellow),
            Self::Unknown | Self::Pass => ("unknown", AnsiColor::Cyan),
        };
        let style = if colour { hue.on_default().bold() } else { Style::new() };
        format!("{style}{word}[{code}]{style:#}")
    }
}

/// A finding without its host. It names ranks by their position, so that hosts can share it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fault {
    pub status: Status,
    pub code: &'static str,
    pub message: String,
    pub declared: Option<(Span, String)>,
    pub observed: Option<String>,
    /// Positions among the host's ranks, and what is wrong with those ranks.
    pub ranks: Vec<(IdSet, String)>,
    pub help: Option<String>,
}

impl Fault {
    pub fn new(status: Status, code: &'static str, message: impl Into<String>) -> Self {
        let message = message.into();
        Self {
            status,
            code,
            message,
            declared: None,
            observed: None,
            ranks: Vec::new(),
            help: None,
        }
    }

    pub fn fail(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Status::Fail, code, message)
    }

    pub fn warning(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Status::Warning, code, message)
    }

    pub fn unknown(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Status::Unknown, code, message)
    }

    pub fn declared(self, span: Span, value: impl ToString) -> Self {
        Self { declared: Some((span, value.to_string())), ..self }
    }

    pub fn observed(self, value: impl ToString) -> Self {
        Self { observed: Some(value.to_string()), ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// The results of some checks on one host, or on one kind of host.
#[derive(Clone, Debug, Default)]
pub struct Checks {
    pub made: Vec<&'static str>,
    pub faults: Vec<Fault>,
}

impl Checks {
    /// Records a check, which passes if it found nothing. True if it passed.
    pub fn record(&mut self, code: &'static str, faults: impl IntoIterator<Item = Fault>) -> bool {
        let before = self.faults.len();
        self.made.push(code);
        self.faults.extend(faults);
        self.faults.len() == before
    }

    pub fn add(&mut self, fault: Fault) {
        self.record(fault.code, [fault]);
    }

    pub fn has_failed(&self) -> bool {
        self.faults.iter().any(|fault| fault.status == Status::Fail)
    }
}

#[derive(Debug)]
pub struct Finding {
    pub fault: Fault,
    /// A hostlist. Empty for a finding about the job as a whole.
    pub hosts: String,
    pub host_count: u32,
    /// The fault's lines about ranks, with the rank numbers of the first host.
    pub details: Vec<String>,
    /// On all the hosts.
    pub ranks: IdSet,
}

/// The results of all hosts.
#[derive(Default)]
pub struct Ledger<'a> {
    pub checks: IndexMap<&'static str, Status>,
    faults: IndexMap<Fault, Vec<&'a Host>>,
}

impl<'a> Ledger<'a> {
    pub fn add(&mut self, hosts: &[&'a Host], checks: Checks) {
        for code in checks.made {
            self.checks.entry(code).or_insert(Status::Pass);
        }
        for fault in checks.faults {
            let worst = self.checks.entry(fault.code).or_insert(fault.status);
            *worst = fault.status.min(*worst);
            self.faults.entry(fault).or_default().extend(hosts);
        }
    }

    pub fn add_fault(&mut self, hosts: &[&'a Host], fault: Fault) {
        self.add(hosts, Checks { made: Vec::new(), faults: vec![fault] });
    }

    /// The worst first.
    pub fn findings(&mut self) -> Vec<Finding> {
        let mut findings: Vec<_> = self.faults.drain(..).map(merge).collect();
        findings.sort_by_key(|finding| finding.fault.status);
        findings
    }
}

fn merge((fault, mut hosts): (Fault, Vec<&Host>)) -> Finding {
    sort_by_name(&mut hosts);
    let numbers = |host: &Host, positions: &IdSet| -> IdSet {
        positions.iter().map(|position| host.ranks[position as usize].rank).collect()
    };
    let detail = |(positions, text): &(IdSet, String)| {
        let ranks = numbers(hosts[0], positions);
        let named = match ranks.iter().collect::<Vec<_>>()[..] {
            [first, second] => format!("ranks {first} and {second}"),
            _ => ranks.named("rank"),
        };
        let example =
            if hosts.len() > 1 { format!(" on {}", hosts[0].name) } else { String::new() };
        words::clip(&format!("{named}{example}: {text}"), 240)
    };
    let positions = IdSet::union(fault.ranks.iter().map(|(positions, _)| positions));
    let ranks: Vec<IdSet> = hosts.iter().map(|host| numbers(host, &positions)).collect();
    Finding {
        details: fault.ranks.iter().map(detail).collect(),
        ranks: IdSet::union(&ranks),
        hosts: Hostlist::compress(hosts.iter().map(|host| &host.name)),
        host_count: hosts.len() as u32,
        fault,
    }
}

/// So that `n9` comes before `n10`, and runs fold into ranges.
pub fn sort_by_name(hosts: &mut Vec<&Host>) {
    hosts.sort_by_key(|host| {
        (host.name.trim_end_matches(char::is_numeric), host.name.len(), host.name.as_str())
    });
    hosts.dedup_by_key(|host| host.name.as_str());
}
