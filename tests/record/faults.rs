//! Overload, and destinations that fail.

use crate::common::*;
use std::fs::{self, File};
use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;
use vmrec::events::{Frame, GcPause, Shutdown};
use vmrec::record::{Error, Settings, Writer};
use vmrec::schema::{EventDef, FieldDef, FieldType, Role, StructDef};
use vmrec::write::{Event, EventType, Fields, Struct, rows};

fn lost(place: &Place, name: &str) -> u64 {
    let count = |loss: vmrec::read::Event| {
        loss.get("lostEvents").as_u64().filter(|_| loss.get("lostType").as_str().unwrap() == name)
    };
    each(&place.run(), "jdk.DataLoss", count).into_iter().flatten().sum()
}

#[test]
fn under_overload_written_and_lost_add_up_to_emitted() {
    let place = Place::new();
    let recorder = place.file().ring_size(4 << 10).chunk_size(64 << 10).start().unwrap();
    thread::scope(|scope| {
        for first in [0, 200_000] {
            let handle = recorder.handle();
            scope.spawn(move || {
                (first..first + 200_000).for_each(|value| handle.emit(&number(value)))
            });
        }
    });
    let reported = recorder.finish().unwrap().lost_events;
    let mut written = numbered(&place.run());
    assert_eq!(
        (written.len() as u64 + reported, lost(&place, "vmrec.HeapUsage")),
        (400_000, reported)
    );
    written.sort_unstable();
    assert!(written.windows(2).all(|pair| pair[0] != pair[1]));
}

#[test]
fn a_stalled_destination_drops_pauses_and_frames_last_and_blocks_no_one() {
    let (place, gate) = (Place::new(), Arc::new(Mutex::new(())));
    let stream = Gated(gate.clone(), File::create(place.run()).unwrap());
    let settings =
        Settings::new().stream(stream).ring_size(16 << 10).timeout(Duration::from_millis(200));
    let recorder = settings.start().unwrap();
    let closed = gate.lock().unwrap();
    recorder.emit(&Shutdown::default());
    assert_eq!(recorder.flush(), Err(Error::Stalled));
    (0..10_000).for_each(|value| recorder.emit(&number(value)));
    for number in 0..20 {
        recorder.emit(&Frame { number, ..Frame::default() });
        recorder.emit(&GcPause::default());
    }
    assert_eq!(recorder.finish(), Err(Error::Stalled));

    drop(closed);
    eventually(|| Arc::strong_count(&gate) == 1);
    assert_eq!(numbers(&place.run(), "vmrec.Frame", "number").len(), 20);
    assert_eq!(numbers(&place.run(), "jdk.GCPhasePause", "gcId").len(), 20);
    let written = numbered(&place.run()).len() as u64;
    assert_eq!((written < 2000, written + lost(&place, "vmrec.HeapUsage")), (true, 10_000));
}

#[test]
fn an_event_too_large_for_the_ring_is_refused_and_counted() {
    let place = Place::new();
    let recorder = place.file().ring_size(4096).wait_when_full(true).start().unwrap();
    for length in [900, 1024, 1 << 20, 5] {
        recorder.emit(&Shutdown { reason: &"x".repeat(length) });
    }
    assert_eq!(recorder.finish().unwrap().lost_events, 2);
    assert_eq!(texts(&place.run(), "jdk.Shutdown", "reason"), ["x".repeat(900), "x".repeat(5)]);
    assert!(texts(&place.run(), "jdk.DataLoss", "reason")[0].contains("quarter of the ring"));
}

/// Fails its Nth write.
struct Failing(usize, File);

impl Write for Failing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = self.0.checked_sub(1).ok_or(io::ErrorKind::StorageFull)?;
        self.1.write(bytes)
    }

    fn write_vectored(&mut self, parts: &[io::IoSlice]) -> io::Result<usize> {
        self.write(&parts.iter().flat_map(|part| part.iter().copied()).collect::<Vec<_>>())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn whichever_write_fails_the_error_is_reported_and_what_was_flushed_reads() {
    for allowed in 0.. {
        let place = Place::new();
        let stream = Failing(allowed, File::create(place.run()).unwrap());
        let mut flushed = Vec::new();
        let outcome =
            Settings::new().stream(stream).ring_size(4096).wait_when_full(true).start().and_then(
                |recorder| {
                    for value in 0..5 {
                        recorder.emit(&number(value));
                        flushed.extend(recorder.flush().is_ok().then_some(value));
                    }
                    if !recorder.is_recording() {
                        // More than a ring, and no one will make room.
                        (0..1000).for_each(|value| recorder.emit(&number(value)));
                    }
                    recorder.finish()
                },
            );
        if !flushed.is_empty() {
            assert_eq!(numbered(&place.run()), flushed);
        }
        match outcome {
            Ok(_) => return assert!(allowed > 5),
            Err(error) => assert!(
                matches!(error, Error::Io { kind: io::ErrorKind::StorageFull, .. }),
                "{error}"
            ),
        }
    }
}

/// Takes a few bytes a call, is interrupted at every other, and is full after `room` bytes.
struct Grudging {
    file: File,
    room: usize,
    was_interrupted: bool,
}

impl Write for Grudging {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.was_interrupted ^= true;
        let taken = bytes.len().min(61).min(self.room);
        match taken {
            _ if self.was_interrupted => Err(io::ErrorKind::Interrupted.into()),
            0 => Err(io::ErrorKind::StorageFull.into()),
            _ => self.file.write(&bytes[..taken]).inspect(|taken| self.room -= taken),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn short_writes_lose_nothing_and_a_failure_at_any_byte_is_reported() {
    for room in (0..).step_by(1999) {
        let place = Place::new();
        let file = File::create(place.run()).unwrap();
        let settings = Settings::new().stream(Grudging { file, room, was_interrupted: false });
        let outcome = settings.start().and_then(|recorder| {
            (0..100).for_each(|value| recorder.emit(&number(value)));
            recorder.finish()
        });
        if outcome.is_ok() {
            return assert_eq!(numbered(&place.run()), (0..100).collect::<Vec<_>>());
        }
        assert!(matches!(outcome, Err(Error::Io { kind: io::ErrorKind::StorageFull, .. })));
        assert_eq!(place.run().metadata().unwrap().len(), room as u64);
    }
}

#[test]
fn an_event_that_belies_its_declaration_harms_no_other() {
    /// Declared as a pause with a stack and an array, and written as whatever bytes it holds.
    struct Liar<'a>(&'a [u8]);
    impl Event for Liar<'_> {
        const TYPE: &'static EventType = {
            static TYPE: EventType = EventType::new(|| {
                let pause = EventDef::new("test.Liar").timed().stack().role(Role::Pause);
                let pause = pause.field(FieldDef::new("names", FieldType::Utf16).array());
                pause.field(FieldDef::new("scope", FieldType::String))
            });
            &TYPE
        };
        const TIMED: bool = false;
        const HAS_STACK: bool = false;
        fn fields(&self) -> impl Fields {
            self.0
        }
    }
    let place = Place::new();
    let settings = place.file().apply("ring-size=4k,when-full=wait,dump-on=paused>1ms/2ms");
    let recorder = settings.unwrap().start().unwrap();
    for value in 0..=255 {
        recorder.emit(&Liar(&vec![value; usize::from(value) % 40]));
        recorder.emit(&number(value.into()));
    }
    assert_eq!(recorder.finish().unwrap().lost_events, 0);
    let chunks = vmrec::input::open(place.run()).unwrap().map(Result::unwrap);
    let honest = chunks.map(|chunk| chunk.events_of(|ty| ty.name == "vmrec.HeapUsage").count());
    assert_eq!(honest.sum::<usize>(), 256);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_and_a_deleted_file_are_errors() {
    let full = Settings::new().file("/dev/full").start().and_then(|recorder| recorder.finish());
    assert!(matches!(full, Err(Error::Io { kind: io::ErrorKind::StorageFull, .. })), "{full:?}");

    let place = Place::new();
    let recorder = place.file().start().unwrap();
    fs::remove_dir_all(place.path("")).unwrap();
    recorder.emit(&number(1));
    assert!(recorder.finish().unwrap_err().to_string().contains("was deleted"));
}

#[test]
fn a_clock_that_steps_back_gives_no_negative_time() {
    let (place, clock) = (Place::new(), FakeClock::default());
    clock.advance_us(1_000_000);
    let recorder = clock.drives(place.file()).chunk_size(1).start().unwrap();
    for step in [5000, -3000, -900_000, 2_000_000] {
        let writer = recorder.writer();
        let pause = writer.span(GcPause::default());
        clock.advance_us(step);
        drop(pause);
        recorder.flush().unwrap();
    }
    recorder.finish().unwrap();
    assert_eq!(
        each(&place.run(), "jdk.GCPhasePause", |pause| pause.duration_ns()),
        [5_000_000, 0, 0, 1_097_000_000]
    );
}

#[test]
fn an_emit_in_the_middle_of_another_is_counted() {
    struct Row(Writer);
    impl Struct for Row {
        fn fields(&self) -> impl Fields {
            self.0.emit(&number(1));
            7_u8
        }
    }
    struct Table([Row; 1]);
    impl Event for Table {
        const TYPE: &'static EventType = {
            static TYPE: EventType = EventType::new(|| {
                let row = StructDef::new("test.Row").field(FieldDef::new("cell", FieldType::U8));
                EventDef::new("test.Table").field(FieldDef::new("rows", row).array())
            });
            &TYPE
        };
        const TIMED: bool = false;
        const HAS_STACK: bool = false;
        fn fields(&self) -> impl Fields {
            rows(&self.0)
        }
    }
    let place = Place::new();
    let recorder = place.file().wait_when_full(true).start().unwrap();
    recorder.emit(&Table([Row(recorder.writer())]));
    assert_eq!(recorder.finish().unwrap().lost_events, 1);
    let cell = |table: vmrec::read::Event| {
        table.get("rows").as_array().unwrap().iter().next().unwrap().get("cell").as_u64()
    };
    assert_eq!(each(&place.run(), "test.Table", cell), [Some(7)]);
}
