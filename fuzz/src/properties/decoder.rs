//! Any bytes, through the reader to the timeline, the analyses and every output.

use super::{analyses, assert_printable, reader, share_out};
use serde::de::IgnoredAny;
use std::hint::black_box;
use std::io;
use vmrec::export::{self, Format::*};
use vmrec::read::{Chunk, ErrorKind, Filter, Verdict};
use vmrec::report::events::{Format, PrintError, PrintOptions, Printer, Summary};
use vmrec::report::html;
use vmrec::timeline::Load;
use vmrec::timeline::gc::GcTimeline;

pub fn check(data: &[u8]) {
    let mut read = reader(data);
    let Ok(chunks) = read.by_ref().collect::<Result<Vec<_>, _>>() else { return };
    let events: usize = chunks.iter().map(walk).sum();
    let report = read.report();
    assert!(report.findings.iter().all(|it| it.bytes.end <= data.len() as u64), "{report:?}");
    if report.verdict == Verdict::Intact {
        assert!(chunks.iter().flat_map(Chunk::bytes).eq(data), "bytes were skipped in silence");
    }
    let timeline = || GcTimeline::read(&mut reader(data), &Load::all()).ok();
    let export =
        |format| _ = export::write(&mut reader(data), &export::Options::new(format), io::sink());
    let checks: [&dyn Fn(); _] = [
        &|| timeline().iter().for_each(analyses::check),
        &|| timeline().iter().for_each(|it| analyses::check_the_rest(&it.timeline)),
        &|| timeline().iter().for_each(write_page),
        &|| [Perfetto, Pprof, Folded, Csv].into_iter().for_each(export),
        &|| check_printing(&chunks, events),
        &|| {
            let summary = Summary::of(&mut reader(data)).unwrap();
            assert_eq!(summary.events, events as u64);
            assert_printable(&summary.to_string());
            if report.verdict == Verdict::Intact {
                check_a_flipped_bit_shows(data);
            }
        },
    ];
    share_out(data, &checks);
}

/// Decodes everything in a chunk by each of the ways to it, and counts its events.
pub fn walk(chunk: &Chunk) -> usize {
    chunk.check();
    for pool in chunk.pools() {
        for entry in pool.entries() {
            assert!(pool.get(entry.key()).is_some());
            entry.references(|it| assert!(it.bytes.end <= entry.bytes().len()));
            black_box(entry.value());
        }
    }
    for event in chunk.events() {
        assert_eq!(event.time(), event.start_ns()..event.end_ns());
        assert_eq!(event.fields().count(), event.ty().fields.len());
        black_box(event.thread().map(|it| (it.name(), it.java_id(), it.os_id())));
        for frame in event.stack().iter().flat_map(|stack| stack.frames()).take(8) {
            let method = frame.method().map(|it| (it.name(), it.descriptor(), it.hidden()));
            black_box((method, frame.line(), frame.kind()));
        }
    }
    let events = chunk.events().count();
    assert_eq!(chunk.events_of(|_| true).count(), events);
    events
}

fn check_printing(chunks: &[Chunk], events: usize) {
    let threads = Filter { threads: vec!["m*".into()], ..Filter::default() };
    print(chunks, Format::Text, threads).inspect(|text| assert_printable(text));
    let Some(text) = print(chunks, Format::JsonLines, Filter::default()) else { return };
    assert_eq!(text.lines().count(), events);
    for line in text.lines() {
        serde_json::from_str::<IgnoredAny>(line).expect(line);
    }
    for event in chunks.iter().flat_map(Chunk::events) {
        if event.deserialize::<serde_json::Value>().is_err_and(|it| it.kind == ErrorKind::Limit) {
            return;
        }
    }
}

/// `None` if an event is past a limit.
fn print(chunks: &[Chunk], format: Format, filter: Filter) -> Option<String> {
    let mut options = PrintOptions::default();
    (options.format, options.filter, options.stack_depth) = (format, filter, 64);
    let mut printer = Printer::new(Vec::new(), options);
    match chunks.iter().try_for_each(|chunk| printer.print(chunk)) {
        Err(PrintError::Read(error)) if error.kind == ErrorKind::Limit => return None,
        printed => printed.unwrap(),
    }
    Some(String::from_utf8(printer.finish().unwrap()).unwrap())
}

fn write_page(timeline: &GcTimeline) {
    if let Ok(page) = html::Report::of(timeline, &html::Options::default()) {
        page.write(io::sink()).unwrap();
    }
}

fn check_a_flipped_bit_shows(intact: &[u8]) {
    let (mut bytes, bit) = (intact.to_vec(), crc32fast::hash(intact) as usize % (8 * intact.len()));
    bytes[bit / 8] ^= 1 << (bit % 8);
    let verdict = reader(&bytes).verify().map(|report| report.verdict);
    assert_ne!(verdict.ok(), Some(Verdict::Intact), "bit {bit}");
}
