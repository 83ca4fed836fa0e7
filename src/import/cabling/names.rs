//! The site's names for switches and ports, as patterns where they follow one.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::draft::{Above, Draft, Shape};
use super::graph::Links;
use super::site::Site;
use crate::model::{Coordinate, Pattern, Piece};
use crate::syntax::writing::{Line, comment, quoted, quoted_list};
use crate::topology::Place;
use crate::units::{Fields, natural_order};
use crate::verify::cabling::{LaidSwitch, Overlay};

/// A longer list of names would bury the rules, and the check can do without.
const LIST_BYTES: usize = 8 << 10;

/// In the order in which they are tried.
const COORDINATES: [Coordinate; 7] = [
    Coordinate::Number,
    Coordinate::Rail,
    Coordinate::Index,
    Coordinate::Block,
    Coordinate::Pod,
    Coordinate::Plane,
    Coordinate::Side,
];

/// Adds the `naming` nodes, and the links that follow no rule.
pub fn name_switches(
    draft: &mut Draft,
    site: &Site,
    Overlay { mut switches, tiers, extra_links, .. }: Overlay,
) {
    let (mut names, mut moved_to) = (Vec::new(), Vec::from_iter(0..switches.len()));
    for tier in switches.chunk_by_mut(|a, b| a.place.tier == b.place.tier) {
        let fit = &tiers[tier[0].place.tier];
        if 2 * fit.on_other_ports > fit.planned {
            sort_twins(tier, &mut moved_to[names.len()..]);
        }
        let seen: Vec<_> = tier
            .iter()
            .map(|own| {
                own.seen_as.as_ref().and_then(|(device, shares)| site.name_for(device, *shares))
            })
            .collect();
        let line = Line::new(format!("naming tier={}", fit.name));
        let (all, pattern) = complete(tier, &seen, site);
        let list = quoted_list(&all);
        let is_named =
            pattern.is_some() || list.len() <= LIST_BYTES && seen.iter().any(Option::is_some);
        draft.namings.push(match pattern {
            Some(pattern) => line.with("switches", Some(quoted(&pattern.to_string()))).indented(0),
            None if is_named => line.with("names", Some(list)).indented(0),
            None => comment(&format!("The names in tier {} follow no pattern, so `verify` knows those switches by their cables.", fit.name), 0),
        });
        names.extend(if is_named {
            all
        } else {
            tier.iter().map(|own| own.default_name.clone()).collect()
        });
    }
    let mut by_first = BTreeMap::<usize, Vec<_>>::new();
    extra_links.into_iter().for_each(|([a, b], rate)| {
        by_first.entry(moved_to[a]).or_default().push(((0, moved_to[b]), rate))
    });
    let mut links = Links::default();
    by_first.into_iter().for_each(|(first, cables)| {
        links.add(&names[first], cables.into_iter(), |switch| names[switch].clone())
    });
    if !matches!(draft.shape, Shape::Pods { above: Above::Nothing, .. }) {
        draft.links = links.into_lines();
    }
}

/// Where ports do not tell twins apart, any order will do, so they take that of their names.
/// `moved_to` has each switch's number, and is left with its new one.
fn sort_twins(tier: &mut [LaidSwitch], moved_to: &mut [usize]) {
    let (mut classes, first) = (BTreeMap::<usize, Vec<usize>>::new(), moved_to[0]);
    tier.iter()
        .enumerate()
        .filter(|(_, own)| own.seen_as.is_some())
        .for_each(|(nth, own)| classes.entry(own.twins).or_default().push(nth));
    for places in classes.into_values() {
        let mut devices: Vec<_> =
            places.iter().filter_map(|&nth| Some((tier[nth].seen_as.take()?, nth))).collect();
        devices.sort_by(|(a, _), (b, _)| {
            (natural_order(&a.0.name), &a.0.id).cmp(&(natural_order(&b.0.name), &b.0.id))
        });
        for (&place, (device, was)) in places.iter().zip(devices) {
            (tier[place].seen_as, moved_to[was]) = (Some(device), first + place);
        }
    }
}

fn coordinate(number: usize, place: Place) -> impl Fn(Coordinate) -> u32 {
    move |coordinate| place.coordinate(coordinate, number as u32)
}

/// A name for every switch of a tier, and the pattern that gives them all if there is one. One that
/// is absent gets the name that the pattern of its neighbours would give it.
fn complete(
    tier: &[LaidSwitch],
    seen: &[Option<&str>],
    site: &Site,
) -> (Vec<String>, Option<Pattern>) {
    let mut families = BTreeMap::<Vec<&str>, Vec<(usize, Fields)>>::new();
    for (nth, name) in seen.iter().enumerate().filter_map(|(nth, name)| Some((nth, (*name)?))) {
        families.entry(Fields::of(name).texts).or_default().push((nth, Fields::of(name)));
    }
    let mut patterns: BTreeMap<_, _> =
        families.iter().map(|(texts, names)| (texts, fit_pattern(tier, names))).collect();
    let mut taken: HashSet<String> = site
        .switches
        .iter()
        .flat_map(|own| [&own.device.name, &own.device.id])
        .map(|name| name.to_lowercase())
        .collect();
    let (mut names, mut follows_one) = (Vec::new(), patterns.len() == 1);
    let mut neighbour = seen.iter().flatten().next().copied();
    for (nth, switch) in tier.iter().enumerate() {
        neighbour = seen[nth].or(neighbour);
        let by_pattern = || {
            let pattern = patterns
                .get(&Fields::of(neighbour?).texts)?
                .as_ref()
                .filter(|_| switch.seen_as.is_none())?;
            Some(pattern.fill("", "", coordinate(nth, switch.place)))
                .filter(|name| !site.has_host(name) && taken.insert(name.to_lowercase()))
        };
        let name = seen[nth].map(str::to_owned).or_else(by_pattern);
        follows_one &= name.is_some();
        names.push(name.unwrap_or_else(|| switch.default_name.clone()));
    }
    (
        names,
        patterns
            .pop_first()
            .and_then(|(_, pattern)| pattern)
            .filter(|_| follows_one && tier.len() > 1),
    )
}

/// For names with the same texts. Each of their numbers must be constant, or follow one coordinate.
fn fit_pattern(tier: &[LaidSwitch], names: &[(usize, Fields)]) -> Option<Pattern> {
    let (first, mut pieces) = (&names[0].1, Vec::new());
    for (field, digits) in first.numbers.iter().enumerate() {
        pieces.push(Piece::Text(first.texts[field].to_owned()));
        if names.iter().all(|(_, name)| name.numbers[field] == *digits) {
            pieces.push(Piece::Text((*digits).to_owned()));
            continue;
        }
        let width = names
            .iter()
            .map(|(_, name)| name.numbers[field])
            .filter(|own| own.len() > 1 && own.starts_with('0'))
            .map(str::len)
            .max()
            .unwrap_or(0);
        let sum = |&of: &Coordinate| {
            let point = |(nth, name): &(usize, Fields)| {
                (i64::from(coordinate(*nth, tier[*nth].place)(of)), i64::from(name.value(field)))
            };
            let (start, other) = (
                point(&names[0]),
                names.iter().map(point).find(|other| other.0 != point(&names[0]).0)?,
            );
            let factor = (other.1 - start.1) / (other.0 - start.0);
            let (constant, factor) =
                (u64::try_from(start.1 - factor * start.0).ok()?, u32::try_from(factor).ok()?);
            let pattern = Pattern(vec![Piece::Sum { constant, terms: vec![(of, factor)], width }]);
            let holds = names.iter().all(|(nth, name)| {
                pattern.fill("", "", coordinate(*nth, tier[*nth].place)) == name.numbers[field]
            });
            holds.then_some(pattern.0)
        };
        pieces.extend(COORDINATES.iter().find_map(sum)?);
    }
    pieces.push(Piece::Text(first.texts[first.numbers.len()].to_owned()));
    Some(Pattern(pieces))
}
