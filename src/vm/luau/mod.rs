//! Records [Luau](https://luau.org) through [`mlua`]: GC steps with their phases, full collections,
//! the heap, compiles, host calls, and samples of time and of allocation.
//!
//! ```
//! use std::time::Duration;
//! use vmrec::record::Recorder;
//! use vmrec::vm::luau::Luau;
//!
//! let recorder = Recorder::from_env()?;
//! let lua = mlua::Lua::new();
//! let luau = Luau::attach(&lua, &recorder)?;
//! let update = luau.load("@game.lua", "return ... * 2")?;
//! let _frame = luau.frame(1, Duration::from_millis(16));
//! assert_eq!(luau.call::<i32>(&update, 21)?, 42);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![allow(unsafe_code)]

mod attached;
mod globals;
mod hooks;
mod walk;

use super::{FrameGuard, HostCallGuard, Probe};
use crate::events::HostCall;
use crate::record::Handle;
use attached::Attached;
use mlua::chunk::ChunkMode;
use mlua::{FromLuaMulti, Function, IntoLuaMulti, Lua, MaybeSend, Result, VmState, ffi};
use std::fmt;
use std::rc::Rc;
use std::time::Duration;

/// Records a [`Lua`] for as long as it lives, on the thread that attached it.
pub struct Luau {
    lua: Lua,
    probe: Probe,
    /// `None` if the recorder is off.
    attached: Option<Rc<Attached>>,
}

impl Luau {
    /// Hooks into `lua`, unless the recorder is off. An interrupt that `lua` has goes on working.
    ///
    /// Attach before [`Lua::sandbox`] and before any script is loaded, so that scripts get the
    /// `collectgarbage` and `loadstring` that are timed.
    pub fn attach(lua: &Lua, recorder: &Handle) -> Result<Self> {
        let probe = Probe::new(recorder);
        let attached = recorder.is_recording().then(|| Attached::new(lua, &probe)).transpose()?;
        let luau = Self { lua: lua.clone(), probe, attached };
        if luau.attached.is_some() {
            globals::wrap(lua)?;
        }
        Ok(luau)
    }

    /// The probe, for pauses and events of your own.
    pub fn probe(&self) -> &Probe {
        &self.probe
    }

    /// Begins a frame, as [`Probe::frame`] does.
    pub fn frame(&self, number: u64, budget: Duration) -> FrameGuard {
        if let Some(attached) = &self.attached {
            attached.check_hook();
            attached.collector.note_heap(attached.heap());
        }
        self.probe.frame(number, budget)
    }

    /// [`Function::call`], inside [`Probe::guest`], so that time in slow built-ins is sampled too.
    pub fn call<R: FromLuaMulti>(&self, function: &Function, args: impl IntoLuaMulti) -> Result<R> {
        let _guest = self.probe.guest();
        function.call(args)
    }

    /// Compiles source text, and records that. `name` is as for mlua, such as `@ai/path.lua`.
    pub fn load(&self, name: &str, source: impl AsRef<[u8]>) -> Result<Function> {
        let chunk = self.lua.load(source.as_ref()).set_name(name).set_mode(ChunkMode::Text);
        let Some(attached) = &self.attached else { return chunk.into_function() };
        // SAFETY: the VM is locked, and the state is at rest.
        let compiles =
            locked(&self.lua, |state| unsafe { attached.compiles(state, name.as_bytes()) });
        let function = compiles.bytecode(|| chunk.into_function())?;
        if let Some(native) = compiles.native() {
            // SAFETY: the only argument is a Lua function, and the call leaves the stack as it is.
            native.end_with(unsafe {
                self.lua.exec_raw::<()>(&function, |state| ffi::luau_codegen_compile(state, -1))
            })?;
        }
        Ok(function)
    }

    /// [`Lua::enable_jit`]. Since mlua does not tell its setting, only after this call are bytecode
    /// (level 0) and native code (level 1) timed apart.
    pub fn enable_jit(&self, enable: bool) {
        self.lua.enable_jit(enable);
        self.attached.as_ref().inspect(|attached| attached.is_native.set(enable));
    }

    /// [`Lua::create_function`], for a function whose calls are recorded under `name`.
    pub fn host_function<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        name: &str,
        function: impl Fn(&Lua, A) -> Result<R> + MaybeSend + 'static,
    ) -> Result<Function> {
        if self.attached.is_none() {
            return self.lua.create_function(function);
        }
        let name = name.to_owned();
        self.lua.create_function(move |lua, args| {
            let _call = host_call(lua, &name);
            function(lua, args)
        })
    }

    /// [`Lua::gc_collect`], recorded. Luau does not tell its hook of a full collection.
    pub fn gc_collect(&self) -> Result<()> {
        match &self.attached {
            // SAFETY: the VM is locked, and the state is at rest.
            Some(attached) => locked(&self.lua, |state| unsafe {
                attached.collect(state, || self.lua.gc_collect())
            }),
            None => self.lua.gc_collect(),
        }
    }

    /// [`Lua::set_interrupt`], which by itself would put the hook out until the next frame.
    pub fn set_interrupt(&self, callback: impl Fn(&Lua) -> Result<VmState> + MaybeSend + 'static) {
        self.change_interrupt(|lua| lua.set_interrupt(callback));
    }

    /// [`Lua::remove_interrupt`], which by itself would put the hook out until the next frame.
    pub fn remove_interrupt(&self) {
        self.change_interrupt(Lua::remove_interrupt);
    }

    fn change_interrupt(&self, change: impl FnOnce(&Lua)) {
        self.attached.as_ref().inspect(|attached| attached.check_hook());
        change(&self.lua);
        self.attached.as_ref().inspect(|attached| _ = attached.restore_hook());
    }
}

/// Begins a host call, in any Rust function or method that `lua` calls.
pub fn host_call<'a>(lua: &Lua, name: &'a str) -> HostCallGuard<'a> {
    // SAFETY: the VM is locked, and the state is at rest.
    locked(lua, |state| unsafe {
        let Some(attached) = Attached::of(state) else { return HostCallGuard::unrecorded() };
        attached.probe.host_call(name, attached.stack_for::<HostCall>(state).as_ref())
    })
}

/// Works on the state that is running, or the main one if none is. With mlua's `send` feature,
/// another thread could otherwise run the VM meanwhile. The lock is re-entrant.
fn locked<T>(lua: &Lua, work: impl FnOnce(*mut ffi::lua_State) -> T) -> T {
    lua.exec_raw_lua(|raw| work(raw.state()))
}

impl Drop for Luau {
    fn drop(&mut self) {
        self.attached.as_ref().inspect(|attached| attached.detach());
    }
}

impl fmt::Debug for Luau {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Luau").field("is_hooked", &self.attached.is_some()).finish()
    }
}
