//! A program written against the Rust API of release 1. Never edit it: it must keep compiling.

use std::cell::Cell;
use std::error::Error;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use topoc::{Compiler, Design, Files, Report};

/// Neither `Send` nor `Sync`, which release 1 did not ask of it.
struct Library {
    reads: Rc<Cell<u32>>,
}

impl Files for Library {
    fn read(&self, path: &Path) -> io::Result<String> {
        self.reads.set(self.reads.get() + 1);
        match path.to_str() {
            Some("lib/site.kdl") => Ok("system node { nics count=1 speed=\"1Gbps\"; }".to_owned()),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn identify(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }
}

const CLUSTER: &str = r#"
    use "site"
    param nodes 2
    cluster lab { hosts node count=nodes; fabric net clos latency="1us" { tier leaf down=8; }; }
"#;

fn is_shareable<T: Send + Sync>(_: &T) {}

#[test]
fn compiling_and_emitting() -> Result<(), Box<dyn Error>> {
    let reads = Rc::new(Cell::new(0));
    let library = Library { reads: reads.clone() };
    let compiler = Compiler::default().set("nodes", "3").files(library, vec!["lib".into()]);
    let design: Design = compiler.compile("lab.kdl", CLUSTER)?;
    is_shareable(&design);
    assert_eq!((reads.get(), design.warnings().codes().count()), (1, 0));

    let mut file = Vec::new();
    let notes: Report = design.emit("astra-ns3", &[("fabric", "net")], &mut file)?;
    // Three hosts and a switch, of which one is a switch, with three links.
    assert!(file.starts_with(b"4 1 3\n"));
    assert!(notes.clone().codes().all(|code| code.starts_with("emit::")));
    let refusal = design.emit("no-such-output", &[], &mut io::sink()).unwrap_err();
    assert_eq!(refusal.codes().collect::<Vec<_>>(), ["emit::unknown"]);
    Ok(())
}

#[test]
fn reports_and_verifying() {
    let report = Compiler::new().compile("lab.kdl", CLUSTER).err().unwrap();
    is_shareable(&report);
    assert!(report.to_json().contains("\"code\":\"import::missing\""));
    assert!(report.to_string().contains("lab.kdl:2") && format!("{report:?}").contains("site"));

    let snapshot = include_str!("fixtures/snapshot-v1.json");
    let host = |cores: u32| {
        let text = format!("system node {{ cpu cores={cores}; }}");
        Compiler::new().compile("host.kdl", &text).unwrap().verify(snapshot)
    };
    assert!(host(4).is_ok());
    assert!(host(8).unwrap_err().codes().any(|code| code == "verify::cpu"));
    let _: fn() -> std::process::ExitCode = topoc::command_line;
}
