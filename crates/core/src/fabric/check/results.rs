//! The results of a plan that an expression can name, such as `compute.leaf.switches`.

use std::cell::LazyCell;

use foldhash::fast::FixedState;
use indexmap::IndexMap;

use crate::diagnostic::{Diagnostic, Sink, words};
use crate::estimate::{Alone, Request, Session, Work};
use crate::measure;
use crate::model::{Model, Role, Workload};
use crate::physical::{LazyInstallation, Measure};
use crate::plan::Plan;
use crate::syntax::{Dimension, Value};
use crate::topology::{Tier, Topology, View};
use crate::units::Figure;

type Found = Result<Figure<Value>, Diagnostic>;

/// Some results take a search, so each is found on demand. `None` for one that is not defined.
type Lazy<'a> = LazyCell<Option<Found>, Box<dyn FnOnce() -> Option<Found> + 'a>>;

pub const TIME: &str = ".time";
/// The code of a result that an error elsewhere has made unknown. It is never shown.
pub const SKIPPED: &str = "";
pub const UNMET: &str = "require::failed";
pub const UNPRICED: &str = "require::unpriced";

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub model: &'a Model,
    pub plan: &'a Plan,
    /// `None` for a plan with errors.
    pub installation: Option<&'a LazyInstallation>,
}

/// Every result by name.
#[derive(Default)]
pub struct Results<'a>(IndexMap<String, Lazy<'a>, FixedState>);

impl<'a> Results<'a> {
    /// What a result assumes goes to `sink`.
    pub fn new(source: Source<'a>, sink: &'a Sink) -> Self {
        let Source { model, plan, .. } = source;
        let mut results = Self::default();
        results.add_count("cluster.hosts".to_owned(), plan.count_hosts(Role::Active).into());
        results.add_count("cluster.accelerators".to_owned(), plan.accelerators().into());
        let pods = plan.pods();
        results.add_count(
            "cluster.pods".to_owned(),
            pods.iter().map(|pod| u64::from(pod.count)).sum(),
        );
        for pod in pods {
            results.add_count(format!("{}.hosts", pod.name), pod.hosts.into());
            results.add_count(format!("{}.accelerators", pod.name), pod.accelerators.into());
        }
        results.add_totals(source, None, sink);
        for topology in plan.fabrics() {
            results.add_fabric(&topology.name, topology);
            results.add_totals(source, Some(&topology.name), sink);
            // A tier that `grow-to=` defers has nothing yet.
            let is_deferred =
                |tier: &&Tier| topology.tiers().iter().all(|built| built.name != tier.name);
            for tier in plan.grown_topology(topology).tiers().iter().filter(is_deferred) {
                for field in ["switches", "links"] {
                    results.add_count(format!("{}.{}.{field}", topology.name, tier.name), 0);
                }
            }
            for fabric in topology.pods() {
                results.add_fabric(
                    &format!("{}.{}", fabric.pod.name, topology.name),
                    &fabric.topology,
                );
            }
        }
        if !plan.complete {
            return results;
        }
        for workload in &model.workloads {
            let find = move || Some(time(Session { model, plan, workers: &Alone }, workload, sink));
            results.0.insert(format!("{}{TIME}", workload.name), LazyCell::new(Box::new(find)));
        }
        results
    }

    fn add_totals(&mut self, source: Source<'a>, fabric: Option<&'a str>, sink: &'a Sink) {
        for (field, measure) in [("cost", Measure::Cost), ("power", Measure::Power)] {
            let name = format!("{}.{field}", fabric.unwrap_or("cluster"));
            let find = move || Some(total(source, (fabric, field, measure), sink));
            self.0.entry(name).or_insert(LazyCell::new(Box::new(find)));
        }
    }

    fn add_fabric(&mut self, prefix: &str, topology: &'a Topology) {
        let name = |field: &str| format!("{prefix}.{field}");
        self.add_count(name("switches"), topology.switches().into());
        self.add_count(name("links"), topology.links());
        self.add_count(name("scale_up_switches"), topology.members.scale_up_switches.into());
        self.add_count(name("scale_up_links"), topology.members.scale_up_links);
        self.add(name("bisection"), || {
            let rate = measure::bisection(topology, View::Intact)?;
            Some(rate.map(|rate| Value::Quantity(rate.number(), Dimension::Rate)))
        });
        self.add(name("diameter"), || {
            let links = measure::diameter(topology, View::Intact).ok()?;
            Some(links.map(|links| Value::number(i128::from(links))))
        });
        for tier in topology.tiers() {
            let name = |field: &str| name(&format!("{}.{field}", tier.name));
            self.add_count(name("switches"), tier.switches);
            self.add_count(name("links"), tier.links());
            self.add(name("oversubscription"), || {
                Some(Figure::exact(Value::Quantity(tier.oversubscription?.0, Dimension::Ratio)))
            });
        }
    }

    fn add(&mut self, name: String, find: impl FnOnce() -> Option<Figure<Value>> + 'a) {
        self.0.insert(name, LazyCell::new(Box::new(move || find().map(Ok))));
    }

    fn add_count(&mut self, name: String, count: u64) {
        self.add(name, move || Some(Figure::exact(Value::number(i128::from(count)))));
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// Works nothing out.
    pub fn check_name(&self, name: &str) -> Result<(), Diagnostic> {
        self.0.get(name).map(drop).ok_or_else(|| {
            let message = format!("the plan has no result {}", words::quote(name));
            Diagnostic::error("name::unknown", message).help(words::suggest(name, self.0.keys()))
        })
    }

    pub fn get(&self, name: &str) -> Result<Figure<Value>, Diagnostic> {
        let error = |message| Diagnostic::error("name::unknown", message);
        self.check_name(name)?;
        (*self.0[name]).clone().unwrap_or_else(|| {
            let help = "a tier without uplinks has no oversubscription, and a fabric that needs scale-up links to \
                        join its endpoints no diameter";
            Err(error(format!("`{name}` is not defined for this fabric")).help(help))
        })
    }
}

/// As a plain `topoc estimate` gives it, whose notes are reported too.
fn time(session: Session, workload: &Workload, sink: &Sink) -> Found {
    let request = Request::new(Work::Workload(Some(workload.name.clone())));
    let seconds = session.estimate(&request, sink)?.total.map_or(0.0, |total| total.seconds);
    let picoseconds = (seconds * 1e9).round() as i128 * 1000;
    Ok(Figure::exact(Value::Quantity(picoseconds.into(), Dimension::Time)))
}

/// The sum over the parts that have a figure, with a warning if some have none.
fn total(
    source: Source,
    (fabric, field, measure): (Option<&str>, &str, Measure),
    sink: &Sink,
) -> Found {
    let installation = source.installation.ok_or_else(|| Diagnostic::error(SKIPPED, ""))?;
    let total = installation.priced(source.model, source.plan).total(measure, fabric);
    let name = format!("{}.{field}", fabric.unwrap_or("cluster"));
    let help = format!("give each its `{field}=`; `price` does that for a preset's parts");
    if !total.lacking.is_empty() {
        let lacking = words::list(&total.lacking);
        if total.amount.is_none() {
            return Err(Diagnostic::error(
                UNPRICED,
                format!("`{name}` is unknown: there is no {field} for {lacking}"),
            )
            .help(help));
        }
        sink.report(
            Diagnostic::warning(UNPRICED, format!("`{name}` leaves out {lacking}"))
                .number("parts", total.lacking.len() as u64)
                .help(help),
        );
    }
    let amount = total.amount.unwrap_or_default().number();
    Ok(Figure::exact(match measure {
        Measure::Cost => Value::number(amount),
        Measure::Power => Value::Quantity(amount, Dimension::Power),
    }))
}
