//! Measuring loop shared by every peer. To add a recorder, implement [`Peer`] and call [`report`].
//!
//! `HotSpot.java` mirrors the inputs and the passes; change both together.

use std::path::{Path, PathBuf};
use std::sync::Barrier;
use std::time::Instant;

pub const NAMES: usize = 64;
pub const STACKS: usize = 1000;
pub type Stack = [u64; 16];

/// A recorder under test. `Thread` is whatever one recording thread holds.
pub trait Peer: Sync + Sized {
    type Thread;
    /// Events per thread in one pass.
    const EVENTS: u64 = 2_000_000;
    const HAS_STACKS: bool = true;
    const HAS_OFF_SWITCH: bool = true;

    /// Starts a recording whose files all lie directly in `dir`. Not timed.
    fn open(dir: &Path, threads: usize, enabled: bool, names: &[String]) -> Self;
    /// Runs on each recording thread before its loop. Not timed.
    fn attach(&self, index: usize) -> Self::Thread;
    /// W1: one clock read, three integers.
    fn instant(&self, thread: &mut Self::Thread, id: u32, size: u64, address: u64);
    /// W2: two clock reads, two integers, a string that is not interned beforehand.
    fn duration(&self, thread: &mut Self::Thread, id: u32, size: u64, text: &str);
    /// W3: one clock read, `names[name]` (may be interned in `open`), a stack given as frames.
    fn sample(&self, _thread: &mut Self::Thread, _name: usize, _stack: &Stack) {
        unreachable!("set HAS_STACKS to false or implement this")
    }
    /// Puts everything in the files, without fsync. Counts towards process CPU.
    fn close(self);
    /// Reads a file back: the events in it, and the bytes that count as their storage.
    fn read_back(file: Vec<u8>) -> (u64, u64);
}

/// Inputs come from a generator, not a table, so that a branch predictor cannot learn the lengths.
#[derive(Clone, Copy)]
struct Draw(u64);

impl Draw {
    #[inline(always)]
    fn next(self) -> Self {
        Self(self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407))
    }
    /// Up to 10 bits: one varint byte mostly, sometimes two.
    #[inline(always)]
    fn id(self) -> u32 {
        ((self.0 >> 20 & 0x3ff) >> (self.0 >> 57 & 7)) as u32
    }
    /// Log-uniform up to 16 MiB: one to four varint bytes.
    #[inline(always)]
    fn size(self) -> u64 {
        (self.0 >> 30 & 0xff_ffff) >> (self.0 >> 60)
    }
    /// A 47-bit heap address: seven varint bytes.
    #[inline(always)]
    fn address(self) -> u64 {
        0x7f00_0000_0000 | (self.0 >> 24 & 0xffff_fff8)
    }
    #[inline(always)]
    fn name(self) -> usize {
        (self.0 >> 40) as usize % NAMES
    }
    #[inline(always)]
    fn stack(self) -> usize {
        (((self.0 >> 48) * STACKS as u64) >> 16) as usize
    }
}

struct Inputs {
    /// 20 to 28 bytes each.
    names: [String; NAMES],
    /// Thirteen shared outer frames and three that differ, innermost first.
    stacks: Box<[Stack]>,
}

impl Inputs {
    fn new() -> Self {
        let names = std::array::from_fn(|i| format!("vm/lang/Module{i:02}.run{}", "x".repeat(i % 9)));
        let stack = |s: u64| -> Stack {
            let sites = [s % 10, s / 10 % 10, s / 100];
            std::array::from_fn(|depth| {
                0x5555_0000_0000 + depth as u64 * 0x1000 + sites.get(depth).map_or(0, |site| site * 8)
            })
        };
        Self { names, stacks: (0..STACKS as u64).map(stack).collect() }
    }
}

/// The cycle counter scaled to nanoseconds: the cheapest clock a user can hand to a peer.
#[derive(Clone, Copy)]
pub struct CycleClock {
    nanos_per_tick_q32: u64,
}

impl CycleClock {
    pub fn calibrate() -> Self {
        let (start, first) = (Instant::now(), ticks());
        std::thread::sleep(std::time::Duration::from_millis(2));
        let ratio = start.elapsed().as_nanos() as f64 / (ticks() - first) as f64;
        Self { nanos_per_tick_q32: (ratio * 2f64.powi(32)) as u64 }
    }
    #[inline(always)]
    pub fn nanos(self) -> u64 {
        ((ticks() as u128 * self.nanos_per_tick_q32 as u128) >> 32) as u64
    }
}

/// The raw cycle counter, unfenced.
#[inline(always)]
pub fn ticks() -> u64 {
    // SAFETY: reads a counter that user space may read; touches no memory.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_rdtsc()
    }
    // SAFETY: as above.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        let value: u64;
        std::arch::asm!("mrs {}, cntvct_el0", out(reg) value, options(nomem, nostack));
        value
    }
}

pub fn cpu_nanos(clock: libc::clockid_t) -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place for the result.
    assert_eq!(unsafe { libc::clock_gettime(clock, &mut time) }, 0);
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

pub fn resident_bytes() -> f64 {
    // SAFETY: it only returns free pages to the system, so that earlier passes do not hide growth.
    unsafe { libc::malloc_trim(0) };
    let sizes = std::fs::read_to_string("/proc/self/statm").expect("read the process's sizes");
    sizes.split(' ').nth(1).and_then(|pages| pages.parse::<f64>().ok()).expect("resident pages") * 4096.0
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Throughput,
    Latency,
    Disabled,
}

/// Latencies are counted per nanosecond up to here; longer ones share the last bucket.
const BUCKETS: usize = 1 << 16;

#[derive(Default)]
struct Pass {
    caller_cpu: f64,
    caller_wall: f64,
    process_cpu: f64,
    p999: f64,
    worst: f64,
    bytes: f64,
    lost_pct: f64,
    /// How much the process grew between the start of the recording and its last event.
    memory: f64,
}

#[inline(always)]
fn emit<P: Peer, const W: u8>(peer: &P, thread: &mut P::Thread, inputs: &Inputs, draw: Draw) {
    match W {
        1 => peer.instant(thread, draw.id(), draw.size(), draw.address()),
        2 => peer.duration(thread, draw.id(), draw.size(), &inputs.names[draw.name()]),
        _ => peer.sample(thread, draw.name(), &inputs.stacks[draw.stack()]),
    }
}

/// One recording thread. Leaves `process_cpu`, `bytes` and `lost_pct` to the caller.
fn record<P: Peer, const W: u8>(peer: &P, inputs: &Inputs, index: usize, mode: Mode, gate: &Barrier) -> Pass {
    let mut thread = peer.attach(index);
    let mut histogram = vec![0u32; if mode == Mode::Latency { BUCKETS } else { 0 }];
    std::hint::black_box(&mut histogram).fill(0); // fault the pages in now
    let mut draw = Draw(index as u64 + 1);
    let mut worst = 0;
    gate.wait(); // everyone is attached
    gate.wait(); // the process clock has been read
    let (cpu, wall) = (cpu_nanos(libc::CLOCK_THREAD_CPUTIME_ID), Instant::now());
    if mode == Mode::Latency {
        let mut before = Instant::now();
        for _ in 0..P::EVENTS {
            draw = draw.next();
            emit::<P, W>(peer, &mut thread, inputs, draw);
            let after = Instant::now();
            let nanos = (after - before).as_nanos() as usize;
            histogram[nanos.min(BUCKETS - 1)] += 1;
            worst = worst.max(nanos);
            before = after;
        }
    } else {
        for _ in 0..P::EVENTS {
            draw = draw.next();
            emit::<P, W>(peer, &mut thread, inputs, draw);
        }
    }
    let caller_wall = wall.elapsed().as_nanos() as f64 / P::EVENTS as f64;
    let caller_cpu = (cpu_nanos(libc::CLOCK_THREAD_CPUTIME_ID) - cpu) / P::EVENTS as f64;
    let mut slower = 0;
    let p999 = histogram.iter().rposition(|&count| {
        slower += u64::from(count);
        slower > P::EVENTS / 1000
    });
    Pass { caller_cpu, caller_wall, p999: p999.unwrap_or(0) as f64, worst: worst as f64, ..Pass::default() }
}

fn pass<P: Peer, const W: u8>(inputs: &Inputs, threads: usize, mode: Mode) -> Pass {
    let dir: PathBuf = std::env::temp_dir().join(format!("write-peers-{}", std::process::id()));
    std::fs::create_dir(&dir).expect("create the output directory");
    let resident = resident_bytes();
    let peer = P::open(&dir, threads, mode != Mode::Disabled, &inputs.names);
    let gate = Barrier::new(threads + 1);
    let mut total = Pass::default();
    let start = std::thread::scope(|scope| {
        let (peer, gate) = (&peer, &gate);
        let workers: Vec<_> =
            (0..threads).map(|i| scope.spawn(move || record::<P, W>(peer, inputs, i, mode, gate))).collect();
        gate.wait();
        let start = cpu_nanos(libc::CLOCK_PROCESS_CPUTIME_ID);
        gate.wait();
        for worker in workers {
            let one = worker.join().expect("recording thread");
            total.caller_cpu += one.caller_cpu / threads as f64;
            total.caller_wall += one.caller_wall / threads as f64;
            total.p999 = total.p999.max(one.p999);
            total.worst = total.worst.max(one.worst);
        }
        start
    });
    let measuring = cpu_nanos(libc::CLOCK_THREAD_CPUTIME_ID);
    total.memory = resident_bytes() - resident;
    let start = start + cpu_nanos(libc::CLOCK_THREAD_CPUTIME_ID) - measuring;
    peer.close();
    let sent = (P::EVENTS * threads as u64) as f64;
    total.process_cpu = (cpu_nanos(libc::CLOCK_PROCESS_CPUTIME_ID) - start) / sent;
    if mode == Mode::Throughput {
        let (mut events, mut bytes) = (0, 0);
        for entry in std::fs::read_dir(&dir).expect("list the output") {
            let (e, b) = P::read_back(std::fs::read(entry.expect("entry").path()).expect("read the output"));
            events += e;
            bytes += b;
        }
        total.bytes = bytes as f64 / events as f64;
        total.lost_pct = if bytes == 0 { f64::NAN } else { 100.0 * (sent - events as f64) / sent };
    }
    std::fs::remove_dir_all(&dir).expect("remove the output directory");
    total
}

fn row<P: Peer, const W: u8>(name: &str, inputs: &Inputs, threads: usize, repeats: usize) {
    let run = |mode| (0..repeats).map(|_| pass::<P, W>(inputs, threads, mode)).collect::<Vec<_>>();
    let best = |passes: &[Pass], field: fn(&Pass) -> f64| passes.iter().map(field).fold(f64::NAN, f64::min);
    let (fast, timed) = (run(Mode::Throughput), run(Mode::Latency));
    let off = if P::HAS_OFF_SWITCH { run(Mode::Disabled) } else { Vec::new() };
    let line = format!(
        "{name}\tW{W}\t{threads}\t{:.1}\t{:.1}\t{:.1}\t{:.0}\t{:.0}\t{:.1}\t{:.2}\t{:.2}",
        best(&fast, |p| p.caller_cpu),
        best(&fast, |p| p.caller_wall),
        best(&fast, |p| p.process_cpu),
        best(&timed, |p| p.p999),
        best(&timed, |p| p.worst),
        best(&fast, |p| p.bytes),
        -best(&fast, |p| -p.lost_pct), // the worst pass: a cheap pass must not hide its losses
        best(&off, |p| p.caller_cpu),
    );
    eprintln!("{name} W{W} {threads}: {:.1} MiB", best(&fast, |p| p.memory) / f64::from(1 << 20));
    println!("{}", line.replace("\tNaN", "\tNA"));
}

/// Prints one row of `write.sh`'s table per workload and thread count. `REPEATS` sets the passes per figure.
pub fn report<P: Peer>(name: &str) {
    let repeats = std::env::var("REPEATS").map_or(3, |text| text.parse().expect("REPEATS is a number"));
    let inputs = Inputs::new();
    for threads in [1, 2] {
        row::<P, 1>(name, &inputs, threads, repeats);
        row::<P, 2>(name, &inputs, threads, repeats);
        if P::HAS_STACKS {
            row::<P, 3>(name, &inputs, threads, repeats);
        }
    }
}
