//! Where the values are collected, and how they are spelled.

use std::fmt::Display;

use serde_json::json;

use crate::analyze::diff::Values;
use crate::diagnostic::Spanned;
use crate::units::Hostlist;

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

    pub fn add(&mut self, name: impl Display, value: Option<impl Display>) {
        let name = || format!("{}{name}", self.prefix).trim_end().to_owned();
        self.values.extend(value.map(|value| (name(), json!(value.to_string()))));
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
