//! Typed events to chunks, for callers that know when everything happened.

use super::encode::{Encode, MAX_RECORD, Measured};
use super::raw::{Ends, RawWriter, Start};
use super::{Checked, Entry, Event, EventType, Record, Sink, Stack, StreamSink, Thread, Value};
use crate::schema::{Catalog, DefError, EventDef, Scope};
use crate::wire::RecordingId;
use std::io::{self, Write};
use std::sync::Arc;

const CHUNK_SIZE: u64 = 4 << 20;
/// Damage to a file costs the flush that it is in, so flushes are kept to this size.
const FLUSH_SIZE: u64 = 256 << 10;

/// When and where an event happened. Times are nanoseconds since the recording's origin.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct At<'a> {
    /// When it started.
    pub start: u64,
    /// How long it lasted. An event type that is not timed ignores it.
    pub duration: u64,
    /// Its thread.
    pub thread: Option<&'a Thread>,
}

impl<'a> At<'a> {
    /// An instant, on no thread.
    pub const fn instant(time: u64) -> Self {
        Self::span(time, 0)
    }

    /// A stretch of time, on no thread.
    pub const fn span(start: u64, duration: u64) -> Self {
        Self { start, duration, thread: None }
    }

    /// The same time, on a thread.
    pub const fn on(self, thread: &'a Thread) -> Self {
        Self { thread: Some(thread), ..self }
    }
}

/// Writes events into chunks that each stand alone. Call [`finish`](Self::finish) at the end.
///
/// ```
/// use vmrec::events::GcPause;
/// use vmrec::write::{At, ChunkWriter};
///
/// let mut writer = ChunkWriter::new(Vec::new(), 1_800_000_000_000_000_000);
/// writer.write(At::span(5_000_000, 7_000_000), &GcPause { gc_id: 1, name: "mark", stack: None })?;
/// let recording = writer.finish()?.into_inner();
/// assert!(recording.starts_with(b"FLR\0"));
/// # std::io::Result::Ok(())
/// ```
#[derive(Debug)]
pub struct ChunkWriter<S> {
    raw: RawWriter<S>,
    catalog: Catalog,
    catalog_changed: bool,
    /// The id of each static type by its slot, or 0.
    ids: Vec<u64>,
    chunk_size: u64,
    latest: u64,
}

impl<W: Write> ChunkWriter<StreamSink<W>> {
    /// A new recording whose times count from `origin_unix_ns`.
    pub fn new(out: W, origin_unix_ns: i64) -> Self {
        Self::with_sink(StreamSink::new(out), RecordingId::random(), origin_unix_ns)
    }
}

impl<S: Sink> ChunkWriter<S> {
    /// A recording with a chosen id, into any sink.
    #[doc(hidden)]
    pub fn with_sink(sink: S, recording: RecordingId, origin_unix_ns: i64) -> Self {
        let catalog = Catalog::default();
        let raw =
            RawWriter::new(sink, recording, Start::nanos_since(origin_unix_ns), catalog.metadata());
        Self {
            raw,
            catalog,
            catalog_changed: false,
            ids: Vec::new(),
            chunk_size: CHUNK_SIZE,
            latest: 0,
        }
    }

    /// Sets the size past which a chunk ends. The default is 4 MiB.
    pub fn set_chunk_size(&mut self, bytes: u64) {
        self.chunk_size = bytes;
    }

    /// Attaches a label, such as the host or the build, to the recording.
    pub fn label(&mut self, name: &str, value: &str) {
        self.catalog.label(name, value);
        self.catalog_changed = true;
    }

    /// Declares types before their first event. Some of the JDK's views need types that have none.
    pub fn declare_all<'a>(
        &mut self,
        types: impl IntoIterator<Item = &'a EventType>,
    ) -> Result<(), DefError> {
        types.into_iter().try_for_each(|ty| self.type_id(ty).map(drop))
    }

    /// Declares a type at run time, for [`write_values`](Self::write_values).
    pub fn declare(&mut self, def: &EventDef) -> Result<(), DefError> {
        self.catalog_changed = true;
        self.catalog.declare(def).map(drop)
    }

    /// Changes who waits for the events of a type, from this chunk on.
    pub fn set_scope<E: Event>(&mut self, scope: Scope) -> Result<(), DefError> {
        self.type_id(E::TYPE)?;
        self.catalog.set_scope(E::TYPE.name(), scope);
        self.catalog_changed = true;
        Ok(())
    }

    /// Writes a typed event.
    #[inline]
    pub fn write<E: Event>(&mut self, at: At, event: &E) -> io::Result<()> {
        let id = self.type_id(E::TYPE)?;
        self.write_record(id, at, Record::of(event))
    }

    /// Writes an event of a declared type, with one value for each field.
    pub fn write_values(
        &mut self,
        type_name: &str,
        at: At,
        stack: Option<&Stack>,
        values: &[Value],
    ) -> io::Result<()> {
        let (id, def) = self
            .catalog
            .event(type_name)
            .ok_or_else(|| DefError::new(type_name, "declare it first"))?;
        let def = Arc::clone(def);
        self.write_record(id, at, Checked::record(&def, stack, values)?)
    }

    /// Makes the recording start at `time` and not at its origin. Call it before any event.
    #[cfg(feature = "read")]
    pub(crate) fn start_at(&mut self, time: u64) {
        let (origin, ticks) = (self.raw.start(), time.min(i64::MAX as u64) as i64);
        let unix_ns = origin.unix_ns.saturating_add(ticks.saturating_sub(origin.ticks));
        self.raw.restart(self.raw.recording(), Start { unix_ns, ticks, ..origin });
    }

    /// Makes the recording last at least until `time`, though no event is that late.
    pub fn extend_to(&mut self, time: u64) {
        self.latest = self.latest.max(time);
    }

    /// Seals what has been written and hands it to the sink.
    pub fn flush(&mut self) -> io::Result<()> {
        self.end(Ends::Flush)
    }

    /// Ends the chunk.
    pub fn rotate(&mut self) -> io::Result<()> {
        self.end(Ends::Chunk)
    }

    /// Ends the recording and begins another with the same types.
    #[doc(hidden)]
    pub fn restart(&mut self, recording: RecordingId, origin_unix_ns: i64) -> io::Result<()> {
        self.end(Ends::Recording)?;
        self.raw.restart(recording, Start::nanos_since(origin_unix_ns));
        self.latest = 0;
        Ok(())
    }

    /// Ends the recording and returns the sink.
    pub fn finish(mut self) -> io::Result<S> {
        self.end(Ends::Recording)?;
        Ok(self.raw.into_sink())
    }

    #[inline]
    fn type_id(&mut self, ty: &EventType) -> Result<u64, DefError> {
        let slot = ty.slot() as usize;
        if self.ids.get(slot).is_none_or(|&id| id == 0) {
            self.ids.resize(self.ids.len().max(slot + 1), 0);
            self.ids[slot] = self.catalog.declare(&ty.def())?;
            self.catalog_changed = true;
        }
        Ok(self.ids[slot])
    }

    #[inline]
    fn write_record(&mut self, id: u64, at: At, record: Record<impl Encode>) -> io::Result<()> {
        // Before the event and not after, so that the last chunk is never empty.
        if self.raw.chunk_len() >= self.chunk_size.max(1) {
            self.rotate()?;
        } else if self.raw.pending_len() >= FLUSH_SIZE {
            self.flush()?;
        }
        let end = at.start.saturating_add(if record.timed { at.duration } else { 0 });
        let contents = record.contents(
            id,
            at.start,
            at.duration,
            at.thread.map_or(0, |thread| thread.0.key()),
        );
        if end > i64::MAX as u64 || !Measured::new(&contents).push(self.raw.events()) {
            let message = format!(
                "an event must take under {MAX_RECORD} bytes and end within 292 years of the origin"
            );
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        let mut add = |entry: &Entry| {
            add_with_parts(&mut self.raw, entry);
            true
        };
        at.thread.entries(&mut add);
        contents.entries(&mut add);
        self.extend_to(end);
        Ok(())
    }

    fn end(&mut self, ends: Ends) -> io::Result<()> {
        if std::mem::take(&mut self.catalog_changed) {
            self.raw.set_metadata(self.catalog.metadata());
        }
        self.raw.flush(&[], self.latest.min(i64::MAX as u64) as i64, ends)
    }
}

fn add_with_parts(raw: &mut RawWriter<impl Sink>, entry: &Entry) {
    if raw.add_entry(entry.type_id(), entry.key(), entry.bytes()) {
        entry.parts().iter().for_each(|part| add_with_parts(raw, part));
    }
}
