//! Where the values are collected, and how they are spelled.

use std::fmt::Display;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use crate::diagnostic::Spanned;
use crate::units::Hostlist;

pub type Values = IndexMap<String, Value>;

/// Collects values whose names start alike.
pub struct Section<'a> {
    values: &'a mut Values,
    prefix: String,
}

impl<'a> Section<'a> {
    pub fn new(values: &'a mut Values) -> Self {
        Self { values, prefix: String::new() }
    }

    pub fn within(&mut self, name: impl Display) -> Section<'_> {
        Section { prefix: format!("{}{name} ", self.prefix), values: self.values }
    }

    /// Keeps the type that `value` has in JSON. A null is left out.
    pub fn figure(&mut self, name: impl Display, value: impl Serialize) {
        let value = json!(value);
        if !value.is_null() {
            self.values.insert(format!("{}{name}", self.prefix), value);
        }
    }

    pub fn add(&mut self, name: impl Display, value: Option<impl Display>) {
        if let Some(value) = value {
            let name = format!("{}{name}", self.prefix).trim_end().to_owned();
            self.values.insert(name, json!(value.to_string()));
        }
    }

    /// Adds nothing if there are no items.
    pub fn series(&mut self, name: &str, items: impl IntoIterator<Item: Display>, separator: &str) {
        let mut items = items.into_iter().peekable();
        if items.peek().is_some() {
            self.add(name, Some(joined(items, separator)));
        }
    }

    pub fn stated(&mut self, name: &str, value: &Option<Spanned<impl Display>>) {
        self.add(name, value.as_ref().map(|stated| &stated.value));
    }

    pub fn list(&mut self, name: &str, items: &Option<Spanned<Vec<impl Display>>>) {
        self.add(name, items.as_ref().map(|items| joined(&items.value, ",")));
    }
}

pub fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

pub fn names(list: &Hostlist) -> String {
    Hostlist::compress(list.iter().take(crate::limits::PER_HOST as usize))
}
