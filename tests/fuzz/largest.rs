//! Each length and count of a valid file is set to its maximum in turn, and the file sealed again.
//! Every command must end at once, in little memory, and those that read it all must say so.

use crate::harness::mutate::change_types;
use crate::harness::records::{Parts, Record, fix_checksums, put_together, take_apart};
use crate::harness::seeds;
use assert_cmd::Command;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::time::Duration;
use vmrec::read::Reader;
use vmrec::schema::metadata::{Metadata, Type};
use vmrec::wire::{CHECKPOINT_RECORD, ChunkHeader, METADATA_RECORD, Seal, string_tag, varint};

const MUST_TELL: [&str; 3] = ["verify FILE", "print FILE", "print --json FILE"];
const OTHERS: [&str; 18] = [
    "summary FILE",
    "metadata FILE",
    "pauses FILE",
    "pauses --format phoneme -v FILE",
    "mmu FILE",
    "gc FILE",
    "why FILE",
    "tree FILE",
    "check --max-pause 1s FILE",
    "diff FILE FILE",
    "report FILE -o out.html",
    "export FILE --to perfetto -o out.pftrace",
    "export FILE --to pprof -o out.pb.gz",
    "export FILE --to folded -o out.folded",
    "export FILE --to csv --table * -o tables",
    "repair FILE -o repaired.jfr",
    "cut FILE --from 1ms -o cut.jfr",
    "merge FILE FILE -o merged.jfr",
];

/// Finds the lengths and counts in a record by the format's grammar, without the reader's help.
struct Walk<'a> {
    types: &'a Metadata,
    rest: &'a [u8],
    /// What each one is, and how many bytes of the record are left where it starts.
    found: Vec<(&'static str, usize)>,
    part: usize,
}

impl<'a> Walk<'a> {
    fn over(record: &'a Record, types: &'a Metadata) -> Vec<(&'static str, usize)> {
        let part = record.type_id.min(2) as usize;
        let mut walk = Self { types, rest: &record.body, found: Vec::new(), part };
        match record.type_id {
            METADATA_RECORD => walk.metadata(),
            CHECKPOINT_RECORD => walk.checkpoint(),
            id => walk.value(walk.ty(id)),
        }
        assert!(walk.rest.is_empty());
        walk.found.into_iter().map(|(what, left)| (what, record.body.len() - left)).collect()
    }

    fn ty(&self, id: u64) -> &'a Type {
        self.types.types.iter().find(|ty| ty.id == id).unwrap()
    }

    fn number(&mut self) -> u64 {
        varint::take(&mut self.rest).unwrap()
    }

    fn numbers(&mut self, count: u64) {
        (0..count).for_each(|_| _ = self.number());
    }

    fn bytes(&mut self, count: u64) -> &'a [u8] {
        self.rest.split_off(..count as usize).unwrap()
    }

    fn count(&mut self, what: &'static str) -> u64 {
        self.found.push((what, self.rest.len()));
        self.number()
    }

    fn metadata(&mut self) {
        self.numbers(3);
        (0..self.count("strings")).for_each(|_| self.string());
        let mut elements = 1;
        while elements > 0 {
            self.number();
            let attributes = self.count("attributes");
            self.numbers(2 * attributes);
            elements = elements - 1 + self.count("children");
        }
    }

    fn checkpoint(&mut self) {
        self.numbers(4);
        for _ in 0..self.count("pools") {
            let id = self.number();
            for _ in 0..self.count("entries") {
                self.number();
                self.value(self.ty(id));
            }
        }
    }

    fn string(&mut self) {
        match self.bytes(1)[0] {
            string_tag::NULL | string_tag::EMPTY => {}
            string_tag::UTF16 => {
                let units = self.count("UTF-16 units");
                self.numbers(units);
            }
            _ => {
                let len =
                    self.count(["metadata's text", "entry's text", "event's text"][self.part]);
                self.bytes(len);
            }
        }
    }

    fn value(&mut self, ty: &'a Type) {
        match ty.name.as_str() {
            "boolean" | "byte" => _ = self.bytes(1),
            "float" => _ = self.bytes(4),
            "double" => _ = self.bytes(8),
            "short" | "char" | "int" | "long" => self.numbers(1),
            "java.lang.String" => self.string(),
            _ => {}
        }
        for field in &ty.fields {
            let what = match self.part {
                _ if ty.name == Seal::TYPE_NAME => "seal's array",
                1 => "entry's array",
                _ => "event's array",
            };
            for _ in 0..if field.array { self.count(what) } else { 1 } {
                match field.pooled {
                    true => self.numbers(1),
                    false => self.value(self.ty(field.type_id)),
                }
            }
        }
    }
}

/// A field of every type in two flushes, each of which has metadata.
fn valid_file() -> Vec<u8> {
    let mut chunk = take_apart(&seeds::every_type()).remove(0);
    change_types(&mut chunk, seeds::drop_prose);
    let is_metadata = |record: &&mut Record| record.type_id == METADATA_RECORD;
    let mut copies = chunk.records.iter_mut().filter(is_metadata);
    let (older, newer) = (copies.next().unwrap(), copies.next().unwrap());
    older.clone_from(newer);
    put_together(&[chunk])
}

/// A name and a file for each length and count.
fn variants(maximum: u64) -> Vec<(&'static str, Vec<u8>)> {
    let valid = valid_file();
    let read = Reader::from_bytes(&*valid).next().unwrap().unwrap();
    let (chunk, mut variants) = (take_apart(&valid).remove(0), Vec::new());
    for (index, record) in chunk.records.iter().enumerate() {
        let mut add = |what, change: &dyn Fn(&mut Record)| {
            let mut changed: Parts = chunk.clone();
            change(&mut changed.records[index]);
            variants.push((what, put_together(&[changed])));
        };
        let size = ["metadata's size", "checkpoint's size", "event's size"];
        add(size[record.type_id.min(2) as usize], &|record| record.false_size = Some(maximum));
        for (what, offset) in Walk::over(record, read.metadata()) {
            add(what, &|record| record.set_number(offset, maximum));
        }
    }
    let copy = valid.len() - Seal::PAYLOAD_LEN;
    let words = [
        ("chunk's size", &[8, copy + 8][..]),
        ("checkpoint's offset", &[16, copy + 16]),
        ("metadata's offset", &[24, copy + 24]),
        ("flush's offset", &[copy + ChunkHeader::LEN + 24]),
    ];
    for (what, offsets) in words {
        let mut bytes = valid.clone();
        offsets.iter().for_each(|&at| bytes[at..at + 8].copy_from_slice(&maximum.to_be_bytes()));
        fix_checksums(&mut bytes);
        variants.push((what, bytes));
    }
    variants
}

/// The status and the message of each command.
fn run_every_command(bytes: &[u8]) -> Vec<(&'static str, Option<i32>, String)> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("FILE"), bytes).unwrap();
    let run = |words: &'static str| {
        let mut command = Command::new("sh");
        // Two seconds of CPU time, which a busy machine does not use up. The timeout is for a wait.
        let capped = r#"ulimit -v 976562 && ulimit -t 2 && exec "$@""#;
        command.args(["-c", capped, "sh", env!("CARGO_BIN_EXE_vmrec")]).args(words.split(' '));
        // Each thread reserves address space, so a machine with many cores would need a larger cap.
        command.env("RAYON_NUM_THREADS", "4").timeout(Duration::from_secs(60));
        let output = command.current_dir(&folder).output().unwrap();
        let told = if words.starts_with("verify") { output.stdout } else { Vec::new() };
        let message = String::from_utf8([told, output.stderr].concat()).unwrap();
        (words, output.status.code(), message)
    };
    MUST_TELL.into_iter().chain(OTHERS).map(run).collect()
}

fn assert_all_hold(variants: Vec<(&'static str, Vec<u8>)>) {
    let faults_of = |(what, bytes): &(&str, Vec<u8>)| {
        let fault = |(words, status, message): (&str, Option<i32>, String)| {
            let holds = match status {
                Some(0) => !MUST_TELL.contains(&words),
                Some(1 | 2) => message.contains("FILE") || !MUST_TELL.contains(&words),
                _ => false,
            };
            (!holds).then(|| format!("{what}: `{words}`: {status:?}: {message}"))
        };
        Vec::from_iter(run_every_command(bytes).into_iter().filter_map(fault))
    };
    println!("{} files", variants.len());
    let faults: Vec<_> = variants.par_iter().flat_map(faults_of).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn one_of_each_kind(maximum: u64) -> Vec<(&'static str, Vec<u8>)> {
    let mut kinds = BTreeSet::new();
    let chosen = Vec::from_iter(variants(maximum).into_iter().filter(|it| kinds.insert(it.0)));
    assert_eq!(kinds.len(), 19, "{kinds:?}");
    chosen
}

#[test]
fn the_valid_file_passes_every_command() {
    for (words, status, message) in run_every_command(&valid_file()) {
        assert!(status == Some(0), "`{words}`: {status:?}: {message}");
    }
}

#[test]
fn one_length_of_each_kind_at_its_maximum() {
    assert_all_hold(one_of_each_kind(u64::MAX));
}

#[test]
#[ignore = "needs a minute"]
fn one_length_of_each_kind_at_the_maxima_of_java() {
    assert_all_hold(
        [i32::MAX as u64, i64::MAX as u64].into_iter().flat_map(one_of_each_kind).collect(),
    );
}

#[test]
#[ignore = "needs minutes"]
fn every_length_at_its_maximum() {
    assert_all_hold(variants(u64::MAX));
}
