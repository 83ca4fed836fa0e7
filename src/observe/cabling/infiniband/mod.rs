//! What `ibnetdiscover` prints, in its full form or with `-p`.

mod chips;
mod full_form;
mod ports_form;

pub use chips::join_chips;
use foldhash::HashMap;

use super::{Cable, Device, DeviceKind, Dump, Malformed, PortId, Tool, last_line};
use crate::units::Rate;

/// The nominal rate of one lane, in Mb/s.
const LANE_RATES: &[(&str, u128)] = &[
    ("SDR", 2_500),
    ("DDR", 5_000),
    ("QDR", 10_000),
    ("FDR10", 10_000),
    ("FDR", 14_000),
    ("EDR", 25_000),
    ("HDR", 50_000),
    ("NDR", 100_000),
    ("XDR", 200_000),
];

/// What `-s` prints while it discovers.
const PROGRESS: &str = "DR path ";

/// A line that is neither blank, a comment, progress nor a warning, with its number from 1.
type Line<'a> = (usize, &'a str);

pub fn starts(line: &str) -> bool {
    line.starts_with(PROGRESS)
        || is_warning(line)
        || ports_form::starts(line)
        || full_form::starts(line)
}

/// What the tool writes to stderr, such as `src/query_smp.c:195; umad (...) bad status 110`.
fn is_warning(line: &str) -> bool {
    let place = || line.split_once(';').and_then(|(place, _)| place.split_once(".c:"));
    line.starts_with("ibwarn:")
        || !line.starts_with('[')
            && place()
                .is_some_and(|(file, line)| !file.contains(' ') && line.parse::<u32>().is_ok())
}

pub fn parse(text: &str) -> Result<Dump, Malformed> {
    if text.trim_end().contains('\r') && !text.trim_end().contains('\n') {
        return Err(Malformed {
            line: 1,
            cause: "the lines end in CR alone, not in LF".to_owned(),
        });
    }
    let mut warnings = 0;
    let lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| {
        let warns = is_warning(line);
        warnings += u64::from(warns);
        !(warns || line.is_empty() || line.starts_with('#') || line.starts_with(PROGRESS))
    });
    let mut lines = lines.peekable();
    let mut dump = match lines.peek() {
        Some((_, first)) if ports_form::starts(first) => ports_form::parse(lines)?,
        _ => full_form::parse(lines, || last_line(text))?,
    };
    if dump.cables.is_empty() {
        let cause = "the dump ends before it lists any cable".to_owned();
        return Err(Malformed { line: last_line(text), cause });
    }
    drop_internal(&mut dump);
    mark_namesakes(&mut dump);
    Ok(Dump { warnings, ..dump })
}

fn dump(devices: Vec<Device>, cables: Vec<Cable>) -> Dump {
    Dump::new(Tool::Ibnetdiscover, devices, cables)
}

/// A Quantum switch shows its reduction unit as an adapter, and an XDR chip its router.
fn is_internal(device: &Device) -> bool {
    device.name.ends_with("Aggregation Node")
        || device.kind == DeviceKind::Router
            && device.chip.as_ref().is_some_and(|chip| chip.ends_with("/RT"))
}

/// They hang on ports after the last one that takes a cable.
fn drop_internal(Dump { devices, cables, .. }: &mut Dump) {
    cables.retain(|cable| {
        let Some(side) = cable.ends.iter().position(|end| is_internal(&devices[end.device])) else {
            return true;
        };
        let outer = &cable.ends[1 - side];
        if let (DeviceKind::Switch { ports }, PortId::Number(port)) =
            (&mut devices[outer.device].kind, &outer.port)
            && *port == *ports
        {
            *ports -= 1;
        }
        false
    });
}

/// With `-p`, each port of an adapter has a GUID, so only a name on the same port twice counts.
fn mark_namesakes(Dump { devices, cables, .. }: &mut Dump) {
    let (mut bearers, mut namesakes) = (HashMap::default(), Vec::new());
    for end in cables.iter().flat_map(|cable| &cable.ends) {
        let device = &devices[end.device];
        if !device.host_and_adapter().1.is_empty() && !device.is_nameless() {
            let first = *bearers.entry((&device.name, &end.port)).or_insert(end.device);
            namesakes.extend([first, end.device].into_iter().filter(|_| first != end.device));
        }
    }
    namesakes.into_iter().for_each(|device| devices[device].has_namesake = true);
}

fn device(id: &str, description: &str, kind: DeviceKind) -> Device {
    let description = Some(description.trim()).filter(|text| !text.is_empty()).unwrap_or(id);
    // A managed switch describes itself as `MF0;NAME:MODEL/U1`, and a director's chip as `.../L33/U1`.
    if let Some((name, part)) =
        description.strip_prefix("MF0;").and_then(|rest| rest.rsplit_once(':'))
    {
        let (model, place) = part.split_once('/').unwrap_or((part, ""));
        let is_one_of_several = place.contains('/') || chips::has_planes(model);
        let chip = is_one_of_several.then(|| place.to_owned());
        return Device { model: model.to_owned(), chip, ..Device::new(id, name, kind) };
    }
    match description.split_whitespace().collect::<Vec<_>>()[..] {
        ["QLogic", model, guid, chip] if let Some(guid) = guid.strip_prefix("GUID=0x") => {
            let (model, chip) = (model.to_owned(), Some(chip.to_owned()));
            Device { model, chip, ..Device::new(id, &format!("QLogic-{guid}"), kind) }
        }
        _ => Device::new(id, description, kind),
    }
}

/// Of a link such as `4x` `HDR`.
fn rate(width: &str, generation: &str) -> Option<Rate> {
    let (_, megabits) = LANE_RATES.iter().find(|known| known.0 == generation)?;
    Some(Rate(megabits * 1_000_000).times(width.parse::<u8>().ok().filter(|&lanes| lanes > 0)?))
}
