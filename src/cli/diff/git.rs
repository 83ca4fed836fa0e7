//! Asks the `git` command about a repository. None of these commands writes to it.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use topoc_core::api::limits;

pub struct Repository {
    /// The top of its work tree, without symbolic links.
    pub root: PathBuf,
    /// `git cat-file`, which is started for the first file that is read.
    reader: Option<(Child, BufReader<ChildStdout>)>,
    /// What `git check-ignore` has said of each file that it was asked about.
    ignored: HashMap<PathBuf, bool>,
}

pub struct TreeEntry {
    /// From the root.
    pub path: PathBuf,
    pub kind: Kind,
    pub object: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    SymbolicLink,
    Submodule,
}

fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    // A hook has these set for its own repository and folder.
    for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        command.env_remove(variable);
    }
    command.arg("-C").arg(folder).stdin(Stdio::null());
    command
}

/// An error has git's own words.
fn output(folder: &Path, arguments: &[&str]) -> io::Result<String> {
    let output = git(folder).args(arguments).output()?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        let first = complaint.lines().next().unwrap_or_default();
        return Err(io::Error::other(first.trim_start_matches("fatal: ").to_owned()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

impl Repository {
    pub fn around(folder: &Path) -> io::Result<Self> {
        let root = output(folder, &["rev-parse", "--show-toplevel"])?;
        Ok(Self::at(Path::new(root.trim_end_matches('\n')).canonicalize()?))
    }

    pub fn at(root: PathBuf) -> Self {
        Self { root, reader: None, ignored: HashMap::new() }
    }

    pub fn commit(&self, revision: &str) -> Option<String> {
        let object_of = |name: &str| {
            let arguments = ["rev-parse", "--verify", "--quiet", "--end-of-options", name];
            Some(output(&self.root, &arguments).ok()?.trim().to_owned())
        };
        // In two steps, since a revision such as `:/text` would take in the suffix.
        object_of(&format!("{}^{{commit}}", object_of(revision)?))
    }

    pub fn tree(&self, commit: &str) -> io::Result<Vec<TreeEntry>> {
        let listing = output(&self.root, &["ls-tree", "-r", "-z", "--full-tree", commit])?;
        let entry = |line: &str| {
            let (fields, path) = line.split_once('\t')?;
            let kind = match fields.split(' ').next()? {
                "120000" => Kind::SymbolicLink,
                "160000" => Kind::Submodule,
                _ => Kind::File,
            };
            Some(TreeEntry { path: path.into(), kind, object: fields.rsplit(' ').next()?.into() })
        };
        Ok(listing.split('\0').filter_map(entry).collect())
    }

    /// From the root: the files that are tracked, and the others that are not ignored.
    pub fn work_tree(&self) -> io::Result<Vec<PathBuf>> {
        let arguments = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        Ok(output(&self.root, &arguments)?.split_terminator('\0').map(PathBuf::from).collect())
    }

    /// From the root: the files that a sparse checkout leaves out.
    pub fn left_out(&self) -> io::Result<Vec<PathBuf>> {
        let listing = output(&self.root, &["ls-files", "-z", "-t"])?;
        let skipped = listing.split('\0').filter_map(|line| line.strip_prefix("S "));
        Ok(skipped.map(PathBuf::from).filter(|path| !self.root.join(path).exists()).collect())
    }

    pub fn ignores(&mut self, path: &Path) -> bool {
        *self.ignored.entry(path.to_owned()).or_insert_with(|| {
            let answer = git(&self.root).args(["check-ignore", "--quiet", "--"]).arg(path).output();
            answer.is_ok_and(|answer| answer.status.success())
        })
    }

    /// Stops one byte past the limit of a declaration, as reading from the disk does.
    pub fn text(&mut self, object: &str) -> io::Result<String> {
        if self.reader.is_none() {
            let mut command = git(&self.root);
            command.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped());
            let mut child = command.spawn()?;
            self.reader = child.stdout.take().map(|answers| (child, BufReader::new(answers)));
        }
        let Some((Child { stdin: Some(questions), .. }, answers)) = &mut self.reader else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        writeln!(questions, "{object}")?;
        let mut header = String::new();
        answers.read_line(&mut header)?;
        let Some(Ok(size)) = header.split_whitespace().nth(2).map(str::parse::<u64>) else {
            return Err(io::Error::other(format!("git lacks the object {object}")));
        };
        // A line feed follows the content.
        let mut rest = answers.take(size + 1);
        let text = io::read_to_string((&mut rest).take(size.min(limits::SOURCE_BYTES as u64 + 1)));
        io::copy(&mut rest, &mut io::sink())?;
        text
    }
}

impl Drop for Repository {
    fn drop(&mut self) {
        if let Some((mut child, answers)) = self.reader.take() {
            drop(answers);
            _ = child.wait();
        }
    }
}
