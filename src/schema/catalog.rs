//! Lowers declarations to JFR metadata, beside the types that every recording needs.

use super::metadata::{Annotation, Annotations, Field, Metadata, Type, names};
use super::{DefError, EventDef, FieldDef, FieldType, Scope, StructDef, Unit};
use std::collections::HashMap;
use std::sync::Arc;

/// Event ids start here, so the first 126 take one byte in each event.
const FIRST_EVENT_ID: u64 = 2;
/// All other ids start here, past the last event id that fits two bytes.
const FIRST_VALUE_ID: u64 = 1 << 14;

/// The constant pools that we write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pool {
    Symbol,
    Class,
    Method,
    FrameType,
    Stack,
    Thread,
}

impl Pool {
    pub(crate) const COUNT: usize = 6;

    /// The pools' types come first in [`VALUE_TYPES`].
    pub(crate) const fn type_id(self) -> u64 {
        FIRST_VALUE_ID + self as u64
    }
}

const STRING: &str = "java.lang.String";
const SYMBOL: &str = "jdk.types.Symbol";
const CLASS: &str = "java.lang.Class";
const METHOD: &str = "jdk.types.Method";
const FRAME_TYPE: &str = "jdk.types.FrameType";
const STACK: &str = "jdk.types.StackTrace";
const THREAD: &str = "java.lang.Thread";
const FRAME: &str = "jdk.types.StackFrame";
const LOADER: &str = "jdk.types.ClassLoader";
const PACKAGE: &str = "jdk.types.Package";
const POOLED: [&str; 8] = [SYMBOL, CLASS, METHOD, FRAME_TYPE, STACK, THREAD, LOADER, PACKAGE];

/// HotSpot's fields in HotSpot's order, since some readers go by position.
const VALUE_TYPES: &[(&str, &[(&str, &str)])] = &[
    (SYMBOL, &[("string", STRING)]),
    (
        CLASS,
        &[("classLoader", LOADER), ("name", SYMBOL), ("package", PACKAGE), ("modifiers", "int")],
    ),
    (
        METHOD,
        &[
            ("type", CLASS),
            ("name", SYMBOL),
            ("descriptor", SYMBOL),
            ("modifiers", "int"),
            ("hidden", "boolean"),
        ],
    ),
    (FRAME_TYPE, &[("description", STRING)]),
    (STACK, &[("truncated", "boolean"), ("frames", FRAME)]),
    (
        THREAD,
        &[
            ("osName", STRING),
            ("osThreadId", "long"),
            ("javaName", STRING),
            ("javaThreadId", "long"),
        ],
    ),
    (
        FRAME,
        &[
            ("method", METHOD),
            ("lineNumber", "int"),
            ("bytecodeIndex", "int"),
            ("type", FRAME_TYPE),
        ],
    ),
    (LOADER, &[("type", CLASS), ("name", SYMBOL)]),
    (PACKAGE, &[("name", SYMBOL)]),
    (STRING, &[]),
    ("boolean", &[]),
    ("byte", &[]),
    ("short", &[]),
    ("char", &[]),
    ("int", &[]),
    ("long", &[]),
    ("float", &[]),
    ("double", &[]),
];

const LABEL: &str = "jdk.jfr.Label";
const DESCRIPTION: &str = "jdk.jfr.Description";
const CATEGORY: &str = "jdk.jfr.Category";
const CONTENT_TYPE: &str = "jdk.jfr.ContentType";
const TIMESTAMP: &str = "jdk.jfr.Timestamp";
const TIMESPAN: &str = "jdk.jfr.Timespan";
const DATA_AMOUNT: &str = "jdk.jfr.DataAmount";
const UNSIGNED: &str = "jdk.jfr.Unsigned";
const PERCENTAGE: &str = "jdk.jfr.Percentage";
const ADDRESS: &str = "jdk.jfr.MemoryAddress";
const FREQUENCY: &str = "jdk.jfr.Frequency";
const WITH_VALUE: [&str; 9] = [
    LABEL,
    DESCRIPTION,
    CATEGORY,
    TIMESTAMP,
    TIMESPAN,
    DATA_AMOUNT,
    names::ROLE,
    names::KIND,
    names::SCOPE,
];
const MARKERS: [&str; 5] = [CONTENT_TYPE, UNSIGNED, PERCENTAGE, ADDRESS, FREQUENCY];
/// The JDK formats a number by its annotation only if that is marked as a content type.
const CONTENT_TYPES: [&str; 7] =
    [TIMESTAMP, TIMESPAN, DATA_AMOUNT, UNSIGNED, PERCENTAGE, ADDRESS, FREQUENCY];

/// The types of one recording, and their ids.
#[derive(Clone, Debug)]
pub(crate) struct Catalog {
    metadata: Metadata,
    ids: HashMap<String, u64>,
    events: Vec<Arc<EventDef>>,
    structs: HashMap<String, Arc<StructDef>>,
}

impl Default for Catalog {
    fn default() -> Self {
        let annotations = || WITH_VALUE.into_iter().chain(MARKERS);
        let all = VALUE_TYPES.iter().map(|(name, _)| *name).chain(annotations());
        let mut catalog = Self {
            metadata: Metadata::default(),
            ids: all.map(str::to_owned).zip(FIRST_VALUE_ID..).collect(),
            events: Vec::new(),
            structs: HashMap::new(),
        };
        for &(name, fields) in VALUE_TYPES {
            let fields =
                fields.iter().map(|&(field, ty)| catalog.field(field, ty, ty == FRAME)).collect();
            let simple = name == SYMBOL || name == FRAME_TYPE;
            catalog.metadata.types.push(Type { simple, fields, ..catalog.named(name, None) });
        }
        for name in annotations() {
            let value = WITH_VALUE
                .contains(&name)
                .then(|| catalog.field("value", STRING, name == CATEGORY));
            let marker =
                CONTENT_TYPES.contains(&name).then(|| catalog.annotation(CONTENT_TYPE, None));
            catalog.metadata.types.push(Type {
                fields: value.into_iter().collect(),
                annotations: Annotations(marker.into_iter().collect()),
                ..catalog.named(name, Some(names::ANNOTATION))
            });
        }
        catalog
    }
}

impl Catalog {
    /// The types declared so far, as a chunk describes them.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// Attaches a label, such as the host or the build, to the whole recording.
    pub fn label(&mut self, name: &str, value: &str) {
        let key = format!("{}{name}", names::LABEL_PREFIX);
        self.metadata.attributes.retain(|(other, _)| *other != key);
        self.metadata.attributes.push((key, value.to_owned()));
    }

    /// Changes who waits for the events of a declared type: in Lua, a collection stops one thread.
    pub fn set_scope(&mut self, name: &str, scope: Scope) {
        let annotation = self.annotation(names::SCOPE, Some(scope.name()));
        if let Some(ty) = self.metadata.types.iter_mut().find(|ty| ty.name == name) {
            ty.annotations.0.retain(|old| old.name != names::SCOPE);
            ty.annotations.0.push(annotation);
        }
    }

    /// The id and declaration of the event type with this name.
    pub fn event(&self, name: &str) -> Option<(u64, &Arc<EventDef>)> {
        let id = *self.ids.get(name)?;
        Some((id, self.events.get((id - FIRST_EVENT_ID) as usize)?))
    }

    /// Checks and adds an event type, and returns its id. Declaring the same type again is harmless.
    pub fn declare(&mut self, def: &EventDef) -> Result<u64, DefError> {
        def.check()?;
        if let Some((id, known)) = self.event(&def.name)
            && **known == *def
        {
            return Ok(id);
        }
        let id = FIRST_EVENT_ID + self.events.len() as u64;
        if id == FIRST_VALUE_ID {
            return Err(DefError::new(
                &def.name,
                format!("a recording holds at most {} event types", self.events.len()),
            ));
        }
        let mut new_structs = Vec::new();
        self.find_new_structs(&def.fields, &mut new_structs)?;
        if self.ids.contains_key(&def.name) || new_structs.iter().any(|new| new.name == def.name) {
            return Err(name_taken(&def.name));
        }
        for new in new_structs {
            let struct_id = FIRST_VALUE_ID + (self.ids.len() - self.events.len()) as u64;
            self.ids.insert(new.name.clone(), struct_id);
            let fields = new.fields.iter().map(|field| self.lower_field(field)).collect();
            self.metadata.types.push(Type { fields, ..self.named(&new.name, None) });
            self.structs.insert(new.name.clone(), new);
        }
        self.ids.insert(def.name.clone(), id);
        self.metadata.types.push(self.lower_event(def));
        self.events.push(Arc::new(def.clone()));
        Ok(id)
    }

    /// Lists the structs that are not declared yet, each after those that it holds.
    fn find_new_structs(
        &self,
        fields: &[FieldDef],
        new: &mut Vec<Arc<StructDef>>,
    ) -> Result<(), DefError> {
        for field in fields {
            let FieldType::Struct(def) = &field.ty else { continue };
            self.find_new_structs(&def.fields, new)?;
            match self
                .structs
                .get(&def.name)
                .or_else(|| new.iter().find(|other| other.name == def.name))
            {
                Some(known) if known == def => {}
                None if !self.ids.contains_key(&def.name) => new.push(def.clone()),
                _ => return Err(name_taken(&def.name)),
            }
        }
        Ok(())
    }

    fn lower_event(&self, def: &EventDef) -> Type {
        let labelled = |name: &str, ty, label, unit: Option<&str>| {
            let unit = unit.map(|unit| self.annotation(unit, Some("TICKS")));
            let annotations = Annotations(self.texts([(LABEL, label)]).chain(unit).collect());
            Field { annotations, ..self.field(name, ty, false) }
        };
        let mut fields = vec![labelled("startTime", "long", "Start Time", Some(TIMESTAMP))];
        fields.extend(def.timed.then(|| labelled("duration", "long", "Duration", Some(TIMESPAN))));
        fields.push(labelled(&def.thread_field, THREAD, "Thread", None));
        fields.extend(def.stack.then(|| labelled("stackTrace", STACK, "Stack Trace", None)));
        fields.extend(def.fields.iter().map(|field| self.lower_field(field)));

        let category = (!def.category.is_empty()).then(|| Annotation {
            values: (0..).map(|index| format!("value-{index}")).zip(def.category.clone()).collect(),
            ..self.annotation(CATEGORY, None)
        });
        let texts = self.texts([
            (LABEL, &def.label),
            (DESCRIPTION, &def.description),
            (names::ROLE, def.role.map_or("", |role| role.name())),
            (names::KIND, def.kind.as_deref().unwrap_or("")),
            (names::SCOPE, def.scope.map_or("", |scope| scope.name())),
        ]);
        let annotations = Annotations(texts.chain(category).collect());
        Type { fields, annotations, ..self.named(&def.name, Some(names::EVENT)) }
    }

    fn lower_field(&self, def: &FieldDef) -> Field {
        use FieldType as T;
        let ty = match &def.ty {
            T::Bool => "boolean",
            T::I8 | T::U8 => "byte",
            T::I16 | T::U16 => "short",
            T::I32 | T::U32 => "int",
            T::I64 | T::U64 | T::Duration | T::Timestamp => "long",
            T::F32 => "float",
            T::F64 => "double",
            T::Char => "char",
            T::String | T::Utf16 | T::Latin1 => STRING,
            T::Symbol => SYMBOL,
            T::Thread => THREAD,
            T::Stack => STACK,
            T::Method => METHOD,
            T::Class => CLASS,
            T::Struct(def) => &def.name,
        };
        let unit = match (&def.ty, def.unit) {
            (T::Duration, _) => Some((TIMESPAN, Some("NANOSECONDS"))),
            (T::Timestamp, _) => Some((TIMESTAMP, Some("MILLISECONDS_SINCE_EPOCH"))),
            (_, Some(Unit::Bytes)) => Some((DATA_AMOUNT, Some("BYTES"))),
            (_, Some(Unit::Bits)) => Some((DATA_AMOUNT, Some("BITS"))),
            (_, Some(Unit::Fraction)) => Some((PERCENTAGE, None)),
            (_, Some(Unit::Address)) => Some((ADDRESS, None)),
            (_, Some(Unit::Hertz)) => Some((FREQUENCY, None)),
            (_, None) => None,
        };
        let marks = unit.into_iter().chain(def.ty.is_unsigned().then_some((UNSIGNED, None)));
        let annotations = self
            .texts([(LABEL, &def.label), (DESCRIPTION, &def.description)])
            .chain(marks.map(|(name, value)| self.annotation(name, value)));
        Field {
            annotations: Annotations(annotations.collect()),
            ..self.field(&def.name, ty, def.array)
        }
    }

    fn named(&self, name: &str, super_type: Option<&str>) -> Type {
        Type {
            id: self.ids[name],
            name: name.to_owned(),
            super_type: super_type.map(str::to_owned),
            ..Type::default()
        }
    }

    fn field(&self, name: &str, ty: &str, array: bool) -> Field {
        Field {
            name: name.to_owned(),
            type_id: self.ids[ty],
            pooled: POOLED.contains(&ty),
            array,
            ..Field::default()
        }
    }

    fn annotation(&self, name: &str, value: Option<&str>) -> Annotation {
        let values = value.map(|value| ("value".to_owned(), value.to_owned()));
        Annotation {
            type_id: self.ids[name],
            name: name.to_owned(),
            values: values.into_iter().collect(),
        }
    }

    /// An annotation for each text that is not empty.
    fn texts<const N: usize>(&self, texts: [(&str, &str); N]) -> impl Iterator<Item = Annotation> {
        let given = texts.into_iter().filter(|(_, text)| !text.is_empty());
        given.map(|(name, text)| self.annotation(name, Some(text)))
    }
}

fn name_taken(name: &str) -> DefError {
    DefError::new(name, "a different type already has this name; rename one of them")
}
