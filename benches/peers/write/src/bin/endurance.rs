//! What vmrec's recorder costs and keeps to, other than per event beside its peers.
//!
//!     endurance            starting, idling, a steady load, and each way to emit
//!     endurance SECONDS    a soak: memory, and distance from the monotonic clock

use std::hint::black_box;
use std::path::Path;
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};
use tracing_subscriber::layer::SubscriberExt;
use vmrec::events::{ExecutionSample, HeapUsage};
use vmrec::record::{self, Recorder, Settings};
use vmrec::schema::{EventDef, FieldDef, FieldType};
use vmrec::write::{Class, Method, Stack, StackFrame, Symbol};
use write_peers::{cpu_nanos, resident_bytes};

include!(concat!(env!("OUT_DIR"), "/events.rs"));

fn main() {
    let directory = std::env::temp_dir().join(format!("vmrec-endurance-{}", std::process::id()));
    std::fs::create_dir(&directory).expect("create the output directory");
    let file = || Settings::new().file(directory.join("run.jfr")).keep(0);
    match std::env::args().nth(1) {
        Some(seconds) => soak(&directory, Duration::from_secs(seconds.parse().expect("seconds"))),
        None => {
            start(file);
            idle(file());
            steady(file());
            interfaces(file());
        }
    }
    std::fs::remove_dir_all(&directory).expect("remove the output directory");
}

fn start(settings: impl Fn() -> Settings) {
    let time = |_| {
        let began = Instant::now();
        let recorder = settings().start().expect("start");
        recorder.emit(&HeapUsage::default());
        began.elapsed()
    };
    let times: Vec<_> = (0..20).map(time).collect();
    println!("start and first event\tfirst {:.1?}, worst of 20 {:.1?}", times[0], times.iter().max().expect("times"));
}

fn idle(settings: Settings) {
    let recorder = settings.start().expect("start");
    recorder.emit(&HeapUsage::default());
    let before = cpu_nanos(libc::CLOCK_PROCESS_CPUTIME_ID);
    sleep(Duration::from_secs(5));
    println!("idle\t{:.3}% of a core", (cpu_nanos(libc::CLOCK_PROCESS_CPUTIME_ID) - before) / 5e7);
}

fn steady(settings: Settings) {
    const EVENTS: u64 = 25_000_000;
    let recorder = settings.start().expect("start");
    let (writer, began) = (recorder.writer(), Instant::now());
    for number in 0..EVENTS {
        while number % 100 == 0 && began.elapsed() < Duration::from_nanos(number * 200) {}
        writer.emit(&Allocation { id: number as u32 & 1023, size: number, address: number << 20 });
    }
    let rate = EVENTS as f64 / began.elapsed().as_secs_f64() / 1e6;
    println!("steady\t{rate:.2} million a second, {} lost of {EVENTS}", recorder.finish().expect("finish").lost_events);
}

fn interfaces(settings: Settings) {
    fn time(name: &str, events: u64, emit: impl Fn(u64)) {
        let pass = |_| {
            let before = cpu_nanos(libc::CLOCK_THREAD_CPUTIME_ID);
            (0..events).for_each(|number| emit(black_box(number)));
            (cpu_nanos(libc::CLOCK_THREAD_CPUTIME_ID) - before) / events as f64
        };
        println!("{name}\t{:.1} ns", (0..3).map(pass).fold(f64::NAN, f64::min));
    }
    let event = |size| Allocation { id: 7, size, address: size << 20 };
    let recorder = settings.wait_when_full(true).apply("gc#threshold=1s").and_then(Settings::start).expect("start");
    recorder.set_global();
    let fields = ["id", "size", "address"].map(|name| FieldDef::new(name, FieldType::U64));
    let dynamic =
        recorder.declare(&fields.into_iter().fold(EventDef::new("bench.Dynamic"), EventDef::field)).expect("declare");
    let (writer, method) = (recorder.writer(), Method::new(&Class::new("bench"), "run"));
    time("typed", 2_000_000, |size| writer.emit(&event(size)));
    time("typed, with no writer at hand", 2_000_000, |size| record::emit(&event(size)));
    time("declared at run time", 2_000_000, |size| {
        writer.emit_values(&dynamic, None, None, &[7.into(), size.into(), (size << 20).into()]).expect("values");
    });
    time("a pause under its threshold", 2_000_000, |_| {
        drop(writer.span(vmrec::events::GcPause { gc_id: 1, name: "mark", stack: None }));
    });
    time("a new symbol", 200_000, |_| writer.emit(&Sample { name: &Symbol::new("vm/lang/Module.run"), stack: None }));
    let name = Symbol::new("name");
    time("a new stack of 16 frames", 100_000, |_| {
        writer.emit(&Sample {
            name: &name,
            stack: Some(&Stack::new((0..16).map(|line| StackFrame::new(&method, line)))),
        });
    });
    let layer = vmrec::vm::tracing::Layer::new(&recorder);
    let span = |size| drop(tracing::info_span!("allocation", id = 7, size).entered());
    tracing::subscriber::with_default(tracing_subscriber::registry().with(layer), || {
        time("a tracing span", 200_000, span)
    });
    tracing::subscriber::with_default(tracing_subscriber::registry(), || {
        time("that span with no layer", 200_000, span)
    });
    drop(recorder);
    let off = Settings::off().start().expect("start").writer();
    time("off", 20_000_000, |size| off.emit(&event(size)));
}

/// Every 10 ms a new thread emits 200 events, each with a new string and a new stack.
fn soak(directory: &Path, length: Duration) {
    let settings = Settings::new().repository(directory.join("repository")).max_size(32 << 20);
    let recorder: Recorder = settings.start().expect("start");
    let writer = recorder.writer();
    let began = Instant::now();
    let origin = writer.now();
    let (mut worst, mut next_report, mut number) = (Duration::ZERO, length / 10, 0_u64);
    while began.elapsed() < length {
        let handle = recorder.handle();
        let emit = move || {
            for name in (number..number + 200).map(|number| format!("unique-{number}")) {
                let stack = Stack::new([StackFrame::new(&Method::new(&Class::new(&name), &name), 1)]);
                handle.emit(&ExecutionSample {
                    state: &Symbol::new(&name),
                    weight: Duration::ZERO,
                    stack: Some(&stack),
                });
            }
        };
        spawn(emit).join().expect("thread");
        number += 200;
        for _ in 0..10 {
            let (before, now, after) = (began.elapsed(), writer.now() - origin, began.elapsed());
            worst = worst.max(before.saturating_sub(now)).max(now.saturating_sub(after));
            sleep(Duration::from_micros(800));
        }
        if began.elapsed() >= next_report {
            next_report += length / 10;
            let resident = resident_bytes() / f64::from(1 << 20);
            println!("{:.0?}\t{number} events\t{resident:.1} MiB\tat most {worst:?} from the clock", began.elapsed());
        }
    }
    println!("{} lost", recorder.finish().expect("finish").lost_events);
}
