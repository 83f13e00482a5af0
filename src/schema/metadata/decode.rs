//! Bytes to metadata: the tree of elements that follows a metadata record's table of strings.

use super::{Annotation, Annotations, Field, Metadata, Setting, Type};
use crate::wire::varint;
use foldhash::HashMap;
use std::borrow::Cow;

type Result<T> = std::result::Result<T, &'static str>;

const CUT: &str = "it ends in the middle of an element";

/// Decodes `elements`. `budget` bounds the memory spent: an element may name a long string often.
pub(crate) fn decode(strings: &[Cow<str>], elements: &[u8], budget: usize) -> Result<Metadata> {
    let mut tree = Tree { strings, rest: elements, attributes: Vec::new(), budget };
    let mut metadata = Metadata::default();
    let (_, children) = tree.open()?;
    metadata.attributes = tree.pairs_except("");
    for _ in 0..children {
        match tree.open()? {
            ("metadata", classes) => {
                for _ in 0..classes {
                    match tree.open()? {
                        ("class", members) => metadata.types.push(tree.class(members)?),
                        (_, children) => tree.skip(children)?,
                    }
                }
            }
            (name, children) => {
                if name == "region" {
                    metadata.region = tree.pairs_except("");
                }
                tree.skip(children)?;
            }
        }
    }
    tree.name_annotations(&mut metadata.types)?;
    Ok(metadata)
}

struct Tree<'a> {
    strings: &'a [Cow<'a, str>],
    rest: &'a [u8],
    /// Those of the element opened last.
    attributes: Vec<(&'a str, &'a str)>,
    budget: usize,
}

impl<'a> Tree<'a> {
    fn class(&mut self, members: u64) -> Result<Type> {
        let mut ty = Type {
            id: self.id("id")?,
            name: self.name()?,
            super_type: self.attribute("superType").map(str::to_owned),
            simple: self.flag("simpleType"),
            ..Type::default()
        };
        for _ in 0..members {
            match self.open()? {
                ("field", children) => ty.fields.push(Field {
                    name: self.name()?,
                    type_id: self.id("class")?,
                    pooled: self.flag("constantPool"),
                    array: match self.attribute("dimension") {
                        None | Some("0") => false,
                        Some("1") => true,
                        Some(_) => return Err("a field is an array of more than one dimension"),
                    },
                    annotations: self.annotations(children)?,
                }),
                ("setting", children) => ty.settings.push(Setting {
                    name: self.name()?,
                    type_id: self.id("class")?,
                    default: self.attribute("defaultValue").unwrap_or_default().to_owned(),
                    annotations: self.annotations(children)?,
                }),
                other => ty.annotations.0.extend(self.annotation(other)?),
            }
        }
        Ok(ty)
    }

    fn annotations(&mut self, count: u64) -> Result<Annotations> {
        let mut annotations = Vec::new();
        for _ in 0..count {
            let element = self.open()?;
            annotations.extend(self.annotation(element)?);
        }
        Ok(Annotations(annotations))
    }

    fn annotation(&mut self, (name, children): (&str, u64)) -> Result<Option<Annotation>> {
        let annotation = match name {
            "annotation" => Some(Annotation {
                type_id: self.id("class")?,
                name: String::new(),
                values: self.pairs_except("class"),
            }),
            _ => None,
        };
        self.skip(children)?;
        Ok(annotation)
    }

    /// An annotation may come before its type, so names are filled in last.
    fn name_annotations(&mut self, types: &mut [Type]) -> Result<()> {
        let names: HashMap<u64, String> = types.iter().map(|ty| (ty.id, ty.name.clone())).collect();
        for ty in types {
            let of_fields = ty.fields.iter_mut().map(|field| &mut field.annotations);
            let of_settings = ty.settings.iter_mut().map(|setting| &mut setting.annotations);
            for list in of_fields.chain(of_settings).chain([&mut ty.annotations]) {
                for annotation in &mut list.0 {
                    if let Some(name) = names.get(&annotation.type_id) {
                        self.spend(name)?;
                        annotation.name.clone_from(name);
                    }
                }
            }
        }
        Ok(())
    }

    /// Reads an element up to its children, and returns its name and their number.
    fn open(&mut self) -> Result<(&'a str, u64)> {
        let name = self.string()?;
        self.attributes.clear();
        for _ in 0..self.number()? {
            let pair = (self.string()?, self.string()?);
            self.attributes.push(pair);
        }
        Ok((name, self.number()?))
    }

    /// Passes over elements and their descendants by counting them, so depth costs no stack.
    fn skip(&mut self, mut elements: u64) -> Result<()> {
        while elements > 0 {
            elements = (elements - 1).saturating_add(self.open()?.1);
        }
        Ok(())
    }

    fn number(&mut self) -> Result<u64> {
        varint::take(&mut self.rest).ok_or(CUT)
    }

    fn string(&mut self) -> Result<&'a str> {
        let index = usize::try_from(self.number()?).ok();
        let text = index.and_then(|index| self.strings.get(index));
        let text = text.ok_or("an element names a string that is not in the table")?;
        self.spend(text)?;
        Ok(text)
    }

    fn spend(&mut self, text: &str) -> Result<()> {
        let left = self.budget.checked_sub(text.len() + size_of::<String>());
        self.budget = left.ok_or("it expands past the limit on the size of metadata")?;
        Ok(())
    }

    fn attribute(&self, key: &str) -> Option<&'a str> {
        self.attributes.iter().find(|(name, _)| *name == key).map(|(_, value)| *value)
    }

    /// As in the JDK, a flag is set by being there, whatever its value.
    fn flag(&self, key: &str) -> bool {
        self.attribute(key).is_some()
    }

    fn name(&self) -> Result<String> {
        self.attribute("name").map(str::to_owned).ok_or("a type, field or setting has no name")
    }

    fn id(&self, key: &str) -> Result<u64> {
        let id = self.attribute(key).and_then(|text| text.parse::<i128>().ok());
        id.map(|id| id as u64).ok_or("a type id is missing or is not a number")
    }

    fn pairs_except(&self, key: &str) -> Vec<(String, String)> {
        let kept = self.attributes.iter().filter(|(name, _)| *name != key);
        kept.map(|&(name, value)| (name.to_owned(), value.to_owned())).collect()
    }
}
