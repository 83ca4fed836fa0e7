//! Finds the device that stands for each declared accelerator and NIC.

use std::collections::BTreeSet;

use crate::diagnostic::{Spanned, words};
use crate::model::{AcceleratorKind, Accelerators, Locality, Nics, System};
use crate::observe::{Device, Hardware, Unit};
use crate::units::{IdSet, megabytes};
use crate::verify::finding::{Code, DeviceKind, DeviceMark, Finding, Status};
use crate::verify::ledger::Checks;

#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub device: &'a Device,
    /// Where the declaration counts a GPU's partitions as accelerators.
    pub part: Option<u32>,
}

/// The accelerators, or one group of NICs.
pub struct Group<'a> {
    kind: DeviceKind,
    pub noun: String,
    pub locality: &'a Locality,
    pub count: Spanned<u32>,
    /// In the declaration's order. All `None` where they could not be told apart.
    pub slots: Vec<Option<Found<'a>>>,
    /// Whether a failure has been reported by which some slot has no usable device.
    pub has_gaps: bool,
}

pub struct Inventory<'a> {
    pub accelerators: Option<Group<'a>>,
    pub nics: Vec<Group<'a>>,
}

impl<'a> Inventory<'a> {
    /// Those of which some device was found.
    pub fn groups(&self) -> impl Iterator<Item = &Group<'a>> {
        self.accelerators.iter().chain(&self.nics).filter(|group| !group.is_empty())
    }

    /// The high-speed NICs that no group stands for, once every declared one is found.
    pub fn undeclared_nics(&self, hardware: &Hardware) -> Vec<String> {
        let is_settled = !self.nics.is_empty() && self.nics.iter().all(Group::is_complete);
        let found = self.nics.iter().flat_map(Group::found);
        let cards: BTreeSet<_> = found.map(|(_, found)| found.device.pci.card()).collect();
        let is_spare =
            |nic: &&Device| is_settled && nic.high_speed && !cards.contains(&nic.pci.card());
        hardware.nics.iter().filter(is_spare).map(Device::name).collect()
    }
}

impl Found<'_> {
    fn is(&self, other: &Found) -> bool {
        std::ptr::eq(self.device, other.device) && self.part == other.part
    }

    pub fn unit(&self) -> Unit {
        Unit { pci: self.device.pci, part: self.part }
    }
}

impl<'a> Group<'a> {
    fn new(kind: DeviceKind, noun: String, locality: &'a Locality, count: Spanned<u32>) -> Self {
        let slots = vec![None; count.value as usize];
        Self { kind, noun, locality, count, slots, has_gaps: false }
    }

    pub fn found(&self) -> impl Iterator<Item = (u32, Found<'a>)> + '_ {
        (0..).zip(&self.slots).filter_map(|(slot, found)| Some((slot, (*found)?)))
    }

    /// Each device once, at its first slot.
    pub fn devices(&self) -> impl Iterator<Item = (u32, &'a Device)> + '_ {
        let firsts = self.found().filter(|(_, found)| found.part.is_none_or(|part| part == 0));
        firsts.map(|(slot, found)| (slot, found.device))
    }

    /// Those whose driver has not given up on them.
    pub fn working(&self) -> impl Iterator<Item = (u32, &'a Device)> + '_ {
        self.devices().filter(|(_, device)| !device.has_failed())
    }

    /// Whether none was found.
    pub fn is_empty(&self) -> bool {
        self.slots.iter().all(Option::is_none)
    }

    pub fn is_complete(&self) -> bool {
        self.slots.iter().all(Option::is_some)
    }

    fn declared_name(&self, slot: u32) -> Option<String> {
        Some(self.locality.names.as_ref()?.value.get(slot))
    }

    /// `GPU 4 (0000:d1:00.0)`, or `NIC 2 (cxi2)`.
    pub fn label(&self, slot: u32) -> String {
        let address = self.slots[slot as usize].map(|found| found.device.pci.to_string());
        let pattern =
            self.locality.pci.as_ref().map(|pci| format!("PCI {}", pci.value[slot as usize]));
        let marks: Vec<_> =
            self.declared_name(slot).into_iter().chain(address.or(pattern)).collect();
        match marks.is_empty() {
            true => format!("{} {slot}", self.noun),
            false => format!("{} {slot} ({})", self.noun, marks.join(", ")),
        }
    }

    pub fn mark(&self, slot: u32) -> DeviceMark {
        let found = self.slots[slot as usize].map(|found| found.device);
        let mut names = Vec::from_iter(self.declared_name(slot));
        names.extend(found.iter().flat_map(|device| device.names.clone()));
        let declared = self.locality.pci.as_ref().map(|pci| pci.value[slot as usize].completed());
        let pci = found.map(|device| device.pci).or(declared);
        DeviceMark { number: Some(slot), names, pci, ..self.anonymous_mark() }
    }

    pub fn anonymous_mark(&self) -> DeviceMark {
        DeviceMark { kind: self.kind, noun: self.noun.clone(), ..DeviceMark::default() }
    }

    pub fn is_identified(&self) -> bool {
        self.locality.pci.is_some() || self.locality.names.is_some()
    }

    fn code(&self) -> Code {
        if self.kind == DeviceKind::Accelerator { Code::Accelerators } else { Code::Nics }
    }

    /// A finding that points at the declared count.
    fn finding(&self, status: Status, message: String) -> Finding {
        let count = words::count(self.count.value, &self.noun);
        Finding::new(status, self.code(), message).declared(self.count.span, count)
    }

    /// Fills the slots by address, else by name, and reports those that stay empty.
    fn identify(&mut self, mut pool: Vec<Found<'a>>) -> Option<Finding> {
        let pci = &self.locality.pci;
        let has_names = pool.iter().any(|found| !found.device.names.is_empty());
        if pci.is_none() && !has_names && !pool.is_empty() {
            let message = format!("the host gives its {}s no names to match", self.noun);
            return Some(Finding::unknown(self.code(), message).help("identify them with `pci=`"));
        }
        for slot in 0..self.count.value {
            let name = self.declared_name(slot);
            let is_named = |found: &Found| name.iter().any(|n| found.device.names.contains(n));
            let fits = |found: &Found| match pci {
                Some(pci) => pci.value[slot as usize].matches(found.device.pci),
                None => is_named(found),
            };
            let best = pool.iter().position(|found| fits(found) && is_named(found));
            self.slots[slot as usize] =
                best.or(pool.iter().position(fits)).map(|at| pool.remove(at));
        }
        self.has_gaps |= !self.is_complete();
        // A lost card shifts the names of all that follow it.
        self.missing(&pool).or_else(|| self.misnamed()).or_else(|| self.nameless())
    }

    fn misnamed(&self) -> Option<Finding> {
        let names = self.locality.names.as_ref()?;
        let is_misnamed = |(slot, found): &(u32, Found)| {
            !found.device.names.is_empty() && !found.device.names.contains(&names.value.get(*slot))
        };
        let (slot, found) = self.found().find(is_misnamed)?;
        let finding = Finding::fail(self.code(), format!("{} has another name", self.label(slot)))
            .about(self.found().filter(is_misnamed).map(|(slot, _)| self.mark(slot)))
            .declared(names.span, names.value.get(slot))
            .observed(words::list(&found.device.names));
        Some(finding.help("mend the host's naming rules or `names=`: scripts that select by name get another device"))
    }

    fn nameless(&self) -> Option<Finding> {
        let names = self.locality.names.as_ref()?;
        let (slot, _) = self.working().find(|(_, device)| device.names.is_empty())?;
        let finding = Finding::unknown(self.code(), format!("{} shows no name", self.label(slot)))
            .declared(names.span, names.value.get(slot));
        Some(finding.help("check that its driver is loaded"))
    }

    /// `pool` has the devices that stand for no slot.
    fn missing(&self, pool: &[Found]) -> Option<Finding> {
        let (pci, names) = (&self.locality.pci, &self.locality.names);
        let missing: Vec<_> =
            (0..self.count.value).filter(|&slot| self.slots[slot as usize].is_none()).collect();
        let span = pci.as_ref().map(|pci| pci.span).or(names.as_ref().map(|names| names.span))?;
        if missing.is_empty() {
            return None;
        }
        let verb = if missing.len() == 1 { "is" } else { "are" };
        let labels = words::list(missing.iter().map(|&slot| self.label(slot)));
        let others = pool.iter().map(|found| {
            if pci.is_some() { found.device.pci.to_string() } else { found.device.name() }
        });
        let mut observed = format!("{} of them", self.found().count());
        if !pool.is_empty() {
            observed += &format!("; others: {}", words::list(others));
        }
        let finding = self.finding(Status::Fail, format!("{labels} {verb} missing")).at(span);
        let marks = missing.iter().map(|&slot| self.mark(slot));
        Some(finding.about(marks).observed(observed).help(MISSING_HELP))
    }

    /// Too few or too many, with no address to tell which. The declared domains may narrow it down.
    fn miscounted(&mut self, pool: &[Found]) -> Finding {
        self.has_gaps = true;
        let (declared, seen) = (self.count.value, pool.len() as u32);
        let domains = self.locality.numa.iter().flat_map(|numa| &numa.value);
        let is_short = |domain: u32| {
            let there = pool.iter().filter(|found| found.device.numa.contains(domain)).count();
            there < domains.clone().filter(|&&other| other == domain).count()
        };
        let suspects: IdSet =
            (0..).zip(domains.clone()).filter(|(_, d)| is_short(**d)).map(|s| s.0).collect();
        let (noun, lost) = (&self.noun, declared.saturating_sub(seen));
        let verb = if lost == 1 { "is" } else { "are" };
        let message = match lost {
            0 => format!("there are more {noun}s than declared"),
            _ if suspects.len() == lost => format!("{} {verb} missing", suspects.named(noun)),
            _ if suspects.len() > lost => {
                format!("{lost} of {} {verb} missing", suspects.named(noun))
            }
            _ => format!("{} {verb} missing", words::count(lost, noun)),
        };
        let addresses = words::list(pool.iter().map(|found| found.device.pci));
        let devices = if lost > 0 && suspects.len() == lost {
            suspects.iter().map(|slot| self.mark(slot)).collect()
        } else {
            vec![self.anonymous_mark(); declared.abs_diff(seen) as usize]
        };
        let observed =
            if seen == 0 { "none".to_owned() } else { format!("{seen} present, at {addresses}") };
        let help = if lost > 0 { MISSING_HELP } else { SPARE_HELP };
        self.finding(Status::Fail, message).about(devices).observed(observed).help(help)
    }

    /// The devices of `pool` that stand for no slot.
    fn spares(&self, pool: &[Found]) -> Option<Finding> {
        let is_spare = |other: &&Found| self.found().all(|(_, found)| !found.is(other));
        let spares: Vec<_> = pool.iter().filter(is_spare).map(|found| found.device).collect();
        // One of another model may only drive a display.
        let is_alike = |spare: &&Device| {
            self.found().any(|(_, found)| found.device.product() == spare.product())
        };
        let status = if spares.iter().any(is_alike) { Status::Fail } else { Status::Warning };
        let addresses = words::list(spares.iter().map(|spare| spare.pci));
        let mark = |spare: &&Device| DeviceMark { pci: Some(spare.pci), ..self.anonymous_mark() };
        let message = format!("there are more {}s than declared", self.noun);
        let help = "an extra one can shift the numbers of the others; if it belongs, declare it";
        let finding = self.finding(status, message).about(spares.iter().map(mark)).help(help);
        (!spares.is_empty()).then_some(finding.observed(format!("also {addresses}")))
    }

    /// With a bare count, a device of another model may be standing in for a missing one.
    fn mixture(&self) -> Option<Finding> {
        if self.is_identified() {
            return None;
        }
        let (_, first) = self.found().next()?;
        let (slot, _) = self.found().find(|(_, f)| f.device.product() != first.device.product())?;
        let message = format!("{} and {} are different models", self.label(0), self.label(slot));
        let finding = self.finding(Status::Warning, message);
        Some(finding.help("one may be missing; if the mixture is meant, list them with `pci=`"))
    }
}

const MISSING_HELP: &str = "look in `lspci` and the kernel log, and drain the host";
const SPARE_HELP: &str = "if the host is right, mend `count=`";

pub fn take<'a>(system: &'a System, hardware: &'a Hardware, checks: &mut Checks) -> Inventory<'a> {
    let no_pci = |code| {
        Finding::unknown(code, "there is no PCI data, so devices were not seen")
            .help("use an hwloc with I/O discovery, and do not dump with `--no-io`")
    };
    let accelerators = system.accelerators.as_ref().map(|declared| {
        let noun = if declared.model.kind == AcceleratorKind::Gpu { "GPU" } else { "accelerator" };
        let kind = DeviceKind::Accelerator;
        let mut group = Group::new(kind, noun.to_owned(), &declared.locality, declared.count);
        let finding = if hardware.sees_pci {
            accelerators(&mut group, declared, hardware)
        } else {
            Some(no_pci(Code::Accelerators))
        };
        checks.record(Code::Accelerators, finding);
        group
    });
    let new_group = |declared: &'a Nics| {
        let (kind, noun) = match &declared.group {
            Some(name) => (DeviceKind::NicOfNamedGroup, format!("{name} NIC")),
            None => (DeviceKind::Nic, "NIC".to_owned()),
        };
        Group::new(kind, noun, &declared.locality, declared.count)
    };
    let mut nics: Vec<Group> = system.nics.iter().map(new_group).collect();
    // Groups that name their devices choose first.
    let mut order: Vec<usize> = (0..nics.len()).collect();
    order.sort_by_key(|&group| !nics[group].is_identified());
    let mut taken = BTreeSet::new();
    for index in order {
        let group = &mut nics[index];
        let whole = |device| Found { device, part: None };
        let finding = if !hardware.sees_pci {
            Some(no_pci(Code::Nics))
        } else if group.is_identified() {
            group.identify(hardware.nics.iter().map(whole).collect())
        } else {
            let free = hardware.nics.iter().filter(|nic| !taken.contains(&nic.pci.card()));
            guess_nics(group, &system.nics[index], free.map(whole).collect())
        };
        taken.extend(group.found().map(|(_, found)| found.device.pci.card()));
        checks.record(Code::Nics, finding);
    }
    Inventory { accelerators, nics }
}

fn accelerators<'a>(
    group: &mut Group<'a>,
    declared: &Accelerators,
    hardware: &'a Hardware,
) -> Option<Finding> {
    let count = declared.count.value as usize;
    let gpus = || hardware.accelerators.iter();
    let by_partition = count > gpus().len() && count <= gpus().map(|g| g.parts() as usize).sum();
    let units = |device: &'a Device| {
        let parts = if by_partition { device.parts() } else { 1 };
        (0..parts).map(move |part| Found { device, part: (parts > 1).then_some(part) })
    };
    let pool: Vec<Found> = gpus().flat_map(units).collect();
    if pool.is_empty() && declared.model.kind != AcceleratorKind::Gpu {
        let message = "accelerators of this kind cannot be recognized";
        let help =
            "only GPUs, and devices of PCI class 1200, can be: check these with their own tools";
        return Some(Finding::unknown(Code::Accelerators, message).help(help));
    }
    if !group.is_identified() {
        let Some(chosen) = exactly(count, &pool) else { return Some(group.miscounted(&pool)) };
        group.slots = chosen.into_iter().map(Some).collect();
    } else if let Some(finding) = group.identify(pool.clone()) {
        return Some(finding);
    }
    other_make(group).or_else(|| group.spares(&pool)).or_else(|| group.mixture())
}

fn other_make(group: &Group) -> Option<Finding> {
    let vendor = group.locality.vendor?;
    let others = || group.found().filter(|(_, found)| found.device.vendor() != Some(vendor.value));
    let (slot, found) = others().next()?;
    let finding = Finding::fail(group.code(), format!("{} is of another make", group.label(slot)))
        .about(others().map(|(slot, _)| group.mark(slot)))
        .declared(vendor.span, vendor.value.word());
    Some(finding.observed(format!("PCI vendor {:04x}", found.device.vendor_id)))
}

/// All of `pool` if it has `count` devices, else the one product that it has so many of.
fn exactly<'a>(count: usize, pool: &[Found<'a>]) -> Option<Vec<Found<'a>>> {
    let products: BTreeSet<_> = pool.iter().map(|found| found.device.product()).collect();
    let of = |product| pool.iter().copied().filter(|f| f.device.product() == product).collect();
    let mut fitting = products.into_iter().map(of).filter(|same: &Vec<_>| same.len() == count);
    match (fitting.next(), fitting.next()) {
        (Some(only), None) => Some(only),
        _ => (pool.len() == count).then(|| pool.to_vec()),
    }
}

/// Management ports look like any NIC, so a bare count is matched only where one reading fits.
fn guess_nics<'a>(
    group: &mut Group<'a>,
    declared: &Nics,
    mut free: Vec<Found<'a>>,
) -> Option<Finding> {
    let count = declared.count.value as usize;
    // A plain port whose slot cannot carry a quarter of the rate is no stand-in for a lost card.
    let least = declared.speed.map_or(0, |speed| megabytes(speed.value) / 4);
    free.retain(|Found { device, .. }| {
        device.high_speed || device.pcie_speed.is_none_or(|speed| u64::from(speed) >= least)
    });
    let carries =
        |nic: &Found| nic.device.pcie_speed.is_none_or(|speed| u64::from(speed) >= 2 * least);
    if free.iter().filter(|nic| nic.device.high_speed && carries(nic)).count() >= count {
        free.retain(carries);
    }
    let fast: Vec<_> = free.iter().copied().filter(|found| found.device.high_speed).collect();
    let pool = if fast.is_empty() { &free } else { &fast };
    let mut cards = pool.clone();
    cards.dedup_by_key(|found| found.device.pci.card());
    let by_function = || if declared.ports.value == 1 { exactly(count, pool) } else { None };
    let Some(mut chosen) = exactly(count, &cards).or_else(by_function) else {
        let is_first = declared.group.is_none() || free.len() < count;
        if pool.len() < count && is_first {
            return Some(group.miscounted(pool));
        }
        let message = format!("cannot tell which are the {}s", group.noun);
        let names = words::list(free.iter().map(|found| found.device.name()));
        let finding = group.finding(Status::Unknown, message).observed(names);
        return Some(finding.help("name them with `names=` or `pci=`"));
    };
    // Nothing fixes their order, so each slot first takes one from its own domain.
    for (slot, &domain) in group.locality.numa.iter().flat_map(|n| &n.value).enumerate() {
        let fitting = chosen.iter().position(|found| found.device.numa.contains(domain));
        group.slots[slot] = fitting.map(|at| chosen.remove(at));
    }
    let mut rest = chosen.into_iter();
    group.slots.iter_mut().filter(|slot| slot.is_none()).for_each(|slot| *slot = rest.next());
    None
}
