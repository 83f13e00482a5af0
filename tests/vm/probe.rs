//! The probe and the collector, mostly by a clock that the test moves.

use crate::recording::{BUDGET, Recording, column, list, nanos};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use vmrec::record::{Recorder, Settings};
use vmrec::schema::Scope;
use vmrec::vm::{Collector, Probe};
use vmrec::write::{Class, Method};

/// A recording, and a function that lets microseconds pass in it.
fn with_fake_clock(settings: &str) -> (Recording, Recorder, impl Fn(u64)) {
    let micros = Arc::new(AtomicU64::new(0));
    let clock = micros.clone();
    let settings = Settings::new().apply(settings).unwrap();
    let (recording, recorder) =
        Recording::start(settings.clock(move || Duration::from_micros(clock.load(Relaxed))));
    (recording, recorder, move |passed| _ = micros.fetch_add(passed, Relaxed))
}

#[test]
fn bursts_keep_the_total_and_stay_inside_frames() {
    let length = |step: u64| if step % 500 == 499 { 700 } else { 1 + step % 5 };
    for (settings, has_bursts) in [("", true), ("gc#threshold=0", false)] {
        let (recording, recorder, pass) = with_fake_clock(settings);
        let probe = Probe::new(&recorder);
        let collector = Collector::new(&probe, "test", Scope::Thread).unwrap();
        for number in 0..20 {
            let _frame = probe.frame(number, BUDGET);
            for index in number * 250..(number + 1) * 250 {
                let step = collector.begin_step(100);
                pass(length(index));
                collector.end_step(step, "mark", 60, || None);
                pass(2);
            }
        }
        collector.end_cycle("test");
        recorder.finish().unwrap();

        let total = (0..5000).map(length).sum::<u64>() * 1000;
        let pauses = recording.ask("pauses");
        assert_eq!(
            [&pauses["count"], &pauses["total_ns"], &pauses["max_ns"]],
            [5000, total, 700_000]
        );
        assert_eq!(nanos(&recording.events("GarbageCollection")[0]["sumOfPauses"]), total);
        assert_eq!(column(&recording.events("GCHeapSummary"), "heapUsed"), ["100", "60"]);

        let bursts = recording.events("PauseBurst");
        assert_eq!((20..100).contains(&bursts.len()), has_bursts);
        let mut steps = 0;
        for event in recording.events("PauseBurst,GCPhasePause") {
            let count = event["count"].as_u64().unwrap_or(1);
            assert_eq!(steps / 250, (steps + count - 1) / 250, "{event}");
            assert!(nanos(&event["duration"]) <= 1_000_000);
            steps += count;
        }
    }
}

#[test]
fn a_sample_weighs_only_the_time_that_the_guest_ran() {
    let (recording, recorder, pass) = with_fake_clock("");
    let probe = Probe::new(&recorder);
    probe.start_sampling().unwrap();
    let collector = Collector::new(&probe, "test", Scope::Thread).unwrap();
    pass(90_000);
    let guest = probe.guest();
    pass(2000);
    {
        let _call = Probe::new(&recorder).host_call("write", None);
        pass(40_000);
        let _compile = probe.compile(&Method::new(&Class::new("m"), "f"), 0, None);
        pass(9000);
        probe.sample(|| unreachable!("the guest is stopped"));
    }
    pass(500);
    probe.sample(|| None);
    let step = collector.begin_step(0);
    pass(7000);
    collector.end_step(step, "mark", 0, || None);
    pass(300);
    probe.sample(|| None);
    drop(guest);

    // An entry that is shorter than the period stands for those that met no tick.
    pass(50_000);
    let _guest = probe.guest();
    pass(10);
    probe.sample(|| None);
    recorder.finish().unwrap();
    let weights: Vec<_> =
        recording.events("ExecutionSample").iter().map(|it| nanos(&it["weight"])).collect();
    assert_eq!(weights, [2_500_000, 300_000, 1_000_000]);
}

#[test]
fn the_timer_wakes_from_rest_and_a_late_tick_is_dropped() {
    let (recording, recorder) = Recording::start(Settings::new());
    let probe = Probe::new(&recorder);
    probe.start_sampling().unwrap();
    std::thread::sleep(Duration::from_millis(300));
    assert!(probe.is_sample_due());
    probe.sample(|| unreachable!("the guest was not running"));

    let (_guest, start) = (probe.guest(), Instant::now());
    for _ in 0..20 {
        while !probe.is_sample_due() {
            assert!(start.elapsed() < Duration::from_secs(10), "the timer still rests");
            std::thread::yield_now();
        }
        probe.sample(|| None);
    }
    recorder.finish().unwrap();
    assert_eq!(recording.events("ExecutionSample").len(), 20);
}

#[test]
fn allocation_samples_add_up_and_are_in_proportion() {
    let (recording, recorder) = Recording::start(Settings::new());
    let (probe, small, large) = (Probe::new(&recorder), Class::new("small"), Class::new("large"));
    for _ in 0..1 << 18 {
        probe.allocated(&small, 512, || None);
        probe.allocated(&large, 1536, || None);
    }
    recorder.finish().unwrap();
    let samples = recording.events("ObjectAllocationSample");
    let mebibytes = |class: &str| {
        let of_class = samples.iter().filter(|it| it["objectClass"]["name"] == class);
        of_class.map(|it| it["weight"].as_u64().unwrap()).sum::<u64>() >> 20
    };
    assert!((510..=512).contains(&(mebibytes("small") + mebibytes("large"))));
    assert!((100..156).contains(&mebibytes("small")), "{}", mebibytes("small"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_frame_that_sleeps_is_off_the_cpu() {
    let (recording, recorder) = Recording::start(Settings::new());
    let frame = Probe::new(&recorder).frame(7, BUDGET);
    std::thread::sleep(2 * BUDGET);
    drop(frame);
    recorder.finish().unwrap();
    let why = recording.ask("why");
    assert_eq!(column(list(&why["missed"]), "cause/kind"), ["off-cpu"]);
    assert_eq!(why["missed"][0]["frame"], 7);
}

#[test]
fn guards_outlive_their_recorder() {
    let (recording, recorder) = Recording::start(Settings::new());
    let probe = Probe::new(&recorder);
    drop(probe.frame(1, BUDGET));
    let guards = (probe.frame(2, BUDGET), probe.guest(), probe.pause("deopt", "f", None));
    recorder.finish().unwrap();
    drop(guards);
    probe.start_sampling().unwrap();
    probe.sample(|| unreachable!("nothing records"));
    assert_eq!(column(&recording.events("Frame"), "number"), ["1"]);
}

#[test]
#[cfg(unix)]
#[allow(unsafe_code)]
fn a_forked_child_records_nothing_and_does_not_hang() {
    let (recording, recorder) = Recording::start(Settings::new());
    let probe = Probe::new(&recorder);
    probe.start_sampling().unwrap();
    let frame = probe.frame(1, BUDGET);
    // SAFETY: the child only uses the probe, and ends without unwinding or running exit handlers.
    let status = unsafe {
        let (child, mut status) = (libc::fork(), -1);
        if child == 0 {
            libc::alarm(10);
            drop((frame, probe.guest(), probe.frame(2, BUDGET)));
            probe.sample(|| None);
            let has_failed = Probe::new(&recorder).start_sampling().is_err();
            drop((probe, recorder));
            libc::_exit(has_failed.into());
        }
        libc::waitpid(child, &mut status, 0);
        status
    };
    drop(frame);
    recorder.finish().unwrap();
    assert_eq!(status, 0);
    assert_eq!(column(&recording.events("Frame"), "number"), ["1"]);
}
