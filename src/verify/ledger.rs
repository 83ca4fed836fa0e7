//! Which checks were made on which hosts, and how equal findings on many hosts become one.

use indexmap::IndexMap;

use super::finding::{Code, Finding, Hosts, RankNote, Status};
use crate::diagnostic::words;
use crate::observe::Host;
use crate::units::{Hostlist, IdSet};

/// The results of some checks on one host, or on one kind of host.
#[derive(Clone, Debug, Default)]
pub struct Checks {
    pub made: Vec<Code>,
    pub findings: Vec<Finding>,
}

impl Checks {
    /// Records a check, which passes if it found nothing. True if it passed.
    pub fn record(&mut self, code: Code, findings: impl IntoIterator<Item = Finding>) -> bool {
        let before = self.findings.len();
        self.made.push(code);
        self.findings.extend(findings);
        self.findings.len() == before
    }

    pub fn add(&mut self, finding: Finding) {
        self.record(finding.code, [finding]);
    }

    pub fn has_failed(&self) -> bool {
        self.findings.iter().any(|finding| finding.status == Status::Fail)
    }
}

/// The results of all hosts.
#[derive(Default)]
pub struct Ledger<'a> {
    pub checks: IndexMap<Code, Status>,
    findings: IndexMap<Finding, Vec<&'a Host>>,
}

impl<'a> Ledger<'a> {
    pub fn add(&mut self, hosts: &[&'a Host], checks: Checks) {
        for code in checks.made {
            self.checks.entry(code).or_insert(Status::Pass);
        }
        for finding in checks.findings {
            let worst = self.checks.entry(finding.code).or_insert(finding.status);
            *worst = finding.status.min(*worst);
            self.findings.entry(finding).or_default().extend(hosts);
        }
    }

    pub fn add_finding(&mut self, hosts: &[&'a Host], finding: Finding) {
        self.add(hosts, Checks { made: Vec::new(), findings: vec![finding] });
    }

    /// The worst first.
    pub fn findings(&mut self) -> Vec<Finding> {
        let mut findings: Vec<_> = self.findings.drain(..).map(merge).collect();
        findings.sort_by_key(|finding| finding.status);
        findings
    }
}

fn merge((finding, mut hosts): (Finding, Vec<&Host>)) -> Finding {
    sort_by_name(&mut hosts);
    let numbers = |host: &Host, positions: &IdSet| -> IdSet {
        positions.iter().map(|position| host.ranks[position as usize].rank).collect()
    };
    let detail = |RankNote { positions, text }: &RankNote| {
        let ranks = numbers(hosts[0], positions);
        let named = match ranks.iter().collect::<Vec<_>>()[..] {
            [first, second] => format!("ranks {first} and {second}"),
            _ => ranks.named("rank"),
        };
        let example =
            if hosts.len() > 1 { format!(" on {}", hosts[0].name) } else { String::new() };
        words::clip(&format!("{named}{example}: {text}"), 240)
    };
    let positions = IdSet::union(finding.rank_notes.iter().map(|note| &note.positions));
    let ranks: Vec<IdSet> = hosts.iter().map(|host| numbers(host, &positions)).collect();
    let details = finding.rank_notes.iter().map(detail).collect();
    let names = Hostlist::compress(hosts.iter().map(|host| &host.name));
    let hosts = Hosts { names, count: hosts.len() as u32, ranks: IdSet::union(&ranks) };
    Finding { details, hosts, rank_notes: Vec::new(), ..finding }
}

/// So that `n9` comes before `n10`, and runs fold into ranges.
pub fn sort_by_name(hosts: &mut Vec<&Host>) {
    hosts.sort_by_key(|host| {
        (host.name.trim_end_matches(char::is_numeric), host.name.len(), host.name.as_str())
    });
    hosts.dedup_by_key(|host| host.name.as_str());
}
