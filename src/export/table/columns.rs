//! The columns of an event type's table, from its metadata.

use super::rows::{Kind, Origin, Table, past_limit};
use super::standard::WHEN;
use crate::export::Error;
use crate::limits::export::MAX_COLUMNS;
use crate::limits::read::MAX_NESTING;
use crate::read::Chunk;
use crate::schema::metadata::{Field, Type};
use foldhash::HashSet;

/// How a field becomes cells.
#[derive(Debug)]
pub enum Shape {
    /// It is the start or the duration, which every table begins with.
    When,
    /// A number, and the integer that stands for "not available" in its type.
    Number(Kind, i64),
    /// A string, or anything else as its name or as JSON.
    Text,
    /// A stack: its id, and its innermost function.
    Stack,
    /// A struct that is held inline: the cells of each of its fields.
    Spread(Vec<Shape>),
}

/// The table of an event type, and a shape for each of its fields.
pub fn of(chunk: &Chunk, ty: &Type) -> Result<(Table, Vec<Shape>), Error> {
    let taken = Origin::COLUMNS.into_iter().map(Into::into).collect();
    let mut columns = Columns { chunk, list: Vec::new(), taken };
    WHEN.into_iter().for_each(|(name, kind)| columns.add(name, kind));
    let usual_thread = ["sampledThread", "eventThread"]
        .into_iter()
        .find(|name| ty.fields.iter().any(|field| field.name == *name));
    // Before the rest, so that no field of the same name takes the name from it.
    columns.taken.extend(usual_thread.map(|_| "thread".into()));
    let shape = |(place, field): (usize, &Field)| match (place, field.name.as_str()) {
        (_, "startTime") | (1, "duration") => Some(Shape::When),
        (_, "duration") if field.annotations.value("jdk.jfr.Timespan") == Some("TICKS") => {
            Some(Shape::When)
        }
        (_, name) if Some(name) == usual_thread && columns.taken.remove("thread") => {
            columns.shape("thread", field, 0)
        }
        (_, "stackTrace") => columns.shape("stack", field, 0),
        (_, name) => columns.shape(name, field, 0),
    };
    let Some(shapes) = ty.fields.iter().enumerate().map(shape).collect() else {
        return Err(past_limit(
            chunk.file(),
            format_args!("{} has over {MAX_COLUMNS} columns", ty.name),
        ));
    };
    Ok((Table { name: ty.name.clone(), is_events: true, columns: columns.list }, shapes))
}

struct Columns<'a> {
    chunk: &'a Chunk,
    list: Vec<(String, Kind)>,
    /// In lower case, since SQL makes no difference.
    taken: HashSet<String>,
}

impl Columns<'_> {
    /// Adds a field's columns, unless there are too many.
    fn shape(&mut self, name: &str, field: &Field, depth: usize) -> Option<Shape> {
        if self.list.len() >= MAX_COLUMNS {
            return None;
        }
        let ty =
            self.chunk.type_by_id(field.type_id).filter(|_| !field.array && depth < MAX_NESTING);
        let (name, kind) = match ty.map(|ty| (ty, &ty.fields[..])) {
            Some((ty, [only])) if ty.simple => return self.shape(name, only, depth + 1),
            Some((ty, [])) => primitive(name, &ty.name, field),
            Some((ty, _)) if ty.name.ends_with(".types.StackTrace") => {
                self.add(name, Kind::Int);
                let function =
                    if name == "stack" { "function".into() } else { format!("{name}_function") };
                self.add(&function, Kind::Text);
                return Some(Shape::Stack);
            }
            Some((_, fields)) if !field.pooled => {
                let shape =
                    |inner: &Field| self.shape(&format!("{name}_{}", inner.name), inner, depth + 1);
                return fields.iter().map(shape).collect::<Option<_>>().map(Shape::Spread);
            }
            _ => (name.into(), Kind::Text),
        };
        self.add(&name, kind);
        let absent = if ty.is_some_and(|ty| ty.name == "int") { i32::MIN.into() } else { i64::MIN };
        Some(if kind == Kind::Text { Shape::Text } else { Shape::Number(kind, absent) })
    }

    fn add(&mut self, name: &str, kind: Kind) {
        let plain = name.replace(|c: char| !c.is_alphanumeric(), "_");
        let mut name = plain.clone();
        for number in 2.. {
            if !name.is_empty() && self.taken.insert(name.to_lowercase()) {
                break;
            }
            name = format!("{plain}_{number}");
        }
        self.list.push((name, kind));
    }
}

fn primitive(name: &str, ty: &str, field: &Field) -> (String, Kind) {
    let unit = |annotation| field.annotations.value(annotation).filter(|_| ty != "byte");
    let kind = match ty {
        "boolean" => Kind::Bool,
        "float" => Kind::Float,
        "double" => Kind::Double,
        "byte" | "short" | "int" | "long" => {
            match (unit("jdk.jfr.Timespan"), unit("jdk.jfr.Timestamp")) {
                (
                    Some("TICKS" | "NANOSECONDS" | "MICROSECONDS" | "MILLISECONDS" | "SECONDS"),
                    _,
                ) => {
                    return (format!("{name}_ns"), Kind::Int);
                }
                (None, Some("TICKS" | "NANOSECONDS_SINCE_EPOCH" | "MILLISECONDS_SINCE_EPOCH")) => {
                    Kind::Time
                }
                _ if ty == "long" && field.annotations.get("jdk.jfr.Unsigned").is_some() => {
                    Kind::Unsigned
                }
                _ => Kind::Int,
            }
        }
        _ => Kind::Text,
    };
    (name.into(), kind)
}
