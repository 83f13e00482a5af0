//! The examples, run as a user would. `cargo test` builds them; `cargo test --test vm` does not.

use crate::recording::{column, events, list, nanos};
use crate::support::{Jdk, corpus, json, stdout, vmrec};
use assert_cmd::Command;
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use tempfile::TempDir;

const EXAMPLES: &[&str] = if cfg!(feature = "luau") { &["game", "luau"] } else { &["game"] };

/// Frames 3 and 7 are late.
const SCRIPT: &str = "function update(frame)
    for i = 1, 2000 do last = {i} end
    if frame == 3 or frame == 7 then host_io(30) end
end";

fn program(example: &str) -> PathBuf {
    let name = format!("examples/{example}{}", std::env::consts::EXE_SUFFIX);
    let path = Path::new(env!("CARGO_BIN_EXE_vmrec")).with_file_name(name);
    assert!(path.exists(), "{} is missing; run `cargo build --examples`", path.display());
    path
}

/// A directory to run an example in.
struct Stage(TempDir);

impl Stage {
    fn with(script: &str) -> Self {
        let stage = Self(tempfile::tempdir().unwrap());
        fs::write(stage.path("script.lua"), script).unwrap();
        stage
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn run(&self, example: &str, settings: &str) -> Command {
        let mut command = Command::new(program(example));
        command.current_dir(&self.0).env("VMREC", settings).timeout(Duration::from_secs(120));
        command.arg("script.lua");
        command
    }

    /// The late frames, whose parts must add up.
    fn missed(&self, name: &str) -> Vec<Value> {
        let why = json(vmrec().args(["why", "--json"]).arg(self.path(name)));
        for late in list(&why["missed"]) {
            let parts = list(&late["parts"]).iter().map(|part| part["ns"].as_u64().unwrap());
            assert_eq!(late["duration_ns"], parts.sum::<u64>());
        }
        list(&why["missed"]).to_vec()
    }

    /// The kind and the function that each of these frames is blamed on.
    fn blame<const N: usize>(&self, frames: [u64; N]) -> [String; N] {
        let missed = self.missed("game.jfr");
        frames.map(|frame| {
            let late = missed.iter().position(|late| late["frame"] == frame);
            late.map_or("on time".to_owned(), |index| {
                ["cause/kind", "cause/function"]
                    .map(|field| column(&missed, field).remove(index))
                    .join(" ")
            })
        })
    }
}

#[test]
fn an_example_ends_with_the_pauses_and_then_the_late_frames() {
    for example in EXAMPLES {
        let report = stdout(Stage::with(SCRIPT).run(example, "").args(["--frames", "9"]));
        let places = [" pauses in ", "of 9 frames missed", "frame 7: "].map(|it| report.find(it));
        assert!(places[0].is_some() && places.is_sorted(), "{report}");
    }
}

#[test]
fn dumps_hold_the_late_frames() {
    for settings in ["maxage=5s,dump-on=frame>16ms", "memory,maxage=5s,dump-on=frame>16ms"] {
        let stage = Stage::with(SCRIPT);
        stage.run("game", settings).args(["--frames", "9"]).assert().success();
        let names = stage.0.path().read_dir().unwrap().map(|it| it.unwrap().file_name());
        let dumps =
            names.filter_map(|name| name.into_string().ok()).filter(|it| it.contains("dump"));
        let late: Vec<_> = dumps.flat_map(|dump| column(&stage.missed(&dump), "frame")).collect();
        assert!(late.contains(&"3".into()) && late.contains(&"7".into()), "{settings}: {late:?}");
    }
}

#[test]
fn a_recorder_that_is_off_or_in_memory_leaves_no_file() {
    for (example, settings) in EXAMPLES.iter().flat_map(|it| [(it, "off"), (it, "memory")]) {
        let stage = Stage::with(SCRIPT);
        stage.run(example, settings).args(["--frames", "2"]).assert().success().stdout("");
        assert_eq!(stage.0.path().read_dir().unwrap().count(), 1);
    }
}

#[test]
fn a_faulty_script_gets_a_message() {
    for example in EXAMPLES {
        for script in ["x ===", "", "function update() error('no') end"] {
            let failure = Stage::with(script).run(example, "").assert().code(2);
            let message = String::from_utf8_lossy(&failure.get_output().stderr);
            assert!(message.contains("script.lua"), "{message}");
        }
    }
}

#[test]
fn a_running_example_is_followed_across_chunks() {
    let stage = Stage::with("function update() host_io(5) end");
    let mut game = std::process::Command::new(program("game"));
    game.current_dir(&stage.0).env("VMREC", "chunk-size=1KiB").stdout(std::process::Stdio::null());
    let mut game = game.args(["script.lua", "--frames", "200"]).spawn().unwrap();
    let (path, start) = (stage.path("game.jfr"), Instant::now());
    while path.metadata().map_or(0, |file| file.len()) == 0 && start.elapsed().as_secs() < 30 {
        std::thread::sleep(Duration::from_millis(5));
    }
    let lines =
        stdout(vmrec().args(["print", "--follow", "--jsonl", "--events", "Frame"]).arg(&path));
    assert!(game.wait().unwrap().success());
    let frames: Vec<_> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        column(&frames, "values/number"),
        Vec::from_iter((1..=200).map(|it| it.to_string()))
    );
    assert!(json(vmrec().args(["summary", "--json"]).arg(&path))["chunks"].as_u64() > Some(1));
}

#[test]
#[ignore = "needs the corpus, a release build and an idle machine"]
fn the_planted_frames_of_the_corpus_are_found() {
    for example in EXAMPLES {
        let stage = Stage::with(&fs::read_to_string(corpus("lua/game.lua")).unwrap());
        stage.run(example, "").assert().success();
        let [search, decoy, save, level, explosion, zone] =
            stage.blame([100, 150, 200, 300, 400, 500]);
        assert_eq!(
            [decoy, save, level, zone],
            ["on time", "host autosave", "compile load_level", "gc leave_zone"]
        );
        if *example == "luau" {
            assert_eq!([search, explosion], ["guest find_path", "gc spawn_explosion"]);
        } else {
            // On piccolo, allocating takes about as long as collecting, and no stack can be had.
            assert_eq!(search, "guest null");
            assert!(explosion == "guest null" || explosion == "gc null", "{explosion}");
        }
    }
}

#[test]
#[ignore = "needs a release build and an idle machine"]
fn the_dungeons_late_frames_are_found() {
    for example in EXAMPLES {
        let stage = Stage::with(include_str!("../../examples/scripts/dungeon.lua"));
        stage.run(example, "").assert().success();
        let light = if *example == "luau" { "guest light_level" } else { "guest null" };
        let expected =
            [light, "host save_game", "compile load_mod", "gc descend", "host fetch_scores"];
        assert_eq!(stage.blame([90, 180, 270, 360, 450]), expected, "{example}");
    }
}

#[test]
#[ignore = "needs the corpus, a release build and an idle machine"]
fn diff_tells_a_regression_from_a_second_run() {
    let source = fs::read_to_string(corpus("lua/game.lua")).unwrap();
    let slower = source.replace(
        "  if frame == 100",
        "  if frame % 20 == 1 then find_path(60) end\n  if frame == 100",
    );
    for example in EXAMPLES {
        let stages = [&source, &source, &slower].map(|script| Stage::with(script));
        stages.iter().for_each(|stage| _ = stage.run(example, "").assert().success());
        let [old, same, slower] = stages.each_ref().map(|stage| stage.path("game.jfr"));
        vmrec().arg("diff").args([&old, &same]).assert().code(0);
        vmrec().arg("diff").args([&old, &slower]).assert().code(1);
    }
}

#[test]
#[ignore = "needs JDK 17 and 25"]
fn the_jdk_reads_the_recording_and_each_of_its_chunks() {
    for example in EXAMPLES {
        let stage = Stage::with(include_str!("../../examples/scripts/dungeon.lua"));
        stage.run(example, "chunk-size=48KiB").assert().success();
        let whole = stage.path("game.jfr");
        let bytes = fs::read(&whole).unwrap();
        let (mut rest, mut chunks) = (&bytes[..], Vec::new());
        while let Some(size) = rest.get(8..16) {
            let size = u64::from_be_bytes(size.try_into().unwrap()) as usize;
            chunks.push(stage.path(&format!("{}.jfr", chunks.len())));
            fs::write(chunks.last().unwrap(), rest.split_off(..size).unwrap()).unwrap();
        }
        assert!(chunks.len() > 1);

        let ours = events(&whole, "*");
        for jdk in Jdk::BOTH {
            let read = |path: &PathBuf| {
                assert!(jdk.jfr(&["print"], path).contains("startTime"));
                jdk.events(path).into_iter().map(|mut event| event["values"].take())
            };
            assert_eq!(digest(read(&whole)), digest(ours.iter().cloned()));
            assert_eq!(digest(chunks.iter().flat_map(read)), digest(ours.iter().cloned()));
        }
        let view = |name| Jdk(25).jfr(&["view", "--width", "160", name], &whole);
        assert!(view("gc").contains(" MB "), "{}", view("gc"));
        assert!(view("gc-pauses").lines().any(|it| it.starts_with("Total") && it.ends_with("s")));
        assert!(view("longest-compilations").contains("spells.lua"));
        assert_eq!(view("hot-methods").contains("light_level"), *example == "luau");
    }
}

/// What each event says, in an order that no reader chooses.
fn digest(events: impl Iterator<Item = Value>) -> Vec<String> {
    let describe = |event: Value| {
        let duration = event.get("duration").map(nanos);
        let fields = ["number", "name", "gcId", "count", "heapUsed", "weight"].map(|it| &event[it]);
        format!("{duration:?} {fields:?} {:?}", crate::recording::stack(&event))
    };
    let mut lines: Vec<_> = events.map(describe).collect();
    lines.sort();
    lines
}
