//! `topoc diff --base`: finds the declarations of a repository, and compiles both sides of each.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use topoc_core::api::diff::{Compiled, Moves, Review, Reviewed, Reviewer};
use topoc_core::api::files::unreadable;
use topoc_core::api::{Diagnostic, words};

use super::git::Repository;
use super::revision::Revision;
use crate::cli::cores::Cores;
use crate::cli::input::{Settings, is_hidden, is_kdl};
use crate::cli::{Console, Failure, Outcome};
use crate::{Compiler, Files, Report};

/// `sides` are the settings of the old one and the new.
pub fn review(
    base: &str,
    paths: &[PathBuf],
    sides: &[Settings; 2],
    moves: Moves,
    console: &Console,
) -> Outcome<Review> {
    let here = real_path(Path::new("."));
    let repository = repository_of(paths.first().map_or(&here, |first| first))?;
    let root = &repository.root;
    let commit = repository.commit(base).ok_or_else(|| {
        let message = format!("{} has no revision {}", root.display(), words::quote(base));
        git_error(message, "name a commit, a branch or a tag; in a shallow clone, fetch it first")
    })?;
    let broken = |error: io::Error| git_error(format!("git failed: {error}"), "try `git fsck`");
    let revision = Revision::new(root, &commit).map_err(broken)?;
    let mut known: BTreeSet<PathBuf> = revision.paths().cloned().collect();
    known.extend(repository.work_tree().map_err(broken)?.iter().map(|path| root.join(path)));

    let name_of = |path: &str| {
        let real = real_path(Path::new(path));
        real.strip_prefix(root).map_or(path.to_owned(), |within| within.display().to_string())
    };
    let cores = Cores(&console.progress);
    let mut reviewer = Reviewer::new(moves, &cores, &name_of);
    let old = sides[0].compiler(revision.clone());
    let new = sides[1].compiler(console.inputs.clone());
    let mut chosen = declarations(paths, root, &known)?;
    let mut left_out = repository.left_out().map_err(broken)?;
    left_out.retain(|path| chosen.remove(&root.join(path)));
    if !left_out.is_empty() {
        let files = words::count(left_out.len() as u64, "file");
        let message = format!("the sparse checkout lacks {files}, which cannot be compared");
        let help = "to review all, run `git sparse-checkout disable`";
        console.tell(Diagnostic::warning("diff::git", message).help(help))?;
    }
    let mut shared_libraries = BTreeSet::new();
    for path in chosen {
        if path.to_string_lossy().contains(char::REPLACEMENT_CHARACTER) {
            let message = format!("the name of {} is not UTF-8", path.display());
            return Err(git_error(message, "rename it"));
        }
        if revision.leaves_out(&path) {
            shared_libraries.insert(name_of(&path.to_string_lossy()));
        }
        let path = path.strip_prefix(&here).unwrap_or(&path);
        console.progress.begin(format!("comparing {}", path.display()));
        let (old, new) = (compile(&old, &revision, path), compile(&new, &console.inputs, path));
        reviewer.add(&path.display().to_string(), old, new);
    }
    for library in reviewer.libraries() {
        if revision.leaves_out(&console.inputs.identify(Path::new(library))) {
            shared_libraries.insert(name_of(library));
        }
    }
    let shared_libraries = Vec::from_iter(shared_libraries);
    let (designs, reports) = reviewer.finish();
    for report in reports {
        // The review says which designs have errors.
        _ = console.report(&report);
    }
    let changed = designs.iter().any(Reviewed::is_change);
    Ok(Review { schema: 1, base: base.to_owned(), changed, designs, shared_libraries })
}

fn git_error(message: impl Into<String>, help: &str) -> Failure {
    Failure::CannotRun(Diagnostic::error("diff::git", message).help(help))
}

/// Without symbolic links in the folders that exist. The file itself may be one, or be gone.
fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    for folder in path.ancestors().filter(|ancestor| ancestor.is_dir()) {
        if let (Ok(real), Ok(rest)) = (folder.canonicalize(), path.strip_prefix(folder)) {
            return real.join(rest).components().collect();
        }
    }
    path
}

fn repository_of(path: &Path) -> Outcome<Repository> {
    let path = real_path(path);
    let folder = path.ancestors().find(|ancestor| ancestor.is_dir()).unwrap_or(&path);
    Repository::around(folder).map_err(|error| {
        if error.kind() == io::ErrorKind::NotFound {
            return git_error("`--base` needs git", "install it, and put it on the PATH");
        }
        let message =
            format!("{} is in no git work tree that can be read: {error}", folder.display());
        git_error(message, "run this inside the repository, or give two files without `--base`")
    })
}

/// Those that `paths` name on either side. A folder stands for the `.kdl` files below it that are
/// neither hidden nor ignored.
fn declarations(
    paths: &[PathBuf],
    root: &Path,
    known: &BTreeSet<PathBuf>,
) -> Outcome<BTreeSet<PathBuf>> {
    let whole = [root.to_owned()];
    let mut chosen = BTreeSet::new();
    for given in if paths.is_empty() { &whole } else { paths } {
        let path = real_path(given);
        if !path.starts_with(root) {
            let message =
                format!("{} is outside the repository {}", given.display(), root.display());
            return Err(git_error(message, "review one repository at a time"));
        }
        if !path.is_dir() && (path.exists() || known.contains(&path)) {
            chosen.insert(path);
            continue;
        }
        let is_declaration = |file: &&PathBuf| {
            is_kdl(file) && file.strip_prefix(&path).is_ok_and(|below| !below.iter().any(is_hidden))
        };
        let below: Vec<_> = known.iter().filter(is_declaration).cloned().collect();
        if below.is_empty() {
            let message = format!("{} holds no .kdl file on either side", given.display());
            return Err(Failure::usage(message, "check the path, and that git does not ignore it"));
        }
        chosen.extend(below);
    }
    Ok(chosen)
}

/// `None` if this side lacks the file.
fn compile(compiler: &Compiler, files: &dyn Files, path: &Path) -> Option<Compiled> {
    match files.read(path) {
        Ok(text) => Some(compiler.compile(&path.display().to_string(), &text)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => Some(Err(Report::of(unreadable(path, &error)))),
    }
}
