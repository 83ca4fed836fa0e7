//! Which checks were made on which hosts, and how equal findings on many hosts become one.

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::acceptance::{Acceptor, with_reason};
use super::allowance::{Cover, cover};
use super::finding::{Code, Finding, Hosts, RankNote, Status};
use crate::diagnostic::words;
use crate::observe::Host;
use crate::units::{Hostlist, IdSet};

const EXCEEDED: &str =
    "an `accept` covers one device, or those that its `device=` names, and not all of these";

/// The results of some checks on one host, or on one kind of host.
#[derive(Clone, Debug, Default)]
pub struct Checks {
    pub made: Vec<Code>,
    pub findings: Vec<Finding>,
    /// Those that kept quiet, wholly or in part, because a failure explains what they would find.
    skipped: Vec<Code>,
    /// Whether some fact of the declaration was found to hold, or not to.
    has_compared: bool,
}

impl Checks {
    /// Records a check, which passes if it found nothing. True if it passed.
    pub fn record(&mut self, code: Code, findings: impl IntoIterator<Item = Finding>) -> bool {
        let before = self.findings.len();
        self.made.push(code);
        self.findings.extend(findings);
        let found = &self.findings[before..];
        let is_declared = ![Code::AbsentHosts, Code::MissingRanks, Code::Peers].contains(&code);
        let is_settled = found.is_empty() || found.iter().any(|f| f.status < Status::Unknown);
        self.has_compared |= is_declared && is_settled;
        found.is_empty()
    }

    pub fn add(&mut self, finding: Finding) {
        self.record(finding.code, [finding]);
    }

    pub fn add_all(&mut self, findings: impl IntoIterator<Item = Finding>) {
        for finding in findings {
            self.add(finding);
        }
    }

    /// Gives `is_explained` back, and remembers that `check` keeps quiet if so.
    pub fn skip_if(&mut self, is_explained: bool, check: Code) -> bool {
        if is_explained {
            self.skipped.push(check);
        }
        is_explained
    }

    pub fn has_failed(&self) -> bool {
        self.findings.iter().any(Finding::has_failed)
    }
}

/// The results of all hosts.
#[derive(Default)]
pub struct CheckResults<'a> {
    /// In the order in which they were first made.
    checks: IndexMap<Code, Status, RandomState>,
    findings: IndexMap<Finding, Vec<&'a Host>, RandomState>,
    skipped: IndexMap<Code, Vec<&'a Host>>,
    pub has_compared: bool,
}

impl<'a> CheckResults<'a> {
    pub fn add(&mut self, hosts: &[&'a Host], checks: Checks) {
        self.has_compared |= checks.has_compared;
        for code in checks.skipped {
            self.skipped.entry(code).or_default().extend(hosts);
        }
        for code in checks.made {
            self.checks.entry(code).or_insert(Status::Pass);
        }
        checks.findings.into_iter().for_each(|finding| self.add_finding(hosts, finding));
    }

    /// One check, which passes if it found nothing.
    pub fn record(&mut self, hosts: &[&'a Host], code: Code, finding: Option<Finding>) {
        let mut checks = Checks::default();
        checks.record(code, finding);
        self.add(hosts, checks);
    }

    pub fn add_finding(&mut self, hosts: &[&'a Host], finding: Finding) {
        debug_assert!(
            finding.status != Status::Unknown || finding.help.is_some(),
            "an unknown must say what would show it: {finding:?}"
        );
        self.checks.entry(finding.code).or_insert(Status::Pass);
        self.findings.entry(finding).or_default().extend(hosts);
    }

    /// Once a host's failures are accepted, what they kept quiet is unknown.
    pub fn accept(&mut self, acceptor: &mut Acceptor) {
        self.split_by_reason(acceptor);
        let failures = self.findings.iter().filter(|(finding, _)| finding.has_failed());
        let failing: HashSet<&str> =
            failures.flat_map(|(_, hosts)| hosts).map(|host| &*host.name).collect();
        let decided = std::mem::take(&mut self.findings);
        for (check, mut hosts) in std::mem::take(&mut self.skipped) {
            hosts.retain(|host| !failing.contains(&*host.name));
            if !hosts.is_empty() {
                let message = "not checked in full, because of an accepted failure";
                let help = "mend that fault, or declare the host as it is";
                self.add_finding(&hosts, Finding::unknown(check, message).help(help));
            }
        }
        self.split_by_reason(acceptor);
        self.findings.extend(decided);
    }

    /// Takes the hosts that an `accept` covers out of each finding, into one of their own.
    fn split_by_reason(&mut self, acceptor: &mut Acceptor) {
        let findings = std::mem::take(&mut self.findings);
        let mut of_host = HashMap::<&str, Vec<&Finding>>::default();
        for (finding, hosts) in &findings {
            for host in hosts {
                of_host.entry(&host.name).or_default().push(finding);
            }
        }
        for (finding, hosts) in &findings {
            let mut by_cover = IndexMap::<_, Vec<&Host>>::new();
            if hosts.is_empty() {
                by_cover.entry(cover(acceptor, finding, None, &[])).or_default();
            }
            for &host in hosts {
                let cover = cover(acceptor, finding, Some(&host.name), &of_host[&*host.name]);
                by_cover.entry(cover).or_default().push(host);
            }
            for (cover, hosts) in by_cover {
                let mut finding = finding.clone();
                match cover {
                    Cover::None => {}
                    Cover::Whole(reason) => finding = with_reason(finding, Some(reason)),
                    Cover::Exceeded => finding.details.push(EXCEEDED.to_owned()),
                }
                self.add_finding(&hosts, finding);
            }
        }
    }

    pub fn has_made(&self, check: Code) -> bool {
        self.checks.contains_key(&check)
    }

    /// The findings, the worst first, and the worst status of each check.
    pub fn close(mut self) -> (Vec<Finding>, IndexMap<Code, Status>) {
        let mut findings: Vec<_> = self.findings.into_iter().map(merge).collect();
        findings.sort_by_key(|finding| finding.status);
        findings.iter().rev().for_each(|finding| self.checks[&finding.code] = finding.status);
        (findings, self.checks.into_iter().collect())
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
    let details = finding.details.iter().cloned().chain(finding.rank_notes.iter().map(detail));
    let details = details.collect();
    let names = Hostlist::compress(hosts.iter().map(|host| &host.name));
    let each = hosts.iter().map(|host| host.name.clone()).collect();
    let hosts = Hosts { names, each, ranks: IdSet::union(&ranks) };
    Finding { details, hosts, rank_notes: Vec::new(), ..finding }
}

/// So that `n9` comes before `n10`, and runs fold into ranges.
pub fn sort_by_name(hosts: &mut Vec<&Host>) {
    hosts.sort_by_key(|host| {
        (host.name.trim_end_matches(char::is_numeric), host.name.len(), host.name.as_str())
    });
    hosts.dedup_by_key(|host| host.name.as_str());
}
