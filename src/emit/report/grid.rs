//! Draws a torus or mesh: two axes as a grid, and a third as layers side by side.

use crate::emit::svg::{Drawing, INK, MUTED, Point, Svg, WIDTH, colour, shown};
use crate::topology::{Axis, Topology};

const MOST_PLACES: u32 = 6;
const MOST_LAYERS: u32 = 3;
const STEP: f64 = 42.0;

pub fn draw(topology: &Topology, axes: &[Axis]) -> Drawing {
    let tiers = topology.tiers();
    let axis = |index: usize| {
        axes.get(index).copied().unwrap_or(Axis { length: 1, wraps: false, twisted: false })
    };
    let most =
        if axis(2).length == 1 { [16, 8, 1] } else { [MOST_PLACES, MOST_PLACES, MOST_LAYERS] };
    let places: [Vec<u32>; 3] = std::array::from_fn(|index| shown(axis(index).length, most[index]));
    // The last place stands apart where some before it are left out.
    let offset = |index: usize, nth: usize| {
        nth as f64 + if places[index][nth] as usize > nth { 0.6 } else { 0.0 }
    };
    let extent = |index: usize| offset(index, places[index].len() - 1) * STEP;
    let pitch = (WIDTH - 60.0) / places[2].len() as f64;
    let at = |[x, y, z]: [usize; 3]| -> Point {
        (
            30.0 + pitch * (z as f64 + 0.5) - extent(0) / 2.0 + STEP * offset(0, x),
            90.0 + STEP * offset(1, y),
        )
    };

    let mut svg = Svg::default();
    let [columns, rows, layers] = places.each_ref().map(Vec::len);
    for here in
        (0..columns * rows * layers).map(|n| [n % columns, n / columns % rows, n / columns / rows])
    {
        let title = format!(
            "chip ({}, {}, {})",
            places[0][here[0]], places[1][here[1]], places[2][here[2]]
        );
        svg.node(at(here), (13.0, 13.0), (INK, INK), &title);
        // Of the links between layers, only those of one corner are drawn.
        for index in (0..3).filter(|&index| index < 2 || here[..2] == [0, 0]) {
            let mut next = here;
            next[index] = (here[index] + 1) % places[index].len();
            let (from, to) = (at(here), at(next));
            if next[index] == 0 && axis(index).twisted {
                // The link round the end leads into another row or layer.
                let (dx, dy) = if index == 1 { (0.0, 20.0) } else { (20.0, 0.0) };
                svg.band(from, (from.0 + dx, from.1 + dy), 3.0, colour(index as u32));
                svg.band(to, (to.0 - dx, to.1 - dy), 3.0, colour(index as u32));
            } else if next[index] == 0 && axis(index).wraps {
                svg.line(to, from, if index == 2 { 62.0 } else { 13.0 }, colour(index as u32), 0.5);
            } else if next[index] > 0
                && places[index][next[index]] as usize > next[index]
                && index < 2
            {
                svg.text(
                    ((from.0 + to.0) / 2.0, (from.1 + to.1) / 2.0),
                    "middle",
                    colour(index as u32),
                    ["⋯", "⋮"][index],
                );
            } else if next[index] > 0 && places[index][next[index]] as usize == next[index] {
                svg.line(from, to, if index == 2 { 34.0 } else { 0.0 }, colour(index as u32), 1.0);
            }
        }
    }
    let bottom = 90.0 + extent(1);
    for (layer, z) in places[2].iter().enumerate().filter(|_| layers > 1) {
        let prefix = if *z as usize > layer { "⋯  " } else { "" };
        svg.text(
            (30.0 + pitch * (layer as f64 + 0.5), bottom + 28.0),
            "middle",
            INK,
            &format!("{prefix}z = {z}"),
        );
    }
    let key = |(index, axis): (usize, &Axis)| {
        let paint = if index < 3 { colour(index as u32) } else { "white" };
        ((paint, MUTED), format!("{}: {} {}", tiers[index].name, axis.length, axis.ends_in_words()))
    };
    svg.legend((30.0, bottom + 58.0), axes.iter().enumerate().map(key).take(7));
    if layers > 1 {
        svg.text(
            (30.0, bottom + 80.0),
            "start",
            MUTED,
            "Every chip has links along z and any further axis; one corner's are drawn.",
        );
    }
    if let Some(short) = axes.iter().find(|axis| axis.twisted) {
        let text = format!(
            "A link that leaves at a thick stub comes back at the other end, {} further along each long axis.",
            short.length
        );
        svg.text((30.0, bottom + 98.0), "start", MUTED, &text);
    }
    svg.finish(bottom + 112.0, &format!("The grid of fabric {}", topology.name))
}
