//! Draws a fabric as rows of tiers above a row of hosts.
//!
//! Equal blocks, planes and switches are folded to the first few and the last, and every line is a
//! real link between two things that are drawn. So the picture has a bounded size at any scale.

use std::collections::{BTreeMap, HashMap};

use super::svg::{INK, MUTED, Point, Svg, WIDTH, colour, shown};
use crate::diagnostic::words::{clip, count};
use crate::plan::{Endpoint, Network, Node, NodeId, Switch, View};

const LEFT: f64 = 130.0;
const ROW: f64 = 120.0;
const MOST_BLOCKS: u32 = 3;
const MOST_PER_BLOCK: u32 = 16;

/// One block's part of a row. `None` stands for things left out.
struct Panel<T> {
    block: u32,
    items: Vec<Option<T>>,
}

/// The things at `shown` places, with a gap wherever some are skipped.
fn fold<T>(count: u32, most: u32, item: impl Fn(u32) -> Vec<Option<T>>) -> Vec<Option<T>> {
    let places = shown(count, most);
    let with_gap = |(nth, &place): (usize, &u32)| {
        (place as usize > nth).then_some(None).into_iter().chain(item(place))
    };
    places.iter().enumerate().flat_map(with_gap).collect()
}

pub fn draw(network: &Network) -> String {
    let (tiers, (rails, planes)) = (network.fabric.tiers(), network.fabric.rails_and_planes());
    // For each tier, the switches of each block and plane.
    let mut layers: Vec<BTreeMap<u32, BTreeMap<u32, Vec<u32>>>> =
        vec![BTreeMap::new(); tiers.len()];
    for index in 0..network.switches() {
        let Switch { tier, block, plane, .. } = network.fabric.switch(index);
        layers[tier].entry(block).or_default().entry(plane).or_default().push(index);
    }
    layers.retain(|blocks| !blocks.is_empty());

    let (mut svg, mut places) = (Svg::default(), HashMap::<NodeId, Point>::new());
    for (tier, blocks) in layers.iter().enumerate() {
        let y = 50.0 + ROW * (layers.len() - 1 - tier) as f64;
        let picked = shown(
            blocks.len() as u32,
            if blocks.len() as u32 > MOST_BLOCKS { 2 } else { MOST_BLOCKS },
        );
        let room = if picked.len() == 1 { 2 * MOST_PER_BLOCK } else { MOST_PER_BLOCK };
        let panel = |&block: &u32| {
            let switches = |plane| {
                let all = &blocks[&block][&plane];
                let most = if all.len() as u32 * planes <= room {
                    room
                } else {
                    (room / 2 / planes.min(8)).max(2)
                };
                fold(all.len() as u32, most, |nth| vec![Some(all[nth as usize])])
            };
            Panel { block, items: fold(planes, if planes <= 8 { 8 } else { 4 }, switches) }
        };
        svg.text((12.0, y - 8.0), "start", INK, &clip(&tiers[tier].name, 14));
        svg.text((12.0, y + 8.0), "start", MUTED, &count(tiers[tier].switches, "switch"));
        let panels: Vec<_> = picked.iter().map(panel).collect();
        lay_out(&mut svg, y, &panels, blocks.len() as u32, |svg, &index, at, width| {
            let switch = network.fabric.switch(index);
            let outline = if planes > 1 { colour(switch.plane) } else { INK };
            let fill = switch
                .rail
                .filter(|_| rails > 1)
                .map_or(if planes > 1 { outline } else { MUTED }, colour);
            svg.node(at, ((width - 6.0).clamp(4.0, 30.0), 18.0), (fill, outline), &switch.name);
            places.insert(NodeId(network.members.first_switch() + index), at);
        });
    }
    let y = 50.0 + ROW * layers.len() as f64;
    hosts(
        &mut svg,
        network,
        y,
        layers.first().map_or(1, |blocks| blocks.len() as u32),
        &mut places,
    );
    links(&mut svg, network, &places);

    let plane_keys = (0..planes.min(8))
        .filter(|_| planes > 1)
        .map(|n| (("white", colour(n)), format!("plane {n}")));
    let rail_keys = (0..rails.min(8))
        .filter(|_| rails > 1)
        .map(|n| ((colour(n), colour(n)), format!("rail {n}")));
    svg.legend((LEFT, y + 60.0), plane_keys.chain(rail_keys).take(12));
    svg.finish(y + 80.0, &format!("The tiers of fabric {}", network.name))
}

/// Spreads a row's panels over the width, and calls `draw` with each item's centre and room.
fn lay_out<T>(
    svg: &mut Svg,
    y: f64,
    panels: &[Panel<T>],
    blocks: u32,
    mut draw: impl FnMut(&mut Svg, &T, Point, f64),
) {
    let skipped = blocks - panels.len() as u32;
    let gap = if skipped > 0 { 110.0 } else { 16.0 };
    let width = (WIDTH - LEFT - 12.0 + gap) / panels.len() as f64 - gap;
    for (nth, panel) in panels.iter().enumerate() {
        let left = LEFT + nth as f64 * (width + gap);
        svg.panel((left, y - 18.0), (width, 36.0));
        let step = (width - 8.0) / panel.items.len() as f64;
        for (place, item) in panel.items.iter().enumerate() {
            let at = (left + 4.0 + step * (place as f64 + 0.5), y);
            match item {
                Some(item) => draw(svg, item, at, step),
                None => svg.text(at, "middle", INK, "⋯"),
            }
        }
        if blocks > 1 {
            svg.label((left + 2.0, y - 27.0), &format!("block {}", panel.block));
        }
        if skipped > 0 && nth == 0 {
            svg.text((left + width + gap / 2.0, y - 7.0), "middle", INK, "⋯");
            svg.text(
                (left + width + gap / 2.0, y + 9.0),
                "middle",
                MUTED,
                &format!("{skipped} more"),
            );
        }
    }
}

fn hosts(
    svg: &mut Svg,
    network: &Network,
    y: f64,
    blocks: u32,
    places: &mut HashMap<NodeId, Point>,
) {
    let picked = shown(blocks, if blocks > MOST_BLOCKS { 2 } else { MOST_BLOCKS });
    let mut in_block: BTreeMap<u32, Vec<Endpoint>> =
        picked.iter().map(|&block| (block, Vec::new())).collect();
    let mut stream = network.stream(View::Intact).sampled();
    while let Some((node, links, alike)) =
        stream.next_weighted().filter(|next| next.0.0 < network.members.endpoints)
    {
        let first = network.members.endpoint(node);
        let leaf =
            links.iter().find_map(|link| link.to.0.checked_sub(network.members.first_switch()));
        let block = leaf.filter(|_| blocks > 1).map_or(0, |leaf| network.fabric.switch(leaf).block);
        if let Some(hosts) = in_block.get_mut(&block).filter(|_| first.local == 0) {
            let each = network.run(&first).system().endpoints();
            hosts.extend((0..alike).map(|n| Endpoint {
                node: NodeId(node.0 + n * each),
                host: first.host + n,
                ..first
            }));
        }
    }
    let most = if picked.len() == 1 { 4 } else { 2 };
    let panel = |(&block, hosts): (&u32, &Vec<Endpoint>)| Panel {
        block,
        items: fold(hosts.len() as u32, most, |n| vec![Some(hosts[n as usize])]),
    };
    svg.text((12.0, y - 8.0), "start", INK, "hosts");
    svg.text((12.0, y + 8.0), "start", MUTED, &count(network.members.hosts, "host"));
    let panels: Vec<_> = in_block.iter().map(panel).collect();
    lay_out(svg, y, &panels, blocks, |svg, host, (x, y), room| {
        let run = network.run(host);
        let locals = fold(run.system().endpoints(), 8, |local| vec![Some(local)]);
        let step = ((room - 12.0) / locals.len() as f64).min(18.0);
        svg.node(
            (x, y),
            (step * locals.len() as f64 + 6.0, 24.0),
            ("white", MUTED),
            &run.system().name,
        );
        svg.text((x, y + 29.0), "middle", INK, &clip(&run.host_name(host.host), 16));
        for (nth, local) in locals.iter().enumerate() {
            let at = (x + step * (nth as f64 + 0.5 - locals.len() as f64 / 2.0), y);
            let Some(local) = local else {
                svg.text(at, "middle", INK, "⋯");
                continue;
            };
            let node = NodeId(host.node.0 + local);
            svg.node(at, ((step - 5.0).max(2.0), 12.0), (INK, INK), &network.name_of(node));
            places.insert(node, at);
        }
    });
}

fn links(svg: &mut Svg, network: &Network, places: &HashMap<NodeId, Point>) {
    let (rails, planes) = network.fabric.rails_and_planes();
    let mut stream = network.stream(View::Intact);
    while let Some((node, links)) = stream.next_node() {
        let Some(&from) = places.get(&node) else { continue };
        for (link, &to) in links
            .iter()
            .filter(|link| !network.is_scale_up(link))
            .filter_map(|link| Some((link, places.get(&link.to)?)))
        {
            let switch = if let Node::Switch(index) = network.node(link.to) {
                Some(network.fabric.switch(index))
            } else {
                None
            };
            let by_rail = switch.as_ref().and_then(|switch| switch.rail).filter(|_| rails > 1);
            let by_plane = switch.map(|switch| switch.plane).filter(|_| planes > 1);
            let (bend, opacity) = if from.1 == to.1 {
                (24.0, 0.8)
            } else if node.0 < network.members.endpoints {
                (0.0, 0.6)
            } else {
                (0.0, 0.3)
            };
            svg.line(from, to, bend, by_rail.or(by_plane).map_or(MUTED, colour), opacity);
        }
    }
}
