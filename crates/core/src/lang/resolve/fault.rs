//! `fault`, with its `remove` and `degrade` nodes.

use super::reader::Reader;
use super::schema::{Field, Spec, count, name, rate, share};
use crate::model::{Fault, Part, Target};

pub const FAULT: Spec = Spec {
    meaning: "Switches and cables that are dead or slow. Simulator files and estimates \
              see them.",
    properties: &[&[name("fabric", "The fabric that they are in.")
        .or("Any for a name, and the first for a share")]],
    children: &[&REMOVE, &DEGRADE],
    repeats: true,
    ..Spec::new("fault", "fault { remove backend-agg-p0-b0-3; }")
};

const ENDS: &[Field] =
    &[name("node", "A switch, or one end of a link."), name("peer", "The other end of that link.")];
const TARGET: &[Field] = &[
    count("cables", "How many of that link's parallel cables are meant.").or("All"),
    share("links", "In place of a name: this share of the links, drawn at random."),
    share("switches", "In place of a name: this share of the switches, drawn at random."),
    count("seed", "Chooses the draw.").or("0"),
    name("tier", "Keeps the draw to one tier.").or("All"),
];

const REMOVE: Spec = Spec {
    meaning: "Takes out a switch, a link, or a random share of either.",
    arguments: ENDS,
    properties: &[TARGET],
    repeats: true,
    ..Spec::new("remove", "remove links=0.05 tier=agg seed=1")
};

const DEGRADE: Spec = Spec {
    meaning: "Slows a switch's links, one link, or a random share of either.",
    arguments: ENDS,
    properties: &[TARGET, &[rate("speed", "The rate that is left.").required()]],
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
            let message = "this fault does not have exactly one target";
            line.fail(line.span().error("schema::misplaced", message).help(help))
        }
    }
}
