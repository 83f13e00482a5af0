//! Named parts of a frame or a hitch, and the one that is to blame.

use super::Error;
use crate::limits::analysis::{BLAME_ALLOWANCE, MAX_BLAME_BYTES};
use crate::timeline::{FunctionId, KindId, LabelId, StackId, Symbols};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Time that went to one thing and to nothing else.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Part {
    /// `gc`, `compile`, `host`, `guest`, `off-cpu`, `unexplained`, or a kind of the recording's own.
    pub kind: String,
    /// The phase, the chunk, the host call or the guest function, if it is known.
    pub name: Option<String>,
    /// How much.
    pub ns: i64,
}

/// What made a frame late, or filled a hitch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Cause {
    /// The kind of time.
    pub kind: String,
    /// The GC phase, the chunk compiled or the host call that took most of it.
    pub name: Option<String>,
    /// The innermost guest function that ran, or asked for it.
    pub function: Option<String>,
    /// That function's stack, innermost first, as `function (module:line)`.
    pub stack: Vec<String>,
    /// The time of this kind.
    pub ns: i64,
    /// The median time of this kind in frames that were on time.
    pub usual_ns: i64,
}

/// The bytes of names that a result may still take. Each late frame has its own copy of them.
pub(super) struct Room(usize);

impl Room {
    pub fn new() -> Self {
        Self(BLAME_ALLOWANCE)
    }

    /// Counts one more explanation.
    pub fn take(&mut self, cause: &Cause, parts: &[Part]) -> Result<(), Error> {
        let of_cause =
            cause.stack.iter().chain(&cause.name).chain(&cause.function).chain([&cause.kind]);
        let of_parts = parts.iter().flat_map(|part| part.name.iter().chain([&part.kind]));
        let bytes = of_cause.chain(of_parts).map(String::len).sum();
        self.0 =
            self.0.saturating_add(MAX_BLAME_BYTES).checked_sub(bytes).ok_or(Error::NamesTooLong)?;
        Ok(())
    }
}

/// Where some time went, by ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub kind: KindId,
    /// Guest time has no label: its function names it.
    pub label: Option<LabelId>,
    pub stack: StackId,
}

/// Time by place.
#[derive(Clone, Debug, Default)]
pub(super) struct Ledger(BTreeMap<Place, i64>);

/// The levels of a cause's stack that are kept, from the innermost.
const STACK_DEPTH: usize = 256;

impl Ledger {
    /// Adds time, or with a negative amount takes it back.
    pub fn add(&mut self, place: Place, nanos: i64) {
        let total = self.0.entry(place).or_default();
        *total += nanos;
        if *total == 0 {
            self.0.remove(&place);
        }
    }

    pub fn entries(&self) -> impl ExactSizeIterator<Item = (Place, i64)> {
        self.0.iter().map(|(&place, &nanos)| (place, nanos))
    }

    /// The time by kind and name, largest first.
    pub fn parts(&self, symbols: &Symbols) -> Vec<Part> {
        let name = |place: Place| match place.label {
            Some(label) => Some(symbols[label].name.as_str()),
            None => symbols.guest_function(place.stack).map(|id| symbols[id].name.as_str()),
        };
        let named = self.entries().map(|(place, nanos)| ((place.kind, name(place)), nanos));
        let part = |((kind, name), ns): ((KindId, Option<&str>), i64)| Part {
            kind: symbols[kind].to_owned(),
            name: name.map(str::to_owned),
            ns,
        };
        ranked(named).into_iter().map(part).collect()
    }

    /// The kind that most exceeds its usual time, which is given for each kind by its index.
    pub fn cause(&self, symbols: &Symbols, usual: &[i64]) -> Cause {
        let usual = |kind: KindId| usual.get(kind.index()).copied().unwrap_or(0);
        let kinds = ranked(self.entries().map(|(place, nanos)| (place.kind, nanos)));
        let worst = kinds.into_iter().min_by_key(|&(kind, nanos)| usual(kind) - nanos);
        let (kind, ns) = worst.unwrap_or((KindId::UNEXPLAINED, 0));

        let of_kind = || self.entries().filter(|(place, _)| place.kind == kind);
        let name = largest(of_kind().filter_map(|(at, ns)| Some((&symbols[at.label?].name, ns))));
        // A collection's phases are one piece of work, but two host calls or chunks are not.
        let is_named =
            |at: &Place| kind == KindId::GC || at.label.map(|l| &symbols[l].name) == name;
        let stacks = || of_kind().filter(|(at, _)| is_named(at)).map(|(at, ns)| (at.stack, ns));
        let function_of = |stack| -> Option<FunctionId> { symbols.guest_function(stack) };
        let function = largest(stacks().map(|(stack, ns)| (function_of(stack), ns))).flatten();
        let stack = largest(stacks().filter(|&(stack, _)| function_of(stack) == function));
        let calls = symbols.calls(stack.unwrap_or_default()).take(STACK_DEPTH);
        Cause {
            kind: symbols[kind].to_owned(),
            name: name.cloned(),
            function: function.map(|function| symbols[function].name.clone()),
            stack: calls.map(|call| symbols[call.function].at_line(call.line)).collect(),
            ns,
            usual_ns: usual(kind),
        }
    }
}

/// The sum for each key, largest first.
pub(super) fn ranked<K: Ord>(amounts: impl Iterator<Item = (K, i64)>) -> Vec<(K, i64)> {
    let mut sums = BTreeMap::new();
    for (key, amount) in amounts {
        let sum: &mut i64 = sums.entry(key).or_default();
        *sum = sum.saturating_add(amount);
    }
    let mut sums: Vec<_> = sums.into_iter().collect();
    sums.sort_by_key(|&(_, sum)| Reverse(sum));
    sums
}

fn largest<K: Ord>(amounts: impl Iterator<Item = (K, i64)>) -> Option<K> {
    ranked(amounts).into_iter().next().map(|(key, _)| key)
}
