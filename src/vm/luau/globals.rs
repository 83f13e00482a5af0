//! Times the two globals that stall a script and that Luau's hook never hears of.
//!
//! Each wrapper calls the function that it replaces, so what a script may do stays as it was.

use super::attached::Attached;
use super::walk::bytes;
use mlua::ffi::{self, lua_CFunction, lua_State};
use mlua::{Lua, Result};
use std::ffi::{CStr, c_int};

static WRAPPERS: [(&CStr, lua_CFunction); 2] =
    [(c"collectgarbage", collectgarbage), (c"loadstring", loadstring)];

/// A global that was removed, is a script's own or is wrapped already stays as it is.
pub(super) fn wrap(lua: &Lua) -> Result<()> {
    // SAFETY: each round pops what it pushes, and holds nothing that an error could skip.
    unsafe {
        lua.exec_raw((), |state| {
            for (name, wrapper) in WRAPPERS {
                ffi::lua_getglobal(state, name.as_ptr());
                let found = ffi::lua_tocfunction(state, -1);
                if found.is_some_and(|found| !std::ptr::fn_addr_eq(found, wrapper))
                    && ffi::lua_getreadonly(state, ffi::LUA_GLOBALSINDEX) == 0
                {
                    ffi::lua_pushcclosured(state, wrapper, name.as_ptr(), 1);
                    ffi::lua_setglobal(state, name.as_ptr());
                } else {
                    ffi::lua_pop(state, 1);
                }
            }
        })
    }
}

unsafe extern "C-unwind" fn collectgarbage(state: *mut lua_State) -> c_int {
    // SAFETY: Luau calls this as a C function whose upvalue is the original.
    unsafe {
        let is_full = ffi::lua_isnoneornil(state, 1) != 0 || text(state, 1) == Some(b"collect");
        let outcome = match Attached::of(state).filter(|_| is_full) {
            Some(attached) => attached.collect(state, || call_original(state)),
            None => call_original(state),
        };
        finish(state, outcome)
    }
}

unsafe extern "C-unwind" fn loadstring(state: *mut lua_State) -> c_int {
    // SAFETY: Luau calls this as a C function whose upvalue is the original. Native code is asked
    // for only when the first result is a Lua function.
    unsafe {
        let outcome = match Attached::of(state) {
            Some(attached) => {
                let compiles = attached.compiles(state, text(state, 2).unwrap_or(b"(loadstring)"));
                compiles.bytecode(|| call_original(state)).inspect(|()| {
                    if ffi::lua_isLfunction(state, 1) != 0
                        && let Some(_native) = compiles.native()
                    {
                        ffi::luau_codegen_compile(state, 1);
                    }
                })
            }
            None => call_original(state),
        };
        finish(state, outcome)
    }
}

/// An error is on top of the stack.
struct Raised;

/// Replaces the arguments with the results. An error waits, so that none passes over a guard.
unsafe fn call_original(state: *mut lua_State) -> std::result::Result<(), Raised> {
    // SAFETY: a C function has room for one more value.
    let status = unsafe {
        ffi::lua_pushvalue(state, ffi::lua_upvalueindex(1));
        ffi::lua_insert(state, 1);
        ffi::lua_pcall(state, ffi::lua_gettop(state) - 1, ffi::LUA_MULTRET, 0)
    };
    if status == ffi::LUA_OK { Ok(()) } else { Err(Raised) }
}

unsafe fn finish(state: *mut lua_State, outcome: std::result::Result<(), Raised>) -> c_int {
    // SAFETY: the stack holds the results or the error, and the callers hold nothing by now.
    unsafe { if outcome.is_ok() { ffi::lua_gettop(state) } else { ffi::lua_error(state) } }
}

/// An argument, if it is a string. It lives until the original is called.
unsafe fn text<'a>(state: *mut lua_State, index: c_int) -> Option<&'a [u8]> {
    // SAFETY: a C function may look at any of its first few slots, and a string needs no conversion.
    unsafe {
        (ffi::lua_type(state, index) == ffi::LUA_TSTRING)
            .then(|| bytes(ffi::lua_tostring(state, index)))?
    }
}
