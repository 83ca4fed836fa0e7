//! The shared tables, and errors against them.

use std::collections::BTreeMap;

use topoc::estimate::Collective;

use crate::paths::shared;

pub type Row = BTreeMap<String, String>;

/// A file of `data/collectives` in the third-party data.
pub fn read(name: &str) -> String {
    std::fs::read_to_string(shared(&format!("data/collectives/{name}"))).unwrap()
}

pub fn table(name: &str) -> Vec<Row> {
    let text = read(name);
    let mut reader =
        csv::ReaderBuilder::new().delimiter(b'\t').quoting(false).from_reader(text.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}

pub fn collective(word: &str) -> Collective {
    *Collective::ALL.iter().find(|collective| collective.word() == word).unwrap()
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
