//! Random schemas and values come back as they went in.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::time::Duration;
use vmrec::read::{self, Reader, Verdict};
use vmrec::schema::{EventDef, FieldDef, FieldType, StructDef};
use vmrec::wire::{CHECKPOINT_RECORD, ChunkHeader, Seal, varint};
use vmrec::write::{At, ChunkWriter, Latin1, Symbol, Utf16, Value};

/// A value that owns its parts, and knows its type.
#[derive(Clone, Debug)]
enum Owned {
    Bool(bool),
    Int(FieldType, i128),
    F32(f32),
    F64(f64),
    Text(Option<String>),
    Utf16(Vec<u16>),
    Latin1(Vec<u8>),
    Symbol(Symbol),
    Duration(Option<u64>),
    Struct(Vec<Owned>),
    /// This many of one element.
    Array(Box<Owned>, usize),
}

fn integer(ty: FieldType, min: i128, max: i128) -> impl Strategy<Value = Owned> {
    let any_width = (min..=max, 0..64).prop_map(|(value, shift)| value >> shift);
    prop_oneof![Just(min), Just(max), any_width]
        .prop_map(move |value| Owned::Int(ty.clone(), value))
}

fn owned() -> impl Strategy<Value = Owned> {
    use proptest::collection::vec;
    let unit = prop_oneof![Just(0xffff), 0xd800..0xe000_u16, any::<u16>()];
    let leaf = prop_oneof![
        any::<bool>().prop_map(Owned::Bool),
        integer(FieldType::I8, i8::MIN.into(), i8::MAX.into()),
        integer(FieldType::U8, 0, u8::MAX.into()),
        integer(FieldType::I16, i16::MIN.into(), i16::MAX.into()),
        integer(FieldType::U16, 0, u16::MAX.into()),
        integer(FieldType::Char, 0, u16::MAX.into()),
        integer(FieldType::I32, i32::MIN.into(), i32::MAX.into()),
        integer(FieldType::U32, 0, u32::MAX.into()),
        integer(FieldType::I64, i64::MIN.into(), i64::MAX.into()),
        integer(FieldType::U64, 0, u64::MAX.into()),
        any::<u32>().prop_map(|bits| Owned::F32(f32::from_bits(bits))),
        any::<f64>().prop_map(Owned::F64),
        any::<Option<String>>().prop_map(Owned::Text),
        vec(unit, 0..200).prop_map(Owned::Utf16),
        vec(any::<u8>(), 0..200).prop_map(Owned::Latin1),
        any::<String>().prop_map(|text| Owned::Symbol(Symbol::new(&text))),
        proptest::option::of(0..=i64::MAX as u64).prop_map(Owned::Duration),
    ];
    leaf.prop_recursive(3, 24, 5, |inner| {
        let array = |(element, count)| match element {
            Owned::Array(..) | Owned::Duration(_) | Owned::Text(None) => element,
            element => Owned::Array(Box::new(element), count),
        };
        prop_oneof![
            vec(inner.clone(), 1..5).prop_map(Owned::Struct),
            (inner, 0..30_usize).prop_map(array)
        ]
    })
}

impl Owned {
    /// `path` makes the field's name, and its struct's, unique.
    fn def(&self, path: String) -> FieldDef {
        let ty = match self {
            Self::Bool(_) => FieldType::Bool,
            Self::Int(ty, _) => ty.clone(),
            Self::F32(_) => FieldType::F32,
            Self::F64(_) => FieldType::F64,
            Self::Text(None) => return FieldDef::new(path, FieldType::String).optional(),
            Self::Text(_) => FieldType::String,
            Self::Utf16(_) => FieldType::Utf16,
            Self::Latin1(_) => FieldType::Latin1,
            Self::Symbol(_) => FieldType::Symbol,
            Self::Duration(_) => return FieldDef::new(path, FieldType::Duration).optional(),
            Self::Struct(fields) => {
                let defs = fields
                    .iter()
                    .enumerate()
                    .map(|(index, field)| field.def(format!("{path}_{index}")));
                defs.fold(StructDef::new(&path), StructDef::field).into()
            }
            Self::Array(element, _) => return element.def(path).array(),
        };
        FieldDef::new(path, ty)
    }

    fn value(&self) -> Value<'_> {
        match self {
            Self::Bool(value) => Value::Bool(*value),
            Self::Int(_, value) => Value::Int(*value),
            Self::F32(value) => (*value).into(),
            Self::F64(value) => (*value).into(),
            Self::Text(text) => text.as_deref().into(),
            Self::Utf16(units) => Utf16(units).into(),
            Self::Latin1(bytes) => Latin1(bytes).into(),
            Self::Symbol(symbol) => symbol.into(),
            Self::Duration(nanos) => nanos.map(Duration::from_nanos).into(),
            Self::Struct(fields) => {
                Value::List(fields.iter().map(Self::value).collect::<Vec<_>>().leak())
            }
            Self::Array(element, count) => Value::List(vec![element.value(); *count].leak()),
        }
    }

    fn equals(&self, read: read::Value) -> bool {
        use read::Value as V;
        match (self, read) {
            (Self::Bool(value), V::Bool(read)) => *value == read,
            (Self::Int(_, value), V::Int(read)) => *value == read.into(),
            (Self::Int(_, value), V::Unsigned(read)) => *value == read.into(),
            (Self::Int(_, value), V::Char(read)) => *value == read.into(),
            (Self::F32(value), V::Float(read)) => {
                *value == read || (value.is_nan() && read.is_nan())
            }
            (Self::F64(value), V::Double(read)) => value.to_bits() == read.to_bits(),
            (Self::Text(None), V::Null) => true,
            (Self::Text(Some(text)), V::String(read)) => *text == read.to_str(),
            (Self::Utf16(units), V::String(read)) => *units == read.to_utf16(),
            (Self::Latin1(bytes), V::String(read)) => {
                bytes.iter().map(|&byte| char::from(byte)).eq(read.to_str().chars())
            }
            (Self::Symbol(symbol), V::String(read)) => symbol.as_str() == read.to_str(),
            (Self::Duration(nanos), V::Duration(read)) => {
                nanos.map_or(i64::MIN, |nanos| nanos as i64) == read
            }
            (Self::Struct(fields), V::Object(read)) => {
                let mut pairs = fields.iter().zip(&read.ty().fields);
                pairs.len() == fields.len()
                    && pairs.all(|(field, def)| field.equals(read.get(&def.name)))
            }
            (Self::Array(element, count), V::Array(read)) => {
                read.len() == *count && read.iter().all(|read| element.equals(read))
            }
            _ => false,
        }
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_event_reads_back(
        events in proptest::collection::vec((proptest::collection::vec(owned(), 0..6), 0..1_u64 << 52, 0..1_u64 << 30), 1..5),
        chunk_size in 1..4000_u64,
    ) {
        let mut writer = ChunkWriter::new(Vec::new(), 0);
        writer.set_chunk_size(chunk_size);
        for (number, (fields, start, duration)) in events.iter().enumerate() {
            let defs = fields.iter().enumerate().map(|(index, field)| field.def(format!("f{number}_{index}")));
            let def = defs.fold(EventDef::new(format!("test.E{number}")).timed(), EventDef::field);
            writer.declare(&def).unwrap();
            let values: Vec<_> = fields.iter().map(Owned::value).collect();
            writer.write_values(def.name(), At::span(*start, *duration), None, &values).unwrap();
        }

        let mut reader = Reader::from_bytes(writer.finish().unwrap().into_inner()).with_threads(1);
        let chunks: Vec<_> = reader.by_ref().map(Result::unwrap).collect();
        let read: Vec<_> = chunks.iter().flat_map(|chunk| chunk.events()).collect();
        prop_assert_eq!(read.len(), events.len());
        for (number, (event, (fields, start, duration))) in read.iter().zip(&events).enumerate() {
            prop_assert_eq!(event.time(), *start as i64..(start + duration) as i64);
            for (index, field) in fields.iter().enumerate() {
                let value = event.get(&format!("f{number}_{index}"));
                prop_assert!(field.equals(value), "{field:?} came back as {value:?}");
            }
        }
        prop_assert_eq!(reader.report().verdict, Verdict::Intact);
    }
}

#[test]
fn a_value_that_does_not_fit_its_field_is_refused_by_name() {
    let mut writer = ChunkWriter::new(Vec::new(), 0);
    writer
        .declare(&EventDef::new("test.Level").field(FieldDef::new("depth", FieldType::U8)))
        .unwrap();
    let mut write = |values: &[Value]| {
        writer.write_values("test.Level", At::instant(0), None, values).unwrap_err().to_string()
    };
    assert_eq!(
        write(&[256.into()]),
        "`test.Level`: field `depth` is of type u8 and cannot hold Int(256)"
    );
    assert_eq!(write(&[]), "`test.Level`: it has 1 fields but was given 0 values");
}

#[test]
fn a_seal_is_timed_at_the_end_of_its_flush() {
    let mut writer = ChunkWriter::new(Vec::new(), 0);
    for time in [5_000, 70_000] {
        writer.extend_to(time);
        writer.flush().unwrap();
    }
    writer.extend_to(900_000);
    let bytes = writer.finish().unwrap().into_inner();
    let mut records = &bytes[ChunkHeader::LEN..];
    let seals = std::iter::from_fn(|| varint::take_record(&mut records));
    let times = seals.filter(|(record, _)| Seal::at_end_of(record).is_some()).map(|(_, mut it)| {
        assert_eq!(varint::take(&mut it), Some(CHECKPOINT_RECORD));
        varint::take(&mut it).unwrap()
    });
    assert_eq!(times.collect::<Vec<_>>(), [5_000, 70_000, 900_000]);
}
