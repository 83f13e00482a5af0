//! The JDK reads what we write as we read what it was made from.

use crate::made::{ORIGIN, game, holds, intact, repair, save, with_damaged_flush};
use crate::support::{Jdk, corpus, json, stdout, vmrec};
use serde_json::Value;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use vmrec::read::Chunk;

/// For each file, how many events the JDK can format, or why it fails. One JVM reads them all.
pub fn counts(jdk: Jdk, files: &[PathBuf]) -> Vec<Result<u64, String>> {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/edit/ReadEach.java");
    let printed = stdout(jdk.command("java").arg("-XX:+UseSerialGC").arg(source).args(files));
    let counts: Vec<_> = printed.lines().map(|it| it.parse().map_err(|_| it.to_owned())).collect();
    assert_eq!(counts.len(), files.len());
    counts
}

fn edit(arguments: &[&str], inputs: &[PathBuf], output: &Path) -> Vec<u8> {
    let status =
        vmrec().args(arguments).args(inputs).arg("-o").arg(output).output().unwrap().status;
    assert!(matches!(status.code(), Some(0 | 1)), "{arguments:?} {inputs:?}");
    fs::read(output).unwrap()
}

/// The start and end of each event, and a digest of all else that is printed of it. The printed
/// duration is rounded apart from the end, so on a new clock it may differ by a nanosecond.
fn contents(file: &Path) -> (Vec<Range<i64>>, Vec<u32>) {
    let times = |chunk: Chunk| chunk.events().map(|event| event.time()).collect::<Vec<_>>();
    let times = vmrec::input::open(file).unwrap().flat_map(|chunk| times(chunk.unwrap()));
    let digest = |line: &str| {
        let (before, after) = line.split_once(r#""duration":"PT"#).unwrap_or((line, ""));
        let after = after.trim_start_matches(|c| c != '"');
        crc32fast::hash([before, after].concat().as_bytes())
    };
    let mut print = vmrec();
    let printed = print.args(["print", "--jsonl", "--stack-depth", "3"]).arg(file).assert();
    // A tool broke this file's pools, as the corpus says. What we make of it must be sound.
    let is_damaged = file.ends_with("public/jafar-AZ0slzMAAAC9yoVJD_6NAwAA.jfr");
    let text =
        String::from_utf8(printed.code(i32::from(is_damaged)).get_output().stdout.clone()).unwrap();
    // Where a file joins two producers, the type ids in settings change. The merge test has those.
    let lines = text.lines().filter(|line| !line.starts_with(r#"{"type":"jdk.ActiveSetting""#));
    // Events that end a tick apart may now end in one nanosecond, and so be printed in another order.
    let mut digests: Vec<_> = lines.map(digest).collect();
    digests.sort_unstable();
    (times.collect(), digests)
}

/// The type, name, thread and stack of each printed event, with its start and two of its spans.
fn essentials(printed: &Value) -> Vec<(String, [i128; 3])> {
    let essence = |event: &Value| {
        let values = &event["values"];
        let start = values["startTime"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
        let span = |name| {
            let text = values.get(name).and_then(Value::as_str);
            text.map_or(0, |text| text.parse::<jiff::SignedDuration>().unwrap().as_nanos())
        };
        let thread = values.get("sampledThread").unwrap_or(&values["eventThread"]);
        let frames = values["stackTrace"]["frames"].as_array().into_iter().flatten();
        let frames: Vec<_> = frames.map(|it| (&it["method"]["name"], &it["lineNumber"])).collect();
        let words =
            format!("{} {} {} {frames:?}", event["type"], values["name"], thread["osThreadId"]);
        (words, [start.as_nanosecond(), span("duration"), span("sumOfPauses")])
    };
    let mut all: Vec<_> =
        printed["recording"]["events"].as_array().unwrap().iter().map(essence).collect();
    all.sort();
    all
}

#[test]
#[ignore = "needs JDK 17 and 25, and the corpus"]
fn a_merge_of_clashing_producers_reads_as_its_inputs_do() {
    let directory = tempfile::tempdir().unwrap();
    let mut inputs = ["hotspot/jdk8-parallel", "hotspot/jdk25-g1", "hotspot/jdk17-g1-multichunk"]
        .map(|name| corpus(&format!("jfr/{name}.jfr")))
        .to_vec();
    inputs.push(corpus("jfr/public/jfr-parser-FastSlow_2024_01_16_180855.jfr.gz"));
    let [first, second] = crate::merge::clashing();
    let made = [("game.jfr", game(ORIGIN)), ("first.jfr", first), ("second.jfr", second)];
    inputs.extend(made.map(|(name, bytes)| save(&directory, name, &bytes)));
    let output = directory.path().join("merged.jfr");
    intact(&edit(&["merge"], &inputs, &output));

    let types = "GCPhasePause,GarbageCollection,ExecutionSample,HostCall,First,Second";
    let arguments = ["print", "--json", "--events", types, "--stack-depth", "4"];
    let expected = essentials(&json(vmrec().args(arguments).args(&inputs)));
    let total = json(vmrec().args(["summary", "--json"]).args(&inputs))["events"].as_u64().unwrap();
    for jdk in Jdk::BOTH {
        let found = essentials(&serde_json::from_str(&jdk.jfr(&arguments, &output)).unwrap());
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.iter().zip(&expected) {
            // The JDK counts from the first chunk in an f64, whose step is 16 ns three years away.
            let is_close = found.1.iter().zip(expected.1).all(|(a, b)| a.abs_diff(b) <= 16);
            assert!(found.0 == expected.0 && is_close, "{jdk:?} {found:?} {expected:?}");
        }
        let text = jdk.jfr(&["print"], &output);
        assert_eq!(text.lines().filter(|line| *line == "}").count() as u64, total, "{jdk:?}");
    }
    // Settings name their event types by id, and must follow them to their new ones.
    let named_by_settings = |files: &[PathBuf]| {
        let mut names = Vec::new();
        for chunk in vmrec::input::Options::default().open(files).unwrap().map(Result::unwrap) {
            let settings = chunk.events_of(|ty| ty.name == "jdk.ActiveSetting");
            let types = settings.filter_map(|it| chunk.type_by_id(it.get("id").as_u64()?));
            names.extend(types.map(|ty| ty.name.clone()));
        }
        names
    };
    assert_eq!(named_by_settings(&[output]), named_by_settings(&inputs));
}

#[test]
#[ignore = "needs JDK 17 and 25, and the corpus"]
fn every_recording_in_the_corpus_is_rewritten_unchanged_and_the_jdk_prints_it() {
    let directory = tempfile::tempdir().unwrap();
    let folders = ["jfr/hotspot", "jfr/public"].map(|it| corpus(it).read_dir().unwrap());
    let (mut inputs, mut outputs, mut expected) = (Vec::<PathBuf>::new(), Vec::new(), Vec::new());
    for input in folders.into_iter().flatten().map(|entry| entry.unwrap().path()) {
        let name = input.file_name().unwrap().to_str().unwrap();
        if !name.contains(".jfr") || ["jmc-7u40.jfr", "jmc-8u60.jfr"].contains(&name) {
            continue;
        }
        let (output, input) = ([directory.path().join(format!("{name}.jfr"))], [input.clone()]);
        intact(&edit(&["merge"], &input, &output[0]));
        let events = contents(&input[0]);
        assert!(contents(&output[0]) == events, "{name}");
        expected.push(Ok(events.0.len() as u64));
        inputs.extend(input);
        outputs.extend(output);
    }
    assert!(outputs.len() > 30);
    for jdk in Jdk::BOTH {
        let mut faults = Vec::new();
        for (index, found) in counts(jdk, &outputs).into_iter().enumerate() {
            // The JDK throws on a few files' own values, with or without a rewrite.
            let original = || counts(jdk, &inputs[index..=index]).remove(0);
            if found != expected[index] && (found.is_ok() || found != original()) {
                faults.push((&inputs[index], found));
            }
        }
        assert_eq!(faults, [], "{jdk:?}");
    }
}

#[test]
#[ignore = "needs JDK 17 and 25, and the corpus"]
fn a_cut_of_hotspots_recording_prints_and_holds_nothing_that_was_cut() {
    let directory = tempfile::tempdir().unwrap();
    let input = [corpus("jfr/hotspot/jdk17-g1-multichunk.jfr")];
    let output = directory.path().join("cut.jfr");
    let bytes = edit(&["cut", "--events", "GCPhasePause,Compilation"], &input, &output);
    // A flag's name, a thread's, and a package's.
    for secret in ["MarkSweepAlwaysCompactCount", "Signal Dispatcher", "java/awt/color"] {
        assert!(holds(&fs::read(&input[0]).unwrap(), secret) && !holds(&bytes, secret), "{secret}");
    }
    let arguments = ["print", "--json", "--events", "GCPhasePause,Compilation"];
    let expected = essentials(&json(vmrec().args(arguments).args(&input)));
    assert!(!expected.is_empty());
    for jdk in Jdk::BOTH {
        let found = jdk.jfr(&["print", "--json"], &output);
        assert_eq!(essentials(&serde_json::from_str(&found).unwrap()), expected);
        assert!(jdk.jfr(&["print"], &output).contains("jdk.GCPhasePause {"));
    }
    let view = |file: &Path| Jdk(25).jfr(&["view", "gc-pauses"], file);
    assert_eq!(view(&output), view(&input[0]));
}

#[test]
#[ignore = "needs JDK 17 and 25, and the corpus"]
fn the_jdk_prints_what_is_saved_of_cut_and_damaged_files() {
    let directory = tempfile::tempdir().unwrap();
    let mut damaged = vec![crate::damage::with_lost_method()];
    damaged.extend((0..9).map(|flush| with_damaged_flush(&game(ORIGIN), flush)));
    for name in ["jdk17-g1-multichunk", "jdk25-g1"] {
        let bytes = fs::read(corpus(&format!("jfr/hotspot/{name}.jfr"))).unwrap();
        damaged.extend((4..10).map(|tenths| bytes[..bytes.len() * tenths / 10].to_vec()));
    }
    let (mut outputs, mut expected) = (Vec::new(), Vec::new());
    for (number, bytes) in damaged.iter().enumerate() {
        let (output, edited) = repair(bytes);
        assert_eq!(edited.events as usize, crate::made::read(bytes).unwrap().0.len());
        assert!(edited.gaps > 0);
        expected.push(Ok(intact(&output).len() as u64));
        outputs.push(save(&directory, &format!("{number}.jfr"), &output));
    }
    for jdk in Jdk::BOTH {
        assert_eq!(counts(jdk, &outputs), expected, "{jdk:?}");
    }
}
