//! Sorts a log's records into runs, and keeps what the reader should be told about them.

use super::record::{Edge, Pause, Record, Stamp};
use super::run::{Clock, Fit, Run};
use crate::import::lines::TOO_LONG;
use crate::import::names::Names;
use crate::import::number::SECOND;
use crate::import::output::{Code, Output};
use crate::import::remarks::{Place, Remark};

/// A log whose first stamp is earlier than this is taken to begin with the VM.
const START_UP_NS: i64 = 60 * SECOND;

/// How many records may lack a stamp before the first that has one, as where a file begins
/// in the middle of a line. With more, the log has no timestamps.
const UNSTAMPED_LEAD: usize = 8;

/// What the lines before a run's first record say about where it begins.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Opening {
    #[default]
    Unknown,
    /// The VM has just started.
    Launch,
    /// The log goes on from another file.
    Rotation,
}

pub(super) struct Log<'a> {
    pub(super) out: Output<'a>,
    pub(super) names: Names,
    /// The line that is being read.
    pub(super) line: Place,
    pub(super) recognised: bool,
    pub(super) first_stamp: Option<Stamp>,
    run: Option<Run>,
    opening: Opening,
    unstamped: Vec<Record>,
    seen: Seen,
}

#[derive(Default)]
struct Seen {
    collections: bool,
    pauses: bool,
    stops: bool,
    unstamped_stops: bool,
    longest_stall: Option<i64>,
    unreadable: Remark,
    too_long: Remark,
    unfinished: Remark,
    out_of_order: Remark,
    breaks: Remark,
}

impl<'a> Log<'a> {
    pub(super) fn new(out: Output<'a>) -> Self {
        Self {
            out,
            names: Names::default(),
            line: Place::default(),
            recognised: false,
            first_stamp: None,
            run: None,
            opening: Opening::Unknown,
            unstamped: Vec::new(),
            seen: Seen::default(),
        }
    }

    pub(super) fn wants_details(&self) -> bool {
        self.out.wants_details()
    }

    /// The line looks like a pause and cannot be read.
    pub(super) fn unreadable(&mut self, line: Place, text: &[u8]) {
        self.recognised = true;
        self.seen.unreadable.add(line, text);
    }

    /// Reports a line that fits neither grammar, if it looks like a pause of a unified log.
    pub(super) fn check_stray(&mut self, text: &[u8]) {
        let is_named =
            || text.starts_with(b"Pause ") || memchr::memmem::find(text, b") Pause ").is_some();
        if matches!(text, [.., b'0'..=b'9', b'm', b's']) && is_named() {
            self.unreadable(self.line, text);
        }
    }

    /// The run ends during the pause that the line announced.
    pub(super) fn unfinished(&mut self, line: Place) {
        self.seen.unfinished.add(line, b"");
    }

    pub(super) fn too_long(&mut self) {
        self.seen.too_long.add(self.line, b"");
    }

    /// The line is part of a collection, whether or not the log has its pauses.
    pub(super) fn collects(&mut self) {
        (self.recognised, self.seen.collections) = (true, true);
    }

    /// The line is one that a VM writes when it starts, and JDK 8 also after it rotates its log.
    pub(super) fn launched(&mut self) {
        self.recognised = true;
        if self.opening != Opening::Rotation {
            self.end_run();
            self.opening = Opening::Launch;
        }
    }

    pub(super) fn rotated(&mut self) {
        self.opening = Opening::Rotation;
    }

    /// The latest pause, for a later line to add to.
    pub(super) fn last_pause(&mut self) -> Option<&mut Pause> {
        match (&mut self.run, self.unstamped.last_mut()) {
            (Some(run), _) => run.last_pause(),
            (None, Some(Record::Pause(pause, _))) => Some(pause),
            (None, _) => None,
        }
    }

    #[inline]
    pub(super) fn add(&mut self, stamp: Stamp, record: Record) {
        self.recognised = true;
        let is_stamped = stamp != Stamp::default();
        match record {
            Record::Pause(..) => self.seen.pauses = true,
            Record::Stop(ref stop) => {
                self.seen.stops = true;
                self.seen.unstamped_stops |= !is_stamped && stop.running_ns.is_none();
            }
            Record::Concurrent(_) => self.seen.collections = true,
            Record::Stall(ref stall) => {
                self.seen.collections = true;
                self.seen.longest_stall = self.seen.longest_stall.max(Some(stall.duration_ns));
            }
        }
        if let Some(run) = &mut self.run {
            match run.fit(stamp, &record) {
                Fit::Next(time) => run.add(time, record, &mut self.out),
                Fit::Earlier(time) => {
                    self.seen.out_of_order.add(self.line, b"");
                    run.insert(time, record, &mut self.out);
                }
                Fit::Not { same_vm } => {
                    self.seen.breaks.add(self.line, b"");
                    self.end_run();
                    self.opening = if same_vm { Opening::Rotation } else { self.opening };
                    self.start_run(stamp, record);
                }
            }
        } else if is_stamped {
            self.start_run(stamp, record);
        } else {
            self.unstamped.push(record);
            if self.unstamped.len() <= UNSTAMPED_LEAD {
                return;
            }
            self.start_untimed_run();
        }
        self.opening = Opening::Unknown;
    }

    #[cold]
    fn start_run(&mut self, stamp: Stamp, record: Record) {
        self.first_stamp.get_or_insert(stamp);
        let lead =
            self.unstamped.iter().map(|early| early.duration_ns() + 1).fold(0, i64::saturating_add);
        let own =
            if matches!(record, Record::Pause(_, Edge::Start)) { 0 } else { record.duration_ns() };
        let (clock, time) = Clock::starting_at(stamp, lead.saturating_add(own));
        let first = (time - own).saturating_sub(lead).max(0);
        let from_launch = match self.opening {
            Opening::Unknown => time < START_UP_NS,
            opening => opening == Opening::Launch,
        };
        let start = if from_launch { 0 } else { first };
        self.out.start_run(clock.epoch_unix_ns(), start);
        let run = self.run.insert(Run::new(clock, start, first));
        for record in self.unstamped.drain(..) {
            run.add(None, record, &mut self.out);
        }
        run.add(Some(time), record, &mut self.out);
    }

    fn start_untimed_run(&mut self) {
        self.out.start_run(0, 0);
        if !self.unstamped.is_empty() {
            self.out.notice(
                Code::Untimed,
                "the log has no timestamps, so it gives totals but no windows or rates; log with \
                 -XX:+PrintGCTimeStamps, or from JDK 9 on with the `uptime` decorator",
            );
        }
        let run = self.run.insert(Run::new(Clock::None, 0, 0));
        for record in self.unstamped.drain(..) {
            run.add(None, record, &mut self.out);
        }
    }

    fn end_run(&mut self) {
        if !self.unstamped.is_empty() {
            self.start_untimed_run();
        }
        if let Some(run) = self.run.take() {
            run.finish(&mut self.out);
        }
    }

    pub(super) fn finish(mut self, files: &[String]) -> Output<'a> {
        self.end_run();
        let Self { mut out, seen, .. } = self;
        for (code, remark, what) in [
            (
                Code::Incomplete,
                &seen.unreadable,
                "records that look like pauses could not be read and are left out",
            ),
            (Code::Incomplete, &seen.too_long, TOO_LONG),
            (Code::Info, &seen.unfinished, "a run ends during a pause, which is left out"),
            (
                Code::Info,
                &seen.out_of_order,
                "time goes backwards: records out of order were put in their place",
            ),
            (
                Code::Info,
                &seen.breaks,
                "time goes backwards or jumps, as after a restart; each stretch is a run of its own, with a break before",
            ),
        ] {
            out.remark(code, remark, what, files);
        }
        if seen.unstamped_stops && self.first_stamp.is_some() {
            let message = "stopped-time lines have no timestamps, so safepoints without a \
                           collection are placed right after the record before them";
            out.notice(Code::Info, message);
        }
        if let Some(longest) = seen.longest_stall.map(crate::text::Nanos) {
            let message = format!(
                "single threads waited for the collector, for up to {longest}; these stalls are not \
                 counted as pauses, and `vmrec gc` lists them"
            );
            out.notice(Code::Info, &message);
        }
        let advice =
            "ZGC logs its pauses only with -Xlog:gc+phases, the other collectors with -Xlog:gc";
        match (seen.pauses, seen.stops) {
            (false, true) => out.notice(
                Code::Info,
                &format!(
                    "the log has safepoints but no GC pauses, so none is of kind gc; {advice}"
                ),
            ),
            (false, false) if seen.collections || !seen.unreadable.is_empty() => {
                let message = format!("the log has collections but none of their pauses; {advice}");
                out.notice(Code::PausesUnknown, &message);
            }
            _ => {}
        }
        out
    }
}
