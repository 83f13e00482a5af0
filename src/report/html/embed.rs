//! What is inlined in a page: its assets, and data for its scripts.

use super::words;
use crate::limits::html::MAX_NAME_BYTES;
use foldhash::HashMap;
use serde::{Serialize, Serializer};

pub(super) const STYLE: &str =
    concat!(include_str!("vendor/uplot/uPlot.min.css"), include_str!("assets/style.css"));

pub(super) const LIBRARY: &str = concat!(
    "/*\n",
    include_str!("vendor/uplot/LICENSE"),
    "*/\n",
    include_str!("vendor/uplot/uPlot.iife.min.js"),
);

pub(super) const REPORT_SCRIPT: &str = concat!(
    include_str!("assets/common.js"),
    include_str!("assets/sliding.js"),
    include_str!("assets/tracks.js"),
    include_str!("assets/timeline.js"),
    include_str!("assets/flame.js"),
    include_str!("assets/report.js"),
);

pub(super) const DIFF_SCRIPT: &str =
    concat!(include_str!("assets/common.js"), include_str!("assets/diff.js"));

/// JSON for a `<script>` element. Only `<` can end one or start a comment in it.
pub(super) fn json(data: &impl Serialize) -> Result<String, askama::Error> {
    Ok(serde_json::to_string(data).map_err(askama::Error::custom)?.replace('<', "\\u003c"))
}

/// Numbers that are written as differences, which are shorter. `column` in the script sums them.
#[derive(Clone, Debug, Default)]
pub(super) struct Column(Vec<i64>);

impl FromIterator<i64> for Column {
    fn from_iter<I: IntoIterator<Item = i64>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

impl Serialize for Column {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let before = std::iter::once(&0).chain(&self.0);
        serializer.collect_seq(self.0.iter().zip(before).map(|(&a, &b)| a.saturating_sub(b)))
    }
}

/// Names that the data refers to by number.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub(super) struct Names {
    list: Vec<String>,
    #[serde(skip)]
    numbers: HashMap<String, i64>,
    #[serde(skip)]
    bytes: usize,
}

impl Default for Names {
    fn default() -> Self {
        Self { list: vec!["(name left out)".into()], numbers: HashMap::default(), bytes: 0 }
    }
}

impl Names {
    /// The number of a name, or of a placeholder once there is no room for more.
    pub fn number(&mut self, name: &str) -> i64 {
        match self.numbers.get(name) {
            Some(&number) => number,
            None if self.bytes > MAX_NAME_BYTES => 0,
            None => {
                let (number, shown) = (self.list.len() as i64, words::name(name));
                self.bytes += json(&shown).map_or(0, |written| written.len());
                self.list.push(shown);
                self.numbers.insert(name.to_owned(), number);
                number
            }
        }
    }
}

/// A count or a size as a [`Column`] takes it.
pub(super) fn signed(value: u64) -> i64 {
    value.try_into().unwrap_or(i64::MAX)
}
