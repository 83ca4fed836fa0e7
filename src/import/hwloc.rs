//! Drafts a `system` from one host's hardware.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use crate::diagnostic::words;
use crate::model::Level;
use crate::observe::hwloc::HostScan;
use crate::observe::{Device, Hardware, Peer};
use crate::units::{Hostlist, IdSet, Pci};
use crate::verify::binding::joined;
use crate::verify::gigabytes;

const LINE_WIDTH: usize = 100;

pub fn draft(topology: &HostScan) -> String {
    let hardware = &topology.hardware;
    let about = [&topology.host, &topology.product, &hardware.cpu_model].into_iter().flatten();
    let about = about.map(|text| format!(", {}", comment(text))).collect::<String>();
    let mut lines =
        vec![format!("// Drafted from hwloc{about}.\n// Keep what every such host must have.")];
    let host = topology.host.as_ref().and_then(|host| host.split('.').next());
    let name = host.and_then(|host| slug(host.trim_end_matches(char::is_numeric)));

    let switches = shared_switches(hardware);
    let mut body = cpu_and_memory(hardware);
    let products = by_product(hardware.accelerators.iter());
    if let Some((_, gpus)) = products.iter().max_by_key(|(_, gpus)| gpus.len()) {
        let (vendor, device) = gpus[0].product();
        let model = gpus[0]
            .model
            .as_deref()
            .and_then(slug)
            .unwrap_or(format!("gpu-{vendor:04x}-{device:04x}"));
        let kind = if gpus[0].vendor().is_some() { "gpu" } else { "other" };
        lines.push(format!("accelerator {model} kind={kind}\n"));
        // A system has one kind of accelerator, so on a mixed host it stands for them all.
        let all: Vec<&Device> = hardware.accelerators.iter().collect();
        let mut parts = vec![format!("accelerators {model} count={}", all.len())];
        let is_one_make = all.iter().all(|gpu| gpu.vendor_id == vendor);
        parts.extend(
            gpus[0].vendor().filter(|_| is_one_make).map(|v| format!("vendor={}", v.word())),
        );
        parts.extend(locality(&all, hardware, &switches));
        body.extend((products.len() > 1).then(|| "// These are of several models.".to_owned()));
        body.push(node(&parts));
        body.extend(scale_up(hardware));
    }
    body.extend(nics(hardware, &switches));
    lines.push(format!("system {} {{", name.as_deref().unwrap_or("host")));
    lines.extend(body.iter().flat_map(|text| text.lines()).map(|line| format!("    {line}")));
    lines.join("\n") + "\n}\n"
}

/// Text from the dump that cannot end a comment, which KDL also does at Unicode line breaks.
fn comment(text: &str) -> String {
    words::clip(&text.replace(|c: char| !c.is_ascii_graphic(), " "), 60)
}

/// A name that needs no quotes.
fn slug(text: &str) -> Option<String> {
    let text = text.to_lowercase();
    let parts = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| !part.is_empty());
    let slug = parts.take(4).collect::<Vec<_>>().join("-");
    let is_keyword = ["true", "false", "null", "inf", "nan"].contains(&slug.as_str());
    Some(slug).filter(|slug| slug.starts_with(char::is_alphabetic) && !is_keyword)
}

/// A node, continued on further lines where it is long.
fn node(parts: &[String]) -> String {
    let mut text = String::new();
    for part in parts {
        let used = text.lines().last().map_or(0, str::len);
        if used > 0 {
            text += if 4 + used + part.len() + 3 > LINE_WIDTH { " \\\n    " } else { " " };
        }
        text += part;
    }
    text
}

fn cpu_and_memory(hardware: &Hardware) -> Vec<String> {
    let (cores, threads) = (hardware.cores.len() as u32, hardware.threads_per_core());
    let mut parts = vec!["cpu".to_owned()];
    for level in [Level::Package, Level::Numa, Level::L3] {
        let count = hardware.regions(level);
        parts.extend((count > 0).then(|| format!("{}={count}", level.property())));
    }
    parts.push(format!("cores={cores}"));
    let ids = hardware.os_ids();
    let is_even = ids.len() as u32 == cores * threads;
    parts.extend(is_even.then(|| format!("threads={threads}")));
    let usual = (0..cores).flat_map(|core| (0..threads).map(move |thread| core + thread * cores));
    if is_even && !usual.eq(ids.iter().copied()) {
        let runs =
            ids.chunk_by(|a, b| a + 1 == *b).map(|run| IdSet::from_iter(run.to_vec()).to_string());
        parts.push(format!("os-ids=\"{}\"", runs.collect::<Vec<_>>().join(",")));
    }

    let mut lines = Vec::new();
    if hardware.hidden_cpus > 0 {
        let hidden = words::count(hardware.hidden_cpus, "CPU");
        lines.push(format!("// The dump leaves out {hidden}, so these counts are lower bounds."));
    }
    if !is_even {
        lines.push("// The cores differ in their number of threads.".to_owned());
    }
    lines.push(node(&parts));
    if hardware.hidden_numa {
        return lines;
    }
    let size = match hardware.memory_mib() {
        0 => None,
        mib @ ..8192 => Some(format!("\"{mib}MiB\"")),
        mib => Some(format!("\"{}GiB\"", mib / 1024)),
    };
    let cpuless =
        (hardware.cpuless_numa > 0).then(|| format!("cpuless-numa={}", hardware.cpuless_numa));
    let memory: Vec<_> = ["memory".to_owned()].into_iter().chain(size).chain(cpuless).collect();
    lines.extend((memory.len() > 1).then(|| node(&memory)));
    if let Some(matrix) = hardware.numa_distances.as_ref().filter(|matrix| matrix.len() > 1) {
        let rows = matrix.iter().map(|row| format!("\"{}\"", joined(row.iter().copied(), ",")));
        lines
            .push(node(&["numa-distances".to_owned()].into_iter().chain(rows).collect::<Vec<_>>()));
    }
    lines
}

fn by_product<'a>(
    devices: impl Iterator<Item = &'a Device>,
) -> IndexMap<(u16, u16), Vec<&'a Device>> {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    devices.for_each(|device| groups.entry(device.product()).or_default().push(device));
    groups
}

/// The root ports to number, if some GPU shares its own with a NIC.
fn shared_switches(hardware: &Hardware) -> IndexSet<Pci> {
    let of_gpus: IndexSet<Pci> =
        hardware.accelerators.iter().filter_map(|gpu| gpu.root_port).collect();
    let of_nics = || hardware.fabric_nics().filter_map(|nic| nic.root_port);
    let is_paired = of_nics().any(|port| of_gpus.contains(&port));
    of_gpus.into_iter().chain(of_nics()).filter(|_| is_paired).collect()
}

/// The properties that are known for every one of `devices`.
fn locality(devices: &[&Device], hardware: &Hardware, switches: &IndexSet<Pci>) -> Vec<String> {
    let list = |key: &str, item: &dyn Fn(&Device) -> Option<String>| {
        let items: Vec<_> = devices.iter().map(|device| item(device)).collect::<Option<_>>()?;
        Some(format!("{key}=\"{}\"", items.join(",")))
    };
    let everything = || hardware.accelerators.iter().chain(&hardware.nics).map(|device| device.pci);
    let has_domains = everything().any(|pci| pci.domain != 0);
    let address = |own: Pci| {
        let shares_bus =
            everything().filter(|pci| (pci.domain, pci.bus) == (own.domain, own.bus)).count() > 1;
        let domain = if has_domains { format!("{:04x}:", own.domain) } else { String::new() };
        let rest = if shares_bus {
            format!(":{:02x}.{:x}", own.device, own.function)
        } else {
            String::new()
        };
        format!("{domain}{:02x}{rest}", own.bus)
    };
    // The least, so that the host passes its own draft.
    let least =
        |value: fn(&Device) -> Option<u32>| devices.iter().map(|d| value(d)).min().flatten();
    let numa =
        |device: &Device| Some(device.numa.only().filter(|_| !hardware.hidden_numa)?.to_string());
    let properties = [
        list("numa", &numa),
        list("pci", &|device| Some(address(device.pci))),
        list("pcie-switch", &|device| Some(switches.get_index_of(&device.root_port?)?.to_string())),
        least(|device| device.pcie_width).map(|width| format!("pcie-width={width}")),
        least(|device| device.pcie_speed)
            .filter(|&speed| speed >= 500)
            .map(|s| format!("pcie-speed=\"{}\"", gigabytes(s))),
    ];
    properties.into_iter().flatten().collect()
}

/// One group for each model. Where there are high-speed NICs, the others are commented out.
fn nics(hardware: &Hardware, switches: &IndexSet<Pci>) -> Vec<String> {
    let mut groups: Vec<Vec<&Device>> = by_product(hardware.nics.iter()).into_values().collect();
    let is_fast = |group: &[&Device]| group.iter().any(|nic| nic.high_speed);
    groups.sort_by_key(|group| (!is_fast(group), std::cmp::Reverse(group.len())));
    let has_fast = groups.first().is_some_and(|group| is_fast(group));
    let mut lines = Vec::new();
    for (position, group) in groups.iter_mut().enumerate() {
        group.sort_by_key(|nic| (nic.name().len(), nic.name()));
        let label = if position == 0 { String::new() } else { format!(" other{position}") };
        let mut parts = vec![format!("nics{label} count={}", group.len())];
        let is_plain =
            |name: &&String| name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
        let names: IndexSet<_> =
            group.iter().filter_map(|nic| nic.names.first().filter(is_plain)).collect();
        let list = Hostlist::compress(&names);
        if names.len() == group.len()
            && Hostlist::parse(&list).is_ok_and(|l| l.len() as usize == names.len())
        {
            parts.push(format!("names=\"{list}\""));
        }
        parts.extend(locality(group, hardware, switches));
        if position == 0 {
            lines.push(
                "// hwloc does not tell a NIC's rate. Add `speed=` to use it in a fabric."
                    .to_owned(),
            );
        }
        let skip = if has_fast && !is_fast(group) { "/- " } else { "" };
        lines.push(format!("{skip}{}", node(&parts)));
    }
    lines
}

fn scale_up(hardware: &Hardware) -> Option<String> {
    let number = |pci: Pci| hardware.accelerators.iter().position(|gpu| gpu.pci == pci);
    let (mut direct, mut switched) = (BTreeMap::new(), BTreeMap::new());
    for link in hardware.links.edges.iter().filter(|link| link.to != Peer::Cpu) {
        let Some(speed) = link.speed.map(u64::from) else {
            return Some(
                "// The accelerators are linked, but hwloc does not tell how. Add `scale-up`."
                    .to_owned(),
            );
        };
        match (number(link.from)?, link.to) {
            (from, Peer::Accelerator(to)) if from < number(to)? => {
                *direct.entry((from, number(to)?)).or_insert(0) += speed
            }
            (from, Peer::Switch(_)) => *switched.entry(from).or_insert(0) += speed,
            _ => {}
        }
    }
    let exact = |megabytes: u64| match megabytes % 100 {
        0 => gigabytes(megabytes),
        _ => format!("{megabytes}MB/s"),
    };
    if let Some(&least) =
        switched.values().min().filter(|_| switched.len() == hardware.accelerators.len())
    {
        return Some(format!(
            "scale-up switched speed=\"{}\" // each accelerator's links together",
            exact(least)
        ));
    }
    let unit = direct
        .values()
        .copied()
        .reduce(num_integer::gcd)
        .filter(|_| hardware.accelerators.len() <= 256)?;
    let link = |(&(from, to), &speed): (&(usize, usize), &u64)| match speed / unit {
        1 => format!("    link {from} {to}\n"),
        count @ ..=32 => format!("    link {from} {to} count={count}\n"),
        _ => format!("    link {from} {to} speed=\"{}\"\n", exact(speed)),
    };
    let links: String = direct.iter().map(link).collect();
    Some(format!("scale-up graph speed=\"{}\" {{\n{links}}}", exact(unit)))
}
