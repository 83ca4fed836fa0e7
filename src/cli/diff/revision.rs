//! The files as they would be if the repository were checked out at one commit.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fs, io};

use super::git::{Kind, Repository, TreeEntry};
use crate::Files;
use crate::cli::input::{Inputs, lock};
use crate::cli::output::MOST_SYMBOLIC_LINKS;

#[derive(Clone)]
pub struct Revision(Arc<Checkout>);

struct Checkout {
    root: PathBuf,
    /// The repository, and then its submodules.
    repositories: Vec<Mutex<Repository>>,
    /// By absolute path. A submodule is here only if its commit cannot be read.
    entries: HashMap<PathBuf, Entry>,
}

struct Entry {
    kind: Kind,
    object: String,
    repository: usize,
}

impl Revision {
    pub fn new(root: &Path, commit: &str) -> io::Result<Self> {
        let mut checkout =
            Checkout { root: root.to_owned(), repositories: Vec::new(), entries: HashMap::new() };
        checkout.add(root, commit)?;
        Ok(Self(Arc::new(checkout)))
    }

    /// Whether git knows nothing of the file at this real path, so that today's stands in for it.
    pub fn leaves_out(&self, path: &Path) -> bool {
        let Checkout { root, repositories, entries } = &*self.0;
        if !path.starts_with(root) {
            return true;
        }
        !entries.contains_key(path) && path.exists() && lock(&repositories[0]).ignores(path)
    }

    /// Absolute ones, without those of submodules.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.entries.iter().filter(|(_, entry)| entry.repository == 0).map(|(path, _)| path)
    }
}

impl Checkout {
    fn add(&mut self, root: &Path, commit: &str) -> io::Result<()> {
        let git = Repository::at(root.to_owned());
        let tree = git.tree(commit)?;
        let repository = self.repositories.len();
        self.repositories.push(Mutex::new(git));
        for TreeEntry { path, kind, object } in tree {
            let path = root.join(path);
            let is_readable_submodule = kind == Kind::Submodule
                && path.join(".git").exists()
                && self.add(&path, &object).is_ok();
            if !is_readable_submodule {
                self.entries.insert(path, Entry { kind, object, repository });
            }
        }
        Ok(())
    }

    fn text(&self, entry: &Entry) -> io::Result<String> {
        lock(&self.repositories[entry.repository]).text(&entry.object)
    }

    /// Follows the symbolic links of the commit inside the repository, and of the disk outside it.
    fn resolve(&self, path: &Path, links_left: &mut usize) -> io::Result<PathBuf> {
        let mut resolved = PathBuf::new();
        for component in std::path::absolute(path)?.components() {
            if component == Component::ParentDir {
                resolved.pop();
                continue;
            }
            resolved.push(component);
            let Some(target) = self.link_target(&resolved)? else { continue };
            *links_left =
                links_left.checked_sub(1).ok_or(io::Error::other("too many symbolic links"))?;
            resolved.pop();
            resolved = self.resolve(&resolved.join(target), links_left)?;
        }
        Ok(resolved)
    }

    fn link_target(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        if !path.starts_with(&self.root) {
            return Ok(fs::read_link(path).ok());
        }
        match self.entries.get(path) {
            Some(entry) if entry.kind == Kind::SymbolicLink => Ok(Some(self.text(entry)?.into())),
            Some(entry) if entry.kind == Kind::Submodule => Err(io::Error::other(format!(
                "the submodule lacks its commit {}; run `git submodule update --init`, and fetch there",
                entry.object
            ))),
            _ => Ok(None),
        }
    }
}

impl Files for Revision {
    fn read(&self, path: &Path) -> io::Result<String> {
        let path = self.0.resolve(path, &mut { MOST_SYMBOLIC_LINKS })?;
        if self.leaves_out(&path) {
            return Inputs::default().read(&path);
        }
        self.0.text(self.0.entries.get(&path).ok_or(io::ErrorKind::NotFound)?)
    }

    fn identify(&self, path: &Path) -> PathBuf {
        self.0.resolve(path, &mut { MOST_SYMBOLIC_LINKS }).unwrap_or_else(|_| path.to_owned())
    }
}
