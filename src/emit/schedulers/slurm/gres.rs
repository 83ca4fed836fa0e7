//! `slurm-gres`: gres.conf, with a line for each GPU.

use super::{HEADER, gpus, host_lines, note_once, socket_level, sockets};
use crate::diagnostic::{Diagnostic, words};
use crate::emit::{Emitter, File, Job, Output, cannot_hold};
use crate::model::{Accelerators, Level, ScaleUpWiring, System};
use crate::units::{Hostlist, Vendor};

pub const EMITTER: Emitter = Emitter {
    name: "slurm-gres",
    files: &["gres.conf"],
    options: &["sockets", "devices"],
    by_default: false,
    prepare,
};

/// Linux numbers render nodes from here.
const FIRST_RENDER_NODE: u32 = 128;
const MOST_LINKS: u32 = 1023;

fn prepare<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let level = socket_level(job)?;
    let (mut text, mut notes) = (HEADER.to_owned(), Vec::new());
    for (group, hosts) in host_lines(job)? {
        let system = group.system();
        let Some((gpus, kind)) = gpus(system) else { continue };
        for (gpu, file) in (0..).zip(device_files(job, gpus)?) {
            text += &format!("NodeName={hosts} Name=gpu Type={kind} File={file}");
            text.extend(cores(system, gpus, gpu, level).map(|cores| format!(" Cores={cores}")));
            text.extend(links(system, gpu).map(|links| format!(" Links={links}")));
            text += "\n";
        }
        remark(system, gpus, level).into_iter().for_each(|note| note_once(&mut notes, note));
    }
    if text == HEADER {
        let help = "leave this output out: Slurm needs no gres.conf";
        return Err(cannot_hold(job.name(), "no host has GPUs").help(help));
    }
    Ok(Output { files: vec![File::text("gres.conf", text)], notes })
}

fn device_files(job: &Job, gpus: &Accelerators) -> Result<Vec<String>, Diagnostic> {
    let count = gpus.count.value;
    let Some(list) = job.option("devices") else {
        let file = |gpu| match gpus.locality.vendor.map(|vendor| vendor.value) {
            Some(Vendor::Amd | Vendor::Intel) => {
                format!("/dev/dri/renderD{}", FIRST_RENDER_NODE + gpu)
            }
            Some(Vendor::Nvidia) | None => format!("/dev/nvidia{gpu}"),
        };
        return Ok((0..count).map(file).collect());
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
        let help =
            format!("list {count} paths of letters, digits and `/-_.`, like /dev/nvidia[0-7]");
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
fn links(system: &System, gpu: u32) -> Option<String> {
    let scale_up = system.scale_up.as_ref().filter(|scale_up| scale_up.hosts.value == 1)?;
    let ScaleUpWiring::Direct(edges) = &scale_up.wiring else { return None };
    let mut row = vec!["0".to_owned(); system.accelerator_count() as usize];
    for edge in edges.iter().filter(|edge| edge.from == gpu || edge.to == gpu) {
        row[(edge.from + edge.to - gpu) as usize] = edge.count.min(MOST_LINKS).to_string();
    }
    row[gpu as usize] = "-1".to_owned();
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
