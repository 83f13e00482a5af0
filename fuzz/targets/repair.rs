#![no_main]

libfuzzer_sys::fuzz_target!(init: vmrec_fuzz::start("repair"), |data: &[u8]| vmrec_fuzz::check(data));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max: usize, seed: u32| {
    vmrec_fuzz::mutate::recording(data, size, max, seed, libfuzzer_sys::fuzzer_mutate)
});
