//! Where tables go: one stream, or a folder each.

use super::rows::Table;
use crate::edit::Output;
use crate::export::destination::file_name;
use crate::export::{Counted, Error, Written};
use foldhash::HashMap;
use std::io::{self, Write};
use std::path::Path;

pub(super) trait Files {
    type Out: Write + Send;

    /// Whether there is room for only one.
    const IS_SINGLE: bool;

    fn open(&mut self, table: &Table) -> Result<Self::Out, Error>;

    fn close(&mut self, out: Self::Out) -> Result<(), Error>;
}

pub(super) struct Single<W>(pub Option<W>);

impl<W: Write + Send> Files for Single<W> {
    type Out = W;

    const IS_SINGLE: bool = true;

    fn open(&mut self, _: &Table) -> Result<W, Error> {
        Ok(self.0.take().expect("the store opens one file"))
    }

    fn close(&mut self, mut out: W) -> Result<(), Error> {
        Ok(out.flush()?)
    }
}

pub(super) struct Directory<'a, C> {
    create: C,
    name: &'a str,
    extension: &'a str,
    /// How many files each folder has got. A type needs another each time that its fields change.
    uses: HashMap<String, usize>,
    pub written: Written,
}

impl<'a, C> Directory<'a, C> {
    /// Files called `name.extension`, which `create` makes from their paths below the directory.
    pub fn new(name: &'a str, extension: &'a str, create: C) -> Self {
        Self { create, name, extension, uses: HashMap::default(), written: Written::default() }
    }
}

impl<C: FnMut(&Path) -> io::Result<Output>> Files for Directory<'_, C> {
    type Out = Counted<Output>;

    const IS_SINGLE: bool = false;

    fn open(&mut self, table: &Table) -> Result<Self::Out, Error> {
        let Self { name, extension, .. } = *self;
        let folder =
            format!("{}{}", if table.is_events { "events/" } else { "" }, file_name(&table.name));
        let path =
            match self.uses.entry(folder.to_lowercase()).and_modify(|uses| *uses += 1).or_insert(1)
            {
                1 => format!("{folder}/{name}.{extension}"),
                uses => format!("{folder}/{name}+{uses}.{extension}"),
            };
        Ok(Counted::new((self.create)(path.as_ref())?))
    }

    fn close(&mut self, Counted { out, bytes }: Self::Out) -> Result<(), Error> {
        self.written.files += 1;
        self.written.bytes += bytes;
        Ok(out.commit()?)
    }
}
