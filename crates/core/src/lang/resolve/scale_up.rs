//! `scale-up`: the links among the accelerators of a host, or of several.

use std::collections::BTreeMap;

use super::reader::Reader;
use super::schema::{Field, Form, Spec, count, numbers, rate, shape, word};
use super::{Parts, layout, parts};
use crate::diagnostic::{Diagnostic, Spanned, words};
use crate::limits;
use crate::model::{self, Code, Edge, LinkQuality, ScaleUp, ScaleUpWiring, UpperSwitches};
use crate::units::{Rate, Shape};

const COMMON: &[Field] = &[
    rate("speed", "The rate of one link.").required().checked_by(Code::ScaleUp),
    count("hosts", "The consecutive hosts that one domain spans.")
        .or("1")
        .checked_by(Code::ScaleUpDomain),
];

const fn kind(words: &'static [&'static str]) -> Field {
    word("kind", words).is(Form::Name, "The kind of wiring.")
}

const LINKS: Field = count("links", "The parallel links between two neighbours.").or("1");

pub const SWITCHED: Spec = Spec {
    meaning: "Links each accelerator of a domain to some switches, as NVLink does.",
    arguments: &[kind(&["switched"]).checked_by(Code::ScaleUp)],
    properties: &[
        COMMON,
        &[
            count("switches", "The switches of a domain.").or("1").checked_by(Code::ScaleUp),
            Field::new("links", super::schema::FieldKind::Any)
                .is(
                    Form::Numbers,
                    "The links from an accelerator to each switch: one number, or one for \
                     each switch.",
                )
                .or("1")
                .checked_by(Code::ScaleUp),
            parts::SWITCH_MODEL.unobservable("a GPU does not tell its switch's model"),
        ],
        parts::LINK_QUALITY,
    ],
    children: &[&UPPER_SWITCHES],
    ..Spec::new("scale-up", "scale-up switched switches=1 speed=\"2880Gbps\" latency=\"25ns\"")
};

pub const REGULAR: Spec = Spec {
    meaning: "Links the accelerators of a domain directly: each to all, or each to the \
              next.",
    arguments: &[kind(&["mesh", "ring"]).checked_by(Code::ScaleUp)],
    properties: &[COMMON, &[LINKS.checked_by(Code::ScaleUp)], parts::LINK_QUALITY],
    children: &[&BETWEEN_HOSTS],
    ..Spec::new("scale-up", "scale-up mesh speed=\"64GB/s\"")
};

pub const TORUS: Spec = Spec {
    meaning: "Links the accelerators of a domain in a grid that wraps round.",
    arguments: &[kind(&["torus"]).checked_by(Code::ScaleUp)],
    properties: &[
        COMMON,
        &[
            shape("shape", "The accelerators along each axis.")
                .required()
                .checked_by(Code::ScaleUp),
            LINKS.checked_by(Code::ScaleUp),
        ],
        parts::LINK_QUALITY,
    ],
    children: &[&BETWEEN_HOSTS],
    ..Spec::new("scale-up", "scale-up torus shape=\"4x4\" speed=\"128GB/s\"")
};

const OUTSIDE: &str = "a host does not tell what lies between it and another";
const SECOND_LEVEL: &[Field] = &[
    count("hosts", "The hosts of a domain.").required().checked_by(Code::ScaleUpDomain),
    rate("speed", "The rate of one link between hosts.")
        .or("That within a host")
        .unobservable(OUTSIDE),
    LINKS.unobservable(OUTSIDE),
];

const BETWEEN_HOSTS: Spec = Spec {
    meaning: "Links like accelerators of several hosts. The first level then lies \
              within each host.",
    arguments: &[kind(&["ring", "mesh"]).unobservable(OUTSIDE)],
    properties: &[SECOND_LEVEL],
    ..Spec::new("between-hosts", "between-hosts ring hosts=4 speed=\"64GB/s\"")
};

const UPPER_SWITCHES: Spec = Spec {
    meaning: "Gives each of a host's scale-up switches a set of switches above it, \
              which all hosts share.",
    arguments: &[kind(&["switched"]).unobservable(OUTSIDE)],
    properties: &[
        SECOND_LEVEL,
        &[
            count("switches", "The switches of each set.").or("1").unobservable(OUTSIDE),
            parts::SWITCH_MODEL.unobservable(OUTSIDE),
        ],
    ],
    ..Spec::new("between-hosts", "between-hosts switched hosts=48 switches=16 speed=\"28GB/s\"")
};

pub const GRAPH: Spec = Spec {
    meaning: "Links the accelerators of a domain directly, as listed.",
    arguments: &[kind(&["graph"]).checked_by(Code::ScaleUp)],
    properties: &[COMMON, parts::LINK_QUALITY],
    children: &[&LINK, &BETWEEN_HOSTS],
    ..Spec::new("scale-up", "scale-up graph speed=\"50GB/s\" { link 0 1 count=4; }")
};

const LINK: Spec = Spec {
    meaning: "Links each of some accelerators to each of others.",
    arguments: &[
        numbers("from", "Accelerators, counted from 0.").required().checked_by(Code::ScaleUp),
        numbers("to", "Those at the other end.").required().checked_by(Code::ScaleUp),
    ],
    properties: &[&[
        count("count", "The parallel links between each two.").or("1").checked_by(Code::ScaleUp),
        rate("speed", "Their rate.").or("That of the `scale-up`").checked_by(Code::ScaleUp),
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
    let between = reader.child("between-hosts");
    if let Some((stated, between)) = reader.node.entry("hosts").zip(between) {
        let message = "with `between-hosts`, the first level lies inside one host";
        let error = stated.span.error("schema::misplaced", message).at(between.span());
        return reader.fail(error.help("give `hosts=` only on `between-hosts`"));
    }
    let hosts = between.unwrap_or(reader).count_or_one("hosts", limits::PER_HOST);
    let size = per_host * hosts.value;
    if size > largest {
        let message = format!("this scale-up domain has {size} accelerators");
        let help = format!("the limit for `{kind}` is {largest}; join more with a `fabric`");
        return reader.fail(reader.span().error("limit::count", message).help(help));
    }
    let pairs = if kind == "switched" { 0 } else { (size * (size - 1) / 2) as usize };
    if parts.pair_budget.take(pairs).is_none() {
        let message =
            format!("the direct scale-up networks have more than {} pairs in all", limits::LISTED);
        return reader
            .fail(reader.span().error("limit::count", message).help("declare fewer systems"));
    }
    let quality = parts::link_quality(reader, LinkQuality::default());
    let speed = reader.get::<Rate>("speed")?;
    let wiring = match (kind.as_str(), between) {
        ("switched", _) => switched(reader, speed, hosts.value, parts)?,
        (_, None) => ScaleUpWiring::Direct(direct(reader, size, speed.value)?),
        (_, Some(between)) => {
            let inside = direct(reader, per_host, speed.value)?;
            let across =
                direct(between, hosts.value, between.value("speed").unwrap_or(speed.value))?;
            ScaleUpWiring::Direct(two_levels(&inside, per_host, &across, hosts.value))
        }
    };
    Some(ScaleUp { span: reader.span(), hosts, speed, quality, wiring })
}

/// The edges among `size` accelerators or hosts.
fn direct(reader: Reader, size: u32, speed: Rate) -> Option<Vec<Edge>> {
    let lengths = match reader.string("kind")?.as_str() {
        "graph" => return Some(edges(reader, size, speed)),
        "torus" => Some(torus_axes(reader, size)?),
        "ring" => Some(vec![size]),
        _ => None,
    };
    let count = reader.count_or_one("links", limits::PARALLEL_LINKS).value;
    let pairs =
        (0..size).flat_map(|from| (from + 1..size).map(move |to| Edge { from, to, count, speed }));
    let is_linked = |edge: &Edge| lengths.as_ref().is_none_or(|axes| are_neighbours(edge, axes));
    Some(pairs.filter(is_linked).collect())
}

fn torus_axes(reader: Reader, size: u32) -> Option<Vec<u32>> {
    let shape = reader.get::<Shape>("shape")?;
    if shape.value.volume() == size {
        return Some(shape.value.axes().to_vec());
    }
    let (places, has) = (shape.value.volume(), words::count(size, "accelerator"));
    let message = format!("a torus of {} has {places} places, for {has}", shape.value);
    let error = shape.span.error("capacity::shape", message);
    reader.fail(error.help(format!("the axes must multiply to {size}")))
}

/// On a torus whose first axis varies fastest.
fn are_neighbours(&Edge { mut from, mut to, .. }: &Edge, lengths: &[u32]) -> bool {
    let distance = |&length: &u32| {
        let apart = (from % length).abs_diff(to % length);
        (from, to) = (from / length, to / length);
        apart.min(length - apart)
    };
    lengths.iter().map(distance).sum::<u32>() == 1
}

/// Each host has the edges `inside`, and like accelerators of the hosts those `across`.
fn two_levels(inside: &[Edge], per_host: u32, across: &[Edge], hosts: u32) -> Vec<Edge> {
    let moved = |edge: &Edge, by, scale| Edge {
        from: edge.from * scale + by,
        to: edge.to * scale + by,
        ..*edge
    };
    let inside =
        (0..hosts).flat_map(|host| inside.iter().map(move |edge| moved(edge, host * per_host, 1)));
    let across =
        (0..per_host).flat_map(|local| across.iter().map(move |edge| moved(edge, local, per_host)));
    let mut edges: Vec<_> = inside.chain(across).collect();
    edges.sort_unstable_by_key(|edge| (edge.from, edge.to));
    edges
}

fn switched(
    reader: Reader,
    speed: Spanned<Rate>,
    hosts: u32,
    parts: &Parts,
) -> Option<ScaleUpWiring> {
    let upper = reader.child("between-hosts").map(|between| UpperSwitches {
        span: between.span(),
        count: between.count_or_one("switches", limits::PARALLEL_LINKS).value,
        links: between.count_or_one("links", limits::PARALLEL_LINKS).value,
        speed: between.get("speed").unwrap_or(speed),
        switch: parts.switches.follow(between, "switch"),
    });
    if hosts == 1
        && let Some(upper) = &upper
    {
        let error = upper.span.error("value::range", "`between-hosts` needs two hosts or more");
        return reader.fail(error.help("raise `hosts=`, or remove the node"));
    }
    let switch = parts.switches.follow(reader, "switch");
    let switches = reader.count_up_to("switches", limits::PARALLEL_LINKS);
    if !reader.string("links").is_some_and(|typed| typed.contains(',') && !typed.contains('(')) {
        let each = reader.count_or_one("links", limits::PARALLEL_LINKS).value;
        let links = vec![each; switches.map_or(1, |switches| switches.value as usize)];
        return Some(ScaleUpWiring::Switched { links, switch, upper });
    }
    let links = reader.numbers("links")?;
    let length = links.value.len() as u32;
    if let Some(switches) = switches.filter(|switches| switches.value != length) {
        return reader.fail(layout::wrong_length(links.span, length, switches));
    }
    if length > limits::PARALLEL_LINKS
        || links.value.iter().any(|n| !(1..=limits::PARALLEL_LINKS).contains(n))
    {
        let help =
            format!("give 1 to {0} links for each of up to {0} switches", limits::PARALLEL_LINKS);
        let error = links.span.error("value::range", "these link counts are out of range");
        return reader.fail(error.help(help));
    }
    Some(ScaleUpWiring::Switched { links: links.value, switch, upper })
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
            link.fail(ends.span.error("graph::end", message).help(help))
        };
        let (Some(sources), Some(targets)) = (end("from"), end("to")) else { continue };
        for (from, to) in model::pairs(&sources.value, &targets.value, false) {
            let earlier = edges.insert((from, to), (link.span(), Edge { from, to, count, speed }));
            if from == to || earlier.is_some() {
                let earlier = earlier.map(|(span, _)| span);
                let (from, to) = (from.to_string(), to.to_string());
                link.report(model::bad_pair(&from, &to, link.span(), earlier));
                break;
            }
        }
    }
    edges.into_values().map(|(_, edge)| edge).collect()
}
