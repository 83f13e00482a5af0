//! A recording to test with, and what the command line says of it.
#![allow(dead_code, reason = "each feature's tests use a part")]

use crate::support::{json, vmrec};
use serde_json::Value;
use std::path::Path;
use std::time::Duration;
use tempfile::TempDir;
use vmrec::record::{Recorder, Settings};

pub const BUDGET: Duration = Duration::from_millis(16);

pub struct Recording(TempDir);

impl Recording {
    pub fn start(settings: Settings) -> (Self, Recorder) {
        let directory = tempfile::tempdir().unwrap();
        let settings = settings.file(directory.path().join("run.jfr")).wait_when_full(true);
        (Self(directory), settings.start().unwrap())
    }

    pub fn events(&self, name: &str) -> Vec<Value> {
        events(&self.0.path().join("run.jfr"), name)
    }

    pub fn ask(&self, command: &str) -> Value {
        json(vmrec().args([command, "--json"]).arg(self.0.path().join("run.jfr")))
    }
}

/// The fields of each event of a type.
pub fn events(path: &Path, name: &str) -> Vec<Value> {
    let arguments = ["print", "--json", "--stack-depth", "999", "--events", name];
    let printed = json(vmrec().args(arguments).arg(path));
    list(&printed["recording"]["events"]).iter().map(|event| event["values"].clone()).collect()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// One field of each event, as text.
pub fn column(events: &[Value], field: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    events.iter().map(|event| text(event.pointer(&format!("/{field}")).unwrap())).collect()
}

/// An event's stack, as `function:line`.
pub fn stack(event: &Value) -> Vec<String> {
    let call =
        |it: &Value| format!("{}:{}", it["method"]["name"].as_str().unwrap(), it["lineNumber"]);
    list(&event["stackTrace"]["frames"]).iter().map(call).collect()
}

/// A duration such as `PT0.004S`, in nanoseconds.
pub fn nanos(value: &Value) -> u64 {
    let seconds: f64 = value.as_str().unwrap().trim_matches(['P', 'T', 'S']).parse().unwrap();
    (seconds * 1e9).round() as u64
}
