//! `fabric NAME graph`: switches by name, and any links.

use super::reader::Reader;
use super::schema::{Field, Form, NAME, Spec, count, hostlist, rate, word};
use super::{Parts, layout, parts};
use crate::diagnostic::{Diagnostic, Spanned};
use crate::model::{Ends, Exceptions, ExtraLink, Graph, GraphLink, GraphSwitches, LinkQuality};
use crate::units::{Hostlist, Rate};

pub const FABRIC: Spec = Spec {
    meaning: "Any switches and links, listed one by one.",
    arguments: &[NAME, word("kind", &["graph"]).is(Form::Name, "The kind of fabric.")],
    properties: &[
        &[
            rate("speed", "The rate of each link that states none."),
            parts::NIC_GROUPS,
            parts::ROUTING,
        ],
        parts::LINK_QUALITY,
    ],
    children: &[&SWITCHES, &LINK, &LOOP],
    repeats: true,
    ..Spec::new("fabric", "fabric net graph speed=\"400Gbps\" { link 0 1; }")
};

pub const SWITCHES: Spec = Spec {
    meaning: "A tier of switches that no rule places, for `link` nodes to cable. In a graph, list \
              the tiers from the hosts upward.",
    arguments: &[NAME],
    properties: &[&[
        count("count", "How many switches it has.").or("As many as `names` gives, or else 1"),
        hostlist("names", "Their names.").or("The tier's name, with a number if `count` is given"),
        parts::SWITCH_MODEL,
    ]],
    repeats: true,
    ..Spec::new("switches", "switches leaf count=2")
};

const LINK_SPEED: Field =
    rate("speed", "Their rate.").or("A graph's `speed`; otherwise that of the slower end");

pub const LINK: Spec = Spec {
    meaning: "Cables that follow no rule, from each of some devices to each of others. A \
              dragonfly takes them only if it joins pods.",
    arguments: &[
        hostlist(
            "from",
            "Switches or hosts, or in a graph also accelerators or endpoint numbers. The rules \
             leave out a host that a link names.",
        )
        .required(),
        hostlist("to", "The same, for the other end.").required(),
    ],
    properties: &[
        &[
            count("count", "The parallel cables between each two.").or("1"),
            hostlist(
                "interfaces",
                "In place of `count`, the ports of each host that take the cables, one each.",
            )
            .or("Its first free ones"),
            LINK_SPEED,
        ],
        parts::LINK_QUALITY,
    ],
    repeats: true,
    ..Spec::new("link", "link spine0 spine1 count=2")
};

pub const LOOP: Spec = Spec {
    meaning: "Cables between two ports of one switch. They are ordered and verified, and carry no \
              traffic.",
    arguments: &[hostlist("switches", "The switches that have them.").required()],
    properties: &[&[count("count", "The cables on each.").or("1"), LINK_SPEED]],
    repeats: true,
    ..Spec::new("loop", "loop exit1")
};

pub fn read(reader: Reader, parts: &Parts) -> Option<Graph> {
    let speed = reader.get("speed");
    let quality = parts::link_quality(reader, LinkQuality::default());
    let tiers = reader.all("switches").filter_map(|line| line.identifier("name"));
    reader.require_distinct("tier", tiers);
    if !reader.scope.sink().is_sound(reader.span()) {
        return None;
    }
    Some(Graph {
        switches: reader.all("switches").filter_map(|line| switches(line, parts)).collect(),
        links: cable_nodes(reader).filter_map(|line| link(line, speed, quality)).collect(),
    })
}

/// The same nodes in a fabric in tiers.
pub fn exceptions(fabric: Reader, parts: &Parts) -> Exceptions {
    let link = |reader: Reader| {
        let [from, to] = end_keys(reader).map(|key| reader.hostlist(key));
        let quality = parts::link_quality(fabric, LinkQuality::default());
        Some(ExtraLink {
            span: reader.span(),
            count: reader.count_or_one("count", crate::limits::PARALLEL_LINKS).value,
            interfaces: interfaces(reader),
            is_loop: reader.is("loop"),
            speed: reader.get("speed"),
            quality: parts::link_quality(reader, quality),
            ends: [from?, to?],
        })
    };
    Exceptions {
        switches: fabric.all("switches").filter_map(|line| switches(line, parts)).collect(),
        links: cable_nodes(fabric).filter_map(link).collect(),
        is_in_pod: false,
    }
}

fn cable_nodes(fabric: Reader<'_>) -> impl Iterator<Item = Reader<'_>> {
    fabric.all("link").chain(fabric.all("loop"))
}

fn end_keys(reader: Reader) -> [&'static str; 2] {
    if reader.is("loop") { ["switches"; 2] } else { ["from", "to"] }
}

fn interfaces(reader: Reader) -> Option<Spanned<Hostlist>> {
    let interfaces = reader.hostlist("interfaces")?;
    let Some(count) = reader.node.entry("count") else { return Some(interfaces) };
    let error = Diagnostic::error("schema::misplaced", "each interface takes one cable");
    reader.fail(error.at(count.span).at(interfaces.span).help("remove `count=`"))
}

fn switches(reader: Reader, parts: &Parts) -> Option<GraphSwitches> {
    let (model, count) = (parts.switches.follow(reader, "switch"), reader.count("count"));
    let tier = reader.identifier("name")?.value;
    let names = match (reader.hostlist("names"), count) {
        (Some(names), Some(count)) if names.value.len() != count.value => {
            return reader.fail(layout::wrong_length(names.span, names.value.len(), count));
        }
        (Some(names), _) => names.value,
        (None, count) => {
            let numbers = count.map_or(String::new(), |count| format!("[0-{}]", count.value - 1));
            let names = Hostlist::parse(&format!("{tier}{numbers}"));
            reader.scope.sink().accept(names.map_err(|error| error.at(reader.span())))?
        }
    };
    Some(GraphSwitches { tier, span: reader.span(), names, model })
}

fn link(reader: Reader, speed: Option<Spanned<Rate>>, quality: LinkQuality) -> Option<GraphLink> {
    let interfaces = interfaces(reader);
    let [from, to] = end_keys(reader).map(|key| ends(reader, key, interfaces.is_some()));
    let count = reader.count_or_one("count", crate::limits::PARALLEL_LINKS).value;
    let quality = parts::link_quality(reader, quality);
    let speed = reader.get("speed").or(speed);
    reader.sound()?;
    let Some(speed) = speed else {
        let error = reader.span().error("schema::missing", "this link has no `speed=`");
        return reader.fail(error.help("give it here, or on the fabric for all its links"));
    };
    let (span, is_loop) = (reader.span(), reader.is("loop"));
    Some(GraphLink { span, from: from?, to: to?, count, interfaces, is_loop, speed, quality })
}

/// Beside `interfaces=`, digits are the name of a host.
fn ends(reader: Reader, key: &str, has_interfaces: bool) -> Option<Spanned<Ends>> {
    if has_interfaces || reader.text(key)?.value.contains(char::is_alphabetic) {
        return Some(reader.hostlist(key)?.map(Ends::Names));
    }
    let list = reader.number_list(reader.node.entry(key)?, crate::limits::COUNT)?;
    Some(list.map(Ends::Numbers))
}
