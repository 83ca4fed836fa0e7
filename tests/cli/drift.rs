//! `diff` of two dumps. That of two snapshots is in `live/drift.rs`.

use crate::support::Sandbox;
use crate::support::planted::{DUAL_PLANE, POD, planned_wiring, pod};
use crate::support::wiring::socket;

fn changes(sandbox: &Sandbox, arguments: &str) -> Vec<String> {
    let drift = sandbox.topoc(&format!("diff --format json {arguments}")).ok().json();
    let row = |change: &serde_json::Value| {
        ["kind", "subject", "old", "new"].map(|key| change[key].as_str().unwrap_or("-")).join(" | ")
    };
    drift["changes"].as_array().unwrap().iter().map(row).collect()
}

/// With a GUID for each name, as real hardware keeps its own.
fn with_lasting_guids(ports_file: &str) -> String {
    let guid = |name: &str| {
        format!(
            "0x{:016x}",
            name.bytes().fold(7u64, |hash, byte| hash.wrapping_mul(131) + u64::from(byte))
        )
    };
    let line = |line: &str| {
        let mut names = line.split('\'').skip(1).step_by(2);
        line.split(' ').map(|word| if word.starts_with("0x") { guid(names.next().unwrap()) } else { word.to_owned() } + " ").collect::<String>() + "\n"
    };
    ports_file.lines().map(line).collect()
}

#[test]
fn each_change_is_one_row_and_the_worst_come_first() {
    let (sandbox, mut wiring) = pod();
    sandbox.write("old", with_lasting_guids(&wiring.ports_file()));
    sandbox.topoc("diff old old --exit-code").ok().prints("nothing changed");
    wiring.unplug("ib-spine-p0-b0-2");
    wiring.unplug("gpu09");
    wiring.unplug("gpu07 mlx5_3");
    wiring.swap(("gpu03 mlx5_1", 1), ("gpu05 mlx5_2", 1));
    wiring.at("gpu20 mlx5_5", 1).speed = "4xEDR";
    wiring.add(socket("ufm1 mlx5_0", 1), socket("ib-spine-p0-b0-1", 70));
    let new = with_lasting_guids(&wiring.ports_file().replace("gpu30 mlx5_0", "spare mlx5_0"));
    sandbox.write(
        "new",
        new.replace("spare mlx5_0", "gpu30 mlx5_0").replace("ib-spine-p0-b0-3", "core"),
    );
    let found = changes(&sandbox, "old new");
    assert_eq!(
        found[..7],
        [
            "switch-gone | ib-spine-p0-b0-2 | 64 cables | -",
            "host-gone | gpu09 | 8 cables | -",
            "cable-gone | gpu07 mlx5_3 | ib-leaf-p0-b0-s0-r3 port 7 | -",
            "cable-moved | gpu03 mlx5_1 | ib-leaf-p0-b0-s0-r1 port 3 | ib-leaf-p0-b0-s0-r2 port 5",
            "cable-moved | gpu05 mlx5_2 | ib-leaf-p0-b0-s0-r2 port 5 | ib-leaf-p0-b0-s0-r1 port 3",
            "cable-slower | gpu20 mlx5_5 - ib-leaf-p0-b1-s0-r5 port 4 | 200Gbps | 100Gbps",
            "host-new | ufm1 | - | 1 cable",
        ]
    );
    assert!(
        found.len() == 9
            && found[7].starts_with("replaced | gpu30 mlx5_0")
            && found[8].ends_with("ib-spine-p0-b0-3 | core"),
        "{found:#?}"
    );
    sandbox.topoc("diff old new --exit-code").exits(1).prints("Switches that are gone: 1");
    sandbox.topoc("diff old cluster.kdl").exits(2).says("not of one kind");
    sandbox.topoc("diff old nwe").exits(2).says("cannot read nwe");
}

#[test]
fn a_plane_that_one_side_lacks_is_not_compared() {
    let sandbox = Sandbox::with(POD);
    let pieces = planned_wiring(&sandbox, DUAL_PLANE).pieces();
    for (file, piece) in [("monday/a", 0), ("monday/b", 1), ("tuesday/a", 0)] {
        sandbox.write(file, with_lasting_guids(&pieces[piece].ports_file()));
    }
    assert!(changes(&sandbox, "monday tuesday").is_empty());
    sandbox
        .topoc("diff monday tuesday")
        .prints("not compared: 512 cables that the new dumps do not cover");
}

#[test]
fn a_replaced_switch_is_one_row_and_unrelated_dumps_are_an_error() {
    let (sandbox, wiring) = pod();
    let dump = wiring.ports_file();
    sandbox.write("old", with_lasting_guids(&dump));
    sandbox.write("new", with_lasting_guids(&dump.replace("ib-spine-p0-b0-3", "spare")));
    assert_eq!(changes(&sandbox, "old new"), ["replaced | spare | ib-spine-p0-b0-3 | spare"]);

    sandbox.write("other", with_lasting_guids(&dump.replace("ib-", "x-").replace("gpu", "n")));
    sandbox.topoc("diff old other").exits(2).says("no cable that can be compared");
}
