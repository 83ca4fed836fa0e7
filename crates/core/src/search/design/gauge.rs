//! Expressions that are weighted sums of a fabric's switches, links, cost and power. A search can
//! bound those before it compiles a design.

use std::ops::{Add, Mul};

use num_traits::CheckedSub;

use crate::diagnostic::Diagnostic;
use crate::syntax::expression::Expr;
use crate::syntax::{Dimension, Value, evaluate};
use crate::units::{Number, to_f64};

/// Figures are compared without the last of their 52 bits, so that rounding breaks no tie.
const NOISY_BITS: u32 = 16;
const NOISE: f64 = 1e-11;

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Switches,
    Links,
    Cost,
    Power,
}

/// One for each `Field`.
#[derive(Clone, Copy, Default)]
pub struct Figures([f64; 4]);

impl Figures {
    pub const SWITCH: Self = Self([1.0, 0.0, 0.0, 0.0]);
    pub const LINK: Self = Self([0.0, 1.0, 0.0, 0.0]);

    pub fn of_price(cost: f64, watts: f64) -> Self {
        Self([0.0, 0.0, cost, watts])
    }

    /// Each figure on its own.
    pub fn least(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at].min(other.0[at])))
    }
}

impl Add for Figures {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] + other.0[at]))
    }
}

impl Mul<f64> for Figures {
    type Output = Self;

    fn mul(self, times: f64) -> Self {
        Self(self.0.map(|figure| figure * times))
    }
}

/// A figure to eleven digits, which can be ordered.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(i64);

impl Key {
    pub const MIN: Self = Self(i64::MIN);

    pub fn of(figure: f64) -> Self {
        let size = (figure.abs().to_bits() + (1 << (NOISY_BITS - 1))) >> NOISY_BITS;
        Self(if figure < 0.0 { -(size as i64) } else { size as i64 })
    }

    pub fn figure(self) -> f64 {
        f64::from_bits(self.0.unsigned_abs() << NOISY_BITS).copysign(self.0 as f64)
    }
}

/// A constant, and a weight for each figure that is not negative.
#[derive(Clone, Copy, Default)]
pub struct WeightedSum {
    constant: f64,
    weights: Figures,
}

/// What the names in an expression stand for.
pub struct Terms<'a> {
    pub fabric: &'a str,
    /// What the cluster has beside its fabric.
    pub hosts: Figures,
    pub known: &'a dyn Fn(&str) -> Option<Value>,
}

impl WeightedSum {
    pub fn read(&self, figures: Figures) -> f64 {
        let terms = self.weights.0.iter().zip(figures.0).map(|(weight, figure)| weight * figure);
        self.constant + terms.sum::<f64>()
    }

    /// Whether a ceiling is passed by more than rounding could explain.
    pub fn is_exceeded(&self, figures: Figures) -> bool {
        self.read(figures) > NOISE * self.constant.abs()
    }

    /// `None` for any other kind of expression.
    pub fn of(expr: &Expr, terms: &Terms) -> Option<Self> {
        if !terms.is_linear(expr) {
            return None;
        }
        let constant = terms.value(expr, None)?;
        let mut sum = Self { constant: to_f64(constant), weights: Figures::default() };
        for name in indexmap::IndexSet::<_>::from_iter(expr.names()) {
            let Some(field) = terms.field(name) else { continue };
            let weight = to_f64(terms.value(expr, Some(name))?.checked_sub(&constant)?);
            if weight < 0.0 {
                return None;
            }
            sum.weights.0[field as usize] += weight;
            if name.starts_with("cluster.") {
                sum.constant += weight * terms.hosts.0[field as usize];
            }
        }
        Some(sum)
    }

    /// The sums that a condition keeps at or below zero.
    pub fn ceilings(condition: &Expr, terms: &Terms) -> Vec<Self> {
        let Expr::Apply(operator, operands) = condition else { return Vec::new() };
        let (low, high) = match (operator.as_str(), &operands[..]) {
            ("&&", _) => {
                return operands.iter().flat_map(|part| Self::ceilings(part, terms)).collect();
            }
            ("<" | "<=", [low, high]) | (">" | ">=", [high, low]) => (low, high),
            _ => return Vec::new(),
        };
        let excess = Expr::Apply("-".to_owned(), vec![low.clone(), high.clone()]);
        Vec::from_iter(Self::of(&excess, terms))
    }
}

impl Terms<'_> {
    fn field(&self, name: &str) -> Option<Field> {
        match name.split_once('.')? {
            (owner, "switches") if owner == self.fabric => Some(Field::Switches),
            (owner, "links") if owner == self.fabric => Some(Field::Links),
            (owner, "cost") if owner == self.fabric || owner == "cluster" => Some(Field::Cost),
            (owner, "power") if owner == self.fabric || owner == "cluster" => Some(Field::Power),
            _ => None,
        }
    }

    fn is_constant(&self, expr: &Expr) -> bool {
        expr.names().iter().all(|name| (self.known)(name).is_some())
    }

    fn is_linear(&self, expr: &Expr) -> bool {
        match expr {
            _ if self.is_constant(expr) => true,
            Expr::Name(name) => self.field(name).is_some(),
            Expr::Apply(operator, operands) => match (operator.as_str(), &operands[..]) {
                ("+" | "-", _) => operands.iter().all(|operand| self.is_linear(operand)),
                ("*", [factor, sum]) if self.is_constant(factor) => self.is_linear(sum),
                ("*" | "/", [sum, factor]) => self.is_constant(factor) && self.is_linear(sum),
                _ => false,
            },
            _ => false,
        }
    }

    /// With every figure at 0, but `one` at 1.
    fn value(&self, expr: &Expr, one: Option<&str>) -> Option<Number> {
        let look_up = |name: &str| {
            let is_power = self.field(name) == Some(Field::Power);
            let unit = if is_power { Dimension::Power } else { Dimension::Plain };
            let figure = Value::Quantity(i128::from(one == Some(name)).into(), unit);
            Ok::<_, Diagnostic>((self.known)(name).unwrap_or(figure))
        };
        match evaluate(expr, &look_up) {
            Ok(Value::Quantity(amount, _)) => Some(amount),
            _ => None,
        }
    }
}
