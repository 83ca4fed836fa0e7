//! Removes the folder of a job that is killed.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

pub const FOLDER_PREFIX: &str = ".topoc-gather-";

/// Rank 0 touches its folder at every look. This also allows for clocks that differ.
const ABANDONED_AFTER: Duration = Duration::from_secs(600);

/// Runs `clean` before the process ends by a signal that asks it to.
pub fn on_termination(clean: impl FnOnce() + Send + 'static) {
    let Ok(mut signals) = Signals::new([SIGHUP, SIGINT, SIGTERM]) else { return };
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            clean();
            drop(signal_hook::low_level::emulate_default_handler(signal));
        }
    });
}

/// SIGKILL leaves no time to clean up, so a later run does.
pub fn sweep(parent: &Path) {
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    let is_ours =
        |entry: &fs::DirEntry| entry.file_name().to_string_lossy().starts_with(FOLDER_PREFIX);
    for entry in entries.filter(is_ours) {
        let Ok(found) = entry.metadata() else { continue };
        let age = found.modified().ok().and_then(|time| time.elapsed().ok());
        if is_private(&found) && age.is_some_and(|age| age > ABANDONED_AFTER) {
            drop(fs::remove_dir_all(entry.path()));
        }
    }
}

pub fn is_private(found: &fs::Metadata) -> bool {
    let is_this_users = found.uid() == rustix::process::geteuid().as_raw();
    found.is_dir() && is_this_users && found.mode() & 0o077 == 0
}
