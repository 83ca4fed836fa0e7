//! Cabling faults to plant in a 256-GPU pod, and the findings that each must give.

use serde_json::Value;

use super::Sandbox;
use super::wiring::{Wiring, socket};

/// 32 hosts in two blocks. Ports 1-16 of a leaf go down, and 17-32 up, four to each spine.
pub const POD: &str = r#"
    param ports 1
    param planes 1
    accelerator h100
    switch qm ports=80 speed="200Gbps"
    system hgx {
        accelerators h100 count=8
        scale-up switched speed="3600Gbps"
        nics count=8 ports=ports speed="200Gbps"
    }
    cluster pod {
        hosts hgx names="gpu[01-32]"
        fabric ib clos {
            rails 8
            planes planes
            tier leaf switch=qm down=16
            tier spine switch=qm count=4 links="4 / (ports / planes)"
        }
    }"#;

pub const SINGLE: &str = "";
pub const DUAL_TOR: &str = "--set ports=2";
pub const DUAL_PLANE: &str = "--set ports=2 --set planes=2";

pub const LEAF: &str = "ib-leaf-p0-b0-s0-r0";

pub struct Planted {
    pub settings: &'static str,
    pub plant: fn(&mut Wiring),
    /// The status and code of each finding.
    pub expected: &'static [&'static str],
}

const fn case(
    settings: &'static str,
    expected: &'static [&'static str],
    plant: fn(&mut Wiring),
) -> Planted {
    Planted { settings, plant, expected }
}

fn replug(wiring: &mut Wiring, lower: (&str, u32), switch: &str) {
    wiring.at(lower.0, lower.1).ends[1] = socket(switch, 70);
}

pub const CASES: &[Planted] = &[
    case(SINGLE, &[], |_| ()),
    case(DUAL_TOR, &[], |_| ()),
    case(DUAL_PLANE, &[], |_| ()),
    case(SINGLE, &["fail missing"], |w| w.unplug("gpu07 mlx5_3")),
    case(SINGLE, &["fail missing"], |w| w.pull(LEAF, 20)),
    case(SINGLE, &["fail missing"], |w| w.unplug("gpu07")),
    case(SINGLE, &["fail missing"], |w| w.unplug("ib-spine-p0-b0-2")),
    case(SINGLE, &["fail missing"], |w| w.unplug(LEAF)),
    case(SINGLE, &["fail extra"], |w| w.add(socket(LEAF, 70), socket("ib-spine-p0-b0-1", 70))),
    case(SINGLE, &["fail extra"], |w| w.add(socket("ufm1 mlx5_0", 1), socket(LEAF, 70))),
    case(SINGLE, &["fail slow"], |w| w.at("gpu20 mlx5_5", 1).speed = "4xEDR"),
    case(SINGLE, &["fail slow"], |w| w.at(LEAF, 30).speed = "1xHDR"),
    case(SINGLE, &["fail swapped"], |w| w.swap(("gpu03 mlx5_1", 1), ("gpu03 mlx5_2", 1))),
    case(SINGLE, &["fail swapped"], |w| w.swap(("gpu03 mlx5_1", 1), ("gpu30 mlx5_1", 1))),
    case(SINGLE, &["fail swapped"], |w| w.swap((LEAF, 17), ("ib-leaf-p0-b1-s0-r4", 32))),
    case(SINGLE, &["fail wrong-rail"], |w| replug(w, ("gpu03 mlx5_1", 1), LEAF)),
    case(SINGLE, &["fail wrong-device"], |w| replug(w, ("gpu30 mlx5_0", 1), LEAF)),
    case(SINGLE, &["fail wrong-device"], |w| replug(w, (LEAF, 17), "ib-spine-p0-b0-3")),
    case(SINGLE, &["warning other-port"], |w| replug(w, ("gpu03 mlx5_0", 1), LEAF)),
    case(SINGLE, &["warning other-port"], |w| w.swap(("gpu03 mlx5_1", 1), ("gpu04 mlx5_1", 1))),
    case(DUAL_TOR, &["fail same-tor"], |w| replug(w, ("gpu03 mlx5_1", 1), LEAF)),
    case(DUAL_PLANE, &["fail same-tor"], |w| replug(w, ("gpu03 mlx5_1", 1), LEAF)),
    case(DUAL_PLANE, &["fail wrong-plane"], |w| replug(w, ("gpu03 mlx5_3", 1), LEAF)),
    case(DUAL_PLANE, &["fail joins-planes"], |w| replug(w, (LEAF, 17), "ib-spine-p1-b0-0")),
    case(DUAL_PLANE, &["fail joins-planes"], |w| {
        w.add(socket("ib-spine-p0-b0-0", 70), socket("ib-spine-p1-b0-0", 70));
    }),
    case(DUAL_PLANE, &["fail no-dump"], |w| w.0.retain(|wire| wire.plane == 1)),
];

pub fn planned_wiring(sandbox: &Sandbox, settings: &str) -> Wiring {
    Wiring::from_plan(&sandbox.topoc(&format!("build --emit cables -o - {settings}")).ok().stdout)
}

/// A sandbox that declares `POD`, and its wiring without a fault.
pub fn pod() -> (Sandbox, Wiring) {
    let sandbox = Sandbox::with(POD);
    let wiring = planned_wiring(&sandbox, SINGLE);
    (sandbox, wiring)
}

/// A draft of `import cabling` without its `accept` nodes.
pub fn rules_of(draft: &str) -> &str {
    draft.split("// What departs").next().unwrap()
}

pub fn findings(verdict: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().replace("cabling::", "");
    let findings = verdict["findings"].as_array().unwrap().iter();
    findings
        .map(|finding| format!("{} {}", text(&finding["status"]), text(&finding["code"])))
        .collect()
}

/// Checks `wiring` with a dump for each of its pieces, which `discover` makes.
pub fn verdict(
    sandbox: &Sandbox,
    wiring: &Wiring,
    arguments: &str,
    discover: impl Fn(&Wiring) -> String,
) -> Value {
    let mut command = format!("verify --format json {arguments} --cabling");
    for (nth, piece) in wiring.pieces().iter().enumerate() {
        sandbox.write(&format!("{nth}.dump"), discover(piece));
        command += &format!(" {nth}.dump");
    }
    let run = sandbox.topoc(&command);
    let verdict = run.json();
    run.exits(if verdict["ok"] == true { 0 } else { 1 });
    let count = |key: &str| verdict["cables"][key].as_u64().unwrap();
    assert_eq!(count("right") + count("wrong") + count("unknown"), count("planned"), "{verdict:#}");
    verdict
}

/// Plants each fault, under the planned names of the switches and under others.
pub fn find_each(discover: impl Fn(&Sandbox, &Wiring) -> String) {
    let sandbox = Sandbox::with(POD);
    for (nth, Planted { settings, plant, expected }) in CASES.iter().enumerate() {
        let mut wiring = planned_wiring(&sandbox, settings);
        plant(&mut wiring);
        for names in ["planned", "other"] {
            let verdict = verdict(&sandbox, &wiring, settings, |piece| discover(&sandbox, piece));
            assert_eq!(findings(&verdict), *expected, "case {nth}, {names} names: {verdict:#}");
            assert_eq!(verdict["ok"], !expected.iter().any(|code| code.starts_with("fail")));
            wiring.rename_switches(nth as u64);
        }
    }
}
