//! Values, pools, clocks and runs, through the library.

use crate::made::{Foreign, MS, ORIGIN, numbered, sealed, utf8, varints};
use serde::Deserialize;
use std::time::{Duration, SystemTime};
use vmrec::events::GcPause;
use vmrec::read::{Error, ErrorKind, FieldHandle, Reader, Scan, Value};
use vmrec::write::{At, ChunkWriter, Class, Method, Stack, StackFrame};

#[test]
fn integers_are_cut_to_their_width() {
    let ty = "!E: boolean z, byte b, byte ub @Unsigned, short s, char c, int i, int wide, \
        int ui @Unsigned, long l, long ul @Unsigned, float f, double d";
    let numbers = varints(&[0xffff, 0x65e5, 0xffff_ffff, !0, !0, !0, !0]);
    let body = [&[2, 0xff, 0xff][..], &numbers, &1.5f32.to_be_bytes(), &(-0.25f64).to_be_bytes()];
    let chunk = Foreign::new(2, &[ty]).event("E", 0, &body.concat()).chunk();
    let event = chunk.events().next().unwrap();
    let shown: Vec<_> = event.fields().skip(1).map(|(_, value)| format!("{value:?}")).collect();
    let expected = "Bool(true) Int(-1) Unsigned(255) Int(-1) Char(26085) Int(-1) Int(-1) \
        Unsigned(4294967295) Int(-1) Unsigned(18446744073709551615) Float(1.5) Double(-0.25)";
    assert_eq!(shown.join(" "), expected);
    for (field, value) in event.fields() {
        assert_eq!(format!("{:?}", event.get(&field.name)), format!("{value:?}"));
    }
}

#[test]
fn each_chunk_has_its_own_clock() {
    let ty = "!E: long duration @Timespan=TICKS, long wait @Timespan=MILLISECONDS, long none @Timespan=SECONDS";
    let mut bytes = Vec::new();
    for (rate, start_ticks) in [(2_000_000_000, 4000), (1_000_000, 7)] {
        let mut chunk = Foreign::new(2, &[ty]).event("E", 6, &varints(&[1000, 3, 1 << 63]));
        (chunk.header.ticks_per_second, chunk.header.start_ticks) = (rate, start_ticks);
        bytes.extend(chunk.bytes());
    }
    let seen = Reader::from_bytes(bytes).map(|chunk| {
        let chunk = chunk.unwrap();
        let event = chunk.events().next().unwrap();
        assert_eq!(event.get("wait").as_duration(), Some(Duration::from_millis(3)));
        assert_eq!(event.get("none").as_duration_ns(), None);
        (event.start_ns() - ORIGIN, event.duration_ns())
    });
    assert_eq!(seen.collect::<Vec<_>>(), [(-1997, 500), (-1000, 1_000_000)]);
}

#[test]
fn the_start_time_need_not_come_first() {
    let ty = "!E: int n, long startTime @Timestamp=TICKS, long duration @Timespan=TICKS";
    let chunk = Foreign::new(2, &[ty]).event("E", 1, &[20, 3]).chunk();
    assert_eq!(chunk.events().next().unwrap().time(), ORIGIN + 20..ORIGIN + 23);
}

#[test]
fn a_scan_gives_the_same_in_any_order() {
    let types = [
        "Pair: int a, String b",
        "!E: int n, long startTime @Timestamp=TICKS, *Pair eventThread, String s, Pair p, int[] last",
    ];
    let body = [varints(&[300, 7]), utf8("text"), vec![4], utf8("b"), vec![2, 5, 6]].concat();
    let chunk = Foreign::new(2, &types).event("E", 1, &body).chunk();
    let event = chunk.events().next().unwrap();
    let [n, s, p, last, absent] =
        ["n", "s", "p", "last", "absent"].map(|name| FieldHandle::new(event.ty(), name));
    let check = |scan: &mut Scan, step| match step {
        0 => assert_eq!(scan.at(n).as_i64(), Some(1)),
        1 => assert_eq!(scan.time(), ORIGIN + 300..ORIGIN + 300),
        2 => assert_eq!((scan.thread_key(), scan.stack_key()), (Some(7), None)),
        3 => assert_eq!(scan.at(s).as_str().unwrap(), "text"),
        4 => assert_eq!(scan.bytes_at(s), utf8("text")),
        5 => assert_eq!(scan.at(p).get("a").as_i64(), Some(4)),
        6 => assert_eq!(scan.at(last).as_array().unwrap().len(), 2),
        _ => assert!(scan.at(absent).is_null() && scan.bytes_at(absent).is_empty()),
    };
    for order in 0..8 * 8 * 8 {
        let mut scan = event.scan();
        [order / 64, order / 8 % 8, order % 8].into_iter().for_each(|step| check(&mut scan, step));
    }
}

#[test]
fn methods_and_lines_are_found_in_frames_of_any_shape() {
    let usual = ("*Method method, int lineNumber, int other", [900, 12, 1, 5, u64::MAX, 2]);
    let unusual = ("int other, int lineNumber, *Method method", [1, 12, 900, 2, u64::MAX, 5]);
    for (fields, numbers) in [usual, unusual] {
        let frame = format!("Frame: {fields}");
        let types = ["Method: int n", &frame, "Trace: Frame[] frames", "!E: Trace stackTrace"];
        let body = [vec![2], varints(&numbers)].concat();
        let chunk = Foreign::new(2, &types).event("E", 0, &body).chunk();
        let mut seen = Vec::new();
        let stack = chunk.events().next().unwrap().stack().unwrap();
        stack.each_method_and_line(|method, line| seen.push((method, line)));
        assert_eq!(seen, [(Some(900), Some(12)), (Some(5), None)]);
    }
}

#[test]
fn pools_may_be_split_empty_repeated_or_missing() {
    let mut chunk = Foreign::new(2, &["=Symbol: String s", "!E: *Symbol name"])
        .pool("Symbol", &[(0, utf8("zero")), (1, utf8("older"))])
        .pool("Symbol", &[])
        .pool("java.lang.String", &[(9, utf8("pooled"))])
        .pool("Symbol", &[(1, utf8("newer")), (1 << 32 | 1, utf8("high")), (!0, varints(&[2, 9]))]);
    for key in [0, 1, 1 << 32 | 1, !0, 5] {
        chunk = chunk.event("E", 0, &varints(&[key]));
    }
    let mut reader = Reader::from_bytes(chunk.bytes());
    let chunk = reader.next().unwrap().unwrap();
    let names = chunk.events().map(|event| event.get("name").as_str().unwrap_or("null".into()));
    assert_eq!(names.collect::<Vec<_>>(), ["zero", "older", "high", "pooled", "null"]);
    assert_eq!(reader.report().findings, []);
}

#[test]
fn a_pooled_empty_string_is_not_null() {
    let strings = [(1, vec![1]), (2, utf8("")), (3, vec![4, 0]), (4, vec![5, 0]), (5, vec![0])];
    let made = Foreign::new(2, &["!E: String s"]).pool("java.lang.String", &strings);
    let chunk = (1..=5).fold(made, |made, key| made.event("E", 0, &[2, key])).chunk();
    let lengths = chunk.events().map(|event| event.get("s").as_str().map(|text| text.len()));
    assert_eq!(Vec::from_iter(lengths), [Some(0), Some(0), Some(0), Some(0), None]);
}

#[test]
fn joined_recordings_keep_their_own_types_and_pools() {
    let made = |event: &str, name| {
        let made = Foreign::new(2, &["=Symbol: String s", &format!("!{event}: *Symbol name")]);
        made.pool("Symbol", &[(1, utf8(name))]).event(event, 0, &[1]).bytes()
    };
    let joined = [made("A", "one"), made("B", "two"), made("A", "three")].concat();
    let seen = Reader::from_bytes(joined).map(|chunk| {
        let chunk = chunk.unwrap();
        let event = chunk.events().next().unwrap();
        format!("{} {}", event.name(), event.get("name").as_str().unwrap())
    });
    assert_eq!(Vec::from_iter(seen), ["A one", "B two", "A three"]);
}

#[test]
fn raw_bytes_and_references_are_exposed() {
    let made = Foreign::new(2, &["Node: String name, *Node[] next", "!E: int n, *Node node"]);
    let entry = varints(&[2, 300, 2, 1, 200]);
    let made = made.pool("Node", &[(200, entry.clone())]).event("E", 1, &varints(&[5, 200]));
    let (chunk, node, string) = (made.chunk(), made.id("Node"), made.id("java.lang.String"));
    let event = chunk.events().next().unwrap();
    assert_eq!(event.record(), &made.bytes()[event.offset() as usize..]);

    let mut found = Vec::new();
    assert!(event.references(|it| found.push((it.type_id, it.key, it.bytes))));
    let entries: Vec<_> = chunk.pools().flat_map(|pool| pool.entries()).collect();
    assert_eq!((entries.len(), entries[0].key(), entries[0].bytes()), (1, 200, &entry[..]));
    entries[0].references(|it| found.push((it.type_id, it.key, it.bytes)));
    assert_eq!(found, [(node, 200, 2..4), (string, 300, 1..3), (node, 1, 4..5), (node, 200, 5..7)]);
}

#[test]
fn a_handle_fits_only_its_type() {
    let made = Foreign::new(2, &["!A: int x, int y", "!B: int y, int x"]);
    let chunk = made.event("A", 0, &[1, 2]).event("B", 0, &[3, 4]).chunk();
    let y = FieldHandle::new(chunk.metadata().type_named("A").unwrap(), "y");
    assert_eq!(chunk.events().map(|it| it.at(y).as_i64()).collect::<Vec<_>>(), [Some(2), None]);
    assert_eq!(chunk.events_of(|ty| ty.name == "B").map(|it| it.name()).collect::<Vec<_>>(), ["B"]);
}

#[test]
fn stacks_resolve() {
    let class = Class::new("game.lua");
    let frame = |(name, line)| StackFrame::new(&Method::new(&class, name), line);
    let stack = Stack::truncated([("inner", 12), ("outer", 3)].map(frame));
    let mut writer = ChunkWriter::new(Vec::new(), ORIGIN);
    writer.write(At::span(0, MS), &GcPause { gc_id: 1, name: "", stack: Some(&stack) }).unwrap();
    let chunk = Reader::from_bytes(writer.finish().unwrap().into_inner()).next().unwrap().unwrap();
    let event = chunk.events().next().unwrap();
    let stack = event.stack().unwrap();
    let frames = stack.frames().map(|frame| {
        let method = frame.method().unwrap();
        assert_eq!(frame.method_key(), method.key());
        let class = method.class().unwrap().name().unwrap();
        format!("{class} {} {}", method.name().unwrap(), frame.line().unwrap())
    });
    assert_eq!(frames.collect::<Vec<_>>(), ["game.lua inner 12", "game.lua outer 3"]);
    assert!(stack.truncated() && stack.key() == event.stack_key() && event.thread().is_none());
}

#[test]
fn events_deserialize() {
    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(rename_all = "lowercase")]
    enum Phase {
        Mark,
    }
    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Thread<'a> {
        java_name: &'a str,
    }
    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Pause<'a> {
        start_time: SystemTime,
        duration: i64,
        name: Phase,
        #[serde(borrow)]
        event_thread: Option<Thread<'a>>,
    }
    #[derive(Debug, Deserialize)]
    struct Wrong {
        #[serde(rename = "name")]
        _name: u8,
    }
    let chunk = Reader::from_bytes(sealed(1)).next().unwrap().unwrap();
    let event = chunk.events().nth(1).unwrap();
    let start_time = SystemTime::UNIX_EPOCH + Duration::from_nanos(ORIGIN as u64 + 10 * MS);
    let event_thread = Some(Thread { java_name: "main" });
    let expected = Pause { start_time, duration: 2_000_000, name: Phase::Mark, event_thread };
    assert_eq!(event.deserialize::<Pause>().unwrap(), expected);
    let error = event.deserialize::<Wrong>().unwrap_err();
    assert_eq!((error.kind, error.offset), (ErrorKind::Mismatch, Some(event.offset())));
    assert!(error.message.starts_with("jdk.GCPhasePause: `name`: invalid type"), "{error}");
}

#[test]
fn chunks_mapped_in_parallel_arrive_in_order() {
    let mut seen = Vec::new();
    let first = |chunk: vmrec::read::Chunk| chunk.events().next().unwrap().get("gcId").as_u64();
    let mut reader = Reader::from_bytes(sealed(40)).with_threads(3);
    let keep = |number| {
        seen.extend(number);
        Ok::<_, Error>(())
    };
    reader.map_chunks(first, keep).unwrap();
    assert_eq!(seen, (0..120).step_by(3).collect::<Vec<_>>());
}

#[test]
fn runs_are_told_apart_by_their_clocks() {
    let second = 1_000_000_000;
    // Two processes that run side by side, then one whose tick counter starts again.
    let starts = [
        (0, 0),
        (second / 3, 50),
        (second, second),
        (second / 3 + second, second + 50),
        (2 * second, 0),
    ];
    let bytes = starts.map(|(start, ticks)| {
        let mut chunk = numbered(2, 0..1);
        (chunk.header.start_unix_ns, chunk.header.start_ticks) = (ORIGIN + start, ticks);
        chunk.bytes()
    });
    let bytes = [bytes.concat(), sealed(2), sealed(1)].concat();
    let runs: Vec<_> = Reader::from_bytes(bytes).map(|chunk| chunk.unwrap().run()).collect();
    let first_of_run = runs.iter().map(|run| runs.iter().position(|it| it == run).unwrap());
    assert_eq!(first_of_run.collect::<Vec<_>>(), [0, 1, 0, 1, 4, 5, 5, 7]);
}

#[test]
fn a_field_that_overruns_its_event_is_null_and_reported() {
    let made = Foreign::new(2, &["!E: int a, String b, int c"]).event("E", 0, &[1, 3, 9]);
    let mut reader = Reader::from_bytes(made.event("E", 0, &[2, 1, 3, 0, 0, 0]).bytes());
    let chunk = reader.next().unwrap().unwrap();
    let event = chunk.events().next().unwrap();
    let values: Vec<_> = event.fields().skip(1).map(|(_, value)| value).collect();
    assert!(matches!(values[..], [Value::Int(1), Value::Null, Value::Null]), "{values:?}");
    assert!(reader.report().findings[0].message.contains("does not fit its type"));
}
