//! Findings on what was not judged: runs that lack something, and parts that no run has tested.

use foldhash::HashSet;
use indexmap::IndexMap;

use super::advice;
use super::case::{Doubt, LEAST_BYTES};
use super::findings::{NAMES_WIDTH, Writer, runs};
use super::hosts::Unplaced;
use super::parts::Part;
use super::speeds::Kind;
use crate::diagnostic::words;
use crate::topology::DeviceId;
use crate::units::{Hostlist, exact_size};
use crate::verify::acceptance::with_reason;
use crate::verify::finding::{Code, Finding};

impl Writer<'_> {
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

    /// A host that is in all like runs slows them alike, and only an estimate can show that.
    pub fn hosts_in_every_run(&mut self, kinds: &[Kind]) {
        let (mut hidden, mut compared) = (Vec::new(), HashSet::default());
        for kind in kinds.iter().filter(|kind| kind.cases.len() > 1) {
            let common = self.common_hosts(&kind.cases);
            let hosts = kind.cases.iter().flat_map(|&position| &self.cases[position].hosts);
            let test = self.cases[kind.cases[0]].run.test;
            let is_common = HashSet::from_iter(&common);
            compared
                .extend(hosts.filter(|host| !is_common.contains(host)).map(|&host| (test, host)));
            hidden.extend(common.iter().map(|&host| (test, host)));
        }
        hidden.retain(|in_test| !compared.contains(in_test));
        if !hidden.is_empty() {
            let hosts = self.host_list(hidden.into_iter().map(|(_, host)| host));
            let message = format!(
                "{} is in each of its like runs, so they cannot show a fault of it",
                words::clip(&hosts, NAMES_WIDTH)
            );
            self.add_unknown(
                Finding::unknown(Code::UnjudgedRuns, message)
                    .help("run the same test, to the same size, on other hosts"),
            );
        }
    }

    /// The logs of an acceptance plan should cross every NIC and all uplinks. For other logs, gives a note.
    pub fn untested_parts(&mut self) -> Option<String> {
        let survey = self.survey?;
        let (topology, nesting) = (survey.topology(), &survey.nesting);
        let crossed =
            HashSet::from_iter(self.cases.iter().flat_map(|case| &case.uplinks).map(|&(id, _)| id));
        let (mut hosts, mut uplinks) = (Vec::new(), Vec::new());
        for rank in 0..topology.members.accelerators {
            let mut nests = Vec::from_iter(nesting.around(rank));
            let [first, last] = nesting[nests.pop()?].outer_ranks;
            // Such a NIC leads to no other domain.
            if survey.island_of(first) == survey.island_of(last) {
                continue;
            }
            for id in nests.into_iter().filter(|id| !crossed.contains(id)) {
                if id == rank {
                    hosts.extend(topology.host_name(DeviceId(rank)));
                } else if nesting[id].outer_ranks[0] == rank
                    && nesting[id].outer_ranks != [first, last]
                {
                    uplinks.push(Part::Uplinks(id));
                }
            }
        }
        let counts = [(hosts.len(), "NIC"), (uplinks.len(), "set")];
        let [nics, sets] = counts.map(|(count, noun)| words::count(count as u64, noun));
        let message = format!("no run crosses {nics} and {sets} of uplinks that are declared");
        if hosts.is_empty() && uplinks.is_empty() {
            return None;
        }
        if self.cases.iter().all(|case| case.run.round.is_none()) {
            return Some(message);
        }
        let mut finding =
            Finding::unknown(Code::UnjudgedRuns, format!("the plan is not complete: {message}"));
        hosts.dedup();
        if !hosts.is_empty() {
            finding.details.push(format!("NICs of {}", Hostlist::compress(hosts)));
        }
        if !uplinks.is_empty() {
            finding.details.push(advice::phrases(&advice::named(
                &uplinks,
                self.hosts,
                self.survey,
            )));
        }
        self.add_unknown(finding.help("start the script again, on all the hosts"));
        None
    }

    fn add_unknown(&mut self, finding: Finding) {
        let reason = self.reason(finding.code, std::iter::empty());
        self.findings.push(with_reason(finding, reason.as_deref()));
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
        Doubt::NoRows => ["whose largest row is missing or torn", "give the whole log"],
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
            "add logs of the same test on other hosts, or for a collective a declaration and a size from 256MiB",
        ],
        Doubt::Collisions => [
            "at once across a fabric without adaptive routing, where flows collide by chance",
            "so its uplinks are not judged: check them with `verify --cabling`",
        ],
    }
    .map(String::from)
}
