//! Devices that are there, and do not work as declared.

use serde_json::{Value, json};

use super::{fixture_with, verify_fixture, verify_job, verify_machine};
use crate::support::hosts::{Card, Machine, snapshot};
use crate::support::{Sandbox, example};

#[test]
fn each_fault_of_a_device_is_one_finding() {
    let (gpu, nic) = ("/hardware/0/accelerators/1", "/hardware/0/nics/1");
    for (device, field, value, code, text) in [
        (
            gpu,
            "driver",
            json!({"failed": "lost"}),
            "accelerator-health",
            "GPU 1 (0000:90:00.0) is on the bus",
        ),
        (gpu, "model", json!("Tesla T4"), "accelerator-model", "observed Tesla T4"),
        (gpu, "mig", json!({"instances": 7}), "partitions", "MIG with 7 instances"),
        (gpu, "path/0/width", json!(8), "pcie-link", "x8 at bridge 0000:8e:01.0"),
        (nic, "path/1/speed", json!(31508), "pcie-link", "31.5GB/s at bridge 0000:8f:00.0"),
        (nic, "ports/0/state", json!("down"), "nic-ports", "NIC 1 (mlx5_1, 0000:91:00.0) is down"),
        (nic, "ports/0/state", json!("unconfigured"), "nic-ports", "no subnet manager"),
        (nic, "ports/0/rate", json!(200_000), "nic-ports", "observed 1 port of 200Gbps"),
    ] {
        verify_fixture(&[(&format!("{device}/{field}"), value)])
            .fails_only(&[code])
            .finds("warning", &[])
            .prints(text);
    }
}

#[test]
fn dead_links_are_found_though_the_driver_overstates_the_others() {
    verify_fixture(&[("/hardware/0/links/edges/0/count", json!(6))])
        .fails_only(&["scale-up"])
        .prints("declared 12 links; observed 6 of 12 links");
}

#[test]
fn acs_warns_unless_the_declaration_says_how_it_should_be() {
    let job = fixture_with(&[("/hardware/0/nics/0/path/2/acs", json!("on"))]);
    let stating =
        |acs| example("placement").replace("nics count=2", &format!("nics count=2 {acs}"));
    verify_job(&stating(""), &job, "").ok().finds("warning", &["pcie-acs"]);
    verify_job(&stating("pcie-acs=#false"), &job, "")
        .fails_only(&["pcie-acs"])
        .prints("on at 0000:0f:02.0");
}

#[test]
fn a_card_in_ethernet_mode_or_too_small_for_its_name_is_named() {
    let declared =
        "system s { nics count=2 speed=\"400Gbps\" names=\"mlx5_[0-1]\" link-layer=infiniband; }";
    let with = |second: Card| Machine::new(1, 2, vec![Card::infiniband(0, 1, 0), second]);
    let good = Card::infiniband(1, 2, 0);
    verify_machine(declared, &with(Card { pci_type: "0200 [15b3:1021]", ..good.clone() }))
        .fails_only(&["nic-ports"])
        .prints("(mlx5_1, 0000:02:00.0) is of another link layer");
    verify_machine(declared, &with(Card { gigabytes: 7.9, ..good }))
        .fails_only(&["nic-model"])
        .prints("(mlx5_1, 0000:02:00.0) is too slow for the declared NIC");
}

#[test]
fn cpus_that_are_numbered_otherwise_than_bind_assumes_are_a_warning() {
    let cores = (0..4).map(
        |n| json!({"cpus": format!("{}-{}", 2 * n, 2 * n + 1), "package": n / 2, "numa": n / 2}),
    );
    let job = fixture_with(&[("/hardware/0/cores", cores.collect())]);
    verify_job(&example("placement"), &job, "--no-placement")
        .ok()
        .finds("warning", &["cpu-numbering"]);
}

#[test]
fn trays_are_held_to_their_nvlink_domains() {
    let declared = "accelerator a
        system tray { accelerators a count=2; scale-up switched hosts=2 links=12 speed=\"25GB/s\"
            nics count=2 speed=\"400Gbps\"; }
        cluster c { hosts tray names=\"n[1-4]\"; fabric f clos { tier leaf down=8; }; }";
    let hardware = |changes: &[(&str, Value)]| fixture_with(changes)["hardware"][0].take();
    let unstarted = [("/hardware/0/accelerators/0/fabric", json!({"failed": "not started"}))];
    let kinds = [hardware(&[]), hardware(&unstarted)];
    let verify = |domains: [&str; 4], last_kind| {
        let mut job =
            snapshot(&kinds, [0, 0, 0, last_kind].map(|kind| (kind, vec![json!({"cpus": "0"})])));
        for (host, of_host) in domains.iter().enumerate() {
            job["hosts"][host]["scale_up_domains"] = of_host.split_whitespace().collect();
            job["hosts"][host]["switches"] = json!(["leaf"]);
        }
        verify_job(declared, &job, "--strict")
    };
    verify(["u.1", "u.1", "u.2", "u.2"], 0).ok();
    verify(["u.1", "u.1", "u.2", "u.1"], 0)
        .fails_only(&["scale-up-domain"])
        .prints("] n4: it is in another");
    verify(["u.1", "u.1", "u.1", "u.1"], 0).fails_only(&["scale-up-domain"]).prints("] n[3-4]:");
    verify(["u.1", "u.1", "u.2", "u.2 u.3"], 0).fails_only(&["scale-up-domain"]);
    verify(["u.1", "u.1", "u.2", "none"], 0).fails_only(&["scale-up-domain"]);
    verify(["u.1", "u.1", "u.2", ""], 0).exits(1).finds("unknown", &["scale-up-domain"]);
    verify(["u.1", "u.1", "u.2", ""], 1).fails_only(&["fabric-state"]).finds("unknown", &[]);
}

#[test]
fn many_dumps_are_verified_at_once_and_the_declaration_may_follow_them() {
    let sandbox = Sandbox::new();
    sandbox.write("site.kdl", "system s { cpu cores=4; }");
    for (name, cores) in [("n1", 4), ("n2", 2), ("n3", 2)] {
        sandbox.write(&format!("{name}.xml"), Machine::new(1, cores, vec![]).xml());
    }
    for arguments in
        ["site.kdl --hwloc-xml n1.xml n2.xml n3.xml", "--hwloc-xml n1.xml n2.xml n3.xml site.kdl"]
    {
        sandbox
            .topoc(&format!("verify {arguments}"))
            .fails_only(&["cpu"])
            .prints("] n[2-3]:")
            .prints("3 hosts");
    }
    sandbox.topoc("verify --hwloc-xml n1.xml site.kdl").ok();
}

#[test]
fn a_card_without_a_driver_fails_where_its_twin_has_one() {
    let driverless = Card { names: vec![], ..Card::infiniband(1, 2, 0) };
    let machine = Machine::new(1, 2, vec![Card::infiniband(0, 1, 0), driverless]);
    verify_machine("system s { nics count=2 names=\"mlx5_[0-1]\" pci=\"01,02\"; }", &machine)
        .fails_only(&["nic-ports"])
        .finds("unknown", &[])
        .prints("its driver has not started it");
}

#[test]
fn a_gpu_with_fewer_links_than_its_siblings_fails_though_it_reaches_the_declared_rate() {
    let to_switch = |from, count| json!({"from": from, "to": {"switch": "0000:a0:00.0"}, "speed": 26562 * count, "count": count});
    let edges = json!([to_switch("0000:10:00.0", 18), to_switch("0000:90:00.0", 17)]);
    let declared =
        "accelerator a\nsystem s { accelerators a count=2; scale-up switched speed=\"450GB/s\"; }";
    verify_job(declared, &fixture_with(&[("/hardware/0/links/edges", edges.clone())]), "")
        .fails_only(&["scale-up"])
        .prints("GPU 1");

    // The loss of another GPU does not hide it.
    let lost = ("/hardware/0/accelerators/0/driver", json!({"failed": "lost"}));
    let counted = declared.replace("speed=\"450GB/s\"", "links=18 speed=\"25GB/s\"");
    verify_job(&counted, &fixture_with(&[("/hardware/0/links/edges", edges), lost]), "")
        .fails_only(&["accelerator-health", "scale-up"]);
}

/// A lane of PCIe 1.0 carries 0.25 GB/s, and one of 5.0 3.94 GB/s.
#[test]
fn a_gpu_that_has_lost_lanes_fails_and_an_idle_one_passes() {
    let declared = "accelerator a\nsystem s { accelerators a count=2; }";
    let with = |gigabytes| {
        let gpu = |n, gigabytes| Card { gigabytes, ..Card::nvidia(n, 1 + n as u8, 0) };
        verify_machine(declared, &Machine::new(1, 2, vec![gpu(0, 63.0), gpu(1, gigabytes)]))
    };
    with(16.0 * 0.25).ok().finds("warning", &[]);
    with(0.25).fails_only(&["pcie-link"]).prints("GPU 1");
    with(8.0 * 0.25).fails_only(&["pcie-link"]).prints("at most x8");
    with(2.0 * 3.938).fails_only(&["pcie-link"]).prints("at most x8");
    with(8.0 * 3.94).ok().finds("warning", &["pcie-link"]);

    let gpu = "/hardware/0/accelerators/1";
    let (width, full) = (format!("{gpu}/pcie_width"), format!("{gpu}/pcie_full_width"));
    let live = |lanes, most| fixture_with(&[(&width, json!(lanes)), (&full, json!(most))]);
    verify_job(declared, &live(8, 16), "").fails_only(&["pcie-link"]).prints("x8 of x16");
    verify_job(declared, &live(8, 8), "").ok();
    verify_job(&declared.replace("count=2", "count=2 pcie-width=8"), &live(8, 16), "").ok();
}

#[test]
fn a_nic_whose_link_is_slower_than_one_port_fails() {
    let with = |stated: &str, gigabytes| {
        let card = Card { gigabytes, ..Card::infiniband(0, 1, 0) };
        let declared = format!("system s {{ nics count=1 {stated}; }}");
        verify_machine(&declared, &Machine::new(1, 2, vec![card]))
    };
    with("speed=\"400Gbps\"", 31.5).fails_only(&["nic-model"]).prints("slower than its port");
    with("speed=\"400Gbps\"", 63.0).ok();
    with("speed=\"200Gbps\"", 31.5).ok();
    with("speed=\"400Gbps\" pcie-speed=\"31.5GB/s\"", 31.5).ok();
}

/// Each of two domains has 16 modules of 64 GiB, of which firmware and the kernel keep 1.6%.
#[test]
fn one_dead_module_of_32_fails() {
    let host = |gibibytes: [u64; 2]| {
        let xml = Machine { gib_per_domain: 1, ..Machine::new(2, 4, vec![]) }.xml();
        let stated = |size: u64| format!("local_memory=\"{}\"", size << 30);
        gibibytes.iter().fold(xml, |xml, &size| xml.replacen(&stated(1), &stated(size), 1))
    };
    let sandbox = Sandbox::new();
    sandbox
        .write("sound.xml", host([1006, 1008]))
        .write("one.xml", host([1006, 945]))
        .write("both.xml", host([943, 945]));
    let draft = sandbox.topoc("import hwloc sound.xml").ok().stdout;
    for declared in [&draft, "system s { memory \"2048GiB\"; }", "system s { cpu cores=4; }"] {
        sandbox.write("cluster.kdl", declared).topoc("verify --hwloc-xml sound.xml").ok();
        sandbox.topoc("verify --hwloc-xml one.xml").fails_only(&["memory"]);
        sandbox.topoc("verify --hwloc-xml both.xml").exits(declared.contains("memory").into());
    }
    // Two dead modules leave about 2048 decimal GB.
    sandbox
        .write("two.xml", host([1006, 895]))
        .write("cluster.kdl", "system s { memory \"2048GB\"; }");
    sandbox.topoc("verify --hwloc-xml sound.xml").ok();
    sandbox.topoc("verify --hwloc-xml two.xml").fails_only(&["memory"]);
    sandbox
        .write("cluster.kdl", sandbox.topoc("import hwloc one.xml").prints("dead module").stdout);
    sandbox.topoc("verify --hwloc-xml one.xml").ok();
}

#[test]
fn healthy_hosts_of_amd_and_hpe_pass() {
    for id in ["1200 [1002:74a1]", "1200 [1002:74b5]"] {
        let gpu = |n: u8| Card { pci_type: id, names: vec![], ..Card::amd(0, 0x10 + n, 0) };
        let machine = Machine::new(1, 2, (0..8).map(gpu).collect());
        let declared = "use \"std/amd\"\nsystem s { accelerators mi300x count=8; }";
        let sandbox = Sandbox::with(declared);
        sandbox
            .write("host.xml", machine.xml())
            .topoc("verify --system s --hwloc-xml host.xml")
            .ok();
    }
    let slingshot_400 = |n: u8| Card {
        pci_type: "0200 [1590:0371]",
        names: vec![format!("hsn{n}")],
        facts: vec![],
        ..Card::infiniband(0, 0x40 + n, 0)
    };
    let machine = Machine::new(1, 2, (0..2).map(slingshot_400).collect());
    verify_machine("system s { nics count=2 names=\"cxi[0-1]\"; }", &machine).ok();
}

/// Older kernels give 50 GB/s for each xGMI link, whatever its rate.
#[test]
fn the_nominal_rate_of_xgmi_only_counts_the_links() {
    let declared = |links| {
        format!(
            "accelerator a\nsystem s {{ accelerators a count=2; scale-up mesh links={links} speed=\"64GB/s\"; }}"
        )
    };
    let mut job = fixture_with(&[]);
    for gpu in 0..2 {
        let hardware = &mut job["hardware"][0];
        hardware["accelerators"][gpu]["vendor_id"] = json!(0x1002);
        hardware["accelerators"][gpu]["device_id"] = json!(0x74a1);
        hardware["links"]["edges"][gpu]["speed"] = json!(50_000);
        hardware["links"]["edges"][gpu]["count"] = Value::Null;
    }
    verify_job(&declared(1), &job, "").ok();
    verify_job(&declared(2), &job, "").fails_only(&["scale-up"]);
}

#[test]
fn a_narrow_link_above_a_switch_fails_the_gpu_or_the_nic_below_it() {
    let with_a_switch = |cards: Vec<Card>, gigabytes: [f64; 2]| {
        let mut xml = Machine::new(1, 2, cards).xml();
        for (bus, gigabytes) in [1, 2].into_iter().zip(gigabytes) {
            let port = format!(r#"<object type="Bridge" pci_busid="0000:0{bus}:1f.0">"#);
            let bridge = |slot| {
                format!(
                    r#"<object type="Bridge" pci_busid="0000:e{bus}:0{slot}.0" pci_link_speed="{gigabytes}">"#
                )
            };
            xml = xml.replace(&port, &format!("{}{}{port}", bridge(0), bridge(1)));
        }
        xml.replace(
            "</object></object></object></object>\n",
            "</object></object></object></object></object></object>\n",
        )
    };
    let verify = |declared: &str, xml: String| {
        Sandbox::with(declared).write("host.xml", xml).topoc("verify --hwloc-xml host.xml")
    };
    let nics = || vec![Card::infiniband(0, 1, 0), Card::infiniband(1, 2, 0)];
    let declared = "system s { nics count=2 speed=\"400Gbps\"; }";
    verify(declared, with_a_switch(nics(), [63.0, 63.0])).ok();
    verify(declared, with_a_switch(nics(), [63.0, 15.75]))
        .fails_only(&["nic-model"])
        .prints("at bridge");

    let gpus = || vec![Card::nvidia(0, 1, 0), Card::nvidia(1, 2, 0)];
    for stated in ["", "pcie-speed=\"31.5GB/s\""] {
        let declared = format!("accelerator a\nsystem s {{ accelerators a count=2 {stated}; }}");
        verify(&declared, with_a_switch(gpus(), [31.5, 4.0])).ok();
        verify(&declared, with_a_switch(gpus(), [31.5, 0.25])).fails_only(&["pcie-link"]);
    }
}
