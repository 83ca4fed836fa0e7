//! Which NICs a process selects, by the rules of the library that reads each variable.

use indexmap::IndexSet;

use super::visible::Variables;
use topoc_core::api::observe::{Device, Hardware, NicChoice};
use topoc_core::api::words;

const UCX: &str = "UCX_NET_DEVICES";
const NCCL: &str = "NCCL_IB_HCA";
pub const VARIABLES: [&str; 5] =
    ["FI_CXI_DEVICE_NAME", UCX, NCCL, "OMPI_MCA_btl_openib_if_include", "FI_EFA_IFACE"];

/// NCCL reads no more.
const MOST_ENTRIES: usize = 32;

/// One for each variable that narrows the choice.
pub fn choices(variables: &Variables, hardware: &Hardware) -> Vec<NicChoice> {
    let mut choices = Vec::new();
    for name in VARIABLES {
        let Some(list) = variables.get(name) else { continue };
        if name == NCCL && !list.is_empty() {
            choices.push(as_nccl_reads(list, hardware));
        } else if !["", "all"].contains(&list.trim()) {
            choices.push(as_others_read(name, list.trim(), hardware));
        }
    }
    choices
}

fn blank_choice(variable: &str, list: &str) -> NicChoice {
    NicChoice { setting: format!("{variable}={}", words::clip(list, 100)), ..NicChoice::default() }
}

/// Whether `list` starts with `sign`, and the rest of it.
fn signed(list: &str, sign: char) -> (bool, &str) {
    list.strip_prefix(sign).map_or((false, list), |rest| (true, rest))
}

/// `^` excludes, and `=` makes whole names of what are otherwise prefixes. An entry keeps its blanks,
/// one without a name is skipped, and no entry at all matches every NIC.
fn as_nccl_reads(list: &str, hardware: &Hardware) -> NicChoice {
    let mut choice = blank_choice(NCCL, list);
    let (is_exclusion, list) = signed(list, '^');
    let (is_exact, list) = signed(list, '=');
    let has_a_name = |entry: &&str| !entry.is_empty() && !entry.starts_with(':');
    let entries: Vec<&str> = list.split(',').filter(has_a_name).take(MOST_ENTRIES).collect();
    let matches = |entry: &str, nic: &str, port: usize| {
        let mut fields = entry.split(':');
        let name = fields.next().unwrap_or_default();
        let wanted = fields.next().filter(|field| !field.is_empty());
        (nic == name || !is_exact && nic.starts_with(name))
            && wanted.is_none_or(|wanted| wanted.trim().parse() == Ok(port))
    };
    let mut ports = Vec::new();
    for nic in &hardware.nics {
        let Some(name) = nic.rdma_name() else { continue };
        ports.extend((1..=nic.ports.len().max(1)).map(|port| (name, port)));
    }
    for entry in &entries {
        if is_exclusion || ports.iter().any(|&(nic, port)| matches(entry, nic, port)) {
            continue;
        }
        if hardware.sees_pci {
            choice.absent.push(words::clip(entry, 32));
        } else {
            choice.nics.push(words::clip(entry.split(':').next().unwrap_or_default(), 32));
        }
    }
    for (nic, port) in ports {
        let is_listed = entries.is_empty() || entries.iter().any(|entry| matches(entry, nic, port));
        if is_listed != is_exclusion {
            choice.nics.push(nic.to_owned());
        }
    }
    choice.nics.dedup();
    choice
}

fn as_others_read(variable: &str, list: &str, hardware: &Hardware) -> NicChoice {
    let mut choice = blank_choice(variable, list);
    let (is_exclusion, list) = signed(list, '^');
    let rdma_names = || hardware.nics.iter().filter_map(Device::rdma_name);
    let mut nics = IndexSet::new();
    for entry in list.split_terminator(',').take(MOST_ENTRIES).map(str::trim) {
        let name = entry.split(':').next().unwrap_or_default();
        // To UCX a name without a port is an interface for TCP, which need be no PCI device.
        let is_interface = variable == UCX && name == entry;
        let is_also_interface = |nic: &Device| nic.names[1..].iter().any(|other| other == name);
        let is_there = if rdma_names().any(|rdma_name| rdma_name == name) {
            !is_interface || hardware.nic(name).is_some_and(is_also_interface)
        } else {
            is_interface || !hardware.sees_pci
        };
        if is_there {
            nics.insert(words::clip(name, 64));
        } else if !is_exclusion {
            choice.absent.push(words::clip(entry, 32));
        }
    }
    if is_exclusion {
        nics = rdma_names().filter(|name| !nics.contains(*name)).map(str::to_owned).collect();
    }
    NicChoice { nics: Vec::from_iter(nics), ..choice }
}

#[cfg(test)]
mod tests {
    use super::*;
    use topoc_core::api::observe::hwloc::{self, Source};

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
            (NCCL, ",mlx5_2", "mlx5_2", ""),
            (NCCL, "=mlx5_1, mlx5_2", "mlx5_1", " mlx5_2"),
            (NCCL, "=mlx5_1:1,mlx5_2:2", "mlx5_1", "mlx5_2:2"),
            (NCCL, "^mlx5_2,mlx5_1:2", "mlx5_1 mlx5_10", ""),
            (NCCL, "all", "", "all"),
            (UCX, "mlx5_1:1,lo", "mlx5_1 lo", ""),
            (UCX, "mlx5_1,mlx5_3:1", "", "mlx5_1 mlx5_3:1"),
        ] {
            let variables = Variables::from([(variable.to_owned(), list.to_owned())]);
            let choice = &choices(&variables, &hardware)[0];
            assert_eq!([choice.nics.join(" "), choice.absent.join(" ")], [nics, absent], "{list}");
        }
    }
}
