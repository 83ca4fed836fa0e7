//! `naming`, and the patterns that it holds.

use std::sync::Arc;

use super::reader::Reader;
use super::schema::{Form, Spec, hostlist, name, text};
use crate::diagnostic::{Diagnostic, Spanned, words};
use crate::limits;
use crate::model::{Coordinate, Naming, Pattern, Piece};

pub const NAMING: Spec = Spec {
    meaning: "The site's own names for switches and ports. The narrowest node wins, \
              and then the last.",
    properties: &[
        &[
            name("fabric", "The one fabric that this is for.").or("All"),
            name("tier", "The one tier that this is for.").or("All"),
            name("system", "The one system that this is for.").or("All"),
        ],
        &[
            text("switches")
                .is(
                    Form::Text,
                    "A pattern for a switch's name, with `{number}`, `{pod}`, `{plane}`, \
                     `{block}`, `{index}`, `{side}`, `{rail}`, `{fabric}` and `{tier}`.",
                )
                .or("As `backend-leaf-p0-b0-s0-r0`"),
            hostlist(
                "names",
                "In place of `switches`, the names of one tier's switches, in the order \
                 of `{number}`.",
            ),
            text("ports")
                .is(Form::Text, "A pattern for a switch's ports, with `{port}`.")
                .or("`swp{port+1}`"),
            text("breakouts")
                .is(Form::Text, "A pattern for the legs of a port, with `{port}` and `{leg}`.")
                .or("The port's name and `s{leg}`"),
            hostlist("interfaces", "A name for each port of a host, NIC by NIC.")
                .or("The NICs' `names`, or else `eth1`, `eth2`, ..."),
        ],
    ],
    repeats: true,
    ..Spec::new("naming", "naming tier=leaf switches=\"leaf{number+1:02}\" ports=\"swp{port+1}\"")
};

type Coordinates = &'static [(&'static str, Coordinate)];

const OF_SWITCHES: Coordinates = &[
    ("number", Coordinate::Number),
    ("pod", Coordinate::Pod),
    ("plane", Coordinate::Plane),
    ("block", Coordinate::Block),
    ("index", Coordinate::Index),
    ("side", Coordinate::Side),
    ("rail", Coordinate::Rail),
];
const OF_PORTS: Coordinates = &[("port", Coordinate::Port)];
const OF_BREAKOUTS: Coordinates = &[("port", Coordinate::Port), ("leg", Coordinate::Leg)];
const WIDEST: usize = 12;

pub fn read(reader: Reader) -> Option<Naming> {
    let naming = Naming {
        span: reader.span(),
        fabric: reader.text("fabric"),
        tier: reader.text("tier"),
        system: reader.text("system"),
        switches: switches(reader),
        ports: pattern(reader, "ports", OF_PORTS),
        breakouts: pattern(reader, "breakouts", OF_BREAKOUTS),
        interfaces: reader.hostlist("interfaces").map(|list| list.map(Arc::new)),
    };
    reader.sound()?;
    let names_switches =
        naming.switches.is_some() || naming.ports.is_some() || naming.breakouts.is_some();
    let idle_selector = match (&naming.tier, &naming.system) {
        _ if !names_switches && naming.interfaces.is_none() => {
            let error = naming.span.error("schema::missing", "this `naming` names nothing");
            return reader.fail(error.help(NAMING.usage()));
        }
        (Some(tier), _) if !names_switches => tier.span,
        (_, Some(system)) if naming.interfaces.is_none() => system.span,
        _ => return Some(naming),
    };
    let error = Diagnostic::error("schema::misplaced", "this selects nothing that the node names");
    let help = "`tier=` goes with `switches=`, `names=`, `ports=` and `breakouts=`; `system=` with `interfaces=`";
    reader.fail(error.at(idle_selector).help(help))
}

fn switches(reader: Reader) -> Option<Spanned<Arc<Pattern>>> {
    let pattern = pattern(reader, "switches", OF_SWITCHES);
    let Some(names) = reader.hostlist("names") else { return pattern };
    let (message, help) = match (pattern, reader.text("tier")) {
        (None, Some(_)) => {
            return Some(names.map(|names| Arc::new(Pattern(vec![Piece::Listed(names)]))));
        }
        (Some(_), _) => {
            ("the switches have both a pattern and a list", "keep `switches=` or `names=`")
        }
        (_, None) => ("a list of names is for one tier", "add `tier=`"),
    };
    reader.fail(names.span.error("schema::misplaced", message).help(help))
}

fn pattern(reader: Reader, key: &str, coordinates: Coordinates) -> Option<Spanned<Arc<Pattern>>> {
    let text = reader.text(key)?;
    match parse(&text.value, coordinates) {
        Ok(pattern) => Some(text.span.holding(Arc::new(pattern))),
        Err(help) => {
            let message = format!("{} is not a pattern for {key}", words::quote(&text.value));
            reader.fail(text.span.error("naming::pattern", message).help(help))
        }
    }
}

/// The error is advice.
fn parse(mut text: &str, coordinates: Coordinates) -> Result<Pattern, String> {
    if !(1..=limits::NAME_BYTES).contains(&text.len()) || text.contains(char::is_control) {
        return Err(format!("a pattern has 1 to {} bytes, on one line", limits::NAME_BYTES));
    }
    let unbalanced = || "close each `{` with a `}`".to_owned();
    let mut pieces = Vec::new();
    loop {
        let (plain, rest) = text.split_at(text.find('{').unwrap_or(text.len()));
        if plain.contains('}') {
            return Err(unbalanced());
        }
        pieces.push(Piece::Text(plain.to_owned()));
        let Some(rest) = rest.strip_prefix('{') else { return Ok(Pattern(pieces)) };
        let (inside, rest) = rest.split_once('}').ok_or_else(unbalanced)?;
        pieces.push(match inside.trim() {
            "fabric" => Piece::Fabric,
            "tier" => Piece::Tier,
            sum => parse_sum(sum, coordinates)?,
        });
        text = rest;
    }
}

fn parse_sum(text: &str, coordinates: Coordinates) -> Result<Piece, String> {
    let (sum, width) = text.split_once(':').unwrap_or((text, "0"));
    let width = width.trim().parse().ok().filter(|width| *width <= WIDEST);
    let width = width.ok_or(format!("after `:` comes a width up to {WIDEST}, such as `:03`"))?;
    let (mut constant, mut terms) = (0, Vec::new());
    for term in sum.split('+').map(str::trim) {
        if let Ok(number) = term.parse::<u32>() {
            constant += u64::from(number);
            continue;
        }
        let (name, factor) = term.split_once('*').unwrap_or((term, "1"));
        let Some(&(_, coordinate)) = coordinates.iter().find(|known| known.0 == name.trim()) else {
            let names = coordinates.iter().map(|known| known.0).chain(["fabric", "tier"]);
            let advice = words::suggest(name.trim(), names);
            return Err(format!("{} is no placeholder here; {advice}", words::quote(name.trim())));
        };
        let factor = factor.trim().parse().map_err(|_| "after `*` comes a whole number")?;
        terms.push((coordinate, factor));
    }
    Ok(Piece::Sum { constant, terms, width })
}
