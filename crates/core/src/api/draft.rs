//! `topoc import`: drafts a declaration from another tool's files.

use std::path::{Path, PathBuf};

use super::files::{self, Reader, in_file};
use super::{Error, records};
use crate::diagnostic::Diagnostic;
use crate::import::{aicb, cabling, host, link_list};
use crate::model::Iteration;
use crate::observe::hwloc::HostScan;
use crate::{Report, limits};

/// Each is the kind of `topoc import` of that name.
#[allow(missing_docs)]
pub enum Source<'a> {
    Simai(&'a Path),
    Aicb(&'a Path),
    Cabling(&'a [PathBuf]),
    Hwloc(&'a [PathBuf]),
    /// What a probe has read of this host.
    Scan(Box<HostScan>),
    Nccl(&'a Path),
    NvidiaSmi(&'a Path),
}

/// The text of the declaration, and what is doubtful in the source.
pub fn run(source: Source, reader: &dyn Reader) -> Result<(String, Report), Error> {
    let read = |file| files::text(file, limits::IMPORT_BYTES, reader);
    let of_host = |file, draft: fn(&str) -> Result<String, Diagnostic>| {
        draft(&read(file)?).map_err(|error| in_file(file, &error))
    };
    let draft = match source {
        Source::Simai(file) => {
            let text = read(file)?;
            reader.begin("finding a declaration");
            return sound(link_list::import(&file.display().to_string(), &text));
        }
        Source::Aicb(file) => {
            let (iteration, report) = read_aicb(file, reader)?;
            return Ok((aicb::draft(file, &iteration), report));
        }
        Source::Cabling(paths) => {
            let dumps = files::cabling(paths, reader)?;
            reader.begin("finding a declaration");
            cabling::import(&dumps)?
        }
        Source::Hwloc(paths) => {
            host::hwloc::draft(&records::named(records::read_dumps(paths, reader)?))?
        }
        Source::Scan(scan) => host::hwloc::draft(&[(String::new(), *scan)])?,
        Source::Nccl(file) => of_host(file, host::nccl::draft)?,
        Source::NvidiaSmi(file) => of_host(file, host::nvidia_smi::draft)?,
    };
    Ok((draft, Report::from_iter([])))
}

pub(super) fn read_aicb(file: &Path, reader: &dyn Reader) -> Result<(Iteration, Report), Error> {
    let text = files::text(file, limits::IMPORT_BYTES, reader)?;
    sound(aicb::read(&file.display().to_string(), &text))
}

fn sound<T>((read, report): (Option<T>, Report)) -> Result<(T, Report), Error> {
    match read {
        Some(read) if !report.has_errors() => Ok((read, report)),
        _ => Err(report.into()),
    }
}
