//! `cluster`.

use super::contents::{self, Contents, HOSTS, SLOTS, claim_nics};
use super::library::Library;
use super::reader::Reader;
use super::schema::{NAME, Spec, count};
use super::{Parts, accept, clos, direct, dragonfly, fault, floor, graph, outputs, pod, torus};
use crate::limits;
use crate::model::{Cluster, System};

pub const CLUSTER: Spec = Spec {
    meaning: "The hosts, and the fabrics that join them.",
    arguments: &[NAME],
    children: &[
        &HOSTS,
        &SLOTS,
        &clos::FABRIC,
        &torus::FABRIC,
        &dragonfly::FABRIC,
        &graph::FABRIC,
        &direct::HYPERX,
        &direct::SLIMFLY,
        &POD,
        &floor::FLOOR,
        &fault::FAULT,
        &outputs::REQUIRE,
        &accept::ACCEPT,
    ],
    ..Spec::new("cluster", "cluster pod { hosts hgx count=32; }")
};

const POD: Spec = Spec {
    meaning: "A part of a cluster that has fabrics of its own.",
    arguments: &[NAME],
    properties: &[&[
        count("count", "How many copies there are.").or("One, whose name gets no number")
    ]],
    children: &[
        &HOSTS,
        &SLOTS,
        &clos::FABRIC,
        &torus::FABRIC,
        &dragonfly::FABRIC,
        &graph::FABRIC,
        &direct::HYPERX,
        &direct::SLIMFLY,
    ],
    repeats: true,
    ..Spec::new("pod", "pod hall count=2 { hosts hgx count=32; }")
};

/// The cluster, if its hosts are sound. It keeps the fabrics that are, so that they get checked.
/// `faults` are those that stand outside it, in the root file.
pub fn read<'a>(
    reader: Reader<'a>,
    faults: impl Iterator<Item = Reader<'a>>,
    systems: &Library<System>,
    parts: &Parts,
) -> Option<Cluster> {
    let name = reader.name("name");
    for (keyword, limit) in [("hosts", limits::HOST_LINES), ("fabric", limits::FABRICS)] {
        if let Some(excess) = reader.all(keyword).nth(limit) {
            let message = format!("a cluster has at most {limit} `{keyword}` nodes");
            let error = excess.span().error("limit::count", message);
            return reader.fail(error.help("merge some of them"));
        }
    }
    let Contents { hosts, mut fabrics } = match reader.child("pod") {
        Some(_) => pod::read_all(reader, systems, parts)?,
        None => contents::read(reader, 1, &[], systems, parts)?,
    };
    claim_nics(&mut fabrics, &[]);
    let faults = reader.all("fault").chain(faults).flat_map(fault::read).collect();
    let complete = reader.sound().is_some();
    Some(Cluster { name: name?.value, span: reader.span(), hosts, fabrics, faults, complete })
}
