//! A Perfetto trace: frames, host calls, pauses and phases nested on their threads, and the heap.
//!
//! An event is recorded when it ends, so a frame may be a chunk later than the pauses inside it.
//! Each chunk's slices therefore wait for the next chunk, and then go out in order.

mod event;
mod packets;
mod proto;
mod track;
mod tracks;

use super::ledger::Ledger;
use super::seams::Seams;
use super::slice::Slice;
use super::{Error, Options};
use crate::analysis::Caveats;
use crate::read::Reader;
use crate::timeline::{Load, Span, StackId, ThreadId};
use event::Detail;
use packets::{Packets, Texts};
use proto::UNIT_SIZE_BYTES;
use std::cmp::Reverse;
use std::io::{self, Write};
use tracks::Tracks;

/// The names of what a slice shows when it is clicked. They are sent first, so their ids count from 1.
const DETAILS: [&str; 7] =
    ["function", "number", "budget_ns", "cpu_ns", "count", "paused_ns", "longest_ns"];

/// The value of a detail that a slice does not have.
const ABSENT: i64 = -1;

/// Returns the number of slices and counter values.
pub(super) fn write(
    reader: &mut Reader,
    options: &Options,
    out: impl Write,
) -> Result<(u64, Caveats), Error> {
    let load =
        options.load(Load { samples: false, allocations: false, lines: false, ..Load::all() });
    let mut trace = Trace::new(out);
    reader.map_chunks(
        |chunk| Ok::<_, Error>((Slice::of(&chunk, &load)?, chunk.start_ns())),
        |loaded| loaded.and_then(|(slice, start)| Ok(trace.add_chunk(slice, start)?)),
    )?;
    trace.end_run()?;
    let caveats = trace.ledger.close(&reader.report())?;
    Ok((trace.finish()?, caveats))
}

/// A slice that has not been written yet.
#[derive(Clone, Copy)]
struct Waiting {
    start: i64,
    end: i64,
    /// Its track's place.
    track: u32,
    /// The ids of its category and its name.
    label: [u32; 2],
    /// The id of the function that asked for it, or zero.
    function: u32,
    /// Of slices with the same times, the lower is the outer.
    level: Level,
    /// Three of the [`DETAILS`], which the level picks.
    details: [i64; 3],
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Frame,
    Call,
    Pause,
    Burst,
    Phase,
}

struct Trace<W> {
    packets: Packets<W>,
    tracks: Tracks,
    ledger: Ledger,
    seams: Seams,
    /// The run of the latest chunk.
    run: usize,
    waiting: Vec<Waiting>,
    records: u64,
}

/// The trace's ids for those of one chunk, each found when it is first needed.
struct Ids<'a> {
    slice: &'a Slice,
    labels: Vec<[u32; 2]>,
    /// For each thread, its track for each [`Lane`].
    tracks: Vec<[Option<u32>; 3]>,
    functions: Vec<Option<u32>>,
}

#[derive(Clone, Copy)]
enum Lane {
    Own,
    Concurrent,
    Bursts,
}

impl<W: Write> Trace<W> {
    fn new(out: W) -> Self {
        let mut packets = Packets::new(out);
        DETAILS.iter().for_each(|name| _ = packets.text(Texts::DetailNames, name));
        let (tracks, ledger, seams, run, waiting, records) = Default::default();
        Self { packets, tracks, ledger, seams, run, waiting, records }
    }

    fn add_chunk(&mut self, mut slice: Slice, start: i64) -> io::Result<()> {
        let place = self.ledger.add(slice.take_entry());
        if place != self.run {
            self.end_run()?;
        }
        self.run = place;
        self.tracks.add_process(&mut self.packets, place, &self.ledger.runs[place]);
        let joined = self.seams.add(std::mem::take(&mut slice.outer_safepoints));
        joined.iter().chain([&slice]).for_each(|slice| self.add_slice(slice));
        self.write_before(Some(start))
    }

    fn end_run(&mut self) -> io::Result<()> {
        self.seams.finish().inspect(|slice| self.add_slice(slice));
        self.write_before(None)
    }

    fn add_slice(&mut self, slice: &Slice) {
        let (run, symbols) = (&slice.run, &slice.symbols);
        let mut ids = Ids {
            slice,
            labels: symbols
                .labels()
                .map(|id| self.label(symbols.kind_of(id), &symbols[id].name))
                .collect(),
            tracks: vec![[None; 3]; symbols.threads().len()],
            functions: vec![None; symbols.stacks().len()],
        };
        self.add_frames(&mut ids);
        for call in &run.host_calls {
            let details = [ABSENT, ABSENT, call.cpu.unwrap_or(ABSENT)];
            self.add_span(&mut ids, &call.span, Lane::Own, Level::Call, details);
        }
        for span in &run.concurrent {
            self.add_span(&mut ids, span, Lane::Concurrent, Level::Call, [ABSENT; 3]);
        }
        for span in &run.pauses {
            if span.is_burst() {
                let steps = run.steps(span);
                let details =
                    [steps.count.try_into().unwrap_or(i64::MAX), steps.paused, steps.longest];
                self.add_span(&mut ids, span, Lane::Bursts, Level::Burst, details);
            } else {
                self.add_span(&mut ids, span, Lane::Own, Level::Pause, [ABSENT; 3]);
            }
        }
        for span in &run.phases {
            self.add_span(&mut ids, span, Lane::Own, Level::Phase, [ABSENT; 3]);
        }
        self.add_heap(slice);
    }

    fn add_frames(&mut self, ids: &mut Ids) {
        let slice = ids.slice;
        let labels = ["Frame", "Late frame"].map(|name| self.label("frame", name));
        for frame in &slice.run.frames {
            let number = frame.number.try_into().ok().filter(|_| slice.has_frame_numbers);
            let budget = Some(frame.budget).filter(|&budget| budget > 0);
            let track = self.track(ids, frame.thread, Lane::Own);
            self.waiting.push(Waiting {
                start: slice.unix_ns(frame.start),
                end: slice.unix_ns(frame.end),
                track,
                label: labels[usize::from(frame.is_late())],
                function: 0,
                level: Level::Frame,
                details: [number, budget, frame.cpu()].map(|detail| detail.unwrap_or(ABSENT)),
            });
        }
    }

    #[inline]
    fn add_span(
        &mut self,
        ids: &mut Ids,
        span: &Span,
        lane: Lane,
        level: Level,
        details: [i64; 3],
    ) {
        let (track, function) =
            (self.track(ids, span.thread, lane), self.function(ids, span.stack));
        let (start, end) = (ids.slice.unix_ns(span.start), ids.slice.unix_ns(span.end));
        let label = ids.labels[span.label.index()];
        self.waiting.push(Waiting { start, end, track, label, function, level, details });
    }

    fn add_heap(&mut self, slice: &Slice) {
        if slice.run.heap.is_empty() {
            return;
        }
        let process = self.tracks.process(self.run);
        let place =
            self.tracks.named(&mut self.packets, process, "Heap used", Some(UNIT_SIZE_BYTES));
        let track = self.tracks.all[place as usize].uuid;
        for point in &slice.run.heap {
            self.packets.count(track, slice.unix_ns(point.time), point.used);
        }
        self.records += slice.run.heap.len() as u64;
    }

    fn label(&mut self, kind: &str, name: &str) -> [u32; 2] {
        [(Texts::Categories, kind), (Texts::Names, name)]
            .map(|(table, text)| self.packets.text(table, text))
    }

    #[inline]
    fn track(&mut self, ids: &mut Ids, thread: ThreadId, lane: Lane) -> u32 {
        *ids.tracks[thread.index()][lane as usize].get_or_insert_with(|| {
            let Self { packets, tracks, run, .. } = self;
            let own = (thread != ThreadId::default())
                .then(|| tracks.thread(packets, *run, &ids.slice.symbols[thread]));
            let name = match (lane, own) {
                (Lane::Own | Lane::Concurrent, Some(own)) => return own,
                (Lane::Own, None) => "VM",
                (Lane::Concurrent, None) => "Concurrent",
                (Lane::Bursts, _) => "Bursts of short pauses",
            };
            let parent = own.map_or(tracks.process(*run), |own| tracks.all[own as usize].uuid);
            tracks.named(packets, parent, name, None)
        })
    }

    #[inline]
    fn function(&mut self, ids: &mut Ids, stack: StackId) -> u32 {
        let symbols = &ids.slice.symbols;
        *ids.functions[stack.index()].get_or_insert_with(|| {
            let name = symbols.guest_function(stack).map(|function| symbols[function].full_name());
            name.map_or(0, |name| self.packets.text(Texts::DetailValues, &name))
        })
    }

    /// Writes the slices that start before a time, or all.
    fn write_before(&mut self, time: Option<i64>) -> io::Result<()> {
        self.waiting.sort_by_key(|it| (it.start, Reverse(it.end), it.level));
        let due = self.waiting.partition_point(|it| time.is_none_or(|time| it.start < time));
        self.records += due as u64;
        for slice in self.waiting.drain(..due) {
            let track = &mut self.tracks.all[slice.track as usize];
            track.add(&mut self.packets, slice.start..slice.end, |packets, uuid| {
                packets.begin(uuid, slice.start, slice.label, slice.details());
            });
            self.packets.write_from(1 << 18)?;
        }
        self.packets.write_from(1 << 18)
    }

    fn finish(mut self) -> io::Result<u64> {
        for (place, run) in std::mem::take(&mut self.ledger.runs).iter().enumerate() {
            for gap in &run.gaps {
                let process = self.tracks.process(place);
                let track = self.tracks.named(&mut self.packets, process, "Lost events", None);
                let label = self.label("gap", &gap.reason);
                let (start, end, details) = (gap.start, gap.end, [ABSENT; 3]);
                self.waiting.push(Waiting {
                    start,
                    end,
                    track,
                    label,
                    function: 0,
                    level: Level::Pause,
                    details,
                });
            }
        }
        self.write_before(None)?;
        self.tracks.all.iter_mut().for_each(|track| track.close_until(&mut self.packets, i64::MAX));
        self.packets.write_from(0)?;
        Ok(self.records)
    }
}

impl Waiting {
    #[inline]
    fn details(&self) -> [Option<Detail>; 4] {
        let first = if self.level == Level::Burst { 5 } else { 2 };
        let number = |place: u8| {
            let value = self.details[usize::from(place)].try_into().ok()?;
            Some(Detail::Number(first + place, value))
        };
        let function = (self.function != 0).then_some(Detail::Text(1, self.function));
        [function, number(0), number(1), number(2)]
    }
}
