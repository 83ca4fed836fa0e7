//! Puts what was found into words: the suspects first, and then the runs that they do not explain.

use foldhash::HashSet;
use indexmap::IndexMap;

use super::advice::{self, Named};
use super::case::{Case, Doubt, LEAST_BYTES, RunStatus};
use super::hosts::{HostId, Hosts, Unplaced};
use super::parts::Part;
use super::sets::{self, Apart};
use super::speeds::{FAR_BELOW_THE_ESTIMATE, Kind, SOMEWHAT_BELOW_THE_ESTIMATE};
use super::suspects::{Suspect, is_slow};
use crate::diagnostic::words;
use crate::estimate::survey::Survey;
use crate::observe::nccl_tests::{Test, Transport};
use crate::units::{Hostlist, exact_size, natural_order, significant};
use crate::verify::acceptance::{Acceptor, with_reason};
use crate::verify::finding::{Code, Finding, Status};

/// A time is a mean over the ranks, and a bandwidth is rounded.
const OVER_THE_FLOOR: f64 = 1.05;
/// The search for a telling run is made for so many suspects.
const ADVISED_SUSPECTS: usize = 20;
const NAMES_WIDTH: usize = 160;

pub struct Writer<'a> {
    pub cases: &'a [Case<'a>],
    pub hosts: &'a Hosts<'a>,
    pub survey: Option<&'a Survey<'a>>,
    pub acceptor: Acceptor<'a>,
    pub findings: Vec<Finding>,
}

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn runs(count: usize) -> String {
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
    fn reason<'n>(&mut self, code: Code, names: impl Iterator<Item = &'n str>) -> Option<String> {
        let mut nodes = self.acceptor.nodes_for(code, None);
        nodes.extend(names.flat_map(|name| self.acceptor.nodes_for(code, Some(name))));
        for &(position, _) in &nodes {
            self.acceptor.mark_as_used(position);
        }
        nodes.first().map(|(_, node)| node.reason.clone())
    }

    /// One finding for the runs that no `accept` covers, and one for those of each reason. It takes their count.
    fn add_runs(&mut self, positions: &[usize], finding: impl Fn(usize) -> Finding) {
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
        self.findings.push(with_reason(finding, reason.as_deref()));
        named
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
        self.add_runs(&lone, |count| {
            Finding::fail(
                Code::SlowRuns,
                format!("no one part explains {}", words::count(count as u64, "slow run")),
            )
            .help(help)
        });
        all_sets
    }

    /// What all like runs share.
    pub fn against_estimates(&mut self, kinds: &[Kind]) {
        let levels = [
            (Status::Fail, 0.0..FAR_BELOW_THE_ESTIMATE),
            (Status::Warning, FAR_BELOW_THE_ESTIMATE..SOMEWHAT_BELOW_THE_ESTIMATE),
        ];
        for (status, shares) in levels {
            let (mut positions, mut details) = (Vec::new(), Vec::new());
            for Kind { cases, of_estimate } in kinds {
                let Some(share) = of_estimate.filter(|share| shares.contains(share)) else {
                    continue;
                };
                let run = self.cases[cases[0]].run;
                let (test, ranks) = (run.test.map_or("", Test::word), run.rank_count);
                details.push(format!("{test} on {ranks} ranks reaches {} of it", percent(share)));
                positions.extend(cases);
            }
            if positions.is_empty() {
                continue;
            }
            let causes = self.transports(&positions);
            let help = if causes.is_empty() {
                "check the declared rates; with NCCL_DEBUG=INFO, a log shows TCP, GPUDirect and the NICs in use"
            } else {
                "mend what NCCL reports on those hosts first"
            };
            let message =
                format!("even the best of {} stay well below the estimate", runs(positions.len()));
            let mut finding = Finding::new(status, Code::BelowEstimate, message).help(help);
            finding
                .details
                .extend(causes.into_iter().map(|(cause, hosts)| format!("{cause}: {hosts}")));
            finding.details.extend(details);
            let reason = self.reason(Code::BelowEstimate, std::iter::empty());
            self.findings.push(with_reason(finding, reason.as_deref()));
        }
    }

    /// By the median of each shape, since noise may lift one run.
    pub fn against_floors(&mut self) {
        let mut shapes = IndexMap::<usize, Vec<(usize, f64)>>::new();
        for (position, case) in self.cases.iter().enumerate() {
            if let (Some(alone), Some(measured)) = (case.alone, case.measured()) {
                shapes
                    .entry(alone.shape)
                    .or_default()
                    .push((position, measured / alone.most_busbw));
            }
        }
        let mut beating = Vec::new();
        for alike in shapes.into_values() {
            if median(alike.iter().map(|&(_, over)| over)) > OVER_THE_FLOOR {
                beating.extend(alike.into_iter().filter(|&(_, over)| over > 1.0));
            }
        }
        let most = beating.iter().map(|&(_, over)| over).fold(0.0, f64::max);
        let positions = Vec::from_iter(beating.into_iter().map(|(position, _)| position));
        self.add_runs(&positions, |count| {
            let message = format!(
                "the declaration is wrong: {} beat the floor of the declared links, by up to {most:.2} times",
                runs(count)
            );
            Finding::fail(Code::BeatsFloor, message).help(
                "the links are faster or more than declared, or their switches add, which `in-switch-reduction=#true` states",
            )
        });
    }

    /// Each cause of slowness that NCCL's debug lines show in some runs, with its hosts.
    fn transports(&self, positions: &[usize]) -> Vec<(String, String)> {
        let mut causes = IndexMap::<String, Vec<HostId>>::new();
        for case in positions.iter().map(|&position| &self.cases[position]) {
            if case.hosts.len() < 2 || case.run.transports.is_empty() {
                continue;
            }
            for rank in &case.run.ranks {
                let Some(&transport) = case.run.transports.get(&rank.host) else { continue };
                let host = self.hosts.id(rank);
                if let Some(cause) = self.cause(host, transport) {
                    causes.entry(cause).or_default().push(host);
                }
            }
        }
        causes.into_iter().map(|(cause, hosts)| (cause, self.host_list(hosts))).collect()
    }

    fn cause(&self, host: HostId, transport: Transport) -> Option<String> {
        if transport.uses_tcp {
            return Some("NCCL uses TCP in place of RDMA".to_owned());
        }
        if transport.lacks_gpudirect {
            return Some("NCCL sends through host memory, without GPUDirect".to_owned());
        }
        let run = self.survey?.topology().run(&self.hosts.first(host)?);
        let (found, declared) =
            (transport.nics?, run.nics().map(|nics| nics.count.value).sum::<u32>());
        (found < declared).then(|| format!("NCCL finds {found} of the {declared} declared NICs"))
    }

    pub fn transport_warnings(&mut self) {
        for (cause, hosts) in self.transports(&Vec::from_iter(0..self.cases.len())) {
            let finding = Finding::warning(
                Code::Transport,
                format!("{cause}: {}", words::clip(&hosts, NAMES_WIDTH)),
            );
            let reason = self.reason(Code::Transport, std::iter::empty());
            self.findings.push(with_reason(finding, reason.as_deref()));
        }
    }

    pub fn unjudged_runs(&mut self) {
        let mut by_cause = IndexMap::<[String; 2], Vec<usize>>::new();
        for (position, case) in self.cases.iter().enumerate() {
            let causes = [case.unplaced.map(why_unplaced), case.doubt.map(why_unjudged)];
            for cause in causes.into_iter().flatten() {
                by_cause.entry(cause).or_default().push(position);
            }
        }
        for ([state, help], positions) in by_cause {
            self.add_runs(&positions, |count| {
                Finding::unknown(Code::UnjudgedRuns, format!("{} {state}", runs(count))).help(&help)
            });
        }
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

fn why_unplaced(unplaced: Unplaced) -> [String; 2] {
    match unplaced {
        Unplaced::UnknownHost => [
            "on hosts that are not active in the declaration, so only like runs are compared",
            "declare the hosts under the names that `hostname -s` prints",
        ],
        Unplaced::UnknownAccelerator => [
            "on GPUs that cannot be told by their addresses, so only like runs are compared",
            "declare the accelerators' `count=` and `pci=`, or add the log of a run on all GPUs of a host",
        ],
    }
    .map(String::from)
}

pub const NAME_THE_COLLECTIVE: &str = "name it, as in `--collective all-gather`";

fn why_unjudged(doubt: Doubt) -> [String; 2] {
    let too_small =
        format!("stopped below {}, where noise is most of a time", exact_size(LEAST_BYTES));
    match doubt {
        Doubt::NoRows => ["without a row of figures", "give the whole log"],
        Doubt::Unnamed => ["of a collective that the log does not tell", NAME_THE_COLLECTIVE],
        Doubt::CpuTimes => {
            ["timed on the CPU, which is not the collective's time", "run it without `-C 1`"]
        }
        Doubt::Shortened => {
            ["without a line for each rank, so its hosts are not known", "give the whole log"]
        }
        Doubt::OneRank => {
            ["on one rank, which sends nothing", "start it with MPI on several, or pass `-g`"]
        }
        Doubt::Small => [&too_small[..], "run it with `-e 1G`"],
        Doubt::NothingToCompare => [
            "with no like run, and no estimate, to compare with",
            "add logs of the same test on other hosts, or a declaration and a size from 256MiB",
        ],
        Doubt::Hashed => [
            "at once across a fabric with `routing=ecmp`, where flows collide by chance",
            "so its uplinks are not judged: check them with `verify --cabling`",
        ],
    }
    .map(String::from)
}
