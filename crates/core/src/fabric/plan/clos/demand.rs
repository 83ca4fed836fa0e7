//! What the hosts ask of the first tier: which plane, side and rail each NIC port belongs to.

use num_integer::Integer;

use crate::diagnostic::{Diagnostic, Sink};
use crate::limits;
use crate::model::{Clos, PlanesBy, Role};
use crate::plan::leaves::{Seating, Side};
use crate::plan::nics::HostNics;
use crate::plan::ports::{append_lanes, count_lanes};
use crate::plan::{Amount, indivisible};
use crate::topology::{Members, Run, check_size};

/// Where one NIC port of a run's hosts lands.
#[derive(Clone, Copy)]
pub struct Seat {
    pub plane: u32,
    pub side: u32,
    pub rail: u32,
    /// The first host's place among all the ports of this plane, side and rail.
    pub first: u32,
}

/// One group of NICs of one run.
pub struct RunDemand {
    pub run: usize,
    pub nics: HostNics,
    /// The ports that one host has in one plane, side and rail.
    pub per_leaf: u32,
    /// By port of the group.
    pub seats: Vec<Seat>,
    pub role: Role,
    pub hosts: u32,
    is_to_come: bool,
    hosts_per_domain: u32,
    /// How many hosts of its first domain belong to earlier runs.
    domain_phase: u32,
    /// The first host's first place on each side that it has.
    starts: Vec<u32>,
}

pub struct Demand {
    /// Run by run.
    pub runs: Vec<RunDemand>,
    /// For each run its first position in `runs`, and then their number.
    firsts: Vec<usize>,
    pub seating: Seating,
    /// A leaf with a multiple of this many down links splits no host.
    pub host_step: u64,
}

/// A host, or a scale-up domain, whose links go to two blocks of leaves.
pub struct Straddle {
    pub run: usize,
    /// Within the run.
    pub host: u32,
    pub splits_host: bool,
    /// The places that the host or domain takes.
    pub unit: u64,
}

/// Whether a run is the hosts that `grow-to=` adds to the run before it.
fn continues(members: &Members, run: usize) -> bool {
    let Some(before) = members.runs[..run].last() else { return false };
    let (line, before) = (&members.runs[run].line, &before.line);
    line.is_to_come()
        && !before.is_to_come()
        && before.grow_to.map(|end| end.span) == Some(line.span)
}

/// How many hosts of its first domain will belong to the run before it.
fn phase_to_come(members: &Members, run: usize) -> u32 {
    let system = members.runs[run].system();
    let before = members.runs[..run].last().filter(|before| before.system().name == system.name);
    before.map_or(0, |before| (before.domain_phase + before.count()) % system.hosts_per_domain())
}

impl Demand {
    pub fn new(rules: &Clos, members: &Members, sink: &Sink) -> Option<Self> {
        let mut sides = Vec::new();
        let (mut all_ports, mut distinct_ports) = (0, 0);
        let mut seat = |index: usize, run: &Run, nics: HostNics| {
            all_ports += u128::from(run.count()) * u128::from(nics.total_ports());
            check_size(0, all_ports, run.line.count.span)?;
            distinct_ports += nics.total_ports();
            if distinct_ports > limits::DISTINCT_PORTS {
                let message = "there are too many `hosts` nodes with this many ports";
                let help = "merge neighbouring `hosts` nodes of one system";
                return Err(rules.tiers[0].span.error("limit::count", message).help(help));
            }
            check_splits(rules, &nics)?;
            Ok(seat_run(rules, index, run, nics, &mut sides))
        };
        let groups =
            members.runs.iter().map(|run| sink.accept(HostNics::of(run, rules.tiers[0].speed)));
        let groups = Vec::from_iter(groups).into_iter().collect::<Option<Vec<_>>>()?;
        let mut waiting = Vec::new();
        for (index, groups) in groups.into_iter().enumerate() {
            // At the final size they are one run with the hosts before them, seated group by group.
            let line = index - usize::from(continues(members, index));
            for (nth, nics) in groups.into_iter().enumerate() {
                waiting.push(((line, nth), index, nics));
            }
        }
        waiting.sort_by_key(|(turn, ..)| *turn);
        let mut runs: Vec<RunDemand> = Vec::new();
        let mut refused = std::collections::HashSet::new();
        for ((line, _), index, nics) in waiting {
            if refused.contains(&line) {
                continue;
            }
            match sink.accept(seat(index, &members.runs[index], nics)) {
                Some(demand) => runs.push(demand),
                None => _ = refused.insert(line),
            }
        }
        if !refused.is_empty() {
            return None;
        }
        runs.sort_by_key(|demand| demand.run);
        for demand in runs.iter_mut().filter(|demand| demand.is_to_come) {
            demand.domain_phase = phase_to_come(members, demand.run);
        }
        let first = |index| runs.partition_point(|demand| demand.run < index);
        let seated = || runs.iter().filter(|run| run.role != Role::Standby);
        let steps = seated().map(|run| u64::from(run.per_leaf));
        Some(Self {
            firsts: (0..=members.runs.len()).map(first).collect(),
            host_step: steps.fold(1, |step, next| step.lcm(&next).min(limits::COUNT.into())),
            seating: Seating {
                sides,
                fastest: runs.iter().map(|run| run.nics.speed).max_by_key(|speed| speed.value)?,
                slowest: seated().map(|run| run.nics.speed.value).min()?,
            },
            runs,
        })
    }

    /// Each group of NICs that a run has on the fabric.
    #[inline]
    pub fn of_run(&self, run: usize) -> &[RunDemand] {
        &self.runs[self.firsts[run]..self.firsts[run + 1]]
    }

    /// In one plane and rail on the fullest side, empty slots included.
    pub fn places(&self) -> u64 {
        count_lanes(&self.seating.sides[0].hosts).into()
    }

    /// On each side, those that are not kept for hosts to come.
    pub fn places_today(&self) -> impl Iterator<Item = std::ops::Range<u32>> {
        let today = self.runs.iter().filter(|run| run.role != Role::Standby && !run.is_to_come);
        today
            .flat_map(|run| run.starts.iter().map(|&start| start..start + run.per_leaf * run.hosts))
    }

    pub fn standby_places(&self) -> u64 {
        count_lanes(&self.seating.sides[0].standby).into()
    }

    /// The first that leaves of `down` host links would cause.
    pub fn straddle(&self, down: u64) -> Option<Straddle> {
        let mut active = self.runs.iter().filter(|run| run.role == Role::Active || run.is_to_come);
        active.find_map(|run| {
            let per_host = u64::from(run.per_leaf);
            let per_domain = per_host * u64::from(run.hosts_per_domain);
            // Counted from the run's start. If two in a row fall between domains, all do.
            let boundaries = run.starts.iter().flat_map(|&start| {
                let next = u64::from(start).next_multiple_of(down) - u64::from(start);
                [next, next + down]
            });
            let phase = u64::from(run.domain_phase) * per_host;
            let mut inside = boundaries.filter(|&at| at < per_host * u64::from(run.hosts));
            let at = inside.find(|at| !(at + phase).is_multiple_of(per_domain))?;
            let splits_host = !at.is_multiple_of(per_host);
            let unit = if splits_host { per_host } else { per_domain };
            Some(Straddle { run: run.run, host: (at / per_host) as u32, splits_host, unit })
        })
    }
}

/// Planes must divide a NIC's ports or a host's NICs, and rails the NICs of a plane.
fn check_splits(rules: &Clos, nics: &HostNics) -> Result<(), Diagnostic> {
    let planes = rules.planes.value;
    let split = match rules.planes_by {
        PlanesBy::Port => Amount::stated(nics.ports, "port").qualified("of a NIC"),
        PlanesBy::Nic => Amount::stated(nics.count, "NIC").qualified("of a host"),
    };
    if !split.count.is_multiple_of(planes.into()) {
        let error = indivisible(Amount::stated(rules.planes, "plane"), split);
        let by_nic_fits =
            rules.planes_by == PlanesBy::Port && nics.count.value.is_multiple_of(planes);
        let help = format!("give each NIC ports={planes}, or split whole NICs with `by=nic`");
        return Err(if by_nic_fits { error.help(help) } else { error });
    }
    let in_plane = nics_in_plane(rules, nics);
    if !in_plane.is_multiple_of(rules.rails.value) {
        let whose = if in_plane < nics.count.value { "in each plane" } else { "of a host" };
        let in_plane = Amount::new(in_plane, "NIC", nics.count.span).qualified(whose);
        return Err(indivisible(Amount::stated(rules.rails, "rail"), in_plane));
    }
    Ok(())
}

fn nics_in_plane(rules: &Clos, nics: &HostNics) -> u32 {
    match rules.planes_by {
        PlanesBy::Port => nics.count.value,
        PlanesBy::Nic => nics.count.value / rules.planes.value,
    }
}

/// Gives a run the next places on each side that it has.
fn seat_run(
    rules: &Clos,
    index: usize,
    run: &Run,
    nics: HostNics,
    sides: &mut Vec<Side>,
) -> RunDemand {
    let (planes, rails, ports) = (rules.planes.value, rules.rails.value, nics.ports.value);
    let run_sides = if rules.planes_by == PlanesBy::Port { ports / planes } else { ports } as usize;
    let per_leaf = nics_in_plane(rules, &nics) / rails;
    sides.resize(sides.len().max(run_sides), Side::default());
    let mut starts = Vec::new();
    for side in &mut sides[..run_sides] {
        let list = if run.is(Role::Standby) { &mut side.standby } else { &mut side.hosts };
        starts.push(count_lanes(list));
        append_lanes(list, per_leaf * run.count(), nics.speed.value);
    }
    let seat = |host_port: u32| {
        let (nic, port) = (host_port / ports, host_port % ports);
        let seat = |plane, side: u32, nic_in_plane: u32| Seat {
            plane,
            side,
            rail: nic_in_plane % rails,
            first: starts[side as usize] + nic_in_plane / rails,
        };
        match rules.planes_by {
            PlanesBy::Port => seat(port % planes, port / planes, nic),
            PlanesBy::Nic => seat(nic % planes, port, nic / planes),
        }
    };
    let serves_host = nics.serves_host;
    RunDemand {
        run: index,
        seats: (0..nics.total_ports()).map(seat).collect(),
        nics,
        per_leaf,
        role: run.line.role,
        hosts: run.count(),
        is_to_come: run.line.is_to_come(),
        // A domain gains nothing from having its hosts' own NICs on one leaf.
        hosts_per_domain: if serves_host { 1 } else { run.system().hosts_per_domain() },
        domain_phase: run.domain_phase,
        starts,
    }
}
