//! Real GC logs against the figures that the corpus gives for them.

use crate::imported::{Event, Imported, MS, table};
use crate::support::corpus;

fn ms(nanos: i64) -> f64 {
    nanos as f64 / MS as f64
}

/// No two pauses overlap, no two safepoints do, and a pause is inside a safepoint or outside all.
#[track_caller]
pub fn assert_orderly(log: &Imported, name: &str) {
    let overlap = |a: &Event, b: &Event| a.run == b.run && a.start < b.end() && b.start < a.end();
    let (pauses, stops) = (log.of("jdk.GCPhasePause"), log.of("vmrec.Safepoint"));
    for mut events in [pauses.clone(), stops.clone()] {
        events.sort_by_key(|event| (&event.run, event.start));
        assert!(events.windows(2).all(|pair| !overlap(pair[0], pair[1])), "{name}");
    }
    for pause in pauses {
        let mut around = stops.iter().filter(|stop| overlap(pause, stop));
        assert!(
            around.all(|stop| stop.start <= pause.start && pause.end() <= stop.end()),
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs the corpus"]
fn every_log_has_the_expected_events() {
    let rows = table(&corpus("gclogs/expected.tsv"));
    assert_eq!(rows.len(), 36);
    for row in rows {
        let log = Imported::open(&corpus("gclogs").join(&row[0]));
        let lengths = |ty| log.of(ty).into_iter().map(|event| event.duration);
        let found = [
            lengths("jdk.GCPhasePause").count() as f64,
            ms(lengths("jdk.GCPhasePause").sum()),
            ms(lengths("jdk.GCPhasePause").max().unwrap_or(0)),
            lengths("jdk.GCPhaseConcurrent").count() as f64,
            lengths("vmrec.Safepoint").count() as f64,
            ms(lengths("vmrec.Safepoint").sum()),
        ];
        for (found, expected) in found.iter().zip(&row[1..]) {
            assert!(
                (found - expected.parse::<f64>().unwrap()).abs() <= 0.001,
                "{found} in {row:?}"
            );
        }
        assert_eq!(log.notices("incomplete"), "", "{}", row[0]);
        assert_orderly(&log, &row[0]);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn a_log_and_its_recording_tell_the_same_story() {
    let rows = table(&corpus("jfr/hotspot/expected.tsv"));
    assert_eq!(rows.len(), 8);
    for row in rows {
        let path = corpus("jfr/hotspot").join(&row[0]);
        let recording = Imported::open(&path.with_extension("jfr"));
        let log = Imported::open(&path.with_extension("gc.log"));
        assert_eq!(log.notices("incomplete"), "", "{}", row[0]);
        let (logged, recorded) =
            (log.of("jdk.GarbageCollection"), recording.of("jdk.GarbageCollection"));
        assert!(!recorded.is_empty());
        for recorded in recorded {
            let same = |event: &&&Event| event.text("gcId") == recorded.text("gcId");
            let logged = logged.iter().find(same).unwrap();
            let context = format!("{}: {logged:?} {recorded:?}", row[0]);
            assert_eq!(logged.text("name"), recorded.text("name"), "{context}");
            assert!([recorded.text("cause"), ""].contains(&logged.text("cause")), "{context}");
            let [logged_ns, recorded_ns] = [logged, recorded].map(|it| it.number("sumOfPauses"));
            // This remark logs 7.9 ms. The recorder adds 8.2 ms that passed after its bracket closed.
            let is_exception = row[0].starts_with("jdk8-cms") && logged.text("gcId") == "26";
            assert!((logged_ns - recorded_ns).abs() < MS || is_exception, "{context}");
        }
    }
}
