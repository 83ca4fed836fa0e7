//! `rack` and `floor`.

use super::library::Library;
use super::loader::Module;
use super::prices::Prices;
use super::reader::Reader;
use super::schema::{Form, NAME, Spec, count, length, name, reference, value, word};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::model::{Floor, Halls, RackRule, RackType, System};
use crate::units::Length;

pub const RACK: Spec = Spec {
    meaning: "A type of rack.",
    arguments: &[NAME],
    properties: &[&[
        count("units", "Its height, in rack units.").required(),
        value("power-limit")
            .is(Form::Power, "The most that its devices, modules and cables may draw.")
            .or("No limit"),
        value("cost").is(Form::Money, "The price of one.").or("Unknown"),
    ]],
    repeats: true,
    ..Spec::new("rack", "rack standard units=48 power-limit=\"40kW\"")
};

pub const FLOOR: Spec = Spec {
    meaning: "Rows of racks. With it, topoc places each device and measures each cable.",
    properties: &[&[
        reference("rack", "rack", "The rack for whatever no rule gives another.").required(),
        count("racks-per-row", "The racks in a row.").required(),
        length("row-pitch", "From the middle of one row to that of the next.").required(),
        length("rack-width", "From the middle of one rack to that of the next.").or("0.6 m"),
        length("slack", "What is added to each run.").or("1 m"),
        count("rows-per-hall", "The rows after which a new hall starts.").or("One hall"),
        count("pods-per-hall", "The pods after which a new hall starts.").or("One hall"),
        length(
            "hall-distance",
            "From the first rack of one hall to that of the next. Halls need it.",
        ),
    ]],
    children: &[&HOSTS, &SWITCHES],
    ..Spec::new("floor", "floor rack=standard racks-per-row=16 row-pitch=\"2.4m\"")
};

const HOSTS: Spec = Spec {
    meaning: "How hosts are racked.",
    arguments: &[reference("system", "system", "The one system that this is for.").or("All")],
    properties: &[&[
        reference("rack", "rack", "Their rack.").or("The floor's"),
        count("per-rack", "The hosts in a rack.").or("As many as fit"),
    ]],
    repeats: true,
    ..Spec::new("hosts", "hosts dgx-h100 per-rack=4")
};

const SWITCHES: Spec = Spec {
    meaning: "Where switches stand.",
    arguments: &[name("tier", "The one tier that this is for.").or("All")],
    properties: &[&[
        name("fabric", "The one fabric that this is for.").or("All"),
        word("stand", &["apart", "with-hosts"])
            .is(Form::Name, "In racks of their own, or in those of the hosts below them.")
            .or("`apart`"),
        reference("rack", "rack", "Their rack, if they stand apart.").or("The floor's"),
        count("per-rack", "The switches in a rack, if they stand apart.").or("As many as fit"),
    ]],
    repeats: true,
    ..Spec::new("switches", "switches leaf stand=with-hosts")
};

const USUAL_RACK_WIDTH: Length = Length(600_000);
/// A 19-inch rack is wider than this.
const LEAST_SPACING: Length = Length(450_000);
const USUAL_SLACK: Length = Length::METRE;

pub fn rack(name: &str, reader: Reader, prices: &Prices) -> Option<RackType> {
    let units = reader.count_up_to("units", limits::RACK_UNITS);
    let (power_limit, cost) = (reader.get("power-limit"), prices.of(name, reader).cost);
    reader.sound()?;
    Some(RackType { name: name.to_owned(), units: units?, power_limit, cost })
}

/// The node in force, and whether it is a preset's. That of the last file wins, so the root file's
/// does, and in one file that outside the cluster.
pub fn choose<'a>(
    modules: &'a [Module],
    cluster: Option<Reader<'a>>,
) -> Option<(Reader<'a>, bool)> {
    modules.iter().rev().find_map(|module| {
        let local_cluster = cluster.filter(|cluster| std::ptr::eq(cluster.scope, &module.scope));
        let outside = module.all("floor").next();
        let inside = local_cluster.and_then(|cluster| cluster.child("floor"));
        if let Some((outside, inside)) = outside.zip(inside) {
            let (first, second) = (inside.span(), outside.span());
            outside.report(Diagnostic::repeated("schema::repeated", "`floor`", first, second));
        }
        Some((outside.or(inside)?, module.is_preset))
    })
}

pub fn read(reader: Reader, racks: &Library<RackType>, systems: &Library<System>) -> Option<Floor> {
    if let Some(excess) = reader.children().nth(limits::CABLE_TYPES) {
        let message = format!("a floor has at most {} rules", limits::CABLE_TYPES);
        let error = excess.span().error("limit::count", message);
        return reader.fail(error.help("a rule without a system or a tier is for all of them"));
    }
    reader.all("hosts").for_each(|rule| _ = systems.follow(rule, "system"));
    let rules = |node, subject| reader.all(node).map(|child| rule(child, subject, racks)).collect();
    let (hosts, switches) = (rules("hosts", "system"), rules("switches", "tier"));
    let (rack, racks_per_row) = (racks.follow(reader, "rack"), reader.count("racks-per-row"));
    let (row_pitch, halls) = (reader.value("row-pitch"), halls(reader));
    let rack_width = reader.value("rack-width").unwrap_or(USUAL_RACK_WIDTH);
    for key in ["row-pitch", "rack-width", "hall-distance"] {
        if let Some(length) = reader.get::<Length>(key)
            && length.value < LEAST_SPACING
        {
            let message = format!("racks cannot stand {} apart", length.value);
            let help = format!("`{key}=` is from middle to middle, and at least {LEAST_SPACING}");
            reader.report(length.span.error("value::range", message).help(help));
        }
    }
    let slack = reader.value("slack").unwrap_or(USUAL_SLACK);
    reader.sound()?;
    Some(Floor {
        span: reader.span(),
        rack: rack?,
        racks_per_row: racks_per_row?.value,
        rack_width,
        row_pitch: row_pitch?,
        halls,
        slack,
        hosts,
        switches,
    })
}

fn halls(reader: Reader) -> Option<Halls> {
    let [rows, pods] =
        ["rows-per-hall", "pods-per-hall"].map(|key| reader.count(key).map(|count| count.value));
    let distance = reader.value("hall-distance");
    reader.sound()?;
    if rows.or(pods).is_some() != distance.is_some() {
        let help = "give `hall-distance=` together with `rows-per-hall=` or `pods-per-hall=`";
        let error = reader.span().error("schema::missing", "halls need both a size and a distance");
        return reader.fail(error.help(help));
    }
    Some(Halls { rows, pods, distance: distance? })
}

fn rule(reader: Reader, subject: &str, racks: &Library<RackType>) -> RackRule {
    let is_with_hosts =
        reader.choice("stand", &[("apart", false), ("with-hosts", true)]) == Some(true);
    let rack_property = reader.node.entry("rack").or(reader.node.entry("per-rack"));
    if is_with_hosts && let Some(entry) = rack_property {
        let error =
            entry.span.error("schema::misplaced", "these switches have no racks of their own");
        reader.report(error.help("remove this, or write `stand=apart`"));
    }
    RackRule {
        subject: reader.text(subject),
        fabric: reader.text("fabric"),
        is_with_hosts,
        rack: racks.follow(reader, "rack"),
        per_rack: reader.count_up_to("per-rack", limits::RACK_UNITS),
    }
}
