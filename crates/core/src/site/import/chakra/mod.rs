//! Chakra traces, for `--workload-file`.

mod groups;
mod meetings;
mod nodes;
mod order;
mod refusal;

use groups::NamedGroups;

use crate::diagnostic::Diagnostic;
use crate::limits::{self, Budget};
use crate::model::Traces;

/// Takes the file of each rank in turn, so that only one is in memory.
pub struct Reader {
    prefix: String,
    groups: NamedGroups,
    traces: Traces,
    budget: Budget,
}

impl Reader {
    /// `groups` is the text of `PREFIX.json`, if there is one.
    pub fn new(prefix: &str, ranks: u32, groups: Option<&str>) -> Result<Self, Diagnostic> {
        Ok(Self {
            prefix: prefix.to_owned(),
            groups: NamedGroups::new(prefix, ranks, groups)?,
            traces: Traces::default(),
            budget: Budget::new(limits::TRACE_ITEMS),
        })
    }

    /// Checks that the ranks agree with each other, and can finish.
    pub fn finish(self) -> Result<Traces, Diagnostic> {
        let mut traces = self.traces;
        let used = self.groups.into_used();
        let meetings = meetings::find(&self.prefix, &mut traces, used)?;
        order::fix(&self.prefix, &mut traces, &meetings)?;
        Ok(traces)
    }
}
