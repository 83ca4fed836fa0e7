//! Draws a dragonfly: its groups on one ring, and the switches of the first group on another.

use std::f64::consts::TAU;

use crate::diagnostic::words::count;
use crate::emit::svg::{Drawing, INK, MUTED, Paint, Point, Svg, WIDTH, colour, shown};
use crate::topology::Topology;

const MOST: u32 = 12;
const RADIUS: f64 = 140.0;

pub fn draw(topology: &Topology) -> Drawing {
    let tiers = topology.tiers();
    let groups = tiers[0].blocks.unwrap_or(1) as u32;
    let in_first = (0..topology.switches()).take_while(|&index| topology.place(index).block == 0);
    let switches = in_first.count() as u32;
    let mut svg = Svg::default();
    let cables = count(tiers[2].links(), "global cable");
    let caption = format!("{}, every two joined: {cables}", count(groups, "group"));
    mesh(&mut svg, WIDTH * 0.26, groups, "g", (colour(0), colour(1)), &caption);
    let ports = count(tiers[0].loads[0].links.count(), "host port");
    let caption =
        format!("group 0: {}, every two joined, with {ports} each", count(switches, "switch"));
    mesh(&mut svg, WIDTH * 0.74, switches, "", (MUTED, colour(0)), &caption);
    let keys = [(colour(1), "global links"), (colour(0), "local links")];
    svg.legend((30.0, 400.0), keys.map(|(paint, name)| ((paint, paint), name.to_owned())));
    svg.finish(420.0, &format!("The groups of fabric {}", topology.name))
}

fn mesh(svg: &mut Svg, centre: f64, total: u32, prefix: &str, paint: Paint, caption: &str) {
    let (fill, stroke) = paint;
    let members = shown(total, MOST);
    let skipped = total - members.len() as u32;
    let seats = members.len() + usize::from(skipped > 0);
    let seat = |nth: usize| -> Point {
        let angle = TAU * nth as f64 / seats as f64;
        (centre + RADIUS * angle.sin(), 180.0 - RADIUS * angle.cos())
    };
    let at = |nth: usize| seat(if nth + 1 == members.len() { seats - 1 } else { nth });
    for (nth, member) in members.iter().enumerate() {
        (0..nth).for_each(|other| svg.line(at(nth), at(other), 0.0, stroke, 0.45));
        let name = format!("{prefix}{member}");
        svg.node(at(nth), (42.0, 22.0), (fill, fill), &name);
        svg.text(at(nth), "middle", "white", &name);
    }
    if skipped > 0 {
        let (x, y) = seat(seats - 2);
        svg.text((x + 10.0, y), "end", INK, &format!("⋯ {skipped} more"));
    }
    svg.text((centre, 360.0), "middle", INK, caption);
}
