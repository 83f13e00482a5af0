//! Tables, as CSV or Parquet. Workers turn chunks into batches of rows, and one thread files them.
//!
//! Only `pauses` has to wait for the end, for no earlier is it known which thread was the worst.

mod columns;
mod csv;
mod events;
mod files;
mod names;
#[cfg(feature = "parquet")]
mod parquet;
mod rows;
mod standard;
mod store;

use super::chunks::{self, Emit};
use super::ledger::{self, Entry, Ledger};
use super::seams::{Piece, Seams};
use super::slice::Slice;
use super::{Error, Exported, Options, Written};
use crate::analysis::Caveats;
use crate::edit::Output;
use crate::read::{Chunk, Filter, Reader, Verdict};
use crate::timeline::{Joined, Load, Part};
use crate::wire::RecordingId;
use files::{Directory, Files, Single};
use foldhash::HashSet;
use names::Names;
use rows::{Batch, Filled, Origin};
use standard::Standard;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use store::Store;

/// Writes one table into a stream, and returns the number of rows.
pub(super) fn write_one(
    reader: &mut Reader,
    options: &Options,
    out: impl Write + Send,
) -> Result<(u64, Caveats), Error> {
    let spans = [Standard::Spans.name().to_owned()];
    let tables = if options.tables.is_empty() { &spans } else { &options.tables[..] };
    write_as(reader, options, &Wanted::new(tables, options), &mut Single(Some(out)))
}

/// Writes each table into a file that `create` makes, given its path below the directory.
pub(super) fn write_all(
    reader: &mut Reader,
    options: &Options,
    name: &str,
    create: impl FnMut(&Path) -> io::Result<Output>,
) -> Result<Exported, Error> {
    let mut files = Directory::new(name, options.format.extension(), create);
    let wanted = Wanted::new(&options.tables, options);
    let (records, caveats) = write_as(reader, options, &wanted, &mut files)?;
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

/// The tables that are asked for.
struct Wanted {
    standard: Vec<Standard>,
    events: Option<Filter>,
    /// What `spans` and `frames` are made from.
    load: Load,
}

impl Wanted {
    fn new(names: &[String], options: &Options) -> Self {
        let is_named = |table: &Standard| names.iter().any(|name| name.trim() == table.name());
        let standard: Vec<_> =
            Standard::ALL.into_iter().filter(|it| names.is_empty() || is_named(it)).collect();
        let is_event = |name: &&String| Standard::ALL.iter().all(|it| it.name() != name.trim());
        let filter = Filter {
            events: names.iter().filter(is_event).cloned().collect(),
            ..Filter::default()
        };
        let events = (names.is_empty() || !filter.events.is_empty()).then_some(filter);
        let spans = standard.contains(&Standard::Spans);
        let load = options.load(Load {
            phases: spans,
            concurrent: spans,
            host_calls: spans,
            stacks: spans,
            frames: standard.contains(&Standard::Frames),
            ..Load::pauses()
        });
        Self { standard, events, load }
    }

    fn has(&self, table: Standard) -> bool {
        self.standard.contains(&table)
    }
}

/// What a worker hands on.
enum Message<B> {
    Rows(Filled<B>),
    /// It comes before the chunk's rows.
    Chunk(Box<Heading>),
    Pauses(Box<Part>),
}

struct Heading {
    run: Entry,
    origin: Arc<Origin>,
    /// The chunk's size.
    bytes: usize,
    outer_safepoints: Vec<Piece>,
    /// A sentence for each name that matches none of its types.
    unmatched: Vec<String>,
}

/// Adds the safepoints that [`Seams`] joins to `spans`.
#[derive(Default)]
struct Safepoints {
    seams: Seams,
    /// Of the latest chunk.
    origin: Option<Arc<Origin>>,
}

impl Safepoints {
    fn add<B: Batch>(
        &mut self,
        pieces: Vec<Piece>,
        origin: Arc<Origin>,
        store: &mut Store<B, impl Files>,
    ) -> Result<(), Error> {
        if self.origin.as_ref().is_some_and(|last| last.recording != origin.recording) {
            self.end_run(store)?;
        }
        let (whole, origin) = (self.seams.add(pieces), self.origin.insert(origin));
        whole.map_or(Ok(()), |whole| standard::spans(&whole, origin, |rows| store.add(rows)))
    }

    fn end_run<B: Batch>(&mut self, store: &mut Store<B, impl Files>) -> Result<(), Error> {
        let Some((whole, origin)) = self.seams.finish().zip(self.origin.take()) else {
            return Ok(());
        };
        standard::spans(&whole, &origin, |rows| store.add(rows))
    }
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
    let (mut safepoints, mut unmatched) = (Safepoints::default(), None::<Vec<String>>);
    let work = |chunk: &Chunk, emit: Emit<Message<B>>| convert(chunk, wanted, &stacks, emit);
    chunks::stream(reader, work, |message| {
        match message {
            Message::Rows(filled) => store.add(filled)?,
            Message::Chunk(heading) => {
                let Heading { run, origin, bytes, outer_safepoints, unmatched: here } = *heading;
                ledger.add(run);
                store.allow_for(bytes);
                if wanted.has(Standard::Spans) {
                    safepoints.add(outer_safepoints, origin, &mut store)?;
                }
                unmatched.get_or_insert_with(|| here.clone()).retain(|it| here.contains(it));
            }
            Message::Pauses(part) => pauses.add(*part),
        }
        Ok(())
    })?;
    safepoints.end_run(&mut store)?;
    let (report, unmatched) = (reader.report(), unmatched.unwrap_or_default());
    if store.is_empty() {
        let others = Standard::ALL.map(Standard::name).join(", ");
        return Err(Error::Refused(format!(
            "{}\nthe tables that are not event types are {others}",
            unmatched.join("\n")
        )));
    }
    let mut caveats = ledger.close(&report)?;
    caveats.notices.extend(unmatched.into_iter().map(ledger::information));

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
    let mut slice = Slice::of(chunk, &wanted.load)?;
    let origin = Origin::new(&slice.run.id, &slice.source, &slice.run.labels)?;
    let unmatched = wanted.events.iter().flat_map(|it| it.unmatched(chunk.metadata().types.iter()));
    emit(Message::Chunk(Box::new(Heading {
        run: slice.take_entry(),
        origin: origin.clone(),
        bytes: chunk.bytes().len(),
        outer_safepoints: std::mem::take(&mut slice.outer_safepoints),
        unmatched: unmatched.collect(),
    })))?;
    if wanted.has(Standard::Pauses) {
        emit(Message::Pauses(Box::new(Part::of(chunk, &Load::pauses()))))?;
    }
    if wanted.has(Standard::Spans) {
        standard::spans(&slice, &origin, rows)?;
    }
    if wanted.has(Standard::Frames) {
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
