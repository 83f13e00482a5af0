//! Turns one chunk's strings and pool keys into ids, each the first time that it is met.

use super::Load;
use super::meaning::Meaning;
use super::stacks::{FrameLayout, StackList};
use crate::read::{self, Chunk, Event, Value};
use crate::schema::Scope;
use crate::schema::metadata::names;
use crate::timeline::{Function, FunctionId, LabelId, StackId, Symbols, Thread, ThreadId};
use foldhash::HashMap;
use std::borrow::Cow;

/// The kind, name and scope that an event has in its own fields.
type Texts<'a> = [Option<Cow<'a, str>>; 3];

pub(super) struct Resolver<'a> {
    pub symbols: Symbols,
    load: &'a Load,
    /// Whether vmrec wrote the chunk, so that its methods are the functions of scripts.
    is_script: bool,
    labels: HashMap<(usize, Texts<'a>), LabelId>,
    threads: HashMap<u64, ThreadId>,
    functions: HashMap<u64, FunctionId>,
    stacks: HashMap<u64, StackId>,
    pub listed: StackList,
    layout: Option<FrameLayout>,
    /// The method keys and lines of the stack being read.
    keys: Vec<(u64, u32)>,
}

impl<'a> Resolver<'a> {
    pub fn new(chunk: &Chunk, load: &'a Load) -> Self {
        Self {
            symbols: Symbols::default(),
            load,
            is_script: chunk.metadata().type_named(names::ROLE).is_some(),
            labels: HashMap::default(),
            threads: HashMap::default(),
            functions: HashMap::default(),
            stacks: HashMap::default(),
            listed: StackList::default(),
            layout: FrameLayout::of(chunk),
            keys: Vec::new(),
        }
    }

    #[inline]
    pub fn label(&mut self, event: &Event<'a>, meaning: &Meaning) -> LabelId {
        let fields = &meaning.fields;
        let name = match event.at(fields.name) {
            Value::Object(method) => self.method_name(Value::Object(method).as_method()),
            value => value.as_str(),
        };
        let texts = [event.at(fields.kind).as_str(), name, event.at(fields.scope).as_str()];
        *self.labels.entry((event.type_index(), texts)).or_insert_with_key(|(_, texts)| {
            let [kind, name, scope] =
                texts.each_ref().map(|it| it.as_deref().filter(|it| !it.is_empty()));
            let scope = scope.and_then(Scope::from_name).unwrap_or(meaning.scope);
            self.symbols.label(kind.unwrap_or(meaning.kind), name.unwrap_or(meaning.name), scope)
        })
    }

    fn method_name(&self, method: Option<read::Method<'a>>) -> Option<Cow<'a, str>> {
        if self.is_script { method?.name() } else { Some(self.describe(method).full_name().into()) }
    }

    #[inline]
    pub fn thread(&mut self, event: &Event) -> ThreadId {
        let Some(key) = event.thread_key() else { return ThreadId::default() };
        let add = || {
            event.thread().map(|it| self.symbols.thread(describe_thread(it))).unwrap_or_default()
        };
        *self.threads.entry(key).or_insert_with(add)
    }

    pub fn add_every_thread(&mut self, chunk: &Chunk) {
        let pool = chunk.metadata().type_named("java.lang.Thread").and_then(|ty| chunk.pool(ty.id));
        let entries = pool.into_iter().flat_map(|pool| pool.entries());
        for thread in entries.filter_map(|entry| entry.value().as_thread()) {
            self.symbols.thread(describe_thread(thread));
        }
    }

    #[inline]
    pub fn stack(&mut self, event: &Event) -> StackId {
        let Some(key) = self.load.stacks.then(|| event.stack_key()).flatten() else {
            return StackId::EMPTY;
        };
        if let Some(&known) = self.stacks.get(&key) {
            return known;
        }
        let id = event.stack().map_or(StackId::EMPTY, |stack| self.add_stack(stack));
        self.stacks.insert(key, id);
        id
    }

    fn add_stack(&mut self, stack: read::Stack) -> StackId {
        let (mut keys, mut frames) = (std::mem::take(&mut self.keys), None);
        FrameLayout::read(self.layout, stack, &mut keys);
        for (depth, &(key, line)) in keys.iter().enumerate() {
            let function = self.functions.get(&key).copied().unwrap_or_else(|| {
                let frames = frames.get_or_insert_with(|| stack.frames().enumerate());
                self.add_function(key, frames.find(|&(at, _)| at == depth).map(|(_, frame)| frame))
            });
            self.listed.push_frame(function, if self.load.lines { line } else { 0 });
        }
        self.keys = keys;
        self.listed.end_stack()
    }

    #[cold]
    fn add_function(&mut self, key: u64, frame: Option<read::Frame>) -> FunctionId {
        let native =
            self.is_script && frame.and_then(|it| it.kind()).is_some_and(|it| it == "Native");
        let method = frame.and_then(|frame| frame.method());
        let id = self.symbols.function(Function { native, ..self.describe(method) });
        self.functions.insert(key, id);
        id
    }

    fn describe(&self, method: Option<read::Method>) -> Function {
        let name = method.and_then(|method| method.name()).filter(|name| !name.is_empty());
        let name = name.as_deref().unwrap_or("(unknown)");
        let class = method.and_then(|method| method.class()?.name()).unwrap_or_default();
        let descriptor = method.and_then(|method| method.descriptor()).unwrap_or_default();
        // async-profiler gives native code this descriptor, and its library as the class.
        if self.is_script || descriptor == "()L;" {
            Function::script(&class, name)
        } else {
            Function::java(&class, name, &descriptor)
        }
    }
}

fn describe_thread(thread: read::Thread) -> Thread {
    let [id, os_id] = [thread.java_id(), thread.os_id()].map(|id| id.unwrap_or(0) as i64);
    let name = thread.name().filter(|name| !name.is_empty());
    Thread {
        name: name.map_or_else(|| format!("thread {}", id.max(os_id)), Cow::into_owned),
        id,
        os_id,
    }
}
