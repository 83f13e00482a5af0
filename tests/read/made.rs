//! Recordings made for the tests: sealed ones by our writer, and foreign ones byte by byte.

use std::ops::Range;
use vmrec::events::GcPause;
use vmrec::read::{Reader, Report};
use vmrec::schema::metadata::{Annotation, Annotations, Field, Metadata, Type, names};
use vmrec::wire::{ChunkHeader, Seal, varint};
use vmrec::write::{At, ChunkWriter, Sink, Thread};

pub const ORIGIN: i64 = 1_800_000_000_000_000_000;
pub const MS: u64 = 1_000_000;

/// Writes the pause with this number. It starts at `10 * number` ms and lasts 2 ms.
pub fn pause(writer: &mut ChunkWriter<impl Sink>, thread: &Thread, number: u32) {
    let at = At::span(u64::from(number) * 10 * MS, 2 * MS).on(thread);
    writer.write(at, &GcPause { gc_id: number, name: "mark", stack: None }).unwrap();
}

/// Chunks of three flushes, each with one pause. The pauses are numbered from 0.
pub fn sealed(chunks: u32) -> Vec<u8> {
    let (mut writer, thread) = (ChunkWriter::new(Vec::new(), ORIGIN), Thread::new("main", 7));
    for number in 0..3 * chunks {
        pause(&mut writer, &thread, number);
        match number % 3 {
            2 if number + 1 == 3 * chunks => {}
            2 => writer.rotate().unwrap(),
            _ => writer.flush().unwrap(),
        }
    }
    writer.finish().unwrap().into_inner()
}

/// Where each flush of a sound recording lies, found with no help from the reader.
pub fn flushes(bytes: &[u8]) -> Vec<Range<usize>> {
    let seals = (0..=bytes.len()).filter_map(|end| Some((end, Seal::at_end_of(&bytes[..end])?)));
    seals.map(|(end, seal)| end - (seal.header.size - seal.start_offset) as usize..end).collect()
}

/// The `gcId` of each event, and the report.
pub fn numbers(mut reader: Reader) -> (Vec<u64>, Report) {
    let mut numbers = Vec::new();
    for chunk in reader.by_ref().flatten() {
        numbers.extend(chunk.events().filter_map(|event| event.get("gcId").as_u64()));
    }
    (numbers, reader.report())
}

pub fn varints(numbers: &[u64]) -> Vec<u8> {
    let mut bytes = Vec::new();
    numbers.iter().for_each(|&number| varint::push(&mut bytes, number));
    bytes
}

pub fn utf8(text: &str) -> Vec<u8> {
    [&varints(&[3, text.len() as u64]), text.as_bytes()].concat()
}

/// A chunk without seals, as another producer might write it.
#[derive(Clone)]
pub struct Foreign {
    pub header: ChunkHeader,
    metadata: Metadata,
    records: Vec<u8>,
}

impl Foreign {
    /// Declares the primitives and `types`, with ids that count from `first_id`. A type is
    /// `Name: field, field`; `!` before it makes it an event, and `=` a simple type. A field is
    /// `type name`, with `*` before a pooled type, `[]` after an array's, and `@Unit=VALUE` last.
    pub fn new(first_id: u64, types: &[&str]) -> Self {
        let primitives = "boolean byte short char int long float double java.lang.String";
        let annotations = "jdk.jfr.Timespan jdk.jfr.Timestamp jdk.jfr.Unsigned";
        let all = primitives.split(' ').chain(annotations.split(' ')).chain(types.iter().copied());
        let all: Vec<_> = all.map(|ty| ty.split_once(": ").unwrap_or((ty, ""))).collect();
        let bare = |name: &str| name.trim_matches(['!', '=', '*', '[', ']']).to_owned();
        let id = |name: &str| {
            let named = |(it, _): &(&str, &str)| bare(it).rsplit('.').next() == Some(&bare(name));
            first_id + all.iter().position(named).unwrap_or(all.len()) as u64
        };
        let field = |text: &str| {
            let words: Vec<_> = text.split(' ').collect();
            let annotations = words[2..].iter().map(|word| {
                let (name, value) = word[1..].split_once('=').unwrap_or((&word[1..], ""));
                let values = vec![("value".into(), value.into())];
                Annotation { type_id: id(name), values, ..Annotation::default() }
            });
            Field {
                name: words[1].into(),
                type_id: id(words[0]),
                pooled: words[0].starts_with('*'),
                array: words[0].ends_with("[]"),
                annotations: Annotations(annotations.collect()),
            }
        };
        let types = all.iter().zip(first_id..).map(|((name, fields), id)| {
            let is_event = name.starts_with('!');
            let start = (is_event && !fields.contains("startTime"))
                .then_some("long startTime @Timestamp=TICKS");
            Type {
                id,
                name: bare(name),
                super_type: is_event.then(|| names::EVENT.into()),
                simple: name.starts_with('='),
                fields: start.into_iter().chain(fields.split_terminator(", ")).map(field).collect(),
                ..Type::default()
            }
        });
        let header = ChunkHeader {
            major: 2,
            minor: 1,
            size: 0,
            checkpoint_offset: 0,
            metadata_offset: ChunkHeader::LEN as u64,
            start_unix_ns: ORIGIN,
            duration_ns: 1_000_000_000,
            start_ticks: 0,
            ticks_per_second: 1_000_000_000,
            state: ChunkHeader::FINISHED,
            flags: ChunkHeader::VARINTS,
        };
        let metadata = Metadata { types: types.collect(), ..Metadata::default() };
        let body = [varints(&[0, 0, 1]), metadata.encode()].concat();
        Self { header, metadata, records: Vec::new() }.record(0, &body)
    }

    pub fn id(&self, name: &str) -> u64 {
        self.metadata.type_named(name).unwrap().id
    }

    pub fn record(mut self, type_id: u64, body: &[u8]) -> Self {
        let size = varint::record_size(varint::len(type_id) + body.len());
        self.records.extend(varints(&[size as u64, type_id]).iter().chain(body));
        self
    }

    pub fn event(self, name: &str, ticks: u64, fields: &[u8]) -> Self {
        let id = self.id(name);
        self.record(id, &[&varints(&[ticks]), fields].concat())
    }

    /// Adds a checkpoint with one pool.
    pub fn pool(mut self, name: &str, entries: &[(u64, Vec<u8>)]) -> Self {
        let offset = (ChunkHeader::LEN + self.records.len()) as u64;
        let previous = std::mem::replace(&mut self.header.checkpoint_offset, offset);
        let delta = if previous == 0 { 0 } else { previous.wrapping_sub(offset) };
        let mut body = varints(&[0, 0, delta, 0, 1, self.id(name), entries.len() as u64]);
        entries.iter().for_each(|(key, value)| body.extend(varints(&[*key]).iter().chain(value)));
        self.record(1, &body)
    }

    pub fn bytes(&self) -> Vec<u8> {
        let size = (ChunkHeader::LEN + self.records.len()) as u64;
        [&ChunkHeader { size, ..self.header }.to_bytes()[..], &self.records].concat()
    }

    pub fn chunk(&self) -> vmrec::read::Chunk {
        Reader::from_bytes(self.bytes()).next().unwrap().unwrap()
    }
}

/// A foreign chunk whose events have these numbers.
pub fn numbered(first_id: u64, numbers: Range<u64>) -> Foreign {
    let chunk = Foreign::new(first_id, &["!E: int gcId"]);
    numbers.fold(chunk, |chunk, number| chunk.event("E", number, &varints(&[number])))
}
