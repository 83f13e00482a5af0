//! A made-up recording of a game at 60 Hz, with 47 events in each frame.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;
use std::time::Duration;
use vmrec::events::{AllocationSample, ExecutionSample, Frame, GcPause, HeapUsage, HostCall};
use vmrec::events::{Pause, PauseBurst};
use vmrec::write::{At, ChunkWriter, Class, Method, Stack, StackFrame, Symbol, Thread};

const US: u64 = 1000;
const PERIOD: u64 = 16_667 * US;

pub struct Game {
    pub frames: u64,
    /// One frame in so many is late, for a collection, a host call and a deoptimisation in turn.
    pub late_every: u64,
    /// The name of every function, thread, phase, kind and label, in place of its own.
    pub name: Option<&'static str>,
}

impl Default for Game {
    fn default() -> Self {
        Self { frames: 300, late_every: 37, name: None }
    }
}

impl Game {
    pub fn record(&self, path: &Path) {
        self.write(BufWriter::new(File::create(path).unwrap())).unwrap();
    }

    fn write(&self, out: impl io::Write) -> io::Result<()> {
        let name = |own| self.name.unwrap_or(own);
        let mut random = Random(1);
        let (thread, stacks) = (Thread::new(name("main"), 1), self.stacks(&mut random));
        let (running, table) = (Symbol::new("STATE_RUNNABLE"), Class::new("table"));
        let mut writer = ChunkWriter::new(out, 1_800_000_000_000_000_000);
        writer.label(name("build"), name("1.4"));
        let (mut now, mut heap_used) = (0, 0);
        for number in 1..=self.frames {
            let start = now.max((number - 1) * PERIOD);
            let at = |now: &mut u64, length| {
                *now += length;
                At::span(*now - length, length).on(&thread)
            };
            now = start;
            for step in 0..14 {
                let stack = Some(&stacks[random.below(stacks.len() as u64) as usize]);
                let weight = Duration::from_nanos(300 * US + random.below(300 * US));
                now += weight.as_nanos() as u64;
                writer
                    .write(at(&mut now, 0), &ExecutionSample { state: &running, weight, stack })?;
                for phase in ["mark", "sweep"] {
                    let pause = GcPause { gc_id: step, name: name(phase), stack };
                    now += 20 * US;
                    writer.write(at(&mut now, 5 * US + random.below(60 * US)), &pause)?;
                }
            }
            let (stack, cpu_time) = (Some(&stacks[0]), None);
            let burst = PauseBurst {
                kind: "gc",
                name: name("assist"),
                scope: "thread",
                count: 90,
                paused_time: Duration::from_nanos(200 * US + random.below(300 * US)),
                longest: Duration::from_micros(9),
                stack,
            };
            writer.write(at(&mut now, 900 * US), &burst)?;
            writer
                .write(at(&mut now, 400 * US), &HostCall { name: name("draw"), cpu_time, stack })?;
            if number % self.late_every == 0 {
                let at = at(&mut now, 9000 * US + random.below(16_000 * US));
                match number / self.late_every % 3 {
                    0 => writer.write(at, &GcPause { gc_id: 0, name: name("atomic"), stack }),
                    1 => writer.write(at, &HostCall { name: name("load"), cpu_time, stack }),
                    _ => writer.write(at, &Pause { kind: name("deopt"), name: name("map"), stack }),
                }?;
            }
            let weight = random.below(1 << 20);
            heap_used = (heap_used + weight) % (64 << 20);
            writer.write(at(&mut now, 0), &HeapUsage { heap_used })?;
            writer.write(
                at(&mut now, 0),
                &AllocationSample { object_class: &table, weight, stack },
            )?;
            let frame = Frame { number, budget: Duration::from_millis(16), cpu_time };
            writer.write(At::span(start, now - start).on(&thread), &frame)?;
        }
        writer.finish()?.into_inner().flush()
    }

    fn stacks(&self, random: &mut Random) -> Vec<Stack> {
        let method = |number: u64| {
            let module = format!("scripts/system{}/part{}.lua", number % 4, number % 12);
            let function = format!("step_{number}");
            Method::new(&Class::new(self.name.unwrap_or(&module)), self.name.unwrap_or(&function))
        };
        let methods: Vec<_> = (0..300).map(method).collect();
        let stack = |_| {
            let level = |depth: u64| &methods[(random.below(depth + 1) + depth * depth) as usize];
            let levels: Vec<_> = (0..7).map(level).collect();
            Stack::new(levels.into_iter().rev().map(|method| StackFrame::new(method, 10)))
        };
        (0..500).map(stack).collect()
    }
}

struct Random(u64);

impl Random {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) % limit
    }
}
