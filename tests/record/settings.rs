use crate::common::*;
use std::time::Duration;
use vmrec::events::{ExecutionSample, GcPause};
use vmrec::record::{EventSettings, Settings};

#[test]
fn a_typo_names_the_nearest_word() {
    for (text, help) in [
        ("maxge=5s", "did you mean `maxage`?"),
        ("dump_on=panic", "did you mean `dump-on`?"),
        ("dump-on=pannic", "did you mean `panic`?"),
        ("dump-on=farme>16ms", "did you mean `frame`?"),
        ("dump-on=SIGSEGV", "cannot set off a dump"),
        ("dump-on=sample>1ms", "no duration"),
        ("dump-on=paused>40ms/30ms", "never exceed"),
        ("gc#treshold=1ms", "did you mean `threshold`?"),
        ("jdk.GCPhasePuase#enabled=off", "did you mean `jdk.GCPhasePause`?"),
        ("sample#threshold=1ms", "only a timed event"),
        ("sample#period=0", "cannot be zero"),
        ("when-full=wiat", "did you mean `wait`?"),
        ("maxage=1,5s", "decimals with a point"),
        ("file=a.jfr;maxage=5s", "with a comma"),
        ("file=a.jfr gc#stack=off", "with a comma"),
        ("1", "write `on` or `off`"),
        ("maxage", "needs a value"),
        ("file=", "value is missing"),
        ("run.jfr", "did you mean `file=run.jfr`?"),
        ("ring-size=1k", "from 4.00 KiB"),
        ("file=/nonexistent/run.jfr,maxsize=1M", "only grows"),
        ("file=/nonexistent/run.jfr", "/nonexistent/run.jfr: "),
    ] {
        let error = Settings::off().apply(text).and_then(Settings::start).unwrap_err().to_string();
        assert!(error.contains(help), "{text}: {error}");
    }
}

#[test]
fn off_unless_something_is_set() {
    for (text, on) in [
        ("", false),
        (" ,\r\n", false),
        ("on", true),
        ("maxage=5s", true),
        ("maxage=5s,off", false),
    ] {
        let recorder = Settings::off().apply(text).unwrap().start().unwrap();
        assert_eq!(
            (recorder.is_recording(), recorder.writer().is_enabled::<GcPause>()),
            (on, on),
            "{text:?}"
        );
        recorder.emit(&number(1));
        recorder.finish().unwrap();
    }
}

#[test]
fn the_users_settings_win_over_an_adapters() {
    let place = Place::new();
    let text = " sample#period = 5ms ,\r\n GC#stack=off, label.build=1.4, game.Later#enabled=off";
    let recorder = place.file().apply(text).unwrap().start().unwrap();
    let defaults =
        EventSettings::new().period(Duration::from_millis(1)).threshold(Duration::from_micros(50));
    recorder.set_default("*", defaults).unwrap();
    let writer = recorder.writer();
    assert_eq!(writer.period::<ExecutionSample>(), Some(Duration::from_millis(5)));
    assert_eq!(
        (writer.threshold::<GcPause>(), writer.wants_stack::<GcPause>()),
        (Duration::from_micros(50), false)
    );
    assert!(!recorder.declare(&vmrec::schema::EventDef::new("game.Later")).unwrap().is_enabled());
    recorder.finish().unwrap();
    let chunk = vmrec::input::open(place.run()).unwrap().next().unwrap().unwrap();
    assert_eq!(chunk.metadata().labels().collect::<Vec<_>>(), [("build", "1.4")]);
}

#[test]
fn a_recording_says_which_pauses_it_leaves_out() {
    let place = Place::new();
    let recorder = place.file().apply("gc#enabled=off").unwrap().start().unwrap();
    recorder.set("compile", EventSettings::new().enabled(false)).unwrap();
    recorder.finish().unwrap();
    let expected = ["jdk.GCPhasePause", "jdk.Compilation"]
        .map(|name| format!("the settings switched off these pauses: {name}"));
    assert_eq!(texts(&place.run(), "vmrec.Notice", "message"), expected);
}
