//! The fast arithmetic against slow twins that look at every unit of time.

use super::slide::Excess;
use super::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const END: i64 = 300;

fn solids() -> impl Strategy<Value = Vec<Stretch>> {
    let solid = (0..END - 25, 0..25i64).prop_map(|(at, length)| Stretch::solid(at, at + length));
    prop::collection::vec(solid, 0..25)
}

fn slow_within(stretches: &[Stretch], start: i64, size: i64) -> i64 {
    let is_paused = |time: &i64| stretches.iter().any(|s| (s.start..s.end).contains(time));
    (start..start + size).filter(is_paused).count() as i64
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 200, ..Default::default() })]

    #[test]
    fn worst_window_is_that_of_trying_every_start(stretches in solids(), size in 1..END + 50) {
        let paused: Paused = stretches.iter().copied().collect();
        let fits = size.min(END);
        let every = (0..=END - fits).map(|start| Window { start, paused: slow_within(&stretches, start, fits) });
        let worst = every.rev().max_by_key(|window| window.paused).unwrap();
        prop_assert_eq!(paused.total(), slow_within(&stretches, 0, END));
        prop_assert_eq!(paused.mmu(size, 0..END), ((fits - worst.paused) as f64 / fits as f64, worst));
    }

    #[test]
    fn excesses_are_those_of_trying_every_start(stretches in solids(), size in 1..60i64, threshold in 0..30i64) {
        let mut slow: Vec<Excess> = Vec::new();
        let mut stepped = 0;
        for start in 0..END {
            let window = Window { start, paused: slow_within(&stretches, start, size) };
            if window.paused <= threshold {
                continue;
            }
            stepped += u64::from(start % 7 == 0);
            match slow.last_mut().filter(|last| *last.starts.end() == start - 1) {
                Some(last) => {
                    last.starts = *last.starts.start()..=start;
                    last.worst = if window.paused > last.worst.paused { window } else { last.worst };
                }
                None => slow.push(Excess { starts: start..=start, worst: window }),
            }
        }
        let fast = stretches.into_iter().collect::<Paused>().excesses(size, threshold, 0..END);
        prop_assert_eq!(fast.iter().map(|excess| excess.steps(7)).sum::<u64>(), stepped);
        prop_assert_eq!(fast, slow);
    }

    #[test]
    fn bursts_are_prorated(bursts in prop::collection::vec((0..9i64, 1..20i64, 0..=100i64), 0..10), size in 1..80i64) {
        // Lengths are in hundreds, so each hundred holds a whole amount of paused time.
        let (mut hundreds, mut stretches) = (Vec::new(), Vec::new());
        for (gap, length, share) in bursts {
            hundreds.extend((0..gap).map(|_| 0));
            let start = hundreds.len() as i64 * 100;
            stretches.push(Stretch::burst(start, start + length * 100, length * share));
            hundreds.extend((0..length).map(|_| share));
        }
        hundreds.extend((0..size).map(|_| 0));
        let slow = hundreds.windows(size as usize).map(|window| window.iter().sum()).max();
        prop_assert_eq!(Some(worst_paused(stretches, size * 100)), slow);
    }

    #[test]
    fn any_values_give_a_possible_answer(raw in prop::collection::vec(any::<[i64; 3]>(), 0..12), size in 1..i64::MAX, threshold in 0..i64::MAX) {
        let paused: Paused = raw.into_iter().map(|[start, end, paused]| Stretch { start, end, paused }).collect();
        prop_assert!((0.0..=1.0).contains(&paused.mmu(size, 0..i64::MAX).0));
        for excess in paused.excesses(size, threshold, 0..i64::MAX) {
            prop_assert!(excess.worst.paused > threshold && excess.starts.contains(&excess.worst.start));
        }
    }
}

#[test]
fn a_pause_hides_a_burst_and_bursts_add_up() {
    let total = |stretches: &[Stretch]| stretches.iter().copied().collect::<Paused>().total();
    assert_eq!(total(&[Stretch::solid(0, 100), Stretch::burst(10, 50, 20)]), 100);
    assert_eq!(total(&[Stretch::burst(0, 100, 50), Stretch::solid(20, 40)]), 60);
    assert_eq!(total(&[Stretch::burst(0, 100, 30), Stretch::burst(50, 120, 7)]), 37);
    assert_eq!(total(&[Stretch::burst(0, 100, 90), Stretch::burst(0, 100, 90)]), 100);
}

#[test]
fn two_centuries_are_not_stepped_through() {
    let end = 200 * 365 * 86_400 * 1_000_000_000;
    let paused = Paused::from_sorted([Stretch::solid(0, end)]);
    let excesses = paused.excesses(30_000_000, 10_000_000, 0..end);
    assert_eq!(excesses[0].steps(1_000_000), end as u64 / 1_000_000 - 10);
}
