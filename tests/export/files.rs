//! Where exports go, what they refuse, and what becomes of bad inputs.

use crate::support::{self, Jdk, corpus, stdout};
use crate::{export, made, read_csv};
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;
use vmrec::events::GcPause;
use vmrec::export::{Error, Format, Options};
use vmrec::read::Reader;
use vmrec::write::At;

const FORMATS: &[Format] = &[
    Format::Jfr,
    Format::Perfetto,
    Format::Pprof,
    Format::Folded,
    Format::Csv,
    #[cfg(feature = "parquet")]
    Format::Parquet,
];

fn names(directory: &Path) -> Vec<String> {
    let name = |entry: io::Result<fs::DirEntry>| entry.unwrap().file_name().into_string().unwrap();
    let mut names: Vec<_> = directory.read_dir().unwrap().map(name).collect();
    names.sort();
    names
}

#[track_caller]
fn refusal(directory: &Path, arguments: &str) -> String {
    let before = names(directory);
    let done = export(directory, arguments).assert().code(2).stdout("");
    assert_eq!(names(directory), before, "something was left behind");
    String::from_utf8(done.get_output().stderr.clone()).unwrap()
}

#[test]
fn as_many_files_as_threads_do_not_wait_for_each_other() {
    let directory = tempfile::tempdir().unwrap();
    for name in ["a.jfr", "b.jfr"] {
        made::record(&directory.path().join(name), made::game);
    }
    for format in ["perfetto", "csv"] {
        let mut command =
            export(directory.path(), &format!("a.jfr b.jfr --to {format} -o {format}"));
        command.env("RAYON_NUM_THREADS", "1").timeout(Duration::from_secs(60)).assert().success();
    }
}

#[test]
fn one_bad_file_does_not_stop_the_rest() {
    let directory = tempfile::tempdir().unwrap();
    for host in ["a", "b"] {
        fs::create_dir(directory.path().join(host)).unwrap();
        made::record(&directory.path().join(host).join("run.jfr"), made::game);
    }
    fs::write(directory.path().join("bad.jfr"), "no recording").unwrap();
    let arguments = "a/run.jfr bad.jfr b/run.jfr a/run.jfr --to csv --table frames -o out --json";
    let done = export(directory.path(), arguments).assert().code(1);
    assert!(done.get_output().stderr.starts_with(b"vmrec: bad.jfr: "));
    let told: serde_json::Value = serde_json::from_slice(&done.get_output().stdout).unwrap();
    assert_eq!(
        [&told["records"], &told["files"], &told["failed"]],
        [2 * made::FRAMES, 2, 1].each_ref()
    );
    let frames = directory.path().join("out/frames");
    assert_eq!(names(&frames), ["a_run.csv", "b_run.csv"]);
    assert_eq!(told["recordings"][0]["bytes"], frames.join("a_run.csv").metadata().unwrap().len());
    assert_eq!(read_csv(frames.join("b_run.csv"))[0]["source"], "b/run.jfr");

    export(directory.path(), "a/run.jfr b/run.jfr --to pprof -o profiles").assert().success();
    assert_eq!(names(&directory.path().join("profiles")), ["a_run.pb.gz", "b_run.pb.gz"]);
}

#[test]
fn damage_is_a_finding_and_the_rest_is_exported() {
    let directory = made::directory(made::game);
    let mut bytes = fs::read(directory.path().join("run.jfr")).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 0x55;
    fs::write(directory.path().join("run.jfr"), bytes).unwrap();
    export(directory.path(), "run.jfr --to csv -o out").assert().code(1);
    let read = |table: &str| read_csv(directory.path().join(format!("out/{table}/run.csv")));
    assert_eq!(read("frames").len() as u64, made::FRAMES - 7);
    assert_eq!(read("recordings")[0]["complete"], "false");
    assert!(read("spans").iter().any(|row| row["role"] == "gap"));
    for format in ["jfr", "perfetto", "pprof", "folded"] {
        export(directory.path(), &format!("run.jfr --to {format} -o file")).assert().code(1);
    }
}

#[test]
fn what_cannot_be_done_is_said_and_leaves_nothing() {
    let directory = made::directory(made::mixed);
    for (arguments, expected) in [
        ("run.jfr --to perfetto -o run.jfr", "never overwritten"),
        ("run.jfr --to csv --table Mixd -o out", "did you mean `Mixed`"),
        ("run.jfr --to csv --table spans,frames -o out.csv", "name a directory"),
        ("run.jfr --to pprof --table spans -o out", "--table is for"),
        ("run.jfr --to csv --alloc -o out", "are for pprof and folded"),
        ("run.jfr --to pprof -o out", "no execution samples"),
        ("run.jfr --to jfr --budget 1ms -o out", "not for jfr"),
        ("run.jfr --to perfetto --frame Mixd -o out", "did you mean `Mixed`"),
        ("run.jfr --to csv --frame Mixd -o out", "did you mean `Mixed`"),
        ("missing.jfr --to csv -o out", "missing.jfr"),
        #[cfg(not(feature = "parquet"))]
        ("run.jfr --to parquet -o out", "--features parquet"),
    ] {
        let told = refusal(directory.path(), arguments);
        assert!(told.contains(expected), "{arguments}: {told}");
    }
}

#[test]
fn an_empty_recording_has_tables_to_query() {
    let directory = made::directory(|_| Ok(()));
    export(directory.path(), "run.jfr --to csv -o out").assert().success();
    assert_eq!(
        names(&directory.path().join("out")),
        ["frames", "pauses", "recordings", "spans", "stacks"]
    );
}

/// Takes so many bytes, and then is full.
struct Disk(usize);

impl Write for Disk {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = self.0.checked_sub(bytes.len()).ok_or(io::ErrorKind::StorageFull)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_full_disk_is_an_error_in_every_format() {
    let directory = made::directory(|out| {
        made::game(out)?;
        out.set_chunk_size(20_000);
        let pause = GcPause { gc_id: 1, name: "young", stack: None };
        (0..30_000).try_for_each(|at| out.write(At::span(made::MS * (1000 + at), 5), &pause))
    });
    let bytes = fs::read(directory.path().join("run.jfr")).unwrap();
    for &format in FORMATS {
        let write = |room| {
            let mut reader = Reader::from_bytes(bytes.clone()).with_threads(3);
            vmrec::export::write(&mut reader, &Options::new(format), Disk(room))
        };
        let size = write(usize::MAX).unwrap().written.bytes as usize;
        for room in [0, size - 1] {
            let is_full = matches!(write(room), Err(Error::Write(error)) if error.kind() == io::ErrorKind::StorageFull);
            assert!(is_full, "{format:?} into {room} bytes");
        }
    }
}

#[test]
#[ignore = "needs a JDK and the corpus"]
fn a_log_becomes_a_recording_that_the_jdk_reads() {
    let (directory, log) = (tempfile::tempdir().unwrap(), corpus("gclogs/unified-g1-jdk17.log"));
    export(directory.path(), "--to jfr -o gc.jfr").arg(&log).assert().success();
    let is_pause =
        |line: &&str| line.contains(" Pause ") && line.contains("->") && line.ends_with("ms");
    let logged = fs::read_to_string(&log).unwrap().lines().filter(is_pause).count();
    let events = Jdk(17).events(directory.path().join("gc.jfr"));
    assert_eq!(events.iter().filter(|event| event["type"] == "jdk.GCPhasePause").count(), logged);
    let pauses = |file: &Path| stdout(support::vmrec().arg("pauses").arg(file));
    assert_eq!(pauses(&directory.path().join("gc.jfr")), pauses(&log));
}

/// The child is this test, run again.
#[test]
#[cfg(target_os = "linux")]
fn the_export_of_a_process_that_died_is_not_complete() {
    const CHILD: &str = "VMREC_TEST_EXPORT_CHILD";
    if std::env::var_os(CHILD).is_some() {
        let recorder = vmrec::record::Settings::new().file("run.jfr").start().unwrap();
        recorder.writer().emit(&GcPause { gc_id: 1, name: "mark", stack: None });
        recorder.flush().unwrap();
        rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL)
            .unwrap();
    }
    let (directory, rings) =
        (tempfile::tempdir().unwrap(), tempfile::tempdir_in("/dev/shm").unwrap());
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", "files::the_export_of_a_process_that_died_is_not_complete"]);
    child.env(CHILD, "").env("VMREC_RINGS", rings.path()).current_dir(&directory).output().unwrap();
    export(directory.path(), "run.jfr --to csv -o out")
        .env("VMREC_RINGS", rings.path())
        .assert()
        .success();
    let read = |table: &str| read_csv(directory.path().join(format!("out/{table}/run.csv")));
    assert_eq!(read("recordings")[0]["complete"], "false");
    assert!(read("spans").iter().any(|row| row["name"].starts_with("the process died")));
}

#[test]
#[cfg(target_os = "linux")]
fn an_interrupted_command_leaves_nothing() {
    use rustix::process::{Pid, Signal, kill_process};
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};
    let recording = fs::read(made::directory(made::game).path().join("run.jfr")).unwrap();
    for (arguments, signal) in [
        ("export - --to perfetto -o out", Signal::INT),
        ("report - -o out", Signal::TERM),
        ("diff - - -o out", Signal::INT),
        ("merge - -o out", Signal::TERM),
        ("cut - --split -o out", Signal::INT),
    ] {
        let directory = tempfile::tempdir().unwrap();
        // Whoever runs the tests may be ignoring these signals.
        let mut command = Command::new("env");
        command.args(["--default-signal", env!("CARGO_BIN_EXE_vmrec")]).args(arguments.split(' '));
        let mut child = command.current_dir(&directory).stdin(Stdio::piped()).spawn().unwrap();
        // The input stays open, so the command cannot end by itself.
        let mut input = child.stdin.take().unwrap();
        input.write_all(&recording.repeat(20)).unwrap();
        let has_begun = |_| {
            std::thread::sleep(Duration::from_millis(5));
            !names(directory.path()).is_empty()
        };
        assert!((0..4000).any(has_begun), "{arguments}");
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(signal.as_raw()), "{arguments}");
        assert_eq!(names(directory.path()), [""; 0], "{arguments}");
    }
}
