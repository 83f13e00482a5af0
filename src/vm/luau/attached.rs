//! What is known about one VM, and what its hooks record.

use super::hooks::{Callbacks, Hooked, Picked};
use super::walk::Walker;
use crate::events::{Compilation, DataLoss, GcPause};
use crate::record::Timestamp;
use crate::schema::Scope;
use crate::vm::{Collector, CompileGuard, Probe, Step, names};
use crate::write::{Class, Event, Method, Stack};
use foldhash::HashMap;
use mlua::ffi::{self, lua_State};
use mlua::{Error, Lua, Result};
use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::rc::{Rc, Weak};

/// By Luau's `gcstate`. A cycle's first step, which marks the roots, begins in the state "pause".
const PHASES: [&str; 5] = ["mark", "mark", "remark", "atomic", "sweep"];

thread_local! {
    /// mlua has the only pointer that Luau keeps for a host, so hooks look here.
    static ATTACHED: RefCell<HashMap<Callbacks, Weak<Attached>>> = RefCell::default();
}

pub(super) struct Attached {
    /// Keeps the pointers below valid.
    lua: Lua,
    main: *mut lua_State,
    callbacks: Callbacks,
    pub probe: Probe,
    pub collector: Collector,
    /// The coroutines that are running or waiting for one that is, outermost first.
    pub resumed: RefCell<Vec<*mut lua_State>>,
    /// Whether mlua is known to generate native code.
    pub is_native: Cell<bool>,
    walker: RefCell<Walker>,
    step: Cell<Option<Step>>,
    /// When the interrupt was last seen to be ours.
    hooked_at: Cell<Timestamp>,
}

impl Attached {
    pub fn new(lua: &Lua, probe: &Probe) -> Result<Rc<Self>> {
        // SAFETY: the state is alive, and the result holds on to the VM.
        let (main, callbacks) = unsafe {
            let main = super::locked(lua, |state| ffi::lua_mainthread(state));
            if Self::of(main).is_some() {
                return Err(Error::runtime("vmrec is already attached to this Lua"));
            }
            (main, Callbacks::of(main))
        };
        probe.start_sampling().map_err(Error::external)?;
        let attached = Rc::new(Self {
            lua: lua.clone(),
            main,
            callbacks,
            probe: probe.clone(),
            collector: Collector::new(probe, "Luau", Scope::Thread).map_err(Error::external)?,
            resumed: RefCell::default(),
            is_native: Cell::new(false),
            walker: RefCell::default(),
            step: Cell::new(None),
            hooked_at: Cell::new(probe.writer().now()),
        });
        if callbacks.hook_interrupt() == Hooked::Refused {
            return Err(Error::runtime("vmrec can pass on to at most 4 different raw interrupts"));
        }
        ATTACHED.with_borrow_mut(|all| all.insert(callbacks, Rc::downgrade(&attached)));
        // SAFETY: this call locks the VM.
        lua.exec_raw_lua(|_| unsafe { callbacks.hook_the_rest() });
        Ok(attached)
    }

    /// What this thread attached to the VM of a state, which must be alive.
    #[inline]
    pub unsafe fn of(state: *mut lua_State) -> Option<Rc<Self>> {
        // SAFETY: the caller's promise; the result is only compared.
        let callbacks = unsafe { Callbacks::of(state) };
        ATTACHED.try_with(|all| all.try_borrow().ok()?.get(&callbacks)?.upgrade()).ok()?
    }

    pub fn detach(&self) {
        self.check_hook();
        self.collector.end_cycle(Collector::ALLOCATION);
        self.unhook();
        let _ = ATTACHED.try_with(|all| all.borrow_mut().remove(&self.callbacks));
    }

    fn unhook(&self) {
        // SAFETY: this call locks the VM.
        self.lua.exec_raw_lua(|_| unsafe { self.callbacks.unhook() });
    }

    /// Hooks the VM again if it must, or lets it go once the recorder has finished. Returns whether
    /// the hook was out.
    pub fn restore_hook(&self) -> bool {
        if !self.probe.writer().handle().is_recording() {
            self.unhook();
            return false;
        }
        let was_out = self.callbacks.hook_interrupt() != Hooked::Already;
        if was_out {
            self.step.take();
        }
        was_out
    }

    /// Restores the hook, and marks the time for which it may have been out as a gap.
    pub fn check_hook(&self) {
        let (writer, was_out) = (self.probe.writer(), self.restore_hook());
        let since = self.hooked_at.replace(writer.now());
        if was_out {
            for lost_type in ["jdk.GCPhasePause", "jdk.ExecutionSample"] {
                let reason =
                    "Luau's interrupt was replaced; set it through vmrec's `Luau::set_interrupt`";
                let loss = DataLoss { amount: 0, total: 0, lost_events: 0, lost_type, reason };
                writer.emit_since(since, &loss);
            }
        }
    }

    pub fn heap(&self) -> usize {
        // SAFETY: this call locks the VM, and the main state lives as long as it.
        self.lua.exec_raw_lua(|_| unsafe { ffi::lua_totalbytes(self.main, -1) })
    }

    /// The stack of `state` and of those that resumed it. The VM must not be in the middle of an
    /// instruction, or running on another thread.
    unsafe fn stack(&self, state: *mut lua_State) -> Option<Stack> {
        let mut resumed = self.resumed.borrow_mut();
        if !self.callbacks.sees_resumes_end() {
            resumed.clear();
        }
        let walker = &mut self.walker.borrow_mut();
        // SAFETY: the caller's promise. A coroutine cannot be freed until its resume has ended.
        unsafe {
            if resumed.last() == Some(&state) {
                walker.walk(resumed.iter().rev().copied().chain([self.main]))
            } else {
                walker.walk([state].into_iter())
            }
        }
    }

    /// As for [`stack`](Self::stack).
    pub unsafe fn stack_for<E: Event>(&self, state: *mut lua_State) -> Option<Stack> {
        // SAFETY: the caller's promise.
        self.probe.writer().wants_stack::<E>().then(|| unsafe { self.stack(state) })?
    }

    /// For the interrupt only.
    pub unsafe fn at_safepoint(&self, state: *mut lua_State, picked: Option<Picked>) {
        // SAFETY: the state stands at a safepoint.
        let walk = || unsafe { self.stack(state) };
        if self.probe.is_sample_due() {
            self.probe.sample(walk);
            // SAFETY: the state is running on this thread.
            self.collector.note_heap(unsafe { ffi::lua_totalbytes(state, -1) });
        }
        if let Some(Picked { state: allocator, type_tag, weight }) = picked {
            let walk = || (allocator == state).then(walk).flatten();
            self.probe.sample_allocation(class_of(type_tag), weight, walk);
        }
    }

    /// For the interrupt only. Luau passes 0 before a step, and after it the state that it began in.
    #[inline]
    pub unsafe fn at_gc_step(&self, state: *mut lua_State, gc: c_int) {
        // SAFETY: the state is running on this thread.
        let heap = unsafe { ffi::lua_totalbytes(state, -1) };
        match self.step.take() {
            None if gc == 0 => self.step.set(Some(self.collector.begin_step(heap))),
            None => {}
            Some(step) => {
                if gc == 0 {
                    // Nothing tells of a cycle's last step, so it is known by the next one's first.
                    self.collector.end_cycle(Collector::ALLOCATION);
                }
                let phase = PHASES.get(gc as usize).unwrap_or(&"step");
                // SAFETY: the step is over, and the VM has yet to go on.
                self.collector.end_step(step, phase, heap, || unsafe { self.stack(state) });
            }
        }
    }

    /// Records a full collection, if `collect` succeeds. `state` is as for [`stack`](Self::stack).
    pub unsafe fn collect<T, E>(
        &self,
        state: *mut lua_State,
        collect: impl FnOnce() -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        // SAFETY: the caller's promise.
        let stack = unsafe { self.stack_for::<GcPause>(state) };
        let step = self.collector.begin_step(self.heap());
        collect().inspect(|_| self.collector.end_full(step, self.heap(), || stack))
    }

    /// `state` is as for [`stack`](Self::stack).
    pub unsafe fn compiles(&self, state: *mut lua_State, chunk_name: &[u8]) -> Compiles<'_> {
        // SAFETY: the caller's promise.
        let stack = unsafe { self.stack_for::<Compilation>(state) };
        Compiles { attached: self, chunk: names::chunk(chunk_name), stack }
    }
}

/// The two compiles of one chunk.
pub(super) struct Compiles<'a> {
    attached: &'a Attached,
    chunk: Method,
    stack: Option<Stack>,
}

impl Compiles<'_> {
    /// Times `load`, and holds back native code if [`native`](Self::native) will ask for it.
    pub fn bytecode<T, E>(
        &self,
        load: impl FnOnce() -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        let Attached { lua, is_native, .. } = self.attached;
        is_native.get().then(|| lua.enable_jit(false));
        let outcome = self.begin(0).end_with(load());
        is_native.get().then(|| lua.enable_jit(true));
        outcome
    }

    /// A compile that the caller must carry out, if any.
    pub fn native(&self) -> Option<CompileGuard> {
        // SAFETY: it only asks about the processor.
        let is_supported = || unsafe { ffi::luau_codegen_supported() } != 0;
        (self.attached.is_native.get() && is_supported()).then(|| self.begin(1))
    }

    fn begin(&self, level: u16) -> CompileGuard {
        self.attached.probe.compile(&self.chunk, level, self.stack.as_ref())
    }
}

fn class_of(type_tag: c_int) -> &'static Class {
    const TYPES: [(c_int, &str); 6] = [
        (ffi::LUA_TSTRING, "string"),
        (ffi::LUA_TTABLE, "table"),
        (ffi::LUA_TFUNCTION, "function"),
        (ffi::LUA_TUSERDATA, "userdata"),
        (ffi::LUA_TTHREAD, "thread"),
        (ffi::LUA_TBUFFER, "buffer"),
    ];
    static CLASSES: std::sync::LazyLock<([Class; 6], Class)> = std::sync::LazyLock::new(|| {
        (TYPES.map(|(_, name)| Class::new(name)), Class::new("storage"))
    });
    // The rest is what objects own, such as a table's slots and a coroutine's stack.
    TYPES.iter().position(|&(tag, _)| tag == type_tag).map_or(&CLASSES.1, |index| &CLASSES.0[index])
}
