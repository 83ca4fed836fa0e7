//! Parses expressions and `${...}` templates with `grammar/expression.pest`.

use std::sync::LazyLock;

use num_traits::CheckedDiv;
use pest::Parser;
use pest::error::InputLocation;
use pest::iterators::{Pair, Pairs};
use pest::pratt_parser::{Assoc, Op, PrattParser};

use super::{Dimension, Value, quantity};
use crate::diagnostic::{Diagnostic, words};
use crate::limits;
use crate::units::Shape;

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/expression.pest"]
struct Grammar;

/// Each function, with the fewest and the most arguments that it takes.
pub const FUNCTIONS: [(&str, usize, usize); 5] =
    [("if", 3, 3), ("min", 2, usize::MAX), ("max", 2, usize::MAX), ("ceil", 1, 1), ("floor", 1, 1)];

/// An operator that cannot be written: it reads its operand's text with `typed_literal`.
pub const RETYPE: &str = "retype";

#[derive(Clone, Debug)]
pub enum Expr {
    Literal(Value),
    Name(String),
    /// An operator or function, by its spelling, and its operands.
    Apply(String, Vec<Expr>),
    /// Text with holes. A lone hole keeps its value's type.
    Template(Vec<Expr>),
}

impl Expr {
    /// The names that the expression mentions, in order.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Literal(_) => Vec::new(),
            Self::Name(name) => vec![name],
            Self::Apply(_, parts) | Self::Template(parts) => {
                parts.iter().flat_map(Self::names).collect()
            }
        }
    }
}

/// Parses a string that stands where a number, quantity or boolean is expected.
pub fn parse(text: &str) -> Result<Expr, Diagnostic> {
    if text.contains("${") {
        return parse_template(text);
    }
    check_size(text)?;
    let mut pairs = Grammar::parse(Rule::expression, text).map_err(|e| malformed(text, &e))?;
    formula(pairs.next().expect("the grammar requires a formula"))
}

/// Parses a string that stands where text is expected.
pub fn parse_template(text: &str) -> Result<Expr, Diagnostic> {
    if text.len() > limits::TEXT_BYTES {
        return Err(text_too_long());
    }
    let Some(first_hole) = text.find("${") else {
        return Ok(Expr::Literal(Value::Text(text.into())));
    };
    check_size(&text[first_hole..])?;
    let pairs = Grammar::parse(Rule::template, text).map_err(|e| malformed(text, &e))?;
    let parts = pairs.flat_map(Pair::into_inner).filter_map(|part| match part.as_rule() {
        Rule::plain => Some(Ok(Expr::Literal(Value::Text(part.as_str().into())))),
        _ => part.into_inner().next().map(formula),
    });
    parts.collect::<Result<_, _>>().map(Expr::Template)
}

/// Reads text that is wholly a quantity, ratio or shape as that, and any other as text.
/// A length stays text until it is used as one, since names such as `10m` always were text.
pub fn typed_literal(text: &str) -> Result<Value, Diagnostic> {
    let pair = Grammar::parse(Rule::literal, text).ok().and_then(|mut pairs| pairs.next());
    match pair.map(literal) {
        None | Some(Ok(Value::Quantity(_, Dimension::Length))) => Ok(Value::Text(text.into())),
        Some(Err(error)) if error.code == "value::unit" => Ok(Value::Text(text.into())),
        Some(result) => result,
    }
}

/// The length that a text spells, or else the value itself.
pub fn length_of_text(value: Value) -> Value {
    let Value::Text(text) = &value else { return value };
    let (digits, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(0));
    match quantity::quantity(digits.trim(), unit.trim()) {
        Ok(length @ Value::Quantity(_, Dimension::Length)) => length,
        _ => value,
    }
}

pub fn is_numeral(text: &str) -> bool {
    Grammar::parse(Rule::numeral, text).is_ok()
}

pub fn text_too_long() -> Diagnostic {
    let message = format!("this text is longer than {} bytes", limits::TEXT_BYTES);
    Diagnostic::error("limit::text", message).help("shorten it")
}

/// How deep the parentheses go, outside quotes and outside the plain text between holes.
fn depth_of(text: &str) -> usize {
    let (mut depth, mut deepest) = (0usize, 0);
    let mut rest = text;
    while let Some(at) = rest.find(['(', ')', '\'', '}']) {
        let (sign, after) = rest[at..].split_at(1);
        let past = |end: &str| after.split_once(end).map_or("", |(_, rest)| rest);
        (depth, rest) = match sign {
            "(" => (depth + 1, after),
            ")" => (depth.saturating_sub(1), after),
            "'" => (depth, past("'")),
            _ => (0, past("${")),
        };
        deepest = deepest.max(depth);
    }
    deepest
}

fn check_size(text: &str) -> Result<(), Diagnostic> {
    let operators = || text.bytes().filter(|byte| b"+-*/%!<>=&|".contains(byte)).count();
    let excess = if text.len() > limits::EXPRESSION_BYTES {
        format!("is longer than {} bytes", limits::EXPRESSION_BYTES)
    } else if depth_of(text) > limits::NESTING {
        format!("nests more than {} deep", limits::NESTING)
    } else if operators() > limits::EXPRESSION_OPERATORS {
        format!("has more than {} operator signs", limits::EXPRESSION_OPERATORS)
    } else {
        return Ok(());
    };
    Err(Diagnostic::error("limit::expression", format!("this expression {excess}"))
        .help("name its parts with `let`"))
}

fn malformed(text: &str, error: &pest::error::Error<Rule>) -> Diagnostic {
    let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
    let rest = text[at..].trim();
    let cause = match rest {
        _ if text.trim().is_empty() => "it is empty".to_owned(),
        "" => "it ends too early".to_owned(),
        rest => match rest.chars().next().filter(|c| !c.is_ascii()) {
            Some(c) => {
                let name = words::invisible(c).unwrap_or(format!("`{c}` (U+{:04X})", u32::from(c)));
                format!("{name} is unexpected")
            }
            None => format!("{} is unexpected", words::quote(rest)),
        },
    };
    let help = match rest.chars().next() {
        Some('=') => "compare with `==`",
        Some(',') => "write numbers without separators, and with a point for decimals",
        Some(c) if words::DASHES.contains(&c) => "write a minus as `-`",
        Some('×' | '·') => "multiply with `*`, or write a shape without spaces, as 4x4x8",
        Some('÷' | '≤' | '≥' | '≠') => "write `/`, `<=`, `>=` or `!=`",
        Some('‘' | '’' | '“' | '”') => "text in an expression takes plain single quotes",
        Some('^') => "there is no power operator: multiply instead",
        _ if text.matches('(').count() != text.matches(')').count() => "balance the parentheses",
        _ if text.matches("${").count() > text.matches('}').count() => "close `${` with `}`",
        _ => {
            "an expression has numbers, quantities, 'text', names, + - * / %, comparisons and && || !"
        }
    };
    let message = format!("cannot read the expression {}: {cause}", words::quote(text));
    Diagnostic::error("syntax::expression", message).help(help)
}

fn formula(pair: Pair<Rule>) -> Result<Expr, Diagnostic> {
    static PRECEDENCE: LazyLock<PrattParser<Rule>> = LazyLock::new(|| {
        [Rule::or, Rule::and, Rule::compare, Rule::sum, Rule::product]
            .into_iter()
            .fold(PrattParser::new(), |parser, rule| parser.op(Op::infix(rule, Assoc::Left)))
            .op(Op::prefix(Rule::negate) | Op::prefix(Rule::not))
    });
    PRECEDENCE
        .map_primary(operand)
        .map_prefix(|op, value| Ok(Expr::Apply(op.as_str().to_owned(), vec![value?])))
        .map_infix(|left, op, right| Ok(Expr::Apply(op.as_str().to_owned(), vec![left?, right?])))
        .parse(pair.into_inner())
}

fn operand(pair: Pair<Rule>) -> Result<Expr, Diagnostic> {
    match (pair.as_rule(), pair.as_str()) {
        (Rule::formula, _) => formula(pair),
        (Rule::call, _) => call(pair.into_inner()),
        (Rule::name, "true" | "#true") => Ok(Expr::Literal(Value::Bool(true))),
        (Rule::name, "false" | "#false") => Ok(Expr::Literal(Value::Bool(false))),
        (Rule::name, name) => Ok(Expr::Name(name.to_owned())),
        _ => literal(pair).map(Expr::Literal),
    }
}

fn call(mut parts: Pairs<Rule>) -> Result<Expr, Diagnostic> {
    let name = parts.next().expect("a call starts with a name").as_str();
    let Some(&(_, fewest, most)) = FUNCTIONS.iter().find(|function| function.0 == name) else {
        let message = format!("unknown function {}", words::quote(name));
        let help = words::suggest(name, FUNCTIONS.map(|function| function.0));
        return Err(Diagnostic::error("name::unknown", message).help(help));
    };
    let arguments: Vec<Expr> = parts.map(formula).collect::<Result<_, _>>()?;
    if !(fewest..=most).contains(&arguments.len()) {
        let at_least = if most > fewest { "at least " } else { "" };
        let wanted = words::count(fewest as u64, "argument");
        let message = format!("`{name}` takes {at_least}{wanted}, not {}", arguments.len());
        return Err(Diagnostic::error("syntax::expression", message)
            .help("the functions are if(c, a, b), min(a, b), max(a, b), ceil(a) and floor(a)"));
    }
    Ok(Expr::Apply(name.to_owned(), arguments))
}

fn literal(pair: Pair<Rule>) -> Result<Value, Diagnostic> {
    let (rule, text) = (pair.as_rule(), pair.as_str());
    let parts: Vec<&str> = pair.into_inner().map(|part| part.as_str()).collect();
    match (rule, &parts[..]) {
        (Rule::quantity, &[digits, unit]) => quantity::quantity(digits, unit),
        (Rule::ratio, &[left, right]) => {
            let ratio = quantity::number(left)?.checked_div(&quantity::number(right)?);
            ratio.map(|ratio| Value::Quantity(ratio, Dimension::Ratio)).ok_or_else(|| {
                let message = format!("the ratio {} divides by zero", words::quote(text));
                Diagnostic::error("value::zero-division", message).help("write it like \"3:1\"")
            })
        }
        (Rule::shape, _) => Shape::parse(text).map(Value::Shape).ok_or_else(|| {
            let (axes, volume) = (limits::AXES, limits::COUNT);
            Diagnostic::error("value::range", format!("{} is not a shape", words::quote(text)))
                .help(format!(
                    "give up to {axes} axes of at least 1, with a product of at most {volume}"
                ))
        }),
        (Rule::text, _) => Ok(Value::Text(text[1..text.len() - 1].into())),
        _ => quantity::number(text).map(Value::number),
    }
}
