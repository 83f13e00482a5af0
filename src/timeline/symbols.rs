//! Names, threads, functions and stacks, each stored once and referred to by a small id.

use super::{Branches, Function};
use crate::limits::read::MAX_NAME_BYTES;
use crate::schema::Scope;
use foldhash::HashMap;
use serde::Serialize;
use std::hash::Hash;
use std::ops::Index;

macro_rules! ids {
    ($($(#[$doc:meta])* $id:ident => $target:ty, $($table:ident).+;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        pub struct $id(pub(super) u32);

        impl $id {
            /// Its place in its table. Places are dense and start at zero.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$id> for Symbols {
            type Output = $target;

            #[inline]
            fn index(&self, id: $id) -> &$target {
                &self.$($table).+[id.index()]
            }
        }
    )*};
}

ids! {
    /// What reports group time under, such as `gc`.
    KindId => str, kinds.items;
    /// A [`Label`].
    LabelId => Label, labels.items;
    /// A [`Thread`]. The default stands for events that name none.
    ThreadId => Thread, threads.items;
    /// A [`Function`].
    FunctionId => Function, functions.items;
    /// A stack, which is its innermost [`Call`]. The default is the empty stack.
    StackId => Call, stacks;
}

impl KindId {
    /// Garbage collection.
    pub const GC: Self = Self(0);
    /// Compilation.
    pub const COMPILE: Self = Self(1);
    /// Guest code that ran.
    pub const GUEST: Self = Self(2);
    /// Time in which a thread neither ran nor did anything that was recorded.
    pub const OFF_CPU: Self = Self(3);
    /// Time that nothing accounts for.
    pub const UNEXPLAINED: Self = Self(4);

    const NAMES: [&str; 5] = ["gc", "compile", "guest", "off-cpu", "unexplained"];
}

impl StackId {
    /// The stack of an event that has none.
    pub const EMPTY: Self = Self(0);
}

/// What a span is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Label {
    /// Its kind.
    pub kind: KindId,
    /// The phase, chunk, operation or host function.
    pub name: String,
    /// Who waits for it.
    pub scope: Scope,
}

/// A thread of the recorded program.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Thread {
    /// Its name when it was first seen.
    pub name: String,
    /// The VM's id for it, or zero.
    pub id: i64,
    /// The operating system's id for it, or zero.
    pub os_id: i64,
}

impl Thread {
    /// Whether this is its name or one of its ids.
    pub fn matches(&self, wanted: &str) -> bool {
        self.name == wanted
            || wanted.parse().is_ok_and(|id: i64| id != 0 && [self.id, self.os_id].contains(&id))
    }
}

/// One level of a stack. Stacks share their callers, so they form a tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Call {
    /// The rest of the stack. Its id is lower than this one's.
    pub caller: StackId,
    /// What was running.
    pub function: FunctionId,
    /// The line, or zero.
    pub line: u32,
}

/// The tables that ids point into: `symbols[id]`.
#[derive(Clone, Debug)]
pub struct Symbols {
    kinds: Table<String>,
    labels: Table<Label>,
    threads: Table<Thread>,
    functions: Table<Function>,
    stacks: Vec<Call>,
    callees: Branches<(FunctionId, u32)>,
}

impl Default for Symbols {
    fn default() -> Self {
        let mut kinds = Table::default();
        for name in KindId::NAMES {
            kinds.intern(name.to_owned());
        }
        Self {
            kinds,
            labels: Table::default(),
            threads: Table::with_placeholder(Thread {
                name: "(no thread)".into(),
                id: 0,
                os_id: 0,
            }),
            functions: Table::default(),
            stacks: vec![Call::default()],
            callees: Branches::new(),
        }
    }
}

impl Symbols {
    /// The id of a label, which is added if it is new. A very long kind or name is cut.
    pub(crate) fn label(&mut self, kind: &str, name: &str, scope: Scope) -> LabelId {
        let [kind, name] = [kind, name].map(|it| &it[..it.floor_char_boundary(MAX_NAME_BYTES)]);
        let kind = KindId(self.kinds.intern(kind.to_owned()));
        LabelId(self.labels.intern(Label { kind, name: name.to_owned(), scope }))
    }

    /// The id of a thread, which is added if it is new.
    pub(crate) fn thread(&mut self, thread: Thread) -> ThreadId {
        ThreadId(self.threads.intern(thread))
    }

    /// The id of a function, which is added if it is new.
    pub(super) fn function(&mut self, function: Function) -> FunctionId {
        FunctionId(self.functions.intern(function))
    }

    /// The id of a stack, which is added if it is new.
    #[inline]
    pub(super) fn stack(&mut self, call: Call) -> StackId {
        let key = |call: Call| (call.function, call.line);
        let (id, is_new) = self.callees.child(call.caller.0, key(call), |id| key(self.stacks[id]));
        self.stacks.extend(is_new.then_some(call));
        StackId(id)
    }

    pub(crate) fn kind_named(&self, name: &str) -> Option<KindId> {
        self.kinds.ids.get(name).map(|&id| KindId(id))
    }

    /// The name of a label's kind.
    pub fn kind_of(&self, label: LabelId) -> &str {
        &self[self[label].kind]
    }

    /// The levels of a stack, innermost first.
    pub fn calls(&self, stack: StackId) -> impl Iterator<Item = &Call> {
        let level = |stack| (stack != StackId::EMPTY).then(|| &self[stack]);
        std::iter::successors(level(stack), move |call| level(call.caller))
    }

    /// The innermost function of a stack that is not the host's, or failing that the innermost.
    pub fn guest_function(&self, stack: StackId) -> Option<FunctionId> {
        let functions = || self.calls(stack).map(|call| call.function);
        functions().find(|&function| !self[function].native).or_else(|| functions().next())
    }

    /// Every kind.
    pub fn kinds(&self) -> impl ExactSizeIterator<Item = KindId> + use<> {
        self.kinds.ids().map(KindId)
    }

    /// Every label.
    pub fn labels(&self) -> impl ExactSizeIterator<Item = LabelId> + use<> {
        self.labels.ids().map(LabelId)
    }

    /// Every thread.
    pub fn threads(&self) -> impl ExactSizeIterator<Item = ThreadId> + use<> {
        self.threads.ids().map(ThreadId)
    }

    /// Every function.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = FunctionId> + use<> {
        self.functions.ids().map(FunctionId)
    }

    /// Every stack, the empty one first and callers before what they call.
    pub fn stacks(&self) -> impl ExactSizeIterator<Item = StackId> + use<> {
        (0..self.stacks.len() as u32).map(StackId)
    }
}

#[derive(Clone, Debug)]
struct Table<T> {
    items: Vec<T>,
    ids: HashMap<T, u32>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { items: Vec::new(), ids: HashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Table<T> {
    /// A table whose id zero stands for "none", and equals nothing that is added.
    fn with_placeholder(none: T) -> Self {
        Self { items: vec![none], ids: HashMap::default() }
    }

    #[inline]
    fn intern(&mut self, item: T) -> u32 {
        *self.ids.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() as u32 - 1
        })
    }

    fn ids(&self) -> std::ops::Range<u32> {
        0..self.items.len() as u32
    }
}
