//! The grammar of `-Xlog`, from JDK 9 on: one record a line, `GC(id) Pause NAME SIZES DURATION`.

use super::decorations::stamp;
use super::fields::{self, STOPPED};
use super::log::Log;
use super::record::{Change, Concurrent, Edge, Failures, Part, Pause, Record, Stall};
use crate::import::names::Name;
use crate::import::number::{MILLISECOND, SECOND, decimal_at_end, integer, without_digits};
use crate::import::remarks::Place;
use crate::limits::import::NESTING;

/// The names that a recording gives to the young, full and concurrent collections of a collector.
#[derive(Clone, Copy, Default)]
struct Collectors([&'static str; 3]);

impl Collectors {
    const SERIAL: Self = Self(["DefNew", "SerialOld", ""]);
    const PARALLEL: Self = Self(["ParallelScavenge", "ParallelOld", ""]);
    const CMS: Self = Self(["ParNew", "SerialOld", "ConcurrentMarkSweep"]);
    const G1: Self = Self(["G1New", "G1Full", "G1Old"]);

    fn of(self, part: Part) -> &'static str {
        match part {
            Part::Young => self.0[0],
            Part::Full => self.0[1],
            Part::CycleStart | Part::Cycle => self.0[2],
        }
    }
}

/// What the lines of a pause say before the one that ends it.
#[derive(Default)]
struct Details {
    id: u32,
    young: Option<Change>,
    old: Option<Change>,
    old_regions: Option<i64>,
    failures: Failures,
    phases: Vec<(Name, i64)>,
}

/// A pause that has begun and not ended.
struct Announced {
    id: u32,
    line: Place,
    /// Another pause has ended since.
    overtaken: bool,
}

#[derive(Default)]
pub(super) struct Parser {
    collectors: Collectors,
    region_bytes: Option<i64>,
    details: Details,
    announced: Vec<Announced>,
}

impl Parser {
    pub(super) fn line(&mut self, decorations: &[u8], message: &[u8], log: &mut Log<'_>) {
        let numbered = message.strip_prefix(b"GC(").and_then(integer);
        let Some((id, [b')', b' ' | b'\t', text @ ..])) = numbered else {
            return self.unnumbered(decorations, message, log);
        };
        let id = id as u32;
        log.collects();
        // Generational ZGC names the generation first.
        let text = match text {
            [b'Y' | b'y' | b'O', b':', b' ', text @ ..] => text,
            [b' ', ..] if text.trim_ascii_start().starts_with(b"Pause ") => text.trim_ascii_start(),
            text => text,
        };
        let starts = |word: &[u8]| text.starts_with(word);
        match text.first() {
            Some(b'P') if starts(b"Pause ") => self.pause(decorations, id, text, log),
            Some(b'C') if starts(b"Concurrent ") && text.ends_with(b"ms") => {
                self.concurrent(decorations, id, text, log)
            }
            Some(b'G') if starts(b"Garbage Collection (") => {
                z_cycle(decorations, id, "Z", &text[18..], log);
            }
            Some(b'M') if starts(b"Major Collection (") => {
                z_cycle(decorations, id, "ZGC Major", &text[16..], log);
            }
            Some(b'M') if starts(b"Minor Collection (") => {
                z_cycle(decorations, id, "ZGC Minor", &text[16..], log);
            }
            _ if log.wants_details() => self.detail(id, text, log),
            _ => {}
        }
    }

    /// Reports the pauses that were announced and never ended.
    pub(super) fn abandon(&mut self, log: &mut Log<'_>) {
        for pause in self.announced.drain(..) {
            match pause.overtaken {
                true => log.unreadable(pause.line, b""),
                false => log.unfinished(pause.line),
            }
        }
    }

    fn take_announced(&mut self, id: u32) -> Option<Announced> {
        Some(self.announced.remove(self.announced.iter().position(|pause| pause.id == id)?))
    }

    fn unnumbered(&mut self, decorations: &[u8], message: &[u8], log: &mut Log<'_>) {
        let stop = if let Some(rest) = message.strip_prefix(STOPPED) {
            fields::stopped(rest)
        } else if let Some(rest) = message.strip_prefix(b"Safepoint \"") {
            fields::safepoint(rest, &mut log.names)
        } else {
            return self.other(decorations, message, log);
        };
        match stop {
            Some(stop) => log.add(stamp(decorations), Record::Stop(stop)),
            None => log.unreadable(log.line, message),
        }
    }

    fn other(&mut self, decorations: &[u8], message: &[u8], log: &mut Log<'_>) {
        if let Some(collector) = message.strip_prefix(b"Using ") {
            let collectors = match collector {
                b"Serial" => Collectors::SERIAL,
                b"Parallel" => Collectors::PARALLEL,
                b"Concurrent Mark Sweep" => Collectors::CMS,
                b"G1" => Collectors::G1,
                b"Shenandoah" => Collectors(["Shenandoah"; 3]),
                b"The Z Garbage Collector" => Collectors(["Z"; 3]),
                b"Epsilon" => Collectors::default(),
                _ => return,
            };
            self.abandon(log);
            self.collectors = collectors;
            log.launched();
        } else if let Some((label, value)) = message.split_at_checked(18)
            && label.eq_ignore_ascii_case(b"Heap Region Size: ")
        {
            self.region_bytes = fields::size(value).map(|(bytes, _)| bytes);
        } else if let Some((name, rest)) = message.split_at_checked(16)
            && matches!(name, b"Allocation Stall" | b"Relocation Stall")
            && let Some(([b' ', b'(', thread @ .., b')'], duration_ns)) = timed(rest)
        {
            let (name, thread) = (log.names.get(name), log.names.get(thread));
            log.add(stamp(decorations), Record::Stall(Stall { name, thread, duration_ns }));
        } else {
            log.check_stray(message);
        }
    }

    fn details(&mut self, id: u32) -> &mut Details {
        if self.details.id != id {
            self.details = Details { id, ..Details::default() };
        }
        &mut self.details
    }

    fn detail(&mut self, id: u32, text: &[u8], log: &mut Log<'_>) {
        let colon = memchr::memchr(b':', text).unwrap_or(text.len());
        let (label, value) = text.split_at(colon);
        let change = || fields::first_change(value).map(|(change, _)| change);
        match label {
            b"DefNew" | b"ParNew" | b"PSYoungGen" => {
                self.details(id).young = change();
                self.collectors = match label {
                    b"DefNew" => Collectors::SERIAL,
                    b"ParNew" => Collectors::CMS,
                    _ => Collectors::PARALLEL,
                };
            }
            b"Tenured" | b"CMS" | b"ParOldGen" | b"PSOldGen" => self.details(id).old = change(),
            b"Old regions" => self.details(id).old_regions = region_growth(value),
            b"To-space exhausted" => self.details(id).failures.evacuation = true,
            b"Promotion failed" => self.details(id).failures.promotion = true,
            b"Concurrent mode failure" => self.details(id).failures.concurrent_mode = true,
            // The top level of G1's phases, and the phases of a full collection.
            [b' ', b' ', b'A'..=b'Z', ..] | [b'P', b'h', b'a', b's', b'e', b' ', _] => {
                if let Some((name, duration_ns)) = timed(text)
                    && let phases = &mut self.details(id).phases
                    && phases.len() < NESTING
                {
                    let name = name.trim_ascii();
                    let name = name.strip_suffix(b":").unwrap_or(name);
                    phases.push((log.names.get(name), duration_ns));
                }
            }
            _ => {}
        }
    }

    fn pause(&mut self, decorations: &[u8], id: u32, text: &[u8], log: &mut Log<'_>) {
        let timed = timed(text);
        if is_of_one_thread(timed.map_or(text, |(title, _)| title)) {
            return;
        }
        let Some((title, duration_ns)) = timed else { return self.announce(id, text, log) };
        let holds_previous = self.take_announced(id).is_some_and(|pause| pause.overtaken);
        self.announced.iter_mut().for_each(|pause| pause.overtaken = true);
        let (title, heap) = fields::split_change(title);
        let mut pause =
            Pause { id: Some(id), duration_ns, heap, holds_previous, ..Pause::default() };
        if self.details.id == id {
            let details = std::mem::take(&mut self.details);
            (pause.failures, pause.phases) = (details.failures, details.phases);
            let regions = details.old_regions.zip(self.region_bytes);
            pause.promoted = details.old.map(Change::growth);
            pause.promoted = pause.promoted.or(regions.and_then(|(n, bytes)| n.checked_mul(bytes)));
            // The generations are given in KiB, their sum only in MiB.
            if let (Some(young), Some(old)) = (details.young, details.old) {
                let (before, after) = (young.before + old.before, young.after + old.after);
                pause.heap = Some(Change { before, after });
            }
        }
        self.name(&mut pause, title, log);
        let is_young = pause.part == Part::Young && !pause.name.contains("Mixed");
        pause.promoted = pause.promoted.filter(|_| is_young).map(|bytes| bytes.max(0));
        log.add(stamp(decorations), Record::Pause(Box::new(pause), Edge::End));
    }

    /// Takes the kind, name and cause from a title such as `Pause Young (Normal) (G1 Evacuation Pause)`.
    fn name(&mut self, pause: &mut Pause, title: &[u8], log: &mut Log<'_>) {
        let kind = title[..memchr::memchr(b'(', title).unwrap_or(title.len())].trim_ascii_end();
        let mut name = kind;
        pause.part = match kind {
            b"Pause Young" | b"Pause Mixed" => Part::Young,
            // G1's has a cause; that of CMS has none.
            b"Pause Initial Mark" if kind != title => Part::Young,
            b"Pause Full" => Part::Full,
            _ => {
                name = title;
                Part::Cycle
            }
        };
        let mut rest = &title[name.len()..];
        while let Some((word, after)) = fields::parenthesised(rest) {
            match word {
                b"Normal" | b"Mixed" | b"Prepare Mixed" | b"Concurrent Start"
                | b"Concurrent End" => {
                    (name, self.collectors) = (&title[..title.len() - after.len()], Collectors::G1);
                }
                _ if word.starts_with(b"Evacuation Failure") => pause.failures.evacuation = true,
                _ => pause.cause = log.names.get(word),
            }
            rest = after;
        }
        if pause.cause.starts_with("G1 ") {
            self.collectors = Collectors::G1;
        }
        (pause.name, pause.collector) = (log.names.get(name), self.collectors.of(pause.part));
    }

    /// A pause with no duration is only announced, unless it has sizes or a stump of a number.
    fn announce(&mut self, id: u32, text: &[u8], log: &mut Log<'_>) {
        let last_word = text.rsplit(|byte| *byte == b' ').next().unwrap_or_default();
        if text.contains(&b'>')
            || text.ends_with(b"ms")
            || last_word.first().is_some_and(u8::is_ascii_digit)
        {
            self.take_announced(id);
            return log.unreadable(log.line, text);
        }
        // A remark can hold a young collection, and that a full one.
        let is_full = self.announced.len() == 3;
        if let Some(lost) =
            self.take_announced(id).or_else(|| is_full.then(|| self.announced.remove(0)))
        {
            log.unreadable(lost.line, b"");
        }
        self.announced.push(Announced { id, line: log.line, overtaken: false });
    }

    fn concurrent(&mut self, decorations: &[u8], id: u32, text: &[u8], log: &mut Log<'_>) {
        let phase = timed(text).filter(|(title, _)| !is_of_one_thread(title));
        let Some((title, duration_ns)) = phase else { return };
        let (mut title, heap) = fields::split_change(title);
        // G1 up to JDK 11 adds its uptimes: `Concurrent Mark (0.120s, 0.150s)`.
        if let Some(open) = memchr::memrchr(b'(', title).filter(|_| title.ends_with(b"s)"))
            && title[open + 1].is_ascii_digit()
        {
            title = title[..open].trim_ascii_end();
        }
        let phase = Concurrent::new(Some(id), log.names.get(title), duration_ns);
        let collector = self.collectors.of(Part::Cycle);
        log.add(stamp(decorations), Record::Concurrent(Concurrent { heap, collector, ..phase }));
    }
}

/// Reads `(CAUSE) 26M(10%)->64M(25%) 0.113s`, which ends a cycle of ZGC's. The time may be missing.
fn z_cycle(decorations: &[u8], id: u32, name: &'static str, text: &[u8], log: &mut Log<'_>) {
    let Some((cause, rest)) = fields::parenthesised(text) else { return };
    let Some((heap, rest)) = fields::first_change(rest) else { return };
    let seconds = rest.strip_suffix(b"s").and_then(decimal_at_end);
    let duration_ns = seconds.and_then(|(_, number)| number.nanos(SECOND)).unwrap_or(0);
    let cycle = Concurrent::new(Some(id), Name::default(), duration_ns);
    let (cause, heap) = (log.names.get(cause), Some(heap));
    let cycle = Concurrent { cause, heap, collector: name, ..cycle };
    log.add(stamp(decorations), Record::Concurrent(cycle));
}

/// At the debug level ZGC logs each thread's share of a phase: `Pause Roots (ZWorker#1)`.
fn is_of_one_thread(title: &[u8]) -> bool {
    let Some(title) = title.strip_suffix(b")") else { return false };
    let thread = &title[memchr::memrchr(b'(', title).map_or(0, |open| open + 1)..];
    thread == b"VM Thread"
        || without_digits(thread).ends_with(b"#")
        || thread.get(1..7) == Some(b"Driver")
}

/// Splits `TITLE 9.814ms`.
fn timed(text: &[u8]) -> Option<(&[u8], i64)> {
    let (title, number) = decimal_at_end(text.strip_suffix(b"ms")?.trim_ascii_end())?;
    title.last().filter(|byte| byte.is_ascii_whitespace())?;
    Some((title.trim_ascii_end(), number.nanos(MILLISECOND)?))
}

/// The difference in `: 7->13`.
fn region_growth(text: &[u8]) -> Option<i64> {
    let (before, rest) = integer(text.strip_prefix(b": ")?)?;
    Some(integer(rest.strip_prefix(b"->")?)?.0 - before)
}
