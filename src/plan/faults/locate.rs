//! Finds the cables that the declared faults hit.

use std::collections::{HashMap, HashSet};

use oorandom::Rand64;

use super::Overlay;
use crate::diagnostic::{Diagnostic, Sink, Spanned, words};
use crate::model::{Fault, Part, Target};
use crate::plan::{Link, Network, NodeId, View};
use crate::units::{Probability, Rate};

/// Each random fault looks at every link, and the overlay is held in memory.
const MOST_RANDOM_FAULTS: usize = 64;
const MOST_CABLES: u64 = 1 << 21;

/// Lays `faults` over the networks. One without `fabric=` goes to each network that has its names,
/// or if it is random, to the first.
pub fn apply(faults: &[Fault], networks: &mut [Network], sink: &Sink) {
    let mut is_placed = vec![false; faults.len()];
    for (index, network) in networks.iter_mut().enumerate().filter(|_| !faults.is_empty()) {
        let ids = ids_of_names(faults, network);
        let mut search = Search::default();
        for (number, fault) in faults.iter().enumerate() {
            let is_first_or_named = index == 0 || !names(fault).is_empty();
            let is_meant =
                fault.fabric.as_ref().map_or(is_first_or_named, |name| name.value == network.name);
            let ends: Option<Vec<NodeId>> =
                names(fault).iter().map(|name| ids.get(&name.value).copied()).collect();
            if let Some(ends) = ends.filter(|_| is_meant) {
                is_placed[number] = true;
                sink.accept(search.add(number, fault, &ends, network));
            }
        }
        network.faults = sink.accept(search.run(faults, network, sink)).unwrap_or_default();
    }
    let unplaced = faults.iter().zip(is_placed).filter(|(_, is_placed)| !is_placed);
    unplaced.take(5).for_each(|(fault, _)| sink.report(not_found(fault, networks)));
}

fn names(fault: &Fault) -> &[Spanned<String>] {
    match &fault.target {
        Target::Node(name) => std::slice::from_ref(name),
        Target::Link(ends, _) => ends,
        Target::Random { .. } => &[],
    }
}

fn all_names(network: &Network) -> impl Iterator<Item = (String, NodeId)> {
    (0..network.nodes()).rev().map(|id| (network.name_of(NodeId(id)), NodeId(id)))
}

fn ids_of_names(faults: &[Fault], network: &Network) -> HashMap<String, NodeId> {
    let wanted: HashSet<&String> = faults.iter().flat_map(names).map(|name| &name.value).collect();
    all_names(network).filter(|(name, _)| wanted.contains(name)).take(wanted.len()).collect()
}

fn not_found(fault: &Fault, networks: &[Network]) -> Diagnostic {
    let missing = |what: &str, name: &Spanned<String>| {
        Diagnostic::error(
            "fault::target",
            format!("there is no {what} {}", words::quote(&name.value)),
        )
        .at(name.span)
    };
    let fabrics = || networks.iter().map(|network| &network.name);
    if let Some(name) =
        fault.fabric.as_ref().filter(|name| !fabrics().any(|known| *known == name.value))
    {
        return missing("fabric", name).help(words::suggest(&name.value, fabrics()));
    }
    let known = || networks.iter().flat_map(all_names).map(|(name, _)| name);
    let name = names(fault)
        .iter()
        .find(|name| !known().any(|known| known == name.value))
        .unwrap_or(&names(fault)[0]);
    let example = |network: &Network| {
        format!(
            "{} and {}",
            network.name_of(NodeId(network.nodes() - 1)),
            network.name_of(NodeId(0))
        )
    };
    let help = match words::nearest(&name.value, known().take(100_000))
        .filter(|near| *near != name.value)
    {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!(
            "names look like {}, and a link's ends are on one fabric",
            example(&networks[0])
        ),
    };
    missing("such switch or endpoint here:", name).help(help)
}

/// Picks exactly `wanted` of `left` things as they pass by, each set being equally likely.
struct Lottery {
    random: Rand64,
    wanted: u64,
    left: u64,
}

impl Lottery {
    fn new(share: Probability, total: u64, seed: u32) -> Self {
        let wanted = (share.0 * i128::from(total)).round().to_integer() as u64;
        Self { random: Rand64::new(seed.into()), wanted, left: total }
    }

    fn draws(&mut self) -> bool {
        let wins = self.wanted > 0 && self.random.rand_range(0..self.left) < self.wanted;
        (self.wanted, self.left) = (self.wanted - u64::from(wins), self.left - 1);
        wins
    }
}

/// What to look for in one pass over the links. Faults are known by their numbers.
#[derive(Default)]
struct Search {
    nodes: HashMap<NodeId, Vec<usize>>,
    pairs: HashMap<(NodeId, NodeId), Vec<usize>>,
    /// With the tier to draw from, if it is not all of them.
    lotteries: Vec<(usize, Option<usize>, Lottery)>,
    added: Vec<usize>,
}

impl Search {
    fn add(
        &mut self,
        number: usize,
        fault: &Fault,
        ends: &[NodeId],
        network: &Network,
    ) -> Result<(), Diagnostic> {
        match (&fault.target, ends) {
            (Target::Random { part, share, seed, tier }, _) => {
                let tiers = network.fabric.tiers();
                let find = |name: &Spanned<String>| {
                    tiers.iter().position(|tier| tier.name == name.value).ok_or_else(|| {
                        let error = Diagnostic::error(
                            "fault::target",
                            format!("there is no tier {}", words::quote(&name.value)),
                        );
                        error
                            .at(name.span)
                            .help(words::suggest(&name.value, tiers.iter().map(|tier| &tier.name)))
                    })
                };
                let tier = tier.as_ref().map(find).transpose()?;
                let chosen = tier.map_or(tiers, |tier| &tiers[tier..=tier]);
                let total = chosen
                    .iter()
                    .map(|tier| if *part == Part::Cables { tier.links() } else { tier.switches })
                    .sum();
                let mut lottery = Lottery::new(*share, total, *seed);
                if lottery.wanted == 0 && share.0 != 0.into() {
                    let error = Diagnostic::error(
                        "fault::target",
                        format!("a share of {share} of {total} rounds to none"),
                    );
                    return Err(error
                        .at(fault.span)
                        .help("raise the share, or choose another tier"));
                }
                if *part == Part::Cables {
                    self.lotteries.push((number, tier, lottery));
                } else {
                    let first = network.members.first_switch()
                        + tiers[..tier.unwrap_or(0)].iter().map(|t| t.switches as u32).sum::<u32>();
                    let winners = (first..first + total as u32).filter(|_| lottery.draws());
                    winners.for_each(|id| self.nodes.entry(NodeId(id)).or_default().push(number));
                }
                if self.lotteries.len() > MOST_RANDOM_FAULTS {
                    return Err(too_many(fault));
                }
                self.added.extend((share.0 != 0.into()).then_some(number));
                return Ok(());
            }
            (_, &[a, b]) => self.pairs.entry((a.min(b), a.max(b))).or_default().push(number),
            _ => self.nodes.entry(ends[0]).or_default().push(number),
        }
        self.added.push(number);
        Ok(())
    }

    fn run(
        mut self,
        faults: &[Fault],
        network: &Network,
        sink: &Sink,
    ) -> Result<Overlay, Diagnostic> {
        // For each fault: the cables that it found, and those that it changes.
        let (mut overlay, mut hits) = (Overlay::default(), vec![(0, 0); faults.len()]);
        let mut stream = network.stream(View::Intact);
        while let Some((_, links)) = stream.next_node().filter(|_| !self.added.is_empty()) {
            for link in links.iter().filter(|link| !link.repeat) {
                let mut hit = |number: usize, cable: u32| {
                    let (fault, (found, changed)) = (&faults[number], &mut hits[number]);
                    let rate = fault.speed.map_or(Rate(0), |speed| speed.value);
                    // `cables=N` takes cables that no earlier fault has.
                    let most = if let Target::Link(_, most) = fault.target { most } else { None };
                    if most.is_some() && overlay.is_damaged(link, cable) {
                        return;
                    }
                    *found += 1;
                    if most.is_none_or(|most| *found <= most.value) {
                        *changed += u32::from(rate < link.rate);
                        overlay.lower(link, cable, rate);
                    }
                };
                self.named(link)
                    .for_each(|number| (0..link.cables).for_each(|cable| hit(number, cable)));
                let own_tier = network.class(link.class).tier;
                for (number, _, lottery) in self
                    .lotteries
                    .iter_mut()
                    .filter(|l| own_tier.is_some() && (l.1.is_none() || l.1 == own_tier))
                {
                    (0..link.cables)
                        .filter(|_| lottery.draws())
                        .for_each(|cable| hit(*number, cable));
                }
            }
            if overlay.removed_cables + overlay.slowed_cables > MOST_CABLES {
                return Err(too_many(&faults[self.added[0]]));
            }
        }
        self.added
            .iter()
            .filter_map(|&number| ineffective(&faults[number], hits[number]))
            .for_each(|error| sink.report(error));
        Ok(overlay)
    }

    /// The faults that name the link or one of its ends.
    fn named(&self, link: &Link) -> impl Iterator<Item = usize> {
        let (to, sharers) = (link.to, (link.from.0..link.from.0 + link.sharers).map(NodeId));
        let by_pair =
            sharers.clone().filter_map(move |from| self.pairs.get(&(from.min(to), from.max(to))));
        sharers.chain([to]).filter_map(|end| self.nodes.get(&end)).chain(by_pair).flatten().copied()
    }
}

fn too_many(fault: &Fault) -> Diagnostic {
    let help =
        format!("the limits are {MOST_RANDOM_FAULTS} random faults and {MOST_CABLES} cables");
    Diagnostic::error("limit::size", "there are too many faults").at(fault.span).help(help)
}

/// A fault that changes nothing is a slip.
fn ineffective(fault: &Fault, (found, changed): (u32, u32)) -> Option<Diagnostic> {
    let (message, help) = match &fault.target {
        Target::Link(_, Some(most)) if found > 0 && found < most.value => {
            (format!("this link has {} left", words::count(found, "cable")), "lower `cables=`")
        }
        _ if found == 0 => (
            "no cable is there".to_owned(),
            "the `cables` output lists every cable with its two ends",
        ),
        _ if changed == 0 => {
            ("this slows nothing down".to_owned(), "`speed=` is the rate that each cable falls to")
        }
        _ => return None,
    };
    Some(Diagnostic::error("fault::target", message).at(fault.span).help(help))
}
