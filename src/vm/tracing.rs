//! A [`tracing`](https://docs.rs/tracing) layer, so that the spans a program has become events.
//!
//! ```
//! use std::time::Duration;
//! use tracing_subscriber::layer::SubscriberExt;
//! use vmrec::record::Recorder;
//! use vmrec::vm::tracing::Layer;
//!
//! let recorder = Recorder::from_env()?;
//! let layer = Layer::new(&recorder).frame("tick", Duration::from_millis(16)).pause("sweep", "gc");
//! let _default = tracing::subscriber::set_default(tracing_subscriber::registry().with(layer));
//!
//! let _tick = tracing::info_span!("tick", number = 1).entered();
//! let _load = tracing::info_span!("load_asset", path = "hero.png").entered();
//! # Ok::<(), vmrec::record::Error>(())
//! ```

use super::{FrameGuard, HostCallGuard, PauseGuard, Probe};
use crate::events::Notice;
use crate::limits::vm::MAX_FIELD_BYTES;
use crate::record::{DynamicType, Handle, Timestamp};
use crate::schema::{EventDef, FieldDef, FieldType};
use crate::write::Value;
use foldhash::HashMap;
use std::cell::RefCell;
use std::fmt::{self, Debug, Write};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{PoisonError, RwLock};
use std::time::Duration;
use tracing_core::callsite::Identifier;
use tracing_core::field::{Field, Visit};
use tracing_core::span::{Attributes, Id, Record};
use tracing_core::{Metadata, Subscriber};
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

/// How many spans of one name may have different fields.
const MAX_NAMESAKES: usize = 256;

/// Records each span, from when it is first entered until it closes, with its fields as text.
///
/// A span `load_asset` has the type `tracing.LoadAsset`. Log events are not recorded.
#[derive(Debug)]
pub struct Layer {
    recorder: Handle,
    meanings: HashMap<String, Meaning>,
    types: RwLock<HashMap<Identifier, Option<DynamicType>>>,
    frames: AtomicU64,
}

#[derive(Clone, Copy, Debug)]
enum Meaning {
    Frame(Duration),
    Pause(&'static str),
    HostCall,
}

/// What one layer keeps of a span that is open.
struct Open {
    /// The address of the layer, since a subscriber may have several.
    layer: usize,
    ty: Option<DynamicType>,
    meaning: Option<Meaning>,
    start: Option<Timestamp>,
    fields: Fields,
}

struct Fields(Vec<Option<String>>);

#[expect(dead_code, reason = "each is held only to be dropped")]
enum Guard {
    Frame(FrameGuard),
    Pause(PauseGuard<'static>),
    HostCall(HostCallGuard<'static>),
}

thread_local! {
    /// The spans with a meaning that this thread is in, by layer and id.
    static ENTERED: RefCell<Vec<(usize, Id, Guard)>> = const { RefCell::new(Vec::new()) };
}

impl Layer {
    /// A layer that writes to this recorder.
    pub fn new(recorder: &Handle) -> Self {
        let (meanings, types, frames) = Default::default();
        Self { recorder: recorder.clone(), meanings, types, frames }
    }

    /// Each time that a span of this name is entered is a frame. Its field `number` or `frame`
    /// numbers it, or else frames count from 1.
    pub fn frame(self, span: &str, budget: Duration) -> Self {
        self.with(span, Meaning::Frame(budget))
    }

    /// Each time that a span of this name is entered is a pause of its thread, of a kind such as `gc`.
    pub fn pause(self, span: &str, kind: &'static str) -> Self {
        self.with(span, Meaning::Pause(kind))
    }

    /// Each time that a span of this name is entered is a host call.
    pub fn host_call(self, span: &str) -> Self {
        self.with(span, Meaning::HostCall)
    }

    fn with(mut self, span: &str, meaning: Meaning) -> Self {
        self.meanings.insert(span.to_owned(), meaning);
        self
    }

    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    fn type_of(&self, span: &Metadata) -> Option<DynamicType> {
        let callsite = span.callsite();
        if let Some(known) =
            self.types.read().unwrap_or_else(PoisonError::into_inner).get(&callsite)
        {
            return known.clone();
        }
        let declare = |namesake| self.recorder.declare(&definition(span, namesake)).ok();
        let ty = (1..=MAX_NAMESAKES).find_map(declare);
        if ty.is_none() {
            let message = format!("the span `{}` could not be given a type", span.name());
            self.recorder.emit(&Notice { code: "incomplete", message: &message });
        }
        self.types.write().unwrap_or_else(PoisonError::into_inner).insert(callsite, ty.clone());
        ty
    }

    /// Runs `change` on what this layer keeps of a span, while it records.
    fn update<S: Subscriber + for<'a> LookupSpan<'a>>(
        &self,
        id: &Id,
        context: &Context<S>,
        change: impl FnOnce(&mut Open, &'static Metadata<'static>),
    ) -> Option<()> {
        let span = self.recorder.is_recording().then(|| context.span(id))??;
        let mut extensions = span.extensions_mut();
        let all = extensions.get_mut::<Vec<Open>>()?;
        change(all.iter_mut().find(|open| open.layer == self.address())?, span.metadata());
        Some(())
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> tracing_subscriber::Layer<S> for Layer {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<S>) {
        let Some(span) = context.span(id).filter(|_| self.recorder.is_recording()) else { return };
        let ty = self.type_of(span.metadata()).filter(DynamicType::is_enabled);
        let meaning = self.meanings.get(span.name()).copied();
        if ty.is_none() && meaning.is_none() {
            return;
        }
        let mut fields = Fields(vec![None; span.fields().len()]);
        attributes.record(&mut fields);
        let open = Open { layer: self.address(), ty, meaning, start: None, fields };
        let mut extensions = span.extensions_mut();
        match extensions.get_mut::<Vec<Open>>() {
            Some(others) => others.push(open),
            None => extensions.insert(vec![open]),
        }
    }

    fn on_record(&self, id: &Id, values: &Record, context: Context<S>) {
        self.update(id, &context, |open, _| values.record(&mut open.fields));
    }

    fn on_enter(&self, id: &Id, context: Context<S>) {
        self.update(id, &context, |open, span| {
            open.start.get_or_insert_with(|| self.recorder.writer().now());
            let Some(meaning) = open.meaning else { return };
            let probe = Probe::new(&self.recorder);
            let guard = match meaning {
                Meaning::Frame(budget) => {
                    let given = |name| {
                        open.fields.0[span.fields().field(name)?.index()].as_ref()?.parse().ok()
                    };
                    let counted = self.frames.fetch_add(1, Relaxed) + 1;
                    Guard::Frame(
                        probe.frame(given("number").or(given("frame")).unwrap_or(counted), budget),
                    )
                }
                Meaning::Pause(kind) => Guard::Pause(probe.pause(kind, span.name(), None)),
                Meaning::HostCall => Guard::HostCall(probe.host_call(span.name(), None)),
            };
            let _ =
                ENTERED.try_with(|all| all.borrow_mut().push((self.address(), id.clone(), guard)));
        });
    }

    fn on_exit(&self, id: &Id, _: Context<S>) {
        let _ = ENTERED.try_with(|all| {
            let mut all = all.borrow_mut();
            let place = all.iter().rposition(|it| it.0 == self.address() && it.1 == *id);
            place.map(|place| all.remove(place))
        });
    }

    fn on_close(&self, id: Id, context: Context<S>) {
        self.update(&id, &context, |open, span| {
            let (Some(ty), Some(start)) = (&open.ty, open.start) else { return };
            let fields = open.fields.0.iter().map(Option::as_deref);
            let values: Vec<Value> = fields.chain([Some(span.target())]).map(Into::into).collect();
            // It cannot fail: the type was made from these fields, for this recorder.
            let _ = self.recorder.writer().emit_values(ty, Some(start), None, &values);
        });
    }
}

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        if let Some(slot) = self.0.get_mut(field.index()) {
            let mut text = Bounded(String::new());
            let _ = write!(text, "{value:?}");
            *slot = Some(text.0);
        }
    }
}

/// Text that ends with an ellipsis, and refuses more, at the limit.
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let room = MAX_FIELD_BYTES.checked_sub(self.0.len()).ok_or(fmt::Error)?;
        self.0.push_str(&text[..text.floor_char_boundary(room)]);
        if text.len() > room {
            self.0.push_str(" ...");
            return Err(fmt::Error);
        }
        Ok(())
    }
}

/// A span's type: its fields, and then its target. `namesake` counts from 1.
fn definition(span: &Metadata, namesake: usize) -> EventDef {
    let capital = |word: &str| word[..1].to_ascii_uppercase() + &word[1..];
    let words = span.name().split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let mut name =
        format!("tracing.{}", identifier(&words.map(capital).collect::<String>(), "Span"));
    name.extend((namesake > 1).then(|| format!("_{namesake}")));

    let mut taken =
        ["startTime", "duration", "eventThread", "stackTrace"].map(String::from).to_vec();
    let labels = span.fields().iter().map(|field| field.name()).chain(["target"]);
    labels.fold(
        EventDef::new(name).label(span.name()).category(["tracing"]).timed(),
        |def, label| {
            let mut name = identifier(label, "field");
            while taken.contains(&name) {
                name.push('_');
            }
            taken.push(name.clone());
            def.field(FieldDef::new(name, FieldType::String).optional().label(label))
        },
    )
}

/// A name that JFR takes. `prefix` goes before one that does not start with a letter.
fn identifier(name: &str, prefix: &str) -> String {
    let prefix = if name.starts_with(|c: char| c.is_ascii_alphabetic()) { "" } else { prefix };
    prefix.to_owned() + &name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}
