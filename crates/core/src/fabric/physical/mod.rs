//! From a plan to things that can be ordered.
//!
//! `devices` numbers the hosts and switches, and `cages` finds where each link plugs in. With a
//! floor, `racking` puts the devices in racks and `room` measures each run. `cabling` then gives
//! the links their cables, by `choice`, and `bill` lists it all. This is done for the final size,
//! so that growth moves nothing, and only today's part is counted.

mod bill;
mod cabling;
mod cages;
mod choice;
mod devices;
pub mod latency;
pub mod least;
mod racking;
mod room;
mod rules;

use std::borrow::Cow;
use std::sync::OnceLock;

use foldhash::HashMap;
use indexmap::IndexMap;

pub use self::bill::{Bill, Kind, Line, Measure, Total};
use self::cabling::Cabler;
pub use self::cabling::{Cabling, Laid};
use self::cages::Cages;
pub use self::devices::{DeviceType, Devices, Presence};
use self::racking::Racking;
pub use self::room::{Rack, Room};
use crate::diagnostic::{Diagnostic, Sink};
use crate::limits;
use crate::model::{Floor, Model, Price};
use crate::plan::Plan;
use crate::topology::Topology;
use crate::units::Amount;

pub struct Installation {
    pub devices: Devices,
    /// `None` without a floor.
    pub room: Option<Room>,
    /// By fabric.
    pub cabling: Vec<Cabling>,
    pub bill: Bill,
    pub warnings: Vec<Diagnostic>,
}

/// It takes a pass over every cable, so it is made when it is first asked for.
#[derive(Default)]
pub struct LazyInstallation(OnceLock<Result<Installation, Diagnostic>>);

impl LazyInstallation {
    /// The plan has passed its checks of capacity.
    pub fn get(&self, model: &Model, plan: &Plan) -> Result<&Installation, Diagnostic> {
        self.0.get_or_init(|| Installation::new(model, plan)).as_ref().map_err(Clone::clone)
    }

    /// One that has the right totals, as quickly as that can be had.
    pub fn priced(&self, model: &Model, plan: &Plan) -> Cow<'_, Bill> {
        let is_ordered =
            model.physical.is_declared() || plan.grown.is_some() && !model.cable_prices.is_empty();
        if is_ordered && let Ok(installation) = self.get(model, plan) {
            return Cow::Borrowed(&installation.bill);
        }
        Cow::Owned(Bill::by_links(model, plan))
    }
}

impl Installation {
    fn new(model: &Model, plan: &Plan) -> Result<Self, Diagnostic> {
        check_size(plan.at_final_size())?;
        let floor = model.physical.floor.as_ref();
        match Self::on(floor, model, plan) {
            // A preset's floor may not suit the user's settings, which must keep working.
            Err(error) if !model.physical.is_users => {
                let mut installation = Self::on(None, model, plan)?;
                let warning =
                    error.into_warning().help("the preset's floor is left out; declare your own");
                installation.warnings = vec![warning];
                Ok(installation)
            }
            result => result,
        }
    }

    fn on(floor: Option<&Floor>, model: &Model, plan: &Plan) -> Result<Self, Diagnostic> {
        let (grown, devices) = (plan.at_final_size(), Devices::new(plan));
        let fabrics = || grown.fabrics().enumerate();
        let cages: Vec<_> =
            fabrics().map(|(at, topology)| Cages::new(topology, at, &devices)).collect();
        let mut room =
            floor.map(|floor| place(floor, model, grown, &devices, &cages)).transpose()?;

        let (mut bill, mut warnings) = (Bill::of_devices(plan), Vec::new());
        let mut watts = bare_watts(&devices);
        let mut cabling = Vec::new();
        for (topology, cages) in grown.fabrics().zip(&cages) {
            let cabler = Cabler { model, topology, cages, devices: &devices, room: room.as_ref() };
            cabling.push(cabler.lay(&mut bill.lines, &mut watts, &mut warnings)?);
        }
        if let Some(room) = &mut room {
            for rack in &mut room.racks {
                rack.watts =
                    devices.without_slots(&rack.devices).map(|device| watts[device as usize]).sum();
            }
            rules::check_power(room, &devices)?;
            warnings.extend(rules::unknown_power(room, &devices));
            warnings.extend(rules::split_domain(room, &devices, grown));
            bill.lines.extend(rack_lines(room, &devices));
        }
        bill.lines.sort_by_key(|line| line.kind);
        Ok(Self { devices, room, cabling, bill, warnings })
    }
}

/// The stage that places racks and lays cables, and gives links the latency of their length.
pub fn install(model: &Model, plan: Option<&mut Plan>, sink: &Sink) -> LazyInstallation {
    let installation = LazyInstallation::default();
    let Some(plan) = plan else { return installation };
    if sink.has_errors() {
        return installation;
    }
    // Only the user's own racks and cables can be wrong.
    if model.physical.is_users {
        sink.report_all(rules::unmatched_selectors(&model.physical, plan.at_final_size()));
        if let Some(installed) = sink.accept(installation.get(model, plan)) {
            sink.report_all(installed.warnings.clone());
        }
    }
    latency::fill_in(&installation, model, plan);
    installation
}

fn check_size(plan: &Plan) -> Result<(), Diagnostic> {
    let standby = |Topology { members, .. }: &Topology| -> u64 {
        members.standby.iter().map(|&run| members.runs[run].all_nic_ports()).sum()
    };
    let cables: u64 = plan.fabrics().map(|topology| topology.links() + standby(topology)).sum();
    let hosts: u64 = plan.hosts.iter().map(|group| u64::from(group.count())).sum();
    let switches: u64 = plan.fabrics().map(|topology| u64::from(topology.switches())).sum();
    let most = cables.max(hosts + switches);
    if most <= limits::ORDERED_CABLES {
        return Ok(());
    }
    let message = format!("this would place and order {most} cables or devices");
    let error = Diagnostic::error("limit::size", message).number("limit", limits::ORDERED_CABLES);
    let error =
        plan.topologies.iter().take(1).fold(error, |error, topology| error.at(topology.span));
    Err(error.help(format!("the limit is {}: lower the counts", limits::ORDERED_CABLES)))
}

fn bare_watts(devices: &Devices) -> Vec<Amount> {
    let by_type: Vec<_> = devices.types.iter().map(|kind| kind.price.watts()).collect();
    devices.all.iter().map(|device| by_type[device.kind as usize]).collect()
}

fn place(
    floor: &Floor,
    model: &Model,
    plan: &Plan,
    devices: &Devices,
    cages: &[Cages],
) -> Result<Room, Diagnostic> {
    rules::check_heights(devices, floor)?;
    // Cables are chosen once the racks stand, so a rack keeps room for the hungriest.
    let (mut watts, mut known) = (bare_watts(devices), HashMap::default());
    for cage in cages.iter().flat_map(|cages| &cages.all) {
        let most_watts = || {
            let by_rate = model.cable_prices.get(&cage.rate).copied().unwrap_or_default();
            choice::most_watts(&model.physical.cables, by_rate, cage)
        };
        let key = (cage.rate, cage.mount, cage.positions, cage.links);
        watts[cage.device as usize] += *known.entry(key).or_insert_with(most_watts);
    }
    let room = Racking { floor, devices, plan, watts }.place(cages);
    rules::check_units(&room, devices)?;
    Ok(room)
}

fn rack_lines(room: &Room, devices: &Devices) -> Vec<Line> {
    let mut lines = IndexMap::<&str, Line>::new();
    for rack in room.racks.iter().filter(|rack| rack.is_built(devices)) {
        let price = Price { cost: rack.kind.cost, power: None };
        let line = || Line::new(Kind::Rack, rack.kind.name.clone(), 0, price);
        lines.entry(&rack.kind.name).or_insert_with(line).quantity += 1;
    }
    lines.into_values().collect()
}
