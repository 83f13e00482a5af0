//! Turns one chunk's strings and pool keys into ids, each the first time that it is met.

use super::Load;
use super::meaning::Meaning;
use super::stacks::StackList;
use crate::read::{self, Chunk, Event, Scan, Value};
use crate::schema::Scope;
use crate::timeline::{Function, FunctionId, LabelId, Naming, StackId, Symbols, Thread, ThreadId};
use foldhash::HashMap;
use std::borrow::Cow;

/// An event's type, and its own fields for kind, name and scope as they are stored.
type StoredLabel<'a> = (usize, [&'a [u8]; 3]);

pub(super) struct Resolver<'a> {
    pub symbols: Symbols,
    load: &'a Load,
    pub naming: Naming,
    labels: HashMap<StoredLabel<'a>, LabelId>,
    /// A collector takes many steps of one phase in a row.
    last_label: Option<(StoredLabel<'a>, LabelId)>,
    threads: HashMap<u64, ThreadId>,
    /// A thread's events are written together.
    last_thread: Option<(u64, ThreadId)>,
    functions: HashMap<u64, FunctionId>,
    stacks: HashMap<u64, StackId>,
    pub listed: StackList,
}

impl<'a> Resolver<'a> {
    pub fn new(chunk: &Chunk, load: &'a Load) -> Self {
        Self {
            symbols: Symbols::default(),
            load,
            naming: Naming::new(chunk),
            labels: HashMap::default(),
            threads: HashMap::default(),
            functions: HashMap::default(),
            stacks: HashMap::default(),
            listed: StackList::default(),
            last_label: None,
            last_thread: None,
        }
    }

    #[inline(always)]
    pub fn label(&mut self, event: &Event<'a>, scan: &mut Scan<'a>, meaning: &Meaning) -> LabelId {
        let fields = &meaning.fields;
        let texts =
            [scan.bytes_at(fields.kind), scan.bytes_at(fields.name), scan.bytes_at(fields.scope)];
        // An empty slice may point at no page, and glibc's `memcmp` then takes a hundred times as long.
        let texts = texts.map(|text| if text.is_empty() { &event.record()[..0] } else { text });
        let stored = (event.type_index(), texts);
        if let Some((_, id)) = self.last_label.filter(|(last, _)| *last == stored) {
            return id;
        }
        let id = self.labels.get(&stored).copied();
        let id = id.unwrap_or_else(|| self.add_label(stored, event, meaning));
        self.last_label = Some((stored, id));
        id
    }

    #[cold]
    fn add_label(&mut self, stored: StoredLabel<'a>, event: &Event<'a>, of: &Meaning) -> LabelId {
        let name = match event.at(of.fields.name) {
            value @ Value::Object(_) => self.method_name(value.as_method()),
            value => value.as_name(),
        };
        let texts = [event.at(of.fields.kind).as_name(), name, event.at(of.fields.scope).as_name()];
        let [kind, name, scope] =
            texts.each_ref().map(|it| it.as_deref().filter(|it| !it.is_empty()));
        let scope = scope.and_then(Scope::from_name).unwrap_or(of.scope);
        let [kind, name] =
            [kind.unwrap_or(of.kind), name.unwrap_or(of.name)].map(|it| self.naming.keep(it));
        let id = self.symbols.label(kind, name, scope);
        self.labels.insert(stored, id);
        id
    }

    fn method_name(&mut self, method: Option<read::Method<'a>>) -> Option<Cow<'a, str>> {
        if self.naming.is_script {
            method?.name()
        } else {
            Some(self.naming.function(method).full_name().into())
        }
    }

    #[inline(always)]
    pub fn thread(&mut self, event: &Event, scan: &mut Scan) -> ThreadId {
        let Some(key) = scan.thread_key() else { return ThreadId::default() };
        if let Some((_, id)) = self.last_thread.filter(|&(last, _)| last == key) {
            return id;
        }
        let id = self.threads.get(&key).copied().unwrap_or_else(|| self.add_thread(key, event));
        self.last_thread = Some((key, id));
        id
    }

    #[cold]
    fn add_thread(&mut self, key: u64, event: &Event) -> ThreadId {
        let id =
            event.thread().map(|it| self.symbols.thread(describe_thread(it, &mut self.naming)));
        *self.threads.entry(key).or_insert(id.unwrap_or_default())
    }

    pub fn add_every_thread(&mut self, chunk: &Chunk) {
        let pool = chunk.metadata().type_named("java.lang.Thread").and_then(|ty| chunk.pool(ty.id));
        let entries = pool.into_iter().flat_map(|pool| pool.entries());
        for thread in entries.filter_map(|entry| entry.value().as_thread()) {
            self.symbols.thread(describe_thread(thread, &mut self.naming));
        }
    }

    #[inline(always)]
    pub fn stack(&mut self, event: &Event, scan: &mut Scan) -> StackId {
        let key = if self.load.stacks { scan.stack_key() } else { None };
        let Some(key) = key else { return StackId::EMPTY };
        self.stacks.get(&key).copied().unwrap_or_else(|| self.add_stack(key, event))
    }

    #[inline(never)]
    fn add_stack(&mut self, key: u64, event: &Event) -> StackId {
        let id = event.stack().map_or(StackId::EMPTY, |stack| self.list_stack(stack));
        *self.stacks.entry(key).or_insert(id)
    }

    fn list_stack(&mut self, stack: read::Stack) -> StackId {
        let (mut depth, mut frames) = (0, None);
        stack.each_method_and_line(|key, line| {
            let key = key.unwrap_or(0);
            let function = self.functions.get(&key).copied().unwrap_or_else(|| {
                let frames = frames.get_or_insert_with(|| stack.frames().enumerate());
                self.add_function(key, frames.find(|&(at, _)| at == depth).map(|(_, frame)| frame))
            });
            self.listed.push_frame(function, line.filter(|_| self.load.lines).unwrap_or(0));
            depth += 1;
        });
        self.listed.end_stack()
    }

    #[cold]
    fn add_function(&mut self, key: u64, frame: Option<read::Frame>) -> FunctionId {
        let native = self.naming.is_script
            && frame.and_then(|it| it.kind()).is_some_and(|it| it == "Native");
        let method = frame.and_then(|frame| frame.method());
        let id = self.symbols.function(Function { native, ..self.naming.function(method) });
        self.functions.insert(key, id);
        id
    }
}

fn describe_thread(thread: read::Thread, naming: &mut Naming) -> Thread {
    let [id, os_id] = [thread.java_id(), thread.os_id()].map(|id| id.unwrap_or(0) as i64);
    let name = thread.name().filter(|name| !name.is_empty());
    Thread {
        name: name
            .map_or_else(|| format!("thread {}", id.max(os_id)), |name| naming.keep(&name).into()),
        id,
        os_id,
    }
}
