//! The named definitions of all the files, and references to them.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;

use super::loader::Module;
use super::reader::Reader;
use crate::diagnostic::{Diagnostic, Span, Spanned, words};

/// The node that defines a name.
#[derive(Clone, Copy)]
pub struct Definition<'a> {
    pub reader: Reader<'a>,
    /// The preset's definition that this one hides.
    pub shadowed: Option<Reader<'a>>,
    site: Span,
    pub is_preset: bool,
}

/// The definitions that `keyword` makes, by name. A user's shadows a preset's, in its position.
pub fn definitions<'a>(
    modules: &'a [Module],
    keyword: &'a str,
) -> IndexMap<String, Definition<'a>> {
    let mut found: IndexMap<String, Definition> = IndexMap::new();
    for module in modules {
        // A cable without a name only prices the links of its rate.
        let defines = |reader: &Reader| keyword != "cable" || reader.node.entry("name").is_some();
        for reader in module.all(keyword).filter(defines) {
            let Some(Spanned { value: name, span: site }) = reader.name("name") else {
                reader.scope.mark_incomplete();
                continue;
            };
            let new = Definition { reader, shadowed: None, site, is_preset: module.is_preset };
            match found.get_mut(&name) {
                None => drop(found.insert(name, new)),
                Some(old) if old.is_preset == new.is_preset => {
                    let what = format!("{keyword} {}", words::quote(&name));
                    reader.report(Diagnostic::repeated("name::duplicate", &what, old.site, site));
                }
                Some(old) if old.is_preset => {
                    *old = Definition { shadowed: Some(old.reader), ..new }
                }
                Some(old) => old.shadowed = Some(reader),
            }
        }
    }
    found
}

/// The definitions of one kind, read. One that has errors is `None`.
pub struct Library<T> {
    keyword: &'static str,
    items: IndexMap<String, Option<Arc<T>>>,
}

impl<T> Library<T> {
    pub fn read<'a>(
        keyword: &'static str,
        definitions: &IndexMap<String, Definition<'a>>,
        mut read: impl FnMut(&str, Reader<'a>) -> Option<T>,
    ) -> Self {
        let items = definitions
            .iter()
            .map(|(name, definition)| (name.clone(), read(name, definition.reader).map(Arc::new)));
        Self { keyword, items: items.collect() }
    }

    /// The definition that the entry `key` of `reader` names.
    pub fn follow(&self, reader: Reader, key: &str) -> Option<Arc<T>> {
        self.named(reader, &reader.text(key)?)
    }

    pub fn named(&self, reader: Reader, name: &Spanned<String>) -> Option<Arc<T>> {
        match self.items.get(&name.value) {
            Some(Some(item)) => Some(item.clone()),
            None if reader.scope.is_complete() => {
                reader.fail_lazily(name.span, || undefined(self.keyword, name, self.items.keys()))
            }
            _ => reader.spoil(),
        }
    }

    pub fn items(&self) -> impl Iterator<Item = &Arc<T>> {
        self.items.values().flatten()
    }
}

pub fn undefined<S: AsRef<str>>(
    keyword: &str,
    name: &Spanned<String>,
    known: impl IntoIterator<Item = S>,
) -> Diagnostic {
    let known: Vec<S> = known.into_iter().take(1000).collect();
    let defines = format!("{keyword} {} ", name.value);
    let mut presets = super::presets::all().into_iter();
    let help = match presets.find(|(_, text)| text.lines().any(|line| line.starts_with(&defines))) {
        Some((preset, _)) => format!("add `use \"{preset}\"`, which defines it"),
        None if known.is_empty() => {
            format!("define it with `{keyword}`, or `use` a file that does")
        }
        None => words::suggest(&name.value, known),
    };
    let message = format!("there is no {keyword} {}", words::quote(&name.value));
    name.span.error("name::undefined", message).help(help)
}

/// Checks the references of dropped nodes against every definition, dropped ones included.
pub fn check_dormant_references(modules: &[Module]) {
    let nodes = || modules.iter().flat_map(|module| module.nodes.iter().chain(&module.dropped));
    let named = || nodes().filter_map(|node| Some((&node.name[..], node.entry("name")?.string()?)));
    // A dropped `use` or a computed name may define anything.
    if modules.iter().flat_map(|module| &module.dropped).any(|node| node.name == "use")
        || named().any(|(_, name)| name.contains("${"))
    {
        return;
    }
    let defined: HashSet<(&str, &str)> = named().collect();
    for module in modules.iter().filter(|module| module.scope.is_complete()) {
        let is_undefined = |r: &&(&str, Spanned<String>)| !defined.contains(&(r.0, &r.1.value[..]));
        for (keyword, name) in module.dormant_references.iter().filter(is_undefined).take(100) {
            let known = named().filter(|(kind, _)| kind == keyword).map(|(_, name)| name);
            module.scope.sink().report(undefined(keyword, name, known));
        }
    }
}
