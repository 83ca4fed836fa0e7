//! Adapters in several styles or without a name.

use crate::support::Sandbox;
use crate::support::planted::{POD, findings, pod};
use crate::support::wiring::Wiring;

const DECLARED: &str = "\nnaming interfaces=\"mlx5_[0-7]\"";
const FACTORY: &str = "MT4129 ConnectX7   Mellanox Technologies";

/// Gives the adapters of some hosts other descriptions.
fn described(
    wiring: &Wiring,
    hosts: std::ops::RangeInclusive<u32>,
    name: impl Fn(u32, u32) -> String,
) -> String {
    let adapters = hosts.flat_map(|host| (0..8).map(move |nic| (host, nic)));
    adapters.fold(wiring.topology_file(), |dump, (host, nic)| {
        dump.replace(&format!("gpu{host:02} mlx5_{nic}"), &name(host, nic))
    })
}

fn check(declaration: &str, dump: &str) -> (Vec<String>, String) {
    let verdict = Sandbox::with(declaration)
        .write("dump", dump)
        .topoc("verify --format json --cabling dump")
        .json();
    (findings(&verdict), verdict.to_string())
}

#[test]
fn a_swap_is_found_in_any_style_whether_names_are_declared_or_not() {
    let (_, mut wiring) = pod();
    wiring.swap(("gpu20 mlx5_1", 1), ("gpu20 mlx5_2", 1));
    for style in [
        |host, nic| format!("gpu{host:02} HCA-{}", nic + 1),
        |host, nic| format!("gpu{host:02} qib{nic}"),
    ] {
        for (hosts, naming) in [1..=32, 17..=32, 20..=20, 1..=19]
            .into_iter()
            .flat_map(|hosts| [(hosts.clone(), ""), (hosts, DECLARED)])
        {
            let (found, verdict) =
                check(&format!("{POD}{naming}"), &described(&wiring, hosts.clone(), style));
            assert_eq!(found, ["fail swapped"], "{hosts:?} {naming}: {verdict}");
        }
    }
}

#[test]
fn a_style_that_the_leaves_refute_is_unknown_and_not_wrong() {
    let (_, wiring) = pod();
    for hosts in [3..=9, 3..=3] {
        let dump = described(&wiring, hosts, |host, nic| {
            format!("gpu{host:02} HCA-{}", (nic + 3) % 8 + 1)
        });
        assert_eq!(check(&format!("{POD}{DECLARED}"), &dump).0, ["unknown unseen"]);
    }
}

#[test]
fn a_cloned_or_renumbered_host_is_unknown_and_no_cable_is_to_be_moved() {
    let (_, wiring) = pod();
    let shifted = (0..8).rev().fold(wiring.topology_file(), |dump, nic| {
        dump.replace(&format!("gpu11 mlx5_{nic}"), &format!("gpu11 mlx5_{}", nic + 1))
    });
    for (dump, note, unknown) in [
        (described(&wiring, 3..=5, |_, nic| format!("ubuntu mlx5_{nic}")), "24 adapters share", 24),
        (
            described(&wiring, 20..=20, |_, nic| format!("gpu03 mlx5_{nic}")),
            "16 adapters share",
            16,
        ),
        (shifted, "the NICs of gpu11 have other numbers", 8),
    ] {
        let (found, verdict) = check(&format!("{POD}{DECLARED}"), &dump);
        assert_eq!(found, ["unknown unseen"], "{verdict}");
        let tally = format!("\"wrong\":0,\"unknown\":{unknown},");
        assert!(verdict.contains(note) && verdict.contains(&tally), "{verdict}");
    }
}

#[test]
fn nameless_adapters_are_counted_and_not_placed_by_their_ports() {
    let (_, mut wiring) = pod();
    wiring.shuffle_ports(1);
    let nameless = |wiring: &Wiring| {
        described(wiring, 4..=6, |host, nic| {
            if host == 4 { format!("localhost HCA-{nic}") } else { FACTORY.to_owned() }
        })
    };
    assert_eq!(check(POD, &nameless(&wiring)).0, ["warning other-port", "unknown unseen"]);

    wiring.unplug("gpu05 mlx5_0");
    wiring.swap(("gpu09 mlx5_1", 1), ("gpu09 mlx5_2", 1));
    let (found, verdict) = check(POD, &nameless(&wiring));
    assert_eq!(found, ["fail swapped", "fail missing", "warning other-port", "unknown unseen"]);
    assert!(
        verdict.contains("1 of the 3 cables from gpu[04-06] to ib-leaf-p0-b0-s0-r0 is not up"),
        "{verdict}"
    );
    assert!(verdict.contains(r#""right":486,"wrong":3,"unknown":23"#), "{verdict}");
}
