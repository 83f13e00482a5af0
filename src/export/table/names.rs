//! Threads, classes, methods, stacks and other compound values as text, each worked out once a chunk.

use super::rows::{Batch, Cell, Filled, Origin, Rows, past_limit};
use super::standard::Standard;
use crate::export::Error;
use crate::limits::export::MAX_CELL_BYTES;
use crate::read::{Chunk, FieldHandle, Frame, Object, Stack, Value};
use crate::timeline::{Function, Naming};
use foldhash::HashMap;
use foldhash::quality::FixedState;
use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, Hasher};
use std::sync::Arc;

/// How many structs deep JSON goes. Pools refer to each other in circles.
const JSON_DEPTH: usize = 6;

/// How many bytes of text are remembered. Past that they are forgotten, and worked out again.
const REMEMBERED_BYTES: usize = 32 << 20;

pub struct Names<'a> {
    chunk: &'a Chunk,
    naming: Naming,
    /// By type and key.
    pooled: HashMap<(usize, u64), String>,
    pooled_bytes: usize,
    /// The text of the latest value that is in no pool.
    latest: String,
    /// Each method's place in `functions`, by its key.
    methods: HashMap<Option<u64>, u32>,
    /// With its full name, and the hash of that.
    functions: Vec<(Function, String, u64)>,
    /// Each stack's id and innermost function, by its key.
    stacks: HashMap<u64, (i64, Option<u32>)>,
    /// The functions and lines of the latest stack that was read, innermost first.
    frames: Vec<(u32, u32)>,
}

impl<'a> Names<'a> {
    pub fn new(chunk: &'a Chunk) -> Self {
        let (pooled, latest, methods, functions, stacks, frames) = Default::default();
        let naming = Naming::new(chunk);
        Self { chunk, naming, pooled, pooled_bytes: 0, latest, methods, functions, stacks, frames }
    }

    /// A value's name if it has one, or else JSON.
    #[inline]
    pub fn text(&mut self, value: Value<'a>) -> Result<&str, Error> {
        let key = value.as_object().and_then(|object| Some((object.type_index(), object.key()?)));
        // These names are not kept for good, so they take no room from those that are.
        let (chunk, naming) = (self.chunk, &mut self.naming.clone());
        let mut describe = || {
            let mut room = MAX_CELL_BYTES;
            match json(value, naming, JSON_DEPTH, &mut room).ok_or_else(|| too_large(chunk))? {
                serde_json::Value::String(name) => Ok::<_, Error>(name),
                other => Ok(other.to_string()),
            }
        };
        let Some(key) = key else {
            self.latest = describe()?;
            return Ok(&self.latest);
        };
        if self.pooled_bytes > REMEMBERED_BYTES {
            (self.pooled, self.pooled_bytes) = Default::default();
        }
        Ok(match self.pooled.entry(key) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let text = new.insert(describe()?);
                self.pooled_bytes += text.len();
                text
            }
        })
    }

    /// A stack's id, which is a hash of its frames and so the same in every chunk, and its
    /// innermost function.
    #[inline]
    pub fn stack(&mut self, stack: Stack<'a>) -> (i64, Option<&str>) {
        let known = stack.key().and_then(|key| self.stacks.get(&key)).copied();
        let (id, function) = known.unwrap_or_else(|| self.read_stack(stack));
        (id, function.map(|place| self.functions[place as usize].1.as_str()))
    }

    /// Adds a row for each of the chunk's stacks whose id `is_new`.
    pub fn write_stacks<B: Batch>(
        &mut self,
        origin: &Arc<Origin>,
        is_new: impl Fn(i64) -> bool,
        mut emit: impl FnMut(Filled<B>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let chunk = self.chunk;
        let types =
            chunk.metadata().types.iter().filter(|ty| ty.name.ends_with(".types.StackTrace"));
        let entries = types.filter_map(|ty| chunk.pool(ty.id)).flat_map(|pool| pool.entries());
        let mut rows = Rows::new(Standard::Stacks.table(), origin);
        let (mut text, mut at_lines, mut remembered) = (String::new(), HashMap::default(), 0);
        for stack in entries.filter_map(|entry| entry.value().as_stack()) {
            let (id, innermost) = self.read_stack(stack);
            if !is_new(id) {
                continue;
            }
            if remembered > REMEMBERED_BYTES {
                (at_lines, remembered) = Default::default();
            }
            text.clear();
            for &(place, line) in self.frames.iter().rev() {
                let at_line = || {
                    let name = self.functions[place as usize].0.at_line(line).replace(';', ":");
                    remembered += name.len();
                    name
                };
                text.extend((!text.is_empty()).then_some(';'));
                text.push_str(at_lines.entry((place, line)).or_insert_with(at_line));
                if text.len() > MAX_CELL_BYTES {
                    return Err(too_large(chunk));
                }
            }
            let cells = [
                id.into(),
                innermost.map(|place| self.functions[place as usize].1.as_str()).into(),
                (self.frames.len() as i64).into(),
                Cell::Bool(stack.truncated()),
                text.as_str().into(),
            ];
            rows.add(cells, &mut emit)?;
        }
        emit(rows.finish())
    }

    fn read_stack(&mut self, stack: Stack<'a>) -> (i64, Option<u32>) {
        self.frames.clear();
        let mut hasher = FixedState::default().build_hasher();
        hasher.write_u8(stack.truncated().into());
        for frame in stack.frames() {
            let (place, line) = (self.function(frame), frame.line().unwrap_or(0));
            hasher.write_u64(self.functions[place as usize].2);
            hasher.write_u32(line);
            self.frames.push((place, line));
        }
        let read = ((hasher.finish() >> 1) as i64, self.frames.first().map(|&(place, _)| place));
        self.stacks.extend(stack.key().map(|key| (key, read)));
        read
    }

    #[inline]
    fn function(&mut self, frame: Frame) -> u32 {
        *self.methods.entry(frame.method_key()).or_insert_with(|| {
            let function = self.naming.function(frame.method());
            let name = function.full_name();
            let hash = FixedState::default().hash_one(&name);
            self.functions.push((function, name, hash));
            self.functions.len() as u32 - 1
        })
    }
}

/// What people call a thread, a method, a class, or any other pool entry that has a `name`.
fn name<'a>(object: Object<'a>, naming: &mut Naming) -> Option<Cow<'a, str>> {
    let value = Value::Object(object);
    match object.ty().name.as_str() {
        "java.lang.Thread" => value.as_thread()?.name(),
        "java.lang.Class" if !naming.is_script => {
            Some(value.as_class()?.name()?.replace('/', ".").into())
        }
        ty if ty.ends_with(".types.Method") => {
            Some(naming.function(value.as_method()).full_name().into())
        }
        _ => object.at(object.key().and(FieldHandle::new(object.ty(), "name"))).as_str(),
    }
}

/// `None` once it would take more than `room` bytes, roughly.
fn json(
    value: Value,
    naming: &mut Naming,
    depth: usize,
    room: &mut usize,
) -> Option<serde_json::Value> {
    let json: serde_json::Value = match value {
        Value::Object(object) if let Some(name) = name(object, naming) => name.into(),
        Value::Null | Value::Duration(i64::MIN) | Value::Timestamp(i64::MIN) => ().into(),
        Value::Object(_) | Value::Array(_) if depth == 0 => ().into(),
        Value::Bool(value) => value.into(),
        Value::Int(value) | Value::Duration(value) | Value::Timestamp(value) => value.into(),
        Value::Unsigned(value) => value.into(),
        Value::Float(value) => value.into(),
        Value::Double(value) => value.into(),
        Value::Char(unit) => String::from_utf16_lossy(&[unit]).into(),
        Value::String(text) => text.to_str().into(),
        Value::Array(array) => array
            .iter()
            .map(|element| json(element, naming, depth - 1, room))
            .collect::<Option<_>>()?,
        Value::Object(object) => {
            let mut fields = serde_json::Map::new();
            for (field, value) in object.fields() {
                *room = room.checked_sub(field.name.len())?;
                fields.insert(field.name.clone(), json(value, naming, depth - 1, room)?);
            }
            fields.into()
        }
    };
    *room = room.checked_sub(json.as_str().map_or(0, str::len) + 8)?;
    Some(json)
}

fn too_large(chunk: &Chunk) -> Error {
    past_limit(
        chunk.file(),
        format_args!("a stack, array or struct takes over {MAX_CELL_BYTES} bytes as text"),
    )
}
