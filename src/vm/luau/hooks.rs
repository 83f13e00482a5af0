//! The functions that Luau calls, and their places in its table of callbacks.
//!
//! The interrupt runs at every call, return and loop, so it only compares two numbers before it
//! passes on to the interrupt that it displaced. It finds that one without the thread's help, since
//! a watchdog must work wherever the VM goes.

use super::attached::Attached;
use crate::vm::allocation::Countdown;
use crate::vm::timer;
use mlua::ffi::{self, lua_Callbacks, lua_InterruptFunction as Interrupt, lua_State};
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::{self, fn_addr_eq};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::SeqCst;

/// An allocation that was picked. Its stack is walked at the next safepoint, since the stack itself
/// may be what is being moved.
#[derive(Clone, Copy)]
pub(super) struct Picked {
    pub state: *mut lua_State,
    pub type_tag: c_int,
    pub weight: u64,
}

thread_local! {
    /// The tick at which this thread last looked up from the fast path.
    static SEEN: Cell<u64> = const { Cell::new(0) };
    static ALLOCATIONS: Countdown = const { Countdown::new() };
    static PICKED: Cell<Option<Picked>> = const { Cell::new(None) };
}

/// The interrupts that were displaced anywhere in the process. All that mlua sets are one function.
static DISPLACED: [AtomicPtr<()>; 4] = [const { AtomicPtr::new(ptr::null_mut()) }; 4];
static CHAINED: [Interrupt; 4] = [chained::<0>, chained::<1>, chained::<2>, chained::<3>];

unsafe extern "C-unwind" fn alone(state: *mut lua_State, gc: c_int) {
    // SAFETY: Luau passes the state that is running.
    unsafe { interrupt(state, gc) }
}

unsafe extern "C-unwind" fn chained<const PLACE: usize>(state: *mut lua_State, gc: c_int) {
    // SAFETY: Luau passes the state that is running. This is installed only once its place holds an
    // interrupt, and nothing is held while that raises an error or yields.
    unsafe {
        interrupt(state, gc);
        std::mem::transmute::<*mut (), Interrupt>(DISPLACED[PLACE].load(SeqCst))(state, gc);
    }
}

#[inline(always)]
unsafe fn interrupt(state: *mut lua_State, gc: c_int) {
    if gc >= 0 || timer::ticks() != SEEN.get() {
        // SAFETY: as for the caller.
        unsafe { look_up(state, gc) }
    }
}

#[cold]
#[inline(never)]
unsafe extern "C-unwind" fn look_up(state: *mut lua_State, gc: c_int) {
    let picked = (gc < 0).then(|| {
        SEEN.set(timer::ticks());
        PICKED.take()
    });
    // SAFETY: the state is running, and stands at a safepoint or beside a GC step.
    unsafe {
        match (Attached::of(state), picked) {
            (Some(attached), Some(picked)) => attached.at_safepoint(state, picked),
            (Some(attached), None) => attached.at_gc_step(state, gc),
            (None, _) => {}
        }
    }
}

unsafe extern "C-unwind" fn on_allocate(
    state: *mut lua_State,
    _block: *mut c_void,
    old_size: usize,
    new_size: usize,
    _category: u8,
    type_tag: c_int,
    _userdata_tag: c_int,
) {
    let growth = new_size.saturating_sub(old_size) as u64;
    if let Some(weight) = ALLOCATIONS.with(|countdown| countdown.add(growth)) {
        let earlier = PICKED.get().map_or(0, |picked| picked.weight);
        PICKED.set(Some(Picked { state, type_tag, weight: weight.saturating_add(earlier) }));
        SEEN.set(u64::MAX);
    }
}

unsafe extern "C-unwind" fn before_resume(state: *mut lua_State) {
    // SAFETY: Luau passes the coroutine that is about to run.
    unsafe { Attached::of(state) }.inspect(|attached| attached.resumed.borrow_mut().push(state));
}

unsafe extern "C-unwind" fn after_resume(state: *mut lua_State) {
    // SAFETY: Luau passes the coroutine that ran.
    if let Some(attached) = unsafe { Attached::of(state) } {
        attached.resumed.borrow_mut().pop_if(|last| *last == state);
    }
}

/// One VM's table of callbacks.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Callbacks(*mut lua_Callbacks);

/// What [`Callbacks::hook_interrupt`] found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hooked {
    Already,
    Now,
    /// The process has too many different interrupts, so the VM keeps its own.
    Refused,
}

impl Callbacks {
    /// The VM must outlive every use of the result.
    pub unsafe fn of(state: *mut lua_State) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { ffi::lua_callbacks(state) })
    }

    /// A watchdog's thread may write this at any time, so it is only ever swapped.
    fn interrupt(&self) -> &AtomicPtr<()> {
        // SAFETY: the VM is alive, and an optional function is an aligned pointer that may be null.
        unsafe { AtomicPtr::from_ptr((&raw mut (*self.0).interrupt).cast()) }
    }

    /// Puts our interrupt in front of whichever is there.
    pub fn hook_interrupt(self) -> Hooked {
        let is_free_or = |place: &AtomicPtr<()>, theirs| {
            let found = place.compare_exchange(ptr::null_mut(), theirs, SeqCst, SeqCst);
            found.is_ok() || found == Err(theirs)
        };
        let outcome = self.interrupt().fetch_update(SeqCst, SeqCst, |found| match found {
            _ if displaced_by(found).is_some() => None,
            _ if found.is_null() => Some(unchained()),
            _ => Some(CHAINED[DISPLACED.iter().position(|it| is_free_or(it, found))?] as *mut ()),
        });
        match outcome {
            Ok(_) => Hooked::Now,
            Err(found) if displaced_by(found).is_some() => Hooked::Already,
            Err(_) => Hooked::Refused,
        }
    }

    /// Takes the callbacks for allocations and for resumes, where they are free. The VM must be locked.
    pub unsafe fn hook_the_rest(self) {
        // SAFETY: the VM is alive, and no other thread runs it.
        unsafe {
            if { (*self.0).onallocate }.is_none() {
                (*self.0).onallocate = Some(ON_ALLOCATE);
            }
            if { (*self.0).preresume }.is_none() && { (*self.0).postresume }.is_none() {
                (*self.0).preresume = Some(BEFORE_RESUME);
                (*self.0).postresume = Some(AFTER_RESUME);
            }
        }
    }

    /// Whether the end of every resume is still told to us.
    pub fn sees_resumes_end(self) -> bool {
        // SAFETY: the VM is alive.
        unsafe { (*self.0).postresume }.is_some_and(|it| fn_addr_eq(it, AFTER_RESUME))
    }

    /// Gives back every place that is still ours. The VM must be locked.
    pub unsafe fn unhook(self) {
        let _ = self.interrupt().fetch_update(SeqCst, SeqCst, displaced_by);
        // SAFETY: the VM is alive, and no other thread runs it.
        unsafe {
            (*self.0).onallocate.take_if(|it| fn_addr_eq(*it, ON_ALLOCATE));
            (*self.0).preresume.take_if(|it| fn_addr_eq(*it, BEFORE_RESUME));
            (*self.0).postresume.take_if(|it| fn_addr_eq(*it, AFTER_RESUME));
        }
    }
}

// A function may have several addresses, so each is taken once, here.
type OnResume = unsafe extern "C-unwind" fn(*mut lua_State);
type OnAllocate =
    unsafe extern "C-unwind" fn(*mut lua_State, *mut c_void, usize, usize, u8, c_int, c_int);
static ALONE: Interrupt = alone;
static ON_ALLOCATE: OnAllocate = on_allocate;
static BEFORE_RESUME: OnResume = before_resume;
static AFTER_RESUME: OnResume = after_resume;

fn unchained() -> *mut () {
    ALONE as *mut ()
}

/// If this interrupt is ours, the one that it passes on to, or null.
fn displaced_by(interrupt: *mut ()) -> Option<*mut ()> {
    if interrupt == unchained() {
        return Some(ptr::null_mut());
    }
    let place = CHAINED.iter().position(|&ours| ours as *mut () == interrupt)?;
    Some(DISPLACED[place].load(SeqCst))
}
