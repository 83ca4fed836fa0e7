//! The answer of a search, for people.

use indexmap::IndexSet;

use super::table;
use crate::diagnostic::words;
use crate::emit::document::optional;
use crate::search::column::in_words;
use crate::search::design::answer::{Answer, Found, Outline};
use crate::units::duration;

pub fn text(answer: &Answer) -> String {
    let (hosts, fabric) = (words::count(answer.hosts, "host"), &answer.fabric);
    let by = answer.minimize.join(", then ");
    let mut text = format!("fabric {fabric} for {hosts} of {}, by {by}\n", answer.system);
    let switches = Vec::from_iter(answer.switches.iter().cloned()).join(", ");
    text += &format!("  from {}\n", words::printable(&switches));
    if let Some(best) = answer.designs.first() {
        text += &format!("\n{}{}", designs(answer), lacking(answer));
        text.extend(tie(answer).map(|tie| format!("  {tie}\n")));
        if let [first, second, ..] = &answer.designs[..] {
            text += &format!("  {}\n", runner_up(first, second, &answer.timed));
        }
        text += &format!("\nThe first, as `--kdl` prints it:\n\n{}", best.declaration);
    }
    if !(answer.failed.is_empty() && answer.too_few_tiers.is_empty()) {
        let which = if answer.designs.is_empty() { "they" } else { "cheaper ones" };
        text += &format!("\nWhy {which} fail:\n");
    }
    let from_one = answer.too_few_tiers.iter().zip(1..).take_while(|&(&tiers, nth)| tiers == nth);
    if let most @ 1.. = from_one.count() as u64 {
        let (up_to, tiers) = (if most > 1 { "up to " } else { "" }, words::count(most, "tier"));
        text += &format!("  No fabric of {up_to}{tiers} has the ports and the cables.\n");
    }
    for failed in &answer.failed {
        let cost = failed.outline.cost.map(|cost| format!(", at {cost:.0}")).unwrap_or_default();
        text += &format!("  {}{cost}:\n", tiers(&failed.outline));
        for reason in &failed.reasons {
            text += &format!("    {}\n", words::printable(&reason.message));
        }
    }
    text
}

/// With a column for each objective that is not among the usual ones.
fn designs(answer: &Answer) -> String {
    let Answer { fabric, timed, .. } = answer;
    let usual = ["switches", "links", "cost", "power"].map(|figure| format!("{fabric}.{figure}"));
    let mut others = Vec::from_iter(&answer.minimize);
    others.retain(|text| !usual.contains(text) && **text != format!("{timed}.time"));
    let mut header = vec!["", "switches", "links", "fabric cost", "fabric power", timed];
    header.extend(others.iter().map(|text| text.as_str()).chain(["tiers"]));
    let rows = answer.designs.iter().zip(1..).map(|(found, nth): (_, u32)| {
        let mut row = vec![nth.to_string()];
        row.extend(figures(&found.outline));
        row.push(optional(found.seconds.map(duration)));
        row.extend(others.iter().map(|&text| optional(found.values.get(text).map(in_words))));
        row.push(tiers(&found.outline));
        row
    });
    table::render(&header, rows)
}

pub fn tie(answer: &Answer) -> Option<String> {
    let percent = 100.0 * answer.tie_share?;
    Some(format!(
        "a cheaper design ties with the first: within {percent}% in cost, the faster wins, and then the simpler"
    ))
}

/// Figures that differ by less were only added up in another order.
const ROUNDING_PERCENT: f64 = 1e-9;

/// What the second would gain and lose.
fn runner_up(first: &Found, second: &Found, timed: &str) -> String {
    let (a, b) = (&first.outline, &second.outline);
    let figures = [
        (a.cost.zip(b.cost), "cost".to_owned()),
        (first.seconds.zip(second.seconds), format!("the time of {}", words::printable(timed))),
        (Some((a.switches as f64, b.switches as f64)), "switches".to_owned()),
        (Some((a.links as f64, b.links as f64)), "links".to_owned()),
        (a.power_watts.zip(b.power_watts), "power".to_owned()),
    ];
    let (mut gains, mut losses) = (Vec::new(), Vec::new());
    for (pair, name) in figures {
        let Some((of_first, of_second)) = pair else { continue };
        let percent = 100.0 * (of_second - of_first) / of_first;
        let side = if percent < 0.0 { &mut gains } else { &mut losses };
        let size = percent.abs();
        if !size.is_finite() || size < ROUNDING_PERCENT {
            continue;
        }
        side.push(match size {
            ..0.01 => format!("under 0.01% in {name}"),
            ..1.0 => format!("{size:.2}% in {name}"),
            _ => format!("{size:.1}% in {name}"),
        });
    }
    let or_nothing = |items: Vec<String>| {
        if items.is_empty() { "nothing".to_owned() } else { items.join(", ") }
    };
    format!("the second would gain {}, and lose {}", or_nothing(gains), or_nothing(losses))
}

fn figures(outline: &Outline) -> [String; 4] {
    let marked = |sum: Option<String>, lacking: &[String]| match sum {
        Some(sum) if !lacking.is_empty() => format!("over {sum}"),
        sum => sum.unwrap_or("-".to_owned()),
    };
    let kilowatts = outline.power_watts.map(|watts| format!("{:.1} kW", watts / 1000.0));
    [
        outline.switches.to_string(),
        outline.links.to_string(),
        marked(outline.cost.map(|cost| format!("{cost:.0}")), &outline.without_cost),
        marked(kilowatts, &outline.without_power),
    ]
}

/// The parts that the printed sums leave out.
fn lacking(answer: &Answer) -> String {
    let (mut costs, mut powers) = (IndexSet::<&String>::new(), IndexSet::<&String>::new());
    for Found { outline, .. } in &answer.designs {
        if outline.cost.is_some() {
            costs.extend(&outline.without_cost);
        }
        if outline.power_watts.is_some() {
            powers.extend(&outline.without_power);
        }
    }
    let lists = [("price", costs), ("power", powers)].into_iter();
    let line = |(what, parts)| format!("  no {what}: {}\n", words::printable(&words::list(parts)));
    lists.filter(|(_, parts)| !parts.is_empty()).map(line).collect()
}

/// Such as `8 rails; 32 qm9700 (32 down, 32 up) + 16 qm9700`.
fn tiers(outline: &Outline) -> String {
    let mut text = String::new();
    if outline.nic_split != 1 {
        text += &format!("NICs split in {}; ", outline.nic_split);
    }
    for (count, noun) in [(outline.planes, "plane"), (outline.rails, "rail")] {
        if count > 1 {
            text += &format!("{}; ", words::count(count, noun));
        }
    }
    let tiers = outline.tiers.iter().enumerate().map(|(at, tier)| {
        let detail = match outline.tiers[..at].last() {
            None if tier.up > 0 => format!(" ({} down, {} up)", tier.down, tier.up),
            Some(lower) if lower.gbps != tier.gbps => format!(" at {}Gbps", tier.gbps),
            _ => String::new(),
        };
        format!("{} {}{detail}", tier.switches, words::printable(&tier.switch))
    });
    text + &Vec::from_iter(tiers).join(" + ")
}
