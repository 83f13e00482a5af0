#![no_main]

libfuzzer_sys::fuzz_target!(init: vmrec_fuzz::start("gc_log"), |data: &[u8]| vmrec_fuzz::check(data));
