//! `systems-yaml`, `systems-markdown` and `systems-csv`.

use serde::Serialize;

use super::{GKE_LABELS, catalog};
use crate::emit::{Emitter, File, csv, markdown_table, yaml};
use crate::plan::catalog::{Catalog, Kind, Row};

pub const YAML: Emitter = Emitter {
    name: "systems-yaml",
    options: &[],
    by_default: false,
    prepare: |job| {
        let document = serde_json::json!({"schema": 1, "systems": Record::all(catalog(job)?)});
        Ok(File::text("systems.yaml", yaml(&document)).into())
    },
};

pub const MARKDOWN: Emitter = Emitter {
    name: "systems-markdown",
    options: &[],
    by_default: true,
    prepare: |job| {
        let rows = Record::all(catalog(job)?).into_iter().map(|record| record.cells());
        Ok(File::text("systems.md", markdown_table(&Record::COLUMNS, rows)).into())
    },
};

pub const CSV: Emitter = Emitter {
    name: "systems-csv",
    options: &[],
    by_default: false,
    prepare: |job| {
        let records = Record::all(catalog(job)?);
        Ok(File::new("systems.csv", move |out| {
            let header = records[0].fields().into_iter().map(|field| field.0).collect::<Vec<_>>();
            let rows = records
                .iter()
                .map(|record| record.fields().into_iter().map(|field| field.1).collect());
            csv(out, std::iter::once(header).chain(rows))
        })
        .into())
    },
};

/// One name of the catalog, with what it stands for.
#[derive(Serialize, PartialEq)]
pub struct Record {
    pub name: String,
    pub alias_of: Option<String>,
    pub system: String,
    pub kind: Kind,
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

    fn new(name: &str, row: &Row) -> Self {
        let model = row.system.accelerators.as_ref().map(|accelerators| &accelerators.model);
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
            accelerator_memory_bytes: model.and_then(|model| model.memory).map(|size| size.0),
            device_type: row.device_type.clone(),
            gke_accelerator: row.gke().and_then(|gke| gke.accelerator.clone()),
            machine_type: row.machine_type().map(str::to_owned),
            resource_type: row
                .gke()
                .and(GKE_LABELS.iter().find(|labels| labels.0 == row.kind))
                .map(|labels| labels.1[0]),
            sub_slicing: row.has(|slice| slice.sub_slicing),
            super_slicing: row.has(|slice| slice.super_slicing),
            workload_policy: row.gke().is_some() && row.needs_workload_policy(),
        }
    }

    /// The cells under `COLUMNS`.
    pub fn cells(&self) -> Vec<String> {
        let or_dash = |text: &Option<String>| text.clone().unwrap_or("-".to_owned());
        let mut cells = vec![
            self.name.clone(),
            format!("{:?}", self.kind).to_uppercase(),
            or_dash(&self.topology),
        ];
        cells.extend(
            [self.chips, self.hosts.into(), self.chips_per_host.into()].map(|n| n.to_string()),
        );
        cells.extend([&self.machine_type, &self.gke_accelerator, &self.alias_of].map(or_dash));
        cells
    }

    /// Every field's name and text, which is empty where the field does not apply.
    pub fn fields(&self) -> Vec<(String, String)> {
        let serde_json::Value::Object(fields) = serde_json::json!(self) else { return Vec::new() };
        let text = |value| match value {
            serde_json::Value::Null => String::new(),
            serde_json::Value::String(text) => text,
            other => other.to_string(),
        };
        fields.into_iter().map(|(name, value)| (name, text(value))).collect()
    }
}
