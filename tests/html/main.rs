//! `vmrec report`, and the page that `vmrec diff` writes.
#![cfg(feature = "cli")]

mod chromium;
mod game;
mod in_a_browser;
#[path = "../support/mod.rs"]
mod support;
mod written;

use serde_json::Value;
use std::path::{Path, PathBuf};
use support::vmrec;

/// A name that would break out of a script, a comment, an attribute or an element.
const HOSTILE: &str = r#"</script><!--"'><img src=x onerror=alert(1)>&amp;=1+1"#;

/// Writes the report on a file into a folder.
fn report(file: &Path, folder: &Path, flags: &[&str]) -> PathBuf {
    let page = folder.join("report.html");
    vmrec().arg("report").arg(file).arg("-o").arg(&page).args(flags).assert().success();
    page
}

/// What a command says about a file with `--json`.
fn ask(command: &str, file: &Path, flags: &[&str]) -> Value {
    support::json(vmrec().arg(command).arg(file).arg("--json").args(flags))
}

/// A recording in which everything has the [`HOSTILE`] name, and the file nearly so.
fn hostile_recording(folder: &Path) -> PathBuf {
    let file = folder.join(if cfg!(unix) { "<img src=x onerror=alert(2)>.jfr" } else { "a&b.jfr" });
    game::Game { frames: 120, name: Some(HOSTILE), ..game::Game::default() }.record(&file);
    file
}
