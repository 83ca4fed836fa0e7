//! Follows `use` from the root file, and spell-checks each file in its own scope.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::parameters::{self, Setting, Source};
use super::reader::Reader;
use super::schema::{Form, Spec, text};
use super::scope::{Scope, Shared};
use super::spelling::SpellChecker;
use super::{Environment, FILE, presets, version};
use crate::diagnostic::{Diagnostic, Sources, Span, Spanned, words};
use crate::limits;
use crate::model::Parameter;
use crate::syntax::{Node, ParsedTexts};

/// They never change, so a process parses each once.
static PARSED_PRESETS: LazyLock<ParsedTexts> = LazyLock::new(ParsedTexts::default);

pub const USE: Spec = Spec {
    meaning: "Loads another file. Further properties set that file's parameters.",
    arguments: &[text("library path")
        .is(
            Form::Text,
            "A preset such as `std/nvidia`, a path that starts with `./`, or a name \
             to look for in `-I DIR` and `TOPOC_PATH`.",
        )
        .required()],
    repeats: true,
    open: true,
    ..Spec::new("use", "use \"std/clusters/superpod-h100\" nodes=127")
};

/// Where `use` finds the files that are not presets.
pub trait Files {
    /// The text of the file at `path`.
    fn read(&self, path: &Path) -> io::Result<String>;

    /// A path that is equal for all the names of one file.
    fn identify(&self, path: &Path) -> PathBuf {
        path.components().collect()
    }
}

/// One file, read.
pub struct Module<'a> {
    pub is_preset: bool,
    pub scope: Scope<'a>,
    pub parameters: Vec<Parameter>,
    pub nodes: Vec<Node>,
    pub dropped: Vec<Node>,
    pub dormant_references: Vec<(&'static str, Spanned<String>)>,
    identity: PathBuf,
    /// The `use` that loaded it.
    site: Option<Span>,
}

impl Module<'_> {
    pub fn all<'r>(&'r self, name: &'r str) -> impl Iterator<Item = Reader<'r>> {
        let readers = self.nodes.iter().map(|node| Reader { node, scope: &self.scope });
        readers.filter(move |reader| reader.is(name))
    }
}

/// A text to load.
pub struct Unit {
    pub name: String,
    pub text: String,
    pub is_preset: bool,
}

struct Loader<'a, 's> {
    shared: &'a Shared<'a>,
    sources: &'s mut Sources,
    environment: &'s Environment<'s>,
    modules: Vec<Module<'a>>,
    /// The files being loaded, outermost first, with the `use` of each.
    open: Vec<(PathBuf, Option<Span>)>,
    bytes_read: usize,
}

/// Each file after those that it uses, so the root is last.
pub fn load_all<'a>(
    root: &Unit,
    environment: &Environment,
    sources: &mut Sources,
    shared: &'a Shared<'a>,
) -> Vec<Module<'a>> {
    let settings = parameters::command_line(environment.settings, sources, shared.sink);
    let (modules, open) = (Vec::new(), Vec::new());
    let mut loader = Loader { shared, sources, environment, modules, open, bytes_read: 0 };
    loader.load(root, &settings, None);
    loader.modules
}

impl<'a> Loader<'a, '_> {
    fn load(&mut self, unit: &Unit, settings: &[Setting], site: Option<Span>) {
        let Some(nodes) = self.parse(unit) else { return self.shared.incomplete.set(true) };
        let mut scope = Scope::new(self.shared);
        let parameters = parameters::bind(&nodes, settings, &mut scope);
        if nodes.iter().any(|node| FILE.children.iter().all(|spec| spec.name != node.name)) {
            scope.mark_incomplete();
        }
        let mut checker = SpellChecker::new(&scope);
        let nodes = checker.file(nodes, &FILE);
        let SpellChecker { dropped, dormant_references, .. } = checker;
        let (is_preset, identity) = (unit.is_preset, self.identify(unit));

        self.open.push((identity.clone(), site));
        for node in nodes.iter().filter(|node| node.name == "use") {
            if self.follow(Reader { node, scope: &scope }, unit).is_none() {
                scope.mark_incomplete();
            }
        }
        self.open.pop();
        self.modules.push(Module {
            is_preset,
            scope,
            parameters,
            nodes,
            dropped,
            dormant_references,
            identity,
            site,
        });
    }

    fn identify(&self, unit: &Unit) -> PathBuf {
        let path = Path::new(&unit.name);
        if unit.is_preset { path.to_owned() } else { self.environment.files.identify(path) }
    }

    fn parse(&mut self, unit: &Unit) -> Option<Vec<Node>> {
        let sink = self.shared.sink;
        self.bytes_read += unit.text.len();
        let excess = match unit.text.len() {
            bytes if bytes > limits::SOURCE_BYTES => Some(("is larger than", limits::SOURCE_BYTES)),
            _ if self.bytes_read > limits::TOTAL_SOURCE_BYTES => {
                Some(("takes all the files together past", limits::TOTAL_SOURCE_BYTES))
            }
            _ => None,
        };
        if let Some((excess, limit)) = excess {
            let message = format!("{} {excess} {} MiB", unit.name, limit >> 20);
            let help = "a declaration states rules, and need not list hosts or links";
            return sink.accept(Err(Diagnostic::error("limit::source", message).help(help)));
        }
        let file = self.sources.add(&unit.name, &unit.text);
        let parsed = if unit.is_preset { &PARSED_PRESETS } else { self.environment.parsed };
        let nodes = parsed.parse(file, self.sources.text(file), sink)?;
        version::check(&nodes, &unit.name, sink).then_some(nodes)
    }

    fn follow(&mut self, reader: Reader, user: &Unit) -> Option<()> {
        let path = reader.text("library path")?;
        let site = reader.span();
        let excess = match (self.open.len(), self.modules.len()) {
            (depth, _) if depth > limits::NESTING => Some(("deep", limits::NESTING)),
            (open, done) if open + done >= limits::FILES => Some(("files", limits::FILES)),
            _ => None,
        };
        if let Some((what, limit)) = excess {
            let error = site.error("limit::imports", format!("imports go past {limit} {what}"));
            return reader.fail(error.help("merge some of the files"));
        }
        let Environment { files, search_path, .. } = *self.environment;
        let found = find(&path.value, &user.name, files, search_path);
        let unit = self.shared.sink.accept(found.map_err(|error| error.at(site)))?;
        let identity = self.identify(&unit);
        if let Some(start) = self.open.iter().position(|(open, _)| *open == identity) {
            let message = format!("{} uses itself", unit.name);
            let path = self.open[start + 1..].iter().filter_map(|(_, site)| *site).take(4);
            let error =
                Diagnostic::error("import::cycle", message).label(site, "closes the circle");
            let error = error.labels(path.map(|site| (site, "through here".to_owned())));
            return reader.fail(error.help("move what they share into a third file"));
        }

        let properties = reader.node.entries.iter().filter_map(|entry| {
            let name = entry.key.clone().filter(|key| key != "library path" && key != "when")?;
            let source = Source::Use(entry, reader.scope);
            Some(Setting { name: entry.span.holding(name), source })
        });
        let settings: Vec<Setting> = properties.collect();
        match self.modules.iter().find(|module| module.identity == identity) {
            Some(module) => self.shared.sink.accept(check_same(module, &settings, &unit, site))?,
            None => self.load(&unit, &settings, Some(site)),
        }
        Some(())
    }
}

/// The file that a `use` names, in the file called `user`.
pub fn find(
    name: &str,
    user: &str,
    files: &dyn Files,
    search_path: &[PathBuf],
) -> Result<Unit, Diagnostic> {
    let missing = |message: String| Diagnostic::error("import::missing", message);
    if name.starts_with("std/") {
        let unknown = || missing(format!("there is no preset {}", words::quote(name)));
        let (name, text) =
            presets::find(name).ok_or_else(|| unknown().help(presets::suggest(name)))?;
        return Ok(Unit { name, text: text.to_owned(), is_preset: true });
    }
    let is_path = name.starts_with("./") || name.starts_with("../") || name.starts_with('/');
    let beside = [Path::new(user).parent().unwrap_or(Path::new("")).to_owned()];
    let directories = if is_path { &beside[..] } else { search_path };
    let spellings = [format!("{name}.kdl"), name.to_owned()];
    let spellings = &spellings[usize::from(name.ends_with(".kdl"))..];
    for path in directories.iter().flat_map(|dir| spellings.iter().map(|name| dir.join(name))) {
        let name = path.components().collect::<PathBuf>().display().to_string();
        match files.read(&path) {
            Ok(text) => return Ok(Unit { name, text, is_preset: false }),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(missing(format!("cannot read {name}: {error}"))),
        }
    }
    let help = match is_path {
        true => format!("the path is relative to {user}"),
        false => format!(
            "for a file beside this one write \"./{}\"; other names are searched for in \
                 `-I DIR` and TOPOC_PATH, and presets start with `std/`",
            words::clip(name, 60)
        ),
    };
    Err(missing(format!("cannot find {}", words::quote(name))).help(help))
}

/// A file loads once, so a second `use` must leave each parameter as the first did.
fn check_same(
    module: &Module,
    settings: &[Setting],
    unit: &Unit,
    site: Span,
) -> Result<(), Diagnostic> {
    let known = |setting: &&Setting| module.parameters.iter().any(|p| p.name == setting.name.value);
    if let Some(setting) = settings.iter().find(|setting| !known(setting)) {
        let names = module.parameters.iter().map(|parameter| &parameter.name);
        return Err(parameters::no_such_parameter(&setting.name, names));
    }
    for Parameter { name, default, value, .. } in &module.parameters {
        let setting = settings.iter().find(|setting| setting.name.value == *name);
        let wanted =
            setting.map_or(Some(default.clone()), |s| s.read_as(default, &module.scope).value);
        if let Some(wanted) = wanted.filter(|wanted| wanted != value) {
            let message = format!("{} is used twice, with different arguments", unit.name);
            return Err(Diagnostic::error("import::conflict", message)
                .label(site, format!("{name}={wanted} here"))
                .labels(module.site.map(|first| (first, format!("{name}={value} here"))))
                .help("a file loads once: give both the same arguments"));
        }
    }
    Ok(())
}
