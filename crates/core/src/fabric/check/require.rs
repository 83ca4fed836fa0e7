//! `require`, evaluated against the plan's results.

use std::cell::{Cell, LazyCell};

use indexmap::IndexSet;

use super::Purpose;
use super::results::{Results, SKIPPED, Source, TIME, UNMET};
use crate::diagnostic::{Diagnostic, Sink, words};
use crate::model::{Model, Requirement};
use crate::resolve::FromValue;
use crate::syntax::{Dimension, Value, evaluate};
use crate::units::Figure;

/// With `is_partial`, errors have left results out, and a condition that needs one is skipped.
pub fn check(
    model: &Model,
    source: Option<Source>,
    is_partial: bool,
    purpose: Purpose,
    sink: &Sink,
) {
    let results =
        LazyCell::new(|| source.map(|source| Results::new(source, sink)).unwrap_or_default());
    for requirement in &model.requirements {
        let is_timed = requirement.condition.value.names().iter().any(|name| name.ends_with(TIME));
        let may_fail = purpose == Purpose::Searching || is_timed && purpose == Purpose::Estimating;
        let lacks_result = Cell::new(false);
        let look_up = |name: &str| match requirement.bindings.get(name) {
            Some(value) => Ok(Figure::exact(value.clone())),
            None => results.get(name).inspect_err(|_| lacks_result.set(true)),
        };
        match judge(requirement, &look_up) {
            Err(error) if lacks_result.get() && (is_partial || error.code == SKIPPED) => {}
            Err(error) if lacks_result.get() && source.is_none() => {
                let help = "this file has no cluster: declare one, or have `topoc design` find one that meets this";
                sink.report(error.at(requirement.condition.span).help(help))
            }
            Err(error) => sink.report(error.at(requirement.condition.span)),
            Ok(Some(finding)) if may_fail => sink.report(finding.into_warning()),
            Ok(finding) => sink.report_all(finding),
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
    for name in names.iter().filter(|name| !may_be_dropped(name)) {
        look_up(name)?;
    }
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
        let help = "change the design, or the requirement if it no longer applies";
        return Ok(Some(Diagnostic::error(UNMET, message).label(span, operands()).help(help)));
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
    ["switches", "links", "oversubscription", "bisection", "diameter", "cost", "power"]
        .contains(&field)
        && !name.starts_with("cluster.")
}
