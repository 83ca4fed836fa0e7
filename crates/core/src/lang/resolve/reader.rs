//! Typed access to one spell-checked node.
//!
//! A getter gives `None` both for what is absent and for what is wrong, and has then reported the
//! error. So a reader asks for everything, and only then lets `sound` decide whether to go on.

use std::collections::HashMap;

use super::convert::FromValue;
use super::scope::Scope;
use super::spelling::unknown_word;
use crate::diagnostic::{Diagnostic, Span, Spanned, words};
use crate::limits;
use crate::syntax::{Entry, Node};
use crate::units::Hostlist;

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub node: &'a Node,
    pub scope: &'a Scope<'a>,
}

impl<'a> Reader<'a> {
    /// The node's name and entries.
    pub fn span(&self) -> Span {
        self.node.head()
    }

    pub fn is(&self, name: &str) -> bool {
        self.node.name == name
    }

    pub fn report(&self, diagnostic: Diagnostic) {
        self.scope.sink().report(diagnostic);
    }

    /// Reports `error`, where the caller gives up with `?`.
    pub fn fail<T>(&self, error: Diagnostic) -> Option<T> {
        self.report(error);
        None
    }

    /// The same, for an error at `span` whose suggestion takes a search.
    pub fn fail_lazily<T>(&self, span: Span, error: impl FnOnce() -> Diagnostic) -> Option<T> {
        self.scope.sink().report_lazily(span, error);
        None
    }

    /// `Some` if nothing in the node has gone wrong so far.
    pub fn sound(&self) -> Option<()> {
        self.scope.sink().is_sound(self.node.span).then_some(())
    }

    /// Gives up on the node, because something that it refers to is broken.
    pub fn spoil<T>(&self) -> Option<T> {
        self.scope.sink().spoil(self.span());
        None
    }

    pub fn children(self) -> impl Iterator<Item = Reader<'a>> {
        self.node.children.iter().map(move |node| Reader { node, scope: self.scope })
    }

    pub fn all(self, name: &'a str) -> impl Iterator<Item = Reader<'a>> {
        self.children().filter(move |child| child.is(name))
    }

    pub fn child(self, name: &'a str) -> Option<Reader<'a>> {
        self.all(name).next()
    }

    /// Each value of a variadic argument.
    pub fn entries(self, key: &'a str) -> impl Iterator<Item = &'a Entry> {
        self.node.entries.iter().filter(move |entry| entry.key.as_deref() == Some(key))
    }

    pub fn get<T: FromValue>(&self, key: &str) -> Option<Spanned<T>> {
        self.scope.read(self.node.entry(key)?)
    }

    pub fn value<T: FromValue>(&self, key: &str) -> Option<T> {
        self.get(key).map(|found| found.value)
    }

    pub fn flag(&self, key: &str) -> bool {
        self.value(key).unwrap_or(false)
    }

    /// A count of at least 1.
    pub fn count(&self, key: &str) -> Option<Spanned<u32>> {
        self.count_up_to(key, limits::COUNT)
    }

    pub fn count_up_to(&self, key: &str, most: u32) -> Option<Spanned<u32>> {
        let count = self.get::<u32>(key)?;
        let error = match count.value {
            0 => Diagnostic::error("value::range", format!("`{key}` must be at least 1, not 0"))
                .help("to leave a node out, give it `when=`"),
            n if n > most => Diagnostic::error("limit::count", format!("`{key}` is {n}"))
                .help(format!("the limit is {most}")),
            _ => return Some(count),
        };
        self.fail(error.at(count.span))
    }

    /// A count that defaults to 1.
    pub fn count_or_one(&self, key: &str, most: u32) -> Spanned<u32> {
        self.count_up_to(key, most).unwrap_or(self.span().holding(1))
    }

    /// A count that `auto` leaves to be sized, as leaving it out does.
    pub fn sizable(&self, key: &str) -> Option<Spanned<u32>> {
        self.node.entry(key).filter(|entry| entry.string() != Some("auto"))?;
        self.count(key)
    }

    pub fn text(&self, key: &str) -> Option<Spanned<String>> {
        self.scope.read_text(self.node.entry(key)?)
    }

    pub fn string(&self, key: &str) -> Option<String> {
        self.text(key).map(|text| text.value)
    }

    /// What the entry's word stands for.
    pub fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Option<T> {
        Some(self.spanned_choice(key, choices)?.value)
    }

    /// The name of a definition: any short text on one line.
    pub fn name(&self, key: &str) -> Option<Spanned<String>> {
        let name = self.text(key)?;
        let length = name.value.len();
        if (1..=limits::NAME_BYTES).contains(&length) && !name.value.contains(char::is_control) {
            return Some(name);
        }
        let help = format!("a name has 1 to {} bytes, on one line", limits::NAME_BYTES);
        self.fail(invalid_name(&name).help(help))
    }

    /// A name that expressions can mention.
    pub fn identifier(&self, key: &str) -> Option<Spanned<String>> {
        let name = self.text(key)?;
        self.scope.sink().accept(check_identifier(&name))?;
        Some(name)
    }

    pub fn hostlist(&self, key: &str) -> Option<Spanned<Hostlist>> {
        let text = self.text(key)?;
        let list = Hostlist::parse(&text.value).map_err(|error| error.at(text.span));
        Some(text.span.holding(self.scope.sink().accept(list)?))
    }

    /// Items with commas between them.
    pub fn list<T>(
        &self,
        key: &str,
        help: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Option<Spanned<Vec<T>>> {
        let text = self.text(key)?;
        let item = |item: &str| {
            parse(item.trim()).or_else(|| {
                let message = format!("`{key}` cannot hold {}", words::quote(item));
                self.fail(text.span.error("value::type", message).help(help))
            })
        };
        Some(text.span.holding(text.value.split(',').map(item).collect::<Option<_>>()?))
    }

    /// The entry's word among `choices`, with its place.
    pub fn spanned_choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Option<Spanned<T>> {
        let typed = self.text(key)?;
        if let Some(&(_, meaning)) = choices.iter().find(|choice| choice.0 == typed.value) {
            return Some(typed.span.holding(meaning));
        }
        let spellings: Vec<_> = choices.iter().map(|choice| choice.0).collect();
        self.fail(unknown_word(key, &typed.value, &spellings).at(typed.span))
    }

    /// Numbers and ranges, such as `"0,8,16-19"`.
    pub fn numbers(&self, key: &str) -> Option<Spanned<Vec<u32>>> {
        self.numbers_in(self.node.entry(key)?)
    }

    pub fn numbers_in(&self, entry: &Entry) -> Option<Spanned<Vec<u32>>> {
        let list = self.number_list(entry, 16 * limits::PER_HOST)?;
        Some(list.map(|list| list.iter().filter_map(|number| number.parse().ok()).collect()))
    }

    /// A list of up to `most` numbers, not yet expanded.
    pub fn number_list(&self, entry: &Entry, most: u32) -> Option<Spanned<Hostlist>> {
        let text = self.scope.read_text(entry)?;
        let list = Hostlist::parse(&format!("[{}]", text.value.trim())).ok();
        let list = list.filter(|list| list.len() <= most && !text.value.contains(['[', ']']));
        list.map(|list| text.span.holding(list)).or_else(|| {
            let message = format!("{} is not a list of numbers", words::quote(&text.value));
            let help = format!("write it like \"0,8,16-19\", with {most} at most");
            self.fail(text.span.error("value::type", message).help(help))
        })
    }

    /// Reports each of `names` that repeats an earlier one.
    pub fn require_distinct(&self, what: &str, names: impl IntoIterator<Item = Spanned<String>>) {
        let mut sites = HashMap::new();
        for Spanned { value: name, span } in names {
            if let Some(first) = sites.insert(name.clone(), span) {
                let what = format!("{what} {}", words::quote(&name));
                self.report(Diagnostic::repeated("name::duplicate", &what, first, span));
            }
        }
    }
}

fn invalid_name(name: &Spanned<String>) -> Diagnostic {
    let message = format!("{} cannot be a name here", words::quote(&name.value));
    name.span.error("name::invalid", message)
}

pub fn check_identifier(name: &Spanned<String>) -> Result<(), Diagnostic> {
    let text = name.value.as_str();
    let is_function = crate::syntax::expression::FUNCTIONS.iter().any(|f| f.0 == text);
    if is_function || ["cluster", "auto", "true", "false"].contains(&text) {
        return Err(invalid_name(name).help("the word is reserved: choose another"));
    }
    let is_legal = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
    if text.starts_with(|c: char| c.is_ascii_lowercase())
        && text.chars().all(is_legal)
        && text.len() <= limits::NAME_BYTES
    {
        return Ok(());
    }
    let help =
        "use lower-case letters, digits and `_`, starting with a letter: `-` is always minus";
    Err(invalid_name(name).help(help))
}

/// A system's child nodes, with those that it inherits.
pub struct Body<'a>(pub Vec<Reader<'a>>);

impl<'a> Body<'a> {
    pub fn all(&self, name: &'a str) -> impl Iterator<Item = Reader<'a>> {
        self.0.iter().copied().filter(move |child| child.is(name))
    }

    pub fn child(&self, name: &'a str) -> Option<Reader<'a>> {
        self.all(name).next()
    }

    pub fn sound(&self) -> Option<()> {
        self.0.iter().try_for_each(Reader::sound)
    }
}
