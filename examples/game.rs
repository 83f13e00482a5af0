//! Records a Lua game on piccolo, then reads the recording back and says why frames were late.
//!
//!     cargo run --release --example game

mod common;

use common::{Args, BUDGET, Result};
use vmrec::record::Settings;
use vmrec::vm::piccolo::Piccolo;

fn main() -> std::process::ExitCode {
    common::main(run)
}

fn run(args: Args) -> Result<()> {
    let (name, source) = args.script()?;
    let recorder = Settings::new().file(&args.out).env()?.start()?;

    let mut lua = Piccolo::attach(piccolo::Lua::full(), &recorder)?;
    lua.set_host_function("host_io", common::host_io);
    lua.allow_loadstring();
    lua.allow_collectgarbage();
    lua.run::<()>(&name, source.as_bytes()).map_err(|error| format!("{name}: {error}"))?;

    for number in 1..=args.frames {
        let _frame = lua.frame(number.into(), BUDGET);
        lua.call::<()>("update", i64::from(number))
            .map_err(|error| format!("{name}: update({number}): {error}"))?;
    }
    drop(lua);

    let recording = recorder.path().map(Into::into);
    common::report(recording, &recorder.finish()?)
}
