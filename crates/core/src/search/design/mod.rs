//! The search for the cheapest Clos fabric.
//!
//! Suppose that 64 hosts have one NIC each. A switch of 32 ports costs 10,000 and one of 64 costs
//! 50,000. A short cable costs 100 and a long one 500.
//!
//! 1. Arithmetic gives each fabric a bound, by pricing every cable as a short one. One large switch
//!    with 64 cables costs at least 56,400. Four small leaves under two small spines, with 128
//!    cables, cost at least 72,800. No other fabric has a lower bound.
//! 2. The fabrics are compiled in the order of their bounds. On the floor, the large switch turns
//!    out to need 32 long cables, so it costs 69,200.
//! 3. That is below the next bound, so the large switch is proven the cheapest. Had it cost more
//!    than 72,800, or failed a requirement, the search would have gone on.
//!
//! `parts` reads the file, and `stock` has the switches and cables to choose from. `gauge` turns
//! the objective into a weighted sum that they bound, and `space` lists the fabrics in the order of
//! that bound. `trials` has each written out by `draft` and compiled like any other file, so every
//! figure in the `answer` is the compiler's own. `ties` chooses among those that cost about the same.

pub mod answer;
mod conclusion;
mod draft;
mod gauge;
pub mod parts;
mod request;
mod space;
mod stock;
mod ties;
mod trials;

use std::sync::Arc;

pub use self::request::Request;

use self::answer::Answer;
use self::conclusion::{describe, failed, gap, none_found};
use self::draft::Drafter;
use self::gauge::{Figures, Terms, WeightedSum};
use self::space::{Demand, Space};
use self::stock::{MOST_TIERS, Need, PartSet, has_figure, measure_word, price_figures};
use self::trials::{Findings, Trials};
use super::column::Column;
use crate::Error;
use crate::check::results::{Source, TIME};
use crate::diagnostic::Diagnostic;
use crate::estimate::{Workers, workers};
use crate::model::{Nics, Requirement, SwitchModel, System};
use crate::physical::Measure;
use crate::plan::Plan;
use crate::{Report, limits};

impl Request<'_> {
    /// The reports say what was left out, and what is doubtful in the best design. Where there is
    /// none, the last is an error.
    pub fn search(&self, workers: &dyn Workers) -> Result<(Answer, Vec<Report>), Error> {
        let system = self.system()?;
        let models = self.models()?;
        let given =
            self.minimize.iter().map(|text| Column::parse(text)).collect::<Result<Vec<_>, _>>()?;
        let fabric = &self.fabric(&given)?.to_owned();
        let mut drafter = Drafter { request: self, fabric, nic_group: None };
        let probe = self.probe(&drafter, &given)?;
        let nics = nics_to_cable(&probe)?;
        drafter.nic_group = nics.group.clone();
        let usual = usual_objective(fabric, &models)?;
        let objectives = if given.is_empty() { vec![usual.clone()] } else { given };

        let need = self.need(fabric, nics, &objectives);
        let mut notes = Vec::new();
        let part_sets = need.part_sets(models, &mut notes);

        workers.begin("sizing fabrics");
        let first_objective = self.as_sum(&objectives[0], system, fabric);
        let order =
            first_objective.or_else(|| self.as_sum(&usual, system, fabric)).unwrap_or_default();
        let (demand, mut space) = first_space(&part_sets, self.demand(system, nics), order);
        let links = space.peek().map_or(1, |first| first.links());

        let trials = Trials {
            drafter: &drafter,
            part_sets: &part_sets,
            objectives: &objectives,
            is_bounded: first_objective.is_some(),
            ceilings: self.ceilings(system, fabric),
            needed: needed_measures(&need, &part_sets),
            best: self.best,
            tries: self.most_tries(links, &objectives),
        };
        let mut findings = trials.run(&mut space, workers)?;
        let has_won_a_tie = ties::settle(&trials, &mut findings, &mut space, workers)?;
        findings.best.truncate(self.best);

        workers.begin("describing the best designs");
        let describe_nth = |nth: usize| describe(&trials, &findings.best[nth], workers);
        let (designs, remarks): (Vec<_>, Vec<_>) =
            workers::map(workers, findings.best.len(), describe_nth).into_iter().unzip();
        let answer = Answer {
            schema: 1,
            system: system.name.clone(),
            hosts: self.hosts,
            fabric: fabric.to_owned(),
            switches: all_models(&part_sets).map(|model| model.name.clone()).collect(),
            minimize: objectives.iter().map(|objective| objective.text.clone()).collect(),
            timed: self.workload(&objectives).unwrap_or("1 GiB all-reduce").to_owned(),
            designs,
            failed: failed(&findings, &trials),
            tie_share: has_won_a_tie.then_some(ties::COST_SHARE),
            too_few_tiers: too_few_tiers(&findings, &part_sets, &demand, order),
            tried: findings.tried,
            proven: findings.is_proven,
            gap: gap(&findings),
        };
        let mut reports: Vec<_> = notes.into_iter().map(Report::of).collect();
        reports.push(remarks.into_iter().next().unwrap_or_else(|| none_found(&findings, &trials)));
        Ok((answer, reports))
    }

    /// Plans the hosts under bare leaves, and checks the expressions' names against that plan.
    fn probe(&self, drafter: &Drafter, objectives: &[Column]) -> Result<Plan, Error> {
        let (model, plan) = drafter.plan(&drafter.probe())?;
        self.check_names(objectives, Source { model: &model, plan: &plan, installation: None })?;
        Ok(plan)
    }

    /// Whether an objective or a requirement reads a field, such as `.cost`.
    fn reads(&self, field: &str, objectives: &[Column]) -> bool {
        self.names(objectives).any(|name| name.ends_with(field))
    }

    fn need<'a>(&'a self, fabric: &'a str, nics: &'a Nics, objectives: &[Column]) -> Need<'a> {
        let is_read =
            |&measure: &Measure| self.reads(&format!(".{}", measure_word(measure)), objectives);
        Need {
            model: &self.parts.model,
            fabric,
            nics,
            nic_rate: nics.speed.expect("the probe has cabled them").value,
            nic_splits: if self.may_split_nics { &[1, 2, 4] } else { &[1] },
            counted: [Measure::Cost, Measure::Power].into_iter().filter(is_read).collect(),
        }
    }

    fn demand(&self, system: &System, nics: &Nics) -> Demand {
        Demand {
            hosts: self.hosts.into(),
            nics: nics.count.value.into(),
            ports: nics.ports.value.into(),
            domain: if nics.serves_host { 1 } else { system.hosts_per_domain().into() },
            oversubscription: self.oversubscription,
            is_rail_only: self.is_rail_only,
            tiers: 1..=MOST_TIERS - 1,
        }
    }

    fn host_figures(&self, system: &System) -> Figures {
        price_figures(system.price) * f64::from(self.hosts)
    }

    /// `None` for an objective that has no bound before a design is compiled.
    fn as_sum(&self, objective: &Column, system: &System, fabric: &str) -> Option<WeightedSum> {
        let known = |name: &str| self.known(name, system);
        let terms = Terms { fabric, hosts: self.host_figures(system), known: &known };
        WeightedSum::of(&objective.expr, &terms)
    }

    /// The sums that the requirements keep at or below zero, each with its requirement.
    fn ceilings(&self, system: &System, fabric: &str) -> Vec<(WeightedSum, &Requirement)> {
        let mut ceilings = Vec::new();
        for requirement in &self.parts.model.requirements {
            let known = |name: &str| {
                requirement.bindings.get(name).cloned().or_else(|| self.known(name, system))
            };
            let terms = Terms { fabric, hosts: self.host_figures(system), known: &known };
            for ceiling in WeightedSum::ceilings(&requirement.condition.value, &terms) {
                ceilings.push((ceiling, requirement));
            }
        }
        ceilings
    }

    /// How many designs may be compiled, where the first has so many links.
    fn most_tries(&self, links: u64, objectives: &[Column]) -> usize {
        let is_slow = self.parts.model.physical.is_declared()
            || [TIME, ".bisection", ".diameter"].iter().any(|field| self.reads(field, objectives));
        self.tries.unwrap_or(usual_tries(links, is_slow)).max(self.best)
    }
}

fn nics_to_cable(probe: &Plan) -> Result<&Nics, Diagnostic> {
    let mut groups = probe.topologies[0].members.runs[0].nics();
    match (groups.next(), groups.next()) {
        (Some(nics), None) => Ok(nics),
        _ => Err(Diagnostic::usage("`design` cables one group of NICs", "name one with `--nics`")),
    }
}

/// The fabric's cost, or its number of switches where none has a price.
fn usual_objective(fabric: &str, models: &[Arc<SwitchModel>]) -> Result<Column, Diagnostic> {
    let is_priced = models.iter().any(|model| model.price.cost.is_some());
    let field = if is_priced { "cost" } else { "switches" };
    Column::parse(&format!("{fabric}.{field}"))
}

fn all_models(part_sets: &[PartSet]) -> impl Iterator<Item = &Arc<SwitchModel>> {
    part_sets.iter().flat_map(|part_set| &part_set.models)
}

/// The figures that are needed of cables, and that every switch has.
fn needed_measures(need: &Need, part_sets: &[PartSet]) -> Vec<Measure> {
    let mut measures = need.needed_of_cables();
    measures
        .retain(|&measure| all_models(part_sets).all(|model| has_figure(&model.price, measure)));
    measures
}

/// The numbers of tiers, fewer than the best design's, at which no fabric has the ports.
fn too_few_tiers(
    findings: &Findings,
    part_sets: &[PartSet],
    demand: &Demand,
    order: WeightedSum,
) -> Vec<usize> {
    let most = match findings.best.first() {
        Some(best) => best.candidate.tiers.len() - 1,
        None => *demand.tiers.end(),
    };
    let has_no_ports = |&tiers: &usize| {
        let demand = Demand { tiers: tiers..=tiers, ..demand.clone() };
        let mut space = Space::new(part_sets, demand, order);
        space.peek().is_none() && !space.is_cut_short()
    };
    (1..=most).filter(has_no_ports).collect()
}

/// A fourth tier, and then leaves that split a scale-up domain, are for where nothing else fits.
fn first_space(part_sets: &[PartSet], demand: Demand, order: WeightedSum) -> (Demand, Space<'_>) {
    let taller = Demand { tiers: 1..=MOST_TIERS, ..demand.clone() };
    let [splitting, both] = [&demand, &taller].map(|demand| Demand { domain: 1, ..demand.clone() });
    let space = |demand: &Demand| Space::new(part_sets, demand.clone(), order);
    for demand in [demand, taller, splitting] {
        let mut space = space(&demand);
        if space.peek().is_some() {
            return (demand, space);
        }
    }
    let space = space(&both);
    (both, space)
}

/// Ordering cables and timing a workload take a pass over every link.
fn usual_tries(links: u64, is_slow: bool) -> usize {
    let affordable = if is_slow { limits::DESIGN_LINKS / links } else { u64::MAX };
    affordable.clamp(4, limits::DESIGN_TRIES) as usize
}
