use crate::common::*;
use crate::support::Jdk;
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;
use vmrec::read::Verdict;
use vmrec::record::{Settings, Trigger};

#[test]
fn starting_again_keeps_the_newest_earlier_recordings() {
    let place = Place::new();
    fs::write(place.path("run.2024.jfr"), "FLR\0 the user's own").unwrap();
    for run in 1..=5 {
        place.file().keep(2).start().unwrap().emit(&number(run));
    }
    assert_eq!(place.names(), ["run.2024.jfr", "run.jfr", "run.prev-3.jfr", "run.prev-4.jfr"]);
    assert_eq!(
        (numbered(&place.run()), numbered(&place.path("run.prev-4.jfr"))),
        (vec![5], vec![4])
    );
}

#[test]
fn a_file_in_use_or_of_another_kind_is_left_alone() {
    let place = Place::new();
    let (first, second) = (place.file().start().unwrap(), place.file().start().unwrap());
    let other = place.path(&format!("run.pid-{}.jfr", std::process::id()));
    assert_eq!(second.path(), Some(&*other));
    first.emit(&number(1));
    second.emit(&number(2));
    drop((first, second));
    assert_eq!((numbered(&place.run()), numbered(&other)), (vec![1], vec![2]));

    fs::write(place.path("notes.txt"), "precious").unwrap();
    let refusal = Settings::new().file(place.path("notes.txt")).start().unwrap_err();
    assert!(refusal.to_string().contains("not a recording"));
    assert_eq!(fs::read_to_string(place.path("notes.txt")).unwrap(), "precious");
}

#[test]
fn an_empty_file_is_filled_in_place_and_a_start_that_fails_leaves_none() {
    let place = Place::new();
    let failing = place.file().dump_on(Trigger::Exit).dump_to(place.path("gone/x.jfr"));
    assert!(failing.start().is_err() && place.names().is_empty());

    let held = fs::File::create(place.run()).unwrap();
    place.file().start().unwrap().emit(&number(1));
    assert_eq!(numbered(&place.run()), [1]);
    assert_eq!(held.metadata().unwrap().len(), place.run().metadata().unwrap().len());
}

#[test]
fn recorders_that_start_at_once_each_get_a_file() {
    let (place, barrier) = (Place::new(), std::sync::Barrier::new(8));
    let record = |value| {
        barrier.wait();
        let recorder = place.file().start();
        barrier.wait();
        recorder.unwrap().emit(&number(value));
    };
    std::thread::scope(|scope| (0..8).for_each(|value| drop(scope.spawn(move || record(value)))));
    let mut all: Vec<_> = place.names().iter().map(|name| numbered(&place.path(name))).collect();
    all.sort();
    assert_eq!(all, (0..8).map(|value| [value]).collect::<Vec<_>>());
}

#[cfg(unix)]
#[test]
fn names_expand_and_files_are_private() {
    use std::os::unix::fs::PermissionsExt;
    let place = Place::new();
    let recorder = Settings::new().file(place.path("%p-100%%p-%t.jfr")).start().unwrap();
    let name = &place.names()[0];
    assert!(
        name.starts_with(&format!("{}-100%p-20", std::process::id())) && name.ends_with("Z.jfr"),
        "{name}"
    );
    for path in [recorder.path().unwrap(), &recorder.dump("test").wait().unwrap()] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_stream_gets_a_whole_recording() {
    let place = Place::new();
    let recorder = Settings::new().stream(fs::File::create(place.run()).unwrap()).start().unwrap();
    recorder.emit(&number(1));
    recorder.flush().unwrap();
    assert_eq!(numbered(&place.run()), [1]);
    recorder.emit(&number(2));
    recorder.finish().unwrap();
    assert_eq!((numbered(&place.run()), verdict(&place.run())), (vec![1, 2], Verdict::Intact));
}

#[test]
fn a_repository_keeps_to_its_size_and_sets_earlier_runs_aside() {
    let place = Place::new();
    let repository = place.path("repository");
    let settings = || Settings::new().repository(&repository).keep(1).max_size(200 << 10);
    // What a kill inside a chunk's first flush leaves.
    let part = repository.join(".vmrec-01800000000000000000.jfr.vmrec-part");
    fs::create_dir(&repository).and_then(|()| fs::write(&part, "")).unwrap();
    for _ in 0..3 {
        let recorder = settings().ring_size(16 << 10).wait_when_full(true).start().unwrap();
        (0..100_000).for_each(|value| recorder.emit(&number(value)));
    }
    let entries: Vec<_> =
        repository.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    let size: u64 = entries
        .iter()
        .filter(|path| path.is_file())
        .map(|path| path.metadata().unwrap().len())
        .sum();
    assert!((100 << 10..=200 << 10).contains(&size), "{size}");
    assert_eq!(
        entries.iter().filter(|path| path.is_dir()).collect::<Vec<_>>(),
        [&repository.join("run.prev-3")]
    );
    assert!(!part.exists());
    let kept = numbered(&repository);
    assert_eq!(kept, (kept[0]..100_000).collect::<Vec<_>>());
}

#[test]
#[ignore = "needs a JDK"]
fn the_jdk_follows_a_repository_across_chunks() {
    const FOLLOW: &str = r#"
        import java.nio.file.Path;
        import java.time.Instant;
        import jdk.jfr.consumer.EventStream;
        class Follow {
            public static void main(String[] arguments) throws Exception {
                try (var stream = EventStream.openRepository(Path.of(arguments[0]))) {
                    stream.setStartTime(Instant.EPOCH);
                    stream.onEvent("vmrec.HeapUsage", event -> System.out.println(event.getLong("heapUsed")));
                    stream.start();
                }
            }
        }"#;
    for jdk in Jdk::BOTH {
        let place = Place::new();
        let repository = place.path("repository");
        fs::write(place.path("Follow.java"), FOLLOW).unwrap();
        let recorder =
            Settings::new().repository(&repository).chunk_size(12 << 10).start().unwrap();
        let mut java = Command::new("timeout");
        java.arg("100").arg(jdk.program("java")).arg(place.path("Follow.java")).arg(&repository);
        let mut java = java.stdout(Stdio::piped()).spawn().unwrap();
        let mut seen = BufReader::new(java.stdout.take().unwrap())
            .lines()
            .map(|line| line.unwrap().parse::<u64>().unwrap());
        recorder.emit(&number(0));
        assert_eq!(seen.next(), Some(0));
        for value in 1..1000 {
            recorder.emit(&number(value));
            std::thread::sleep(Duration::from_millis(2));
        }
        recorder.finish().unwrap();
        assert!(repository.read_dir().unwrap().count() > 3);
        assert_eq!(seen.collect::<Vec<_>>(), (1..1000).collect::<Vec<_>>(), "{jdk:?}");
        assert!(java.wait().unwrap().success());
    }
}
