//! One event in the shape of `jfr print --json`.

use super::java;
use super::page::{Page, Shown, is_plain};
use super::safe_json::is_obeyed;
use crate::read::{Array, Event, Object, Value};
use std::io::Write;

pub(super) fn event(page: &mut Page, event: &Event) -> Shown {
    page.indent = 3;
    page.push("{");
    key(page, "type");
    string(page, event.name());
    page.push(",");
    key(page, "values");
    fields(page, event)?;
    page.indent -= 1;
    page.new_line();
    page.push("}");
    Ok(())
}

fn fields(page: &mut Page, object: &Object) -> Shown {
    page.push("{");
    page.indent += 1;
    for (index, (field, content)) in object.fields().enumerate() {
        page.out.extend((index > 0).then_some(b','));
        key(page, &field.name);
        value(page, &content)?;
    }
    page.indent -= 1;
    page.new_line();
    page.push("}");
    Ok(())
}

fn value(page: &mut Page, value: &Value) -> Shown {
    page.check_size()?;
    match value {
        Value::Object(object) => page.object(object, "null", |page| fields(page, object)),
        Value::Array(array) => elements(page, array),
        _ => {
            scalar(page, value);
            Ok(())
        }
    }
}

fn elements(page: &mut Page, array: &Array) -> Shown {
    page.push("[");
    for (index, element) in array.iter().enumerate() {
        let is_frame = |object: Object| object.ty().name.ends_with(".types.StackFrame");
        if index == page.stack_depth && element.as_object().is_some_and(is_frame) {
            break;
        }
        if index > 0 {
            page.push(if page.compact { "," } else { ", " });
        }
        // An array may hold itself through a simple type, with no struct in between.
        let step = usize::from(element.as_array().is_some());
        page.indent += step;
        value(page, &element)?;
        page.indent -= step;
    }
    page.push("]");
    Ok(())
}

fn scalar(page: &mut Page, value: &Value) {
    match *value {
        Value::Bool(value) => page.push(if value { "true" } else { "false" }),
        Value::Int(value) => page.push_integer(value),
        Value::Unsigned(value) => page.push_integer(value),
        // Of two shortest forms this takes the even one, as Java does. NaN and infinity are null.
        Value::Float(value) => _ = serde_json::to_writer(&mut page.out, &value),
        Value::Double(value) => _ = serde_json::to_writer(&mut page.out, &value),
        Value::Char(unit) => string(page, &String::from_utf16_lossy(&[unit])),
        Value::String(text) => string(page, &text.to_str()),
        Value::Duration(ns) => {
            page.push("\"");
            java::push_duration(&mut page.out, ns);
            page.push("\"");
        }
        Value::Timestamp(ns) => {
            page.push("\"");
            page.zone.push_timestamp(&mut page.out, ns);
            page.push("\"");
        }
        _ => page.push("null"),
    }
}

fn key(page: &mut Page, name: &str) {
    page.new_line();
    string(page, name);
    page.push(if page.compact { ":" } else { ": " });
}

fn string(page: &mut Page, text: &str) {
    page.push("\"");
    if is_plain(text) {
        page.push(text);
    } else {
        for character in text.chars() {
            match character {
                '"' => page.push("\\\""),
                '\\' => page.push("\\\\"),
                '\n' => page.push("\\n"),
                '\t' => page.push("\\t"),
                _ if character < ' ' || is_obeyed(character) => {
                    _ = write!(page.out, "\\u{:04x}", u32::from(character));
                }
                _ => page.push(character.encode_utf8(&mut [0; 4])),
            }
        }
    }
    page.push("\"");
}
