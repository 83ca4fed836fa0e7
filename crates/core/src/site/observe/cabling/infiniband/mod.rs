//! What `ibnetdiscover` prints, in its full form or with `-p`, and what `iblinkinfo` prints.

mod full_form;
mod link_info;
mod port_lines;
mod ports_form;

use super::chassis::has_planes;
use super::dump::{Dump, Malformed, Node, NodeKind, Port, last_line};
use crate::units::Rate;

struct Generation {
    name: &'static str,
    /// The signalling rate of a lane in whole Gb/s, which `iblinkinfo` gives. FDR10 has that of QDR.
    signalling: &'static str,
    /// The nominal rate of one lane, in Mb/s.
    megabits: u128,
}

const GENERATIONS: &[Generation] = &[
    Generation { name: "SDR", signalling: "2", megabits: 2_500 },
    Generation { name: "DDR", signalling: "5", megabits: 5_000 },
    Generation { name: "QDR", signalling: "10", megabits: 10_000 },
    Generation { name: "FDR10", signalling: "10", megabits: 10_000 },
    Generation { name: "FDR", signalling: "14", megabits: 14_000 },
    Generation { name: "EDR", signalling: "25", megabits: 25_000 },
    Generation { name: "HDR", signalling: "53", megabits: 50_000 },
    Generation { name: "NDR", signalling: "106", megabits: 100_000 },
    Generation { name: "XDR", signalling: "212", megabits: 200_000 },
];

/// What `-s` prints while it discovers.
const PROGRESS: &str = "DR path ";

/// A line that is neither blank, a comment, progress nor a warning, with its number from 1.
type Line<'a> = (usize, &'a str);

pub fn starts(line: &str) -> bool {
    line.starts_with(PROGRESS)
        || is_warning(line)
        || ports_form::starts(line)
        || link_info::starts(line)
        || full_form::starts(line)
}

/// What the tool writes to stderr, such as `src/query_smp.c:195; umad (...) bad status 110`.
fn is_warning(line: &str) -> bool {
    let place = || line.split_once(';').and_then(|(place, _)| place.split_once(".c:"));
    let is_in_source =
        |(file, line): (&str, &str)| !file.contains(' ') && line.parse::<u32>().is_ok();
    line.starts_with("ibwarn:") || !line.starts_with('[') && place().is_some_and(is_in_source)
}

pub fn parse(text: &str) -> Result<Dump, Malformed> {
    let mut warnings = 0;
    let lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| {
        let warns = is_warning(line);
        warnings += u64::from(warns);
        !(warns || line.is_empty() || line.starts_with('#') || line.starts_with(PROGRESS))
    });
    let mut lines = lines.peekable();
    let mut dump = match lines.peek() {
        Some((_, first)) if ports_form::starts(first) => ports_form::parse(lines)?,
        Some((_, first)) if link_info::starts(first) => link_info::parse(lines)?,
        _ => full_form::parse(lines, text)?,
    };
    if dump.links.is_empty() {
        return Malformed::at(last_line(text), "the dump ends before it lists any cable");
    }
    drop_internal(&mut dump);
    Ok(Dump { warnings, ..dump })
}

/// A Quantum switch shows its reduction unit as an adapter, and an XDR chip its router.
fn is_internal(node: &Node) -> bool {
    node.name.ends_with("Aggregation Node")
        || node.chip.as_ref().is_some_and(|chip| chip.ends_with("/RT"))
}

/// They hang on ports after the last one that takes a cable.
fn drop_internal(Dump { nodes, links, .. }: &mut Dump) {
    let internal: Vec<bool> = nodes.iter().map(is_internal).collect();
    links.retain(|link| {
        let Some(side) = link.ends.iter().position(|end| internal[end.node]) else {
            return true;
        };
        let outer = &link.ends[1 - side];
        if let NodeKind::Switch { ports: Some(ports) } = &mut nodes[outer.node].kind
            && outer.port == Port::Number(*ports)
        {
            *ports -= 1;
        }
        false
    });
    // Without a name, they are no hosts.
    for (node, is_internal) in nodes.iter_mut().zip(internal) {
        if is_internal {
            node.name.clone_from(&node.id);
        }
    }
}

fn node(id: &str, description: &str, kind: NodeKind) -> Node {
    let description = if description.trim().is_empty() { id } else { description.trim() };
    // A managed switch describes itself as `MF0;NAME:MODEL/U1`, and a director's chip as `.../L33/U1`.
    let managed = description.strip_prefix("MF0;");
    if let Some((name, part)) = managed.and_then(|rest| rest.rsplit_once(':')) {
        let (model, place) = part.split_once('/').unwrap_or((part, ""));
        let is_one_of_several = place.contains('/') || has_planes(model);
        let chip = is_one_of_several.then(|| place.to_owned());
        return Node { model: model.to_owned(), chip, ..Node::new(id, name, kind) };
    }
    match description.split_whitespace().collect::<Vec<_>>()[..] {
        ["QLogic", model, guid, chip] if let Some(guid) = guid.strip_prefix("GUID=0x") => {
            let node = Node::new(id, &format!("QLogic-{guid}"), kind);
            Node { model: model.to_owned(), chip: Some(chip.to_owned()), ..node }
        }
        _ => Node::new(id, description, kind),
    }
}

/// Of a link such as `4x` `HDR`.
fn rate(width: &str, is_its_generation: impl Fn(&Generation) -> bool) -> Option<Rate> {
    let generation = GENERATIONS.iter().find(|known| is_its_generation(known))?;
    let lanes = width.parse::<u8>().ok().filter(|&lanes| lanes > 0)?;
    Some(Rate(generation.megabits * 1_000_000).times(lanes))
}
