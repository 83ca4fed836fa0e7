//! Draws a fabric of pods: how they are joined, and below that one pod of each kind.

use std::f64::consts::TAU;

use crate::diagnostic::words::{clip, count, list};
use crate::emit::svg::{Drawing, INK, MUTED, Point, Svg, WIDTH, colour, shown};
use crate::model::PodCopy;
use crate::topology::{LinkRole, PodFabric, Tier, Topology};

const MOST_KINDS: usize = 6;
const MOST_IN_A_ROW: u32 = 6;
const MOST_IN_A_RING: u32 = 12;
const BOX: Point = (132.0, 40.0);
const ROW: f64 = 120.0;

/// A pod that is drawn.
struct Shown<'a> {
    pod: &'a PodFabric,
    kind: usize,
    copy: u32,
    /// Its position among all the pods of the fabric, and how many are left out ahead of it.
    position: u32,
    skipped: u32,
}

pub fn draw(topology: &Topology, draw_one: fn(&Topology) -> Drawing) -> Drawing {
    let mut above = Vec::new();
    for (index, tier) in topology.tiers().iter().enumerate() {
        if !topology.is_total(index) && !tier.is_exception {
            above.push(tier);
        }
    }
    let mut svg = Svg::default();
    let height = match above[..] {
        [global, ..] if global.switches == 0 => ring(&mut svg, topology, global),
        _ => {
            above.retain(|tier| tier.switches > 0);
            rows(&mut svg, topology, &above)
        }
    };
    let mut whole = svg.finish(height, &format!("The pods of fabric {}", topology.name));
    for (kind, pod) in topology.pods().iter().enumerate().take(MOST_KINDS) {
        let mut heading = Svg::default();
        let copies =
            if pod.copies > 1 { format!(", each of {}", pod.copies) } else { String::new() };
        heading.band((12.0, 4.0), (WIDTH - 12.0, 4.0), 1.0, MUTED);
        let title = format!("Inside pod {}{copies}", pod.pod.name);
        heading.legend((12.0, 22.0), [((colour(kind as u32), INK), title)]);
        whole.add_below(heading.finish(36.0, ""));
        whole.add_below(draw_one(&pod.topology));
    }
    whole
}

/// Up to `most` pods: of each kind, the first few and the last.
fn pick(topology: &Topology, most: u32) -> Vec<Shown<'_>> {
    let (pods, mut first, mut picked) = (topology.pods(), 0, Vec::<Shown>::new());
    let kinds = shown(pods.len() as u32, most);
    for (kind, pod) in pods.iter().enumerate() {
        if kinds.contains(&(kind as u32)) {
            for copy in shown(pod.copies, most / kinds.len() as u32) {
                let skipped = first + copy - picked.last().map_or(0, |last| last.position + 1);
                picked.push(Shown { pod, kind, copy, position: first + copy, skipped });
            }
        }
        first += pod.copies;
    }
    picked
}

fn pod_box(svg: &mut Svg, shown: &Shown, at: Point) {
    let (members, paint) = (&shown.pod.topology.members, colour(shown.kind as u32));
    let systems: indexmap::IndexSet<_> =
        members.active_runs().map(|run| &run.system().name).collect();
    let name =
        PodCopy { pod: shown.pod.pod.clone(), copy: shown.copy, number: shown.position }.name();
    svg.node(at, BOX, (paint, paint), &list(&systems));
    svg.text((at.0, at.1 - 8.0), "middle", "white", &clip(&name, 18));
    let hosts = format!("{} x {}", members.hosts, list(systems));
    svg.text((at.0, at.1 + 8.0), "middle", "white", &clip(&hosts, 19));
}

/// Gives the height.
fn ring(svg: &mut Svg, topology: &Topology, global: &Tier) -> f64 {
    let picked = pick(topology, MOST_IN_A_RING);
    let depth = if picked.len() > 2 { 150.0 } else { 0.0 };
    let seats = picked.len() + picked.iter().filter(|shown| shown.skipped > 0).count();
    let seat = |nth: usize| {
        let angle = TAU * nth as f64 / seats as f64;
        (WIDTH / 2.0 - 400.0 * angle.cos(), 40.0 + depth - depth * angle.sin())
    };
    let (mut next, mut places) = (0, Vec::new());
    for shown in &picked {
        if shown.skipped > 0 {
            svg.label(seat(next), &format!("⋯ {} more", shown.skipped));
            next += 1;
        }
        pod_box(svg, shown, seat(next));
        for &other in &places {
            svg.band(other, seat(next), 12.0 / picked.len() as f64, MUTED);
        }
        places.push(seat(next));
        next += 1;
    }
    let pods: u64 = topology.pods().iter().map(|pod| u64::from(pod.copies)).sum();
    let each = count(global.links() / (pods * (pods - 1) / 2).max(1), "global cable");
    let rates = list(global.cables.rates());
    let caption = format!("{}; every two are joined by {each} of {rates}", count(pods, "pod"));
    svg.text((WIDTH / 2.0, 2.0 * depth + 84.0), "middle", INK, &caption);
    2.0 * depth + 104.0
}

/// Gives the height. A band stands for all the uplinks of a pod or a tier.
fn rows(svg: &mut Svg, topology: &Topology, above: &[&Tier]) -> f64 {
    let bar = |tier: usize| 30.0 + ROW * (above.len() - 1 - tier) as f64;
    let uplinks = |svg: &mut Svg, (x, y): Point, to: f64, text: &str, paint| {
        svg.band((x, y), (x, to), 14.0, paint);
        svg.label((x + 11.0, (y + to) / 2.0), text);
    };
    for (index, tier) in above.iter().enumerate() {
        svg.node((WIDTH / 2.0, bar(index)), (WIDTH - 60.0, 30.0), (INK, INK), &tier.name);
        let mut parts = vec![count(tier.switches, "switch")];
        parts.extend(tier.model.as_ref().map(|model| model.name.clone()));
        let planes = topology.structure().planes.into();
        for (number, noun) in [(tier.blocks.unwrap_or(1), "block"), (planes, "plane")] {
            if number > 1 {
                parts.push(count(number, noun));
            }
        }
        let title = format!("{}: {}", tier.name, list(parts));
        svg.text((WIDTH / 2.0, bar(index)), "middle", "white", &title);
        if let Some(below) = index.checked_sub(1) {
            let text = format!("{} x {}", tier.links(), list(tier.cables.rates()));
            uplinks(svg, (WIDTH / 2.0, bar(below)), bar(index), &text, MUTED);
        }
    }
    let (picked, y) = (pick(topology, MOST_IN_A_ROW), 40.0 + ROW * above.len() as f64);
    let step = (WIDTH - 60.0) / picked.len() as f64;
    for (nth, shown) in picked.iter().enumerate() {
        let x = 30.0 + step * (nth as f64 + 0.5);
        pod_box(svg, shown, (x, y));
        if shown.skipped > 0 {
            let text = format!("⋯ {} more", shown.skipped);
            svg.text((x - step / 2.0, y + 32.0), "middle", INK, &text);
        }
        let top = shown.pod.topology.tiers().iter().rfind(|tier| tier.switches > 0);
        if !above.is_empty()
            && let Some(top) = top
            && let Some(up) = top.load(LinkRole::Up)
        {
            let text = format!("{} x {}", top.switches * up.links.count(), up.fastest.value);
            uplinks(svg, (x, y), bar(0), &text, colour(shown.kind as u32));
        }
    }
    if above.is_empty() {
        svg.text((30.0, y + 36.0), "start", INK, "Nothing in this fabric joins the pods.");
    }
    y + 54.0
}
