//! Writes files so that each is always the old one or the whole new one.

use std::fs;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use cap_tempfile::cap_std::fs::Dir;
use cap_tempfile::{TempFile, ambient_authority};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::{Failure, Outcome};
use crate::emit::File;

const BUFFER_BYTES: usize = 64 << 10;

/// Writes `files` into `directory`. None replaces an old file until all are complete. On Linux an
/// unfinished file has no name, so not even a kill leaves one behind.
pub fn write_files(directory: &Path, files: &[&File]) -> Outcome {
    let in_directory =
        |error| Failure::cannot_write(format_args!("into {}", directory.display()), &error);
    let failed =
        |file: &File, error| Failure::cannot_write(directory.join(&file.name).display(), &error);
    fs::create_dir_all(directory).map_err(in_directory)?;
    let dir = Dir::open_ambient_dir(directory, ambient_authority()).map_err(in_directory)?;
    let staged = files.iter().map(|file| stage(&dir, file).map_err(|error| failed(file, error)));
    let staged: Vec<TempFile> = staged.collect::<Outcome<_>>()?;

    // Two builds into one directory take turns, so that their files do not mix. Some cluster
    // file systems have no locks; each file is whole even so.
    let _turn = fs::File::open(directory).and_then(|handle| handle.lock().map(|()| handle));
    let mut pairs = files.iter().zip(staged);
    pairs.try_for_each(|(file, staged)| {
        staged.replace(&file.name).map_err(|error| failed(file, error))
    })
}

/// Writes one file, at a path that the user gave.
pub fn write_file(path: &Path, text: String) -> Outcome {
    let name = path.file_name().and_then(|name| name.to_str());
    let name = name.ok_or_else(|| {
        Failure::usage(format!("{} is no file name", path.display()), "name a file")
    })?;
    let directory =
        path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
    write_files(directory, &[&File::text(name, text)])
}

fn stage<'d>(dir: &'d Dir, file: &File) -> io::Result<TempFile<'d>> {
    let mut staged = TempFile::new(dir)?;
    let style =
        ProgressStyle::with_template("{spinner} {msg}: {bytes}").map_err(io::Error::other)?;
    let progress = ProgressBar::no_length().with_style(style).with_message(file.name.clone());
    let progress = progress.with_finish(ProgressFinish::AndClear);
    if !progress.is_hidden() {
        progress.enable_steady_tick(Duration::from_millis(250));
    }
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, progress.wrap_write(&mut staged));
    (file.write)(&mut out)?;
    out.flush()?;
    drop(out);
    Ok(staged)
}

/// Whether `directory` holds exactly what `file` would write.
pub fn is_current(directory: &Path, file: &File) -> bool {
    let Ok(old) = fs::File::open(directory.join(&file.name)) else { return false };
    let mut comparison = Comparison(BufReader::with_capacity(BUFFER_BYTES, old));
    (file.write)(&mut comparison).is_ok() && comparison.0.fill_buf().is_ok_and(<[u8]>::is_empty)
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
