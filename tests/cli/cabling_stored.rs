//! Drafts that release 2 wrote, each with the dump that it was drafted from.

use crate::support::{Sandbox, repository};

fn verify(site: &str) -> crate::support::Run {
    let folder = repository(&format!("tests/fixtures/release-2/{site}"));
    Sandbox::new().topoc(&format!("verify {0}/cluster.kdl --cabling {0}/dump", folder.display()))
}

#[test]
fn each_stored_draft_verifies_against_its_dump_without_a_warning() {
    for (site, summary) in [
        ("chained", "ok: 72 of 72 cables"),
        ("damaged", "ok: 62 of 63 cables"),
        ("director", "ok: 12 of 12 cables"),
        ("storage", "ok: 144 of 144 cables"),
    ] {
        let run = verify(site).ok();
        assert!(run.stdout.contains(summary) && !run.stdout.contains("warning"), "{run}");
    }
}

#[test]
fn a_stored_draft_that_took_management_ports_for_a_rail_verifies_and_is_told_their_rate() {
    verify("management").ok().prints("4 cables at 1Gbps, not 100Gbps").prints("ok: 8 of 12 cables");
}
