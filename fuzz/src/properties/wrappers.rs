//! Bytes give the same events however they arrive: bare, packed, or in a file that is followed.
//! A broken wrapper gives an error or a report.

use super::super::seeds;
use super::{reader, share_out};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Cursor, Write};
use std::sync::LazyLock;
use vmrec::input::{self, Options};
use vmrec::read::{ErrorKind, Reader, Stream, Verdict};
use vmrec::write::ChunkWriter;

/// A digest of the events, of which a small input may unpack to millions, and the verdict.
type Outcome = Result<(u64, Verdict), ErrorKind>;

type Wrap = fn(&[u8]) -> Vec<u8>;

const WRAPPERS: [Wrap; 3] = [gzip, lz4, zip];

pub fn check(data: &[u8]) {
    let bare = opened(data);
    // One more wrapper could pass a limit, and would count towards the ratio.
    if matches!(data, [0x1f, 0x8b, ..] | [0x04, 0x22, 0x4d, 0x18, ..] | [b'P', b'K', 3, 4, ..]) {
        return;
    }
    let packed = || WRAPPERS.iter().for_each(|wrap| assert_eq!(opened(&wrap(data)), bare));
    let cut = || {
        let packed = gzip(data);
        let cut = opened(&packed[..packed.len() - 1 - data.len() % 8]);
        assert!(matches!(cut, Err(_) | Ok((_, Verdict::Damaged))), "{cut:?}");
    };
    share_out(data, &[&packed, &cut, &|| check_followed(data)]);
}

/// Following never waits here: a first chunk gets the file opened, and then its folder goes.
fn check_followed(data: &[u8]) {
    static FIRST: LazyLock<Vec<u8>> =
        LazyLock::new(|| ChunkWriter::new(Vec::new(), 0).finish().unwrap().into_inner());
    let (folder, bytes) = (tempfile::tempdir().unwrap(), [&FIRST, data].concat());
    fs::write(folder.path().join("run.jfr"), &bytes).unwrap();
    let mut follower = input::follow(&folder).unwrap();
    follower.start_ns().unwrap();
    folder.close().unwrap();
    let (followed, read) = (outcome(follower), outcome(reader(&bytes)));
    if matches!(read, Ok((_, Verdict::Intact | Verdict::Unverified))) {
        assert_eq!(followed, read);
    }
}

fn opened(data: &[u8]) -> Outcome {
    let reader = Options::default().open_stream(Stream::new("input", Cursor::new(data.to_vec())));
    outcome(reader.map_err(|error| error.kind)?)
}

fn outcome(mut reader: Reader) -> Outcome {
    let mut events = DefaultHasher::new();
    for chunk in &mut reader {
        let chunk = chunk.map_err(|error| error.kind)?;
        chunk.check();
        chunk.events().for_each(|event| (event.name(), event.time()).hash(&mut events));
    }
    Ok((events.finish(), reader.report().verdict))
}

/// Recordings, a log and a trace, bare and in each wrapper, and one in all three.
pub fn seeds() -> Vec<Vec<u8>> {
    // Two chunks of two flushes, without seals and with.
    let mut bare = seeds::recordings()[4..6].to_vec();
    bare.extend([seeds::gc_logs().remove(0), seeds::traces().remove(0)]);
    let packed = Vec::from_iter(bare.iter().flat_map(|bytes| WRAPPERS.map(|wrap| wrap(bytes))));
    [vec![zip(&gzip(&lz4(&bare[1])))], bare, packed].concat()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn lz4(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zip(bytes: &[u8]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("input", zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(bytes).unwrap();
    archive.finish().unwrap().into_inner()
}
