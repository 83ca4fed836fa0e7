//! A host's memory.
//!
//! One dead module of 32 is 3.1% of the whole, and firmware and the kernel keep 1 to 3% of what is
//! installed. So the total shows it only against a figure that is net of that, as a draft's is. But it
//! is 6% of its own NUMA domain, which then has less than the others.

use super::cpu::{Numbering, partial, unreported};
use crate::diagnostic::Spanned;
use crate::model::Layout;
use crate::observe::Hardware;
use crate::units::{IdSet, Size};
use crate::verify::finding::{Code, Finding};
use crate::verify::ledger::Checks;

/// In MiB. A figure that is a multiple of this is what is installed, and any other is net.
pub const ROUND: u64 = 32 << 10;
/// What may be lacking of each, in thousandths.
const KEPT_OF_INSTALLED: u64 = 35;
const KEPT_OF_NET: u64 = 20;
/// In MiB. Each domain's size is rounded.
const SLACK: u64 = 512;
/// In MiB. Firmware and a crash kernel take less from the first domain, and a module is more.
const KEPT_OF_A_DOMAIN: u64 = 6 << 10;

const LOOK_FOR_A_MODULE: &str = "look for a failed module in the host's log";

pub fn check(layout: &Layout, hardware: &Hardware, numbering: Numbering, checks: &mut Checks) {
    let is_judged = layout.memory.is_some() && !checks.skip_if(!numbering.cores, Code::Memory);
    let mut findings = Vec::from_iter(if is_judged { total(layout, hardware) } else { None });
    // A host that has just the declared total is as it is meant to be. A figure in GB or TB is no exact
    // one: it is 7 to 9% under the GiB that it stands for, and so about what one dead module leaves.
    let is_as_declared = layout.memory.is_some_and(|declared| {
        let expected = declared.value.0 >> 20;
        !declared.value.0.is_multiple_of(1_000_000_000)
            && hardware.memory_mib().abs_diff(expected) <= expected / 100 + SLACK
    });
    if !findings.iter().any(Finding::has_failed) && !is_as_declared && numbering.numa {
        findings.extend(unlike_domains(hardware));
    }
    if is_judged || !findings.is_empty() {
        checks.record(Code::Memory, findings);
    }
    if let Some(declared) = layout.cpuless_numa {
        checks.record(Code::Memory, cpuless_nodes(declared, hardware));
    }
}

fn total(layout: &Layout, hardware: &Hardware) -> Option<Finding> {
    let declared = layout.memory?;
    let (expected, seen) = (declared.value.0 >> 20, hardware.memory_mib());
    let is_installed = expected.is_multiple_of(ROUND) || expected < ROUND;
    let kept = if is_installed { KEPT_OF_INSTALLED } else { KEPT_OF_NET };
    let finding = if hardware.hidden_numa {
        return Some(partial(Code::Memory));
    } else if seen == 0 {
        unreported(Code::Memory, "its memory")
    } else if seen + SLACK < expected - expected * kept / 1000 {
        Finding::fail(Code::Memory, "memory is missing").help(LOOK_FOR_A_MODULE)
    } else if seen > expected + expected / 10 + SLACK {
        Finding::warning(Code::Memory, "there is more memory than declared")
    } else {
        return None;
    };
    Some(finding.declared(declared.span, declared.value).observed(Size(seen << 20)))
}

/// The NUMA domains that have much less than the largest.
pub fn short_domains(hardware: &Hardware) -> IdSet {
    let sizes = || hardware.numa.iter().map(|domain| u64::from(domain.memory_mib));
    let largest = sizes().max().unwrap_or(0);
    let kept = (largest * KEPT_OF_INSTALLED / 1000).max(KEPT_OF_A_DOMAIN);
    let short =
        (0..).zip(sizes()).filter(|&(_, size)| size + kept < largest && !hardware.hidden_numa);
    short.map(|(domain, _)| domain).collect()
}

fn unlike_domains(hardware: &Hardware) -> Option<Finding> {
    let short = short_domains(hardware);
    let size = |mib: u32| Size(u64::from(mib) << 20);
    let least = short.iter().map(|domain| hardware.numa[domain as usize].memory_mib).min()?;
    let most = hardware.numa.iter().map(|domain| domain.memory_mib).max()?;
    let finding =
        Finding::fail(Code::Memory, format!("memory is missing in {}", short.named("NUMA domain")))
            .observed(format!("{}, where another has {}", size(least), size(most)));
    let total = size(hardware.memory_mib().try_into().unwrap_or(u32::MAX));
    let help = format!("{LOOK_FOR_A_MODULE}; if the host is built so, state `memory \"{total}\"`");
    Some(finding.help(help))
}

fn cpuless_nodes(declared: Spanned<u32>, hardware: &Hardware) -> Option<Finding> {
    if hardware.hidden_numa {
        return Some(partial(Code::Memory));
    }
    let finding = Finding::fail(Code::Memory, "the number of NUMA nodes without CPUs differs")
        .declared(declared.span, declared.value)
        .observed(hardware.cpuless_numa)
        .help("GPU memory appears as such nodes only while its driver is loaded");
    (declared.value != hardware.cpuless_numa).then_some(finding)
}
