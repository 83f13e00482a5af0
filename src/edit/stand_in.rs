//! Pool entries to put in place of lost ones. The JDK cannot print a frame without a method, nor a
//! method without a class, name and descriptor; JMC needs a frame's type.

use super::shape::Step;
use super::types::Types;
use crate::wire::{string_tag, varint};

const NAME: &str = "(lost)";
const DESCRIPTOR: &str = "()V";
/// Keys that no producer reaches, for the parts of a stand-in. They are missing in their turn.
const NAME_KEY: u64 = i64::MAX as u64;
const DESCRIPTOR_KEY: u64 = NAME_KEY - 1;

/// A value for the pool at `index`, or `None` where null will do.
pub(super) fn stand_in(types: &Types, index: usize, is_descriptor: bool) -> Option<Vec<u8>> {
    let ty = &types.source.types[index];
    if !matches!(ty.short_name(), "Method" | "Class" | "Symbol" | "FrameType") {
        return None;
    }
    let mut value = Vec::new();
    for (field, member) in ty.fields.iter().zip(&types.shapes.members[index]) {
        match (member.step, &*field.name) {
            _ if member.is_array => value.push(0),
            (Step::Key(_), "type" | "name") => varint::push(&mut value, NAME_KEY),
            (Step::Key(_), "descriptor") => varint::push(&mut value, DESCRIPTOR_KEY),
            (Step::Number | Step::Spot(_) | Step::Key(_), _) => value.push(0),
            (Step::Fixed(len), _) => value.resize(value.len() + usize::from(len), 0),
            (Step::Text(_), name) => {
                let text = if is_descriptor || name == "descriptor" { DESCRIPTOR } else { NAME };
                value.extend([string_tag::UTF8, text.len() as u8]);
                value.extend(text.bytes());
            }
            (Step::Struct(_) | Step::Invalid, _) => return None,
        }
    }
    Some(value)
}
