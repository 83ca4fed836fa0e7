//! The catalog as tables: for people and scripts, and for xpk.

pub mod systems;
pub mod xpk;

use super::Job;
use crate::diagnostic::Diagnostic;
use crate::plan::catalog::{Catalog, Kind};

/// The Kubernetes resource, accelerator label and machine label of each kind of system on GKE.
const GKE_LABELS: [(Kind, [&str; 3]); 3] = [
    (
        Kind::Tpu,
        [
            "google.com/tpu",
            "cloud.google.com/gke-tpu-accelerator",
            "cloud.google.com/gke-tpu-topology",
        ],
    ),
    (
        Kind::Gpu,
        ["nvidia.com/gpu", "cloud.google.com/gke-accelerator", "cloud.google.com/gce-machine-type"],
    ),
    (Kind::Cpu, ["cpu", "", "cloud.google.com/gke-nodepool"]),
];

fn catalog<'a>(job: &Job<'a>) -> Result<&'a Catalog, Diagnostic> {
    let error = || {
        Diagnostic::error(
            "emit::nothing",
            format!("{} needs a system, and none is declared", job.name()),
        )
    };
    Some(job.catalog)
        .filter(|catalog| !catalog.rows.is_empty())
        .ok_or_else(|| error().help("add a `system` node"))
}
