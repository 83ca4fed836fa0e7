#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| topoc::fuzzing::editor(text));
