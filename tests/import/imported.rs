//! Imports through the library, and gives the events in a form that is easy to compare.

use std::io::Cursor;
use std::path::Path;
use vmrec::import::{self, Log, Options};
use vmrec::read::{Reader, Stream, Value, Verdict};

pub const MS: i64 = 1_000_000;

/// An event. Times are Unix nanoseconds, which for a log without dates are uptimes.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub ty: String,
    pub start: i64,
    pub duration: i64,
    pub run: String,
    pub thread: u64,
    fields: Vec<(&'static str, String)>,
}

impl Event {
    pub fn text(&self, name: &str) -> &str {
        self.fields.iter().find(|(field, _)| *field == name).map_or("", |(_, value)| value)
    }

    #[track_caller]
    pub fn number(&self, name: &str) -> i64 {
        self.text(name).parse().unwrap()
    }

    pub fn end(&self) -> i64 {
        self.start + self.duration
    }
}

pub struct Imported(pub Vec<Event>);

impl Imported {
    pub fn text(text: &str) -> Self {
        Self::files(&[text.as_bytes()], &Options::default())
    }

    pub fn files(files: &[&[u8]], options: &Options) -> Self {
        Self::read(Reader::from_bytes(recording(files, options).expect("it is recognised")))
    }

    pub fn open(path: &Path) -> Self {
        Self::read(vmrec::input::open(path).unwrap())
    }

    pub fn read(mut reader: Reader) -> Self {
        const FIELDS: &str = "gcId name cause kind when heapUsed promoted percent workingTime timeToStop \
            sumOfPauses code message id traceTicks records tracepoints lostRecords succeded";
        let mut events = Vec::new();
        for chunk in &mut reader {
            let chunk = chunk.unwrap();
            events.extend(chunk.events().map(|event| {
                Event {
                    ty: event.name().to_owned(),
                    start: event.start_ns(),
                    duration: event.duration_ns(),
                    run: chunk.run().to_string(),
                    thread: event.get("eventThread").get("osThreadId").as_u64().unwrap_or(0),
                    fields: FIELDS
                        .split_whitespace()
                        .filter_map(|name| Some((name, show(event.get(name))?)))
                        .collect(),
                }
            }));
        }
        assert_ne!(reader.report().verdict, Verdict::Damaged);
        Self(events)
    }

    /// The events of a type, in the file's order.
    pub fn of(&self, ty: &str) -> Vec<&Event> {
        self.0.iter().filter(|event| event.ty == ty).collect()
    }

    /// The start and duration of each event of a type, in order of time.
    pub fn spans(&self, ty: &str) -> Vec<(i64, i64)> {
        let mut spans: Vec<_> =
            self.of(ty).iter().map(|event| (event.start, event.duration)).collect();
        spans.sort();
        spans
    }

    pub fn pauses(&self) -> Vec<(i64, i64)> {
        self.spans("jdk.GCPhasePause")
    }

    /// The messages of the notices with a code, a line each.
    pub fn notices(&self, code: &str) -> String {
        let notices =
            self.of("vmrec.Notice").into_iter().filter(|event| event.text("code") == code);
        notices.map(|event| format!("{}\n", event.text("message"))).collect()
    }

    /// How many runs have pauses.
    pub fn runs(&self) -> usize {
        self.of("jdk.GCPhasePause").chunk_by(|one, next| one.run == next.run).count()
    }
}

fn show(value: Value<'_>) -> Option<String> {
    let number = value.as_duration_ns().or(value.as_i64()).or(value.as_bool().map(i64::from));
    number.map(|number| number.to_string()).or(value.as_str().map(String::from))
}

/// The JFR that some files become, unless one of them is refused or not recognised.
pub fn recording(files: &[&[u8]], options: &Options) -> Option<Vec<u8>> {
    let logs = files.iter().enumerate().map(|(index, bytes)| {
        Log::recognise(Stream::new(format!("file{index}"), Cursor::new(bytes.to_vec()))).ok()?
    });
    let mut recording = Vec::new();
    import::write(logs.collect::<Option<_>>()?, options, &mut recording).unwrap();
    Some(recording)
}

/// The rows of a table, without its heading.
pub fn table(path: &Path) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(path).unwrap();
    text.lines().skip(1).map(|line| line.split('\t').map(String::from).collect()).collect()
}
