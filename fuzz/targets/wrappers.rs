#![no_main]

libfuzzer_sys::fuzz_target!(init: vmrec_fuzz::start("wrappers"), |data: &[u8]| vmrec_fuzz::check(data));
