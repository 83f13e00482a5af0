//! JFR metadata: the types that one chunk declares, as any producer may write them.

#[cfg(feature = "read")]
pub(crate) mod decode;
mod encode;

use super::{Role, Scope};

/// Names that JFR or vmrec give a meaning to.
#[doc(hidden)]
pub mod names {
    /// The super type of events.
    pub const EVENT: &str = "jdk.jfr.Event";
    /// The super type of annotations.
    pub const ANNOTATION: &str = "java.lang.annotation.Annotation";
    /// The annotation that holds an event's [`Role`](crate::schema::Role).
    pub const ROLE: &str = "vmrec.Role";
    /// The annotation that holds an event's kind, such as `gc`.
    pub const KIND: &str = "vmrec.Kind";
    /// The annotation that holds an event's [`Scope`](crate::schema::Scope).
    pub const SCOPE: &str = "vmrec.Scope";
    /// Starts the name of each root attribute that is a user's label.
    pub const LABEL_PREFIX: &str = "vmrec.label.";
}

/// The contents of a metadata record.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metadata {
    /// Every type, in the order declared.
    pub types: Vec<Type>,
    /// The attributes of the root element, which the JDK ignores.
    pub attributes: Vec<(String, String)>,
    /// The attributes of the region element: `locale`, `gmtOffset` and `dst`.
    pub region: Vec<(String, String)>,
}

impl Metadata {
    /// The type with this name. Takes time in proportion to the number of types.
    pub fn type_named(&self, name: &str) -> Option<&Type> {
        self.types.iter().find(|ty| ty.name == name)
    }

    /// The labels that the user attached to the recording, such as host and build.
    pub fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.attributes.iter().filter_map(|(key, value)| {
            Some((key.strip_prefix(names::LABEL_PREFIX)?, value.as_str()))
        })
    }
}

/// An event, value, annotation or setting type. Primitives have no fields and are known by name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Type {
    /// The number that records and fields refer to it by, in this chunk only.
    pub id: u64,
    /// A Java class name.
    pub name: String,
    /// `jdk.jfr.Event`, `java.lang.annotation.Annotation`, a setting's super type, or none for a value.
    pub super_type: Option<String>,
    /// Whether a value of this type stands for its only field.
    pub simple: bool,
    /// The fields, in the order encoded.
    pub fields: Vec<Field>,
    /// The settings of an event type.
    pub settings: Vec<Setting>,
    /// Label, description, category, role and the like.
    pub annotations: Annotations,
}

impl Type {
    /// Whether this is an event type.
    pub fn is_event(&self) -> bool {
        self.super_type.as_deref() == Some(names::EVENT)
    }

    /// Its name without the package: `GCPhasePause`.
    pub fn short_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    /// The role that the producer gave this event type.
    pub fn role(&self) -> Option<Role> {
        Role::from_name(self.annotations.value(names::ROLE)?)
    }

    /// The kind that the producer gave this event type, such as `gc`.
    pub fn kind(&self) -> Option<&str> {
        self.annotations.value(names::KIND)
    }

    /// The scope that the producer gave this event type.
    pub fn scope(&self) -> Option<Scope> {
        Scope::from_name(self.annotations.value(names::SCOPE)?)
    }
}

/// One field of a [`Type`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Field {
    /// The field's name.
    pub name: String,
    /// The id of its type, or of its elements' type.
    pub type_id: u64,
    /// Whether the value is a key into a constant pool.
    pub pooled: bool,
    /// Whether the value is a count and that many elements.
    pub array: bool,
    /// Label, description and unit.
    pub annotations: Annotations,
}

/// A setting that HotSpot offers for an event type. It takes no bytes in an event.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Setting {
    /// The setting's name.
    pub name: String,
    /// The id of its type.
    pub type_id: u64,
    /// Its value unless a recording sets another.
    pub default: String,
    /// Label and description.
    pub annotations: Annotations,
}

/// The annotations on a type, field or setting.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Annotations(pub Vec<Annotation>);

impl Annotations {
    /// The annotation whose type has this name, such as `jdk.jfr.Unsigned`.
    pub fn get(&self, name: &str) -> Option<&Annotation> {
        self.0.iter().find(|annotation| annotation.name == name)
    }

    /// The `value` of the annotation whose type has this name, such as `jdk.jfr.Label`.
    pub fn value(&self, name: &str) -> Option<&str> {
        let (_, value) = self.get(name)?.values.iter().find(|(key, _)| key == "value")?;
        Some(value)
    }
}

/// One use of an annotation type.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Annotation {
    /// The id of the annotation's type.
    pub type_id: u64,
    /// The name of that type.
    pub name: String,
    /// Field names and values. An array's elements are `value-0`, `value-1` and so on.
    pub values: Vec<(String, String)>,
}
