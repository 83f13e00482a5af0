//! Tables, as CSV or Parquet. Workers turn chunks into batches of rows, and one thread files them.
//!
//! Only `pauses` has to wait for the end, for no earlier is it known which thread was the worst.

mod columns;
mod csv;
mod events;
mod names;
#[cfg(feature = "parquet")]
mod parquet;
mod rows;
mod standard;
mod store;

use super::chunks::{self, Emit, Entry, Ledger, Slice};
use super::destination::file_name;
use super::{Counted, Error, Exported, Options, Written};
use crate::analysis::Caveats;
use crate::edit::Output;
use crate::read::{Chunk, Filter, Reader, Verdict};
use crate::timeline::{Joined, Load, Part};
use crate::wire::RecordingId;
use foldhash::{HashMap, HashSet};
use names::Names;
use rows::{Batch, Filled, Origin, Table};
use standard::Standard;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use store::{Files, Store};

/// Writes one table into a stream, and returns the number of rows.
pub(super) fn write_one(
    reader: &mut Reader,
    options: &Options,
    out: impl Write + Send,
) -> Result<(u64, Caveats), Error> {
    let spans = [Standard::Spans.name().to_owned()];
    let tables = if options.tables.is_empty() { &spans } else { &options.tables[..] };
    write_as(reader, options, &Wanted::new(tables), &mut Single(Some(out)))
}

/// Writes each table into a file that `create` makes, given its path below the directory.
pub(super) fn write_all(
    reader: &mut Reader,
    options: &Options,
    name: &str,
    create: impl FnMut(&Path) -> io::Result<Output>,
) -> Result<Exported, Error> {
    let (uses, written) = Default::default();
    let mut files =
        Directory { create, name, extension: options.format.extension(), uses, written };
    let (records, caveats) = write_as(reader, options, &Wanted::new(&options.tables), &mut files)?;
    Ok(Exported { written: Written { records, ..files.written }, caveats })
}

fn write_as(
    reader: &mut Reader,
    options: &Options,
    wanted: &Wanted,
    files: &mut impl Files,
) -> Result<(u64, Caveats), Error> {
    match options.format {
        #[cfg(feature = "parquet")]
        super::Format::Parquet => write(reader, wanted, Store::<parquet::Columns, _>::new(files)),
        _ => write(reader, wanted, Store::<csv::Lines, _>::new(files)),
    }
}

struct Single<W>(Option<W>);

impl<W: Write + Send> Files for Single<W> {
    type Out = W;

    const IS_SINGLE: bool = true;

    fn open(&mut self, _: &Table) -> Result<W, Error> {
        Ok(self.0.take().expect("the store opens one file"))
    }

    fn close(&mut self, mut out: W) -> Result<(), Error> {
        Ok(out.flush()?)
    }
}

struct Directory<'a, C> {
    create: C,
    name: &'a str,
    extension: &'a str,
    /// How many files each folder has got. A type needs another each time that its fields change.
    uses: HashMap<String, usize>,
    written: Written,
}

impl<C: FnMut(&Path) -> io::Result<Output>> Files for Directory<'_, C> {
    type Out = Counted<Output>;

    const IS_SINGLE: bool = false;

    fn open(&mut self, table: &Table) -> Result<Self::Out, Error> {
        let Self { name, extension, .. } = *self;
        let folder =
            format!("{}{}", if table.is_events { "events/" } else { "" }, file_name(&table.name));
        let path =
            match self.uses.entry(folder.to_lowercase()).and_modify(|uses| *uses += 1).or_insert(1)
            {
                1 => format!("{folder}/{name}.{extension}"),
                uses => format!("{folder}/{name}+{uses}.{extension}"),
            };
        Ok(Counted::new((self.create)(path.as_ref())?))
    }

    fn close(&mut self, Counted { out, bytes }: Self::Out) -> Result<(), Error> {
        self.written.files += 1;
        self.written.bytes += bytes;
        Ok(out.commit()?)
    }
}

/// The tables that are asked for.
struct Wanted {
    standard: Vec<Standard>,
    events: Option<Filter>,
}

impl Wanted {
    fn new(names: &[String]) -> Self {
        let is_named = |table: &Standard| names.iter().any(|name| name.trim() == table.name());
        let standard =
            Standard::ALL.into_iter().filter(|it| names.is_empty() || is_named(it)).collect();
        let is_event = |name: &&String| Standard::ALL.iter().all(|it| it.name() != name.trim());
        let filter = Filter {
            events: names.iter().filter(is_event).cloned().collect(),
            ..Filter::default()
        };
        Self { standard, events: (names.is_empty() || !filter.events.is_empty()).then_some(filter) }
    }

    fn has(&self, table: Standard) -> bool {
        self.standard.contains(&table)
    }
}

/// What a worker hands on.
enum Message<B> {
    Rows(Filled<B>),
    /// The chunk's run, and a sentence for each name that matches none of its types.
    Run(Entry, Vec<String>),
    Pauses(Box<Part>),
}

/// The stacks that have a row.
type KnownStacks = Mutex<HashSet<(RecordingId, i64)>>;

fn write<B: Batch>(
    reader: &mut Reader,
    wanted: &Wanted,
    mut store: Store<B, impl Files>,
) -> Result<(u64, Caveats), Error> {
    wanted.standard.iter().try_for_each(|table| store.declare(&table.table()).map(drop))?;
    let (mut ledger, mut pauses, stacks) =
        (Ledger::default(), Joined::default(), KnownStacks::default());
    let mut unmatched: Option<Vec<String>> = None;
    let work = |chunk: &Chunk, emit: Emit<Message<B>>| convert(chunk, wanted, &stacks, emit);
    chunks::stream(reader, work, |message| {
        match message {
            Message::Rows(filled) => store.add(filled)?,
            Message::Run(entry, here) => {
                ledger.add(entry);
                unmatched.get_or_insert_with(|| here.clone()).retain(|it| here.contains(it));
            }
            Message::Pauses(part) => pauses.add(*part),
        }
        Ok(())
    })?;
    let (report, unmatched) = (reader.report(), unmatched.unwrap_or_default());
    if store.is_empty() {
        let others = Standard::ALL.map(Standard::name).join(", ");
        return Err(Error::Refused(format!(
            "{}\nthe tables that are not event types are {others}",
            unmatched.join("\n")
        )));
    }
    let mut caveats = ledger.close(&report)?;
    caveats.notices.extend(unmatched.into_iter().map(chunks::information));

    let pauses = pauses.finish(&report, &Load::pauses())?;
    for (place, run) in ledger.runs.iter().enumerate() {
        let origin = Origin::new(&run.id, &run.source, &run.labels)?;
        let mut emit = |filled| store.add(filled);
        if wanted.has(Standard::Recordings) {
            standard::recording(run, &origin, report.verdict == Verdict::Damaged, &mut emit)?;
        }
        if wanted.has(Standard::Spans) {
            standard::gaps(run, &origin, &mut emit)?;
        }
        if let Some(run) = pauses.runs.get(place) {
            standard::pauses(&pauses.symbols, run, &origin, &mut emit)?;
        }
    }
    Ok((store.finish()?, caveats))
}

fn convert<B: Batch>(
    chunk: &Chunk,
    wanted: &Wanted,
    stacks: &KnownStacks,
    emit: Emit<Message<B>>,
) -> Result<(), Error> {
    let rows = |filled| emit(Message::Rows(filled));
    let spans = wanted.has(Standard::Spans);
    let load = Load {
        phases: spans,
        concurrent: spans,
        host_calls: spans,
        stacks: spans,
        frames: wanted.has(Standard::Frames),
        ..Load::pauses()
    };
    let mut slice = Slice::of(chunk, &load)?;
    let origin = Origin::new(&slice.run.id, &slice.source, &slice.run.labels)?;
    let unmatched = wanted.events.iter().flat_map(|it| it.unmatched(chunk.metadata().types.iter()));
    emit(Message::Run(slice.take_entry(), unmatched.collect()))?;
    if wanted.has(Standard::Pauses) {
        emit(Message::Pauses(Box::new(Part::of(chunk, &Load::pauses()))))?;
    }
    if spans {
        standard::spans(&slice, &origin, rows)?;
    }
    if load.frames {
        standard::frames(&slice, &origin, rows)?;
    }
    drop(slice);
    let mut names = Names::new(chunk);
    if wanted.has(Standard::Stacks) {
        let is_new =
            |id| stacks.lock().unwrap_or_else(PoisonError::into_inner).insert((chunk.run(), id));
        names.write_stacks(&origin, is_new, rows)?;
    }
    wanted
        .events
        .iter()
        .try_for_each(|filter| events::write(chunk, filter, &mut names, &origin, rows))
}
