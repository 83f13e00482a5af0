//! JFR's built-in structs, read by field name because producers differ in order and extent.

use super::layout::Op;
use super::{Array, FieldHandle, Object, cursor};
use std::borrow::Cow;
use std::ops::Deref;

macro_rules! view {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        /// It dereferences to its [`Object`], which has the pool key and any other fields.
        #[derive(Clone, Copy, Debug)]
        pub struct $name<'a>(pub(super) Object<'a>);

        impl<'a> Deref for $name<'a> {
            type Target = Object<'a>;

            fn deref(&self) -> &Object<'a> {
                &self.0
            }
        }
    };
}

view! {
    /// A thread.
    Thread
}
view! {
    /// A stack trace.
    Stack
}
view! {
    /// A method or function.
    Method
}
view! {
    /// A class, or what stands for one in another language.
    Class
}

impl<'a> Thread<'a> {
    /// Its name in the VM, or else in the operating system.
    pub fn name(&self) -> Option<Cow<'a, str>> {
        let in_vm = self.get("javaName").as_name().filter(|name| !name.is_empty());
        in_vm.or_else(|| self.get("osName").as_name())
    }

    /// Its id in the VM, if it has one.
    pub fn java_id(&self) -> Option<u64> {
        self.get("javaThreadId").as_u64().filter(|&id| id > 0)
    }

    /// Its id in the operating system, if it has one.
    pub fn os_id(&self) -> Option<u64> {
        self.get("osThreadId").as_u64().filter(|&id| id > 0)
    }
}

impl<'a> Stack<'a> {
    /// Whether the outermost frames were left out.
    pub fn truncated(&self) -> bool {
        self.get("truncated").as_bool().unwrap_or(false)
    }

    /// The frames, innermost first.
    pub fn frames(&self) -> impl Iterator<Item = Frame<'a>> + use<'a> {
        let frames = self.get("frames").as_array();
        let types = &self.chunk.metadata().types;
        let ty = frames.and_then(|frames| types.get(frames.element.target as usize));
        let method = ty.and_then(|ty| FieldHandle::new(ty, "method"));
        let values = frames.into_iter().flat_map(|frames| frames.iter());
        values.filter_map(move |value| Some(Frame { fields: value.as_object()?, method }))
    }

    /// Calls `visit` with the [`Frame::method_key`] and [`Frame::line`] of each frame, innermost
    /// first. For the tens of millions of frames in a profile, this is the fast way.
    #[inline]
    pub fn each_method_and_line(&self, mut visit: impl FnMut(Option<u64>, Option<u32>)) {
        let frames = self.get("frames").as_array();
        let Some((frames, others)) = frames.and_then(|it| Some((it, after_method_and_line(it)?)))
        else {
            return self.frames().for_each(|frame| visit(frame.method_key(), frame.line()));
        };
        let mut bytes = frames.bytes;
        let decoded = (0..frames.len()).try_for_each(|_| {
            let (method, line) = (cursor::number(&mut bytes)?, cursor::number(&mut bytes)? as i32);
            visit(Some(method), line.try_into().ok());
            cursor::skip_numbers(&mut bytes, others)
        });
        if decoded.is_none() {
            self.chunk.undecodable(frames.bytes);
        }
    }
}

/// The number of other fields, if frames have the usual shape: a method, a line, and more varints.
fn after_method_and_line(frames: Array) -> Option<usize> {
    let layout = frames.flat_layout()?;
    let names = frames.chunk.metadata().types[layout.index as usize].fields.iter();
    let fields = names.zip(&layout.slots).map(|(field, slot)| (field.name.as_str(), slot.op));
    fields.take(2).eq([("method", Op::Key), ("lineNumber", Op::Int)]).then(|| layout.varints - 2)
}

/// One frame of a [`Stack`].
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    fields: Object<'a>,
    method: Option<FieldHandle>,
}

impl<'a> Frame<'a> {
    /// The method that it runs.
    pub fn method(&self) -> Option<Method<'a>> {
        self.fields.at(self.method).as_method()
    }

    /// The key of [`Self::method`], without a look at the pool.
    #[inline]
    pub fn method_key(&self) -> Option<u64> {
        self.fields.key_at(self.method)
    }

    /// The line number, if it is known.
    pub fn line(&self) -> Option<u32> {
        self.fields.get("lineNumber").as_u64()?.try_into().ok()
    }

    /// How the method was run: `Interpreted`, `JIT compiled`, `Inlined`, `Native` and others.
    pub fn kind(&self) -> Option<Cow<'a, str>> {
        self.fields.get("type").as_name()
    }
}

impl<'a> Method<'a> {
    /// Its name, without the class.
    pub fn name(&self) -> Option<Cow<'a, str>> {
        self.get("name").as_name()
    }

    /// The class that it belongs to.
    pub fn class(&self) -> Option<Class<'a>> {
        self.get("type").as_class()
    }

    /// Its parameter and return types in the JVM's notation, such as `(I)V`.
    pub fn descriptor(&self) -> Option<Cow<'a, str>> {
        self.get("descriptor").as_name()
    }

    /// Whether the VM generated it and keeps it out of stack traces.
    pub fn hidden(&self) -> bool {
        self.get("hidden").as_bool().unwrap_or(false)
    }
}

impl<'a> Class<'a> {
    /// Its name as stored, which in HotSpot is `java/lang/String` or `[B`.
    pub fn name(&self) -> Option<Cow<'a, str>> {
        self.get("name").as_name()
    }
}
