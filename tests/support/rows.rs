//! A CSV file as rows that are read by the names of its columns.

use std::collections::BTreeMap;

pub type Row = BTreeMap<String, String>;

pub fn read(text: &[u8]) -> Vec<Row> {
    csv::Reader::from_reader(text).deserialize().map(Result::unwrap).collect()
}
