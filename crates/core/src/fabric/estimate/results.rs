//! What an estimate gives, as `--format json` prints it.

use indexmap::IndexMap;
use serde::Serialize;

use super::request::{Algorithm, Library};
use crate::model::{Collective, Order, Routing};
use crate::topology::DeviceId;

/// What no estimate includes.
pub const LEFT_OUT: &[&str] = &[
    "computation and its overlap",
    "queues, congestion control and packet loss",
    "memory limits",
    "stragglers and other jobs",
];

/// The answer to a request.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Estimates {
    /// One for each step of the workload, or for each pattern and size.
    pub estimates: Vec<Estimate>,
    /// For a workload: all its steps, with their repeats.
    pub total: Option<Total>,
}

/// One collective at one size. After trials, it is that of the median trial.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// Empty in a cluster without a fabric.
    pub fabric: String,
    /// That of the step, or the kind of parallelism that it serves.
    pub name: Option<String>,
    /// What each group does.
    pub collective: Collective,
    /// A rank's whole buffer.
    pub bytes: u64,
    /// Of all groups together.
    pub ranks: u32,
    /// That of their hosts.
    pub order: Order,
    /// The members of a group.
    pub group: u32,
    /// How far apart they are.
    pub stride: u32,
    /// How often a workload runs it. The times are for once.
    pub repeat: u32,
    /// The one that was used.
    pub library: Library,
    /// The one that was asked for, or else the fastest.
    pub algorithm: Algorithm,
    /// The one that was used.
    pub routing: Routing,
    /// Until the slowest group is done.
    pub seconds: f64,
    /// What the bytes across the cuts take, whatever the algorithm.
    pub floor_seconds: f64,
    /// The part of `seconds` that does not grow with the size.
    pub latency_seconds: f64,
    /// As nccl-tests defines it.
    pub busbw_gbytes_per_second: f64,
    /// The ranks without a path to the rest of their group, which is timed without them.
    pub cut_off: u32,
    /// On a dragonfly or its kin: the part of the traffic on paths that are not minimal.
    pub detoured: Option<f64>,
    /// Where balancing was cut short: a time that no adaptive routing of this schedule beats.
    pub at_least_seconds: Option<f64>,
    /// The links that take longest.
    pub bottleneck: Bottleneck,
    /// By tier: the part of the transfer during which its busiest link works.
    pub tier_loads: IndexMap<String, f64>,
    /// Where there were several.
    pub trials: Option<Trials>,
}

/// The busiest links.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Bottleneck {
    /// The tier that they lead into, or `scale-up`, or `pcie` for any link inside a host. Empty if every rank is cut off.
    pub tier: String,
    /// The host, accelerator or switch that they belong to.
    pub device: String,
    /// Such as "uplinks of leaf3, 1 of 32 down".
    pub description: String,
}

/// A whole workload. After trials, it is that of the median trial.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Total {
    /// As declared.
    pub workload: String,
    /// Spent communicating, with the steps one after another. A real job hides some of it.
    pub seconds: f64,
    /// The sum of the steps' floors.
    pub floor_seconds: f64,
    /// The most of any step.
    pub cut_off: u32,
    /// For each name that steps have, in the order of the steps.
    pub subtotals: Vec<Subtotal>,
    /// Where there were several.
    pub trials: Option<Trials>,
}

/// The steps of one name, such as a kind of parallelism.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Subtotal {
    /// Theirs.
    pub name: String,
    /// With their repeats.
    pub seconds: f64,
    /// That of the one that takes longest, with its repeats.
    pub bottleneck: Bottleneck,
}

/// How several draws turned out.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Trials {
    /// How many there were.
    pub count: u32,
    /// The time of the middle one, or of the faster of the middle two.
    pub median_seconds: f64,
    /// The time that 99% are within. With fewer than 100 trials, that of the worst.
    pub p99_seconds: f64,
    /// The time of the slowest.
    pub worst_seconds: f64,
    /// How many had ranks cut off.
    pub with_cut_off: u32,
    /// The most that any had.
    pub most_cut_off: u32,
}

/// One hashed flow over the fabric.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Flow {
    /// Flows of one phase run at once.
    pub phase: usize,
    /// The sender and the receiver.
    pub ends: [DeviceId; 2],
    /// As a share of a rank's buffer.
    pub share: f64,
    /// From the sender on.
    pub path: Vec<Hop>,
}

/// One direction of one cable.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Hop {
    /// Where it starts and where it leads.
    pub ends: [DeviceId; 2],
    /// Tells apart the working cables between those two.
    pub cable: u64,
    /// After faults, and for a shared NIC one accelerator's part.
    pub bytes_per_second: f64,
}
