//! The files that are open, and the way between their offsets and paths and the protocol's.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use indexmap::IndexMap;
use line_index::{LineIndex, TextSize, WideEncoding, WideLineCol};
use lsp_types::{Location, Position, Uri};
use percent_encoding::{percent_decode_str, utf8_percent_encode};

use topoc_core::api::editor::{self, Facts, Hint, Names, Outline, Unit};

use super::spellings::ESCAPED;
use crate::cli::input::Inputs;
use crate::{Compiler, Files, Report};

#[derive(Default)]
pub struct Documents {
    /// By the text of the URI.
    open: IndexMap<String, Document>,
    closed: Vec<Uri>,
    search_path: Vec<PathBuf>,
    pub is_stale: bool,
    /// Presets are built in, and an editor can open only files.
    preset_copies: OnceCell<Option<tempfile::TempDir>>,
}

pub struct Document {
    pub uri: Uri,
    pub version: i32,
    /// What diagnostics call it: its path, if it has one.
    pub name: String,
    pub text: Text,
    pub facts: Facts,
    pub hints: Vec<Hint>,
}

/// Without its byte order mark, as the compiler reads it.
pub struct Text {
    pub content: Arc<str>,
    lines: LineIndex,
}

/// What is open hides what is on the disk.
struct Overlay(HashMap<PathBuf, Arc<str>>);

impl Files for Overlay {
    fn read(&self, path: &Path) -> io::Result<String> {
        let open = self.0.get(&identity(path));
        open.map_or_else(|| Inputs::default().read(path), |text| Ok(text.to_string()))
    }

    fn identify(&self, path: &Path) -> PathBuf {
        identity(path)
    }
}

fn identity(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.components().collect())
}

impl Text {
    pub fn new(text: &str) -> Self {
        let content: Arc<str> = text.strip_prefix('\u{feff}').unwrap_or(text).into();
        // The protocol ends a line at a lone CR too, and the index only at LF.
        let with_line_feeds = content.replace("\r\n", " \n").replace('\r', "\n");
        Self { lines: LineIndex::new(&with_line_feeds), content }
    }

    /// A place past the end of its line is that end.
    pub fn offset(&self, Position { line, character }: Position) -> usize {
        let Some(bytes) = self.lines.line(line) else { return self.content.len() };
        let text = self.content[bytes].trim_end_matches(['\r', '\n']);
        let col = character.min(text.len() as u32);
        let column = self.lines.to_utf8(WideEncoding::Utf16, WideLineCol { line, col });
        usize::from(bytes.start())
            + text.floor_char_boundary(column.map_or(0, |place| place.col as usize))
    }

    pub fn position(&self, offset: usize) -> Position {
        let place =
            self.lines.line_col(TextSize::new(self.content.floor_char_boundary(offset) as u32));
        let wide = self.lines.to_wide(WideEncoding::Utf16, place);
        Position::new(place.line, wide.map_or(0, |wide| wide.col))
    }

    pub fn range(&self, bytes: &Range<usize>) -> lsp_types::Range {
        lsp_types::Range::new(self.position(bytes.start), self.position(bytes.end))
    }
}

impl Documents {
    pub fn new(search_path: Vec<PathBuf>) -> Self {
        Self { search_path, ..Self::default() }
    }

    pub fn get(&self, uri: &Uri) -> Option<&Document> {
        self.open.get(uri.as_str())
    }

    /// The file that was edited last is compiled first.
    pub fn set(&mut self, uri: Uri, version: i32, text: String) {
        let facts = self.open.shift_remove(uri.as_str()).map(|open| open.facts).unwrap_or_default();
        let (key, name) = (uri.as_str().to_owned(), name_of(&uri));
        let (text, hints) = (Text::new(&text), Vec::new());
        self.open.shift_insert(0, key, Document { uri, version, name, text, facts, hints });
        self.is_stale = true;
    }

    pub fn close(&mut self, uri: Uri) {
        self.open.shift_remove(uri.as_str());
        self.closed.push(uri);
        self.is_stale = true;
    }

    fn overlay(&self) -> Overlay {
        let entry = |open: &Document| (identity(Path::new(&open.name)), open.text.content.clone());
        Overlay(self.open.values().map(entry).collect())
    }

    pub fn names(&self, document: &Document) -> Names {
        let text = document.text.content.to_string();
        let root = Unit { name: document.name.clone(), text, is_preset: false };
        Names::new(root, &self.overlay(), &self.search_path)
    }

    /// Every open file, since any may use the one that changed. Nothing, if none has. One that
    /// was closed has no report.
    pub fn compile(&mut self) -> Vec<(Uri, Option<Report>)> {
        if !std::mem::take(&mut self.is_stale) {
            return Vec::new();
        }
        let compiler = Compiler::new().files(self.overlay(), self.search_path.clone());
        let mut reports = Vec::from_iter(self.closed.drain(..).map(|uri| (uri, None)));
        for document in self.open.values_mut() {
            document.hints.clear();
            document.facts.values.clear();
            let report = match compiler.compile(&document.name, &document.text.content) {
                Ok(design) => {
                    document.facts = Facts::of(&design);
                    let outline = Outline::new(&document.text.content);
                    document.hints = editor::hints(&design, &document.name, &outline);
                    design.warnings().clone()
                }
                Err(errors) => errors,
            };
            reports.push((document.uri.clone(), Some(report)));
        }
        reports
    }

    pub fn locate(&self, unit: &Unit, bytes: &Range<usize>) -> Option<Location> {
        let uri = match self.open.values().find(|open| open.name == unit.name) {
            Some(open) => open.uri.clone(),
            None if unit.is_preset => uri_of(&self.copy(unit)?)?,
            None => uri_of(&fs::canonicalize(&unit.name).ok()?)?,
        };
        Some(Location::new(uri, Text::new(&unit.text).range(bytes)))
    }

    /// One that cannot be changed by mistake.
    fn copy(&self, preset: &Unit) -> Option<PathBuf> {
        let create = || tempfile::Builder::new().prefix("topoc-").tempdir().ok();
        let folder = self.preset_copies.get_or_init(create);
        let path = folder.as_ref()?.path().join(format!("{}.kdl", preset.name));
        if !path.exists() {
            fs::create_dir_all(path.parent()?).ok()?;
            fs::write(&path, &preset.text).ok()?;
            let mut permissions = path.metadata().ok()?.permissions();
            permissions.set_readonly(true);
            fs::set_permissions(&path, permissions).ok()?;
        }
        Some(path)
    }
}

fn name_of(uri: &Uri) -> String {
    if !uri.as_str().starts_with("file:") {
        return uri.as_str().to_owned();
    }
    let path = percent_decode_str(uri.path().as_str()).decode_utf8_lossy();
    // A drive letter follows a slash there.
    let without_slash = if cfg!(windows) { path.strip_prefix('/') } else { None };
    without_slash.unwrap_or(&path).to_owned()
}

fn uri_of(path: &Path) -> Option<Uri> {
    let path = path.to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
    let escaped = utf8_percent_encode(path.trim_start_matches(['/', '?']), ESCAPED);
    format!("file:///{escaped}").parse().ok()
}
