//! `system`: one host, with `extends`.

use indexmap::IndexMap;

use super::library::{Definition, undefined};
use super::prices::{self, Prices};
use super::reader::{Body, Reader};
use super::schema::{Form, NAME, Spec, count, list, name, rate, reference, word};
use super::{Parts, layout, offering, parts, scale_up};
use crate::limits::{self, Budget};
use crate::model::{Accelerators, Code, Nics, Price, System};
use crate::units::{LinkLayer, Rate, Vendor};

pub const SYSTEM: Spec = Spec {
    meaning: "A kind of host.",
    arguments: &[NAME],
    properties: &[
        &[
            reference(
                "extends",
                "system",
                "A system whose children and properties it inherits, but for its own.",
            )
            .label(),
            count("units", "Its height, in rack units. A floor needs it.")
                .unobservable("it is a height"),
        ],
        prices::FIGURES,
    ],
    children: &[
        &ACCELERATORS,
        &NICS,
        &SPLIT_NICS,
        &scale_up::SWITCHED,
        &scale_up::REGULAR,
        &scale_up::TORUS,
        &scale_up::GRAPH,
        &offering::GKE,
        &offering::SLICES,
        &layout::CPU,
        &layout::MEMORY,
        &layout::NUMA_DISTANCES,
    ],
    repeats: true,
    ..Spec::new("system", "system hgx { accelerators h100 count=8; }")
};

const ACCELERATORS: Spec = Spec {
    meaning: "The accelerators of a host. A host without any is one endpoint.",
    arguments: &[reference("accelerator", "accelerator", "Their model.").required().label()],
    properties: &[
        &layout::identity(Code::Accelerators),
        &[
            word("vendor", Vendor::WORDS)
                .is(Form::Name, "It tells `bind` and Slurm which variable selects one.")
                .checked_by(Code::Accelerators),
            count("partitions", "The MIG instances or partitions of each device.")
                .checked_by(Code::Partitions),
        ],
        layout::LOCALITY,
    ],
    ..Spec::new("accelerators", "accelerators h100 count=8")
};

const NICS: Spec = Spec {
    meaning: "A group of equal network cards.",
    arguments: &[name("group", "The name by which a fabric chooses it.").label()],
    properties: &[
        &layout::identity(Code::Nics),
        &[
            count("ports", "The ports of each.").or("1").checked_by(Code::NicPorts),
            rate("speed", "The rate of one port. A fabric needs it.").checked_by(Code::NicPorts),
            count("cages", "The cages that hold the ports of the whole group.")
                .or("One for each port")
                .unobservable("it is how the ports reach the outside of the host"),
            word("link-layer", LinkLayer::WORDS)
                .is(Form::Name, "What every port speaks.")
                .checked_by(Code::NicPorts),
            list("pci-id", "Their vendor and device, as in `lspci -nn`, must be one of these.")
                .checked_by(Code::NicModel),
            word("serves", &["accelerators", "host"])
                .is(
                    Form::Name,
                    "Whether accelerators own them, or they are for the host's storage or \
                     management.",
                )
                .or("`accelerators`")
                .unobservable("it is how the NICs are used"),
        ],
        layout::LOCALITY,
    ],
    repeats: true,
    ..Spec::new("nics", "nics count=8 speed=\"400Gbps\"")
};

const SPLIT_NICS: Spec = Spec {
    meaning: "Runs each port of a group of NICs as several slower ones, in the same cages.",
    arguments: &[name("group", "The group.").or("The one without a name, or the only one").label()],
    properties: &[&[count("into", "The ports that each becomes.")
        .required()
        .unobservable("it is checked as the `ports` and `speed` of the NICs")]],
    repeats: true,
    ..Spec::new("split-nics", "split-nics into=2")
};

pub fn read<'a>(
    name: &str,
    reader: Reader<'a>,
    systems: &IndexMap<String, Definition<'a>>,
    parts: &Parts,
    prices: &Prices,
) -> Option<System> {
    let lineage = lineage(name, reader, systems, &parts.inherited_budget)?;
    let body = inherit(&lineage);
    let accelerators = body.child("accelerators").and_then(|child| accelerators(child, parts));
    let mut nics: Vec<Nics> = body.all("nics").filter_map(nics).collect();
    for split in body.all("split-nics") {
        split_nics(split, &mut nics);
    }
    let scale_up = body.child("scale-up").and_then(|child| {
        let declared = body.child("accelerators").is_some();
        let count = accelerators.as_ref().map(|accelerators| accelerators.count.value);
        scale_up::read(child, if declared { count? } else { 0 }, parts)
    });
    let price_of =
        |ancestor: &Reader| prices.of(&ancestor.string("name").unwrap_or_default(), *ancestor);
    let price = lineage.iter().map(price_of).fold(Price::default(), Price::or);
    let units = lineage.iter().find_map(|ancestor| parts::units(*ancestor));
    let chips = accelerators.as_ref().map(|accelerators| accelerators.count);
    let is_known = chips.is_some() || body.child("accelerators").is_none();
    let offering = is_known.then(|| offering::read(&body, chips, &parts.slice_budget));
    let offering = offering.unwrap_or_default();
    let layout = layout::read(&body);
    let (name, span) = (name.to_owned(), reader.span());
    let system =
        System { name, span, accelerators, scale_up, nics, layout, offering, units, price };
    body.sound()?;
    layout::check(&system, reader.scope.sink());
    lineage.iter().try_for_each(Reader::sound).map(|()| system)
}

/// The system's own node, then those that it extends.
fn lineage<'a>(
    name: &str,
    reader: Reader<'a>,
    systems: &IndexMap<String, Definition<'a>>,
    room: &Budget,
) -> Option<Vec<Reader<'a>>> {
    let (mut lineage, mut current, mut name) = (vec![reader], reader, name.to_owned());
    while current.node.entry("extends").is_some() {
        let base = current.text("extends")?;
        let Some(definition) = systems.get(&base.value) else {
            let error = undefined("system", &base, systems.keys());
            return if reader.scope.is_complete() { reader.fail(error) } else { None };
        };
        // A user's `system x extends=x` builds on the preset's x.
        current = match definition.shadowed {
            Some(shadowed) if base.value == name => shadowed,
            _ => definition.reader,
        };
        let is_circular = lineage.iter().any(|seen| std::ptr::eq(seen.node, current.node));
        if is_circular || lineage.len() > limits::NESTING {
            let message = format!("`extends` goes in a circle, or past {} deep", limits::NESTING);
            let error = base.span.error("name::cycle", message);
            return reader.fail(error.help("end the chain at a system that extends nothing"));
        }
        if room.take(current.node.span.end - current.node.span.start).is_none() {
            let mebibytes = limits::INHERITED_BYTES >> 20;
            let message = format!("`extends` repeats more than {mebibytes} MiB of text in all");
            let error = base.span.error("limit::source", message);
            return reader.fail(error.help("declare fewer systems, or extend a shorter one"));
        }
        lineage.push(current);
        name = base.value;
    }
    Some(lineage)
}

/// Each generation replaces the children that it names, and `nics` by group.
fn inherit<'a>(lineage: &[Reader<'a>]) -> Body<'a> {
    let mut slots: IndexMap<(&str, String), Vec<Reader>> = IndexMap::new();
    for ancestor in lineage.iter().rev() {
        let group = |child: Reader| child.string("group").unwrap_or_default();
        let groups = ancestor.all("nics").map(|nics| nics.span().holding(group(nics)));
        ancestor.require_distinct("the NIC group", groups);
        let mut of_ancestor: IndexMap<_, Vec<Reader>> = IndexMap::new();
        for child in ancestor.children() {
            of_ancestor.entry((child.node.name.as_str(), group(child))).or_default().push(child);
        }
        slots.extend(of_ancestor);
    }
    Body(slots.into_values().flatten().collect())
}

fn accelerators(reader: Reader, parts: &Parts) -> Option<Accelerators> {
    let model = parts.accelerators.follow(reader, "accelerator");
    let count = reader.count_up_to("count", limits::PER_HOST)?;
    let partitions = reader.count_up_to("partitions", 64);
    let locality = layout::locality(reader, count);
    Some(Accelerators { model: model?, count, partitions, locality })
}

fn nics(reader: Reader) -> Option<Nics> {
    let (group, speed) = (reader.name("group").map(|group| group.value), reader.get("speed"));
    let count = reader.count_up_to("count", limits::PER_HOST)?;
    let ports = reader.count_or_one("ports", limits::PER_HOST / count.value);
    let serves = [("accelerators", false), ("host", true)];
    Some(Nics {
        group,
        span: reader.span(),
        count,
        ports,
        speed,
        locality: layout::locality(reader, count),
        link_layer: parts::link_layer(reader),
        pci_ids: parts::pci_ids(reader),
        serves_host: reader.choice("serves", &serves) == Some(true),
        cages: parts::cages(reader, count.value * ports.value),
    })
}

fn split_nics(reader: Reader, groups: &mut [Nics]) -> Option<()> {
    let name = reader.name("group").map(|group| group.value);
    let is_only = name.is_none() && groups.len() == 1;
    let Some(nics) = groups.iter_mut().find(|nics| is_only || nics.group == name) else {
        let error = reader.span().error("fabric::nics", "there is no such group of NICs to split");
        return reader.fail(error.help("name one of the system's `nics`"));
    };
    let into = reader.count_up_to("into", limits::PER_HOST / nics.total_ports())?;
    nics.cages = nics.cages.or(Some(nics.total_ports()));
    nics.ports = into.map(|into| into * nics.ports.value);
    nics.speed =
        nics.speed.map(|speed| speed.map(|rate| Rate((rate.0 / u128::from(into.value)).max(1))));
    Some(())
}
