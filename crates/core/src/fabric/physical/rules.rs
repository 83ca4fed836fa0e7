//! What a floor needs to know of each device, and what a rack can hold.

use indexmap::{IndexMap, IndexSet};

use super::devices::{DeviceType, Devices};
use super::room::{Rack, Room};
use crate::diagnostic::{Diagnostic, Spanned, words};
use crate::model::{Floor, Mount, Physical, RackType, selects};
use crate::plan::Plan;
use crate::units::Amount;

pub fn check_heights(devices: &Devices, floor: &Floor) -> Result<(), Diagnostic> {
    let Some(kind) = devices.types.iter().find(|kind| kind.units.is_none()) else { return Ok(()) };
    let help = match kind.mount {
        Mount::Host => "give the system its height in rack units, such as `units=8`",
        Mount::Switch => "give the tier a `switch=` whose model has its height, such as `units=1`",
    };
    let message = format!("`{}` cannot be put in a rack, as it has no `units=`", kind.name);
    Err(kind.span.error("physical::no-height", message).at(floor.span).help(help))
}

pub fn check_units(room: &Room, devices: &Devices) -> Result<(), Diagnostic> {
    let height = |kind: &DeviceType| kind.units.map_or(0, |units| units.value);
    let needed = |rack: &Rack| {
        rack.devices.iter().map(|&device| height(devices.type_of(device))).sum::<u32>()
    };
    let Some((name, rack, more)) = first_of(room, |rack| needed(rack) > rack.kind.units.value)
    else {
        return Ok(());
    };
    let terms = contents(rack.devices.iter().copied(), devices);
    let terms = terms.map(|(kind, count)| format!("{count} x {} ({})", height(kind), kind.name));
    let RackType { name: kind, units, .. } = &*rack.kind;
    let (sum, needed) = (Vec::from_iter(terms).join(" + "), needed(rack));
    let message =
        format!("rack {name} needs {sum} = {needed} units, but `{kind}` has {}{more}", units.value);
    let error = units.span.error("physical::overfull", message).shortage(needed, units.value);
    Err(advise(error, rack, devices, "a taller rack"))
}

/// `watts` has been summed for each rack.
pub fn check_power(room: &Room, devices: &Devices) -> Result<(), Diagnostic> {
    let limit = |rack: &Rack| rack.kind.power_limit.map(|limit| limit.map(Amount::from));
    let is_over = |rack: &Rack| limit(rack).is_some_and(|limit| rack.watts > limit.value);
    let Some((name, rack, more)) = first_of(room, is_over) else { return Ok(()) };
    let Some(Spanned { value: most, span }) = limit(rack) else { return Ok(()) };
    let (mut terms, mut rest) = (Vec::new(), rack.watts);
    for (kind, count) in contents(devices.without_slots(&rack.devices), devices) {
        let Some(each) = kind.price.power.map(Amount::from) else { continue };
        terms.push(format!("{count} x {} ({})", each.in_kilowatts(), kind.name));
        rest = rest - each.times(count);
    }
    if rest > Amount::ZERO {
        terms.push(format!("{} (modules and cables)", rest.in_kilowatts()));
    }
    let (sum, kind) = (terms.join(" + "), &rack.kind.name);
    let (drawn, most) = (rack.watts.in_kilowatts(), most.in_kilowatts());
    let message = format!("rack {name} draws {sum} = {drawn}, but `{kind}` allows {most}{more}");
    let error = span.error("physical::overpowered", message);
    Err(advise(error, rack, devices, "a higher `power-limit=`"))
}

/// A rack's limit says nothing of a device that has no `power=`.
pub fn unknown_power(room: &Room, devices: &Devices) -> Option<Diagnostic> {
    let limited = || room.racks.iter().filter(|rack| rack.kind.power_limit.is_some());
    let kinds = limited().flat_map(|rack| &rack.devices).map(|&device| devices.type_of(device));
    let names: IndexSet<_> =
        kinds.filter(|kind| kind.price.power.is_none()).map(|kind| &kind.name).collect();
    names.first()?;
    let message = format!("the power limit of racks is checked without {}", words::list(names));
    let warning = Diagnostic::warning("physical::unknown-power", message);
    Some(warning.at(limited().next()?.kind.power_limit?.span).help("give each its `power=`"))
}

/// Racks that topoc has filled, and that are too small for a scale-up domain.
pub fn split_domain(room: &Room, devices: &Devices, plan: &Plan) -> Option<Diagnostic> {
    let system = |rack: &Rack| {
        let name =
            &devices.type_of(*rack.devices.first().filter(|&&device| device < devices.hosts)?).name;
        plan.hosts.iter().map(|group| group.system()).find(|system| system.name == *name)
    };
    let hosts =
        |rack: &Rack| rack.devices.iter().filter(|&&device| device < devices.hosts).count() as u32;
    let mut fullest = IndexMap::<u32, &Rack>::new();
    for rack in room.racks.iter().filter(|rack| rack.stated.is_none() && hosts(rack) > 0) {
        let known = fullest.entry(devices.all[rack.devices[0] as usize].kind).or_insert(rack);
        *known = std::cmp::max_by_key(rack, *known, |rack| hosts(rack));
    }
    fullest.into_values().find_map(|rack| {
        let system = system(rack).filter(|system| hosts(rack) < system.hosts_per_domain())?;
        let message = format!(
            "a scale-up domain of {} has {} hosts, but a `{}` rack has the units and the power for {}",
            system.name,
            system.hosts_per_domain(),
            rack.kind.name,
            hosts(rack)
        );
        let warning = Diagnostic::warning("physical::split-domain", message).at(rack.kind.units.span);
        Some(warning.help("use a larger rack, or state `per-rack=` if its scale-up links do run between racks"))
    })
}

/// The first such rack, with its name and with words for the others.
fn first_of(room: &Room, is_wanted: impl Fn(&Rack) -> bool) -> Option<(String, &Rack, String)> {
    let mut wanted = (0..).zip(&room.racks).filter(|(_, rack)| is_wanted(rack));
    let (number, rack) = wanted.next()?;
    let more = match wanted.count() {
        0 => String::new(),
        more => format!(" ({} too)", words::count(more as u64, "more rack")),
    };
    Some((room.rack_name(number), rack, more))
}

fn contents(
    in_rack: impl Iterator<Item = u32>,
    devices: &Devices,
) -> impl Iterator<Item = (&DeviceType, u64)> {
    let mut counts = IndexMap::new();
    for kind in in_rack.map(|device| devices.type_of(device)) {
        counts.entry(&kind.name).or_insert((kind, 0)).1 += 1;
    }
    counts.into_values()
}

fn advise(error: Diagnostic, rack: &Rack, devices: &Devices, larger: &str) -> Diagnostic {
    let is_host = |device: &u32| *device < devices.hosts;
    let is_shared = rack.devices.iter().any(is_host) && !rack.devices.iter().all(is_host);
    let mut ways =
        Vec::from_iter(rack.stated.map(|_| "lower `per-rack=` or leave it out".to_owned()));
    ways.extend(is_shared.then(|| "give the switches `stand=apart`".to_owned()));
    ways.push(format!("use {larger}"));
    let error = rack.stated.into_iter().fold(error, |error, stated| error.at(stated.span));
    error.help(ways.join(", or "))
}

/// Rules and cables that name a fabric or a tier which the cluster lacks. A library of parts may
/// serve several clusters, so only a near miss is an error.
pub fn unmatched_selectors(physical: &Physical, plan: &Plan) -> Vec<Diagnostic> {
    let declared_cables = physical.cables.iter().filter(|cable| !cable.is_preset);
    let rules = physical.floor.iter().flat_map(|floor| &floor.switches);
    let selectors = declared_cables
        .map(|cable| (&cable.fabric, &cable.tier))
        .chain(rules.map(|rule| (&rule.fabric, &rule.subject)));
    let unmatched = |(fabric, tier): (&Option<Spanned<String>>, &Option<Spanned<String>>)| {
        let selected = plan.fabrics().filter(|topology| selects(fabric, &topology.name));
        let tiers = selected.flat_map(|topology| topology.tiers());
        unknown(fabric, "fabric", plan.fabrics().map(|topology| &topology.name).collect())
            .or_else(|| unknown(tier, "tier", tiers.map(|tier| &tier.name).collect()))
    };
    selectors.filter_map(unmatched).collect()
}

fn unknown(
    selector: &Option<Spanned<String>>,
    what: &str,
    names: IndexSet<&String>,
) -> Option<Diagnostic> {
    let name = selector.as_ref().filter(|name| !names.contains(&name.value))?;
    let message = format!("there is no {what} {}", words::quote(&name.value));
    let error = name.span.error("physical::selector", message);
    let error = error.help(words::suggest(&name.value, &names));
    Some(if words::nearest(&name.value, &names).is_some() { error } else { error.into_warning() })
}
