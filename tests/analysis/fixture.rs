//! Writes small recordings. Times are in milliseconds.

use crate::support;
use std::ops::Range;
use std::time::Duration;
use tempfile::NamedTempFile;
use vmrec::events::{self, DataLoss, ExecutionSample, Frame, HostCall, Notice, Pause, PauseBurst};
use vmrec::read::Reader;
use vmrec::timeline::{Load, Timeline};
use vmrec::write::{
    At, ChunkWriter, Class, Event, Method, Stack, StackFrame, StreamSink, Symbol, Thread,
};

pub const MS: i64 = 1_000_000;

pub fn ns(millis: f64) -> i64 {
    (millis * 1e6).round() as i64
}

fn duration(millis: f64) -> Duration {
    Duration::from_nanos(ns(millis) as u64)
}

/// A stack from `outer inner`, with each function as `name` or `module:name`.
pub fn stack(path: &str) -> Stack {
    let frame = |function: &str| {
        let (module, name) = function.split_once(':').unwrap_or(("game.lua", function));
        StackFrame::new(&Method::new(&Class::new(module), name), 7)
    };
    Stack::new(path.split_whitespace().rev().map(frame))
}

pub struct Recording {
    pub writer: ChunkWriter<StreamSink<Vec<u8>>>,
    /// The thread of the events that follow.
    pub thread: Thread,
}

impl Recording {
    pub fn lasting(millis: f64) -> Self {
        let mut writer = ChunkWriter::new(Vec::new(), 1_800_000_000_000_000_000);
        writer.declare_all(events::all()).unwrap();
        writer.extend_to(ns(millis) as u64);
        Self { writer, thread: Thread::new("main", 1) }
    }

    pub fn on(&mut self, thread: &Thread) -> &mut Self {
        self.thread = thread.clone();
        self
    }

    pub fn event(&mut self, time: Range<f64>, event: &impl Event) -> &mut Self {
        let at = At::span(ns(time.start) as u64, (ns(time.end) - ns(time.start)) as u64);
        self.writer.write(at.on(&self.thread), event).unwrap();
        self
    }

    /// A pause of the world.
    pub fn gc(&mut self, time: Range<f64>, name: &str, path: &str) -> &mut Self {
        self.event(time, &events::GcPause { gc_id: 1, name, stack: Some(&stack(path)) })
    }

    /// A pause of the thread.
    pub fn pause(&mut self, time: Range<f64>, kind: &str, path: &str) -> &mut Self {
        self.event(time, &Pause { kind, name: "level2", stack: Some(&stack(path)) })
    }

    pub fn burst(
        &mut self,
        time: Range<f64>,
        count: u32,
        paused: f64,
        longest: f64,
        path: &str,
    ) -> &mut Self {
        let (paused_time, longest, stack) =
            (duration(paused), duration(longest), Some(&stack(path)));
        self.event(
            time,
            &PauseBurst {
                kind: "gc",
                name: "sweep",
                scope: "thread",
                count,
                paused_time,
                longest,
                stack,
            },
        )
    }

    /// A frame with a budget of 16 ms.
    pub fn frame(&mut self, number: u64, time: Range<f64>, cpu: Option<f64>) -> &mut Self {
        self.event(time, &Frame { number, budget: duration(16.0), cpu_time: cpu.map(duration) })
    }

    pub fn host_call(&mut self, time: Range<f64>, name: &str, cpu: f64, path: &str) -> &mut Self {
        self.event(
            time,
            &HostCall { name, cpu_time: Some(duration(cpu)), stack: Some(&stack(path)) },
        )
    }

    pub fn sample(&mut self, time: f64, weight: f64, path: &str) -> &mut Self {
        let state = &Symbol::new("STATE_RUNNABLE");
        self.event(
            time..time,
            &ExecutionSample { state, weight: duration(weight), stack: Some(&stack(path)) },
        )
    }

    pub fn loss(&mut self, time: Range<f64>, lost_type: &str) -> &mut Self {
        self.event(
            time,
            &DataLoss { amount: 9, total: 9, lost_events: 1, lost_type, reason: "full" },
        )
    }

    pub fn notice(&mut self, code: &str) -> &mut Self {
        self.event(0.0..0.0, &Notice { code, message: &format!("this log is {code}") })
    }

    pub fn bytes(self) -> Vec<u8> {
        self.writer.finish().unwrap().into_inner()
    }

    pub fn timeline(self) -> Timeline {
        load(self.bytes(), &Load::all())
    }

    pub fn file(self) -> NamedTempFile {
        file(&self.bytes())
    }
}

pub fn load(bytes: Vec<u8>, load: &Load) -> Timeline {
    Timeline::read(&mut Reader::from_bytes(bytes), load).unwrap()
}

pub fn file(bytes: &[u8]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).expect(&self.stderr)
    }
}

/// Runs `vmrec WORDS FILES`.
pub fn run(words: &str, files: &[&NamedTempFile]) -> Ran {
    let mut command = support::vmrec();
    let output =
        command.args(words.split(' ')).args(files.iter().map(|it| it.path())).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    Ran { status: output.status.code().unwrap(), stdout, stderr }
}

pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        rng_seed,
        failure_persistence: None,
        cases,
        ..Default::default()
    }
}
