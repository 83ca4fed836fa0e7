//! What Linux tells of a PCI device, and hwloc does not.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use topoc_core::api::observe::{
    Acs, Device, Driver, Hardware, LinkLayer, Pci, Port, PortState, Vendor,
};

const DEVICES: &str = "/sys/bus/pci/devices";

const EXTENDED_CAPABILITIES: usize = 0x100;
const ACS_CAPABILITY: u32 = 0x000d;
/// Request redirect, completion redirect and egress control, in ACS's control register.
const REDIRECTS: u32 = 0x2c;
const GPU_DRIVERS: [&str; 4] = ["nvidia", "amdgpu", "i915", "xe"];

pub fn read(path: impl AsRef<Path>) -> Option<String> {
    fs::read_to_string(path).ok().map(|text| text.trim().to_owned())
}

fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let listed = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = listed.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub fn complete(hardware: &mut Hardware) {
    complete_from(Path::new(DEVICES), hardware);
}

fn complete_from(devices: &Path, hardware: &mut Hardware) {
    let folder = |pci: Pci| devices.join(pci.to_string());
    let lanes = |pci, file| {
        read(folder(pci).join(file))?.parse().ok().filter(|lanes| (1..=32).contains(lanes))
    };
    // A link joins a root port or a switch's downstream port to the next in the path.
    let full_width =
        |port, below| lanes(port, "max_link_width").min(lanes(below, "max_link_width"));
    for device in hardware.accelerators.iter_mut().chain(&mut hardware.nics) {
        device.pcie_width = lanes(device.pci, "current_link_width");
        for bridge in &mut device.path {
            bridge.width = lanes(bridge.pci, "current_link_width");
            bridge.acs = fs::read(folder(bridge.pci).join("config")).ok().and_then(|c| acs(&c));
        }
        let (uplinks, [port]) = device.path.as_chunks_mut() else { continue };
        device.pcie_full_width = full_width(port.pci, device.pci);
        for [port, switch] in uplinks {
            switch.full_width = full_width(port.pci, switch.pci);
        }
    }
    for gpu in hardware.accelerators.iter_mut().filter(|gpu| gpu.vendor().is_some()) {
        gpu.driver = driver(&folder(gpu.pci), gpu).or(gpu.driver.take());
    }
    for nic in &mut hardware.nics {
        nic.driver = bound_driver(&folder(nic.pci)).and_then(Result::err).or(nic.driver.take());
        let ports = ports(&folder(nic.pci));
        if !ports.is_empty() {
            nic.ports = ports;
        }
    }
}

/// Only root reads more than the first 64 bytes of a configuration space.
fn acs(config: &[u8]) -> Option<Acs> {
    let word = |at: usize| Some(u32::from_le_bytes(*config.get(at..)?.first_chunk()?));
    let mut at = EXTENDED_CAPABILITIES;
    // Each capability takes at least four bytes, so a longer chain is a loop.
    for _ in 0..config.len() / 4 {
        let header = word(at).filter(|&header| header != u32::MAX)?;
        if header & 0xffff == ACS_CAPABILITY {
            return Some(if word(at + 4)? >> 16 & REDIRECTS == 0 { Acs::Off } else { Acs::On });
        }
        at = (header >> 20) as usize & !3;
        if at < EXTENDED_CAPABILITIES {
            return Some(Acs::Unsupported);
        }
    }
    None
}

/// The name of a device's driver, or why it has none. `None` where Linux does not list the device.
fn bound_driver(folder: &Path) -> Option<Result<String, Driver>> {
    let mut vendor_id = [0; 2];
    fs::File::open(folder.join("config")).ok()?.read_exact(&mut vendor_id).ok()?;
    // A virtual function has no ids of its own, and reads the same way.
    if vendor_id == [0xff; 2] && !folder.join("physfn").exists() {
        return Some(Err(Driver::Failed("it has fallen off the bus".to_owned())));
    }
    let bound = fs::read_link(folder.join("driver")).map(|target| name(&target).to_owned());
    Some(bound.map_err(|_| Driver::Failed("no driver is bound to it".to_owned())))
}

/// `None` where only the vendor's library can tell.
fn driver(folder: &Path, gpu: &Device) -> Option<Driver> {
    match bound_driver(folder)? {
        // Level Zero lists only what a mask leaves, so nothing else vouches for these.
        Ok(bound) if GPU_DRIVERS.contains(&&*bound) => {
            (gpu.vendor() == Some(Vendor::Intel)).then_some(Driver::Ready)
        }
        Ok(other) => Some(Driver::Failed(format!("it is bound to {other}"))),
        Err(failure) => Some(failure),
    }
}

fn ports(folder: &Path) -> Vec<Port> {
    let rdma = entries(folder.join("infiniband"));
    // A virtio NIC has its interface one level down.
    let inner = entries(folder).into_iter().find(|entry| name(entry).starts_with("virtio"));
    let interfaces = entries(inner.as_deref().unwrap_or(folder).join("net"));
    let interfaces: Vec<Port> = interfaces.iter().map(|folder| interface(folder)).collect();
    let Some(device) = rdma.first() else { return interfaces };
    let mut ports: Vec<Port> =
        entries(device.join("ports")).iter().map(|port| rdma_port(port)).collect();
    // Before Linux 6.8, some RoCE drivers call any rate above 40Gbps 100Gbps. A bond has the
    // interface of only one of its members here.
    if ports.len() == interfaces.len() && !name(device).contains("bond") {
        for (port, interface) in ports.iter_mut().zip(interfaces) {
            if port.link_layer == Some(LinkLayer::Ethernet) && port.rate.is_some() {
                port.rate = interface.rate.or(port.rate);
            }
        }
    }
    ports
}

/// From files that read `4: ACTIVE`, `400 Gb/sec (4X NDR)` and `InfiniBand`.
fn rdma_port(folder: &Path) -> Port {
    let number = |file| read(folder.join(file))?.split([':', ' ']).next()?.parse::<f64>().ok();
    let state = number("state").and_then(|state| PortState::numbered(state as u32));
    let link_layer = match read(folder.join("link_layer")).as_deref() {
        Some("InfiniBand") => Some(LinkLayer::Infiniband),
        Some("Ethernet") => Some(LinkLayer::Ethernet),
        _ => None,
    };
    // A port that is down gives a rate that means nothing.
    let rate = number("rate").filter(|&rate| rate > 0.0 && state == Some(PortState::Active));
    Port { state, rate: rate.map(|gigabits| (gigabits * 1000.0) as u32), link_layer }
}

fn interface(folder: &Path) -> Port {
    let state = match read(folder.join("operstate")).as_deref() {
        Some("up") => Some(PortState::Active),
        Some("down" | "lowerlayerdown") => Some(PortState::Down),
        _ => (read(folder.join("carrier")).as_deref() == Some("1")).then_some(PortState::Active),
    };
    let rate = read(folder.join("speed")).and_then(|megabits| megabits.parse().ok());
    Port { state, rate: rate.filter(|&rate| rate > 0), link_layer: Some(LinkLayer::Ethernet) }
}

/// Whether a device cgroup or a container keeps some of the host's GPUs from this process.
pub fn is_confined() -> bool {
    let kinds = [("/dev", "nvidia", "nvidia"), ("/dev/dri", "renderD", "amdgpu")];
    kinds.into_iter().any(|(folder, stem, driver)| {
        let is_gpu = |path: &PathBuf| {
            name(path).strip_prefix(stem).is_some_and(|number| number.parse::<u32>().is_ok())
        };
        let files: Vec<_> = entries(folder).into_iter().filter(is_gpu).collect();
        let bound = entries(format!("/sys/bus/pci/drivers/{driver}"));
        let bound = bound.iter().filter(|path| name(path).parse::<Pci>().is_ok()).count();
        // A device cgroup refuses with EPERM, where file modes refuse with EACCES.
        let is_denied = |file: &PathBuf| {
            rustix::fs::access(file, rustix::fs::Access::READ_OK) == Err(rustix::io::Errno::PERM)
        };
        (1..bound).contains(&files.len()) && has_own_devices() || files.iter().any(is_denied)
    })
}

/// A container makes a /dev of its own. Where the kernel's lacks a GPU's file, that GPU has failed.
fn has_own_devices() -> bool {
    let mounts = read("/proc/self/mounts").unwrap_or_default();
    let on_top = mounts.lines().rfind(|line| line.split(' ').nth(1) == Some("/dev"));
    on_top.is_none_or(|line| line.split(' ').nth(2) != Some("devtmpfs"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use topoc_core::api::observe::hwloc::{self, Source};

    const HOST: &str = r#"<topology version="2.0"><object type="Machine" cpuset="0x1">
        <object type="PU" os_index="0"/>
        <object type="Bridge" pci_busid="0000:00:01.0"><object type="Bridge" pci_busid="0000:01:00.0">
          <object type="PCIDev" pci_busid="0000:02:00.0" pci_type="0302 [10de:2330]"/>
          <object type="PCIDev" pci_busid="0000:03:00.0" pci_type="0207 [15b3:1021]"/>
          <object type="PCIDev" pci_busid="0000:04:00.0" pci_type="0200 [17db:0501]"/>
        </object></object></object></topology>"#;

    fn seen(files: &[(&str, &[u8])]) -> Hardware {
        seen_in(HOST, files)
    }

    fn seen_in(host: &str, files: &[(&str, &[u8])]) -> Hardware {
        let devices = tempfile::tempdir().unwrap();
        for (name, bytes) in files {
            let path = devices.path().join(format!("0000:{name}"));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            match bytes.strip_prefix(b"-> ") {
                Some(target) => std::os::unix::fs::symlink(str::from_utf8(target).unwrap(), path),
                None => fs::write(path, bytes),
            }
            .unwrap();
        }
        let mut hardware = hwloc::parse(host, Source::Live).unwrap().hardware;
        complete_from(devices.path(), &mut hardware);
        hardware
    }

    /// Advanced error reporting at 0x100, then ACS at 0x148 with this control register.
    fn config(control: u8) -> Vec<u8> {
        let mut bytes = vec![0; 4096];
        bytes[0x100..0x104].copy_from_slice(&[0x01, 0x00, 0x81, 0x14]);
        bytes[0x148..0x150].copy_from_slice(&[0x0d, 0x00, 0x01, 0x00, 0x7f, 0x00, control, 0x00]);
        bytes
    }

    #[test]
    fn acs_is_on_where_a_port_redirects_and_unknown_without_root() {
        // Linux turns on source validation, both redirects and upstream forwarding.
        assert_eq!(acs(&config(0x1d)), Some(Acs::On));
        assert_eq!(acs(&config(0x11)), Some(Acs::Off));
        assert_eq!(acs(&config(0x1d)[..64]), None);
        assert_eq!(acs(&[0; 4096]), Some(Acs::Unsupported));
        let mut endless = config(0);
        endless[0x100..0x104].copy_from_slice(&[0x01, 0x00, 0x01, 0x10]);
        assert_eq!(acs(&endless), None);
    }

    #[test]
    fn bridges_and_ports_are_read() {
        let hardware = seen(&[
            ("00:01.0/current_link_width", b"8\n"),
            ("01:00.0/config", &config(0x1d)),
            ("03:00.0/infiniband/mlx5_0/ports/1/state", b"4: ACTIVE\n"),
            ("03:00.0/infiniband/mlx5_0/ports/1/rate", b"2.5 Gb/sec (1X SDR)\n"),
            ("03:00.0/infiniband/mlx5_0/ports/1/link_layer", b"Ethernet\n"),
            ("04:00.0/net/hsn0/operstate", b"down\n"),
            ("04:00.0/net/hsn0/speed", b"-1\n"),
        ]);
        let path = hardware.accelerators[0].path.iter().map(|bridge| (bridge.width, bridge.acs));
        assert_eq!(Vec::from_iter(path), [(Some(8), None), (None, Some(Acs::On))]);
        let link_layer = Some(LinkLayer::Ethernet);
        let port = |state, rate| [Port { state: Some(state), rate, link_layer }];
        assert_eq!(hardware.nics[0].ports, port(PortState::Active, Some(2500)));
        assert_eq!(hardware.nics[1].ports, port(PortState::Down, None));
    }

    #[test]
    fn a_roce_port_has_the_rate_of_its_interface() {
        let hardware = seen(&[
            ("03:00.0/infiniband/bnxt_re0/ports/1/state", b"4: ACTIVE\n"),
            ("03:00.0/infiniband/bnxt_re0/ports/1/rate", b"100 Gb/sec (4X EDR)\n"),
            ("03:00.0/infiniband/bnxt_re0/ports/1/link_layer", b"Ethernet\n"),
            ("03:00.0/net/ens1/speed", b"400000\n"),
        ]);
        assert_eq!(hardware.nics[0].ports[0].rate, Some(400_000));
    }

    #[test]
    fn a_link_could_have_the_lanes_of_its_narrower_end() {
        let bridges = r#"<object type="Bridge" pci_busid="0000:01:00.0">"#;
        let with_a_port = format!(r#"{bridges}<object type="Bridge" pci_busid="0000:01:01.0">"#);
        let host =
            HOST.replace(bridges, &with_a_port).replace("</topology>", "</object></topology>");
        let hardware = seen_in(
            &host,
            &[
                ("00:01.0/max_link_width", b"16\n"),
                ("01:00.0/max_link_width", b"16\n"),
                ("01:01.0/max_link_width", b"8\n"),
                ("02:00.0/max_link_width", b"16\n"),
            ],
        );
        let gpu = &hardware.accelerators[0];
        assert_eq!([gpu.path[1].full_width, gpu.pcie_full_width], [Some(16), Some(8)]);
        assert_eq!(hardware.nics[0].pcie_full_width, None);
    }

    #[test]
    fn a_gpu_that_is_silent_or_has_no_driver_has_failed() {
        let cause = |config: &[u8], driver: &[u8]| {
            let link = if driver.is_empty() { "02:00.0/other" } else { "02:00.0/driver" };
            match seen(&[("02:00.0/config", config), (link, driver)]).accelerators[0].driver.clone()
            {
                Some(Driver::Failed(cause)) => cause,
                other => format!("{other:?}"),
            }
        };
        assert_eq!(cause(b"\xde\x10", b"-> ../drivers/nvidia"), "None");
        assert_eq!(cause(b"\xff\xff", b"-> ../drivers/nvidia"), "it has fallen off the bus");
        assert_eq!(cause(b"\xde\x10", b"-> ../drivers/vfio-pci"), "it is bound to vfio-pci");
        assert_eq!(cause(b"\xde\x10", b""), "no driver is bound to it");
    }
}
