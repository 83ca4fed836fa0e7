//! System tables.

use crate::support::Sandbox;

#[test]
fn names_count_cores_on_some_generations_and_chips_on_others() {
    for (name, chips, hosts) in [
        ("v4-2048", 1024, 256),
        ("v5litepod-64", 64, 16),
        ("v5p-128", 64, 16),
        ("v5litepod-8", 8, 2),
    ] {
        let row = Sandbox::new().topoc(&format!("systems {name} --format json")).ok().json();
        assert_eq!(
            [&row["chips"], &row["hosts"], &row["chips_per_host"]],
            [chips, hosts, 4],
            "{name}"
        );
    }
}

#[test]
fn rows_are_filtered_and_a_near_miss_gets_a_suggestion() {
    let rows = |arguments: &str| {
        let table = Sandbox::new().topoc(&format!("systems {arguments} --format json")).ok().json();
        table["systems"].as_array().unwrap().len()
    };
    assert_eq!(
        [rows("std/xpk-0.14"), rows(""), rows("--kind cpu"), rows("--filter v6e --chips 8")],
        [468, 2057, 23, 2]
    );
    Sandbox::new()
        .topoc("systems std/xpk-0.14 v5litpod-16")
        .exits(1)
        .says("did you mean `v5litepod-16`");
}

#[test]
fn one_shape_can_exist_on_two_machines_but_not_under_one_name() {
    let declare = |name: &str| {
        Sandbox::with(&format!(
            r#"use "std/tpu"
            system big {{ accelerators tpu-v6e count=8; slices {{ shapes "2x4"; }}
                gke name={name} accelerator=tpu-v6e-slice machine-type=ct6e-standard-8t; }}"#
        ))
    };
    let hosts = |name: &str| {
        declare("v6e-8t").topoc(&format!("systems {name} --format json")).ok().json()["hosts"]
            .take()
    };
    assert_eq!([hosts("v6e-8t-2x4"), hosts("v6e-2x4")], [1, 2]);
    declare("v6e").topoc("check").exits(1).says("catalog::duplicate");
}

#[test]
fn a_preferred_shape_gets_the_alias_whatever_the_order() {
    for shapes in [r#""4x4x64" "4x8x32" "8x8x16""#, r#""8x8x16" "4x4x64" "4x8x32""#] {
        let text = format!(
            "accelerator t kind=tpu cores=2\nsystem v {{ accelerators t count=4; slices {{ shapes {shapes}; PREFER }}; }}"
        );
        Sandbox::with(&text.replace("PREFER", "")).topoc("check").exits(1).says("catalog::alias");
        let sandbox = Sandbox::with(&text.replace("PREFER", "prefer \"4x8x32\""));
        assert_eq!(sandbox.topoc("systems v-2048 --format json").ok().json()["topology"], "4x8x32");
    }
}

#[test]
fn a_name_stays_text_in_a_table() {
    let sandbox = Sandbox::with(r#"system "=1+1, \"a\" | <b>""#);
    sandbox.topoc("build --emit systems-csv -o -").ok().prints(r#""'=1+1, ""a"" | <b>","#);
    sandbox
        .topoc("build -o - --emit systems-markdown")
        .ok()
        .prints(r#"| =1+1, "a" \| &lt;b> | CPU |"#);
    sandbox.topoc("build --emit xpk-json").exits(1).says("xpk drives only GKE");
}

#[test]
fn a_stated_order_of_cubes_settles_the_aliases_that_prefer_leaves() {
    let sandbox = Sandbox::with(
        r#"accelerator t kind=tpu cores=2
        system v { accelerators t count=4; slices { cubes "4x4x4" max=140 order=ascending; prefer "4x8x8"; }; }"#,
    );
    let shape = |name: &str| {
        sandbox.topoc(&format!("systems {name} --format json")).ok().json()["topology"].take()
    };
    assert_eq!([shape("v-512"), shape("v-768")], ["4x8x8", "4x4x24"]);
}
