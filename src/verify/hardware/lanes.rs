//! PCIe lanes that a GPU has lost, where the declaration states no width.
//!
//! An idle GPU slows its link down, but keeps its lanes. A live host tells how many both ends of a link
//! have. A dump has only the rate, which bounds them: 0.25 GB/s is one lane at most, since no generation
//! is slower, and a like GPU at 63 GB/s shows that there should be 16.

use super::Culprits;
use super::inventory::Group;
use crate::observe::Device;
use crate::units::{PCIE_GENERATIONS, gigabytes};
use crate::verify::finding::{Code, Finding};
use crate::verify::ledger::Checks;

/// No slot for a GPU has fewer lanes, or more.
const FEWEST: u32 = 4;
const MOST: u32 = 16;
/// The MB/s of a lane of PCIe 5.0. The GPUs of 6.0 all have 16.
const FASTEST_LANE: u32 = PCIE_GENERATIONS[4].1;
/// What an idle GPU slows down to at most: 16 lanes of PCIe 2.0.
const FASTEST_WHEN_IDLE: u32 = MOST * PCIE_GENERATIONS[1].1;

/// Of a link with this rate in MB/s.
pub fn most_lanes(speed: u32) -> u32 {
    (speed / PCIE_GENERATIONS[0].1).max(1)
}

/// The rate of the fastest of `all` that is of the same model.
fn speed_of_its_like<'a>(gpu: &Device, all: impl Iterator<Item = &'a Device>) -> Option<u32> {
    all.filter(|other| other.product() == gpu.product()).filter_map(|other| other.pcie_speed).max()
}

/// Whether what a host says of the link means anything. A virtual machine without bridges makes it up.
fn has_a_real_link(gpu: &Device) -> bool {
    !gpu.product().is_joined_to_its_cpu()
        && (gpu.root_port.is_some() || gpu.pcie_full_width.is_some())
}

/// The most lanes that it can have, if its rate alone shows that those are too few.
pub fn too_few_by_rate<'a>(gpu: &Device, all: impl Iterator<Item = &'a Device>) -> Option<u32> {
    if gpu.pcie_width.is_some() || !has_a_real_link(gpu) {
        return None;
    }
    let lanes = most_lanes(gpu.pcie_speed?);
    let of_its_like = speed_of_its_like(gpu, all)?.div_ceil(FASTEST_LANE + FASTEST_LANE / 100);
    (lanes < of_its_like.clamp(FEWEST, MOST)).then_some(lanes)
}

pub fn check(group: &Group, checks: &mut Checks) {
    let declared = group.locality;
    let all = || group.working().map(|(_, gpu)| gpu);
    let mut lost = Culprits::default();
    let mut doubtful = Culprits::default();
    for (slot, gpu) in group.working().filter(|(_, gpu)| has_a_real_link(gpu)) {
        let mut shortfall = None;
        if declared.pcie_width.is_none() {
            shortfall = fewer(gpu.pcie_width, gpu.pcie_full_width);
            if declared.pcie_speed.is_none()
                && let Some(lanes) = too_few_by_rate(gpu, all())
            {
                shortfall = Some(format!(
                    "{}, so at most x{lanes}",
                    gigabytes(gpu.pcie_speed.unwrap_or(0))
                ));
            }
        }
        if declared.pcie_uplink_width.or(declared.pcie_width).is_none() {
            for bridge in gpu.uplinks() {
                let above = fewer(bridge.width, bridge.full_width);
                shortfall =
                    shortfall.or(above.map(|lanes| format!("{lanes} at bridge {}", bridge.pci)));
            }
        }
        match shortfall {
            Some(seen) if gpu.product().drops_lanes_when_idle() => doubtful.add(group, slot, seen),
            Some(seen) => lost.add(group, slot, seen),
            None => {
                let is_declared = declared.pcie_width.is_some() || declared.pcie_speed.is_some();
                if let Some((speed, usual)) = gpu.pcie_speed.zip(speed_of_its_like(gpu, all()))
                    && !is_declared
                    && gpu.pcie_width.is_none()
                    && (FASTEST_WHEN_IDLE + 1..usual * 3 / 4).contains(&speed)
                {
                    doubtful.add(
                        group,
                        slot,
                        format!("{}, where another has {}", gigabytes(speed), gigabytes(usual)),
                    );
                }
            }
        }
    }
    let failure = lost.finding(|gpus| {
        Finding::fail(Code::PcieLink, format!("the PCIe link of {gpus} has lost lanes"))
            .help("reseat the card, and check the slot and riser; if the host is built so, state `pcie-width=`")
    });
    let warning = doubtful.finding(|gpus| {
        Finding::warning(Code::PcieLink, format!("the PCIe link of {gpus} may have lost lanes"))
            .help("verify live under load; if the host is built so, state `pcie-width=`")
    });
    for finding in failure.into_iter().chain(warning) {
        checks.add(finding);
    }
}

fn fewer(width: Option<u32>, full_width: Option<u32>) -> Option<String> {
    let (width, full_width) = width.zip(full_width)?;
    (width < full_width).then(|| format!("x{width} of x{full_width}"))
}
