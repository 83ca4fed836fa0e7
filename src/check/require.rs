//! `require`, evaluated against the plan's results.

use std::cell::{Cell, LazyCell};

use indexmap::{IndexMap, IndexSet};

use super::Purpose;
use crate::diagnostic::{Diagnostic, Sink, words};
use crate::estimate::{Alone, Request, Session, Work};
use crate::measure;
use crate::model::{Model, Requirement, Role, Workload};
use crate::plan::Plan;
use crate::resolve::FromValue;
use crate::syntax::{Dimension, Value, evaluate};
use crate::topology::{Topology, View};
use crate::units::Figure;

type Found = Result<Figure<Value>, Diagnostic>;

/// Some results take a search, so each is found on demand.
type Lazy<'a> = LazyCell<Found, Box<dyn FnOnce() -> Found + 'a>>;

const TIME: &str = ".time";

/// Every result by name.
#[derive(Default)]
struct Results<'a>(IndexMap<String, Lazy<'a>>);

pub fn check(model: &Model, plan: Option<&Plan>, purpose: Purpose, sink: &Sink) {
    // Errors have then left results out, and a condition that needs one is skipped.
    let is_partial = sink.has_errors();
    let results =
        LazyCell::new(|| plan.map(|plan| Results::new(model, plan, sink)).unwrap_or_default());
    for requirement in &model.requirements {
        let is_timed = requirement.condition.value.names().iter().any(|name| name.ends_with(TIME));
        let lacks_result = Cell::new(false);
        let look_up = |name: &str| match requirement.bindings.get(name) {
            Some(value) => Ok(Figure::exact(value.clone())),
            None => results.get(name).inspect_err(|_| lacks_result.set(true)),
        };
        match judge(requirement, &look_up) {
            Err(_) if is_partial && lacks_result.get() => {}
            Err(error) => sink.report(error.at(requirement.condition.span)),
            Ok(Some(finding)) if is_timed && purpose == Purpose::Estimating => {
                sink.report(finding.into_warning())
            }
            Ok(finding) => finding.into_iter().for_each(|finding| sink.report(finding)),
        }
    }
}

type LookUp<'a> = &'a dyn Fn(&str) -> Result<Figure<Value>, Diagnostic>;

/// The failure of a condition that does not hold, or the warning for one that rests on a bound.
fn judge(requirement: &Requirement, look_up: LookUp) -> Result<Option<Diagnostic>, Diagnostic> {
    let (condition, span) = (&requirement.condition.value, requirement.condition.span);
    let names = IndexSet::<_>::from_iter(condition.names());
    // A name on a side that is not evaluated may be a tier that `when=` dropped; any other slip
    // there is still a slip.
    names
        .iter()
        .filter(|name| !may_be_dropped(name))
        .try_for_each(|name| look_up(name).map(drop))?;
    let rests_on_bound = Cell::new(false);
    let holds_with = |adjust: &dyn Fn(Value) -> Value| {
        let value = |name: &str| {
            let Figure { value, is_exact } = look_up(name)?;
            rests_on_bound.set(rests_on_bound.get() || !is_exact);
            Ok(if is_exact { value } else { adjust(value) })
        };
        bool::from_value(&evaluate(condition, &value)?)
    };
    let operands = || {
        let operand = |name: &&str| Some(format!("{name} is {}", shown(look_up(name).ok()?)));
        words::list(names.iter().filter_map(operand))
    };
    let text = words::quote(&requirement.text);
    if !holds_with(&|bound| bound)? {
        let message = requirement.message.clone().unwrap_or(format!("{text} does not hold"));
        let error = Diagnostic::error("require::failed", message).label(span, operands());
        return Ok(Some(
            error.help("change the design, or the requirement if it no longer applies"),
        ));
    }
    let nothing = |bound| match bound {
        Value::Quantity(_, unit) => Value::Quantity(0.into(), unit),
        other => other,
    };
    if !rests_on_bound.get() || holds_with(&nothing).unwrap_or(false) {
        return Ok(None);
    }
    let message = format!("{text} holds for an upper bound, and may not for the true figure");
    let warning = Diagnostic::warning("require::unproven", message).label(span, operands());
    Ok(Some(warning.help("where that matters, require something exact, such as a tier's links")))
}

fn shown(figure: Figure<Value>) -> String {
    let value = match figure.value {
        Value::Quantity(n, unit) if unit.is_number() && !n.is_integer() => {
            format!("{} ({n})", crate::units::decimal(n, 4))
        }
        Value::Quantity(n, Dimension::Time) => {
            crate::units::duration(crate::units::to_f64(n) / 1e12)
        }
        value => words::clip(&value.to_string(), 40),
    };
    if figure.is_exact { value } else { format!("at most {value}") }
}

fn may_be_dropped(name: &str) -> bool {
    let field = name.rsplit('.').next().unwrap_or(name);
    ["switches", "links", "oversubscription", "bisection", "diameter"].contains(&field)
        && !name.starts_with("cluster.")
}

impl<'a> Results<'a> {
    fn new(model: &'a Model, plan: &'a Plan, sink: &'a Sink) -> Self {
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
        for topology in plan.fabrics() {
            results.add_fabric(&topology.name, topology);
            for own in topology.pods() {
                results.add_fabric(&format!("{}.{}", own.pod.name, topology.name), &own.topology);
            }
        }
        for workload in model.workloads.iter().filter(|_| plan.complete) {
            let find = move || time(Session { model, plan, workers: &Alone }, workload, sink);
            results.0.insert(format!("{}{TIME}", workload.name), LazyCell::new(Box::new(find)));
        }
        results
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
        let message = format!("`{name}` is not defined for this fabric");
        let help = "a tier without uplinks has no oversubscription, and a fabric that needs scale-up links to \
                    join its endpoints no diameter";
        let find =
            move || find().ok_or_else(|| Diagnostic::error("name::unknown", message).help(help));
        self.0.insert(name, LazyCell::new(Box::new(find)));
    }

    fn add_count(&mut self, name: String, count: u64) {
        self.add(name, move || Some(Figure::exact(Value::number(i128::from(count)))));
    }

    fn get(&self, name: &str) -> Result<Figure<Value>, Diagnostic> {
        let error = |message| Diagnostic::error("name::unknown", message);
        let result = self.0.get(name).ok_or_else(|| {
            let help = words::suggest(name, self.0.keys());
            error(format!("the plan has no result {}", words::quote(name))).help(help)
        })?;
        (**result).clone()
    }
}

/// As a plain `topoc estimate` gives it, whose notes are reported too.
fn time(session: Session, workload: &Workload, sink: &Sink) -> Found {
    let request = Request::new(Work::Workload(Some(workload.name.clone())));
    let seconds = session.estimate(&request, sink)?.total.map_or(0.0, |total| total.seconds);
    let picoseconds = (seconds * 1e9).round() as i128 * 1000;
    Ok(Figure::exact(Value::Quantity(picoseconds.into(), Dimension::Time)))
}
