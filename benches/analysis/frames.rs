//! Writes a game's recording: `frames COUNT OUT.jfr`. Each frame has a burst of GC, every fourth a
//! sample, and one in a thousand is late for a host call.

use std::time::Duration;
use vmrec::events::{ExecutionSample, Frame, HostCall, PauseBurst};
use vmrec::write::{At, ChunkWriter, Class, Method, Stack, StackFrame, Symbol, Thread};

const MS: u64 = 1_000_000;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, count, out] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: frames COUNT OUT.jfr".into());
    };
    let mut writer = ChunkWriter::new(std::fs::File::create(out)?, 1_800_000_000_000_000_000);
    let (thread, module) = (Thread::new("main", 1), Class::new("game.lua"));
    let (state, nanos) = (&Symbol::new("STATE_RUNNABLE"), Duration::from_nanos);
    let call = |name, line| StackFrame::new(&Method::new(&module, name), line);
    let stacks = [("draw", 31), ("think", 58), ("autosave", 90)]
        .map(|(name, line)| Stack::new([call(name, line), call("update", line + 100)]));
    for number in 1..=count.parse::<u64>()? {
        let at = |offset, length| At::span(number * 60 * MS + offset, length).on(&thread);
        let jitter = number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 45;
        let (work, stack) = (4 * MS + jitter, Some(&stacks[(jitter % 2) as usize]));
        let (paused_time, longest) = (nanos(300_000 + jitter), nanos(20_000 + jitter / 8));
        let (kind, name, scope) = ("gc", "sweep", "thread");
        let burst = PauseBurst { kind, name, scope, count: 50, paused_time, longest, stack };
        writer.write(at(0, MS), &burst)?;
        if number % 4 == 0 {
            writer.write(at(work, 0), &ExecutionSample { state, weight: nanos(4 * MS), stack })?;
        }
        let wait = if number % 1000 == 0 { 30 * MS } else { 0 };
        if wait > 0 {
            let (cpu_time, stack) = (Some(Duration::ZERO), Some(&stacks[2]));
            writer.write(at(work, wait), &HostCall { name: "write_file", cpu_time, stack })?;
        }
        let frame = Frame { number, budget: nanos(16 * MS), cpu_time: Some(nanos(work)) };
        writer.write(at(0, work + wait), &frame)?;
    }
    writer.finish()?;
    Ok(())
}
