//! Names, figures and colours as the page shows them.

use crate::limits::html::MAX_NAME;
use crate::text::{Nanos, Printable};
use std::path::Path;

pub(super) use crate::report::text::{counted, grouped, known, moment, percent};

/// A duration to three digits. `assets/common.js` has its twin.
pub(super) fn nanos(nanos: i64) -> String {
    Nanos(nanos).to_string().replace("us", "µs")
}

/// A name from a recording, short enough to show, with nothing that could turn its neighbours round.
/// Markup is escaped later, by the template or by [`super::embed::json`].
pub(super) fn name(text: &str) -> String {
    let head = &text[..text.char_indices().nth(MAX_NAME).map_or(text.len(), |(at, _)| at)];
    format!("{}{}", Printable(head), if head.len() < text.len() { "…" } else { "" })
}

/// A file's name without its folder.
pub(super) fn file_name(path: &Path) -> String {
    match path.file_name().unwrap_or(path.as_os_str()) {
        name if name == "-" => "standard input".into(),
        name => name.display().to_string(),
    }
}

/// The colour of a kind of time: the name of a class and a variable in `assets/style.css`.
pub(super) fn tone(kind: &str) -> &'static str {
    let own = ["gc", "compile", "host", "guest", "safepoint", "off-cpu", "unexplained"];
    own.into_iter().find(|tone| *tone == kind).unwrap_or("other")
}

/// `part` as a percentage of `whole`, for a width.
pub(super) fn width(part: f64, whole: f64) -> String {
    format!("{:.2}%", if whole > 0.0 { (100.0 * part / whole).clamp(0.0, 100.0) } else { 0.0 })
}
