//! `netbox`: CSV files for NetBox's bulk import, which refuses a column that it does not know.
//! Source: `netbox/dcim/forms/bulk_import.py` in NetBox 4.6.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use indexmap::IndexMap;

use crate::check::CheckedPlan;
use crate::diagnostic::{Diagnostic, words};
use crate::emit::{Emitter, File, Job, Output, cabling, cannot_hold, csv};
use crate::limits;
use crate::model::Medium;
use crate::physical::{DeviceType, Installation, Laid, Rack, Room};
use crate::topology::{Cable, Plug, PortId, Topology};
use crate::units::{LinkLayer, Rate, decimal};

pub const EMITTER: Emitter = Emitter {
    name: "netbox",
    options: &["site", "manufacturer", "status"],
    files: &FILES,
    by_default: false,
    prepare,
};

/// The main file, and then the others in the order of their import, which ends with the main one.
const FILES: [&str; 9] = [
    "netbox-cables.csv",
    "netbox-sites.csv",
    "netbox-manufacturers.csv",
    "netbox-device-roles.csv",
    "netbox-device-types.csv",
    "netbox-locations.csv",
    "netbox-racks.csv",
    "netbox-devices.csv",
    "netbox-interfaces.csv",
];

const DEVICE_NAME_LENGTH: usize = 64;
const NAME_LENGTH: usize = 100;
const RACK_UNITS: u32 = 100;

type Row = Vec<String>;
type Rows<'a> = Box<dyn Iterator<Item = Row> + 'a>;
/// A header, and what gives the rows.
type Table<'a> = (&'static str, for<'e> fn(&'e Export<'a>) -> Rows<'e>);

struct Export<'a> {
    plan: &'a CheckedPlan,
    installation: &'a Installation,
    site: String,
    manufacturer: String,
    /// That of sites, racks and devices, and that of cables.
    status: (&'static str, &'static str),
    /// By device; `None` unless it is built.
    names: Vec<Option<String>>,
}

fn prepare<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let (plan, (installation, mut notes)) = (job.plan()?, cabling::installation(job)?);
    let devices = installation.devices.all.len() as u32;
    if u64::from(devices) > limits::NAMED_DEVICES {
        let error =
            cannot_hold(job.name(), &format!("it has over {} devices", limits::NAMED_DEVICES));
        return Err(error.help("lower the counts"));
    }
    let text = |option, usual: &str| match job.option(option).unwrap_or(usual).trim() {
        text if slug(text).is_empty() || text.chars().count() > NAME_LENGTH => Err(
            job.bad_option(option, "give a name with a letter or digit, of at most 100 characters")
        ),
        text => Ok(text.to_owned()),
    };
    let export = Rc::new(Export {
        plan,
        installation,
        site: text("site", &plan.name)?,
        manufacturer: text("manufacturer", "Unspecified")?,
        status: job.choice(
            "status",
            &[("planned", ("planned", "planned")), ("active", ("active", "connected"))],
        )?,
        names: (0..devices).map(|device| installation.devices.name(plan, device)).collect(),
    });
    export.check().map_err(|(reason, help)| cannot_hold(job.name(), &reason).help(help))?;
    notes.extend(cabling::notes(job, &Vec::from_iter(&plan.topologies)));
    if export.links().any(|(_, _, laid)| laid.devices[0] == laid.devices[1]) {
        notes.push(Diagnostic::note("emit::dropped", "netbox leaves out the links within a host"));
    }
    let tables: [Table<'a>; 9] = [
        (
            "side_a_site,side_a_device,side_a_type,side_a_name,side_b_site,side_b_device,side_b_type,side_b_name,status,type,length,length_unit,description",
            Export::cables,
        ),
        ("name,slug,status", Export::sites),
        ("name,slug", Export::manufacturers),
        ("name,slug,color", Export::roles),
        ("manufacturer,model,slug,u_height", Export::device_types),
        ("site,name,slug,status", Export::locations),
        ("site,location,name,status,width,u_height", Export::racks),
        (
            "name,role,manufacturer,device_type,status,site,location,rack,position,face",
            Export::devices,
        ),
        ("device,name,type,speed", Export::interfaces),
    ];
    // NetBox refuses a file without rows.
    let filled = FILES
        .into_iter()
        .zip(tables)
        .filter(|(name, (_, rows))| *name == FILES[0] || rows(&export).next().is_some());
    let file = |(name, (header, rows)): (&str, Table<'a>)| {
        let export = export.clone();
        File::new(name, move |out| {
            csv(
                out,
                std::iter::once(header.split(',').map(String::from).collect()).chain(rows(&export)),
            )
        })
    };
    Ok(Output::new(filled.map(file).collect(), notes))
}

fn slug(name: &str) -> String {
    let words = name
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty());
    Vec::from_iter(words).join("-").to_lowercase()
}

fn row<const N: usize>(cells: [&str; N]) -> Row {
    cells.map(String::from).to_vec()
}

impl Export<'_> {
    /// The reason for which NetBox would refuse it, and the fix.
    fn check(&self) -> Result<(), (String, &'static str)> {
        let mut seen = HashSet::new();
        for name in self.names.iter().flatten() {
            let fault = match () {
                () if name.chars().count() > DEVICE_NAME_LENGTH => "has over 64 characters",
                () if !seen.insert(name.to_lowercase()) => {
                    "is that of two devices, if case is ignored"
                }
                () => continue,
            };
            return Err((
                format!("the name {} {fault}", words::quote(name)),
                "rename it with `names=` or `naming`",
            ));
        }
        let mut slugs = HashMap::new();
        for kind in &self.installation.devices.types {
            if let Some(other) = slugs
                .insert(slug(&kind.name), kind)
                .filter(|other| (&other.name, other.mount) != (&kind.name, kind.mount))
            {
                return Err((
                    format!("`{}` and `{}` would be one device type", other.name, kind.name),
                    "rename one",
                ));
            }
        }
        match self.built_racks().find(|(_, _, rack)| rack.kind.units.value > RACK_UNITS) {
            Some((.., rack)) => Err((
                format!("`{}` has over {RACK_UNITS} units", rack.kind.name),
                "lower its `units=`",
            )),
            None => Ok(()),
        }
    }

    fn built(&self) -> impl Iterator<Item = (u32, &String)> {
        (0..).zip(&self.names).filter_map(|(device, name)| Some((device, name.as_ref()?)))
    }

    fn built_types(&self) -> impl Iterator<Item = &DeviceType> {
        self.built().map(|(device, _)| self.installation.devices.type_of(device))
    }

    fn built_racks(&self) -> impl Iterator<Item = (&Room, u32, &Rack)> {
        let racks = self.installation.room.iter().flat_map(|room| {
            (0..).zip(&room.racks).map(move |(number, rack)| (room, number, rack))
        });
        racks.filter(|(.., rack)| rack.is_built(&self.installation.devices))
    }

    fn role(&self, kind: &DeviceType) -> &str {
        kind.tier.map_or("host", |(fabric, tier)| {
            &self.plan.at_final_size().topologies[fabric].tiers()[tier].name
        })
    }

    fn sites(&self) -> Rows<'_> {
        Box::new([row([&self.site, &slug(&self.site), self.status.0])].into_iter())
    }

    fn manufacturers(&self) -> Rows<'_> {
        Box::new([row([&self.manufacturer, &slug(&self.manufacturer)])].into_iter())
    }

    fn roles(&self) -> Rows<'_> {
        let roles: IndexMap<_, _> =
            self.built_types().map(|kind| (self.role(kind), kind.tier.is_some())).collect();
        Box::new(roles.into_iter().map(|(role, is_switch)| {
            row([role, &slug(role), if is_switch { "ff9800" } else { "2196f3" }])
        }))
    }

    /// NetBox takes a height of 0 for a device that is not in a rack.
    fn device_types(&self) -> Rows<'_> {
        let heights: IndexMap<_, _> = self
            .built_types()
            .map(|kind| (&kind.name, kind.units.map_or(0, |units| units.value)))
            .collect();
        Box::new(
            heights.into_iter().map(|(name, units)| {
                row([&self.manufacturer, name, &slug(name), &units.to_string()])
            }),
        )
    }

    fn locations(&self) -> Rows<'_> {
        let halls: indexmap::IndexSet<_> =
            self.built_racks().map(|(room, _, rack)| hall(room, rack)).collect();
        let halls = halls.into_iter().filter(|hall| !hall.is_empty());
        Box::new(halls.map(|hall| row([&self.site, &hall, &hall, self.status.0])))
    }

    fn racks(&self) -> Rows<'_> {
        Box::new(self.built_racks().map(|(room, number, rack)| {
            let units = rack.kind.units.value.to_string();
            row([
                &self.site,
                &hall(room, rack),
                &room.rack_name(number),
                self.status.0,
                "19",
                &units,
            ])
        }))
    }

    fn devices(&self) -> Rows<'_> {
        Box::new(self.built().map(|(device, name)| {
            let kind = self.installation.devices.type_of(device);
            let mounted = self.installation.room.as_ref().map_or(row([""; 4]), |room| {
                let spot = room.spots[device as usize];
                let hall = hall(room, &room.racks[spot.rack as usize]);
                row([&hall, &room.rack_name(spot.rack), &spot.unit.to_string(), "front"])
            });
            [
                row([
                    name,
                    self.role(kind),
                    &self.manufacturer,
                    &kind.name,
                    self.status.0,
                    &self.site,
                ]),
                mounted,
            ]
            .concat()
        }))
    }

    /// Each with its fabric's position.
    fn links(&self) -> impl Iterator<Item = (usize, Cable, &Laid)> {
        let fabrics = self.plan.fabrics().zip(&self.installation.cabling).enumerate();
        fabrics.flat_map(|(at, (topology, cabling))| {
            topology.cables().zip(&cabling.links).map(move |(cable, laid)| (at, cable, laid))
        })
    }

    /// With the names of the device and the interface at each end. Each leg has its own interface.
    fn outer_links(&self) -> impl Iterator<Item = (usize, Cable, &Laid, [(&str, String); 2])> {
        let outer = self.links().filter(|(_, _, laid)| laid.devices[0] != laid.devices[1]);
        outer.map(|(fabric, cable, laid)| {
            let device =
                |end: usize| self.names[laid.devices[end] as usize].as_deref().unwrap_or_default();
            let topology = &self.plan.topologies[fabric];
            (
                fabric,
                cable,
                laid,
                [0, 1].map(|end| (device(end), topology.port_name(cable.ends[end]))),
            )
        })
    }

    fn interfaces(&self) -> Rows<'_> {
        let layers: Vec<_> = self.plan.fabrics().map(link_layer).collect();
        Box::new(self.outer_links().flat_map(move |(fabric, cable, _, ends)| {
            let is_chip =
                |end: &PortId| matches!(self.plan.topologies[fabric].plug(*end), Plug::Chip(_));
            let layer = if cable.ends.iter().any(is_chip) { None } else { layers[fabric] };
            let kind = interface_type(cable.rate, layer);
            // NetBox keeps kbit/s in 31 bits.
            let speed =
                i32::try_from(cable.rate.0 / 1000).map_or(String::new(), |speed| speed.to_string());
            ends.map(|(device, interface)| row([device, &interface, kind, &speed]))
        }))
    }

    fn cables(&self) -> Rows<'_> {
        Box::new(self.outer_links().map(|(fabric, _, laid, ends)| {
            let part =
                laid.part.map(|part| &self.installation.cabling[fabric].parts[part as usize]);
            let medium =
                part.and_then(|part| part.declared.as_ref()?.medium).map_or("", cable_type);
            let length = laid.length.map_or(String::new(), |length| decimal(length.metres(), 2));
            let unit = if length.is_empty() { "" } else { "m" };
            let [a, b] = ends
                .map(|(device, interface)| row([&self.site, device, "dcim.interface", &interface]));
            [a, b, row([self.status.1, medium, &length, unit, part.map_or("", |part| &part.name)])]
                .concat()
        }))
    }
}

/// Empty where there are no halls.
fn hall(room: &Room, rack: &Rack) -> String {
    if room.has_halls { format!("h{}", rack.site.hall + 1) } else { String::new() }
}

fn link_layer(topology: &Topology) -> Option<LinkLayer> {
    let of_switches = topology.tiers().iter().find_map(|tier| tier.model.as_ref()?.link_layer);
    let mut nics = topology.members.runs.iter().flat_map(|run| run.nics());
    of_switches.or_else(|| nics.find_map(|group| Some(group.link_layer?.value)))
}

/// An Ethernet type names a form of cage, which a declaration does not give.
fn interface_type(rate: Rate, layer: Option<LinkLayer>) -> &'static str {
    let names = [
        (100, "infiniband-edr"),
        (200, "infiniband-hdr"),
        (400, "infiniband-ndr"),
        (800, "infiniband-xdr"),
    ];
    let known = names.into_iter().find(|(gbps, _)| rate.0 == gbps * 1_000_000_000);
    match known {
        Some((_, name)) if layer == Some(LinkLayer::Infiniband) => name,
        _ => "other",
    }
}

fn cable_type(medium: Medium) -> &'static str {
    match medium {
        Medium::Copper => "dac-passive",
        Medium::ActiveCopper => "dac-active",
        Medium::ActiveOptical => "aoc",
        Medium::Multimode => "mmf",
        Medium::SingleMode => "smf",
    }
}
