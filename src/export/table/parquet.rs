//! Parquet with Snappy, in types that DuckDB and Spark both read.

use super::rows::{Batch, Cell, Kind, Origin, Table, TableFile};
use bytes::Bytes;
use parquet::basic::{Compression, Encoding, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::column::writer::{ColumnCloseResult, ColumnWriter, get_column_writer};
use parquet::data_type::ByteArray;
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesPtr};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, Type, TypePtr};
use rayon::prelude::*;
use std::io::{self, Write};
use std::sync::Arc;

/// The leaves that an origin has: the recording, the source, and the labels' keys and values.
const ORIGIN_LEAVES: usize = 4;

/// How many strings are handed to the encoder at a time.
const STRINGS: usize = 256;

/// Rows, a column at a time.
pub struct Columns {
    origin: Arc<Origin>,
    rows: usize,
    columns: Vec<Column>,
    /// The column of the next cell.
    next: usize,
    bytes: usize,
}

#[derive(Default)]
struct Column {
    /// For each row, 1 if it has a value.
    levels: Vec<i16>,
    /// The bits of each number, or where each text ends.
    values: Vec<i64>,
    text: Vec<u8>,
}

impl Batch for Columns {
    type File<W: Write + Send> = ParquetFile<W>;

    const GATHERED: usize = 24 << 20;

    fn new(table: &Table, origin: &Arc<Origin>) -> Self {
        let columns: Vec<_> = table.columns.iter().map(|_| Column::default()).collect();
        Self { origin: origin.clone(), rows: 0, next: 0, bytes: size_of_val(&columns[..]), columns }
    }

    #[inline]
    fn start_row(&mut self) {
        self.rows += 1;
        self.next = 0;
        self.bytes += self.columns.len() * (size_of::<i16>() + size_of::<i64>());
    }

    #[inline(always)]
    fn push(&mut self, cell: Cell) {
        let column = &mut self.columns[self.next];
        self.next += 1;
        let value = match cell {
            Cell::Null => return column.levels.push(0),
            Cell::Bool(value) => value.into(),
            Cell::Int(value) => value,
            Cell::Unsigned(value) => value as i64,
            Cell::Float(value) => value.to_bits().into(),
            Cell::Double(value) => value.to_bits() as i64,
            Cell::Time(nanos) => nanos.div_euclid(1000),
            Cell::Text(text) => {
                self.bytes += text.len();
                column.text.extend_from_slice(text.as_bytes());
                column.text.len() as i64
            }
        };
        column.levels.push(1);
        column.values.push(value);
    }

    #[inline]
    fn bytes(&self) -> usize {
        self.bytes
    }
}

pub struct ParquetFile<W: Write + Send>(SerializedFileWriter<W>);

impl<W: Write + Send> TableFile<Columns, W> for ParquetFile<W> {
    fn create(out: W, table: &Table) -> io::Result<Self> {
        let create = || SerializedFileWriter::new(out, schema(table)?, properties(table));
        create().map(Self).map_err(io_error)
    }

    fn write(&mut self, batches: Vec<Columns>) -> io::Result<()> {
        self.write_row_group(batches).map_err(io_error)
    }

    fn finish(self) -> io::Result<W> {
        self.0.into_inner().map_err(io_error)
    }
}

impl<W: Write + Send> ParquetFile<W> {
    fn write_row_group(&mut self, batches: Vec<Columns>) -> Result<()> {
        let leaves = self.0.schema_descr().columns().to_vec();
        let mut origins = Vec::new();
        let mut parts: Vec<Vec<Column>> = leaves.iter().map(|_| Vec::new()).collect();
        for batch in batches {
            origins.push((batch.origin, batch.rows));
            parts[ORIGIN_LEAVES..]
                .iter_mut()
                .zip(batch.columns)
                .for_each(|(all, part)| all.push(part));
        }
        let properties = self.0.properties();
        let encode = |(leaf, parts): (usize, Vec<Column>)| {
            encode(leaves[leaf].clone(), properties, |writer| match leaf {
                ..ORIGIN_LEAVES => origins
                    .iter()
                    .try_for_each(|(origin, rows)| write_origin(writer, leaf, origin, *rows)),
                _ => parts.into_iter().try_for_each(|part| write_column(writer, part)),
            })
        };
        // In a fleet the pool is at work on files, and to wait for it would start yet another.
        let is_alone = rayon::current_thread_index().is_none();
        let encoded: Result<Vec<_>> = if is_alone {
            parts.into_par_iter().enumerate().with_max_len(1).map(encode).collect()
        } else {
            parts.into_iter().enumerate().map(encode).collect()
        };
        let mut group = self.0.next_row_group()?;
        encoded?.into_iter().try_for_each(|(bytes, closed)| group.append_column(&bytes, closed))?;
        group.close().map(drop)
    }
}

/// One column of one row group.
fn encode(
    leaf: ColumnDescPtr,
    properties: &WriterPropertiesPtr,
    fill: impl FnOnce(&mut ColumnWriter) -> Result<()>,
) -> Result<(Bytes, ColumnCloseResult)> {
    let mut out = TrackedWrite::new(Vec::new());
    let pages = Box::new(SerializedPageWriter::new(&mut out));
    let mut writer = get_column_writer(leaf, properties.clone(), pages);
    fill(&mut writer)?;
    let closed = writer.close()?;
    Ok((out.into_inner()?.into(), closed))
}

fn write_column(writer: &mut ColumnWriter, Column { levels, values, text }: Column) -> Result<()> {
    fn cast<T>(values: &[i64], cast: fn(i64) -> T) -> Vec<T> {
        values.iter().copied().map(cast).collect()
    }
    let all = Some(&levels[..]);
    match writer {
        ColumnWriter::Int64ColumnWriter(writer) => writer.write_batch(&values, all, None),
        ColumnWriter::BoolColumnWriter(writer) => {
            writer.write_batch(&cast(&values, |bits| bits != 0), all, None)
        }
        ColumnWriter::FloatColumnWriter(writer) => {
            writer.write_batch(&cast(&values, |bits| f32::from_bits(bits as u32)), all, None)
        }
        ColumnWriter::DoubleColumnWriter(writer) => {
            writer.write_batch(&cast(&values, |bits| f64::from_bits(bits as u64)), all, None)
        }
        ColumnWriter::ByteArrayColumnWriter(writer) => {
            let (text, mut ends, mut start) = (Bytes::from(text), values.iter(), 0);
            let mut strings = vec![ByteArray::from(Bytes::new()); STRINGS];
            for levels in levels.chunks(STRINGS) {
                let count = levels.iter().filter(|&&level| level == 1).count();
                for (string, &end) in strings[..count].iter_mut().zip(&mut ends) {
                    let range = std::mem::replace(&mut start, end as usize)..end as usize;
                    // Text repeats, and to compare costs less than to count references.
                    if string.data() != &text[range.clone()] {
                        *string = text.slice(range).into();
                    }
                }
                writer.write_batch(&strings[..count], Some(levels), None)?;
            }
            Ok(0)
        }
        _ => unreachable!("no table has another type"),
    }
    .map(drop)
}

fn write_origin(
    writer: &mut ColumnWriter,
    leaf: usize,
    origin: &Origin,
    rows: usize,
) -> Result<()> {
    let ColumnWriter::ByteArrayColumnWriter(writer) = writer else {
        unreachable!("an origin is text")
    };
    let row: Vec<ByteArray> = match leaf {
        0 => vec![origin.recording.as_str().into()],
        1 => vec![origin.source.as_str().into()],
        2 => origin.labels.keys().map(|key| key.as_str().into()).collect(),
        _ => origin.labels.values().map(|value| value.as_str().into()).collect(),
    };
    // An empty map takes one level and no value.
    let (width, step) = (row.len().max(1), STRINGS.div_ceil(row.len().max(1)).min(rows));
    let values: Vec<_> = row.iter().cycle().take(step * row.len()).cloned().collect();
    let defined = vec![i16::from(!row.is_empty()); step * width];
    let repeated: Vec<_> = (0..step * width).map(|at| i16::from(at % width != 0)).collect();
    for done in (0..rows).step_by(step) {
        let rows = step.min(rows - done);
        let [defined, repeated] =
            [&defined, &repeated].map(|levels| (leaf >= 2).then(|| &levels[..rows * width]));
        writer.write_batch(&values[..rows * row.len()], defined, repeated)?;
    }
    Ok(())
}

fn schema(table: &Table) -> Result<TypePtr> {
    let leaf = |name, kind, repetition| {
        let (physical, logical) = match kind {
            Kind::Bool => (Physical::BOOLEAN, None),
            Kind::Int => (Physical::INT64, None),
            Kind::Unsigned => {
                (Physical::INT64, Some(LogicalType::Integer { bit_width: 64, is_signed: false }))
            }
            Kind::Float => (Physical::FLOAT, None),
            Kind::Double => (Physical::DOUBLE, None),
            Kind::Time => (
                Physical::INT64,
                Some(LogicalType::Timestamp { is_adjusted_to_u_t_c: true, unit: TimeUnit::MICROS }),
            ),
            Kind::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        };
        let builder = Type::primitive_type_builder(name, physical);
        builder.with_logical_type(logical).with_repetition(repetition).build().map(Arc::new)
    };
    let text = |name| leaf(name, Kind::Text, Repetition::REQUIRED);
    let [recording, source, labels] = Origin::COLUMNS;
    let pairs = Type::group_type_builder("key_value")
        .with_repetition(Repetition::REPEATED)
        .with_fields(vec![text("key")?, text("value")?]);
    let labels = Type::group_type_builder(labels)
        .with_repetition(Repetition::REQUIRED)
        .with_logical_type(Some(LogicalType::Map))
        .with_fields(vec![pairs.build()?.into()]);
    let mut fields = vec![text(recording)?, text(source)?, labels.build()?.into()];
    for (name, kind) in &table.columns {
        fields.push(leaf(name, *kind, Repetition::OPTIONAL)?);
    }
    Type::group_type_builder("vmrec").with_fields(fields).build().map(Arc::new)
}

/// Text repeats, so it gets a dictionary. Times rise, so they are kept as differences.
fn properties(table: &Table) -> WriterPropertiesPtr {
    let mut builder = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true);
    for (name, kind) in table.columns.iter().filter(|(_, kind)| *kind != Kind::Text) {
        let column = || name.as_str().into();
        builder = builder
            .set_column_dictionary_enabled(column(), false)
            .set_column_statistics_enabled(column(), EnabledStatistics::Chunk);
        if matches!(kind, Kind::Int | Kind::Unsigned | Kind::Time) {
            builder = builder.set_column_encoding(column(), Encoding::DELTA_BINARY_PACKED);
        }
    }
    builder.build().into()
}

fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(inner) => {
            inner.downcast().map_or_else(io::Error::other, |error| *error)
        }
        other => io::Error::other(other),
    }
}
