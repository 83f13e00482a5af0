//! The exports, read back by other people's readers and held against arithmetic and the JDK.
//!
//! The ignored tests need `go` on the path, and a `python3` with `tests/export/requirements.txt`.
#![cfg(feature = "cli")]

#[cfg(feature = "parquet")]
mod engines;
mod files;
mod hostile;
mod made;
mod perfetto;
mod profiles;
#[path = "../support/mod.rs"]
mod support;
mod tables;

use assert_cmd::Command;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

type Row = BTreeMap<String, String>;

/// `vmrec export` with these arguments, run in `directory`.
fn export(directory: &Path, arguments: &str) -> Command {
    let mut command = support::vmrec();
    command.current_dir(directory).arg("export").args(arguments.split(' '));
    command
}

/// One of the project's Python scripts.
fn python(script: &str) -> Command {
    let mut command = Command::new("python3");
    command.arg("-B").arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(script));
    command.timeout(Duration::from_secs(300));
    command
}

fn parse_csv(text: &str) -> Vec<Row> {
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[track_caller]
fn read_csv(path: impl AsRef<Path>) -> Vec<Row> {
    parse_csv(&std::fs::read_to_string(path).unwrap())
}

/// The named cells of a row, with spaces between them.
fn cells(row: &Row, columns: &str) -> String {
    columns.split(' ').map(|column| row[column].as_str()).collect::<Vec<_>>().join(" ")
}

/// The events that JDK 25 prints. Its unpaired surrogates are no JSON, so all become other letters.
fn jdk_events(file: &Path) -> Vec<serde_json::Value> {
    let text = support::Jdk(25).jfr(&["print", "--json", "--stack-depth", "1"], file);
    let mut printed: serde_json::Value =
        serde_json::from_str(&text.replace("\\ud", "\\u0")).unwrap();
    serde_json::from_value(printed["recording"]["events"].take()).unwrap()
}
