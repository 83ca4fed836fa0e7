//! A compiler for AI and HPC cluster topologies.
//!
//! [`Compiler`] turns a declaration into a checked [`Design`], which gives its [`Summary`], the
//! [`Topology`] of each fabric, and the files of any output of `topoc build`. The library takes text
//! and writers: it opens no file and starts no thread. With `default-features = false` it builds
//! without the command line, for WebAssembly too.
//!
//! ```
//! let text = r#"
//!     param nodes 4
//!     accelerator h100 simai=H100
//!     system hgx {
//!         accelerators h100 count=8
//!         scale-up switched speed="2880Gbps" latency="25ns"
//!         nics count=8 speed="400Gbps"
//!     }
//!     cluster pod {
//!         hosts hgx count=nodes
//!         fabric backend clos latency="500ns" { rails 8; tier leaf down=64; tier spine count=1; }
//!     }
//! "#;
//! let design = topoc::Compiler::new().set("nodes", "1").compile("pod.kdl", text)?;
//! let build = design.build(&["simai"], &[])?;
//! assert_eq!(build.files()[0].name(), "simai-topology.txt");
//! assert!(build.files()[0].to_bytes().starts_with(b"18 8 1 9 24 H100\n"));
//!
//! let backend = design.topology("backend").unwrap();
//! let cable = backend.cables().next().unwrap();
//! let names = cable.ends.map(|end| backend.device_name(end.device));
//! assert_eq!(names, ["host0-acc0", "backend-leaf-p0-b0-s0-r0"]);
//!
//! // For a sweep, parse once and compile many times, from any thread.
//! let declaration = topoc::Declaration::parse("pod.kdl", text)?;
//! for (nodes, switches) in [("64", 8 + 1), ("65", 16 + 1)] {
//!     let summary = declaration.compile(&[("nodes", nodes)])?.summary().unwrap();
//!     assert_eq!(summary.fabrics[0].switches, switches);
//! }
//! # Ok::<(), topoc::Report>(())
//! ```

#[cfg(feature = "cli")]
mod cli;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::{Inputs, main as command_line};
pub use topoc_core::{
    AfterFaults, Axis, Build, Cable, CableId, Compiler, Declaration, Design, DeviceId, DeviceRole,
    FabricSummary, File, Files, FinalSize, OrderedPart, Outage, Parameter, Parts, Paths,
    PodFabricSummary, PodSummary, Port, PortId, Rate, Report, ScaleUpLink, Summary, SweepRequest,
    TierAfterFaults, TierSummary, Topology, Verdict, VerdictRequest, estimate, format,
};
