//! `nccl-topology`: the file for `NCCL_TOPO_FILE`, which tells NCCL where a host's devices are.
//!
//! NCCL's parser takes no XML declaration, no tab and no line break inside a tag. It fills in from
//! the host whatever the file leaves out.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::{Emitter, File, Job, Output};
use crate::diagnostic::{Diagnostic, Span, Spanned, words};
use crate::model::{Level, Locality, Nics, System};
use crate::units::{LinkLayer, PCIE_GENERATIONS, Pci, PciPattern, Rate, megabytes};

pub const EMITTER: Emitter =
    Emitter { name: "nccl-topology", files: &["nccl-topology.xml"], options: &["system"], prepare };

/// NCCL holds 256 elements, and adds at least two of its own for each device.
const MOST_ELEMENTS: usize = 256;
const USUAL_WIDTH: u32 = 16;
const ASSUMED_LINK: Link = Link { generation: 4, width: USUAL_WIDTH };

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Link {
    /// A position in `PCIE_GENERATIONS`.
    generation: usize,
    width: u32,
}

impl Link {
    fn new(speed: Option<Spanned<Rate>>, width: Option<Spanned<u32>>) -> Option<Self> {
        let width = width.map_or(USUAL_WIDTH, |width| width.value);
        let lane = megabytes(speed?.value) / u64::from(width);
        let distance = |generation: &usize| lane.abs_diff(PCIE_GENERATIONS[*generation].1.into());
        Some(Self { generation: (0..PCIE_GENERATIONS.len()).min_by_key(distance)?, width })
    }
}

/// A device, or a bridge with what is behind it.
#[derive(Default)]
struct Element {
    class: Option<&'static str>,
    link: Option<Link>,
    inside: IndexMap<Pci, Element>,
}

struct Device<'a> {
    pattern: PciPattern,
    class: Option<&'static str>,
    may_use_verbs: bool,
    numa: Option<u32>,
    switch: Option<u32>,
    /// As declared.
    bridges: Option<&'a [PciPattern]>,
    link: Option<Link>,
    uplink: Option<Link>,
    span: Span,
}

fn prepare<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let (system, mut notes) = (system(job)?, Vec::new());
    let devices = devices(job, system, &mut notes)?;
    let mut domains = BTreeMap::<u32, Element>::new();
    for device in &devices {
        let numa = device.numa(&devices).ok_or_else(|| {
            let reason = "one PCIe switch is in two NUMA domains";
            job.cannot_hold(reason, "mend `numa=` or `pcie-switch=`").at(device.span)
        })?;
        let mut parent = domains.entry(numa).or_default();
        for (bridge, link) in device.path(&devices) {
            let new = || Element { class: Some("0x060400"), link, ..Element::default() };
            parent = parent.inside.entry(bridge).or_insert_with(new);
        }
        // The partitions of a GPU have one address.
        let element = || Element { class: device.class, link: device.link, ..Element::default() };
        let address = device.pattern.completed();
        parent.inside.insert(address, element());
        let asked_for = device.address_for_verbs();
        if devices.iter().all(|other| other.pattern.completed() != asked_for) {
            parent.inside.insert(asked_for, element());
        }
    }
    notes.extend(assumptions(&devices));

    let mut text = "<!-- Written by topoc. Edit the declaration, not this file. -->\n".to_owned();
    text += "<system version=\"1\">\n";
    for (numa, domain) in &domains {
        text += &format!("  <cpu numaid=\"{numa}\">\n");
        write_inside(domain, 2, &mut text);
        text += "  </cpu>\n";
    }
    text += "</system>\n";
    if text.matches("<pci").count() + domains.len() + 2 * devices.len() >= MOST_ELEMENTS {
        let reason = format!("with what NCCL adds, it would have over {MOST_ELEMENTS} elements");
        return Err(job.cannot_hold(&reason, "leave out the NICs that NCCL does not use"));
    }
    Ok(Output::new(vec![File::text("nccl-topology.xml", text)], notes))
}

impl Device<'_> {
    /// NCCL's InfiniBand transport, which serves RoCE too, looks a NIC up with zeros for its device and
    /// its function. A plug-in, such as EFA's, takes the real address.
    fn address_for_verbs(&self) -> Pci {
        let address = self.pattern.completed();
        if self.may_use_verbs { Pci { device: 0, function: 0, ..address } } else { address }
    }

    /// It and the devices on its switch.
    fn mates<'d>(&'d self, all: &'d [Self]) -> impl Iterator<Item = &'d Self> {
        all.iter().filter(|device| {
            std::ptr::eq(*device, self) || device.switch.is_some() && device.switch == self.switch
        })
    }

    /// `None` if the devices of its switch disagree.
    fn numa(&self, all: &[Self]) -> Option<u32> {
        let stated: BTreeSet<u32> = self.mates(all).filter_map(|mate| mate.numa).collect();
        (stated.len() <= 1).then(|| stated.first().copied().unwrap_or(0))
    }

    /// Whether its switch has several devices and no address.
    fn needs_invented_bridge(&self, all: &[Self]) -> bool {
        self.mates(all).count() > 1 && self.mates(all).all(|mate| mate.bridges.is_none())
    }

    /// The bridges above it, from the top down. NCCL finds the link of a real one itself.
    fn path(&self, all: &[Self]) -> Vec<(Pci, Option<Link>)> {
        let link = self.mates(all).filter_map(|mate| mate.uplink).max().unwrap_or(ASSUMED_LINK);
        if self.needs_invented_bridge(all) {
            let switches: BTreeSet<_> = all.iter().filter_map(|device| device.switch).collect();
            let lower = switches.into_iter().filter(|&switch| Some(switch) < self.switch);
            return vec![(invented(lower.count()), Some(link))];
        }
        let declared =
            self.bridges.or_else(|| self.mates(all).find_map(|mate| mate.bridges?.get(..1)));
        let addresses = declared.unwrap_or_default().iter().map(|bridge| bridge.completed());
        let is_invented = |address: Pci| address.domain == invented(0).domain;
        addresses.map(|address| (address, is_invented(address).then_some(link))).collect()
    }
}

fn assumptions(devices: &[Device]) -> Vec<Diagnostic> {
    let mut notes = Vec::new();
    let mut assume = |what: &str, help: &str| {
        let message = format!("nccl-topology assumes {what}");
        notes.push(Diagnostic::note("emit::approximated", message).help(help));
    };
    if let Some(Device { pattern, .. }) =
        devices.iter().find(|device| !device.pattern.is_complete())
    {
        let whole = pattern.completed();
        let what = format!("zeros for the rest of an address, so that {pattern} is {whole}");
        assume(&what, "NCCL passes over a wrong address without a word; compare with `lspci -D`");
    }
    if devices.iter().any(|device| device.mates(devices).all(|mate| mate.numa.is_none())) {
        assume("NUMA node 0 for some devices", "give them `numa=`");
    }
    let mut on_invented = devices.iter().filter(|device| device.needs_invented_bridge(devices));
    if on_invented.any(|device| device.mates(devices).all(|mate| mate.uplink.is_none())) {
        assume("PCIe 5.0 x16 above each switch", "state `pcie-speed=` or `pcie-uplink-speed=`");
    }
    if devices.iter().all(|device| device.path(devices).is_empty()) {
        assume("that no devices share a PCIe switch", "if some do, give them `pcie-switch=`");
    }
    notes
}

/// In a domain that no host has, as in vendors' files.
fn invented(number: usize) -> Pci {
    let (bus, device) = (0xff - (number / 31) as u8, (number % 31) as u8 + 1);
    Pci { domain: 0xffff, bus, device, function: 0 }
}

fn system<'a>(job: &Job<'a>) -> Result<&'a System, Diagnostic> {
    let model = job.model;
    if let Some(name) = job.option("system") {
        let help = || words::suggest(name, model.systems.iter().map(|system| &system.name));
        let found = model.systems.iter().find(|system| system.name == name);
        return found.map(|system| &**system).ok_or_else(|| job.bad_option("system", &help()));
    }
    let mut candidates: Vec<&System> = model.subjects.iter().map(|system| &**system).collect();
    if candidates.iter().any(|system| system.accelerators.is_some()) {
        candidates.retain(|system| system.accelerators.is_some());
    }
    match candidates[..] {
        [only] => Ok(only),
        [] => Err(job.cannot_hold("it has no system", "draft one with `topoc import hwloc`")),
        _ => {
            let names = words::list(candidates.iter().map(|system| &system.name));
            let help = format!("choose with `--option system=NAME`: {names}");
            Err(job.cannot_hold("it describes one host, and there are several systems", &help))
        }
    }
}

fn pci_class(nics: &Nics) -> Option<&'static str> {
    let is_described = nics.speed.is_some() || nics.locality.names.is_some();
    match nics.link_layer.map(|layer| layer.value) {
        Some(LinkLayer::Infiniband) => Some("0x020700"),
        layer => (layer.is_some() || is_described).then_some("0x020000"),
    }
}

/// EFA's devices are not the first of their buses, but they are all function 0.
fn may_use_verbs(nics: &Nics, address: PciPattern) -> bool {
    let is_infiniband = nics.link_layer.is_some_and(|layer| layer.value == LinkLayer::Infiniband);
    let is_connectx =
        nics.locality.names.as_ref().is_some_and(|names| names.value.get(0).starts_with("mlx"));
    is_infiniband || is_connectx || address.completed().function != 0
}

fn devices<'a>(
    job: &Job,
    system: &'a System,
    notes: &mut Vec<Diagnostic>,
) -> Result<Vec<Device<'a>>, Diagnostic> {
    const HELP: &str = "give them `pci=`; `topoc import hwloc` reads it on the host";
    let accelerators = system.accelerators.iter().map(|all| (&all.locality, all.count, None));
    let nics = system.nics.iter().map(|nics| (&nics.locality, nics.count, Some(nics)));
    let mut devices = Vec::new();
    for (locality, count, nics) in accelerators.chain(nics) {
        let Some(pci) = &locality.pci else {
            // The file is of no use without the accelerators, or the NICs on their switches.
            if nics.is_none() || locality.pcie_switch.is_some() {
                let error = job.cannot_hold("NCCL finds devices by their PCI addresses", HELP);
                return Err(error.label(count.span, "these have none"));
            }
            let message = "nccl-topology leaves out NICs without addresses";
            notes.push(Diagnostic::note("emit::dropped", message).at(count.span).help(HELP));
            continue;
        };
        let (speed, width) = (locality.pcie_speed, locality.pcie_width);
        let device = |(slot, &pattern): (usize, &PciPattern)| Device {
            pattern,
            class: nics.map_or(Some("0x030200"), pci_class),
            may_use_verbs: nics.is_some_and(|nics| may_use_verbs(nics, pattern)),
            numa: numa(system, locality, slot as u32),
            switch: locality.pcie_switch.as_ref().map(|list| list.value[slot]),
            bridges: locality.pcie_bridges.as_ref().map(|list| &list.value[slot][..]),
            link: Link::new(speed, width),
            uplink: Link::new(
                locality.pcie_uplink_speed.or(speed),
                locality.pcie_uplink_width.or(width),
            ),
            span: pci.span,
        };
        devices.extend(pci.value.iter().enumerate().map(device));
    }
    match devices.len() {
        0 => Err(job.cannot_hold("no device has a PCI address", HELP).at(system.span)),
        1..MOST_ELEMENTS => Ok(devices),
        _ => Err(job.cannot_hold("it has more devices than NCCL holds", "declare fewer")),
    }
}

fn numa(system: &System, locality: &Locality, slot: u32) -> Option<u32> {
    let stated = locality.numa.as_ref().map(|list| list.value[slot as usize]);
    stated.or_else(|| system.layout.cpu.as_ref()?.region_of(locality, slot, Level::Numa))
}

fn write_inside(parent: &Element, depth: usize, text: &mut String) {
    let indent = "  ".repeat(depth);
    for (address, element) in &parent.inside {
        *text += &format!("{indent}<pci busid=\"{address}\"");
        text.extend(element.class.map(|class| format!(" class=\"{class}\"")));
        if let Some(Link { generation, width }) = element.link {
            // NCCL takes any other spelling for the third generation.
            let (rate, _) = PCIE_GENERATIONS[generation];
            *text += &format!(" link_speed=\"{rate} GT/s PCIe\" link_width=\"{width}\"");
        }
        if element.inside.is_empty() {
            *text += "/>\n";
        } else {
            *text += ">\n";
            write_inside(element, depth + 1, text);
            *text += &format!("{indent}</pci>\n");
        }
    }
}
