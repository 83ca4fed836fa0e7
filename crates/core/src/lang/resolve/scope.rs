//! The names that one file's expressions can see, and evaluation of its entries.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};

use indexmap::IndexMap;

use super::convert::FromValue;
use crate::diagnostic::{Diagnostic, Sink, Span, Spanned, words};
use crate::limits::{self, Budget};
use crate::syntax::expression::{self, Expr};
use crate::syntax::{Entry, Literal, Reading, Value, evaluate};

/// What all the files of one run share.
pub struct Shared<'a> {
    pub sink: &'a Sink,
    /// For each evaluated entry, the outside settings that its value depends on.
    pub influences: RefCell<Vec<(Span, Vec<Span>)>>,
    /// Set when a file or node could not be read, so that a missing name proves nothing.
    pub incomplete: Cell<bool>,
    text_budget: Budget,
}

impl<'a> Shared<'a> {
    pub fn new(sink: &'a Sink) -> Self {
        Self {
            sink,
            influences: RefCell::default(),
            incomplete: false.into(),
            text_budget: Budget::new(limits::TOTAL_TEXT_BYTES),
        }
    }
}

#[derive(Default)]
pub struct Binding {
    /// `None` after an error, which silences every use of the name.
    pub value: Option<Value>,
    pub settings: Vec<Span>,
}

pub struct Scope<'a> {
    shared: &'a Shared<'a>,
    pub bindings: IndexMap<String, Binding>,
}

/// Zero-width spaces and the soft hyphen. They come with pasted text, and no name is meant to hold one.
const PASTED: [char; 4] = ['\u{200b}', '\u{2060}', '\u{feff}', '\u{ad}'];

/// More would crowd a diagnostic.
const MOST_SETTINGS: usize = 4;

impl<'a> Scope<'a> {
    pub fn new(shared: &'a Shared<'a>) -> Self {
        Self { shared, bindings: IndexMap::new() }
    }

    pub fn sink(&self) -> &'a Sink {
        self.shared.sink
    }

    pub fn mark_incomplete(&self) {
        self.shared.incomplete.set(true);
    }

    pub fn is_complete(&self) -> bool {
        !self.shared.incomplete.get()
    }

    /// Those of `names` that are bound, with their values.
    pub fn values<'n>(&self, names: impl Iterator<Item = &'n str>) -> IndexMap<String, Value> {
        let bound = |name: &str| Some((name.to_owned(), self.bindings.get(name)?.value.clone()?));
        names.filter_map(bound).collect()
    }

    /// Reads an entry as a number, quantity or boolean.
    pub fn read<T: FromValue>(&self, entry: &Entry) -> Option<Spanned<T>> {
        let value = self.compute(&*self.expression(entry)?, entry.span).value?;
        let converted = T::from_value(&value).map_err(|error| error.at(entry.span));
        Some(entry.span.holding(self.sink().accept(converted)?))
    }

    pub fn read_text(&self, entry: &Entry) -> Option<Spanned<String>> {
        let value = self.compute(&*self.template(entry)?, entry.span).value?;
        let mut text = value.to_string();
        if !text.is_ascii() {
            text.retain(|c| !PASTED.contains(&c));
        }
        Some(entry.span.holding(text))
    }

    /// Parses an entry whose string is an expression.
    pub fn expression<'e>(&self, entry: &'e Entry) -> Option<Cow<'e, Expr>> {
        let expr = self.parse(entry, Reading::Expression)?;
        match &entry.literal {
            Literal::String { text, quoted: false } if matches!(*expr, Expr::Apply(..)) => {
                let error = Diagnostic::error("syntax::quotes", format!("`{text}` needs quotes"));
                let help = format!("write \"{text}\"; in an expression `-` is always minus");
                self.sink().report(error.at(entry.span).help(help));
                None
            }
            // "${n}Gbps" is a rate once it is filled in.
            _ if matches!(&*expr, Expr::Template(parts) if parts.len() > 1) => Some(Cow::Owned(
                Expr::Apply(expression::RETYPE.to_owned(), vec![expr.into_owned()]),
            )),
            _ => Some(expr),
        }
    }

    /// Parses an entry whose string is text.
    pub fn template<'e>(&self, entry: &'e Entry) -> Option<Cow<'e, Expr>> {
        match &entry.literal {
            Literal::Number(_, spelling) => {
                Some(Cow::Owned(Expr::Literal(Value::Text(spelling[..].into()))))
            }
            _ => self.parse(entry, Reading::Template),
        }
    }

    fn parse<'e>(&self, entry: &'e Entry, reading: Reading) -> Option<Cow<'e, Expr>> {
        match &entry.literal {
            _ if !self.sink().is_sound(entry.span) => None,
            Literal::Number(number, _) => Some(Cow::Owned(Expr::Literal(Value::number(*number)))),
            Literal::Bool(truth) => Some(Cow::Owned(Expr::Literal(Value::Bool(*truth)))),
            Literal::String { .. } => {
                let parsed = entry.parse(reading)?.as_ref().map(Cow::Borrowed);
                self.sink().accept(parsed.map_err(|error| error.clone().at(entry.span)))
            }
            Literal::Invalid => None,
        }
    }

    /// Evaluates `expr`, written at `span`.
    pub fn compute(&self, expr: &Expr, span: Span) -> Binding {
        let Some(settings) = self.trace(expr, span, false) else { return Binding::default() };
        let lookup = |name: &str| {
            let binding = self.bindings.get(name).and_then(|binding| binding.value.clone());
            binding.ok_or_else(|| self.unknown_name(name))
        };
        let value = evaluate(expr, &lookup).and_then(|value| self.charge(expr, value));
        Binding { value: self.sink().accept(value.map_err(|error| error.at(span))), settings }
    }

    /// Finds the outside settings behind `expr`. `None` if it names something unknown or broken.
    pub fn trace(&self, expr: &Expr, span: Span, allow_results: bool) -> Option<Vec<Span>> {
        let mut settings = Vec::new();
        for name in expr.names().into_iter().filter(|name| !(allow_results && name.contains('.'))) {
            match self.bindings.get(name) {
                Some(binding) if binding.value.is_some() => settings.extend(&binding.settings),
                Some(_) => self.sink().spoil(span),
                None => self.sink().report_lazily(span, || self.unknown_name(name)),
            }
        }
        settings.sort();
        settings.dedup();
        settings.truncate(MOST_SETTINGS);
        if !settings.is_empty() {
            self.shared.influences.borrow_mut().push((span, settings.clone()));
        }
        self.sink().is_sound(span).then_some(settings)
    }

    pub fn check_spelling(&self, entry: &Entry, allow_results: bool) {
        if let Some(expr) = self.expression(entry) {
            self.trace(&expr, entry.span, allow_results);
        }
    }

    /// Computes nothing. Gives the text if it has no expression in it.
    pub fn check_text_spelling(&self, entry: &Entry) -> Option<String> {
        let expr = self.template(entry)?;
        self.trace(&expr, entry.span, false);
        match &*expr {
            Expr::Literal(value) => Some(value.to_string()),
            _ => None,
        }
    }

    /// Counts computed text against the run's allowance: a short file could copy much of it.
    fn charge(&self, expr: &Expr, value: Value) -> Result<Value, Diagnostic> {
        if let (Value::Text(text), false) = (&value, matches!(expr, Expr::Literal(_)))
            && self.shared.text_budget.take(text.len()).is_none()
        {
            let limit = limits::TOTAL_TEXT_BYTES;
            let message = format!("expressions produce more than {limit} bytes of text in all");
            return Err(Diagnostic::error("limit::text", message).help("use shorter texts"));
        }
        Ok(value)
    }

    fn unknown_name(&self, name: &str) -> Diagnostic {
        let known = self.bindings.keys();
        let help = match words::nearest(name, known.clone().take(1000)) {
            _ if name.contains('.') => "only `require` can name results of the plan".to_owned(),
            _ if name == "auto" => {
                "`auto` stands alone, on a property that can be sized".to_owned()
            }
            Some(near) => format!("did you mean `{near}`?"),
            None if known.len() == 0 => "define it with `param` or `let` in this file".to_owned(),
            None => format!("this file defines {}; others' names are private", words::list(known)),
        };
        Diagnostic::error("name::unknown", format!("unknown name {}", words::quote(name)))
            .help(help)
    }
}
