//! Values that no sound recorder writes. Debug builds panic on overflow, so every analysis is run.

use crate::fixture::{Recording, load, seeded, stack};
use proptest::prelude::*;
use std::time::Duration;
use vmrec::analysis::{
    Check, Diff, During, Error, Mmu, Pauses, Profile, Selection, Shape, Sliding,
};
use vmrec::analysis::{Tree, TreeOptions, Why};
use vmrec::events::{DataLoss, ExecutionSample, Frame, GcPause, HostCall, PauseBurst, VmOperation};
use vmrec::timeline::{Load, Timeline};
use vmrec::write::{At, Symbol, Thread};

const YEAR: f64 = 365.0 * 86_400_000.0;

#[test]
fn two_centuries_take_no_time() {
    let mut recording = Recording::lasting(200.0 * YEAR);
    recording.gc(0.0..20.0, "short", "").gc(YEAR..199.0 * YEAR, "long", "");
    let pauses =
        Pauses::of(&recording.timeline(), &Selection::default(), Sliding::default()).unwrap();
    assert_eq!(pauses.totals.windows_total, Some(200 * YEAR as u64));
    assert_eq!(pauses.totals.windows_over, Some(10 + 198 * YEAR as u64 + 9));
}

#[test]
fn work_that_grows_as_a_square_is_refused() {
    let mut recording = Recording::lasting(20_000.0);
    for index in 0..15_000 {
        let start = f64::from(index);
        recording.on(&Thread::new("worker", index as u64)).gc(start..start + 0.1, "", "").pause(
            start..start + 0.2,
            "compile",
            "",
        );
    }
    let timeline = load(recording.bytes(), &Load::pauses());
    assert_eq!(
        Pauses::of(&timeline, &Selection::default(), Sliding::default()),
        Err(Error::TooEntangled)
    );
}

fn analyse_all(timeline: &Timeline, sliding: Sliding) {
    let everyone = Selection::default();
    let budgets =
        "max-pause = 1\nmin-mmu = '9:9%'\nmax-missed = '1%'\nmax-gc-share = '1%'".parse().unwrap();
    let profile = Profile::of(timeline, &everyone).unwrap();
    let why = Why::of(timeline, None, sliding).unwrap();
    for missed in &why.missed {
        assert_eq!(missed.parts.iter().map(|part| part.ns).sum::<i64>(), missed.duration_ns);
    }
    let mut texts = vec![
        why.to_string(),
        Pauses::of(timeline, &everyone, sliding).unwrap().to_string(),
        Mmu::of(timeline, &everyone, &[sliding.window_ns]).unwrap().to_string(),
        Check::of(timeline, &budgets).unwrap().to_string(),
    ];
    texts.extend(Diff::of(&profile, &profile, Diff::TOLERANCE).map(|diff| diff.to_string()));
    for during in [None, Some(During::Missed), Some(During::Pauses), Some(During::Hitches)] {
        let options = TreeOptions { during, shape: Shape::Flat, ..TreeOptions::default() };
        texts.extend(Tree::of(timeline, &options).map(|tree| tree.to_string()));
    }
    assert!(texts.iter().all(|text| text.ends_with('\n')));
}

fn extreme() -> impl Strategy<Value = u64> {
    let most = i64::MAX as u64;
    prop_oneof![0..3u64, 0..50_000_000u64, 0..=most, most - 2..=most]
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn no_value_overflows(
        events in prop::collection::vec((0..7u8, [extreme(), extreme(), extreme(), extreme()], any::<bool>()), 0..12),
        origin in prop_oneof![Just(0), Just(i64::MIN), any::<i64>()],
        sliding in (extreme(), extreme()),
    ) {
        let mut writer = vmrec::write::ChunkWriter::new(Vec::new(), origin);
        let (threads, state, stack) = ([Thread::new("a", 1), Thread::new("b", 2)], &Symbol::new(""), Some(&stack("f")));
        for (which, [start, length, a, b], second) in events {
            let at = At::span(start, length.min(i64::MAX as u64 - start)).on(&threads[usize::from(second)]);
            let (one, other) = (Duration::from_nanos(a), Duration::from_nanos(b));
            match which {
                0 => writer.write(at, &GcPause { gc_id: 0, name: "", stack }),
                1 => writer.write(at, &PauseBurst { kind: "", name: "", scope: "", count: b as u32, paused_time: one, longest: other, stack }),
                2 => writer.write(at, &Frame { number: a, budget: one, cpu_time: Some(other) }),
                3 => writer.write(at, &HostCall { name: "", cpu_time: Some(one), stack }),
                4 => writer.write(at, &ExecutionSample { state, weight: one, stack }),
                5 => writer.write(at, &VmOperation { operation: "", safepoint: true, safepoint_id: a }),
                _ => writer.write(at, &DataLoss { amount: a, total: b, lost_events: a, lost_type: "", reason: "" }),
            }.unwrap();
        }
        let timeline = load(writer.finish().unwrap().into_inner(), &Load::all());
        analyse_all(&timeline, Sliding { window_ns: sliding.0.max(1) as i64, threshold_ns: sliding.1 as i64 });
    }
}
