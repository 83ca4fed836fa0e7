//! NVIDIA's GPUs as NVML lists them in this process.

use indexmap::IndexMap;

use super::ffi::nvml::{Error, Fabric, Gpu, Nvml};
use super::nvidia_health;
use super::survey::{Facts, Scope, Survey};
use super::visible::Candidate;
use topoc_core::api::limits::HOST_DEVICES;
use topoc_core::api::observe::{Host, Link, Mig, Pci, Peer, Unit, Vendor, rounded_mib};

const MOST_NVLINKS: u32 = 36;
/// Fields of `nvmlDeviceGetFieldValues`. Speeds are in MB/s.
const COMMON_SPEED: u32 = 90;
const LINK_SPEED: u32 = 164;
const LINK_STATE: u32 = 165;
const INACTIVE: u32 = 0;
const REMOTE_IS_CPU: u32 = 1;
const HOPPER: u32 = 9;
const BLACKWELL: u32 = 10;
/// A virtual machine does not see the switches, and gets no address for them.
const UNSEEN_SWITCH: Pci = Pci { domain: u32::MAX, bus: 0xff, device: 0xff, function: 0 };

/// `None` where NVML is not installed.
pub fn survey(scope: Scope) -> Option<Survey> {
    let mut survey = Survey::new(Vendor::Nvidia, scope);
    match Nvml::start()?.and_then(|nvml| list(&nvml, scope, &mut survey)) {
        Ok(()) => {}
        Err(error) if error.is_a_refusal() => return None,
        Err(error) => survey.start_failure = Some(error.to_string()),
    }
    Some(survey)
}

fn list(nvml: &Nvml, scope: Scope, survey: &mut Survey) -> Result<(), Error> {
    let mut gpus = Vec::new();
    for index in 0..nvml.count()?.min(HOST_DEVICES as u32) {
        match nvml.gpu(index).and_then(|gpu| Ok((gpu.address()?, gpu))) {
            Ok(gpu) => gpus.push(gpu),
            Err(error) if error.is_a_refusal() => survey.is_confined = true,
            Err(error) => survey.fault = Some(error.to_string()),
        }
    }
    gpus.sort_by_key(|(pci, _)| *pci);
    for (pci, gpu) in gpus {
        let instances = gpu.mig_instances();
        let uuids = instances.iter().map(|instance| instance.uuid().unwrap_or_default());
        let (unit, model) = (Unit { pci, part: None }, gpu.name());
        if scope.wants_facts || survey.is_confined {
            survey.gpus.push(facts(gpu, pci, instances.len() as u32));
        }
        survey.listed.push(Candidate { unit, uuid: gpu.uuid(), model, instances: uuids.collect() });
    }
    Ok(())
}

fn facts(gpu: Gpu, pci: Pci, instances: u32) -> Facts {
    let mig = match gpu.is_in_mig_mode() {
        Ok(true) => Some(Mig::Instances(instances)),
        Ok(false) | Err(Error::NOT_SUPPORTED) => Some(Mig::Off),
        Err(_) => None,
    };
    let fabric = gpu.fabric();
    let lanes = |width: Result<u32, Error>| width.ok().filter(|lanes| (1..=32).contains(lanes));
    Facts {
        pci,
        failure: nvidia_health::failure(gpu),
        ailments: nvidia_health::ailments(gpu, fabric.as_ref()),
        memory_mib: gpu.memory_bytes().ok().and_then(rounded_mib),
        mig,
        fabric: fabric.as_ref().and_then(nvidia_health::fabric_state),
        domain: fabric.as_ref().and_then(domain),
        links: nvlinks(gpu, pci),
        pcie_width: lanes(gpu.pcie_width()),
        pcie_full_width: lanes(gpu.pcie_full_width()),
        partitions: 1,
        model: gpu.name(),
    }
}

/// A host that is a domain of its own has a cluster UUID of zeros.
fn domain(Fabric { registration, .. }: &Fabric) -> Option<String> {
    let digits = format!("{:032x}", u128::from_be_bytes(registration.cluster));
    let groups = [0..8, 8..12, 12..16, 16..20, 20..32].map(|range| &digits[range]);
    (registration.state == 3).then(|| match registration.cluster == [0; 16] {
        true => Host::NO_DOMAIN.to_owned(),
        false => format!("{}.{}", groups.join("-"), registration.clique),
    })
}

/// The links that are up or asleep. `None` where NVML answers for none.
fn nvlinks(gpu: Gpu, from: Pci) -> Option<Vec<Link>> {
    let state = |link| Some((link, gpu.field(LINK_STATE, link).or_else(|| gpu.link_state(link))?));
    let states: Vec<_> = (0..MOST_NVLINKS).filter_map(state).collect();
    let mut bundles: IndexMap<Peer, Vec<Option<u32>>> = IndexMap::new();
    for &(link, _) in states.iter().filter(|(_, state)| *state != INACTIVE) {
        // Those that are GPUs are told from switches once the host's GPUs are known.
        let to = match gpu.remote_kind(link) {
            Some(REMOTE_IS_CPU) => Peer::Cpu,
            _ => Peer::Switch(gpu.remote_address(link).unwrap_or(UNSEEN_SWITCH)),
        };
        bundles.entry(to).or_default().push(speed(gpu, link));
    }
    let edge = |(to, speeds): (Peer, Vec<Option<u32>>)| Link {
        from,
        to,
        speed: speeds.iter().try_fold(0u32, |sum, speed| sum.checked_add((*speed)?)),
        count: Some(speeds.len() as u32),
    };
    (!states.is_empty()).then(|| bundles.into_iter().map(edge).collect())
}

/// In MB/s. A link's version is no guide, because drivers number the versions in three ways.
fn speed(gpu: Gpu, link: u32) -> Option<u32> {
    let field = |field, scope| gpu.field(field, scope).filter(|&speed| speed > 0);
    // Early drivers give no speed for these, whose links run at one rate or not at all.
    let by_architecture = || match gpu.architecture() {
        Ok(HOPPER) => Some(25_000),
        Ok(BLACKWELL) => Some(50_000),
        _ => None,
    };
    field(LINK_SPEED, link).or_else(|| field(COMMON_SPEED, 0)).or_else(by_architecture)
}
