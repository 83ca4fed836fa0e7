//! `fabric NAME clos`, with its rails, planes and tiers.

use super::reader::Reader;
use super::schema::{Form, NAME, Spec, count, rate, value, word};
use super::{Parts, graph, parts};
use crate::limits;
use crate::model::{Clos, LinkQuality, PlanesBy, Tier};

pub const FABRIC: Spec = Spec {
    meaning: "Tiers of switches, each linked to the one below it: a leaf-spine network \
              or a fat tree.",
    arguments: &[NAME, word("kind", &["clos"]).is(Form::Name, "The kind of fabric.")],
    properties: &[&[parts::NIC_GROUPS, parts::ROUTING], parts::LINK_QUALITY],
    children: &[&RAILS, &PLANES, &TIER, &graph::SWITCHES, &graph::LINK, &graph::LOOP],
    repeats: true,
    ..Spec::new("fabric", "fabric backend clos { tier leaf down=32; }")
};

const RAILS: Spec = Spec {
    meaning: "Puts the NICs at one position in every host on leaves of their own.",
    arguments: &[count(
        "count",
        "The number of rails. A host's j-th NIC of a plane is on rail j mod this.",
    )
    .required()],
    ..Spec::new("rails", "rails 8")
};

const PLANES: Spec = Spec {
    meaning: "Builds the switches several times over. Planes share no switch.",
    arguments: &[count("count", "The number of planes.").required()],
    properties: &[&[word("by", &["port", "nic"])
        .is(Form::Name, "Whether the ports of each NIC are dealt round the planes, or whole NICs.")
        .or("`port`")]],
    ..Spec::new("planes", "planes 2 by=port")
};

const TIER: Spec = Spec {
    meaning: "One layer of switches, with the cables into it from below. The first is the \
              leaves. Without a `switch`, it needs `down` or `count`.",
    arguments: &[NAME],
    properties: &[
        &[
            parts::SWITCH_MODEL,
            count("down", "On the first tier, the host links of a leaf.")
                .or("The most that fit `switch` and split no host or scale-up domain"),
            count("spare", "Further down ports, which standby hosts take.").or("0"),
            count("group", "How many blocks of the tier below one block of this tier joins.")
                .or("All"),
            count("count", "The switches in one block and plane.")
                .or("The fewest of `switch` that have the ports and divide the uplinks below"),
            count(
                "stripes",
                "Splits a block, so that the j-th lower switch links only to stripe j mod this.",
            )
            .or("1; from the third tier up and without `count`, sized"),
            count("links", "The parallel cables from a lower switch to each switch of its stripe.")
                .or("1 with `count`, and otherwise sized"),
            count("uplinks", "The uplinks of one switch. On the top tier they are reserved.")
                .or("What the tier above takes, or the fewest that meet `oversubscription`"),
            count(
                "first-uplink",
                "The port of the first uplink, from 1. Other links take those around them.",
            )
            .or("After a leaf's down ports; otherwise a model's last ports"),
            count(
                "peer-links",
                "On the first tier, the cables between the two sides of a dual-ToR pair.",
            )
            .or("None"),
            value("oversubscription")
                .is(
                    Form::Ratio,
                    "The most that a switch's down rate may be over its up rate, spares \
                     excluded.",
                )
                .or("No bound; sizing aims at 1:1"),
            rate("speed", "The rate of the links to the level below.")
                .or("That of the tier below, or the NICs'"),
        ],
        parts::LINK_QUALITY,
    ],
    repeats: true,
    ..Spec::new("tier", "tier leaf switch=qm9700 down=32")
};

pub fn read(reader: Reader, parts: &Parts) -> Option<Clos> {
    let count = |name| {
        let stated = reader.child(name).and_then(|child| child.count("count"));
        stated.unwrap_or(reader.span().holding(1))
    };
    let by = [("port", PlanesBy::Port), ("nic", PlanesBy::Nic)];
    let planes_by = reader.child("planes").and_then(|planes| planes.choice("by", &by));
    let (rails, planes) = (count("rails"), count("planes"));
    let tiers = tiers(reader, true, parts)?;
    Some(Clos { rails, planes, planes_by: planes_by.unwrap_or(PlanesBy::Port), tiers, above: None })
}

/// The first are leaves if they `start_at_hosts`, and else stand above pods.
pub fn tiers(reader: Reader, start_at_hosts: bool, parts: &Parts) -> Option<Vec<Tier>> {
    let quality = parts::link_quality(reader, LinkQuality::default());
    reader.require_distinct("tier", reader.all("tier").filter_map(|tier| tier.identifier("name")));
    let tiers = reader.all("tier").enumerate();
    let tiers: Vec<_> = tiers
        .filter_map(|(n, child)| tier(child, start_at_hosts && n == 0, quality, parts))
        .collect();
    reader.sound()?;
    if tiers.is_empty() {
        let example = if start_at_hosts { TIER.example } else { "tier core count=16" };
        let error = reader.span().error("schema::missing", "a Clos fabric needs a tier");
        return reader.fail(error.help(format!("add `{example}`")));
    }
    if tiers.len() > limits::TIERS {
        let error =
            reader.span().error("limit::count", format!("{} tiers are too many", tiers.len()));
        return reader.fail(error.help(format!("the limit is {}", limits::TIERS)));
    }
    Some(tiers)
}

fn tier(reader: Reader, is_first: bool, quality: LinkQuality, parts: &Parts) -> Option<Tier> {
    let (size, misplaced, help): (_, &[&str], _) = if is_first {
        let help = "the first tier takes `down=`; its switches follow from the hosts";
        ("down", &["group", "count", "stripes", "links"], help)
    } else {
        let help = "a further tier takes `count=`, `group=`, `stripes=` and `links=`";
        ("count", &["down", "peer-links"], help)
    };
    for (key, entry) in misplaced.iter().filter_map(|key| Some((key, reader.node.entry(key)?))) {
        let message = format!("`{key}=` does not apply to this tier");
        reader.report(entry.span.error("schema::misplaced", message).help(help));
    }
    let tier = Tier {
        name: reader.identifier("name")?.value,
        span: reader.span(),
        switch: parts.switches.follow(reader, "switch"),
        down: reader.sizable("down"),
        spare: reader.get("spare"),
        group: reader.sizable("group"),
        count: reader.sizable("count"),
        stripes: reader.sizable("stripes"),
        links: reader.sizable("links"),
        uplinks: reader.sizable("uplinks"),
        first_uplink: reader.count("first-uplink"),
        peer_links: reader.count_up_to("peer-links", limits::PARALLEL_LINKS),
        oversubscription: reader.get("oversubscription"),
        speed: reader.get("speed"),
        quality: parts::link_quality(reader, quality),
    };
    reader.sound()?;
    if tier.switch.is_none() && tier.down.or(tier.count).is_none() {
        let message = format!("tier `{}` has neither `{size}=` nor `switch=`", tier.name);
        let help = format!("give `{size}=`, or name a switch so that topoc can size the tier");
        return reader.fail(tier.span.error("schema::missing", message).help(help));
    }
    Some(tier)
}
