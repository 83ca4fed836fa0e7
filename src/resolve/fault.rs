//! `fault`, with its `remove` and `degrade` nodes.

use super::reader::Reader;
use super::schema::{Field, Spec, text, value};
use crate::diagnostic::Diagnostic;
use crate::model::{Fault, Part, Target};

pub const FAULT: Spec = Spec {
    properties: &[&[text("fabric")]],
    children: &[&REMOVE, &DEGRADE],
    repeats: true,
    ..Spec::new("fault", "fault { remove backend-agg-p0-b0-3; }")
};

const ENDS: &[Field] = &[text("node"), text("peer")];
const TARGET: &[Field] =
    &[value("cables"), value("links"), value("switches"), value("seed"), text("tier")];

const REMOVE: Spec = Spec {
    arguments: ENDS,
    properties: &[TARGET],
    repeats: true,
    ..Spec::new("remove", "remove links=0.05 tier=agg seed=1")
};

const DEGRADE: Spec = Spec {
    arguments: ENDS,
    properties: &[TARGET, &[value("speed").required()]],
    repeats: true,
    ..Spec::new("degrade", "degrade backend-tor-p1-b2-s0-r7 speed=\"100Gbps\"")
};

pub fn read(block: Reader) -> Vec<Fault> {
    let fabric = block.text("fabric");
    let fault = |line: Reader| {
        let (speed, target) = (line.get("speed"), target(line)?);
        line.sound().map(|()| Fault { span: line.span(), fabric: fabric.clone(), target, speed })
    };
    block.children().filter_map(fault).collect()
}

fn target(line: Reader) -> Option<Target> {
    let (node, peer, cables) = (line.text("node"), line.text("peer"), line.count("cables"));
    let (links, switches) = (line.value("links"), line.value("switches"));
    let (seed, tier) = (line.value("seed"), line.text("tier"));
    line.sound()?;
    let is_named = seed.is_none() && tier.is_none();
    let random = |part, share| Some(Target::Random { part, share, seed: seed.unwrap_or(0), tier });
    match (node, peer, cables, links, switches) {
        (Some(node), None, None, None, None) if is_named => Some(Target::Node(node)),
        (Some(node), Some(peer), cables, None, None) if is_named => {
            Some(Target::Link([node, peer], cables))
        }
        (None, None, None, Some(share), None) => random(Part::Cables, share),
        (None, None, None, None, Some(share)) => random(Part::Switches, share),
        _ => {
            let help = "name a switch; or the two ends of a link, with `cables=N` for some of its cables; \
                        or give a share as `links=0.05` or `switches=0.05`, with `tier=` and `seed=`";
            let error = Diagnostic::error(
                "schema::misplaced",
                "this fault does not have exactly one target",
            );
            line.fail(error.at(line.span()).help(help))
        }
    }
}
