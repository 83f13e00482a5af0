//! Puts lists of events on their run's clock, and in order of time.

/// Applies `shift` to each item, and sorts them stably.
///
/// Events are written as they end, so most are in place or next to it: that costs one pass and no
/// memory. Anything less orderly goes to the standard sort.
pub(super) fn settle<T, K: Ord>(items: &mut [T], shift: impl Fn(&mut T), key: impl Fn(&T) -> K) {
    let mut moves_left = 2 * items.len();
    for next in 0..items.len() {
        shift(&mut items[next]);
        let mut at = next;
        while moves_left > 0 && at > 0 && key(&items[at - 1]) > key(&items[at]) {
            items.swap(at - 1, at);
            (at, moves_left) = (at - 1, moves_left - 1);
        }
    }
    if moves_left == 0 {
        items.sort_by_key(key);
    }
}
