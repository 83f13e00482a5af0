use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use vmrec::read::{Event, Verdict};
use vmrec::record::Settings;

/// A directory for one test.
pub struct Place(tempfile::TempDir);

impl Place {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Settings that record into `run.jfr`.
    pub fn file(&self) -> Settings {
        Settings::new().file(self.run())
    }

    pub fn run(&self) -> PathBuf {
        self.path("run.jfr")
    }

    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = self
            .0
            .path()
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }
}

/// Something from each event of a type, in the file's order. The file must not be damaged.
#[track_caller]
pub fn each<T>(path: &Path, name: &str, mut take: impl FnMut(Event) -> T) -> Vec<T> {
    let mut reader = vmrec::input::open(path).unwrap();
    let mut taken = Vec::new();
    for chunk in reader.by_ref() {
        taken.extend(chunk.unwrap().events_of(|ty| ty.name == name).map(&mut take));
    }
    assert_ne!(reader.report().verdict, Verdict::Damaged, "{:?}", reader.report());
    taken
}

#[track_caller]
pub fn numbers(path: &Path, name: &str, field: &str) -> Vec<u64> {
    each(path, name, |event| event.get(field).as_u64().unwrap())
}

#[track_caller]
pub fn texts(path: &Path, name: &str, field: &str) -> Vec<String> {
    each(path, name, |event| event.get(field).as_str().unwrap().into_owned())
}

/// Tests number their events with `HeapUsage`.
#[track_caller]
pub fn numbered(path: &Path) -> Vec<u64> {
    numbers(path, "vmrec.HeapUsage", "heapUsed")
}

pub fn number(heap_used: u64) -> vmrec::events::HeapUsage {
    vmrec::events::HeapUsage { heap_used }
}

pub fn verdict(path: &Path) -> Verdict {
    vmrec::input::open(path).unwrap().verify().unwrap().verdict
}

/// A clock that moves only when told to.
#[derive(Clone, Default)]
pub struct FakeClock(Arc<AtomicU64>);

impl FakeClock {
    pub fn drives(&self, settings: Settings) -> Settings {
        let nanos = self.0.clone();
        settings.clock(move || Duration::from_nanos(nanos.load(SeqCst)))
    }

    pub fn advance_us(&self, micros: i64) {
        self.0.fetch_add((micros * 1000) as u64, SeqCst);
    }
}

/// A stream into a file that blocks while its gate is locked.
pub struct Gated(pub Arc<Mutex<()>>, pub std::fs::File);

impl Write for Gated {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        drop(self.0.lock());
        self.1.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}
