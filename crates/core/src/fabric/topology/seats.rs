//! Where each run of hosts sits in its scale-up domains, which `slots` may leave short.

use std::sync::Arc;

use super::HostGroup;
use crate::diagnostic::{Diagnostic, words};
use crate::model::Role;

/// Of an active run.
#[derive(Clone, Copy, Default)]
pub struct Seats {
    /// The seat of its first host.
    pub first: u32,
    /// Whether empty seats follow it, up to the end of its last domain.
    pub ends_short: bool,
}

/// Which `slots` are seats of a domain.
#[derive(Clone, Copy, PartialEq)]
enum Slots {
    /// Those that follow some of its hosts.
    Within,
    /// Also those ahead of its hosts.
    AlsoAhead,
    None,
}

/// A domain whose seats are not all given out.
#[derive(Clone, Copy)]
struct Open {
    last_run: usize,
    next_seat: u32,
}

/// By group. Slots between two domains may only align hosts to leaves, so they are seats only where
/// the domains are not whole otherwise. The warning is for empty seats that no slots declare, which
/// are accepted where the hosts alone would fill whole domains.
pub fn assign(groups: &[&HostGroup]) -> Result<(Vec<Seats>, Option<Diagnostic>), Diagnostic> {
    let (seats, error) = with(groups, Slots::Within);
    let Some(error) = error else { return Ok((seats, None)) };
    if let (ahead, None) = with(groups, Slots::AlsoAhead) {
        return Ok((ahead, None));
    }
    match with(groups, Slots::None).1 {
        None => Ok((seats, Some(error.into_warning()))),
        Some(_) => Err(error),
    }
}

/// With the error for the first domain that is left open, which then counts as short.
fn with(groups: &[&HostGroup], slots: Slots) -> (Vec<Seats>, Option<Diagnostic>) {
    let mut seats = vec![Seats::default(); groups.len()];
    let (mut open, mut ahead, mut left_open) = (None::<Open>, 0, Vec::new());
    let size_at = |index: usize| groups[index].system().hosts_per_domain();
    for (index, group) in groups.iter().enumerate() {
        let starts_pod = index > 0 && group.line.pod != groups[index - 1].line.pod;
        let is_unlike = |open: &Open| {
            group.is(Role::Active)
                && !Arc::ptr_eq(&groups[open.last_run].line.system, &group.line.system)
        };
        left_open.extend(open.take_if(|open| starts_pod || is_unlike(open)));
        ahead = if starts_pod { 0 } else { ahead };
        match (group.line.role, open) {
            (Role::Empty, _) if slots == Slots::None => {}
            (Role::Empty, None) => ahead += group.count(),
            (Role::Empty, Some(Open { last_run, next_seat })) => {
                let next_seat = next_seat + group.count();
                seats[last_run].ends_short = next_seat >= size_at(last_run);
                open = (!seats[last_run].ends_short).then_some(Open { last_run, next_seat });
                ahead = next_seat.saturating_sub(size_at(last_run));
            }
            (Role::Active, _) => {
                let leading = if slots == Slots::AlsoAhead { ahead % size_at(index) } else { 0 };
                seats[index].first = open.map_or(leading, |open| open.next_seat);
                let next_seat = (seats[index].first + group.count()) % size_at(index);
                (open, ahead) = ((next_seat > 0).then_some(Open { last_run: index, next_seat }), 0);
            }
            (Role::Standby, _) => {}
        }
    }
    left_open.extend(open);
    left_open.iter().for_each(|open| seats[open.last_run].ends_short = true);
    (seats, left_open.first().map(|open| partial_domain(groups[open.last_run], open.next_seat)))
}

fn partial_domain(run: &HostGroup, left_over: u32) -> Diagnostic {
    let (count, hosts) = (run.count(), run.system().hosts_per_domain());
    let message = format!(
        "the hosts do not fill whole scale-up domains: the last has {left_over} of its {hosts}"
    );
    let more = count + hosts - left_over;
    let fitting = match count.saturating_sub(left_over) {
        0 => format!("{more}"),
        fewer => format!("{fewer} or {more}"),
    };
    let domain = run.system().scale_up.as_ref().map(|scale_up| scale_up.hosts.span);
    Diagnostic::error("capacity::divisibility", message)
        .label(run.line.count.span, words::count(count, "host"))
        .labels(domain.map(|span| (span, format!("a domain spans {hosts}"))))
        .number("hosts", count)
        .number("divisor", hosts)
        .help(format!(
            "{fitting} hosts would fit; or keep its empty seats with `slots count={}`",
            hosts - left_over
        ))
}
