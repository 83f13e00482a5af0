use super::*;
use crate::wire::varint;
use crate::write::encode::Raw;

/// Pushes a record of `length` bytes that all equal `length`.
fn push(producer: &Producer, length: u8, vital: bool) -> Result<(), NoRoom> {
    let bytes = vec![length; length.into()];
    let contents = Raw(&bytes);
    let record = Measured::new(&contents);
    let is_control = length.is_multiple_of(3);
    if !producer.try_push(&record, is_control) {
        producer.make_room(record.reservation(), vital)?;
        assert!(producer.try_push(&record, is_control));
    }
    Ok(())
}

/// Takes all that is committed, checks each record, and returns their lengths.
fn drain(consumer: &mut Consumer) -> Vec<u8> {
    let batch = consumer.claim(0);
    let mut lengths = Vec::new();
    for (parts, may_be_control) in [(batch.mixed, true), (batch.events, false)] {
        for mut part in parts {
            while let Some((_, contents)) = varint::take_record(&mut part) {
                assert!(contents.iter().all(|&byte| usize::from(byte) == contents.len()));
                assert!(may_be_control || !contents.len().is_multiple_of(3));
                lengths.push(contents.len() as u8);
            }
            assert!(part.is_empty());
        }
    }
    consumer.release();
    lengths
}

#[cfg(not(loom))]
#[test]
fn records_arrive_whole_and_in_order_over_many_laps() {
    let (producer, mut consumer) = Ring::private(1024).split();
    let lengths: Vec<_> =
        (0..20_000_u32).map(|index| (index.wrapping_mul(2_654_435_761) % 245 + 1) as u8).collect();
    let mut received = Vec::new();
    std::thread::scope(|scope| {
        let lengths = &lengths;
        scope.spawn(move || {
            for &length in lengths {
                while push(&producer, length, false).is_err() {
                    std::thread::yield_now();
                }
            }
        });
        while received.len() < lengths.len() {
            received.extend(drain(&mut consumer));
            std::thread::yield_now();
        }
    });
    assert_eq!(received, lengths);
}

#[cfg(not(loom))]
#[test]
fn a_reservation_may_end_on_the_last_byte() {
    let (producer, mut consumer) = Ring::private(256).split();
    // Five records of 41 bytes, then a reservation of 51.
    for _ in 0..6 {
        push(&producer, 40, false).unwrap();
        assert_eq!(drain(&mut consumer), [40]);
    }
    assert_eq!(producer.head.get(), 6 * 41);
}

#[cfg(not(loom))]
#[test]
fn the_last_eighth_is_for_vital_records() {
    let (producer, mut consumer) = Ring::private(1024).split();
    let fill = |vital| (0..).take_while(|_| push(&producer, 9, vital).is_ok()).count();
    // Records of 10 bytes that reserve 20, in 896 bytes and then in 1024.
    assert_eq!((fill(false), fill(true)), (88, 13));
    assert_eq!(push(&producer, 250, true), Err(NoRoom::TooLarge));
    assert_eq!(drain(&mut consumer).len(), 101);
}

#[cfg(not(loom))]
#[test]
fn wakes_the_consumer_once_at_half() {
    let (producer, _consumer) = Ring::private(1024).split();
    let woke = (0..80).filter(|_| push(&producer, 9, false).is_ok() && producer.should_wake(20));
    assert_eq!(woke.collect::<Vec<_>>(), [49]);
}

/// In every interleaving, each record is received once or refused, and no byte is raced on.
#[cfg(loom)]
#[test]
fn loom_wrapping_while_the_consumer_reads() {
    for lengths in [[5, 4, 3, 5], [3, 5, 5, 2]] {
        loom::model(move || {
            let (producer, mut consumer) = Ring::private(64).split();
            // Starts near the end of a lap, and nearly full.
            (0..7).for_each(|_| push(&producer, 5, true).unwrap());
            let writer = loom::thread::spawn(move || {
                lengths
                    .into_iter()
                    .filter(|&length| push(&producer, length, true).is_ok())
                    .collect::<Vec<_>>()
            });
            let mut received = [drain(&mut consumer), drain(&mut consumer)].concat();
            let accepted = writer.join().unwrap();
            received.extend(drain(&mut consumer));
            assert_eq!(received, [vec![5; 7], accepted].concat());
        });
    }
}
