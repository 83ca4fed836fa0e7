//! What is doubtful in a Clos fabric that can still be built, and the room for standby hosts.

use super::Clos;
use crate::diagnostic::{Diagnostic, Sink, words};
use crate::model::Role;
use crate::plan::{Members, Run};

pub fn review(clos: &Clos, members: &Members, sink: &Sink) {
    let straddler = (0..members.runs.len()).find_map(|run| straddle(clos, run, &members.runs[run]));
    let oversized = (1..clos.levels.len()).filter_map(|tier| oversized(clos, tier));
    straddler.into_iter().chain(oversized).for_each(|warning| sink.report(warning));
}

/// The first host or scale-up domain of a run that lies in two blocks.
fn straddle(clos: &Clos, index: usize, run: &Run) -> Option<Diagnostic> {
    let (wants, down) = (&clos.demand.runs[index], clos.levels[0].down);
    let (per_host, per_domain) =
        (u64::from(wants.per_leaf), u64::from(run.system().hosts_per_domain()));
    let first = u64::from(wants.seats[0].first);
    // If two boundaries in a row fall between domains, all do.
    let boundaries = (first.div_ceil(down)..).map(|block| block * down - first).take(2);
    let mut inside =
        boundaries.filter(|&at| run.is(Role::Active) && at < per_host * u64::from(run.count()));
    let at = inside.find(|at| {
        !(at + u64::from(run.domain_phase) * per_host).is_multiple_of(per_host * per_domain)
    })?;

    let host = run.host_name((at / per_host) as u32);
    let (what, unit) = match at.is_multiple_of(per_host) {
        true => (format!("the scale-up domain of {host}"), per_host * per_domain),
        false => (host, per_host),
    };
    let leaf = &clos.rules.tiers[0];
    let help = match down / unit * unit {
        fitting if fitting == down => "align the hosts to the blocks with `slots`".to_owned(),
        0 => format!("down={unit} would keep it in one"),
        fitting => format!("down={fitting}, a multiple of {unit}, would keep each in one"),
    };
    Some(
        Diagnostic::warning("design::straddle", format!("{what} straddles two blocks of leaves"))
            .label(
                leaf.down.map_or(leaf.span, |down| down.span),
                format!("a leaf takes {down} links"),
            )
            .label(run.line.span, format!("each brings {unit}"))
            .help(help),
    )
}

fn oversized(clos: &Clos, index: usize) -> Option<Diagnostic> {
    let (tier, level) = (&clos.tiers[index], &clos.levels[index]);
    let model = tier.model.as_ref().filter(|_| clos.rules.tiers[index].count.is_none())?;
    let needed = (level.width * tier.ports_used()).div_ceil(model.ports.value.into());
    let (lower, uplinks) = (&clos.tiers[index - 1].name, clos.levels[index - 1].up);
    let message = format!(
        "tier {} is sized at {} switches a block, over twice the {needed} that its ports need",
        tier.name, level.width
    );
    let help = format!(
        "each {lower} switch spreads its {uplinks} uplinks evenly, and {uplinks} has few divisors; \
         give `{lower}` another `uplinks=`, or state `count=`"
    );
    (level.width > 2 * needed)
        .then(|| Diagnostic::warning("design::oversized", message).at(tier.span).help(help))
}

pub fn check_standby(clos: &Clos, members: &Members) -> Result<(), Diagnostic> {
    let (level, leaf, needed) = (&clos.levels[0], &clos.rules.tiers[0], clos.demand.standby_ports);
    let available = level.blocks * level.spare;
    let Some(&last) = members.standby.last().filter(|_| needed > available) else { return Ok(()) };
    let message = format!(
        "the standby hosts need {needed} spare ports on each rail, but {} x spare={} give {available}",
        words::count(level.blocks, "block"),
        level.spare
    );
    let hosts =
        words::count(available / u64::from(clos.demand.runs[last].per_leaf), "standby host");
    Err(Diagnostic::error("capacity::standby", message)
        .label(members.runs[last].line.count.span, "standby hosts")
        .label(
            leaf.spare.map_or(leaf.span, |spare| spare.span),
            format!("{} spare on each", level.spare),
        )
        .number("needed", needed)
        .number("available", available)
        .help(format!(
            "there is room for {hosts}; spare={} would hold them all",
            needed.div_ceil(level.blocks)
        )))
}
