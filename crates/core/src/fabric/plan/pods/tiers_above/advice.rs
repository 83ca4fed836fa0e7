//! What to tell the user where the tiers above pods do not fit, or are uneven.

use super::{DealtTier, TiersAbove};
use crate::diagnostic::{Diagnostic, words};
use crate::plan::pods::dealt::{Size, Source};
use crate::topology::{Advice, PodFabric};
use crate::units::divisors;

impl TiersAbove {
    pub fn advise_on_ports(&self, tier: usize, pods: &[PodFabric]) -> Advice {
        let DealtTier { deal, size, tier, .. } = &self.0[tier - self.0[0].position];
        let total = |block: &[Source]| block.iter().map(Source::cables).sum::<u64>();
        let fullest =
            deal.sources.chunks(deal.group).max_by_key(|block| total(block)).unwrap_or_default();
        let terms = fullest.chunk_by(|a, b| a == b).map(|alike| {
            let Source { blocks, width, uplinks, .. } = alike[0];
            let switches = words::count(alike.len() as u32 * blocks * width, "switch");
            format!("{switches} x {}", words::count(uplinks, "uplink"))
        });
        let switches = words::count(size.count(), &format!("{} switch", tier.name));
        let (terms, links) = (terms_in_words(terms), total(fullest));
        let arithmetic = format!("{terms} = {links} links are dealt round {switches}.");
        let help = match deal.smallest(size.stripes) {
            Some(fitting) => format!("{arithmetic} count={} would fit.", fitting.count()),
            None => format!(
                "{arithmetic} No count fits: lower `links=`, `spare=` or `uplinks=`, or use a larger switch."
            ),
        };
        let mut labels = Vec::new();
        for (source, origin) in deal.sources.iter().zip(&deal.origins) {
            labels.push((origin.tier, format!("{} each", words::count(source.uplinks, "uplink"))));
        }
        labels.dedup();
        labels.truncate(3);
        let counts = pods.iter().filter_map(|fabric| fabric.pod.count).take(3);
        labels.extend(counts.map(|count| (count.span, words::count(count.value, "pod"))));
        Advice::new(&help).labelled(labels).or_with_capacity(help, ".")
    }

    pub fn advise_on_reach(&self) -> Advice {
        let DealtTier { blocks, tier, .. } = &self.0[self.0.len() - 1];
        if *blocks == 1 {
            let label = (tier.span, "the pods meet on none of these".to_owned());
            return Advice::new("lower `count=`, or give the pods more `uplinks=`")
                .labelled([label]);
        }
        let label = (tier.span, format!("the top tier has {blocks} separate blocks"));
        Advice::new(format!("add a tier above `{}` to join its blocks", tier.name))
            .labelled([label])
    }
}

fn terms_in_words(mut terms: impl Iterator<Item = String>) -> String {
    let mut shown: Vec<_> = terms.by_ref().take(4).collect();
    shown.extend(terms.next().map(|_| "...".to_owned()));
    shown.join(" + ")
}

impl DealtTier {
    /// A warning for two sources without a common switch, or else for one whose paths are uneven.
    pub(super) fn review(&self, names: &[String]) -> Option<Diagnostic> {
        let (deal, Size { stripes, per_stripe }) = (&self.deal, self.size);
        let bundles = |source: usize| deal.bundles(&deal.sources[source], stripes);
        let uneven =
            (0..names.len()).find(|&source| !bundles(source).is_multiple_of(per_stripe))?;
        let are_apart = |&(a, b): &(usize, usize)| {
            let gap = (self.dealt_before[b] - self.dealt_before[a]) % per_stripe;
            bundles(a) <= gap && gap + bundles(b) <= per_stripe
        };
        let narrow = (0..names.len()).filter(|&source| bundles(source) < per_stripe);
        let mut pairs = narrow.flat_map(|a| {
            (a + 1..(a + 1).next_multiple_of(deal.group).min(names.len())).map(move |b| (a, b))
        });
        let (tier, fewest) = (&self.tier.name, bundles(uneven) / per_stripe * deal.links);
        let (message, source) = match pairs.find(are_apart) {
            Some((a, b)) => {
                (format!("{} and {} have no {tier} switch in common", names[a], names[b]), a)
            }
            None => {
                let (name, most) = (&names[uneven], fewest + deal.links);
                let fewest = words::count(fewest, "link");
                (
                    format!(
                        "paths are uneven: {name} has {fewest} to some {tier} switches, and {most} to others"
                    ),
                    uneven,
                )
            }
        };
        let common = (0..names.len()).fold(0, |gcd, source| num_integer::gcd(gcd, bundles(source)));
        let even = divisors(common.into())
            .into_iter()
            .map(|each| Size { stripes, per_stripe: each as u32 });
        let even: Vec<_> = even.filter(|&size| deal.has_ports(size)).map(Size::count).collect();
        let help = match even.iter().min_by_key(|count| count.abs_diff(self.size.count())) {
            Some(count) => {
                format!("count={count} would give each pod as many links to every switch")
            }
            None => "a `count=` that divides each pod's uplinks makes them even".to_owned(),
        };
        let uplinks = words::count(bundles(source) * stripes * deal.links, "uplink");
        let warning = Diagnostic::warning("design::uneven", message)
            .label(self.tier.span, words::count(self.size.count(), "switch"));
        self.tier.has_ports().then(|| {
            warning.label(deal.origins[source].tier, format!("{uplinks} in all")).help(help)
        })
    }
}
