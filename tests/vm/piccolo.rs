//! The piccolo adapter.

use crate::recording::{Recording, column, nanos, stack};
use std::rc::Rc;
use vmrec::record::Settings;
use vmrec::vm::piccolo::Piccolo;

#[test]
fn stalls_name_the_function_that_asked() {
    let (recording, recorder) = Recording::start(Settings::new().apply("gc#threshold=0").unwrap());
    let mut lua = Piccolo::attach(piccolo::Lua::core(), &recorder).unwrap();
    lua.set_host_function("double", |number: i64| number * 2);
    lua.allow_loadstring();
    lua.allow_collectgarbage();
    let source = "local function ask() local n = double(4) return n end
        local function mod() local f = loadstring('return 5', '=mods/a.lua') return f() end
        local function tidy() collectgarbage('collect') end
        tidy()
        assert(loadstring('x ===') == nil)
        return ask() + mod()";
    assert_eq!(lua.run::<i64>("main.lua", source.as_bytes()).unwrap(), 13);
    assert!(lua.call::<()>("missing", ()).is_err());
    recorder.finish().unwrap();

    assert_eq!(stack(&recording.events("HostCall")[0]), ["ask:1"]);
    let compiles = recording.events("Compilation");
    assert_eq!(column(&compiles, "method/name"), ["main.lua", "(loadstring)", "mods/a.lua"]);
    assert_eq!(column(&compiles, "succeded"), ["true", "false", "true"]);
    assert_eq!(stack(&compiles[2]), ["mod:2"]);
    let pauses = recording.events("GCPhasePause");
    assert_eq!(stack(pauses.iter().find(|pause| pause["name"] == "full").unwrap()), ["tidy:3"]);
}

#[test]
fn steps_add_up_to_as_many_cycles_as_swept_garbage() {
    let (recording, recorder) = Recording::start(Settings::new());
    let mut lua = Piccolo::attach(piccolo::Lua::core(), &recorder).unwrap();
    let source = "live = {} for i = 1, 3000 do live[i] = {i} end
        function churn() for i = 1, 50 do last = {i} end end";
    lua.run::<()>("main.lua", source.as_bytes()).unwrap();
    lua.gc_collect();
    let (garbage, mut sweeps) = (Rc::new(()), 0);
    while sweeps <= 10 {
        if Rc::strong_count(&garbage) == 1 {
            sweeps += 1;
            lua.enter(|ctx| _ = piccolo::UserData::new_static(&ctx, garbage.clone()));
        }
        lua.call::<()>("churn", ()).unwrap();
    }
    drop(lua);
    recorder.finish().unwrap();

    let cycles = recording.events("GarbageCollection");
    let since_full = cycles.iter().rev().take_while(|cycle| cycle["cause"] != "Explicit").count();
    assert!((10..=11).contains(&since_full), "{since_full}");
    let paused: u64 = cycles.iter().map(|cycle| nanos(&cycle["sumOfPauses"])).sum();
    let compiling = nanos(&recording.events("Compilation")[0]["duration"]);
    assert_eq!(recording.ask("pauses")["total_ns"], paused + compiling);
}
