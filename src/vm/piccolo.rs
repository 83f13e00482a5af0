//! Records [piccolo](https://docs.rs/piccolo/0.3.3), a Lua written in Rust: GC steps, full
//! collections, the heap, compiles and host calls.
//!
//! piccolo keeps its call stack to itself. So there are no samples, a GC step names no function, and
//! a stack holds only the function that called the host.
//!
//! ```
//! use std::time::Duration;
//! use vmrec::record::Recorder;
//! use vmrec::vm::piccolo::Piccolo;
//!
//! let recorder = Recorder::from_env()?;
//! let mut lua = Piccolo::attach(piccolo::Lua::core(), &recorder)?;
//! lua.run::<()>("game.lua", b"function update(frame) return frame * 2 end")?;
//! let _frame = lua.frame(1, Duration::from_millis(16));
//! assert_eq!(lua.call::<i64>("update", 21)?, 42);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use super::{Collector, FrameGuard, HostCallGuard, Probe, names};
use crate::events::{Compilation, HostCall};
use crate::limits::vm::MAX_FUNCTIONS;
use crate::record::{self, Handle, StackCache};
use crate::schema::Scope;
use crate::write::{self, Class, Event, Method, StackFrame};
use piccolo::compiler::FunctionRef;
use piccolo::{
    Callback, CallbackReturn, Closure, Context, Error, Execution, Executor, FromMultiValue,
    FromValue, Fuel, Function, IntoMultiValue, Lua, PrototypeError, Stack, StashedExecutor,
    StaticError, UserData, Value,
};
use std::cell::{Cell, RefCell};
use std::fmt;
use std::rc::Rc;
use std::time::Duration;

/// `Lua::enter` collects as it returns if the debt is over this.
const COLLECTOR_GRANULARITY: f64 = 1024.0;
/// What `Lua::finish` gives an executor between two chances to collect.
const FUEL_PER_STEP: i32 = 4096;
/// A collector that owes nothing after this much growth is between cycles.
const RESTING_GROWTH: usize = 2048;

/// A [`Lua`] whose work is recorded. It has that type's ways to run code, and a few shorter ones.
pub struct Piccolo {
    lua: Lua,
    hooks: Hooks,
    collector: Collector,
    /// Held by a piece of garbage too, so that each cycle's sweep shows.
    canary: Rc<()>,
    has_canary: bool,
    is_mid_cycle: bool,
    is_sweeping: bool,
    heap_after_step: usize,
}

/// What callbacks need in order to record, from [`Piccolo::hooks`].
#[derive(Clone)]
pub struct Hooks(Rc<Shared>);

struct Shared {
    probe: Probe,
    stacks: RefCell<StackCache<u8>>,
    key: RefCell<Vec<u8>>,
    /// The caller of a `collectgarbage` that has yet to be carried out.
    wants_collection: Cell<Option<Option<write::Stack>>>,
}

impl Piccolo {
    /// Records `lua` from now on.
    pub fn attach(lua: Lua, recorder: &Handle) -> Result<Self, record::Error> {
        let probe = Probe::new(recorder);
        let collector = Collector::new(&probe, "piccolo", Scope::Thread)?;
        let stacks = StackCache::with_max_frames(MAX_FUNCTIONS * 64).into();
        let (key, wants_collection) = Default::default();
        Ok(Self {
            heap_after_step: lua.total_memory(),
            lua,
            hooks: Hooks(Rc::new(Shared { probe, stacks, key, wants_collection })),
            collector,
            canary: Rc::new(()),
            has_canary: false,
            is_mid_cycle: false,
            is_sweeping: false,
        })
    }

    /// The VM. Work that is done through this is not recorded.
    pub fn lua(&mut self) -> &mut Lua {
        &mut self.lua
    }

    /// A handle for callbacks of your own.
    pub fn hooks(&self) -> Hooks {
        self.hooks.clone()
    }

    /// Begins a frame, as [`Probe::frame`] does.
    pub fn frame(&self, number: u64, budget: Duration) -> FrameGuard {
        self.collector.note_heap(self.lua.total_memory());
        self.hooks.0.probe.frame(number, budget)
    }

    /// [`Lua::enter`], with the GC step at its end recorded.
    pub fn enter<T>(&mut self, body: impl for<'gc> FnOnce(Context<'gc>) -> T) -> T {
        let (result, debt, step) = self.lua.enter(|ctx| {
            let result = body(ctx);
            if !std::mem::replace(&mut self.has_canary, true) {
                UserData::new_static(&ctx, self.canary.clone());
            }
            let (debt, heap) = (ctx.metrics().allocation_debt(), ctx.metrics().total_allocation());
            (result, debt, (debt > COLLECTOR_GRANULARITY).then(|| self.collector.begin_step(heap)))
        });
        let heap = self.lua.total_memory();
        if let Some(step) = step {
            if self.canary_died() && std::mem::replace(&mut self.is_sweeping, true) {
                self.collector.end_cycle(Collector::ALLOCATION);
            }
            self.collector.end_step(step, "step", heap, || None);
            (self.is_mid_cycle, self.heap_after_step) = (true, heap);
        } else if self.is_sweeping && debt == 0.0 && heap > self.heap_after_step + RESTING_GROWTH {
            (self.is_mid_cycle, self.is_sweeping) = (false, false);
            self.collector.end_cycle(Collector::ALLOCATION);
        }
        if let Some(caller) = self.hooks.0.wants_collection.take() {
            self.collect_for(caller);
        }
        result
    }

    /// [`Lua::try_enter`], recorded.
    pub fn try_enter<T>(
        &mut self,
        body: impl for<'gc> FnOnce(Context<'gc>) -> Result<T, Error<'gc>>,
    ) -> Result<T, StaticError> {
        self.enter(|ctx| body(ctx).map_err(Error::into_static))
    }

    /// [`Lua::finish`], recorded.
    pub fn finish(&mut self, executor: &StashedExecutor) {
        while !self.enter(|ctx| ctx.fetch(executor).step(ctx, &mut Fuel::with(FUEL_PER_STEP))) {}
    }

    /// [`Lua::execute`], recorded.
    pub fn execute<R: for<'gc> FromMultiValue<'gc>>(
        &mut self,
        executor: &StashedExecutor,
    ) -> Result<R, StaticError> {
        self.finish(executor);
        self.try_enter(|ctx| ctx.fetch(executor).take_result::<R>(ctx)?)
    }

    /// Frees all garbage, and records that as a full collection.
    pub fn gc_collect(&mut self) {
        self.collect_for(None);
    }

    /// Compiles a chunk and runs it.
    pub fn run<R: for<'gc> FromMultiValue<'gc>>(
        &mut self,
        name: &str,
        source: &[u8],
    ) -> Result<R, StaticError> {
        let hooks = self.hooks();
        let executor = self.try_enter(|ctx| {
            let chunk = hooks.load(ctx, name, source, None)?;
            Ok(ctx.stash(Executor::start(ctx, chunk.into(), ())))
        })?;
        self.execute(&executor)
    }

    /// Calls a global function.
    pub fn call<R: for<'gc> FromMultiValue<'gc>>(
        &mut self,
        name: &str,
        arguments: impl for<'gc> IntoMultiValue<'gc>,
    ) -> Result<R, StaticError> {
        let executor = self.try_enter(|ctx| {
            let function = Function::from_value(ctx, ctx.get_global(ctx.intern(name.as_bytes())))?;
            Ok(ctx.stash(Executor::start(ctx, function, arguments)))
        })?;
        self.execute(&executor)
    }

    /// Sets a global to a function of the host's. Each call to it is recorded.
    pub fn set_host_function<A, R>(
        &mut self,
        name: &'static str,
        function: impl Fn(A) -> R + 'static,
    ) where
        A: for<'gc> FromMultiValue<'gc>,
        R: for<'gc> IntoMultiValue<'gc>,
    {
        self.set_callback(name, move |hooks, ctx, caller, stack| {
            let _call = hooks.host_call(name, caller);
            let results = function(stack.consume(ctx)?);
            stack.replace(ctx, results);
            Ok(())
        });
    }

    /// Gives scripts `loadstring(source, name)`, which piccolo lacks.
    pub fn allow_loadstring(&mut self) {
        self.set_callback("loadstring", |hooks, ctx, caller, stack| {
            let (source, name): (piccolo::String, Option<piccolo::String>) = stack.consume(ctx)?;
            let name = name.map_or("(loadstring)".to_owned(), |name| names::module(&name));
            match hooks.load(ctx, &name, &source, Some(caller)) {
                Ok(chunk) => stack.replace(ctx, chunk),
                Err(error) => stack.replace(ctx, (Value::Nil, error.to_string())),
            }
            Ok(())
        });
    }

    /// Gives scripts `collectgarbage("collect")`. piccolo's own can only count.
    pub fn allow_collectgarbage(&mut self) {
        self.set_callback("collectgarbage", |hooks, ctx, caller, stack| {
            match stack.consume::<Option<piccolo::String>>(ctx)?.as_deref() {
                None | Some(b"collect") => {
                    // A collection can only run outside `enter`.
                    hooks
                        .0
                        .wants_collection
                        .set(Some(hooks.stack::<crate::events::GcPause>(caller)));
                    caller.fuel().interrupt();
                }
                Some(b"count") => {
                    stack.replace(ctx, ctx.metrics().total_allocation() as f64 / 1024.0)
                }
                Some(_) => {
                    let message = b"collectgarbage takes \"collect\" or \"count\"";
                    return Err(Value::from(ctx.intern_static(message)).into());
                }
            }
            Ok(())
        });
    }

    fn set_callback<F>(&mut self, name: &'static str, body: F)
    where
        F: for<'gc> Fn(
                &Hooks,
                Context<'gc>,
                &mut Execution<'gc, '_>,
                &mut Stack<'gc, '_>,
            ) -> Result<(), Error<'gc>>
            + 'static,
    {
        let hooks = self.hooks();
        self.enter(|ctx| {
            let callback = Callback::from_fn(&ctx, move |ctx, mut caller, mut stack| {
                body(&hooks, ctx, &mut caller, &mut stack).map(|()| CallbackReturn::Return)
            });
            ctx.set_global(name, callback).expect("a string is a valid key");
        });
    }

    fn collect_for(&mut self, caller: Option<write::Stack>) {
        let step = self.collector.begin_step(self.lua.total_memory());
        // piccolo's call only finishes a cycle that is under way, which spares newer garbage.
        if std::mem::take(&mut self.is_mid_cycle) {
            self.lua.gc_collect();
        }
        self.lua.gc_collect();
        self.heap_after_step = self.lua.total_memory();
        self.collector.end_full(step, self.heap_after_step, || caller);
        self.canary_died();
        self.is_sweeping = false;
    }

    /// Whether the canary was swept since the last call. If so, the next `enter` leaves another.
    fn canary_died(&mut self) -> bool {
        let died = self.has_canary && Rc::strong_count(&self.canary) == 1;
        self.has_canary &= !died;
        died
    }
}

impl Drop for Piccolo {
    fn drop(&mut self) {
        self.collector.end_cycle(Collector::ALLOCATION);
    }
}

impl Hooks {
    /// Begins a host call, in a callback.
    pub fn host_call<'a>(&self, name: &'a str, caller: &Execution) -> HostCallGuard<'a> {
        self.0.probe.host_call(name, self.stack::<HostCall>(caller).as_ref())
    }

    /// [`Closure::load`], recorded. In a callback, `caller` says which function asked.
    pub fn load<'gc>(
        &self,
        ctx: Context<'gc>,
        name: &str,
        source: &[u8],
        caller: Option<&Execution>,
    ) -> Result<Closure<'gc>, PrototypeError> {
        let stack = caller.and_then(|caller| self.stack::<Compilation>(caller));
        let compile = self.0.probe.compile(&names::chunk(name.as_bytes()), 0, stack.as_ref());
        compile.end_with(Closure::load(ctx, Some(name), source))
    }

    fn stack<E: Event>(&self, caller: &Execution) -> Option<write::Stack> {
        let frame =
            self.0.probe.writer().wants_stack::<E>().then(|| caller.upper_lua_frame())??;
        let (name, defined) = match frame.current_function {
            FunctionRef::Named(name, line) => (name.as_bytes(), line.0),
            FunctionRef::Expression(line) => (&[][..], line.0),
            FunctionRef::Chunk => (names::TOP_LEVEL.as_bytes(), 0),
        };
        // piccolo counts lines from 0.
        let line = u32::try_from(frame.current_line.0 + 1).unwrap_or(0);
        let mut key = self.0.key.borrow_mut();
        key.clear();
        for part in
            [&line.to_le_bytes()[..], &defined.to_le_bytes(), name, b"\0", &frame.chunk_name]
        {
            key.extend(&part[..part.len().min(crate::limits::vm::MAX_NAME_BYTES)]);
        }
        let build = |_: &[u8]| {
            let name =
                if name.is_empty() { names::anonymous(defined + 1) } else { names::tidy(name) };
            let method = Method::new(&Class::new(&names::module(&frame.chunk_name)), &name);
            write::Stack::truncated([StackFrame::new(&method, line)])
        };
        Some(self.0.stacks.borrow_mut().get(&key, build).clone())
    }
}

impl fmt::Debug for Piccolo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Piccolo").field("heap", &self.lua.total_memory()).finish_non_exhaustive()
    }
}

impl fmt::Debug for Hooks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Hooks").field(&self.0.probe).finish()
    }
}
