//! `netbox`: CSV files for NetBox's bulk import, which refuses a column that it does not know.
//! Source: `netbox/dcim/forms/bulk_import.py` in NetBox 4.6.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use indexmap::IndexMap;

use crate::check::CheckedPlan;
use crate::diagnostic::{Diagnostic, words};
use crate::emit::{Emitter, File, Job, Output, cabling, csv};
use crate::limits;
use crate::model::Medium;
use crate::physical::{DeviceType, Installation, Laid, Rack, Room};
use crate::topology::{Cable, Plug, PortId, Topology};
use crate::units::{LinkLayer, Rate, decimal};

pub const EMITTER: Emitter = Emitter {
    name: "netbox",
    options: &["site", "manufacturer", "status"],
    files: &FILES,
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

/// A link of the cable plan, as it is laid.
struct Link<'a> {
    /// Its fabric's position.
    fabric: usize,
    cable: Cable,
    laid: &'a Laid,
}

impl Link<'_> {
    fn is_within_a_host(&self) -> bool {
        self.laid.devices[0] == self.laid.devices[1]
    }
}

fn prepare<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let (plan, (installation, mut notes)) = (job.plan()?, cabling::installation(job)?);
    let devices = installation.devices.all.len() as u32;
    if u64::from(devices) > limits::NAMED_DEVICES {
        let reason = format!("it has over {} devices", limits::NAMED_DEVICES);
        return Err(job.cannot_hold(&reason, "lower the counts"));
    }
    let text = |option, usual: &str| {
        let text = job.option(option).unwrap_or(usual).trim();
        let is_name = !slug(text).is_empty() && text.chars().count() <= NAME_LENGTH;
        let help = "give a name with a letter or digit, of at most 100 characters";
        if is_name { Ok(text.to_owned()) } else { Err(job.bad_option(option, help)) }
    };
    let statuses = [("planned", ("planned", "planned")), ("active", ("active", "connected"))];
    let export = Rc::new(Export {
        plan,
        installation,
        site: text("site", &plan.name)?,
        manufacturer: text("manufacturer", "Unspecified")?,
        status: job.choice("status", &statuses)?,
        names: (0..devices).map(|device| installation.devices.name(plan, device)).collect(),
    });
    export.check(job)?;
    notes.extend(cabling::notes(job, &Vec::from_iter(&plan.topologies)));
    if export.links().any(|link| link.is_within_a_host()) {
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
    let mut files = Vec::new();
    for (name, (header, rows)) in FILES.into_iter().zip(tables) {
        // NetBox refuses a file without rows.
        if name == FILES[0] || rows(&export).next().is_some() {
            let export = export.clone();
            files.push(File::new(name, move |out| {
                let header = header.split(',').map(String::from).collect();
                csv(out, std::iter::once(header).chain(rows(&export)))
            }));
        }
    }
    Ok(Output::new(files, notes))
}

fn slug(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    Vec::from_iter(words.filter(|word| !word.is_empty())).join("-").to_lowercase()
}

fn row<const N: usize>(cells: [&str; N]) -> Row {
    cells.map(String::from).to_vec()
}

impl Export<'_> {
    /// Refuses what NetBox would.
    fn check(&self, job: &Job) -> Result<(), Diagnostic> {
        let mut seen = HashSet::new();
        for name in self.names.iter().flatten() {
            let fault = if name.chars().count() > DEVICE_NAME_LENGTH {
                "has over 64 characters"
            } else if !seen.insert(name.to_lowercase()) {
                "is that of two devices, if case is ignored"
            } else {
                continue;
            };
            let reason = format!("the name {} {fault}", words::quote(name));
            return Err(job.cannot_hold(&reason, "rename it with `names=` or `naming`"));
        }
        let mut slugs = HashMap::new();
        for kind in &self.installation.devices.types {
            if let Some(other) = slugs.insert(slug(&kind.name), kind)
                && (&other.name, other.mount) != (&kind.name, kind.mount)
            {
                let reason =
                    format!("`{}` and `{}` would be one device type", other.name, kind.name);
                return Err(job.cannot_hold(&reason, "rename one"));
            }
        }
        for (.., rack) in self.built_racks() {
            if rack.kind.units.value > RACK_UNITS {
                let reason = format!("`{}` has over {RACK_UNITS} units", rack.kind.name);
                return Err(job.cannot_hold(&reason, "lower its `units=`"));
            }
        }
        Ok(())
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
        let height = |kind: &DeviceType| kind.units.map_or(0, |units| units.value).to_string();
        let heights: IndexMap<_, _> =
            self.built_types().map(|kind| (&kind.name, height(kind))).collect();
        let maker = &self.manufacturer;
        Box::new(heights.into_iter().map(|(name, units)| row([maker, name, &slug(name), &units])))
    }

    fn locations(&self) -> Rows<'_> {
        let halls: indexmap::IndexSet<_> =
            self.built_racks().map(|(room, _, rack)| hall(room, rack)).collect();
        let halls = halls.into_iter().filter(|hall| !hall.is_empty());
        Box::new(halls.map(|hall| row([&self.site, &hall, &hall, self.status.0])))
    }

    fn racks(&self) -> Rows<'_> {
        Box::new(self.built_racks().map(|(room, number, rack)| {
            let (name, units) = (room.rack_name(number), rack.kind.units.value.to_string());
            row([&self.site, &hall(room, rack), &name, self.status.0, "19", &units])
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
            let (role, maker) = (self.role(kind), &self.manufacturer);
            [row([name, role, maker, &kind.name, self.status.0, &self.site]), mounted].concat()
        }))
    }

    fn links(&self) -> impl Iterator<Item = Link<'_>> {
        let fabrics = self.plan.fabrics().zip(&self.installation.cabling).enumerate();
        fabrics.flat_map(|(fabric, (topology, cabling))| {
            let links = topology.cables().zip(&cabling.links);
            links.map(move |(cable, laid)| Link { fabric, cable, laid })
        })
    }

    /// The names of the device and the interface at each end. Each leg has its own interface.
    fn ends(&self, link: &Link) -> [(&str, String); 2] {
        [0, 1].map(|end| {
            let device = self.names[link.laid.devices[end] as usize].as_deref().unwrap_or_default();
            (device, self.plan.topologies[link.fabric].port_name(link.cable.ends[end]))
        })
    }

    fn interfaces(&self) -> Rows<'_> {
        let layers: Vec<_> = self.plan.fabrics().map(link_layer).collect();
        Box::new(self.links().filter(|link| !link.is_within_a_host()).flat_map(move |link| {
            let (topology, cable) = (&self.plan.topologies[link.fabric], link.cable);
            let is_chip = |end: &PortId| matches!(topology.plug(*end), Plug::Chip(_));
            let layer = if cable.ends.iter().any(is_chip) { None } else { layers[link.fabric] };
            let kind = interface_type(cable.rate, layer);
            // NetBox keeps kbit/s in 31 bits.
            let speed =
                i32::try_from(cable.rate.0 / 1000).map_or(String::new(), |speed| speed.to_string());
            self.ends(&link).map(|(device, interface)| row([device, &interface, kind, &speed]))
        }))
    }

    fn cables(&self) -> Rows<'_> {
        Box::new(self.links().filter(|link| !link.is_within_a_host()).map(|link| {
            let (laid, parts) = (link.laid, &self.installation.cabling[link.fabric].parts);
            let part = laid.part.map(|part| &parts[part as usize]);
            let medium =
                part.and_then(|part| part.declared.as_ref()?.medium).map_or("", cable_type);
            let length = laid.length.map_or(String::new(), |length| decimal(length.metres(), 2));
            let unit = if length.is_empty() { "" } else { "m" };
            let side =
                |(device, port): (_, String)| row([&self.site, device, "dcim.interface", &port]);
            let [a, b] = self.ends(&link).map(side);
            let name = part.map_or("", |part| &part.name);
            [a, b, row([self.status.1, medium, &length, unit, name])].concat()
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
    match (layer, rate.0) {
        (Some(LinkLayer::Infiniband), 100_000_000_000) => "infiniband-edr",
        (Some(LinkLayer::Infiniband), 200_000_000_000) => "infiniband-hdr",
        (Some(LinkLayer::Infiniband), 400_000_000_000) => "infiniband-ndr",
        (Some(LinkLayer::Infiniband), 800_000_000_000) => "infiniband-xdr",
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
