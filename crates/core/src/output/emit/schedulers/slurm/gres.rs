//! `slurm-gres`: gres.conf, with a line for each GPU.

use super::{HEADER, detected_type, gpus, host_lines, note_once, socket_level, sockets};
use crate::diagnostic::{Diagnostic, words};
use crate::emit::{Emitter, File, Job, Output};
use crate::model::{Accelerator, Accelerators, Level, ScaleUpWiring, System};
use crate::units::{Hostlist, Vendor};

pub const EMITTER: Emitter = Emitter {
    name: "slurm-gres",
    files: &["gres.conf"],
    options: &["sockets", "devices"],
    prepare,
};

/// Linux numbers render nodes from here.
const FIRST_RENDER_NODE: u32 = 128;
/// From the MI300 on, a GPU has a render node for each partition that it could have.
const RENDER_NODES_OF_MI300: u32 = 8;
const MOST_LINKS: u32 = 1023;

fn prepare<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let level = socket_level(job)?;
    let (mut text, mut notes) = (HEADER.to_owned(), Vec::new());
    for (group, hosts) in host_lines(job)? {
        let system = group.system();
        let Some((gpus, kind)) = gpus(system) else { continue };
        if job.option("devices") == Some("auto") {
            text += &format!("NodeName={hosts} AutoDetect={}\n", detector(job, gpus)?);
            if let Some(note) = other_type(system, gpus, &kind) {
                note_once(&mut notes, note);
            }
            continue;
        }
        // Slurm counts GPUs in the order of these lines, and the vendor's variable must agree.
        let (indexes, mut order) = (gpus.vendor_indexes(), Vec::from_iter(0..gpus.count.value));
        order.sort_by_key(|&gpu| indexes[gpu as usize]);
        let files = device_files(job, gpus, &indexes)?;
        for &gpu in &order {
            text += &format!("NodeName={hosts} Name=gpu Type={kind} File={}", files[gpu as usize]);
            text.extend(cores(system, gpus, gpu, level).map(|cores| format!(" Cores={cores}")));
            text.extend(links(system, gpu, &indexes).map(|links| format!(" Links={links}")));
            text.extend(gpus.vendor().map(|vendor| format!(" Flags={}_gpu_env", vendor.word())));
            text += "\n";
        }
        let assumed =
            job.option("devices").is_none().then(|| assumed_files(system, &files, &order));
        let remarks = [remark(system, gpus, level), assumed, missing_vendor(system, gpus)];
        remarks.into_iter().flatten().for_each(|note| note_once(&mut notes, note));
    }
    if text == HEADER {
        let help = "leave this output out: Slurm needs no gres.conf";
        return Err(job.cannot_hold("no host has GPUs", help));
    }
    Ok(Output::new(vec![File::text("gres.conf", text)], notes))
}

fn detector(job: &Job, gpus: &Accelerators) -> Result<&'static str, Diagnostic> {
    match gpus.vendor() {
        Some(Vendor::Nvidia) => Ok("nvml"),
        Some(Vendor::Amd) => Ok("rsmi"),
        Some(Vendor::Intel) => Ok("oneapi"),
        None => Err(job.bad_option("devices", "give the accelerators a `vendor=`")),
    }
}

fn other_type(system: &System, gpus: &Accelerators, usual: &str) -> Option<Diagnostic> {
    let gres = match detected_type(&gpus.model, usual) {
        Some(kind) if kind == usual => return None,
        Some(kind) => format!("gpu:{kind}"),
        None => "gpu".to_owned(),
    };
    let name = words::quote(&system.name);
    let message = format!(
        "with AutoDetect, Slurm would not match the type `{usual}`, so {name} needs `Gres={gres}`"
    );
    let help =
        "build slurm-nodes with `devices=auto` too; the accelerator's `model=` gives the type";
    Some(Diagnostic::note("emit::approximated", message).help(help))
}

fn assumed_files(system: &System, files: &[String], order: &[u32]) -> Diagnostic {
    let [first, last] = [order[0], order[order.len() - 1]].map(|gpu| &files[gpu as usize]);
    let name = words::quote(&system.name);
    let message =
        format!("slurm-gres assumes that the GPUs of {name} are {first} to {last}, in order");
    let help = "Linux promises no order: list the files with `devices=`, or let Slurm find them \
                with `devices=auto`";
    Diagnostic::note("emit::approximated", message).help(help)
}

fn missing_vendor(system: &System, gpus: &Accelerators) -> Option<Diagnostic> {
    let name = words::quote(&system.name);
    let message =
        format!("slurm-gres gives no `Flags=` for {name}, so Slurm sets every vendor's variable");
    let note = Diagnostic::note("emit::dropped", message).help("give the accelerators a `vendor=`");
    gpus.vendor().is_none().then_some(note)
}

fn is_mi300(model: &Accelerator) -> bool {
    let mut ids = model.pci_ids.iter().flat_map(|ids| &ids.value);
    let mut names = model.models.iter().flat_map(|models| &models.value).chain([&model.name]);
    ids.any(|id| id.is_mi300_or_later()) || names.any(|name| name.to_lowercase().contains("mi3"))
}

/// In the declaration's order.
fn device_files(
    job: &Job,
    gpus: &Accelerators,
    indexes: &[u32],
) -> Result<Vec<String>, Diagnostic> {
    let count = gpus.count.value;
    let Some(list) = job.option("devices") else {
        let step = if is_mi300(&gpus.model) { RENDER_NODES_OF_MI300 } else { 1 };
        let file = |gpu: &u32| match gpus.vendor() {
            Some(Vendor::Amd | Vendor::Intel) => {
                format!("/dev/dri/renderD{}", FIRST_RENDER_NODE + step * gpu)
            }
            Some(Vendor::Nvidia) | None => format!("/dev/nvidia{gpu}"),
        };
        return Ok(indexes.iter().map(file).collect());
    };
    let is_path = |file: &String| {
        file.starts_with('/')
            && file.chars().all(|c| c.is_ascii_alphanumeric() || "/-_.".contains(c))
    };
    let list = Hostlist::parse(list).ok().filter(|list| list.len() >= count);
    let files =
        list.map(|list| list.iter().take(count as usize).collect::<indexmap::IndexSet<_>>());
    let files = files.filter(|files| files.len() == count as usize && files.iter().all(is_path));
    files.map(Vec::from_iter).ok_or_else(|| {
        let help = format!(
            "list {count} paths of letters, digits and `/-_.`, like /dev/nvidia[0-7], or `auto`"
        );
        job.bad_option("devices", &help)
    })
}

/// Logical core indices, never threads, and a whole socket of them: Slurm rejects a part of one.
fn cores(system: &System, gpus: &Accelerators, gpu: u32, level: Level) -> Option<String> {
    let (_, each) = sockets(system, level)?;
    let socket = system.layout.cpu.as_ref()?.region_of(&gpus.locality, gpu, level)?;
    Some(format!("{}-{}", socket * each, (socket + 1) * each - 1))
}

/// The links to each GPU of the host, where they run directly and so can differ.
fn links(system: &System, gpu: u32, indexes: &[u32]) -> Option<String> {
    let scale_up = system.scale_up.as_ref().filter(|scale_up| scale_up.hosts.value == 1)?;
    let ScaleUpWiring::Direct(edges) = &scale_up.wiring else { return None };
    let mut row = vec!["0".to_owned(); system.accelerator_count() as usize];
    for edge in edges.iter().filter(|edge| edge.from == gpu || edge.to == gpu) {
        let other = indexes[(edge.from + edge.to - gpu) as usize];
        row[other as usize] = edge.count.min(MOST_LINKS).to_string();
    }
    row[indexes[gpu as usize] as usize] = "-1".to_owned();
    Some(row.join(","))
}

fn remark(system: &System, gpus: &Accelerators, level: Level) -> Option<Diagnostic> {
    let name = words::quote(&system.name);
    if cores(system, gpus, 0, level).is_none() {
        let message =
            format!("slurm-gres gives no `Cores=` for {name}, so any core may serve a GPU");
        let help = format!("declare `cpu {}= cores=`, and the GPUs' `numa=`", level.property());
        return Some(Diagnostic::note("emit::dropped", message).help(help));
    }
    let cpu = system.layout.cpu.as_ref()?;
    let is_finer = gpus.locality.numa.is_some() && cpu.numa?.value > cpu.regions(level)?.value;
    is_finer.then(|| {
        let message =
            format!("slurm-gres widens each GPU of {name} from its NUMA domain to its socket");
        let help =
            "Slurm takes only whole sockets; with `sockets=numa` it counts each domain as one";
        Diagnostic::note("emit::approximated", message).help(help)
    })
}
