//! Chooses among the designs that cost about as much as the cheapest.
//!
//! Suppose that a fabric without rails costs 0.05% less than the same switches with rails, since its
//! fibres are shorter. No price list is that exact, so the two tie. The file's workload decides
//! between them, and if it cannot, the simpler fabric wins.

use indexmap::IndexSet;

use super::conclusion::time;
use super::gauge::Key;
use super::space::{Candidate, Space};
use super::trials::{Findings, MOST_WIRINGS, Trials, Tried};
use crate::Report;
use crate::estimate::{Workers, workers};

/// Costs tie within this share of the cheapest fabric's.
pub const COST_SHARE: f64 = 0.005;
/// Times tie within this share of the fastest.
pub const TIME_SHARE: f64 = 0.01;
/// The most candidates that are listed for a tie, and that are compiled for it.
const MOST_LISTED: usize = 2000;
const MOST_RIVALS: usize = 16;

/// Puts the winner first among the best. Where it is not the cheapest, that one comes second, and the
/// result is true.
pub fn settle(
    trials: &Trials,
    findings: &mut Findings,
    space: &mut Space,
    workers: &dyn Workers,
) -> Result<bool, Report> {
    // A second objective breaks ties in the user's own way.
    let [objective] = trials.objectives else { return Ok(false) };
    if !trials.is_bounded {
        return Ok(false);
    }
    let Some(cheapest) = findings.best.first() else { return Ok(false) };
    let least_score = cheapest.score[0];
    let workload = trials.drafter.request.workload(trials.objectives);
    // An objective that is no cost ties only where it is equal.
    let owner = objective.text.strip_suffix(".cost");
    let is_cost = owner == Some(trials.drafter.fabric) || owner == Some("cluster");
    let fabric_cost = cheapest.cost.amount.map_or(0.0, |cost| cost.to_f64());
    let margin = if is_cost { COST_SHARE * fabric_cost } else { 0.0 };
    let limit = Key::of(least_score.figure() + margin);
    for _ in 0..MOST_LISTED {
        if findings.met.len() == MOST_WIRINGS || space.peek().is_none_or(|next| next.bound > limit)
        {
            break;
        }
        if let Some(next) = space.pop() {
            findings.meet(&next, trials);
        }
    }
    let rivals = rivals(trials, findings, limit, workload.is_some());

    workers.begin("comparing the designs that tie");
    let mut tied = vec![findings.best.remove(0)];
    // Without a workload the simplest wins, so the first that ties is enough.
    for batch in rivals.chunks(if workload.is_some() { MOST_RIVALS } else { 2 }) {
        for tried in workers::map(workers, batch.len(), |nth| trials.compile(&batch[nth])) {
            let tried = tried?;
            findings.tried += usize::from(!findings.scores.contains_key(&tried.candidate));
            if tried.failures.is_empty() && tried.score[0] <= limit {
                tied.push(tried);
            }
        }
        if tied.len() > 1 {
            break;
        }
    }
    let winner = winner(&mut tied, workload, workers);
    let winner = tied.remove(winner);
    tied.append(&mut findings.best);
    tied.sort_by(|a, b| (&a.score, &a.candidate).cmp(&(&b.score, &b.candidate)));
    tied.insert(0, winner);
    let mut purchases = IndexSet::new();
    tied.retain(|tried| purchases.insert(trials.purchase(&tried.candidate)));
    findings.best = tied;
    Ok(findings.best[0].score[0] > least_score)
}

/// The candidates that may tie with the cheapest and then win, the simplest first.
fn rivals(trials: &Trials, findings: &Findings, limit: Key, has_workload: bool) -> Vec<Candidate> {
    let cheapest = &findings.best[0].candidate;
    let may_win = |rival: &&Candidate| {
        let least = findings.scores.get(rival).copied().unwrap_or(Some(rival.bound));
        least.is_some_and(|least| least <= limit)
            && *rival != cheapest
            && (has_workload || rival.plainness < cheapest.plainness)
    };
    let mut rivals: Vec<_> = findings.met.values().filter(may_win).cloned().collect();
    // On a floor many bounds are that low, but the same switches are the likeliest to tie.
    let switches = trials.purchase(cheapest).tiers;
    rivals.sort_by_cached_key(|rival| (trials.purchase(rival).tiers != switches, rival.plainness));
    rivals.truncate(MOST_RIVALS.min(trials.tries));
    rivals.sort_by_key(|rival| rival.plainness);
    rivals
}

/// Its position. One that the workload cannot run on is the slowest.
fn winner(tied: &mut [Tried], workload: Option<&str>, workers: &dyn Workers) -> usize {
    if workload.is_some() && tied.len() > 1 {
        let times = workers::map(workers, tied.len(), |nth| time(&tied[nth], workload, workers));
        for (tried, time) in tied.iter_mut().zip(times) {
            tried.time = Some(time);
        }
    }
    let seconds = |tried: &Tried| match tried.time {
        Some(Ok((seconds, _))) => seconds,
        _ => f64::INFINITY,
    };
    let fastest = tied.iter().map(seconds).fold(f64::INFINITY, f64::min);
    let fast = (0..tied.len()).filter(|&nth| seconds(&tied[nth]) <= fastest * (1.0 + TIME_SHARE));
    fast.min_by_key(|&nth| (tied[nth].candidate.plainness, tied[nth].score[0])).unwrap_or(0)
}
