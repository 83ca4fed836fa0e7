//! The Rust API, as a program that sweeps and inspects designs would use it.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};

use topoc::{Compiler, Declaration, DeviceRole, Files};

#[test]
fn one_declaration_compiles_on_many_threads() {
    let superpod = &Declaration::preset("std/clusters/superpod-h100").unwrap();
    // NVIDIA's table of leaves and spines.
    std::thread::scope(|scope| {
        for (nodes, switches) in [("31", 8 + 4), ("63", 16 + 8), ("95", 24 + 16), ("127", 32 + 16)]
        {
            scope.spawn(move || {
                let design = superpod.compile(&[("nodes", nodes)]).unwrap();
                assert_eq!(design.summary().unwrap().fabrics[0].switches, switches);
                assert_eq!(design.parameters()[0].name(), "nodes");
                assert_eq!(design.parameters()[0].value(), nodes);
            });
        }
    });
}

struct Library(Arc<Mutex<&'static str>>);

impl Files for Library {
    fn read(&self, _: &Path) -> io::Result<String> {
        Ok(self.0.lock().unwrap().to_string())
    }
}

#[test]
fn compiling_again_follows_the_files_and_points_at_the_right_lines() {
    let text = "use \"./site.kdl\"\nparam n 1\nparam down 4
        cluster c { hosts s count=n; fabric f clos { tier leaf down=down; }; }";
    let site = Arc::new(Mutex::new("system s { nics count=1 speed=\"1G\"; }"));
    let declaration =
        Declaration::parse("lab.kdl", text).unwrap().files(Library(site.clone()), vec![]);
    let links = |settings| {
        declaration.compile(settings).map(|design| design.summary().unwrap().fabrics[0].links)
    };
    assert_eq!(links(&[("n", "2")]).unwrap(), 2);
    let error = links(&[("n", "9"), ("down", "8")]).unwrap_err().to_string();
    assert!(error.contains("lab.kdl:4") && error.contains("--set n=9"), "{error}");
    *site.lock().unwrap() = "system s { nics count=3 speed=\"1G\"; }";
    assert_eq!(links(&[]).unwrap(), 3);

    let report = Declaration::parse("lab.kdl", "cluster c {").err().unwrap();
    assert_eq!(report.codes().collect::<Vec<_>>(), ["syntax::structure"]);
}

#[test]
fn a_topology_gives_devices_cables_names_and_faults() {
    let text = include_str!("fixtures/language-v1-clos.kdl");
    let design = Compiler::new().compile("hall.kdl", text).unwrap();
    assert_eq!(
        design.topologies().map(|topology| topology.name()).collect::<Vec<_>>(),
        ["compute", "storage"]
    );
    let compute = design.topology("compute").unwrap();
    let count = |role| compute.devices().filter(|&id| compute.role(id) == role).count();
    let roles = [
        DeviceRole::Accelerator,
        DeviceRole::ScaleUpSwitch,
        DeviceRole::Switch,
        DeviceRole::Standby,
    ];
    assert_eq!(roles.map(count), [30 * 4, 15 * 2, 32 + 8 + 4, 2 * 4]);
    assert_eq!(compute.scale_up_links().map(|link| link.count).sum::<u32>(), 120 * 3);
    for device in compute.devices().filter(|&id| compute.role(id) != DeviceRole::Standby) {
        for name in [compute.default_name(device), compute.device_name(device)] {
            assert_eq!(compute.device_named(&name), Some(device), "{name}");
        }
    }

    let core = compute.device_named("core01").unwrap();
    assert_eq!(
        (compute.default_name(core).as_str(), compute.tier(core)),
        ("compute-core-p0-b0-0", Some(2))
    );
    let slowed = compute.cables().filter(|cable| cable.ends[1].device == core);
    let rates =
        slowed.map(|cable| compute.rate_after_faults(&cable).unwrap().gigabits_per_second());
    assert_eq!(rates.collect::<Vec<_>>(), [100.0; 8]);
    // An eighth of the 128 cables into the spines.
    assert_eq!(
        compute.cables().filter(|cable| compute.rate_after_faults(cable).is_none()).count(),
        16
    );
    let first = compute.cables().next().unwrap().ends[0];
    assert_eq!(
        [compute.host_name(first.device).unwrap(), compute.port_name(first)],
        ["gpu01", "mlx5_0/1"]
    );
}

#[test]
fn a_build_holds_every_file_of_its_outputs() {
    let design =
        Compiler::new().compile("graph.kdl", include_str!("../examples/graph.kdl")).unwrap();
    let names = |outputs: &[&str], options: &[(&str, &str)]| {
        let build = design.build(outputs, options)?;
        Ok::<_, topoc::Report>(
            build.files().iter().map(|file| file.name().to_owned()).collect::<Vec<_>>(),
        )
    };
    assert_eq!(
        names(&["simai", "dot"], &[]).unwrap(),
        ["simai-topology.txt", "simai-rates.conf", "topology.dot"]
    );
    assert_eq!(names(&["slurm-topology"], &[("format", "yaml")]).unwrap(), ["topology.yaml"]);
    assert_eq!(
        names(&["astra-analytical"], &[]).unwrap_err().codes().next(),
        Some("emit::unsupported")
    );
    assert!(design.build(&[], &[]).unwrap().notes().codes().any(|code| code == "emit::skipped"));
}

/// The library starts no thread of its own, so it runs on whatever stack its caller has.
#[test]
fn the_deepest_input_fits_the_smallest_usual_stack() {
    let inputs = [
        ("a {".repeat(32) + &"}".repeat(32), Some("schema::unknown-node")),
        ("a {".repeat(5000), Some("limit::nesting")),
        ("}\n".repeat(50_000), Some("syntax::structure")),
        (format!("/*{}*/", "*/ /*/".repeat(20_000)), Some("syntax::structure")),
        ("/-a {".repeat(32) + &"}".repeat(32), None),
        (format!("let a \"{}1{}\"", "(".repeat(32), ")".repeat(32)), None),
        ("a 1 (\n".repeat(20_000), Some("syntax::quotes")),
    ];
    let thread = std::thread::Builder::new().stack_size(1 << 20).spawn(move || {
        for (text, first_error) in inputs {
            let report = Compiler::new().compile("deep.kdl", &text).err();
            let found = report.as_ref().and_then(|report| report.codes().next());
            assert_eq!(found, first_error, "{text:.40}");
        }
    });
    thread.unwrap().join().unwrap();
}
