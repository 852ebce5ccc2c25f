#![no_main]
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| scanpath::bench::fuzz::gaze(bytes));
