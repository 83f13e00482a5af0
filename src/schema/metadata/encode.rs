//! Metadata to bytes: a table of strings, then a tree of elements that index into it.

use super::{Annotations, Metadata, Type};
use crate::wire::string_tag;
use std::collections::HashMap;

impl Metadata {
    /// The part of a metadata record that follows its start time, duration and id.
    pub fn encode(&self) -> Vec<u8> {
        let mut tree = Tree::default();
        tree.open("root", pairs(&self.attributes), 2);
        tree.open("metadata", [], self.types.len());
        for ty in &self.types {
            tree.class(ty);
        }
        tree.open("region", pairs(&self.region), 0);

        let mut out = Vec::new();
        push_count(&mut out, tree.indexes.len());
        out.extend(tree.strings);
        out.extend(tree.elements);
        out
    }
}

#[derive(Default)]
struct Tree {
    indexes: HashMap<String, usize>,
    strings: Vec<u8>,
    elements: Vec<u8>,
}

impl Tree {
    fn class(&mut self, ty: &Type) {
        let id = ty.id.to_string();
        let attributes = [("name", ty.name.as_str()), ("id", &id)]
            .into_iter()
            .chain(ty.super_type.as_deref().map(|name| ("superType", name)))
            .chain(ty.simple.then_some(("simpleType", "true")));
        self.open(
            "class",
            attributes,
            ty.fields.len() + ty.settings.len() + ty.annotations.0.len(),
        );
        for field in &ty.fields {
            let class = field.type_id.to_string();
            let attributes = [("name", field.name.as_str()), ("class", &class)]
                .into_iter()
                .chain(field.pooled.then_some(("constantPool", "true")))
                .chain(field.array.then_some(("dimension", "1")));
            self.open("field", attributes, field.annotations.0.len());
            self.annotations(&field.annotations);
        }
        for setting in &ty.settings {
            let class = setting.type_id.to_string();
            let attributes = [
                ("name", setting.name.as_str()),
                ("class", &class),
                ("defaultValue", &setting.default),
            ];
            self.open("setting", attributes, setting.annotations.0.len());
            self.annotations(&setting.annotations);
        }
        self.annotations(&ty.annotations);
    }

    fn annotations(&mut self, annotations: &Annotations) {
        for annotation in &annotations.0 {
            let class = annotation.type_id.to_string();
            self.open(
                "annotation",
                [("class", class.as_str())].into_iter().chain(pairs(&annotation.values)),
                0,
            );
        }
    }

    /// Writes an element up to its children, which the caller writes next.
    fn open<'a>(
        &mut self,
        name: &str,
        attributes: impl IntoIterator<Item = (&'a str, &'a str)>,
        children: usize,
    ) {
        let attributes: Vec<_> = attributes.into_iter().collect();
        self.string(name);
        push_count(&mut self.elements, attributes.len());
        for (key, value) in attributes {
            self.string(key);
            self.string(value);
        }
        push_count(&mut self.elements, children);
    }

    fn string(&mut self, text: &str) {
        let index = self.indexes.get(text).copied().unwrap_or_else(|| {
            if text.is_empty() {
                self.strings.push(string_tag::EMPTY);
            } else {
                self.strings.push(string_tag::UTF8);
                push_count(&mut self.strings, text.len());
                self.strings.extend_from_slice(text.as_bytes());
            }
            let index = self.indexes.len();
            self.indexes.insert(text.to_owned(), index);
            index
        });
        push_count(&mut self.elements, index);
    }
}

fn pairs(owned: &[(String, String)]) -> impl Iterator<Item = (&str, &str)> {
    owned.iter().map(|(key, value)| (key.as_str(), value.as_str()))
}

fn push_count(out: &mut Vec<u8>, count: usize) {
    leb128::write::unsigned(out, count as u64).expect("a Vec accepts every write");
}
