//! `topoc bind`.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Error;
use crate::diagnostic::{Diagnostic, words};
use crate::model::Placement;
use crate::observe::{Hardware, Surroundings};
use crate::verify::Selection;
use crate::verify::binding::Site;
pub use crate::verify::binding::{Binding, shell_words};
use crate::{Design, Report, reports};

/// Which placement to realize, and where.
pub struct Request<'a> {
    /// The placement and the system.
    pub selection: Selection,
    /// For a job that holds only a part of each host: how many ranks run on it.
    pub ranks: Option<u32>,
    /// The host's hardware, if the user has given it.
    pub assumed: Option<Hardware>,
    /// The [`command`] that reads the same files.
    pub wrapper: &'a [String],
    /// For a rank that is about to start: looks at its host, and if asked at the accelerators.
    pub look: Option<fn(Option<Hardware>, bool) -> Surroundings>,
}

/// A program that starts ranks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Launcher {
    /// Slurm's.
    Srun,
    /// Open MPI's.
    Mpirun,
    /// MPICH's.
    Mpiexec,
    /// The mpiexec of HPE's PALS.
    Pals,
    /// PyTorch's.
    Torchrun,
}

/// A placement on the cores and devices of one system.
pub struct Bound<'a> {
    /// What each rank gets.
    pub binding: Binding,
    design: &'a Design,
    placement: &'a Placement,
    is_part: bool,
}

/// All that a shell may split, expand or leave quoted after `$(topoc bind ...)`.
const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'=')
    .remove(b':')
    .remove(b',')
    .remove(b'.')
    .remove(b'+')
    .remove(b'/');

/// The start of a `topoc bind` command. Words that a shell would split are percent-encoded.
pub fn command(
    program: &Path,
    file: &Path,
    settings: &[(String, String)],
    search_path: &[PathBuf],
    dump: Option<&Path>,
) -> Vec<String> {
    let mut words = vec![file.display().to_string()];
    words.extend(settings.iter().map(|(name, value)| format!("--set={name}={value}")));
    words.extend(search_path.iter().map(|folder| format!("-I{}", folder.display())));
    words.extend(dump.map(|file| format!("--assume-hwloc-xml={}", file.display())));
    let mut encoded: Vec<String> =
        words.iter().map(|word| utf8_percent_encode(word, UNSAFE).to_string()).collect();
    if encoded != words {
        encoded.push("--encoded".to_owned());
    }
    [vec![program.display().to_string(), "bind".to_owned()], encoded].concat()
}

/// Realizes a placement.
pub fn run<'a>(design: &'a Design, request: &Request) -> Result<Bound<'a>, Error> {
    let refuse = |error| design.refuse(error);
    let (placement, system) = request.selection.to_bind(&design.model).map_err(refuse)?;
    let found =
        request.look.map(|look| look(request.assumed.clone(), placement.accelerators.is_some()));
    let seen = found.as_ref().and_then(|found| found.hardware.as_ref());
    let bind = |ranks_on_part| {
        let hardware = seen.or(request.assumed.as_ref());
        let site = Site { hardware, ranks_on_part, surroundings: found.as_ref() };
        Binding::new(placement, system, request.wrapper, &site)
    };
    let binding = bind(request.ranks).or_else(|error| match request.ranks {
        // The last host of a job may get fewer ranks, and so a smaller part.
        Some(ranks) if found.is_some() => {
            (1..ranks).rev().find_map(|fewer| bind(Some(fewer)).ok()).ok_or(error)
        }
        _ => Err(error),
    });
    let is_part = request.ranks.is_some();
    Ok(Bound { binding: binding.map_err(refuse)?, design, placement, is_part })
}

impl Bound<'_> {
    /// What is doubtful under any launcher.
    pub fn warnings(&self) -> Report {
        self.design.report(self.binding.warnings.clone())
    }

    /// For people.
    pub fn text(&self) -> String {
        reports::binding::describe(&self.binding, self.is_part)
    }

    /// The flags of one launcher, and what is doubtful under it.
    pub fn flags(&self, launcher: Launcher) -> (&[String], Report) {
        let flags = match launcher {
            Launcher::Srun => &self.binding.srun,
            Launcher::Mpirun => &self.binding.mpirun,
            Launcher::Mpiexec => &self.binding.mpiexec,
            Launcher::Pals => &self.binding.pals,
            Launcher::Torchrun => &self.binding.torchrun,
        };
        let mut warnings = Vec::new();
        if let Some(word) =
            flags.iter().find(|word| shell_words(std::slice::from_ref(word)) != **word)
        {
            let message = format!(
                "{} needs its quotes, which `$(topoc bind ...)` does not remove",
                words::quote(word)
            );
            let help =
                "run the command through `eval`, or use a path and names without blanks and signs";
            warnings.push(Diagnostic::warning("placement::bind", message).help(help));
        }
        if let Some(share) = self.placement.accelerators
            && launcher == Launcher::Torchrun
            && !self.placement.by_local_rank
        {
            let message = "each rank will see only its own accelerators, counted from 0";
            let help =
                "most PyTorch programs pick one by LOCAL_RANK; for those, state `by=local-rank`";
            warnings
                .push(Diagnostic::warning("placement::bind", message).at(share.span).help(help));
        }
        (flags, self.design.report(warnings))
    }
}
