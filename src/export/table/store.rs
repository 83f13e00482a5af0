//! Gathers each table's batches and writes them to its file.
//!
//! A file is opened only once it has enough to write, or at the end. Most tables are small, so a
//! fleet with hundreds for each recording has few files open.

use super::files::Files;
use super::rows::{Batch, Filled, Table, TableFile};
use crate::export::Error;
use crate::limits::export::MAX_TABLES;
use crate::limits::output::{EXPANSION_ALLOWANCE, MAX_EXPANSION};
use foldhash::HashMap;
use std::io::Write;
use std::mem;
use std::sync::Arc;

/// How many bytes all tables together may have gathered.
const MAX_GATHERED: usize = 48 << 20;

pub(super) struct Store<'a, B: Batch, F: Files> {
    files: &'a mut F,
    places: HashMap<Arc<Table>, usize>,
    tables: Vec<Gathered<B, F::Out>>,
    bytes: usize,
    rows: u64,
    /// How many more bytes of rows the input so far justifies.
    room: usize,
}

struct Gathered<B: Batch, W: Write + Send> {
    table: Arc<Table>,
    batches: Vec<B>,
    bytes: usize,
    file: Option<B::File<W>>,
}

impl<'a, B: Batch, F: Files> Store<'a, B, F> {
    pub fn new(files: &'a mut F) -> Self {
        let (places, tables, bytes, rows) = Default::default();
        Self { files, places, tables, bytes, rows, room: EXPANSION_ALLOWANCE }
    }

    /// Makes room for the rows of so many more bytes of input.
    pub fn allow_for(&mut self, input: usize) {
        self.room = self.room.saturating_add(input.saturating_mul(MAX_EXPANSION));
    }

    pub fn is_empty(&self) -> bool {
        self.tables.is_empty()
    }

    /// Sees to it that a table is written, even with no rows, and returns its place.
    pub fn declare(&mut self, table: &Arc<Table>) -> Result<usize, Error> {
        if let Some(&place) = self.places.get(table) {
            return Ok(place);
        }
        let refusal = match self.tables.first().map(|first| &first.table.name) {
            Some(first) if F::IS_SINGLE && *first == table.name => {
                format!(
                    "the fields of `{first}` differ between chunks, so it needs several files; name a directory"
                )
            }
            Some(first) if F::IS_SINGLE => {
                format!(
                    "a file holds one table, not both `{first}` and `{}`; name a directory",
                    table.name
                )
            }
            _ if self.tables.len() == MAX_TABLES => {
                format!(
                    "there are over {MAX_TABLES} tables, which is the limit; pick some with --table"
                )
            }
            _ => {
                self.places.insert(table.clone(), self.tables.len());
                self.tables.push(Gathered {
                    table: table.clone(),
                    batches: Vec::new(),
                    bytes: 0,
                    file: None,
                });
                return Ok(self.tables.len() - 1);
            }
        };
        Err(Error::Refused(refusal))
    }

    pub fn add(&mut self, Filled { table, batch, rows }: Filled<B>) -> Result<(), Error> {
        let place = self.declare(&table)?;
        if rows == 0 {
            return Ok(());
        }
        self.room = self.room.checked_sub(batch.bytes()).ok_or_else(|| {
            Error::Refused(format!(
                "at `{}`, the tables grow past {MAX_EXPANSION} times the size of the input, which \
                is the limit; pick others with --table",
                table.name
            ))
        })?;
        let gathered = &mut self.tables[place];
        self.rows += rows;
        self.bytes += batch.bytes();
        gathered.bytes += batch.bytes();
        gathered.batches.push(batch);
        if gathered.bytes >= B::GATHERED {
            self.bytes -= gathered.write(self.files)?;
        } else if self.bytes > MAX_GATHERED
            && let Some(largest) = self.tables.iter_mut().max_by_key(|it| it.bytes)
        {
            self.bytes -= largest.write(self.files)?;
        }
        Ok(())
    }

    /// Writes the rest, and returns the number of rows.
    pub fn finish(self) -> Result<u64, Error> {
        for mut gathered in self.tables {
            gathered.write(self.files)?;
            gathered.file.into_iter().try_for_each(|file| self.files.close(file.finish()?))?;
        }
        Ok(self.rows)
    }
}

impl<B: Batch, W: Write + Send> Gathered<B, W> {
    /// Returns the bytes that are freed.
    fn write(&mut self, files: &mut impl Files<Out = W>) -> Result<usize, Error> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(TableFile::create(files.open(&self.table)?, &self.table)?),
        };
        if !self.batches.is_empty() {
            file.write(mem::take(&mut self.batches))?;
        }
        Ok(mem::take(&mut self.bytes))
    }
}
