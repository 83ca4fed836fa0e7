//! Switches that discovery shows as several chips: directors, and XDR's four planes.

use foldhash::{HashMap, HashMapExt, HashSet};

use crate::observe::cabling::{Cable, Device, DeviceKind, Dump, End, PortId};

/// An XDR cable has a link in each.
const PLANES: u32 = 4;

/// The two chips of a Q3200 are switches of their own.
pub fn has_planes(model: &str) -> bool {
    model.starts_with("Q34")
}

fn is_chip(device: &Device) -> bool {
    device.chip.is_some() && matches!(device.kind, DeviceKind::Switch { .. })
}

/// The dump with each such switch as one device, and only the cables that can be unplugged.
/// `None` if it has no such switch.
pub fn join_chips(dump: &Dump) -> Option<Dump> {
    // Two chassis of one name cannot be told apart.
    let mut places = HashSet::default();
    let chips = || dump.devices.iter().filter(|device| is_chip(device));
    let twins: HashSet<_> = chips()
        .filter(|chip| !places.insert((&chip.name, &chip.chip)))
        .map(|chip| &chip.name)
        .collect();
    let joins = |device: &Device| is_chip(device) && !twins.contains(&device.name);
    chips().find(|chip| joins(chip))?;

    let (mut devices, mut chassis_named) = (Vec::new(), HashMap::new());
    let joined_as = dump.devices.iter().map(|device| {
        if !joins(device) {
            devices.push(device.clone());
            return devices.len() - 1;
        }
        *chassis_named.entry(&device.name).or_insert_with(|| {
            let kind = if has_planes(&device.model) {
                device.kind
            } else {
                DeviceKind::Switch { ports: 0 }
            };
            devices.push(Device { id: device.name.clone(), kind, chip: None, ..device.clone() });
            devices.len() - 1
        })
    });
    let joined_as: Vec<usize> = joined_as.collect();

    let is_plane =
        |end: &End| joins(&dump.devices[end.device]) && has_planes(&dump.devices[end.device].model);
    let (mut cables, mut cable_at) = (Vec::<Cable>::new(), HashMap::<_, usize>::new());
    for link in &dump.cables {
        let in_planes = link.ends.iter().any(is_plane);
        let ends = link.ends.each_ref().map(|end| {
            let device = &dump.devices[end.device];
            let port = match (&end.port, &device.chip) {
                (port, Some(chip)) if joins(device) && !is_plane(end) => {
                    PortId::Label(format!("{chip} {port}"))
                }
                (PortId::Number(port), _) if in_planes && device.kind == DeviceKind::Adapter => {
                    PortId::Number(port.div_ceil(PLANES))
                }
                (port, _) => port.clone(),
            };
            End { device: joined_as[end.device], port }
        });
        if ends[0].device == ends[1].device
            && !in_planes
            && joins(&dump.devices[link.ends[0].device])
        {
            continue;
        }
        let sockets = link
            .ends
            .iter()
            .filter(|end| is_plane(end))
            .map(|end| (joined_as[end.device], &end.port));
        match sockets.min().map(|socket| *cable_at.entry(socket).or_insert(cables.len())) {
            Some(known) if known < cables.len() => {
                cables[known].rate =
                    cables[known].rate.zip(link.rate).map(|(sum, plane)| sum + plane);
            }
            _ => cables.push(Cable { ends, rate: link.rate }),
        }
    }
    Some(Dump { file: dump.file.clone(), devices, cables, ..*dump })
}
