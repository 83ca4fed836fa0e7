//! `scale-up`, from the links of each accelerator.

use std::collections::BTreeMap;

use super::draft::Node;
use crate::units::gigabytes;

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

pub fn switched(each: Bundle) -> Node {
    let mut node = Node::new("scale-up switched");
    node.set("links", Some(each.count).filter(|&count| count > 1));
    node.set_text("speed", Some(rate(each.speed)));
    if each.count == 1 {
        node.comments.push("The links were not counted. Add `links=` and divide the speed, so that `verify` counts them.".to_owned());
    }
    node
}

/// By pairs of accelerators, the lower first.
pub fn direct(pairs: &BTreeMap<(usize, usize), Bundle>) -> Option<Node> {
    let usual = pairs.values().map(|bundle| bundle.speed).min()?;
    let mut node = Node::new("scale-up graph");
    node.set_text("speed", Some(rate(usual)));
    for (&(from, to), bundle) in pairs {
        if to >= MOST_IN_A_GRAPH || bundle.count > MOST_PARALLEL_LINKS {
            return None;
        }
        let mut link = format!("link {from} {to}");
        link.extend((bundle.count > 1).then(|| format!(" count={}", bundle.count)));
        link.extend((bundle.speed != usual).then(|| format!(" speed=\"{}\"", rate(bundle.speed))));
        node.children.push(link);
    }
    Some(node)
}
