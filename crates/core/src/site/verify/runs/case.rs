//! Each run with its place in the cluster, and what the estimate says of it alone.

use foldhash::HashMap;
use indexmap::IndexSet;
use serde::Serialize;

use super::hosts::{HostId, Hosts, Unplaced};
use super::parts::{self, Crossing, Part};
use crate::estimate::nesting::NestId;
use crate::estimate::survey::Survey;
use crate::model::Collective;
use crate::observe::nccl_tests::{Ending, Run, Test};

/// Below this, a time is mostly latency, and single rows have spikes of four times their neighbours.
pub const LEAST_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    Ok,
    Slow,
    Unfinished,
    Wrong,
    Unknown,
}

/// Why a finished run has no verdict.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Doubt {
    NoRows,
    Unnamed,
    CpuTimes,
    Shortened,
    OneRank,
    Small,
    NothingToCompare,
    Collisions,
}

/// By the estimate, with the fabric to itself. In GB/s of bus bandwidth.
#[derive(Clone, Copy)]
pub struct Alone {
    /// Runs with the same one have the same estimate.
    pub shape: usize,
    pub busbw: f64,
    /// What the floor allows.
    pub most_busbw: f64,
    /// The bus bandwidth of one buffer a second.
    pub bus_factor: f64,
}

pub struct Case<'a> {
    pub run: &'a Run,
    /// Each once, in the order of the ranks.
    pub hosts: Vec<HostId>,
    pub unplaced: Option<Unplaced>,
    pub doubt: Option<Doubt>,
    pub alone: Option<Alone>,
    /// The loads on the NICs and uplinks of nests.
    pub uplinks: Vec<(NestId, f64)>,
    pub crossing: Crossing,
    /// Whether the loads in `crossing` are bytes. If not, it has only the hosts, and each load is 1.
    pub is_routed: bool,

    /// The share of its speed alone that the runs of its round leave it.
    pub share: f64,
    /// Runs with the same one are alike.
    pub kind: usize,
    /// In GB/s of bus bandwidth.
    pub expected: Option<f64>,
    /// Against like runs, where 1 is as fast.
    pub speed: Option<f64>,
    pub status: RunStatus,
}

fn doubt(run: &Run) -> Option<Doubt> {
    Some(match run {
        Run { busbw: None, .. } => Doubt::NoRows,
        Run { test: None, .. } => Doubt::Unnamed,
        Run { has_cpu_times: true, .. } => Doubt::CpuTimes,
        _ if !run.lists_every_rank() => Doubt::Shortened,
        Run { rank_count: 1, .. } => Doubt::OneRank,
        Run { bytes: ..LEAST_BYTES, .. } => Doubt::Small,
        _ => return None,
    })
}

#[derive(PartialEq, Eq, Hash)]
struct Shape {
    collective: Collective,
    bytes: u64,
    group: usize,
    likeness: Vec<u64>,
}

pub fn all<'a>(runs: &'a [Run], hosts: &Hosts, survey: Option<&Survey>) -> Vec<Case<'a>> {
    let mut shapes = HashMap::default();
    let mut cases = Vec::new();
    for run in runs {
        let its_hosts = IndexSet::<_, foldhash::fast::RandomState>::from_iter(
            run.ranks.iter().map(|rank| hosts.id(rank)),
        );
        let mut case = Case {
            run,
            crossing: its_hosts.iter().map(|&host| (Part::Host(host), 1.0)).collect(),
            hosts: its_hosts.into_iter().collect(),
            unplaced: None,
            doubt: None,
            alone: None,
            uplinks: Vec::new(),
            is_routed: false,
            share: 1.0,
            kind: 0,
            expected: None,
            speed: None,
            status: RunStatus::Unknown,
        };
        match run.ending {
            Ending::Unfinished => case.status = RunStatus::Unfinished,
            Ending::Wrong => case.status = RunStatus::Wrong,
            Ending::Finished => case.doubt = doubt(run),
        }
        if let Some(survey) = survey
            && run.lists_every_rank()
        {
            match hosts.place(run) {
                Ok(ranks) => _ = case.route(ranks, survey, hosts, &mut shapes),
                Err(unplaced) => case.unplaced = Some(unplaced),
            }
        }
        cases.push(case);
    }
    cases
}

impl Case<'_> {
    pub fn has_failed(&self) -> bool {
        self.run.ending != Ending::Finished
    }

    /// The bus bandwidth of a run that can be judged by it.
    pub fn measured(&self) -> Option<f64> {
        if self.has_failed() || self.doubt.is_some() { None } else { self.run.busbw }
    }

    fn route(
        &mut self,
        ranks: Vec<u32>,
        survey: &Survey,
        hosts: &Hosts,
        shapes: &mut HashMap<Shape, Option<Alone>>,
    ) -> Option<()> {
        let collective = match self.run.test {
            Some(Test::Of(collective)) => collective,
            // A run that hangs before its first row has still tried to connect its ranks.
            None if self.has_failed() => Collective::AllToAll,
            _ => return None,
        };
        let (ranks, group) = by_group(self.run, ranks)?;
        let loads = survey.loads(collective, &ranks, group);
        if self.run.busbw.is_some() && self.run.bytes > 0 && self.run.test.is_some() {
            let (bytes, number) = (self.run.bytes, shapes.len());
            let shape =
                Shape { collective, bytes, group, likeness: survey.likeness(&ranks, &loads) };
            self.alone = *shapes.entry(shape).or_insert_with(|| {
                let estimate = survey.estimate(collective, &ranks, group, bytes)?;
                let (estimated, bus_factor) =
                    (estimate.busbw_gbytes_per_second, collective.bus_factor(group));
                let most_busbw = estimated * estimate.seconds / estimate.floor_seconds;
                let busbw = estimated.min(survey.limit_of_slow_nics(&loads) * bus_factor / 1e9);
                Some(Alone { shape: number, busbw, most_busbw, bus_factor })
            });
        }
        // The one figure of a split run is a mean, which a slow rail hardly moves. So it clears no rail.
        if !self.run.is_split() && (self.alone.is_some() || self.has_failed()) {
            self.crossing = parts::crossing(survey, hosts, &ranks, &loads);
            self.is_routed = true;
        }
        self.uplinks = loads.uplinks;
        Some(())
    }
}

/// The endpoints group by group, and the size of a group. `None` unless all have one size, of two or more.
fn by_group(run: &Run, endpoints: Vec<u32>) -> Option<(Vec<u32>, usize)> {
    let mut seats = Vec::from_iter(run.ranks.iter().map(|rank| rank.group).zip(endpoints));
    seats.sort_by_key(|&(group, _)| group);
    let mut sizes = seats.chunk_by(|a, b| a.0 == b.0).map(<[_]>::len);
    let size = sizes.next()?;
    if size < 2 || sizes.any(|other| other != size) {
        return None;
    }
    Some((seats.into_iter().map(|(_, endpoint)| endpoint).collect(), size))
}

/// The positions of the runs that ran at once. A run of no round is alone.
pub fn moments(cases: &[Case]) -> Vec<Vec<usize>> {
    let mut rounds = indexmap::IndexMap::<&str, Vec<usize>>::new();
    let mut moments = Vec::new();
    for (position, case) in cases.iter().enumerate() {
        match &case.run.round {
            Some(round) => rounds.entry(round).or_default().push(position),
            None => moments.push(vec![position]),
        }
    }
    moments.extend(rounds.into_values());
    moments
}
