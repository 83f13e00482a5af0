//! Traces, read with Perfetto's own definitions.

use crate::made::{self, FRAMES, MS, ORIGIN};
use crate::support::{self, corpus};
use crate::{export, python};
use serde_json::{Value, json};
use std::path::Path;
use vmrec::events::HostCall;
use vmrec::write::{At, Thread};

fn trace_of(input: &Path) -> Value {
    let directory = tempfile::tempdir().unwrap();
    export(directory.path(), "--to perfetto -o trace").arg(input).assert().success();
    support::json(python("tests/export/read_trace.py").arg(directory.path().join("trace")))
}

#[test]
#[ignore = "needs Python with Perfetto"]
fn spans_nest_on_their_thread_even_across_chunks() {
    let trace = trace_of(&made::directory(made::game).path().join("run.jfr"));
    assert_eq!(trace["labels"][0][0], "build=1.2");
    let (slices, counters) =
        (trace["slices"].as_array().unwrap(), trace["counters"].as_array().unwrap());
    assert_eq!([slices.len(), counters.len()], [4 * FRAMES as usize, FRAMES as usize]);
    for ((slices, counter), number) in slices.chunks(4).zip(counters).zip(1u64..) {
        let start = ORIGIN as u64 + number * 20 * MS;
        let (frame, length) = if number % 10 == 0 { ("Late frame", 18) } else { ("Frame", 10) };
        let expected = json!([
            {"track": ["main"], "start": start, "duration": length * MS, "inside": [], "category": "frame",
             "name": frame, "number": number, "budget_ns": 16 * MS, "cpu_ns": 9 * MS},
            {"track": ["main"], "start": start, "duration": 5 * MS, "inside": [frame], "category": "host",
             "name": "load", "function": "spawn (game.lua)"},
            {"track": ["main"], "start": start, "duration": 3 * MS, "inside": [frame, "load"], "category": "gc",
             "name": "mark", "function": "spawn (game.lua)"},
            {"track": ["main"], "start": start, "duration": MS, "inside": [frame, "load", "mark"],
             "category": "gc", "name": "roots"},
        ]);
        assert_eq!(json!(slices), expected);
        assert_eq!(
            *counter,
            json!({"track": ["Heap used"], "start": start + 5 * MS, "value": number * 1000})
        );
    }
}

#[test]
#[ignore = "needs Python with Perfetto"]
fn spans_keep_their_lengths_however_they_overlap_and_whenever_they_come() {
    let times: Vec<[u64; 2]> =
        (0..3000u64).map(|at| [at * 7919 % 1009, at * 104_729 % 23]).collect();
    let directory = made::directory(|out| {
        let threads = [Thread::new("twin", 1), Thread::new("twin", 1)];
        out.set_chunk_size(3000);
        times.iter().enumerate().try_for_each(|(at, &[start, length])| {
            let call = HostCall { name: &at.to_string(), cpu_time: None, stack: None };
            out.write(At::span(start, length).on(&threads[at % 2]), &call)
        })
    });
    let mut read = vec![[u64::MAX; 2]; times.len()];
    for slice in trace_of(&directory.path().join("run.jfr"))["slices"].as_array().unwrap() {
        let [start, length] = ["start", "duration"].map(|key| slice[key].as_u64().unwrap());
        read[slice["name"].as_str().unwrap().parse::<usize>().unwrap()] =
            [start - ORIGIN as u64, length];
    }
    assert_eq!(read, times);
}

#[test]
#[ignore = "needs Python with Perfetto"]
fn a_safepoint_in_two_chunks_is_one_slice_around_its_collection() {
    let trace = trace_of(&made::directory(made::safepoints).path().join("run.jfr"));
    let shown = |slice: &Value| json!([slice["name"], slice["duration"], slice["inside"]]);
    let slices: Vec<_> = trace["slices"].as_array().unwrap().iter().map(shown).collect();
    let each = [json!(["Collect", 5 * MS, []]), json!(["young", MS, ["Collect"]])];
    assert_eq!(slices, vec![each; made::SAFEPOINTS as usize].concat());
}

#[test]
#[ignore = "needs Python with Perfetto"]
fn no_slice_lies_deeper_than_perfetto_goes() {
    let (call, main) =
        (HostCall { name: "f", cpu_time: None, stack: None }, Thread::new("main", 1));
    let directory = made::directory(|out| {
        (0..600).try_for_each(|at| out.write(At::span(at, 2000 - 2 * at).on(&main), &call))
    });
    let trace = trace_of(&directory.path().join("run.jfr"));
    let slices = trace["slices"].as_array().unwrap();
    let deepest = slices.iter().map(|slice| slice["inside"].as_array().unwrap().len() + 1).max();
    assert_eq!((slices.len(), deepest), (600, Some(512)));
}

#[test]
#[ignore = "needs Python with Perfetto, a JDK and the corpus"]
fn a_trace_of_hotspot_has_the_collectors_work_as_the_jdk_prints_it() {
    let file = corpus("jfr/hotspot/jdk25-g1.jfr");
    let (trace, events) = (trace_of(&file), crate::jdk_events(&file));
    let of_type = |prefix| {
        events.iter().filter(move |event| event["type"].as_str().unwrap().starts_with(prefix))
    };
    let nanos = |event: &Value| {
        let duration: jiff::SignedDuration =
            event["values"]["duration"].as_str().unwrap().parse().unwrap();
        duration.as_nanos() as i64
    };
    let is_phase = |event: &&Value| !event["type"].as_str().unwrap().contains("ConcurrentLevel");
    let printed: Vec<_> = of_type("jdk.GCPhasePause")
        .chain(of_type("jdk.GCPhaseConcurrent"))
        .filter(is_phase)
        .map(nanos)
        .collect();
    let slices =
        trace["slices"].as_array().unwrap().iter().filter(|slice| slice["category"] == "gc");
    let lengths: Vec<_> = slices.map(|slice| slice["duration"].as_i64().unwrap()).collect();
    assert!(!printed.is_empty());
    assert_eq!((lengths.len(), lengths.iter().sum::<i64>()), (printed.len(), printed.iter().sum()));
    assert_eq!(trace["counters"].as_array().unwrap().len(), of_type("jdk.GCHeapSummary").count());
}
