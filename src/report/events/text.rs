//! One event for people, laid out as `jfr print` does.

use super::page::{Page, Shown, is_plain};
use crate::read::{Array, Class, Event, Method, Object, Stack, Thread, Value};
use crate::schema::metadata::Field;
use crate::text::{Nanos, Printable, Size};
use crate::timeline::{descriptor_types, parameters};
use std::io::Write;

const NOT_AVAILABLE: &str = "N/A";

pub(super) fn event(page: &mut Page, event: &Event) -> Shown {
    text(page, event.name());
    page.push(" {");
    page.indent = 1;
    let mut late = [None; 2];
    for (field, content) in event.fields() {
        match (field.name.as_str(), content) {
            ("duration", Value::Duration(0)) | ("eventThread" | "stackTrace", Value::Null) => {}
            ("eventThread", _) if late[0].is_none() => late[0] = Some((field, content)),
            ("stackTrace", _) if late[1].is_none() => late[1] = Some((field, content)),
            _ => line(page, field, &content)?,
        }
    }
    late.iter().flatten().try_for_each(|(field, content)| line(page, field, content))?;
    page.push("\n}\n\n");
    Ok(())
}

fn line(page: &mut Page, field: &Field, content: &Value) -> Shown {
    page.new_line();
    text(page, &field.name);
    page.push(" = ");
    value(page, field, content)
}

fn value(page: &mut Page, field: &Field, value: &Value) -> Shown {
    page.check_size()?;
    match value {
        Value::Object(object) => page.object(object, "(cycle)", |page| compound(page, object)),
        Value::Array(array) => elements(page, field, array),
        _ => {
            scalar(page, field, value);
            Ok(())
        }
    }
}

fn elements(page: &mut Page, field: &Field, array: &Array) -> Shown {
    block(page, "[", "]", |page| {
        array.iter().try_for_each(|element| {
            page.new_line();
            value(page, field, &element)
        })
    })
}

fn block(
    page: &mut Page,
    open: &str,
    close: &str,
    inside: impl FnOnce(&mut Page) -> Shown,
) -> Shown {
    page.push(open);
    page.indent += 1;
    inside(page)?;
    page.indent -= 1;
    page.new_line();
    page.push(close);
    Ok(())
}

fn compound(page: &mut Page, object: &Object) -> Shown {
    built_in(page, object).unwrap_or_else(|| {
        block(page, "{", "}", |page| {
            object.fields().try_for_each(|(field, content)| line(page, field, &content))
        })
    })
}

/// Shows one of the structs that have a short form, or returns `None` for another.
fn built_in(page: &mut Page, object: &Object) -> Option<Shown> {
    let (name, value) = (object.ty().name.as_str(), Value::Object(*object));
    // Format 1.0 has another package for the same types.
    match name
        .strip_prefix("jdk.types.")
        .or(name.strip_prefix("com.oracle.jfr.types."))
        .unwrap_or(name)
    {
        "StackTrace" => return Some(stack(page, value.as_stack()?)),
        "java.lang.Thread" => thread(page, value.as_thread()?),
        "java.lang.Class" => text(page, &class_name(value.as_class())),
        "Method" => method(page, value.as_method()?),
        "ClassLoader" => {
            let name = object.get("name").as_str().map(String::from);
            text(page, &name.unwrap_or_else(|| class_name(object.get("type").as_class())));
        }
        _ => return None,
    }
    Some(Ok(()))
}

fn stack(page: &mut Page, stack: Stack) -> Shown {
    block(page, "[", "]", |page| {
        let mut frames =
            stack.frames().filter(|frame| !frame.method().is_some_and(|it| it.hidden()));
        for frame in frames.by_ref().take(page.stack_depth) {
            page.check_size()?;
            page.new_line();
            match frame.method() {
                Some(it) => page.object(&it, NOT_AVAILABLE, |page| compound(page, &it))?,
                None => page.push(NOT_AVAILABLE),
            }
            if let Some(line) = frame.line() {
                page.push(" line: ");
                page.push_integer(line);
            }
        }
        if stack.truncated() || frames.next().is_some() {
            page.new_line();
            page.push("...");
        }
        Ok(())
    })
}

fn thread(page: &mut Page, thread: Thread) {
    quoted(page, &thread.name().unwrap_or_default());
    let kind = if thread.get("virtual").as_bool() == Some(true) { ", virtual" } else { "" };
    _ = match thread.java_id() {
        Some(id) => write!(page.out, " (javaThreadId = {id}{kind})"),
        None => write!(page.out, " (osThreadId = {})", thread.os_id().unwrap_or(0)),
    };
}

fn method(page: &mut Page, method: Method) {
    let class = method.class().map(|class| class_name(Some(class))).filter(|name| !name.is_empty());
    let parameters = parameters(&method.descriptor().unwrap_or_default());
    let class = class.map(|name| name + ".").unwrap_or_default();
    let name = method.name().unwrap_or(NOT_AVAILABLE.into());
    text(page, &format!("{class}{name}({parameters})"));
}

fn class_name(class: Option<Class>) -> String {
    let Some(name) = class.and_then(|class| class.name()) else { return NOT_AVAILABLE.into() };
    let mut types = descriptor_types(&name);
    match (name.starts_with('['), types.next(), types.next()) {
        (true, Some(array), None) => array,
        _ => name.replace('/', "."),
    }
}

fn scalar(page: &mut Page, field: &Field, value: &Value) {
    match *value {
        Value::Duration(i64::MIN) | Value::Timestamp(i64::MIN) => page.push(NOT_AVAILABLE),
        Value::Duration(i64::MAX) => page.push("Forever"),
        Value::Duration(ns) => _ = write!(page.out, "{}", Nanos(ns)),
        Value::Timestamp(ns) => page.zone.push_time_of_day(&mut page.out, ns),
        Value::Bool(value) => page.push(if value { "true" } else { "false" }),
        Value::Char(unit) => text(page, &String::from_utf16_lossy(&[unit])),
        Value::String(string) => quoted(page, &string.to_str()),
        // Producers mark a number that they do not have with the lowest of its type.
        Value::Int(i64::MIN | -0x8000_0000) => page.push(NOT_AVAILABLE),
        _ => match value.as_f64().filter(|&number| number > f64::NEG_INFINITY) {
            Some(number) => with_unit(page, field, value, number),
            None => page.push(NOT_AVAILABLE),
        },
    }
}

fn with_unit(page: &mut Page, field: &Field, value: &Value, number: f64) {
    let has = |name| field.annotations.get(name).is_some();
    let amount = field.annotations.value("jdk.jfr.DataAmount");
    let rate = if has("jdk.jfr.Frequency") { "/s" } else { "" };
    let sign = if number < 0.0 { "-" } else { "" };
    let out = &mut page.out;
    _ = match *value {
        _ if has("jdk.jfr.Percentage") => write!(out, "{:.2}%", number * 100.0),
        _ if amount == Some("BITS") => write!(out, "{number:.0} bits{rate}"),
        _ if amount.is_some() => write!(out, "{sign}{}{rate}", Size(number.abs() as u64)),
        Value::Int(address) if has("jdk.jfr.MemoryAddress") => write!(out, "{address:#010X}"),
        Value::Unsigned(address) if has("jdk.jfr.MemoryAddress") => write!(out, "{address:#010X}"),
        _ if !rate.is_empty() => write!(out, "{number} Hz"),
        Value::Int(integer) => write!(out, "{integer}"),
        Value::Unsigned(integer) => write!(out, "{integer}"),
        Value::Float(float) => write!(out, "{float:?}"),
        _ => write!(out, "{number:?}"),
    };
}

fn quoted(page: &mut Page, string: &str) {
    page.push("\"");
    text(page, string);
    page.push("\"");
}

fn text(page: &mut Page, text: &str) {
    if is_plain(text) {
        page.push(text);
    } else {
        _ = write!(page.out, "{}", Printable(text));
    }
}
