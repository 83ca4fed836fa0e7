//! What would fit, found by sizing the fabric again with other figures.

use super::Clos;
use super::sizing::Sizer;
use crate::diagnostic::words::count;
use crate::diagnostic::{Span, Spanned};
use crate::model::{self, Uplinks};
use crate::topology::{Advice, LinkRole, Members};
use crate::units::largest;

/// The largest value, up to `most`, of one property of a tier with which it has the ports.
fn most_that_fits(
    clos: &Clos,
    tier: usize,
    most: u64,
    property: fn(&mut model::Tier) -> &mut Option<Spanned<u32>>,
) -> u64 {
    largest(most, |value| {
        let mut rules = clos.rules.clone();
        *property(&mut rules.tiers[tier]) = Some(rules.tiers[tier].span.holding(value as u32));
        let sizer = Sizer { rules: &rules, demand: &clos.demand };
        sizer.sizes().is_ok_and(|sizes| sizer.describe(&sizes)[tier].has_ports())
    })
}

/// Points at the tier above, if its `count=` decides this tier's uplinks.
fn uplink_labels(clos: &Clos, tier: usize) -> Vec<(Span, String)> {
    let upper = clos.rules.tiers.get(tier + 1).filter(|upper| upper.count.is_some());
    let label =
        |upper: &model::Tier| (upper.span, format!("takes {} uplinks", clos.sizes[tier].up));
    Vec::from_iter(upper.map(label))
}

/// Where fewer global links would make a pod's top tier fit.
pub fn on_global_links(clos: &Clos, index: usize) -> Option<Advice> {
    let Uplinks::Global { links, others } = clos.rules.above?.uplinks else { return None };
    let (tier, size) = (&clos.tiers[index], &clos.sizes[index]);
    if index + 1 != clos.sizes.len() || tier.load(LinkRole::Reserved).is_some() {
        return None;
    }
    let model = tier.model.as_ref()?;
    let up = tier.load(LinkRole::Up)?;
    let ports = u64::from(model.ports.value).checked_sub(tier.ports_used() - tier.ports_of(up))?;
    let switches = size.blocks * size.width;
    let room = switches * ports * u64::from(model.links_per_port(up.fastest.value));
    let needed = u64::from(others) * u64::from(links.value);
    let mut fitting = format!("at most {} fit", count(room / u64::from(links.value) + 1, "pod"));
    if room >= others.into() {
        fitting += &format!(", or global-links={} would", room / u64::from(others));
    }
    let help = format!(
        "a pod needs {others} x {} = {needed} global links, and its {} have room for {room}: {fitting}",
        links.value,
        count(switches, &format!("{} switch", tier.name))
    );
    let label = (links.span, format!("to each of {}", count(others, "pod")));
    (1..needed).contains(&room).then(|| Advice::new(help).labelled([label]))
}

pub fn on_leaf_ports(clos: &Clos) -> Advice {
    let down = clos.sizes[0].down;
    let mut labels = uplink_labels(clos, 0);
    labels.extend(clos.rules.tiers[0].down.map(|stated| (stated.span, format!("{down} down"))));
    let help = match most_that_fits(clos, 0, down, |tier| &mut tier.down) {
        0 => "no number of down links fits beside these uplinks: use fewer, or a larger switch"
            .to_owned(),
        down => {
            format!("down={down} is the most that fits; or use fewer uplinks, or a larger switch")
        }
    };
    Advice::new(help).labelled(labels)
}

pub fn on_upper_ports(clos: &Clos, tier: usize, members: &Members) -> Advice {
    let size = &clos.sizes[tier];
    let labels = [uplink_labels(clos, tier), members.size_labels()].concat();
    let lower_switch = format!("{} switch", clos.tiers[tier - 1].name);
    let arithmetic = format!(
        "{} x {} x {} reach each {} switch.",
        count(size.fullest, "block"),
        count(clos.sizes[tier - 1].width / size.stripes, &lower_switch),
        count(size.links, "link"),
        clos.tiers[tier].name,
    );
    let group = most_that_fits(clos, tier, size.fullest, |tier| &mut tier.group);
    if group > 0 && tier + 1 < clos.sizes.len() {
        let help = format!("{arithmetic} group={group} is the most that fits.");
        return Advice::new(help).labelled(labels);
    }
    if clos.rules.above.is_some() && tier + 1 == clos.sizes.len() {
        let (uplinks, name) = (count(size.up, "uplink"), &clos.tiers[tier].name);
        let help = format!(
            "{arithmetic} It also has {uplinks} that leave the pod. Give `{name}` more switches, or the pod fewer uplinks."
        );
        return Advice::new(&help).labelled(labels).or_with_capacity(help, " in one pod.");
    }
    let otherwise = "Spread them over more switches with `stripes=`, or use a larger switch.";
    let advice = Advice::new(format!("{arithmetic} {otherwise}")).labelled(labels);
    advice.or_with_capacity(arithmetic, "; beyond that, add a tier.")
}

pub fn on_reach(clos: &Clos, members: &Members) -> Advice {
    let declared = &clos.rules.tiers;
    let top = &declared[declared.len() - 1];
    let blocks = clos.sizes[declared.len() - 1].blocks;
    if blocks > 1 {
        let mut labels = vec![(top.span, format!("the top tier has {blocks} separate blocks"))];
        labels.extend(members.size_labels());
        let help = format!("add a tier above `{}` to join its blocks.", top.name);
        return Advice::new(&help).labelled(labels).or_with_capacity(help, ".");
    }
    let rails = if declared.len() == 1 { Some(clos.rules.rails) } else { None };
    let splits = [
        (Some(clos.rules.planes), "planes"),
        (rails, "rails"),
        (declared.get(1).and_then(|second| second.stripes), "stripes"),
    ];
    let labels = splits.into_iter().filter_map(|(split, what)| {
        split.filter(|n| n.value > 1).map(|n| (n.span, format!("{} separate {what}", n.value)))
    });
    let help =
        "give the hosts a `scale-up` network to cross between them, or add a tier that joins them";
    Advice::new(help).labelled(labels)
}
