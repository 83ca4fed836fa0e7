//! hwloc's XML export, versions 1 to 3, read into plain data.
//!
//! Live runs export the topology and read it back here, so they share one path with dumps.

mod devices;
mod distances;

use std::collections::BTreeSet;

use roxmltree::Node;

use super::hardware::{Core, Hardware, Numa};
use super::{rounded_mib, xml};
use crate::diagnostic::{Diagnostic, words};
use crate::limits::HOST_DEVICES;
use crate::units::IdSet;

/// Words in the path of a cgroup that may hide GPUs.
const JOB_CGROUPS: [&str; 7] = ["job_", "kubepods", "docker", "libpod", "lsf", "pbs", "flux"];
const SERIAL_NUMBERS: [&str; 5] =
    ["DMIProductUUID", "NodeGUID", "Address", "NVIDIAUUID", "AMDUUID"];

#[derive(Clone, Debug)]
pub struct HostScan {
    pub host: Option<String>,
    pub product: Option<String>,
    /// The CPUs that the dumping process could have used.
    pub allowed: IdSet,
    pub hardware: Hardware,
    /// Those of its board, its GPUs and its NICs, which tell it from a host of the same name.
    pub serial_numbers: BTreeSet<String>,
}

/// Where the XML comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// A file, whose own hints must tell how the GPUs are.
    Dump,
    /// This process, which will ask the GPUs' driver itself.
    Live,
}

pub fn parse(text: &str, source: Source) -> Result<HostScan, Diagnostic> {
    read(text, source).map_err(|cause| {
        Diagnostic::error("observe::hwloc", format!("this is no usable hwloc XML: {cause}"))
            .help("write one on the host with `lstopo --whole-system host.xml`")
    })
}

fn read(text: &str, source: Source) -> Result<HostScan, String> {
    let document = xml::parse(text)?;
    let root = document.root_element();
    let version = root.attribute("version").unwrap_or("1.0");
    if !["1", "2", "3"].contains(&version.split('.').next().unwrap_or_default()) {
        return Err(format!("its version is {}; 1 to 3 are read", words::quote(version)));
    }
    let machine = root.children().find(|node| root.has_tag_name("topology") && is_object(*node));
    let machine = machine.ok_or("it has no <topology> with an <object> inside")?;

    let mut cores = cores(machine)?;
    let has_cores = !cores.is_empty();
    if !has_cores {
        cores = cpus_of_domains(machine)?;
    }
    let (numa, cpuless_numa) = numa_domains(machine, &mut cores)?;
    let present = IdSet::union(cores.iter().map(|core| &core.cpus));
    let hidden_cpus = bitmap(machine, "complete_cpuset")?.filter(|c| !present.contains(c)).len();
    let lacks_nodes = bitmap(machine, "complete_nodeset")?.len() > numa.len() as u32 + cpuless_numa;
    let mut hardware = Hardware {
        cpu_model: root.descendants().find_map(|node| info_value(node, "CPUModel")),
        numa_distances: distances::numa(root, &numa)?,
        hidden_numa: lacks_nodes || (hidden_cpus > 0 && cpuless_numa > 0),
        cores,
        numa,
        cpuless_numa,
        hidden_cpus,
        ..Hardware::default()
    };
    devices::read(machine, &mut hardware)?;
    hardware.links = distances::links(root, &hardware.accelerators)?;
    hardware.forget_nominal_rates();
    if !has_cores {
        (hardware.cores, hardware.hidden_cpus) = (Vec::new(), 0);
    }
    hardware.validate()?;
    let allowed = Some(bitmap(machine, "allowed_cpuset")?).filter(|cpus| !cpus.is_empty());
    // Version 3 moved these from the machine to the topology.
    let about = |name| info(machine, name).or_else(|| info(root, name));
    let has_all_cpus = allowed.as_ref().is_none_or(|allowed| present.is_subset(allowed));
    let is_in_job =
        about("LinuxCgroup").is_some_and(|path| JOB_CGROUPS.iter().any(|w| path.contains(w)));
    // A job may be kept from some GPUs, but hardly from a few of them on a host that it fills.
    let gpus = &mut hardware.accelerators;
    let has_most_gpus = 2 * gpus.iter().filter(|gpu| gpu.driver.is_some()).count() > gpus.len();
    let sees_all = has_all_cpus && (has_most_gpus || !is_in_job);
    if source == Source::Dump && sees_all {
        devices::blame_unlisted(gpus);
    }
    // A container may have only some of the host's network devices.
    if sees_all {
        devices::blame_nameless(&mut hardware.nics);
    }
    let (host, product) = (about("HostName"), about("DMIProductName"));
    let serial_number = |node| SERIAL_NUMBERS.iter().find_map(|name| info_value(node, name));
    let serial_numbers = root.descendants().filter_map(serial_number).collect();
    Ok(HostScan { host, product, allowed: allowed.unwrap_or(present), hardware, serial_numbers })
}

fn is_object(node: Node) -> bool {
    node.has_tag_name("object")
}

/// An object's type, in the spelling of version 2.
fn kind<'a>(node: Node<'a, '_>) -> &'a str {
    if !is_object(node) {
        return "";
    }
    match node.attribute("type").unwrap_or_default() {
        "Socket" => "Package",
        "Cache" if node.attribute("depth") == Some("3") => "L3Cache",
        other => other,
    }
}

fn objects<'a, 'x>(top: Node<'a, 'x>, wanted: &'static str) -> impl Iterator<Item = Node<'a, 'x>> {
    top.descendants().filter(move |node| kind(*node) == wanted)
}

fn info(object: Node, name: &str) -> Option<String> {
    object.children().find_map(|child| info_value(child, name))
}

fn info_value(node: Node, name: &str) -> Option<String> {
    if !node.has_tag_name("info") || node.attribute("name") != Some(name) {
        return None;
    }
    node.attribute("value").map(|value| words::clip(value.trim(), 128))
}

fn malformed(node: Node, attribute: &str) -> String {
    let line = node.document().text_pos_at(node.range().start).row;
    format!("`{attribute}` on line {line} is missing, malformed or out of range")
}

fn number<T: std::str::FromStr>(node: Node, attribute: &str) -> Result<Option<T>, String> {
    let parsed = node.attribute(attribute).map(|text| text.trim().parse());
    parsed.transpose().map_err(|_| malformed(node, attribute))
}

/// Reads 32-bit hexadecimal words, most significant first. An absent attribute is an empty set.
fn bitmap(node: Node, attribute: &str) -> Result<IdSet, String> {
    let mut ids = Vec::new();
    let text = node.attribute(attribute).unwrap_or_default();
    // `0xf...f` stands for endless ones, which name no real CPU.
    for (position, word) in (0..).zip(text.trim_start_matches("0xf...f").rsplit(',')) {
        if position >= crate::limits::CPU_ID / 32 {
            return Err(malformed(node, attribute));
        }
        let digits = word.trim().trim_start_matches("0x");
        let bits = if digits.is_empty() { Ok(0) } else { u32::from_str_radix(digits, 16) };
        let bits = bits.map_err(|_| malformed(node, attribute))?;
        ids.extend((0..32).filter(|bit| bits >> bit & 1 == 1).map(|bit| position * 32 + bit));
    }
    Ok(ids.into_iter().collect())
}

/// Groups the hardware threads by the objects above them.
fn cores(machine: Node) -> Result<Vec<Core>, String> {
    let mut cores: Vec<Core> = Vec::new();
    let mut seen = [const { Vec::new() }; 3];
    for (count, thread) in (0..).zip(objects(machine, "PU")) {
        let cpu = number::<u32>(thread, "os_index")?
            .filter(|&cpu| cpu.max(count) < crate::limits::CPU_ID);
        let cpus: IdSet = [cpu.ok_or_else(|| malformed(thread, "os_index"))?].into_iter().collect();
        let above = |wanted| thread.ancestors().find(|node| kind(*node) == wanted);
        let owners = [above("Core").or(Some(thread)), above("L3Cache"), above("Package")];
        let [core, l3, package] = [0, 1, 2].map(|level| {
            let owner = owners[level]?.id();
            if seen[level].last() != Some(&owner) {
                seen[level].push(owner);
            }
            Some(seen[level].len() as u32 - 1)
        });
        match core.and_then(|core| cores.get_mut(core as usize)) {
            Some(core) => core.cpus = IdSet::union([&core.cpus, &cpus]),
            None => cores.push(Core { cpus, package, numa: None, l3 }),
        }
    }
    Ok(cores)
}

/// Stands in for the cores of a dump that was stripped of them, so that devices find their domains.
fn cpus_of_domains(machine: Node) -> Result<Vec<Core>, String> {
    let domains = objects(machine, "NUMANode").take(HOST_DEVICES);
    let sets: Vec<IdSet> = domains.map(|node| bitmap(node, "cpuset")).collect::<Result<_, _>>()?;
    let firsts: IdSet = sets.iter().filter_map(IdSet::first).collect();
    let core = |cpu| Core { cpus: IdSet::from_iter([cpu]), package: None, numa: None, l3: None };
    Ok(firsts.iter().map(core).collect())
}

/// Gives each core its domain, and counts the nodes that are left without cores.
///
/// hwloc gives HBM, CXL and GPU memory the CPUs of the place where they are attached. So a core
/// belongs to the narrowest node that covers it, and among equals to the lowest, as in the kernel.
fn numa_domains(machine: Node, cores: &mut [Core]) -> Result<(Vec<Numa>, u32), String> {
    let mut listed: Vec<_> = objects(machine, "NUMANode").take(HOST_DEVICES + 1).collect();
    if listed.len() > HOST_DEVICES {
        return Err(format!("it has more than {HOST_DEVICES} NUMA nodes"));
    }
    if listed.is_empty() {
        // Version 1 keeps the memory of a host with one domain on the machine.
        listed.push(machine);
    }
    let mut nodes = Vec::new();
    for node in listed {
        let bytes: u64 = number(node, "local_memory")?.unwrap_or(0);
        let memory_mib = rounded_mib(bytes).ok_or_else(|| malformed(node, "local_memory"))?;
        let os_index = number(node, "os_index")?.unwrap_or(0);
        nodes.push((bitmap(node, "cpuset")?, Numa { os_index, memory_mib }));
    }
    nodes.sort_by_key(|(cpus, node)| (cpus.len(), node.os_index));
    let mut order = indexmap::IndexSet::new();
    for core in cores {
        let home = nodes.iter().position(|(cpus, _)| core.cpus.intersects(cpus));
        core.numa = home.map(|node| order.insert_full(node).0 as u32);
    }
    let cpuless = (nodes.len() - order.len()) as u32;
    Ok((order.into_iter().map(|node| nodes[node].1.clone()).collect(), cpuless))
}
