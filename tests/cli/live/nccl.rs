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
        .says(
            r#"busid="ffff:ff:01.0" class="0x060400" link_speed="32.0 GT/s PCIe" link_width="16""#,
        )
        .says(r#"busid="0000:a0:00.0" class="0x020000" link_speed="16.0 GT/s PCIe" link_width="8""#)
        .says("so that 10 is 0000:10:00.0");
    read_strictly(&run.stdout);
    let paths = [
        "0/ffff:ff:01.0/0000:10:00.0",
        "0/ffff:ff:01.0/0000:11:00.0",
        "1/0000:a0:00.0",
        "1/ffff:ff:02.0/0000:90:00.0",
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
