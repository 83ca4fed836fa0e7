//! `placement`: where ranks belong, and which systems a file is about.

use std::sync::Arc;

use super::library::{Library, definitions};
use super::loader::Module;
use super::reader::Reader;
use super::schema::{Field, Form, NAME, Spec, count, flag, name, reference, word};
use crate::model::{Cluster, Code, Level, NicRule, Origin, Placement, Share, System, Threads};

const LEVELS: &[&str] = &["l3", "numa", "package"];
const COUNT: Field = count("count", "How many.").required();

const EXCLUSIVE: Field =
    flag("exclusive", "Whether it is a failure for two ranks to share one.").or("It is a warning");

pub const PLACEMENT: Spec = Spec {
    meaning: "Where a job's ranks run on a host. `verify` checks it, and `bind` brings \
              it about.",
    arguments: &[NAME],
    properties: &[&[reference("system", "system", "The system that it is for.")
        .or("The cluster's, or else the file's")
        .label()]],
    children: &[&RANKS, &CORES, &ACCELERATORS, &NIC, &THREADS],
    repeats: true,
    ..Spec::new("placement", "placement one-per-gpu { ranks-per-host 8; }")
};

const RANKS: Spec = Spec {
    meaning: "The ranks on each host.",
    arguments: &[COUNT.checked_by(Code::RankCount)],
    ..Spec::new("ranks-per-host", "ranks-per-host 8")
};

const CORES: Spec = Spec {
    meaning: "The cores of each rank.",
    arguments: &[COUNT.checked_by(Code::CoreCount)],
    properties: &[&[
        word("within", LEVELS)
            .is(Form::Name, "The region that all its cores must share.")
            .or("Any")
            .checked_by(Code::Spanning),
        EXCLUSIVE.checked_by(Code::SharedCores),
    ]],
    ..Spec::new("cores-per-rank", "cores-per-rank 7 within=l3 exclusive=#true")
};

const ACCELERATORS: Spec = Spec {
    meaning: "The accelerators of each rank.",
    arguments: &[COUNT.checked_by(Code::VisibleAccelerators)],
    properties: &[&[
        word("near", LEVELS)
            .is(Form::Name, "The region that they must share with all its cores.")
            .or("Any")
            .checked_by(Code::FarAccelerator),
        EXCLUSIVE.checked_by(Code::SharedAccelerators),
        word("by", &["variable", "local-rank"])
            .is(
                Form::Name,
                "Whether a rank gets them by a variable such as `CUDA_VISIBLE_DEVICES`, \
                 or picks by its local rank.",
            )
            .or("`variable`")
            .checked_by(Code::VisibleAccelerators),
    ]],
    ..Spec::new("accelerators-per-rank", "accelerators-per-rank 1 near=numa exclusive=#true")
};

const NIC: Spec = Spec {
    meaning: "The NIC that each rank uses.",
    arguments: &[name("group", "The group of NICs that it is from.").or("The first").label()],
    properties: &[&[word("near", LEVELS)
        .is(Form::Name, "The region that it must share with the rank.")
        .required()
        .checked_by(Code::FarNic)]],
    ..Spec::new("nic", "nic near=numa")
};

const THREADS: Spec = Spec {
    meaning: "The OpenMP threads of each rank.",
    arguments: &[COUNT.checked_by(Code::Threads)],
    properties: &[&[flag("bound", "Whether each thread must be bound.").checked_by(Code::Threads)]],
    ..Spec::new("threads-per-rank", "threads-per-rank 7 bound=#true")
};

/// The systems that a file is about: its cluster's, else its own, else all that it imports.
pub fn subjects(
    module: &Module,
    cluster: Option<&Cluster>,
    systems: &Library<System>,
) -> Vec<Arc<System>> {
    let in_cluster = |system: &Arc<System>| {
        cluster.is_some_and(|c| c.hosts.iter().any(|line| Arc::ptr_eq(&line.system, system)))
    };
    let local_spans: Vec<_> = module.all("system").map(|reader| reader.span()).collect();
    let remoteness = |system: &Arc<System>| match in_cluster(system) {
        true => 0,
        false => 1 + u8::from(!local_spans.contains(&system.span)),
    };
    let nearest = systems.items().map(remoteness).min();
    systems.items().filter(|system| Some(remoteness(system)) == nearest).cloned().collect()
}

pub fn read_all(
    modules: &[Module],
    cluster: Option<&Cluster>,
    systems: &Library<System>,
) -> Vec<Placement> {
    let read_one = |(name, reader): (String, Reader)| {
        let holds = |module: &Module| module.all("placement").any(|r| r.span() == reader.span());
        let position = modules.iter().position(holds)?;
        let module = &modules[position];
        let is_root = position + 1 == modules.len();
        let origin = match (is_root, module.is_preset) {
            (true, _) => Origin::Root,
            (false, false) => Origin::Import,
            (false, true) => Origin::Preset,
        };
        let meant_for = match reader.node.entry("system") {
            Some(_) => systems.follow(reader, "system").into_iter().collect(),
            None => {
                let has_systems = module.all("system").next().is_some();
                let cluster = if is_root || !has_systems { cluster } else { None };
                subjects(module, cluster, systems)
            }
        };
        read(name, reader, origin, meant_for)
    };
    let defined = definitions(modules, "placement").into_iter();
    defined.map(|(name, definition)| (name, definition.reader)).filter_map(read_one).collect()
}

fn read(
    name: String,
    reader: Reader,
    origin: Origin,
    systems: Vec<Arc<System>>,
) -> Option<Placement> {
    let count = |child: Reader| child.count_up_to("count", crate::limits::CPU_ID);
    let level = |child: Reader, key| {
        child.choice(key, &[("l3", Level::L3), ("numa", Level::Numa), ("package", Level::Package)])
    };
    let share = |node, key| {
        let child = reader.child(node)?;
        let (level, exclusive) = (level(child, key), child.value("exclusive"));
        Some(Share { span: child.span(), count: count(child)?.value, level, exclusive })
    };
    let ways = [("variable", false), ("local-rank", true)];
    let way = |node: Reader| node.choice("by", &ways);
    let mut placement = Placement {
        name,
        span: reader.span(),
        origin,
        systems,
        ranks: reader.child("ranks-per-host").and_then(count),
        cores: share("cores-per-rank", "within"),
        accelerators: share("accelerators-per-rank", "near"),
        by_local_rank: reader.child("accelerators-per-rank").and_then(way).unwrap_or(false),
        nic: reader.child("nic").and_then(|nic| {
            Some(NicRule { span: nic.span(), group: nic.name("group"), near: level(nic, "near")? })
        }),
        threads: reader.child("threads-per-rank").and_then(|child| {
            let bound = child.flag("bound");
            Some(Threads { span: child.span(), count: count(child)?.value, bound })
        }),
    };
    reader.sound()?;
    if reader.children().next().is_none() {
        let error = reader.span().error("schema::missing", "this placement says nothing");
        return reader.fail(error.help(format!("add `{}`", RANKS.example)));
    }
    // In a mixed cluster, a placement of accelerators is not meant for the hosts without any.
    let has_accelerators = |system: &Arc<System>| system.accelerators.is_some();
    if placement.accelerators.is_some() && placement.systems.iter().any(has_accelerators) {
        placement.systems.retain(has_accelerators);
    }
    Some(placement)
}
