use crate::fixture::{Recording, run};
use tempfile::NamedTempFile;

#[derive(Clone, Copy, PartialEq)]
enum Planted {
    Nothing,
    SlowFrames,
    LongSteps,
    NewHitch,
    Preempted,
}

/// 600 frames and one hitch, on a machine whose speed wanders by a fifth.
fn game(seed: u64, planted: Planted) -> NamedTempFile {
    let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mut jitter = move || {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        0.9 + 0.2 * (state >> 40) as f64 / f64::from(1 << 24)
    };
    let (speed, mut recording) = (jitter(), Recording::lasting(0.0));
    for number in 1..=600 {
        let start = number as f64 * 200.0;
        let step = speed * jitter() * if planted == Planted::LongSteps { 2.0 } else { 1.0 };
        let work = speed * jitter() * if planted == Planted::SlowFrames { 8.0 } else { 5.0 };
        let work = if number == 100 { 100.0 * speed * jitter() } else { work };
        let wait = if number == 250 && matches!(planted, Planted::NewHitch | Planted::Preempted) {
            40.0
        } else {
            0.0
        };
        recording.gc(start..start + step, "step", "update");
        if planted == Planted::NewHitch && wait > 0.0 {
            recording.host_call(start + step..start + step + wait, "save", 0.0, "update");
        }
        recording.frame(number, start..start + step + work + wait, Some(step + work));
    }
    recording.file()
}

fn regressions(old: &NamedTempFile, new: &NamedTempFile) -> Vec<String> {
    let ran = run("diff --json", &[old, new]);
    let diff = ran.json();
    let changes =
        ["pauses", "frames", "mmu", "causes"].iter().flat_map(|it| diff[it].as_array().unwrap());
    let worse: Vec<String> = changes
        .filter(|it| it["trend"] == "worse")
        .map(|it| it["name"].as_str().unwrap().into())
        .collect();
    assert_eq!(
        (ran.status, &diff["regressed"]),
        (i32::from(!worse.is_empty()), &(!worse.is_empty()).into())
    );
    worse
}

#[test]
fn noise_is_no_regression() {
    let games: Vec<_> = (1..=6).map(|seed| game(seed, Planted::Nothing)).collect();
    for pair in games.windows(2) {
        assert_eq!(
            [regressions(&pair[0], &pair[1]), regressions(&pair[1], &pair[0])].concat(),
            [""; 0]
        );
    }
    assert_eq!(regressions(&games[0], &game(7, Planted::Preempted)), [""; 0]);
}

#[test]
fn a_planted_regression_is_named() {
    let old = game(1, Planted::Nothing);
    for (planted, name) in [
        (Planted::SlowFrames, "p50 frame"),
        (Planted::LongSteps, "p50 pause"),
        (Planted::NewHitch, "host: save"),
    ] {
        let new = game(2, planted);
        assert!(regressions(&old, &new).contains(&name.into()), "{name}");
        assert_eq!(regressions(&new, &old), [""; 0]);
    }
}

#[test]
fn an_empty_recording_is_no_improvement() {
    assert_eq!(
        run("diff", &[&game(1, Planted::Nothing), &Recording::lasting(9.0).file()]).status,
        2
    );
}

#[test]
fn a_large_change_that_does_not_count_is_not_called_the_same() {
    let [old, new] = [0.01, 0.1].map(|length| {
        let mut recording = Recording::lasting(100.0);
        recording.gc(0.0..length, "mark", "");
        recording.file()
    });
    let diff = run("diff", &[&old, &new]);
    assert!(diff.status == 0 && diff.stdout.contains("10.0x  not counted: "), "{}", diff.stdout);
    assert!(!run("diff", &[&old, &old]).stdout.contains("not counted"));
}

#[test]
fn a_recording_that_has_lost_its_frames_is_no_improvement() {
    let mut frameless = Recording::lasting(9.0);
    frameless.gc(0.0..1.0, "step", "");
    let ran = run("diff", &[&game(1, Planted::Nothing), &frameless.file()]);
    assert!(
        ran.status == 2 && ran.stderr.contains("new recording has no frames"),
        "{}",
        ran.stderr
    );
}

#[test]
fn a_paused_share_of_a_half_can_still_regress() {
    let [old, new] = [2.0, 1.2].map(|period| {
        let mut recording = Recording::lasting(1200.0);
        for start in (0..(1200.0 / period) as u32).map(|step| f64::from(step) * period) {
            recording.gc(start..start + 1.0, "step", "");
        }
        recording.file()
    });
    assert_eq!(regressions(&old, &new), ["time paused"]);
}
