//! The thread that empties the rings into sealed chunks.

use super::digest::{Digest, Output};
use super::dump::Dumps;
use super::error::say;
use super::lock::Inside;
use super::loss::Loss;
use super::ring::Consumer;
use super::shared::Shared;
use super::store::Store;
use super::types::Snapshot;
use super::watch::Watch;
use super::{Error, Finished, Settings};
use crate::events::{DataLoss, Notice};
use crate::write::encode::nanos;
use crate::write::raw::{Ends, RawWriter, Start};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};
use std::{io, mem};

pub(super) struct Flusher {
    shared: Arc<Shared>,
    raw: RawWriter<Store>,
    rings: Vec<(Consumer, Digest)>,
    types: Snapshot,
    watch: Watch,
    dumps: Dumps,
    interval: Duration,
    round_began: Instant,
    /// The chunk's number, from 1, and when it began.
    chunk: u64,
    chunk_began: u64,
    last_flush: u64,
    lost_events: u64,
    lost_bytes: u64,
}

impl Flusher {
    pub fn new(shared: Arc<Shared>, store: Store, settings: &Settings) -> Result<Self, Error> {
        let types = shared.types.changed_since(0).unwrap_or_default();
        let unix_now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).map_or(0, nanos);
        let start = Start::nanos_since(unix_now as i64 - shared.clock.now() as i64);
        Ok(Self {
            dumps: Dumps::new(settings, &store)?,
            raw: RawWriter::new(store, shared.id, start, &types.metadata),
            watch: Watch::new(&settings.triggers),
            shared,
            rings: Vec::new(),
            types,
            interval: settings.flush_interval,
            round_began: Instant::now(),
            chunk: 1,
            chunk_began: 0,
            last_flush: 0,
            lost_events: 0,
            lost_bytes: 0,
        })
    }

    pub fn run(mut self) {
        let _inside = Inside::enter();
        let shared = self.shared.clone();
        // The destination and the clock may be the user's code.
        let recorded = catch_unwind(AssertUnwindSafe(|| self.record()))
            .unwrap_or_else(|_| Err(io::Error::other("the recorder's thread panicked")));
        shared.close();
        // No one may ever call `finish`, so a recording that dies while the host runs says so now.
        let is_unawaited = {
            let control = shared.control.lock();
            control.ended > 0 && !control.stop
        };
        if let (Err(error), true) = (&recorded, is_unawaited) {
            say(format_args!("the recording has ended: {error}"));
            shared.control.lock().error_was_said = true;
        }
        shared.drop_rings();
        let Self { dumps, lost_events, raw, rings, .. } = self;
        // Closes the destination before anyone is told that the recording is over.
        let _ = catch_unwind(AssertUnwindSafe(|| drop((raw, rings))));
        let dumps = dumps.finish();

        let mut control = shared.control.lock();
        let outcome = recorded.map_err(Error::from).and(control.fault.take().map_or(dumps, Err));
        control.outcome = Some(outcome.map(|dumps| Finished { lost_events, dumps }));
        control.dumps.clear();
        shared.progress.notify_all();
    }

    fn record(&mut self) -> io::Result<()> {
        loop {
            let (stop, flush, requests, notices) = {
                let mut control = self.shared.control.lock();
                control.begun += 1;
                (
                    control.stop,
                    mem::take(&mut control.flush),
                    mem::take(&mut control.dumps),
                    mem::take(&mut control.notices),
                )
            };
            self.rings
                .extend(self.shared.new_rings().into_iter().map(|ring| (ring, Digest::default())));
            let pause = self.next_pause();
            let now = self.shared.clock.now();
            self.dumps.take_requests(requests, now, stop);
            let dump_is_due = self.dumps.is_due(now, self.raw.sink());
            let ends = match stop {
                true => Ends::Recording,
                false if dump_is_due || (flush && self.raw.sink().takes_whole_chunks()) => {
                    Ends::Chunk
                }
                false => Ends::Flush,
            };
            self.round(ends, &notices)?;
            if dump_is_due || stop {
                self.dumps.write(&mut self.raw, &self.types.metadata, self.last_flush);
            }
            if stop {
                return Ok(());
            }
            self.shared.control.lock().ended += 1;
            self.shared.progress.notify_all();
            std::thread::park_timeout(pause.saturating_sub(self.round_began.elapsed()));
        }
    }

    /// How long until the next round. A busy ring is emptied at an eighth full, which leaves the
    /// rest for a slow write and spares its thread the call that wakes this one.
    fn next_pause(&mut self) -> Duration {
        let fullest = self.rings.iter().map(|(ring, _)| ring.share_waiting()).fold(0.0, f64::max);
        let elapsed = mem::replace(&mut self.round_began, Instant::now()).elapsed();
        let pause = Duration::try_from_secs_f64(elapsed.as_secs_f64() / (8.0 * fullest))
            .unwrap_or(Duration::MAX);
        pause.clamp(Settings::SHORTEST_INTERVAL, self.interval)
    }

    /// Flushes, unless there is nothing to say.
    fn round(&mut self, mut ends: Ends, notices: &[(&str, String)]) -> io::Result<()> {
        let waiting: u64 = self.rings.iter().map(|(ring, _)| ring.waiting()).sum();
        let (size, age) =
            (self.raw.chunk_len(), self.shared.clock.now().saturating_sub(self.chunk_began));
        if ends == Ends::Flush && self.raw.sink().should_rotate(size + waiting, age) {
            ends = Ends::Chunk;
        }
        let losses = self.shared.losses.take();
        let is_first = self.raw.next_flush() == 0;
        if ends == Ends::Flush
            && waiting == 0
            && losses.is_empty()
            && notices.is_empty()
            && !is_first
        {
            return Ok(());
        }
        let flush = self.raw.next_flush();
        let mut claims: Vec<_> =
            self.rings.iter_mut().map(|(ring, digest)| (ring.claim(flush), digest)).collect();
        // Not before the claims. A busy thread answers at once with a control record, and a batch
        // that ends with one is walked and copied, where plain events go out as they lie.
        if ends != Ends::Flush {
            self.shared.next_epoch();
        }
        // After the claims, so that their types are known and none ends later than now.
        if let Some(types) = self.shared.types.changed_since(self.types.version) {
            self.raw.set_metadata(&types.metadata);
            self.types = types;
        }
        let now = self.shared.clock.now().max(self.last_flush);

        let mut out = Output::new(&mut self.raw, &self.types.metadata, self.chunk);
        claims.iter_mut().for_each(|(batch, digest)| digest.take(batch, &mut out));
        out.add_tallies();
        for Loss { type_id, reason, events, bytes, earliest } in losses {
            self.lost_events += events;
            self.lost_bytes = self.lost_bytes.saturating_add(bytes);
            let lost_type = self.types.get(type_id).map_or("", |declared| declared.def.name());
            let loss = DataLoss {
                amount: bytes,
                total: self.lost_bytes,
                lost_events: events,
                lost_type,
                reason,
            };
            // A count that raced with the last round has no time of its own.
            let start = if earliest > now { self.last_flush } else { earliest };
            out.event(start, now, &loss);
        }
        for (code, message) in notices {
            out.event(now, now, &Notice { code, message });
        }

        let events: Vec<_> = claims.iter().flat_map(|(batch, _)| batch.events).collect();
        if let Some((time, reason)) = self.watch.see(self.raw.events(), &events, &self.types, now) {
            self.dumps.trigger(reason, time, now, self.raw.sink());
        }
        self.raw.flush(&events, now as i64, ends)?;
        self.rings.iter_mut().for_each(|(ring, _)| ring.release());
        self.last_flush = now;
        if ends != Ends::Flush {
            (self.chunk, self.chunk_began) = (self.chunk + 1, now);
        }
        Ok(())
    }
}
