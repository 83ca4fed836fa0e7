//! NVIDIA's GPUs as NVML lists them in this process.

use nvml_wrapper::{Device, Nvml};

use super::visible::Candidate;
use crate::limits::HOST_DEVICES;
use crate::observe::Unit;
use crate::observe::{Hardware, Link, Links, Peer};
use crate::units::Pci;

const MOST_NVLINKS: u32 = 36;

/// The GPUs in PCI order, and their NVLinks if the host's hardware is given.
pub fn survey(hardware: Option<&Hardware>) -> Option<(Vec<Candidate>, Links)> {
    let nvml = Nvml::init().ok()?;
    let (mut listed, mut links) = (Vec::new(), Links::default());
    for index in 0..nvml.device_count().ok()?.min(HOST_DEVICES as u32) {
        // A GPU that the cgroup denies, or that fell off the bus, is not CUDA's either.
        let Ok(device) = nvml.device_by_index(index) else { continue };
        let pci: Pci = device.pci_info().ok()?.bus_id.parse().ok()?;
        let instances = (0..device.mig_device_count().unwrap_or(0).min(64))
            .map(|slot| device.mig_device_by_index(slot).and_then(|instance| instance.uuid()));
        listed.push(Candidate {
            unit: Unit { pci, part: None },
            uuid: device.uuid().ok(),
            model: device.name().ok(),
            instances: instances.map(Result::unwrap_or_default).collect(),
        });
        if let Some(edges) = hardware.and_then(|hardware| nvlinks(&device, pci, hardware)) {
            links.surveyed.push(pci);
            links.edges.extend(edges);
        }
    }
    listed.sort_by_key(|gpu| gpu.unit);
    Some((listed, links))
}

/// The links that are up. `None` where NVML answers for none.
fn nvlinks(device: &Device, from: Pci, hardware: &Hardware) -> Option<Vec<Link>> {
    let links = (0..MOST_NVLINKS).map(|number| device.link_wrapper_for(number));
    let states: Vec<_> = links.filter_map(|link| Some((link.is_active().ok()?, link))).collect();
    let edges = states.iter().filter(|(is_up, _)| *is_up).map(|(_, link)| {
        // A virtual machine does not see the switches, and gets no address for them.
        let remote = link.remote_pci_info().ok().and_then(|info| info.bus_id.parse().ok());
        let remote =
            remote.unwrap_or(Pci { domain: u32::MAX, bus: 0xff, device: 0xff, function: 0 });
        let is_gpu = hardware.accelerators.iter().any(|gpu| gpu.pci == remote);
        // MB/s by NVML's numbering of versions, in which 7 is NVLink 5.
        let speed = link.version().ok().map(|version| match version {
            ..=1 => 20_000,
            2..=6 => 25_000,
            _ => 50_000,
        });
        Link {
            from,
            to: if is_gpu { Peer::Accelerator(remote) } else { Peer::Switch(remote) },
            speed,
        }
    });
    (!states.is_empty()).then(|| edges.collect())
}
