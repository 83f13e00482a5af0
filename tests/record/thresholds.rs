use crate::common::*;
use crate::support::{json, vmrec};
use std::time::Duration;
use vmrec::events::{Frame, GcPause, HostCall, Pause};

/// Frames full of GC steps of 1 to 40 us, with a long step and a nested pause now and then.
fn record(settings: &str) -> Place {
    let (place, clock) = (Place::new(), FakeClock::default());
    let recorder =
        clock.drives(place.file()).wait_when_full(true).apply(settings).unwrap().start().unwrap();
    let writer = recorder.writer();
    let mut step = 0_i64;
    for number in 0..20 {
        let _frame =
            writer.span(Frame { number, budget: Duration::from_millis(16), cpu_time: None });
        for index in 0..500 {
            step += 1;
            let pause = writer.span(GcPause {
                gc_id: 1,
                name: if index < 300 { "mark" } else { "sweep" },
                stack: None,
            });
            clock.advance_us(if step % 997 == 0 { 3000 } else { step * 7919 % 40 + 1 });
            if step % 131 == 0 {
                let _inner = writer.span(Pause { kind: "finalizer", name: "close", stack: None });
                clock.advance_us(3);
            }
            drop(pause);
            clock.advance_us(step % 11 + 1);
        }
        let _call = writer.span(HostCall { name: "draw", cpu_time: None, stack: None });
        clock.advance_us(10);
    }
    recorder.finish().unwrap();
    place
}

#[test]
fn paused_time_is_the_same_with_and_without_bursts() {
    let (plain, merged) =
        (record("gc#scope=thread"), record("gc#scope=thread,pause#threshold=100us"));
    let report = |place: &Place| {
        json(vmrec().args(["pauses", "--json", "--window", "5ms"]).arg(place.run()))
    };
    let (plain_report, merged_report) = (report(&plain), report(&merged));
    let length = |step: i64| {
        (if step % 997 == 0 { 3000 } else { step * 7919 % 40 + 1 })
            + if step % 131 == 0 { 3 } else { 0 }
    };
    assert_eq!(plain_report["total_ns"], (1..=10_000).map(length).sum::<i64>() * 1000);
    for key in ["count", "total_ns", "max_ns"] {
        assert_eq!(plain_report[key], merged_report[key], "{key}");
    }
    let worst = |report: &serde_json::Value| report["worst_paused_ns"].as_i64().unwrap();
    assert!((worst(&plain_report) - worst(&merged_report)).abs() <= 500_000);

    let frames = each(&merged.run(), "vmrec.Frame", |frame| frame.time());
    let bursts = each(&merged.run(), "vmrec.PauseBurst", |burst| burst.time());
    assert!(bursts.len() < 1000, "{}", bursts.len());
    for burst in bursts {
        assert!(burst.end - burst.start <= 1_000_000);
        assert!(frames.iter().any(|frame| frame.start <= burst.start && burst.end <= frame.end));
    }
}

#[test]
fn other_short_events_leave_their_totals() {
    let place = record("host-call#threshold=1ms");
    assert_eq!(each(&place.run(), "vmrec.HostCall", |_| ()).len(), 0);
    let totals = each(&place.run(), "vmrec.BelowThreshold", |totals| {
        assert_eq!(totals.get("omittedType").as_str().unwrap(), "vmrec.HostCall");
        (totals.get("count").as_u64().unwrap(), totals.get("totalTime").as_duration_ns().unwrap())
    });
    assert_eq!(
        totals.iter().fold((0, 0), |sum, part| (sum.0 + part.0, sum.1 + part.1)),
        (20, 200_000)
    );
}
