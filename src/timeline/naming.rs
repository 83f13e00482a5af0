//! Takes names out of a chunk, in no more memory than its size justifies.
//!
//! Pools share their strings, so a few bytes can make a new function of three long ones.

use super::Function;
use crate::limits::timeline::{MAX_NAMES_RATIO, SHORT_NAME_BYTES};
use crate::read::{Chunk, Method};
use crate::schema::metadata::names;

#[derive(Clone)]
pub(crate) struct Naming {
    /// Whether vmrec wrote the chunk, so that its methods are the functions of scripts.
    pub is_script: bool,
    /// How many more bytes may be kept before names are cut short.
    room: usize,
}

impl Naming {
    pub fn new(chunk: &Chunk) -> Self {
        let is_script = chunk.metadata().type_named(names::ROLE).is_some();
        Self { is_script, room: chunk.bytes().len().saturating_mul(MAX_NAMES_RATIO) }
    }

    /// What a method stands for.
    pub fn function(&mut self, method: Option<Method>) -> Function {
        let name = method.and_then(|method| method.name()).filter(|name| !name.is_empty());
        let class = method.and_then(|method| method.class()?.name()).unwrap_or_default();
        let descriptor = method.and_then(|method| method.descriptor()).unwrap_or_default();
        let (class, name) = (self.keep(&class), self.keep(name.as_deref().unwrap_or("(unknown)")));
        // async-profiler gives native code this descriptor, and its library as the class.
        if self.is_script || descriptor == "()L;" {
            return Function::script(class, name);
        }
        let function = Function::java(class, name, self.keep(&descriptor));
        // One letter of a descriptor may become a word.
        let parameters = function.parameters.as_ref().map_or(0, String::len);
        self.room = self.room.saturating_sub(parameters.saturating_sub(descriptor.len()));
        function
    }

    /// As much of a name as there is room to keep.
    pub fn keep<'a>(&mut self, name: &'a str) -> &'a str {
        let kept = &name[..name.floor_char_boundary(self.room.max(SHORT_NAME_BYTES))];
        self.room = self.room.saturating_sub(kept.len());
        kept
    }
}
