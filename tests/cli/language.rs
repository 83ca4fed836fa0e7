//! Parameters, libraries and the forms in which people save files.

use crate::support::{Run, Sandbox, TOPOC, example};

const HOST: &str = r#"accelerator a simai=H100
system s { accelerators a count=2; scale-up switched speed="1Tbps"; nics count=2 speed="400Gbps"; }"#;

#[test]
fn order_does_not_matter_and_settings_keep_their_type() {
    let sandbox = Sandbox::with(&format!(
        r#"cluster "${{site}}-${{hosts}}" {{
            hosts s count=hosts
            fabric f clos {{ tier leaf down=4 speed=rate; tier spine count=2 when=deep; }}
            require "f.leaf.links == gpus && (!deep || f.spine.switches == 2)"
        }}
        let hosts "gpus / 2"
        param deep "${{gpus > 4}}"
        param gpus 4; param rate "100Gbps"; param site lab
        {HOST}"#
    ));
    assert_eq!(sandbox.summary()["cluster"], "lab-2");
    let summary = sandbox
        .topoc("show --format json --set gpus=8 --set rate=25GB/s --set site=007")
        .ok()
        .json();
    assert_eq!(summary["cluster"], "007-4");
    assert_eq!(summary["fabrics"][0]["tiers"][1]["speeds_gbps"][0], 200);
}

#[test]
fn libraries_are_found_beside_the_file_and_on_the_search_path() {
    let pod = "use \"./host.kdl\"\nparam n 1\ncluster c { hosts s count=n; fabric f clos { tier t down=64; }; }";
    let sandbox = Sandbox::with("param n 3\nuse pod n=\"n * 2\"\nuse \"./lib/host.kdl\"");
    sandbox.write("lib/pod.kdl", pod).write("lib/host.kdl", HOST);
    sandbox.topoc("check").exits(1).says("import::missing");
    assert_eq!(sandbox.topoc("show -I lib --format json --set n=4").ok().json()["hosts"], 8);
    Run::of(sandbox.command(TOPOC).env("TOPOC_PATH", "none:lib").arg("show"))
        .ok()
        .prints("6 hosts");
}

#[test]
fn imports_that_clash_show_both_places() {
    let sandbox = Sandbox::with("use \"./a.kdl\"\nuse \"./b.kdl\"");
    sandbox.write("a.kdl", "use \"./b.kdl\" n=2").write("b.kdl", "param n 1");
    sandbox.topoc("check").exits(1).says("import::conflict").says("a.kdl:1").says("cluster.kdl:2");
    sandbox.write("b.kdl", "param n 1; use \"./cluster.kdl\"");
    sandbox.topoc("check").exits(1).says("import::cycle");
    sandbox.write("a.kdl", HOST).write("b.kdl", "accelerator a");
    sandbox.topoc("check").exits(1).says("name::duplicate").says("a.kdl:1").says("b.kdl:1");
}

#[test]
fn extends_replaces_children_and_a_user_shadows_a_preset() {
    let sandbox = Sandbox::with(&format!(
        r#"{HOST}
        use "std/switches"
        switch qm9700 ports=10 speed="400Gbps"
        system mine extends=s {{ nics count=4 speed="100Gbps"; nics storage count=1 speed="1Gbps"; }}
        cluster c {{ hosts mine count=2; fabric f clos {{ tier leaf switch=qm9700; }}; }}"#
    ));
    let summary = sandbox.summary();
    let leaf = &summary["fabrics"][0]["tiers"][0];
    assert_eq!([&summary["accelerators"], &leaf["links"], &leaf["ports_free"]], [4, 8, 2]);
}

#[test]
fn a_file_gives_the_same_result_however_it_was_saved() {
    let clean = example("starter");
    let build = |text: &str| Sandbox::with(text).topoc("build --emit simai -o -").ok().stdout;
    let expected = build(&clean);
    for saved in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        clean.replace("    ", "\t").replace('\n', " \n\n"),
        clean.trim_end().replace("count=8", "count = 8"),
        clean.replace("rails 8", "/-rails 4Gbps; /-\n tier x { a; /-b; }\n rails 8"),
        clean.replace("400Gbps", "50 GB/s").replace("500ns", "0.5µs"),
        clean.replace(" down=32", " \\\r\n down=32 /-count=3 /* a /* nested */ note */"),
    ] {
        assert!(build(&saved) == expected, "{saved}");
    }
}

#[test]
fn a_library_that_needs_a_later_release_gives_that_error_alone() {
    let sandbox = Sandbox::with("use \"./lib\"\nnovel 1\nlet speed 400Gbps");
    let [major, minor] = [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR")];
    for later in ["99".to_owned(), format!("{major}.{minor}.99"), format!("{major}.1{minor}")] {
        sandbox.write("lib.kdl", format!("newer thing\ntopoc 1 minimum=\"{later}\""));
        let run =
            sandbox.topoc("check").exits(1).says(&format!("lib.kdl needs topoc {later} or later"));
        assert_eq!(run.stderr.matches("error[").count(), 1, "{run}");
    }
    for known in ["0.1", "\"0.3\"", concat!("\"", env!("CARGO_PKG_VERSION"), "\"")] {
        Sandbox::with(&format!("topoc 1 minimum={known}")).topoc("check").ok();
    }
    Sandbox::with("topoc 1 minimum=latest").topoc("check").exits(1).says("no release of topoc");
}

#[test]
fn valid_kdl_is_read_or_the_error_names_the_subset() {
    let value = |text: &str| {
        let sandbox = Sandbox::with(&format!("{text}\nuse \"std/clusters/fat-tree\" k=4"));
        sandbox.topoc("fmt").ok();
        sandbox.summary()["parameters"]["a"].take()
    };
    for text in [
        r#"param a "new"/-"old""#,
        r#"param a new/-old"#,
        r#"param a/-doc = "x" new"#,
        "param a /-\n    old new",
        r#"param a "new"/-{ x; }"#,
    ] {
        assert_eq!(value(text), "new", "{text}");
    }
    assert_eq!(value("param a 0x1_0"), "16");
    for text in ["param a (u8)1", "(t)param a 1", "param a why?", "param a #null"] {
        Sandbox::with(text).topoc("check").exits(1).says("subset of KDL");
    }
    Sandbox::with("param a doc=/-x y").topoc("check").exits(1).says("splits a property");
}
