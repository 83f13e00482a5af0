//! The Luau adapter.
#![allow(unsafe_code)]

use crate::recording::{BUDGET, Recording, column, list, nanos, stack};
use mlua::{Error, Lua, VmState, ffi};
use std::collections::BTreeSet;
use std::time::Duration;
use vmrec::record::{Recorder, Settings};
use vmrec::vm::luau::Luau;

const CHURN: &str = "local function churn() for i = 1, 200000 do last = {i} end end churn()";

fn attach(settings: &str) -> (Recording, Recorder, Lua, Luau) {
    let (recording, recorder) = Recording::start(Settings::new().apply(settings).unwrap());
    let lua = Lua::new();
    let luau = Luau::attach(&lua, &recorder).unwrap();
    (recording, recorder, lua, luau)
}

fn run(luau: &Luau, source: &str) -> mlua::Result<()> {
    luau.call(&luau.load("@test.lua", source)?, ())
}

fn is_hooked(lua: &Lua) -> bool {
    // SAFETY: the state is alive and idle.
    let set = lua.exec_raw_lua(|raw| unsafe { ffi::lua_callbacks(raw.state()).read() });
    set.interrupt.is_some() || set.onallocate.is_some() || set.preresume.is_some()
}

fn watchdog(_: &Lua) -> mlua::Result<VmState> {
    Err(Error::runtime("too slow"))
}

#[test]
fn steps_have_phases_and_stacks_and_add_up_to_cycles() {
    let (recording, recorder, _lua, luau) = attach("");
    run(&luau, CHURN).unwrap();
    drop(luau);
    recorder.finish().unwrap();

    let mut steps = recording.events("GCPhasePause,PauseBurst");
    let phases = BTreeSet::from_iter(column(&steps, "name"));
    assert!(["mark", "atomic", "sweep"].iter().all(|phase| phases.contains(*phase)), "{phases:?}");
    assert_eq!(stack(&steps[steps.len() / 2]), ["churn:1", "<top level>:1"]);
    let paused = steps.drain(..).map(|it| nanos(it.get("pausedTime").unwrap_or(&it["duration"])));
    let cycles = recording.events("GarbageCollection");
    assert_eq!(paused.sum::<u64>(), cycles.iter().map(|it| nanos(&it["sumOfPauses"])).sum::<u64>());
    assert!(cycles.len() > 3);

    let allocations = recording.events("ObjectAllocationSample");
    assert!(column(&allocations, "objectClass/name").contains(&"table".to_owned()));
    assert_eq!(stack(&allocations[0])[0], "churn:1");
}

#[test]
fn a_stack_goes_on_through_the_coroutines_that_resumed_it() {
    let (recording, recorder, lua, luau) = attach("");
    lua.globals().set("host", luau.host_function("host", |_, ()| Ok(())).unwrap()).unwrap();
    let source = "local function inner() host() error('x') end
        local function outer() coroutine.resume(coroutine.create(inner)) coroutine.yield() end
        coroutine.wrap(outer)()
        collectgarbage() host()
        local function deep(n) if n == 0 then host() else deep(n - 1) end end deep(5000)";
    run(&luau, source).unwrap();
    recorder.finish().unwrap();
    let calls = recording.events("HostCall");
    assert_eq!(stack(&calls[0]), ["inner:1", "resume:-1", "outer:2", "<top level>:3"]);
    assert_eq!(stack(&calls[1]), ["<top level>:4"]);
    assert_eq!(stack(&calls[2]).len(), vmrec::limits::vm::MAX_STACK_DEPTH);
    assert_eq!(calls[2]["stackTrace"]["truncated"], true);
}

#[test]
fn compiles_are_split_and_errors_pass_through() {
    let (recording, recorder, lua, luau) = attach("");
    luau.enable_jit(true);
    let source = "assert(loadstring('return 5', '[mod]\\nsecret')() == 5) assert(not pcall(loadstring, 'x ==='))";
    run(&luau, source).unwrap();
    lua.sandbox(true).unwrap();
    let refusal = lua.load("collectgarbage('collect')").exec().unwrap_err();
    assert!(refusal.to_string().contains("invalid option"), "{refusal}");
    recorder.finish().unwrap();
    let compiles = recording.events("Compilation");
    assert_eq!(column(&compiles, "compileLevel")[..5], ["0", "1", "0", "1", "0"]);
    assert_eq!(column(&compiles, "succeded")[3..5], ["true", "false"]);
    assert_eq!(compiles[2]["method"]["name"], "mod]");
    assert!(!column(&recording.events("GarbageCollection"), "cause").contains(&"Explicit".into()));
}

#[test]
fn a_watchdog_works_before_during_and_after() {
    let (recording, recorder) = Recording::start(Settings::new());
    let lua = Lua::new();
    let is_stopped = || lua.load("for i = 1, 1e6 do end").exec().is_err();
    lua.set_interrupt(watchdog);
    let luau = Luau::attach(&lua, &recorder).unwrap();
    assert!(is_stopped() && Luau::attach(&lua, &recorder).is_err());
    luau.remove_interrupt();
    assert!(!is_stopped());

    luau.set_interrupt(|_| Ok(VmState::Yield));
    let thread = lua.create_thread(luau.load("=loop", "while true do end").unwrap()).unwrap();
    thread.resume::<()>(()).unwrap();
    run(&luau, CHURN).unwrap();

    luau.set_interrupt(watchdog);
    drop(luau);
    assert!(is_stopped());
    recorder.finish().unwrap();
    assert!(recording.events("DataLoss").is_empty() && !recording.events("PauseBurst").is_empty());
}

#[test]
fn a_hook_that_is_put_out_comes_back_and_leaves_a_gap() {
    let (recording, recorder, lua, luau) = attach("");
    let interrupt = lua.set_interrupt_oneshot(watchdog);
    interrupt.arm();
    drop(luau.frame(1, BUDGET));
    assert!(run(&luau, "for i = 1, 1e6 do end").is_err());
    let _frame = luau.frame(2, BUDGET);
    run(&luau, CHURN).unwrap();
    recorder.finish().unwrap();
    assert_eq!(recording.events("DataLoss").len(), 4);
    assert!(!recording.events("PauseBurst").is_empty());
}

#[test]
fn a_recorder_that_is_off_or_finished_leaves_no_hook() {
    let lua = Lua::new();
    let luau = Luau::attach(&lua, &Settings::off().start().unwrap()).unwrap();
    run(&luau, CHURN).unwrap();
    assert!(!is_hooked(&lua));

    let (_recording, recorder, lua, luau) = attach("");
    assert!(is_hooked(&lua));
    recorder.finish().unwrap();
    run(&luau, &format!("{CHURN} collectgarbage() loadstring('return')")).unwrap();
    drop(luau.frame(1, BUDGET));
    assert!(!is_hooked(&lua));
}

#[test]
fn the_hosts_own_time_is_not_blamed_on_a_script() {
    let (recording, recorder, _lua, luau) = attach("");
    let source =
        "local function spin(s) local t = os.clock() while os.clock() - t < s do end end spin(...)";
    let spin = luau.load("@test.lua", source).unwrap();
    for (number, host_ms, guest_seconds) in [(1, 200, 0.0), (2, 0, 0.1)] {
        let _frame = luau.frame(number, BUDGET);
        std::thread::sleep(Duration::from_millis(host_ms));
        luau.call::<()>(&spin, guest_seconds).unwrap();
    }
    recorder.finish().unwrap();
    let weight: u64 =
        recording.events("ExecutionSample").iter().map(|it| nanos(&it["weight"])).sum();
    let why = recording.ask("why");
    let spun = why["missed"][1]["duration_ns"].as_u64().unwrap();
    assert!((spun / 2..spun + 50_000_000).contains(&weight), "{weight} of {spun}");
    assert!(column(list(&why["missed"][1]["parts"]), "name").contains(&"spin".to_owned()));
}
