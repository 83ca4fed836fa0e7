//! Which NICs a process selects, by the rules of the library that reads each variable.

use super::visible::Variables;
use crate::diagnostic::words;
use crate::observe::{Device, Hardware, NicChoice};

const UCX: &str = "UCX_NET_DEVICES";
const NCCL: &str = "NCCL_IB_HCA";
pub const VARIABLES: [&str; 5] =
    ["FI_CXI_DEVICE_NAME", UCX, NCCL, "OMPI_MCA_btl_openib_if_include", "FI_EFA_IFACE"];

/// NCCL reads no more.
const MOST_ENTRIES: usize = 32;

/// One for each variable that narrows the choice.
pub fn choices(variables: &Variables, hardware: &Hardware) -> Vec<NicChoice> {
    let set = VARIABLES.iter().filter_map(|&name| Some((name, variables.get(name)?.trim())));
    let narrowing = set.filter(|(_, list)| !["", "all"].contains(list));
    narrowing.map(|(variable, list)| choice(variable, list, hardware)).collect()
}

fn choice(variable: &str, list: &str, hardware: &Hardware) -> NicChoice {
    let setting = format!("{variable}={}", words::clip(list, 100));
    let (is_exclusion, list) = list.strip_prefix('^').map_or((false, list), |rest| (true, rest));
    let (is_exact, list) = list.strip_prefix('=').map_or((variable != NCCL, list), |l| (true, l));
    let mut choice = NicChoice { setting, ..NicChoice::default() };
    let rdma_names = || hardware.nics.iter().filter_map(Device::rdma_name);
    for entry in list.split_terminator(',').take(MOST_ENTRIES).map(str::trim) {
        let (name, port) = entry.split_once(':').map_or((entry, None), |(n, p)| (n, Some(p)));
        let matching =
            rdma_names().filter(|own| *own == name || !is_exact && own.starts_with(name));
        let matching: Vec<_> = matching.map(str::to_owned).collect();
        // To UCX a name without a port is an interface for TCP, which need be no PCI device.
        let is_interface = variable == UCX && port.is_none();
        let is_also_interface = |nic: &Device| nic.names[1..].iter().any(|own| own == name);
        let lacks_port = is_interface && !hardware.nic(name).is_some_and(is_also_interface);
        if matching.is_empty() && (is_interface || !hardware.sees_pci) {
            choice.nics.push(words::clip(name, 32));
        } else if matching.is_empty() || lacks_port {
            choice.absent.push(words::clip(entry, 32));
        } else {
            choice.nics.extend(matching);
        }
    }
    if is_exclusion {
        let left = rdma_names().filter(|own| !choice.nics.iter().any(|name| name == own));
        (choice.nics, choice.absent) = (left.map(str::to_owned).collect(), Vec::new());
    }
    choice.nics = Vec::from_iter(indexmap::IndexSet::<String>::from_iter(choice.nics));
    choice
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::observe::hwloc::{self, Source};

    #[test]
    fn each_variable_is_read_as_its_library_reads_it() {
        let card = |number: u32| {
            format!(
                r#"<object type="PCIDev" pci_busid="0000:{number}:00.0" pci_type="0207 [15b3:1021]">
                   <object type="OSDev" name="mlx5_{number}" osdev_type="3"/></object>"#
            )
        };
        let xml = format!(
            r#"<topology version="2.0"><object type="Machine" cpuset="0x1">
               <object type="PU" os_index="0"/>{}</object></topology>"#,
            [1, 2, 10].map(card).concat()
        );
        let hardware = hwloc::parse(&xml, Source::Dump).unwrap().hardware;
        for (variable, list, nics, absent) in [
            (NCCL, "mlx5_1", "mlx5_1 mlx5_10", ""),
            (NCCL, "=mlx5_1:1,mlx5_7", "mlx5_1", "mlx5_7"),
            (NCCL, "^mlx5_1", "mlx5_2", ""),
            (NCCL, "^=mlx5_1,mlx5_7", "mlx5_2 mlx5_10", ""),
            (UCX, "mlx5_1:1,lo", "mlx5_1 lo", ""),
            (UCX, "mlx5_1,mlx5_3:1", "", "mlx5_1 mlx5_3:1"),
        ] {
            let choice = choice(variable, list, &hardware);
            assert_eq!([choice.nics.join(" "), choice.absent.join(" ")], [nics, absent], "{list}");
        }
    }
}
