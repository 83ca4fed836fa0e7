//! The switches and blocks that Slurm reports for each host, against the declared fabric.

use serde_json::json;

use super::{hardware_of, verify_job};
use crate::support::Run;
use crate::support::hosts::{Card, Machine, snapshot};

#[test]
fn hosts_are_grouped_as_declared_whatever_the_switches_are_called() {
    let declared = "system s { nics count=1 speed=\"1Gbps\"; }
        accept \"verify::nic-ports\" only=unknown reason=\"a dump has no rates\"
        cluster c {
            hosts s names=\"n[1-12]\"
            fabric net clos { tier leaf down=3; tier spine group=2 count=1; tier core count=1; }
        }";
    let kinds = [hardware_of(&Machine::new(1, 2, vec![Card::infiniband(0, 1, 0)]))];
    // Each letter is a switch, from the top down.
    let verify = |paths: &str| {
        let mut job = snapshot(&kinds, (0..12).map(|_| (0, vec![json!({"cpus": "0"})])));
        for (host, path) in paths.split(' ').enumerate() {
            let name = |letter: char| letter.to_string().replace('-', "");
            job["hosts"][host]["switches"] = path.chars().map(name).collect();
        }
        verify_job(declared, &job, "")
    };
    verify("rxa rxa rxa rxb rxb rxb ryc ryc ryc ryd ryd ryd").ok().finds("unknown", &[]);
    verify("rx rx rx rx rx rx ry ry ry ry ry ry").ok().finds("unknown", &[]);
    verify("").ok().finds("unknown", &["position"]);
    let seven = snapshot(&kinds, (0..7).map(|_| (0, vec![json!({"cpus": "0"})])));
    verify_job(declared, &seven, "").ok().prints("; 5 more declared hosts not checked");
    assert_eq!(verify_job(declared, &seven, "--format json").ok().json()["hosts_left_out"], 5);
    assert!(!verify("").stdout.contains("more declared"));
    verify("rxa rxb rxa rxb rxb rxb ryc ryc ryc ryd ryd ryd")
        .fails_only(&["position"])
        .prints("] n2: Slurm puts it")
        .prints("Slurm has its other hosts under a; observed under Slurm's b");
    verify("rxa rxa rxa rxa rxa rxa ryc ryc ryc ryd ryd ryd")
        .fails_only(&["position"])
        .prints("] n[4-6]:");
    verify("rxa rxa rxa rxb rxb rxb ryc ryc ryc rzd rzd rzd")
        .fails_only(&["position"])
        .prints("] n[10-12]:");
    // Slurm leaves out the name of a level that a branch lacks.
    verify("r-a r-a r-a r-b r-b r-b r-c r-c r-c r-d r-d r-d").ok();
}

/// Verifies eight hosts, in scale-up domains and under leaves of so many hosts. Each has its
/// `SLURM_TOPOLOGY_ADDR`, without the node.
fn verify_addresses(domain: u32, leaf: u32, addresses: &str) -> Run {
    let declared = format!(
        r#"accelerator gpu
        system s {{ accelerators gpu count=1; scale-up switched hosts={domain} speed="1Gbps"; nics count=1 speed="1Gbps"; }}
        cluster c {{ hosts s names="n[1-8]"; fabric net clos {{ tier leaf down={leaf}; tier spine count=1; }}; }}"#
    );
    let cards = vec![Card::nvidia(0, 2, 0), Card::infiniband(0, 1, 0)];
    let kinds = [hardware_of(&Machine::new(1, 2, cards))];
    let mut job = snapshot(&kinds, (0..8).map(|_| (0, vec![json!({"cpus": "0"})])));
    for (host, address) in addresses.split(' ').enumerate() {
        job["hosts"][host]["switches"] = address.split('.').collect();
    }
    verify_job(&declared, &job, "")
}

#[test]
fn a_tree_that_splits_a_leaf_fails_even_along_the_scale_up_domains() {
    verify_addresses(2, 4, "r.a r.a r.a r.a r.b r.b r.b r.b").ok();
    verify_addresses(2, 4, "r.a r.a r.a r.z r.b r.b r.b r.b")
        .fails_only(&["position"])
        .prints("] n4:");
    verify_addresses(2, 4, "r.a r.a r.b r.b r.c r.c r.d r.d")
        .fails_only(&["position", "position"])
        .prints("] n[3-4]:")
        .prints("] n[7-8]:")
        .prints("Slurm has its other hosts under a; observed under Slurm's b");
}

#[test]
fn slurms_blocks_are_whole_scale_up_domains_whatever_the_leaves_are() {
    verify_addresses(2, 4, "a a b b c c d d").ok();
    verify_addresses(4, 2, "a a a a b b b b").ok();
    verify_addresses(4, 3, "a a a a b b b b").ok();
    verify_addresses(8, 4, "a a a a a a a a").ok();
    verify_addresses(2, 4, "a a b c c c d d").fails_only(&["position"]).prints("] n4:");
}

#[test]
fn hosts_under_several_leaves_are_together_if_they_share_one() {
    let rails = "r.a[0-3] r.a[0-3] r.a[0-2] r.a[1-3] r.b[0-3] r.b[0-3] r.b[0-3] r.b[0-3]";
    verify_addresses(2, 4, rails).ok();
    verify_addresses(2, 4, "r.a,s r.a,s r.a,s r.a,s r.b,s r.b,s r.b,s r.b,s").ok();
    verify_addresses(2, 4, "r.a,s0 r.a,s1 r.a,s0 r.a,s1 r.b,s0 r.b,s1 r.b,s0 r.b,s1").ok();
    let apart = rails.replace("a[1-3]", "z[0-3]");
    verify_addresses(2, 4, &apart).fails_only(&["position"]).prints("] n4:");
}
