//! `fabric NAME dragonfly`.

use super::reader::Reader;
use super::schema::{NAME, Spec, reference, text, value, word};
use super::{Parts, parts};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::model::{Dragonfly, DragonflyGroup, LinkQuality};

pub const FABRIC: Spec = Spec {
    arguments: &[NAME, word("kind", &["dragonfly"])],
    properties: &[
        &[
            reference("switch", "switch"),
            value("groups"),
            value("switches").required(),
            value("down").required(),
            value("local-links"),
            value("global-links"),
            value("global-ports"),
            value("speed"),
            value("global-latency"),
            text("nics"),
        ],
        parts::LINK_QUALITY,
    ],
    children: &[&GROUP],
    repeats: true,
    ..Spec::new("fabric", "fabric net dragonfly groups=74 switches=32 down=16 global-links=4")
};

const GROUP: Spec = Spec {
    properties: &[&[value("count"), value("hosts"), value("switches")]],
    repeats: true,
    ..Spec::new("group", "group count=23 hosts=124")
};

pub fn read(reader: Reader, parts: &Parts) -> Option<Dragonfly> {
    let quality = parts::link_quality(reader, LinkQuality::default());
    let global_quality =
        LinkQuality { latency: reader.value("global-latency").or(quality.latency), ..quality };
    let (switch, speed) = (parts.switches.follow(reader, "switch"), reader.get("speed"));
    let [stated, switches, down, global_links, global_ports] =
        ["groups", "switches", "down", "global-links", "global-ports"].map(|key| reader.count(key));
    let local_links = reader.count_or_one("local-links", crate::limits::PARALLEL_LINKS).value;
    let usual_group = DragonflyGroup { count: 1, hosts: None, switches: switches? };
    let group = |line: Reader| DragonflyGroup {
        count: line.count_or_one("count", limits::COUNT).value,
        hosts: line.get("hosts"),
        switches: line.count("switches").unwrap_or(usual_group.switches),
    };
    let groups: Vec<_> = reader.all("group").map(group).collect();
    let listed = groups.iter().fold(0u32, |sum, line| sum.saturating_add(line.count));
    let listed = reader.child("group").map(|first| first.span().holding(listed));
    if let Some((stated, listed)) = stated.zip(listed).filter(|(a, b)| a.value != b.value) {
        let message =
            format!("groups={}, but the `group` nodes add up to {}", stated.value, listed.value);
        reader.report(
            Diagnostic::error("value::length", message)
                .at(stated.span)
                .at(listed.span)
                .help("leave out `groups=`"),
        );
    }
    let (count, down) = (stated.or(listed), down?);
    Some(Dragonfly {
        switch,
        count,
        usual_group,
        groups,
        down,
        local_links,
        global_links,
        global_ports,
        speed,
        quality,
        global_quality,
    })
}
