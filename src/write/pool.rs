//! Values that a chunk holds once and events refer to by key.
//!
//! A handle belongs to no recording and works in any. It owns its encoded bytes, so a value lives
//! as long as its handles and no table grows. A key is never used for a second value.

use super::encode::{Encode, to_bytes};
use crate::schema::Pool;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

/// Keys have 61 bits, which last for centuries at any rate.
pub(crate) static NEXT_KEY: [AtomicU64; Pool::COUNT] = [const { AtomicU64::new(1) }; Pool::COUNT];

/// One entry of a constant pool.
#[derive(Clone)]
pub struct Entry {
    /// The key, then three bits of pool. It is kept beside the pointer since emitting needs only this.
    id: u64,
    body: Arc<Body>,
}

struct Body {
    pool: Pool,
    name: Box<str>,
    bytes: Box<[u8]>,
    parts: Box<[Entry]>,
}

impl Entry {
    /// Takes a new key, and the value that `value` makes with it.
    fn new<T: Encode>(
        pool: Pool,
        name: &str,
        parts: Vec<Entry>,
        value: impl FnOnce(u64) -> T,
    ) -> Self {
        let key = NEXT_KEY[pool as usize].fetch_add(1, Relaxed);
        let body = Body {
            pool,
            name: name.into(),
            bytes: to_bytes(&value(key)).into(),
            parts: parts.into(),
        };
        Self { id: key << 3 | pool as u64, body: Arc::new(body) }
    }

    /// Tells the entry from all others, of any pool. It is never 0.
    #[inline(always)]
    pub(crate) fn id(&self) -> u64 {
        self.id
    }

    #[inline(always)]
    pub(crate) fn key(&self) -> u64 {
        self.id >> 3
    }

    pub(crate) fn type_id(&self) -> u64 {
        self.body.pool.type_id()
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.body.bytes
    }

    /// The entries that this one refers to.
    pub(crate) fn parts(&self) -> &[Entry] {
        &self.body.parts
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{} {:?}", self.key(), self.body.name)
    }
}

/// Interned text: written once in each chunk, and a byte or two in each event. Make it once and keep it.
#[derive(Clone, Debug)]
pub struct Symbol(pub(crate) Entry);

impl Symbol {
    /// A new symbol, even if another has the same text.
    pub fn new(text: &str) -> Self {
        Self(Entry::new(Pool::Symbol, text, Vec::new(), |_| text))
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0.body.name
    }
}

/// What a [`Method`] belongs to: a class, or a script's module. Also the type of an allocated object.
#[derive(Clone, Debug)]
pub struct Class(pub(crate) Entry);

impl Class {
    /// A class with a name such as `scripts/game.lua`. What precedes the last `/` is its package.
    pub fn new(name: &str) -> Self {
        let symbol = Symbol::new(name);
        let (no_loader, no_package, modifiers) = (0_u64, 0_u64, 0);
        Self(Entry::new(Pool::Class, name, vec![symbol.0.clone()], |_| {
            (no_loader, &symbol, no_package, modifiers)
        }))
    }
}

/// A function of the guest.
#[derive(Clone, Debug)]
pub struct Method(pub(crate) Entry);

impl Method {
    /// A function in a class or module.
    pub fn new(class: &Class, name: &str) -> Self {
        // The JDK's tools fail on a method with no descriptor.
        static DESCRIPTOR: LazyLock<Symbol> = LazyLock::new(|| Symbol::new("()V"));
        let symbol = Symbol::new(name);
        let parts = vec![class.0.clone(), symbol.0.clone(), DESCRIPTOR.0.clone()];
        let (modifiers, hidden) = (0, false);
        Self(Entry::new(Pool::Method, name, parts, |_| {
            (class, &symbol, &*DESCRIPTOR, modifiers, hidden)
        }))
    }

    /// The function's name.
    pub fn name(&self) -> &str {
        &self.0.body.name
    }
}

/// How a frame's code was running.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Tier {
    /// In the interpreter.
    #[default]
    Interpreted,
    /// As code that the VM compiled.
    Compiled,
    /// As part of its compiled caller.
    Inlined,
    /// In the host.
    Native,
}

impl Tier {
    fn entry(self) -> &'static Entry {
        static ENTRIES: LazyLock<[Entry; 4]> = LazyLock::new(|| {
            ["Interpreted", "JIT compiled", "Inlined", "Native"]
                .map(|name| Entry::new(Pool::FrameType, name, Vec::new(), |_| name))
        });
        &ENTRIES[self as usize]
    }
}

/// One frame of a [`Stack`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StackFrame {
    /// The function.
    pub method: Method,
    /// The line that it had reached.
    pub line: Option<u32>,
    /// How it was running.
    pub tier: Tier,
}

impl StackFrame {
    /// An interpreted frame at a line. For any other, change its fields.
    pub fn new(method: &Method, line: u32) -> Self {
        Self { method: method.clone(), line: Some(line), tier: Tier::Interpreted }
    }
}

/// A guest's call stack.
#[derive(Clone, Debug)]
pub struct Stack(pub(crate) Entry);

impl Stack {
    /// A whole stack, innermost frame first.
    pub fn new(frames: impl IntoIterator<Item = StackFrame>) -> Self {
        Self::build(frames, false)
    }

    /// A stack whose outer frames are missing.
    pub fn truncated(frames: impl IntoIterator<Item = StackFrame>) -> Self {
        Self::build(frames, true)
    }

    fn build(frames: impl IntoIterator<Item = StackFrame>, truncated: bool) -> Self {
        let mut parts = Vec::new();
        let encode = |frame: StackFrame| {
            let line = frame.line.and_then(|line| i32::try_from(line).ok()).unwrap_or(-1);
            let (tier, bytecode_index) = (frame.tier.entry(), 0);
            let row = (frame.method.0.key(), line, bytecode_index, tier.key());
            parts.extend([frame.method.0, tier.clone()]);
            row
        };
        let rows: Vec<_> = frames.into_iter().map(encode).collect();
        parts.sort_unstable_by_key(Entry::id);
        parts.dedup_by_key(|part| part.id);
        Self(Entry::new(Pool::Stack, "", parts, |_| (truncated, rows.as_slice())))
    }
}

/// A thread, or whatever runs guest code in sequence.
#[derive(Clone, Debug)]
pub struct Thread(pub(crate) Entry);

impl Thread {
    /// A new thread, even if another has the same name and id.
    pub fn new(name: &str, os_id: u64) -> Self {
        // Tools tell threads apart by the Java id, and the system reuses its own.
        Self(Entry::new(Pool::Thread, name, Vec::new(), |key| (name, os_id, name, key)))
    }
}
