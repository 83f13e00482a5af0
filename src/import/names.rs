//! Names that outlive the line they were read from, at no allocation for one seen before.

use crate::limits::import::NAME_BYTES;
use foldhash::HashMap;
use std::ops::Deref;
use std::rc::Rc;

#[derive(Clone, Debug)]
pub(super) enum Name {
    Fixed(&'static str),
    Read(Rc<str>),
}

impl Default for Name {
    fn default() -> Self {
        Self::Fixed("")
    }
}

impl Deref for Name {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        match self {
            Self::Fixed(name) => name,
            Self::Read(name) => name,
        }
    }
}

/// The names seen lately.
#[derive(Default)]
pub(super) struct Names(HashMap<Box<[u8]>, Rc<str>>);

impl Names {
    const CAPACITY: usize = 4096;

    pub(super) fn get(&mut self, text: &[u8]) -> Name {
        let text = &text[..text.len().min(NAME_BYTES)];
        if let Some(name) = self.0.get(text) {
            return Name::Read(name.clone());
        }
        if self.0.len() == Self::CAPACITY {
            self.0.clear();
        }
        let name: Rc<str> = String::from_utf8_lossy(text).into();
        self.0.insert(text.into(), name.clone());
        Name::Read(name)
    }
}
