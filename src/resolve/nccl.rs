//! `nccl`: the library's overheads on an accelerator or a fabric. Later nodes override earlier
//! ones figure by figure, so the root file has the last word.

use super::library::{Library, undefined};
use super::loader::Module;
use super::reader::Reader;
use super::schema::{Field, NAME, Spec, reference, value, word};
use crate::diagnostic::{Diagnostic, words};
use crate::model::{
    Accelerator, Cluster, HostLine, NcclFigures, Overhead, OverheadUnit, StatedOverheads,
};
use crate::units::{Probability, Rate, Time, to_f64};

pub const ACCELERATOR: Spec = Spec {
    arguments: &[
        word("kind", &["accelerator"]).required(),
        reference("for", "accelerator").required(),
    ],
    properties: &[&[LIKE], INSIDE, NETWORK],
    repeats: true,
    ..Spec::new("nccl", "nccl accelerator h100 efficiency=0.85 launch=\"5us\"")
};

pub const FABRIC: Spec = Spec {
    arguments: &[word("kind", &["fabric"]).required(), NAME],
    properties: &[&[LIKE, value("in-switch-reduction")], NETWORK],
    repeats: true,
    ..Spec::new("nccl", "nccl fabric backend nic-step=\"15us\"")
};

const LIKE: Field = reference("like", "accelerator");

const INSIDE: &[Field] = &[
    value(Overhead::Launch.word()),
    value(Overhead::Step.word()),
    value(Overhead::Slice.word()),
    value(Overhead::Efficiency.word()),
    value(Overhead::CopyRate.word()),
    value(Overhead::TreeEfficiency.word()),
    value(Overhead::AllToAllEfficiency.word()),
    value(Overhead::InSwitchEfficiency.word()),
    value(Overhead::InSwitchStep.word()),
];

const NETWORK: &[Field] = &[
    value(Overhead::NicStep.word()),
    value(Overhead::NicSlice.word()),
    value(Overhead::NicPeer.word()),
    value(Overhead::NicEfficiency.word()),
];

pub fn read_all(
    modules: &[Module],
    accelerators: &Library<Accelerator>,
    cluster: Option<&Cluster>,
) -> NcclFigures {
    let mut figures = NcclFigures::default();
    for (number, module) in (1..).zip(modules) {
        for reader in module.all("nccl") {
            let mut stated = borrowed(reader, accelerators, &figures).unwrap_or_default();
            stated
                .extend(Overhead::ALL.iter().filter_map(|&own| Some((own, amount(reader, own)?))));
            if let Some(accelerator) = accelerators.follow(reader, "for") {
                if number == modules.len() && is_idle(&accelerator.name, module, cluster) {
                    let message = format!(
                        "no host of the cluster has accelerator {}",
                        words::quote(&accelerator.name)
                    );
                    let warning =
                        Diagnostic::warning("estimate::unused", message).at(reader.span());
                    reader.report(
                        warning.help("name the one that its systems have, or remove this node"),
                    );
                }
                figures.accelerators.entry(accelerator.name.clone()).or_default().extend(stated);
            } else if let Some(name) = reader.text("name") {
                // An imported file may speak of a cluster that the root file replaces.
                let known = cluster.filter(|cluster| cluster.complete && number == modules.len());
                let known = known.map(|cluster| cluster.fabrics.iter().map(|fabric| &fabric.name));
                if let Some(names) = known.filter(|names| names.clone().all(|n| *n != name.value)) {
                    let help = words::suggest(&name.value, names.clone());
                    reader.report(undefined("fabric", &name, names).help(help));
                }
                let fabric = figures.fabrics.entry(name.value).or_default();
                fabric
                    .overheads
                    .extend(stated.into_iter().filter(|(own, _)| own.is_of_the_network()));
                fabric.reduces_in_switch =
                    reader.value("in-switch-reduction").unwrap_or(fabric.reduces_in_switch);
            }
        }
    }
    figures
}

/// Whether neither the cluster nor a `like=` in the root file uses an accelerator's figures.
fn is_idle(name: &str, root: &Module, cluster: Option<&Cluster>) -> bool {
    let has_it =
        |line: &HostLine| line.system.accelerators.iter().any(|own| own.model.name == name);
    cluster.is_some_and(|cluster| !cluster.hosts.iter().any(has_it))
        && root.all("nccl").all(|node| node.string("like").is_none_or(|like| like != name))
}

/// The figures that `like=` names.
fn borrowed(
    reader: Reader,
    accelerators: &Library<Accelerator>,
    so_far: &NcclFigures,
) -> Option<StatedOverheads> {
    let (name, span) = (&accelerators.follow(reader, "like")?.name, reader.text("like")?.span);
    so_far.accelerators.get(name).cloned().or_else(|| {
        let message = format!("no `nccl` node above gives figures for {}", words::quote(name));
        let help = words::suggest("", so_far.accelerators.keys());
        reader.fail(Diagnostic::error("name::undefined", message).at(span).help(help))
    })
}

fn amount(reader: Reader, overhead: Overhead) -> Option<f64> {
    let key = overhead.word();
    match overhead.unit() {
        OverheadUnit::Seconds => reader.value(key).map(Time::seconds),
        OverheadUnit::BytesPerSecond => reader.value(key).map(Rate::bytes_per_second),
        OverheadUnit::Share => {
            let share = reader.get::<Probability>(key)?;
            Some(to_f64(share.value.0)).filter(|&share| share > 0.0).or_else(|| {
                let error = Diagnostic::error("value::range", format!("`{key}` cannot be 0"));
                reader.fail(error.at(share.span).help("give a number above 0 and up to 1"))
            })
        }
    }
}
