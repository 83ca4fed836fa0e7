//! What kind of file stands at a path, so that none is replaced by one of another kind.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use topoc_core::api::files;

/// Enough for the comments at the top of a file.
const HEAD_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Declaration,
    Snapshot,
    HostDump,
    FabricDump,
    Plot,
    /// A file that topoc names itself, in a folder for outputs.
    Output,
}

impl Kind {
    fn noun(self) -> &'static str {
        match self {
            Self::Declaration => "a declaration",
            Self::Snapshot => "a snapshot",
            Self::HostDump => "an hwloc dump",
            Self::FabricDump => "a dump of a fabric",
            Self::Plot => "an SVG drawing",
            Self::Output => "an output",
        }
    }

    fn of_text(head: &str) -> Option<Self> {
        let start = head.trim_start_matches('\u{feff}').trim_start();
        let has_tag = |tag: &str| start.starts_with('<') && start.contains(tag);
        if start.starts_with('{') && start.contains("\"topoc_snapshot\"") {
            Some(Self::Snapshot)
        } else if has_tag("<topology") {
            Some(Self::HostDump)
        } else if has_tag("<svg") {
            Some(Self::Plot)
        } else if files::is_declaration(start) {
            Some(Self::Declaration)
        } else if files::is_infiniband_dump(start) {
            Some(Self::FabricDump)
        } else {
            None
        }
    }

    /// Why a file of this kind must not be written at `target`, to which links have been followed.
    pub fn objection(self, target: &Path) -> Option<String> {
        if self == Self::Declaration {
            return None;
        }
        if target.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("kdl")) {
            return Some(format!("has the name of a declaration, and this is {}", self.noun()));
        }
        let mut head = Vec::new();
        let is_read =
            File::open(target).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
        if !target.exists() || is_read.is_ok() && head.trim_ascii().is_empty() {
            return None;
        }
        match (Self::of_text(&String::from_utf8_lossy(&head)), self) {
            (Some(old), _) if old == self => None,
            // Its name says what an output is, even if it is stale or cut off.
            (None | Some(Self::Plot), Self::Output) => None,
            (Some(old), _) => Some(format!("is {}, and this is {}", old.noun(), self.noun())),
            (None, _) => Some(format!("exists, and is not {}", self.noun())),
        }
    }
}
