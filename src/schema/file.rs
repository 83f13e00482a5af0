//! Schema files: TOML to declarations, with a line and column for every fault.

use super::codegen::{self, Item, Shape};
use super::{Catalog, DefError, EventDef, FieldDef, FieldType, Role, Scope, StructDef, Unit};
use crate::limits::write::MAX_NESTING;
use crate::text::{parse_duration, unknown};
use serde::Deserialize;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fmt, fs};
use toml::Spanned;

/// The events and structs of one schema file, checked. `docs/schema.md` describes the file.
#[derive(Debug)]
pub struct Schema {
    items: Vec<Item>,
    advice: Vec<Diagnostic>,
}

impl Schema {
    /// Reads and checks a schema file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Diagnostic> {
        let path = path.as_ref();
        let text = fs::read_to_string(path).map_err(|error| Diagnostic::whole_file(path, error))?;
        Self::parse(&text, path)
    }

    /// Checks the text of a schema. The path is only for messages.
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<Self, Diagnostic> {
        let locate = |(span, message): Fault| {
            let before = &text[..text.floor_char_boundary(span.start)];
            let line = before.rsplit('\n').next().unwrap_or("").trim_start_matches('\u{feff}');
            let place = Some((before.matches('\n').count() + 1, line.chars().count() + 1));
            Diagnostic { path: path.as_ref().to_owned(), place, message }
        };
        let file: File = toml::from_str(text)
            .map_err(|error| locate((error.span().unwrap_or(0..0), error.message().to_owned())))?;
        let items = Resolver::new(&file).items(&file).map_err(locate)?;
        let fields = file.event.iter().flat_map(|event| &event.fields);
        let first_array = fields
            .chain(file.structs.iter().flat_map(|it| &it.fields))
            .find(|field| field.ty.get_ref().ends_with("[]"));
        let advice = "plain `jfr print` fails on an array, though its `--json`, JMC and vmrec read it; \
            consider one event for each row";
        let advice = first_array.map(|field| locate((field.ty.span(), advice.to_owned())));
        Ok(Self { items, advice: advice.into_iter().collect() })
    }

    /// The events, in the file's order.
    pub fn events(&self) -> impl Iterator<Item = &EventDef> {
        self.items.iter().filter_map(|item| match &item.shape {
            Shape::Event(def) => Some(def),
            Shape::Struct(_) => None,
        })
    }

    /// What is allowed but better done another way.
    pub fn advice(&self) -> &[Diagnostic] {
        &self.advice
    }

    /// Rust source with a struct for each event and struct, and the list `EVENT_TYPES`.
    pub fn to_rust(&self) -> String {
        codegen::generate(&self.items)
    }
}

/// For a `build.rs`: turns `NAME.toml` into `NAME.rs` in `OUT_DIR`, or fails the build with the fault.
///
/// ```no_run
/// vmrec::schema::build("events.toml");
/// // In the crate: include!(concat!(env!("OUT_DIR"), "/events.rs"));
/// ```
pub fn build(path: impl AsRef<Path>) {
    let path = path.as_ref();
    println!("cargo::rerun-if-changed={}", path.display());
    let written = Schema::read(path).and_then(|schema| {
        let directory = env::var_os("OUT_DIR").ok_or_else(|| {
            Diagnostic::whole_file(path, "OUT_DIR is not set; call this from a build script")
        })?;
        let out =
            Path::new(&directory).join(path.file_name().unwrap_or_default()).with_extension("rs");
        fs::write(&out, schema.to_rust()).map_err(|error| Diagnostic::whole_file(&out, error))
    });
    if let Err(fault) = written {
        println!("cargo::error={}", crate::text::Printable(&fault.to_string()));
    }
}

/// A fault in a schema file, or advice on it. It shows as `path:line:column: message`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    path: PathBuf,
    place: Option<(usize, usize)>,
    message: String,
}

impl Diagnostic {
    fn whole_file(path: &Path, cause: impl ToString) -> Self {
        Self { path: path.to_owned(), place: None, message: cause.to_string() }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place =
            self.place.map(|(line, column)| format!(":{line}:{column}")).unwrap_or_default();
        write!(f, "{}{place}: {}", self.path.display(), self.message)
    }
}

impl std::error::Error for Diagnostic {}

type Fault = (Range<usize>, String);
type Word = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    event: Vec<EventTable>,
    #[serde(default, rename = "struct")]
    structs: Vec<StructTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EventTable {
    name: Word,
    rust: Option<Word>,
    #[serde(default)]
    label: String,
    #[serde(default)]
    description: String,
    #[serde(default)]
    category: Vec<String>,
    #[serde(default)]
    timed: bool,
    #[serde(default)]
    stack: bool,
    thread_field: Option<String>,
    role: Option<Word>,
    kind: Option<String>,
    scope: Option<Word>,
    enabled: Option<bool>,
    threshold: Option<Word>,
    #[serde(default)]
    fields: Vec<FieldTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StructTable {
    name: Word,
    rust: Option<Word>,
    #[serde(default)]
    description: String,
    fields: Vec<FieldTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FieldTable {
    name: Word,
    rust: Option<Word>,
    #[serde(rename = "type")]
    ty: Word,
    unit: Option<Unit>,
    #[serde(default)]
    optional: bool,
    #[serde(default)]
    label: String,
    #[serde(default)]
    description: String,
}

/// Turns tables into declarations. Structs may be named before they are declared.
struct Resolver<'a> {
    tables: HashMap<&'a str, &'a StructTable>,
    resolved: HashMap<&'a str, Arc<StructDef>>,
}

impl<'a> Resolver<'a> {
    fn new(file: &'a File) -> Self {
        let tables = file.structs.iter().map(|table| (table.name.get_ref().as_str(), table));
        Self { tables: tables.collect(), resolved: HashMap::new() }
    }

    fn items(mut self, file: &'a File) -> Result<Vec<Item>, Fault> {
        let mut names = HashSet::new();
        let all_names =
            file.structs.iter().map(|it| &it.name).chain(file.event.iter().map(|it| &it.name));
        if let Some(again) = all_names.into_iter().find(|name| !names.insert(name.get_ref())) {
            return Err((again.span(), format!("`{again}` is declared twice")));
        }
        if file.event.is_empty() {
            return Err((
                0..0,
                "the schema declares no event; start one with `[[event]]`".to_owned(),
            ));
        }
        let mut items = Vec::new();
        let mut taken = HashSet::from(["EVENT_TYPES".to_owned()]);
        for table in &file.structs {
            let shape = Shape::Struct(self.resolve_struct(table, 0)?);
            let rust = rust_name(&table.name, &table.rust, codegen::type_name, &mut taken)?;
            let fields = rust_fields(&table.fields, false)?;
            items.push(Item { shape, rust, fields, description: table.description.clone() });
        }
        let mut catalog = Catalog::default();
        for table in &file.event {
            let def = self.resolve_event(table)?;
            catalog.declare(&def).map_err(|error| point_at(&error, &table.name, &table.fields))?;
            let rust = rust_name(&table.name, &table.rust, codegen::type_name, &mut taken)?;
            let fields = rust_fields(&table.fields, def.stack)?;
            items.push(Item {
                shape: Shape::Event(def),
                rust,
                fields,
                description: table.description.clone(),
            });
        }
        Ok(items)
    }

    fn resolve_event(&mut self, table: &'a EventTable) -> Result<EventDef, Fault> {
        let roles: Vec<_> = Role::ALL.iter().map(|role| (role.name(), *role)).collect();
        let scopes: Vec<_> = Scope::ALL.iter().map(|scope| (scope.name(), *scope)).collect();
        let threshold =
            |word: &Word| parse_duration(word.get_ref()).map_err(|why| (word.span(), why));
        Ok(EventDef {
            name: table.name.get_ref().clone(),
            label: table.label.clone(),
            description: table.description.clone(),
            category: table.category.clone(),
            timed: table.timed,
            stack: table.stack,
            thread_field: table
                .thread_field
                .as_deref()
                .unwrap_or(EventDef::THREAD_FIELD)
                .to_owned(),
            role: table.role.as_ref().map(|word| choose(word, &roles)).transpose()?,
            kind: table.kind.clone(),
            scope: table.scope.as_ref().map(|word| choose(word, &scopes)).transpose()?,
            enabled: table.enabled.unwrap_or(true),
            threshold: table.threshold.as_ref().map(threshold).transpose()?.unwrap_or_default(),
            fields: self.resolve_fields(&table.fields, 0)?,
        })
    }

    fn resolve_struct(
        &mut self,
        table: &'a StructTable,
        depth: usize,
    ) -> Result<Arc<StructDef>, Fault> {
        let name = table.name.get_ref().as_str();
        if let Some(def) = self.resolved.get(name) {
            return Ok(def.clone());
        }
        if depth > MAX_NESTING {
            let message =
                format!("`{name}` holds itself, or structs nest more than {MAX_NESTING} deep");
            return Err((table.name.span(), message));
        }
        let def = StructDef {
            name: name.to_owned(),
            fields: self.resolve_fields(&table.fields, depth + 1)?,
        };
        def.check().map_err(|error| point_at(&error, &table.name, &table.fields))?;
        Ok(self.resolved.entry(name).or_insert(Arc::new(def)).clone())
    }

    fn resolve_fields(
        &mut self,
        tables: &'a [FieldTable],
        depth: usize,
    ) -> Result<Vec<FieldDef>, Fault> {
        let resolve = |table: &'a FieldTable| {
            let written = table.ty.get_ref().as_str();
            let element = written.strip_suffix("[]").unwrap_or(written);
            let built_in = FieldType::WORDS.iter().find(|(word, _)| *word == element);
            let ty = match (built_in, self.tables.get(element)) {
                (Some((_, ty)), _) => ty.clone(),
                (None, Some(&table)) => FieldType::Struct(self.resolve_struct(table, depth)?),
                (None, None) => {
                    let words = FieldType::WORDS.iter().map(|(word, _)| *word);
                    let mut structs: Vec<_> = self.tables.keys().copied().collect();
                    structs.sort_unstable();
                    return Err((table.ty.span(), unknown(element, words.chain(structs))));
                }
            };
            Ok(FieldDef {
                name: table.name.get_ref().clone(),
                ty,
                array: element != written,
                optional: table.optional,
                unit: table.unit,
                label: table.label.clone(),
                description: table.description.clone(),
            })
        };
        tables.iter().map(resolve).collect()
    }
}

fn point_at(error: &DefError, name: &Word, fields: &[FieldTable]) -> Fault {
    (error.field.map_or(name, |index| &fields[index].name).span(), error.to_string())
}

fn choose<T: Copy>(word: &Word, choices: &[(&str, T)]) -> Result<T, Fault> {
    crate::text::choose(word.get_ref(), choices).map_err(|why| (word.span(), why))
}

fn rust_fields(fields: &[FieldTable], has_stack: bool) -> Result<Vec<String>, Fault> {
    let mut taken: HashSet<_> = has_stack.then(|| "stack".to_owned()).into_iter().collect();
    fields
        .iter()
        .map(|field| rust_name(&field.name, &field.rust, codegen::field_name, &mut taken))
        .collect()
}

fn rust_name(
    name: &Word,
    chosen: &Option<Word>,
    convert: fn(&str) -> Option<String>,
    taken: &mut HashSet<String>,
) -> Result<String, Fault> {
    let word = chosen.as_ref().unwrap_or(name);
    convert(word.get_ref()).filter(|rust| taken.insert(rust.clone())).ok_or_else(|| {
        (word.span(), format!("`{word}` gives a Rust name that is taken or not allowed; choose one with `rust = \"...\"`"))
    })
}
