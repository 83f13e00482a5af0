//! Recordings whose contents are known by arithmetic.

use std::path::Path;
use std::time::Duration;
use tempfile::TempDir;
use vmrec::events::*;
use vmrec::schema::{EventDef, FieldDef, FieldType, Scope, StructDef};
use vmrec::write::*;

pub const ORIGIN: i64 = 1_800_000_000_000_000_000;
pub const MS: u64 = 1_000_000;
pub const FRAMES: u64 = 40;
pub const SAFEPOINTS: u64 = 11;

pub type Writer = ChunkWriter<StreamSink<Vec<u8>>>;

pub fn record(path: &Path, fill: impl FnOnce(&mut Writer) -> std::io::Result<()>) {
    let mut writer = ChunkWriter::new(Vec::new(), ORIGIN);
    fill(&mut writer).unwrap();
    std::fs::write(path, writer.finish().unwrap().into_inner()).unwrap();
}

/// A directory with this recording in it as `run.jfr`.
pub fn directory(fill: impl FnOnce(&mut Writer) -> std::io::Result<()>) -> TempDir {
    let directory = TempDir::new().unwrap();
    record(&directory.path().join("run.jfr"), fill);
    directory
}

/// Functions of `game.lua`, innermost first, at lines 10, 20 and so on.
pub fn stack(functions: &[&str]) -> Stack {
    let module = Class::new("game.lua");
    let frame = |(name, at): (&&str, u32)| StackFrame::new(&Method::new(&module, name), at * 10);
    Stack::new(functions.iter().zip(1..).map(frame))
}

/// A frame every 20 ms, of 10 ms, or 18 ms for each tenth. Each starts with a host call of 5 ms,
/// which starts with a pause of 3 ms, which starts with a phase of 1 ms. Then come 4 ms of `think`.
/// Every seventh is in the chunk after its contents.
pub fn game(out: &mut Writer) -> std::io::Result<()> {
    out.label("build", "1.2");
    out.set_scope::<GcPause>(Scope::Thread)?;
    let (main, state) = (Thread::new("main", 7), Symbol::new("STATE_RUNNABLE"));
    let (spawn, think) = (stack(&["spawn", "update"]), stack(&["think", "update"]));
    let (millis, class) = (Duration::from_millis, Class::new("table"));
    for number in 1..=FRAMES {
        let at = |offset, length| At::span((number * 20 + offset) * MS, length * MS).on(&main);
        out.write(at(0, 1), &GcPhase { gc_id: 1, name: "roots" })?;
        out.write(at(0, 3), &GcPause { gc_id: 1, name: "mark", stack: Some(&spawn) })?;
        out.write(at(0, 5), &HostCall { name: "load", cpu_time: None, stack: Some(&spawn) })?;
        out.write(at(5, 0), &HeapUsage { heap_used: number * 1000 })?;
        out.write(
            at(5, 0),
            &AllocationSample { object_class: &class, weight: 512, stack: Some(&spawn) },
        )?;
        out.write(
            at(9, 0),
            &ExecutionSample { state: &state, weight: millis(4), stack: Some(&think) },
        )?;
        if number % 7 == 0 {
            out.rotate()?;
        }
        let length = if number % 10 == 0 { 18 } else { 10 };
        out.write(at(0, length), &Frame { number, budget: millis(16), cpu_time: Some(millis(9)) })?;
    }
    Ok(())
}

/// Safepoints of 5 ms, one every 10 ms from 10 ms on, each with a collection inside. New chunks start
/// after none, one and two of their three events in turn.
pub fn safepoints(out: &mut Writer) -> std::io::Result<()> {
    let vm = Thread::new("VM Thread", 9);
    for safepoint_id in 1..=SAFEPOINTS {
        let at = |offset, length| At::span((safepoint_id * 10 + offset) * MS, length * MS).on(&vm);
        let rotate_after = |out: &mut Writer, events| match safepoint_id % 4 == events {
            true => out.rotate(),
            false => Ok(()),
        };
        rotate_after(out, 0)?;
        let begin = SafepointBegin { safepoint_id, total_thread_count: 1, native_thread_count: 0 };
        out.write(at(0, 1), &begin)?;
        rotate_after(out, 1)?;
        out.write(at(2, 1), &GcPause { gc_id: 1, name: "young", stack: None })?;
        out.write(at(1, 3), &VmOperation { operation: "Collect", safepoint: true, safepoint_id })?;
        rotate_after(out, 2)?;
        out.write(at(4, 1), &SafepointEnd { safepoint_id })?;
    }
    Ok(())
}

/// A field of each kind, in `app.Mixed`.
pub fn mixed(out: &mut Writer) -> std::io::Result<()> {
    let field = FieldDef::new;
    let point = StructDef::new("app.Point")
        .field(field("x", FieldType::I32))
        .field(field("y", FieldType::F32));
    let fields = [
        field("flag", FieldType::Bool),
        field("below", FieldType::I64),
        field("huge", FieldType::U64),
        field("absent", FieldType::I32).optional(),
        field("ratio", FieldType::F64),
        field("wait", FieldType::Duration),
        field("due", FieldType::Timestamp),
        field("at", point.into()),
        field("list", FieldType::I32).array(),
        field("Source", FieldType::String),
        field("thread", FieldType::Thread),
    ];
    out.declare(&fields.into_iter().fold(EventDef::new("app.Mixed").timed(), EventDef::field))?;
    let (main, other) = (Thread::new("main", 7), Thread::new("other", 8));
    let values = [
        true.into(),
        (-5i64).into(),
        u64::MAX.into(),
        Value::Null,
        0.25.into(),
        Duration::from_micros(3).into(),
        (std::time::UNIX_EPOCH + Duration::from_millis(1500)).into(),
        Value::List(&[1.into(), 0.5.into()]),
        Value::List(&[1.into(), 2.into()]),
        "größe".into(),
        (&other).into(),
    ];
    out.write_values("app.Mixed", At::span(1234, 5).on(&main), None, &values)
}

/// One host of a fleet: pauses that nest, overlap and come in bursts, on the world and two threads.
pub fn host(out: &mut Writer, seed: u64) -> std::io::Result<()> {
    out.label("build", &format!("1.{}", seed % 3));
    out.label("host", &format!("host-{seed}"));
    out.set_chunk_size(4000);
    let mut state = seed;
    let mut random = |below: u64| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) % below
    };
    let (threads, mut now) = ([Thread::new("a", 1), Thread::new("b", 2)], 0);
    for _ in 0..400 {
        now += random(8 * MS);
        let length = 1000 + random((1 + seed % 3) * 3 * MS);
        let at = At::span(now, length).on(&threads[random(2) as usize]);
        match random(3) {
            0 => out.write(at, &GcPause { gc_id: 1, name: "young", stack: None })?,
            1 => out.write(at, &Pause { kind: "deopt", name: "", stack: None })?,
            _ => {
                let [paused_time, longest] = [length / 2, length / 7].map(Duration::from_nanos);
                let (kind, name, scope, count) = ("gc", "step", "thread", 4 + random(5) as u32);
                out.write(
                    at,
                    &PauseBurst { kind, name, scope, count, paused_time, longest, stack: None },
                )?;
            }
        }
    }
    Ok(())
}
