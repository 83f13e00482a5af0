//! What a declaration must satisfy for the JDK to read it and for the analyses to use it.

use super::{EventDef, FieldDef, FieldType, Role, StructDef};
use crate::limits::write::{MAX_NESTING, MAX_VALUES};
use std::fmt;

/// The JDK finds these by name or by place.
const RESERVED_FIELDS: [&str; 4] = ["startTime", "duration", EventDef::THREAD_FIELD, "stackTrace"];

const JAVA_KEYWORDS: &str = "_ abstract assert boolean break byte case catch char class const \
    continue default do double else enum extends false final finally float for goto if implements \
    import instanceof int interface long native new null package private protected public return \
    short static strictfp super switch synchronized this throw throws transient true try void \
    volatile while";

/// Why a declaration, or a value given for one, was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DefError {
    type_name: String,
    /// The index of the field at fault.
    pub(crate) field: Option<usize>,
    message: String,
}

impl DefError {
    pub(crate) fn new(type_name: &str, message: impl Into<String>) -> Self {
        Self { type_name: type_name.to_owned(), field: None, message: message.into() }
    }
}

impl fmt::Display for DefError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`: {}", self.type_name, self.message)
    }
}

impl std::error::Error for DefError {}

impl From<DefError> for std::io::Error {
    fn from(error: DefError) -> Self {
        Self::new(std::io::ErrorKind::InvalidInput, error)
    }
}

impl EventDef {
    /// Refuses what the JDK would reject or misread, and roles that lack what they need.
    pub fn check(&self) -> Result<(), DefError> {
        let refuse = |message: String| Err(DefError::new(&self.name, message));
        let reserved = [&RESERVED_FIELDS[..], &[&self.thread_field]].concat();
        let mut values_left = MAX_VALUES;
        check_type(&self.name, &self.fields, &reserved, 0, &mut values_left)?;
        if self.thread_field != Self::THREAD_FIELD
            && (!is_identifier(&self.thread_field)
                || RESERVED_FIELDS.contains(&&*self.thread_field))
        {
            return refuse(format!("`{}` cannot name the thread field", self.thread_field));
        }
        if !self.threshold.is_zero()
            && let Err(why) = self.takes_threshold()
        {
            return refuse(why.to_owned());
        }
        let Some(role) = self.role else { return Ok(()) };
        let instant = matches!(role, Role::Sample | Role::Allocation | Role::Heap);
        if !instant && !self.timed {
            return refuse(format!(
                "the role `{}` needs a duration; make the event timed",
                role.name()
            ));
        }
        if matches!(role, Role::Sample | Role::Allocation) && !self.stack {
            return refuse(format!("the role `{}` needs a stack; give the event one", role.name()));
        }
        let needed: &[&str] = match role {
            Role::Burst => &["count", "pausedTime", "longest"],
            Role::Heap => &["heapUsed"],
            _ => &[],
        };
        match needed.iter().find(|name| !self.fields.iter().any(|field| field.name == **name)) {
            Some(name) => refuse(format!("the role `{}` needs a field `{name}`", role.name())),
            None => Ok(()),
        }
    }

    /// Says why not, if leaving out this type's short events would make a result wrong.
    pub(crate) fn takes_threshold(&self) -> Result<(), &'static str> {
        const SAFEPOINT_PARTS: [&str; 3] =
            ["jdk.SafepointBegin", "jdk.SafepointEnd", "jdk.ExecuteVMOperation"];
        if !self.timed {
            Err("only a timed event can have a threshold")
        } else if SAFEPOINT_PARTS.contains(&&*self.name)
            || matches!(self.role, Some(Role::Burst | Role::Loss))
        {
            Err("it cannot have a threshold, since totals need every one of these events")
        } else {
            Ok(())
        }
    }
}

impl StructDef {
    #[cfg(feature = "codegen")]
    pub(crate) fn check(&self) -> Result<(), DefError> {
        self.check_nested(1, &mut { MAX_VALUES })
    }

    fn check_nested(&self, depth: usize, values_left: &mut usize) -> Result<(), DefError> {
        if self.fields.is_empty() {
            return Err(DefError::new(&self.name, "a struct needs at least one field"));
        }
        if depth > MAX_NESTING {
            return Err(DefError::new(
                &self.name,
                format!("structs nest more than {MAX_NESTING} deep"),
            ));
        }
        check_type(&self.name, &self.fields, &[], depth, values_left)
    }
}

fn check_type(
    name: &str,
    fields: &[FieldDef],
    reserved: &[&str],
    depth: usize,
    values_left: &mut usize,
) -> Result<(), DefError> {
    check_type_name(name).map_err(|message| DefError::new(name, message))?;
    *values_left = values_left.checked_sub(fields.len()).ok_or_else(|| {
        DefError::new(name, format!("an event can hold at most {MAX_VALUES} fields"))
    })?;
    for (index, field) in fields.iter().enumerate() {
        let at_field = |error| DefError { field: Some(index), ..error };
        if let Some(fault) = field_fault(field, &fields[..index], reserved) {
            return Err(at_field(DefError::new(name, format!("field `{}` {fault}", field.name))));
        }
        if let FieldType::Struct(def) = &field.ty {
            def.check_nested(depth + 1, values_left).map_err(at_field)?;
        }
    }
    Ok(())
}

fn field_fault(field: &FieldDef, earlier: &[FieldDef], reserved: &[&str]) -> Option<&'static str> {
    Some(if !is_identifier(&field.name) {
        "must be ASCII letters, digits and `_`, and not start with a digit"
    } else if reserved.contains(&&*field.name) {
        "has a name that JFR gives to an event's own time, thread or stack; rename it"
    } else if earlier.iter().any(|other| other.name == field.name) {
        "is declared twice"
    } else if field.unit.is_some() && !field.ty.is_number() {
        "has a unit but is not a number"
    } else if field.optional && (field.array || !field.ty.has_null()) {
        "cannot be optional: JFR has no null for arrays, structs, unsigned numbers or those under 32 bits"
    } else if field.array
        && (field.unit.is_some() || matches!(field.ty, FieldType::Duration | FieldType::Timestamp))
    {
        "is an array of times or of numbers with a unit, which the JDK cannot print; use an array of structs"
    } else {
        return None;
    })
}

fn check_type_name(name: &str) -> Result<(), String> {
    if ["java.", "jdk.types.", "jdk.jfr.", "vmrec.types."]
        .iter()
        .any(|prefix| name.starts_with(prefix))
    {
        return Err("that package holds JFR's own types; use one of your own".to_owned());
    }
    for part in name.split('.') {
        if !is_identifier(part) {
            return Err("a name is words of ASCII letters, digits and `_`, joined by dots, as in `game.AssetLoad`".to_owned());
        }
        if JAVA_KEYWORDS.split(' ').any(|keyword| keyword == part) {
            return Err(format!(
                "`{part}` is a Java keyword, so the JDK would reject the file; use another word"
            ));
        }
    }
    Ok(())
}

fn is_identifier(word: &str) -> bool {
    word.starts_with(|c: char| !c.is_ascii_digit())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
