//! An expression over the results of a design, as `--column` and `--minimize` give it.

use std::cell::Cell;

use crate::Design;
use crate::check::results::{Results, UNPRICED};
use crate::diagnostic::{Diagnostic, Sink, words};
use crate::syntax::expression::{self, Expr};
use crate::syntax::{Dimension, Value, evaluate};
use crate::units::{self, Figure, Number};

#[derive(Clone)]
pub struct Column {
    pub text: String,
    pub expr: Expr,
}

/// The columns of one design.
pub struct Readings {
    pub values: Vec<Result<Figure<Value>, Diagnostic>>,
    /// What they assume or leave out.
    pub notes: Vec<Diagnostic>,
}

impl Column {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        Ok(Self { text: text.trim().to_owned(), expr: expression::parse(text)? })
    }

    /// A value that can be ranked.
    pub fn amount(&self, value: &Value) -> Result<Number, Diagnostic> {
        match value {
            Value::Quantity(amount, _) => Ok(*amount),
            other => Err(Diagnostic::usage(
                format!("{} is {}", words::quote(&self.text), other.type_name()),
                "minimize a number, such as `cluster.cost`; a condition belongs in a `require`",
            )),
        }
    }
}

impl Readings {
    pub fn of(design: &Design, columns: &[Column]) -> Self {
        let (model, sink) = (&design.model, Sink::default());
        let results = design.plan.as_ref().map(|plan| Results::new(plan.source(model), &sink));
        let results = results.unwrap_or_default();
        let read = |column: &Column| {
            let is_exact = Cell::new(true);
            let look_up = |name: &str| match model.bindings.get(name) {
                Some(value) => Ok(value.clone()),
                None => results.get(name).map(|figure| {
                    is_exact.set(is_exact.get() && figure.is_exact);
                    figure.value
                }),
            };
            let value = evaluate(&column.expr, &look_up)?;
            Ok(Figure { value, is_exact: is_exact.get() })
        };
        let values = columns.iter().map(read).collect();
        drop(results);
        Self { values, notes: sink.finish().0 }
    }

    /// How many kinds of part the sums leave out.
    pub fn unpriced_parts(&self) -> u64 {
        let unpriced = self.notes.iter().filter(|note| note.code == UNPRICED);
        unpriced.flat_map(|note| &note.numbers).map(|(_, parts)| parts).sum()
    }
}

/// A quantity as a program reads it, and its unit if it has one.
pub fn in_plain_unit(value: &Value) -> Option<(Number, Option<&'static str>)> {
    let &Value::Quantity(amount, dimension) = value else { return None };
    let (scale, unit) = match dimension {
        Dimension::Plain | Dimension::Ratio => (1, None),
        Dimension::Rate => (1_000_000_000, Some("Gbps")),
        Dimension::Time => (1_000_000_000_000, Some("s")),
        Dimension::Size => (1, Some("B")),
        Dimension::Power => (1, Some("W")),
        Dimension::Length => (1, Some("m")),
    };
    Some((num_traits::CheckedDiv::checked_div(&amount, &scale.into()).unwrap_or_default(), unit))
}

pub fn to_json(value: &Value) -> serde_json::Value {
    match (value, in_plain_unit(value)) {
        (_, Some((amount, _))) => match i64::try_from(amount.to_integer()) {
            Ok(whole) if amount.is_integer() => whole.into(),
            _ => units::to_f64(amount).into(),
        },
        (&Value::Bool(holds), _) => holds.into(),
        _ => value.to_string().into(),
    }
}

/// As a person reads it.
pub fn in_words(value: &Value) -> String {
    match *value {
        Value::Quantity(time, Dimension::Time) => units::duration(units::to_f64(time) / 1e12),
        Value::Quantity(watts, Dimension::Power) => units::Amount::from(watts).in_kilowatts(),
        Value::Quantity(amount, Dimension::Plain) => {
            units::decimal(amount, if units::to_f64(amount).abs() < 0.1 { 12 } else { 4 })
        }
        Value::Quantity(amount, Dimension::Ratio) => format!("{}:1", units::decimal(amount, 4)),
        _ => value.to_string(),
    }
}
