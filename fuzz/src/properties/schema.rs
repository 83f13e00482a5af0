//! Any text as a schema: it is refused by name, or it gives Rust that parses and types that read.

use super::super::seeds::EVERY_TYPE;
use super::reader;
use vmrec::schema::Schema;
use vmrec::write::ChunkWriter;

pub fn check(data: &[u8]) {
    let schema = match Schema::parse(&String::from_utf8_lossy(data), "events.toml") {
        Ok(schema) => schema,
        Err(error) => return assert!(error.to_string().starts_with("events.toml:"), "{error}"),
    };
    syn::parse_file(&schema.to_rust()).unwrap();
    let mut writer = ChunkWriter::new(Vec::new(), 0);
    schema.events().for_each(|def| writer.declare(def).unwrap());
    let chunk = reader(&writer.finish().unwrap().into_inner()).next().unwrap().unwrap();
    for def in schema.events() {
        assert!(chunk.metadata().type_named(def.name()).is_some_and(|ty| ty.is_event()), "{def:?}");
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    let events = include_str!("../../../schema/runtime.toml").split("[[event]]").skip(1);
    events.map(|event| format!("[[event]]{event}").into()).chain([EVERY_TYPE.into()]).collect()
}
