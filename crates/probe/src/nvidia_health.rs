//! What NVML says is wrong with a GPU. These are states of now: no counter is read, and no load is run.

use std::time::Duration;

use super::ffi::nvml::{Error, Fabric, Gpu};
use topoc_core::api::observe::{Ailment, FabricState};

/// A field of `nvmlDeviceGetFieldValues`.
const RECOVERY_ACTION: u32 = 230;
const RESET: u32 = 1;
const REBOOT: u32 = 2;
const DRAIN_PEER_TRAFFIC: u32 = 3;
const DRAIN_AND_RESET: u32 = 4;
const RECOVER_IMEX_DOMAIN: u32 = 5;

/// The first bits of the conditions in a fabric's health mask.
const DEGRADED_BANDWIDTH: u32 = 0;
const ROUTE_RECOVERY: u32 = 2;
const UNHEALTHY_ROUTE: u32 = 4;
const ACCESS_TIMEOUT: u32 = 6;
const PARTITION_ASSIGNED: u32 = 12;

/// Reasons for which the hardware itself halves the clocks, or worse.
const ANY_SLOWDOWN: u64 = 0x08;
const OVERHEATING: u64 = 0x40;
const POWER_BRAKE: u64 = 0x80;
/// A slowdown counts if so many samples in a row have it, since one also shows while clocks change.
const SAMPLES: u32 = 3;
const BETWEEN_SAMPLES: Duration = Duration::from_millis(100);

/// Why no program can use it. Such a GPU keeps its handle, and often still gives its memory.
pub fn failure(gpu: Gpu) -> Option<String> {
    let errors = [
        gpu.memory_bytes().err(),
        gpu.is_in_mig_mode().err(),
        gpu.temperature().err(),
        gpu.slowdowns().err(),
        gpu.remapped_rows().err(),
    ];
    if let Some(error) = errors.into_iter().flatten().find(|error| error.is_fatal()) {
        return Some(error.to_string());
    }
    let remedy = match gpu.field(RECOVERY_ACTION, 0)? {
        RESET => "a reset of the GPU",
        REBOOT => "a reboot of the host",
        DRAIN_AND_RESET => "a reset of the GPU, once it is drained",
        _ => return None,
    };
    Some(format!("the driver asks for {remedy}"))
}

pub fn ailments(gpu: Gpu, fabric: Option<&Fabric>) -> Vec<Ailment> {
    let rows = gpu.remapped_rows().unwrap_or_default();
    let slowdowns = steady_slowdowns(gpu);
    let recovery = gpu.field(RECOVERY_ACTION, 0).unwrap_or(0);
    let has_pages_to_retire = gpu.has_pages_to_retire() == Ok(true);
    let lasting = [
        (rows.has_failed, "a row of memory could not be remapped"),
        (rows.is_pending, "a row of memory is remapped only at the next reset"),
        (has_pages_to_retire, "a page of memory is retired only at the next reset"),
        (gpu.has_repairs_pending() == Ok(true), "a repair waits for the next reset"),
        (gpu.has_unrepairable_memory() == Ok(true), "memory is beyond repair"),
        (gpu.has_too_many_sram_errors() == Ok(true), "SRAM errors are over NVIDIA's threshold"),
        (slowdowns & OVERHEATING != 0, "the hardware holds its clocks down for heat"),
        (slowdowns & POWER_BRAKE != 0, "the power brake holds its clocks down"),
    ];
    let is_rerouting = fabric.and_then(|fabric| condition(fabric, ROUTE_RECOVERY)) == Some(true);
    let passing = [
        (slowdowns == ANY_SLOWDOWN, "the hardware holds its clocks down"),
        (recovery == DRAIN_PEER_TRAFFIC, "the driver asks that its traffic with peers be drained"),
        (recovery == RECOVER_IMEX_DOMAIN, "the driver asks that its IMEX domain be recovered"),
        (is_rerouting, "an NVLink route is being recovered"),
    ];
    let cause = |(holds, cause): (bool, &str)| holds.then(|| cause.to_owned());
    let lasting = lasting.into_iter().filter_map(cause).map(Ailment::Lasting);
    lasting.chain(passing.into_iter().filter_map(cause).map(Ailment::Passing)).collect()
}

fn steady_slowdowns(gpu: Gpu) -> u64 {
    let mut steady = ANY_SLOWDOWN | OVERHEATING | POWER_BRAKE;
    for sample in 0..SAMPLES {
        if sample > 0 {
            std::thread::sleep(BETWEEN_SAMPLES);
        }
        steady &= gpu.slowdowns().unwrap_or(0);
        if steady == 0 {
            break;
        }
    }
    steady
}

/// From two bits of the health mask. `None` if the driver does not tell.
fn condition(fabric: &Fabric, first_bit: u32) -> Option<bool> {
    match fabric.health >> first_bit & 3 {
        1 => Some(true),
        2 => Some(false),
        _ => None,
    }
}

pub fn fabric_state(fabric: &Fabric) -> Option<FabricState> {
    let registration = &fabric.registration;
    let cause = match registration.state {
        1 => "its registration has not started".to_owned(),
        2 => "its registration is still in progress".to_owned(),
        3 if registration.status != 0 => Error(registration.status).to_string(),
        3 => match why_unhealthy(fabric) {
            Some(cause) => cause.to_owned(),
            None => return Some(FabricState::Ready),
        },
        _ => return None,
    };
    Some(FabricState::Failed(cause))
}

fn why_unhealthy(fabric: &Fabric) -> Option<&'static str> {
    Some(match fabric.health >> 8 & 0xf {
        2 => "a wrong system GUID",
        3 => "a wrong serial number of the chassis",
        4 => "no partition",
        5 => "too few NVLinks",
        6 => "incompatible firmware",
        7 => "an invalid location",
        8.. => "an incorrect configuration",
        _ if condition(fabric, DEGRADED_BANDWIDTH) == Some(true) => "degraded bandwidth",
        _ if condition(fabric, UNHEALTHY_ROUTE) == Some(true) => "an unhealthy route",
        _ if condition(fabric, ACCESS_TIMEOUT) == Some(true) => "recovery from an access timeout",
        _ if condition(fabric, PARTITION_ASSIGNED) == Some(false) => "no partition",
        _ if fabric.summary == 2 => "the driver calls it unhealthy",
        _ if fabric.summary == 3 => "limited capacity",
        _ => return None,
    })
}
