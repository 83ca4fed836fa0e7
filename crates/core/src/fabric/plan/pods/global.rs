//! Dragonfly+: links from every pod to every other, in each plane.
//!
//! A pod numbers its own by the other pod, and deals them round its top switches. So the links of one
//! pair start at different switches, and a further pod moves none.

use super::top_tier;
use crate::diagnostic::{Diagnostic, Spanned, words};
use crate::model::LinkQuality;
use crate::plan::ports::FIRST_UP_LANE;
use crate::plan::{Site, unused_name};
use crate::topology::{ClassId, DeviceId, Link, LinkRole, PodFabric, Tier, check_size};
use crate::units::Rate;

pub struct GlobalLinks {
    per_pair: u32,
    /// For each copy, its top switches in one plane.
    switches: Vec<u32>,
    class: ClassId,
    rate: Rate,
}

impl GlobalLinks {
    /// Adds the tier that counts them. `copies` has each copy's pod.
    pub fn plan(
        links: Spanned<u32>,
        quality: LinkQuality,
        copies: &[&PodFabric],
        tiers: &mut Vec<Tier>,
        site: &mut Site,
    ) -> Result<Self, Diagnostic> {
        let planes = copies[0].topology.structure().planes;
        let each = u128::from(links.value) * (copies.len() as u128 - 1);
        let cables = u128::from(planes) * each * copies.len() as u128 / 2;
        check_size(0, cables, links.span)?;
        let switches: Vec<_> =
            copies.iter().map(|pod| top_tier(pod).1.switches as u32 / planes).collect();
        if let Some((pod, &count)) =
            copies.iter().zip(&switches).find(|(_, count)| !each.is_multiple_of((**count).into()))
        {
            let (top, fewest) = (top_tier(pod).1, each / u128::from(count));
            let message = format!(
                "paths are uneven: pod `{}` deals {each} global links round {}, which get {fewest} or {}",
                pod.pod.name,
                words::count(count, &format!("{} switch", top.name)),
                fewest + 1
            );
            let step = count / num_integer::gcd(count, copies.len() as u32 - 1);
            let help = format!("a multiple of {step} for `global-links=` gives each as many");
            let warning =
                Diagnostic::warning("design::uneven", message).at(links.span).at(top.span);
            site.sink.report(warning.help(help));
        }
        let rate = top_tier(copies[0]).1.load(LinkRole::Up).map_or(Rate(0), |up| up.fastest.value);
        let name = unused_name("global", tiers.iter().map(|tier| &tier.name));
        let class = site.add_class(tiers.len(), quality);
        let tier = tiers.push_mut(Tier { blocks: Some(1), ..Tier::new(&name, site.span) });
        tier.cables.add(rate, cables as u64);
        Ok(Self { per_pair: links.value, switches, class, rate })
    }

    /// Appends those from the `nth` top switch of a copy to switches with higher ids. `id_of` takes the same two.
    pub fn links(
        &self,
        copy: usize,
        nth: u32,
        id_of: impl Fn(usize, u32) -> DeviceId,
        out: &mut Vec<Link>,
    ) {
        let (plane, index) = (nth / self.switches[copy], nth % self.switches[copy]);
        let end = |copy: usize, link: u32| {
            let switches = self.switches[copy];
            id_of(copy, plane * switches + link % switches).lane(FIRST_UP_LANE + link / switches)
        };
        let all = self.per_pair * (self.switches.len() as u32 - 1);
        for link in (index..all).step_by(self.switches[copy] as usize) {
            let among_others = (link / self.per_pair) as usize;
            let other = among_others + usize::from(among_others >= copy);
            let link_there =
                (copy - usize::from(copy > other)) as u32 * self.per_pair + link % self.per_pair;
            let (from, to) = (end(copy, link), end(other, link_there));
            if to.device > from.device {
                out.push(Link::new(from, to, 1, self.class, self.rate));
            }
        }
    }
}
