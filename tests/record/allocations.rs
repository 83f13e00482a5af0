//! This binary's allocator counts, and can emit as a VM's might.
#![allow(unsafe_code)]

use crate::common::*;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::time::Duration;
use vmrec::events::{ExecutionSample, GcPause, GcPhase};
use vmrec::record::{EventSettings, Handle, StackCache};
use vmrec::schema::{EventDef, FieldDef, FieldType};
use vmrec::write::{Class, Method, Stack, StackFrame, Symbol};

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
    static TRACER: Cell<Option<&'static Handle>> = const { Cell::new(None) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: all memory is the system allocator's.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        TRACER.get().inspect(|tracer| tracer.emit(&number(layout.size() as u64)));
        // SAFETY: the caller's promise is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn the_steady_state_allocates_nothing() {
    let place = Place::new();
    let settings = place.file().ring_size(16 << 10).chunk_size(32 << 10);
    let recorder = settings
        .event("phase", EventSettings::new().threshold(Duration::from_secs(1)))
        .start()
        .unwrap();
    let dynamic = recorder
        .declare(&EventDef::new("guest.Score").field(FieldDef::new("points", FieldType::U64)))
        .unwrap();
    let (writer, state, method) =
        (recorder.writer(), Symbol::new("running"), Method::new(&Class::new("a"), "b"));
    let mut stacks = StackCache::default();
    let mut round = |n: u32| {
        let stack =
            Some(stacks.get(&[n % 4], |lines| Stack::new([StackFrame::new(&method, lines[0])])));
        let _pause = writer.span(GcPause { gc_id: n, name: "mark", stack });
        drop(writer.span(GcPhase { gc_id: n, name: "roots" }));
        writer.emit(&ExecutionSample { state: &state, weight: Duration::ZERO, stack });
        writer.emit_values(&dynamic, None, None, &[n.into()]).unwrap();
        recorder.emit(&number(n.into()));
    };
    (0..4).for_each(&mut round);
    let before = ALLOCATIONS.get();
    // Through wraps, wake-ups, new chunks and losses.
    (4..100_000).for_each(&mut round);
    assert_eq!(ALLOCATIONS.get(), before);
    assert!(before > 0);
}

#[test]
fn an_allocator_may_emit() {
    let place = Place::new();
    let recorder = place.file().wait_when_full(true).start().unwrap();
    let handle: &'static Handle = Box::leak(Box::new(recorder.handle()));
    let trace = move || {
        let before = ALLOCATIONS.get();
        TRACER.set(Some(handle));
        let def = std::hint::black_box(EventDef::new("guest.Late"));
        handle.declare(&def).unwrap();
        handle.flush().unwrap();
        TRACER.set(None);
        ALLOCATIONS.get() - before
    };
    let emitted = std::thread::spawn(trace).join().unwrap();
    let lost = recorder.finish().unwrap().lost_events;
    let written = numbered(&place.run()).len() as u64;
    assert_eq!(written + lost, emitted);
    assert!(written > 0 && lost > 0);
}
