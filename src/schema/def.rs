//! Declarations of events, structs and fields.

use super::{Role, Scope};
use std::sync::Arc;
use std::time::Duration;

/// Declares an event type. Every event also has a start time and a thread.
///
/// ```
/// use vmrec::schema::{EventDef, FieldDef, FieldType, Role, Unit};
///
/// let load = EventDef::new("game.AssetLoad")
///     .timed()
///     .role(Role::Pause)
///     .kind("io")
///     .field(FieldDef::new("name", FieldType::String))
///     .field(FieldDef::new("size", FieldType::U64).unit(Unit::Bytes));
/// assert!(load.check().is_ok());
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EventDef {
    pub(crate) name: String,
    pub(crate) label: String,
    pub(crate) description: String,
    pub(crate) category: Vec<String>,
    pub(crate) timed: bool,
    pub(crate) stack: bool,
    pub(crate) thread_field: String,
    pub(crate) role: Option<Role>,
    pub(crate) kind: Option<String>,
    pub(crate) scope: Option<Scope>,
    pub(crate) enabled: bool,
    pub(crate) threshold: Duration,
    pub(crate) fields: Vec<FieldDef>,
}

impl EventDef {
    pub(crate) const THREAD_FIELD: &str = "eventThread";

    /// An instant event with no fields. The name has the form of a Java class name.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            label: String::new(),
            description: String::new(),
            category: Vec::new(),
            timed: false,
            stack: false,
            thread_field: Self::THREAD_FIELD.to_owned(),
            role: None,
            kind: None,
            scope: None,
            enabled: true,
            threshold: Duration::ZERO,
            fields: Vec::new(),
        }
    }

    /// The type's full name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Sets the name that tools show.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }

    /// Sets a sentence on what the event means.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: description.into(), ..self }
    }

    /// Sets the path to the event in a tool's tree of types.
    pub fn category(self, path: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { category: path.into_iter().map(Into::into).collect(), ..self }
    }

    /// Gives the event a duration.
    pub fn timed(self) -> Self {
        Self { timed: true, ..self }
    }

    /// Gives the event a stack.
    pub fn stack(self) -> Self {
        Self { stack: true, ..self }
    }

    /// Renames the field that holds the thread. The JDK's samples call it `sampledThread`.
    pub fn thread_field(self, name: impl Into<String>) -> Self {
        Self { thread_field: name.into(), ..self }
    }

    /// Sets what the event means to the analyses.
    pub fn role(self, role: Role) -> Self {
        Self { role: Some(role), ..self }
    }

    /// Sets the word that reports group the event under, such as `gc`.
    pub fn kind(self, kind: impl Into<String>) -> Self {
        Self { kind: Some(kind.into()), ..self }
    }

    /// Sets who waits while the event lasts.
    pub fn scope(self, scope: Scope) -> Self {
        Self { scope: Some(scope), ..self }
    }

    /// Leaves the event off until a setting switches it on.
    pub fn disabled(self) -> Self {
        Self { enabled: false, ..self }
    }

    /// Sets the duration under which a recorder keeps only totals, unless a setting says otherwise.
    pub fn threshold(self, threshold: Duration) -> Self {
        Self { threshold, ..self }
    }

    /// Adds a field.
    pub fn field(mut self, field: FieldDef) -> Self {
        self.fields.push(field);
        self
    }

    /// The indexes of the fields that give one event its kind, its name and its scope.
    #[cfg(any(feature = "codegen", feature = "record"))]
    pub(crate) fn naming_fields(&self) -> [Option<usize>; 3] {
        let is_text = |field: &FieldDef| {
            !field.array
                && matches!(field.ty, FieldType::String | FieldType::Symbol | FieldType::Method)
        };
        let find =
            |name: &str| self.fields.iter().position(|field| field.name == name && is_text(field));
        [find("kind"), ["name", "operation", "method"].into_iter().find_map(find), find("scope")]
    }
}

/// Declares a group of fields that an event holds inline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StructDef {
    pub(crate) name: String,
    pub(crate) fields: Vec<FieldDef>,
}

impl StructDef {
    /// A struct with no fields yet. The name has the form of a Java class name.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), fields: Vec::new() }
    }

    /// Adds a field.
    pub fn field(mut self, field: FieldDef) -> Self {
        self.fields.push(field);
        self
    }
}

/// Declares one field of an event or a struct.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldDef {
    pub(crate) name: String,
    pub(crate) ty: FieldType,
    pub(crate) array: bool,
    pub(crate) optional: bool,
    pub(crate) unit: Option<Unit>,
    pub(crate) label: String,
    pub(crate) description: String,
}

impl FieldDef {
    /// A field that holds one value of a type.
    pub fn new(name: impl Into<String>, ty: impl Into<FieldType>) -> Self {
        Self {
            name: name.into(),
            ty: ty.into(),
            array: false,
            optional: false,
            unit: None,
            label: String::new(),
            description: String::new(),
        }
    }

    /// Makes the field hold any number of values. The JDK's `jfr print` shows these only as JSON or XML.
    pub fn array(self) -> Self {
        Self { array: true, ..self }
    }

    /// Lets the value be absent, for the types that JFR has a null for.
    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    /// Sets what a number counts.
    pub fn unit(self, unit: Unit) -> Self {
        Self { unit: Some(unit), ..self }
    }

    /// Sets the name that tools show.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }

    /// Sets a sentence on what the field means.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: description.into(), ..self }
    }
}

/// What a field holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the numbers are Rust's")]
pub enum FieldType {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
    /// One UTF-16 unit.
    Char,
    /// UTF-8 text, written out in each event.
    String,
    /// UTF-16 text. Unpaired surrogates survive.
    Utf16,
    /// Latin-1 text.
    Latin1,
    /// Text that is written once in each chunk: a [`Symbol`](crate::write::Symbol).
    Symbol,
    /// A length of time, kept in nanoseconds.
    Duration,
    /// A wall-clock time, kept in milliseconds.
    Timestamp,
    /// A [`Thread`](crate::write::Thread).
    Thread,
    /// A [`Stack`](crate::write::Stack).
    Stack,
    /// A [`Method`](crate::write::Method).
    Method,
    /// A [`Class`](crate::write::Class).
    Class,
    /// A group of fields.
    Struct(Arc<StructDef>),
}

impl FieldType {
    /// The word for each type but structs, as a schema file has it.
    pub(crate) const WORDS: &[(&str, Self)] = &[
        ("bool", Self::Bool),
        ("i8", Self::I8),
        ("u8", Self::U8),
        ("i16", Self::I16),
        ("u16", Self::U16),
        ("i32", Self::I32),
        ("u32", Self::U32),
        ("i64", Self::I64),
        ("u64", Self::U64),
        ("f32", Self::F32),
        ("f64", Self::F64),
        ("char", Self::Char),
        ("string", Self::String),
        ("utf16", Self::Utf16),
        ("latin1", Self::Latin1),
        ("symbol", Self::Symbol),
        ("duration", Self::Duration),
        ("timestamp", Self::Timestamp),
        ("thread", Self::Thread),
        ("stack", Self::Stack),
        ("method", Self::Method),
        ("class", Self::Class),
    ];

    pub(crate) fn word(&self) -> &str {
        match self {
            Self::Struct(def) => &def.name,
            _ => Self::WORDS.iter().find(|(_, ty)| ty == self).map_or("", |(word, _)| word),
        }
    }

    pub(crate) fn is_number(&self) -> bool {
        self.is_unsigned()
            || matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::F32 | Self::F64)
    }

    pub(crate) fn is_unsigned(&self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// Whether JFR's readers show some value of this type as absent.
    pub(crate) fn has_null(&self) -> bool {
        let narrow = matches!(self, Self::Bool | Self::Char | Self::I8 | Self::I16);
        !(narrow || self.is_unsigned() || matches!(self, Self::Struct(_)))
    }
}

impl From<StructDef> for FieldType {
    fn from(def: StructDef) -> Self {
        Self::Struct(Arc::new(def))
    }
}

/// What a number counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "codegen", derive(serde::Deserialize), serde(rename_all = "lowercase"))]
#[non_exhaustive]
pub enum Unit {
    /// Bytes.
    Bytes,
    /// Bits.
    Bits,
    /// A share, where 1.0 is shown as 100%.
    Fraction,
    /// A memory address.
    Address,
    /// Times a second.
    Hertz,
}
