//! Any bytes as the ring that a crash left: `repair` keeps every flushed event, and verifies.
//!
//! An input is the ring's seven header words and then its data. The files go under `VMREC_RINGS`.

use super::super::seeds::stack;
use super::{reader, repair};
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use vmrec::events::{Frame, GcPause, HostCall};
use vmrec::record::{Recorder, Settings};

/// Where the producer's and the consumer's words lie in a ring's file.
const WORDS: [Range<usize>; 2] = [0..32, 128..152];
const HEADER_LEN: usize = 4096;

/// What a recorder would have left, had it died.
struct Crash {
    recording: Vec<u8>,
    ring_path: PathBuf,
    /// The ring just after the last flush, and with more events in it.
    rings: [Vec<u8>; 2],
}

static CRASH: LazyLock<Crash> = LazyLock::new(|| {
    let root = PathBuf::from(std::env::var_os("VMREC_RINGS").expect("VMREC_RINGS names a folder"));
    let (file, ticks) = (root.join("run.jfr"), AtomicU64::new(0));
    let settings = "ring-size=4KiB,flush-interval=1h,gc#threshold=1ms,HostCall#threshold=1ms";
    let settings = Settings::new().file(&file).apply(settings).unwrap();
    let now = move || Duration::from_micros(ticks.fetch_add(10, Ordering::Relaxed));
    let recorder = settings.clock(now).start().unwrap();
    play_frame(&recorder, "before");
    recorder.flush().unwrap();

    let homes = root.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let segment = homes.map(|home| home.join(recorder.id().to_string())).find(|it| it.exists());
    let (segment, read) = (segment.unwrap(), |path: &Path| fs::read(path).unwrap());
    let (ring_path, metadata_path) = (segment.join("ring-1"), segment.join("metadata"));
    let flushed = read(&ring_path);
    play_frame(&recorder, "after");
    let (recording, ring, metadata) = (read(&file), read(&ring_path), read(&metadata_path));
    recorder.finish().unwrap();
    fs::create_dir_all(&segment).unwrap();
    fs::write(metadata_path, metadata).unwrap();
    Crash { recording, ring_path, rings: [flushed, ring] }
});

fn play_frame(recorder: &Recorder, function: &str) {
    let (writer, stack) = (recorder.writer(), Some(&stack(&[function, "update"])));
    let _frame = writer.span(Frame { number: 1, budget: Duration::ZERO, cpu_time: None });
    for gc_id in 0..3 {
        drop(writer.span(GcPause { gc_id, name: "step", stack }));
    }
    drop(writer.span(HostCall { name: "load", cpu_time: None, stack }));
}

pub fn check(mut data: &[u8]) {
    static FLUSHED: LazyLock<u64> = LazyLock::new(|| {
        reader(&CRASH.recording).flatten().map(|chunk| chunk.events().count() as u64).sum()
    });
    let mut ring = vec![0; HEADER_LEN];
    for words in WORDS {
        let Some(bytes) = data.split_off(..words.len()) else { return };
        ring[words].copy_from_slice(bytes);
    }
    ring.extend(data);
    ring.resize(HEADER_LEN + data.len().next_power_of_two(), 0);
    fs::write(&CRASH.ring_path, ring).unwrap();

    let mut repaired = Vec::new();
    let edited = vmrec::edit::repair(&mut reader(&CRASH.recording), &mut repaired).unwrap();
    assert_eq!(edited.events - edited.recovered, *FLUSHED);
    repair::check_output(&repaired, &edited);
}

pub fn seeds() -> Vec<Vec<u8>> {
    let input = |ring: &Vec<u8>| {
        let used = ring.iter().rposition(|byte| *byte != 0).unwrap() + 16;
        [&ring[WORDS[0].clone()], &ring[WORDS[1].clone()], &ring[HEADER_LEN..used]].concat()
    };
    let seeds = CRASH.rings.iter().map(input).collect();
    // The target would prove nothing if the rings were not found.
    fs::write(&CRASH.ring_path, &CRASH.rings[1]).unwrap();
    let edited = vmrec::edit::repair(&mut reader(&CRASH.recording), std::io::sink()).unwrap();
    assert!(edited.recovered > 0, "{edited:?}");
    seeds
}
