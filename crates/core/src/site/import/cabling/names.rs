//! The site's names for switches, as patterns where they follow one.
//!
//! If the leaves of the blocks 0 and 1 are `su1-r0`, `su1-r1`, `su2-r0` and `su2-r1`, the first number
//! follows the block and the second the rail. That gives `su{block+1}-r{rail}`, which also names a
//! leaf that is dead.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::draft::{Graph, tier_name};
use super::guess::{self, Guess, LaidSwitch};
use super::listing::Lister;
use crate::model::{Coordinate, Pattern, Piece};
use crate::syntax::writing::{Line, comment, quoted, quoted_list};
use crate::units::Fields;

/// A longer list of names would bury the rules, and the check can do without.
const LIST_BYTES: usize = 32 << 10;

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

/// The name of the switch at a position in its tier.
struct Sample<'a> {
    nth: usize,
    name: Fields<'a>,
}

fn naming(fabric: Option<&str>, tier: &str) -> Line {
    let fabric = fabric.map_or(String::new(), |fabric| format!("fabric={fabric} "));
    Line::new(format!("naming {fabric}tier={tier}"))
}

/// Gives the `naming` nodes, and tells the lister what the switches of the rules are called.
pub fn name_switches(
    guess: &mut Guess,
    fabric: &str,
    has_other_fabrics: bool,
    lister: &mut Lister,
) -> String {
    let mut text = String::new();
    for tier in guess.switches.chunk_by_mut(|a, b| a.place.tier == b.place.tier) {
        let laid = &guess.tiers[tier[0].place.tier];
        if laid.lead_of_planned_ports < 0 {
            sort_twins(tier);
        }
        for switch in tier.iter_mut() {
            switch.default_name = switch.default_name.replacen(guess::FABRIC, fabric, 1);
        }
        let (mut names, pattern) = complete(tier, lister);
        let has_names = names.iter().zip(&*tier).any(|(name, switch)| *name != switch.default_name);
        let line = naming(has_other_fabrics.then_some(fabric), &laid.name);
        let list = quoted_list(&names);
        if let Some(pattern) = pattern {
            text += &line.with("switches", Some(quoted(&pattern.to_string()))).indented(0);
        } else if list.len() > LIST_BYTES {
            let remark = format!(
                "The names in tier {} follow no pattern, so `verify` knows those switches by their cables.",
                laid.name
            );
            text += &comment(&remark, 0);
            names = tier.iter().map(|switch| switch.default_name.clone()).collect();
        } else if has_names {
            text += &line.with("names", Some(list)).indented(0);
        }
        for (switch, name) in tier.iter().zip(names) {
            if let Some(seen) = switch.seen_as {
                lister.names[seen] = name;
            }
        }
    }
    text
}

/// In a pod, a graph's switches would have the pod's name ahead of theirs.
pub fn name_islands(islands: &[Graph], fabric: Option<&str>) -> String {
    let mut text = String::new();
    if islands.len() > 1 {
        for level in 0..islands.iter().map(|island| island.tiers.len()).max().unwrap_or(0) {
            let names: Vec<_> =
                islands.iter().filter_map(|island| island.tiers.get(level)).flatten().collect();
            let line = naming(fabric, &tier_name(level));
            text += &line.with("names", Some(quoted_list(&names))).indented(0);
        }
    }
    text
}

/// Where ports do not tell twins apart, any order will do, so they take that of their names.
fn sort_twins(tier: &mut [LaidSwitch]) {
    let mut classes = BTreeMap::<usize, Vec<&mut LaidSwitch>>::new();
    for switch in tier.iter_mut().filter(|switch| switch.seen_as.is_some()) {
        classes.entry(switch.twins).or_default().push(switch);
    }
    for twins in classes.into_values() {
        let mut seen: Vec<_> = twins.iter().map(|switch| switch.seen_as).collect();
        seen.sort_unstable();
        for (switch, seen) in twins.into_iter().zip(seen) {
            switch.seen_as = seen;
        }
    }
}

fn fill(pattern: &Pattern, tier: &[LaidSwitch], nth: usize) -> String {
    pattern.fill("", "", |coordinate| tier[nth].place.coordinate(coordinate, nth as u32))
}

/// A name for every switch of a tier, and the pattern that gives them all if there is one. One that
/// is absent gets the name that the pattern of its neighbours would give it.
fn complete(tier: &[LaidSwitch], lister: &Lister) -> (Vec<String>, Option<Pattern>) {
    let Lister { network, facts, .. } = *lister;
    let seen: Vec<_> =
        tier.iter().map(|switch| facts.name_for(&network[switch.seen_as?])).collect();
    let mut alike = BTreeMap::<Vec<&str>, Vec<Sample>>::new();
    for (nth, name) in seen.iter().enumerate() {
        if let Some(name) = name.map(Fields::of) {
            alike.entry(name.texts.clone()).or_default().push(Sample { nth, name });
        }
    }
    let mut patterns: BTreeMap<_, _> =
        alike.iter().map(|(texts, samples)| (texts, fit_pattern(tier, samples))).collect();
    let known = network.switches.iter().flat_map(|switch| [&switch.name, &switch.id]);
    let mut taken: HashSet<String> = known.map(|name| name.to_lowercase()).collect();
    let mut names = Vec::new();
    let mut follows_one = patterns.len() == 1 && tier.len() > 1;
    let mut neighbour = seen.iter().flatten().next().copied();
    for (nth, switch) in tier.iter().enumerate() {
        neighbour = seen[nth].or(neighbour);
        let mut name = seen[nth].map(str::to_owned);
        if switch.seen_as.is_none()
            && let Some(Some(pattern)) =
                neighbour.and_then(|name| patterns.get(&Fields::of(name).texts))
        {
            name = Some(fill(pattern, tier, nth))
                .filter(|name| !facts.has_host(name) && taken.insert(name.to_lowercase()));
        }
        follows_one &= name.is_some();
        names.push(name.unwrap_or_else(|| switch.default_name.clone()));
    }
    (names, if follows_one { patterns.pop_first().and_then(|(_, pattern)| pattern) } else { None })
}

/// For names with the same texts. Each of their numbers must be constant, or follow one coordinate.
fn fit_pattern(tier: &[LaidSwitch], samples: &[Sample]) -> Option<Pattern> {
    let first = &samples[0].name;
    let mut pieces = Vec::new();
    for (field, digits) in first.numbers.iter().enumerate() {
        pieces.push(Piece::Text(first.texts[field].to_owned()));
        if samples.iter().all(|sample| sample.name.numbers[field] == *digits) {
            pieces.push(Piece::Text((*digits).to_owned()));
        } else {
            pieces.push(COORDINATES.iter().find_map(|&of| fit_number(tier, samples, field, of))?);
        }
    }
    pieces.push(Piece::Text(first.texts[first.numbers.len()].to_owned()));
    Some(Pattern(pieces))
}

/// The line through two of the samples, if all the others lie on it.
fn fit_number(
    tier: &[LaidSwitch],
    samples: &[Sample],
    field: usize,
    of: Coordinate,
) -> Option<Piece> {
    let x = |sample: &Sample| i64::from(tier[sample.nth].place.coordinate(of, sample.nth as u32));
    let y = |sample: &Sample| i64::from(sample.name.value(field));
    let first = &samples[0];
    let other = samples.iter().find(|other| x(other) != x(first))?;
    let factor = (y(other) - y(first)) / (x(other) - x(first));
    let constant = u64::try_from(y(first) - factor * x(first)).ok()?;
    let numbers = samples.iter().map(|sample| sample.name.numbers[field]);
    let padded = numbers.filter(|digits| digits.len() > 1 && digits.starts_with('0'));
    let width = padded.map(str::len).max().unwrap_or(0);
    let terms = vec![(of, u32::try_from(factor).ok()?)];
    let mut pattern = Pattern(vec![Piece::Sum { constant, terms, width }]);
    let fits = |sample: &Sample| fill(&pattern, tier, sample.nth) == sample.name.numbers[field];
    if samples.iter().all(fits) { pattern.0.pop() } else { None }
}
