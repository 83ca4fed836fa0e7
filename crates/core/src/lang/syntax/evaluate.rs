//! Exact evaluation of expressions, with dimensions checked.

use std::cmp::Ordering;

use num_integer::Integer;
use num_traits::{CheckedAdd, CheckedDiv, CheckedMul, CheckedSub, Zero};

use super::expression::{self, Expr};
use super::{Dimension, Value};
use crate::diagnostic::{Diagnostic, words};
use crate::limits;
use crate::units::Number;

pub type Lookup<'a> = &'a dyn Fn(&str) -> Result<Value, Diagnostic>;

pub fn evaluate(expr: &Expr, lookup: Lookup) -> Result<Value, Diagnostic> {
    let value = |expr| evaluate(expr, lookup);
    let (operator, operands) = match expr {
        Expr::Literal(value) => return Ok(value.clone()),
        Expr::Name(name) => return lookup(name),
        Expr::Template(parts) => return interpolate(parts, lookup),
        Expr::Apply(operator, operands) => (operator.as_str(), &operands[..]),
    };
    let truth = |expr| match value(expr)? {
        Value::Bool(truth) => Ok(truth),
        other => Err(mismatch(operator, &[other]).help("compare it with something: `n > 0`")),
    };
    match (operator, operands) {
        ("if", [condition, yes, no]) => value(if truth(condition)? { yes } else { no }),
        ("&&", [left, right]) => Ok(Value::Bool(truth(left)? && truth(right)?)),
        ("||", [left, right]) => Ok(Value::Bool(truth(left)? || truth(right)?)),
        ("!", [operand]) => Ok(Value::Bool(!truth(operand)?)),
        (_, [operand]) => unary(operator, value(operand)?),
        (_, [first, rest @ ..]) => {
            rest.iter().try_fold(value(first)?, |left, right| binary(operator, left, value(right)?))
        }
        (_, []) => Err(mismatch(operator, &[])),
    }
}

fn interpolate(parts: &[Expr], lookup: Lookup) -> Result<Value, Diagnostic> {
    if let [lone] = parts {
        return evaluate(lone, lookup);
    }
    let mut text = String::new();
    for part in parts {
        text += &evaluate(part, lookup)?.to_string();
        if text.len() > limits::TEXT_BYTES {
            return Err(expression::text_too_long());
        }
    }
    Ok(Value::Text(text.into()))
}

fn unary(operator: &str, operand: Value) -> Result<Value, Diagnostic> {
    match (operator, &operand) {
        (expression::RETYPE, _) => expression::typed_literal(&operand.to_string()),
        ("-", &Value::Quantity(amount, dimension)) => {
            let negated = Number::zero().checked_sub(&amount).ok_or_else(overflow)?;
            Ok(Value::Quantity(negated, dimension))
        }
        ("floor", Value::Quantity(n, unit)) if unit.is_number() => Ok(Value::number(floor(n))),
        ("ceil", Value::Quantity(n, unit)) if unit.is_number() => {
            Ok(Value::number(Integer::div_ceil(n.numer(), n.denom())))
        }
        _ => Err(mismatch(operator, &[operand])),
    }
}

fn floor(number: &Number) -> i128 {
    Integer::div_floor(number.numer(), number.denom())
}

fn binary(operator: &str, left: Value, right: Value) -> Result<Value, Diagnostic> {
    let compares_texts =
        matches!((operator, &left, &right), ("==" | "!=", Value::Text(_), Value::Text(_)));
    let [left, right] = [left, right]
        .map(|operand| if compares_texts { operand } else { expression::length_of_text(operand) });
    let (&Value::Quantity(a, a_unit), &Value::Quantity(b, b_unit)) = (&left, &right) else {
        return match operator {
            "==" | "!=" if left.type_name() == right.type_name() => {
                Ok(Value::Bool((left == right) == (operator == "==")))
            }
            _ => Err(mismatch(operator, &[left, right])),
        };
    };
    let alike = a_unit.matches(b_unit);
    let unit = match operator {
        "*" | "/" if a_unit.is_number() && b_unit.is_number() => Dimension::Plain,
        "*" | "/" if b_unit.is_number() => a_unit,
        "*" if a_unit.is_number() => b_unit,
        "/" if alike => Dimension::Plain,
        _ if alike && operator != "*" => a_unit,
        _ => return Err(mismatch(operator, &[left, right])),
    };
    if matches!(operator, "/" | "%") && b.is_zero() {
        let message = format!("{left} {operator} {right} divides by zero");
        return Err(Diagnostic::error("value::zero-division", message)
            .help("guard it: `if(n > 0, x / n, 0)` evaluates only one side"));
    }
    let amount = match operator {
        "+" => a.checked_add(&b),
        "-" => a.checked_sub(&b),
        "*" => a.checked_mul(&b),
        "/" => a.checked_div(&b),
        "%" => remainder(a, b),
        "min" => Some(a.min(b)),
        "max" => Some(a.max(b)),
        _ => return Ok(Value::Bool(holds(operator, a.cmp(&b)))),
    };
    // The most negative integer has no negation, which later arithmetic would need.
    let amount = amount.filter(|amount| *amount.numer() != i128::MIN).ok_or_else(overflow)?;
    Ok(Value::Quantity(amount, unit))
}

fn remainder(a: Number, b: Number) -> Option<Number> {
    a.checked_sub(&b.checked_mul(&floor(&a.checked_div(&b)?).into())?)
}

fn holds(comparison: &str, order: Ordering) -> bool {
    match order {
        Ordering::Less => matches!(comparison, "<" | "<=" | "!="),
        Ordering::Equal => matches!(comparison, "<=" | "==" | ">="),
        Ordering::Greater => matches!(comparison, ">" | ">=" | "!="),
    }
}

fn overflow() -> Diagnostic {
    Diagnostic::error("value::overflow", "this arithmetic overflows")
        .help("numbers are exact, and hold about 38 digits")
}

fn mismatch(operator: &str, operands: &[Value]) -> Diagnostic {
    let describe = |v: &Value| format!("{} ({})", v.type_name(), words::clip(&v.to_string(), 40));
    let operands = operands.iter().map(describe).collect::<Vec<_>>().join(" and ");
    Diagnostic::error("value::type", format!("`{operator}` does not apply to {operands}"))
        .help("a quantity adds to and compares with its own kind, and scales by a plain number")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(text: &str) -> Result<String, &'static str> {
        let lookup = |_: &str| Ok(Value::number(4));
        let value = expression::parse(text).and_then(|expr| evaluate(&expr, &lookup));
        value.map(|value| value.to_string()).map_err(|error| error.code)
    }

    #[test]
    fn arithmetic_is_exact_and_follows_precedence() {
        for (text, value) in [
            ("0.1 + 0.2 == 0.3", "true"),
            ("1 / 3 * 3", "1"),
            ("2 + k*k/4 - -1", "7"),
            ("10 - 3 - 2", "5"),
            ("ceil(7 / 2) + floor(-7 / 2) + 7 % 4", "3"),
            ("max(1, k, 3) < 5 && !false", "true"),
            ("if(k == 4, 'a', 1 / 0)", "a"),
            ("k == 4 || 1 / 0 > 1", "true"),
            ("n[1-${k * 2}]", "n[1-8]"),
        ] {
            assert_eq!(run(text).as_deref(), Ok(value), "{text}");
        }
    }

    #[test]
    fn every_spelling_of_a_quantity_has_its_value() {
        for rate in ["400Gbps", "400 Gb/s", "400G", "0.4Tbps", "50GB/s", "400gbps", "1.6Tbps / 4"] {
            assert_eq!(run(rate).as_deref(), Ok("400Gbps"), "{rate}");
        }
        for time in ["500ns", "0.5us", "0.5µs", "0.0005ms"] {
            assert_eq!(run(time).as_deref(), Ok("500ns"), "{time}");
        }
        assert_eq!(run("50GiB/s").as_deref(), Ok("429.4967296Gbps"));
        assert_eq!(run("80GB/size").as_deref(), Ok("20GB"));
        assert_eq!(run("3:1 == 3").as_deref(), Ok("true"));
    }

    #[test]
    fn wrong_expressions_have_their_codes() {
        for (text, code) in [
            ("400gb/s", "value::ambiguous-unit"),
            ("400GBPS", "value::ambiguous-unit"),
            ("400Gbs", "value::unit"),
            ("400Gbps + 5ns", "value::type"),
            ("400Gbps > 400", "value::type"),
            ("1 % 0", "value::zero-division"),
            ("1e30 * 1e30", "value::overflow"),
            ("1 +", "syntax::expression"),
        ] {
            assert_eq!(run(text), Err(code), "{text}");
        }
    }
}
