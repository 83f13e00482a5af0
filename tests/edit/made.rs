//! Recordings whose contents follow from arithmetic, and a way to look at any recording.

use std::ops::Range;
use std::path::{Path, PathBuf};
use vmrec::edit::{Cut, Edited};
use vmrec::events::{GcPause, HostCall};
use vmrec::read::{Event, Reader, Report, Verdict};
use vmrec::schema::metadata::{Annotation, Annotations, Field, Metadata, Type, names};
use vmrec::wire::{RecordingId, varint};
use vmrec::write::raw::{Ends, RawWriter, Start};
use vmrec::write::{At, ChunkWriter, Class, Method, Stack, StackFrame, StreamSink, Thread};

pub const ORIGIN: i64 = 1_800_000_000_000_000_000;
pub const MS: u64 = 1_000_000;

pub fn stack(class: &str, method: &str) -> Stack {
    Stack::new([StackFrame::new(&Method::new(&Class::new(class), method), 7)])
}

/// Three chunks of three flushes of ten steps. Step `n` is a 2 ms pause on `main` at `10 n` ms,
/// and a host call on `vault-thread` 5 ms later.
pub fn game(origin: i64) -> Vec<u8> {
    let mut writer = ChunkWriter::new(Vec::new(), origin);
    let (main, vault) = (Thread::new("main", 11), Thread::new("vault-thread", 700_012));
    let (update, unlock) = (stack("Game", "update"), stack("VaultClass", "vault_method"));
    for step in 0..90 {
        match step {
            30 | 60 => writer.rotate().unwrap(),
            _ if step > 0 && step % 10 == 0 => writer.flush().unwrap(),
            _ => {}
        }
        let pause = GcPause { gc_id: step as u32, name: "mark", stack: Some(&update) };
        writer.write(At::span(step * 10 * MS, 2 * MS).on(&main), &pause).unwrap();
        let call = HostCall { name: "vault-password", cpu_time: None, stack: Some(&unlock) };
        writer.write(At::span((step * 10 + 5) * MS, MS).on(&vault), &call).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// A producer with its own clock, whose only event type has id 20 and whose only pool has id 21.
pub struct Foreign {
    raw: RawWriter<StreamSink<Vec<u8>>>,
    now: i64,
}

impl Foreign {
    pub fn new(event: &str, start: Start) -> Self {
        let ty = |id, name: &str, fields| Type { id, name: name.into(), fields, ..Type::default() };
        let field = |name: &str, type_id| Field { name: name.into(), type_id, ..Field::default() };
        let ticks = |name, type_id, unit: &str| {
            let values = vec![("value".into(), "TICKS".into())];
            let unit = Annotation { type_id, name: unit.into(), values };
            Field { annotations: Annotations(vec![unit]), ..field(name, 2) }
        };
        let unit = |id, name| Type {
            super_type: Some(names::ANNOTATION.into()),
            ..ty(id, name, vec![field("value", 3)])
        };
        let fields = vec![
            ticks("startTime", 4, "jdk.jfr.Timestamp"),
            ticks("duration", 5, "jdk.jfr.Timespan"),
            ticks("wait", 5, "jdk.jfr.Timespan"),
            Field { pooled: true, ..field("name", 21) },
        ];
        let types = vec![
            ty(2, "long", vec![]),
            ty(3, "java.lang.String", vec![]),
            unit(4, "jdk.jfr.Timestamp"),
            unit(5, "jdk.jfr.Timespan"),
            Type { super_type: Some(names::EVENT.into()), ..ty(20, event, fields) },
            Type { simple: true, ..ty(21, "a.Name", vec![field("text", 3)]) },
        ];
        let (sink, metadata) =
            (StreamSink::new(Vec::new()), Metadata { types, ..Metadata::default() });
        Self {
            raw: RawWriter::new(sink, RecordingId::random(), start, &metadata),
            now: start.ticks,
        }
    }

    pub fn name(&mut self, key: u64, text: &str) -> &mut Self {
        self.raw.add_entry(21, key, &[&[3, text.len() as u8], text.as_bytes()].concat());
        self
    }

    /// An event that starts 3000 ticks after the last, lasts 600 and waits for 300.
    pub fn event(&mut self, key: u64) -> &mut Self {
        self.now += 3000;
        let mut body = Vec::new();
        [20, self.now as u64, 600, 300, key].iter().for_each(|&it| varint::push(&mut body, it));
        self.record(&body)
    }

    pub fn record(&mut self, body: &[u8]) -> &mut Self {
        self.raw.events().extend([&[body.len() as u8 + 1], body].concat());
        self
    }

    pub fn flush(&mut self, ends: Ends) -> &mut Self {
        self.raw.flush(&[], self.now + 600, ends).unwrap();
        self
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.flush(Ends::Recording);
        self.raw.into_sink().into_inner()
    }
}

/// An event with all that it refers to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seen {
    pub run: RecordingId,
    pub ty: String,
    pub time: Range<i64>,
    pub name: Option<String>,
    pub thread: Option<String>,
    pub method: Option<String>,
    pub wait: Option<i64>,
}

impl Seen {
    fn of(event: Event) -> Self {
        let method = event.stack().and_then(|stack| stack.frames().next()?.method()?.name());
        Self {
            run: event.chunk().run(),
            ty: event.name().into(),
            time: event.time(),
            name: event.get("name").as_str().map(Into::into),
            thread: event.thread().and_then(|thread| thread.name()).map(Into::into),
            method: method.map(Into::into),
            wait: event.get("wait").as_duration_ns(),
        }
    }

    pub fn is_mark(&self) -> bool {
        matches!(&*self.ty, "jdk.DataLoss" | "vmrec.Notice")
    }
}

/// The events, and the report. `None` if the bytes are refused.
pub fn read(bytes: &[u8]) -> Option<(Vec<Seen>, Report)> {
    let (mut reader, mut events) = (Reader::from_bytes(bytes), Vec::new());
    for chunk in &mut reader {
        let chunk = chunk.ok()?;
        chunk.check();
        events.extend(chunk.events().map(Seen::of));
    }
    Some((events, reader.report()))
}

/// The events of a recording with which nothing may be wrong.
#[track_caller]
pub fn intact(bytes: &[u8]) -> Vec<Seen> {
    let (events, report) = read(bytes).unwrap();
    assert_eq!((report.verdict, &report.findings[..]), (Verdict::Intact, &[][..]));
    events
}

pub fn cut(bytes: &[u8], cut: &Cut) -> (Vec<u8>, Edited) {
    let mut out = Vec::new();
    let edited = vmrec::edit::cut(&mut Reader::from_bytes(bytes), cut, &mut out).unwrap();
    (out, edited)
}

pub fn merge(parts: &[&[u8]]) -> (Vec<u8>, Edited) {
    cut(&parts.concat(), &Cut::default())
}

pub fn repair(bytes: &[u8]) -> (Vec<u8>, Edited) {
    let mut out = Vec::new();
    let mut reader = Reader::from_bytes(bytes).with_threads(1);
    let edited = vmrec::edit::repair(&mut reader, &mut out).unwrap();
    (out, edited)
}

/// Where each flush lies.
pub fn flushes(bytes: &[u8]) -> Vec<Range<usize>> {
    let of_chunk = |chunk: vmrec::read::Chunk| {
        let at = |offset| (chunk.offset() + offset) as usize;
        chunk.seals().iter().map(|it| at(it.start_offset)..at(it.header.size)).collect::<Vec<_>>()
    };
    Reader::from_bytes(bytes).flat_map(|chunk| of_chunk(chunk.unwrap())).collect()
}

/// A copy with one bit flipped in the middle of a flush.
pub fn with_damaged_flush(bytes: &[u8], number: usize) -> Vec<u8> {
    let (flush, mut bytes) = (flushes(bytes).remove(number), bytes.to_vec());
    bytes[flush.start.midpoint(flush.end)] ^= 1;
    bytes
}

pub fn holds(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

pub fn save(directory: impl AsRef<Path>, name: &str, bytes: &[u8]) -> PathBuf {
    let path = directory.as_ref().join(name);
    std::fs::write(&path, bytes).unwrap();
    path
}
