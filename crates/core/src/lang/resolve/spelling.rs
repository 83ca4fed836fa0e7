//! Checks a file's nodes against their specs, and applies `when=`.
//!
//! A dropped node is checked like any other, short of evaluating it, so that a typo cannot wait
//! for the day when a parameter switches it on.

use foldhash::HashMap;

use super::schema::{BINDERS, Field, FieldKind, Spec};
use super::scope::Scope;
use crate::diagnostic::{Diagnostic, Span, Spanned, words};
use crate::syntax::{Entry, Literal, Node};

pub struct SpellChecker<'a> {
    scope: &'a Scope<'a>,
    /// Top-level nodes that `when=` removed.
    pub dropped: Vec<Node>,
    /// What dropped nodes refer to: the kind of definition, and its name.
    pub dormant_references: Vec<(&'static str, Spanned<String>)>,
}

impl<'a> SpellChecker<'a> {
    pub fn new(scope: &'a Scope<'a>) -> Self {
        Self { scope, dropped: Vec::new(), dormant_references: Vec::new() }
    }

    /// The nodes that stay, with unknown parts removed and each argument keyed by its name.
    pub fn file(&mut self, nodes: Vec<Node>, spec: &Spec) -> Vec<Node> {
        let (kept, dropped) = self.children(nodes, spec, true);
        self.dropped = dropped;
        kept
    }

    fn children(&mut self, nodes: Vec<Node>, parent: &Spec, live: bool) -> (Vec<Node>, Vec<Node>) {
        let (mut kept, mut dropped) = (Vec::with_capacity(nodes.len()), Vec::new());
        let mut first_sites: HashMap<&str, Span> = HashMap::default();
        for mut node in nodes {
            let Some(spec) = self.scope.sink().accept(spec_for(&node, parent)) else { continue };
            self.entries(&mut node, spec);
            let stays = self.stays(&node, live);
            if !stays {
                self.remember_references(&node, spec);
            }
            node.children = self.children(std::mem::take(&mut node.children), spec, stays).0;
            if !stays {
                dropped.push(node);
            } else if !spec.repeats
                && let Some(&first) = first_sites.get(spec.name)
            {
                let what = format!("`{}`", spec.name);
                self.report(Diagnostic::repeated("schema::repeated", &what, first, node.head()));
            } else {
                if !spec.repeats {
                    first_sites.insert(spec.name, node.head());
                }
                kept.push(node);
            }
        }
        (kept, dropped)
    }

    fn stays(&self, node: &Node, live: bool) -> bool {
        if !live {
            return false;
        }
        let Some(condition) = node.entry("when") else { return true };
        let verdict = self.scope.read::<bool>(condition);
        if verdict.is_none() {
            self.scope.mark_incomplete();
        }
        verdict.is_some_and(|verdict| verdict.value)
    }

    fn remember_references(&mut self, node: &Node, spec: &Spec) {
        for field in spec.fields() {
            if let FieldKind::Reference(definition) = field.kind
                && let Some(entry) = node.entry(field.name)
                && let Some(name) = entry.string().filter(|name| !name.contains("${"))
            {
                self.dormant_references.push((definition, entry.span.holding(name.to_owned())));
            }
        }
    }

    fn entries(&self, node: &mut Node, spec: &Spec) {
        let head = node.head();
        let mut arguments = 0;
        let mut all_known = true;
        let repeats = repeats(&node.entries);
        node.entries.retain_mut(|entry| {
            let field = match &entry.key {
                Some(key) => match repeats.get(&entry.span.start) {
                    Some(&first) => Err(repeated_property(key, first, entry.span)),
                    None => property_field(key, entry.span, spec),
                },
                None => {
                    arguments += 1;
                    let last = if spec.variadic { spec.arguments.last() } else { None };
                    let field = spec.arguments.get(arguments - 1).or(last).copied();
                    entry.key = field.map(|field| field.name.to_owned());
                    field.ok_or_else(|| extra_argument(entry, spec))
                }
            };
            match &field {
                Ok(field) => self.check_spelling(entry, *field),
                Err(_) if matches!(entry.literal, Literal::Invalid) && entry.key.is_none() => {}
                Err(error) => self.report(error.clone()),
            }
            all_known &= field.is_ok();
            field.is_ok()
        });

        // An unknown entry is most likely the missing one, misspelled.
        for field in spec.fields().filter(|field| field.required && all_known) {
            if node.entry(field.name).is_none() {
                let shown = match spec.property(field.name) {
                    Some(_) => format!("`{}=`", field.name),
                    None => field.name.to_uppercase(),
                };
                let message = format!("`{}` lacks its {shown}", spec.name);
                self.report(head.error("schema::missing", message).help(spec.usage()));
            }
        }
    }

    fn check_spelling(&self, entry: &Entry, field: Field) {
        match (field.kind, entry.string()) {
            (FieldKind::Any, _) | (FieldKind::Value, Some("auto")) => {}
            (FieldKind::Value, _) => self.scope.check_spelling(entry, false),
            (FieldKind::Condition, _) => self.scope.check_spelling(entry, true),
            (FieldKind::Word(choices), Some(typed)) if !typed.contains("${") => {
                if !choices.contains(&typed) {
                    self.report(unknown_word(field.name, typed, choices).at(entry.span));
                }
            }
            // Most text has no hole, and so nothing to misspell.
            (_, Some(typed))
                if !typed.contains("${") && typed.len() <= crate::limits::TEXT_BYTES => {}
            _ => _ = self.scope.check_text_spelling(entry),
        }
    }

    fn report(&self, diagnostic: Diagnostic) {
        self.scope.sink().report(diagnostic);
    }
}

/// For each property that is given again, by where it starts: the place of the one before.
fn repeats(entries: &[Entry]) -> HashMap<usize, Span> {
    let keyed = entries.iter().filter_map(|entry| Some((entry.key.as_deref()?, entry.span)));
    let mut keyed = Vec::from_iter(keyed);
    keyed.sort_by_key(|(key, _)| (key.len(), *key));
    let pairs = keyed.windows(2).filter(|pair| pair[0].0 == pair[1].0);
    pairs.map(|pair| (pair[1].1.start, pair[0].1)).collect()
}

pub fn unknown_word(field: &str, typed: &str, choices: &[&str]) -> Diagnostic {
    let message = format!("unknown {field} {}", words::quote(typed));
    Diagnostic::error("schema::unknown-word", message).help(words::suggest(typed, choices))
}

fn spec_for(node: &Node, parent: &Spec) -> Result<&'static Spec, Diagnostic> {
    let named = || parent.children.iter().copied().filter(|spec| spec.name == node.name);
    let Some(first) = named().next() else { return Err(unknown_node(node, parent)) };
    let Some((position, _)) = first.selector() else { return Ok(first) };
    let kinds = |spec: &Spec| spec.selector().map_or(&[][..], |selector| selector.1);
    let choices: Vec<&str> = named().flat_map(kinds).copied().collect();
    let Some(argument) = node.arguments().nth(position) else {
        let message = format!("`{}` lacks its kind: {}", node.name, words::list(choices));
        return Err(node.head().error("schema::missing", message).help(first.usage()));
    };
    let typed = argument.string().unwrap_or_default();
    let chosen = named().find(|spec| kinds(spec).contains(&typed));
    chosen.ok_or_else(|| unknown_word("kind", typed, &choices).at(argument.span))
}

fn unknown_node(node: &Node, parent: &Spec) -> Diagnostic {
    let name = node.name.as_str();
    let holds = |spec: &&&Spec| spec.children.iter().any(|child| child.name == name);
    let mut choices: Vec<_> = parent.children.iter().map(|spec| spec.name).collect();
    choices.dedup();
    let help = if parent.property(name).is_some() {
        format!("`{name}` is a property: write `{name}=...` on the `{}` line", parent.name)
    } else if let Some(home) = parent.children.iter().find(holds) {
        format!("`{name}` belongs inside `{} {{ ... }}`", home.name)
    } else if choices.is_empty() {
        format!("`{}` takes no children; {}", parent.name, parent.usage())
    } else {
        words::suggest(name, choices)
    };
    let message = format!("unknown node {} in {}", words::quote(name), describe(parent));
    node.name_span.error("schema::unknown-node", message).help(help)
}

fn describe(spec: &Spec) -> String {
    if spec.name.is_empty() { "the file".to_owned() } else { format!("`{}`", spec.name) }
}

fn property_field(key: &str, span: Span, spec: &Spec) -> Result<Field, Diagnostic> {
    let is_argument = spec.arguments.iter().any(|field| field.name == key);
    let help = match spec.property(key) {
        Some(field) => return Ok(field),
        None if key == "when" && BINDERS.contains(&spec.name) => {
            "parameters and lets always exist; choose a value with `if(c, a, b)`".to_owned()
        }
        None if key == "when" => return Ok(super::schema::WHEN),
        None if is_argument => format!("leave out `{key}=`; {}", spec.usage()),
        None if spec.open => return Ok(Field::new("", FieldKind::Any)),
        None if spec.children.iter().any(|child| child.name == key) => {
            format!("`{key}` is a node: write it on its own line inside the braces")
        }
        None if spec.properties.is_empty() => spec.usage(),
        None => words::suggest(key, spec.all_properties().map(|field| field.name)),
    };
    let message = format!("`{}` has no property {}", spec.name, words::quote(key));
    Err(span.error("schema::unknown-property", message).help(help))
}

fn repeated_property(key: &str, first: Span, second: Span) -> Diagnostic {
    Diagnostic::repeated("schema::repeated", &words::quote(key), first, second).help("keep one")
}

fn extra_argument(entry: &Entry, spec: &Spec) -> Diagnostic {
    let help = match entry.string().filter(|typed| spec.property(typed).is_some()) {
        Some(key) => format!("a property is written `{key}=VALUE`"),
        None => spec.usage(),
    };
    let message = format!("`{}` does not take this argument", spec.name);
    entry.span.error("schema::extra-argument", message).help(help)
}
