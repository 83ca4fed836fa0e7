//! Keeps what libraries print from the user.

use std::fs::File;
use std::io::{stderr, stdout};
use std::os::fd::OwnedFd;

use rustix::io::fcntl_dupfd_cloexec;
use rustix::stdio::{dup2_stderr, dup2_stdout};

/// Standard output and error lead nowhere until it is dropped.
pub struct Silence {
    output: OwnedFd,
    error: OwnedFd,
}

impl Silence {
    pub fn begin() -> Option<Self> {
        let nowhere = File::options().write(true).open("/dev/null").ok()?;
        let silence = Self {
            output: fcntl_dupfd_cloexec(stdout(), 0).ok()?,
            error: fcntl_dupfd_cloexec(stderr(), 0).ok()?,
        };
        dup2_stdout(&nowhere).and_then(|()| dup2_stderr(&nowhere)).ok()?;
        Some(silence)
    }
}

impl Drop for Silence {
    fn drop(&mut self) {
        super::ffi::flush_c_streams();
        // There is nowhere to report a failure to.
        _ = (dup2_stdout(&self.output), dup2_stderr(&self.error));
    }
}
