//! When to dump, and the thread that writes a dump so that the flusher need not stop.

use super::digest::Output;
use super::error::{at, say};
use super::lock::Inside;
use super::signals::{self, Signal};
use super::store::{self, Numbered, Piece, Store};
use super::{Error, Settings, Trigger};
use crate::events::DumpReason;
use crate::limits::record::MAX_REASONS;
use crate::schema::metadata::Metadata;
use crate::write::StreamSink;
use crate::write::encode::nanos;
use crate::write::raw::{Ends, RawWriter};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread::JoinHandle;
use std::time::Duration;

/// So that a crash loop cannot fill the disk, only this many runs' worth of dumps are kept.
const KEPT_RUNS: usize = 5;

/// Each cause but a request has its own allowance of dumps, so late frames cannot use up a panic's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    Rule,
    Signal,
    Panic,
    Request,
}

type Reply = SyncSender<Result<PathBuf, Error>>;

pub(super) struct Request {
    cause: Cause,
    reason: String,
    reply: Reply,
}

impl Request {
    pub fn new(cause: Cause, reason: &str, timeout: Duration) -> (Self, PendingDump) {
        let (reply, answer) = sync_channel(1);
        (Self { cause, reason: reason.to_owned(), reply }, PendingDump { answer, timeout })
    }
}

/// A dump that was asked for. It is written whether or not anyone waits.
#[derive(Debug)]
pub struct PendingDump {
    answer: Receiver<Result<PathBuf, Error>>,
    timeout: Duration,
}

impl PendingDump {
    /// Waits for the dump, and returns its path.
    pub fn wait(self) -> Result<PathBuf, Error> {
        self.answer.recv_timeout(self.timeout).map_err(|error| match error {
            RecvTimeoutError::Timeout => Error::Stalled,
            RecvTimeoutError::Disconnected => Error::NotRecording,
        })?
    }
}

/// The next dump. Whatever is set off before it is written shares it.
struct Next {
    due: u64,
    /// It is also due once so much is written that what set it off would soon be dropped.
    due_at_size: u64,
    reasons: Vec<(u64, String)>,
    replies: Vec<Reply>,
    causes: [bool; 4],
}

pub(super) struct Dumps {
    names: Numbered,
    after: u64,
    interval: u64,
    on_exit: bool,
    signals: Vec<Signal>,
    /// By cause: how many more dumps it may have.
    allowance: [usize; 4],
    last_for_rule: Option<u64>,
    kept: usize,
    next: Option<Next>,
    writing: Option<JoinHandle<Result<PathBuf, Error>>>,
    written: Vec<PathBuf>,
    fault: Option<Error>,
}

impl Dumps {
    pub fn new(settings: &Settings, store: &Store) -> Result<Self, Error> {
        let names = match (&settings.dump_path, store.path()) {
            (Some(path), _) => Numbered::new(&store::expand(path)?, "dump"),
            // The directory above a repository may well be another user's.
            (None, Some(path)) if path.is_dir() => {
                Numbered::new(&path.join("dumps/vmrec.jfr"), "dump").in_own_directory()
            }
            (None, Some(path)) => Numbered::new(&path.with_extension("jfr"), "dump"),
            (None, None) => Numbered::new(&store::expand(Path::new("vmrec.jfr"))?, "dump"),
        };
        // Fails now, and not when the rare event has come and gone.
        if !settings.triggers.is_empty() {
            names.claim_next()?;
        }
        // A dump that is put off must still hold what set it off.
        let soon_enough = settings.kept_age().map_or(Duration::MAX, |age| age / 2);
        let signals = settings.triggers.iter().filter_map(|trigger| match trigger {
            Trigger::Signal(name) => Some(Signal::watch(name)),
            _ => None,
        });
        let limit = settings.max_dumps;
        Ok(Self {
            names,
            after: nanos(settings.dump_after.min(soon_enough)),
            interval: nanos(
                settings.dump_interval.unwrap_or(soon_enough.min(Duration::from_secs(10))),
            ),
            on_exit: settings.triggers.contains(&Trigger::Exit),
            signals: signals.collect::<Result<_, _>>()?,
            allowance: [limit, limit, limit, usize::MAX],
            last_for_rule: None,
            kept: settings.max_dumps.max(1).saturating_mul(KEPT_RUNS),
            next: None,
            writing: None,
            written: Vec::new(),
            fault: None,
        })
    }

    /// Takes in all that can set off a dump, but for the rules.
    pub fn take_requests(&mut self, requests: Vec<Request>, now: u64, is_ending: bool) {
        for Request { cause, reason, reply } in requests {
            self.add(cause, reason, now, now, Some(reply));
        }
        let raised: Vec<_> = self.signals.iter().filter_map(Signal::take).collect();
        for name in raised {
            self.add(Cause::Signal, name, now, now, None);
        }
        if is_ending && self.on_exit {
            self.add(Cause::Request, "exit".to_owned(), now, now, None);
        }
    }

    /// A rule was broken at `time`.
    pub fn trigger(&mut self, reason: String, time: u64, now: u64, store: &Store) {
        self.add(Cause::Rule, reason, time, now.saturating_add(self.after), None);
        if let Some(next) = &mut self.next {
            next.due_at_size =
                next.due_at_size.min(store.written().saturating_add(store.max_size() / 2));
        }
    }

    fn add(&mut self, cause: Cause, reason: String, time: u64, wanted: u64, reply: Option<Reply>) {
        if self.allowance[cause as usize] == 0 {
            return;
        }
        let limited = self.last_for_rule.filter(|_| cause == Cause::Rule);
        let due = wanted.max(limited.map_or(0, |last| last.saturating_add(self.interval)));
        let next = self.next.get_or_insert(Next {
            due,
            due_at_size: u64::MAX,
            reasons: Vec::new(),
            replies: Vec::new(),
            causes: [false; 4],
        });
        next.due = next.due.min(due);
        next.causes[cause as usize] = true;
        if next.reasons.len() < MAX_REASONS {
            next.reasons.push((time, reason));
        }
        next.replies.extend(reply);
    }

    pub fn is_due(&self, now: u64, store: &Store) -> bool {
        self.next
            .as_ref()
            .is_some_and(|next| next.due <= now || next.due_at_size <= store.written())
            && self.writing.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// Starts on the next dump, if there is one. The writer's chunk must be closed.
    pub fn write(&mut self, raw: &mut RawWriter<Store>, metadata: &Metadata, now: u64) {
        let Some(Next { reasons, replies, causes, .. }) = self.next.take() else { return };
        self.join();
        for (left, took_part) in self.allowance.iter_mut().zip(causes) {
            *left -= usize::from(took_part);
        }
        if causes[Cause::Rule as usize] {
            self.last_for_rule = Some(now);
        }
        let pieces = raw.sink().recent().and_then(|mut pieces| {
            pieces.push(Piece::Memory(Arc::new(last_chunk(raw, metadata, &reasons, now)?)));
            Ok(pieces)
        });
        let (names, kept) = (self.names.clone(), self.kept);
        let write = move || {
            let _inside = Inside::enter();
            let outcome =
                pieces.and_then(|pieces| write_file(&names, kept, pieces)).map_err(Error::from);
            // The process may not live to call `finish`.
            if let (Err(error), false) = (&outcome, causes[Cause::Request as usize]) {
                say(format_args!("a dump failed: {error}"));
            }
            replies.iter().for_each(|reply| drop(reply.send(outcome.clone())));
            outcome
        };
        match signals::spawn("vmrec-dump", write) {
            Ok(thread) => self.writing = Some(thread),
            Err(error) => drop(self.fault.get_or_insert(error.into())),
        }
    }

    fn join(&mut self) {
        match self.writing.take().and_then(|thread| thread.join().ok()) {
            Some(Ok(path)) => self.written.push(path),
            Some(Err(error)) => drop(self.fault.get_or_insert(error)),
            None => {}
        }
        self.written.drain(..self.written.len().saturating_sub(self.kept));
    }

    /// The dumps' paths, once the last is written.
    pub fn finish(mut self) -> Result<Vec<PathBuf>, Error> {
        self.join();
        self.fault.map_or(Ok(self.written), Err)
    }
}

/// The chunk that ends a dump and says why it was written.
fn last_chunk(
    main: &RawWriter<Store>,
    metadata: &Metadata,
    reasons: &[(u64, String)],
    now: u64,
) -> io::Result<Vec<u8>> {
    let mut raw =
        RawWriter::new(StreamSink::new(Vec::new()), main.recording(), main.start(), metadata);
    raw.set_next_flush(main.next_flush());
    let mut out = Output::new(&mut raw, metadata, 1);
    reasons.iter().for_each(|(time, reason)| out.event(*time, *time, &DumpReason { reason }));
    raw.flush(&[], now as i64, Ends::Recording)?;
    Ok(raw.into_sink().into_inner())
}

/// The dump appears whole or not at all.
fn write_file(names: &Numbered, kept: usize, pieces: Vec<Piece>) -> io::Result<PathBuf> {
    let part = names.claim_next()?;
    let (path, mut file) = (part.path().to_owned(), part.file());
    let written = pieces.into_iter().try_for_each(|piece| match piece {
        Piece::Memory(bytes) => file.write_all(&bytes),
        Piece::File(mut chunk) => io::copy(&mut chunk, &mut file).map(drop),
    });
    written.and_then(|()| part.publish()).map_err(at(&path))?;
    names.keep_newest(kept);
    Ok(path)
}
