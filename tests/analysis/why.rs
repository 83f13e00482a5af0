use crate::fixture::{MS, Recording, ns, run, seeded};
use proptest::prelude::*;
use serde_json::json;
use vmrec::analysis::{Missed, Sliding, Why};
use vmrec::events::GcPhase;
use vmrec::schema::EventDef;
use vmrec::write::{At, Thread};

fn why(recording: Recording) -> Why {
    Why::of(&recording.timeline(), None, Sliding::default()).unwrap()
}

/// The parts as `kind name milliseconds`.
fn parts(missed: &Missed) -> Vec<String> {
    let part = |it: &vmrec::analysis::Part| {
        format!("{} {} {}", it.kind, it.name.as_deref().unwrap_or("-"), it.ns as f64 / 1e6)
    };
    missed.parts.iter().map(part).collect()
}

#[test]
fn each_kind_of_late_frame_gets_its_cause() {
    let mut recording = Recording::lasting(600.0);
    recording.frame(1, 0.0..30.0, Some(30.0)).sample(5.0, 5.0, "update").sample(
        29.0,
        24.0,
        "update find_path",
    );
    recording.frame(2, 100.0..141.0, Some(1.0)).host_call(
        100.5..140.5,
        "host_io",
        0.0,
        "update autosave",
    );
    recording.frame(3, 200.0..230.0, Some(30.0)).pause(
        201.0..229.0,
        "compile",
        "update load_level",
    );
    recording.frame(4, 300.0..330.0, Some(30.0));
    for start in (300..330).map(f64::from) {
        recording.burst(start..start + 1.0, 100, 0.75, 0.1, "update explode").sample(
            start + 1.0,
            0.25,
            "update explode",
        );
    }
    recording.frame(5, 400.0..450.0, Some(2.0));
    recording.frame(6, 500.0..505.0, Some(1.0)).host_call(
        500.0..504.0,
        "host_io",
        0.0,
        "update poll",
    );
    let why = run("why --json", &[&recording.file()]).json();

    let missed = why["missed"].as_array().unwrap();
    let causes = missed.iter().map(|it| {
        json!([it["frame"], it["cause"]["kind"], it["cause"]["name"], it["cause"]["function"]])
    });
    assert_eq!(
        causes.collect::<Vec<_>>(),
        [
            json!([1, "guest", null, "find_path"]),
            json!([2, "host", "host_io", "autosave"]),
            json!([3, "compile", "level2", "load_level"]),
            json!([4, "gc", "sweep", "explode"]),
            json!([5, "off-cpu", null, null]),
        ]
    );
    assert_eq!(
        missed[0]["cause"]["stack"],
        json!(["find_path (game.lua:7)", "update (game.lua:7)"])
    );
    assert_eq!(
        missed[3]["parts"],
        json!([{"kind": "gc", "name": "sweep", "ns": ns(22.5)}, {"kind": "guest", "name": "explode", "ns": ns(7.5)}])
    );
    assert_eq!(
        (&why["causes"][0]["kind"], &why["causes"][0]["over_budget_ns"]),
        (&json!("off-cpu"), &json!(34 * MS))
    );
}

#[test]
fn the_cause_is_what_grew_and_not_what_is_largest() {
    let mut recording = Recording::lasting(200.0);
    for (number, start) in (1..).zip([0.0, 20.0, 40.0]) {
        recording.frame(number, start..start + 14.0, Some(14.0));
    }
    recording.frame(4, 60.0..80.0, Some(20.0)).gc(70.0..75.0, "mark", "update");
    let why = why(recording);
    assert_eq!(parts(&why.missed[0]), ["guest - 15", "gc mark 5"]);
    assert_eq!((&*why.missed[0].cause.kind, why.missed[0].cause.usual_ns), ("gc", 0));
}

#[test]
fn the_innermost_span_wins_and_waiting_counts_once() {
    let (main, other) = (Thread::new("main", 1), Thread::new("other", 2));
    let mut recording = Recording::lasting(200.0);
    // Of 60 ms off the CPU, 12 are in the host call and 8 in the other thread's collection.
    recording.on(&main).frame(1, 0.0..100.0, Some(40.0));
    recording.pause(0.0..20.0, "compile", "").burst(5.0..6.0, 3, 0.5, 0.3, "");
    recording.host_call(30.0..45.0, "read", 3.0, "");
    recording
        .on(&other)
        .gc(50.0..58.0, "full", "")
        .event(51.0..53.0, &GcPhase { gc_id: 1, name: "roots" });
    recording.pause(60.0..90.0, "compile", "");
    assert_eq!(
        parts(&why(recording).missed[0]),
        [
            "off-cpu - 40",
            "compile level2 19.5",
            "guest - 17",
            "host read 15",
            "gc full 6",
            "gc roots 2",
            "gc sweep 0.5"
        ]
    );
}

#[test]
fn time_that_no_sample_covers_is_unexplained() {
    let mut recording = Recording::lasting(200.0);
    // Of the sample's 9 ms, 7 were before this frame.
    recording.frame(1, 10.0..40.0, Some(30.0)).sample(12.0, 9.0, "update");
    assert_eq!(parts(&why(recording).missed[0]), ["unexplained - 28", "guest update 2"]);
}

#[test]
fn any_timed_event_can_be_the_frame() {
    let mut recording = Recording::lasting(200.0);
    recording.writer.declare(&EventDef::new("shop.Request").timed()).unwrap();
    for (start, length) in [(0, 5), (10, 40), (20, 12)] {
        let at = At::span(start * MS as u64, length * MS as u64).on(&recording.thread);
        recording.writer.write_values("shop.Request", at, None, &[]).unwrap();
    }
    recording.frame(9, 100.0..190.0, None).gc(22.0..48.0, "full", "");
    let file = recording.file();
    let late = |words: &str| {
        let why = run(&format!("why --json {words}"), &[&file]).json();
        json!(
            why["missed"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| [&it["frame"], &it["cause"]["ns"]])
                .collect::<Vec<_>>()
        )
    };
    assert_eq!(late("--frame Request"), json!([[2, 26 * MS]]));
    assert_eq!(late("--frame shop.Request --budget 10"), json!([[2, 26 * MS], [3, 10 * MS]]));
    let misspelt = run("why --frame Reqest", &[&file]);
    assert!(misspelt.status == 2 && misspelt.stderr.contains("did you mean `Request`?"));
}

#[test]
fn one_name_does_not_claim_the_time_of_its_whole_kind() {
    let mut recording = Recording::lasting(200.0);
    recording.frame(1, 0.0..30.0, Some(30.0)).gc(0.0..10.0, "mark", "grow");
    recording.gc(10.0..30.0, "sweep", "grow");
    recording.frame(2, 50.0..80.0, Some(30.0)).sample(70.0, 20.0, "plan").sample(80.0, 10.0, "act");
    recording.frame(3, 100.0..130.0, Some(30.0)).sample(130.0, 30.0, "plan");
    let text = why(recording).to_string();
    for words in [
        "of which 30.0 ms gc (sweep and others), under grow  at 0.000 s",
        "of which 30.0 ms guest code, in plan and others  at 0.050 s",
        "of which 30.0 ms guest code, in plan  at 0.100 s",
    ] {
        assert!(text.contains(words), "{words} is not in\n{text}");
    }
}

#[test]
fn a_recording_with_nothing_in_it_says_so() {
    let file = Recording::lasting(200.0).file();
    let why = run("why --budget 5ms", &[&file]);
    assert!(why.stdout.contains("no window of 30.0 ms holds more than 10.0 ms"), "{}", why.stdout);
    assert!(why.stderr.contains("--budget has no effect"), "{}", why.stderr);
    assert!(run("mmu", &[&file]).stdout.starts_with("No pauses"));
}

#[test]
fn without_frames_hitches_are_explained() {
    let mut recording = Recording::lasting(200.0);
    recording.gc(32.0..39.0, "mark", "update grow").pause(50.0..55.0, "compile", "");
    let why = why(recording);
    assert_eq!(parts(&why.missed[0]), ["gc mark 7", "compile level2 5"]);
    assert!(
        why.to_string().contains("hitch 1: 12.0 ms, of which 7.00 ms gc (mark), under grow"),
        "{why}"
    );
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn parts_add_up_and_match_a_look_at_every_millisecond(
        frames in prop::collection::vec((0..150i64, 17..50i64, prop::option::of(0.0..60.0)), 1..6),
        spans in prop::collection::vec((0..190i64, 1..20i64, 0..3usize), 0..20),
        samples in prop::collection::vec((0.0..200.0, 0.0..9.0), 0..30),
    ) {
        const KINDS: [&str; 3] = ["host", "compile", "deopt"];
        let mut recording = Recording::lasting(250.0);
        for (number, &(start, length, cpu)) in (0..).zip(&frames) {
            recording.frame(number, start as f64..(start + length) as f64, cpu);
        }
        for &(start, length, kind) in &spans {
            let time = start as f64..(start + length) as f64;
            if kind == 0 { recording.host_call(time, "read", 1.0, "") } else { recording.pause(time, KINDS[kind], "") };
        }
        for (time, weight) in samples {
            recording.sample(time, weight, "update");
        }
        let why = why(recording);
        prop_assert_eq!(why.missed.len(), frames.len());
        for missed in &why.missed {
            prop_assert_eq!(missed.parts.iter().map(|part| part.ns).sum::<i64>(), missed.duration_ns);
            prop_assert!(missed.parts.iter().all(|part| part.ns > 0));
            let winner = |at: i64| {
                let covering = spans.iter().filter(|&&(start, length, _)| (start..start + length).contains(&at));
                covering.max_by_key(|&&(start, length, kind)| (kind > 0, start, -length)).map(|span| span.2)
            };
            let (start, length, _) = frames[missed.frame as usize];
            for (kind, name) in KINDS.into_iter().enumerate() {
                let slow = (start..start + length).filter(|&at| winner(at) == Some(kind)).count() as i64;
                let fast: i64 = missed.parts.iter().filter(|part| part.kind == name).map(|part| part.ns).sum();
                prop_assert_eq!(fast, slow * MS, "{}", name);
            }
        }
    }
}

#[test]
fn it_owns_up_to_a_run_that_it_leaves_out() {
    let (mut game, mut server) = (Recording::lasting(100.0), Recording::lasting(100.0));
    game.frame(1, 0.0..20.0, None);
    server.gc(0.0..50.0, "full", "");
    let ran = run("why", &[&game.file(), &server.file()]);
    assert!(ran.stderr.contains("runs without frames are left out (1)"), "{}", ran.stderr);
}
