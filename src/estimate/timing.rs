//! From a routed phase and a library's overheads to a time. The manual has the formulas.

use super::request::Algorithm;
use super::schedule::Steps;
use crate::model::{Overhead, Overheads};

/// SimAI's default `AS_SEND_LAT`, in seconds.
pub const SIMAI_SEND_LATENCY: f64 = 6e-6;
/// SimAI's payload. Each link of a path holds a whole packet before passing it on.
const SIMAI_PACKET_BYTES: f64 = 9000.0;

/// What a phase asks of one layer.
#[derive(Clone, Copy, Default)]
pub struct Strain {
    /// Seconds for each byte of a rank's buffer, on the busiest link.
    pub peak: f64,
    /// The seconds of one step's path.
    pub latency: f64,
    /// The seconds that one byte takes on all the links of the longest path.
    pub store_and_forward: f64,
}

#[derive(Clone, Copy)]
pub enum Clock {
    /// `ideal` is the library whose overheads are all none.
    Library(Overheads),
    Simai {
        send_latency: f64,
    },
}

#[derive(Clone, Copy, Default)]
pub struct Time {
    /// What does not grow with the size.
    pub latency: f64,
    /// What each layer's busiest link takes: inside, and on the fabric.
    pub transfers: [f64; 2],
    /// Copies and the filling of pipelines.
    pub handling: f64,
}

impl Time {
    pub fn transfer(&self) -> f64 {
        self.transfers[0].max(self.transfers[1])
    }

    pub fn total(&self) -> f64 {
        self.latency + self.transfer() + self.handling
    }
}

impl Clock {
    pub fn launch(&self) -> f64 {
        match self {
            Self::Library(overheads) => overheads[Overhead::Launch],
            Self::Simai { .. } => 0.0,
        }
    }

    pub fn time(
        &self,
        algorithm: Algorithm,
        steps: &Steps,
        strains: [Strain; 2],
        bytes: f64,
    ) -> Time {
        match self {
            Self::Library(overheads) => with_overheads(overheads, algorithm, steps, strains, bytes),
            Self::Simai { send_latency } => in_simai(*send_latency, steps, strains, bytes),
        }
    }
}

fn with_overheads(
    overheads: &Overheads,
    algorithm: Algorithm,
    steps: &Steps,
    [inside, fabric]: [Strain; 2],
    bytes: f64,
) -> Time {
    use Overhead::*;
    let latency = steps.inside * (overheads[Step] + inside.latency)
        + steps.in_switch * ((1.0 + steps.fabric) * overheads[InSwitchStep] + inside.latency)
        + steps.fabric * (overheads[NicStep] + fabric.latency)
        + steps.near_peers.max(1.0).log2().ceil() * overheads[Step]
        + steps.peers * overheads[NicPeer];
    let of_algorithm = match algorithm {
        Algorithm::Tree => overheads[TreeEfficiency],
        Algorithm::Direct | Algorithm::Pxn => overheads[AllToAllEfficiency],
        _ => 1.0,
    };
    let of_scale_up =
        overheads[if steps.in_switch > 0.0 { InSwitchEfficiency } else { Efficiency }];
    let transfers = [inside.peak / of_scale_up, fabric.peak / overheads[NicEfficiency]];
    let mut time =
        Time { latency, transfers: transfers.map(|own| own * bytes / of_algorithm), handling: 0.0 };
    // In k slices, a transfer t takes t/k longer to fill its pipeline and k times a slice's cost c.
    // The best k loses 2 sqrt(t c).
    let slice = overheads[Slice] + steps.depth * overheads[NicSlice];
    time.handling =
        steps.copied * bytes / overheads[CopyRate] + 2.0 * (time.transfer() * slice).sqrt();
    time
}

/// A message is passed on once it is acknowledged, so each hop takes a round trip and its share of
/// its layer's transfer. The busiest link may take longer than that whole chain.
fn in_simai(send_latency: f64, steps: &Steps, strains: [Strain; 2], bytes: f64) -> Time {
    let [inside, fabric] = strains
        .map(|own| send_latency + 2.0 * own.latency + SIMAI_PACKET_BYTES * own.store_and_forward);
    let hops = [steps.inside + 2.0 * steps.in_switch, steps.fabric];
    let mut time = Time { transfers: strains.map(|own| own.peak * bytes), ..Time::default() };
    let sending =
        (hops[0] * time.transfers[0] + hops[1] * time.transfers[1]) / (hops[0] + hops[1]).max(1.0);
    let chain = hops[0] * inside + hops[1] * fabric + sending;
    time.latency = (chain - time.transfer()).max(if hops[1] > 0.0 { fabric } else { inside });
    time
}
