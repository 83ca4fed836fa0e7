//! What a vendor's library tells one process, and how that completes the host's hardware.

use serde::{Deserialize, Serialize};

use super::visible::Candidate;
use topoc_core::api::observe::{
    Ailment, Driver, FabricState, Hardware, Link, Links, Mig, Pci, Peer, Vendor,
};

#[derive(Clone, Copy)]
pub struct Scope {
    /// Whether to ask for more than the list. A confined process always does, since no other may
    /// see its GPUs.
    pub wants_facts: bool,
    pub is_confined: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Survey {
    pub vendor: Vendor,
    /// In the order that the vendor's runtime numbers them.
    #[serde(skip)]
    pub listed: Vec<Candidate>,
    pub gpus: Vec<Facts>,
    /// Whether a cgroup or container keeps GPUs from this process, so that none can be called lost.
    pub is_confined: bool,
    pub start_failure: Option<String>,
    /// What the library said of a GPU that it could not name.
    pub fault: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    pub pci: Pci,
    pub failure: Option<String>,
    pub ailments: Vec<Ailment>,
    pub model: Option<String>,
    pub memory_mib: Option<u32>,
    pub partitions: u32,
    pub mig: Option<Mig>,
    pub fabric: Option<FabricState>,
    /// As `CLUSTER-UUID.CLIQUE`.
    pub domain: Option<String>,
    /// `None` where they were not seen.
    pub links: Option<Vec<Link>>,
    pub pcie_width: Option<u32>,
    pub pcie_full_width: Option<u32>,
}

impl Survey {
    pub fn new(vendor: Vendor, Scope { is_confined, .. }: Scope) -> Self {
        let (listed, gpus) = (Vec::new(), Vec::new());
        Self { vendor, listed, gpus, is_confined, start_failure: None, fault: None }
    }
}

/// Adds what some processes of one host have seen.
pub fn complete(hardware: &mut Hardware, surveys: &[&Survey]) {
    let addresses: Vec<Pci> = hardware.accelerators.iter().map(|gpu| gpu.pci).collect();
    let mut links = Links::default();
    for gpu in &mut hardware.accelerators {
        let vendor = gpu.vendor();
        let of_vendor = || surveys.iter().filter(|survey| Some(survey.vendor) == vendor);
        let mut known = of_vendor().flat_map(|survey| &survey.gpus);
        let Some(facts) = known.find(|facts| facts.pci == gpu.pci) else {
            if let Some(survey) = of_vendor().find(|survey| !survey.is_confined)
                && !gpu.has_failed()
            {
                gpu.driver = Some(Driver::Failed(why_unlisted(survey)));
            }
            continue;
        };
        gpu.driver = Some(facts.failure.clone().map_or(Driver::Ready, Driver::Failed));
        gpu.model = facts.model.clone().or(gpu.model.take());
        gpu.memory_mib = facts.memory_mib.or(gpu.memory_mib);
        gpu.partitions = facts.partitions;
        gpu.mig = facts.mig;
        gpu.fabric = facts.fabric.clone();
        gpu.ailments = facts.ailments.clone();
        // The GPU knows its real link, where a virtual machine's kernel does not.
        if facts.pcie_width.is_some() && facts.pcie_full_width.is_some() {
            gpu.pcie_width = facts.pcie_width;
            gpu.pcie_full_width = facts.pcie_full_width;
        }
        let Some(edges) = &facts.links else { continue };
        links.surveyed.push(gpu.pci);
        links.edges.extend(edges.iter().map(|&link| match link.to {
            Peer::Switch(pci) if addresses.contains(&pci) => {
                Link { to: Peer::Accelerator(pci), ..link }
            }
            _ => link,
        }));
    }
    if links != Links::default() {
        hardware.links = links;
        hardware.forget_nominal_rates();
    }
    let mut confined = surveys.iter().filter(|survey| survey.is_confined);
    hardware.driver_fault = confined.find_map(|survey| survey.fault.clone());
    follow_runtime_order(hardware, surveys);
}

fn why_unlisted(survey: &Survey) -> String {
    match (&survey.start_failure, &survey.fault) {
        (Some(cause), _) => format!("the driver's library does not start: {cause}"),
        (None, Some(cause)) => cause.clone(),
        (None, None) => "the driver does not list it".to_owned(),
    }
}

/// AMD's runtime does not number GPUs by their addresses.
fn follow_runtime_order(hardware: &mut Hardware, surveys: &[&Survey]) {
    let gpus = &mut hardware.accelerators;
    let whole = |survey: &&&Survey| survey.vendor == Vendor::Amd && survey.gpus.len() == gpus.len();
    if let Some(survey) = surveys.iter().find(whole) {
        gpus.sort_by_key(|gpu| survey.gpus.iter().position(|facts| facts.pci == gpu.pci));
    }
}
