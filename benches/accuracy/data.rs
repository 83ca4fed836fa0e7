//! The shared tables, and errors against them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use topoc::estimate::Collective;

pub type Row = BTreeMap<String, String>;

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A file of `data/collectives` in the third-party data.
pub fn read(name: &str) -> String {
    let root = std::env::var_os("TOPOC_SHARED").map_or(repository("../shared"), PathBuf::from);
    let path = root.join("data/collectives").join(name);
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path:?}: {error}"))
}

pub fn table(name: &str) -> Vec<Row> {
    let text = read(name);
    let mut reader =
        csv::ReaderBuilder::new().delimiter(b'\t').quoting(false).from_reader(text.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}

pub fn collective(word: &str) -> Collective {
    use Collective::*;
    [AllReduce, AllGather, ReduceScatter, AllToAll]
        .into_iter()
        .find(|own| own.word() == word)
        .unwrap()
}

/// The errors of some estimates, each as a part of the true time.
pub struct Errors(Vec<f64>);

impl Errors {
    /// From estimated over true times.
    pub fn of(ratios: impl Iterator<Item = f64>) -> Self {
        let mut errors: Vec<f64> = ratios.map(|ratio| (ratio - 1.0).abs()).collect();
        errors.sort_by(f64::total_cmp);
        Self(errors)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn percentile(&self, percent: usize) -> f64 {
        self.0[(self.0.len() * percent).div_ceil(100) - 1]
    }

    /// The median and the 90th percentile.
    pub fn cell(&self) -> String {
        match self.0.is_empty() {
            true => "-".to_owned(),
            false => {
                format!("{:.1}% / {:.0}%", 100.0 * self.percentile(50), 100.0 * self.percentile(90))
            }
        }
    }
}
