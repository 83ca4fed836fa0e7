//! Hosts against their system.

use serde_json::json;

use super::{
    FRONTIER, VERSION_1, VERSION_2, hardware_of, verify_fixture, verify_job, verify_machine,
};
use crate::support::hosts::{Card, Machine, frontier_ranks, snapshot};
use crate::support::{Sandbox, compile, example};

fn frontier_with(change: impl FnOnce(&mut Machine)) -> Machine {
    let mut machine = Machine::frontier();
    change(&mut machine);
    machine
}

#[test]
fn a_healthy_job_passes_every_check_through_the_library_too() {
    let sandbox = Sandbox::with(&example("placement"));
    let verdict =
        sandbox.write("v2", VERSION_2).topoc("verify --snapshot v2 --strict --format json");
    let checks = verdict.ok().json()["checks"].take();
    assert_eq!(checks.as_object().unwrap().values().collect::<Vec<_>>(), [&json!("pass"); 26]);

    let design = compile(&example("placement"));
    let findings = |snapshot| design.verdict(snapshot, &Default::default()).unwrap().findings;
    assert_eq!(findings(VERSION_2).codes().count(), 0);
    let with_less_memory = VERSION_2.replace("32256", "16128");
    let failure = findings(&with_less_memory);
    assert_eq!(failure.codes().collect::<Vec<_>>(), ["verify::memory"]);
}

#[test]
fn a_verdict_counts_the_declared_hosts_that_no_observed_one_stands_for() {
    let kinds = [hardware_of(&Machine::new(1, 2, vec![Card::infiniband(0, 1, 0)]))];
    let named = r#"hosts box names="n[1-4]""#;
    let mixed = r#"hosts box count=2; hosts box names="r1" standby=#true"#;
    let growing = r#"hosts box count=2 grow-to=4 names="n[1-4]""#;
    for (hosts, observed, left_out) in [
        (named, "n1 n2.site n3 n4", 0),
        (named, "x1 x2 x3 x4", 4),
        (named, "n1 n1.a n1.b", 3),
        (mixed, "a b r1", 0),
        (mixed, "a b c", 1),
        (mixed, "r1", 2),
        (growing, "n1 n3", 1),
    ] {
        let design = compile(&format!(
            r#"system box {{ cpu cores=2; nics count=1 speed="400G"; }}
            cluster c {{ {hosts}; fabric f clos {{ tier leaf down=8 spare=1; }} }}"#
        ));
        let mut job =
            snapshot(&kinds, observed.split(' ').map(|_| (0, vec![json!({"cpus": "0"})])));
        for (host, name) in observed.split(' ').enumerate() {
            job["hosts"][host]["name"] = name.into();
        }
        let verdict = design.verdict(&job.to_string(), &Default::default()).unwrap();
        assert_eq!(verdict.hosts_left_out, left_out, "{observed} of {hosts}");
    }
}

#[test]
fn the_library_takes_the_flags_of_verify() {
    let design = compile(&example("placement"));
    let mut request = topoc::VerdictRequest::default();
    assert!(design.verdict(VERSION_1, &request).unwrap().ok);
    request.strict = true;
    assert!(!design.verdict(VERSION_1, &request).unwrap().ok);
    request.placement = Some("none".to_owned());
    let refusal = design.verdict(VERSION_1, &request).unwrap_err().to_string();
    assert!(refusal.contains("there is no placement `none`"), "{refusal}");
}

#[test]
fn a_version_1_snapshot_opens_with_the_newer_facts_unknown() {
    let verify = |text: &str| verify_job(&example("placement"), &text.parse().unwrap(), "");
    verify(VERSION_1).ok().prints("22 checks passed").finds(
        "unknown",
        &["accelerator-health", "nic-ports", "pcie-link", "pcie-link", "scale-up"],
    );
    verify(&VERSION_1.replace("300000", "275000")).fails_only(&["scale-up"]);
}

#[test]
fn smt_is_one_finding_and_not_one_for_each_core() {
    let machine = Machine { threads: 2, ..Machine::new(2, 44, vec![]) };
    verify_machine("system s { cpu numa=2 cores=44 threads=1; }", &machine)
        .fails_only(&["cpu"])
        .prints("threads per core (SMT)")
        .prints("cluster.kdl:1: declared 1; observed 2");
}

#[test]
fn another_numa_mode_hides_what_follows_from_it() {
    let one_domain = frontier_with(|machine| {
        (machine.numa, machine.gib_per_domain) = (1, 504);
        machine.cards.iter_mut().for_each(|card| card.numa = Some(0));
    });
    verify_machine(FRONTIER, &one_domain).fails_only(&["cpu"]).prints("NUMA domains differs");
}

#[test]
fn a_missing_or_moved_device_is_named() {
    verify_machine(FRONTIER, &frontier_with(|machine| drop(machine.cards.remove(3))))
        .fails_only(&["accelerators"])
        .prints("GPU 3 (PCI ce) is missing");
    verify_machine(FRONTIER, &frontier_with(|machine| drop(machine.cards.remove(9))))
        .fails_only(&["nics"])
        .prints("NIC 1 (cxi1) is missing");
    verify_machine(FRONTIER, &frontier_with(|machine| machine.cards[4].numa = Some(2)))
        .fails_only(&["locality"])
        .prints("GPU 4 (0000:d1:00.0) is in another NUMA domain")
        .prints("declared NUMA 0; observed NUMA 2");
}

#[test]
fn without_addresses_the_domain_narrows_down_what_is_missing() {
    let declared = "accelerator a\nsystem s { accelerators a count=8 numa=\"3,3,1,1,0,0,2,2\"; }";
    verify_machine(declared, &frontier_with(|machine| drop(machine.cards.remove(5))))
        .fails_only(&["accelerators"])
        .prints("1 of GPUs 4-5 is missing");
}

#[test]
fn one_lost_module_of_sixteen_fails_and_the_kernels_share_does_not() {
    verify_machine(FRONTIER, &frontier_with(|machine| machine.gib_per_domain = 125)).ok();
    verify_machine(FRONTIER, &frontier_with(|machine| machine.gib_per_domain = 118))
        .fails_only(&["memory"]);
}

#[test]
fn nodes_without_cpus_are_not_domains_and_doubtful_locality_is_unknown() {
    let gpu = Card { numa: None, ..Card::nvidia(0, 1, 0) };
    let grace = Machine { cpuless_numa: 16, ..Machine::new(2, 8, vec![gpu]) };
    let declared = "accelerator a\nsystem s { cpu numa=2; memory \"256GiB\" cpuless-numa=16\n\
                    accelerators a count=1 numa=\"1\"; }";
    verify_machine(declared, &grace).ok().finds("unknown", &["locality"]).finds("warning", &[]);
    let sandbox = Sandbox::with(declared);
    sandbox.write("host.xml", grace.xml()).topoc("verify --hwloc-xml host.xml --strict").exits(1);
}

#[test]
fn what_a_dump_does_not_hold_is_neither_missing_nor_passed() {
    verify_machine(FRONTIER, &frontier_with(|machine| machine.cards.clear()))
        .ok()
        .finds("unknown", &["accelerators", "nics", "scale-up"]);
    verify_machine("system s", &Machine::frontier()).fails_only(&["unseen"]);
    verify_machine("system s { nics count=1; }", &Machine::new(1, 2, vec![]))
        .fails_only(&["unseen"]);
}

#[test]
fn a_bare_count_of_nics_is_matched_only_where_one_reading_fits() {
    let machine = Machine::new(1, 2, (0..3).map(|n| Card::infiniband(n, n as u8 + 1, 0)).collect());
    let verify = |count| verify_machine(&format!("system s {{ nics count={count}; }}"), &machine);
    verify(3).ok().finds("unknown", &[]);
    verify(2).fails_only(&["unseen"]).finds("unknown", &["nics"]);
    verify(4).fails_only(&["nics"]);
}

#[test]
fn a_slow_link_is_a_warning_only_where_idling_explains_it() {
    verify_fixture(&[("/hardware/0/accelerators/1/pcie_speed", json!(4000))])
        .ok()
        .finds("warning", &["pcie-link"])
        .prints("GPU 1 (0000:90:00.0)");
    verify_fixture(&[("/hardware/0/accelerators/1/pcie_width", json!(8))])
        .fails_only(&["pcie-link"]);
    verify_fixture(&[("/hardware/0/nics/0/pcie_speed", json!(31508))]).fails_only(&["pcie-link"]);
}

#[test]
fn pairing_distances_and_scale_up_links_are_compared() {
    verify_fixture(&[("/hardware/0/nics/1/root_port", json!("0000:8e:02.0"))])
        .fails_only(&["pcie-switch"])
        .prints("NIC 1 (mlx5_1, 0000:91:00.0) and GPU 1");
    verify_fixture(&[("/hardware/0/numa_distances/1/0", json!(32))])
        .fails_only(&["numa-distances"]);
    verify_fixture(&[("/hardware/0/links/edges/0/speed", json!(275_000))])
        .fails_only(&["scale-up"])
        .prints("declared 300GB/s; observed 275GB/s");
}

#[test]
fn equal_findings_merge_and_odd_hosts_stand_out() {
    let no_smt = frontier_with(|machine| machine.threads = 1);
    let slow_nic = frontier_with(|machine| machine.cards[8].gigabytes = 25.0);
    let kinds = [Machine::frontier(), no_smt, slow_nic].map(|machine| hardware_of(&machine));
    let kind =
        |host| if [9, 10, 11, 400].contains(&host) { 1 } else { 2 * usize::from(host == 77) };
    let job = snapshot(&kinds, (1..=500).map(|host| (kind(host), frontier_ranks(7))));
    let run = verify_job(FRONTIER, &job, "")
        .fails_only(&["cpu"])
        .prints("n[9-11,400] (4 hosts): the number of threads")
        .prints("warning[verify::peers] n77: differs")
        .prints("at 25GB/s");
    assert!(run.stdout.lines().count() <= 24, "{}", run.stdout);

    let finding = &verify_job(FRONTIER, &job, "--format json").exits(1).json()["findings"][0];
    let fields = ["hosts", "declared", "observed", "file"].map(|key| finding[key].clone());
    assert_eq!(fields, ["n[9-11,400]", "2", "1", "std/hpe"]);
    verify_job(FRONTIER, &job, "--format yaml").exits(1).prints("hosts: n[9-11,400]");
}

#[test]
fn hosts_find_their_system_by_name() {
    let declared = "system small { cpu cores=2; }\nsystem large { cpu cores=4; }\n";
    let cluster = "system small { cpu cores=2; nics count=1 speed=\"1Gbps\"; }
        system large extends=small { cpu cores=4; }
        cluster c {
            hosts small names=\"n1\"; hosts large names=\"n[2-3]\"
            fabric net clos { tier leaf down=4; }
        }";
    let kinds =
        [2, 4].map(|cores| hardware_of(&Machine::new(1, cores, vec![Card::infiniband(0, 1, 0)])));
    let mut job = snapshot(&kinds, [0, 1, 0, 0].map(|kind| (kind, vec![json!({"cpus": "0"})])));
    job["hosts"][1]["name"] = json!("n2.example.org");
    verify_job(cluster, &job, "")
        .fails_only(&["cpu"])
        .prints("] n3: the number of cores")
        .prints("] n4: not among");
    verify_job(declared, &job, "").exits(2).says("--system");
    verify_job(declared, &job, "--system smal").exits(2).says("did you mean `small`");
    verify_job(declared, &job, "--system small").fails_only(&["cpu"]).prints("] n2.example.org:");
    // An address has no domain to leave out.
    job["hosts"][3]["name"] = json!("10.0.0.4");
    verify_job(&cluster.replace("n[2-3]", "n[2-3],10"), &job, "").prints("] 10.0.0.4: not among");
}

/// The NICs are those of the DGX H100 user guide: eight for the fabric and two cards for storage.
#[test]
fn a_dgx_h100_fits_its_preset_and_the_only_placement_chooses_it() {
    let gpus = [0x1b, 0x43, 0x52, 0x61, 0x9d, 0xc3, 0xd1, 0xdf].into_iter().enumerate();
    let gpus = gpus.map(|(n, bus)| Card::nvidia(n, bus, n as u32 / 4));
    let nics = [0x18, 0x29, 0x40, 0x4f, 0x5e, 0x9a, 0xaa, 0xc0, 0xce, 0xdc].into_iter();
    let nics = nics.zip([0, 1, 3, 4, 5, 6, 7, 9, 10, 11]);
    let nics = nics.map(|(bus, n)| Card::infiniband(n, bus, u32::from(bus > 0x80)));
    let machine = Machine { threads: 2, ..Machine::new(2, 112, gpus.chain(nics).collect()) };
    let xml = machine.xml().replace("\"Package\"", "\"Misc\"").replace("\"Group\"", "\"Package\"");
    let declared = "use \"std/nvidia\"\nuse \"std/hpe\"
        placement p system=dgx-h100 { accelerators-per-rank 1 near=numa; }";
    let sandbox = Sandbox::with(declared);
    let run = sandbox.write("host.xml", xml).topoc("verify --hwloc-xml host.xml").ok();
    run.finds("warning", &[])
        .finds("unknown", &["nic-ports", "scale-up"])
        .prints("undeclared NICs were not checked: mlx5_1, mlx5_7");
    sandbox.topoc("bind").ok().prints("p on dgx-h100");
}

#[test]
fn an_added_gpu_is_named_and_one_of_another_model_stands_in_for_none() {
    let display = Card { pci_type: "0300 [1002:6995]", ..Card::amd(8, 0xe1, 0) };
    verify_machine(FRONTIER, &frontier_with(|machine| machine.cards.push(Card::amd(8, 0xe1, 0))))
        .fails_only(&["accelerators"])
        .prints("also 0000:e1:00.0");
    let bare = "accelerator a\nsystem s { accelerators a count=8; }";
    for declared in [FRONTIER, bare] {
        verify_machine(declared, &frontier_with(|machine| machine.cards.push(display.clone())))
            .ok()
            .finds("warning", &["accelerators"])
            .prints("also 0000:e1:00.0");
    }
    verify_machine(bare, &frontier_with(|machine| machine.cards[7] = display))
        .finds("warning", &["accelerators"])
        .prints("are different models");
}

#[test]
fn a_management_port_or_a_card_without_a_driver_does_not_pass_for_a_nic() {
    let card = Card::infiniband(0, 1, 0);
    let names = vec!["eno1".to_owned()];
    let gigabit = Card { pci_type: "0200 [8086:1521]", gigabytes: 0.5, names, ..card.clone() };
    let verify = |nics: &str, card: &Card| {
        let machine = Machine::new(1, 2, vec![card.clone()]);
        verify_machine(&format!("system s {{ nics count=1 {nics}; }}"), &machine)
    };
    verify("speed=\"200Gbps\"", &gigabit).fails_only(&["nics"]).prints("1 NIC is missing");
    verify("speed=\"1Gbps\"", &gigabit).ok().finds("unknown", &["nic-ports"]);
    verify("pci=\"01\" names=\"mlx5_0\"", &Card { names: vec![], ..card })
        .finds("unknown", &["nics", "nic-ports"])
        .prints("driver");
}

#[test]
fn offline_threads_do_not_pass() {
    let declared = "system s { cpu cores=4 threads=2; }";
    let smt = Machine { threads: 2, ..Machine::new(1, 4, vec![]) };
    let sandbox = Sandbox::with(declared);
    sandbox.write("host.xml", smt.xml().replace(r#"<object type="PU" os_index="6"/>"#, ""));
    let verify = "verify --hwloc-xml host.xml --strict";
    sandbox.topoc(verify).fails_only(&["cpu"]).prints("fewer on core 2");
    sandbox.write("cluster.kdl", sandbox.topoc("import hwloc host.xml").ok().stdout);
    sandbox.topoc(verify).ok();

    // With SMT turned off at run time, the kernel still lists the second threads as present.
    let off = Machine::new(1, 4, vec![]).xml();
    let off = off.replace("\"Machine\"", "\"Machine\" complete_cpuset=\"0xff\"");
    sandbox.write("cluster.kdl", declared).write("host.xml", off);
    sandbox.topoc(verify).exits(1).finds("warning", &["cpu"]).prints("SMT is off");
}

#[test]
fn nics_of_two_models_are_named_even_if_the_first_is_missing() {
    let older = Card { pci_type: "0207 [15b3:101b]", ..Card::infiniband(2, 3, 0) };
    let machine = Machine::new(1, 2, vec![Card::infiniband(1, 2, 0), older]);
    let run = verify_machine("system s { nics count=3 pci=\"01,02,03\"; }", &machine).exits(1);
    let warning = run.stdout.lines().find(|line| line.contains("different models")).unwrap();
    assert!(warning.contains("NIC 1") && !warning.contains("NIC 0"), "{warning}");
}
