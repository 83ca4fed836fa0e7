//! Which library an estimate assumes, and with which figures.

use super::measured;
use super::request::{Library, Options};
use super::schedule::Reducers;
use crate::diagnostic::{Diagnostic, Sink, words};
use crate::model::{Accelerator, Model, NetworkKind, Overhead, Overheads};
use crate::resolve::presets;
use crate::topology::Topology;

pub fn choose_library<'a>(
    model: &Model,
    accelerators: impl Iterator<Item = &'a Accelerator>,
    options: &Options,
    notes: &Sink,
) -> Library {
    if let Some(library) = options.library.filter(|&library| library != Library::Nccl) {
        return library;
    }
    let names = Vec::from_iter(accelerators.map(|accelerator| &accelerator.name));
    let lacking = names.iter().find(|name| !model.nccl.accelerators.contains_key(**name));
    let (message, help) = match lacking {
        Some(name) => (
            format!("accelerator {} has no figures for NCCL", words::quote(name)),
            how_to_get_figures(name),
        ),
        None if names.is_empty() => {
            ("the ranks are not accelerators".to_owned(), "`--library ideal` says so".to_owned())
        }
        None => return Library::Nccl,
    };
    let note = Diagnostic::note("estimate::ideal", format!("{message}, so the times are ideal"))
        .help(help);
    notes.report(if options.library.is_some() { note.into_warning() } else { note });
    Library::Ideal
}

fn how_to_get_figures(accelerator: &str) -> String {
    let node = format!("\nnccl accelerator {accelerator} ");
    match presets::all().into_iter().find(|(_, text)| text.contains(&node)) {
        Some((preset, _)) => format!("add `use \"{preset}\"`, which has some"),
        None => "borrow some: `use \"std/nvidia\"`, and then `nccl accelerator NAME like=h100`"
            .to_owned(),
    }
}

/// Each of the accelerators has figures. Unlike ones get the worse of each.
pub fn of_nccl<'a>(
    model: &Model,
    topology: &Topology,
    accelerators: impl Iterator<Item = &'a Accelerator>,
) -> Overheads {
    let of_fabric = model.nccl.fabrics.get(&topology.name).cloned().unwrap_or_default();
    let of_network = measured_on(of_fabric.network.unwrap_or_else(|| kind_of_network(topology)));
    let mut worst = Overheads::default();
    for accelerator in accelerators {
        let figures = &model.nccl.accelerators[&accelerator.name];
        let is_measured = figures.network.or(of_fabric.network).is_some();
        let start = if is_measured { of_network } else { Overheads::default() };
        worst = worst.worst(start.with(&figures.overheads));
    }
    worst.with(&of_fabric.overheads)
}

fn measured_on(kind: NetworkKind) -> Overheads {
    use Overhead::*;
    let figures = match kind {
        NetworkKind::Verbs => measured::VERBS,
        NetworkKind::Slingshot => measured::SLINGSHOT,
    };
    let mut overheads = Overheads::default();
    for (overhead, value) in [NicStep, NicSlice, NicPeer, NicEfficiency].into_iter().zip(figures) {
        overheads[overhead] = value;
    }
    overheads
}

/// Slingshot calls itself Ethernet, so the names of its switch and its NICs must tell.
fn kind_of_network(topology: &Topology) -> NetworkKind {
    let mut switches = topology.tiers().iter().filter_map(|tier| tier.model.as_ref());
    let nics = topology.members.active_runs().flat_map(|run| run.nics());
    let mut names = nics.filter_map(|nics| nics.locality.names.as_ref());
    if switches.any(|model| model.name == "rosetta")
        || names.any(|names| names.value.get(0).starts_with("cxi"))
    {
        return NetworkKind::Slingshot;
    }
    NetworkKind::Verbs
}

pub fn reducers<'a>(
    model: &Model,
    topology: &Topology,
    accelerators: impl Iterator<Item = &'a Accelerator>,
    library: Library,
) -> Reducers {
    if library == Library::Simai {
        return Reducers { scale_up: true, fabric: false };
    }
    let reduces = |accelerator: &Accelerator| {
        let borrowed = || model.nccl.accelerators.get(&accelerator.name)?.reduces_in_switch;
        accelerator.reduces_in_switch.or_else(borrowed) == Some(true)
    };
    let of_fabric = model.nccl.fabrics.get(&topology.name);
    Reducers {
        scale_up: accelerators.map(reduces).reduce(|all, next| all && next) == Some(true),
        fabric: of_fabric.is_some_and(|figures| figures.reduces_in_switch == Some(true)),
    }
}
