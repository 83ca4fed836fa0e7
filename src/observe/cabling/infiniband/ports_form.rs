//! `ibnetdiscover -p`: a line for each port, with or without a cable.
//!
//! `SW 1719 10 0x7cfe9003009ce5b0 4x EDR - CA 134 1 0x7cfe9003003b4bde ( 'leaf1' - 'n1 HCA-1' )`

use foldhash::{HashMap, HashMapExt};
use indexmap::IndexMap;

use super::Line;
use crate::diagnostic::words;
use crate::observe::cabling::{Cable, DeviceKind, Dump, End, Malformed, PortId};
use crate::units::Rate;

#[derive(Clone, Copy)]
struct Side<'a> {
    /// The letter that starts its id in the full form.
    letter: char,
    guid: &'a str,
    port: u32,
    description: &'a str,
}

struct PortLine<'a> {
    near: Side<'a>,
    far: Option<Side<'a>>,
    rate: Option<Rate>,
}

fn letter(kind: &str) -> Option<char> {
    [("SW", 'S'), ("CA", 'H'), ("RT", 'R')]
        .into_iter()
        .find(|known| known.0 == kind)
        .map(|known| known.1)
}

pub fn starts(line: &str) -> bool {
    line.split_whitespace().next().and_then(letter).is_some()
}

pub fn parse<'a>(lines: impl Iterator<Item = Line<'a>>) -> Result<Dump, Malformed> {
    let (mut devices, mut device_with) = (Vec::new(), HashMap::new());
    // By device and port: the line, the far end and the rate.
    let mut ports = IndexMap::<_, _, foldhash::fast::RandomState>::default();
    for (line, content) in lines {
        let fail = |cause: String| Err(Malformed { line, cause });
        let Some(PortLine { near, far, rate }) = port_line(content) else {
            return fail(format!(
                "{} is not a whole line of `ibnetdiscover -p`",
                words::quote(content)
            ));
        };
        let mut socket = |side: Side<'a>| {
            let index = *device_with.entry((side.letter, side.guid)).or_insert_with(|| {
                let kind = match side.letter {
                    'S' => DeviceKind::Switch { ports: 0 },
                    'R' => DeviceKind::Router,
                    _ => DeviceKind::Adapter,
                };
                devices.push(super::device(
                    &format!("{}-{}", side.letter, side.guid),
                    side.description,
                    kind,
                ));
                devices.len() - 1
            });
            if let DeviceKind::Switch { ports } = &mut devices[index].kind {
                *ports = side.port.max(*ports);
            }
            (index, side.port)
        };
        if let Some((earlier, ..)) = ports.insert(socket(near), (line, far.map(socket), rate)) {
            return fail(format!("line {earlier} lists this port too: keep one dump in a file"));
        }
    }
    let (mut cables, mut one_sided) = (Vec::new(), 0);
    for (&near, &(line, far, rate)) in &ports {
        let Some(far) = far else { continue };
        let far_rate = match ports.get(&far) {
            Some(&(other, back, _)) if back != Some(near) => {
                return Err(Malformed {
                    line,
                    cause: format!("line {other} gives another end for this cable"),
                });
            }
            Some(&(other, ..)) if other <= line => continue,
            Some(&(.., rate)) => rate,
            None => {
                one_sided += 1;
                None
            }
        };
        let ends = [near, far].map(|(device, port)| End { device, port: PortId::Number(port) });
        cables.push(Cable { ends, rate: rate.into_iter().chain(far_rate).min() });
    }
    // An excerpt need not list a switch's last port.
    for switch in devices
        .iter_mut()
        .filter(|device| one_sided > 0 && matches!(device.kind, DeviceKind::Switch { .. }))
    {
        switch.kind = DeviceKind::Switch { ports: 0 };
    }
    Ok(Dump { one_sided, ..super::dump(devices, cables) })
}

fn port_line(text: &str) -> Option<PortLine<'_>> {
    let (fields, descriptions) = text.split_once('\'')?;
    let (descriptions, end) = descriptions.rsplit_once('\'')?;
    let fields: Vec<&str> = fields.split_whitespace().collect();
    let (near, rest) = fields.split_at_checked(4)?;
    match (rest, end.trim()) {
        ([width, generation, "-", far @ .., "("], ")") => {
            let (own, other) = descriptions.split_once("' - '")?;
            let rate = width.strip_suffix('x').and_then(|width| super::rate(width, generation));
            Some(PortLine { near: side(near, own)?, far: Some(side(far, other)?), rate })
        }
        (_, "") if !rest.contains(&"-") => {
            Some(PortLine { near: side(near, descriptions)?, far: None, rate: None })
        }
        _ => None,
    }
}

fn side<'a>(fields: &[&'a str], description: &'a str) -> Option<Side<'a>> {
    let [kind, _lid, port, guid] = fields else { return None };
    let port = port.parse().ok().filter(|&port| port > 0)?;
    Some(Side { letter: letter(kind)?, guid: guid.strip_prefix("0x")?, port, description })
}
