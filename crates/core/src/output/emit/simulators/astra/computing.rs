//! How long the computing in a user's traces takes: as measured, or by ASTRA-sim's roofline.

use super::system::memory_bandwidth;
use crate::chakra::{self, Attribute, Node, Value};
use crate::diagnostic::Diagnostic;
use crate::emit::Job;
use crate::model::{Action, Computing, Processor, Traces};

pub const OPTION: &str = "tflops";
/// ASTRA-sim rounds a time down to nanoseconds, and aborts if a rank's first node then takes none.
const LEAST_NANOSECONDS: u64 = 2;

/// The rate with which the roofline times every node of an accelerator, if it does.
pub fn tflops(
    job: &Job,
    traces: &Traces,
    notes: &mut Vec<Diagnostic>,
) -> Result<Option<u32>, Diagnostic> {
    let (mut is_any_counted, mut is_any_untimed) = (false, false);
    for action in traces.actions() {
        if let Action::Compute(work) = action
            && work.processor == Processor::Accelerator
            && (work.operations > 0 || work.memory_bytes > 0)
        {
            is_any_counted = true;
            is_any_untimed |= work.microseconds == 0;
        }
    }
    let tflops = job.number(OPTION, 1..=1_000_000)?;
    if tflops.is_some() && !is_any_counted {
        return Err(job.bad_option(OPTION, "these traces count no operations; leave it out"));
    }
    if tflops.is_none() && is_any_untimed {
        let message = "the traces count operations and give no times, so computing takes none";
        let help = "give the rate of one accelerator, as in `--option tflops=989`";
        notes.push(job.warning("emit::dropped", message).help(help));
    }
    if tflops.is_some() && memory_bandwidth(job.topology()?).is_none() {
        let message = "the bytes that computing reads and writes take no time";
        let help = "give the accelerator a `memory-bandwidth=` to count them";
        notes.push(job.warning("emit::dropped", message).help(help));
    }
    Ok(tflops)
}

pub fn describe(work: Computing, tflops: Option<u32>, node: &mut Node) {
    node.kind = chakra::COMPUTE_NODE;
    node.microseconds = work.microseconds;
    node.attributes
        .push(Attribute::new("is_cpu_op", Value::Flag(work.processor == Processor::Cpu)));
    if work.processor == Processor::Network {
        node.kind = chakra::COLLECTIVE_NODE;
        node.attributes.push(Attribute::number("comm_type", chakra::BROADCAST));
        node.attributes.push(Attribute::number("comm_size", 0));
    } else if work.processor == Processor::Accelerator
        && let Some(tflops) = tflops
    {
        let in_a_nanosecond = 1000 * u64::from(tflops);
        // The roofline knows no measured time, so that becomes the operations that take as long.
        let (operations, bytes) = if work.operations == 0 && work.microseconds > 0 {
            (work.microseconds.saturating_mul(1000 * in_a_nanosecond), 1)
        } else {
            (work.operations.max(LEAST_NANOSECONDS * in_a_nanosecond), work.memory_bytes.max(1))
        };
        node.attributes.push(Attribute::new("num_ops", Value::Uint64(operations)));
        node.attributes.push(Attribute::new("tensor_size", Value::Uint64(bytes)));
    }
}
