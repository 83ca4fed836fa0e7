//! `param` and `let`: fills a file's scope, in the order that their expressions need.

use std::borrow::Cow;

use indexmap::IndexMap;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::reader::check_identifier;
use super::schema::{BINDERS, Field, FieldKind, Form, NAME, Spec, text};
use super::scope::{Binding, Scope};
use crate::diagnostic::{Diagnostic, Sink, Sources, Span, Spanned, words};
use crate::model::Parameter;
use crate::syntax::expression::{self, Expr};
use crate::syntax::{Dimension, Entry, Literal, Node, Value, evaluate};

pub const PARAM: Spec = Spec {
    meaning: "A value that `--set`, `sweep` or a `use` can change.",
    arguments: &[
        NAME,
        Field::new("default", FieldKind::Any)
            .is(
                Form::Expression,
                "A literal, which also gives the type. A lone `\"${...}\"` computes it.",
            )
            .required(),
    ],
    properties: &[&[text("doc").is(Form::Text, "What it is for.")]],
    repeats: true,
    ..Spec::new("param", "param gpus 1024 doc=\"GPUs in the pod\"")
};

pub const LET: Spec = Spec {
    meaning: "A name for a computed value. It cannot be set from outside.",
    arguments: &[
        NAME,
        Field::new("expression", FieldKind::Any).is(Form::Expression, "Its value.").required(),
    ],
    repeats: true,
    ..Spec::new("let", "let hosts \"gpus / 8\"")
};

/// A value given to a parameter from outside its file.
pub struct Setting<'a> {
    pub name: Spanned<String>,
    pub source: Source<'a>,
}

pub enum Source<'a> {
    CommandLine(String),
    /// A property of a `use`, and the scope that it is written in.
    Use(&'a Entry, &'a Scope<'a>),
}

/// The settings of `--set`.
pub fn command_line<'a>(
    pairs: &[(String, String)],
    sources: &mut Sources,
    sink: &Sink,
) -> Vec<Setting<'a>> {
    let mut settings: Vec<Setting> = Vec::new();
    for (name, value) in pairs {
        let span = sources.add_argument(&format!("--set {name}={value}"));
        if let Some(first) = settings.iter().find(|setting| setting.name.value == *name) {
            let what = format!("`--set {name}`");
            let error = Diagnostic::repeated("schema::repeated", &what, first.name.span, span);
            sink.report(error.help("keep one"));
        }
        let source = Source::CommandLine(value.clone());
        settings.push(Setting { name: span.holding(name.clone()), source });
    }
    settings
}

struct Definition<'a> {
    node: &'a Node,
    site: Span,
    expr: Option<Spanned<Expr>>,
}

/// Binds every parameter and let of `nodes`, and lists the parameters.
pub fn bind(nodes: &[Node], settings: &[Setting], scope: &mut Scope) -> Vec<Parameter> {
    let definitions = definitions(nodes, scope);
    scope.bindings.extend(definitions.keys().map(|name| (name.clone(), Binding::default())));
    let is_parameter = |name: &&String| definitions[*name].node.name == "param";
    for Setting { name, .. } in settings {
        let error = || no_such_parameter(name, definitions.keys().filter(is_parameter));
        scope.sink().report(match definitions.get(&name.value) {
            Some(_) if is_parameter(&&name.value) => continue,
            Some(_) => error().help("it is a `let`, which cannot be set; set a parameter instead"),
            None => error(),
        });
    }
    let settings: IndexMap<_, _> = settings.iter().map(|s| (&s.name.value, s)).collect();

    let mut parameters = Vec::new();
    for index in evaluation_order(&definitions, scope) {
        let (name, definition) = definitions.get_index(index).expect("a node of the graph");
        let Some(expr) = &definition.expr else { continue };
        let mut binding = scope.compute(&expr.value, expr.span);
        if let (true, Some(default)) = (is_parameter(&name), binding.value.clone()) {
            if let Some(setting) = settings.get(name) {
                binding = setting.read_as(&default, scope);
            }
            let doc = definition.node.entry("doc").and_then(Entry::string).map(str::to_owned);
            let value = binding.value.clone().unwrap_or_else(|| default.clone());
            parameters.push((index, Parameter { name: name.clone(), default, value, doc }));
        }
        scope.bindings[name] = binding;
    }
    parameters.sort_by_key(|(index, _)| *index);
    parameters.into_iter().map(|(_, parameter)| parameter).collect()
}

pub fn no_such_parameter<'a>(
    name: &Spanned<String>,
    known: impl Iterator<Item = &'a String>,
) -> Diagnostic {
    let message = format!("there is no parameter {} to set", words::quote(&name.value));
    let help = words::suggest(&name.value, known);
    name.span.error("name::parameter", message).help(help)
}

fn definitions<'a>(nodes: &'a [Node], scope: &Scope) -> IndexMap<String, Definition<'a>> {
    let mut definitions: IndexMap<String, Definition> = IndexMap::new();
    for node in nodes {
        // A misspelled `param` is reported once, not at each use of its name.
        let keyword = match super::FILE.children.iter().find(|spec| spec.name == node.name) {
            Some(spec) => Some(spec.name).filter(|name| BINDERS.contains(name)),
            None => words::nearest(&node.name, BINDERS),
        };
        let Some(keyword) = keyword else { continue };
        let mut arguments = node.arguments();
        let Some(first) = arguments.next() else { continue };
        let Some(name) = first.string() else { continue };
        let site = first.span;
        scope.sink().accept(check_identifier(&site.holding(name.to_owned())));
        if let Some(earlier) = definitions.get(name) {
            let what = words::quote(name);
            let error = Diagnostic::repeated("name::duplicate", &what, earlier.site, site);
            scope.sink().report(error.help("rename or remove one"));
            continue;
        }
        let value = if keyword == node.name { arguments.next() } else { None };
        let expr = value.and_then(|entry| {
            let expr = match keyword {
                "param" if entry.string().is_some() => default(entry, scope)?,
                _ => scope.expression(entry)?.into_owned(),
            };
            Some(entry.span.holding(expr))
        });
        definitions.insert(name.to_owned(), Definition { node, site, expr });
    }
    definitions
}

/// A string default is a literal, unless it has holes.
fn default(entry: &Entry, scope: &Scope) -> Option<Expr> {
    match scope.template(entry)?.into_owned() {
        Expr::Template(_) => scope.expression(entry).map(Cow::into_owned),
        text => Some(Expr::Apply(expression::RETYPE.to_owned(), vec![text])),
    }
}

/// The definitions, each after those that it names. Those in a cycle are reported and left out.
fn evaluation_order(definitions: &IndexMap<String, Definition>, scope: &Scope) -> Vec<usize> {
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: Vec<NodeIndex> = definitions.iter().map(|_| graph.add_node(())).collect();
    for (user, definition) in definitions.values().enumerate() {
        let names = definition.expr.iter().flat_map(|expr| expr.value.names());
        for used in names.filter_map(|name| definitions.get_index_of(name)) {
            graph.add_edge(nodes[user], nodes[used], ());
        }
    }
    let mut order = Vec::new();
    for mut group in kosaraju_scc(&graph) {
        if group.len() == 1 && !graph.contains_edge(group[0], group[0]) {
            order.push(group[0].index());
            continue;
        }
        group.sort();
        let members = || group.iter().filter_map(|node| definitions.get_index(node.index()));
        let names = words::list(members().map(|(name, _)| words::quote(name)));
        let error = Diagnostic::error("name::cycle", format!("{names}: defined in a circle"));
        let sites = members().take(4).map(|(_, definition)| (definition.site, String::new()));
        scope.sink().report(error.labels(sites).help("give one of them a plain value"));
    }
    order
}

impl Setting<'_> {
    /// Reads the setting as the type of `default`.
    pub fn read_as(&self, default: &Value, scope: &Scope) -> Binding {
        let span = self.name.span;
        let is_text = matches!(default, Value::Text(_));
        let mut binding = match &self.source {
            Source::CommandLine(text) => {
                let value = if is_text { Ok(Value::Text(text[..].into())) } else { constant(text) };
                let value = value.map_err(|error| match error.code {
                    "name::unknown" | "syntax::expression" => self.misfit(text, default),
                    _ => error.at(span),
                });
                Binding { value: scope.sink().accept(value), settings: Vec::new() }
            }
            Source::Use(entry, _) if matches!(entry.literal, Literal::Invalid) => {
                Binding::default()
            }
            Source::Use(entry, user) => {
                let expr = if is_text { user.template(entry) } else { user.expression(entry) };
                expr.map(|expr| user.compute(&expr, span)).unwrap_or_default()
            }
        };
        binding.settings.push(span);
        binding.value = binding.value.and_then(|value| match (&value, default) {
            (_, Value::Text(_)) => Some(Value::Text(value.to_string().into())),
            (Value::Quantity(n, Dimension::Plain), Value::Quantity(_, Dimension::Ratio)) => {
                Some(Value::Quantity(*n, Dimension::Ratio))
            }
            (Value::Quantity(_, Dimension::Ratio), Value::Quantity(_, Dimension::Plain)) => {
                Some(value)
            }
            _ if value.type_name() == default.type_name() => Some(value),
            _ => scope.sink().accept(Err(self.misfit(&value.to_string(), default))),
        });
        binding
    }

    fn misfit(&self, given: &str, default: &Value) -> Diagnostic {
        let (name, expected) = (&self.name.value, default.type_name());
        let message = format!("`{name}` is {expected}, and {} is not", words::quote(given));
        let help = format!("write it like its default, {name}={default}");
        self.name.span.error("value::type", message).help(help)
    }
}

/// Evaluates text that names nothing.
pub fn constant(text: &str) -> Result<Value, Diagnostic> {
    let no_names = |name: &str| {
        Err(Diagnostic::error("name::unknown", format!("{} is not a value", words::quote(name))))
    };
    evaluate(&expression::parse(text)?, &no_names)
}
