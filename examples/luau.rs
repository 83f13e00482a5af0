//! Records a game on Luau, then reads the recording back and says why frames were late.
//!
//!     cargo run --release --features luau --example luau

mod common;

use common::{Args, BUDGET, Result};
use vmrec::record::Settings;
use vmrec::vm::luau::Luau;

fn main() -> std::process::ExitCode {
    common::main(run)
}

fn run(args: Args) -> Result<()> {
    let (name, source) = args.script()?;
    let recorder = Settings::new().file(&args.out).env()?.start()?;

    let lua = mlua::Lua::new();
    let luau = Luau::attach(&lua, &recorder)?;
    luau.enable_jit(true);
    let host_io = luau.host_function("host_io", |_, milliseconds| {
        common::host_io(milliseconds);
        Ok(())
    })?;
    lua.globals().set("host_io", host_io)?;
    luau.call::<()>(&luau.load(&format!("@{name}"), source)?, ())?;

    let update =
        lua.globals().get("update").map_err(|_| format!("{name} has no function `update`"))?;
    for number in 1..=args.frames {
        let _frame = luau.frame(number.into(), BUDGET);
        luau.call::<()>(&update, number)?;
    }
    drop(luau);

    let recording = recorder.path().map(Into::into);
    common::report(recording, &recorder.finish()?)
}
