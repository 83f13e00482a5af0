use crate::common::*;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, SystemTime};
use vmrec::events::{Frame, GcPause, Notice, Shutdown};
use vmrec::read::Verdict;
use vmrec::record::{self, Error, EventSettings, Settings};
use vmrec::schema::{EventDef, FieldDef, FieldType};
use vmrec::write::{Class, Event, EventType, Fields, Method, Stack, StackFrame};

#[test]
fn a_span_records_its_times_thread_and_final_fields() {
    let (place, clock) = (Place::new(), FakeClock::default());
    clock.advance_us(987_654_321);
    let unix_ns = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos() as i64;
    let (before, recorder, after) =
        (unix_ns(), clock.drives(place.file()).start().unwrap(), unix_ns());
    let writer = recorder.writer();
    clock.advance_us(5000);
    let mut pause = writer.span(GcPause { gc_id: 1, name: "mark", stack: None });
    clock.advance_us(7000);
    pause.name = "sweep";
    drop(pause);
    writer.span(GcPause::default()).discard();
    recorder.finish().unwrap();

    let pauses = each(&place.run(), "jdk.GCPhasePause", |event| {
        assert!((before..after).contains(&(event.start_ns() - 5_000_000)));
        assert_eq!(event.thread().unwrap().name().as_deref(), thread::current().name());
        (event.duration_ns(), event.get("name").as_str().unwrap().into_owned())
    });
    assert_eq!(pauses, [(7_000_000, "sweep".to_owned())]);
    assert_eq!(verdict(&place.run()), Verdict::Intact);
}

#[test]
fn the_last_events_of_idle_and_exited_threads_arrive_unasked() {
    let place = Place::new();
    let recorder = place.file().flush_interval(Duration::from_millis(5)).start().unwrap();
    let (release, parked) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let handle = recorder.handle();
        scope.spawn(move || (handle.emit(&number(1)), parked.recv()));
        scope.spawn(|| recorder.emit(&number(2)));
        eventually(|| numbered(&place.run()).iter().sum::<u64>() == 3);
        drop(release);
    });
    recorder.emit(&number(4));
    drop(recorder);
    assert_eq!(numbered(&place.run()).iter().sum::<u64>(), 7);
}

#[test]
fn every_chunk_resolves_its_own_stacks_and_threads() {
    let place = Place::new();
    let recorder =
        place.file().ring_size(8 << 10).chunk_size(16 << 10).wait_when_full(true).start().unwrap();
    let class = Class::new("game.lua");
    let stacks: Vec<_> = (0..50)
        .map(|n| Stack::new([StackFrame::new(&Method::new(&class, &format!("f{n}")), n)]))
        .collect();
    // Short-lived threads, so that rings change hands.
    for wave in 0..10 {
        thread::scope(|scope| {
            for name in [format!("a{wave}"), format!("b{wave}")] {
                let emit = || {
                    let thread = thread::current();
                    for gc_id in 0..3000 {
                        recorder.emit(&GcPause {
                            gc_id,
                            name: thread.name().unwrap(),
                            stack: stacks.get(gc_id as usize % 50),
                        });
                    }
                };
                thread::Builder::new().name(name).spawn_scoped(scope, emit).unwrap();
            }
        });
    }
    assert_eq!(recorder.finish().unwrap().lost_events, 0);

    let chunks = each(&place.run(), "jdk.GCPhasePause", |event| {
        let method = event.stack().unwrap().frames().next().unwrap().method().unwrap();
        assert_eq!(
            method.name().unwrap(),
            format!("f{}", event.get("gcId").as_u64().unwrap() % 50)
        );
        assert_eq!(method.class().unwrap().name().unwrap(), "game.lua");
        assert_eq!(event.thread().unwrap().name(), event.get("name").as_str());
        event.chunk().offset()
    });
    assert_eq!(chunks.len(), 60_000);
    assert!(chunks.chunk_by(u64::eq).count() > 50);
}

#[test]
fn types_switch_off_and_on_in_one_recorder_only() {
    let (place, other) = (Place::new(), Place::new());
    let recorders = [place.file().start().unwrap(), other.file().start().unwrap()];
    for (value, enabled) in [(1, true), (2, false), (3, true)] {
        recorders[0].set("HeapUsage", EventSettings::new().enabled(enabled)).unwrap();
        assert_eq!(recorders[0].writer().is_enabled::<vmrec::events::HeapUsage>(), enabled);
        recorders.iter().for_each(|recorder| recorder.emit(&number(value)));
    }
    drop(recorders);
    assert_eq!((numbered(&place.run()), numbered(&other.run())), (vec![1, 3], vec![1, 2, 3]));
}

#[test]
fn types_can_be_declared_while_recording() {
    let place = Place::new();
    let (recorder, other) = (place.file().start().unwrap(), Settings::new().start().unwrap());
    // Enough that ids take two bytes.
    for level in 0..150 {
        let def = EventDef::new(format!("guest.Level{level}"))
            .field(FieldDef::new("score", FieldType::I64));
        let ty = recorder.declare(&def).unwrap();
        recorder.writer().emit_values(&ty, None, None, &[level.into()]).unwrap();
        assert!(recorder.writer().emit_values(&ty, None, None, &["high".into()]).is_err());
        assert!(other.writer().emit_values(&ty, None, None, &[level.into()]).is_err());
    }
    assert!(recorder.declare(&EventDef::new("guest.Level0")).is_err());
    recorder.finish().unwrap();
    assert_eq!(numbers(&place.run(), "guest.Level149", "score"), [149]);
}

#[test]
fn a_type_that_is_refused_is_an_error_at_the_end_and_a_notice_in_the_file() {
    struct Clashing;
    impl Event for Clashing {
        const TYPE: &'static EventType = {
            static TYPE: EventType = EventType::new(|| EventDef::new("vmrec.Frame"));
            &TYPE
        };
        const TIMED: bool = false;
        const HAS_STACK: bool = false;
        fn fields(&self) -> impl Fields {}
    }
    let place = Place::new();
    let recorder = place.file().start().unwrap();
    recorder.emit(&Clashing);
    recorder.emit(&Frame::default());
    assert!(matches!(recorder.finish(), Err(Error::Type(_))));
    assert_eq!(texts(&place.run(), "vmrec.Notice", "code"), ["incomplete"]);
    assert_eq!(numbers(&place.run(), "vmrec.Frame", "number"), [0]);
}

#[test]
fn the_shorthand_reaches_the_global_recorder_while_it_runs() {
    let place = Place::new();
    let recorder = place.file().start().unwrap();
    record::emit(&Shutdown { reason: "before" });
    recorder.set_global();
    thread::spawn(|| record::emit(&Shutdown { reason: "during" })).join().unwrap();
    let writer = recorder.writer();
    recorder.finish().unwrap();
    assert!(record::writer().is_none());
    writer.emit(&Notice::default());
    assert_eq!(texts(&place.run(), "jdk.Shutdown", "reason"), ["during"]);
}

#[test]
fn times_and_names_hold_when_chunks_end_inside_a_span() {
    let (place, clock) = (Place::new(), FakeClock::default());
    clock.advance_us(123_456_789);
    let recorder = clock.drives(place.file()).chunk_size(1).start().unwrap();
    let stack = Stack::new([StackFrame::new(&Method::new(&Class::new("game.lua"), "update"), 1)]);
    let (writer, pause) = (recorder.writer(), GcPause { gc_id: 1, name: "", stack: Some(&stack) });
    let outer = writer.span(pause);
    for _ in 0..3 {
        clock.advance_us(1_000_000);
        writer.emit(&pause);
        recorder.flush().unwrap();
    }
    drop(outer);
    recorder.finish().unwrap();
    let origin = vmrec::input::open(place.run()).unwrap().start_ns().unwrap();
    let mut chunks = Vec::new();
    let seconds = each(&place.run(), "jdk.GCPhasePause", |pause| {
        assert_eq!(
            pause.stack().unwrap().frames().next().unwrap().method().unwrap().name().unwrap(),
            "update"
        );
        chunks.push(pause.chunk().offset());
        [pause.start_ns(), pause.end_ns()].map(|time| (time - origin) as f64 / 1e9)
    });
    assert_eq!(seconds, [[1.0, 1.0], [2.0, 2.0], [3.0, 3.0], [0.0, 3.0]]);
    assert!(chunks.is_sorted_by(|a, b| a < b));
}

#[test]
fn names_that_are_no_longer_used_leave_the_chunks() {
    let place = Place::new();
    let recorder = place.file().chunk_size(1).start().unwrap();
    let stack = Stack::new([StackFrame::new(
        &Method::new(&Class::new("game.lua"), "only_at_the_start"),
        1,
    )]);
    recorder.emit(&GcPause { gc_id: 1, name: "", stack: Some(&stack) });
    for value in 0..10 {
        recorder.flush().unwrap();
        recorder.emit(&number(value));
    }
    recorder.finish().unwrap();
    let bytes = std::fs::read(place.run()).unwrap();
    assert!(
        (1..=2).contains(&String::from_utf8_lossy(&bytes).matches("only_at_the_start").count())
    );
}
