//! `fabric NAME hyperx` and `slimfly`.

use super::reader::Reader;
use super::schema::{Field, NAME, Spec, reference, text, value, word};
use super::{Parts, parts};
use crate::limits;
use crate::model::{Direct, DirectPattern, LinkQuality};

const COMMON: &[Field] = &[
    value("down").required(),
    reference("switch", "switch"),
    value("links"),
    value("speed"),
    text("nics"),
];

pub const HYPERX: Spec = Spec {
    arguments: &[NAME, word("kind", &["hyperx"])],
    properties: &[&[value("shape").required()], COMMON, parts::LINK_QUALITY],
    repeats: true,
    ..Spec::new("fabric", "fabric net hyperx shape=\"12x8\" down=7")
};

pub const SLIMFLY: Spec = Spec {
    arguments: &[NAME, word("kind", &["slimfly"])],
    properties: &[&[value("q").required()], COMMON, parts::LINK_QUALITY],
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
