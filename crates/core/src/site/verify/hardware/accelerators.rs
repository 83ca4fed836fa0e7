//! Whether each accelerator works, is the declared model, and is divided as declared.

use super::culprits::Culprits;
use super::inventory::Group;
use crate::diagnostic::words;
use crate::model::{Accelerator, AcceleratorKind, Accelerators};
use crate::observe::{Ailment, Device, Driver, Hardware, Mig};
use crate::units::{Size, Vendor};
use crate::verify::finding::{Code, Finding};
use crate::verify::ledger::Checks;

pub const ASK_THE_DRIVER: &str = "verify live, with the vendor's library and access to every GPU";

/// Words by which an accelerator's own name tells its model. Those of one row are one chip.
#[rustfmt::skip]
const DESIGNATIONS: [&[&str]; 26] = [
    &["p100"], &["v100", "v100s"], &["t4"], &["a10", "a10g"], &["a30"], &["a40"], &["a100"], &["a800"],
    &["l4"], &["l40"], &["l40s"], &["h20"], &["h100", "gh200"], &["h200", "gh200"], &["h800"],
    &["b200", "gb200"], &["b300", "gb300"], &["mi50"], &["mi100"], &["mi210"], &["mi250", "mi250x"],
    &["mi300a"], &["mi300x"], &["mi325x"], &["mi350x"], &["mi355x"],
];

/// ECC and the driver keep up to 9% of a GPU's memory, and vendors write GB for GiB, which is 7%.
const MEMORY_PERCENT: std::ops::RangeInclusive<u64> = 88..=115;

pub fn check(declared: &Accelerators, group: &mut Group, hardware: &Hardware, checks: &mut Checks) {
    if group.is_empty() {
        return;
    }
    if group.devices().any(|(_, gpu)| gpu.vendor().is_some()) {
        let findings = health(group, hardware);
        group.has_gaps |= findings.iter().any(Finding::has_failed);
        checks.record(Code::AcceleratorHealth, findings.into_iter().chain(ailments(group)));
    }
    let is_the_model = model(&declared.model, group, checks);
    let mode = partitions(declared, group);
    let is_misdivided = mode.as_ref().is_some_and(Finding::has_failed);
    group.has_gaps |= is_misdivided;
    if mode.is_some() || declared.partitions.is_some() {
        checks.record(Code::Partitions, mode);
    }
    if declared.model.memory.is_some()
        && !checks.skip_if(!is_the_model || is_misdivided, Code::AcceleratorModel)
    {
        checks.record(Code::AcceleratorModel, memory(&declared.model, group));
    }
}

fn health(group: &Group, hardware: &Hardware) -> Vec<Finding> {
    let (mut failed, mut unseen) = (Culprits::brief(group), Culprits::brief(group));
    for (slot, gpu) in group.devices() {
        match &gpu.driver {
            Some(Driver::Ready) => {}
            Some(Driver::Failed(cause)) => failed.add(slot, cause),
            None => unseen.add(slot, ""),
        }
    }
    let code = Code::AcceleratorHealth;
    let help = "see the kernel log for the driver's errors, and drain the host";
    let message = format!("{} on the bus, but cannot be used", failed.are());
    let mut findings = Vec::from_iter(failed.blame(Finding::fail(code, message).help(help)));
    if let Some(cause) = &hardware.driver_fault {
        let finding = Finding::fail(code, format!("a {} does not answer its driver", group.noun));
        findings.push(finding.about([group.anonymous_mark()]).observed(cause).help(help));
    }
    if findings.is_empty() {
        let message = format!("nothing shows whether {unseen} can be used");
        findings.extend(unseen.blame(Finding::unknown(code, message).help(ASK_THE_DRIVER)));
    }
    findings
}

fn ailments(group: &Group) -> impl Iterator<Item = Finding> {
    let (mut unfit, mut ailing) = (Culprits::brief(group), Culprits::brief(group));
    for (slot, gpu) in group.working() {
        let (lasting, passing): (Vec<_>, Vec<_>) =
            gpu.ailments.iter().partition(|ailment| matches!(ailment, Ailment::Lasting(_)));
        if !lasting.is_empty() {
            unfit.add(slot, words::list(lasting.into_iter().map(Ailment::cause)));
        } else if !passing.is_empty() {
            ailing.add(slot, words::list(passing.into_iter().map(Ailment::cause)));
        }
    }
    let code = Code::AcceleratorHealth;
    let failure = Finding::fail(code, format!("{} not fit for jobs", unfit.are()))
        .help("drain the host, and see `nvidia-smi -q`");
    let warning = Finding::warning(code, format!("{} in a state that may pass", ailing.are()))
        .help("verify again; if it stays, see `nvidia-smi -q`");
    unfit.blame(failure).into_iter().chain(ailing.blame(warning))
}

/// `NVIDIA A100-SXM4` has the words `nvidia`, `a100` and `sxm4`.
fn words_of(name: &str) -> Vec<String> {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_ascii_lowercase).collect()
}

/// Whether both names tell a model, and not the same.
fn contradicts(name: &str, other: &str) -> bool {
    let rows = |name| {
        let words = words_of(name);
        let is_named = move |row: &&&[&str]| words.iter().any(|word| row.contains(&word.as_str()));
        DESIGNATIONS.iter().filter(is_named).collect::<Vec<_>>()
    };
    let (ours, theirs) = (rows(name), rows(other));
    !ours.is_empty() && !theirs.is_empty() && ours.iter().all(|row| !theirs.contains(row))
}

/// False if some accelerator is of another model.
fn model(declared: &Accelerator, group: &Group, checks: &mut Checks) -> bool {
    let wrong = |is_wrong: &dyn Fn(&Device) -> bool| {
        let mut culprits = Culprits::brief(group);
        for (slot, gpu) in group.devices().filter(|(_, gpu)| is_wrong(gpu)) {
            let name = gpu.model.as_ref().map_or(String::new(), |name| format!("{name} "));
            culprits.add(slot, format!("{name}[{}]", gpu.product()));
        }
        let message = format!("{} of another model", culprits.are());
        let help = "if the host is right, give it a system with its own `accelerator`";
        culprits.blame(Finding::fail(Code::AcceleratorModel, message).help(help))
    };
    let by_kind = || {
        let is_tpu = declared.kind == AcceleratorKind::Tpu;
        Some(wrong(&|gpu| is_tpu && gpu.vendor().is_some())?.declared(declared.span, "a TPU"))
    };
    let by_id = || {
        let ids = declared.pci_ids.as_ref()?;
        let finding = wrong(&|gpu| !ids.value.contains(&gpu.product()))?;
        Some(finding.declared(ids.span, words::list(&ids.value)))
    };
    let by_model = || {
        let models = declared.models.as_ref()?;
        let fits = |name: &String| {
            let seen = words_of(name);
            models.value.iter().any(|model| words_of(model).iter().all(|word| seen.contains(word)))
        };
        let finding = wrong(&|gpu| gpu.model.as_ref().is_some_and(|name| !fits(name)))?;
        Some(finding.declared(models.span, models.value.join(" or ")))
    };
    let is_stated = declared.models.is_some() || declared.pci_ids.is_some();
    let by_declared_name = || {
        let differs = |name: &String| !is_stated && contradicts(&declared.name, name);
        let finding = wrong(&|gpu| gpu.model.as_ref().is_some_and(differs))?;
        let help = "if the accelerator's name is only a label, give it `model=`";
        Some(finding.declared(declared.span, &declared.name).help(help))
    };
    if let Some(finding) = by_kind().or_else(by_id).or_else(by_model).or_else(by_declared_name) {
        checks.add(finding);
        return false;
    }
    // A PCI id settles the model, and a GPU that has failed tells nothing.
    if let (Some(models), None) = (&declared.models, &declared.pci_ids)
        && group.working().any(|(_, gpu)| gpu.model.is_none())
    {
        let message = format!("no {} tells its model", group.noun);
        let doubt =
            Finding::unknown(Code::AcceleratorModel, message).declared(models.span, "`model=`");
        checks.add(doubt.help(format!("state `pci-id=`, or {ASK_THE_DRIVER}")));
    } else if is_stated {
        checks.record(Code::AcceleratorModel, None);
    }
    true
}

fn memory(declared: &Accelerator, group: &Group) -> Option<Finding> {
    let size = declared.memory?;
    let [mut less, mut more, mut unseen] = std::array::from_fn(|_| Culprits::brief(group));
    for (slot, gpu) in group.working() {
        // Drivers disagree on whether a partition has a share of the memory or all of it.
        let (Some(mib), 1) = (gpu.memory_mib, gpu.partitions) else {
            unseen.add(slot, "");
            continue;
        };
        let seen = Size(u64::from(mib) << 20);
        let percent = seen.0 * 100 / size.value.0.max(1);
        if percent < *MEMORY_PERCENT.start() {
            less.add(slot, seen);
        } else if percent > *MEMORY_PERCENT.end() {
            more.add(slot, seen);
        }
    }
    let has = |gpus: &Culprits, amount: &str| {
        format!("{gpus} {} {amount} memory than declared", gpus.verb("has", "have"))
    };
    let code = Code::AcceleratorModel;
    let failure = less.blame(Finding::fail(code, has(&less, "less")).help("check the model"));
    let warning = more.blame(Finding::warning(code, has(&more, "more")));
    let doubt = Finding::unknown(code, format!("the memory of {unseen} was not seen"))
        .help(format!("{ASK_THE_DRIVER}, undivided"));
    Some(failure.or(warning).or(unseen.blame(doubt))?.declared(size.span, size.value))
}

fn partitions(declared: &Accelerators, group: &Group) -> Option<Finding> {
    let (mut wrong, mut unseen) = (Culprits::brief(group), Culprits::brief(group));
    for (slot, gpu) in group.working() {
        let counted = group.found().filter(|(_, found)| found.device.pci == gpu.pci).count() as u32;
        let expected = declared.partitions.map_or(counted, |stated| stated.value);
        let is_told = match gpu.vendor() {
            Some(Vendor::Nvidia) => gpu.mig.is_some(),
            // Tiles are no mode: a variable decides how a program sees them.
            Some(Vendor::Intel) if declared.partitions.is_none() => continue,
            _ => gpu.driver.is_some(),
        };
        match gpu.mig {
            Some(Mig::Instances(count)) if count != expected || expected == 1 => {
                wrong.add(slot, format!("MIG with {}", words::count(count, "instance")));
            }
            _ if !is_told && declared.partitions.is_some() => unseen.add(slot, ""),
            _ if gpu.parts() != expected => wrong.add(slot, words::count(gpu.parts(), "partition")),
            _ => {}
        }
    }
    let (span, stated) = match declared.partitions {
        Some(stated) => (stated.span, words::count(stated.value, "partition") + " each"),
        None => (declared.count.span, words::count(declared.count.value, &group.noun)),
    };
    let message = format!("{} in another partition mode", wrong.are());
    let help = "set it with `nvidia-smi -mig` or `amd-smi set`, or state `partitions=`";
    let failure = wrong.blame(Finding::fail(Code::Partitions, message).help(help));
    let message = format!("the partition mode of {unseen} was not seen");
    let doubt = unseen.blame(Finding::unknown(Code::Partitions, message).help(ASK_THE_DRIVER));
    Some(failure.or(doubt)?.declared(span, stated))
}
