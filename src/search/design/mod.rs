//! The search for the cheapest Clos fabric.
//!
//! `stock` has the parts, and `gauge` turns the objective into something that they bound. `space`
//! lists the fabrics in the order of that bound. `trials` has each written out by `draft` and
//! compiled like any other file, so every figure in the `answer` is the compiler's own.

pub mod answer;
mod draft;
mod gauge;
mod space;
mod stock;
mod trials;

use std::sync::Arc;

use indexmap::IndexSet;

use self::answer::{Answer, Failed, Found, Outline};
use self::draft::Drafter;
use self::gauge::{Figures, Gauge, Terms};
use self::space::{Demand, Space};
use self::stock::{MOST_TIERS, Need, Stock, price_figures};
use self::trials::{Findings, Trials, Tried};
use super::column::{Column, Readings};
use super::usage;
use crate::check::results::TIME;
use crate::diagnostic::{Diagnostic, words};
use crate::estimate::{self, Collective, Pattern, Work, Workers, workers};
use crate::model::{Model, ScaleUpWiring, SwitchModel, System};
use crate::syntax::Value;
use crate::units::Number;
use crate::{Declaration, Design, Report, limits};

const USUAL_FABRIC: &str = "compute";
const USUAL_BYTES: u64 = 1 << 30;

pub struct Request<'a> {
    /// The parts and the requirements, and what they resolve to.
    pub declaration: &'a Declaration,
    pub model: &'a Model,
    /// The name of a file beside theirs, and the lines by which it uses them.
    pub name: String,
    pub preamble: String,
    pub system: &'a str,
    pub hosts: u32,
    pub nics: Option<&'a str>,
    /// Empty for all.
    pub switches: &'a [String],
    pub oversubscription: Number,
    pub is_rail_only: bool,
    pub minimize: &'a [String],
    pub best: usize,
    pub tries: Option<usize>,
    /// Whether the time of each design is wanted.
    pub is_timed: bool,
}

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
        let drafter = self.drafter(&given);
        let probe = drafter.plan(&drafter.probe())?;
        let mut groups = probe.topologies[0].members.runs[0].nics();
        let (Some(nics), None) = (groups.next(), groups.next()) else {
            return Err(usage("`design` cables one group of NICs", "name one with `--nics`").into());
        };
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
        let trials = Trials {
            drafter: &drafter,
            stocks: &stocks,
            objectives: &objectives,
            is_bounded: gauge(&objectives[0]).is_some(),
            ceilings: ceilings.collect(),
            needs_prices: need.counts_cost && is_priced && need.has_cable_prices(),
            has_floor: self.model.physical.floor.is_some(),
            best: self.best,
            tries: self.tries.unwrap_or(usual_tries(links, is_slow)).max(self.best),
        };
        let findings = trials.run(&mut space, workers)?;

        workers.begin("describing the best designs");
        let described = workers::map(workers, findings.best.len(), |nth| {
            self.describe(&trials, &findings.best[nth], workers)
        });
        let (designs, remarks): (Vec<_>, Vec<_>) =
            described.into_iter().collect::<Result<_, _>>()?;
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
            too_few_tiers: (1..tiers).filter(has_no_ports).collect(),
            tried: findings.tried,
            proven: findings.is_proven,
            gap: gap(&findings),
        };
        let reports =
            notes.into_iter().map(Report::of).chain(remarks.into_iter().take(1).flatten());
        let reports = reports
            .chain(answer.designs.is_empty().then(|| none_found(&findings, &trials)))
            .collect();
        Ok((answer, reports))
    }

    fn system(&self) -> Result<&System, Diagnostic> {
        let systems = &self.model.systems;
        let system = systems.iter().find(|own| own.name == self.system).ok_or_else(|| {
            let help = words::suggest(self.system, systems.iter().map(|own| &own.name));
            usage(format!("there is no system {}", words::quote(self.system)), help)
        })?;
        if self.is_rail_only && system.scale_up.is_none() {
            let message =
                format!("{} has no scale-up network to carry traffic between rails", system.name);
            return Err(usage(message, "leave `--rail-only` out"));
        }
        Ok(system)
    }

    fn models(&self) -> Result<Vec<Arc<SwitchModel>>, Diagnostic> {
        let all = &self.model.switches;
        let find = |name: &str| {
            all.iter().find(|own| own.name == name).cloned().ok_or_else(|| {
                let help = words::suggest(name, all.iter().map(|own| &own.name));
                usage(format!("there is no switch {}", words::quote(name)), help)
            })
        };
        let named = IndexSet::<_>::from_iter(self.switches.iter().map(|name| name.trim()));
        let models = match named.is_empty() {
            true => self.fabric_switches(),
            false => named.into_iter().map(find).collect::<Result<_, _>>()?,
        };
        match models.len() {
            0 => Err(usage(
                "the file declares no switch for a fabric",
                "declare some, or add `use \"std/switches\"`",
            )),
            count if count > limits::DESIGN_MODELS => Err(usage(
                format!(
                    "there are {count} switch models, and a search takes {}",
                    limits::DESIGN_MODELS
                ),
                "choose among them with `--switch`",
            )),
            _ => Ok(models),
        }
    }

    /// Without those that only a scale-up network is known to use.
    fn fabric_switches(&self) -> Vec<Arc<SwitchModel>> {
        let wirings =
            self.model.systems.iter().filter_map(|own| Some(&own.scale_up.as_ref()?.wiring));
        let of_scale_up = wirings.flat_map(|wiring| match wiring {
            ScaleUpWiring::Switched { switch, upper, .. } => {
                [switch.as_ref(), upper.as_ref().and_then(|own| own.switch.as_ref())]
            }
            ScaleUpWiring::Direct(_) => [None; 2],
        });
        let of_scale_up = IndexSet::<_>::from_iter(of_scale_up.flatten().map(|own| &own.name));
        let is_for_fabrics =
            |own: &&Arc<SwitchModel>| own.link_layer.is_some() || !of_scale_up.contains(&own.name);
        self.model.switches.iter().filter(is_for_fabrics).cloned().collect()
    }

    /// Those in the objectives and the requirements.
    fn names<'a>(&'a self, objectives: &'a [Column]) -> impl Iterator<Item = &'a str> {
        let required = self.model.requirements.iter().map(|own| &own.condition.value);
        objectives.iter().map(|own| &own.expr).chain(required).flat_map(|expr| expr.names())
    }

    /// What every design has alike.
    fn known(&self, name: &str, system: &System) -> Option<Value> {
        let hosts = i128::from(self.hosts);
        match name {
            "cluster.hosts" => Some(Value::number(hosts)),
            "cluster.accelerators" => {
                Some(Value::number(hosts * i128::from(system.accelerator_count())))
            }
            _ => None,
        }
    }

    /// The fabric takes the name that the expressions use, or else that of the file's own.
    fn drafter(&self, objectives: &[Column]) -> Drafter<'_> {
        let owners = self.names(objectives).filter(|name| !name.ends_with(TIME));
        let mut owners = owners.filter_map(|name| Some(name.split_once('.')?.0));
        let declared = self.model.cluster.as_ref().and_then(|own| own.fabrics.first());
        let fabric =
            owners.find(|&owner| owner != "cluster").or(declared.map(|own| own.name.as_str()));
        Drafter {
            declaration: self.declaration,
            name: self.name.clone(),
            preamble: self.preamble.clone(),
            system: self.system,
            hosts: self.hosts,
            fabric: fabric.unwrap_or(USUAL_FABRIC).to_owned(),
            nics: self.nics,
            oversubscription: self.oversubscription,
        }
    }

    /// The one that an expression names, or else the file's first.
    fn workload<'a>(&'a self, objectives: &'a [Column]) -> Option<&'a str> {
        let named = self.names(objectives).find_map(|name| name.strip_suffix(TIME));
        named.or(self.model.workloads.iter().find(|own| own.is_own).map(|own| own.name.as_str()))
    }

    fn describe(
        &self,
        trials: &Trials,
        tried: &Tried,
        workers: &dyn Workers,
    ) -> Result<(Found, Vec<Report>), Report> {
        let design = tried.design.as_ref().expect("an accepted design builds");
        let declaration =
            trials.drafter.plain(&tried.candidate, &trials.stocks[tried.candidate.stock]);
        let readings = Readings::of(design, trials.objectives);
        let values = trials.objectives.iter().zip(readings.values);
        let values =
            values.filter_map(|(column, own)| Some((column.text.clone(), own.ok()?.value)));
        let mut remarks = design.warnings.diagnostics.clone();
        remarks.extend(readings.notes);
        let timed = self.is_timed.then(|| time(design, self.workload(trials.objectives), workers));
        let seconds = match timed {
            Some(Ok((seconds, notes))) => {
                remarks.extend(notes.diagnostics);
                Some(seconds)
            }
            Some(Err(errors)) => {
                remarks.extend(errors.diagnostics.into_iter().map(Diagnostic::into_warning));
                None
            }
            None => None,
        };
        let mut seen = IndexSet::new();
        remarks.retain(|own| seen.insert((own.code, own.message.clone())));
        let outline = Outline::of(tried, trials.stocks);
        Ok((
            Found { outline, seconds, values: values.collect(), declaration },
            vec![design.report(remarks)],
        ))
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

fn time(
    design: &Design,
    workload: Option<&str>,
    workers: &dyn Workers,
) -> Result<(f64, Report), Report> {
    let work = match workload {
        Some(name) => Work::Workload(Some(name.to_owned())),
        None => Work::Each(vec![Pattern::of_all(Collective::AllReduce)], vec![USUAL_BYTES]),
    };
    let (times, notes) = design.estimate(&estimate::Request::new(work), workers)?;
    let steps = || times.estimates.iter().map(|own| own.seconds).sum();
    Ok((times.total.as_ref().map_or_else(steps, |total| total.seconds), notes))
}

/// Those that would have beaten the best.
fn failed(findings: &Findings, trials: &Trials) -> Vec<Failed> {
    let best = findings.best.first();
    let is_lower = |own: &&Tried| match best {
        Some(best) if own.score.len() == best.score.len() => own.score < best.score,
        Some(best) => own.candidate < best.candidate,
        None => true,
    };
    let failed = findings.failed.iter().filter(is_lower).map(|own| Failed {
        outline: Outline::of(own, trials.stocks),
        reasons: own.failures.iter().map(|failure| failure.remark.clone()).collect(),
    });
    failed.collect()
}

fn gap(findings: &Findings) -> Option<f64> {
    let (best, bound) = (findings.best.first()?.score[0], findings.bound?);
    (!findings.is_proven && best > 0).then(|| (best - bound).max(0) as f64 / best as f64)
}

fn none_found(findings: &Findings, trials: &Trials) -> Report {
    let first = findings.failed.first().and_then(|own| trials.build(&own.candidate).err());
    let (message, help) = match (findings.tried, findings.is_proven) {
        (0, _) => (
            format!("no fabric of up to {MOST_TIERS} tiers has the ports for these hosts"),
            "allow larger switches or more `--oversubscription`, or declare the cables that join them",
        ),
        (_, true) => (
            "every fabric fails".to_owned(),
            "ease a requirement, or allow other parts or `--oversubscription`",
        ),
        (tried, false) => (
            format!("each of the {tried} fabrics that were tried fails"),
            "ease a requirement, or raise `--tries`",
        ),
    };
    let error = Diagnostic::error("design::none", message).help(help);
    let mut report = first.unwrap_or_else(|| Report::of(error.clone()));
    report.diagnostics.retain(|own| *own != error);
    report.diagnostics.push(error);
    report
}
