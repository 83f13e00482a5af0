use crate::fixture::{MS, Recording, file, load, run};
use vmrec::analysis::{Budgets, Check, Verdict};
use vmrec::write::Thread;

/// One late frame in four, and pauses of 1, 1, 1 and 4 ms in 100.
fn game() -> Recording {
    let mut recording = Recording::lasting(100.0);
    for (number, start) in (1..).zip([0.0, 20.0, 40.0]) {
        recording.frame(number, start..start + 5.0, None).gc(start..start + 1.0, "step", "");
    }
    recording.frame(4, 60.0..80.0, None).gc(60.0..64.0, "full", "");
    recording
}

#[test]
fn each_budget_holds_at_its_limit_and_breaks_past_it() {
    let game = game().file();
    for (flag, kept, broken) in [
        ("--max-pause", "4ms", "3.999"),
        ("--max-percentile", "75:1ms", "p76:1ms"),
        ("--min-mmu", "10ms:60%", "10ms:60.1%"),
        ("--max-missed", "1", "0"),
        ("--max-missed", "25%", "24.9%"),
        ("--max-gc-share", "7%", "6.9%"),
        ("--max-missed 0 --budget", "20ms", "19ms"),
    ] {
        let statuses =
            [kept, broken].map(|limit| run(&format!("check {flag} {limit}"), &[&game]).status);
        assert_eq!(statuses, [0, 1], "{flag}");
    }
}

#[test]
fn a_budget_holds_for_every_thread() {
    let mut recording = Recording::lasting(100.0);
    for start in [0.0, 5.0, 10.0, 15.0] {
        recording.pause(start..start + 3.0, "compile", "");
    }
    recording.on(&Thread::new("quiet", 2)).pause(50.0..55.0, "compile", "");
    let file = recording.file();
    let budget = &run("check --json --max-pause 4", &[&file]).json()["budgets"][0];
    assert_eq!([&budget["verdict"], &budget["thread"]], ["broken", "quiet"]);
    assert_eq!([&budget["actual"]["ns"], &budget["start_ns"]], [5 * MS, 50 * MS]);
    assert_eq!(run("check --max-pause 4 --thread main", &[&file]).status, 0);
}

#[test]
fn budgets_come_from_toml_and_flags_override_them() {
    let game = game().file();
    let check = |toml: &str, flags: &str| {
        run(&format!("check {flags}--budgets"), &[&file(toml.as_bytes()), &game])
    };
    let toml = "\u{feff}max-pause = 3\r\nmin-mmu = \"10ms:50%\"\r\nmax-percentile = [\"50:1ms\"]\r\nmax-missed = 1\r\n";
    assert_eq!([check(toml, "").status, check(toml, "--max-pause 4 ").status], [1, 0]);
    for (toml, hint) in
        [("max-puase = 3", "max-pause"), ("\nmax-gc-share = 0.5", "line 2"), ("", "no budget")]
    {
        let ran = check(toml, "");
        assert!(ran.status == 2 && ran.stderr.contains(hint), "{}", ran.stderr);
    }
}

#[test]
fn it_never_passes_where_a_breach_could_hide() {
    let after_loss = |lost_type, flags| {
        let mut game = game();
        game.loss(90.0..91.0, lost_type);
        run(flags, &[&game.file()]).status
    };
    assert_eq!(after_loss("", "check --max-pause 9"), 1);
    assert_eq!(after_loss("vmrec.PauseBurst", "check --max-pause 9"), 1);
    assert_eq!(after_loss("jdk.ExecutionSample", "check --max-pause 9"), 0);
    assert_eq!(after_loss("vmrec.Frame", "check --max-pause 9"), 0);
    assert_eq!(after_loss("vmrec.Frame", "check --max-missed 9"), 1);

    let mut damaged = game();
    damaged.writer.rotate().unwrap();
    damaged.gc(80.0..99.0, "the long one", "");
    let mut bytes = damaged.bytes();
    let name = bytes.windows(12).position(|it| it == b"the long one").unwrap();
    bytes[name] ^= 1;
    let ran = run("check --json --max-pause 9", &[&file(&bytes)]);
    assert_eq!((ran.status, &ran.json()["verdict"]), (1, &"unproven".into()));
}

#[test]
fn it_never_passes_with_nothing_to_check() {
    let empty = Recording::lasting(100.0).file();
    for flags in ["--max-pause 1", "--min-mmu 1:1%", "--max-missed 0", "--max-gc-share 1%"] {
        let ran = run(&format!("check {flags}"), &[&empty]);
        assert!(ran.status == 2 && ran.stderr.contains("the recording has no"), "{flags}");
    }
    assert_eq!(run("check --max-pause 9 --kind compile", &[&game().file()]).status, 2);
    for (code, statuses) in
        [("untimed", [0, 2]), ("pauses-unknown", [2, 2]), ("incomplete", [1, 1]), ("info", [0, 0])]
    {
        let mut game = game();
        game.notice(code);
        let game = game.file();
        assert_eq!(
            ["check --max-pause 9", "check --min-mmu 50:1%"].map(|it| run(it, &[&game]).status),
            statuses,
            "{code}"
        );
    }
}

#[test]
fn a_fleet_passes_only_if_all_do() {
    let mut slow = game();
    slow.gc(80.0..99.0, "full", "");
    let (good, slow, bad) = (game().file(), slow.file(), file(b""));
    assert_eq!(run("check --max-pause 9", &[&good, &good]).status, 0);
    assert_eq!(run("check --max-pause 9", &[&slow, &good]).status, 1);
    let ran = run("check --json --max-pause 9", &[&bad, &slow, &good]);
    assert_eq!((ran.status, &ran.json()["passed"]), (2, &1.into()));
    assert_eq!(ran.json()["recordings"][1]["verdict"], "broken");
}

#[test]
fn a_pause_that_is_taken_as_the_frame_is_still_a_pause() {
    let mut recording = Recording::lasting(100.0);
    recording.gc(0.0..30.0, "full", "").pause(50.0..51.0, "compile", "");
    let flags = "check --json --max-pause 9 --frame GCPhasePause --max-missed 5";
    let budgets = &run(flags, &[&recording.file()]).json()["budgets"];
    assert_eq!([&budgets[0]["actual"]["ns"], &budgets[1]["actual"]["count"]], [30 * MS, 1]);
}

#[test]
fn lost_frames_are_known_by_any_name_of_their_event() {
    for name in ["vmrec.HostCall", "HostCall", "Host Call"] {
        let mut recording = Recording::lasting(100.0);
        recording.host_call(0.0..1.0, "get", 0.0, "").loss(5.0..6.0, "vmrec.HostCall");
        let budgets: Budgets = format!("max-missed = 0\nframe = '{name}'").parse().unwrap();
        let check = Check::of(&load(recording.bytes(), &budgets.load()), &budgets).unwrap();
        assert_eq!(check.verdict, Verdict::Unproven, "{name}");
    }
}

#[test]
fn a_misspelt_kind_does_not_pass_beside_a_right_one() {
    let mut game = game();
    game.pause(90.0..91.0, "compile", "");
    let game = game.file();
    let status = |kinds| run(&format!("check --max-pause 2 --kind {kinds}"), &[&game]).status;
    assert_eq!(["compile,GC", "compile,gc", "compile,compile-osr"].map(status), [2, 1, 0]);
}

#[test]
fn frames_that_were_loaded_with_another_budget_are_refused() {
    let budgets: Budgets = "max-missed = 1\nbudget = '2ms'".parse().unwrap();
    let refusal = Check::of(&game().timeline(), &budgets).unwrap_err();
    assert!(refusal.to_string().contains("Budgets::load"), "{refusal}");
}
