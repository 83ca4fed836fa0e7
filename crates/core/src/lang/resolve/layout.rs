//! The inside of a host: `cpu`, `memory`, and where devices sit.

use std::collections::HashSet;
use std::fmt::Display;
use std::hash::Hash;

use super::reader::{Body, Reader};
use super::schema::{Field, Form, Spec, count, flag, hostlist, list, numbers, rate, value};
use crate::diagnostic::{Diagnostic, Sink, Span, Spanned, words};
use crate::limits::PER_HOST;
use crate::model::{Code, Cpu, Layout, Level, Locality, System};
use crate::units::{PciPattern, Vendor};

pub const LOCALITY: &[Field] = &[
    numbers("numa", "The NUMA domain of each.").checked_by(Code::Locality),
    numbers("l3", "The L3 region next to each.")
        .unobservable("firmware does not say which L3 region a device is next to"),
    numbers("pcie-switch", "Devices with one number, in any group, share a PCIe switch.")
        .checked_by(Code::PcieSwitch),
    list(
        "pcie-bridges",
        "The addresses of the switches above each, from the top down, as `\"08/0d,26/2b\"`.",
    )
    .checked_by(Code::PcieSwitch),
    count("pcie-width", "Every link between a device and the CPU has at least so many lanes.")
        .checked_by(Code::PcieLink),
    rate("pcie-speed", "Every link between a device and the CPU has at least this rate.")
        .checked_by(Code::PcieLink),
    count("pcie-uplink-width", "The links above the device's own have at least so many lanes.")
        .or("`pcie-width`")
        .checked_by(Code::PcieLink),
    rate("pcie-uplink-speed", "The links above the device's own have at least this rate.")
        .or("`pcie-speed`")
        .checked_by(Code::PcieLink),
    flag("pcie-acs", "Whether the switches send traffic between peers through the CPU.")
        .checked_by(Code::PcieAcs),
];

/// The fields by which `check` finds a group's devices.
pub const fn identity(check: Code) -> [Field; 3] {
    [
        count("count", "How many a host has.").required().checked_by(check),
        hostlist(
            "names",
            "The device or interface name of each. It identifies one that has no `pci`.",
        )
        .checked_by(check),
        list("pci", "The PCI address of each: its bus, with domain and function where needed.")
            .checked_by(check),
    ]
}

pub const CPU: Spec = Spec {
    meaning: "The processors of a host. Numbers follow hwloc's logical order, from 0.",
    properties: &[&[
        count("packages", "The sockets.").checked_by(Code::Cpu),
        count("numa", "The NUMA domains that have cores.").checked_by(Code::Cpu),
        count("l3", "The L3 regions of the whole host.").checked_by(Code::Cpu),
        count("cores", "The cores of the whole host.").checked_by(Code::Cpu),
        count("threads", "The hardware threads of one core.").checked_by(Code::Cpu),
        numbers("reserved", "The cores that no rank may use.")
            .or("None")
            .checked_by(Code::ReservedCores),
        numbers("os-ids", "The kernel's number for each hardware thread, core by core.")
            .or("Thread t of core c is c + t x `cores`")
            .checked_by(Code::Cpu),
        rate("link-speed", "What passes from the devices of one package to those of others. Only estimates use it.")
            .or("22GB/s")
            .unobservable("it shows only under load"),
    ]],
    ..Spec::new("cpu", "cpu packages=2 numa=2 cores=112 threads=2")
};

pub const MEMORY: Spec = Spec {
    meaning: "The main memory of a host.",
    arguments: &[value("size")
        .is(Form::Size, "That of all the NUMA domains that have cores.")
        .checked_by(Code::Memory)],
    properties: &[&[
        count("cpuless-numa", "The NUMA nodes that have no cores.").checked_by(Code::Memory)
    ]],
    ..Spec::new("memory", "memory \"512GiB\"")
};

pub const NUMA_DISTANCES: Spec = Spec {
    meaning: "The distances between NUMA domains, as the firmware gives them.",
    arguments: &[numbers("row", "One row for each domain.")
        .required()
        .checked_by(Code::NumaDistances)],
    variadic: true,
    ..Spec::new("numa-distances", "numa-distances \"10,21\" \"21,10\"")
};

pub fn read(body: &Body) -> Layout {
    let cpu = body.child("cpu").map(|cpu| Cpu {
        span: cpu.span(),
        packages: cpu.count_up_to("packages", PER_HOST),
        numa: cpu.count_up_to("numa", PER_HOST),
        l3: cpu.count_up_to("l3", PER_HOST),
        cores: cpu.count_up_to("cores", crate::limits::CPU_ID),
        threads: cpu.count_up_to("threads", 64),
        reserved: cpu.numbers("reserved"),
        os_ids: cpu.numbers("os-ids"),
        link_speed: cpu.get("link-speed"),
    });
    let numa_distances = body.child("numa-distances").and_then(|matrix| {
        let rows = matrix.entries("row").map(|row| Some(matrix.numbers_in(row)?.value));
        Some(matrix.span().holding(rows.collect::<Option<_>>()?))
    });
    let memory = body.child("memory");
    Layout {
        cpu,
        memory: memory.and_then(|memory| memory.get("size")),
        cpuless_numa: memory.and_then(|memory| memory.get("cpuless-numa")),
        numa_distances,
    }
}

const BRIDGES_HELP: &str =
    "give each device's switches from the top down, such as \"08/0d,0000:26:00.0/0000:2b:00.0\"";

pub fn locality(reader: Reader, count: Spanned<u32>) -> Locality {
    let check_length = |span, length: usize| {
        if length != count.value as usize {
            reader.report(wrong_length(span, length as u32, count));
        }
    };
    let numbers = |key| reader.numbers(key).inspect(|n| check_length(n.span, n.value.len()));
    let bridges = reader.list("pcie-bridges", BRIDGES_HELP, |path| {
        let bridges = path.split_terminator('/').map(|bridge| PciPattern::parse(bridge.trim()));
        bridges.collect::<Option<Vec<_>>>().filter(|path| path.len() <= crate::limits::NESTING)
    });
    Locality {
        numa: numbers("numa"),
        l3: numbers("l3"),
        names: reader.hostlist("names").inspect(|n| check_length(n.span, n.value.len() as usize)),
        pci: addresses(reader).inspect(|list| check_length(list.span, list.value.len())),
        pcie_switch: numbers("pcie-switch"),
        pcie_width: reader.count_up_to("pcie-width", 32),
        pcie_speed: reader.get("pcie-speed"),
        pcie_bridges: bridges.inspect(|list| check_length(list.span, list.value.len())),
        pcie_uplink_width: reader.count_up_to("pcie-uplink-width", 32),
        pcie_uplink_speed: reader.get("pcie-uplink-speed"),
        pcie_acs: reader.get("pcie-acs"),
        vendor: reader.spanned_choice("vendor", Vendor::BY_WORD),
    }
}

fn addresses(reader: Reader) -> Option<Spanned<Vec<PciPattern>>> {
    let help =
        "write a bus in hexadecimal (c1), with its domain (0004:c1) or in full (0004:c1:00.0)";
    reader.list("pci", help, PciPattern::parse)
}

/// The error for a list that should have one item for each of `count` things.
pub fn wrong_length(list: Span, length: u32, count: Spanned<u32>) -> Diagnostic {
    let message = format!("this list has {length} items, for a count of {}", count.value);
    Diagnostic::error("value::length", message)
        .label(list, format!("{length} here"))
        .label(count.span, format!("{} here", count.value))
        .help("give one item for each, in order")
}

/// Checks the parts of a layout against each other.
pub fn check(system: &System, sink: &Sink) {
    let cpu = system.layout.cpu.as_ref();
    if let Some(matrix) = &system.layout.numa_distances {
        let rows = matrix.span.holding(matrix.value.len() as u32);
        let domains = cpu.and_then(|cpu| cpu.numa).unwrap_or(rows);
        let mut lengths = matrix.value.iter().map(|row| row.len() as u32).chain([rows.value]);
        if let Some(length) = lengths.find(|&length| length != domains.value) {
            sink.report(wrong_length(matrix.span, length, domains));
        }
    }
    if let Some(cpu) = cpu {
        check_cpu(cpu, sink);
    }
    let accelerators = system.accelerators.iter().map(|group| (&group.locality, group.count));
    let nics = system.nics.iter().map(|group| (&group.locality, group.count));
    for (locality, count) in accelerators.chain(nics) {
        if let Some(names) = &locality.names {
            require_distinct(names.span, names.value.iter(), sink);
        }
        if let Some(cpu) = cpu {
            check_devices(cpu, locality, count.value, sink);
        }
    }
}

fn check_cpu(cpu: &Cpu, sink: &Sink) {
    require_below(&cpu.reserved, cpu.cores, "core", sink);
    if let Some(ids) = &cpu.os_ids {
        require_below(&cpu.os_ids, Some(ids.span.holding(crate::limits::CPU_ID)), "CPU", sink);
        require_distinct(ids.span, ids.value.iter(), sink);
    }
    let Some(cores) = cpu.cores else { return };
    let threads = cores.map(|cores| cores * cpu.threads_per_core());
    if let Some(ids) = cpu.os_ids.as_ref().filter(|ids| ids.value.len() as u32 != threads.value) {
        let error = wrong_length(ids.span, ids.value.len() as u32, threads);
        sink.report(error.help("list every hardware thread of every core, core by core"));
    }
    for level in [Level::Package, Level::Numa, Level::L3] {
        if let Some(regions) = cpu.regions(level).filter(|regions| regions.value > cores.value) {
            let counted = words::count(regions.value, level.noun());
            let message = format!("{} cannot fill {counted}", words::count(cores.value, "core"));
            let help = "`cores` counts those of the whole host";
            sink.report(cores.span.error("layout::conflict", message).at(regions.span).help(help));
        }
    }
}

fn check_devices(cpu: &Cpu, locality: &Locality, count: u32, sink: &Sink) {
    require_below(&locality.numa, cpu.numa, Level::Numa.noun(), sink);
    require_below(&locality.l3, cpu.l3, Level::L3.noun(), sink);
    let (Some(numa), Some(l3)) = (&locality.numa, &locality.l3) else { return };
    let by_l3 = Locality { l3: Some(l3.clone()), ..Locality::default() };
    let clash = (0..count).zip(&numa.value).find_map(|(device, &stated)| {
        let implied = cpu.region_of(&by_l3, device, Level::Numa)?;
        (implied != stated).then_some((device, stated, implied))
    });
    if let Some((device, stated, implied)) = clash {
        let message = format!("device {device} is put in two NUMA domains");
        let error = Diagnostic::error("layout::conflict", message)
            .label(l3.span, format!("its L3 region is in domain {implied}"))
            .label(numa.span, format!("domain {stated} here"));
        sink.report(error.help("regions and domains both count from 0, in the order of cores"));
    }
}

fn require_below(
    list: &Option<Spanned<Vec<u32>>>,
    count: Option<Spanned<u32>>,
    noun: &str,
    sink: &Sink,
) {
    let (Some(list), Some(count)) = (list, count) else { return };
    if let Some(stray) = list.value.iter().find(|&&index| index >= count.value) {
        let error = Diagnostic::error("layout::conflict", format!("there is no {noun} {stray}"));
        let help = format!("they count from 0 to {}, without gaps", count.value - 1);
        sink.report(error.at(list.span).at(count.span).help(help));
    }
}

fn require_distinct<T: Clone + Display + Eq + Hash>(
    list: Span,
    mut items: impl Iterator<Item = T>,
    sink: &Sink,
) {
    let mut seen = HashSet::new();
    if let Some(repeat) = items.find(|item| !seen.insert(item.clone())) {
        let error = list.error("layout::conflict", format!("this list holds {repeat} twice"));
        sink.report(error.help("each item stands for a different thing"));
    }
}
