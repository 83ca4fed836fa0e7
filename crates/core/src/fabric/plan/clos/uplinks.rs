//! Where a switch's uplinks are, and how many a top tier has for global links.

use std::ops::Range;

use super::demand::Demand;
use super::sizing::{Sizer, TierSize};
use crate::diagnostic::{Diagnostic, Spanned, words};
use crate::model::{self, Above, Uplinks};
use crate::plan::ports::FIRST_UP_LANE;
use crate::topology::{LinkRole, Load, Tier};
use crate::units::{Oversubscription, largest};

/// The ports of a tier's uplinks: from `first-uplink=`, or else from `usual`.
pub fn ports(tier: &Tier, declared: &model::Tier, usual: u64) -> Result<Range<u32>, Diagnostic> {
    let count =
        tier.load(LinkRole::Up).map_or(0, |up| tier.ports_of(up)).min(FIRST_UP_LANE.into()) as u32;
    let Some(stated) = declared.first_uplink else {
        let first = usual.min(FIRST_UP_LANE.into()) as u32;
        return Ok(first..first + count);
    };
    if count == 0 {
        let error =
            stated.span.error("schema::misplaced", format!("tier `{}` has no uplinks", tier.name));
        return Err(error.help("remove `first-uplink=`, or reserve some with `uplinks=`"));
    }
    let last = stated.value - 1 + count;
    match &tier.model {
        Some(model) if last > model.ports.value && tier.has_ports() => {
            let (first, name, ports) = (stated.value, &model.name, model.ports.value);
            let message =
                format!("the uplinks would take ports {first} to {last}, but {name} has {ports}");
            Err(Diagnostic::error("capacity::ports", message)
                .label(stated.span, format!("{} from here", words::count(count, "port")))
                .at(model.ports.span)
                .help(format!("first-uplink={} is the highest that fits", ports - count + 1)))
        }
        _ => Ok(stated.value - 1..last),
    }
}

/// A model's last ports, which keeps clear of those that further lower blocks will take.
pub fn on_last_ports(tier: &Tier) -> Option<u64> {
    let up = tier.load(LinkRole::Up).map_or(0, |up| tier.ports_of(up));
    Some(u64::from(tier.model.as_ref()?.ports.value).saturating_sub(up))
}

/// Those that leave each plane, where a dragonfly continues the fabric.
pub fn global_links(rules: &model::Clos) -> Option<Spanned<u64>> {
    let Above { uplinks: Uplinks::Global { links, others }, .. } = rules.above? else {
        return None;
    };
    Some(links.map(|each| u64::from(each) * u64::from(others)))
}

/// Takes the uplinks that no global link uses out of the top tier's figures. They keep their ports.
pub fn set_apart_reserved(top: &mut Tier, planes: u32, total: u64) {
    let Some(up) = top.load(LinkRole::Up).cloned() else { return };
    let (stated, cabled) = (up.links.count(), total.div_ceil(top.switches / u64::from(planes)));
    if cabled < stated {
        let worse = |ratio: Oversubscription| {
            Oversubscription(ratio.0 * i128::from(stated) / i128::from(cabled))
        };
        top.oversubscription = if cabled > 0 { top.oversubscription.map(worse) } else { None };
        top.loads[1] = Load::uniform(LinkRole::Up, cabled, up.fastest);
        let ports = top.ports_of(&up) - top.ports_of(&top.loads[1]);
        top.loads.extend((ports > 0).then(|| {
            Load::on_whole_ports(LinkRole::Reserved, ports, up.fastest, top.model.as_deref())
        }));
    }
}

/// Sizes the tiers. Global links are dealt round the top switches, whose number may depend on their
/// uplinks, so `rules` gains the fewest `uplinks=` that are enough.
pub fn sizes(rules: &mut model::Clos, demand: &Demand) -> Result<Vec<TierSize>, Diagnostic> {
    let Some(total) = global_links(rules).filter(|total| total.value > 0) else {
        return Sizer { rules, demand }.sizes();
    };
    let top = rules.tiers.len() - 1;
    let switches = |sizes: &[TierSize]| sizes[top].blocks * sizes[top].width;
    let stated = rules.tiers[top].uplinks;
    let with = |uplinks: u64| {
        let mut trial = rules.clone();
        trial.tiers[top].uplinks = stated.or(Some(total.span.holding(uplinks as u32)));
        (Sizer { rules: &trial, demand }.sizes(), trial)
    };
    let is_short =
        |uplinks| with(uplinks).0.is_ok_and(|sizes| switches(&sizes) * uplinks < total.value);
    let (sizes, sized) = with(largest(total.value, is_short) + 1);
    let mut sizes = sizes?;
    let (count, needed) = (switches(&sizes), total.value.div_ceil(switches(&sizes)));
    match stated {
        None => sizes[top].up = needed,
        Some(Spanned { value: each, span }) if needed > each.into() => {
            let (name, available) = (&sized.tiers[top].name, count * u64::from(each));
            let message = format!(
                "a pod needs {} global links, but its {name} switches have {count} x {each} = {available} uplinks",
                total.value
            );
            return Err(span
                .error("capacity::global-links", message)
                .label(total.span, format!("{} in all", total.value))
                .shortage(total.value, available)
                .help(format!("write uplinks={needed}, or leave it out")));
        }
        Some(_) => {}
    }
    *rules = sized;
    Ok(sizes)
}
