use super::*;
use crate::schema::{EventDef, FieldDef, FieldType};
use crate::write::Value;
use std::cell::Cell;

/// Writes into an allocation of exactly the reservation, so that valgrind sees any overrun, and
/// again before guard bytes. Returns the contents.
#[track_caller]
fn written(value: &impl Encode) -> Vec<u8> {
    let measured = Measured::new(value);
    let mut exact = vec![0; measured.reservation()].into_boxed_slice();
    let mut guarded = vec![0xa5; measured.reservation() + 64];
    // SAFETY: both have room for the reservation.
    let (size, _) =
        unsafe { (measured.write(exact.as_mut_ptr()), measured.write(guarded.as_mut_ptr())) };
    assert_eq!(guarded[measured.reservation()..], [0xa5; 64]);
    let mut contents = &exact[..size];
    assert_eq!(varint::take(&mut contents), Some(size as u64));
    assert!(contents.len() <= value.bound());
    contents.to_vec()
}

#[test]
fn the_longest_numbers_fill_their_bounds() {
    assert_eq!(written(&-1_i64), [0xff; 9]);
    assert_eq!(written(&i64::MIN), [0x80; 9]);
    assert_eq!(written(&-1_i32), [0xff, 0xff, 0xff, 0xff, 0x0f]);
    assert_eq!(written(&-1_i16), [0xff, 0xff, 0x03]);
    assert_eq!(written(&Duration::MAX), written(&i64::MAX));
    assert_eq!(written(&Padded::<4>(u64::MAX)), [0xff; 9]);
    assert_eq!(written(&(1.0_f32, -2_i8, true)), [0x3f, 0x80, 0, 0, 0xfe, 1]);
}

#[test]
fn the_tuned_varint_equals_leb128_below_two_to_the_63() {
    for value in
        (0..63).flat_map(|bit| [(1_u64 << bit) - 1, 1 << bit, 0x5bd1_e995_9e37_79b9 >> bit])
    {
        let mut expected = Vec::new();
        leb128::write::unsigned(&mut expected, value).unwrap();
        assert_eq!(written(&value), expected, "{value}");
    }
}

#[test]
fn bounds_count_every_element() {
    for count in [1, 42, 127, 128, 5461, 16_384] {
        let count_len = varint::len(count as u64);
        assert_eq!(written(&Utf16(&vec![0xffff; count])).len(), 1 + count_len + 3 * count);
        assert_eq!(written(&vec![-1_i64; count].as_slice()).len(), count_len + 9 * count);
        assert_eq!(written(&vec!["é"; count].as_slice()).len(), count_len + 4 * count);
    }
}

#[test]
fn sizes_are_right_around_each_width() {
    for length in (100..140).chain(16_360..16_400) {
        assert!(written(&"x".repeat(length).as_str()).ends_with(&vec![b'x'; length]));
    }
}

#[test]
fn empty_and_absent_differ() {
    assert_eq!(written(&("", Utf16(&[]), Latin1(&[]), None::<&str>)), [1, 1, 1, 0]);
    assert_eq!(written(&(None::<Duration>, None::<i32>)), written(&(i64::MIN, i32::MIN)));
}

#[test]
fn run_time_values_encode_as_typed_ones() {
    let def = EventDef::new("E")
        .field(FieldDef::new("a", FieldType::I64).array())
        .field(FieldDef::new("b", FieldType::Duration).optional());
    let list = [Value::Int(-1), Value::Int(300)];
    let values = [Value::List(&list), Value::Null];
    let record = Checked::record(&def, None, &values).unwrap();
    assert_eq!(written(&record.fields), written(&(&[-1_i64, 300][..], None::<Duration>)));
}

#[test]
#[should_panic = "grew while it was written"]
fn a_struct_that_grows_is_stopped_before_its_stores() {
    struct Growing(Cell<&'static str>);
    impl Struct for Growing {
        fn fields(&self) -> impl Fields {
            self.0.replace("much longer than the text that was measured")
        }
    }
    written(&rows(&[Growing(Cell::new(""))]));
}
