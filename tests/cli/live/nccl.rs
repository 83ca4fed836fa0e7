//! `nccl-topology` and `import nccl`.

use crate::support::nccl::{device_paths, read_strictly};
use crate::support::{Run, Sandbox};

const HOST: &str = r#"accelerator a
    system s {
        accelerators a count=2 pci="10,90" numa="0,1" pcie-switch="4,7" pcie-speed="64GB/s"
        nics count=2 pci="11,0001:91:00.1" pcie-switch="4,7" link-layer=infiniband
        nics storage count=1 pci="A0" numa="1" speed="100Gbps" pcie-width=8 pcie-speed="16GB/s"
    }"#;

fn emit(declaration: &str) -> Run {
    Sandbox::with(declaration).topoc("build --emit nccl-topology -o -")
}

#[test]
fn a_system_alone_gives_a_file_with_a_bridge_for_each_pair() {
    let run = emit(HOST)
        .ok()
        .prints(
            r#"busid="ffff:ff:01.0" class="0x060400" link_speed="32.0 GT/s PCIe" link_width="16""#,
        )
        .prints(
            r#"busid="0000:a0:00.0" class="0x020000" link_speed="16.0 GT/s PCIe" link_width="8""#,
        )
        .says("so that 10 is 0000:10:00.0");
    read_strictly(&run.stdout);
    let paths = [
        "0/ffff:ff:01.0/0000:10:00.0",
        "0/ffff:ff:01.0/0000:11:00.0",
        "1/0000:a0:00.0",
        "1/ffff:ff:02.0/0000:90:00.0",
        // NCCL's InfiniBand transport asks for function 0.
        "1/ffff:ff:02.0/0001:91:00.0",
        "1/ffff:ff:02.0/0001:91:00.1",
    ];
    assert_eq!(device_paths(&run.stdout), paths);

    let draft = Sandbox::new().write("t.xml", &run.stdout).topoc("import nccl t.xml").ok().stdout;
    assert_eq!(device_paths(&emit(&draft).ok().stdout), paths);
}

#[test]
fn what_nccl_could_not_use_is_refused() {
    emit(&HOST.replace("pci=\"10,90\"", "")).exits(1).says("give them `pci=`");
    emit(&HOST.replace("link-layer", "numa=\"1,1\" link-layer"))
        .exits(1)
        .says("in two NUMA domains");
    let two = format!("{HOST}\nsystem t extends=s");
    emit(&two).exits(1).says("system=NAME");
    Sandbox::with(&two).topoc("build --emit nccl-topology --option system=t").ok();
    for (text, cause) in [
        ("<topology/>", "not <system>"),
        ("<system version=\"1\"/>", "no GPU or NIC"),
        ("<system>\n<cpu><pci busid=\"x\"/></cpu></system>", "line 2"),
    ] {
        Sandbox::new().write("t.xml", text).topoc("import nccl t.xml").exits(2).says(cause);
    }
}

fn import(cpus: &str) -> Run {
    let sandbox = Sandbox::new();
    let run = sandbox.write("t.xml", format!("<system>{cpus}</system>")).topoc("import nccl t.xml");
    sandbox.write("cluster.kdl", &run.stdout).topoc("check").ok();
    run.ok()
}

#[test]
fn a_dump_of_rccl_gives_amd_and_its_links() {
    let gpu = |bus: u32| {
        let link = |peer| format!(r#"<xgmi target="0000:{peer}0:00.0" count="2"/>"#);
        let links = String::from_iter((1..=3).filter(|&peer| peer != bus).map(link));
        format!(
            r#"<pci busid="0000:{bus}0:00.0" class="0x038000"><gpu gcn="gfx90a">{links}</gpu></pci>"#
        )
    };
    import(&format!("<cpu numaid=\"0\">{}</cpu>", [1, 2, 3].map(gpu).concat()))
        .prints("vendor=amd")
        .prints("scale-up graph speed=\"50GB/s\" {\n        link 0 1 count=2\n        link 0 2 count=2\n        link 1 2 count=2\n");
}

#[test]
fn functions_data_direct_and_further_hosts_are_told_apart() {
    let card = |class: &str, names: &[&str]| {
        let nets = String::from_iter(
            names.iter().map(|name| format!(r#"<net name="{name}" speed="200000"/>"#)),
        );
        format!(
            r#"<pci busid="0000:02:00.0" class="{class}" vendor="0x15b3" device="0x2100"><nic>{nets}</nic></pci>"#
        )
    };
    let functions = card("0x020700", &["mlx5_0", "mlx5_1"]);
    import(&format!("<cpu>{functions}</cpu>")).prints("nics count=2 names=\"mlx5_[0-1]\"");
    import(&format!(
        "<cpu host_hash=\"1\">{functions}</cpu><cpu host_hash=\"2\">{functions}</cpu>"
    ))
    .prints("nics count=2 ")
    .prints("first of the file's 2 hosts");
    import(&format!("<cpu>{}</cpu>", card("0x080100", &["mlx5_0_dma"])))
        .prints("nics count=1 names=\"mlx5_0\" speed=\"200Gbps\"\n")
        .prints("only their Data Direct functions");
}
