//! Works through a recording a chunk at a time, so that memory does not follow its length.

use super::Error;
use crate::analysis::Caveats;
use crate::read::{Chunk, Reader, Report, parallel};
use crate::schema::Role;
use crate::schema::metadata::Type;
use crate::timeline::{Gap, Joined, Load, Notice, NoticeCode, Part, Run, Timeline, gaps_of};
use crate::wire::RecordingId;
use foldhash::HashMap;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::mpsc::sync_channel;
use std::{io, mem, thread};

/// How many results a chunk may have ready before its turn has come.
const RESULTS_AHEAD: usize = 32;

/// Hands a result on. It fails once no more are wanted.
pub(super) type Emit<'a, T> = &'a (dyn Fn(T) -> Result<(), Error> + 'a);

/// As [`Reader::map_chunks`], for work whose results are too large to hold a chunk's worth of.
pub(super) fn stream<T: Send>(
    reader: &mut Reader,
    work: impl Fn(&Chunk, Emit<T>) -> Result<(), Error> + Sync,
    consume: impl FnMut(T) -> Result<(), Error>,
) -> Result<(), Error> {
    let (threads, work) = (reader.threads(), &work);
    thread::scope(|scope| {
        let (line, places) = sync_channel(threads);
        let chunks = reader.map_while(move |chunk| {
            let (results, place) = sync_channel(RESULTS_AHEAD);
            line.send(place).ok().map(|()| (chunk, results))
        });
        scope.spawn(move || {
            let unwanted = |_| Error::Write(io::ErrorKind::BrokenPipe.into());
            let run = |(chunk, results): (Result<Chunk, _>, std::sync::mpsc::SyncSender<_>)| {
                let emit = |result| results.send(Ok(result)).map_err(unwanted);
                let done = chunk.map_err(Error::Read).and_then(|chunk| work(&chunk, &emit));
                done.map_err(|error| drop(results.send(Err(error))))
            };
            parallel::map_in_order(chunks, threads, run, |done| done)
        });
        let mut consume = consume;
        places.into_iter().flatten().try_for_each(|result| consume(result?))
    })
}

/// One chunk's spans, frames and gaps, with ids of their own.
pub(super) struct Slice {
    pub run: Run,
    pub symbols: crate::timeline::Symbols,
    pub source: String,
    /// Whether frames carry numbers. Otherwise they count from one in each chunk, which says nothing.
    pub has_frame_numbers: bool,
}

impl Slice {
    pub fn of(chunk: &Chunk, load: &Load) -> Result<Self, Error> {
        let mut joined = Joined::default();
        joined.add(Part::of(chunk, load));
        let Timeline { mut runs, symbols, .. } = joined.finish(&Report::default(), load)?;
        let is_unnumbered = |ty: &Type| {
            ty.role() == Some(Role::Frame) && ty.fields.iter().all(|field| field.name != "number")
        };
        Ok(Self {
            run: runs.pop().unwrap_or_default(),
            symbols,
            source: chunk.file().to_owned(),
            has_frame_numbers: load.frames && chunk.events_of(is_unnumbered).next().is_none(),
        })
    }

    /// A time of its run, in nanoseconds since 1970.
    #[inline]
    pub fn unix_ns(&self, time: i64) -> i64 {
        self.run.start_unix_ns.saturating_add(time)
    }

    /// Takes out what the [`Ledger`] keeps.
    pub fn take_entry(&mut self) -> Entry {
        let mut gaps = mem::take(&mut self.run.gaps);
        for gap in &mut gaps {
            (gap.start, gap.end) = (self.unix_ns(gap.start), self.unix_ns(gap.end));
        }
        Entry {
            id: self.run.id.clone(),
            source: self.source.clone(),
            labels: self.run.labels.clone(),
            time: self.unix_ns(0)..self.unix_ns(self.run.duration),
            gaps,
            notices: mem::take(&mut self.run.notices),
        }
    }
}

/// What is remembered of a run. Times count from 1970.
pub(super) struct Entry {
    pub id: String,
    /// The file of its first chunk.
    pub source: String,
    pub labels: BTreeMap<String, String>,
    pub time: Range<i64>,
    pub gaps: Vec<Gap>,
    pub notices: Vec<Notice>,
}

/// The runs that have passed, in the order in which they first appeared.
#[derive(Default)]
pub(super) struct Ledger {
    pub runs: Vec<Entry>,
    places: HashMap<String, usize>,
}

impl Ledger {
    /// Adds a chunk, and returns the place of its run.
    pub fn add(&mut self, new: Entry) -> usize {
        let place = *self.places.entry(new.id.clone()).or_insert(self.runs.len());
        match self.runs.get_mut(place) {
            Some(run) => {
                run.time = run.time.start.min(new.time.start)..run.time.end.max(new.time.end);
                run.labels.extend(new.labels);
                run.gaps.extend(new.gaps);
                run.notices.extend(new.notices);
            }
            None => self.runs.push(new),
        }
        place
    }

    /// Adds the gaps that damage left, and says what the export lacks.
    pub fn close(&mut self, report: &Report) -> Result<Caveats, Error> {
        let place = |run: &RecordingId| self.places.get(&run.to_string()).copied();
        for (run, gap) in gaps_of(report, |run| Some(self.runs[place(run)?].time.end)) {
            self.runs[self.places[&run.to_string()]].gaps.push(gap);
        }
        let mut timeline = Joined::default().finish(report, &Load::pauses())?;
        for entry in &mut self.runs {
            entry.gaps.sort_by_key(|gap| gap.start);
            let since_start = |time: i64| time.saturating_sub(entry.time.start);
            let shifted = |gap: &Gap| Gap {
                start: since_start(gap.start),
                end: since_start(gap.end),
                // An export holds every type, so any loss counts.
                role: gap.role.or(Some(Role::Loss)),
                ..gap.clone()
            };
            let mut run = Run::default();
            run.gaps = entry.gaps.iter().map(shifted).collect();
            run.notices = entry.notices.clone();
            timeline.runs.push(run);
        }
        Ok(Caveats::of(&timeline, Role::ALL))
    }
}

/// A notice that has no bearing on what was written.
pub(super) fn information(message: String) -> Notice {
    Notice { code: NoticeCode::Info, message }
}
