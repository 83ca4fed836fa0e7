//! Draws a fabric as rows of tiers above a row of hosts.
//!
//! Equal blocks, planes and switches are folded to the first few and the last, and every line is a
//! real cable between two things that are drawn, or a stub for uplinks that lead to none. So the picture has a bounded size at any scale.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::diagnostic::words::{clip, count};
use crate::emit::svg::{Drawing, INK, MUTED, Point, Svg, WIDTH, colour, shown};
use crate::topology::{DeviceId, Endpoint, LinkRole, Place, Step, Structure, Topology, View};

const LEFT: f64 = 130.0;
const ROW: f64 = 120.0;
const MOST_BLOCKS: u32 = 3;
const MOST_PER_BLOCK: u32 = 16;
const MOST_PARALLEL: u32 = 4;

/// Where each device is drawn.
type Places = HashMap<DeviceId, Point>;

/// One block's part of a row. `None` stands for things left out.
struct Panel<T> {
    /// As in the names of its switches.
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

fn drawn_blocks(blocks: u32) -> Vec<u32> {
    shown(blocks, if blocks > MOST_BLOCKS { 2 } else { MOST_BLOCKS })
}

/// That of the block with these switches, which counts the blocks to come too.
fn number_of(topology: &Topology, by_plane: &BTreeMap<u32, Vec<u32>>) -> u32 {
    by_plane.values().flatten().next().map_or(0, |&switch| topology.at_final_size(switch).block)
}

pub fn draw(topology: &Topology) -> Drawing {
    let (tiers, &Structure { rails, planes, .. }) = (topology.tiers(), topology.structure());
    let blocks_of = |tier: usize| tiers[tier].blocks.unwrap_or(1) as u32;
    // For each tier, the switches of each plane of the blocks that are drawn.
    let mut layers: Vec<BTreeMap<u32, BTreeMap<u32, Vec<u32>>>> =
        vec![BTreeMap::new(); tiers.len()];
    for index in 0..topology.switches() {
        let Place { tier, block, plane, .. } = topology.place(index);
        if drawn_blocks(blocks_of(tier)).contains(&block) {
            layers[tier].entry(block).or_default().entry(plane).or_default().push(index);
        }
    }
    let mut layers: Vec<_> = layers.into_iter().enumerate().collect();
    layers.retain(|(_, blocks)| !blocks.is_empty());

    let (mut svg, mut places) = (Svg::default(), Places::default());
    for (row, &(tier, ref blocks)) in layers.iter().enumerate() {
        let y = 50.0 + ROW * (layers.len() - 1 - row) as f64;
        let picked = drawn_blocks(blocks_of(tier));
        let room = if picked.len() == 1 { 2 * MOST_PER_BLOCK } else { MOST_PER_BLOCK };
        let panel = |&block: &u32| {
            let switches = |plane| {
                let Some(all) = blocks[&block].get(&plane) else { return Vec::new() };
                let has_room = all.len() as u32 * planes <= room;
                let most = if has_room { room } else { (room / 2 / planes.min(8)).max(2) };
                fold(all.len() as u32, most, |nth| vec![Some(all[nth as usize])])
            };
            let block = number_of(topology, &blocks[&block]);
            Panel { block, items: fold(planes, if planes <= 8 { 8 } else { 4 }, switches) }
        };
        svg.row_title(y, &clip(&tiers[tier].name, 14), &count(tiers[tier].switches, "switch"));
        for (nth, load) in tiers[tier].loads.iter().enumerate() {
            let load = format!("{} {}", load.links.count(), load.role.word());
            svg.text((12.0, y + 24.0 + 14.0 * nth as f64), "start", MUTED, &load);
        }
        let panels: Vec<_> = picked.iter().map(panel).collect();
        lay_out(&mut svg, y, &panels, blocks_of(tier), |svg, &index, at, width| {
            let switch = topology.place(index);
            let outline = if planes > 1 { colour(switch.plane) } else { INK };
            let fill = match switch.rail {
                Some(rail) if rails > 1 => colour(rail),
                _ if planes > 1 => outline,
                _ => MUTED,
            };
            let size = ((width - 6.0).clamp(4.0, 30.0), 18.0);
            svg.node(at, size, (fill, outline), &topology.switch_name(index));
            places.insert(topology.switch_id(index), at);
        });
    }
    let y = 50.0 + ROW * layers.len() as f64;
    let blocks = if layers.is_empty() { 1 } else { blocks_of(0) };
    let y = hosts(&mut svg, topology, y, blocks, &mut places);
    let mut remarks = Vec::new();
    if links(&mut svg, topology, &places) {
        remarks.push(format!("Of parallel cables, {MOST_PARALLEL} are drawn."));
    }
    let members = &topology.members;
    if members.runs.iter().any(|run| run.line.is_to_come()) {
        remarks
            .push("The links of each switch, on the left, are those of the final size.".to_owned());
    }
    let in_no_job: u32 = members.standby.iter().map(|&run| members.runs[run].count()).sum();
    if in_no_job > 0 {
        remarks.push(format!("Not drawn: {} in no job.", count(in_no_job, "host")));
    }

    let keys_for = |count: u32| if count > 1 { count.min(8) } else { 0 };
    let plane_keys = (0..keys_for(planes)).map(|n| (("white", colour(n)), format!("plane {n}")));
    let rail_keys = (0..keys_for(rails)).map(|n| ((colour(n), colour(n)), format!("rail {n}")));
    svg.legend((LEFT, y), plane_keys.chain(rail_keys).take(12));
    let mut bottom = y + 20.0;
    if !remarks.is_empty() {
        svg.text((LEFT, bottom), "start", MUTED, &remarks.join(" "));
        bottom += 16.0;
    }
    svg.finish(bottom, &format!("The tiers of fabric {}", topology.name))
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
            let x = left + width + gap / 2.0;
            svg.text((x, y - 7.0), "middle", INK, "⋯");
            svg.text((x, y + 9.0), "middle", MUTED, &format!("{skipped} more"));
        }
    }
}

/// Gives the height at which the next thing may stand.
fn hosts(svg: &mut Svg, topology: &Topology, y: f64, blocks: u32, places: &mut Places) -> f64 {
    let picked = drawn_blocks(blocks);
    let mut in_block: BTreeMap<u32, Vec<Endpoint>> =
        picked.iter().map(|&block| (block, Vec::new())).collect();
    let mut numbers = HashMap::<u32, u32>::default();
    let mut stream = topology.stream(View::Intact).folded();
    while let Some(Step { endpoint: Some(first), links, copies, .. }) = stream.next_device() {
        let leaf = links.iter().find_map(|link| topology.switch_number(link.to));
        let block = match leaf {
            Some(leaf) if blocks > 1 => topology.place(leaf).block,
            _ => 0,
        };
        if first.local == 0
            && let Some(hosts) = in_block.get_mut(&block)
        {
            numbers.extend(leaf.map(|leaf| (block, topology.at_final_size(leaf).block)));
            hosts.extend((0..copies).map(|nth| topology.host(first.run, first.host + nth)));
        }
    }
    let most = if picked.len() == 1 { 4 } else { 2 };
    let panel = |(&block, hosts): (&u32, &Vec<Endpoint>)| Panel {
        block: numbers.get(&block).copied().unwrap_or(block),
        items: fold(hosts.len() as u32, most, |n| vec![Some(hosts[n as usize])]),
    };
    svg.row_title(y, "hosts", &count(topology.members.hosts, "host"));
    let panels: Vec<_> = in_block.iter().map(panel).collect();
    let mut domains = BTreeMap::<u32, Domain>::new();
    lay_out(svg, y, &panels, blocks, |svg, host, (x, y), room| {
        let run = topology.run(host);
        if run.system().hosts_per_domain() > 1 {
            let number = run.domain_of(host.host);
            let short = topology.members.short_domains.get(&number);
            let hosts = short.map_or(run.system().hosts_per_domain(), |domain| domain.hosts());
            let reach = (room / 2.0 - 4.0).min(80.0);
            domains.entry(number).or_insert(Domain { hosts, left: x - reach, right: x }).right =
                x + reach;
        }
        let locals = fold(run.system().endpoints(), 8, |local| vec![Some(local)]);
        let step = ((room - 12.0) / locals.len() as f64).min(18.0);
        let size = (step * locals.len() as f64 + 6.0, 24.0);
        svg.node((x, y), size, ("white", MUTED), &run.system().name);
        svg.text((x, y + 29.0), "middle", INK, &clip(&run.host_name(host.host), 16));
        for (nth, local) in locals.iter().enumerate() {
            let at = (x + step * (nth as f64 + 0.5 - locals.len() as f64 / 2.0), y);
            let Some(local) = local else {
                svg.text(at, "middle", INK, "⋯");
                continue;
            };
            let node = host.id.plus(*local);
            svg.node(at, ((step - 5.0).max(2.0), 12.0), (INK, INK), &topology.device_name(node));
            places.insert(node, at);
        }
    });
    for (number, Domain { hosts, left, right }) in &domains {
        svg.band((*left, y + 42.0), (*right, y + 42.0), 5.0, colour(2));
        let caption = format!("domain {number}: {}", count(*hosts, "host"));
        svg.text(((left + right) / 2.0, y + 55.0), "middle", INK, &caption);
    }
    if domains.is_empty() {
        return y + 60.0;
    }
    svg.text((12.0, y + 46.0), "start", INK, "scale-up");
    y + 84.0
}

/// A scale-up domain of several hosts, and the room that those that are drawn take.
struct Domain {
    hosts: u32,
    left: f64,
    right: f64,
}

/// The cables between two things that are drawn.
struct Bundle {
    ends: [Point; 2],
    cables: u32,
    colour: &'static str,
}

/// Whether some bundle has more cables than lines.
fn links(svg: &mut Svg, topology: &Topology, places: &Places) -> bool {
    let mut is_abridged = false;
    let mut stream = topology.stream(View::Intact).without_scale_up();
    while let Some(step) = stream.next_device() {
        let Some(&from) = places.get(&step.device) else { continue };
        let switch = topology.switch_number(step.device);
        let tier = switch.map(|switch| &topology.tiers()[topology.place(switch).tier]);
        let shows_uplink =
            step.links.iter().any(|link| places.get(&link.to).is_some_and(|to| to.1 < from.1));
        if tier.is_some_and(|tier| tier.load(LinkRole::Up).is_some()) && !shows_uplink {
            for dx in [-5.0, 0.0, 5.0] {
                svg.line(from, (from.0 + dx, from.1 - 40.0), 0.0, MUTED, 0.6);
            }
        }
        let usual_opacity = if step.endpoint.is_some() { 0.6 } else { 0.3 };
        for Bundle { ends: [from, to], cables, colour } in bundles(topology, &step, places) {
            let (bend, opacity) = if from.1 == to.1 { (24.0, 0.8) } else { (0.0, usual_opacity) };
            let lines = cables.min(MOST_PARALLEL);
            is_abridged |= lines < cables;
            for nth in 0..lines {
                let spread = 3.0 * (f64::from(nth) - f64::from(lines - 1) / 2.0);
                svg.line(from, to, bend + spread, colour, opacity);
            }
        }
    }
    is_abridged
}

/// The cable of a NIC that several accelerators share starts in the middle of those.
fn bundles(topology: &Topology, step: &Step, places: &Places) -> Vec<Bundle> {
    let &Structure { rails, planes, .. } = topology.structure();
    let mut bundles = Vec::<Bundle>::new();
    for link in step.links {
        let Some(&to) = places.get(&link.to) else { continue };
        let first = places[&step.device];
        let mut sharers = (0..link.sharers).filter_map(|nth| places.get(&step.device.plus(nth)));
        let last = sharers.next_back().unwrap_or(&first);
        let ends = [((first.0 + last.0) / 2.0, first.1), to];
        if let Some(bundle) = bundles.iter_mut().find(|bundle| bundle.ends == ends) {
            bundle.cables += link.cables;
            continue;
        }
        let colour = match topology.switch_number(link.to).map(|switch| topology.place(switch)) {
            Some(Place { rail: Some(rail), .. }) if rails > 1 => colour(rail),
            Some(Place { plane, .. }) if planes > 1 => colour(plane),
            _ => MUTED,
        };
        bundles.push(Bundle { ends, cables: link.cables, colour });
    }
    bundles
}
