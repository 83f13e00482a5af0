//! Promises about the project as a whole: its layers, its dependencies, its manual and its formats.
#![cfg(feature = "cli")]

mod dependencies;
mod formats;
mod layers;
mod manual;
#[path = "../support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Every file at or below a path that has this extension.
fn files(path: &Path, extension: &str) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path(), extension)).collect(),
        Err(_) => path
            .extension()
            .filter(|own| *own == extension)
            .map(|_| path.to_owned())
            .into_iter()
            .collect(),
    }
}
