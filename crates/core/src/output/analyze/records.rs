//! The catalog as flat records, for tables and for comparing.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use crate::model::GpuDirect;
use crate::plan::catalog::{Catalog, Row, SystemKind};

/// The Kubernetes resource, accelerator label and machine label of each kind of system on GKE.
pub const GKE_LABELS: [(SystemKind, [&str; 3]); 3] = [
    (
        SystemKind::Tpu,
        [
            "google.com/tpu",
            "cloud.google.com/gke-tpu-accelerator",
            "cloud.google.com/gke-tpu-topology",
        ],
    ),
    (
        SystemKind::Gpu,
        ["nvidia.com/gpu", "cloud.google.com/gke-accelerator", "cloud.google.com/gce-machine-type"],
    ),
    (SystemKind::Cpu, ["cpu", "", "cloud.google.com/gke-nodepool"]),
];

/// One name of the catalog, with what it stands for.
#[derive(Serialize)]
pub struct Record {
    pub name: String,
    pub alias_of: Option<String>,
    pub system: String,
    pub kind: SystemKind,
    pub accelerator: Option<String>,
    pub topology: Option<String>,
    pub chips: u64,
    pub hosts: u32,
    pub chips_per_host: u32,
    pub vcpus_per_host: Option<u32>,
    pub accelerator_memory_bytes: Option<u64>,
    pub device_type: String,
    pub gke_accelerator: Option<String>,
    pub machine_type: Option<String>,
    pub resource_type: Option<&'static str>,
    pub sub_slicing: bool,
    pub super_slicing: bool,
    pub workload_policy: bool,
    pub parallel_containers: u32,
    pub platform: Option<&'static str>,
    pub network_profile: bool,
    pub pathways: Option<String>,
    pub gpu_direct: Option<&'static str>,
    pub nccl_installer: Option<String>,
}

impl Record {
    pub const COLUMNS: [&str; 9] = [
        "name",
        "kind",
        "topology",
        "chips",
        "hosts",
        "chips per host",
        "machine type",
        "GKE accelerator",
        "alias of",
    ];

    pub fn all(catalog: &Catalog) -> Vec<Self> {
        catalog.rows.iter().map(|(name, row)| Self::new(name, row)).collect()
    }

    pub fn new(name: &str, row: &Row) -> Self {
        let model = row.system.accelerators.as_ref().map(|accelerators| &accelerators.model);
        let gke = row.gke();
        let labels = GKE_LABELS.iter().find(|(kind, _)| gke.is_some() && *kind == row.kind);
        let chips_per_host = if model.is_some() { row.chips_per_host } else { 0 };
        Self {
            name: name.to_owned(),
            alias_of: (name != row.name).then(|| row.name.clone()),
            system: row.system.name.clone(),
            kind: row.kind,
            accelerator: model.map(|model| model.name.clone()),
            topology: row.topology(),
            chips: u64::from(chips_per_host) * u64::from(row.hosts),
            hosts: row.hosts,
            chips_per_host,
            vcpus_per_host: Some(row.chips_per_host).filter(|&vcpus| model.is_none() && vcpus > 0),
            accelerator_memory_bytes: model.and_then(|model| model.memory).map(|size| size.value.0),
            device_type: row.device_type.clone(),
            gke_accelerator: row.gke().and_then(|gke| gke.accelerator.clone()),
            machine_type: row.machine_type().map(str::to_owned),
            resource_type: labels.map(|(_, [resource, ..])| *resource),
            sub_slicing: row.has(|slice| slice.sub_slicing),
            super_slicing: row.has(|slice| slice.super_slicing),
            workload_policy: row.gke().is_some() && row.needs_workload_policy(),
            parallel_containers: row.slice.as_ref().map_or(1, |slice| slice.parallel_containers),
            platform: row.gke().map(|gke| if gke.is_arm { "arm64" } else { "amd64" }),
            network_profile: row.gke().is_some_and(|gke| gke.network_profile),
            pathways: row.gke().and_then(|gke| gke.pathways.clone()),
            gpu_direct: row.gke().and_then(|gke| gke.gpu_direct).map(GpuDirect::word),
            nccl_installer: row.gke().and_then(|gke| gke.nccl_installer.clone()),
        }
    }

    /// The cells under `COLUMNS`.
    pub fn cells(&self) -> Vec<String> {
        let or_dash = |text: &Option<String>| text.clone().unwrap_or("-".to_owned());
        let mut cells = vec![self.name.clone(), format!("{:?}", self.kind).to_uppercase()];
        cells.push(or_dash(&self.topology));
        let counts = [self.chips, self.hosts.into(), self.chips_per_host.into()];
        cells.extend(counts.map(|count| count.to_string()));
        cells.extend([&self.machine_type, &self.gke_accelerator, &self.alias_of].map(or_dash));
        cells
    }

    pub fn values(&self) -> IndexMap<String, Value> {
        serde_json::from_value(serde_json::json!(self)).expect("a record is an object")
    }

    /// Every field's name and text, which is empty where the field does not apply.
    pub fn fields(&self) -> Vec<(String, String)> {
        let text = |value| match value {
            Value::Null => String::new(),
            Value::String(text) => text,
            other => other.to_string(),
        };
        self.values().into_iter().map(|(name, value)| (name, text(value))).collect()
    }
}
