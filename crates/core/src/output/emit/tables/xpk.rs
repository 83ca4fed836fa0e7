//! `xpk-json` and `xpk-python`: rows with the fields of xpk's `SystemCharacteristics`.

use serde_json::{Map, Value, json};

use super::catalog;
use crate::analyze::records::GKE_LABELS;
use crate::diagnostic::{Diagnostic, words};
use crate::emit::{Emitter, File, Job, Output};
use crate::model::{Gke, GpuDirect};
use crate::plan::catalog::{Row, SystemKind};

pub const JSON: Emitter = Emitter {
    name: "xpk-json",
    files: &["xpk-systems.json"],
    options: &["version"],
    prepare: |job| {
        let (rows, notes) = rows(job)?;
        let labels = GKE_LABELS.iter().map(|(kind, [resource, accelerator, machine])| {
            let labels = json!({"resource_type": resource, "accelerator_label": accelerator, "machine_label": machine});
            (format!("{kind:?}").to_uppercase(), labels)
        });
        let mut tables = Map::new();
        let labels = Value::Object(labels.collect());
        tables.insert("AcceleratorTypeToAcceleratorCharacteristics".to_owned(), labels);
        tables.insert("UserFacingNameToSystemCharacteristics".to_owned(), Value::Object(rows));
        Ok(Output::new(vec![File::json("xpk-systems.json", tables)], notes))
    },
};

pub const PYTHON: Emitter = Emitter {
    name: "xpk-python",
    files: &["xpk_overlay.py"],
    options: &["version"],
    prepare: |job| {
        let (rows, notes) = rows(job)?;
        let line = |(name, row)| format!("    {}: {},\n", json!(name), python(row));
        let lines: String = rows.iter().map(line).collect();
        let module = include_str!("overlay.py").replacen("= {}", &format!("= {{\n{lines}}}"), 1);
        Ok(Output::new(vec![File::text("xpk_overlay.py", module)], notes))
    },
};

/// The fields that xpk 0.14 does not have.
const LATER_FIELDS: [&str; 6] = [
    "supports_super_slicing",
    "supports_accelerator_network_profile",
    "docker_platform",
    "gpu_config",
    "parallel_containers",
    "pathways_tpu_version",
];

fn rows(job: &Job) -> Result<(Map<String, Value>, Vec<Diagnostic>), Diagnostic> {
    let versions = [("1.16.0", false), ("1.16", false), ("0.14.0", true), ("0.14", true)];
    let is_early = job.choice("version", &versions)?;
    let (mut rows, mut left_out) = (Map::new(), indexmap::IndexSet::new());
    for (name, row) in &catalog(job)?.rows {
        let gke = if row.kind == SystemKind::Other { None } else { row.gke() };
        let Some(gke) = gke else {
            left_out.insert(&row.system.name);
            continue;
        };
        let lacking = match row.kind {
            SystemKind::Cpu if row.chips_per_host == 0 => Some("vcpus"),
            SystemKind::Gpu | SystemKind::Tpu if gke.accelerator.is_none() => Some("accelerator"),
            _ => None,
        };
        if let Some(key) = lacking {
            let reason = format!("the `gke` node of {} lacks `{key}=`", row.system.name);
            return Err(job.cannot_hold(&reason, "add it").at(row.system.span));
        }
        let mut fields = fields(row, gke);
        if let (Value::Object(fields), true) = (&mut fields, is_early) {
            fields.retain(|name, _| !LATER_FIELDS.contains(&name.as_str()));
        }
        rows.insert(name.clone(), fields);
    }
    let reason = "xpk drives only GKE, with GPU, TPU and CPU systems";
    if rows.is_empty() {
        return Err(job.cannot_hold(reason, "give a system `gke accelerator=... machine-type=...`"));
    }
    let note =
        job.note("emit::dropped", format!("leaves out {}: {reason}", words::list(&left_out)));
    Ok((rows, if left_out.is_empty() { Vec::new() } else { vec![note] }))
}

fn fields(row: &Row, gke: &Gke) -> Value {
    let gpu_direct = gke.gpu_direct.unwrap_or(GpuDirect::Fastrak);
    let decorator = format!("{}_decorator.decorate_jobset", gpu_direct.word());
    let gpu_config = json!({
        "requires_topology": gke.gpu_direct.is_some(),
        "gpu_direct_name": gpu_direct.word(),
        "nccl_installer": gke.nccl_installer,
        "jobset_decorator_fn": (gpu_direct != GpuDirect::Fastrak).then_some(decorator),
    });
    json!({
        "topology": row.topology().as_deref().unwrap_or("N/A"),
        "vms_per_slice": row.hosts,
        "gke_accelerator": gke.accelerator.as_deref().unwrap_or("N/A"),
        "gce_machine_type": row.machine_type(),
        "chips_per_vm": row.chips_per_host,
        "accelerator_type": row.kind,
        "device_type": row.device_type,
        "supports_sub_slicing": row.has(|slice| slice.sub_slicing),
        "supports_super_slicing": row.has(|slice| slice.super_slicing),
        "supports_accelerator_network_profile": gke.network_profile,
        "docker_platform": if gke.is_arm { "ARM" } else { "AMD" },
        "requires_workload_policy": row.needs_workload_policy(),
        "gpu_config": (row.kind == SystemKind::Gpu).then_some(gpu_config),
        "parallel_containers": row.slice.as_ref().map_or(1, |slice| slice.parallel_containers),
        "pathways_tpu_version": gke.pathways,
    })
}

/// A Python literal. JSON's strings and numbers are Python's too.
fn python(value: &Value) -> String {
    match value {
        Value::Null => "None".to_owned(),
        Value::Bool(true) => "True".to_owned(),
        Value::Bool(false) => "False".to_owned(),
        Value::Object(fields) => {
            let fields =
                fields.iter().map(|(name, value)| format!("{}: {}", json!(name), python(value)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}
