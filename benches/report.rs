//! Times `vmrec report` beside `vmrec why` on an hour of frames at 60 Hz with ten million events, and
//! then draws the page in Chromium. Fails above 3 times `why`, 10 MB or 1.5 s.
//!
//!     cargo bench --bench report [-- RECORDING...]

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/html/chromium.rs"]
mod chromium;
#[path = "../tests/html/game.rs"]
mod game;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

const ROUNDS: usize = 5;

fn seconds(command: &mut Command) -> f64 {
    let start = Instant::now();
    assert!(command.stdout(Stdio::null()).status().unwrap().success());
    start.elapsed().as_secs_f64()
}

fn main() -> ExitCode {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let named = std::env::args().skip(1).filter(|argument| !argument.starts_with("--"));
    let mut files: Vec<_> = named.map(PathBuf::from).collect();
    if files.is_empty() {
        files.push(folder.join("hour.jfr"));
        game::Game { frames: 216_000, late_every: 300, name: None }.record(&files[0]);
    }
    let (page, mut missed) = (folder.join("report.html"), false);
    let vmrec = || Command::new(env!("CARGO_BIN_EXE_vmrec"));
    for file in files {
        let (mut why, mut report) = (f64::MAX, f64::MAX);
        for _ in 0..ROUNDS {
            why = why.min(seconds(vmrec().arg("why").arg(&file)));
            report = report.min(seconds(vmrec().arg("report").arg(&file).arg("-o").arg(&page)));
        }
        let megabytes = page.metadata().unwrap().len() as f64 / 1e6;
        let mut browser = chromium::Chromium::start();
        let drawn = (0..ROUNDS).map(|_| browser.open(&page)).min().unwrap().as_secs_f64();
        browser.assert_quiet();
        println!(
            "{}: why {why:.2} s, report {report:.2} s ({:.1}x), {megabytes:.1} MB, drawn in {drawn:.2} s",
            file.display(),
            report / why
        );
        missed |= report > 3.0 * why || megabytes > 10.0 || drawn > 1.5;
    }
    ExitCode::from(u8::from(missed))
}
