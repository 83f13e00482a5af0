//! The grammar of JDK 1.4 to 8: `[GC ... [ParNew: ..., N secs] ..., N secs]`.
//!
//! A record is printed in pieces while its pause goes on, and anything may land between them, so
//! brackets are matched across lines. Concurrent records are printed in one piece, and are lifted
//! out wherever they stand. Each byte is looked at a bounded number of times.

use super::fields::{self, DATE_LEN, STOPPED};
use super::log::Log;
use super::record::{Change, Concurrent, Edge, Part, Pause, Record, Stamp};
use crate::import::names::Name;
use crate::import::number::{
    MILLISECOND, SECOND, decimal, decimal_at_end, integer, without_digits,
};
use crate::import::remarks::Place;
use crate::limits::import::NESTING;
use memchr::{memchr, memchr2, memmem};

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
        mut rest: &'a [u8],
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
        let name = Name::Fixed(if part == Part::Full { "Pause Full" } else { "Pause Young" });
        let mut pause = Box::new(Pause { id, part, name, ..Pause::default() });
        if let Some(after) = rest.strip_prefix(b" pause") {
            (pause.collector, rest) = ("G1New", after);
        } else if rest.starts_with(b" remark") || rest.starts_with(b" cleanup") {
            let name = Name::Fixed(if rest[1] == b'r' { "Pause Remark" } else { "Pause Cleanup" });
            (pause.part, pause.collector, pause.name) = (Part::Cycle, "G1Old", name);
        }
        while let Some((word, after)) = fields::parenthesised(rest) {
            match word {
                b"CMS Initial Mark" => name_cms_pause(&mut pause, Part::CycleStart),
                b"CMS Final Remark" if self.open.is_empty() => {
                    name_cms_pause(&mut pause, Part::Cycle);
                }
                _ if qualify(&mut pause, word) => {}
                _ => pause.cause = log.names.get(word),
            }
            rest = after;
        }
        if rest.trim_ascii_start().starts_with(b"--") {
            pause.failures.evacuation = pause.collector == "G1New";
            pause.failures.promotion = !pause.failures.evacuation;
        }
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
        match whole_record(&text[..close], id, log) {
            Some(record) => log.add(stamp, record),
            None if is_pause && !text[..close].ends_with(b", start") => {
                log.unreadable(log.line, line);
            }
            None => {}
        }
        &text[close + 1..]
    }
}

const CMS: &str = "ConcurrentMarkSweep";

fn name_cms_pause(pause: &mut Pause, part: Part) {
    let name = if part == Part::CycleStart { "Pause Initial Mark" } else { "Pause Remark" };
    (pause.part, pause.collector, pause.name) = (part, CMS, Name::Fixed(name));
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

/// Applies a remark in parentheses to its pause. Returns false for any other text, such as a cause.
fn qualify(pause: &mut Pause, word: &[u8]) -> bool {
    match word {
        b"young" | b"concurrent mode interrupted" => {}
        b"mixed" | b"partial" => pause.name = Name::Fixed("Pause Mixed"),
        b"initial-mark" => pause.name = Name::Fixed("Pause Initial Mark"),
        b"promotion failed" => pause.failures.promotion = true,
        b"concurrent mode failure" => pause.failures.concurrent_mode = true,
        b"to-space exhausted" | b"to-space overflow" => pause.failures.evacuation = true,
        _ => return false,
    }
    true
}

/// G1 prints the sizes on a line after the pause: `[Eden: ...]`, or `[ 12M->9M(16M)]` in JDK 6.
fn g1_heap(text: &[u8], log: &mut Log<'_>) {
    let Some(pause) = log.last_pause() else { return };
    if let Some((young, heap)) = text.strip_prefix(b"Eden:").and_then(fields::g1_sizes) {
        pause.heap = Some(heap);
        match pause.part {
            // A mixed collection also frees old regions, which hides what it promoted.
            Part::Young if &*pause.name == "Pause Mixed" => {}
            Part::Young => pause.promoted = Some(fields::promoted(young, heap)),
            Part::Full => pause.collector = "G1Full",
            Part::CycleStart | Part::Cycle => {}
        }
    } else if pause.collector == "G1New" && pause.heap.is_none() {
        pause.heap = fields::first_change(text).map(|(heap, _)| heap);
    }
}

/// The record that `text`, the inside of a pair of brackets, is. Starts and aborts are none.
fn whole_record(text: &[u8], id: Option<u32>, log: &mut Log<'_>) -> Option<Record> {
    if let Some(at) = memmem::find(text, b"CMS-concurrent-") {
        let (name, times) = text[at..].split_at(memchr(b':', &text[at..])?);
        let (working, rest) = decimal(times[1..].trim_ascii_start())?;
        let elapsed_ns = decimal(rest.strip_prefix(b"/")?)?.0.nanos(SECOND)?;
        let phase = Concurrent::new(id, log.names.get(name), elapsed_ns);
        let working_ns = working.nanos(SECOND);
        return Some(Record::Concurrent(Concurrent { working_ns, collector: CMS, ..phase }));
    }
    if let Some(text) = text.strip_prefix(b"GC ") {
        let (name, rest) = text.split_at(memmem::find(text, b"-end, ")?);
        let phase = Concurrent::new(id, log.names.get(name), decimal(&rest[6..])?.0.nanos(SECOND)?);
        return Some(Record::Concurrent(Concurrent { collector: "G1Old", ..phase }));
    }
    let (title, number) = decimal_at_end(text.strip_suffix(b" ms")?)?;
    let (title, heap) = fields::split_change(title.strip_suffix(b", ")?);
    let (name, duration_ns) = (log.names.get(title), number.nanos(MILLISECOND)?);
    let part = match title {
        b"Concurrent reset" => Part::CycleStart,
        _ if title.starts_with(b"Pause Init Mark") => Part::CycleStart,
        _ if title.starts_with(b"Pause Full") => Part::Full,
        _ => Part::Cycle,
    };
    let collector = "Shenandoah";
    Some(if title.starts_with(b"Pause ") {
        let pause = Pause { id, duration_ns, part, name, collector, heap, ..Pause::default() };
        Record::Pause(Box::new(pause), Edge::End)
    } else {
        let phase = Concurrent::new(id, name, duration_ns);
        Record::Concurrent(Concurrent { part, collector, heap, ..phase })
    })
}

/// The `, N secs` that `text` ends with. Whoever wrapped the line may have broken it at the comma.
fn closing_duration(text: &[u8]) -> Option<i64> {
    let (before, number) = decimal_at_end(text.strip_suffix(b"secs")?.trim_ascii_end())?;
    let before = before.trim_ascii_end();
    number.nanos(SECOND).filter(|_| before.is_empty() || before.ends_with(b","))
}

/// The `DATE: UPTIME: #ID: ` that `text` ends with, any part of which may be missing.
fn prefix(text: &[u8]) -> (Stamp, Option<u32>) {
    // Two threads that stamp at once leave `1.0001.000: : `, so separators come in any number.
    fn before_separator(text: &[u8]) -> Option<&[u8]> {
        let mut text = text.trim_ascii_end().strip_suffix(b":")?;
        while let Some(shorter) = text.strip_suffix(b": ") {
            text = shorter;
        }
        Some(text)
    }
    let (mut stamp, mut id) = (Stamp::default(), None);
    let mut field = before_separator(text);
    if let Some(text) = field
        && let Some(before) = without_digits(text).strip_suffix(b"#")
    {
        id = integer(&text[before.len() + 1..]).and_then(|(id, _)| id.try_into().ok());
        field = before_separator(before);
    }
    while let Some(text @ [whole @ .., b'.' | b',', _, _, _]) = field {
        let before = without_digits(whole);
        let glued = match before {
            [.., b'0'..=b'9', b'.' | b','] if whole.len() - before.len() > 3 => 3,
            [.., b'0'..=b'9', b'+' | b'-'] if whole.len() - before.len() > 4 => 4,
            _ => 0,
        };
        let uptime = decimal(&text[before.len() + glued..]);
        stamp.uptime_ns = stamp.uptime_ns.or_else(|| uptime?.0.nanos(SECOND));
        field = before_separator(before);
    }
    if let Some(date) = field.and_then(<[u8]>::last_chunk::<DATE_LEN>) {
        stamp.unix_ns = fields::date(date);
    }
    (stamp, id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_stamps_that_two_threads_wrote_at_once() {
        let date = "1970-01-01T05:30:01.500+0530";
        for (text, uptime_ms, unix_ms) in [
            (format!("{date}: 12,345: #7: "), Some(12_345), Some(1500)),
            (format!("{date}: {date}: 12.344: 12.345: "), Some(12_345), Some(1500)),
            (format!("[CMS{date}: "), None, Some(1500)),
            (format!("{date}12.345: : "), Some(12_345), None),
            ("12.34412.345: : ".into(), Some(12_345), None),
            ("0.0012 secs]".into(), None, None),
        ] {
            let [uptime_ns, unix_ns] = [uptime_ms, unix_ms].map(|ms| Some(ms? * MILLISECOND));
            assert_eq!(prefix(text.as_bytes()).0, Stamp { uptime_ns, unix_ns }, "{text}");
        }
    }
}
