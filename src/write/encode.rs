//! Values to bytes: reserve, then fill.
//!
//! Each value states the most bytes that it can take. The caller reserves the sum once, and the
//! stores that follow are unchecked. Only this module can state a bound, so no user code can
//! misstate one.
#![allow(unsafe_code)]

use super::dynamic::{Checked, Visit};
use super::{Class, Entry, Method, Stack, Struct, Symbol, Thread};
use crate::wire::{string_tag, varint};
use std::time::{Duration, SystemTime};

/// A varint is stored as a whole word, so a store can touch this many bytes past the last value.
const OVERHANG: usize = 7;
/// The widest size field, and the largest record that it can describe.
const SIZE_LEN: usize = 4;
pub(crate) const MAX_RECORD: usize = crate::limits::write::MAX_EVENT_BYTES;
const _: () = assert!(MAX_RECORD < 1 << (7 * SIZE_LEN));

/// What [`Event::fields`](super::Event::fields) returns: a field's value, or a tuple of them.
///
/// The values are Rust's numbers, `bool`, `&str`, [`Utf16`], [`Latin1`], `Duration`, `SystemTime`,
/// references to the pooled handles such as [`Symbol`], slices, [`rows`] and `Option`s.
pub trait Fields: Encode {}
impl<T: Encode> Fields for T {}

/// A value with a JFR encoding. Other crates cannot name it, so they cannot implement it.
///
/// # Safety
/// `put` advances the cursor by at most what any earlier call of `bound` returned, and touches at
/// most [`OVERHANG`] bytes beyond where it leaves the cursor.
pub unsafe trait Encode {
    /// The most bytes that `put` writes. It saturates.
    fn bound(&self) -> usize;

    /// # Safety
    /// The cursor has room for `bound() + OVERHANG` bytes.
    unsafe fn put(&self, out: &mut Cursor);

    /// Offers each pool entry that the value refers to, until one is refused.
    #[inline(always)]
    fn entries(&self, _accept: &mut impl FnMut(&Entry) -> bool) -> bool {
        true
    }
}

/// The next byte to write. Every method needs the room that [`Encode::put`] is promised.
pub struct Cursor(*mut u8);

impl Cursor {
    /// Stores all of `bytes` and keeps the first `length`.
    #[inline(always)]
    unsafe fn store<const N: usize>(&mut self, bytes: [u8; N], length: usize) {
        // SAFETY: the caller has room for N bytes, and `length` is at most N.
        unsafe {
            self.0.cast::<[u8; N]>().write(bytes);
            self.0 = self.0.add(length);
        }
    }

    #[inline(always)]
    unsafe fn copy(&mut self, bytes: &[u8]) {
        // SAFETY: the caller has room for them, in memory that nothing else borrows.
        unsafe {
            self.0.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            self.0 = self.0.add(bytes.len());
        }
    }

    /// Takes `varint::len(value)` bytes.
    #[inline(always)]
    unsafe fn varint(&mut self, value: u64) {
        // SAFETY: a word overhangs its shortest varint by seven bytes.
        unsafe {
            if value < 1 << 56 {
                let (word, length) = varint::shortest(value);
                self.store(word.to_le_bytes(), length);
            } else {
                std::hint::cold_path();
                self.store(varint::long_word(value).to_le_bytes(), 8);
                self.store([(value >> 56) as u8], 1);
            }
        }
    }

    /// Takes `LENGTH` bytes, or more if the value needs them. A fixed length keeps a value that
    /// arrives late, as a clock's does, from delaying the stores after it.
    #[inline(always)]
    unsafe fn padded<const LENGTH: usize>(&mut self, value: u64) {
        // SAFETY: as for `varint`.
        unsafe {
            if value < 1 << (7 * LENGTH) {
                self.store(varint::word(value, LENGTH).to_le_bytes(), LENGTH);
            } else {
                std::hint::cold_path();
                self.varint(value);
            }
        }
    }

    /// Takes at most [`STRING_HEAD`] bytes. An empty string has a tag of its own, since the JDK
    /// can read a count of zero as null.
    #[inline(always)]
    unsafe fn string_head(&mut self, tag: u8, count: usize) {
        // SAFETY: one byte and a varint.
        unsafe {
            if count == 0 {
                self.store([string_tag::EMPTY], 1);
            } else {
                self.store([tag], 1);
                self.padded::<1>(count as u64);
            }
        }
    }
}

const STRING_HEAD: usize = 1 + varint::MAX_LEN;

/// A record's contents, measured: room for [`reservation`](Self::reservation) bytes is all that
/// writing it needs.
pub(crate) struct Measured<'a, T> {
    contents: &'a T,
    bound: usize,
}

impl<'a, T: Encode> Measured<'a, T> {
    #[inline(always)]
    pub(crate) fn new(contents: &'a T) -> Self {
        Self { contents, bound: contents.bound().saturating_add(SIZE_LEN) }
    }

    #[inline(always)]
    pub(crate) fn reservation(&self) -> usize {
        self.bound.saturating_add(OVERHANG)
    }

    /// Writes the size and the contents, and returns the size.
    ///
    /// # Safety
    /// `start` is valid for writes of `reservation()` bytes, which is at most [`MAX_RECORD`].
    #[inline(always)]
    pub(crate) unsafe fn write(&self, start: *mut u8) -> usize {
        let size_len = match self.bound {
            ..0x80 => 1,
            0x80..0x4000 => 2,
            _ => SIZE_LEN,
        };
        // SAFETY: the reservation covers the size field, the contents' bound and the overhang.
        unsafe {
            let mut out = Cursor(start.add(size_len));
            self.contents.put(&mut out);
            let size = out.0.offset_from_unsigned(start);
            match size_len {
                1 => start.write(size as u8),
                2 => start
                    .cast::<[u8; 2]>()
                    .write((varint::word(size as u64, 2) as u16).to_le_bytes()),
                _ => start
                    .cast::<[u8; 4]>()
                    .write((varint::word(size as u64, 4) as u32).to_le_bytes()),
            }
            size
        }
    }

    /// Appends the record, or returns false if JFR cannot hold one so large.
    #[inline]
    pub(crate) fn push(&self, out: &mut Vec<u8>) -> bool {
        if self.reservation() > MAX_RECORD {
            return false;
        }
        out.reserve(self.reservation());
        // SAFETY: the spare capacity holds the reservation, and `write` fills what it counts.
        unsafe {
            let size = self.write(out.as_mut_ptr().add(out.len()));
            out.set_len(out.len() + size);
        }
        true
    }
}

/// The bytes of a value, with no size before them.
pub(crate) fn to_bytes(value: &impl Encode) -> Vec<u8> {
    let mut bytes = Vec::<u8>::with_capacity(value.bound().saturating_add(OVERHANG));
    let mut out = Cursor(bytes.as_mut_ptr());
    // SAFETY: the capacity is the room that `put` asks for, and `put` fills what it passes over.
    unsafe {
        value.put(&mut out);
        bytes.set_len(out.0.offset_from_unsigned(bytes.as_ptr()));
    }
    bytes
}

/// Implements [`Encode`] for values with no parts: `type: bound, stores;`.
macro_rules! leaves {
    (|$value:ident, $out:ident| $($ty:ty: $bound:expr, $put:expr;)*) => {$(
        // SAFETY: each bound stands beside the stores that it counts, and depends only on a
        // length that cannot change.
        unsafe impl Encode for $ty {
            #[inline(always)]
            fn bound(&self) -> usize {
                #[allow(unused_variables)]
                let $value = *self;
                $bound
            }

            #[inline(always)]
            unsafe fn put(&self, $out: &mut Cursor) {
                let $value = *self;
                // SAFETY: the caller has room for the bound.
                unsafe { $put }
            }
        }
    )*};
}

leaves! { |value, out|
    bool: 1, out.store([u8::from(value)], 1);
    i8: 1, out.store([value as u8], 1);
    u8: 1, out.store([value], 1);
    i16: 3, out.varint(u64::from(value as u16));
    u16: 3, out.varint(u64::from(value));
    i32: 5, out.varint(u64::from(value as u32));
    u32: 5, out.varint(u64::from(value));
    i64: 9, out.varint(value as u64);
    u64: 9, out.varint(value);
    f32: 4, out.store(value.to_be_bytes(), 4);
    f64: 8, out.store(value.to_be_bytes(), 8);
    Duration: 9, out.varint(nanos(value));
    SystemTime: 9, out.varint(unix_millis(value) as u64);
    Padded<1>: 9, out.padded::<1>(value.0);
    Padded<4>: 9, out.padded::<4>(value.0);
    Padded<7>: 9, out.padded::<7>(value.0);
    Raw<'_>: value.0.len(), out.copy(value.0);
    &str: STRING_HEAD + value.len(), {
        out.string_head(string_tag::UTF8, value.len());
        out.copy(value.as_bytes());
    };
    Latin1<'_>: STRING_HEAD + value.0.len(), {
        out.string_head(string_tag::LATIN1, value.0.len());
        out.copy(value.0);
    };
    Utf16<'_>: value.0.len().saturating_mul(3).saturating_add(STRING_HEAD), {
        out.string_head(string_tag::UTF16, value.0.len());
        value.0.iter().for_each(|unit| unit.put(out));
    };
}

/// UTF-16 text, as JavaScript and Java hold it. Unpaired surrogates survive.
#[derive(Clone, Copy, Debug, Default)]
pub struct Utf16<'a>(pub &'a [u16]);

/// Latin-1 text: one byte for each character.
#[derive(Clone, Copy, Debug, Default)]
pub struct Latin1<'a>(pub &'a [u8]);

/// A varint of at least `LENGTH` bytes.
#[derive(Clone, Copy)]
pub(crate) struct Padded<const LENGTH: usize>(pub u64);

/// Bytes that are already encoded.
#[derive(Clone, Copy)]
pub(crate) struct Raw<'a>(pub &'a [u8]);

/// Nanoseconds, up to the largest that JFR holds.
#[inline(always)]
pub(crate) fn nanos(duration: Duration) -> u64 {
    duration.as_nanos().min(i64::MAX as u128) as u64
}

fn unix_millis(time: SystemTime) -> i64 {
    let millis = |duration: Duration| i64::try_from(duration.as_millis()).unwrap_or(i64::MAX);
    time.duration_since(SystemTime::UNIX_EPOCH)
        .map_or_else(|before| -millis(before.duration()), millis)
}

macro_rules! handles {
    ($($ty:ty),*) => {$(
        // SAFETY: a key is a `u64`.
        unsafe impl Encode for &$ty {
            #[inline(always)]
            fn bound(&self) -> usize {
                varint::MAX_LEN
            }

            #[inline(always)]
            unsafe fn put(&self, out: &mut Cursor) {
                // SAFETY: the caller has room for a varint.
                unsafe { out.varint(self.0.key()) }
            }

            #[inline(always)]
            fn entries(&self, accept: &mut impl FnMut(&Entry) -> bool) -> bool {
                accept(&self.0)
            }
        }
    )*};
}

handles!(Symbol, Class, Method, Stack, Thread);

/// A value that JFR's readers can show as absent.
pub trait Nullable: Encode {
    /// What stands for no value. It takes at most nine bytes.
    const NULL: &'static [u8];
}

macro_rules! nulls {
    ($($null:expr => $($ty:ty),*;)*) => {$($(
        impl Nullable for $ty {
            const NULL: &'static [u8] = &$null;
        }
    )*)*};
}

nulls! {
    [0x80; 9] => i64, Duration, SystemTime;
    [0x80, 0x80, 0x80, 0x80, 0x08] => i32;
    f32::NAN.to_be_bytes() => f32;
    f64::NAN.to_be_bytes() => f64;
    [string_tag::NULL] => &str, Utf16<'_>, Latin1<'_>;
    [0] => &Symbol, &Class, &Method, &Stack, &Thread;
}

// SAFETY: it writes either the value or the null, and is bounded by the one that it writes.
unsafe impl<T: Nullable> Encode for Option<T> {
    #[inline(always)]
    fn bound(&self) -> usize {
        self.as_ref().map_or(varint::MAX_LEN, T::bound)
    }

    #[inline(always)]
    unsafe fn put(&self, out: &mut Cursor) {
        const { assert!(T::NULL.len() <= varint::MAX_LEN) };
        // SAFETY: the caller has room for the bound.
        unsafe {
            match self {
                Some(value) => value.put(out),
                None => out.copy(T::NULL),
            }
        }
    }

    #[inline(always)]
    fn entries(&self, accept: &mut impl FnMut(&Entry) -> bool) -> bool {
        self.as_ref().is_none_or(|value| value.entries(accept))
    }
}

/// A value that only some types of record have.
pub(crate) struct When<T>(pub bool, pub T);

// SAFETY: it writes the value or nothing.
unsafe impl<T: Encode> Encode for When<T> {
    #[inline(always)]
    fn bound(&self) -> usize {
        if self.0 { self.1.bound() } else { 0 }
    }

    #[inline(always)]
    unsafe fn put(&self, out: &mut Cursor) {
        if self.0 {
            // SAFETY: the caller has room for the value.
            unsafe { self.1.put(out) }
        }
    }

    #[inline(always)]
    fn entries(&self, accept: &mut impl FnMut(&Entry) -> bool) -> bool {
        !self.0 || self.1.entries(accept)
    }
}

// SAFETY: the bound is a count and every element's own bound.
unsafe impl<T: Encode> Encode for &[T] {
    #[inline]
    fn bound(&self) -> usize {
        self.iter().map(T::bound).fold(varint::MAX_LEN, usize::saturating_add)
    }

    #[inline]
    unsafe fn put(&self, out: &mut Cursor) {
        // SAFETY: the caller has room for the sum.
        unsafe {
            out.varint(self.len() as u64);
            self.iter().for_each(|element| element.put(out));
        }
    }

    #[inline]
    fn entries(&self, accept: &mut impl FnMut(&Entry) -> bool) -> bool {
        self.iter().all(|element| element.entries(accept))
    }
}

/// The value of a field that is an array of structs.
pub fn rows<T: Struct>(rows: &[T]) -> impl Fields {
    let bound = rows.iter().map(|row| row.fields().bound()).fold(0, usize::saturating_add);
    Rows { rows, bound }
}

struct Rows<'a, T> {
    rows: &'a [T],
    bound: usize,
}

// SAFETY: `Struct::fields` is user code and may answer differently each time, so `put` measures
// each row again against what is left of the bound.
unsafe impl<T: Struct> Encode for Rows<'_, T> {
    fn bound(&self) -> usize {
        self.bound.saturating_add(varint::MAX_LEN)
    }

    unsafe fn put(&self, out: &mut Cursor) {
        // SAFETY: the bound has room for the count.
        unsafe { out.varint(self.rows.len() as u64) };
        let mut left = self.bound;
        for row in self.rows {
            let fields = row.fields();
            left = left
                .checked_sub(fields.bound())
                .expect("a struct's fields grew while it was written");
            // SAFETY: this row's bound has just been taken from the room.
            unsafe { fields.put(out) };
        }
    }

    fn entries(&self, accept: &mut impl FnMut(&Entry) -> bool) -> bool {
        self.rows.iter().all(|row| row.fields().entries(accept))
    }
}

macro_rules! tuples {
    () => { tuples!(@one); };
    ($first:ident $($rest:ident)*) => { tuples!(@one $first $($rest)*); tuples!($($rest)*); };
    (@one $($part:ident)*) => {
        #[allow(non_snake_case, unused_variables, unused_unsafe)]
        // SAFETY: the bound is the sum of the parts' bounds.
        unsafe impl<$($part: Encode),*> Encode for ($($part,)*) {
            #[inline(always)]
            fn bound(&self) -> usize {
                let ($($part,)*) = self;
                0_usize $(.saturating_add($part.bound()))*
            }

            #[inline(always)]
            unsafe fn put(&self, out: &mut Cursor) {
                let ($($part,)*) = self;
                // SAFETY: the caller has room for the sum.
                unsafe { $($part.put(out);)* }
            }

            #[inline(always)]
            fn entries(&self, accept: &mut impl FnMut(&Entry) -> bool) -> bool {
                let ($($part,)*) = self;
                true $(&& $part.entries(accept))*
            }
        }
    };
}

tuples!(A B C D E F G H I J K L);

// SAFETY: `Checked` holds plain data and runs no user code, so every walk over it visits the same
// values. Its bound is the sum of theirs from the first walk.
unsafe impl Encode for Checked<'_> {
    fn bound(&self) -> usize {
        self.measured()
    }

    unsafe fn put(&self, out: &mut Cursor) {
        struct Put<'a>(&'a mut Cursor);
        impl Visit for Put<'_> {
            fn value(&mut self, value: impl Encode) {
                // SAFETY: the caller of `put` has room for the sum of the bounds.
                unsafe { value.put(self.0) }
            }
        }
        self.walk(&mut Put(out));
    }

    fn entries(&self, accept: &mut impl FnMut(&Entry) -> bool) -> bool {
        struct Offer<F>(F, bool);
        impl<F: FnMut(&Entry) -> bool> Visit for Offer<F> {
            fn value(&mut self, value: impl Encode) {
                self.1 = self.1 && value.entries(&mut self.0);
            }
        }
        let mut offer = Offer(accept, true);
        if self.has_entries() {
            self.walk(&mut offer);
        }
        offer.1
    }
}

#[cfg(test)]
mod tests;
