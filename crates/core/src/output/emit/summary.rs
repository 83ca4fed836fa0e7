//! `summary`: what `topoc show --format json` prints.

use super::{Emitter, File};
use crate::analyze::summary::Summary;

pub const EMITTER: Emitter = Emitter {
    name: "summary",
    files: &["summary.json"],
    options: &[],
    prepare: |job| Ok(File::json("summary.json", Summary::new(job.model, job.plan()?)).into()),
};
