//! Kills a recording process at random moments. The child is the same test, run again.

use crate::jdk::counts;
use crate::made::{intact, stack};
use crate::support::{Jdk, vmrec};
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};
use vmrec::events::GcPause;
use vmrec::read::Reader;
use vmrec::record::Settings;

const CHILD: &str = "VMREC_TEST_KILL_CHILD";
const THREADS: [&str; 2] = ["left", "right"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    /// Default settings, and a few thousand events a second.
    Usual,
    /// The same without shared memory.
    Unshared,
    /// A flush each millisecond and tiny chunks, so that kills fall inside both.
    Hectic,
    /// The same, with threads that never rest and rings that wrap.
    FlatOut,
}

impl Mode {
    const ALL: [Self; 4] = [Self::Usual, Self::Unshared, Self::Hectic, Self::FlatOut];

    fn longest_life(self) -> Duration {
        Duration::from_millis(if matches!(self, Self::Usual | Self::Unshared) { 300 } else { 40 })
    }
}

/// The stack changes every 50 events, so that names are introduced all the time and used later.
fn method(thread: &str, number: u32) -> String {
    format!("{thread}_{}", number / 50)
}

/// If this process is a child, records until it is killed.
fn be_the_child() {
    let Ok(mode) = env::var(CHILD) else { return };
    let mode = Mode::ALL[mode.parse::<usize>().unwrap()];
    let settings = Settings::new().file("run.jfr");
    let hectic = |it: Settings| it.flush_interval(Duration::from_millis(1)).chunk_size(64 << 10);
    let recorder = match mode {
        Mode::Usual => settings,
        Mode::Unshared => settings.shared_memory(false),
        Mode::Hectic => hectic(settings),
        Mode::FlatOut => hectic(settings).ring_size(64 << 10).wait_when_full(true),
    };
    let recorder = &recorder.start().unwrap();
    let emit = |name: &'static str| {
        let (writer, returned) = (recorder.writer(), File::create(name).unwrap());
        let mut current = stack("Game", "");
        for number in 0u32.. {
            if number % 50 == 0 {
                current = stack("Game", &method(name, number));
            }
            writer.emit(&GcPause { gc_id: number, name, stack: Some(&current) });
            returned.write_all_at(&(number + 1).to_le_bytes(), 0).unwrap();
            if mode != Mode::FlatOut && number % 5 == 0 {
                thread::sleep(Duration::from_millis(1));
            }
        }
    };
    thread::scope(|scope| {
        for name in THREADS {
            thread::Builder::new()
                .name(name.into())
                .spawn_scoped(scope, move || emit(name))
                .unwrap();
        }
        // In case the parent is gone.
        thread::sleep(Duration::from_secs(20));
        std::process::abort()
    })
}

struct Killed {
    original: PathBuf,
    repaired: PathBuf,
    /// Whose emit had returned.
    emitted: u64,
    before_repair: u64,
    after_repair: u64,
    /// From the last event in the file to the kill.
    lost_time: Duration,
}

/// How many events each thread has. They must be numbered from 0, with their names and stacks.
fn numbered(reader: Reader, context: &str) -> [u32; 2] {
    let mut counts = [0; 2];
    for chunk in reader {
        for event in chunk.expect(context).events_of(|ty| ty.name == "jdk.GCPhasePause") {
            let name = event.get("name").as_str().unwrap();
            let next = &mut counts[THREADS.iter().position(|it| *it == name).unwrap()];
            assert_eq!(event.get("gcId").as_u64(), Some((*next).into()), "{context}");
            assert_eq!(event.thread().and_then(|it| it.name()), Some(name.clone()), "{context}");
            let called = event.stack().and_then(|it| it.frames().next()?.method()?.name());
            assert_eq!(called.as_deref(), Some(&*method(&name, *next)), "{context}");
            *next += 1;
        }
    }
    counts
}

fn kill_once(test: &str, mode: Mode, round: usize, root: &Path) -> Killed {
    let (directory, context) =
        (root.join(format!("{mode:?}-{round}")), format!("{mode:?} {round}"));
    fs::create_dir(&directory).unwrap();
    let (original, repaired) = (directory.join("run.jfr"), directory.join("repaired.jfr"));
    let rings = tempfile::tempdir_in("/dev/shm").unwrap();
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", &format!("kill::{test}"), "--include-ignored"]).stdout(Stdio::null());
    child.env(CHILD, (mode as usize).to_string()).env("VMREC_RINGS", rings.path());
    let mut child = child.current_dir(&directory).spawn().unwrap();
    let spawned = Instant::now();
    while !directory.join(THREADS[0]).exists() && spawned.elapsed() < Duration::from_secs(20) {
        thread::sleep(Duration::from_micros(200));
    }
    let mut random = DefaultHasher::new();
    context.hash(&mut random);
    thread::sleep(mode.longest_life().mul_f64(random.finish() as f64 / u64::MAX as f64));
    let killed_at = jiff::Timestamp::now().as_nanosecond() as i64;
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().code(), None, "{context}: the child ended by itself");

    let run = |command: &str| {
        let mut vmrec = vmrec();
        vmrec.env("VMREC_RINGS", rings.path()).arg(command).arg(&original);
        let output = if command == "repair" { vmrec.arg("-o").arg(&repaired) } else { &mut vmrec };
        let output = output.output().unwrap();
        let told = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(0), "{context}: {told}");
        told.contains("run `vmrec repair`")
    };
    assert_eq!((run("summary"), run("repair")), (mode != Mode::Unshared, false), "{context}");
    let marks = intact(&fs::read(&repaired).unwrap()).into_iter().filter(|it| it.is_mark());
    assert!(mode == Mode::Unshared || marks.count() == 0, "{context}: a loss is marked");

    let open = |path| vmrec::input::open(path).expect(&context);
    let (before, after) =
        (numbered(open(&original), &context), numbered(open(&repaired), &context));
    let returned = THREADS.map(|name| {
        let bytes = fs::read(directory.join(name)).unwrap_or_default();
        bytes.try_into().map_or(0, u32::from_le_bytes)
    });
    for (after, returned) in after.into_iter().zip(returned) {
        let least = if mode == Mode::Unshared { 0 } else { returned };
        assert!((least..=returned + 1).contains(&after), "{context}: {after} of {returned}");
    }
    let flushed_until = open(&original).map(|chunk| chunk.unwrap().end_ns()).max().unwrap();
    let lost_time = Duration::from_nanos((killed_at - flushed_until).max(0) as u64);
    let [emitted, before_repair, after_repair] =
        [returned, before, after].map(|[left, right]| u64::from(left + right));
    Killed { original, repaired, emitted, before_repair, after_repair, lost_time }
}

/// Kills four children at a time.
fn kill(test: &str, mode: Mode, rounds: usize, root: &Path) -> Vec<Killed> {
    thread::scope(|scope| {
        let share =
            |first| (first..rounds).step_by(4).map(move |it| kill_once(test, mode, it, root));
        let killers = [0, 1, 2, 3].map(|first| scope.spawn(move || Vec::from_iter(share(first))));
        killers.into_iter().flat_map(|killer| killer.join().unwrap()).collect()
    })
}

#[test]
fn repair_recovers_every_event_once() {
    be_the_child();
    let root = tempfile::tempdir().unwrap();
    let rounds = env::var("VMREC_KILLS").map_or(4, |it| it.parse().unwrap());
    let kills = |mode| kill("repair_recovers_every_event_once", mode, rounds, root.path());
    let mut all = [Mode::Usual, Mode::FlatOut].into_iter().flat_map(kills).collect::<Vec<_>>();
    all.retain(|killed| killed.after_repair > killed.before_repair);
    assert!(!all.is_empty(), "no kill left anything to recover");
}

fn kill_and_ask_the_jdk(test: &str, mode: Mode) {
    be_the_child();
    let root = tempfile::tempdir().unwrap();
    let kills = kill(test, mode, 200, root.path());
    let (originals, repaired): (Vec<_>, Vec<_>) =
        kills.iter().map(|it| (it.original.clone(), it.repaired.clone())).unzip();
    for jdk in Jdk::BOTH {
        let counts = counts(jdk, &[&originals[..], &repaired].concat());
        let (before, after) = counts.split_at(kills.len());
        for (count, file) in after.iter().zip(&repaired) {
            assert_eq!(
                *count,
                Ok(intact(&fs::read(file).unwrap()).len() as u64),
                "{jdk:?} {file:?}"
            );
        }
        println!("{mode:?}: {jdk:?} read {} of 200 before repair", before.iter().flatten().count());
    }
    let sum = |count: fn(&Killed) -> u64| kills.iter().map(count).sum::<u64>();
    let mut lost: Vec<_> = kills.iter().map(|it| it.lost_time).collect();
    lost.sort();
    println!(
        "{mode:?}: {} events emitted, {} in the files, {} after repair; \
        unflushed time: median {:?}, most {:?}",
        sum(|it| it.emitted),
        sum(|it| it.before_repair),
        sum(|it| it.after_repair),
        lost[100],
        lost[199],
    );
}

#[test]
#[ignore = "needs JDK 17 and 25"]
fn two_hundred_with_default_settings() {
    kill_and_ask_the_jdk("two_hundred_with_default_settings", Mode::Usual);
}

#[test]
#[ignore = "needs JDK 17 and 25"]
fn two_hundred_between_rapid_flushes() {
    kill_and_ask_the_jdk("two_hundred_between_rapid_flushes", Mode::Hectic);
}

#[test]
#[ignore = "needs JDK 17 and 25"]
fn two_hundred_without_shared_memory() {
    kill_and_ask_the_jdk("two_hundred_without_shared_memory", Mode::Unshared);
}
