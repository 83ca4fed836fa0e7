//! What a file and those that it uses define, and what a name in it refers to.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::outline::{Outline, Place};
use crate::limits;
use crate::resolve::schema::{BINDERS, Field, FieldKind, Form};
use crate::resolve::{Files, Unit, find};

const DEFINERS: [&str; 8] =
    ["param", "let", "accelerator", "switch", "system", "cable", "module", "rack"];

/// The file that is edited, and then all that it uses.
pub struct Names {
    pub files: Vec<File>,
    pub definitions: Vec<Definition>,
}

pub struct File {
    pub unit: Unit,
    /// The path of the `use` in the first file that leads to it.
    pub used_at: Range<usize>,
    /// Whether that names it itself.
    is_direct: bool,
    is_conditional: bool,
}

pub struct Definition {
    pub keyword: &'static str,
    pub name: String,
    pub file: usize,
    pub site: Range<usize>,
    /// Its node, without children.
    pub head: Range<usize>,
    /// Whether it has a `when=`, or a `use` on the way to it has.
    is_conditional: bool,
}

/// What the names in a value stand for.
#[derive(Clone, Copy, PartialEq)]
pub enum Refers {
    /// The parameters and lets of its file.
    Bindings,
    Parts(&'static str),
    File,
    Nothing,
}

/// What a name leads to.
pub enum Target<'a> {
    /// Several, where `when=` chooses among them.
    Definitions(Vec<&'a Definition>),
    File(usize),
}

impl Names {
    pub fn new(root: Unit, reader: &dyn Files, search_path: &[PathBuf]) -> Self {
        let mut names = Self {
            files: vec![File {
                unit: root,
                used_at: 0..0,
                is_direct: false,
                is_conditional: false,
            }],
            definitions: Vec::new(),
        };
        let identity = |unit: &Unit| reader.identify(Path::new(&unit.name));
        let mut next = 0;
        while let Some(File { unit, used_at, is_conditional, .. }) = names.files.get(next) {
            let (outline, mut used) = (Outline::new(&unit.text), Vec::new());
            for node in outline.nodes.iter().filter(|own| own.parent.is_none() && !own.is_removed) {
                let Some(first) = node.arguments().next() else { continue };
                let (keyword, name) = (outline.word(&node.name), outline.word(&first.value));
                let mut keys = node.entries.iter().filter_map(|own| own.key.as_ref());
                let is_conditional = *is_conditional || keys.any(|key| outline.word(key) == "when");
                if let Some(keyword) = DEFINERS.into_iter().find(|own| *own == keyword) {
                    let (site, head) = (first.value.clone(), node.name.start..node.head_end());
                    names.definitions.push(Definition {
                        keyword,
                        name: name.to_owned(),
                        file: next,
                        site,
                        head,
                        is_conditional,
                    });
                } else if keyword == "use" && used.len() < limits::FILES {
                    let used_at = if next == 0 { &first.value } else { used_at };
                    let file = |unit| File {
                        unit,
                        used_at: used_at.clone(),
                        is_direct: next == 0,
                        is_conditional,
                    };
                    used.extend(find(name, &unit.name, reader, search_path).map(file));
                }
            }
            for file in used {
                let is_new =
                    names.files.iter().all(|known| identity(&known.unit) != identity(&file.unit));
                if is_new && names.files.len() < limits::FILES {
                    names.files.push(file);
                }
            }
            next += 1;
        }
        names
    }

    /// The user's come first, since they shadow the presets'.
    pub fn visible(&self, refers: Refers) -> Vec<&Definition> {
        let is_meant = |own: &&Definition| match refers {
            Refers::Bindings => own.file == 0 && BINDERS.contains(&own.keyword),
            Refers::Parts(keyword) => own.keyword == keyword,
            Refers::File | Refers::Nothing => false,
        };
        let mut found = Vec::from_iter(self.definitions.iter().filter(is_meant));
        found.sort_by_key(|own| self.files[own.file].unit.is_preset);
        found
    }

    pub fn head(&self, definition: &Definition) -> &str {
        &self.files[definition.file].unit.text[definition.head.clone()]
    }

    /// The file that a `use` node loads.
    pub fn used_by(&self, outline: &Outline, node: usize) -> Option<usize> {
        let own = &outline.nodes[node];
        let path = own.arguments().next().filter(|_| outline.word(&own.name) == "use")?;
        self.files.iter().position(|file| file.is_direct && file.used_at == path.value)
    }

    /// Those that a `use` node can set.
    pub fn parameters(&self, outline: &Outline, node: usize) -> impl Iterator<Item = &Definition> {
        let file = self.used_by(outline, node);
        self.definitions.iter().filter(move |own| Some(own.file) == file && own.keyword == "param")
    }

    /// With the bytes of the name at `offset`.
    pub fn target(&self, outline: &Outline, offset: usize) -> Option<(Range<usize>, Target<'_>)> {
        let (node, entry) = match outline.place(offset) {
            Place::Key { node, entry } => {
                let key = outline.nodes[node].entries[entry].key.clone()?;
                let target = self.named(outline.word(&key), self.parameters(outline, node))?;
                return Some((key, target));
            }
            Place::Value { node, entry } => (node, entry),
            _ => return None,
        };
        let field = outline.specs(node).first().and_then(|spec| outline.field(spec, node, entry));
        let value = &outline.nodes[node].entries[entry].value;
        let refers = if outline.is_in_hole(value, offset) {
            Refers::Bindings
        } else {
            refers(outline, node, field)
        };
        if refers == Refers::File {
            return Some((value.clone(), Target::File(self.used_by(outline, node)?)));
        }
        let bytes = outline.name_at(offset, refers == Refers::Bindings);
        let target = self.named(&outline.text[bytes.clone()], self.visible(refers))?;
        Some((bytes, target))
    }

    /// Those that may be in force. A user's hides a preset's, unless `when=` may drop it.
    fn named<'a>(
        &self,
        name: &str,
        among: impl IntoIterator<Item = &'a Definition>,
    ) -> Option<Target<'a>> {
        let mut found = Vec::from_iter(among.into_iter().filter(|own| own.name == name));
        let is_users = |own: &&Definition| !self.files[own.file].unit.is_preset;
        if found.iter().any(|own| is_users(own) && !own.is_conditional) {
            found.retain(is_users);
        }
        (!found.is_empty()).then_some(Target::Definitions(found))
    }
}

/// A property without a field, as those of a `use` are, takes an expression.
pub fn refers(outline: &Outline, node: usize, field: Option<Field>) -> Refers {
    let Some(field) = field else { return Refers::Bindings };
    match (outline.word(&outline.nodes[node].name), field.name, field.kind) {
        (.., FieldKind::Reference(keyword)) => Refers::Parts(keyword),
        (.., FieldKind::Value | FieldKind::Condition) => Refers::Bindings,
        ("param" | "let", ..) if field.form == Form::Expression || field.name == "name" => {
            Refers::Bindings
        }
        ("naming", "system", _) => Refers::Parts("system"),
        ("use", ..) => Refers::File,
        ("cable", "modules", _) => Refers::Parts("module"),
        ("price", "name", _) => {
            let part = DEFINERS.into_iter().find(|own| Some(*own) == outline.argument(node, 0));
            part.map_or(Refers::Nothing, Refers::Parts)
        }
        _ => Refers::Nothing,
    }
}
