//! Tables of text and figures.

use super::tracks::Place;
use super::words::{self, grouped};
use crate::limits::html::MAX_ROWS;
use askama::Template;

#[derive(Debug, Template)]
#[template(path = "table.html")]
pub(super) struct Table {
    /// The text of each heading, and whether its column holds figures.
    columns: Vec<(&'static str, bool)>,
    pub rows: Vec<Vec<Cell>>,
    /// How many rows there was no room for.
    more: Option<String>,
    note: Option<&'static str>,
}

#[derive(Debug, Default)]
pub(super) struct Cell {
    text: String,
    /// The colour of a swatch before the text.
    tone: Option<&'static str>,
    /// Where on the timeline a click leads.
    place: Option<Place>,
}

impl Table {
    /// A table, if there are any rows. A heading that starts with `>` is over figures.
    pub fn new(
        headings: &[&'static str],
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> Option<Self> {
        let column = |text: &&'static str| (text.trim_start_matches('>'), text.starts_with('>'));
        let mut all = rows.into_iter().fuse();
        let rows: Vec<_> = all.by_ref().take(MAX_ROWS).collect();
        let more = Some(all.count() as u64).filter(|&more| more > 0).map(grouped);
        let columns = headings.iter().map(column).collect();
        (!rows.is_empty()).then_some(Self { columns, rows, more, note: None })
    }

    /// The same, with a sentence under it.
    pub fn noting(self, note: Option<&'static str>) -> Self {
        Self { note, ..self }
    }
}

impl Cell {
    /// A kind of time, in its colour.
    pub fn kind(kind: &str) -> Self {
        Self { tone: Some(words::tone(kind)), ..kind.into() }
    }

    /// Text that leads to a place, if that is on the timeline.
    pub fn link(text: String, place: Option<Place>) -> Self {
        Self { place, ..text.into() }
    }
}

impl<T: AsRef<str>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self { text: words::name(text.as_ref()), ..Self::default() }
    }
}

/// A row of anything that can be a [`Cell`].
macro_rules! row {
    ($($cell:expr),+ $(,)?) => { vec![$($crate::report::html::table::Cell::from($cell)),+] };
}
pub(super) use row;
