//! `fabric NAME hyperx` and `slimfly`.

use super::reader::Reader;
use super::schema::{Field, Form, NAME, Spec, count, rate, shape, word};
use super::{Parts, parts};
use crate::limits;
use crate::model::{Direct, DirectPattern, LinkQuality};

const COMMON: &[Field] = &[
    count("down", "The host ports of each switch.").required(),
    parts::SWITCH_MODEL,
    count("links", "The parallel cables between two linked switches.").or("1"),
    rate("speed", "The rate of the links between switches.").or("The NICs'"),
    parts::NIC_GROUPS,
    parts::ROUTING,
];

pub const HYPERX: Spec = Spec {
    meaning: "A grid of switches, each linked to all others along each axis.",
    arguments: &[NAME, word("kind", &["hyperx"]).is(Form::Name, "The kind of fabric.")],
    properties: &[
        &[shape("shape", "The switches along each axis.").required()],
        COMMON,
        parts::LINK_QUALITY,
    ],
    repeats: true,
    ..Spec::new("fabric", "fabric net hyperx shape=\"12x8\" down=7")
};

pub const SLIMFLY: Spec = Spec {
    meaning: "Switches of which any two are at most two links apart.",
    arguments: &[NAME, word("kind", &["slimfly"]).is(Form::Name, "The kind of fabric.")],
    properties: &[
        &[count("q", "A prime power from 3 up. There are 2 q² switches.").required()],
        COMMON,
        parts::LINK_QUALITY,
    ],
    repeats: true,
    ..Spec::new("fabric", "fabric net slimfly q=5 down=4")
};

pub fn read(reader: Reader, parts: &Parts) -> Option<Direct> {
    let shape = reader.get("shape").map(DirectPattern::HyperX);
    let q = reader.count_up_to("q", limits::PER_HOST).map(DirectPattern::SlimFly);
    let (switch, down) = (parts.switches.follow(reader, "switch"), reader.count("down"));
    let (links, speed) =
        (reader.count_or_one("links", limits::PARALLEL_LINKS).value, reader.get("speed"));
    let quality = parts::link_quality(reader, LinkQuality::default());
    Some(Direct { pattern: shape.or(q)?, switch, down: down?, links, speed, quality })
}
