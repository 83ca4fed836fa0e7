//! The printed forms of findings: text for one screen, JSON, and diagnostics.

use anstyle::{AnsiColor, Style};
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{Code, DeviceMark, Finding, Move, Status};
use crate::diagnostic::{Diagnostic, Severity, Sources, words};
use crate::model::Topic;

const HOSTS_WIDTH: usize = 80;
const LINE_WIDTH: usize = 600;
const REASON_WIDTH: usize = 120;

#[derive(Clone, Copy)]
pub struct TextOptions {
    pub colour: bool,
    /// Leaves nothing out for brevity.
    pub in_full: bool,
}

/// How many findings of one code, and how many details of each, fit a screen.
struct Brevity {
    findings: usize,
    details: usize,
}

impl Brevity {
    const NONE: Self = Self { findings: usize::MAX, details: usize::MAX };

    /// Equal findings on hosts have been merged, while each cable needs its own repair.
    fn of(code: Code) -> Self {
        match code.topic() {
            Topic::Cables | Topic::Runs => Self { findings: 10, details: 6 },
            Topic::Hosts => Self { findings: 3, details: 4 },
        }
    }
}

/// The findings of one run, the worst first.
#[derive(Debug, Default)]
pub struct Findings {
    pub list: Vec<Finding>,
    /// Makes an unknown a failure.
    pub strict: bool,
}

impl Findings {
    pub fn is_ok(&self) -> bool {
        !self.list.iter().any(|finding| finding.is_fatal(self.strict))
    }

    /// The word that starts a verdict's last line.
    pub fn outcome(&self) -> &'static str {
        if self.is_ok() { "ok" } else { "FAILED" }
    }

    pub fn lines(&self, sources: &Sources, options: TextOptions) -> Vec<String> {
        let mut alike: IndexMap<_, Vec<&Finding>> = IndexMap::new();
        for finding in &self.list {
            alike.entry((finding.status, finding.code)).or_default().push(finding);
        }
        let mut lines = Vec::new();
        for ((_, code), findings) in alike {
            let most = if options.in_full { Brevity::NONE } else { Brevity::of(code) };
            let (shown, rest) = findings.split_at(findings.len().min(most.findings));
            for finding in shown {
                lines.extend(paragraph(finding, sources, options, most.details));
            }
            if !rest.is_empty() {
                let hosts =
                    rest.iter().map(|finding| &finding.hosts.names).filter(|n| !n.is_empty());
                let hosts = words::clip(&words::list(hosts), HOSTS_WIDTH);
                let place = if hosts.is_empty() { hosts } else { format!(", on {hosts}") };
                lines
                    .push(format!("... and {} more like it{place} (--all shows them)", rest.len()));
            }
        }
        lines
    }

    /// Why to drain a node, in one line. `None` if all is well.
    pub fn reason(&self) -> Option<String> {
        let mut fatal = self.list.iter().filter(|finding| finding.is_fatal(self.strict));
        let first = fatal.next()?;
        let seen = first.observed.as_ref().map_or(String::new(), |seen| format!(": {seen}"));
        let more = fatal.count();
        let more = if more > 0 { format!(" (and {more} more)") } else { String::new() };
        let cause = words::clip(&first.message, REASON_WIDTH) + &words::clip(&seen, REASON_WIDTH);
        Some(format!("topoc: [{}] {cause}{more}", first.code.name()))
    }

    pub fn json(&self, sources: &Sources) -> Vec<Value> {
        let entry = |finding: &Finding| {
            let Finding { status, code, message, details, help, hosts, .. } = finding;
            let place = finding.place.map(|span| sources.position(span));
            let (file, line) = place.map(|place| (place.file, place.line)).unzip();
            let mut entry = match code.is_about_cables() {
                true => json!({
                    "status": status, "code": code, "message": message, "file": file, "line": line,
                    "details": details, "moves": finding.moves, "help": help,
                }),
                false => json!({
                    "status": status, "code": code, "message": message,
                    "hosts": hosts.names, "host_count": hosts.each.len(),
                    "devices": Vec::from_iter(finding.devices.iter().map(DeviceMark::title)),
                    "ranks": hosts.ranks,
                    "declared": finding.declared, "file": file, "line": line,
                    "observed": finding.observed, "details": details, "help": help,
                }),
            };
            if let Some(reason) = &finding.reason {
                entry["reason"] = json!(reason);
            }
            entry
        };
        self.list.iter().map(entry).collect()
    }

    /// A failure is an error, and an unknown a note unless the run is strict.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let convert = |finding: &Finding| {
            let severity = match finding.status {
                _ if finding.is_fatal(self.strict) => Severity::Error,
                Status::Warning => Severity::Warning,
                _ => Severity::Note,
            };
            let mut parts = vec![headline(finding, usize::MAX)];
            parts.extend(finding.observed.iter().map(|value| format!("observed {value}")));
            parts.extend(details(finding, Brevity::of(finding.code).details));
            parts.extend(finding.reason.iter().map(|reason| format!("accepted: {reason}")));
            let declared = finding.declared.as_ref().map(|value| format!("declared {value}"));
            let label = finding.place.map(|span| (span, declared.unwrap_or_default()));
            let mut diagnostic =
                Diagnostic::new(severity, finding.code.name(), parts.join("; ")).labels(label);
            if !finding.code.is_about_cables() {
                diagnostic = diagnostic.number("hosts", finding.hosts.each.len() as u64);
            }
            let advice = advice(finding);
            if advice.is_empty() { diagnostic } else { diagnostic.help(advice.join("; ")) }
        };
        self.list.iter().map(convert).collect()
    }
}

fn headline(finding: &Finding, hosts_width: usize) -> String {
    let (hosts, message) = (words::clip(&finding.hosts.names, hosts_width), &finding.message);
    match finding.hosts.each.len() {
        0 => message.clone(),
        1..=3 => format!("{hosts}: {message}"),
        many => format!("{hosts} ({many} hosts): {message}"),
    }
}

fn details(finding: &Finding, most: usize) -> impl Iterator<Item = String> {
    let more = finding.details.len().saturating_sub(most);
    let rest = (more > 0).then(|| format!("... and {more} more (--all shows them)"));
    finding.details.iter().take(most).cloned().chain(rest)
}

fn advice(finding: &Finding) -> Vec<String> {
    if finding.reason.is_some() {
        return Vec::new();
    }
    let spell =
        |Move { cable, from, to }: &Move| format!("move the cable of {cable} from {from} to {to}");
    finding.moves.iter().map(spell).chain(finding.help.clone()).collect()
}

/// `fail[cabling::slow]`, in the colour of the status.
pub fn tag(status: Status, code: Option<Code>, options: TextOptions) -> String {
    let hue = match status {
        Status::Fail => AnsiColor::Red,
        Status::Warning => AnsiColor::Yellow,
        Status::Accepted => AnsiColor::Green,
        Status::Unknown | Status::Pass => AnsiColor::Cyan,
    };
    let style = if options.colour { hue.on_default().bold() } else { Style::new() };
    let code = code.map_or(String::new(), |code| format!("[{}]", code.name()));
    format!("{style}{}{code}{style:#}", status.word())
}

fn paragraph(
    finding: &Finding,
    sources: &Sources,
    options: TextOptions,
    most_details: usize,
) -> Vec<String> {
    let [hosts_width, width] =
        if options.in_full { [usize::MAX; 2] } else { [HOSTS_WIDTH, LINE_WIDTH] };
    let headline = words::clip(&headline(finding, hosts_width), width);
    let head = format!("{} {headline}", tag(finding.status, Some(finding.code), options));

    let declared = finding.place.zip(finding.declared.as_ref()).map(|(span, value)| {
        let place = sources.position(span);
        format!("{}:{}: declared {value}", place.file, place.line)
    });
    let observed = finding.observed.as_ref().map(|value| format!("observed {value}"));
    let values =
        declared.into_iter().chain(observed).reduce(|first, second| format!("{first}; {second}"));
    let advice = advice(finding).into_iter().map(|advice| format!("help: {advice}"));
    let body = values.into_iter().chain(details(finding, most_details)).chain(advice);
    let body = body.chain(finding.reason.iter().map(|reason| format!("reason: {reason}")));
    let body = body.map(|line| format!("  {}", words::clip(&line, width)));
    std::iter::once(head).chain(body).collect()
}
