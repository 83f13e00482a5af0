//! A ring's records to a chunk's. Events pass through; control records become pool entries, bursts
//! and totals.
//!
//! A thread sends a pool entry once in each *epoch*, and the flusher starts a new epoch as it ends
//! a chunk. Events that were encoded before the thread noticed may land in the next chunk, so the
//! entries of a ring's current epoch are held, to be written there too.

use super::ring::Batch;
use crate::events::{BelowThreshold, PauseBurst};
use crate::schema::Pool;
use crate::schema::metadata::Metadata;
use crate::wire::varint;
use crate::write::encode::{Encode, Measured, Padded, Raw};
use crate::write::raw::RawWriter;
use crate::write::{Entry, Event, Record, Sink, Stack};
use foldhash::HashMap;
use std::collections::BTreeMap;
use std::time::Duration;

/// A window's edge inside a burst is then wrong by at most a quarter of this.
const LONGEST_BURST_NS: u64 = 1_000_000;

/// Control records have a type id that no event has, and then one of these.
const CONTROL: u8 = 0;
const DEFINE: u8 = 0;
const BIND: u8 = 1;
const EPOCH: u8 = 2;
const STEP: u8 = 3;
const SHORT: u8 = 4;

/// A pool entry that the events after it use.
pub(super) fn define(entry: &Entry) -> impl Encode {
    (CONTROL, DEFINE, entry.type_id(), entry.key(), Raw(entry.bytes()))
}

/// The thread that owns the ring from here on.
pub(super) fn bind(thread: &Entry) -> impl Encode {
    (CONTROL, BIND, thread.key(), Raw(thread.bytes()))
}

/// No later event relies on an earlier [`define`].
pub(super) fn epoch() -> impl Encode {
    (CONTROL, EPOCH)
}

/// An event under its threshold that is not a pause.
pub(super) fn short(type_id: u64, start: u64, duration: u64, threshold: u64) -> impl Encode {
    (CONTROL, SHORT, type_id, threshold, start, duration)
}

/// A pause under its threshold.
pub(super) struct Step<'a> {
    pub start: u64,
    pub duration: u64,
    /// Nothing was timed during it, so it may share a burst.
    pub is_leaf: bool,
    /// Nothing was timed since the step before it.
    pub follows: bool,
    pub thread_key: u64,
    pub stack: Option<&'a Stack>,
    pub kind: &'a str,
    pub name: &'a str,
    pub scope: &'a str,
}

impl Step<'_> {
    /// It ends with the fields of a `PauseBurst` from the thread to the scope.
    pub fn record(&self) -> impl Encode {
        let head = (
            CONTROL,
            STEP,
            self.is_leaf,
            self.follows,
            Padded::<7>(self.start),
            Padded::<4>(self.duration),
        );
        (head, Padded::<1>(self.thread_key), self.stack, self.kind, self.name, self.scope)
    }
}

struct Burst<'a> {
    start: u64,
    end: u64,
    identity: &'a [u8],
    is_open: bool,
    count: u32,
    paused: u64,
    longest: u64,
}

/// The events of one type that a threshold left out.
struct Tally {
    start: u64,
    end: u64,
    count: u64,
    total: Duration,
}

/// Where a flush's batches go.
pub(super) struct Output<'a, S> {
    raw: &'a mut RawWriter<S>,
    metadata: &'a Metadata,
    chunk: u64,
    burst_type: u64,
    /// By type id and threshold.
    tallies: BTreeMap<(u64, u64), Tally>,
}

/// The id of a built-in type.
fn id_of<E: Event>(metadata: &Metadata) -> Option<u64> {
    Some(metadata.type_named(E::TYPE.name())?.id)
}

impl<'a, S: Sink> Output<'a, S> {
    /// `chunk` counts the chunks from 1.
    pub fn new(raw: &'a mut RawWriter<S>, metadata: &'a Metadata, chunk: u64) -> Self {
        let burst_type = id_of::<PauseBurst>(metadata).unwrap_or(u64::MAX);
        Self { raw, metadata, chunk, burst_type, tallies: BTreeMap::new() }
    }

    /// Adds a built-in event that belongs to no thread and refers to no pool.
    pub fn event<E: Event>(&mut self, start: u64, end: u64, event: &E) {
        if let Some(id) = id_of::<E>(self.metadata) {
            Measured::new(&Record::of(event).contents(id, start, end.saturating_sub(start), 0))
                .push(self.raw.events());
        }
    }

    /// Adds the totals of the events that were under their thresholds.
    pub fn add_tallies(&mut self) {
        for ((type_id, threshold), Tally { start, end, count, total }) in
            std::mem::take(&mut self.tallies)
        {
            let omitted_type =
                self.metadata.types.iter().find(|ty| ty.id == type_id).map_or("", |ty| &ty.name);
            let threshold = Duration::from_nanos(threshold);
            self.event(
                start,
                end,
                &BelowThreshold { omitted_type, count, total_time: total, threshold },
            );
        }
    }

    fn burst(&mut self, burst: Option<Burst>) {
        if let Some(Burst { start, end, identity, count, paused, longest, .. }) = burst {
            let contents =
                (self.burst_type, start, end - start, Raw(identity), count, paused, longest);
            Measured::new(&contents).push(self.raw.events());
        }
    }
}

/// What must be remembered about one ring.
#[derive(Default)]
pub(super) struct Digest {
    thread: Option<(u64, Vec<u8>)>,
    held: HashMap<(u64, u64), Box<[u8]>>,
    /// The chunk that has every held entry.
    held_in: u64,
}

impl Digest {
    /// Adds all of a batch to the output, but for its plain events, which need no copy.
    pub fn take<S: Sink>(&mut self, batch: &Batch, out: &mut Output<S>) {
        self.add_thread(out);
        let mut burst = None;
        for mut part in batch.mixed {
            while let Some((record, contents)) = varint::take_record(&mut part) {
                if let [CONTROL, STEP, step @ ..] = contents {
                    self.carry(out);
                    add_step(step, &mut burst, out);
                } else if let [CONTROL, kind, body @ ..] = contents {
                    self.control(*kind, body, out);
                } else {
                    self.carry(out);
                    out.burst(burst.take());
                    let events = out.raw.events();
                    events.extend_from_slice(record);
                    events.extend_from_slice(take_events(&mut part));
                }
            }
        }
        out.burst(burst);
        if batch.events.iter().any(|events| !events.is_empty()) {
            self.carry(out);
        }
    }

    fn control<S: Sink>(&mut self, kind: u8, mut body: &[u8], out: &mut Output<S>) -> Option<()> {
        match kind {
            DEFINE => {
                let (type_id, key) = (varint::take(&mut body)?, varint::take(&mut body)?);
                out.raw.add_entry(type_id, key, body);
                self.held.insert((type_id, key), body.into());
            }
            BIND => {
                self.thread = Some((varint::take(&mut body)?, body.to_vec()));
                self.add_thread(out);
            }
            EPOCH => self.held = HashMap::default(),
            SHORT => {
                let mut next = || varint::take(&mut body);
                let (type_id, threshold, start, duration) = (next()?, next()?, next()?, next()?);
                let tally = out.tallies.entry((type_id, threshold)).or_insert(Tally {
                    start,
                    end: start,
                    count: 0,
                    total: Duration::ZERO,
                });
                tally.start = tally.start.min(start);
                tally.end = tally.end.max(start.saturating_add(duration));
                tally.count += 1;
                tally.total = tally.total.saturating_add(Duration::from_nanos(duration));
            }
            _ => {}
        }
        Some(())
    }

    /// Every chunk names every ring's thread, so that a recovery finds it in the last.
    fn add_thread<S: Sink>(&self, out: &mut Output<S>) {
        if let Some((key, value)) = &self.thread {
            out.raw.add_entry(Pool::Thread.type_id(), *key, value);
        }
    }

    fn carry<S: Sink>(&mut self, out: &mut Output<S>) {
        if std::mem::replace(&mut self.held_in, out.chunk) != out.chunk {
            for (&(type_id, key), value) in &self.held {
                out.raw.add_entry(type_id, key, value);
            }
        }
    }
}

/// Takes the events up to the next control record, so that they are copied as one.
fn take_events<'a>(records: &mut &'a [u8]) -> &'a [u8] {
    let (all, mut ahead) = (*records, *records);
    while varint::take_record(&mut ahead).is_some_and(|(_, it)| it.first() != Some(&CONTROL)) {
        *records = ahead;
    }
    &all[..all.len() - records.len()]
}

fn add_step<'a, S: Sink>(
    step: &'a [u8],
    burst: &mut Option<Burst<'a>>,
    out: &mut Output<S>,
) -> Option<()> {
    let (&[is_leaf, follows], mut identity) = step.split_first_chunk()?;
    let (start, duration) = (varint::take(&mut identity)?, varint::take(&mut identity)?);
    let (end, is_leaf) = (start.checked_add(duration)?, is_leaf != 0);
    match burst {
        Some(burst)
            if burst.is_open
                && is_leaf
                && follows != 0
                && start >= burst.end
                && end - burst.start <= LONGEST_BURST_NS
                && identity == burst.identity =>
        {
            burst.end = end;
            burst.count += 1;
            burst.paused += duration;
            burst.longest = burst.longest.max(duration);
        }
        _ => {
            let next = Burst {
                start,
                end,
                identity,
                is_open: is_leaf,
                count: 1,
                paused: duration,
                longest: duration,
            };
            out.burst(burst.replace(next));
        }
    }
    Some(())
}
