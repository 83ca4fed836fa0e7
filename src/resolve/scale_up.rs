//! `scale-up`: the links among the accelerators of a host, or of several.

use std::collections::BTreeMap;

use super::reader::Reader;
use super::schema::{Field, Spec, reference, text, value, word};
use super::{Parts, layout, parts};
use crate::diagnostic::{Diagnostic, words};
use crate::limits;
use crate::model::{self, Code, Edge, LinkQuality, ScaleUp, ScaleUpWiring};
use crate::units::Rate;

const COMMON: &[Field] = &[
    value("speed").required().checked_by(Code::ScaleUp),
    value("hosts").checked_by(Code::ScaleUpDomain),
];

pub const SWITCHED: Spec = Spec {
    arguments: &[word("kind", &["switched"]).checked_by(Code::ScaleUp)],
    properties: &[
        COMMON,
        &[
            value("switches").checked_by(Code::ScaleUp),
            Field::new("links", super::schema::FieldKind::Any).checked_by(Code::ScaleUp),
            reference("switch", "switch").unobservable("a GPU does not tell its switch's model"),
        ],
        parts::LINK_QUALITY,
    ],
    ..Spec::new("scale-up", "scale-up switched switches=1 speed=\"2880Gbps\" latency=\"25ns\"")
};

pub const REGULAR: Spec = Spec {
    arguments: &[word("kind", &["mesh", "ring"]).checked_by(Code::ScaleUp)],
    properties: &[COMMON, &[value("links").checked_by(Code::ScaleUp)], parts::LINK_QUALITY],
    ..Spec::new("scale-up", "scale-up mesh speed=\"64GB/s\"")
};

pub const GRAPH: Spec = Spec {
    arguments: &[word("kind", &["graph"]).checked_by(Code::ScaleUp)],
    properties: &[COMMON, parts::LINK_QUALITY],
    children: &[&LINK],
    ..Spec::new("scale-up", "scale-up graph speed=\"50GB/s\" { link 0 1 count=4; }")
};

const LINK: Spec = Spec {
    arguments: &[
        text("from").required().checked_by(Code::ScaleUp),
        text("to").required().checked_by(Code::ScaleUp),
    ],
    properties: &[&[
        value("count").checked_by(Code::ScaleUp),
        value("speed").checked_by(Code::ScaleUp),
    ]],
    repeats: true,
    ..Spec::new("link", "link 0 1 count=4")
};

pub fn read(reader: Reader, per_host: u32, parts: &Parts) -> Option<ScaleUp> {
    if per_host == 0 {
        let error = Diagnostic::error("schema::missing", "`scale-up` has no accelerators to join");
        return reader.fail(error.at(reader.span()).help("add `accelerators NAME count=N`"));
    }
    let kind = reader.string("kind")?;
    let largest = if kind == "switched" { limits::PER_HOST } else { limits::DIRECT_DOMAIN };
    let hosts = reader.count_or_one("hosts", limits::PER_HOST);
    let size = per_host * hosts.value;
    if size > largest {
        let message = format!("this scale-up domain has {size} accelerators");
        let help = format!("the limit for `{kind}` is {largest}; join more with a `fabric`");
        return reader
            .fail(Diagnostic::error("limit::count", message).at(reader.span()).help(help));
    }
    let pairs = if kind == "switched" { 0 } else { (size * (size - 1) / 2) as usize };
    if parts.pair_budget.take(pairs).is_none() {
        let message =
            format!("the direct scale-up networks have more than {} pairs in all", limits::LISTED);
        return reader.fail(
            Diagnostic::error("limit::count", message)
                .at(reader.span())
                .help("declare fewer systems"),
        );
    }
    let quality = parts::link_quality(reader, LinkQuality::default());
    let speed = reader.get::<Rate>("speed")?;
    let regular = |pairs: Vec<(u32, u32)>| {
        let count = reader.count_or_one("links", limits::PARALLEL_LINKS).value;
        let edge = |(from, to)| Edge { from, to, count, speed: speed.value };
        ScaleUpWiring::Direct(pairs.into_iter().map(edge).collect())
    };
    let pairs = (0..size).flat_map(|from| (from + 1..size).map(move |to| (from, to)));
    let wiring = match kind.as_str() {
        "switched" => switched(reader, parts)?,
        "mesh" => regular(pairs.collect()),
        "ring" => {
            regular(pairs.filter(|(from, to)| [1, size - 1].contains(&(to - from))).collect())
        }
        _ => ScaleUpWiring::Direct(edges(reader, size, speed.value)),
    };
    Some(ScaleUp { span: reader.span(), hosts, speed, quality, wiring })
}

fn switched(reader: Reader, parts: &Parts) -> Option<ScaleUpWiring> {
    let switch = parts.switches.follow(reader, "switch");
    let switches = reader.count_up_to("switches", limits::PARALLEL_LINKS);
    if !reader.string("links").is_some_and(|typed| typed.contains(',') && !typed.contains('(')) {
        let each = reader.count_or_one("links", limits::PARALLEL_LINKS).value;
        let links = vec![each; switches.map_or(1, |switches| switches.value as usize)];
        return Some(ScaleUpWiring::Switched { links, switch });
    }
    let links = reader.numbers("links")?;
    let length = links.value.len() as u32;
    if let Some(switches) = switches.filter(|switches| switches.value != length) {
        return reader.fail(layout::wrong_length(links.span, length, switches));
    }
    if length > limits::PARALLEL_LINKS
        || links.value.iter().any(|n| !(1..=limits::PARALLEL_LINKS).contains(n))
    {
        let error = Diagnostic::error("value::range", "these link counts are out of range");
        let help =
            format!("give 1 to {0} links for each of up to {0} switches", limits::PARALLEL_LINKS);
        return reader.fail(error.at(links.span).help(help));
    }
    Some(ScaleUpWiring::Switched { links: links.value, switch })
}

fn edges(reader: Reader, size: u32, default_speed: Rate) -> Vec<Edge> {
    let mut edges = BTreeMap::new();
    for link in reader.all("link") {
        let count = link.count_or_one("count", limits::PARALLEL_LINKS).value;
        let speed = link.value("speed").unwrap_or(default_speed);
        let end = |key| {
            let ends = link.numbers(key)?;
            let Some(stray) = ends.value.iter().find(|&&end| end >= size) else {
                return Some(ends);
            };
            let message = format!("there is no accelerator {stray} in this domain");
            let help = format!("it has {}, numbered from 0", words::count(size, "accelerator"));
            link.fail(Diagnostic::error("graph::end", message).at(ends.span).help(help))
        };
        let (Some(sources), Some(targets)) = (end("from"), end("to")) else { continue };
        for (from, to) in model::pairs(&sources.value, &targets.value) {
            let earlier = edges.insert((from, to), (link.span(), Edge { from, to, count, speed }));
            if from == to || earlier.is_some() {
                let earlier = earlier.map(|(span, _)| span);
                link.report(model::bad_pair(
                    &from.to_string(),
                    &to.to_string(),
                    link.span(),
                    earlier,
                ));
                break;
            }
        }
    }
    edges.into_values().map(|(_, edge)| edge).collect()
}
