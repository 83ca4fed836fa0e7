//! What a cluster and a pod both hold: `hosts`, `slots` and fabrics.

use std::sync::Arc;

use super::library::Library;
use super::reader::Reader;
use super::schema::{Spec, count, flag, hostlist, reference, shape};
use super::{Parts, clos, direct, dragonfly, graph, layout, slice, torus};
use crate::model::{Exceptions, Fabric, HostLine, Role, Rules, System, Torus};

pub const HOSTS: Spec = Spec {
    meaning: "Some hosts of one system, in the order in which they are cabled.",
    arguments: &[reference("system", "system", "The kind of host.").required()],
    properties: &[&[
        count("count", "How many there are.").or("As many as `names` or `slice` gives"),
        count(
            "grow-to",
            "The final count. The cluster is planned for it, and today's part is built.",
        )
        .or("`count`"),
        hostlist("names", "Their names.").or("`host0`, `host1`, ..."),
        flag("standby", "Whether they wait on spare ports, cabled but in no job.").or("`#false`"),
        shape(
            "slice",
            "A slice that the system offers. It gives the hosts, and a torus named `ici`.",
        ),
        flag("twist", "Whether that torus is twisted.").or("`#false`"),
    ]],
    repeats: true,
    ..Spec::new("hosts", "hosts hgx count=32 names=\"gpu[01-32]\"")
};

pub const SLOTS: Spec = Spec {
    meaning: "Empty places, like the hosts before them, on the fabric and in a \
              scale-up domain.",
    properties: &[&[count("count", "How many there are.").required()]],
    repeats: true,
    ..Spec::new("slots", "slots count=1")
};

/// The name of the fabric that `slice=` implies.
const SLICE_FABRIC: &str = "ici";

/// What a cluster or a pod holds itself.
pub struct Contents {
    /// Of one copy, but with the names of all.
    pub hosts: Vec<HostLine>,
    pub fabrics: Vec<Fabric>,
}

/// Leaves out the fabrics whose names are `continued`.
pub fn read(
    reader: Reader,
    copies: u32,
    continued: &[String],
    systems: &Library<System>,
    parts: &Parts,
) -> Option<Contents> {
    let mut slice = None;
    let hosts = host_lines(reader, copies, systems, &mut slice);
    reader.require_distinct("fabric", reader.all("fabric").filter_map(|f| f.identifier("name")));
    let lines = hosts.as_deref().unwrap_or_default();
    let not_continued = reader
        .all("fabric")
        .filter(|child| child.string("name").is_none_or(|name| !continued.contains(&name)));
    let mut fabrics: Vec<Fabric> =
        not_continued.filter_map(|child| fabric(child, lines, slice.as_ref(), parts)).collect();
    let shape = |rules: &Torus| rules.shape.as_ref().map(|shape| shape.value.clone());
    let is_slice = |fabric: &Fabric| match (&fabric.rules, &slice) {
        (Rules::Torus(torus), Some(slice)) => shape(torus) == shape(slice),
        _ => false,
    };
    let is_restated = fabrics.iter().any(is_slice);
    if let Some(torus) = slice
        && reader.sound().is_some()
        && !is_restated
    {
        if let Some(other) = fabrics.iter().find(|fabric| fabric.name == SLICE_FABRIC) {
            let message = format!("`{SLICE_FABRIC}` must be a torus or mesh of the slice's shape");
            let help = "leave out its `shape=`, or give the fabric another name";
            return reader.fail(other.span.error("capacity::shape", message).help(help));
        }
        let span = torus.shape.as_ref().map_or(reader.span(), |shape| shape.span);
        fabrics.insert(0, Fabric::new(SLICE_FABRIC, span, Rules::Torus(torus)));
    }
    Some(Contents { hosts: hosts?, fabrics })
}

/// Tells each fabric which NICs the others name, those `beside` them included.
pub fn claim_nics(fabrics: &mut [Fabric], beside: &[String]) {
    let claimed = [&named_nics(fabrics), beside].concat();
    fabrics.iter_mut().for_each(|fabric| fabric.claimed.extend_from_slice(&claimed));
}

pub fn named_nics(fabrics: &[Fabric]) -> Vec<String> {
    fabrics.iter().filter_map(|fabric| Some(fabric.nics.as_ref()?.value.clone())).collect()
}

fn fabric(
    reader: Reader,
    hosts: &[HostLine],
    slice: Option<&Torus>,
    parts: &Parts,
) -> Option<Fabric> {
    let (name, nics) = (reader.identifier("name"), reader.text("nics"));
    let slices = hosts.first().and_then(|line| line.system.offering.slices.as_ref());
    let kind = reader.string("kind")?;
    let exceptions =
        if kind == "clos" { graph::exceptions(reader, parts) } else { Exceptions::default() };
    let rules = match kind.as_str() {
        "clos" => Rules::Clos(clos::read(reader, parts)?),
        "dragonfly" => Rules::Dragonfly(dragonfly::read(reader, parts)?.into()),
        "graph" => Rules::Graph(graph::read(reader, parts)?),
        "hyperx" | "slimfly" => Rules::Direct(direct::read(reader, parts)?),
        _ => Rules::Torus(torus::read(reader, slice, slices.map(|slices| &slices.wrap))?),
    };
    let routing = super::parts::routing(reader);
    reader.sound()?;
    Some(Fabric { nics, exceptions, routing, ..Fabric::new(&name?.value, reader.span(), rules) })
}

fn host_lines(
    cluster: Reader,
    copies: u32,
    systems: &Library<System>,
    slice: &mut Option<Torus>,
) -> Option<Vec<HostLine>> {
    let nodes = || cluster.children().filter(|child| child.is("hosts") || child.is("slots"));
    let declared: Vec<_> =
        cluster.all("hosts").filter_map(|line| hosts(line, copies, systems, slice)).collect();
    let slots: Vec<_> = cluster.all("slots").filter_map(|line| line.get("count")).collect();
    nodes().try_for_each(|line| line.sound())?;

    if cluster.child("pod").is_some() && nodes().next().is_none() {
        return Some(Vec::new());
    }
    let is_active = |line: &&HostLine| line.role == Role::Active && line.count.value > 0;
    let beside_pods = if cluster.child("pod").is_some() { declared.first() } else { None };
    let Some(mut neighbour) = declared.iter().find(is_active).or(beside_pods) else {
        cluster.sound()?;
        let place = cluster.child("hosts").unwrap_or(cluster).span();
        let message = format!("the {} has no hosts", cluster.node.name);
        let error = place.error("schema::missing", message);
        let counts = declared.iter().take(1).map(|line| (line.count.span, String::new()));
        return cluster.fail(error.labels(counts).help(format!("add `{}`", HOSTS.example)));
    };
    let (mut declared, mut slots, mut lines) = (declared.iter(), slots.into_iter(), Vec::new());
    for node in nodes() {
        lines.push(if node.is("slots") {
            HostLine { grow_to: None, ..neighbour.empty_places(node.span(), slots.next()?) }
        } else {
            let line = declared.next()?;
            neighbour = Some(line).filter(is_active).unwrap_or(neighbour);
            line.clone()
        });
    }
    lines.retain(|line| line.final_count().value > 0);
    Some(lines)
}

/// A line with `slice=` leaves that slice's torus in `torus`.
fn hosts(
    reader: Reader,
    copies: u32,
    systems: &Library<System>,
    torus: &mut Option<Torus>,
) -> Option<HostLine> {
    let (mut system, names) = (systems.follow(reader, "system"), reader.hostlist("names"));
    let role = if reader.flag("standby") { Role::Standby } else { Role::Active };
    let mut count = reader.get::<u32>("count");
    if let Some(slice) = system.as_ref().and_then(|system| slice::read(reader, system)) {
        if count.is_some_and(|count| count.value != slice.hosts.value) || torus.is_some() {
            let message = format!(
                "this slice is {} hosts, and each slice needs a cluster or a pod of its own",
                slice.hosts.value
            );
            let error = reader.span().error("schema::misplaced", message);
            return reader.fail(error.help("give `slice=` on one `hosts` line, without `count=`"));
        }
        (system, count, *torus) = (Some(slice.system), Some(slice.hosts), Some(slice.torus));
    }
    if let Some(twist) = reader.node.entry("twist")
        && reader.node.entry("slice").is_none()
    {
        let error = twist.span.error("schema::misplaced", "`twist=` needs a `slice=`");
        return reader
            .fail(error.help("give the slice's shape, or put `twist=` on a `torus` fabric"));
    }
    let grow_to = reader.count("grow-to");
    reader.sound()?;
    let named = names.as_ref().map(|names| names.span.holding(names.value.len() / copies));
    // The names may be those of the final hosts.
    let listed_count =
        grow_to.filter(|goal| named.is_some_and(|named| named.value == goal.value)).or(count);
    if copies > 1
        && let Some(names) = &names
    {
        let listed = names.value.len();
        let each = listed_count.map_or(listed / copies, |count| count.value);
        if u64::from(each) * u64::from(copies) != u64::from(listed) {
            let message = format!("this list has {listed} names, for {copies} pods");
            let wanted =
                count.map_or(format!("a multiple of {copies}"), |_| format!("{copies} x {each}"));
            let help = format!("list the hosts of all the pod's copies: {wanted}");
            return reader.fail(names.span.error("value::length", message).help(help));
        }
    }
    let Some(count) = count.or(named) else {
        let message = "`hosts` lacks its `count=`";
        return reader.fail(reader.span().error("schema::missing", message).help(HOSTS.usage()));
    };
    if let Some((named, count)) = named.zip(listed_count)
        && named.value != count.value
    {
        return reader.fail(layout::wrong_length(named.span, named.value, count));
    }
    match grow_to {
        Some(end) if role == Role::Standby => {
            let error = end.span.error("schema::misplaced", "standby hosts do not grow");
            return reader.fail(error.help("keep ports for further ones with the leaf's `spare=`"));
        }
        Some(end) if end.value < count.value => {
            let message = format!("{} hosts cannot grow to {}", count.value, end.value);
            let help = "`grow-to=` is the final count, with today's hosts in it";
            return reader.fail(end.span.error("value::range", message).at(count.span).help(help));
        }
        _ => {}
    }
    let grow_to = grow_to.filter(|goal| goal.value > count.value);
    let names = names.map(|names| names.map(Arc::new));
    Some(HostLine { span: reader.span(), system: system?, count, grow_to, role, names, pod: None })
}
