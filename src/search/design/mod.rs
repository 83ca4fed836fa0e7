//! The search for the cheapest Clos fabric.
//!
//! `parts` reads the file, and `stock` has the switches and cables to choose from. `gauge` turns
//! the objective into something that they bound, and `space` lists the fabrics in the order of that
//! bound. `trials` has each written out by `draft` and compiled like any other file, so every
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

pub use self::request::Request;

use self::answer::Answer;
use self::conclusion::{describe, failed, gap, none_found};
use self::gauge::{Figures, Gauge, Terms};
use self::space::{Demand, Space};
use self::stock::{MOST_TIERS, Need, Stock, price_figures};
use self::ties::Ties;
use self::trials::Trials;
use super::column::Column;
use super::usage;
use crate::check::results::{Source, TIME};
use crate::diagnostic::Diagnostic;
use crate::estimate::{Workers, workers};
use crate::physical::Measure;
use crate::{Report, limits};

pub enum Refusal {
    /// The request is wrong.
    Usage(Diagnostic),
    /// The file or the hosts are, whatever the fabric.
    Rejected(Report),
}

impl From<Diagnostic> for Refusal {
    fn from(error: Diagnostic) -> Self {
        Self::Usage(error)
    }
}

impl From<Report> for Refusal {
    fn from(report: Report) -> Self {
        Self::Rejected(report)
    }
}

impl Request<'_> {
    /// The reports say what was left out, and what is doubtful in the best design. Where there is
    /// none, the last is an error.
    pub fn search(&self, workers: &dyn Workers) -> Result<(Answer, Vec<Report>), Refusal> {
        let (system, models) = (self.system()?, self.models()?);
        let given =
            self.minimize.iter().map(|text| Column::parse(text)).collect::<Result<Vec<_>, _>>()?;
        let mut drafter = self.drafter(&given)?;
        let (probe_model, probe) = drafter.plan(&drafter.probe())?;
        self.check_names(&given, Source { model: &probe_model, plan: &probe, installation: None })?;
        let mut groups = probe.topologies[0].members.runs[0].nics();
        let (Some(nics), None) = (groups.next(), groups.next()) else {
            return Err(usage("`design` cables one group of NICs", "name one with `--nics`").into());
        };
        drafter.nic_group = nics.group.clone();
        let is_priced = models.iter().any(|own| own.price.cost.is_some());
        let usual = format!("{}.{}", drafter.fabric, if is_priced { "cost" } else { "switches" });
        let usual = Column::parse(&usual)?;
        let objectives = if given.is_empty() { vec![usual.clone()] } else { given };
        let is_named = |field: &str| self.names(&objectives).any(|name| name.ends_with(field));
        let need = Need {
            model: self.model,
            fabric: &drafter.fabric,
            nics,
            nic_rate: nics.speed.expect("the probe has cabled them").value,
            nic_splits: if self.may_split_nics { &[1, 2, 4] } else { &[1] },
            counts_cost: is_named(".cost"),
            counts_power: is_named(".power"),
        };
        let mut notes = Vec::new();
        let stocks = need.stocks(models, &mut notes);

        let (cost, watts) = price_figures(system.price);
        let hosts = Figures::of_hosts(cost, watts) * f64::from(self.hosts);
        let gauge = |column: &Column| {
            let known = |name: &str| self.known(name, system);
            Gauge::of(&column.expr, &Terms { fabric: &drafter.fabric, hosts, known: &known })
        };
        let ceilings = self.model.requirements.iter().flat_map(|own| {
            let known =
                |name: &str| own.bindings.get(name).cloned().or_else(|| self.known(name, system));
            Gauge::ceilings(
                &own.condition.value,
                &Terms { fabric: &drafter.fabric, hosts, known: &known },
            )
            .into_iter()
            .map(move |gauge| (gauge, own))
        });
        let order = gauge(&objectives[0]).or_else(|| gauge(&usual)).unwrap_or_default();
        let demand = Demand {
            hosts: self.hosts.into(),
            nics: nics.count.value.into(),
            ports: nics.ports.value.into(),
            domain: if nics.serves_host { 1 } else { system.hosts_per_domain().into() },
            oversubscription: self.oversubscription,
            is_rail_only: self.is_rail_only,
            tiers: 1..=MOST_TIERS - 1,
        };
        workers.begin("sizing fabrics");
        let (demand, mut space) = first_space(&stocks, demand, order);
        let links = space.peek().map_or(1, |first| first.links());
        let is_slow = self.model.physical.is_declared()
            || is_named(TIME)
            || is_named(".bisection")
            || is_named(".diameter");
        let of_all_switches = |&measure: &Measure| {
            let mut prices = stocks.iter().flat_map(|own| &own.models).map(|own| own.price);
            prices.all(|own| {
                if measure == Measure::Cost { own.cost.is_some() } else { own.power.is_some() }
            })
        };
        let trials = Trials {
            drafter: &drafter,
            stocks: &stocks,
            objectives: &objectives,
            is_bounded: gauge(&objectives[0]).is_some(),
            ceilings: ceilings.collect(),
            needed: need.needed_of_cables().into_iter().filter(of_all_switches).collect(),
            has_floor: self.model.physical.floor.is_some(),
            best: self.best,
            tries: self.tries.unwrap_or(usual_tries(links, is_slow)).max(self.best),
        };
        let mut findings = trials.run(&mut space, workers)?;
        let least_score = findings.best.first().map(|cheapest| cheapest.score[0]);
        let is_cost = [&drafter.fabric, "cluster"]
            .iter()
            .any(|owner| objectives[0].text.trim() == format!("{owner}.cost"));
        // A second objective breaks ties in the user's own way.
        if objectives.len() == 1 && trials.is_bounded {
            let ties = Ties { trials: &trials, is_cost, workload: self.workload(&objectives) };
            ties.settle(&mut findings, &mut space, workers)?;
        }
        let has_won_a_tie = findings.best.first().map(|first| first.score[0]) > least_score;
        findings.best.truncate(self.best);

        workers.begin("describing the best designs");
        let described = workers::map(workers, findings.best.len(), |nth| {
            describe(self, &trials, &findings.best[nth], workers)
        });
        let (designs, remarks): (Vec<_>, Vec<_>) = described.into_iter().unzip();
        let tiers =
            findings.best.first().map_or(*demand.tiers.end() + 1, |own| own.candidate.levels.len());
        let has_no_ports = |&tiers: &usize| {
            let mut space =
                Space::new(&stocks, Demand { tiers: tiers..=tiers, ..demand.clone() }, order);
            space.peek().is_none() && !space.is_cut_short()
        };
        let answer = Answer {
            schema: 1,
            system: system.name.clone(),
            hosts: self.hosts,
            fabric: drafter.fabric.clone(),
            switches: stocks
                .iter()
                .flat_map(|own| &own.models)
                .map(|own| own.name.clone())
                .collect(),
            minimize: objectives.iter().map(|own| own.text.clone()).collect(),
            timed: self.workload(&objectives).unwrap_or("1 GiB all-reduce").to_owned(),
            designs,
            failed: failed(&findings, &trials),
            tie_share: has_won_a_tie.then_some(ties::COST_SHARE),
            too_few_tiers: (1..tiers).filter(has_no_ports).collect(),
            tried: findings.tried,
            proven: findings.is_proven,
            gap: gap(&findings),
        };
        let reports = notes.into_iter().map(Report::of).chain(remarks.into_iter().take(1));
        let reports = reports
            .chain(answer.designs.is_empty().then(|| none_found(&findings, &trials)))
            .collect();
        Ok((answer, reports))
    }
}

/// A fourth tier, and then leaves that split a scale-up domain, are for where nothing else fits.
fn first_space(stocks: &[Stock], demand: Demand, order: Gauge) -> (Demand, Space<'_>) {
    let taller = Demand { tiers: 1..=MOST_TIERS, ..demand.clone() };
    let [splitting, both] = [&demand, &taller].map(|own| Demand { domain: 1, ..own.clone() });
    let space = |demand: &Demand| Space::new(stocks, demand.clone(), order);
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
