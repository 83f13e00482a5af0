//! Streams of bytes in, chunks out.

use super::buffer::{Buffer, Spares};
use super::framer::{Framed, Framer};
use super::report::{Journal, Place};
use super::runs::Runs;
use super::{Chunk, Error, ErrorKind, Finding, FindingKind, Report, Verdict, parallel};
use crate::wire::ChunkHeader;
use std::io::{self, Read};
use std::sync::Arc;

/// Bytes with the name that messages call them by.
pub struct Stream {
    /// Usually a path.
    pub name: String,
    /// The bytes, out of any wrapper.
    pub bytes: Box<dyn Read + Send>,
}

impl Stream {
    /// Names a source of bytes.
    pub fn new(name: impl Into<String>, bytes: impl Read + Send + 'static) -> Self {
        Self { name: name.into(), bytes: Box::new(bytes) }
    }
}

/// A chunk that has grown while it is followed.
pub(crate) struct Growth {
    pub file: String,
    /// Where the chunk starts in its file.
    pub offset: u64,
    /// All of it so far.
    pub bytes: Vec<u8>,
    /// How long it was the time before.
    pub seen: usize,
}

enum Part {
    Stream(Stream),
    Growth(Growth),
}

struct Current {
    file: Arc<str>,
    buffer: Buffer,
    /// What lies before this offset was handed out earlier.
    seen_until: u64,
}

/// An iterator over the chunks of one or more streams of JFR.
///
/// Damage does not end it: it skips as little as it can, and says so in [`Self::report`].
/// It yields an error for a stream that is not JFR, and at the end if nothing could be read.
///
/// ```
/// # use vmrec::{events::GcPause, read::*, write::{At, ChunkWriter}};
/// # let mut writer = ChunkWriter::new(Vec::new(), 0);
/// # writer.write(At::span(0, 7_000_000), &GcPause { gc_id: 4, name: "mark", stack: None })?;
/// # let bytes = writer.finish()?.into_inner();
/// let mut reader = Reader::from_bytes(bytes);
/// for chunk in &mut reader {
///     for event in chunk?.events() {
///         assert_eq!((event.name(), event.duration_ns()), ("jdk.GCPhasePause", 7_000_000));
///         assert_eq!(event.get("name").as_str().as_deref(), Some("mark"));
///     }
/// }
/// assert_eq!(reader.report().verdict, Verdict::Intact);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Reader {
    parts: Box<dyn Iterator<Item = Result<Part, Error>> + Send>,
    current: Option<Current>,
    framer: Framer,
    runs: Runs,
    spares: Spares,
    journal: Journal,
    threads: Option<usize>,
    /// The chunk that was read ahead to learn the start time.
    peeked: Option<Result<Chunk, Error>>,
    start_ns: Option<i64>,
    ended: bool,
}

impl Reader {
    /// Reads `streams` one after another. Each is asked for when the one before it has ended.
    pub fn new(
        streams: impl IntoIterator<Item = Result<Stream, Error>, IntoIter: Send + 'static>,
    ) -> Self {
        Self::of_parts(streams.into_iter().map(|stream| stream.map(Part::Stream)))
    }

    /// Yields a chunk for each step of growth, with only the events that are new.
    pub(crate) fn following(
        steps: impl Iterator<Item = Result<Growth, Error>> + Send + 'static,
    ) -> Self {
        Self::of_parts(steps.map(|step| step.map(Part::Growth)))
    }

    fn of_parts(parts: impl Iterator<Item = Result<Part, Error>> + Send + 'static) -> Self {
        Self {
            parts: Box::new(parts),
            current: None,
            framer: Framer::default(),
            runs: Runs::default(),
            spares: Spares::default(),
            journal: Journal::default(),
            threads: None,
            peeked: None,
            start_ns: None,
            ended: false,
        }
    }

    /// Reads a recording that is in memory.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self::new([Ok(Stream::new("recording", io::Cursor::new(bytes.into())))])
    }

    /// Sets the number of threads for [`Self::map_chunks`]. The default is one a core, up to four.
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// When the first chunk starts, in Unix nanoseconds. Reads that chunk ahead if it has to.
    pub fn start_ns(&mut self) -> Result<i64, Error> {
        if self.start_ns.is_none() && self.peeked.is_none() {
            self.peeked = self.advance().transpose();
        }
        match &self.peeked {
            Some(Err(error)) => Err(error.clone()),
            _ => Ok(self.start_ns.unwrap_or(0)),
        }
    }

    /// Runs `map` on several chunks at once, and hands the results to `consume` in the order of
    /// the chunks, on the calling thread. Memory is that of one chunk for each thread.
    ///
    /// ```
    /// # use vmrec::{events::GcPause, read::*, write::{At, ChunkWriter}};
    /// # let mut writer = ChunkWriter::new(Vec::new(), 0);
    /// # writer.write(At::span(0, 7_000_000), &GcPause { gc_id: 4, name: "mark", stack: None })?;
    /// # let bytes = writer.finish()?.into_inner();
    /// let mut paused_ns = 0;
    /// Reader::from_bytes(bytes).map_chunks(
    ///     |chunk| chunk.events().map(|event| event.duration_ns()).sum::<i64>(),
    ///     |sum| Ok::<(), Error>(paused_ns += sum),
    /// )?;
    /// assert_eq!(paused_ns, 7_000_000);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn map_chunks<T: Send, E: From<Error>>(
        &mut self,
        map: impl Fn(Chunk) -> T + Sync,
        mut consume: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        let threads = self.threads();
        parallel::map_in_order(self, threads, |chunk| chunk.map(&map), |result| consume(result?))
    }

    /// Reads and decodes all that is left, and says what is wrong with it.
    ///
    /// ```
    /// # use vmrec::{events::GcPause, read::*, write::{At, ChunkWriter}};
    /// # let mut writer = ChunkWriter::new(Vec::new(), 0);
    /// # writer.write(At::span(0, 7_000_000), &GcPause { gc_id: 4, name: "mark", stack: None })?;
    /// # let bytes = writer.finish()?.into_inner();
    /// let report = Reader::from_bytes([&bytes[..], b"junk"].concat()).verify()?;
    /// assert_eq!(report.verdict, Verdict::Damaged);
    /// assert_eq!(report.findings[0].bytes.start, bytes.len() as u64);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn verify(mut self) -> Result<Report, Error> {
        self.map_chunks(|chunk| chunk.check(), Ok::<(), Error>)?;
        Ok(self.report())
    }

    /// What has been found so far, by the reader and by whoever has decoded its chunks.
    pub fn report(&self) -> Report {
        self.journal.report()
    }

    /// Adds to the report something that was noticed about an input as a whole.
    pub(crate) fn note(&self, kind: FindingKind, file: &str, message: impl std::fmt::Display) {
        self.journal.add(Place { file: file.into(), offset: 0 }.finding(kind, 0..0, message));
    }

    pub(crate) fn mark_imported(&self) {
        let mut report = self.journal.lock();
        (report.imported, report.verdict) = (true, report.verdict.max(Verdict::Unverified));
    }

    pub(crate) fn threads(&self) -> usize {
        self.threads.unwrap_or_else(parallel::default_threads)
    }

    fn advance(&mut self) -> Result<Option<Chunk>, Error> {
        while !self.ended {
            let Some(Current { file, buffer, seen_until }) = &mut self.current else {
                let part = match self.parts.next().transpose() {
                    // A repository drops its oldest files while it is read.
                    Err(error) if error.kind == ErrorKind::Io(io::ErrorKind::NotFound) => {
                        self.note(
                            FindingKind::Damage,
                            &error.file,
                            "the file was removed before it could be read",
                        );
                        continue;
                    }
                    part => part?,
                };
                match part {
                    Some(Part::Stream(stream)) => self.open(stream, 0, 0)?,
                    Some(Part::Growth(Growth { file, offset, bytes, seen })) => {
                        self.open(Stream::new(file, io::Cursor::new(bytes)), offset, seen)?
                    }
                    None => self.finish()?,
                }
                continue;
            };
            let place = Place { file: file.clone(), offset: buffer.offset };
            if buffer.fill(1).is_empty() {
                if let Some(error) = buffer.error.take() {
                    let message = format_args!("nothing more could be read: {error}");
                    self.journal.add(place.finding(FindingKind::Damage, 0..0, message));
                }
                self.current = None;
                continue;
            }
            let mut framed = self.framer.next(buffer, &place);
            framed.leave_out(seen_until.saturating_sub(place.offset) as usize, &place);
            let bytes = buffer.take(framed.len);
            if let Some(chunk) = self.admit(bytes, framed, place) {
                return Ok(Some(chunk));
            }
        }
        Ok(None)
    }

    fn open(&mut self, stream: Stream, offset: u64, seen: usize) -> Result<(), Error> {
        let mut buffer = Buffer::new(stream.bytes, self.spares.clone());
        if let Some((kind, message)) = refusal(buffer.fill(ChunkHeader::LEN)) {
            return Err(match &buffer.error {
                Some(error) => Error::io(stream.name, error),
                None => Error::new(stream.name, kind, message),
            });
        }
        self.framer.doubt_until = 0;
        buffer.offset = offset;
        self.current =
            Some(Current { file: stream.name.into(), buffer, seen_until: offset + seen as u64 });
        Ok(())
    }

    fn admit(&mut self, bytes: bytes::Bytes, framed: Framed, place: Place) -> Option<Chunk> {
        let Framed { contents, findings, .. } = framed;
        let run = contents.as_ref().map(|it| self.runs.assign(it, &place, &self.journal));
        self.runs.after_loss = findings.iter().any(|finding| finding.lost.is_some());
        for finding in findings {
            self.journal.add(Finding { run: run.or(finding.run), ..finding });
        }
        let contents = contents?;
        let mut report = self.journal.lock();
        report.chunks += u64::from(contents.seen == 0);
        report.verified_flushes += contents.seals.len() as u64;
        if contents.seals.is_empty() {
            report.unsealed_chunks += u64::from(contents.seen == 0);
            report.verdict = report.verdict.max(Verdict::Unverified);
        }
        self.start_ns.get_or_insert(contents.header.start_unix_ns);
        Some(Chunk::new(bytes, contents, run?, place, self.journal.clone()))
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.ended = true;
        self.runs.finish(&self.journal);
        let report = self.journal.lock();
        // The first of the worst: `max_by_key` takes the last.
        match report.findings.iter().rev().max_by_key(|finding| finding.kind) {
            Some(Finding { file, bytes, message, .. }) if report.chunks == 0 => Err(Error {
                offset: Some(bytes.start),
                ..Error::new(
                    file,
                    ErrorKind::Damaged,
                    format_args!("{message}; no events are left"),
                )
            }),
            _ => Ok(()),
        }
    }
}

impl Iterator for Reader {
    type Item = Result<Chunk, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.peeked.take().or_else(|| self.advance().transpose())
    }
}

/// Why a stream that starts with `head` is not worth a search for chunks.
fn refusal(head: &[u8]) -> Option<(ErrorKind, &'static str)> {
    match head {
        [] => Some((ErrorKind::Empty, "the file is empty")),
        [b'F', b'L', b'R', 0, 0, 0, 0, 9, ..] => Some((
            ErrorKind::Unsupported,
            "this is JFR format 0.9, from Oracle JDK 7 or 8 or JRockit, which vmrec does not read; \
            open it in JDK Mission Control",
        )),
        _ if Reader::recognises(head) => None,
        _ => Some((ErrorKind::NotRecognised, "this is not a JFR recording")),
    }
}

impl Reader {
    /// Whether bytes that start with `head` are JFR, even with one byte of the magic damaged.
    pub(crate) fn recognises(head: &[u8]) -> bool {
        let wrong = head.iter().zip(ChunkHeader::MAGIC).filter(|(a, b)| **a != *b).count();
        wrong == 0 || (wrong == 1 && matches!(head.get(4..8), Some([0, 1 | 2, 0, 0 | 1])))
    }
}
