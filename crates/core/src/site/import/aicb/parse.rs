//! Reads and checks an AICB file: a header, the number of layers, and a line for each.
//!
//! ```text
//! HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: 8 ep: 1 pp: 1 all_gpus: 32
//! 1
//! attention -1  750000 ALLREDUCE 1024  750000 ALLREDUCE 1024  750000 REDUCESCATTER 4096  100
//! ```
//!
//! After its name and an unused number, a layer has the nanoseconds, the collective and the bytes of
//! its forward pass, its input gradient and its weight gradient, and then the time of its update.

use indexmap::IndexMap;

use crate::diagnostic::{Diagnostic, FileId, Span, words};
use crate::limits;
use crate::model::{Collective, Iteration, Layer, Pass, Pipeline, WorkloadStep};
use crate::units::{Size, exact_size};

const TRANSFORMERS: [&str; 2] = ["HYBRID_TRANSFORMER_FWD_IN_BCKWD", "HYBRID_TRANSFORMER"];
/// Policies without groups, whose collectives take all the ranks.
const UNGROUPED: [&str; 2] = ["MICRO", "DATA"];
/// Collectives that SimAI passes over, and that a `workload` has no step for.
const UNSIMULATED: [&str; 2] = ["BROADCAST", "REDUCE"];
const FIELDS: usize = 12;
/// More words than any line has.
const MOST_WORDS: usize = 256;
/// The largest number in a file. Up to here a float is exact.
const LARGEST: f64 = (1u64 << 53) as f64;

struct Line<'a> {
    span: Span,
    text: &'a str,
}

/// The collectives of one kind that are not taken as they stand.
#[derive(Default)]
struct Tally {
    count: u64,
    bytes: u64,
}

#[derive(Default)]
struct Reader {
    tensor: u32,
    expert: u32,
    pipeline: Pipeline,
    ranks: Option<u32>,
    /// By what became of them.
    exceptions: IndexMap<String, Tally>,
    remarks: Vec<String>,
}

impl Line<'_> {
    fn error(&self, message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
        Diagnostic::error("import::aicb", message).at(self.span).help(help)
    }

    fn too_many(&self, count: u32, what: &str, limit: u32) -> Diagnostic {
        let error = Diagnostic::error("limit::count", format!("the file has {count} {what}"));
        error.at(self.span).help(format!("the limit is {limit}; write it for fewer micro-batches"))
    }

    /// AICB prints some whole numbers as floats.
    fn number(&self, what: &str, word: &str) -> Result<u64, Diagnostic> {
        match word.parse::<f64>() {
            Ok(number) if (0.0..=LARGEST).contains(&number) => Ok(number.round() as u64),
            _ => Err(self.error(
                format!("{what} cannot be {}", words::quote(word)),
                "write a number that is not negative, without a unit or separators",
            )),
        }
    }

    fn count(&self, what: &str, word: &str) -> Result<u32, Diagnostic> {
        word.parse().ok().filter(|&count| count > 0).ok_or_else(|| {
            let message = format!("{what} cannot be {}", words::quote(word));
            self.error(message, "write a whole number from 1")
        })
    }
}

pub fn parse(file: FileId, text: &str) -> Result<Iteration, Diagnostic> {
    let mut end = 0;
    let lines = text.split_inclusive(['\n', '\r']).map(|text| {
        let start = end;
        end += text.len();
        Line { span: Span::new(file, start..start + text.trim_end().len()), text: text.trim() }
    });
    let mut lines = lines.filter(|line| !line.text.is_empty());
    let header = lines.next().unwrap_or(Line { span: Span::new(file, 0..0), text: "" });
    let mut reader = Reader::new(&header)?;
    let second = lines.next().ok_or_else(|| {
        header.error("the file ends after its header", "it is cut off; copy it again")
    })?;
    let declared = second.count("the number of layers", second.text)?;
    if declared > limits::LAYERS {
        return Err(second.too_many(declared, "layers", limits::LAYERS));
    }

    let mut layers = Vec::new();
    for line in lines {
        if layers.len() == declared as usize {
            let message = format!("this follows the last of {}", words::count(declared, "layer"));
            return Err(line.error(message, "remove it, or correct the number after the header"));
        }
        layers.push(reader.layer(&line)?);
    }
    if layers.len() < declared as usize {
        let message = format!("the file has {} of its {declared} layers", layers.len());
        return Err(second.error(message, "it is cut off; copy it again, or correct this number"));
    }
    let iteration = reader.finish(layers);
    let total: u32 = iteration.steps().iter().map(|step| step.repeat).sum();
    if total == 0 {
        let message = "no collective of this file moves data between ranks";
        return Err(header.error(message, "check the sizes of the groups"));
    }
    if total > limits::COLLECTIVES {
        return Err(header.too_many(total, "collectives", limits::COLLECTIVES));
    }
    Ok(iteration)
}

impl Reader {
    fn new(header: &Line) -> Result<Self, Diagnostic> {
        let is_gap = |c: char| c.is_whitespace() || c == ':';
        let mut tokens = header.text.split(is_gap).filter(|word| !word.is_empty()).take(MOST_WORDS);
        let policy = tokens.next().unwrap_or_default();
        if !TRANSFORMERS.contains(&policy) && !UNGROUPED.contains(&policy) {
            let policies = words::list(TRANSFORMERS.iter().chain(&UNGROUPED));
            let help = format!("an AICB file for SimAI starts with one of: {policies}");
            return Err(header.error("this is not the header of an AICB workload", help));
        }
        let mut reader = Self { tensor: 1, expert: 1, ..Self::default() };
        let mut keys = Vec::new();
        while let Some(key) = tokens.next() {
            if keys.contains(&key) {
                let message = format!("the header has {} twice", words::quote(key));
                return Err(header.error(message, "keep the one that is meant"));
            }
            keys.push(key);
            reader.set(header, key, tokens.next().unwrap_or_default())?;
        }
        if TRANSFORMERS.contains(&policy) && !keys.contains(&"model_parallel_NPU_group") {
            let help = "add the size of a tensor-parallel group, as `model_parallel_NPU_group: 8`";
            return Err(header.error("the header does not say how the ranks are grouped", help));
        }
        reader.check_groups(header)?;
        Ok(reader)
    }

    fn set(&mut self, header: &Line, key: &str, value: &str) -> Result<(), Diagnostic> {
        let what = words::quote(key);
        match key {
            "model_parallel_NPU_group" => self.tensor = header.count(&what, value)?,
            "ep" => self.expert = header.count(&what, value)?,
            "pp" => self.pipeline.stages = header.count(&what, value)?,
            "vpp" => self.pipeline.virtual_stages = header.count(&what, value)?,
            "ga" => self.pipeline.micro_batches = header.count(&what, value)?,
            "pp_comm" => self.pipeline.message_bytes = header.number(&what, value)?,
            "all_gpus" => self.ranks = Some(header.count(&what, value)?),
            "checkpoints" | "checkpoint_initiates" => {
                if header.number(&what, value)? > 0 {
                    let help = "write each repeated pass as a layer, as AICB does, and put 0 here";
                    return Err(header.error("topoc does not follow checkpoints", help));
                }
            }
            _ => self.remarks.push(format!("Left out: {what} of the header.")),
        }
        Ok(())
    }

    fn check_groups(&self, header: &Line) -> Result<(), Diagnostic> {
        let Self { tensor, expert, pipeline: Pipeline { stages, .. }, .. } = *self;
        if stages > 1 && self.ranks.is_none() {
            let message = "with a pipeline, the size of a data-parallel group is not known";
            return Err(header.error(message, "add the ranks of the job, as `all_gpus: 64`"));
        }
        let least = tensor.checked_mul(expert).and_then(|both| both.checked_mul(stages));
        if least.is_none_or(|least| !self.ranks.unwrap_or(least).is_multiple_of(least)) {
            let message = format!(
                "{tensor} tensor-parallel ranks, {expert} for experts and {stages} for the \
                 pipeline do not divide the job"
            );
            return Err(header.error(message, "`all_gpus` must be a multiple of their product"));
        }
        Ok(())
    }

    fn layer(&mut self, line: &Line) -> Result<Layer, Diagnostic> {
        let fields: Vec<&str> = line.text.split_whitespace().take(MOST_WORDS).collect();
        if fields.len() != FIELDS {
            let message =
                format!("a layer has {FIELDS} fields, and this line has {}", fields.len());
            let help = "give a name, -1, three times `nanoseconds collective bytes`, and the \
                        nanoseconds of the update";
            return Err(line.error(message, help));
        }
        Ok(Layer {
            name: fields[0].to_owned(),
            forward: self.pass(line, &fields[2..5], false)?,
            input_gradient: self.pass(line, &fields[5..8], false)?,
            weight_gradient: self.pass(line, &fields[8..11], true)?,
            update_ns: line.number("a time", fields[11])?,
        })
    }

    fn pass(
        &mut self,
        line: &Line,
        fields: &[&str],
        is_of_weights: bool,
    ) -> Result<Pass, Diagnostic> {
        let idle = Pass { compute_ns: line.number("a time", fields[0])?, step: None };
        let (word, bytes) = (fields[1], line.number("a size", fields[2])?);
        if bytes > limits::COLLECTIVE_BYTES {
            let help = format!("the limit is {}", exact_size(limits::COLLECTIVE_BYTES));
            return Err(line.error(format!("a collective cannot have {bytes} bytes"), help));
        }
        if word == "NONE" {
            return Ok(idle);
        }
        let (name, suffix) = word.split_once('_').unwrap_or((word, ""));
        if UNSIMULATED.contains(&name) {
            self.tally(format!("Left out, as in SimAI: {name}"), bytes);
            return Ok(idle);
        }
        let unknown = || {
            let names = words::list(Collective::SIMULATED.iter().map(|known| known.aicb_word()));
            let help = format!("write NONE or one of: {names}; `_EP` or `_DP_EP` may follow");
            line.error(format!("there is no collective {}", words::quote(word)), help)
        };
        let known = Collective::SIMULATED.iter().find(|collective| collective.aicb_word() == name);
        let collective = *known.ok_or_else(unknown)?;
        // The groups follow Megatron's order of ranks: tensor, expert, data, pipeline.
        let rest_of_a_stage = |stride| self.ranks.map(|all| all / self.pipeline.stages / stride);
        let (group, stride) = match suffix {
            "" if !is_of_weights && self.tensor > 1 => (Some(self.tensor), 1),
            "" => (rest_of_a_stage(self.tensor), self.tensor),
            "EP" => (Some(self.expert), self.tensor),
            "DP_EP" => (rest_of_a_stage(self.tensor * self.expert), self.tensor * self.expert),
            _ => return Err(unknown()),
        };
        if bytes == 0 || group == Some(1) {
            self.tally(format!("Left out, as it has no bytes or a single rank: {word}"), bytes);
            return Ok(idle);
        }
        // DeepSpeed's ZeRO gathers the parameters in these passes.
        if suffix.is_empty() && !is_of_weights && self.tensor == 1 {
            self.tally(format!("Taken as data-parallel, for want of tensor groups: {word}"), bytes);
        }
        let step =
            WorkloadStep { span: None, collective, size: Size(bytes), group, stride, repeat: 1 };
        Ok(Pass { step: Some(step), ..idle })
    }

    fn tally(&mut self, fate: String, bytes: u64) {
        let tally = self.exceptions.entry(fate).or_default();
        tally.count += 1;
        tally.bytes += bytes;
    }

    fn finish(self, layers: Vec<Layer>) -> Iteration {
        let Self { pipeline, ranks, exceptions, mut remarks, .. } = self;
        if pipeline.stages > 1 {
            let stages = pipeline.stages;
            remarks.push(format!("Left out: the messages and the waits between {stages} stages."));
        }
        for (fate, Tally { count, bytes }) in exceptions {
            let times = words::count(count, "time");
            remarks.push(format!("{fate}, {times} with {bytes} bytes in all."));
        }
        Iteration { pipeline, ranks, layers, remarks }
    }
}
