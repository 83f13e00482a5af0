//! A table for each event type, with a row for each event.

use super::columns::{self, Shape};
use super::names::Names;
use super::rows::{Batch, Cell, Filled, Kind, Origin, Rows};
use crate::export::Error;
use crate::read::{Chunk, Filter, Value};
use std::sync::Arc;

/// A chunk's events, in the order stored. A type that is asked for by name has a table even
/// with no events.
pub fn write<'a, B: Batch>(
    chunk: &'a Chunk,
    filter: &Filter,
    names: &mut Names<'a>,
    origin: &Arc<Origin>,
    mut emit: impl FnMut(Filled<B>) -> Result<(), Error>,
) -> Result<(), Error> {
    let types = &chunk.metadata().types;
    let start = |ty| {
        columns::of(chunk, ty).map(|(table, shapes)| (Rows::<B>::new(table.into(), origin), shapes))
    };
    let is_named = |ty| !filter.events.is_empty() && filter.allows(ty);
    let tables =
        types.iter().map(|ty| (ty.is_event() && is_named(ty)).then(|| start(ty)).transpose());
    let mut tables = tables.collect::<Result<Vec<_>, _>>()?;
    for event in chunk.events_of(|ty| filter.allows(ty)) {
        let (rows, shapes) = match &mut tables[event.type_index()] {
            Some(table) => table,
            none => none.insert(start(event.ty())?),
        };
        let (row, time) = (rows.start(&mut emit)?, event.time());
        let is_known = time.start != i64::MIN;
        row.push(if is_known { Cell::Time(time.start) } else { Cell::Null });
        row.push(is_known.then_some(time.start).into());
        row.push(is_known.then(|| time.end.saturating_sub(time.start)).into());
        push_all(row, shapes, event.fields().map(|(_, value)| value), names)?;
    }
    tables.into_iter().flatten().try_for_each(|(rows, _)| emit(rows.finish()))
}

#[inline]
fn push_all<'a>(
    row: &mut impl Batch,
    shapes: &[Shape],
    mut values: impl Iterator<Item = Value<'a>>,
    names: &mut Names<'a>,
) -> Result<(), Error> {
    for shape in shapes {
        match (shape, values.next().unwrap_or(Value::Null)) {
            (Shape::When, _) => {}
            (&Shape::Number(_, absent), Value::Int(value)) if value == absent => {
                row.push(Cell::Null)
            }
            (&Shape::Number(kind, _), value) => row.push(number(kind, value)),
            (Shape::Text, Value::Null) => row.push(Cell::Null),
            (Shape::Text, Value::String(text)) => row.push(Cell::Text(&text.to_str())),
            (Shape::Text, value) => row.push(Cell::Text(names.text(value)?)),
            (Shape::Stack, value) => {
                let stack = value.as_stack().map(|stack| names.stack(stack));
                row.push(stack.map(|(id, _)| id).into());
                row.push(stack.and_then(|(_, function)| function).into());
            }
            (Shape::Spread(shapes), value) => push_struct(row, shapes, value, names)?,
        }
    }
    Ok(())
}

fn push_struct<'a>(
    row: &mut impl Batch,
    shapes: &[Shape],
    value: Value<'a>,
    names: &mut Names<'a>,
) -> Result<(), Error> {
    let mut fields = value.as_object().map(|object| object.fields());
    let values: &mut dyn Iterator<Item = _> =
        &mut std::iter::from_fn(|| Some(fields.as_mut()?.next()?.1));
    push_all(row, shapes, values, names)
}

/// The lowest time, and NaN, are how JFR says "not available". They would spoil a sum.
#[inline(always)]
fn number(kind: Kind, value: Value) -> Cell<'static> {
    match (kind, value) {
        (Kind::Bool, Value::Bool(value)) => Cell::Bool(value),
        (Kind::Int, Value::Int(value) | Value::Duration(value)) if value != i64::MIN => {
            Cell::Int(value)
        }
        (Kind::Int, Value::Unsigned(value)) => i64::try_from(value).ok().into(),
        (Kind::Unsigned, Value::Unsigned(value)) => Cell::Unsigned(value),
        (Kind::Float, Value::Float(value)) if !value.is_nan() => Cell::Float(value),
        (Kind::Double, Value::Double(value)) if !value.is_nan() => Cell::Double(value),
        (Kind::Time, Value::Timestamp(nanos)) if nanos != i64::MIN => Cell::Time(nanos),
        _ => Cell::Null,
    }
}
