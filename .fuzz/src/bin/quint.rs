#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| specodelic_fuzz::load("m.qnt", data));
