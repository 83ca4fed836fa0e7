//! Cray MPICH tells which NIC it chose only by printing it during `MPI_Init`.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::sync::Mutex;

use crate::probe::{ffi, variable};

/// The real standard error, and the file that stands in for it.
static CAPTURE: Mutex<Option<(OwnedFd, File)>> = Mutex::new(None);

pub fn prepare() {
    // With GPU support on, the library aborts in a program that is not linked to a GPU runtime.
    ffi::set_variables(&[("MPICH_OFI_NIC_VERBOSE", "2"), ("MPICH_GPU_SUPPORT_ENABLED", "0")]);
    if variable("MPICH_OFI_NIC_POLICY").as_deref() == Some("GPU") {
        // That policy needs GPU support. Another one's choice is not the job's, so none is shown.
        ffi::set_variables(&[("MPICH_OFI_NIC_POLICY", "BLOCK"), ("MPICH_OFI_NIC_VERBOSE", "0")]);
    }
}

pub fn capture_stderr() {
    let redirect = || {
        let (real, file) = (rustix::io::dup(std::io::stderr()).ok()?, tempfile::tempfile().ok()?);
        rustix::stdio::dup2_stderr(&file).ok()?;
        Some((real, file))
    };
    if let Ok(mut capture) = CAPTURE.lock() {
        *capture = redirect();
    }
}

/// Ends the capture, if one is running. Gives the NIC that it names, and passes on the rest.
pub fn release_stderr() -> Option<String> {
    let (real, mut file) = CAPTURE.lock().ok()?.take()?;
    rustix::stdio::dup2_stderr(real).ok()?;
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    for line in text.lines().filter(|line| !line.starts_with("PE ")) {
        writeln!(std::io::stderr(), "{line}").ok()?;
    }
    let choice = text.lines().rfind(|line| line.contains("selected NIC"))?;
    Some(choice.split_once("domain_name=")?.1.split([',', ' ']).next()?.to_owned())
}
