//! `fabric NAME dragonfly`.

use super::reader::Reader;
use super::schema::{Form, NAME, Spec, count, rate, time, word};
use super::{Parts, graph, parts};
use crate::limits;
use crate::model::{Dragonfly, DragonflyGroup, LinkQuality};

pub const FABRIC: Spec = Spec {
    meaning: "Fully meshed groups of switches, with links between every two groups. \
              Under the name of the pods' fabric, it joins the pods.",
    arguments: &[NAME, word("kind", &["dragonfly"]).is(Form::Name, "The kind of fabric.")],
    properties: &[
        &[
            parts::SWITCH_MODEL,
            count("groups", "The number of groups.").or("As many as the hosts fill"),
            count(
                "switches",
                "The switches of a group. It is required, unless the fabric joins pods.",
            ),
            count(
                "down",
                "The host ports of each switch. It is required, unless the fabric joins pods.",
            ),
            count("local-links", "The cables between every two switches of a group.").or("1"),
            count("global-links", "The cables between every two groups.")
                .or("1, or as many as `global-ports` allows"),
            count("global-ports", "The most global links of one switch.").or("No bound"),
            rate("speed", "The rate of the links between switches.").or("The NICs'"),
            time("global-latency", "The latency of a global link.").or("`latency`"),
            parts::NIC_GROUPS,
            parts::ROUTING,
        ],
        parts::LINK_QUALITY,
    ],
    children: &[&GROUP, &graph::SWITCHES, &graph::LINK, &graph::LOOP],
    repeats: true,
    ..Spec::new("fabric", "fabric net dragonfly groups=74 switches=32 down=16 global-links=4")
};

const GROUP: Spec = Spec {
    meaning: "Some groups of a dragonfly that are alike.",
    properties: &[&[
        count("count", "How many there are.").or("1"),
        count("hosts", "The hosts of each.").or("As many as fit"),
        count("switches", "The switches of each.").or("The fabric's"),
    ]],
    repeats: true,
    ..Spec::new("group", "group count=23 hosts=124")
};

pub fn global_quality(reader: Reader) -> LinkQuality {
    let quality = parts::link_quality(reader, LinkQuality::default());
    LinkQuality { latency: reader.value("global-latency").or(quality.latency), ..quality }
}

pub fn read(reader: Reader, parts: &Parts) -> Option<Dragonfly> {
    for key in ["switches", "down"].into_iter().filter(|key| reader.node.entry(key).is_none()) {
        let help = format!(
            "write it like `{}`; to join pods, give it the name of their fabric",
            FABRIC.example
        );
        let error = reader.span().error("schema::missing", format!("`fabric` lacks its `{key}=`"));
        reader.report(error.help(help));
    }
    for child in ["switches", "link", "loop"].into_iter().filter_map(|name| reader.child(name)) {
        let message = format!("only a dragonfly that joins pods takes a `{}`", child.node.name);
        let error = child.span().error("schema::misplaced", message);
        reader.report(error.help("remove it, or declare the fabric as a `graph`"));
    }
    let quality = parts::link_quality(reader, LinkQuality::default());
    let global_quality = global_quality(reader);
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
        let help = "leave out `groups=`";
        reader.report(stated.span.error("value::length", message).at(listed.span).help(help));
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
