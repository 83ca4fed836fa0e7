//! From nodes to a `Model`: imports, parameters, `when=`, units and references.
//!
//! Each kind of node has a `Spec` beside the function that reads it. A definition with an error is
//! left out of the model, and whatever refers to it is left out in silence.

mod accept;
mod cables;
mod clos;
mod cluster;
mod contents;
mod convert;
mod direct;
mod dragonfly;
mod fault;
mod floor;
mod graph;
mod layout;
mod library;
mod loader;
mod naming;
mod nccl;
mod offering;
mod outputs;
mod parameters;
mod parts;
mod placement;
mod pod;
pub mod presets;
mod prices;
mod reader;
pub mod reference;
mod scale_up;
pub mod schema;
mod scope;
mod shapes;
mod slice;
mod spelling;
mod system;
mod torus;
mod training;
mod version;
mod workload;

use std::path::PathBuf;

pub use convert::FromValue;
pub use loader::{Files, Unit, find};
pub use parameters::constant;

use self::library::{Library, definitions};
use self::loader::Module;
use self::prices::Prices;
use self::reader::Reader;
use self::schema::Spec;
use self::scope::Shared;
use crate::diagnostic::{Diagnostic, Sink, Sources};
use crate::limits::{self, Budget};
use crate::model::{Accelerator, Model, Physical, SwitchModel, System};
use crate::syntax::ParsedTexts;

pub const FILE: Spec = Spec {
    children: &[
        &version::VERSION,
        &loader::USE,
        &parameters::PARAM,
        &parameters::LET,
        &parts::ACCELERATOR,
        &parts::SWITCH,
        &cables::CABLE,
        &cables::MODULE,
        &floor::RACK,
        &floor::FLOOR,
        &prices::PRICE,
        &system::SYSTEM,
        &placement::PLACEMENT,
        &cluster::CLUSTER,
        &fault::FAULT,
        &naming::NAMING,
        &outputs::REQUIRE,
        &outputs::EMIT,
        &accept::ACCEPT,
        &workload::WORKLOAD,
        &training::TRANSFORMER,
        &nccl::ACCELERATOR,
        &nccl::FABRIC,
    ],
    ..Spec::new("", "")
};

/// The nodes whose every fact `verify` answers for.
#[cfg(test)]
pub const VERIFIED_NODES: [&Spec; 3] =
    [&parts::ACCELERATOR, &system::SYSTEM, &placement::PLACEMENT];

/// What surrounds the root file.
pub struct Environment<'a> {
    /// `--set` names and values.
    pub settings: &'a [(String, String)],
    pub search_path: &'a [PathBuf],
    pub files: &'a dyn Files,
    pub parsed: &'a ParsedTexts,
}

/// The definitions that systems and fabrics are built from.
struct Parts {
    accelerators: Library<Accelerator>,
    switches: Library<SwitchModel>,
    /// How many more slice shapes the systems may have.
    slice_budget: Budget,
    /// And how many more directly linked pairs.
    pair_budget: Budget,
    /// And how many more bytes they may inherit.
    inherited_budget: Budget,
}

pub fn resolve(
    root: &Unit,
    environment: &Environment,
    sources: &mut Sources,
    sink: &Sink,
) -> Model {
    let shared = Shared::new(sink);
    let model = read(&loader::load_all(root, environment, sources, &shared)).unwrap_or_default();
    for (span, settings) in shared.influences.take() {
        sources.record_settings(span, settings);
    }
    model
}

fn read(modules: &[Module]) -> Option<Model> {
    let root = modules.last()?;
    let accelerators = definitions(modules, "accelerator");
    let switches = definitions(modules, "switch");
    let systems = definitions(modules, "system");
    let prices = Prices::read(modules);
    prices.check_names("switch", &switches);
    prices.check_names("system", &systems);
    let parts = Parts {
        accelerators: Library::read("accelerator", &accelerators, parts::accelerator),
        switches: Library::read("switch", &switches, |name, r| parts::switch(name, r, &prices)),
        slice_budget: Budget::new(limits::SLICES),
        pair_budget: Budget::new(limits::LISTED as usize),
        inherited_budget: Budget::new(limits::INHERITED_BYTES),
    };
    let systems = Library::read("system", &systems, |name, r| {
        system::read(name, r, &systems, &parts, &prices)
    });
    library::check_dormant_references(modules);

    let chosen = choose_cluster(modules);
    if chosen.is_none()
        && root.scope.is_complete()
        && let Some(fault) = root.all("fault").next()
    {
        let error = fault.span().error("fault::target", "there is no cluster for this fault");
        fault.report(error.help("declare a cluster, or `use` a file that has one"));
    }
    let of_files = modules.iter().flat_map(|module| module.all("require"));
    let requirements = of_files.chain(chosen.iter().flat_map(|cluster| cluster.all("require")));
    let acceptances = modules.iter().flat_map(|module| module.all("accept"));
    let acceptances = acceptances.chain(chosen.iter().flat_map(|cluster| cluster.all("accept")));
    let cluster =
        chosen.and_then(|reader| cluster::read(reader, root.all("fault"), &systems, &parts));
    Some(Model {
        parameters: root.parameters.clone(),
        bindings: root.scope.values(root.scope.bindings.keys().map(String::as_str)),
        systems: systems.items().cloned().collect(),
        switches: parts.switches.items().cloned().collect(),
        physical: physical(modules, chosen, &systems, &prices),
        subjects: placement::subjects(root, cluster.as_ref(), &systems),
        placements: placement::read_all(modules, cluster.as_ref(), &systems),
        nccl: nccl::read_all(modules, &parts.accelerators, cluster.as_ref()),
        cluster,
        requirements: requirements.filter_map(outputs::requirement).collect(),
        cable_prices: cables::link_prices(modules),
        namings: modules.iter().flat_map(|m| m.all("naming")).filter_map(naming::read).collect(),
        workloads: workload::read_all(modules),
        emits: outputs::emits(root),
        acceptances: acceptances.filter_map(accept::read).collect(),
    })
}

fn physical<'a>(
    modules: &'a [Module],
    cluster: Option<Reader<'a>>,
    systems: &Library<System>,
    prices: &Prices,
) -> Physical {
    let defined = ["cable", "module", "rack"].map(|keyword| {
        let found = definitions(modules, keyword);
        prices.check_names(keyword, &found);
        found
    });
    let [cables, transceivers, racks] = &defined;
    let racks = Library::read("rack", racks, |name, reader| floor::rack(name, reader, prices));
    let floor = floor::choose(modules, cluster);
    let mut definitions = defined.iter().flat_map(|by_name| by_name.values());
    Physical {
        cables: cables::types(cables, transceivers, prices),
        floor: floor.and_then(|(reader, _)| floor::read(reader, &racks, systems)),
        is_users: definitions.any(|definition| !definition.is_preset)
            || floor.is_some_and(|(_, is_preset)| !is_preset),
    }
}

/// The root file's cluster, else the only imported one.
fn choose_cluster<'a>(modules: &'a [Module]) -> Option<Reader<'a>> {
    let (root, imports) = modules.split_last()?;
    let mut imported = imports.iter().flat_map(|module| module.all("cluster"));
    match (root.all("cluster").next(), imported.next(), imported.next()) {
        (None, Some(first), Some(second)) => first.fail(
            Diagnostic::error("import::clusters", "more than one cluster is imported")
                .label(second.span(), "this one")
                .label(first.span(), "and this one")
                .help("use only one of them, or declare a cluster in the root file"),
        ),
        (of_root, first, _) => of_root.or(first),
    }
}

/// Whether the first line that is no comment starts with a node that a file can hold.
pub fn starts_a_declaration(text: &str) -> bool {
    let mut rest = text.trim_start();
    for (opening, closing) in [("/*", "*/"), ("//", "\n")].into_iter().cycle() {
        if !rest.starts_with("//") && !rest.starts_with("/*") {
            break;
        }
        if let Some(comment) = rest.strip_prefix(opening) {
            rest = comment.split_once(closing).map_or("", |(_, after)| after).trim_start();
        }
    }
    let word = rest.trim_start_matches("/-").split_whitespace().next();
    FILE.children.iter().any(|node| Some(node.name) == word)
}
