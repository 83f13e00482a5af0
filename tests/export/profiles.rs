//! Folded stacks and pprof.

use crate::export;
use crate::made::{self, FRAMES, MS};
use crate::support::{Jdk, corpus, stdout, vmrec};
use assert_cmd::Command;
use std::path::Path;
use std::time::Duration;
use vmrec::events::ExecutionSample;
use vmrec::write::{At, Symbol};

#[test]
fn folded_stacks_weigh_guest_code_pauses_and_host_calls() {
    let directory = made::directory(made::game);
    let folded = |flags: &str| {
        stdout(&mut export(directory.path(), &format!("run.jfr --to folded {flags}-o -")))
    };
    let expected = "update (game.lua);spawn (game.lua);[GC] 120000000\n\
        update (game.lua);spawn (game.lua);[host] load 80000000\n\
        update (game.lua);think (game.lua) 160000000\n";
    assert_eq!(folded(""), expected);
    assert_eq!(folded("--during missed "), expected.replace("0\n", "\n"));
    assert_eq!(folded("--during missed --budget 9ms "), expected);
    assert_eq!(
        folded("--alloc "),
        format!("update (game.lua);spawn (game.lua) {}\n", 512 * FRAMES)
    );
}

#[test]
fn a_name_cannot_split_a_folded_line() {
    let (stack, state) = (made::stack(&["a;b 7\nc"]), Symbol::new(""));
    let sample =
        ExecutionSample { state: &state, weight: Duration::from_nanos(5), stack: Some(&stack) };
    let directory = made::directory(|out| out.write(At::instant(MS), &sample));
    let folded = stdout(&mut export(directory.path(), "run.jfr --to folded -o -"));
    assert_eq!(folded, "a:b 7\\nc (game.lua) 5\n");
}

#[test]
fn no_one_is_sent_to_look_for_allocation_samples_in_a_log() {
    let directory = tempfile::tempdir().unwrap();
    let line = "[0.5s][info][gc] GC(0) Pause Young (Allocation Failure) 8M->1M(30M) 2.000ms\n";
    std::fs::write(directory.path().join("gc.log"), line).unwrap();
    for arguments in ["tree gc.log", "export gc.log --to folded -o -"] {
        let done = vmrec().current_dir(&directory).args(arguments.split(' ')).assert().code(2);
        let told = String::from_utf8_lossy(&done.get_output().stderr);
        assert!(told.contains("no execution samples") && !told.contains("--alloc"), "{told}");
    }
}

/// What `go tool pprof` says, with one space between words. It must have no complaint.
fn pprof(directory: &Path, flags: &str) -> String {
    let mut go = Command::new("go");
    go.current_dir(directory).args(["tool", "pprof"]).args(flags.split(' ')).arg("out.pb.gz");
    let done = go.timeout(Duration::from_secs(300)).assert().success().stderr("");
    String::from_utf8_lossy(&done.get_output().stdout)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
#[ignore = "needs Go"]
fn go_reads_the_profile_of_a_game() {
    let directory = made::directory(made::game);
    export(directory.path(), "run.jfr --to pprof -o out.pb.gz").assert().success();
    for (flags, expected) in [
        ("-top", "of 360ms total"),
        ("-top", "160ms 44.44% think (game.lua)"),
        ("-top", "120ms 33.33% [GC]"),
        ("-top", "200ms 55.56% spawn (game.lua)"),
        ("-top -lines", "360ms 100% update (game.lua) game.lua:20"),
        ("-tags", "360ms ( 100%): main"),
        ("-comments", "build=1.2"),
    ] {
        let said = pprof(directory.path(), flags);
        assert!(said.contains(expected), "{expected} is not in {said}");
    }
    export(directory.path(), "run.jfr --to pprof --alloc -o out.pb.gz").assert().success();
    assert!(pprof(directory.path(), "-top").contains("of 20kB total"));
}

#[test]
#[ignore = "needs Go, a JDK and the corpus"]
fn profiles_of_hotspot_have_as_many_samples_as_the_jdk_finds() {
    let (directory, file) =
        (tempfile::tempdir().unwrap(), corpus("jfr/hotspot/jdk17-g1-multichunk.jfr"));
    let samples = Jdk(17)
        .jfr(&["print", "--events", "jdk.ExecutionSample"], &file)
        .matches("jdk.ExecutionSample {")
        .count();
    assert!(samples > 0);
    export(directory.path(), "--to pprof -o out.pb.gz").arg(&file).assert().success();
    assert!(pprof(directory.path(), "-top").contains(&format!("of {samples} total")));
    let folded = stdout(export(directory.path(), "--to folded -o -").arg(&file));
    let weight = |line: &str| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap();
    assert_eq!(folded.lines().map(weight).sum::<usize>(), samples);
}
