//! Indexes a trace's records, and merges its threads by time.
//!
//! Records are not in time order, and the input may be a pipe, so they are spooled: to memory while
//! they are few, then to a temporary file. Only an index and two records a thread stay in memory.

use super::entries::identify;
use super::header::{Header, RecordHeader};
use super::thread::{Batch, Gap, Item, Joiner, ends_thread};
use crate::limits::import::{NAME_BYTES, TIME_NS};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use tempfile::SpooledTempFile;

const SPOOL_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Indexed {
    thread: u64,
    begun: u64,
    number: u64,
    ends_thread: bool,
}

/// The records of one file, or of the generations of one trace.
pub(super) struct Trace {
    pub(super) header: Header,
    spool: SpooledTempFile,
    index: Vec<Indexed>,
    /// The ticks and the Unix milliseconds of the latest write.
    written: (u64, u64),
    /// Where records make no sense, or a file ends in the middle of one.
    pub(super) damage: Vec<String>,
}

/// One thread of a trace, and what has been read of it.
#[derive(Default)]
pub(super) struct Thread {
    /// The address of the VM's thread structure. It is 0 for the history of collections.
    pub(super) address: u64,
    pub(super) name: String,
    pub(super) records: usize,
    unread: Range<usize>,
    joiner: Joiner,
    batch: Batch,
}

impl Thread {
    pub(super) fn has_wrapped(&self) -> bool {
        self.joiner.wrapped
    }
}

pub(super) struct Tracepoint<'a> {
    /// As stored: `a(b)` is component `a`, linked into `b`.
    pub(super) module: &'a [u8],
    pub(super) number: u32,
    pub(super) parameters: &'a [u8],
}

impl<'a> Tracepoint<'a> {
    pub(super) fn component(&self) -> &'a [u8] {
        self.module.split(|byte| *byte == b'(').next().unwrap_or_default()
    }
}

/// Turns ticks into nanoseconds since the trace began.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    start_ticks: u64,
    ticks_per_ms: f64,
    /// The trace is too short to show its rate.
    pub(super) is_guess: bool,
}

impl Clock {
    #[inline]
    pub(super) fn nanos(self, ticks: u64) -> i64 {
        let ticks = ticks.saturating_sub(self.start_ticks);
        let nanos = match self.ticks_per_ms {
            1e3 => ticks.saturating_mul(1000),
            1e6 => ticks,
            rate => (ticks as f64 * 1e6 / rate) as u64,
        };
        nanos.min(TIME_NS as u64) as i64
    }
}

impl Trace {
    pub(super) fn new(header: Header) -> Self {
        let (spool, written) =
            (SpooledTempFile::new(SPOOL_BYTES), (header.start_ticks, header.start_unix_ms));
        Self { header, spool, index: Vec::new(), written, damage: Vec::new() }
    }

    /// Takes the records of a file, which start at `offset` in it.
    pub(super) fn read(
        &mut self,
        mut input: impl Read,
        mut offset: u64,
        file: &str,
    ) -> io::Result<()> {
        let (size, mut record, mut unsound) = (self.header.record_bytes, Vec::new(), Vec::new());
        loop {
            record.clear();
            if input.by_ref().take(size as u64).read_to_end(&mut record)? < size {
                break;
            }
            if let Some(info) = RecordHeader::parse(&record, self.header.layout) {
                let (number, ends_thread) =
                    (self.index.len() as u64, ends_thread(&record, info, &self.header));
                self.index.push(Indexed {
                    thread: info.thread,
                    begun: info.begun,
                    number,
                    ends_thread,
                });
                self.written = self.written.max((info.written_ticks, info.written_unix_ms));
                self.spool.write_all(&record)?;
            } else {
                unsound.push(offset);
            }
            offset += size as u64;
        }
        if let [first, ..] = unsound[..] {
            self.damage.push(format!(
                "{file}: records with impossible offsets are left out ({}), \
                the first at byte {first}",
                unsound.len()
            ));
        }
        if let left @ 1.. = record.len() {
            self.damage.push(format!(
                "{file}: byte {offset}: the trace was cut short; \
                its last record has {left} of {size} bytes and is left out"
            ));
        }
        Ok(())
    }

    /// The rate is not stored. It follows from two readings of both clocks, one in whole milliseconds.
    pub(super) fn clock(&self) -> Clock {
        let Header { start_ticks, start_unix_ms, .. } = self.header;
        let ticks = (self.written.0 - start_ticks) as f64;
        let ms = self.written.1.saturating_sub(start_unix_ms) as f64;
        let is_near = |rate: &f64| (ticks / rate - ms).abs() <= ms * 0.01 + 1.0;
        let (ticks_per_ms, is_guess) = match [1e3, 1e6].into_iter().find(is_near) {
            // Where ticks are microseconds, they count from 1970 as well.
            _ if (start_ticks / 1000).abs_diff(start_unix_ms) <= 1000 => (1e3, false),
            _ if ticks == 0.0 => (1e6, true),
            Some(rate) => (rate, false),
            None if ms == 0.0 => (1e6, true),
            None => (ticks / ms, false),
        };
        Clock { start_ticks, ticks_per_ms, is_guess }
    }

    /// Calls `visit` with each item in time order, its thread's number and its ticks, until that
    /// returns false. Returns the threads.
    pub(super) fn merge(
        &mut self,
        mut visit: impl FnMut(usize, &Thread, u64, Result<Tracepoint<'_>, Gap>) -> bool,
    ) -> io::Result<Vec<Thread>> {
        let mut threads = self.threads();
        let (mut queue, mut record) = (BinaryHeap::new(), Vec::new());
        for (number, thread) in threads.iter_mut().enumerate() {
            queue.extend(
                self.next_ticks(thread, &mut record)?.map(|ticks| Reverse((ticks, number))),
            );
        }
        while let Some(Reverse((_, number))) = queue.pop() {
            let thread = &mut threads[number];
            let Some((ticks, item)) = thread.batch.items.pop() else { continue };
            let item = match item {
                Item::Gap(gap) => Err(gap),
                Item::Tracepoint { id, component, parameters } => {
                    let (module, number) = identify(id, &thread.batch.bytes[component]);
                    Ok(Tracepoint { module, number, parameters: &thread.batch.bytes[parameters] })
                }
            };
            if !visit(number, thread, ticks, item) {
                break;
            }
            queue.extend(
                self.next_ticks(thread, &mut record)?.map(|ticks| Reverse((ticks, number))),
            );
        }
        Ok(threads)
    }

    /// Groups the records. An address is used again after its thread has ended.
    fn threads(&mut self) -> Vec<Thread> {
        self.index.sort_unstable();
        let (mut threads, mut start) = (Vec::new(), 0);
        for group in self.index.chunk_by(|one, next| one.thread == next.thread && !one.ends_thread)
        {
            let (address, records) = (group[0].thread, group.len());
            threads.push(Thread {
                address,
                records,
                unread: start..start + records,
                ..Thread::default()
            });
            start += records;
            // A ring is one record, whatever the header says.
            self.header.is_external |= records > 1;
        }
        threads
    }

    /// The ticks of the thread's next item, after reading as many records as that takes.
    fn next_ticks(&mut self, thread: &mut Thread, record: &mut Vec<u8>) -> io::Result<Option<u64>> {
        while thread.batch.items.is_empty() {
            let Some(position) = thread.unread.next() else {
                thread.batch = thread.joiner.finish().unwrap_or_default();
                break;
            };
            record.resize(self.header.record_bytes, 0);
            self.spool.seek(SeekFrom::Start(self.index[position].number * record.len() as u64))?;
            self.spool.read_exact(record)?;
            let Some(info) = RecordHeader::parse(record, self.header.layout) else { continue };
            let name = info.thread_name(record);
            thread.name = String::from_utf8_lossy(&name[..name.len().min(NAME_BYTES)]).into_owned();
            thread.batch = thread.joiner.push(record, info, &self.header).unwrap_or_default();
        }
        Ok(thread.batch.items.last().map(|(ticks, _)| *ticks))
    }
}
