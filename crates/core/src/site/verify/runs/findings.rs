//! Puts what was found into words: the suspects first, and then the runs that they do not explain.

use foldhash::HashSet;
use indexmap::IndexMap;

use super::advice::{self, Named};
use super::case::{Case, RunStatus};
use super::hosts::{HostId, Hosts};
use super::parts::Part;
use super::sets::{self, Apart};
use super::speeds::Kind;
use super::suspects::{Suspect, is_slow};
use crate::diagnostic::words;
use crate::estimate::survey::Survey;
use crate::observe::nccl_tests::Test;
use crate::units::{Hostlist, natural_order, significant};
use crate::verify::acceptance::{Acceptor, with_reason};
use crate::verify::finding::{Code, Finding, Status};

/// The search for a telling run is made for so many suspects.
const ADVISED_SUSPECTS: usize = 20;
pub const NAMES_WIDTH: usize = 160;

pub struct Writer<'a> {
    pub cases: &'a [Case<'a>],
    pub hosts: &'a Hosts<'a>,
    pub survey: Option<&'a Survey<'a>>,
    pub acceptor: Acceptor<'a>,
    pub findings: Vec<Finding>,
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

pub fn runs(count: usize) -> String {
    words::count(count as u64, "run")
}

impl Writer<'_> {
    pub fn host_list(&self, hosts: impl IntoIterator<Item = HostId>) -> String {
        let mut names = Vec::from_iter(hosts.into_iter().map(|host| self.hosts.name(host)));
        names.sort_by_cached_key(|name| natural_order(name));
        names.dedup();
        Hostlist::compress(names)
    }

    /// For runs on the same hosts, as in "gpu[01,07]: all-to-all at 6.46 GB/s, for 23.6 (a.log:1)".
    fn line(&self, positions: &[usize]) -> String {
        let Case { run, hosts, expected, .. } = &self.cases[positions[0]];
        let mut line = run.test.map_or("a run", Test::word).to_owned();
        if !hosts.is_empty() {
            line = format!(
                "{}: {line}",
                words::clip(&self.host_list(hosts.iter().copied()), NAMES_WIDTH)
            );
        }
        if let (Some(measured), Some(expected)) = (run.busbw, expected) {
            line += &format!(" at {} GB/s, for {}", significant(measured), significant(*expected));
        }
        line += &format!(" ({}:{})", run.file, run.line);
        if positions.len() > 1 {
            line += &format!(", and {} more", positions.len() - 1);
        }
        if let Some(complaint) = &run.complaint {
            line += &format!("; {complaint}");
        }
        line
    }

    /// That of the first `accept` node for the code on any of the names.
    pub fn reason<'n>(
        &mut self,
        code: Code,
        names: impl Iterator<Item = &'n str>,
    ) -> Option<String> {
        let mut nodes = self.acceptor.nodes_for(code, None);
        nodes.extend(names.flat_map(|name| self.acceptor.nodes_for(code, Some(name))));
        for &(position, _) in &nodes {
            self.acceptor.mark_as_used(position);
        }
        nodes.first().map(|(_, node)| node.reason.clone())
    }

    /// One finding for the runs that no `accept` covers, and one for those of each reason. It takes their count.
    pub fn add_runs(&mut self, positions: &[usize], finding: impl Fn(usize) -> Finding) {
        let (code, cases, hosts) = (finding(0).code, self.cases, self.hosts);
        let mut by_reason = IndexMap::<Option<String>, Vec<usize>>::new();
        for &position in positions {
            let names = cases[position].hosts.iter().map(|&host| hosts.name(host));
            by_reason.entry(self.reason(code, names)).or_default().push(position);
        }
        for (reason, positions) in by_reason {
            let mut finding = finding(positions.len());
            let mut by_hosts = IndexMap::<_, Vec<usize>>::new();
            for position in positions {
                let Case { hosts, run, .. } = &cases[position];
                let file = if hosts.is_empty() { Some(&run.file) } else { None };
                by_hosts.entry((hosts, file)).or_default().push(position);
            }
            finding.details.extend(by_hosts.values().map(|alike| self.line(alike)));
            self.findings.push(with_reason(finding, reason.as_deref()));
        }
    }

    fn with_status(&self, status: RunStatus) -> Vec<usize> {
        (0..self.cases.len()).filter(|&position| self.cases[position].status == status).collect()
    }

    /// Gives its names: its own first, and then those of the parts that the runs cannot tell from it.
    pub fn suspect(&mut self, suspect: &Suspect, place: usize) -> Vec<Named> {
        let tied = [&[suspect.part], &suspect.alternatives[..]].concat();
        let named = advice::named(&tied, self.hosts, self.survey);
        let phrase = |named: &Named| named.part.phrase(&named.name);
        let speed = |&position: &usize| self.cases[position].speed;
        let mut speeds = Vec::from_iter(suspect.explains.iter().filter_map(speed));
        speeds.sort_by(f64::total_cmp);
        let failed = suspect.explains.len() - speeds.len();
        let mut effects = Vec::new();
        if let (Some(&least), Some(&most)) = (speeds.first(), speeds.last()) {
            let mut range = vec![percent(least), percent(most)];
            range.dedup();
            effects.push(format!(
                "{} at {} of the usual speed",
                runs(speeds.len()),
                range.join(" to ")
            ));
        }
        if failed > 0 {
            effects.push(format!("{} that failed", runs(failed)));
        }
        let who = match &named[..] {
            [only] => phrase(only),
            _ => format!("one of {} parts, such as {},", named.len(), phrase(&named[0])),
        };
        let mut finding =
            Finding::fail(Code::Suspect, format!("{who} would explain {}", effects.join(", and ")));
        let slowest = suspect
            .explains
            .iter()
            .min_by(|a, b| speed(a).unwrap_or(0.0).total_cmp(&speed(b).unwrap_or(0.0)));
        finding
            .details
            .extend(slowest.map(|&position| format!("the worst is on {}", self.line(&[position]))));
        if named.len() > 1 {
            let is_about_rails =
                self.survey.is_some_and(|survey| advice::spans_rails(&tied, survey));
            let what = if is_about_rails { "the rail" } else { "which" };
            let others = advice::phrases(&named[1..]);
            finding.details.push(format!("these runs cannot tell {what}; it may also be {others}"));
        }
        finding.help = match &tied[..] {
            [_] if named.len() > 1 => {
                Some("they share their traffic, so read their error counters".to_owned())
            }
            [only] => Some(remedy(*only).to_owned()),
            _ if place < ADVISED_SUSPECTS => {
                Some(advice::telling_run(&tied, self.hosts, self.survey))
            }
            _ => None,
        };
        let reason = self.reason(Code::Suspect, named.iter().map(|named| &named.name[..]));
        let mut finding = with_reason(finding, reason.as_deref());
        if reason.is_some() && !named.iter().all(|named| self.is_accepted(named)) {
            finding.status = Status::Unknown;
            finding.details.push("the accepted fault may hide one of the other parts".to_owned());
        }
        self.findings.push(finding);
        named
    }

    /// Itself, or its host.
    fn is_accepted(&self, named: &Named) -> bool {
        let host = named.part.host(self.hosts, self.survey).map(|host| self.hosts.name(host));
        let covers = |name| !self.acceptor.nodes_for(Code::Suspect, Some(name)).is_empty();
        covers(&named.name) || host.is_some_and(covers)
    }

    /// The hosts that each of several runs has.
    pub fn common_hosts(&self, positions: &[usize]) -> Vec<HostId> {
        let [first, others @ ..] = positions else { return Vec::new() };
        let mut common =
            if others.is_empty() { Vec::new() } else { self.cases[*first].hosts.clone() };
        for &other in others {
            let hosts = HashSet::from_iter(&self.cases[other].hosts);
            common.retain(|host| hosts.contains(host));
        }
        common
    }

    /// The failed runs that a suspect explains are still listed, since each always fails.
    pub fn failed_runs(&mut self) {
        self.add_runs(&self.with_status(RunStatus::Wrong), |count| {
            Finding::fail(Code::WrongData, format!("{} had wrong results", runs(count)))
                .help("look for memory errors on these hosts before any job uses them")
        });
        self.add_runs(&self.with_status(RunStatus::Unfinished), |count| {
            Finding::fail(Code::UnfinishedRuns, format!("{} did not finish", runs(count)))
                .help("run each again with NCCL_DEBUG=INFO; a whole log has `Out of bounds values`")
        });
    }

    /// Gives the sets of hosts that are fast among themselves, and slow with each other.
    pub fn unexplained_runs(&mut self, kinds: &[Kind], suspects: &[Suspect]) -> Vec<Vec<HostId>> {
        let explained = HashSet::from_iter(suspects.iter().flat_map(|suspect| &suspect.explains));
        let (mut lone, mut all_sets) = (Vec::new(), Vec::new());
        for kind in kinds {
            let is_open =
                |position: &usize| is_slow(&self.cases[*position]) && !explained.contains(position);
            let open = Vec::from_iter(kind.cases.iter().copied().filter(is_open));
            if open.is_empty() {
                continue;
            }
            let Apart { sets, between, others } =
                sets::apart(self.cases, kind, open, self.hosts.count());
            lone.extend(others);
            let lists = words::list(
                sets.iter().map(|set| format!("({})", self.host_list(set.iter().copied()))),
            );
            let help = match self.survey {
                Some(_) => {
                    "the declaration has no part there that fits: check it with `verify --cabling`"
                }
                None => "look at what joins the sets; with a declaration, topoc can name the part",
            };
            self.add_runs(&between, |count| {
                let verb = if count == 1 { "is" } else { "are" };
                let message = format!("{} between sets of hosts {verb} slow, and runs within each set are fast: {lists}", runs(count));
                Finding::fail(Code::SlowRuns, message).help(help)
            });
            if sets.len() > all_sets.len() {
                all_sets = sets;
            }
        }
        let is_shared = |&position: &usize| self.cases[position].run.round.is_some();
        let help = if lone.iter().any(is_shared) {
            "run them again; if the fabric hashes its flows, declare `routing=ecmp`"
        } else {
            "each part that they cross is fast in other runs: run them again"
        };
        let mut help = help.to_owned();
        let common = self.common_hosts(&lone);
        if !common.is_empty() {
            help =
                format!("all hold {}, whose fault may come and go; {help}", self.host_list(common));
        }
        self.add_runs(&lone, |count| {
            let message =
                format!("no one part explains {}", words::count(count as u64, "slow run"));
            Finding::fail(Code::SlowRuns, message).help(&help)
        });
        all_sets
    }
}

fn remedy(part: Part) -> &'static str {
    match part {
        Part::Host(_) => "run `topoc verify` on it, and look at its PCIe settings and its clocks",
        Part::ScaleUp(_) => "run `topoc verify` on it, which reads the state of each link",
        Part::Nic(_) => {
            "check its rate, its cable and its PCIe link: `topoc verify` on the host does"
        }
        Part::Uplinks(_) => {
            "a run cannot name the cable: `verify --cabling` and the ports' error counters can"
        }
        Part::Switch(_) => "read its log and the error counters of its ports",
    }
}
