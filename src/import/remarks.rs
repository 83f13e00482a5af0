//! Gathers the places that one notice is about: counts them all, and keeps a few to show.

use std::fmt::Write;

/// A line of the input. Files count from 0, lines from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub(super) file: usize,
    pub(super) line: u64,
}

/// The lines where one kind of thing was found.
#[derive(Default)]
pub(super) struct Remark {
    count: u64,
    examples: Vec<(Place, String)>,
}

impl Remark {
    const EXAMPLES: usize = 10;
    const EXAMPLE_BYTES: usize = 100;

    /// Counts a line. `text` is what the line says, or empty if that is gone.
    #[cold]
    pub(super) fn add(&mut self, place: Place, text: &[u8]) {
        if self.examples.last().is_some_and(|(last, _)| *last == place) {
            return;
        }
        self.count += 1;
        if self.examples.len() < Self::EXAMPLES {
            let text = text.trim_ascii();
            let shown = String::from_utf8_lossy(&text[..text.len().min(Self::EXAMPLE_BYTES)]);
            let more = if text.len() > Self::EXAMPLE_BYTES { "..." } else { "" };
            self.examples.push((place, format!("{shown}{more}")));
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Says `what` with the count and the examples, if there are any. One file goes unnamed.
    pub(super) fn message(&self, what: &str, files: &[String]) -> Option<String> {
        let mut message = format!("{what} ({}):", self.count);
        let mut examples: Vec<_> = self.examples.iter().collect();
        examples.sort();
        for (index, (place, text)) in examples.into_iter().enumerate() {
            let _ = write!(message, "{} line {}", if index > 0 { "," } else { "" }, place.line);
            if let Some(file) = files.get(place.file).filter(|_| files.len() > 1) {
                let _ = write!(message, " of {file}");
            }
            if !text.is_empty() {
                let _ = write!(message, " `{text}`");
            }
        }
        if let more @ 1.. = self.count - self.examples.len() as u64 {
            let _ = write!(message, " and {more} more");
        }
        (!self.is_empty()).then_some(message)
    }
}
