//! Any bytes as the types of a chunk: what is decoded survives being encoded again.

use super::super::mutate::unseal;
use super::super::records::{Parts, put_together, take_apart};
use super::super::seeds::every_type;
use super::{assert_printable, decoder, reader};
use std::sync::LazyLock;
use vmrec::read::{Chunk, Filter};
use vmrec::report::events::TypeList;

/// The pools and events that the types are tried on. Its last record is its metadata.
static CHUNK: LazyLock<Parts> = LazyLock::new(|| {
    let mut chunk = take_apart(&every_type()).remove(0);
    unseal(&mut chunk);
    let older = chunk.records.iter().position(|it| it.type_id == vmrec::wire::METADATA_RECORD);
    chunk.records.drain(older.unwrap()..chunk.records.len() - 1);
    chunk
});

pub fn check(data: &[u8]) {
    let Some(chunk) = read_with(data) else { return };
    decoder::walk(&chunk);
    let mut types = TypeList::default();
    types.add(&chunk);
    assert_printable(&types.display(&Filter::default()).to_string());
    let again = read_with(&chunk.metadata().encode()).expect("encoded metadata is readable");
    assert_eq!(again.metadata(), chunk.metadata());
}

fn read_with(metadata: &[u8]) -> Option<Chunk> {
    let mut chunk = CHUNK.clone();
    chunk.records.last_mut()?.body = [&[0, 0, 1], metadata].concat();
    reader(&put_together(&[chunk])).next()?.ok()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let whole = reader(&every_type()).next().unwrap().unwrap().metadata().clone();
    let mut few = whole.clone();
    few.types.retain(|ty| ty.name.contains("Frame") || ty.name.len() < 8);
    vec![whole.encode(), few.encode()]
}
