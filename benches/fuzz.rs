//! The program that `make fuzz` runs.

#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<String> =
    LazyLock::new(|| std::env::var("SCANPATH_FUZZ").expect("SCANPATH_FUZZ names a target"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| scanpath::bench::fuzz::run(&TARGET, bytes));
