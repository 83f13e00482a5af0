//! A parallel map that keeps order and holds only a few items at a time.

use std::num::NonZero;
use std::sync::{Mutex, mpsc};
use std::thread;

/// Each thread holds a chunk, so more would buy speed with memory that no one asked to spend.
const MAX_DEFAULT_THREADS: usize = 4;

pub(crate) fn default_threads() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get).min(MAX_DEFAULT_THREADS)
}

/// Runs `map` on `threads` threads, and `consume` on this one, until either input or patience ends.
pub(crate) fn map_in_order<I: Iterator + Send, T: Send, E>(
    mut items: I,
    threads: usize,
    map: impl Fn(I::Item) -> T + Sync,
    mut consume: impl FnMut(T) -> Result<(), E>,
) -> Result<(), E> {
    if threads <= 1 {
        return items.try_for_each(|item| consume(map(item)));
    }
    let (items, map) = (&Mutex::new(items.fuse()), &map);
    thread::scope(|scope| {
        // Each item's place in line is a channel of its own, queued while the input is locked.
        let (line, places) = mpsc::sync_channel(threads);
        for _ in 0..threads {
            let line = line.clone();
            let next = move || {
                let mut items = items.lock().ok()?;
                let (done, place) = mpsc::sync_channel(1);
                line.send(place).ok()?;
                Some((items.next()?, done))
            };
            scope.spawn(move || {
                while let Some((item, done)) = next()
                    && done.send(map(item)).is_ok()
                {}
            });
        }
        drop(line);
        places.into_iter().map_while(|place| place.recv().ok()).try_for_each(&mut consume)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::{AtomicUsize, Ordering};

    #[test]
    fn keeps_order_and_stays_only_a_little_ahead() {
        let started = AtomicUsize::new(0);
        let mut seen = 0;
        let map = |item: usize| (started.fetch_add(1, Ordering::Relaxed), item).1;
        let result = map_in_order(0.., 3, map, |item| {
            assert_eq!(item, seen);
            assert!(started.load(Ordering::Relaxed) <= item + 4);
            seen += 1;
            if seen < 1000 { Ok(()) } else { Err("enough") }
        });
        assert_eq!(result, Err("enough"));
    }
}
