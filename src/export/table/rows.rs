//! Tables, cells and batches of rows, whatever format they are written in.

use crate::export::Error;
use crate::limits::export::MAX_LABEL_BYTES;
use crate::read::{self, ErrorKind};
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;

/// The size at which a batch is handed on.
pub const BATCH_BYTES: usize = 1 << 20;

/// A table's name and its columns, which follow those of the [`Origin`].
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Table {
    pub name: String,
    pub is_events: bool,
    pub columns: Vec<(String, Kind)>,
}

/// What a column holds. Any cell may be null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Bool,
    Int,
    Unsigned,
    Float,
    Double,
    Time,
    Text,
}

#[derive(Clone, Copy, Debug)]
pub enum Cell<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Unsigned(u64),
    Float(f32),
    Double(f64),
    /// Nanoseconds since 1970. Microseconds are written, since Spark reads nothing finer.
    Time(i64),
    Text(&'a str),
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    #[inline]
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl From<i64> for Cell<'_> {
    #[inline]
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl<'a> From<&'a str> for Cell<'a> {
    #[inline]
    fn from(value: &'a str) -> Self {
        Self::Text(value)
    }
}

/// What every row starts with.
#[derive(Debug, PartialEq, Eq)]
pub struct Origin {
    pub recording: String,
    pub source: String,
    pub labels: BTreeMap<String, String>,
}

impl Origin {
    pub const COLUMNS: [&str; 3] = ["recording", "source", "labels"];

    pub fn new(
        recording: &str,
        source: &str,
        labels: &BTreeMap<String, String>,
    ) -> Result<Arc<Self>, Error> {
        if labels.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>()
            > MAX_LABEL_BYTES
        {
            return Err(past_limit(
                source,
                format_args!("its labels take over {MAX_LABEL_BYTES} bytes"),
            ));
        }
        Ok(Arc::new(Self {
            recording: recording.into(),
            source: source.into(),
            labels: labels.clone(),
        }))
    }
}

pub fn past_limit(file: &str, what: std::fmt::Arguments) -> Error {
    let message = format_args!("{what}, which is the limit; `vmrec print` can show it");
    read::Error::new(file, ErrorKind::Limit, message).into()
}

/// Rows of one table and one origin, on their way from a worker to a file.
pub trait Batch: Send + Sized {
    type File<W: Write + Send>: TableFile<Self, W>;

    /// How many bytes of batches a table gathers before they are written.
    const GATHERED: usize;

    fn new(table: &Table, origin: &Arc<Origin>) -> Self;

    fn start_row(&mut self);

    /// Adds the next cell of the row.
    fn push(&mut self, cell: Cell);

    /// The memory that it takes.
    fn bytes(&self) -> usize;
}

pub trait TableFile<B, W>: Sized {
    fn create(out: W, table: &Table) -> io::Result<Self>;

    fn write(&mut self, batches: Vec<B>) -> io::Result<()>;

    fn finish(self) -> io::Result<W>;
}

/// A batch that is ready.
pub struct Filled<B> {
    pub table: Arc<Table>,
    pub batch: B,
    pub rows: u64,
}

/// Fills the batches of one table.
pub struct Rows<B> {
    origin: Arc<Origin>,
    filled: Filled<B>,
}

impl<B: Batch> Rows<B> {
    pub fn new(table: Arc<Table>, origin: &Arc<Origin>) -> Self {
        Self {
            origin: origin.clone(),
            filled: Filled { batch: B::new(&table, origin), table, rows: 0 },
        }
    }

    /// Starts a row, after a batch that is full has gone to `emit`. Push each of its cells.
    #[inline]
    pub fn start(
        &mut self,
        emit: impl FnOnce(Filled<B>) -> Result<(), Error>,
    ) -> Result<&mut B, Error> {
        if self.filled.batch.bytes() >= BATCH_BYTES {
            let next = Self::new(self.filled.table.clone(), &self.origin);
            emit(std::mem::replace(self, next).filled)?;
        }
        self.filled.rows += 1;
        self.filled.batch.start_row();
        Ok(&mut self.filled.batch)
    }

    /// Adds a whole row.
    #[inline]
    pub fn add<const N: usize>(
        &mut self,
        cells: [Cell; N],
        emit: impl FnOnce(Filled<B>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        debug_assert_eq!(N, self.filled.table.columns.len());
        let batch = self.start(emit)?;
        cells.into_iter().for_each(|cell| batch.push(cell));
        Ok(())
    }

    pub fn finish(self) -> Filled<B> {
        self.filled
    }
}
