//! `fabric NAME dragonfly`.

use super::reader::Reader;
use super::schema::{NAME, Spec, reference, text, value, word};
use super::{Parts, graph, parts};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::model::{Dragonfly, DragonflyGroup, LinkQuality};

pub const FABRIC: Spec = Spec {
    arguments: &[NAME, word("kind", &["dragonfly"])],
    properties: &[
        &[
            reference("switch", "switch"),
            value("groups"),
            value("switches"),
            value("down"),
            value("local-links"),
            value("global-links"),
            value("global-ports"),
            value("speed"),
            value("global-latency"),
            text("nics"),
        ],
        parts::LINK_QUALITY,
    ],
    children: &[&GROUP, &graph::LINK],
    repeats: true,
    ..Spec::new("fabric", "fabric net dragonfly groups=74 switches=32 down=16 global-links=4")
};

const GROUP: Spec = Spec {
    properties: &[&[value("count"), value("hosts"), value("switches")]],
    repeats: true,
    ..Spec::new("group", "group count=23 hosts=124")
};

pub fn global_quality(reader: Reader) -> LinkQuality {
    let quality = parts::link_quality(reader, LinkQuality::default());
    LinkQuality { latency: reader.value("global-latency").or(quality.latency), ..quality }
}

pub fn read(reader: Reader, parts: &Parts) -> Option<Dragonfly> {
    for key in ["switches", "down"].into_iter().filter(|key| reader.node.entry(key).is_none()) {
        let error = Diagnostic::error("schema::missing", format!("`fabric` lacks its `{key}=`"));
        let help = format!(
            "write it like `{}`; to join pods, give it the name of their fabric",
            FABRIC.example
        );
        reader.report(error.at(reader.span()).help(help));
    }
    if let Some(link) = reader.child("link") {
        let error = Diagnostic::error(
            "schema::misplaced",
            "only a dragonfly that joins pods takes a `link`",
        );
        reader.report(error.at(link.span()).help("remove it, or declare the fabric as a `graph`"));
    }
    let (quality, global_quality) =
        (parts::link_quality(reader, LinkQuality::default()), global_quality(reader));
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
