//! Exits, panics, signals, limits and forks, each in a process of its own.
#![allow(unsafe_code)]

use crate::common::*;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, fs, process, thread};
use vmrec::read::Verdict;
use vmrec::record::{Error, Recorder, Settings};

/// The number that a parent put at the end of its child's settings.
fn last_setting() -> u64 {
    env::var("VMREC").unwrap().rsplit('=').next().unwrap().parse().unwrap()
}

fn kill_self() {
    // SAFETY: it takes a number, and does not return.
    unsafe { libc::raise(libc::SIGKILL) };
}

/// Runs this test again in `place`, with `VMREC` set. There it runs `host` and exits.
fn in_child(place: &Place, settings: &str, host: impl FnOnce()) -> ExitStatus {
    if env::var_os("VMREC_TEST_CHILD").is_some() {
        fs::remove_dir(place.path("")).unwrap();
        host();
        process::exit(0);
    }
    let mut child = Command::new(env::current_exe().unwrap());
    child
        .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .current_dir(place.path(""));
    child
        .env("VMREC_TEST_CHILD", "1")
        .env("VMREC", settings)
        .env("VMREC_RINGS", place.path("rings"));
    let output = child.output().unwrap();
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    fs::write(place.path("stderr"), &output.stderr).unwrap();
    output.status
}

fn segments(place: &Place) -> Vec<PathBuf> {
    let homes = place.path("rings").read_dir().unwrap().map(|home| home.unwrap().path());
    homes.flat_map(|home| home.read_dir().unwrap()).map(|segment| segment.unwrap().path()).collect()
}

#[test]
fn exit_flushes_and_removes_the_shared_memory() {
    let place = Place::new();
    let status = in_child(&place, "file=run.jfr,flush-interval=1h", || {
        let recorder = Recorder::from_env().unwrap();
        recorder.emit(&number(1));
        process::exit(3);
    });
    assert_eq!(
        (status.code(), numbered(&place.run()), verdict(&place.run())),
        (Some(3), vec![1], Verdict::Intact)
    );
    assert_eq!(segments(&place).len(), 0);
    let bytes = fs::read(place.run()).unwrap();
    assert!(
        !String::from_utf8_lossy(&bytes).contains("VMREC_TEST_CHILD")
            && !String::from_utf8_lossy(&bytes).contains("--exact")
    );
}

#[test]
fn a_crash_loop_leaves_a_bounded_number_of_private_files() {
    let place = Place::new();
    for _ in 0..20 {
        let status = in_child(&place, "file=run.jfr,ring-size=64k,flush-interval=1h", || {
            let recorder = Recorder::from_env().unwrap();
            recorder.emit(&number(1));
            process::abort();
        });
        assert_eq!(status.code(), None);
    }
    assert_eq!(place.names().iter().filter(|name| name.ends_with(".jfr")).count(), 6);
    assert_eq!(verdict(&place.run()), Verdict::Unfinished);
    let mut repair = crate::support::vmrec();
    repair.env("VMREC_RINGS", place.path("rings")).current_dir(place.path(""));
    repair.args(["repair", "run.jfr", "-o", "whole.jfr"]).assert().success();
    assert_eq!(numbered(&place.path("whole.jfr")), [1]);
    let id = vmrec::input::open(place.run()).unwrap().next().unwrap().unwrap().run().to_string();
    let segments = segments(&place);
    assert_eq!((segments.len(), segments.iter().any(|segment| segment.ends_with(&id))), (9, true));
    assert!(
        segments
            .iter()
            .all(|segment| segment.metadata().unwrap().permissions().mode() & 0o077 == 0)
    );
}

/// A child that crashes if its last setting is 1, and otherwise finishes.
fn crash_or_finish(place: &Place, crashes: bool) {
    in_child(
        place,
        &format!("file=run.jfr,ring-size=4k,label.crash={}", u8::from(crashes)),
        || {
            let recorder = Recorder::from_env().unwrap();
            recorder.emit(&number(1));
            (last_setting() == 1).then(kill_self);
        },
    );
}

#[test]
fn crashes_that_fill_a_quarter_of_the_file_system_go_but_for_the_last() {
    let place = Place::new();
    (0..3).for_each(|_| crash_or_finish(&place, true));
    let last = vmrec::input::open(place.run()).unwrap().next().unwrap().unwrap().run().to_string();
    let system = rustix::fs::statvfs(place.path("")).unwrap();
    for segment in segments(&place) {
        let ring = fs::File::options().write(true).open(segment.join("ring-1")).unwrap();
        ring.set_len(system.f_blocks * system.f_frsize / 3).unwrap();
    }
    crash_or_finish(&place, false);
    assert!(matches!(&segments(&place)[..], [kept] if kept.ends_with(last)));
}

#[test]
fn the_last_crash_is_kept_though_its_process_was_the_first_to_start() {
    let place = Place::new();
    crash_or_finish(&place, true);
    let server = segments(&place).remove(0);
    // While its lock is held, it counts as running.
    let running = fs::File::open(server.join("lock")).unwrap();
    running.lock().unwrap();
    (0..10).for_each(|_| crash_or_finish(&place, true));
    running.unlock().unwrap();
    (0..2).for_each(|_| crash_or_finish(&place, false));
    assert_eq!((segments(&place).len(), server.exists()), (8, true));
}

#[test]
fn a_kill_or_exit_at_any_step_of_the_start_leaves_only_recordings_that_read() {
    let mut counts = Vec::new();
    for step in 0..20 {
        let place = Place::new();
        let settings = |step| format!("file=run.jfr,dump-on=panic,label.step={step}");
        in_child(&place, &settings(step), || {
            // The recorder reads its clock between each two steps of its start.
            let (last, readings) = (last_setting(), AtomicU64::new(0));
            let clock = move || {
                match readings.fetch_add(1, Relaxed) == last / 2 {
                    true if last % 2 == 0 => kill_self(),
                    true => process::exit(0),
                    false => {}
                }
                Duration::ZERO
            };
            let recorder = Settings::new().env().unwrap().clock(clock).start().unwrap();
            (0..3).for_each(|_| recorder.flush().unwrap());
        });
        counts.push(place.run().exists().then(|| numbered(&place.run()).len()));

        in_child(&place, &settings(u64::MAX), || {});
        let mut left = place.names();
        left.retain(|name| !matches!(&**name, "rings" | "stderr" | "run.prev-1.jfr"));
        assert_eq!(left, ["run.jfr"], "{step}");
    }
    assert_eq!((counts[0], counts[19]), (None, Some(0)));
}

#[test]
fn neither_the_start_nor_the_first_event_waits_to_calibrate_a_clock() {
    let is_prompt = |_| {
        let status = in_child(&Place::new(), "memory", || {
            let began = Instant::now();
            let recorder = Recorder::from_env().unwrap();
            recorder.emit(&number(1));
            process::exit((began.elapsed() >= Duration::from_millis(150)).into());
        });
        status.success()
    };
    // A busy machine may delay any one attempt, and a calibration would delay all.
    assert!((0..20).any(is_prompt));
}

#[test]
fn the_recorders_threads_block_every_signal_but_their_own_faults() {
    let status = in_child(&Place::new(), "memory", || {
        let blocked = |task: PathBuf| {
            let status = fs::read_to_string(task.join("status")).unwrap();
            let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
            (field("Name:\t").to_owned(), u64::from_str_radix(field("SigBlk:\t"), 16).unwrap())
        };
        let own = blocked("/proc/thread-self".into());
        let recorder = Recorder::from_env().unwrap();
        let probe = vmrec::vm::Probe::new(&recorder);
        probe.start_sampling().unwrap();
        eventually(|| probe.is_sample_due());
        assert_eq!(blocked("/proc/thread-self".into()), own);

        let tasks = fs::read_dir("/proc/self/task").unwrap();
        let masks: std::collections::HashMap<_, _> =
            tasks.map(|task| blocked(task.unwrap().path())).collect();
        for name in ["vmrec", "vmrec-timer"] {
            use libc::*;
            let is_blocked = |signal: &i32| masks[name] >> (signal - 1) & 1 == 1;
            let hosts = [SIGINT, SIGTERM, SIGCHLD, SIGPROF, SIGPIPE, SIGXFSZ, SIGRTMIN()];
            assert!(hosts.iter().all(is_blocked), "{name}");
            assert!(![SIGSEGV, SIGBUS, SIGILL, SIGFPE].iter().any(is_blocked), "{name}");
        }
    });
    assert!(status.success());
}

#[test]
fn rings_stay_private_if_the_shared_directory_is_not() {
    let place = Place::new();
    // SAFETY: it takes nothing and cannot fail.
    let home = place.path(&format!("rings/vmrec-{}", unsafe { libc::geteuid() }));
    if env::var_os("VMREC_TEST_CHILD").is_none() {
        fs::create_dir_all(&home).unwrap();
        fs::set_permissions(&home, fs::Permissions::from_mode(0o777)).unwrap();
    }
    assert!(
        in_child(&place, "file=run.jfr", || Recorder::from_env().unwrap().emit(&number(1)))
            .success()
    );
    assert_eq!(numbered(&place.run()), [1]);
    assert!(texts(&place.run(), "vmrec.Notice", "message")[0].contains("not a private directory"));
}

#[test]
fn a_panic_is_dumped_before_the_process_can_die() {
    let place = Place::new();
    in_child(&place, "dump-on=panic", || {
        let recorder = Recorder::from_env().unwrap();
        let _ = std::panic::catch_unwind(|| panic!("an earlier one"));
        recorder.emit(&number(1));
        let _ = std::panic::catch_unwind(|| panic!("secret"));
        process::abort();
    });
    let dump = place.path("vmrec.dump-2.jfr");
    assert_eq!(numbered(&dump), [1]);
    assert!(
        texts(&dump, "jdk.DumpReason", "reason")[0]
            .starts_with("panic at tests/record/process.rs:")
    );
}

#[test]
fn a_signal_sets_off_a_dump() {
    let place = Place::new();
    let status = in_child(&place, "dump-on=SIGUSR1,dump-to=x.jfr", || {
        let recorder = Recorder::from_env().unwrap();
        recorder.emit(&number(1));
        // SAFETY: the recorder has a handler for it.
        unsafe { libc::raise(libc::SIGUSR1) };
        eventually(|| fs::exists("x.dump-1.jfr").unwrap());
    });
    assert!(status.success());
    assert_eq!(texts(&place.path("x.dump-1.jfr"), "jdk.DumpReason", "reason"), ["SIGUSR1"]);
}

#[test]
fn a_file_size_limit_ends_the_recording_and_not_the_host() {
    let mut counts = Vec::new();
    // From inside the first flush, through every later one, in steps shorter than a seal.
    for limit in (10_000..14_000).step_by(97) {
        let place = Place::new();
        let status = in_child(&place, &format!("file=run.jfr,label.limit={limit}"), || {
            let bytes = last_setting();
            // SAFETY: the limit is a valid struct.
            unsafe {
                libc::setrlimit(
                    libc::RLIMIT_FSIZE,
                    &libc::rlimit { rlim_cur: bytes, rlim_max: bytes },
                )
            };
            let outcome = Recorder::from_env().and_then(|recorder| {
                (0..100)
                    .try_for_each(|value| (recorder.emit(&number(value)), recorder.flush()).1)?;
                recorder.finish()
            });
            assert!(
                matches!(outcome, Err(Error::Io { kind: std::io::ErrorKind::FileTooLarge, .. })),
                "{outcome:?}"
            );
        });
        assert!(status.success());
        if place.run().exists() {
            let written = numbered(&place.run());
            assert_eq!(written, (0..written.len() as u64).collect::<Vec<_>>());
            counts.push(written.len());
        }
    }
    assert!(counts[0] < 2 && counts[counts.len() - 1] > 5, "{counts:?}");
}

#[test]
fn a_forked_child_leaves_its_parents_recording_alone_and_can_start_its_own() {
    let place = Place::new();
    let status = in_child(&place, "file=run.jfr,ring-size=4k,when-full=wait", || {
        let recorder = Recorder::from_env().unwrap();
        let writer = recorder.writer();
        recorder.set_global();
        writer.emit(&number(1));
        // SAFETY: the child's use of the recorder is what is under test.
        if unsafe { libc::fork() } == 0 {
            (0..10_000).for_each(|_| writer.emit(&number(666)));
            recorder.flush().unwrap();
            let own = Recorder::to_file("child.jfr").unwrap();
            (0..10_000).for_each(|_| writer.emit(&number(666)));
            vmrec::record::emit(&number(666));
            own.set_global();
            vmrec::record::emit(&number(7));
            drop(recorder);
            process::exit(0);
        }
        let mut status = -1;
        // SAFETY: `status` is a place for the result.
        unsafe { libc::wait(&mut status) };
        assert_eq!(status, 0);
        writer.emit(&number(2));
        recorder.finish().unwrap();
    });
    assert!(status.success());
    assert_eq!((numbered(&place.run()), numbered(&place.path("child.jfr"))), (vec![1, 2], vec![7]));
}

#[test]
fn a_recording_that_dies_says_so_though_no_one_finishes_it() {
    let place = Place::new();
    in_child(&place, "file=run.jfr,chunk-size=1", || {
        let recorder = Recorder::from_env().unwrap();
        fs::remove_file("run.jfr").unwrap();
        recorder.emit(&number(1));
        assert!(recorder.flush().is_err());
        process::exit(0);
    });
    let said = fs::read_to_string(place.path("stderr")).unwrap();
    assert_eq!(said.matches("it was deleted during the recording").count(), 1, "{said}");
}

#[test]
fn a_forked_child_does_not_keep_a_finished_recordings_name_in_use() {
    let place = Place::new();
    let status = in_child(&place, "file=run.jfr", || {
        let recorder = Recorder::from_env().unwrap();
        // SAFETY: the child only waits to be killed.
        let child = unsafe { libc::fork() };
        if child == 0 {
            thread::sleep(Duration::from_secs(60));
            process::abort();
        }
        recorder.finish().unwrap();
        let path = Recorder::from_env().unwrap().path().map(PathBuf::from);
        // SAFETY: it is our own child.
        unsafe { libc::kill(child, libc::SIGKILL) };
        assert!(path.unwrap().ends_with("run.jfr"));
    });
    assert!(status.success());
}

#[test]
fn check_does_not_pass_while_a_crash_hides_the_last_events() {
    let place = Place::new();
    in_child(&place, "file=run.jfr,flush-interval=1h", || {
        let recorder = Recorder::from_env().unwrap();
        recorder.emit(&vmrec::events::GcPause::default());
        recorder.flush().unwrap();
        process::abort();
    });
    let mut check = crate::support::vmrec();
    check.env("VMREC_RINGS", place.path("rings")).args(["check", "--json", "--max-pause", "1s"]);
    let printed = check.arg(place.run()).assert().code(1).get_output().stdout.clone();
    assert!(String::from_utf8(printed).unwrap().contains("unproven"));
}
