//! Bars and strips made of block characters.

use super::{BAD, FAINT, PLAIN, line, paint};
use std::fmt::{self, Formatter};

/// A bar for a share from 0 to 1, in eighths of a column.
pub(super) fn bar(share: f64, width: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * width as f64 * 8.0).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

/// A run from left to right, one column for each value, with those that offend marked beneath.
pub(super) fn strip(
    f: &mut Formatter<'_>,
    columns: &[(i64, bool)],
    top: i64,
    caption: &str,
) -> fmt::Result {
    const HEIGHTS: [&str; 9] = ["·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
    write!(f, "  ")?;
    for &(value, offends) in columns {
        let height = (value as f64 / top.max(1) as f64 * 8.0).ceil() as usize;
        paint(f, if offends { BAD } else { PLAIN }, HEIGHTS[height.min(8)])?;
    }
    writeln!(f)?;
    let marks: String =
        columns.iter().map(|&(_, offends)| if offends { '^' } else { ' ' }).collect();
    if marks.contains('^') {
        line(f, BAD, &format!("  {}", marks.trim_end()))?;
    }
    line(f, FAINT, &format!("  {caption}"))
}
