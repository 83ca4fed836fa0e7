//! What would fit, found by sizing the fabric again with other figures.

use super::sizing::{Sizer, largest};
use super::{Clos, describe};
use crate::diagnostic::words::count;
use crate::limits;
use crate::model::Role;
use crate::plan::{Advice, Members};

/// The most hosts that the rules allow, with further hosts like the last.
pub fn capacity(clos: &Clos, members: &Members) -> Option<u64> {
    let sizer = clos.sizer();
    let fits = |blocks| {
        sizer.levels(blocks).is_ok_and(|levels| {
            let tiers = describe(&sizer, &levels);
            tiers.iter().all(|tier| tier.has_ports() && tier.meets_bound())
                && levels.last().is_some_and(|top| top.blocks == 1)
        })
    };
    let blocks = largest(limits::COUNT.into(), fits);
    if blocks == 0 || sizer.levels(blocks + 1).is_err_and(|error| error.code == "limit::size") {
        return None;
    }
    let last = members.runs.iter().rposition(|run| run.is(Role::Active))?;
    let per_host = i64::from(clos.demand.runs[last].per_leaf);
    let free = (blocks * clos.levels[0].down) as i64 - clos.demand.ports as i64;
    u64::try_from(i64::from(members.hosts) + free.div_euclid(per_host)).ok()
}

fn holds_at_most(clos: &Clos, members: &Members) -> Option<String> {
    let hosts = capacity(clos, members)?;
    let each = i64::from(members.active_runs().next_back()?.system().accelerator_count());
    let accelerators =
        i64::from(members.accelerators) + (hosts as i64 - i64::from(members.hosts)) * each;
    let within =
        if accelerators > 0 { format!(" ({accelerators} accelerators)") } else { String::new() };
    Some(format!("This fabric holds at most {}{within}", count(hosts, "host")))
}

pub fn on_ports(clos: &Clos, index: usize, members: &Members) -> Advice {
    let (level, declared, name) =
        (&clos.levels[index], &clos.rules.tiers[index], &clos.tiers[index].name);
    let fits_with = |change: &dyn Fn(&mut crate::model::Tier)| {
        let mut rules = clos.rules.clone();
        change(&mut rules.tiers[index]);
        let sizer = Sizer { rules: &rules, demand: &clos.demand };
        let levels = sizer.levels(clos.demand.ports.div_ceil(sizer.down()));
        levels.is_ok_and(|levels| describe(&sizer, &levels)[index].has_ports())
    };
    let stated = |n: u64| Some(declared.span.holding(n as u32));
    let upper = clos.rules.tiers.get(index + 1).filter(|upper| upper.count.is_some());
    let mut labels =
        Vec::from_iter(upper.map(|upper| (upper.span, format!("takes {} uplinks", level.up))));

    if index == 0 {
        labels.extend(declared.down.map(|down| (down.span, format!("{} down", level.down))));
        let help = match largest(level.down, |down| fits_with(&|tier| tier.down = stated(down))) {
            0 => "no number of down links fits beside these uplinks: use fewer, or a larger switch"
                .to_owned(),
            down => format!(
                "down={down} is the most that fits; or use fewer uplinks, or a larger switch"
            ),
        };
        return Advice { labels, help };
    }

    labels.extend(members.size_labels());
    let lower = &clos.tiers[index - 1].name;
    let arithmetic = format!(
        "{} x {} x {} reach each {name} switch.",
        count(level.fullest, "block"),
        count(clos.levels[index - 1].width / level.stripes, &format!("{lower} switch")),
        count(level.links, "link"),
    );
    let group = largest(level.fullest, |group| fits_with(&|tier| tier.group = stated(group)));
    let remedy = match holds_at_most(clos, members) {
        _ if group > 0 && index + 1 < clos.levels.len() => {
            format!("group={group} is the most that fits.")
        }
        Some(holds) => format!("{holds}; beyond that, add a tier."),
        None => {
            "Spread them over more switches with `stripes=`, or use a larger switch.".to_owned()
        }
    };
    Advice { labels, help: format!("{arithmetic} {remedy}") }
}

pub fn on_reach(clos: &Clos, members: &Members) -> Advice {
    let (top, declared) = (clos.levels.len() - 1, &clos.rules.tiers);
    let blocks = clos.levels[top].blocks;
    if blocks > 1 {
        let mut labels =
            vec![(declared[top].span, format!("the top tier has {blocks} separate blocks"))];
        labels.extend(members.size_labels());
        let holds =
            holds_at_most(clos, members).map_or(String::new(), |holds| format!(" {holds}."));
        let help = format!("add a tier above `{}` to join its blocks.{holds}", declared[top].name);
        return Advice { labels, help };
    }
    let stripes = declared.get(1).and_then(|second| second.stripes);
    let splits = [
        (Some(clos.rules.planes), "planes"),
        (Some(clos.rules.rails).filter(|_| top == 0), "rails"),
        (stripes, "stripes"),
    ];
    let labels = splits.into_iter().filter_map(|(split, what)| {
        split.filter(|n| n.value > 1).map(|n| (n.span, format!("{} separate {what}", n.value)))
    });
    let help =
        "give the hosts a `scale-up` network to cross between them, or add a tier that joins them";
    Advice { labels: labels.collect(), help: help.to_owned() }
}
