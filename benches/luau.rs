//! What recording costs a Luau game, beside no hook and beside an interrupt that does nothing.
//!
//!     cargo test --release --features luau --bench luau -- --nocapture
//!
//! The script is `game.lua` of the corpus, or the one that `SCRIPT` names. `ROUNDS` sets how often
//! the variants take turns. `host_io` returns at once, so that sleep does not dilute the cost.
#![cfg(feature = "luau")]
#![allow(unsafe_code)]

#[path = "../tests/support/mod.rs"]
mod support;

use mlua::{Function, Lua, ffi};
use std::time::{Duration, Instant};
use vmrec::record::Settings;
use vmrec::vm::luau::Luau;

#[derive(Clone, Copy, PartialEq)]
enum Variant {
    NoHook,
    EmptyHook,
    Recorded,
}

unsafe extern "C-unwind" fn empty(_: *mut ffi::lua_State, _: std::ffi::c_int) {}

/// The seconds that the script's setup and 600 frames take, and the bytes recorded.
fn play(source: &str, variant: Variant, native: bool) -> (f64, u64) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("run.jfr");
    let settings = if variant == Variant::Recorded { Settings::new() } else { Settings::off() };
    let recorder = settings.file(&path).start().unwrap();
    let lua = Lua::new();
    let luau = Luau::attach(&lua, &recorder).unwrap();
    luau.enable_jit(native);
    if variant == Variant::EmptyHook {
        // SAFETY: the state is alive and idle.
        lua.exec_raw_lua(|raw| unsafe {
            (*ffi::lua_callbacks(raw.state())).interrupt = Some(empty)
        });
    }
    lua.globals()
        .set("host_io", luau.host_function("host_io", |_, _: f64| Ok(())).unwrap())
        .unwrap();

    let start = Instant::now();
    luau.call::<()>(&luau.load("@game.lua", source).unwrap(), ()).unwrap();
    let update: Function = lua.globals().get("update").unwrap();
    for number in 1..=600 {
        let _frame = luau.frame(number, Duration::from_millis(16));
        luau.call::<()>(&update, number).unwrap();
    }
    let seconds = start.elapsed().as_secs_f64();

    drop(luau);
    assert_eq!(recorder.finish().unwrap().lost_events, 0);
    (seconds, path.metadata().map_or(0, |file| file.len()))
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

#[test]
fn overhead() {
    let script =
        std::env::var_os("SCRIPT").map_or_else(|| support::corpus("lua/game.lua"), Into::into);
    let source = std::fs::read_to_string(script).unwrap();
    let count = std::env::var("ROUNDS").map_or(21, |rounds| rounds.parse().unwrap());
    println!(
        "\nmode\tno hook ms\tempty/no hook\trecorded/no hook\trecorded/empty\tbytes/s\ttarget"
    );
    let verdicts = [("interpreted", false), ("native", true)].map(|(mode, native)| {
        let round = |round: usize| {
            let mut results = [(0.0, 0); 3];
            for place in (round..round + 3).map(|turn| turn % 3) {
                let variant = [Variant::NoHook, Variant::EmptyHook, Variant::Recorded][place];
                results[place] = play(&source, variant, native);
            }
            results
        };
        let rounds: Vec<_> = (0..count).map(round).collect();
        let ratio = |a: usize, b: usize| median(rounds.iter().map(|round| round[a].0 / round[b].0));
        let (empty, recorded, over_empty) = (ratio(1, 0), ratio(2, 0), ratio(2, 1));
        let plain_ms = median(rounds.iter().map(|round| round[0].0 * 1e3));
        let rate = median(rounds.iter().map(|round| round[2].1 as f64 / round[2].0));
        let is_met = recorded <= 1.05 || empty > 1.05 && over_empty <= 1.01;
        let verdict = if is_met { "met" } else { "MISSED" };
        println!("{mode}\t{plain_ms:.0}\t{empty:.3}\t{recorded:.3}\t{over_empty:.3}\t{rate:.0}\t{verdict}");
        is_met
    });
    assert_eq!(verdicts, [true; 2]);
}
