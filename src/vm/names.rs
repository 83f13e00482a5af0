//! Names from Lua, which are any bytes, as names for a recording.

use crate::limits::vm::MAX_NAME_BYTES;
use crate::write::{Class, Method};

/// The first line only, since a chunk that has no name is called by its whole source.
pub(super) fn tidy(name: &[u8]) -> String {
    let head = String::from_utf8_lossy(&name[..name.len().min(MAX_NAME_BYTES)]);
    head.lines().next().unwrap_or_default().to_owned()
}

/// A chunk's name without Lua's prefix, and without a `[`, which the JDK takes for an array type.
pub(super) fn module(chunk: &[u8]) -> String {
    match tidy(chunk).trim_start_matches(['@', '=', '[']) {
        "" => "chunk".to_owned(),
        name => name.to_owned(),
    }
}

/// What stands for a whole chunk when it is compiled.
pub(super) fn chunk(name: &[u8]) -> Method {
    let module = module(name);
    Method::new(&Class::new(&module), &module)
}

/// A function with no name is known by the line that it starts on.
pub(super) fn anonymous(line: impl std::fmt::Display) -> String {
    format!("<function at line {line}>")
}

/// The code at the top level of a chunk.
pub(super) const TOP_LEVEL: &str = "<top level>";
