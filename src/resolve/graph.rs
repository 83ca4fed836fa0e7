//! `fabric NAME graph`: switches by name, and any links.

use super::reader::Reader;
use super::schema::{Form, NAME, Spec, text, value, word};
use super::{Parts, layout, parts};
use crate::diagnostic::{Diagnostic, Spanned};
use crate::model::{Ends, Graph, GraphLink, GraphSwitches, LinkQuality};
use crate::units::{Hostlist, Rate};

pub const FABRIC: Spec = Spec {
    meaning: "Any switches and links, listed one by one.",
    arguments: &[NAME, word("kind", &["graph"]).is(Form::Name, "The kind of fabric.")],
    properties: &[
        &[
            value("speed").is(Form::Rate, "The rate of each link that states none."),
            parts::NIC_GROUPS,
        ],
        parts::LINK_QUALITY,
    ],
    children: &[&SWITCHES, &LINK],
    repeats: true,
    ..Spec::new("fabric", "fabric net graph speed=\"400Gbps\" { link 0 1; }")
};

const SWITCHES: Spec = Spec {
    meaning: "One tier of a graph. List the tiers from the hosts upward.",
    arguments: &[NAME],
    properties: &[&[
        value("count")
            .is(Form::Count, "How many switches it has.")
            .or("As many as `names` gives, or else 1"),
        text("names")
            .is(Form::Hostlist, "Their names.")
            .or("The tier's name, with a number if `count` is given"),
        parts::SWITCH_MODEL,
    ]],
    repeats: true,
    ..Spec::new("switches", "switches leaf count=2")
};

pub const LINK: Spec = Spec {
    meaning: "Cables that follow no rule, from each of some devices to each of others. A \
              dragonfly takes them only if it joins pods.",
    arguments: &[
        text("from")
            .is(
                Form::Hostlist,
                "Switches, or in a graph also accelerators, hosts or endpoint numbers.",
            )
            .required(),
        text("to").is(Form::Hostlist, "The same, for the other end.").required(),
    ],
    properties: &[
        &[
            value("count").is(Form::Count, "The parallel cables between each two.").or("1"),
            value("speed")
                .is(Form::Rate, "Their rate.")
                .or("A graph's `speed`; otherwise that of the slower end's tier"),
        ],
        parts::LINK_QUALITY,
    ],
    repeats: true,
    ..Spec::new("link", "link spine0 spine1 count=2")
};

pub fn read(reader: Reader, parts: &Parts) -> Option<Graph> {
    let (speed, quality) =
        (reader.get("speed"), parts::link_quality(reader, LinkQuality::default()));
    reader.require_distinct(
        "tier",
        reader.all("switches").filter_map(|line| line.identifier("name")),
    );
    reader.scope.sink().is_sound(reader.span()).then_some(())?;
    let switches = reader.all("switches").filter_map(|line| switches(line, parts)).collect();
    Some(Graph {
        switches,
        links: reader.all("link").filter_map(|line| link(line, speed, quality)).collect(),
    })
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
    let (from, to) = (ends(reader, "from"), ends(reader, "to"));
    let (count, quality) = (
        reader.count_or_one("count", crate::limits::PARALLEL_LINKS).value,
        parts::link_quality(reader, quality),
    );
    let speed = reader.get("speed").or(speed);
    reader.sound()?;
    let Some(speed) = speed else {
        let error = Diagnostic::error("schema::missing", "this link has no `speed=`");
        return reader.fail(
            error.at(reader.span()).help("give it here, or on the fabric for all its links"),
        );
    };
    Some(GraphLink { span: reader.span(), from: from?, to: to?, count, speed, quality })
}

fn ends(reader: Reader, key: &str) -> Option<Spanned<Ends>> {
    match reader.text(key)?.value.contains(char::is_alphabetic) {
        true => Some(reader.hostlist(key)?.map(Ends::Names)),
        false => {
            let list = reader.number_list(reader.node.entry(key)?, crate::limits::COUNT)?;
            Some(list.map(Ends::Numbers))
        }
    }
}
