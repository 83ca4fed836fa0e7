//! Findings on what like runs share: their distance from the estimate and the floor, and their transport.

use indexmap::IndexMap;

use super::findings::{NAMES_WIDTH, Writer, percent, runs};
use super::hosts::HostId;
use super::speeds::{FAR_BELOW_THE_ESTIMATE, FAR_FASTER, Kind, SOMEWHAT_BELOW_THE_ESTIMATE};
use crate::diagnostic::words;
use crate::observe::nccl_tests::{Test, Transport};
use crate::verify::acceptance::with_reason;
use crate::verify::finding::{Code, Finding, Status};

/// A time is a mean over the ranks, and a bandwidth is rounded.
const OVER_THE_FLOOR: f64 = 1.05;

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

impl Writer<'_> {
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
                format!("the estimate is well above even the best of {}", runs(positions.len()));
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

    /// A run that shares uplinks may gain from the faults of others, and is left out.
    pub fn far_faster_runs(&mut self) {
        let is_far_faster = |&position: &usize| {
            let case = &self.cases[position];
            case.share == 1.0 && case.speed.is_some_and(|speed| speed > FAR_FASTER)
        };
        self.add_runs(&Vec::from_iter((0..self.cases.len()).filter(is_far_faster)), |count| {
            Finding::warning(
                Code::SlowRuns,
                format!("nearly all like runs are far slower than {}", runs(count)),
            )
            .help("unless these hosts have faster links, nearly all the others have a fault")
        });
    }
}
