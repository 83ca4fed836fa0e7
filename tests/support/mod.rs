//! Runs the `topoc` binary in a directory of its own.

// Each suite uses a part of this.
#![allow(dead_code)]

pub mod analytical;
pub mod damage;
pub mod each_cable;
pub mod editor;
pub mod hosts;
pub mod link_list;
pub mod logs;
pub mod manual;
pub mod nccl;
pub mod paths;
pub mod planted;
pub mod random;
pub mod results;
pub mod rows;
pub mod simgrid;
pub mod wiring;

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use self::link_list::LinkList;
pub use self::paths::repository;

pub const TOPOC: &str = env!("CARGO_BIN_EXE_topoc");

pub fn example(name: &str) -> String {
    fs::read_to_string(repository(&format!("examples/{name}.kdl"))).unwrap()
}

/// Through the library. The text must have no error.
pub fn compile(declaration: &str) -> topoc::Design {
    topoc::Compiler::new()
        .compile("cluster.kdl", declaration)
        .unwrap_or_else(|report| panic!("{report}"))
}

pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A sandbox whose `cluster.kdl` holds `declaration`.
    pub fn with(declaration: &str) -> Self {
        let sandbox = Self::new();
        sandbox.write("cluster.kdl", declaration);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn read_json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// The names in a directory, sorted.
    pub fn list(&self, directory: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(directory)).into_iter().flatten();
        let mut names: Vec<_> =
            entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env("NO_COLOR", "1").env_remove("TOPOC_PATH");
        command
    }

    /// Runs topoc with the words of `arguments`.
    pub fn topoc(&self, arguments: &str) -> Run {
        Run::of(self.command(TOPOC).args(arguments.split_whitespace()))
    }

    /// What `show` says of `cluster.kdl`.
    #[track_caller]
    pub fn summary(&self) -> Value {
        self.topoc("show --format json").ok().json()
    }

    /// The summary of the first fabric.
    #[track_caller]
    pub fn fabric(&self) -> Value {
        self.summary()["fabrics"][0].take()
    }

    #[track_caller]
    pub fn simai_list(&self) -> LinkList {
        LinkList::simai(&self.topoc("build --emit simai -o -").ok().stdout)
    }

    #[track_caller]
    pub fn ns3_list(&self) -> LinkList {
        LinkList::ns3(&self.topoc("build --emit astra-ns3 -o -").ok().stdout)
    }

    /// Runs a shell script that has `topoc` on its path.
    pub fn shell(&self, script: &str) -> Run {
        let directory = Path::new(TOPOC).parent().unwrap().display();
        let path = format!("{directory}:{}", std::env::var("PATH").unwrap());
        Run::of(self.command("bash").env("PATH", path).args(["-euo", "pipefail", "-c", script]))
    }
}

#[derive(Debug)]
pub struct Run {
    /// For the message of a failed assertion.
    pub command: String,
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1000}\n{:.4000}\n{:.4000}", self.command, self.stdout, self.stderr)
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            command: format!("{command:?}"),
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self}");
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Asserts that the result, on stdout, holds `text`.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} on stdout of {self}");
        self
    }

    /// Asserts that the diagnostics, on stderr, hold `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} on stderr of {self}");
        self
    }

    /// For a case that may give a result or a diagnostic.
    #[track_caller]
    pub fn mentions(self, text: &str) -> Self {
        let found = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(found, "no {text:?} from {self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
