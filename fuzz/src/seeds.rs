//! Small valid inputs. The recordings come from our own writer.

use super::mutate::{change_types, unseal};
use super::records::{put_together, take_apart};
use std::time::{Duration, UNIX_EPOCH};
use vmrec::events::*;
use vmrec::schema::Schema;
use vmrec::schema::metadata::{Annotations, Metadata};
use vmrec::wire::RecordingId;
use vmrec::write::{At, ChunkWriter, Class, Event, Latin1, Method, Stack, StackFrame, StreamSink};
use vmrec::write::{Symbol, Thread, Utf16, Value};

const MS: u64 = 1_000_000;

/// A schema with a field of every type.
pub const EVERY_TYPE: &str = include_str!("../../tests/consumer/events.toml");

struct Seed {
    writer: ChunkWriter<StreamSink<Vec<u8>>>,
    thread: Thread,
}

impl Seed {
    fn new() -> Self {
        let (sink, origin) = (StreamSink::new(Vec::new()), 1_800_000_000_000_000_000);
        let writer = ChunkWriter::with_sink(sink, RecordingId([7; 16]), origin);
        Self { writer, thread: Thread::new("main", 1) }
    }

    fn add(&mut self, start_ms: u64, ms: u64, event: &impl Event) {
        self.writer.write(At::span(start_ms * MS, ms * MS).on(&self.thread), event).unwrap();
    }

    fn bytes(self) -> Vec<u8> {
        self.writer.finish().unwrap().into_inner()
    }
}

fn method(name: &str) -> Method {
    Method::new(&Class::new("game/world.lua"), name)
}

/// A stack with these functions, the innermost first.
pub fn stack(names: &[&str]) -> Stack {
    Stack::new(names.iter().map(|name| StackFrame::new(&method(name), 7)))
}

/// Frames on two threads, with one of everything that can make a frame late.
fn game() -> Vec<u8> {
    let (mut seed, ms) = (Seed::new(), Duration::from_millis);
    let (stack, state) = (Some(&stack(&["spawn", "update"])), &Symbol::new("STATE_RUNNABLE"));
    seed.writer.label("build", "1.4");
    seed.add(0, 10, &Frame { number: 1, budget: ms(16), cpu_time: Some(ms(9)) });
    seed.add(5, 0, &ExecutionSample { state, weight: ms(10), stack });
    seed.add(12, 14, &GcPause { gc_id: 1, name: "mark", stack });
    seed.add(13, 9, &GcPhase { gc_id: 1, name: "roots" });
    let (kind, name, scope, paused_time, longest) = ("gc", "sweep", "thread", ms(2), ms(1));
    seed.add(27, 4, &PauseBurst { kind, name, scope, count: 9, paused_time, longest, stack });
    seed.add(32, 6, &HostCall { name: "load", cpu_time: Some(ms(1)), stack });
    seed.add(40, 0, &ExecutionSample { state, weight: ms(5), stack });
    seed.add(41, 0, &AllocationSample { object_class: &Class::new("table"), weight: 64, stack });
    seed.add(10, 40, &Frame { number: 2, budget: ms(16), cpu_time: Some(ms(30)) });
    seed.thread = Thread::new("worker", 2);
    seed.add(20, 15, &Pause { kind: "compile", name: "level2", stack });
    seed.add(36, 0, &HeapUsage { heap_used: 1 << 20 });
    let (lost_type, reason) = ("jdk.ExecutionSample", "full");
    seed.add(45, 2, &DataLoss { amount: 9, total: 9, lost_events: 1, lost_type, reason });
    seed.add(50, 0, &Notice { code: "incomplete", message: "cut" });
    seed.bytes()
}

/// What HotSpot says of a collection and its safepoint.
fn collection() -> Vec<u8> {
    let (mut seed, gc_id, safepoint_id, pause) = (Seed::new(), 3, 5, Duration::from_millis(12));
    seed.add(1, 1, &SafepointBegin { safepoint_id, total_thread_count: 4, native_thread_count: 0 });
    seed.add(2, 13, &VmOperation { operation: "G1CollectFull", safepoint: true, safepoint_id });
    seed.add(2, 0, &HeapSummary { gc_id, when: "Before GC", heap_used: 9 << 20 });
    seed.add(2, 12, &GcPause { gc_id, name: "GC Pause", stack: None });
    seed.add(14, 0, &HeapSummary { gc_id, when: "After GC", heap_used: 2 << 20 });
    let (name, cause) = ("G1Full", "System.gc()");
    seed.add(2, 12, &Collection { gc_id, name, cause, sum_of_pauses: pause, longest_pause: pause });
    seed.add(15, 1, &SafepointEnd { safepoint_id });
    seed.add(16, 30, &GcConcurrentPhase { gc_id, name: "Concurrent Mark" });
    let (method, stack) = (&method("hot"), None);
    seed.add(
        20,
        3,
        &Compilation { compile_id: 1, method, compile_level: 4, succeeded: true, stack },
    );
    seed.bytes()
}

/// Two chunks of two flushes.
fn flushes() -> Vec<u8> {
    let (mut seed, stack) = (Seed::new(), Some(&stack(&["update"])));
    for gc_id in 0..4 {
        seed.add(u64::from(gc_id) * 20, 11, &GcPause { gc_id, name: "mark", stack });
        match gc_id {
            0 | 2 => seed.writer.flush().unwrap(),
            1 => seed.writer.rotate().unwrap(),
            _ => {}
        }
    }
    seed.bytes()
}

/// Every type of field and every kind of length and count, in two flushes.
pub fn every_type() -> Vec<u8> {
    let mut seed = Seed::new();
    let schema = Schema::parse(EVERY_TYPE, "events.toml").unwrap();
    schema.events().for_each(|def| seed.writer.declare(def).unwrap());
    let (stack, method, class) = (&stack(&["draw", "update"]), &method("draw"), &Class::new("ui"));
    let point = [Value::Int(-3), Value::Int(4)];
    let place = [Value::Str("é"), Value::List(&point)];
    let (route, scores) = ([Value::List(&place), Value::List(&place)], [Value::Int(1 << 40)]);
    let mut values = vec![Value::Bool(true)];
    values.extend([-8, -16, 16, -32, 32, -64].map(Value::Int));
    values.extend([Value::Float(0.5), Value::Float(1e100), Value::Int(0x263a)]);
    values.extend([Value::Utf16(Utf16(&[0x61, 0xd800])), Value::Latin1(Latin1(b"caf\xe9"))]);
    values.extend([Value::Duration(Duration::from_millis(3)), Value::Timestamp(UNIX_EPOCH)]);
    values.extend([Value::Thread(&seed.thread), Value::Stack(stack), Value::Method(method)]);
    values.extend([Value::Class(class), Value::List(&place), Value::List(&route)]);
    values.push(Value::List(&scores));
    seed.writer.write_values("game.Everything", At::instant(MS), None, &values).unwrap();
    seed.writer.flush().unwrap();
    let (stack, budget) = (Some(stack), Duration::from_millis(16));
    seed.add(2, 20, &GcPause { gc_id: 1, name: "mark", stack });
    let state = &Symbol::new("STATE_RUNNABLE");
    seed.add(25, 0, &ExecutionSample { state, weight: budget, stack });
    seed.add(0, 30, &Frame { number: 1, budget, cpu_time: None });
    seed.bytes()
}

/// Recordings, each with its seals and without.
pub fn recordings() -> Vec<Vec<u8>> {
    let both = |sealed: Vec<u8>| {
        let mut chunks = take_apart(&sealed);
        chunks.iter_mut().for_each(unseal);
        [put_together(&chunks), sealed]
    };
    let lean = [game(), collection(), flushes()].map(|bytes| {
        let mut chunks = take_apart(&bytes);
        chunks.iter_mut().for_each(|chunk| change_types(chunk, drop_prose));
        put_together(&chunks)
    });
    lean.into_iter().chain([every_type()]).flat_map(both).collect()
}

/// Labels and descriptions are most of a small recording, and most of the time to read it.
pub fn drop_prose(metadata: &mut Metadata) {
    let is_kept = |name: &str| {
        !name.starts_with("jdk.jfr.") || name.contains("Time") || name.ends_with("Unsigned")
    };
    let thin = |list: &mut Annotations| list.0.retain(|it| is_kept(&it.name));
    metadata.types.retain(|ty| is_kept(&ty.name));
    for ty in &mut metadata.types {
        thin(&mut ty.annotations);
        ty.fields.iter_mut().for_each(|field| thin(&mut field.annotations));
    }
}

/// GC logs in each of HotSpot's formats.
pub fn gc_logs() -> Vec<Vec<u8>> {
    paragraphs(include_str!("../seeds/gc.log"))
}

/// An `event.log` in each of phoneME's formats.
pub fn event_logs() -> Vec<Vec<u8>> {
    paragraphs(include_str!("../seeds/event.log"))
}

/// Each paragraph of a text.
pub fn paragraphs(text: &str) -> Vec<Vec<u8>> {
    text.split_inclusive("\n\n").map(Vec::from).collect()
}

/// An OpenJ9 trace whose buffers are appended and one whose buffer is a ring, each with a catalogue.
pub fn traces() -> Vec<Vec<u8>> {
    const RECORD: usize = 240;
    const BODY: usize = RECORD - 72;
    let words = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    let points = [("j9vm", 361), ("j9mm", 64), ("j9mm", 560), ("j9vm", 376)];
    let (mut written, mut ends) = (vec![0], Vec::new());
    for (&(component, number), ticks) in points.iter().cycle().zip(1..13) {
        let id = u32::to_be_bytes(number + 257);
        let data = b"\x07\0\0\0\0\0\0\0why\0";
        let head = words(&[ticks * 4_000_000, 4]);
        written.extend([&id[1..], &head, component.as_bytes(), data, &[28]].concat());
        ends.push(written.len());
    }
    let record = |(body, begun): (&[u8], usize)| {
        let end = ends.iter().rfind(|end| **end <= (begun + 1) * BODY).unwrap() - begun * BODY;
        let longs = [0, begun as u64, 1_000_000_000, 6000, 0x7700, 0, 0].map(u64::to_le_bytes);
        let mut record =
            [&longs.concat()[..], &words(&[72, 71 + end as u32]), &b"main\0\0\0\0"[..], body]
                .concat();
        record.resize(RECORD, 0);
        record
    };
    let records: Vec<_> = written.chunks(BODY).zip(0..).map(record).collect();
    let catalog =
        b"5.1\nj9vm.361 2 1 1 N Ask \"stop %p %s\"\nj9mm.64 0 1 1 N Go \"%zu %.*s %llx %f\"\n";
    let trace = |external: bool, records: &[Vec<u8>]| {
        let file = words(&[88, 5, 0, RECORD as u32, 0x1234_5678, 44, 0, 0, 0, 0]);
        let trace = words(&[44, 5, 0, 0, 0, 5000, 0, external.into(), 0, 8]);
        [b"UTTH", &file[..], b"UTTS", &trace, &records.concat(), catalog].concat()
    };
    vec![trace(true, &records), trace(false, &records[..1])]
}
