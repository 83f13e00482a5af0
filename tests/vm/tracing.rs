//! The `tracing` layer.

use crate::recording::{BUDGET, Recording, column, list};
use tracing::{field, info_span, subscriber};
use tracing_subscriber::layer::SubscriberExt;
use vmrec::record::Settings;
use vmrec::vm::tracing::Layer;

#[test]
fn spans_become_events_frames_and_pauses() {
    let (recording, recorder) = Recording::start(Settings::new());
    let layer = Layer::new(&recorder).frame("tick", BUDGET).pause("sweep", "gc");
    subscriber::with_default(tracing_subscriber::registry().with(layer), || {
        let _tick = info_span!("tick", number = 41).entered();
        info_span!("sweep").in_scope(|| std::thread::sleep(2 * BUDGET));
        let load = info_span!(
            "load asset",
            http.path = "a.png",
            duration = field::Empty,
            x = field::Empty
        );
        load.in_scope(|| load.record("duration", "é".repeat(5000)));
        info_span!("load asset", other = 1).in_scope(|| {});
        info_span!("42 ü").in_scope(|| {});
    });
    recorder.finish().unwrap();

    let why = recording.ask("why");
    let missed = list(&why["missed"]);
    let blame = ["frame", "cause/kind", "cause/name"].map(|field| column(missed, field).concat());
    assert_eq!(blame, ["41", "gc", "sweep"]);
    let load = &recording.events("tracing.LoadAsset")[0];
    assert_eq!(load["http_path"], "a.png");
    assert_eq!(load["duration_"], "é".repeat(512) + " ...");
    assert!(load["x"].is_null());
    assert_eq!(column(&recording.events("tracing.LoadAsset_2"), "other"), ["1"]);
    assert_eq!(column(&recording.events("tracing.Span42"), "target"), ["vm::tracing"]);
}
