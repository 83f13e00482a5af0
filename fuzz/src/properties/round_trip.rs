//! Any schema and any events come back from the reader as they went into the writer.

use super::super::dice::{Dice, noise};
use super::reader;
use std::cell::OnceCell;
use std::time::Duration;
use vmrec::read::{self, Verdict};
use vmrec::schema::{EventDef, FieldDef, FieldType, StructDef};
use vmrec::write::{At, ChunkWriter, Latin1, Stack, Symbol, Thread, Utf16, Value};

/// The type of a field.
enum Shape {
    Plain(FieldType),
    Optional(FieldType),
    Struct(Vec<Shape>),
    Array(Box<Shape>),
}

/// A value that owns its parts.
#[derive(Debug)]
enum Owned {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(String),
    Utf16(Vec<u16>),
    Latin1(Vec<u8>),
    Symbol(Symbol),
    Duration(u64),
    Thread(Thread, String),
    Stack(Stack, Vec<String>),
    List(Vec<Owned>),
}

impl Shape {
    fn any(dice: &mut Dice, depth: u32) -> Self {
        use FieldType::*;
        let plain = [
            Bool, I8, U8, I16, U16, I32, U32, I64, U64, F32, F64, Char, String, Utf16, Latin1,
            Symbol, Duration, Thread, Stack,
        ];
        match dice.below(8) {
            5 => Self::Optional(dice.pick(&[String, Symbol, Thread, Stack]).clone()),
            6 if depth < 3 => {
                Self::Struct((0..=dice.below(3)).map(|_| Self::any(dice, depth + 1)).collect())
            }
            7 if depth < 3 => match Self::any(dice, depth + 1) {
                no_element @ (Self::Plain(Duration) | Self::Optional(_) | Self::Array(_)) => {
                    no_element
                }
                element => Self::Array(Box::new(element)),
            },
            _ => Self::Plain(dice.pick(&plain).clone()),
        }
    }

    /// `path` makes the field's name, and its struct's, unique.
    fn def(&self, path: &str) -> FieldDef {
        match self {
            Self::Plain(ty) => FieldDef::new(path, ty.clone()),
            Self::Optional(ty) => FieldDef::new(path, ty.clone()).optional(),
            Self::Array(element) => element.def(path).array(),
            Self::Struct(fields) => {
                let defs = fields.iter().zip(0..).map(|(it, n)| it.def(&format!("{path}_{n}")));
                FieldDef::new(path, defs.fold(StructDef::new(path), StructDef::field))
            }
        }
    }

    fn value(&self, dice: &mut Dice) -> Owned {
        match self {
            Self::Optional(_) if dice.flip() => Owned::Null,
            Self::Plain(ty) | Self::Optional(ty) => Owned::any(ty, dice),
            Self::Struct(fields) => Owned::List(fields.iter().map(|it| it.value(dice)).collect()),
            Self::Array(element) => {
                Owned::List((0..dice.below(12)).map(|_| element.value(dice)).collect())
            }
        }
    }
}

impl Owned {
    fn any(ty: &FieldType, dice: &mut Dice) -> Self {
        match ty {
            FieldType::Bool => Self::Bool(dice.flip()),
            FieldType::I8 => Self::Int((dice.number() as i8).into()),
            FieldType::U8 => Self::Int((dice.number() as u8).into()),
            FieldType::I16 => Self::Int((dice.number() as i16).into()),
            FieldType::U16 | FieldType::Char => Self::Int((dice.number() as u16).into()),
            FieldType::I32 => Self::Int((dice.number() as i32).into()),
            FieldType::U32 => Self::Int((dice.number() as u32).into()),
            FieldType::I64 => Self::Int((dice.number() as i64).into()),
            FieldType::U64 => Self::Int(dice.number().into()),
            FieldType::F32 => Self::Float(f32::from_bits(dice.number() as u32).into()),
            FieldType::F64 => Self::Float(f64::from_bits(dice.number())),
            FieldType::Utf16 => {
                let units = dice.bytes().as_chunks().0.iter();
                Self::Utf16(units.map(|unit| u16::from_le_bytes(*unit)).collect())
            }
            FieldType::Latin1 => Self::Latin1(dice.bytes().to_vec()),
            FieldType::Symbol => Self::Symbol(Symbol::new(&dice.text())),
            FieldType::Duration => Self::Duration(dice.number() >> 1),
            FieldType::Thread => {
                let name = dice.text();
                Self::Thread(Thread::new(&name, dice.number()), name)
            }
            FieldType::Stack => {
                let names: Vec<_> = (0..dice.below(4)).map(|_| dice.text()).collect();
                let borrowed: Vec<_> = names.iter().map(String::as_str).collect();
                Self::Stack(super::super::seeds::stack(&borrowed), names)
            }
            _ => Self::Text(dice.text()),
        }
    }

    /// A list's elements have to be kept somewhere while the value borrows them.
    fn value<'a>(&'a self, store: &'a Store<'a>) -> Value<'a> {
        match self {
            Self::Null => Value::Null,
            Self::Bool(value) => Value::Bool(*value),
            Self::Int(value) => Value::Int(*value),
            Self::Float(value) => Value::Float(*value),
            Self::Text(text) => Value::Str(text),
            Self::Utf16(units) => Utf16(units).into(),
            Self::Latin1(bytes) => Latin1(bytes).into(),
            Self::Symbol(symbol) => symbol.into(),
            Self::Duration(nanos) => Duration::from_nanos(*nanos).into(),
            Self::Thread(thread, _) => Value::Thread(thread),
            Self::Stack(stack, _) => Value::Stack(stack),
            Self::List(items) => Value::List(store.values(items)),
        }
    }

    fn equals(&self, read: read::Value) -> bool {
        use read::Value as V;
        let same = |a: f64, b: f64| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
        match (self, read) {
            (Self::Null, V::Null) => true,
            (Self::Bool(value), V::Bool(read)) => *value == read,
            (Self::Int(value), V::Int(read)) => *value == i128::from(read),
            (Self::Int(value), V::Unsigned(read)) => *value == i128::from(read),
            (Self::Int(value), V::Char(read)) => *value == i128::from(read),
            (Self::Float(value), V::Float(read)) => same(*value, read.into()),
            (Self::Float(value), V::Double(read)) => same(*value, read),
            (Self::Text(text), V::String(read)) => *text == read.to_str(),
            (Self::Utf16(units), V::String(read)) => *units == read.to_utf16(),
            (Self::Latin1(bytes), V::String(read)) => {
                bytes.iter().map(|&byte| char::from(byte)).eq(read.to_str().chars())
            }
            (Self::Symbol(symbol), V::String(read)) => symbol.as_str() == read.to_str(),
            (Self::Duration(nanos), V::Duration(read)) => *nanos as i64 == read,
            (Self::Thread(_, name), read) => {
                read.as_thread().is_some_and(|it| it.name().unwrap_or_default() == *name)
            }
            (Self::Stack(_, names), read) => read.as_stack().is_some_and(|stack| {
                let read = stack.frames().map(|it| it.method()?.name().map(String::from));
                read.eq(names.iter().cloned().map(Some))
            }),
            (Self::List(fields), V::Object(read)) => {
                let mut pairs = fields.iter().zip(&read.ty().fields);
                pairs.len() == fields.len() && pairs.all(|(it, def)| it.equals(read.get(&def.name)))
            }
            (Self::List(items), V::Array(read)) => {
                read.len() == items.len() && items.iter().zip(read.iter()).all(|(a, b)| a.equals(b))
            }
            _ => false,
        }
    }
}

/// The values of one list, and the stores of the lists among them.
#[derive(Default)]
struct Store<'a> {
    values: OnceCell<Vec<Value<'a>>>,
    inner: OnceCell<Vec<Store<'a>>>,
}

impl<'a> Store<'a> {
    fn values(&'a self, items: &'a [Owned]) -> &'a [Value<'a>] {
        let inner = self.inner.get_or_init(|| items.iter().map(|_| Store::default()).collect());
        self.values.get_or_init(|| items.iter().zip(inner).map(|(it, to)| it.value(to)).collect())
    }
}

pub fn check(data: &[u8]) {
    let dice = &mut Dice(data);
    let mut writer = ChunkWriter::new(Vec::new(), 0);
    writer.set_chunk_size(dice.number());
    let (mut types, mut written) = (Vec::<Vec<Shape>>::new(), Vec::new());
    while !dice.0.is_empty() && written.len() < 16 {
        let number = dice.below(types.len() + 1);
        let name = format!("test.E{number}");
        if number == types.len() {
            let fields: Vec<_> = (0..dice.below(6)).map(|_| Shape::any(dice, 0)).collect();
            let defs = fields.iter().zip(0..).map(|(it, n)| it.def(&format!("f{number}_{n}")));
            let def = EventDef::new(&name).label(dice.text()).timed();
            writer.declare(&defs.fold(def, EventDef::field)).unwrap();
            types.push(fields);
        }
        let values: Vec<_> = types[number].iter().map(|shape| shape.value(dice)).collect();
        let (start, duration) = (dice.number() >> 2, dice.number() >> 2);
        {
            let store = Store::default();
            let at = At::span(start, duration);
            writer.write_values(&name, at, None, store.values(&values)).unwrap();
        }
        written.push((number, start as i64..(start + duration) as i64, values));
        match dice.below(16) {
            1 | 2 => writer.flush().unwrap(),
            3 => writer.rotate().unwrap(),
            _ => {}
        }
    }

    let mut reader = reader(&writer.finish().unwrap().into_inner());
    let chunks: Vec<_> = reader.by_ref().map(Result::unwrap).collect();
    let events: Vec<_> = chunks.iter().flat_map(|chunk| chunk.events()).collect();
    assert_eq!(events.len(), written.len());
    for (event, (number, time, values)) in events.iter().zip(written) {
        assert_eq!((event.name(), event.time()), (&*format!("test.E{number}"), time));
        for (index, value) in values.iter().enumerate() {
            let read = event.get(&format!("f{number}_{index}"));
            assert!(value.equals(read), "{value:?} came back as {read:?}");
        }
    }
    chunks.iter().for_each(read::Chunk::check);
    assert_eq!(reader.report().verdict, Verdict::Intact);
}

pub fn seeds() -> Vec<Vec<u8>> {
    (0..8).map(|seed| noise(seed, 256)).collect()
}
