//! The values of one `--vary`: a list whose items may be ranges.

use indexmap::IndexSet;
use num_traits::{CheckedAdd, CheckedMul};

use crate::diagnostic::{Diagnostic, words};
use crate::limits;
use crate::model::Parameter;
use crate::resolve::constant;
use crate::syntax::{Dimension, Value};
use crate::units::Number;

const RANGE_FORMS: &str = "write FIRST..LAST, FIRST..LAST:STEP or FIRST..LAST:x2";

pub struct Axis {
    pub name: String,
    /// Each as `--set` spells it, and its value.
    pub values: Vec<(String, Value)>,
}

impl Axis {
    pub fn parse(parameter: &Parameter, text: &str) -> Result<Self, Diagnostic> {
        let Parameter { name, default, .. } = parameter;
        let mut values = Vec::new();
        for item in items(text) {
            match (default, item.split_once("..")) {
                _ if item.is_empty() => {
                    let message = format!("`--vary {name}` has an empty value");
                    let help = "write a list such as 64,128, or a range";
                    return Err(Diagnostic::usage(message, help));
                }
                (Value::Text(_), _) => values.push((item.to_owned(), Value::Text(item.into()))),
                (&Value::Quantity(_, unit), Some(ends)) => {
                    let spelled = |amount| Value::Quantity(amount, unit);
                    let amounts = range(parameter, ends, unit)?.into_iter().map(spelled);
                    values.extend(amounts.map(|value| (value.to_string(), value)));
                }
                _ => values.push((item.to_owned(), read(parameter, item)?)),
            }
            check_points(values.len() as u128)?;
        }
        let mut seen = IndexSet::new();
        values.retain(|(_, value)| seen.insert(value.to_string()));
        Ok(Self { name: name.clone(), values })
    }
}

pub fn check_points(points: u128) -> Result<(), Diagnostic> {
    let limit = limits::SWEEP_POINTS;
    if points <= limit.into() {
        return Ok(());
    }
    let message = format!("this sweep has at least {points} points, and the limit is {limit}");
    Err(Diagnostic::error("limit::sweep", message)
        .number("limit", limit)
        .help("take larger steps, as in 64..4096:64 or 64..4096:x2, or vary fewer parameters"))
}

/// A comma within parentheses belongs to its item.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let ends_item = move |c: char| {
        depth += i64::from(c == '(') - i64::from(c == ')');
        c == ',' && depth <= 0
    };
    text.split(ends_item).map(str::trim)
}

fn read(parameter: &Parameter, text: &str) -> Result<Value, Diagnostic> {
    let Parameter { name, default, .. } = parameter;
    match (constant(text), default) {
        (Ok(Value::Quantity(amount, given_unit)), &Value::Quantity(_, unit))
            if given_unit.matches(unit) =>
        {
            Ok(Value::Quantity(amount, unit))
        }
        (Ok(value), _) if value.type_name() == default.type_name() => Ok(value),
        _ => Err(Diagnostic::usage(
            format!("`{name}` is {}, and {} is not", default.type_name(), words::quote(text)),
            format!("write each value like its default, {default}; for a range, {RANGE_FORMS}"),
        )),
    }
}

fn range(
    parameter: &Parameter,
    (first, rest): (&str, &str),
    unit: Dimension,
) -> Result<Vec<Number>, Diagnostic> {
    let wrong = |why: &str| {
        let range = words::quote(&format!("{first}..{rest}"));
        Diagnostic::usage(format!("the range {range} {why}"), RANGE_FORMS)
    };
    let amount = |text: &str| match read(parameter, text.trim())? {
        Value::Quantity(amount, _) => Ok::<_, Diagnostic>(amount),
        _ => Err(wrong("is not one of numbers")),
    };
    // The last of `1:1..4:1` has a colon of its own, as its first has.
    let (last, step) = match rest.match_indices(':').nth(first.matches(':').count()) {
        Some((at, _)) => (&rest[..at], Some(rest[at + 1..].trim())),
        None => (rest, None),
    };
    let (start, end) = (amount(first)?, amount(last)?);
    let (factor, step) = match step.map(|step| (step.strip_prefix('x'), step)) {
        Some((Some(factor), _)) => match constant(factor) {
            Ok(Value::Quantity(factor, Dimension::Plain)) => (factor, Number::ZERO),
            _ => return Err(wrong("has no number after its `x`")),
        },
        Some((None, step)) => (Number::ONE, amount(step)?),
        None if unit.is_number() => (Number::ONE, Number::ONE),
        None => return Err(wrong("needs a step, since it has a unit")),
    };
    if end < start {
        return Err(wrong("ends below its start"));
    }
    let mut amounts = vec![start];
    loop {
        let last = amounts[amounts.len() - 1];
        match last.checked_mul(&factor).and_then(|scaled| scaled.checked_add(&step)) {
            Some(next) if next <= last => return Err(wrong("does not rise")),
            Some(next) if next > end => return Ok(amounts),
            Some(next) => amounts.push(next),
            None => return Err(wrong("reaches numbers that have too many digits")),
        }
        check_points(amounts.len() as u128)?;
    }
}
