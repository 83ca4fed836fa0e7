//! Writes files so that none is lost.
//!
//! A regular file is always the old one or the whole new one, and keeps its mode. A symbolic link
//! is followed, and a FIFO or device is written into. A file that the command has read is refused, and
//! so is a read-only one, and one of another kind than the new one.

use std::fs;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use cap_tempfile::cap_std::fs::Dir;
use cap_tempfile::{TempFile, ambient_authority};
use same_file::Handle;

use topoc_core::api::Diagnostic;

use super::kinds::Kind;
use super::{Console, Failure, Outcome};
use crate::File;

const BUFFER_BYTES: usize = 64 << 10;
/// As many as Linux follows.
pub const MOST_SYMBOLIC_LINKS: usize = 40;

/// Where one file goes.
struct Destination<'a> {
    file: &'a File<'a>,
    /// As the user would name it.
    path: PathBuf,
    way: Way,
}

enum Way {
    /// A new file takes this name in this folder, which links have been followed to.
    Replace { folder: Dir, target: PathBuf, old: Option<Box<fs::Metadata>> },
    /// It is a FIFO or a device.
    Into,
    /// It is where stdout leads, as `/dev/stdout` is.
    Stdout,
    /// It is read-only, and holds what would be written.
    Keep,
}

/// Writes `files` into `directory`. None replaces an old file until all are complete. On Linux an
/// unfinished file has no name, so not even a kill leaves one behind.
pub fn write_files(directory: &Path, files: &[File], console: &Console) -> Outcome {
    write(directory, files, Kind::Output, console)
}

fn write(directory: &Path, files: &[File], kind: Kind, console: &Console) -> Outcome {
    fs::create_dir_all(directory).map_err(|error| {
        Failure::cannot_write(format_args!("into {}", directory.display()), &error)
    })?;
    let find = |file| Destination::find(directory, file, kind, console);
    let destinations: Vec<_> = files.iter().map(find).collect::<Outcome<_>>()?;
    check_distinct(&destinations)?;

    let mut staged = Vec::new();
    for destination in &destinations {
        if let Way::Replace { folder, target, old } = &destination.way {
            let file = destination.stage(folder, old.as_deref(), console);
            staged.push((destination, target, file.map_err(destination.failure())?));
        }
    }
    for destination in &destinations {
        match destination.way {
            Way::Replace { .. } | Way::Keep => {}
            Way::Stdout => console.stream(|out| destination.file.write(out))?,
            Way::Into => {
                console.progress.begin(format!("opening {}", destination.path.display()));
                let opened = fs::OpenOptions::new().write(true).open(&destination.path);
                let written = opened.and_then(|out| destination.fill(out, console));
                written.map_err(destination.failure())?;
            }
        }
    }
    // Two builds into one directory take turns, so that their files do not mix. Some cluster
    // file systems have no locks; each file is whole even so.
    let _turn = fs::File::open(directory).and_then(|handle| handle.lock().map(|()| handle));
    for (destination, target, file) in staged {
        file.replace(target.file_name().unwrap_or_default()).map_err(destination.failure())?;
    }
    Ok(())
}

/// Writes one file, at a path that the user gave.
pub fn write_file(path: &Path, text: String, kind: Kind, console: &Console) -> Outcome {
    let Some(name) = path.file_name().and_then(|name| name.to_str()) else {
        return Err(Failure::usage(format!("{} is no file name", path.display()), "name a file"));
    };
    write(folder_of(path), &[File::text(name, text)], kind, console)
}

pub fn is_stdout(path: &Path) -> bool {
    // Opening a FIFO to compare it would wait for a writer.
    path.is_file()
        && Handle::from_path(path).is_ok_and(|file| Handle::stdout().is_ok_and(|out| file == out))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."))
}

/// The path of the file itself, which need not exist yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MOST_SYMBOLIC_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path = folder_of(&path).join(target);
    }
    Ok(folder_of(&path).canonicalize()?.join(path.file_name().unwrap_or_default()))
}

fn refusal(message: String) -> Failure {
    let help =
        "write into another directory, give the output another name, or remove that file first";
    Failure::CannotRun(Diagnostic::error("io::overwrite", message).help(help))
}

fn check_distinct(destinations: &[Destination]) -> Outcome {
    let mut taken = std::collections::HashMap::new();
    for Destination { path, way, .. } in destinations {
        if let Way::Replace { target, .. } = way
            && let Some(other) = taken.insert(target, path)
        {
            let (other, path) = (other.display(), path.display());
            return Err(refusal(format!("{other} and {path} are one file")));
        }
    }
    Ok(())
}

impl<'a> Destination<'a> {
    fn find(directory: &Path, file: &'a File<'a>, kind: Kind, console: &Console) -> Outcome<Self> {
        let path = directory.join(file.name());
        let failed = |error| Failure::cannot_write(path.display(), &error);
        let old = match fs::metadata(&path) {
            Ok(old) if old.is_dir() => return Err(failed(io::ErrorKind::IsADirectory.into())),
            Ok(old) if !old.is_file() => return Ok(Self { file, path, way: Way::Into }),
            Ok(old) => Some(Box::new(old)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(failed(error)),
        };
        if let Some(input) = console.inputs.same_as(&path) {
            let (path, input) = (path.display(), input.display());
            return Err(refusal(format!("writing {path} would overwrite the input {input}")));
        }
        if is_stdout(&path) {
            return Ok(Self { file, path, way: Way::Stdout });
        }
        if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
            if is_current(directory, file) {
                return Ok(Self { file, path, way: Way::Keep });
            }
            let error = Diagnostic::error("io::write", format!("{} is read-only", path.display()));
            return Err(Failure::CannotRun(error.help("make it writable, or leave it out")));
        }
        let target = follow_links(&path).map_err(failed)?;
        if let Some(objection) = kind.objection(&target) {
            return Err(refusal(format!("{} {objection}", path.display())));
        }
        let folder =
            Dir::open_ambient_dir(folder_of(&target), ambient_authority()).map_err(failed)?;
        Ok(Self { file, path, way: Way::Replace { folder, target, old } })
    }

    fn failure(&self) -> impl Fn(io::Error) -> Failure {
        |error| Failure::cannot_write(self.path.display(), &error)
    }

    fn stage<'d>(
        &self,
        folder: &'d Dir,
        old: Option<&fs::Metadata>,
        console: &Console,
    ) -> io::Result<TempFile<'d>> {
        let mut staged = TempFile::new(folder)?;
        if let Some(old) = old {
            let handle = staged.as_file().try_clone()?.into_std();
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root may give a file away, and only a member may give it a group.
                _ = fchown(&handle, None, Some(old.gid()));
                _ = fchown(&handle, Some(old.uid()), None);
            }
            handle.set_permissions(old.permissions())?;
        }
        #[cfg(unix)]
        if self.file.is_executable() {
            use std::os::unix::fs::PermissionsExt;
            let handle = staged.as_file().try_clone()?.into_std();
            // Whoever may read it may run it.
            let mode = handle.metadata()?.permissions().mode();
            handle.set_permissions(fs::Permissions::from_mode(mode | (mode & 0o444) >> 2))?;
        }
        self.fill(&mut staged, console)?;
        Ok(staged)
    }

    fn fill(&self, out: impl Write, console: &Console) -> io::Result<()> {
        let counted = console.progress.writing(self.file.name(), out);
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, counted);
        self.file.write(&mut out)?;
        out.flush()
    }
}

/// What `directory` holds under the name of `file`, if that is a regular file of modest size.
pub fn earlier_text(directory: &Path, file: &File) -> Option<String> {
    const MOST_BYTES: u64 = 16 << 20;
    let path = directory.join(file.name());
    fs::metadata(&path).ok().filter(|old| old.is_file() && old.len() <= MOST_BYTES)?;
    fs::read_to_string(path).ok()
}

/// Whether `directory` holds exactly what `file` would write. A FIFO or device holds nothing.
pub fn is_current(directory: &Path, file: &File) -> bool {
    let path = directory.join(file.name());
    let Some(Ok(old)) = path.is_file().then(|| fs::File::open(path)) else { return false };
    let mut comparison = Comparison(BufReader::with_capacity(BUFFER_BYTES, old));
    file.write(&mut comparison).is_ok() && comparison.0.fill_buf().is_ok_and(<[u8]>::is_empty)
}

/// A writer that fails at the first byte that differs from the file.
struct Comparison(BufReader<fs::File>);

impl Write for Comparison {
    fn write(&mut self, new: &[u8]) -> io::Result<usize> {
        let old = self.0.fill_buf()?;
        let length = old.len().min(new.len());
        if old[..length] != new[..length] {
            return Err(io::ErrorKind::InvalidData.into());
        }
        self.0.consume(length);
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
