//! Compiles candidates from the lowest bound upward, until no other can be among the best.

use std::collections::{BTreeMap, VecDeque};

use indexmap::{IndexMap, IndexSet};

use super::draft::Drafter;
use super::gauge::{Key, WeightedSum};
use super::space::{Candidate, Space, Split};
use super::stock::{PartSet, measure_word};
use crate::check::Purpose;
use crate::check::results::{UNMET, UNPRICED};
use crate::diagnostic::{Diagnostic, Severity, Span, words};
use crate::estimate::{Workers, workers};
use crate::model::Requirement;
use crate::physical::{Measure, Total};
use crate::search::column::{Column, Readings};
use crate::search::sweep::Remark;
use crate::units::{Rate, to_f64};
use crate::{Design, Report};

/// Once half the tries have failed, each candidate is this much above the last, for so many more.
const LEAP: f64 = 0.03;
const LEAPS: usize = 64;
pub const MOST_WIRINGS: usize = 4096;

/// What a diagnostic means to the search.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fault {
    /// The design misses a requirement.
    Unmet,
    /// The design has another fault, which the next design may escape.
    OfDesign,
    /// No design would escape it, so as an error it ends the search.
    OfFile,
}

impl Fault {
    fn of(diagnostic: &Diagnostic) -> Self {
        match diagnostic.code.split_once("::") {
            _ if diagnostic.code == UNMET => Self::Unmet,
            Some(("capacity" | "physical" | "require" | "limit" | "estimate", _)) => Self::OfDesign,
            Some(("name", "unknown")) => Self::OfDesign,
            _ => Self::OfFile,
        }
    }
}

pub struct Trials<'a> {
    pub drafter: &'a Drafter<'a>,
    pub part_sets: &'a [PartSet],
    pub objectives: &'a [Column],
    /// Whether the order of the candidates bounds the first objective.
    pub is_bounded: bool,
    pub ceilings: Vec<(WeightedSum, &'a Requirement)>,
    /// The figures without which a cable fails its fabric.
    pub needed: Vec<Measure>,
    pub best: usize,
    pub tries: usize,
}

/// A candidate that has been compiled.
pub struct Tried {
    pub candidate: Candidate,
    outcome: Outcome,
    /// The fabric's, where it builds.
    pub cost: Total,
    pub power: Total,
    /// Of each objective that the design has.
    pub score: Vec<Key>,
    /// Empty where it meets every requirement.
    pub failures: Vec<Failure>,
    /// That of the workload and what it assumes, where a tie has needed it.
    pub time: Option<Result<(f64, Report), Report>>,
}

enum Outcome {
    Unbuilt,
    Rejected,
    Accepted(Box<Design>),
}

impl Tried {
    /// That of a candidate without failures.
    pub fn design(&self) -> &Design {
        let Outcome::Accepted(design) = &self.outcome else { panic!("an accepted design builds") };
        design
    }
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
    /// For each set of switches, and each way to split it into planes and rails, the first candidate.
    pub met: IndexMap<(Vec<TierPurchase>, Split), Candidate>,
    /// The first objective of each that was tried. `None` for one that fails.
    pub scores: BTreeMap<Candidate, Option<Key>>,
}

/// Designs that buy the same things count as one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Purchase {
    pub tiers: Vec<TierPurchase>,
    /// Where it changes what is bought.
    split: Option<Split>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TierPurchase {
    model: String,
    switches: u64,
    uplinks: u64,
    rate: Rate,
}

/// A search under way.
struct Run<'a, 's> {
    trials: &'a Trials<'a>,
    space: &'a mut Space<'s>,
    found: Findings,
    /// The best first.
    accepted: IndexMap<Purchase, Tried>,
    /// The codes and requirements that designs have failed for.
    reasons: IndexSet<(&'static str, Option<Span>)>,
    seen: IndexSet<Purchase>,
    /// Other wirings of a purchase that has been tried wait until each purchase has had its turn.
    variants: VecDeque<Candidate>,
    /// Those that no design has passed yet.
    ceilings: Vec<(WeightedSum, &'a Requirement)>,
    /// The lowest bound of a candidate that was skipped for want of tries.
    passed_over: Option<Key>,
    dearest_failure: Option<Tried>,
}

impl Run<'_, '_> {
    /// Whether half the tries are spent and every one has failed.
    fn is_leaping(&self) -> bool {
        self.accepted.is_empty() && self.found.tried >= self.trials.tries.div_ceil(2)
    }

    /// Batches grow with the number tried, and stop at the last try.
    fn batch_size(&self) -> usize {
        let tried = self.found.tried;
        let wanted = if self.is_leaping() { 2 } else { self.trials.best.max(tried / 8).max(2) };
        let extra_tries = if self.accepted.is_empty() { LEAPS } else { 0 };
        let tries_left = (self.trials.tries + extra_tries).saturating_sub(tried);
        wanted.min(tries_left)
    }

    /// Empty when the search is over.
    fn next_batch(&mut self) -> Vec<Candidate> {
        let size = self.batch_size();
        let mut batch = Vec::new();
        while batch.len() < size
            && let Some(candidate) = self.next_candidate()
        {
            batch.push(candidate);
        }
        batch
    }

    /// The next that is worth compiling: a new purchase while one may rank, and then a variant.
    fn next_candidate(&mut self) -> Option<Candidate> {
        let trials = self.trials;
        loop {
            if self.is_leaping() {
                self.leap();
            }
            let is_from_space =
                self.space.peek().is_some_and(|next| trials.may_rank(next, &self.accepted));
            let next = if is_from_space { self.space.pop()? } else { self.variants.pop_front()? };
            self.found.meet(&next, trials);
            if !trials.may_improve(&next, &self.accepted) {
                continue;
            }
            if !is_from_space || self.seen.insert(trials.purchase(&next)) {
                return Some(next);
            }
            self.postpone(next);
        }
    }

    fn leap(&mut self) {
        let next_bound = self.space.peek().map(|next| next.bound);
        self.passed_over = self.passed_over.or(next_bound);
        self.space.leap(LEAP);
    }

    /// Queues another wiring of a purchase that has had its turn, unless the queue is full.
    fn postpone(&mut self, variant: Candidate) {
        if self.variants.len() < self.trials.tries {
            self.variants.push_back(variant);
        } else {
            self.passed_over = self.passed_over.or(Some(variant.bound));
        }
    }

    fn try_batch(&mut self, batch: &[Candidate], workers: &dyn Workers) -> Result<(), Report> {
        let trials = self.trials;
        workers.begin(&format!("trying designs, {} so far", self.found.tried));
        self.found.tried += batch.len();
        for tried in workers::map(workers, batch.len(), |nth| trials.compile(&batch[nth])) {
            self.record(tried?);
        }
        Ok(())
    }

    fn record(&mut self, tried: Tried) {
        if tried.failures.is_empty() {
            self.found.scores.insert(tried.candidate.clone(), Some(tried.score[0]));
            self.trials.accept(tried, &mut self.accepted);
        } else {
            self.found.scores.insert(tried.candidate.clone(), None);
            self.reject(tried);
        }
    }

    fn reject(&mut self, mut tried: Tried) {
        // One design has shown why a ceiling matters, and the rest above it need no trial.
        let least = self.space.figures(&tried.candidate);
        let passed = self.ceilings.extract_if(.., |(ceiling, _)| ceiling.is_exceeded(least));
        for (ceiling, requirement) in passed {
            self.space.ceilings.push(ceiling);
            self.variants.retain(|variant| self.space.is_allowed(self.space.figures(variant)));
            // A design that does not build has not been held to its requirements.
            if matches!(tried.outcome, Outcome::Unbuilt) {
                tried.failures.push(Failure::of_bound(requirement));
            }
        }
        let known = self.reasons.len();
        self.reasons
            .extend(tried.failures.iter().map(|failure| (failure.remark.code, failure.site)));
        if self.reasons.len() > known {
            self.found.failed.push(tried);
        } else if self.dearest_failure.as_ref().is_none_or(|dear| dear.candidate < tried.candidate)
        {
            self.dearest_failure = Some(tried);
        }
    }

    fn finish(self) -> Findings {
        let Self { trials, space, mut found, accepted, .. } = self;
        let waiting = self.variants.iter().filter(|variant| trials.may_improve(variant, &accepted));
        let untried =
            waiting.map(|variant| variant.bound).chain(space.peek().map(|next| next.bound));
        let is_hopeless = accepted.is_empty() && space.is_barred();
        let bound = if is_hopeless { None } else { untried.chain(self.passed_over).min() };
        if accepted.is_empty() {
            found.failed.extend(self.dearest_failure);
        }
        found.best = accepted.into_values().take(trials.best).collect();
        let is_beaten = |bound: Key| {
            let Some(first) = found.best.first().map(|first| first.score[0]) else { return false };
            trials.is_bounded && (first < bound || first == bound && trials.objectives.len() == 1)
        };
        found.is_proven = !space.is_cut_short() && bound.is_none_or(is_beaten);
        if trials.is_bounded && !space.is_cut_short() {
            found.bound = bound;
        }
        found
    }
}

impl Findings {
    pub fn meet(&mut self, candidate: &Candidate, trials: &Trials) {
        if self.met.len() < MOST_WIRINGS {
            let key = (trials.purchase(candidate).tiers, candidate.split);
            self.met.entry(key).or_insert_with(|| candidate.clone());
        }
    }
}

impl Trials<'_> {
    pub fn run(&self, space: &mut Space, workers: &dyn Workers) -> Result<Findings, Report> {
        let mut run = Run {
            trials: self,
            space,
            found: Findings::default(),
            accepted: IndexMap::new(),
            reasons: IndexSet::new(),
            seen: IndexSet::new(),
            variants: VecDeque::new(),
            ceilings: self.ceilings.clone(),
            passed_over: None,
            dearest_failure: None,
        };
        loop {
            let batch = run.next_batch();
            if batch.is_empty() {
                return Ok(run.finish());
            }
            run.try_batch(&batch, workers)?;
        }
    }

    pub fn purchase(&self, candidate: &Candidate) -> Purchase {
        let part_set = &self.part_sets[candidate.part_set];
        let tiers = candidate.tiers.iter().map(|tier| TierPurchase {
            model: part_set.models[tier.model].name.clone(),
            switches: candidate.switches(tier),
            uplinks: tier.up,
            rate: part_set.rates[tier.rate],
        });
        // On a floor, rails and planes change what is bought.
        let has_floor = self.drafter.request.parts.model.physical.floor.is_some();
        Purchase { tiers: tiers.collect(), split: has_floor.then_some(candidate.split) }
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
        let beats = |rival| self.may_beat(candidate, rival);
        self.may_rank(candidate, accepted)
            && accepted.get(&self.purchase(candidate)).is_none_or(beats)
    }

    fn accept(&self, tried: Tried, accepted: &mut IndexMap<Purchase, Tried>) {
        let purchase = self.purchase(&tried.candidate);
        if accepted.get(&purchase).is_none_or(|rival| tried.score < rival.score) {
            accepted.insert(purchase, tried);
            accepted.sort_by(|_, a, _, b| (&a.score, &a.candidate).cmp(&(&b.score, &b.candidate)));
            accepted.truncate(self.best);
        }
    }

    pub fn build(&self, candidate: &Candidate) -> Result<Design, Report> {
        let unit = self.drafter.explicit(candidate, &self.part_sets[candidate.part_set]);
        self.drafter.request.declaration.compile_other(&unit, Purpose::Searching)
    }

    pub fn compile(&self, candidate: &Candidate) -> Result<Tried, Report> {
        let mut tried = Tried {
            candidate: candidate.clone(),
            outcome: Outcome::Unbuilt,
            cost: Total::default(),
            power: Total::default(),
            score: Vec::new(),
            failures: Vec::new(),
            time: None,
        };
        let design = match self.build(candidate) {
            Ok(design) => design,
            Err(report) => {
                let is_error = |diagnostic: &&Diagnostic| diagnostic.severity == Severity::Error;
                let errors = report.diagnostics.iter().filter(is_error);
                if errors.clone().any(|error| Fault::of(error) == Fault::OfFile) {
                    return Err(report);
                }
                tried.failures.extend(errors.take(1).map(Failure::of));
                return Ok(tried);
            }
        };
        let unmet =
            design.warnings.diagnostics.iter().filter(|warning| Fault::of(warning) == Fault::Unmet);
        tried.failures.extend(unmet.map(Failure::of));
        let plan = design.plan.as_ref().expect("a draft has a cluster");
        let bill = plan.installation.priced(&design.model, plan);
        tried.cost = bill.total(Measure::Cost, Some(self.drafter.fabric));
        tried.power = bill.total(Measure::Power, Some(self.drafter.fabric));
        for (measure, total) in [(Measure::Cost, &tried.cost), (Measure::Power, &tried.power)] {
            if self.needed.contains(&measure) && !total.lacking.is_empty() {
                let (word, parts) = (measure_word(measure), words::list(&total.lacking));
                let message = format!("there is no {word} for {parts}");
                tried.failures.push(Failure::of(&Diagnostic::error(UNPRICED, message)));
            }
        }
        let values = Readings::of(&design, self.objectives).values;
        for (column, value) in self.objectives.iter().zip(values) {
            match value {
                Ok(figure) => {
                    let amount = column.amount(&figure.value).map_err(Report::of)?;
                    tried.score.push(Key::of(to_f64(amount)));
                }
                Err(error) => tried.failures.push(Failure::of(&error)),
            }
        }
        drop(bill);
        tried.outcome = if tried.failures.is_empty() {
            Outcome::Accepted(Box::new(design))
        } else {
            Outcome::Rejected
        };
        Ok(tried)
    }
}

impl Failure {
    fn of_bound(requirement: &Requirement) -> Self {
        let requirement = words::quote(&requirement.text);
        let message = format!("{requirement} cannot hold, even with the cheapest cables");
        Self { remark: Remark { code: UNMET, message }, site: None }
    }

    fn of(diagnostic: &Diagnostic) -> Self {
        let site = if diagnostic.code == UNMET { diagnostic.labels.first() } else { None };
        Self { remark: Remark::of(diagnostic), site: site.map(|label| label.span) }
    }
}
