//! Real GC logs against the figures that the corpus gives for them.

use crate::imported::{Event, Imported, MS, table};
use crate::support::{corpus, json, vmrec};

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

#[test]
#[ignore = "needs the corpus"]
fn pauses_gives_the_expected_figures() {
    for row in table(&corpus("gclogs/expected.tsv")) {
        let path = corpus("gclogs").join(&row[0]);
        let found = json(vmrec().args(["pauses", "--json", "--kind", "gc"]).arg(&path));
        let figures = [("count", 1.0), ("total_ns", 1e6), ("max_ns", 1e6)];
        if row[0] == "unified-zgc-default.log" {
            assert!(figures.iter().all(|(key, _)| found[key].is_null()));
            let check = vmrec().args(["check", "--max-pause", "1s"]).arg(&path).assert().code(2);
            assert!(
                String::from_utf8_lossy(&check.get_output().stderr).contains("-Xlog:gc+phases")
            );
            continue;
        }
        for ((key, unit), expected) in figures.into_iter().zip(&row[1..]) {
            let error = found[key].as_f64().unwrap() / unit - expected.parse::<f64>().unwrap();
            assert!(error.abs() <= 0.001, "{key} is {} in {row:?}", found[key]);
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn gc_finds_the_same_rates_in_a_log_and_its_recording() {
    for name in ["jdk8-parallel", "jdk25-g1", "jdk25-serial"] {
        let [log, recording] = ["gc.log", "jfr"].map(|extension| {
            json(
                vmrec()
                    .args(["gc", "--json"])
                    .arg(corpus(&format!("jfr/hotspot/{name}.{extension}"))),
            )
        });
        assert_eq!(log["count"], recording["count"], "{name}");
        assert_eq!(
            log["failures"].as_array().unwrap().len(),
            recording["failures"].as_array().unwrap().len()
        );
        // Serial's recordings do not size the generations.
        let promotion = (name != "jdk25-serial").then_some("/promotion/bytes");
        for key in ["/paused_ns", "/allocation/bytes_per_second", "/heap_after/max_bytes"]
            .into_iter()
            .chain(promotion)
        {
            let [logged, recorded] =
                [&log, &recording].map(|it| it.pointer(key).unwrap().as_f64().unwrap());
            assert!(
                (logged / recorded - 1.0).abs() < 0.05,
                "{name} {key}: {logged} and {recorded}"
            );
        }
    }
}
