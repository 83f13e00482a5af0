use crate::common::*;
use crate::support::{Jdk, json, vmrec};
use std::fs;
use std::path::PathBuf;
use vmrec::events::{ExecutionSample, Frame, GcPause, Pause};
use vmrec::read::Verdict;
use vmrec::record::{Recorder, Settings};
use vmrec::write::{Class, Method, Stack, StackFrame, Symbol};

fn flight(place: &Place, clock: &FakeClock, settings: &str) -> Recorder {
    clock.drives(Settings::new()).dump_to(place.run()).apply(settings).unwrap().start().unwrap()
}

/// A dump of a flight recording whose ring and whose limit have both wrapped hundreds of times.
fn wrapped_dump(place: &Place) -> PathBuf {
    let recorder = flight(place, &FakeClock::default(), "maxsize=100k,ring-size=8k,when-full=wait");
    let stack = Stack::new([StackFrame::new(&Method::new(&Class::new("game.lua"), "first"), 1)]);
    let emit_all = || {
        for value in 0..150_000 {
            let weight = std::time::Duration::from_nanos(value);
            recorder.emit(&ExecutionSample {
                state: &Symbol::new(&value.to_string()),
                weight,
                stack: Some(&stack),
            });
        }
    };
    // From a thread that has exited by the time of the dump.
    std::thread::scope(|scope| scope.spawn(emit_all).join().unwrap());
    recorder.dump("asked").wait().unwrap()
}

#[test]
fn a_dump_after_many_wraps_is_in_order_and_resolves_everything() {
    let place = Place::new();
    let dump = wrapped_dump(&place);
    let values = each(&dump, "jdk.ExecutionSample", |sample| {
        let value = sample.get("weight").as_duration_ns().unwrap();
        assert_eq!(sample.get("state").as_str().unwrap(), value.to_string());
        assert_eq!(
            sample.stack().unwrap().frames().next().unwrap().method().unwrap().name().unwrap(),
            "first"
        );
        value
    });
    assert_eq!(values, (values[0]..150_000).collect::<Vec<_>>());
    assert!((500..5000).contains(&values.len()), "{}", values.len());
    assert_eq!(
        (texts(&dump, "jdk.DumpReason", "reason"), verdict(&dump)),
        (vec!["asked".to_owned()], Verdict::Intact)
    );
}

#[test]
#[ignore = "needs a JDK"]
fn the_jdk_prints_a_dump() {
    let place = Place::new();
    let dump = wrapped_dump(&place);
    for jdk in Jdk::BOTH {
        let printed = jdk.jfr(&["print"], &dump);
        assert!(printed.contains("state = \"149999\"") && printed.contains("reason = \"asked\""));
    }
}

/// Runs 10 ms frames, of which some take 20, and lets the flusher look after each.
fn play(
    recorder: &Recorder,
    clock: &FakeClock,
    frames: std::ops::Range<u64>,
    is_late: impl Fn(u64) -> bool,
) {
    let writer = recorder.writer();
    for number in frames {
        let frame = writer.span(Frame { number, ..Frame::default() });
        clock.advance_us(if is_late(number) { 20_000 } else { 10_000 });
        drop(frame);
        recorder.flush().unwrap();
    }
}

#[test]
fn a_late_frame_leaves_a_dump_of_what_came_before_and_after() {
    let (place, clock) = (Place::new(), FakeClock::default());
    let recorder = flight(&place, &clock, "maxage=2s,dump-on=frame>16ms");
    play(&recorder, &clock, 0..600, |number| number == 400);
    let dumps = recorder.finish().unwrap().dumps;
    assert_eq!(dumps, [place.path("run.dump-1.jfr")]);
    let frames = numbers(&dumps[0], "vmrec.Frame", "number");
    // Half a second after it, and two seconds plus at most one chunk in all.
    assert!(matches!((frames[0], frames[frames.len() - 1]), (195..=252, 450..=451)), "{frames:?}");
    assert_eq!(
        texts(&dumps[0], "jdk.DumpReason", "reason"),
        ["vmrec.Frame took 20.0 ms, over 16.0 ms"]
    );
}

#[test]
fn dumps_are_limited_in_rate_and_number_and_miss_nothing_until_then() {
    let (place, clock) = (Place::new(), FakeClock::default());
    let recorder = flight(&place, &clock, "maxage=2s,dump-on=frame>16ms,dump-after=0,max-dumps=3");
    play(&recorder, &clock, 0..60, |_| true);
    eventually(|| place.path("run.dump-2.jfr").exists());
    play(&recorder, &clock, 60..300, |_| true);
    let dumps = recorder.finish().unwrap().dumps;
    let frames: Vec<_> = dumps.iter().map(|dump| numbers(dump, "vmrec.Frame", "number")).collect();
    assert_eq!(frames.len(), 3);
    for pair in frames.windows(2) {
        let (earlier_end, later_end) = (pair[0][pair[0].len() - 1], pair[1][pair[1].len() - 1]);
        assert!(later_end - earlier_end >= 49 && pair[1][0] <= earlier_end + 1, "{frames:?}");
    }
}

#[test]
fn the_window_rule_agrees_with_the_pauses_command() {
    for (gap_us, compile_us, fires) in
        [(18_000, 5000, true), (19_999, 5000, true), (20_000, 5000, false), (1000, 3000, false)]
    {
        let (place, clock) = (Place::new(), FakeClock::default());
        let settings =
            clock.drives(place.file()).apply("dump-on=paused>10ms/30ms,gc#threshold=1ms").unwrap();
        let recorder = settings.start().unwrap();
        let writer = recorder.writer();
        clock.advance_us(50_000);
        for _ in 0..70 {
            let _step = writer.span(GcPause::default());
            clock.advance_us(100);
        }
        recorder.flush().unwrap();
        clock.advance_us(gap_us);
        let compile = writer.span(Pause { kind: "compile", name: "main", stack: None });
        clock.advance_us(compile_us);
        drop(compile);
        clock.advance_us(50_000);
        assert_eq!(recorder.finish().unwrap().dumps.len(), usize::from(fires), "{gap_us}");
        let report = json(vmrec().args(["pauses", "--json"]).arg(place.run()));
        assert_eq!(report["hitches"].as_array().unwrap().len(), usize::from(fires), "{gap_us}");
    }
}

#[test]
fn a_dump_reports_a_chunk_that_was_deleted_and_survives_its_directory_going() {
    let place = Place::new();
    let repository = place.path("repository");
    let recorder = Settings::new().repository(&repository).chunk_size(1).start().unwrap();
    for value in 0..4 {
        recorder.emit(&number(value));
        recorder.flush().unwrap();
    }
    let chunks = repository.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let middle = chunks
        .filter(|path| path.extension().is_some_and(|it| it == "jfr"))
        .find(|path| numbered(path) == [2]);
    fs::remove_file(middle.unwrap()).unwrap();
    let report =
        vmrec::input::open(recorder.dump("asked").wait().unwrap()).unwrap().verify().unwrap();
    assert!(report.findings.iter().any(|finding| finding.lost.is_some()), "{report:?}");

    fs::remove_dir_all(&repository).unwrap();
    recorder.emit(&number(9));
    recorder.finish().unwrap();
    assert_eq!(numbered(&repository), [9]);
}

#[test]
fn a_dump_that_fails_is_an_error_and_the_recording_goes_on() {
    let place = Place::new();
    let recorder = place.file().dump_to(place.path("gone/x.jfr")).start().unwrap();
    assert!(recorder.dump("asked").wait().unwrap_err().to_string().contains("gone/x.dump-1.jfr"));
    recorder.emit(&number(1));
    assert!(recorder.finish().is_err());
    assert_eq!(numbered(&place.run()), [1]);
}

#[test]
fn a_dump_is_not_put_off_until_its_cause_is_gone() {
    let (place, clock) = (Place::new(), FakeClock::default());
    let recorder =
        flight(&place, &clock, "maxsize=400k,ring-size=16k,when-full=wait,dump-on=frame>16ms");
    play(&recorder, &clock, 7..8, |_| true);
    (0..200_000).for_each(|value| recorder.emit(&number(value)));
    assert_eq!(numbers(&recorder.finish().unwrap().dumps[0], "vmrec.Frame", "number"), [7]);
}

#[test]
fn a_place_for_dumps_is_tried_at_the_start_and_a_last_dump_that_fails_is_an_error() {
    let place = Place::new();
    let settings = || Settings::new().dump_on(vmrec::record::Trigger::Exit);
    let elsewhere = || settings().dump_to(place.path("dumps/x.jfr")).start();
    assert!(elsewhere().unwrap_err().to_string().contains("dumps/x.dump-1.jfr"));
    fs::create_dir(place.path("dumps")).unwrap();
    let recorder = elsewhere().unwrap();
    fs::remove_dir(place.path("dumps")).unwrap();
    assert!(recorder.finish().is_err());

    let dumps =
        settings().repository(place.path("repository")).start().unwrap().finish().unwrap().dumps;
    assert_eq!(dumps, [place.path("repository/dumps/vmrec.dump-1.jfr")]);
}

#[test]
fn a_dump_that_a_kill_cut_short_gives_way_to_the_next() {
    let place = Place::new();
    fs::write(place.path(".run.dump-1.jfr.vmrec-part"), "FLR\0").unwrap();
    flight(&place, &FakeClock::default(), "").dump("asked").wait().unwrap();
    assert_eq!(place.names(), ["run.dump-1.jfr"]);
}

#[test]
fn a_dump_has_the_one_event_of_a_thread_that_hangs() {
    let place = Place::new();
    let recorder = flight(&place, &FakeClock::default(), "flush-interval=1h");
    let barrier = std::sync::Barrier::new(2);
    let dump = std::thread::scope(|scope| {
        scope.spawn(|| (recorder.emit(&number(1)), barrier.wait(), barrier.wait()));
        (barrier.wait(), recorder.dump("asked").wait(), barrier.wait()).1
    });
    assert_eq!(numbered(&dump.unwrap()), [1]);
}
