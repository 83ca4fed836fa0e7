//! KDL nodes with spans, as the later stages read them.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use kdl::{KdlDocument, KdlEntry, KdlError, KdlNode, KdlValue};

use super::expression::{self, Expr};
use super::{prescan::prescan, quantity, slips};
use crate::diagnostic::{Diagnostic, FileId, Sink, Span};
use crate::units::Number;

#[derive(Clone, Debug)]
pub struct Node {
    pub name: String,
    pub name_span: Span,
    /// From the name to the end of the children.
    pub span: Span,
    pub entries: Vec<Entry>,
    pub children: Vec<Node>,
}

/// An argument, or with a key a property.
#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Option<String>,
    pub literal: Literal,
    pub span: Span,
    /// Its string as each `Reading`. Copies share them, so a sweep parses each once.
    parsed: Arc<[OnceLock<Result<Expr, Diagnostic>>; 2]>,
}

/// What a string is taken for.
#[derive(Clone, Copy)]
pub enum Reading {
    Expression,
    Template,
}

#[derive(Clone, Debug)]
pub enum Literal {
    /// With its spelling, for where text is expected.
    Number(Number, String),
    Bool(bool),
    String {
        text: String,
        quoted: bool,
    },
    /// Its error has been reported.
    Invalid,
}

impl Node {
    pub fn arguments(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.key.is_none())
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.key.as_deref() == Some(key))
    }

    /// A copy for another run, in which the same text has the id `file`.
    fn in_file(&self, file: FileId) -> Self {
        let entry = |entry: &Entry| Entry { span: Span { file, ..entry.span }, ..entry.clone() };
        Self {
            name: self.name.clone(),
            name_span: Span { file, ..self.name_span },
            span: Span { file, ..self.span },
            entries: self.entries.iter().map(entry).collect(),
            children: self.children.iter().map(|child| child.in_file(file)).collect(),
        }
    }

    /// The name and the entries, without the children.
    pub fn head(&self) -> Span {
        let ends = self.entries.iter().map(|entry| entry.span.end);
        Span { end: ends.max().unwrap_or(self.name_span.end), ..self.name_span }
    }
}

impl Entry {
    /// `None` unless it is a string.
    pub fn parse(&self, reading: Reading) -> Option<&Result<Expr, Diagnostic>> {
        let text = self.string()?;
        let parse = || match reading {
            Reading::Expression => expression::parse(text),
            Reading::Template => expression::parse_template(text),
        };
        Some(self.parsed[reading as usize].get_or_init(parse))
    }

    pub fn string(&self) -> Option<&str> {
        match &self.literal {
            Literal::String { text, .. } => Some(text),
            _ => None,
        }
    }
}

/// `text` as a KDL string that reads back as the same text.
pub fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        ' '..='~' => c.to_string(),
        _ if c.is_alphanumeric() => c.to_string(),
        _ => c.escape_unicode().to_string(),
    };
    format!("\"{}\"", text.replace("${", "${'$'}{").chars().map(escape).collect::<String>())
}

/// Like `quoted`, but without the quotes where the language allows that.
pub fn word(text: &str) -> String {
    if slips::is_name(text) { text.to_owned() } else { quoted(text) }
}

/// The top-level nodes of `text`, or `None` if it cannot be parsed.
fn parse(file: FileId, text: &str, sink: &Sink) -> Option<Vec<Node>> {
    let safe = prescan(file, text, sink)?;
    let converter = Converter { file, sink };
    // The pre-scan has bounded the parser's recursion, which then fits any usual stack.
    let document = KdlDocument::parse_v2(&safe).map_err(|error| converter.refusal(&error));
    Some(converter.nodes(&sink.accept(document)?))
}

/// The nodes of the texts that have been parsed, so that compiling one again parses nothing.
#[derive(Default)]
pub struct ParsedTexts(Mutex<HashMap<String, Arc<[Node]>>>);

impl ParsedTexts {
    /// As `parse`. A text with errors is parsed each time, so that they are reported each time.
    pub fn parse(&self, file: FileId, text: &str, sink: &Sink) -> Option<Vec<Node>> {
        let texts = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = texts().get(text).cloned();
        if let Some(nodes) = known {
            return Some(nodes.iter().map(|node| node.in_file(file)).collect());
        }
        let nodes = parse(file, text, sink)?;
        if sink.is_empty() {
            texts().insert(text.to_owned(), nodes.clone().into());
        }
        Some(nodes)
    }
}

struct Converter<'a> {
    file: FileId,
    sink: &'a Sink,
}

impl Converter<'_> {
    fn span(&self, span: miette::SourceSpan) -> Span {
        Span::new(self.file, span.offset()..span.offset() + span.len())
    }

    /// Only the parser's first complaint is reliable; the rest follow from its recovery.
    fn refusal(&self, error: &KdlError) -> Diagnostic {
        let first = error.diagnostics.first();
        let cause = first.and_then(|first| first.message.as_deref()).unwrap_or("unexpected text");
        Diagnostic::error("syntax::structure", format!("this is not valid KDL: {cause}"))
            .at(first.map_or(Span::new(self.file, 0..0), |first| self.span(first.span)))
            .help("a node is `name argument key=value { children }`, with spaces between entries")
    }

    fn nodes(&self, document: &KdlDocument) -> Vec<Node> {
        document.nodes().iter().map(|node| self.node(node)).collect()
    }

    fn node(&self, node: &KdlNode) -> Node {
        let name_span = self.span(node.name().span());
        let entries: Vec<_> = node.entries().iter().map(|entry| self.entry(entry)).collect();
        let children = node.children().map_or(Vec::new(), |children| self.nodes(children));
        let ends = entries.iter().map(|e| e.span.end).chain(children.iter().map(|c| c.span.end));
        let span = Span { end: ends.max().unwrap_or(name_span.end), ..name_span };
        Node { name: node.name().value().to_owned(), name_span, span, entries, children }
    }

    fn entry(&self, entry: &KdlEntry) -> Entry {
        let span = self.span(entry.span());
        let spelling = entry.format().map_or("", |format| format.value_repr.as_str());
        let literal = match entry.value() {
            _ if !self.sink.is_sound(span) => Literal::Invalid,
            KdlValue::String(text) => {
                Literal::String { text: text.clone(), quoted: spelling.ends_with(['"', '#']) }
            }
            KdlValue::Bool(value) => Literal::Bool(*value),
            KdlValue::Integer(value) => Literal::Number((*value).into(), spelling.to_owned()),
            KdlValue::Float(_) | KdlValue::Null => {
                let number = self.sink.accept(quantity::number(spelling).map_err(|e| e.at(span)));
                number.map_or(Literal::Invalid, |n| Literal::Number(n, spelling.to_owned()))
            }
        };
        let key = entry.name().map(|name| name.value().to_owned());
        Entry { key, literal, span, parsed: Arc::default() }
    }
}
