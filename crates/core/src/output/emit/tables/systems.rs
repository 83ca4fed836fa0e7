//! `systems-yaml`, `systems-markdown` and `systems-csv`.

use super::catalog;
use crate::analyze::records::Record;
use crate::emit::{Emitter, File, csv, markdown_table, yaml};

pub const YAML: Emitter = Emitter {
    name: "systems-yaml",
    files: &["systems.yaml"],
    options: &[],
    prepare: |job| {
        let document = serde_json::json!({"schema": 1, "systems": Record::all(catalog(job)?)});
        Ok(File::text("systems.yaml", yaml(&document)).into())
    },
};

pub const MARKDOWN: Emitter = Emitter {
    name: "systems-markdown",
    files: &["systems.md"],
    options: &[],
    prepare: |job| {
        let rows = Record::all(catalog(job)?).into_iter().map(|record| record.cells());
        Ok(File::text("systems.md", markdown_table(&Record::COLUMNS, rows)).into())
    },
};

pub const CSV: Emitter = Emitter {
    name: "systems-csv",
    files: &["systems.csv"],
    options: &[],
    prepare: |job| {
        let records = Record::all(catalog(job)?);
        Ok(File::new("systems.csv", move |out| {
            let header = records[0].fields().into_iter().map(|field| field.0).collect::<Vec<_>>();
            let row = |record: &Record| record.fields().into_iter().map(|field| field.1).collect();
            csv(out, std::iter::once(header).chain(records.iter().map(row)))
        })
        .into())
    },
};
