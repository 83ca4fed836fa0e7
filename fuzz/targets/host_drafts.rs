#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| topoc_core::fuzzing::host_drafts(text));
