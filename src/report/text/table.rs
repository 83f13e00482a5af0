//! Columns without borders.

use super::{FAINT, PLAIN, line};
use crate::text::Printable;
use anstyle::Style;
use comfy_table::{CellAlignment, presets};
use std::fmt::{self, Formatter};

/// A table whose rows each have one style.
pub(super) struct Table {
    table: comfy_table::Table,
    styles: Vec<Style>,
}

impl Table {
    /// A heading that starts with `>` is for a column that is aligned to the right.
    pub fn new(headings: &[&str]) -> Self {
        let mut table = comfy_table::Table::new();
        table.load_preset(presets::NOTHING);
        table.add_row(headings.iter().map(|heading| heading.trim_start_matches('>')));
        for (column, heading) in table.column_iter_mut().zip(headings) {
            column.set_padding((2, 0));
            if heading.starts_with('>') {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        Self { table, styles: vec![FAINT] }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.styled_row(PLAIN, cells);
    }

    pub fn styled_row(&mut self, style: Style, cells: impl IntoIterator<Item = String>) {
        self.table.add_row(cells.into_iter().map(|cell| Printable(&cell).to_string()));
        self.styles.push(style);
    }

    pub fn write(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut lines = self.table.lines().zip(&self.styles);
        lines.try_for_each(|(text, &style)| line(f, style, text.trim_end()))
    }
}
