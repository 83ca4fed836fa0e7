//! PCIe lanes that a GPU has lost, where the declaration states no width.
//!
//! An idle GPU slows its link down, but keeps its lanes. A live host tells how many both ends of a link
//! have. A dump has only the rate, which bounds them: 0.25 GB/s is one lane at most, since no generation
//! is slower, and a like GPU at 63 GB/s shows that there should be 16.

use super::culprits::Culprits;
use super::inventory::Group;
use crate::model::Locality;
use crate::observe::Device;
use crate::units::{PCIE_GENERATIONS, gigabytes, megabytes};
use crate::verify::finding::{Code, Finding};
use crate::verify::ledger::Checks;

/// No slot for a GPU has fewer lanes, or more.
const FEWEST: u32 = 4;
const MOST: u32 = 16;
/// The MB/s of a lane of PCIe 5.0. The GPUs of 6.0 all have 16.
const FASTEST_LANE: u32 = PCIE_GENERATIONS[4].1;
/// What an idle GPU slows down to at most: 16 lanes of PCIe 2.0.
const FASTEST_WHEN_IDLE: u32 = MOST * PCIE_GENERATIONS[1].1;

/// Of a link with this rate in MB/s. 7.88 GB/s is 8 lanes of PCIe 3.0 at most, since 16 of 2.0 give 8.
pub fn most_lanes(speed: u32) -> u32 {
    for (_, lane_speed) in PCIE_GENERATIONS {
        for lanes in [1, 2, 4, 8, 16, 32] {
            if speed.abs_diff(lanes * lane_speed) <= speed / 200 {
                return lanes;
            }
        }
    }
    (speed / PCIE_GENERATIONS[0].1).max(1)
}

/// The rate of the fastest path among those of `all` that are of the same model.
pub fn speed_of_its_like<'a>(
    device: &Device,
    all: impl Iterator<Item = &'a Device>,
) -> Option<u32> {
    all.filter(|other| other.product() == device.product()).filter_map(Device::path_speed).max()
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
    let lanes = most_lanes(gpu.path_speed()?);
    let of_its_like = speed_of_its_like(gpu, all)?.div_ceil(FASTEST_LANE + FASTEST_LANE / 100);
    (lanes < of_its_like.clamp(FEWEST, MOST)).then_some(lanes)
}

/// With what was seen.
enum Loss {
    Sure(String),
    Possible(String),
}

/// Of a live host.
fn counted_loss(gpu: &Device, declared: &Locality) -> Option<String> {
    if declared.pcie_width.is_some() {
        return None;
    }
    if let Some(lanes) = fewer(gpu.pcie_width, gpu.pcie_full_width) {
        return Some(lanes);
    }
    if declared.pcie_uplink_width.is_some() {
        return None;
    }
    gpu.uplinks().iter().find_map(|bridge| {
        Some(format!("{} at bridge {}", fewer(bridge.width, bridge.full_width)?, bridge.pci))
    })
}

fn loss(gpu: &Device, group: &Group) -> Option<Loss> {
    let declared = group.locality;
    if let Some(seen) = counted_loss(gpu, declared) {
        return Some(Loss::Sure(seen));
    }
    if gpu.pcie_width.is_some() || declared.pcie_width.or(declared.pcie_uplink_width).is_some() {
        return None;
    }
    let all = || group.working().map(|(_, gpu)| gpu);
    let speed = gpu.path_speed()?;
    let least = declared.pcie_uplink_speed.or(declared.pcie_speed);
    if least.is_some_and(|least| u64::from(speed) * 100 >= megabytes(least.value) * 90) {
        return None;
    }
    if let Some(lanes) = too_few_by_rate(gpu, all()) {
        return Some(Loss::Sure(format!("{}, so at most x{lanes}", gigabytes(speed))));
    }
    let usual = speed_of_its_like(gpu, all())?;
    if least.is_some() || !(FASTEST_WHEN_IDLE + 1..usual * 3 / 4).contains(&speed) {
        return None;
    }
    Some(Loss::Possible(format!("{}, where another has {}", gigabytes(speed), gigabytes(usual))))
}

pub fn check(group: &Group, checks: &mut Checks) {
    let (mut lost, mut doubtful) = (Culprits::new(group), Culprits::new(group));
    for (slot, gpu) in group.working().filter(|(_, gpu)| has_a_real_link(gpu)) {
        match loss(gpu, group) {
            Some(Loss::Sure(seen)) if !gpu.product().drops_lanes_when_idle() => {
                lost.add(slot, seen)
            }
            Some(Loss::Sure(seen) | Loss::Possible(seen)) => doubtful.add(slot, seen),
            None => {}
        }
    }
    let failure = Finding::fail(Code::PcieLink, format!("the PCIe link of {lost} has lost lanes"))
        .help("reseat the card, and check the slot and riser; if the host is built so, state `pcie-width=`");
    checks.add_all(lost.blame(failure));
    let message = format!("the PCIe link of {doubtful} may have lost lanes");
    let help = "verify live under load; if the host is built so, state `pcie-width=`";
    checks.add_all(doubtful.blame(Finding::warning(Code::PcieLink, message).help(help)));
}

fn fewer(width: Option<u32>, full_width: Option<u32>) -> Option<String> {
    let (width, full_width) = width.zip(full_width)?;
    (width < full_width).then(|| format!("x{width} of x{full_width}"))
}
