//! Cray MPICH tells which NIC it chose only by printing it during `MPI_Init`.

use crate::variable;

/// For the process that starts MPI.
pub fn variables() -> Vec<(&'static str, &'static str)> {
    // With GPU support on, the library aborts in a program that is not linked to a GPU runtime.
    let mut variables = vec![("MPICH_GPU_SUPPORT_ENABLED", "0")];
    match variable("MPICH_OFI_NIC_POLICY").as_deref() {
        // That policy needs GPU support. Another one's choice is not the job's, so none is shown.
        Some("GPU") => variables.extend([("MPICH_OFI_NIC_POLICY", "BLOCK"), (VERBOSE, "0")]),
        _ => variables.push((VERBOSE, "2")),
    }
    variables
}

const VERBOSE: &str = "MPICH_OFI_NIC_VERBOSE";

pub fn chosen_nic(printed: &str) -> Option<String> {
    let choice = printed.lines().rfind(|line| line.contains("selected NIC"))?;
    Some(choice.split_once("domain_name=")?.1.split([',', ' ']).next()?.to_owned())
}
