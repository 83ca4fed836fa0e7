//! What is doubtful in a Clos fabric that can still be built, and the room for standby hosts.

use super::Clos;
use super::demand::Straddle;
use super::sizing::Sizer;
use crate::diagnostic::{Diagnostic, Sink, words};
use crate::topology::Members;

pub fn review(clos: &Clos, members: &Members, sink: &Sink) {
    let oversized = (1..clos.sizes.len()).filter_map(|tier| oversized(clos, tier));
    sink.report_all(straddling(clos, members).into_iter().chain(oversized));
}

fn straddling(clos: &Clos, members: &Members) -> Option<Diagnostic> {
    let (leaf, down) = (&clos.rules.tiers[0], clos.sizes[0].down);
    let Straddle { run, host, splits_host, unit } = clos.demand.straddle(down)?;
    // The plan at the final size tells of a host that is still to come.
    let run = Some(&members.runs[run]).filter(|run| !run.line.is_to_come())?;
    let what = match run.host_name(host) {
        host if splits_host => host,
        host => format!("the scale-up domain of {host}"),
    };
    let sizer = Sizer { rules: &clos.rules, demand: &clos.demand };
    let keeps_whole = |down| clos.demand.straddle(down).is_none() && sizer.leaf_fits(down);
    let help = match sizer.down_without_straddle(down) {
        Some(fewer) if fewer.is_multiple_of(unit) => {
            format!("down={fewer}, a multiple of {unit}, would keep each in one")
        }
        Some(fewer) => format!("down={fewer} would keep each in one"),
        None if unit > down && keeps_whole(unit) => format!("down={unit} would keep it in one"),
        None if unit > down => format!("a leaf needs room for {unit} links to keep it in one"),
        None => "align the hosts to the blocks with `slots`".to_owned(),
    };
    let message = format!("{what} straddles two blocks of leaves");
    let warning = Diagnostic::warning("design::straddle", message)
        .label(leaf.down.map_or(leaf.span, |down| down.span), format!("a leaf takes {down} links"))
        .label(run.line.span, format!("each brings {unit}"));
    Some(warning.help(help))
}

fn oversized(clos: &Clos, index: usize) -> Option<Diagnostic> {
    let (tier, size) = (&clos.tiers[index], &clos.sizes[index]);
    if clos.rules.tiers[index].count.is_some() {
        return None;
    }
    let model = tier.model.as_ref()?;
    let needed = (size.width * tier.ports_used()).div_ceil(model.ports.value.into());
    let (lower, uplinks) = (&clos.tiers[index - 1].name, clos.sizes[index - 1].up);
    let message = format!(
        "tier {} is sized at {} switches a block, over twice the {needed} that its ports need",
        tier.name, size.width
    );
    let help = format!(
        "each {lower} switch spreads its {uplinks} uplinks evenly, and {uplinks} has few divisors; \
         give `{lower}` another `uplinks=`, or state `count=`"
    );
    (size.width > 2 * needed)
        .then(|| Diagnostic::warning("design::oversized", message).at(tier.span).help(help))
}

pub fn check_standby(clos: &Clos, members: &Members) -> Result<(), Diagnostic> {
    let (size, leaf) = (&clos.sizes[0], &clos.rules.tiers[0]);
    let needed = clos.demand.standby_places();
    let available = size.blocks * size.spare;
    if needed <= available {
        return Ok(());
    }
    let Some(&last) = members.standby.last() else { return Ok(()) };
    let message = format!(
        "the standby hosts need {needed} spare ports on each rail, but {} x spare={} give {available}",
        words::count(size.blocks, "block"),
        size.spare
    );
    let (mut free, mut fitting) = (available, 0);
    for &run in &members.standby {
        let each =
            clos.demand.of_run(run).iter().map(|demand| u64::from(demand.per_leaf)).sum::<u64>();
        let hosts = u64::from(members.runs[run].count());
        fitting += hosts.min(free / each);
        free = free.saturating_sub(hosts * each);
    }
    let hosts = words::count(fitting, "standby host");
    let spare_site = leaf.spare.map_or(leaf.span, |spare| spare.span);
    Err(Diagnostic::error("capacity::standby", message)
        .label(members.runs[last].line.count.span, "standby hosts")
        .label(spare_site, format!("{} spare on each", size.spare))
        .shortage(needed, available)
        .help(format!(
            "there is room for {hosts}; spare={} would hold them all",
            needed.div_ceil(size.blocks)
        )))
}
