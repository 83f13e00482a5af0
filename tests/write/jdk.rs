//! The JDK reads what the chunk writer writes.

use crate::support::Jdk;
use std::time::Duration;
use vmrec::events::{self, *};
use vmrec::read::Reader;
use vmrec::write::{At, ChunkWriter, Class, Method, Stack, StackFrame, Symbol, Thread};

/// 2027-01-15T08:00:00Z.
const ORIGIN: i64 = 1_800_000_000_000_000_000;

fn saved(bytes: &[u8]) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::with_suffix(".jfr").unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

#[test]
#[ignore = "needs a JDK"]
fn a_recording_with_no_events_prints() {
    let file = saved(&ChunkWriter::new(Vec::new(), ORIGIN).finish().unwrap().into_inner());
    Jdk::BOTH.iter().for_each(|jdk| assert_eq!(jdk.jfr(&["print"], file.path()).trim(), ""));
}

/// Two samples whose pooled texts are all empty.
fn empty_names() -> Vec<u8> {
    let stack = Stack::new([StackFrame::new(&Method::new(&Class::new("a"), ""), 1)]);
    let (thread, state) = (Thread::new("", 1), &Symbol::new(""));
    let sample = ExecutionSample { state, weight: Duration::ZERO, stack: Some(&stack) };
    let mut writer = ChunkWriter::new(Vec::new(), ORIGIN);
    (0..2).for_each(|time| writer.write(At::instant(time).on(&thread), &sample).unwrap());
    writer.finish().unwrap().into_inner()
}

#[test]
fn a_pooled_empty_string_is_empty_and_not_null() {
    let chunk = Reader::from_bytes(empty_names()).next().unwrap().unwrap();
    let states: Vec<_> = chunk.events().map(|sample| sample.get("state").as_str()).collect();
    assert_eq!(states, [Some("".into()), Some("".into())]);
}

#[test]
#[ignore = "needs a JDK"]
fn a_pooled_empty_string_is_empty_to_the_jdk_too() {
    let file = saved(&empty_names());
    for jdk in Jdk::BOTH {
        let events = jdk.events(file.path());
        assert_eq!(events.len(), 2);
        for event in events.iter().map(|event| &event["values"]) {
            let method = &event["stackTrace"]["frames"][0]["method"];
            let texts = [&event["state"], &event["sampledThread"]["javaName"], &method["name"]];
            assert_eq!(texts, ["", "", ""], "{jdk:?}");
        }
    }
}

#[test]
#[ignore = "needs a JDK"]
fn each_chunk_has_its_own_constants_and_the_right_dates() {
    let thread = Thread::new("game \"loop\"", 9);
    let stack = Stack::new([StackFrame::new(
        &Method::new(&Class::new("lua/game.lua"), "<anonymous:3>"),
        12,
    )]);
    // Sizes on both sides of each width of the size field.
    let lengths = [0, 1, 60, 70, 80, 100, 110, 120, 16_300, 16_370, 16_400, 70_000];
    let mut writer = ChunkWriter::new(Vec::new(), ORIGIN);
    for hour in 0..3 {
        for length in lengths {
            let at = At::span(hour * 3_600_000_000_000, 300_000_000).on(&thread);
            writer
                .write(at, &GcPause { gc_id: 1, name: &"x".repeat(length), stack: Some(&stack) })
                .unwrap();
        }
        writer.rotate().unwrap();
    }
    let whole = writer.finish().unwrap().into_inner();
    let file = saved(&whole);
    let chunks: Vec<_> =
        Reader::from_bytes(whole).map(|chunk| saved(chunk.unwrap().bytes())).collect();
    for jdk in Jdk::BOTH {
        let alone: Vec<_> = chunks.iter().flat_map(|chunk| jdk.events(chunk.path())).collect();
        assert_eq!(alone, jdk.events(file.path()));
        assert_eq!(alone.len(), 3 * lengths.len());
        for (index, event) in alone.iter().map(|event| &event["values"]).enumerate() {
            let time = format!("2027-01-15T{:02}:00", 8 + index / lengths.len());
            assert!(
                event["startTime"].as_str().unwrap().starts_with(&time),
                "{}",
                event["startTime"]
            );
            assert_eq!(event["duration"], "PT0.3S");
            assert_eq!(event["name"].as_str().unwrap().len(), lengths[index % lengths.len()]);
            assert_eq!(event["eventThread"]["javaName"], "game \"loop\"");
            assert_eq!(event["stackTrace"]["frames"][0]["method"]["name"], "<anonymous:3>");
        }
        assert!(jdk.jfr(&["print"], file.path()).contains("lua.game.lua.<anonymous:3>() line: 12"));
        assert!(jdk.jfr(&["print", "--xml"], file.path()).contains("anonymous:3"));
    }
}

#[test]
#[ignore = "needs a JDK"]
fn the_views_of_jdk_25_show_the_built_in_events() {
    let (thread, class) = (Thread::new("main", 1), Class::new("game.lua"));
    let method = Method::new(&class, "spawn");
    let stack = Stack::new([StackFrame::new(&method, 3)]);
    let (at, stack, pause) =
        (At::span(1_000_000, 7_000_000).on(&thread), Some(&stack), Duration::from_millis(7));
    let mut writer = ChunkWriter::new(Vec::new(), ORIGIN);
    writer.declare_all(events::all()).unwrap();
    macro_rules! write_all {
        ($($event:expr,)*) => { $(writer.write(at, &$event).unwrap();)* };
    }
    write_all! {
        Collection { gc_id: 1, name: "Lua", cause: "debt", sum_of_pauses: pause, longest_pause: pause },
        OldCollection { gc_id: 1 },
        HeapSummary { gc_id: 1, when: "Before GC", heap_used: 3 << 20 },
        HeapSummary { gc_id: 1, when: "After GC", heap_used: 1 << 20 },
        GcPause { gc_id: 1, name: "sweep", stack },
        GcPhase { gc_id: 1, name: "finalizers" },
        Compilation { compile_id: 1, method: &method, compile_level: 0, succeeded: true, stack },
        SafepointBegin { safepoint_id: 1, total_thread_count: 77, native_thread_count: 0 },
        SafepointSynchronization { safepoint_id: 1 },
        SafepointEnd { safepoint_id: 1 },
        VmOperation { operation: "Deoptimize", safepoint: true, safepoint_id: 1 },
        ExecutionSample { state: &Symbol::new("STATE_RUNNABLE"), weight: pause, stack },
        AllocationSample { object_class: &class, weight: 64, stack },
    }
    let file = saved(&writer.finish().unwrap().into_inner());
    for (view, shown) in [
        ("gc", "3.0 MB"),
        ("gc-pauses", "Total Pause Time: 7.00 ms"),
        ("gc-pause-phases", "finalizers"),
        ("longest-compilations", "spawn"),
        ("safepoints", "77"),
        ("vm-operations", "Deoptimize"),
        ("hot-methods", "game.lua.spawn"),
        ("allocation-by-site", "game.lua.spawn"),
    ] {
        let printed = Jdk(25).jfr(&["view", "--width", "160", view], file.path());
        assert!(printed.contains(shown), "{view}:\n{printed}");
    }
}
