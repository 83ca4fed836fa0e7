//! What a file and those that it uses define, and what a name in it refers to.

use std::ops::Range;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::outline::{Outline, Place};
use crate::limits;
use crate::resolve::schema::{BINDERS, Field, FieldKind, Form};
use crate::resolve::{Files, Unit, find};

const DEFINERS: [&str; 8] =
    ["param", "let", "accelerator", "switch", "system", "cable", "module", "rack"];

/// The file that is edited, and then all that it uses.
pub struct Names {
    pub files: Vec<Unit>,
    pub definitions: Vec<Definition>,
    uses: Vec<Use>,
}

/// A `use` node, between two positions in `files`.
struct Use {
    from: usize,
    to: usize,
    path: Range<usize>,
    has_condition: bool,
}

pub struct Definition {
    pub keyword: &'static str,
    pub name: String,
    pub file: usize,
    pub site: Range<usize>,
    /// Its node, without children.
    pub head: Range<usize>,
    has_condition: bool,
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
    /// All that may be in force.
    Definitions(Vec<&'a Definition>),
    File(usize),
}

impl Names {
    pub fn new(root: Unit, reader: &dyn Files, search_path: &[PathBuf]) -> Self {
        let identity = |unit: &Unit| reader.identify(Path::new(&unit.name));
        // In the order of `files`.
        let mut identities = IndexSet::from([identity(&root)]);
        let mut names = Self { files: vec![root], definitions: Vec::new(), uses: Vec::new() };
        let mut file = 0;
        while let Some(unit) = names.files.get(file) {
            let (outline, mut used) = (Outline::new(&unit.text), Vec::new());
            for node in outline.nodes.iter().filter(|node| node.is_in_force()) {
                let Some(first) = node.arguments().next() else { continue };
                let (keyword, name) = (outline.word(&node.name), outline.word(&first.value));
                let mut keys = node.entries.iter().filter_map(|entry| entry.key.as_ref());
                let has_condition = keys.any(|key| outline.word(key) == "when");
                if let Some(keyword) = DEFINERS.into_iter().find(|definer| *definer == keyword) {
                    let (site, head) = (first.value.clone(), node.name.start..node.head_end());
                    let name = name.to_owned();
                    let definition = Definition { keyword, name, file, site, head, has_condition };
                    names.definitions.push(definition);
                } else if keyword == "use" && used.len() < limits::FILES {
                    let found = find(name, &unit.name, reader, search_path);
                    used.extend(found.map(|unit| (unit, first.value.clone(), has_condition)));
                }
            }
            for (unit, path, has_condition) in used {
                let key = identity(&unit);
                if names.files.len() < limits::FILES && identities.insert(key.clone()) {
                    names.files.push(unit);
                }
                if let Some(to) = identities.get_index_of(&key) {
                    names.uses.push(Use { from: file, to, path, has_condition });
                }
            }
            file += 1;
        }
        names
    }

    /// The user's come first, since they shadow the presets'.
    pub fn visible(&self, refers: Refers) -> Vec<&Definition> {
        let is_meant = |definition: &&Definition| match refers {
            Refers::Bindings => definition.file == 0 && BINDERS.contains(&definition.keyword),
            Refers::Parts(keyword) => definition.keyword == keyword,
            Refers::File | Refers::Nothing => false,
        };
        let mut found = Vec::from_iter(self.definitions.iter().filter(is_meant));
        found.sort_by_key(|definition| self.files[definition.file].is_preset);
        found
    }

    pub fn head(&self, definition: &Definition) -> &str {
        &self.files[definition.file].text[definition.head.clone()]
    }

    /// The file that a `use` node loads.
    fn used_by(&self, outline: &Outline, node: usize) -> Option<usize> {
        let node = &outline.nodes[node];
        if outline.word(&node.name) != "use" {
            return None;
        }
        let path = node.arguments().next()?;
        let import =
            self.uses.iter().find(|import| import.from == 0 && import.path == path.value)?;
        Some(import.to)
    }

    /// The path of the `use` in the first file that leads to `file`.
    pub fn used_at(&self, file: usize) -> Option<Range<usize>> {
        let first = self.uses.iter().find(|import| import.to == file && import.from < file)?;
        if first.from == 0 { Some(first.path.clone()) } else { self.used_at(first.from) }
    }

    /// Those that a `use` node can set.
    pub fn parameters(&self, outline: &Outline, node: usize) -> impl Iterator<Item = &Definition> {
        self.used_by(outline, node).into_iter().flat_map(|file| self.parameters_of(file))
    }

    pub fn parameters_of(&self, file: usize) -> impl Iterator<Item = &Definition> {
        self.definitions.iter().filter(move |found| found.file == file && found.keyword == "param")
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
        let is_in_hole = outline.is_in_hole(value, offset);
        let refers = if is_in_hole { Refers::Bindings } else { refers(outline, node, field) };
        if refers == Refers::File {
            return Some((value.clone(), Target::File(self.used_by(outline, node)?)));
        }
        let bytes = outline.name_at(offset, refers == Refers::Bindings);
        // A system may extend the preset's that it hides.
        let is_other = |definition: &&Definition| {
            refers == Refers::Bindings
                || definition.file != 0
                || !definition.head.contains(&bytes.start)
        };
        let candidates = self.visible(refers).into_iter().filter(is_other);
        let target = self.named(&outline.text[bytes.clone()], candidates)?;
        Some((bytes, target))
    }

    /// Those that may be in force. A user's hides a preset's, unless `when=` may drop it.
    fn named<'a>(
        &self,
        name: &str,
        among: impl IntoIterator<Item = &'a Definition>,
    ) -> Option<Target<'a>> {
        let mut found =
            Vec::from_iter(among.into_iter().filter(|definition| definition.name == name));
        let is_users = |definition: &&Definition| !self.files[definition.file].is_preset;
        let certain = self.files_without_condition();
        if found.iter().any(|definition| {
            is_users(definition) && !definition.has_condition && certain.contains(&definition.file)
        }) {
            found.retain(is_users);
        }
        (!found.is_empty()).then_some(Target::Definitions(found))
    }

    /// Those that a chain of `use` nodes without `when=` leads to.
    fn files_without_condition(&self) -> IndexSet<usize> {
        let (mut reached, mut next) = (IndexSet::from([0]), 0);
        while let Some(&file) = reached.get_index(next) {
            let plain =
                self.uses.iter().filter(|import| import.from == file && !import.has_condition);
            reached.extend(plain.map(|import| import.to));
            next += 1;
        }
        reached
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
            let part =
                DEFINERS.into_iter().find(|definer| Some(*definer) == outline.argument(node, 0));
            part.map_or(Refers::Nothing, Refers::Parts)
        }
        _ => Refers::Nothing,
    }
}
