//! phoneME's `event.log`: `MSEC TICKS GC_START`, or in later VMs `MSEC TICKS start GC`.
//!
//! An end closes the latest start of the same name. What does not pair up is left out and reported,
//! so that one lost line cannot hide other pauses or make one of the rest of the run.

use super::lines::{Line, Parser, TOO_LONG};
use super::names::{Name, Names};
use super::number::{MILLISECOND, decimal};
use super::output::{Code, Output, timespan};
use super::remarks::{Place, Remark};
use crate::events::import::{PhonemeLines, WorldPause};
use crate::events::{Collection, GcPause};
use crate::limits::import::{NESTING, TIME_NS};

/// A start whose end is still to come.
struct Open {
    name: Name,
    start: i64,
    place: Place,
    /// The same name has started again since: it nests, or this one's end is lost.
    reentered: bool,
}

pub(super) struct EventLog<'a> {
    out: Output<'a>,
    names: Names,
    open: Vec<Open>,
    /// The time of the last event of this run, if it has had one.
    now: Option<i64>,
    /// A header came after the last event.
    after_header: bool,
    recognised: bool,
    collections: u32,
    last_unreadable: Place,
    unreadable: Remark,
    too_long: Remark,
    stray: Remark,
    unended: Remark,
    unstarted: Remark,
    backwards: Remark,
}

impl<'a> EventLog<'a> {
    pub(super) fn new(out: Output<'a>) -> Self {
        Self {
            out,
            names: Names::default(),
            open: Vec::new(),
            now: None,
            after_header: false,
            recognised: false,
            collections: 0,
            last_unreadable: Place::default(),
            unreadable: Remark::default(),
            too_long: Remark::default(),
            stray: Remark::default(),
            unended: Remark::default(),
            unstarted: Remark::default(),
            backwards: Remark::default(),
        }
    }

    /// Whether there has been a header or an event.
    pub(super) fn is_recognised(&self) -> bool {
        self.recognised
    }

    #[inline]
    fn event(&mut self, place: Place, line: &[u8], event: Event<'_>) {
        match self.now {
            Some(now) if event.time >= now => {}
            Some(_) if !self.after_header => self.backwards.add(place, line),
            _ => self.start_run(),
        }
        (self.now, self.after_header) = (Some(event.time), false);
        let same = self.open.iter().rposition(|open| open.name.as_bytes() == event.name);
        match (event.is_start, same) {
            (true, _) => {
                if let Some(index) = same {
                    self.open[index].reentered = true;
                }
                if self.open.len() == NESTING {
                    self.unended.add(self.open.remove(0).place, b"");
                }
                let name = self.name(event.name);
                self.open.push(Open { name, start: event.time, place, reentered: false });
            }
            (false, Some(index)) => {
                let open = self.open.remove(index);
                // With a damaged line in between, a lost end is likelier than nesting.
                if open.reentered && self.last_unreadable > open.place {
                    self.unended.add(open.place, b"");
                } else if open.start <= event.time {
                    self.write_pause(&open.name, open.start, event.time);
                    if self.out.wants_everything() {
                        let lines = PhonemeLines {
                            name: &open.name,
                            start_line: open.place.line,
                            end_line: place.line,
                        };
                        self.out.span(open.start, event.time, &lines);
                    }
                }
            }
            (false, None) => self.unstarted.add(place, line),
        }
        self.out.reach(event.time);
    }

    #[inline]
    fn name(&mut self, text: &[u8]) -> Name {
        match text {
            b"GC" => Name::Fixed("GC"),
            b"COMPILE" => Name::Fixed("COMPILE"),
            _ => self.names.get(text),
        }
    }

    #[inline]
    fn write_pause(&mut self, name: &str, start: i64, end: i64) {
        let kind = match name {
            "GC" | "COMPILER_GC" => return self.write_collection(name, start, end),
            "COMPILE" => "compile",
            "CLASS_LOAD" => "class-load",
            "VERIFY" => "verify",
            _ => "other",
        };
        self.out.span(start, end, &WorldPause { kind, name });
    }

    fn write_collection(&mut self, name: &str, start: i64, end: i64) {
        let (gc_id, paused) = (self.collections, timespan(end - start));
        self.collections = gc_id.wrapping_add(1);
        self.out.span(start, end, &GcPause { gc_id, name, stack: None });
        if self.out.wants_details() {
            let event =
                Collection { gc_id, name, cause: "", sum_of_pauses: paused, longest_pause: paused };
            self.out.span(start, end, &event);
        }
    }

    #[cold]
    fn start_run(&mut self) {
        self.abandon();
        (self.recognised, self.collections) = (true, 0);
        self.out.start_run(0, 0);
    }

    fn abandon(&mut self) {
        self.open.drain(..).for_each(|open| self.unended.add(open.place, b""));
    }

    #[cold]
    fn other_line(&mut self, place: Place, line: &[u8]) {
        let words = || line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        let is_edge = |word: &[u8]| {
            let last = word.rsplit(|byte| *byte == b'_').next().unwrap_or_default();
            let is_keyword =
                last.eq_ignore_ascii_case(b"start") || last.eq_ignore_ascii_case(b"end");
            is_keyword && (last != word || line.trim_ascii_start()[0].is_ascii_digit())
        };
        if words().eq([&b"msec"[..], b"hrtick", b"event"]) {
            (self.recognised, self.after_header) = (true, true);
        } else if words().any(is_edge) || is_cut_short(line) {
            self.last_unreadable = place;
            self.unreadable.add(place, line);
        } else if !line.trim_ascii().iter().all(|byte| *byte == b'=')
            && !line.trim_ascii().starts_with(b"*** Event log")
        {
            self.stray.add(place, line);
        }
    }
}

impl<'a> Parser<'a> for EventLog<'a> {
    #[inline]
    fn line(&mut self, place: Place, line: Line<'_>) {
        let Line::Text(line) = line else { return self.too_long.add(place, b"") };
        match Event::parse(line) {
            Some(event) => self.event(place, line, event),
            None => self.other_line(place, line),
        }
    }

    fn output(&mut self) -> &mut Output<'a> {
        &mut self.out
    }

    fn finish(mut self, files: &[String]) -> Output<'a> {
        self.abandon();
        for (code, remark, what) in [
            (Code::Incomplete, &self.unreadable, "lines that look like events could not be read"),
            (Code::Incomplete, &self.too_long, TOO_LONG),
            (Code::Incomplete, &self.unended, "starts with no end are left out"),
            (Code::Incomplete, &self.unstarted, "ends with no start are left out"),
            (
                Code::Incomplete,
                &self.backwards,
                "time goes backwards; each pause keeps its own times, and one that ends before it starts is left out",
            ),
            (Code::Info, &self.stray, "lines that are not events were skipped"),
        ] {
            self.out.remark(code, remark, what, files);
        }
        self.out
    }
}

/// Whether the line opens as an event does, with two numbers.
fn is_cut_short(line: &[u8]) -> bool {
    let second = decimal(line.trim_ascii_start()).map(|(_, rest)| rest.trim_ascii_start());
    matches!(second, Some([b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..]))
}

struct Event<'a> {
    time: i64,
    name: &'a [u8],
    is_start: bool,
}

impl<'a> Event<'a> {
    #[inline]
    fn parse(line: &'a [u8]) -> Option<Self> {
        let (time, rest) = time(line.trim_ascii_start())?;
        // The ticks wrap at 32 bits and say nothing that the time does not.
        let is_ticks = |byte: &u8| matches!(byte, b'0'..=b'9' | b'-' | b' ' | b'\t');
        let text = &rest[rest.iter().position(|byte| !is_ticks(byte))?..];
        let (name, is_start) = match text {
            [name @ .., b'_', b'S', b'T', b'A', b'R', b'T'] => (name, true),
            [name @ .., b'_', b'E', b'N', b'D'] => (name, false),
            [b's', b't', b'a', b'r', b't', b' ' | b'\t', name @ ..] => {
                (name.trim_ascii_start(), true)
            }
            [b'e', b'n', b'd', b' ' | b'\t', name @ ..] => (name.trim_ascii_start(), false),
            _ => return None,
        };
        let is_name = |byte: &u8| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_');
        let is_known = matches!(name, b"GC" | b"COMPILE");
        (is_known || matches!(name.len(), 1..=64) && name.iter().all(is_name)).then_some(Self {
            time,
            name,
            is_start,
        })
    }
}

/// The milliseconds that a line opens with, in nanoseconds, and what follows them.
#[inline]
fn time(line: &[u8]) -> Option<(i64, &[u8])> {
    if let Some((number, rest @ [b' ' | b'\t', ..])) = decimal(line) {
        return Some((number.nanos(MILLISECOND)?, rest));
    }
    let (word, rest) = line.split_at(line.iter().position(u8::is_ascii_whitespace)?);
    let nanos = str::from_utf8(word).ok()?.parse::<f64>().ok()? * MILLISECOND as f64;
    (0.0..=TIME_NS as f64).contains(&nanos).then(|| (nanos.round() as i64, rest))
}
