//! Packages, NUMA domains, cores and memory.

use crate::diagnostic::{Spanned, words};
use crate::model::{Cpu, Layout, Level};
use crate::observe::Hardware;
use crate::units::IdSet;
use crate::verify::finding::{Code, Finding};
use crate::verify::ledger::Checks;

const WHOLE_DUMP: &str = "dump the host again with `lstopo --whole-system`, or verify it live";

/// Which of the declaration's numberings hold on this host. Checks that need a broken one
/// keep quiet.
#[derive(Clone, Copy)]
pub struct Numbering {
    pub cores: bool,
    pub numa: bool,
    pub l3: bool,
}

impl Numbering {
    pub fn holds(self, level: Level) -> bool {
        match level {
            Level::L3 => self.l3,
            Level::Numa => self.numa,
            Level::Package => self.cores,
        }
    }
}

pub fn check(layout: &Layout, hardware: &Hardware, checks: &mut Checks) -> Numbering {
    let all = Numbering { cores: true, numa: true, l3: true };
    let numbering = layout.cpu.as_ref().map_or(all, |cpu| counts(cpu, hardware, checks));
    if let Some(declared) = &layout.numa_distances
        && !checks.skip_if(!numbering.numa, Code::NumaDistances)
    {
        checks.record(Code::NumaDistances, distances(declared, hardware));
    }
    numbering
}

pub fn partial(code: Code) -> Finding {
    Finding::unknown(code, "the dump leaves out whole NUMA domains").help(WHOLE_DUMP)
}

pub fn unreported(code: Code, what: &str) -> Finding {
    Finding::unknown(code, format!("the host does not report {what}")).help(WHOLE_DUMP)
}

fn counts(cpu: &Cpu, hardware: &Hardware, checks: &mut Checks) -> Numbering {
    let hidden = hardware.hidden_cpus;
    let mut compare = |declared: Option<Spanned<u32>>, seen: u32, what: &str, help: &str| {
        let Some(Spanned { value, span }) = declared else { return true };
        let finding = if seen == 0 {
            Some(unreported(Code::Cpu, &format!("its {what}")))
        } else if (seen..=seen.saturating_add(hidden)).contains(&value) {
            None
        } else {
            let message = format!("the number of {what} differs");
            Some(Finding::fail(Code::Cpu, message).observed(seen).help(help))
        };
        checks.record(Code::Cpu, finding.map(|finding| finding.declared(span, value))) || seen == 0
    };
    let regions = |level| hardware.regions(level);
    let firmware = "check the firmware's NPS or sub-NUMA clustering setting";
    let offline = "look for offline or disabled cores, or another CPU model";
    let smt = "SMT is set another way: see the firmware and /sys/devices/system/cpu/smt/control";
    // A missing package explains missing cores, and those explain missing L3 regions.
    let packages = compare(cpu.packages, regions(Level::Package), "packages", offline);
    let numa = packages && compare(cpu.numa, regions(Level::Numa), "NUMA domains", firmware);
    let cores = packages && compare(cpu.cores, hardware.cores.len() as u32, "cores", offline);
    let l3 = cores && numa && compare(cpu.l3, regions(Level::L3), "L3 regions", firmware);
    let threads = compare(cpu.threads, hardware.threads_per_core(), "threads per core (SMT)", smt);

    let is_counted = cpu.os_ids.is_some()
        || [cpu.packages, cpu.numa, cpu.l3, cpu.cores, cpu.threads].iter().any(Option::is_some);
    if hardware.cores.is_empty() {
        checks.add_all(cpu.os_ids.iter().map(|ids| unreported(Code::Cpu, "its CPUs").at(ids.span)));
    } else if hidden > 0 && is_counted {
        let left_out = words::count(hidden, "CPU");
        let message = format!(
            "the dump leaves out {left_out} (offline, or outside its cpuset), so its counts are \
             lower bounds"
        );
        checks.add(Finding::unknown(Code::Cpu, message).help(WHOLE_DUMP));
        let seen = hardware.threads_per_core();
        if let Some(declared) = cpu.threads.filter(|declared| threads && seen < declared.value) {
            let finding =
                Finding::warning(Code::Cpu, "no core shows all its threads, as when SMT is off");
            checks.add(finding.declared(declared.span, declared.value).observed(seen).help(smt));
        }
    } else if threads && let Some(finding) = uneven(cpu, hardware) {
        checks.add(finding);
    } else if cores
        && threads
        && let Some(ids) = &cpu.os_ids
    {
        let seen = hardware.os_ids();
        let finding = Finding::fail(Code::Cpu, "the kernel numbers the CPUs in another order")
            .declared(ids.span, words::list(&ids.value))
            .observed(words::list(&seen))
            .help("copy `os-ids` from `topoc import hwloc`");
        checks.record(Code::Cpu, (seen != ids.value).then_some(finding));
    } else if cores && threads && numa {
        checks.add_all(unusual_numbering(cpu, hardware));
    }
    if hidden == 0 && cores && numa && l3 {
        checks.add_all(unequal_regions(cpu, hardware));
    }
    Numbering { cores, numa, l3 }
}

/// Without `os-ids=`, the flags of `bind` rest on the numbering of most x86 hosts.
fn unusual_numbering(cpu: &Cpu, hardware: &Hardware) -> Option<Finding> {
    let cores = cpu.cores?;
    let (core, seen) = (0..).zip(&hardware.cores).find(|(core, seen)| {
        let mut threads = (0..cpu.threads_per_core()).zip(seen.cpus.iter());
        threads.any(|(thread, id)| id != cpu.os_id(*core, thread))
    })?;
    let assumed: IdSet =
        (0..cpu.threads_per_core()).map(|thread| cpu.os_id(core, thread)).collect();
    let message = "the kernel numbers the CPUs otherwise than `bind` assumes";
    let finding = Finding::warning(Code::CpuNumbering, message)
        .declared(cores.span, format!("no `os-ids=`, so core {core} has {}", assumed.named("CPU")))
        .observed(seen.cpus.named("CPU"));
    Some(finding.help("copy `threads=` and `os-ids=` from `topoc import hwloc`"))
}

/// `bind` takes the regions of a level to be equal runs of cores.
fn unequal_regions(cpu: &Cpu, hardware: &Hardware) -> Option<Finding> {
    let cores = cpu.cores?.value;
    [Level::Package, Level::Numa, Level::L3].into_iter().find_map(|level| {
        let regions = cpu.regions(level).filter(|count| cores.is_multiple_of(count.value))?;
        let (core, assumed) = hardware.first_core_out_of_step(level)?;
        let (noun, seen) = (level.noun(), hardware.cores[core as usize].region(level));
        let message = format!("the {noun}s are not the equal runs of cores that `bind` assumes");
        let finding = Finding::warning(Code::CpuNumbering, message)
            .declared(regions.span, format!("core {core} in {noun} {assumed}"))
            .observed(seen.map_or(format!("no {noun}"), |seen| format!("{noun} {seen}")));
        let property = level.property();
        Some(finding.help(format!("look for missing memory modules, or leave out `{property}=`")))
    })
}

/// Some cores have the declared threads, and others do not.
fn uneven(cpu: &Cpu, hardware: &Hardware) -> Option<Finding> {
    let declared = cpu.threads?;
    let cores = (0..).zip(&hardware.cores).filter(|(_, core)| core.cpus.len() < declared.value);
    let short: IdSet = cores.map(|(number, _)| number).collect();
    let finding = Finding::fail(Code::Cpu, "some cores have too few threads (SMT)")
        .declared(declared.span, declared.value)
        .observed(format!("fewer on {}", short.named("core")))
        .help("see /sys/devices/system/cpu/offline; for cores of two kinds, leave `threads=` out");
    (!short.is_empty()).then_some(finding)
}

fn distances(declared: &Spanned<Vec<Vec<u32>>>, hardware: &Hardware) -> Option<Finding> {
    if hardware.hidden_numa {
        return Some(partial(Code::NumaDistances));
    }
    let Some(seen) = &hardware.numa_distances else {
        let finding = unreported(Code::NumaDistances, "NUMA distances");
        return (declared.value.len().max(hardware.numa.len()) > 1).then_some(finding);
    };
    let row = |matrix: &[Vec<u32>], n: usize| matrix.get(n).map_or("none".to_owned(), words::list);
    let domain = (0..seen.len().max(declared.value.len()))
        .find(|&n| seen.get(n) != declared.value.get(n))?;
    let message = format!("the distances from NUMA domain {domain} differ");
    let finding = Finding::fail(Code::NumaDistances, message)
        .declared(declared.span, row(&declared.value, domain))
        .observed(row(seen, domain));
    Some(finding.help("compare the firmware's NUMA settings with those of a good host"))
}
