//! Our `print --json` against that of JDK 25, event by event and field by field.
//!
//! The JDK is given one chunk at a time, because of two of its faults: it reads every chunk with
//! the first chunk's clock, and it keeps an earlier chunk's types when their metadata id is the same.
//! Its third, modified UTF-8, is allowed for in [`same`]. `docs/reading.md` lists them.

use crate::corpus::rows;
use crate::made::sealed;
use crate::support::{Jdk, corpus, stdout, vmrec};
use memchr::memmem;
use serde_json::Value;
use std::fs;
use std::io::Read;
use std::path::Path;
use vmrec::read::Verdict;

#[test]
#[ignore = "needs JDK 25 and the corpus"]
fn hotspot_recordings_print_as_in_the_jdk() {
    rows("jfr/hotspot/expected.tsv")
        .iter()
        .for_each(|(path, _)| compare(path, &["--stack-depth", "1"]));
    compare(
        &corpus("jfr/hotspot/jdk25-g1.jfr"),
        &["--stack-depth", "64", "--events", "ExecutionSample,AllTypes"],
    );
    compare(
        &corpus("jfr/hotspot/jdk25-g1.jfr"),
        &["--categories", "Compiler,JA", "--events", "Comp*,Thread?leep,jdk.Java*,GC*"],
    );
}

#[test]
#[ignore = "needs JDK 25 and the corpus"]
fn public_recordings_print_as_in_the_jdk() {
    let rows = rows("jfr/public/MANIFEST.tsv");
    let readable: Vec<_> =
        rows.iter().filter(|(_, row)| row["jdk25_reads"].starts_with("yes")).collect();
    assert!(readable.len() >= 30);
    for (path, row) in readable {
        if row["file"] == "jmc-pid1.jfr" {
            // Its events do not start with `startTime`. The JDK counts them, but cannot print them.
            let failure = Jdk(25).command("jfr").arg("print").arg(path).output().unwrap();
            assert!(String::from_utf8_lossy(&failure.stderr).contains("ClassCastException"));
            let chunk = vmrec::input::open(path).unwrap().next().unwrap().unwrap();
            assert!(
                chunk.events().all(|it| it.get("startTime").as_unix_ns() == Some(it.start_ns()))
            );
        } else {
            compare(path, &["--stack-depth", "1"]);
        }
    }
}

#[test]
#[ignore = "needs JDK 25"]
fn our_recording_prints_as_in_the_jdk_and_is_unverified_once_scrubbed() {
    let directory = tempfile::tempdir().unwrap();
    let (path, scrubbed) =
        (directory.path().join("run.jfr"), directory.path().join("scrubbed.jfr"));
    fs::write(&path, sealed(2)).unwrap();
    compare(&path, &[]);
    Jdk(25).jfr(&["scrub", path.to_str().unwrap()], &scrubbed);
    let (numbers, report) = crate::made::numbers(vmrec::input::open(&scrubbed).unwrap());
    assert_eq!((numbers.len(), report.verdict), (6, Verdict::Unverified), "{report:?}");
}

fn compare(path: &Path, options: &[&str]) {
    let arguments = [&["print", "--json"], options].concat();
    let ours = stdout(vmrec().args(&arguments).arg(path));
    let theirs = chunks(path).into_iter().map(|chunk| {
        let file = tempfile::NamedTempFile::with_suffix(".jfr").unwrap();
        fs::write(&file, chunk).unwrap();
        Jdk(25).jfr(&arguments, file.path())
    });
    let theirs: Vec<String> = theirs.collect();
    let (ours, theirs) =
        (events(&ours), Vec::from_iter(theirs.iter().flat_map(|text| events(text))));
    assert!(
        !ours.is_empty() && ours.len() == theirs.len(),
        "{path:?}: {} and {}",
        ours.len(),
        theirs.len()
    );

    // Events that end together may come in either order.
    let (mut our_ties, mut their_ties) = (Vec::new(), Vec::new());
    for (ours, theirs) in ours.into_iter().map(parse).zip(theirs.into_iter().map(parse)) {
        if ours == theirs || same(&ours, &theirs) {
            continue;
        }
        assert_eq!(end(&ours), end(&theirs), "{path:?}:\n{ours}\n{theirs}");
        our_ties.push(ours);
        their_ties.push(theirs);
    }
    for ours in our_ties {
        let twin = their_ties.iter().position(|theirs| same(&ours, theirs));
        their_ties.remove(twin.unwrap_or_else(|| panic!("{path:?}:\n{ours}\n{}", their_ties[0])));
    }
}

/// Splits a file by the sizes in its headers. The JDK opens no wrappers.
fn chunks(path: &Path) -> Vec<Vec<u8>> {
    let mut bytes = fs::read(path).unwrap();
    if bytes.starts_with(&[0x1f, 0x8b]) {
        let packed = std::mem::take(&mut bytes);
        flate2::read::MultiGzDecoder::new(&packed[..]).read_to_end(&mut bytes).unwrap();
    }
    let mut rest = &bytes[..];
    let next = || {
        let size = u64::from_be_bytes(rest.get(8..16)?.try_into().unwrap());
        rest.split_off(..size as usize).map(<[u8]>::to_vec)
    };
    std::iter::from_fn(next).collect()
}

/// The text of each event. The documents are too large to hold as parsed values.
fn events(document: &str) -> Vec<&str> {
    let starts = memmem::find_iter(document.as_bytes(), "{\n      \"type\"");
    let ends = memmem::find_iter(document.as_bytes(), "\n    }");
    starts.zip(ends).map(|(start, end)| &document[start..end + 6]).collect()
}

/// The JDK writes an unpaired surrogate as an escape, which is not valid Unicode. We write U+FFFD.
fn parse(event: &str) -> Value {
    event.parse().unwrap_or_else(|_| {
        let mut pieces = event.split("\\u");
        let mut units: Vec<u16> = pieces.next().unwrap().encode_utf16().collect();
        for piece in pieces {
            match u16::from_str_radix(&piece[..4], 16).unwrap() {
                unit @ 0xd800.. => units.push(unit),
                unit => units.extend(format!("\\u{unit:04x}").encode_utf16()),
            }
            units.extend(piece[4..].encode_utf16());
        }
        String::from_utf16_lossy(&units).parse().unwrap()
    })
}

fn same(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        _ if ours == theirs => true,
        (Value::Object(ours), Value::Object(theirs)) => {
            ours.keys().eq(theirs.keys())
                && ours.values().zip(theirs.values()).all(|(a, b)| same(a, b))
        }
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| same(a, b))
        }
        // The JDK reads modified UTF-8 as plain UTF-8, and so loses NUL and all above U+FFFF.
        (Value::String(ours), Value::String(theirs)) => {
            ours.replace(|c| c == '\0' || c > '\u{ffff}', "\u{fffd}\u{fffd}") == *theirs
        }
        _ => false,
    }
}

fn end(event: &Value) -> jiff::Timestamp {
    let text = |name: &str| event["values"][name].as_str();
    let duration: jiff::SignedDuration = text("duration").unwrap_or("PT0S").parse().unwrap();
    text("startTime").unwrap().parse::<jiff::Timestamp>().unwrap() + duration
}
