//! What to estimate, and how.

use crate::diagnostic::Diagnostic;
use crate::model::{Allocation, Collective, Order, Routing, host_names};
use crate::units::worded;

worded! {
    /// Whose schedules and overheads to assume.
    #[non_exhaustive]
    pub enum Library {
        /// Link rates and latencies, and nothing else.
        Ideal = "ideal",
        /// NCCL or RCCL, by the figures of the `nccl` nodes.
        Nccl = "nccl",
        /// What SimAI's packet simulator runs.
        Simai = "simai",
    }
}

worded! {
    /// How a collective is cut into messages.
    #[non_exhaustive]
    pub enum Algorithm {
        /// One ring for each NIC of a scale-up domain.
        Ring = "ring",
        /// Two binary trees over the scale-up domains.
        Tree = "tree",
        /// Inside the domains, then along the rails, then inside again.
        Hierarchical = "hierarchical",
        /// Switches add, as with NVLS or SHARP.
        InSwitch = "in-switch",
        /// Each rank sends straight to each other.
        Direct = "direct",
        /// Messages change rail inside the sender's domain.
        Pxn = "pxn",
        /// Along one axis of a torus after another.
        Dimensions = "dimensions",
        /// Parallel aggregated trees, among ranks that share no scale-up domain.
        Pat = "pat",
    }
}

/// Choices that hold for every collective of a request. `None` leaves one to topoc.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// By default `Nccl` where every accelerator has figures for it, and else `Ideal`.
    pub library: Option<Library>,
    /// By default the fastest.
    pub algorithm: Option<Algorithm>,
    /// By default the fabric's `routing=`, or else `Adaptive`. For SimAI, `Ecmp`.
    pub routing: Option<Routing>,
    /// Of the hashes, the failures and a shuffled order.
    pub seed: u32,
    /// A hostlist of the job's hosts. This and the next three take the place of a workload's own.
    pub hosts: Option<String>,
    /// Runs on only the first so many ranks of each scale-up domain.
    pub per_domain: Option<u32>,
    /// Runs on only the first so many of those.
    pub ranks: Option<u32>,
    /// By default `Listed`.
    pub order: Option<Order>,
    /// By default the first that holds a step's groups.
    pub fabric: Option<String>,
    /// SimAI's `AS_SEND_LAT`, in seconds. By default as in SimAI.
    pub send_latency: Option<f64>,
}

impl Options {
    pub(crate) fn allocation(&self) -> Result<Allocation, Diagnostic> {
        let hosts = self.hosts.as_deref().map(host_names).transpose()?;
        let Self { per_domain, ranks, order, .. } = *self;
        Ok(Allocation { span: None, hosts, per_domain, ranks, order })
    }
}

/// One collective, which all groups run at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pattern {
    /// What each group does.
    pub collective: Collective,
    /// The members of a group. `None` for as many as the stride leaves.
    pub group: Option<u32>,
    /// How far apart they are.
    pub stride: u32,
}

impl Pattern {
    /// One group of all the ranks.
    pub fn of_all(collective: Collective) -> Self {
        Self { collective, group: None, stride: 1 }
    }
}

/// The collectives to time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Work {
    /// The steps of a declared workload: the named one, or else the only one.
    Workload(Option<String>),
    /// Each pattern at each size, which is a rank's whole buffer in bytes.
    Each(Vec<Pattern>, Vec<u64>),
}

/// A share of a fabric's parts that fails, drawn anew in each trial.
#[derive(Clone, Debug)]
pub struct Failure {
    /// Whether switches fail, and not cables.
    pub of_switches: bool,
    /// From 0 to below 1.
    pub share: f64,
    /// Keeps it to the switches of this tier, or to the cables into it.
    pub tier: Option<String>,
}

/// So many of a fabric's parts fail, drawn anew in each trial.
#[derive(Clone, Debug)]
pub struct CountedFailure {
    /// Whether switches fail, and not cables.
    pub of_switches: bool,
    /// How many.
    pub count: u32,
    /// Keeps it to the switches of this tier, or to the cables into it.
    pub tier: Option<String>,
}

/// All that `topoc estimate` asks of one design.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// What to time.
    pub work: Work,
    /// How.
    pub options: Options,
    /// On top of the declared faults.
    pub failures: Vec<Failure>,
    /// On top of those.
    pub counted_failures: Vec<CountedFailure>,
    /// Draws of the failures and the hashes. `None` for a single one.
    pub trials: Option<u32>,
}

/// Enough for a median, and quick on a large fabric.
const USUAL_TRIALS: u32 = 20;

impl Request {
    /// Where parts fail and `trials` is unset, draws as often as the command does.
    pub fn with_usual_trials(mut self) -> Self {
        if !self.failures.is_empty() || !self.counted_failures.is_empty() {
            self.trials.get_or_insert(USUAL_TRIALS);
        }
        self
    }

    /// With the default options, and no failures.
    pub fn new(work: Work) -> Self {
        Self {
            work,
            options: Options::default(),
            failures: Vec::new(),
            counted_failures: Vec::new(),
            trials: None,
        }
    }
}
