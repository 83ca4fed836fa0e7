#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| topoc_core::fuzzing::nccl_tests(text));
