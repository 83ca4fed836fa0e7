//! What the hosts ask of the first tier: which plane, side and rail each NIC port belongs to.

use num_integer::Integer;

use crate::diagnostic::{Diagnostic, Sink, Spanned};
use crate::limits;
use crate::model::{Clos, PlanesBy, Role};
use crate::plan::nics::HostNics;
use crate::plan::{Members, Run, graph, indivisible};
use crate::units::Rate;

/// Where one NIC port of a run's hosts lands.
#[derive(Clone, Copy)]
pub struct Seat {
    pub plane: u32,
    pub side: u32,
    pub rail: u32,
    /// The first host's place among all the ports of this plane, side and rail.
    pub first: u32,
}

pub struct RunDemand {
    pub nics: HostNics,
    /// The ports that one host has in one plane, side and rail.
    pub per_leaf: u32,
    /// By host port.
    pub seats: Vec<Seat>,
    pub standby: bool,
}

pub struct Demand {
    pub runs: Vec<RunDemand>,
    pub sides: u32,
    /// Ports in one plane and rail on the fullest side, empty slots included.
    pub ports: u64,
    pub standby_ports: u64,
    /// A leaf with a multiple of this many down links splits no host.
    pub host_step: u64,
    /// The fastest host link.
    pub speed: Spanned<Rate>,
}

impl Demand {
    pub fn new(rules: &Clos, members: &Members, sink: &Sink) -> Option<Self> {
        // The next free place on each side, for active and for standby hosts.
        let mut filled: [Vec<u32>; 2] = Default::default();
        let (mut total, mut distinct) = (0, 0);
        let mut seat = |run: &Run| {
            let nics = HostNics::of(run, rules.tiers[0].speed)?;
            total += u128::from(run.count()) * u128::from(nics.total_ports());
            graph::check_size(0, total, run.line.count.span)?;
            distinct += nics.total_ports();
            if distinct > limits::DISTINCT_PORTS {
                let error = Diagnostic::error(
                    "limit::count",
                    "there are too many `hosts` nodes with this many ports",
                );
                return Err(error
                    .at(rules.tiers[0].span)
                    .help("merge neighbouring `hosts` nodes of one system"));
            }
            seat_run(rules, run, nics, &mut filled[usize::from(run.is(Role::Standby))])
        };
        let runs: Vec<_> = members.runs.iter().map(|run| sink.accept(seat(run))).collect();
        let runs: Vec<RunDemand> = runs.into_iter().collect::<Option<_>>()?;
        let fullest = |sides: &[u32]| sides.first().copied().unwrap_or(0).into();
        let steps = runs.iter().filter(|run| !run.standby).map(|run| u64::from(run.per_leaf));
        Some(Self {
            sides: filled[0].len().max(filled[1].len()) as u32,
            ports: fullest(&filled[0]),
            standby_ports: fullest(&filled[1]),
            host_step: steps.fold(1, |step, next| step.lcm(&next).min(limits::COUNT.into())),
            speed: runs.iter().map(|run| run.nics.speed).max_by_key(|speed| speed.value)?,
            runs,
        })
    }
}

fn seat_run(
    rules: &Clos,
    run: &Run,
    nics: HostNics,
    filled: &mut Vec<u32>,
) -> Result<RunDemand, Diagnostic> {
    let (planes, rails, ports) = (rules.planes.value, rules.rails.value, nics.ports.value);
    let of_nic = if ports == 1 { "port of a NIC" } else { "ports of a NIC" };
    let (split, things, in_plane, sides) = match rules.planes_by {
        PlanesBy::Port => (nics.ports, of_nic, nics.count.value, ports / planes),
        PlanesBy::Nic => (nics.count, "NICs of a host", nics.count.value / planes, ports),
    };
    if !split.value.is_multiple_of(planes) {
        let planes_label = (rules.planes.span, planes.into(), "planes");
        let error = indivisible(planes_label, (split.span, split.value.into(), things));
        let by_nic_fits =
            rules.planes_by == PlanesBy::Port && nics.count.value.is_multiple_of(planes);
        let help = format!("give each NIC ports={planes}, or split whole NICs with `by=nic`");
        return Err(if by_nic_fits { error.help(help) } else { error });
    }
    if !in_plane.is_multiple_of(rails) {
        let things =
            if in_plane < nics.count.value { "NICs in each plane" } else { "NICs of a host" };
        let rails_label = (rules.rails.span, rails.into(), "rails");
        return Err(indivisible(rails_label, (nics.count.span, in_plane.into(), things)));
    }

    filled.resize(filled.len().max(sides as usize), 0);
    let seat = |host_port: u32| {
        let (nic, port) = (host_port / ports, host_port % ports);
        let (plane, side, nth) = match rules.planes_by {
            PlanesBy::Port => (port % planes, port / planes, nic),
            PlanesBy::Nic => (nic % planes, port, nic / planes),
        };
        Seat { plane, side, rail: nth % rails, first: filled[side as usize] + nth / rails }
    };
    let (seats, per_leaf) = ((0..nics.total_ports()).map(seat).collect(), in_plane / rails);
    filled[..sides as usize].iter_mut().for_each(|ports| *ports += per_leaf * run.count());
    Ok(RunDemand { nics, per_leaf, seats, standby: run.is(Role::Standby) })
}
