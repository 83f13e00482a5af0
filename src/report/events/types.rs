//! The types of a recording, written as Java classes in the manner of `jfr metadata`.

use crate::read::{Chunk, Error, Filter, Reader};
use crate::schema::metadata::{Annotations, Type};
use crate::text::Printable;
use std::collections::BTreeMap;
use std::fmt::{self, Write};

/// The types that some chunks declare. Of those with one name it keeps the first.
#[derive(Clone, Debug, Default)]
pub struct TypeList {
    /// By name, each type and the names of its fields' types.
    types: BTreeMap<String, (Type, Vec<String>)>,
}

impl TypeList {
    /// The types of all that is left in `reader`.
    pub fn of(reader: &mut Reader) -> Result<Self, Error> {
        let mut list = Self::default();
        reader.try_for_each(|chunk| chunk.map(|chunk| list.add(&chunk)))?;
        Ok(list)
    }

    /// Adds the types of a chunk.
    pub fn add(&mut self, chunk: &Chunk) {
        for ty in &chunk.metadata().types {
            if !self.types.contains_key(&ty.name) {
                let field_types = ty.fields.iter().map(|field| {
                    let name = chunk.type_by_id(field.type_id).map_or("?", |ty| &ty.name);
                    format!("{:.200}{}", short(name), if field.array { "[]" } else { "" })
                });
                self.types.insert(ty.name.clone(), (ty.clone(), field_types.collect()));
            }
        }
    }

    /// The types, by name.
    pub fn iter(&self) -> impl Iterator<Item = &Type> + Clone {
        self.types.values().map(|(ty, _)| ty)
    }

    /// Shows the event types that `filter` allows. If it names none, structs come first.
    pub fn display<'a>(&'a self, filter: &'a Filter) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            let everything = filter.events.is_empty() && filter.categories.is_empty();
            let structs = self
                .types
                .values()
                .filter(|(ty, _)| everything && ty.super_type.is_none() && !ty.fields.is_empty());
            let events = self.types.values().filter(|(ty, _)| ty.is_event() && filter.allows(ty));
            structs.chain(events).try_for_each(|(ty, field_types)| write_type(f, ty, field_types))
        })
    }
}

fn write_type(f: &mut fmt::Formatter<'_>, ty: &Type, field_types: &[String]) -> fmt::Result {
    if ty.name.contains('.') {
        writeln!(f, "@Name(\"{}\")", Printable(&ty.name))?;
    }
    write_annotations(f, &ty.annotations, "")?;
    let extends = if ty.is_event() { " extends jdk.jfr.Event" } else { "" };
    write!(f, "class {}{extends} {{", Printable(short(&ty.name)))?;
    for (field, type_name) in ty.fields.iter().zip(field_types) {
        f.write_char('\n')?;
        write_annotations(f, &field.annotations, "  ")?;
        writeln!(f, "  {} {};", Printable(type_name), Printable(&field.name))?;
    }
    f.write_str("}\n\n")
}

fn write_annotations(
    f: &mut fmt::Formatter<'_>,
    annotations: &Annotations,
    indent: &str,
) -> fmt::Result {
    for annotation in &annotations.0 {
        write!(f, "{indent}@{}", Printable(short(&annotation.name)))?;
        let values = annotation.values.iter().map(|(key, value)| match key.split('-').next() {
            Some("value") => format!("\"{}\"", Printable(value)),
            _ => format!("{} = \"{}\"", Printable(key), Printable(value)),
        });
        let values = values.collect::<Vec<_>>().join(", ");
        match annotation.values.first() {
            None => writeln!(f)?,
            Some((key, _)) if key == "value-0" => writeln!(f, "({{{values}}})")?,
            Some(_) => writeln!(f, "({values})")?,
        }
    }
    Ok(())
}

fn short(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}
