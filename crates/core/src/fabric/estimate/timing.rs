//! From a routed phase and a library's overheads to a time. The manual has the formulas.

use super::kinds::ByLink;
use super::request::Algorithm;
use super::schedule::Steps;
use crate::model::{Collective, Overhead, Overheads};

/// SimAI's default `AS_SEND_LAT`, in seconds.
pub const SIMAI_SEND_LATENCY: f64 = 6e-6;
/// SimAI's payload. Each link of a path holds a whole packet before passing it on.
const SIMAI_PACKET_BYTES: f64 = 9000.0;

/// What is left of a PCIe link's rate with 256 bytes to a packet, after its header, its framing and
/// the acknowledgements.
const PCIE_EFFICIENCY: f64 = 0.88;

/// The times that a phase takes on one kind of link.
#[derive(Clone, Copy, Default)]
pub struct LinkTimes {
    /// Seconds for each byte of a rank's buffer, on the busiest link.
    pub peak: f64,
    /// The seconds of one step's path.
    pub latency: f64,
    /// The seconds that one byte takes on all the links of the longest path.
    pub store_and_forward: f64,
}

#[derive(Clone, Copy)]
pub enum Clock {
    Ideal,
    Nccl(Overheads),
    Simai { send_latency: f64 },
}

#[derive(Clone, Copy, Default)]
pub struct Time {
    /// What does not grow with the size.
    pub latency: f64,
    /// What the busiest link of each kind takes.
    pub transfers: ByLink<f64>,
    /// Copies and the filling of pipelines.
    pub handling: f64,
}

impl Time {
    pub fn transfer(&self) -> f64 {
        let ByLink { inside, fabric, host } = self.transfers;
        [inside, fabric, host].into_iter().fold(0.0, f64::max)
    }

    pub fn total(&self) -> f64 {
        self.latency + self.transfer() + self.handling
    }
}

impl Clock {
    pub fn launch(&self) -> f64 {
        match self {
            Self::Nccl(overheads) => overheads[Overhead::Launch],
            Self::Ideal | Self::Simai { .. } => 0.0,
        }
    }

    /// What the hops of a ring of so many members take at least, inside the islands or between them.
    pub fn least_ring_latency(&self, collective: Collective, members: usize) -> f64 {
        let Self::Nccl(overheads) = self else { return 0.0 };
        let laps = if collective == Collective::AllReduce { 2.0 } else { 1.0 };
        let hop = overheads[Overhead::Step].min(overheads[Overhead::NicStep]);
        laps * members.saturating_sub(1) as f64 * hop
    }

    pub fn time(
        &self,
        algorithm: Algorithm,
        steps: &Steps,
        mut link_times: ByLink<LinkTimes>,
        bytes: f64,
    ) -> Time {
        match self {
            Self::Ideal => {
                with_overheads(&Overheads::default(), algorithm, steps, link_times, bytes)
            }
            Self::Nccl(overheads) => {
                link_times.host.peak /= PCIE_EFFICIENCY;
                with_overheads(overheads, algorithm, steps, link_times, bytes)
            }
            Self::Simai { send_latency } => in_simai(*send_latency, steps, link_times, bytes),
        }
    }
}

fn with_overheads(
    overheads: &Overheads,
    algorithm: Algorithm,
    steps: &Steps,
    ByLink { inside, fabric, host }: ByLink<LinkTimes>,
    bytes: f64,
) -> Time {
    use Overhead::*;
    let mut step = overheads[Step];
    if algorithm == Algorithm::Ring && steps.fabric > 0.0 {
        step = step.max(overheads[SpanningStep]);
    }
    let latency = steps.inside * (step + inside.latency)
        + steps.in_switch * ((1.0 + steps.fabric) * overheads[InSwitchStep] + inside.latency)
        + steps.fabric * (overheads[NicStep] + fabric.latency)
        + steps.near_peers.max(1.0).log2().ceil() * overheads[Step]
        + steps.peers * overheads[NicPeer];
    let of_algorithm = match algorithm {
        Algorithm::Tree | Algorithm::Pat => overheads[TreeEfficiency],
        Algorithm::Direct | Algorithm::Pxn => overheads[AllToAllEfficiency],
        _ => 1.0,
    };
    let of_scale_up =
        overheads[if steps.in_switch > 0.0 { InSwitchEfficiency } else { Efficiency }];
    let peaks = ByLink {
        inside: inside.peak / of_scale_up,
        fabric: fabric.peak / overheads[NicEfficiency],
        host: host.peak,
    };
    let transfers = peaks.map(|peak| peak * bytes / of_algorithm);
    let mut time = Time { latency, transfers, handling: 0.0 };
    // In k slices, a transfer t takes t/k longer to fill its pipeline and k times a slice's cost c.
    // The best k loses 2 sqrt(t c).
    let slice = overheads[Slice] + steps.depth * overheads[NicSlice];
    time.handling =
        steps.copied * bytes / overheads[CopyRate] + 2.0 * (time.transfer() * slice).sqrt();
    time
}

/// A message is passed on once it is acknowledged, so each hop takes a round trip and its share of
/// its layer's transfer. The busiest link may take longer than that whole chain.
fn in_simai(send_latency: f64, steps: &Steps, link_times: ByLink<LinkTimes>, bytes: f64) -> Time {
    let ByLink { inside, fabric, .. } = link_times.map(|times| {
        send_latency + 2.0 * times.latency + SIMAI_PACKET_BYTES * times.store_and_forward
    });
    let inside_hops = steps.inside + 2.0 * steps.in_switch;
    let mut time =
        Time { transfers: link_times.map(|times| times.peak * bytes), ..Time::default() };
    let sending = (inside_hops * time.transfers.inside + steps.fabric * time.transfers.fabric)
        / (inside_hops + steps.fabric).max(1.0);
    let chain = inside_hops * inside + steps.fabric * fabric + sending;
    time.latency = (chain - time.transfer()).max(if steps.fabric > 0.0 { fabric } else { inside });
    time
}
