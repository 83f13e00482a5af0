use crate::fixture::{MS, Recording, file, load, ns, run, seeded};
use proptest::prelude::*;
use serde_json::json;
use vmrec::analysis::{Distribution, Hitch, Mmu, Pauses, Selection, Sliding};
use vmrec::events::{GcConcurrentPhase, GcPause, SafepointBegin, SafepointEnd, VmOperation};
use vmrec::schema::{EventDef, FieldDef, FieldType, Role};
use vmrec::timeline::{Load, Timeline};
use vmrec::write::{At, Thread};

fn pauses(timeline: &Timeline) -> Pauses {
    Pauses::of(timeline, &Selection::default(), Sliding::default()).unwrap()
}

fn figures(pauses: &Pauses) -> (u64, i64, i64) {
    let totals = &pauses.totals;
    (totals.count.unwrap(), totals.total_ns.unwrap(), totals.max_ns.unwrap())
}

#[test]
fn seven_of_gc_and_five_of_compilation_offend_together() {
    let mut recording = Recording::lasting(100.0);
    recording.gc(32.0..39.0, "mark", "").pause(50.0..55.0, "compile", "");
    recording.event(0.0..90.0, &GcConcurrentPhase { gc_id: 1, name: "sweep" });
    let file = recording.file();

    let all = run("pauses --json", &[&file]).json();
    // Windows that open after 23 ms and before 34 ms hold more than 10.
    for (key, value) in [
        ("count", 2),
        ("total_ns", 12 * MS),
        ("max_ns", 7 * MS),
        ("windows_over", 10),
        ("windows_total", 100),
    ] {
        assert_eq!(all[key], value, "{key}");
    }
    let hitch = &all["hitches"][0];
    assert_eq!(
        [&hitch["start_ns"], &hitch["end_ns"], &hitch["worst_paused_ns"]],
        [23 * MS + 1, 64 * MS - 1, 12 * MS]
    );
    assert_eq!(
        hitch["parts"],
        json!([{"kind": "gc", "name": "mark", "ns": 7 * MS}, {"kind": "compile", "name": "level2", "ns": 5 * MS}])
    );
    assert_eq!(run("pauses --json --kind gc", &[&file]).json()["hitches"], json!([]));
    assert_eq!(run("mmu --json --window 30", &[&file]).json()["windows"][0]["mmu"], 0.6);
    assert!(run("pauses --kind gcc", &[&file]).stderr.contains("did you mean `gc`?"));
}

#[test]
fn a_hitch_between_two_steps_is_found() {
    let mut recording = Recording::lasting(60.0);
    recording.gc(10.5..15.7, "a", "").gc(35.3..40.5, "b", "");
    let pauses = pauses(&recording.timeline());
    assert_eq!(
        (pauses.totals.windows_over, pauses.hitches[0].worst_paused_ns),
        (Some(0), ns(10.4))
    );
}

#[test]
fn of_very_many_hitches_the_worst_are_explained() {
    let count = 3 * Hitch::EXPLAINED;
    let mut recording = Recording::lasting(0.0);
    for index in 0..count {
        let start = index as f64 * 100.0;
        let at = At::span(ns(start) as u64, 11 * MS as u64 + (index * 7919 % count) as u64);
        recording.writer.write(at, &GcPause { gc_id: 0, name: "young", stack: None }).unwrap();
    }
    let hitches = pauses(&recording.timeline()).hitches;
    assert_eq!(hitches.len(), count);
    for hitch in hitches {
        let is_among_worst = hitch.worst_paused_ns >= 11 * MS + 2 * Hitch::EXPLAINED as i64;
        assert_eq!(
            hitch.filling.map(|it| it.paused_ns),
            is_among_worst.then_some(hitch.worst_paused_ns)
        );
    }
}

#[test]
fn a_thread_feels_the_world_and_itself() {
    let [a, b, idle] = [("a", 1), ("b", 2), ("idle", 3)].map(|(name, id)| Thread::new(name, id));
    let mut recording = Recording::lasting(100.0);
    recording.on(&a).pause(10.0..16.0, "compile", "").gc(30.0..32.0, "mark", "");
    recording.on(&b).pause(20.0..27.0, "compile", "").on(&idle).frame(1, 0.0..1.0, None);
    let file = recording.file();
    let worst = run("pauses --json", &[&file]).json();
    assert_eq!((&worst["total_ns"], &worst["windows_over"]), (&json!(9 * MS), &json!(0)));
    assert_eq!(worst["runs"][0]["thread"], "b");
    assert_eq!(worst["runs"][0]["other_threads"][0]["total_ns"], 8 * MS);
    assert_eq!(run("pauses --json --thread a", &[&file]).json()["total_ns"], 8 * MS);
    assert_eq!(run("pauses --json --thread idle", &[&file]).json()["total_ns"], 2 * MS);
    let unknown = run("pauses --thread idel", &[&file]);
    assert!(unknown.status == 2 && unknown.stderr.contains("did you mean `idle`?"));
}

#[test]
fn runs_are_analysed_apart_and_added_up() {
    let bytes = [6.0, 7.0].map(|end| {
        let mut recording = Recording::lasting(50.0);
        recording.gc(0.0..end, "mark", "").gc(40.0..41.0, "mark", "");
        recording.bytes()
    });
    let pauses = pauses(&load(bytes.concat(), &Load::pauses()));
    assert_eq!(figures(&pauses), (4, 15 * MS, 7 * MS));
    assert_eq!(
        (pauses.runs.len(), pauses.hitches.len(), pauses.totals.windows_total),
        (2, 0, Some(100))
    );
}

#[test]
fn a_burst_counts_as_its_steps() {
    let mut recording = Recording::lasting(100.0);
    recording.burst(0.0..1.0, 101, 0.7, 0.2, "");
    recording.writer.rotate().unwrap();
    recording.burst(1.0..2.0, 10, 0.1, 0.01, "");
    let timeline = recording.timeline();
    let pauses = pauses(&timeline);
    assert_eq!(figures(&pauses), (111, ns(0.8), ns(0.2)));
    assert_eq!(pauses.totals.lengths.percentile(50.0), ns(0.005));
    let mmu = Mmu::of(&timeline, &Selection::default(), &[MS / 2]).unwrap();
    assert_eq!(mmu.windows[0].mmu, 0.3);
}

#[test]
fn a_safepoint_is_one_pause_with_all_that_it_holds() {
    let mut recording = Recording::lasting(100.0);
    let operation =
        |operation, safepoint, safepoint_id| VmOperation { operation, safepoint, safepoint_id };
    recording.event(
        10.0..11.0,
        &SafepointBegin { safepoint_id: 4, total_thread_count: 1, native_thread_count: 0 },
    );
    recording.gc(13.0..17.0, "young", "").event(12.0..18.0, &operation("Collect", true, 4));
    recording.writer.rotate().unwrap();
    recording.event(20.0..21.0, &SafepointEnd { safepoint_id: 4 });
    recording.event(40.0..60.0, &operation("Handshake", false, 0));
    recording.event(70.0..72.0, &operation("Dump", true, 6));
    let pauses = pauses(&recording.timeline());
    assert_eq!(figures(&pauses), (2, 13 * MS, 11 * MS));
    let parts: Vec<_> = pauses.hitches[0]
        .filling
        .as_ref()
        .unwrap()
        .parts
        .iter()
        .map(|it| (it.name.as_deref().unwrap(), it.ns))
        .collect();
    assert_eq!(parts, [("Collect", 7 * MS), ("young", 4 * MS)]);
}

#[test]
fn a_users_own_event_takes_part_by_its_role() {
    let mut recording = Recording::lasting(100.0);
    let def = EventDef::new("game.AssetLoad").timed().role(Role::Pause).kind("io");
    recording.writer.declare(&def.field(FieldDef::new("name", FieldType::String))).unwrap();
    let at = At::span(0, 12 * MS as u64).on(&recording.thread);
    recording.writer.write_values("game.AssetLoad", at, None, &["\x1b[2Jmap".into()]).unwrap();
    let text = pauses(&recording.timeline()).to_string();
    assert!(text.contains("12.0 ms io (\\u{1b}[2Jmap)") && !text.contains('\x1b'), "{text}");
}

#[test]
fn notices_decide_what_can_be_known() {
    let mut untimed = Recording::lasting(20.0);
    untimed.gc(0.0..20.0, "full", "").notice("untimed");
    let untimed = untimed.file();
    let ran = run("pauses --json", &[&untimed]);
    assert_eq!(
        (&ran.json()["total_ns"], &ran.json()["windows_over"]),
        (&json!(20 * MS), &json!(null))
    );
    assert!(ran.status == 0 && ran.stderr.contains("this log is untimed"));
    assert_eq!(run("mmu", &[&untimed]).status, 2);

    let mut unknown = Recording::lasting(20.0);
    unknown.notice("pauses-unknown");
    let unknown = run("pauses --json", &[&unknown.file()]).json();
    assert!(
        ["count", "total_ns", "max_ns"].iter().all(|key| unknown.get(key) == Some(&json!(null)))
    );

    let mut incomplete = Recording::lasting(20.0);
    incomplete.notice("incomplete");
    assert_eq!(run("pauses", &[&incomplete.file()]).status, 1);
}

#[test]
fn only_a_loss_that_could_hide_pauses_taints_them() {
    for (lost_type, taints) in
        [("jdk.ExecutionSample", false), ("jdk.GCPhasePause", true), ("", true)]
    {
        let mut recording = Recording::lasting(200.0);
        recording.gc(10.0..30.0, "a", "").gc(150.0..170.0, "b", "").loss(31.0..32.0, lost_type);
        let pauses = pauses(&recording.timeline());
        let spans_gap: Vec<_> = pauses.hitches.iter().map(|hitch| hitch.spans_gap).collect();
        assert_eq!(
            (pauses.caveats.complete, spans_gap),
            (!taints, vec![taints, false]),
            "{lost_type}"
        );
    }
}

#[test]
fn a_fleet_has_a_row_for_each_and_outlives_a_bad_file() {
    let [a, b] = [3.0, 20.0].map(|end| {
        let mut recording = Recording::lasting(100.0);
        recording.gc(0.0..end, "mark", "");
        recording.file()
    });
    let bad = file(b"FLR\0nonsense");
    let ran = run("pauses --json", &[&a, &bad, &b]);
    let fleet = ran.json();
    assert_eq!(
        [&fleet["count"], &fleet["total_ns"], &fleet["max_ns"], &fleet["failed"]],
        [2, 23 * MS, 20 * MS, 1]
    );
    assert_eq!(fleet["recordings"][0]["max_ns"], 3 * MS);
    assert!(fleet["recordings"][1]["error"].is_string());
    assert!(ran.status == 1 && ran.stderr.contains(bad.path().to_str().unwrap()));
    assert_eq!(run("pauses", &[&a, &b]).stdout.lines().count(), 4);
    assert_eq!(run("pauses", &[&bad, &bad]).status, 2);
}

#[test]
fn colour_is_for_terminals() {
    let mut recording = Recording::lasting(100.0);
    recording.gc(0.0..20.0, "mark", "");
    let file = recording.file();
    let is_coloured = |variables: &[&str]| {
        let mut command = crate::support::vmrec();
        command.env_clear().envs(variables.iter().map(|name| (name, "1")));
        crate::support::stdout(command.arg("pauses").arg(file.path())).contains('\x1b')
    };
    assert!(!is_coloured(&[]) && is_coloured(&["CLICOLOR_FORCE"]));
    assert!(!is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn figures_are_those_of_a_look_at_every_millisecond(
        spans in prop::collection::vec((0..270i64, 1..15i64, any::<bool>()), 1..25),
        window in 1..60i64,
        threshold in 0..25i64,
    ) {
        let mut recording = Recording::lasting(300.0);
        for &(start, length, is_gc) in &spans {
            let time = start as f64..(start + length) as f64;
            if is_gc { recording.gc(time, "mark", "") } else { recording.pause(time, "compile", "") };
        }
        let sliding = Sliding { window_ns: window * MS, threshold_ns: threshold * MS };
        let pauses = Pauses::of(&recording.timeline(), &Selection::default(), sliding).unwrap();

        let covers = |from: i64, to: i64| spans.iter().any(|&(start, length, _)| start <= from && to <= start + length);
        let paused = |from: i64, to: i64| (from..to).filter(|&at| covers(at, at + 1)).count() as i64;
        let begun = (0..300).filter(|&at| covers(at, at + 1) && !covers(at - 1, at + 1)).count() as u64;
        let over = (0..300).filter(|&at| paused(at, at + window) > threshold).count() as u64;
        let totals = &pauses.totals;
        prop_assert_eq!((totals.count, totals.total_ns, totals.windows_over), (Some(begun), Some(paused(0, 300) * MS), Some(over)));
        prop_assert_eq!(totals.worst_paused_ns, (0..300).map(|at| paused(at, at + window) * MS).max());
        for hitch in &pauses.hitches {
            // A hitch begins and ends within a nanosecond of a whole millisecond.
            let slow = paused(hitch.start_ns / MS, (hitch.end_ns + 1) / MS) * MS;
            prop_assert!((slow - 2..=slow).contains(&hitch.filling.as_ref().unwrap().parts.iter().map(|part| part.ns).sum()));
        }
    }

    #[test]
    fn percentiles_are_nearest_ranks(mut values in prop::collection::vec(0..50i64, 1..200), percent in 1..=100usize) {
        let distribution: Distribution = values.iter().copied().collect();
        values.sort_unstable();
        prop_assert_eq!(distribution.percentile(percent as f64), values[(values.len() * percent).div_ceil(100) - 1]);
    }
}
