//! Draws a fabric in which every switch has hosts: the switches in rows, and the links of the first in bold.

use foldhash::HashMap;

use crate::diagnostic::words::count;
use crate::emit::svg::{Drawing, INK, MUTED, Point, Svg, WIDTH, colour, shown};
use crate::topology::Topology;

const MOST_COLUMNS: u32 = 18;
const MOST_ROWS: u32 = 9;
const ROW: f64 = 46.0;

pub fn draw(topology: &Topology, lengths: &[u32]) -> Drawing {
    let (columns, rows) =
        (shown(lengths[0], MOST_COLUMNS), shown(topology.switches() / lengths[0], MOST_ROWS));
    let step = (WIDTH - 120.0) / columns.len() as f64;
    let (mut svg, mut places) = (Svg::default(), HashMap::<u32, Point>::default());
    let mut drawn = Vec::new();
    for (y, &row) in rows.iter().enumerate() {
        for (x, &column) in columns.iter().enumerate() {
            let switch = row * lengths[0] + column;
            let at = (60.0 + step * (x as f64 + 0.5), 80.0 + ROW * y as f64);
            let fill = if switch == 0 { INK } else { MUTED };
            svg.node(at, (20.0, 14.0), (fill, fill), &topology.switch_name(switch));
            if column as usize > x {
                svg.text((at.0 - step / 2.0, at.1), "middle", INK, "⋯");
            }
            if row as usize > y {
                svg.text((at.0, at.1 - ROW / 2.0), "middle", INK, "⋮");
            }
            places.insert(switch, at);
            drawn.push(switch);
        }
    }
    let mut links = Vec::new();
    for switch in drawn {
        topology.switch_wiring().links(switch, &mut links);
        for link in links.drain(..) {
            let other = topology.switch_number(link.to);
            let Some(&to) = other.and_then(|other| places.get(&other)) else { continue };
            let (from, paint) =
                (places[&switch], colour(topology.tier_of(&link).unwrap_or(1) as u32 - 1));
            let bend = 6.0 + (to.0 - from.0).hypot(to.1 - from.1) / 16.0;
            let bend = if from.0 == to.0 { -bend } else { bend };
            svg.line(from, to, bend, paint, if switch == 0 { 1.0 } else { 0.1 });
        }
    }
    let (tiers, bottom) = (topology.tiers(), 80.0 + ROW * rows.len() as f64);
    let key = |(index, tier): (u32, &crate::topology::Tier)| {
        ((colour(index), colour(index)), format!("{}: {}", tier.name, count(tier.links(), "cable")))
    };
    svg.legend((30.0, bottom), (0..).zip(&tiers[1..]).map(key).take(6));
    let [hosts, network] = [0, 1].map(|load| tiers[0].loads[load].links.count());
    let caption = format!(
        "{}, each with {} and {} to others. Those of the first are in bold.",
        count(topology.switches(), "switch"),
        count(hosts, "host port"),
        count(network, "link")
    );
    svg.text((30.0, bottom + 24.0), "start", INK, &caption);
    svg.finish(bottom + 44.0, &format!("The switches of fabric {}", topology.name))
}
