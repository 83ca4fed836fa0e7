//! Draws a host: its accelerators with their scale-up links, above its NICs.

use crate::diagnostic::words::{clip, count, list};
use crate::emit::svg::{Drawing, INK, MUTED, Point, Svg, WIDTH, colour, shown};
use crate::model::{Locality, ScaleUp, ScaleUpWiring, System};

const LEFT: f64 = 190.0;
const MOST: u32 = 16;

pub fn draw(system: &System) -> Drawing {
    let mut svg = Svg::default();
    let mut y = if system.scale_up.is_some() { 120.0 } else { 30.0 };
    if let Some(accelerators) = &system.accelerators {
        let total = accelerators.count.value;
        let detail = count(total, "accelerator");
        let places =
            row(&mut svg, y, total, &accelerators.locality, &accelerators.model.name, &detail);
        system.scale_up.iter().for_each(|scale_up| scale_up_links(&mut svg, scale_up, &places));
        y += 56.0;
    }
    for nics in system.nics.iter().take(6) {
        let name = format!("{} NICs", nics.group.as_deref().unwrap_or_default());
        let speed = nics.speed.map_or(String::new(), |speed| format!(" x {}", speed.value));
        let detail = format!("{}{speed} each", count(nics.ports.value, "port"));
        row(&mut svg, y, nics.count.value, &nics.locality, name.trim(), &detail);
        y += 56.0;
    }
    if let Some(cpu) = &system.layout.cpu {
        let counts = [(cpu.packages, "package"), (cpu.numa, "NUMA domain"), (cpu.cores, "core")];
        let memory = system.layout.memory.map(|memory| memory.value.to_string());
        let counts = counts.iter().filter_map(|(n, noun)| Some(count(n.as_ref()?.value, noun)));
        svg.text((12.0, y - 8.0), "start", INK, &list(counts.chain(memory)));
        let domains = 0..cpu.numa.map_or(0, |numa| numa.value.min(8));
        let keys = domains.map(|n| ((colour(n), colour(n)), format!("NUMA {n}")));
        svg.legend((12.0, y + 14.0), keys);
        y += 56.0;
    }
    svg.finish(y - 20.0, &format!("A host of system {}", system.name))
}

/// Draws a row of devices in the colours of their NUMA domains, and gives where each is.
fn row(
    svg: &mut Svg,
    y: f64,
    total: u32,
    locality: &Locality,
    name: &str,
    detail: &str,
) -> Vec<(u32, Point)> {
    svg.row_title(y, &clip(name, 24), detail);
    let devices = shown(total, MOST);
    let step = (WIDTH - LEFT - 12.0) / devices.len() as f64;
    let draw = |(nth, &device): (usize, &u32)| {
        let at = (LEFT + step * (nth as f64 + 0.5), y);
        let fill = locality.numa.as_ref().map_or(MUTED, |numa| colour(numa.value[device as usize]));
        let name =
            locality.names.as_ref().map_or(device.to_string(), |names| names.value.get(device));
        let width = (step - 10.0).min(84.0);
        svg.node(at, (width, 28.0), (fill, fill), &name);
        let prefix = if device as usize > nth { "⋯" } else { "" };
        let label = format!("{prefix}{}", clip(&name, (width / 7.5) as usize));
        svg.text(at, "middle", "white", &label);
        (device, at)
    };
    devices.iter().enumerate().map(draw).collect()
}

fn scale_up_links(svg: &mut Svg, scale_up: &ScaleUp, accelerators: &[(u32, Point)]) {
    let hosts = scale_up.hosts.value;
    let spans = if hosts > 1 { format!(", over {hosts} hosts") } else { String::new() };
    svg.row_title(30.0, &format!("scale-up{spans}"), &format!("{} a link", scale_up.speed.value));
    if let Some(upper) = scale_up.upper() {
        svg.text((12.0, 54.0), "start", MUTED, &format!("each switch to {} above", upper.count));
    }
    match &scale_up.wiring {
        ScaleUpWiring::Switched { links, .. } => {
            let switches = shown(links.len() as u32, 6);
            for (nth, &switch) in switches.iter().enumerate() {
                let x = LEFT + (WIDTH - LEFT - 12.0) * (nth as f64 + 0.5) / switches.len() as f64;
                let (at, links) = ((x, 30.0), count(links[switch as usize], "link"));
                let title = format!("{links} from each accelerator");
                svg.node(at, (100.0, 24.0), ("white", INK), &title);
                let prefix = if switch as usize > nth { "⋯ " } else { "" };
                svg.text(at, "middle", INK, &format!("{prefix}switch {switch}"));
                accelerators.iter().for_each(|(_, chip)| svg.line(*chip, at, 0.0, INK, 0.35));
            }
        }
        ScaleUpWiring::Direct(edges) => {
            let place = |chip| {
                let (_, (x, y)) = accelerators.iter().find(|(shown, _)| *shown == chip)?;
                Some((*x, y - 12.0))
            };
            for edge in edges {
                let Some((from, to)) = place(edge.from).zip(place(edge.to)) else { continue };
                let height = 10.0 + (to.0 - from.0) / 10.0;
                for nth in 0..edge.count.min(6) {
                    svg.line(from, to, height + 3.0 * f64::from(nth), INK, 0.6);
                }
            }
        }
    }
}
