//! Reads Luau's call stacks. It allocates nothing in the VM, so it is safe beside a GC step.

use crate::limits::vm::{MAX_FUNCTIONS, MAX_STACK_DEPTH};
use crate::record::StackCache;
use crate::vm::names;
use crate::write::{Class, Method, Stack, StackFrame, Tier};
use foldhash::HashMap;
use mlua::ffi::{self, lua_Debug, lua_State};
use std::ffi::{CStr, c_char, c_int};
use std::mem::MaybeUninit;

/// A function: Luau's id for it, which it never gives to another, or the number of a built-in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Function {
    Script(c_int),
    BuiltIn(u32),
}

/// A function and a line. `None` ends a stack that was cut short.
type Call = Option<(Function, c_int)>;

#[derive(Default)]
pub(super) struct Walker {
    calls: Vec<Call>,
    methods: HashMap<Function, Method>,
    built_ins: HashMap<Box<[u8]>, u32>,
    stacks: StackCache<Call>,
}

impl Walker {
    /// The calls of these states, innermost first, if there are any. Each must be alive and at rest.
    pub unsafe fn walk(&mut self, states: impl Iterator<Item = *mut lua_State>) -> Option<Stack> {
        if self.methods.len() > MAX_FUNCTIONS {
            *self = Self::default();
        }
        self.calls.clear();
        let mut info = MaybeUninit::<lua_Debug>::zeroed();
        // SAFETY: its fields are numbers and raw pointers, which may be zero.
        let info = unsafe { info.assume_init_mut() };
        'states: for state in states {
            // SAFETY: the caller's promise. A level past the last only ends the loop.
            for level in 0..unsafe { ffi::lua_stackdepth(state) } {
                if self.calls.len() == MAX_STACK_DEPTH {
                    self.calls.push(None);
                    break 'states;
                }
                // SAFETY: the caller's promise, and the level exists.
                if let Some(function) = unsafe { self.identify(state, level, info) } {
                    self.calls.push(Some((function, info.currentline)));
                }
            }
        }
        let build = |calls: &[Call]| {
            let frames = calls.iter().flatten().map(|&(function, line)| StackFrame {
                method: self.methods[&function].clone(),
                line: u32::try_from(line).ok().filter(|&line| line > 0),
                tier: match function {
                    Function::Script(_) => Tier::Interpreted,
                    Function::BuiltIn(_) => Tier::Native,
                },
            });
            if calls.ends_with(&[None]) { Stack::truncated(frames) } else { Stack::new(frames) }
        };
        (!self.calls.is_empty()).then(|| self.stacks.get(&self.calls, build).clone())
    }

    /// The function at a level, which is then among the methods. mlua's glue has no name, and is left out.
    unsafe fn identify(
        &mut self,
        state: *mut lua_State,
        level: c_int,
        info: &mut lua_Debug,
    ) -> Option<Function> {
        // SAFETY: the level exists, and these options only fill in `info`.
        let name = unsafe {
            ffi::lua_getinfo(state, level, c"pln".as_ptr(), info);
            info.name
        };
        let function = if info.bytecodeid >= 0 {
            Function::Script(info.protoid)
        } else {
            // SAFETY: a function's name lives as long as the function.
            let name = unsafe { bytes(name) }?;
            let next = self.built_ins.len() as u32;
            Function::BuiltIn(self.built_ins.get(name).copied().unwrap_or_else(|| {
                self.built_ins.insert(name.into(), next);
                next
            }))
        };
        self.methods.entry(function).or_insert_with(|| {
            // SAFETY: as above.
            let (name, source) = unsafe {
                ffi::lua_getinfo(state, level, c"s".as_ptr(), info);
                (bytes(name), bytes(info.source).unwrap_or_default())
            };
            let module = match function {
                Function::Script(_) => names::module(source),
                Function::BuiltIn(_) => "builtin".to_owned(),
            };
            let name = match name {
                Some(name) => names::tidy(name),
                // SAFETY: as above.
                None if unsafe { is_top_level(state, level, info) } => names::TOP_LEVEL.to_owned(),
                None => names::anonymous(info.linedefined),
            };
            Method::new(&Class::new(&module), &name)
        });
        Some(function)
    }
}

/// Luau does not say so outright, but a chunk starts on line 1 and takes only `...`.
unsafe fn is_top_level(state: *mut lua_State, level: c_int, info: &mut lua_Debug) -> bool {
    // SAFETY: the level exists, and this option only fills in `info`.
    unsafe { ffi::lua_getinfo(state, level, c"a".as_ptr(), info) };
    info.linedefined <= 1 && info.isvararg != 0 && info.nparams == 0
}

/// The bytes of a C string that may be null.
pub(super) unsafe fn bytes<'a>(text: *const c_char) -> Option<&'a [u8]> {
    // SAFETY: the caller passes a C string that outlives the result.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes())
}
