//! Dumps and snapshots that are broken, odd or too large.

use serde_json::json;

use super::{FRONTIER, VERSION_1, fixture_with, verify_fixture};
use crate::support::hosts::Machine;
use crate::support::{Sandbox, compile, example};

#[test]
fn a_broken_dump_is_refused_with_its_cause() {
    let good = Machine::frontier().xml();
    let deep = format!("<topology>{}{}</topology>", "<a>".repeat(50_000), "</a>".repeat(50_000));
    for (text, cause) in [
        (String::new(), "no usable hwloc XML"),
        (good[..good.len() / 2].to_owned(), "no usable hwloc XML"),
        ("<html/>".to_owned(), "no <topology>"),
        (good.replace("\"2.0\"", "\"4.0\""), "1 to 3 are read"),
        (good.replace("os_index=\"127\"", "os_index=\"4000000000\""), "`os_index` on line"),
        (good.replace("os_index=\"127\"", "os_index=\"0\""), "one CPU in two cores"),
        (good.replace("0000:c1:00.0", "c1"), "`pci_busid` on line"),
        (good.replace("<u64values>10 ", "<u64values>"), "`u64values` on line"),
        (format!("<!DOCTYPE t [<!ENTITY a \"b\">]>{good}"), "entities"),
        (deep, "128 deep"),
    ] {
        Sandbox::new().write("host.xml", text).topoc("import hwloc host.xml").exits(2).says(cause);
    }
}

#[test]
fn a_broken_snapshot_is_refused_with_its_cause() {
    for (pointer, value, cause) in [
        ("/topoc_snapshot", json!(4), "its version is 4"),
        ("/size", json!(1), "not below `size`"),
        ("/hosts", json!([]), "no hosts"),
        ("/hosts/0/hardware", json!(1), "hardware that is not listed"),
        ("/hosts/0/ranks/1/rank", json!(0), "listed twice"),
        ("/hosts/0/ranks/0/cpus", json!("0-4000000000"), "below 16384"),
        ("/hardware/0/cores/0/numa", json!(2), "NUMA domain"),
        ("/hardware/0/numa_distances/0", json!([10]), "NUMA domain"),
        ("/hardware/0/accelerators/0/partitions", json!(4_000_000_000u32), "over 1024"),
    ] {
        verify_fixture(&[(pointer, value)]).exits(2).says(cause);
    }
}

#[test]
fn line_ends_a_byte_order_mark_and_blank_lines_change_nothing() {
    let sandbox = Sandbox::with(FRONTIER);
    let xml = format!("<?xml version=\"1.0\"?>\n{}", Machine::frontier().xml());
    for (text, command) in [(&xml[..], "import hwloc file"), (VERSION_1, "observe --snapshot file")]
    {
        let clean = sandbox.write("file", text).topoc(command).ok().stdout;
        let saved = format!("\u{feff}\r\n{}", text.replace('\n', "\r\n\r\n\t"));
        assert_eq!(sandbox.write("file", saved).topoc(command).ok().stdout, clean);
    }
}

#[test]
fn no_change_of_one_value_makes_the_library_panic() {
    fn pointers(value: &serde_json::Value, here: String, all: &mut Vec<String>) {
        let items =
            value.as_array().into_iter().flatten().enumerate().map(|(n, v)| (n.to_string(), v));
        let fields = value.as_object().into_iter().flatten().map(|(key, v)| (key.clone(), v));
        items.chain(fields).for_each(|(key, inner)| pointers(inner, format!("{here}/{key}"), all));
        all.push(here);
    }
    let design = compile(&example("placement"));
    let mut all = Vec::new();
    pointers(&fixture_with(&[]), String::new(), &mut all);
    all.retain(|pointer| !pointer.is_empty());
    let values = [
        json!(null),
        json!(0),
        json!(u32::MAX),
        json!(""),
        json!("0-16383"),
        json!([]),
        json!(true),
    ];
    let changed = all.iter().flat_map(|at| values.iter().map(|v| fixture_with(&[(at, v.clone())])));
    let passes = |text: &str| design.verdict(text, &Default::default()).is_ok_and(|found| found.ok);
    let refused = changed.filter(|snapshot| !passes(&snapshot.to_string())).count();
    assert!(refused > all.len() && refused < all.len() * values.len());
}

#[test]
fn a_small_file_that_would_fill_the_memory_is_refused() {
    let notes = format!("{{\"topoc_snapshot\":1,\"notes\":[{}\"\"]}}", "\"\",".repeat(7 << 20));
    let threads = json!([["0", 16_384]]);
    let ranks = (0..4096).map(|rank| json!({"rank": rank, "cpus": "0", "threads": threads}));
    let threaded = fixture_with(&[("/size", json!(4096)), ("/hosts/0/ranks", ranks.collect())]);
    for (text, command, cause) in [
        ("<".repeat(30 << 20), "import hwloc", "tags or"),
        (format!("<topology>{}</topology>", "=".repeat(30 << 20)), "import hwloc", "attributes"),
        (notes, "observe --snapshot", "values"),
        (threaded.to_string(), "observe --enable-omp --snapshot", "--disable-omp"),
    ] {
        let script = format!("ulimit -v 1048576; topoc {command} file");
        Sandbox::new().write("file", text).shell(&script).exits(2).says(cause);
    }
}
