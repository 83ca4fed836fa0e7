//! Chooses among the designs that cost about as much as the cheapest.
//!
//! Suppose that a fabric without rails costs 0.05% less than the same switches with rails, since its
//! fibres are shorter. No price list is that exact, so the two tie. The file's workload decides
//! between them, and if it cannot, the simpler fabric wins.

use indexmap::IndexSet;

use super::conclusion::time;
use super::gauge::Key;
use super::space::{Candidate, Space};
use super::trials::{Findings, Trials, Tried};
use crate::Report;
use crate::estimate::{Workers, workers};

/// Costs tie within this share of the cheapest fabric's.
pub const COST_SHARE: f64 = 0.005;
/// Times tie within this share of the fastest.
pub const TIME_SHARE: f64 = 0.01;
/// The most candidates that are listed for a tie, and that are compiled for it.
const MOST_LISTED: usize = 2000;
const MOST_RIVALS: usize = 16;

pub struct Ties<'a> {
    pub trials: &'a Trials<'a>,
    /// Whether the objective is a cost. Any other ties only where it is equal.
    pub is_cost: bool,
    pub workload: Option<&'a str>,
}

impl Ties<'_> {
    /// Puts the winner first among the best. Where it is not the cheapest, that one comes second.
    pub fn settle(
        &self,
        findings: &mut Findings,
        space: &mut Space,
        workers: &dyn Workers,
    ) -> Result<(), Report> {
        let Some(cheapest) = findings.best.first() else { return Ok(()) };
        let fabric_cost = cheapest.cost.amount.map_or(0.0, |cost| cost.to_f64());
        let margin = if self.is_cost { COST_SHARE * fabric_cost } else { 0.0 };
        let limit = Key::of(cheapest.score[0].figure() + margin);
        for _ in 0..MOST_LISTED {
            if findings.met.is_full() || space.peek().is_none_or(|next| next.bound > limit) {
                break;
            }
            if let Some(next) = space.pop() {
                findings.met.add(&next, self.trials);
            }
        }
        let rivals = self.rivals(findings, limit);

        workers.begin("comparing the designs that tie");
        let mut tied = vec![findings.best.remove(0)];
        // Without a workload the simplest wins, so the first that ties is enough.
        for batch in rivals.chunks(if self.workload.is_some() { MOST_RIVALS } else { 2 }) {
            for tried in workers::map(workers, batch.len(), |nth| self.trials.compile(&batch[nth]))
            {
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
        let winner = self.winner(&mut tied, workers);
        let winner = tied.remove(winner);
        tied.append(&mut findings.best);
        tied.sort_by(|a, b| (&a.score, &a.candidate).cmp(&(&b.score, &b.candidate)));
        tied.insert(0, winner);
        let mut purchases = IndexSet::new();
        tied.retain(|tried| purchases.insert(self.trials.purchase(&tried.candidate)));
        findings.best = tied;
        Ok(())
    }

    /// The candidates that may tie with the cheapest and then win, the simplest first.
    fn rivals(&self, findings: &Findings, limit: Key) -> Vec<Candidate> {
        let cheapest = &findings.best[0].candidate;
        let may_win = |rival: &&Candidate| {
            let least = findings.scores.get(rival).copied().unwrap_or(Some(rival.bound));
            least.is_some_and(|least| least <= limit)
                && *rival != cheapest
                && (self.workload.is_some() || rival.plainness < cheapest.plainness)
        };
        let mut rivals: Vec<_> = findings.met.candidates().filter(may_win).cloned().collect();
        // On a floor many bounds are that low, but the same switches are the likeliest to tie.
        let switches = self.trials.purchase(cheapest).tiers;
        rivals.sort_by_cached_key(|rival| {
            (self.trials.purchase(rival).tiers != switches, rival.plainness)
        });
        rivals.truncate(MOST_RIVALS.min(self.trials.tries));
        rivals.sort_by_key(|rival| rival.plainness);
        rivals
    }

    /// Its position. One that the workload cannot run on is the slowest.
    fn winner(&self, tied: &mut [Tried], workers: &dyn Workers) -> usize {
        if self.workload.is_some() && tied.len() > 1 {
            let times =
                workers::map(workers, tied.len(), |nth| time(&tied[nth], self.workload, workers));
            for (tried, time) in tied.iter_mut().zip(times) {
                tried.time = Some(time);
            }
        }
        let seconds = |tried: &Tried| match tried.time {
            Some(Ok((seconds, _))) => seconds,
            _ => f64::INFINITY,
        };
        let fastest = tied.iter().map(seconds).fold(f64::INFINITY, f64::min);
        let fast =
            (0..tied.len()).filter(|&nth| seconds(&tied[nth]) <= fastest * (1.0 + TIME_SHARE));
        fast.min_by_key(|&nth| (tied[nth].candidate.plainness, tied[nth].score[0])).unwrap_or(0)
    }
}
