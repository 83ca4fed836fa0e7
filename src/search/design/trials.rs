//! Compiles candidates from the lowest bound upward, until no other can be among the best.

use std::collections::VecDeque;

use indexmap::{IndexMap, IndexSet};

use super::draft::Drafter;
use super::gauge::{Gauge, Key};
use super::space::{Candidate, Space};
use super::stock::Stock;
use crate::check::Purpose;
use crate::check::results::UNPRICED;
use crate::diagnostic::{Diagnostic, Severity, Span, words};
use crate::estimate::{Workers, workers};
use crate::model::Requirement;
use crate::physical::{Measure, Total};
use crate::search::column::{Column, Readings};
use crate::search::sweep::Remark;
use crate::units::to_f64;
use crate::{Design, Report};

/// Once half the tries have failed, each candidate is this much above the last, for so many more.
const LEAP: f64 = 0.03;
const LEAPS: usize = 64;
/// The errors that another design may escape. Any other ends the search.
const OWN_FAULTS: [&str; 6] =
    ["capacity::", "physical::", "require::", "limit::", "estimate::", "name::unknown"];

pub struct Trials<'a> {
    pub drafter: &'a Drafter<'a>,
    pub stocks: &'a [Stock],
    pub objectives: &'a [Column],
    /// Whether the order of the candidates bounds the first objective.
    pub is_bounded: bool,
    pub ceilings: Vec<(Gauge, &'a Requirement)>,
    /// The figures without which a cable fails its fabric.
    pub needed: Vec<Measure>,
    /// Whether rails and planes change what is bought, as they do on a floor.
    pub has_floor: bool,
    pub best: usize,
    pub tries: usize,
}

/// A candidate that has been compiled.
pub struct Tried {
    pub candidate: Candidate,
    /// Where it meets every requirement.
    pub design: Option<Design>,
    /// The fabric's, where it builds.
    pub cost: Total,
    pub power: Total,
    /// Of each objective. Empty where the design does not build.
    pub score: Vec<Key>,
    /// Empty where it meets every requirement.
    pub failures: Vec<Failure>,
}

pub struct Failure {
    pub remark: Remark,
    /// The requirement, which tells one reason from another.
    site: Option<Span>,
}

#[derive(Default)]
pub struct Findings {
    /// In order.
    pub best: Vec<Tried>,
    /// For each reason, the first candidate to fail for it. Where all fail, the dearest too.
    pub failed: Vec<Tried>,
    pub tried: usize,
    /// Whether no fabric that was not tried can beat the first.
    pub is_proven: bool,
    /// The least that the first objective can be for one that was not tried.
    pub bound: Option<Key>,
}

/// Designs that buy the same things count as one.
type Purchase = (Vec<(String, u64, u64, u128)>, Option<(u64, u64)>);

impl Trials<'_> {
    pub fn run(&self, space: &mut Space, workers: &dyn Workers) -> Result<Findings, Report> {
        let mut found = Findings::default();
        let (mut accepted, mut reasons) = (IndexMap::<Purchase, Tried>::new(), IndexSet::new());
        // Other wirings of a purchase that has been tried wait until each purchase has had its turn.
        let (mut seen, mut variants) = (IndexSet::new(), VecDeque::<Candidate>::new());
        let (mut ceilings, mut passed_over) = (self.ceilings.clone(), None);
        let mut dearest = None::<Tried>;
        loop {
            let is_leaping = accepted.is_empty() && found.tried >= self.tries.div_ceil(2);
            let most = self.tries + if accepted.is_empty() { LEAPS } else { 0 };
            let size = if is_leaping { 2 } else { self.best.max(found.tried / 8).max(2) };
            let mut batch = Vec::new();
            while batch.len() < size.min(most.saturating_sub(found.tried)) {
                if is_leaping {
                    passed_over = passed_over.or(space.peek().map(|next| next.bound));
                    space.leap(LEAP);
                }
                let is_due = space.peek().is_some_and(|next| self.may_rank(next, &accepted));
                let next = if is_due { space.pop() } else { variants.pop_front() };
                let Some(next) = next else { break };
                if !self.may_improve(&next, &accepted) {
                    continue;
                }
                if !is_due || seen.insert(self.purchase(&next)) {
                    batch.push(next);
                } else if variants.len() < self.tries {
                    variants.push_back(next);
                } else {
                    passed_over = passed_over.or(Some(next.bound));
                }
            }
            if batch.is_empty() {
                break;
            }
            workers.begin(&format!("trying designs, {} so far", found.tried));
            found.tried += batch.len();
            for tried in workers::map(workers, batch.len(), |nth| self.compile(&batch[nth])) {
                let mut tried = tried?;
                if tried.failures.is_empty() {
                    self.accept(tried, &mut accepted);
                    continue;
                }
                // One design has shown why a ceiling matters, and the rest above it need no trial.
                let least = space.figures(&tried.candidate);
                for (ceiling, requirement) in
                    ceilings.extract_if(.., |own| own.0.is_exceeded(least))
                {
                    space.ceilings.push(ceiling);
                    variants.retain(|own| space.is_allowed(space.figures(own)));
                    // A design that does not build has not been held to its requirements.
                    tried
                        .failures
                        .extend(tried.score.is_empty().then(|| Failure::of_bound(requirement)));
                }
                let known = reasons.len();
                reasons.extend(tried.failures.iter().map(|own| (own.remark.code, own.site)));
                if reasons.len() > known {
                    found.failed.push(tried);
                } else if dearest.as_ref().is_none_or(|own| own.candidate < tried.candidate) {
                    dearest = Some(tried);
                }
            }
        }
        let waiting = variants.iter().filter(|own| self.may_improve(own, &accepted));
        let untried = waiting.map(|own| own.bound).chain(space.peek().map(|next| next.bound));
        let bound = untried
            .chain(passed_over)
            .min()
            .filter(|_| !(accepted.is_empty() && space.is_barred()));
        found.failed.extend(dearest.filter(|_| accepted.is_empty()));
        found.best = accepted.into_values().take(self.best).collect();
        let first = found.best.first().map(|own| own.score[0]).filter(|_| self.is_bounded);
        let beats = |bound| {
            first.is_some_and(|first| first < bound || first == bound && self.objectives.len() == 1)
        };
        found.is_proven = !space.is_cut_short() && bound.is_none_or(beats);
        found.bound = bound.filter(|_| self.is_bounded && !space.is_cut_short());
        Ok(found)
    }

    fn purchase(&self, candidate: &Candidate) -> Purchase {
        let stock = &self.stocks[candidate.stock];
        let tiers = candidate.levels.iter().map(|own| {
            (
                stock.models[own.model].name.clone(),
                candidate.switches(own),
                own.up,
                stock.rates[own.rate].0,
            )
        });
        let split = candidate.split;
        (tiers.collect(), self.has_floor.then_some((split.planes, split.rails)))
    }

    /// A tie goes to the earlier and plainer design, unless further objectives decide.
    fn may_beat(&self, candidate: &Candidate, other: &Tried) -> bool {
        let has_more = self.objectives.len() > 1;
        !self.is_bounded
            || candidate.bound < other.score[0]
            || has_more && candidate.bound == other.score[0]
    }

    fn may_rank(&self, candidate: &Candidate, accepted: &IndexMap<Purchase, Tried>) -> bool {
        accepted.get_index(self.best - 1).is_none_or(|(_, last)| self.may_beat(candidate, last))
    }

    fn may_improve(&self, candidate: &Candidate, accepted: &IndexMap<Purchase, Tried>) -> bool {
        self.may_rank(candidate, accepted)
            && accepted
                .get(&self.purchase(candidate))
                .is_none_or(|own| self.may_beat(candidate, own))
    }

    fn accept(&self, tried: Tried, accepted: &mut IndexMap<Purchase, Tried>) {
        let purchase = self.purchase(&tried.candidate);
        if accepted.get(&purchase).is_none_or(|own| tried.score < own.score) {
            accepted.insert(purchase, tried);
            accepted.sort_by(|_, a, _, b| (&a.score, &a.candidate).cmp(&(&b.score, &b.candidate)));
            accepted.truncate(self.best);
        }
    }

    pub fn build(&self, candidate: &Candidate) -> Result<Design, Report> {
        let unit = self.drafter.explicit(candidate, &self.stocks[candidate.stock]);
        self.drafter.declaration.compile_other(&unit, Purpose::Searching)
    }

    fn compile(&self, candidate: &Candidate) -> Result<Tried, Report> {
        let mut tried = Tried {
            candidate: candidate.clone(),
            design: None,
            cost: Total::default(),
            power: Total::default(),
            score: Vec::new(),
            failures: Vec::new(),
        };
        let design = match self.build(candidate) {
            Ok(design) => design,
            Err(report) => {
                let errors =
                    report.diagnostics.iter().filter(|own| own.severity == Severity::Error);
                let is_own =
                    |error: &Diagnostic| OWN_FAULTS.iter().any(|own| error.code.starts_with(own));
                if !errors.clone().all(is_own) {
                    return Err(report);
                }
                tried.failures.extend(errors.take(1).map(Failure::of));
                return Ok(tried);
            }
        };
        let unmet = design.warnings.diagnostics.iter().filter(|own| own.code == "require::failed");
        tried.failures.extend(unmet.map(Failure::of));
        let plan = design.plan.as_ref().expect("a draft has a cluster");
        let bill = plan.installation.priced(&design.model, plan);
        let [cost, power] =
            [Measure::Cost, Measure::Power].map(|own| bill.total(own, Some(&self.drafter.fabric)));
        for (measure, total, word) in
            [(Measure::Cost, &cost, "cost"), (Measure::Power, &power, "power")]
        {
            if self.needed.contains(&measure) && !total.lacking.is_empty() {
                let message = format!("there is no {word} for {}", words::list(&total.lacking));
                tried.failures.push(Failure::of(&Diagnostic::error(UNPRICED, message)));
            }
        }
        for (column, value) in
            self.objectives.iter().zip(Readings::of(&design, self.objectives).values)
        {
            match value {
                Ok(figure) => {
                    let amount = column.amount(&figure.value).map_err(Report::of)?;
                    tried.score.push(Key::of(to_f64(amount)));
                }
                Err(error) => tried.failures.push(Failure::of(&error)),
            }
        }
        drop(bill);
        (tried.cost, tried.power) = (cost, power);
        tried.design = tried.failures.is_empty().then_some(design);
        Ok(tried)
    }
}

impl Failure {
    fn of_bound(requirement: &Requirement) -> Self {
        let message = format!(
            "{} cannot hold, even with the cheapest cables",
            words::quote(&requirement.text)
        );
        Self { remark: Remark { code: "require::failed", message }, site: None }
    }

    fn of(diagnostic: &Diagnostic) -> Self {
        let site = diagnostic.labels.first().filter(|_| diagnostic.code == "require::failed");
        Self { remark: Remark::of(diagnostic), site: site.map(|label| label.span) }
    }
}
