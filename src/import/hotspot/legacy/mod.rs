//! The grammar of JDK 1.4 to 8: `[GC ... [ParNew: ..., N secs] ..., N secs]`.
//!
//! A record is printed in pieces while its pause goes on, and anything may land between them, so
//! brackets are matched across lines. Concurrent records are printed in one piece, and are lifted
//! out wherever they stand. Each byte is looked at a bounded number of times.

mod one_piece;
mod pause;
mod prefix;

use super::fields::{self, STOPPED};
use super::log::Log;
use super::record::{Change, Edge, Part, Pause, Record, Stamp};
use crate::import::names::Name;
use crate::import::number::{SECOND, decimal_at_end, integer};
use crate::import::remarks::Place;
use crate::limits::import::NESTING;
use memchr::{memchr, memchr2};
use pause::{CMS, g1_heap, name_cms_pause, qualify};
use prefix::prefix;

/// What an open bracket holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bracket {
    Pause,
    Young,
    Old,
    Other,
}

/// A pause whose closing bracket is still to come.
struct Open {
    pause: Box<Pause>,
    stamp: Stamp,
    line: Place,
    young: Option<Change>,
    /// It has given the heap before and after.
    has_sizes: bool,
    /// The young collection that CMS ran inside this remark, until the remark is known to end.
    scavenge: Option<Box<Self>>,
}

#[derive(Default)]
pub(super) struct Parser {
    brackets: Vec<Bracket>,
    /// A pause, and at most one inside it.
    open: Vec<Open>,
    running_ns: Option<i64>,
    /// The last of CMS's unnamed pauses was taken for an initial mark.
    awaits_remark: bool,
}

/// The bytes that mean something inside a pause.
const MARKS: [bool; 256] = {
    let mut marks = [false; 256];
    (marks[b'[' as usize], marks[b']' as usize]) = (true, true);
    (marks[b'>' as usize], marks[b'(' as usize], marks[b'=' as usize]) = (true, true, true);
    marks
};

impl Parser {
    pub(super) fn line(&mut self, line: &[u8], log: &mut Log<'_>) {
        let mut at = 0;
        loop {
            let rest = &line[at..];
            let next = match self.open.is_empty() {
                true => memchr2(b'[', b']', rest),
                false => rest.iter().position(|byte| MARKS[usize::from(*byte)]),
            };
            let Some(mark) = next.map(|next| at + next) else { break };
            let rest = match line[mark] {
                b'[' => self.open_bracket(line, mark, log),
                b']' => self.close_bracket(line, mark, log),
                b'>' => self.sizes(line, mark, log.wants_details()),
                _ => self.note(line, mark),
            };
            at = line.len() - rest.len();
        }
        if !line.ends_with(b"]") {
            self.plain_line(line, log);
        }
    }

    /// Gives up on the pauses that are still open.
    pub(super) fn abandon(&mut self, log: &mut Log<'_>) {
        self.brackets.clear();
        for open in self.open.drain(..) {
            log.unreadable(open.line, b"");
            if let Some(Open { stamp, pause, .. }) = open.scavenge.map(|scavenge| *scavenge) {
                log.add(stamp, Record::Pause(pause, Edge::Start));
            }
        }
    }

    fn plain_line(&mut self, line: &[u8], log: &mut Log<'_>) {
        const RUNNING: &[u8] = b"Application time:";
        if line.starts_with(b"CommandLine flags:") {
            self.abandon(log);
            return log.launched();
        }
        for at in memchr::memchr3_iter(b'T', b'A', b'G', line) {
            let (before, text) = line.split_at(at);
            if let Some(rest) = text.strip_prefix(STOPPED) {
                let Some(mut stop) = fields::stopped(rest) else {
                    return log.unreadable(log.line, line);
                };
                stop.running_ns = self.running_ns.take();
                return log.add(prefix(before).0, Record::Stop(stop));
            } else if let Some(rest) = text.strip_prefix(RUNNING) {
                self.running_ns = fields::seconds(rest).map(|(nanos, _)| nanos);
            } else if text.starts_with(b"GC log file created") {
                return log.rotated();
            } else if text.starts_with(b"GC(") {
                return log.check_stray(line);
            }
        }
    }

    /// Reads what the `[` at `at` opens. Like the other marks' methods, returns the unread rest.
    fn open_bracket<'a>(&mut self, line: &'a [u8], at: usize, log: &mut Log<'_>) -> &'a [u8] {
        let text = &line[at + 1..];
        // Adaptive sizing puts `AS` before the names of CMS and ParNew.
        let name = text.strip_prefix(b"AS").unwrap_or(text);
        let starts = |word: &[u8]| name.starts_with(word);
        let in_pause = !self.open.is_empty();
        let mut found = |bracket, collector| {
            if let Some(Open { pause, .. }) = self.open.last_mut() {
                if bracket == Bracket::Old {
                    (pause.part, pause.name) = (Part::Full, Name::Fixed("Pause Full"));
                }
                if bracket == Bracket::Old || pause.part == Part::Young {
                    pause.collector = collector;
                }
            }
            bracket
        };
        let bracket = match name.first() {
            Some(b'G') if starts(b"GC concurrent-") => return self.one_piece(line, at, log),
            Some(b'G') if starts(b"GC") && !is_detail(&text[2..]) => {
                return self.open_pause(line, at, &text[2..], Part::Young, log);
            }
            Some(b'F') if starts(b"Full GC") => {
                return self.open_pause(line, at, &name[7..], Part::Full, log);
            }
            Some(b'P') if starts(b"ParNew") => match &name[6..] {
                // Without details, JDK 1.4 and 5 name the collector in place of `GC`.
                rest @ [b' ', b'0'..=b'9', ..] if !in_pause => {
                    return self.open_pause(line, at, rest, Part::Young, log);
                }
                _ => found(Bracket::Young, "ParNew"),
            },
            Some(b'P') if starts(b"PSYoungGen") => found(Bracket::Young, "ParallelScavenge"),
            Some(b'P') if starts(b"ParOldGen") => found(Bracket::Old, "ParallelOld"),
            Some(b'P') if starts(b"PSOldGen") => found(Bracket::Old, "SerialOld"),
            Some(b'P') if starts(b"Pause ") => return self.one_piece(line, at, log),
            Some(b'D') if starts(b"DefNew") => found(Bracket::Young, "DefNew"),
            Some(b'T') if starts(b"Tenured") => found(Bracket::Old, "SerialOld"),
            Some(b'C') if starts(b"CMS-concurrent-") || starts(b"Concurrent ") => {
                return self.one_piece(line, at, log);
            }
            Some(b'C') if starts(b"CMS") && !starts(b"CMS Perm") => {
                found(Bracket::Old, "SerialOld")
            }
            Some(b'Y') if starts(b"YG occupancy") => self.cms_pause(Part::Cycle),
            Some(b'1') if starts(b"1 CMS-r") || starts(b"1 ASCMS-r") => self.cms_pause(Part::Cycle),
            Some(b'1') if starts(b"1 CMS-i") || starts(b"1 ASCMS-i") => {
                self.cms_pause(Part::CycleStart)
            }
            // A class histogram names arrays `[B` and `[Ljava.lang.String;`.
            _ if line[..at].ends_with(b"  ") && is_array_class(text) => return &[],
            // An address range, which may close with a parenthesis.
            Some(b'0') if starts(b"0x") => {
                return match memchr::memchr3(b')', b']', b'[', text) {
                    Some(end) if text[end] != b'[' => &text[end + 1..],
                    _ => text,
                };
            }
            Some(b'E' | b' ') if !in_pause && log.wants_details() => {
                g1_heap(&text[..memchr(b'[', text).unwrap_or(text.len())], log);
                Bracket::Other
            }
            _ => Bracket::Other,
        };
        self.push(bracket, log);
        text
    }

    fn push(&mut self, bracket: Bracket, log: &mut Log<'_>) {
        if self.brackets.len() == NESTING {
            self.abandon(log);
        }
        self.brackets.push(bracket);
    }

    fn cms_pause(&mut self, part: Part) -> Bracket {
        if let Some(open) = self.open.last_mut() {
            name_cms_pause(&mut open.pause, part);
        }
        Bracket::Other
    }

    fn open_pause<'a>(
        &mut self,
        line: &[u8],
        at: usize,
        title: &'a [u8],
        part: Part,
        log: &mut Log<'_>,
    ) -> &'a [u8] {
        match &mut self.open[..] {
            [] => self.brackets.clear(),
            [outer] if part == Part::Young && outer.scavenge.is_none() => {
                // Without details, nothing but a pause on the same line tells a remark.
                if outer.line == log.line && !outer.has_sizes && self.brackets.len() == 1 {
                    name_cms_pause(&mut outer.pause, Part::Cycle);
                }
                if (outer.pause.part, outer.pause.collector) != (Part::Cycle, CMS) {
                    self.abandon(log);
                }
            }
            _ => self.abandon(log),
        }
        let (stamp, id) = prefix(&line[..at]);
        let (pause, rest) =
            pause::from_title(title, id, part, !self.open.is_empty(), &mut log.names);
        self.push(Bracket::Pause, log);
        self.open.push(Open {
            pause,
            stamp,
            line: log.line,
            young: None,
            has_sizes: false,
            scavenge: None,
        });
        rest
    }

    fn close_bracket<'a>(&mut self, line: &'a [u8], at: usize, log: &mut Log<'_>) -> &'a [u8] {
        let (text, rest) = (&line[..at], &line[at + 1..]);
        match self.brackets.last() {
            Some(Bracket::Pause) => {
                // A bracket with no duration before it is someone else's.
                let Some(duration_ns) = closing_duration(text) else { return rest };
                self.close_pause(duration_ns, log);
            }
            Some(Bracket::Young | Bracket::Old)
                if !text.ends_with(b"secs") && !text.ends_with(b")") =>
            {
                return rest;
            }
            Some(_) => {}
            None if closing_duration(text).is_some() => log.unreadable(log.line, line),
            None => {}
        }
        self.brackets.pop();
        rest
    }

    fn close_pause(&mut self, duration_ns: i64, log: &mut Log<'_>) {
        let Some(mut open) = self.open.pop() else { return };
        let pause = &mut *open.pause;
        pause.duration_ns = duration_ns;
        if let (Part::Young, Some(young), Some(heap)) = (pause.part, open.young, pause.heap) {
            pause.promoted = Some(fields::promoted(young, heap));
        }
        // Without details or causes, CMS's two pauses show only in having one size for the heap.
        if pause.part == Part::Young && pause.collector.is_empty() && !open.has_sizes {
            name_cms_pause(pause, if self.awaits_remark { Part::Cycle } else { Part::CycleStart });
        }
        if pause.collector == CMS {
            self.awaits_remark = pause.part == Part::CycleStart;
        }
        if let Some(Open { pause: inner, .. }) = open.scavenge.as_deref() {
            (pause.heap, pause.promoted) = (inner.heap, inner.promoted);
            (pause.duty_cycle, pause.failures) = (inner.duty_cycle, inner.failures);
            pause.phases.push((inner.name.clone(), inner.duration_ns));
        }
        match self.open.last_mut() {
            Some(remark) => remark.scavenge = Some(Box::new(open)),
            None => log.add(open.stamp, Record::Pause(open.pause, Edge::Start)),
        }
    }

    fn sizes<'a>(&mut self, line: &'a [u8], arrow: usize, are_wanted: bool) -> &'a [u8] {
        let rest = &line[arrow + 1..];
        let Some(open) = self.open.last_mut() else { return rest };
        open.has_sizes |= self.brackets.last() == Some(&Bracket::Pause);
        let change = if are_wanted { fields::change(line, arrow) } else { None };
        // The sizes stay unread either way, or a bracket among them would count only sometimes.
        let Some((change, _)) = change else { return rest };
        match self.brackets.last() {
            Some(Bracket::Pause) => open.pause.heap = Some(change),
            Some(Bracket::Young) => open.young = Some(change),
            _ => {}
        }
        rest
    }

    /// Reads a remark in parentheses, or the `=` of `icms_dc=N`.
    fn note<'a>(&mut self, line: &'a [u8], at: usize) -> &'a [u8] {
        if let Some(Open { pause, .. }) = self.open.last_mut() {
            if let [b'(', b'a'..=b'z', ..] = line[at..]
                && let Some((word, _)) = fields::parenthesised(&line[at..])
            {
                qualify(pause, word);
            } else if line[..at].ends_with(b"icms_dc") {
                let percent = integer(&line[at + 1..]);
                pause.duty_cycle = percent.and_then(|(percent, _)| percent.try_into().ok());
            }
        }
        &line[at + 1..]
    }

    /// Reads a concurrent record, or a pause of Shenandoah's. Both are stamped at their end.
    fn one_piece<'a>(&mut self, line: &'a [u8], at: usize, log: &mut Log<'_>) -> &'a [u8] {
        let text = &line[at + 1..];
        let is_pause = text.starts_with(b"Pause ");
        let close = memchr2(b'[', b']', text).filter(|close| text[*close] == b']');
        let Some(close) = close else {
            if is_pause {
                log.unreadable(log.line, line);
            }
            self.push(Bracket::Other, log);
            return text;
        };
        let (stamp, id) = prefix(&line[..at]);
        match one_piece::record(&text[..close], id, log) {
            Some(record) => log.add(stamp, record),
            None if is_pause && !text[..close].ends_with(b", start") => {
                log.unreadable(log.line, line);
            }
            None => {}
        }
        &text[close + 1..]
    }
}

fn is_array_class(text: &[u8]) -> bool {
    let dimensions = text.iter().take_while(|byte| **byte == b'[').count();
    matches!(text[dimensions..], [b'A'..=b'Z'] | [b'L', .., b';'])
}

/// Whether `[GC` followed by `text` is a detail of G1's, such as `[GC ref-proc`.
fn is_detail(text: &[u8]) -> bool {
    let pauses: [&[u8]; 3] = [b" pause", b" remark", b" cleanup"];
    match text {
        [b' ', b'a'..=b'z', ..] => !pauses.iter().any(|pause| text.starts_with(pause)),
        _ => text.starts_with(b" Worker"),
    }
}

/// The `, N secs` that `text` ends with. Whoever wrapped the line may have broken it at the comma.
fn closing_duration(text: &[u8]) -> Option<i64> {
    let (before, number) = decimal_at_end(text.strip_suffix(b"secs")?.trim_ascii_end())?;
    let before = before.trim_ascii_end();
    number.nanos(SECOND).filter(|_| before.is_empty() || before.ends_with(b","))
}
