//! The hashes that the command-line suite checks are those that SimAI's script gave.

use std::fs::read;

use crate::support::paths::shared;
use crate::support::repository;

#[test]
fn the_fixture_holds_every_recorded_hash() {
    let fixture = read(repository("tests/fixtures/simai-hashes.tsv")).unwrap();
    assert!(fixture == read(shared("data/simai/expected.tsv")).unwrap());
}
