//! What `import hwloc` and `import nvidia-smi` put in a draft, and what they leave out.

use crate::support::hosts::{Card, Machine};
use crate::support::{Run, Sandbox};

/// Each of the machines must pass the draft of them all.
fn draft(machines: &[Machine]) -> Run {
    let sandbox = Sandbox::new();
    let files = (1..).zip(machines).map(|(n, machine)| {
        sandbox.write(&format!("n{n}.xml"), machine.xml());
        format!("n{n}.xml")
    });
    let files = files.collect::<Vec<_>>().join(" ");
    let draft = sandbox.topoc(&format!("import hwloc {files}")).ok();
    sandbox.write("cluster.kdl", &draft.stdout).topoc(&format!("verify --hwloc-xml {files}")).ok();
    draft
}

/// GPU n shares its switch with `mlx5_(3-n)`.
fn crossed() -> Machine {
    let gpu = |n: u8| Card { root_port: n, gigabytes: 2.0, ..Card::nvidia(n.into(), 0x10 + n, 0) };
    let nic = |n: u8| Card { root_port: 3 - n, ..Card::infiniband(n.into(), 0x20 + n, 0) };
    let storage = Card::infiniband(4, 0x30, 0);
    Machine::new(1, 8, (0..4).map(gpu).chain((0..4).map(nic)).chain([storage]).collect())
}

#[test]
fn nics_follow_their_gpus_and_an_idle_link_is_not_frozen() {
    let run = draft(&[crossed()])
        .prints("nics count=4 names=\"mlx5_[3,2,1,0]\"")
        .prints("nics other1 count=1");
    assert!(!run.stdout.contains("2GB/s"), "{}", run.stdout);
}

#[test]
fn a_dead_port_is_left_out_and_a_bond_counts_once() {
    let mut machine = crossed();
    machine.cards[4].facts = vec![("Port1State", "1")];
    draft(&[machine])
        .prints("nics count=3 names=\"mlx5_[3,2,1]\"")
        .prints("// These are down, and are left out: mlx5_0.");

    let function = |bus, name: &str| Card {
        names: vec![name.into()],
        pci_type: "0200 [15b3:1021]",
        ..Card::infiniband(0, bus, 0)
    };
    let xml = Machine::new(1, 2, vec![function(1, "mlx5_bond_0"), function(2, "eth1")]).xml();
    let sandbox = Sandbox::new();
    sandbox.write("host.xml", xml.replace("0000:02:00.0", "0000:01:00.1"));
    let run = sandbox
        .topoc("import hwloc host.xml")
        .ok()
        .prints("count=1 names=\"mlx5_bond_0\"")
        .prints("ports=2");
    assert!(!run.stdout.contains("eth1"), "{}", run.stdout);
}

#[test]
fn of_several_hosts_only_what_they_share_is_stated() {
    let mut sibling = Machine { l3: 2, ..crossed() };
    sibling.cards[8].bus = 0x81;
    sibling.cards[5].facts = vec![("Port1State", "1")];
    draft(&[crossed(), sibling])
        .prints("cpu packages=1 numa=1 cores=8")
        .prints("// `pci=` is left out: \"30\" on n1; \"81\" on n2.\n    nics other1 count=1 names=\"mlx5_4\" numa=\"0\" link-layer")
        .prints("down or missing on n2, and are left out: mlx5_1.");

    let sandbox = Sandbox::new();
    sandbox.write("a.xml", crossed().xml()).write("b.xml", Machine::frontier().xml());
    sandbox.topoc("import hwloc a.xml b.xml").exits(2).says("a has 4 accelerators, but b has 8");
}

const MATRIX: &str = "\t\u{1b}[4mGPU0\tGPU1\tGPU2\tNIC0\tNIC1\tNIC2\tNIC3\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID\u{1b}[0m
GPU0\t X \tNV12\tNV12\tSYS\tPXB\tPIX\tNODE\t0-55,112-167\t0\t\tN/A
GPU1\tNV12\t X \tNV12\tSYS\tPIX\tPXB\tNODE\t0-55,112-167\t0\t\tN/A
GPU2\tNV12\tNV12\t X \tPIX\tSYS\tSYS\tSYS\t56-111\t1,3-9\t\tN/A
NIC0\tSYS\tSYS\tPIX\t X \tSYS\tSYS\tSYS\t\t\t
NIC1\tPXB\tPIX\tSYS\tSYS\t X \tPXB\tNODE\t\t\t
NIC2\tPIX\tPXB\tSYS\tSYS\tPXB\t X \tNODE
NIC3\tNODE\tNODE\tSYS\tSYS\tNODE\tNODE\t X

Legend:

  X    = Self

NIC Legend:

  NIC0: mlx5_0
  NIC1: mlx5_3
  NIC2: mlx5_4
  NIC3: mlx5_bond_0
";

fn from_matrix(text: &str) -> Run {
    Sandbox::new().write("topo.txt", text).topoc("import nvidia-smi topo.txt")
}

#[test]
fn a_matrix_gives_the_same_draft_however_it_was_pasted() {
    let draft = from_matrix(MATRIX)
        .ok()
        .prints("accelerators gpu count=3 numa=\"0,0,1\" pcie-switch=\"0,0,1\" vendor=nvidia")
        .prints("scale-up switched links=12 ")
        .prints("nics count=3 names=\"mlx5_[4,3,0]\" numa=\"0,0,1\" pcie-switch=\"0,0,1\"")
        .prints("nics other1 count=1 names=\"mlx5_bond_0\" numa=\"0\"\n")
        .stdout;
    Sandbox::with(&draft).topoc("check").ok();
    let plain = MATRIX.replace("\u{1b}[4m", "").replace("\u{1b}[0m", "");
    let names =
        [("NIC0", "mlx5_0"), ("NIC1", "mlx5_3"), ("NIC2", "mlx5_4"), ("NIC3", "mlx5_bond_0")];
    let of_driver_470 = names.iter().fold(plain.clone(), |text, (old, new)| text.replace(old, new));
    for text in [
        format!(
            "\u{feff}$ nvidia-smi topo -m\r\n{}",
            plain.replace('\t', "   ").replace('\n', "\r\n")
        ),
        plain
            .replace("\tNIC3\tCPU", "\n NIC3 CPU")
            .replace("\tGPU NUMA ID", "")
            .replace("\t\tN/A", ""),
        plain.replace('\n', "\r"),
        of_driver_470.split("Legend").next().unwrap().to_owned(),
    ] {
        assert_eq!(from_matrix(&text).ok().stdout, draft);
    }
}

#[test]
fn few_links_are_direct_and_a_broken_matrix_is_refused() {
    from_matrix(&MATRIX.replace("NV12", "NV4"))
        .ok()
        .prints("scale-up graph")
        .prints("link 1 2 count=4");
    let pairs = "GPU0 GPU1 GPU2 GPU3 CPU Affinity NUMA Affinity\nGPU0 X NV18 SYS SYS 0-7 0-1\n\
        GPU1 NV18 X SYS SYS 0-7 0-1\nGPU2 SYS SYS X NV18 0-7 0-1\nGPU3 SYS SYS NV18 X 0-7 0-1";
    from_matrix(pairs).ok().prints("link 2 3 count=18").prints("count=4 vendor=nvidia\n");
    from_matrix("No devices were found").exits(2).says("no column GPU0");
    from_matrix(&MATRIX.replace("NIC2\tPIX\tPXB", "NIC2\tPIX")).exits(2).says("the row of `NIC2`");
    from_matrix(&MATRIX[..MATRIX.find("NIC3\tNODE").unwrap()]).exits(2).says("`NIC3` is missing");
}

#[test]
fn a_draft_holds_the_published_layout_and_keeps_odd_text_out() {
    let odd = r#"<info name="HostName" value="9&quot;${x}&#10;system y&#x2028;z"/><object type="Package""#;
    let sandbox = Sandbox::new();
    sandbox.write("host.xml", Machine::frontier().xml().replace("<object type=\"Package\"", odd));
    let draft = sandbox.topoc("import hwloc host.xml").ok();
    let draft = draft
        .prints("cpu packages=1 numa=4 l3=8 cores=64 threads=2\n")
        .prints("count=8 vendor=amd numa=\"3,3,1,1,0,0,2,2\"")
        .prints("nics count=4 names=\"cxi[0-3]\" numa=\"3,1,0,2\"");
    sandbox.write("cluster.kdl", draft.stdout).topoc("verify --hwloc-xml host.xml").ok();
}

#[test]
fn a_matrix_that_has_lost_tabs_or_its_numa_column_gives_the_same_places() {
    let nodes = |text: &str| {
        let draft = from_matrix(text).ok().stdout;
        String::from_iter(draft.lines().filter(|line| !line.trim_start().starts_with("//")))
    };
    let expected = nodes(MATRIX);
    let tabs: Vec<_> = MATRIX.match_indices(['\t']).map(|(at, _)| at).collect();
    let is_between_cells = |&&at: &&usize| MATRIX[at + 1..].starts_with(['N', 'P', 'S', 'G']);
    for &at in
        tabs.iter().filter(is_between_cells).filter(|&&at| !MATRIX[at..].starts_with("\tN/A"))
    {
        assert_eq!(nodes(&[&MATRIX[..at], &MATRIX[at + 1..]].concat()), expected, "{at}");
    }
    let older = MATRIX.replace("\tNUMA Affinity\tGPU NUMA ID", "");
    assert_eq!(nodes(&older.replace("\t0\t\tN/A", "").replace("\t1,3-9\t\tN/A", "")), expected);
}

#[test]
fn a_draft_without_scale_up_links_says_so_and_a_card_with_two_link_layers_is_two_groups() {
    draft(&[crossed()]).prints("No scale-up links were seen").prints("scale-up switched links=18");
    let ethernet = Card { pci_type: "0200 [15b3:1021]", ..Card::infiniband(0, 1, 0) };
    draft(&[Machine::new(1, 2, vec![ethernet, Card::infiniband(1, 2, 0)])])
        .prints("nics count=1 names=\"mlx5_1\" numa=\"0\" pci=\"02\" link-layer=infiniband")
        .prints("nics other1 count=1 names=\"mlx5_0\"");
}

#[test]
fn a_matrix_keeps_its_names_and_domains_under_a_prefix_and_with_blank_cpus() {
    let matrix = "GPU0 GPU1 NIC0 NIC1 CPU Affinity NUMA Affinity GPU NUMA ID
        GPU0 X NV4 PIX SYS 0-15 0 4
        GPU1 NV4 X SYS PIX 16-31 1 12
        NIC0 PIX SYS X SYS
        NIC1 SYS PIX SYS X
        NIC Legend:
        NIC0: mlx5_0
        NIC1: mlx5_3 (storage)";
    let draft = |text: &str| Sandbox::new().write("m", text).topoc("import nvidia-smi m").ok();
    let clean = draft(matrix).prints("numa=\"0,1\"").prints("mlx5_[0,3]").stdout;
    for prefix in ["gpu01: ", "0: ", "# "] {
        let prefixed = String::from_iter(matrix.lines().map(|line| format!("{prefix}{line}\n")));
        assert_eq!(draft(&prefixed).stdout, clean, "{prefix}");
    }
    assert_eq!(draft(&matrix.replace("0-15", "").replace("16-31", "")).stdout, clean);
    draft(&matrix.replace("16-31 1", "16-31 N/A")).prints("has none for the GPUs 1");
    draft(&matrix.replace("NIC1: mlx5_3 (storage)", "")).prints("no name for NIC1");
}
