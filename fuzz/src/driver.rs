//! What every target does under libFuzzer.

use super::{TARGETS, Target};
use std::fs;
use std::path::Path;
use std::sync::OnceLock;

static TARGET: OnceLock<&Target> = OnceLock::new();

/// Chooses the target, and puts its seeds into its corpus before libFuzzer reads that.
pub fn start(name: &str) {
    // Work on other threads would make coverage differ between two runs of one input.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    let target = TARGET.get_or_init(|| TARGETS.iter().find(|it| it.name == name).unwrap());
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(name);
    fs::create_dir_all(&corpus).unwrap();
    for (number, seed) in (target.seeds)().iter().enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
    }
}

/// Checks one input.
pub fn check(data: &[u8]) {
    (TARGET.get().unwrap().check)(data);
}
