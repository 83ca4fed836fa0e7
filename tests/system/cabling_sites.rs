//! Dumps of real fabrics. What is wrong with each is from the notes that come with it.

use serde_json::Value;

use crate::support::each_cable;
use crate::support::paths::shared;
use crate::support::planted::rules_of;
use crate::support::{Sandbox, repository};

fn data(name: &str) -> String {
    shared(&format!("data/cabling/{name}")).display().to_string()
}

fn text_of(name: &str) -> String {
    std::fs::read_to_string(data(name)).unwrap()
}

/// Leaves the draft in `cluster.kdl`.
fn import(sandbox: &Sandbox, name: &str) -> String {
    let draft = sandbox.topoc(&format!("import cabling {}", data(name))).ok().stdout;
    let run = sandbox
        .write("cluster.kdl", &draft)
        .topoc(&format!("verify --cabling {}", data(name)))
        .ok();
    assert!(
        run.stderr.is_empty() && !run.stdout.contains("warning"),
        "{}{}",
        run.stdout,
        run.stderr
    );
    draft
}

#[test]
fn eight_gb200_racks_import_and_show_their_real_faults_whatever_is_declared() {
    let sandbox = Sandbox::new();
    let draft = import(&sandbox, "gb200-8-racks.dump");
    assert!(draft.lines().count() < 80, "{draft}");
    let fabric = sandbox.fabric();
    let tiers = &fabric["tiers"];
    assert_eq!(
        [&fabric["rails"], &tiers[0]["blocks"], &tiers[1]["switches"]],
        [4, 8, 9],
        "{fabric:#}"
    );

    let rules = rules_of(&draft);
    let by_hand = text_of("gb200-8-racks.kdl");
    let unnamed: String = rules
        .lines()
        .filter(|line| !line.starts_with("naming system=node"))
        .map(|line| format!("{line}\n"))
        .collect();
    let named = |names: &str| format!("{by_hand}\nnaming interfaces=\"{names}\"");
    for declaration in [
        rules.to_owned(),
        unnamed,
        by_hand.clone(),
        named("mlx5_[0-1,4-5]"),
        named("HCA-[1-2,5-6]"),
    ] {
        let command = format!("verify --cabling {}", data("gb200-8-racks.dump"));
        assert!(
            sandbox
                .write("cluster.kdl", &declaration)
                .topoc(&command)
                .exits(1)
                .stdout
                .lines()
                .count()
                <= 24
        );
        check_gb200_findings(
            &sandbox.topoc(&format!("{command} --format json")).json(),
            declaration.contains("CUFM"),
        );
    }
}

fn check_gb200_findings(verdict: &Value, has_managers: bool) {
    let findings = verdict["findings"].as_array().unwrap();
    let failures = || findings.iter().filter(|finding| finding["status"] == "fail");
    let messages = |code: &str| -> Vec<&str> {
        failures()
            .filter(|finding| finding["code"] == format!("cabling::{code}"))
            .map(|finding| finding["message"].as_str().unwrap())
            .collect()
    };
    assert_eq!(
        messages("swapped"),
        ["the cables of b08-p1-dgx-08-c01 HCA-5 and b08-p1-dgx-08-c01 HCA-6 are swapped"]
    );
    let mut strangers: Vec<_> =
        messages("extra").iter().filter_map(|message| message.split(' ').next()).collect();
    strangers.sort();
    let managers = ["B11-P1-CUFM-02", "B11-P1-CUFM-02", "ubuntu", "ubuntu"];
    assert_eq!(strangers, if has_managers { &[][..] } else { &managers });
    let missing = messages("missing");
    assert_eq!(failures().count(), 1 + strangers.len() + missing.len());
    assert_eq!(missing.iter().filter(|message| message.contains("is absent")).count(), 1);
    assert!(!missing.iter().any(|message| message.contains("b06-p1-dgx-06")), "{missing:#?}");

    // Four cables are the managers', and two are swapped.
    let listed = each_cable::listed(&text_of("gb200-8-racks.dump")).len();
    assert_eq!(verdict["cables"]["wrong"], 8 * 4 * (18 + 18) - (listed - 4) + 2);
}

#[test]
fn an_mlag_site_imports_with_its_peer_links_and_nobody_is_told_to_unplug_them() {
    let sandbox = Sandbox::new();
    let draft = import(&sandbox, "lldp-mlag");
    assert!(
        draft.contains("link \"spine[01-02]\" \"leaf[01-04]\"")
            && draft.contains("link \"leaf01\" \"leaf02\" count=2"),
        "{draft}"
    );
    let run = sandbox.topoc(&format!(
        "verify {} --all --cabling {}",
        data("lldp-mlag.kdl"),
        data("lldp-mlag")
    ));
    assert!(run.stdout.contains("peer-links=") && !run.stdout.contains("unplug"), "{}", run.stdout);
}

#[test]
fn the_ports_form_lldpctl_and_arista_import_and_verify() {
    let sandbox = Sandbox::new();
    let draft = import(&sandbox, "ports-form.dump");
    assert!(
        draft.contains("names=\"o[0001-0002]\"")
            && draft.contains("names=\"p0001\"")
            && draft.contains("100Gbps"),
        "{draft}"
    );
    assert!(import(&sandbox, "lldp-other").contains("edge01"));
}

#[test]
fn mixed_and_factory_names_on_exchanged_ports_do_not_fail() {
    let script = shared("cases/mixed-adapter-names/check.sh");
    Sandbox::new().shell(&format!("TOPOC=topoc bash {}", script.display())).ok();
}

#[test]
fn the_drafts_that_release_2_wrote_of_these_dumps_still_verify() {
    for dump in ["gb200-8-racks.dump", "lldp-mlag", "lldp-other", "ports-form.dump"] {
        let name = dump.trim_end_matches(".dump");
        let draft = repository(&format!("tests/fixtures/release-2/real/{name}.kdl"));
        let command = format!("verify {} --cabling {}", draft.display(), data(dump));
        let run = Sandbox::new().topoc(&command).ok();
        assert!(!run.stdout.contains("warning"), "{run}");
    }
}
