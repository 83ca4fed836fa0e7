//! `nccl`: the library's overheads on an accelerator or a fabric. Later nodes override earlier
//! ones figure by figure, so the root file has the last word.

use super::library::{Library, undefined};
use super::loader::Module;
use super::reader::Reader;
use super::schema::{Field, Form, NAME, Spec, flag, rate, reference, share, time, word};
use crate::diagnostic::{Diagnostic, words};
use crate::model::{
    Accelerator, Cluster, HostLine, LibraryFigures, NcclFigures, NetworkKind, Overhead,
    OverheadUnit,
};
use crate::units::{Probability, Rate, Time, to_f64};

pub const ACCELERATOR: Spec = Spec {
    meaning: "The overheads of the collective library on one accelerator. A figure \
              that is never stated costs nothing.",
    arguments: &[
        word("kind", &["accelerator"]).is(Form::Name, "What the figures are for.").required(),
        reference("for", "accelerator", "The accelerator.").required(),
    ],
    properties: &[
        &[
            LIKE,
            word("network", NetworkKind::WORDS).is(
                Form::Name,
                "Where it was measured, which a fabric `like` it takes over. With this, the `nic-` figures \
                 that are not stated are those measured on each fabric's own kind of network.",
            ),
        ],
        INSIDE,
        NETWORK,
    ],
    repeats: true,
    ..Spec::new("nccl", "nccl accelerator h100 efficiency=0.85 launch=\"5us\"")
};

pub const FABRIC: Spec = Spec {
    meaning: "The overheads of the collective library on one fabric. They win over the \
              accelerator's.",
    arguments: &[
        word("kind", &["fabric"]).is(Form::Name, "What the figures are for.").required(),
        NAME,
    ],
    properties: &[
        &[
            LIKE,
            word("network", NetworkKind::WORDS)
                .is(
                    Form::Name,
                    "Whose measured `nic-` figures it has. `verbs` is InfiniBand and RoCE.",
                )
                .or("`slingshot` with `rosetta` switches or `cxi` NICs, and else `verbs`"),
            flag("in-switch-reduction", "Whether the fabric's switches can add.").or("`#false`"),
        ],
        NETWORK,
    ],
    repeats: true,
    ..Spec::new("nccl", "nccl fabric backend nic-step=\"15us\"")
};

const LIKE: Field = reference(
    "like",
    "accelerator",
    "An accelerator whose figures it starts from. An accelerator also gets its \
     `in-switch-reduction`.",
);

const INSIDE: &[Field] = &[
    time(Overhead::Launch.word(), "The time to start and end a collective."),
    time(Overhead::Step.word(), "The time of one hop over scale-up links, beyond their latency."),
    time(
        Overhead::SpanningStep.word(),
        "The same in a ring that also crosses the fabric, where that is more.",
    ),
    time(
        Overhead::Slice.word(),
        "The time in which a GPU handles one slice of a pipelined buffer.",
    ),
    share(Overhead::Efficiency.word(), "The share of a scale-up link's rate that carries data."),
    rate(Overhead::CopyRate.word(), "How fast a rank copies its own part of the buffer."),
    share(
        Overhead::TreeEfficiency.word(),
        "The share of a ring's rate that a tree or PAT reaches.",
    ),
    share(
        Overhead::AllToAllEfficiency.word(),
        "The share of a ring's rate that an all-to-all reaches.",
    ),
    share(Overhead::InSwitchEfficiency.word(), "As `efficiency`, while the scale-up switches add."),
    time(
        Overhead::InSwitchStep.word(),
        "The time of a reduction in a scale-up switch. Each hop of the trees \
         above it pays that again.",
    ),
];

const NETWORK: &[Field] = &[
    time(Overhead::NicStep.word(), "The time of one hop through NICs, beyond the links' latency."),
    time(
        Overhead::NicSlice.word(),
        "The time in which a NIC handles one slice of a pipelined buffer.",
    ),
    time(
        Overhead::NicPeer.word(),
        "The time to post the data of one more peer through a NIC, in an all-to-all or PAT.",
    ),
    share(Overhead::NicEfficiency.word(), "The share of a fabric link's rate that carries data."),
];

pub fn read_all(
    modules: &[Module],
    accelerators: &Library<Accelerator>,
    cluster: Option<&Cluster>,
) -> NcclFigures {
    let mut figures = NcclFigures::default();
    for (number, module) in (1..).zip(modules) {
        for reader in module.all("nccl") {
            let stated = read(reader, accelerators, &figures);
            if let Some(accelerator) = accelerators.follow(reader, "for") {
                if number == modules.len() && is_idle(&accelerator.name, module, cluster) {
                    let name = words::quote(&accelerator.name);
                    let message = format!("no host of the cluster has accelerator {name}");
                    let help = "name the one that its systems have, or remove this node";
                    let warning =
                        Diagnostic::warning("estimate::unused", message).at(reader.span());
                    reader.report(warning.help(help));
                }
                figures.accelerators.entry(accelerator.name.clone()).or_default().take_over(stated);
            } else if let Some(name) = reader.text("name") {
                // An imported file may speak of a cluster that the root file replaces.
                let known = cluster.filter(|cluster| cluster.complete && number == modules.len());
                let known = known.map(|cluster| cluster.fabrics.iter().map(|fabric| &fabric.name));
                if let Some(names) = known.filter(|names| names.clone().all(|n| *n != name.value)) {
                    let help = words::suggest(&name.value, names.clone());
                    reader.report(undefined("fabric", &name, names).help(help));
                }
                let mut stated = LibraryFigures {
                    reduces_in_switch: reader.value("in-switch-reduction"),
                    ..stated
                };
                stated.overheads.retain(|overhead, _| overhead.is_of_the_network());
                figures.fabrics.entry(name.value).or_default().take_over(stated);
            }
        }
    }
    figures
}

/// Whether neither the cluster nor a `like=` in the root file uses an accelerator's figures.
fn is_idle(name: &str, root: &Module, cluster: Option<&Cluster>) -> bool {
    let has_it =
        |line: &HostLine| line.system.accelerators.iter().any(|group| group.model.name == name);
    cluster.is_some_and(|cluster| !cluster.hosts.iter().any(has_it))
        && root.all("nccl").all(|node| node.string("like").is_none_or(|like| like != name))
}

fn read(
    reader: Reader,
    accelerators: &Library<Accelerator>,
    so_far: &NcclFigures,
) -> LibraryFigures {
    let mut figures = borrowed(reader, accelerators, so_far).unwrap_or_default();
    for &overhead in Overhead::ALL {
        figures.overheads.extend(amount(reader, overhead).map(|value| (overhead, value)));
    }
    figures.network = reader.choice("network", NetworkKind::BY_WORD).or(figures.network);
    figures
}

/// The figures that `like=` names.
fn borrowed(
    reader: Reader,
    accelerators: &Library<Accelerator>,
    so_far: &NcclFigures,
) -> Option<LibraryFigures> {
    let lender = accelerators.follow(reader, "like")?;
    let Some(figures) = so_far.accelerators.get(&lender.name) else {
        let message =
            format!("no `nccl` node above gives figures for {}", words::quote(&lender.name));
        let help = words::suggest("", so_far.accelerators.keys());
        let error = Diagnostic::error("name::undefined", message).at(reader.text("like")?.span);
        return reader.fail(error.help(help));
    };
    let reduces_in_switch = lender.reduces_in_switch.or(figures.reduces_in_switch);
    Some(LibraryFigures { reduces_in_switch, ..figures.clone() })
}

fn amount(reader: Reader, overhead: Overhead) -> Option<f64> {
    let key = overhead.word();
    match overhead.unit() {
        OverheadUnit::Seconds => reader.value(key).map(Time::seconds),
        OverheadUnit::BytesPerSecond => reader.value(key).map(Rate::bytes_per_second),
        OverheadUnit::Share => {
            let share = reader.get::<Probability>(key)?;
            if share.value.0 == 0.into() {
                let error = share.span.error("value::range", format!("`{key}` cannot be 0"));
                return reader.fail(error.help("give a number above 0 and up to 1"));
            }
            Some(to_f64(share.value.0))
        }
    }
}
