//! `scale-up`, from the links of each accelerator.

use std::collections::{BTreeMap, BTreeSet};

use super::draft::Node;
use crate::diagnostic::words;
use crate::units::{gigabytes, usual};

/// Of the language.
const MOST_PARALLEL_LINKS: u32 = 32;
const MOST_IN_A_GRAPH: usize = 256;

/// The links to one peer, or to all switches. A source that does not count them gives them as one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bundle {
    pub count: u32,
    /// Of each link, in MB/s.
    pub speed: u32,
}

/// Drivers give one link as 25,000 or as 26,562 MB/s, with and without its overhead.
fn rate(megabytes: u32) -> String {
    let nominal = megabytes / 25_000 * 25_000;
    let is_overhead = u64::from(megabytes - nominal) * 100 <= u64::from(nominal) * 7;
    let rate = if is_overhead { nominal } else { megabytes };
    if rate % 100 == 0 { gigabytes(rate) } else { format!("{rate}MB/s") }
}

pub fn none_seen(accelerators: usize) -> Node {
    let advice = [
        "No scale-up links were seen, so estimates will use none, and `verify` will check none.",
        "SXM and OAM modules have them. Run `topoc import hwloc` on the host itself, or add a line",
        "such as: scale-up switched links=18 speed=\"25GB/s\"",
    ];
    let comments = if accelerators > 1 { advice.map(str::to_owned).into() } else { Vec::new() };
    Node { comments, ..Node::default() }
}

pub fn without_rates() -> Node {
    Node::remark(
        "The accelerators are linked, but the source has no rates. Add `scale-up`, such as: scale-up mesh speed=\"64GB/s\"",
    )
}

/// From the links of each accelerator to all switches, of which one at least has some. It states the
/// best, so that a dead link does not lower the bar.
pub fn switched(of_each: &[Bundle], has_direct_links_too: bool) -> Node {
    let best = of_each.iter().copied().max().unwrap_or(Bundle { count: 0, speed: 0 });
    let mut node = Node::new("scale-up switched");
    node.set("links", Some(best.count).filter(|&count| count > 1));
    node.set_text("speed", Some(rate(best.speed)));
    if best.count == 1 {
        node.comment("The links were not counted. Add `links=` and divide the speed, so that `verify` counts them.");
    }
    let lesser = words::list((0..of_each.len()).filter(|&accelerator| of_each[accelerator] < best));
    if !lesser.is_empty() {
        node.comment(format!(
            "Fewer or slower links were seen of the accelerators {lesser}, which may be a fault."
        ));
    }
    if has_direct_links_too {
        node.comment("Some accelerators are also linked directly, which is left out.");
    }
    node
}

/// `listed` is by the accelerator that lists some links, and the other. It is not empty.
pub fn direct(listed: &BTreeMap<(usize, usize), Bundle>) -> Node {
    let mut pairs = BTreeMap::new();
    let mut uneven = BTreeSet::new();
    for (&(from, to), &bundle) in listed {
        let pair = (from.min(to), from.max(to));
        let back = listed.get(&(to, from)).copied();
        // The lesser, so that the host passes its draft.
        pairs.insert(pair, back.map_or(bundle, |back| back.min(bundle)));
        if back != Some(bundle) {
            uneven.insert(pair);
        }
    }
    let usual = usual(pairs.values().map(|bundle| bundle.speed)).unwrap_or(0);
    let mut node = Node::new("scale-up graph");
    node.set_text("speed", Some(rate(usual)));
    let mut totals = BTreeMap::<usize, u64>::new();
    for (&(from, to), bundle) in &pairs {
        if to >= MOST_IN_A_GRAPH || bundle.count > MOST_PARALLEL_LINKS {
            let why =
                "The scale-up links are left out, since `scale-up graph` cannot hold so many.";
            return Node::remark(why);
        }
        let mut link = format!("link {from} {to}");
        if bundle.count > 1 {
            link += &format!(" count={}", bundle.count);
        }
        if bundle.speed != usual {
            link += &format!(" speed=\"{}\"", rate(bundle.speed));
        }
        node.children.push(link);
        for end in [from, to] {
            *totals.entry(end).or_default() += u64::from(bundle.count) * u64::from(bundle.speed);
        }
    }
    let best = totals.values().copied().max().unwrap_or(0);
    let lesser = words::list(totals.keys().filter(|end| totals[end] < best));
    if !lesser.is_empty() {
        node.comment(format!(
            "The accelerators {lesser} have fewer or slower links than others, by design or by a fault."
        ));
    }
    if !uneven.is_empty() {
        let pairs = words::list(uneven.iter().map(|(from, to)| format!("{from}-{to}")));
        node.comment(format!("The two ends disagree on the links {pairs}, which may be a fault."));
    }
    node
}
