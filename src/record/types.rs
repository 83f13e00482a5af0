//! One recorder's event types, and what its settings make of each.

use super::Error;
use super::lock::Lock;
use super::segment::Segment;
use super::settings::{EventSettings, Rules};
use crate::schema::metadata::Metadata;
use crate::schema::{Catalog, DefError, EventDef, Role, Scope};
use crate::write::EventType;
use crate::write::encode::nanos;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// The most types known at compile time that a process can record.
const SLOTS: usize = 4096;

/// All that an emit needs to know about its type, in one word.
#[derive(Clone, Copy)]
pub(super) struct Switch(u64);

impl Switch {
    const ON: u64 = 1 << 16;
    const STACK: u64 = 1 << 17;
    const VITAL: u64 = 1 << 18;
    const SCOPE_SHIFT: u32 = 19;
    const THRESHOLD_SHIFT: u32 = 21;

    fn new(id: u64, def: &EventDef, settings: &EventSettings) -> Self {
        let flag = |flag, set| if set { flag } else { 0 };
        let threshold =
            settings.threshold.filter(|_| def.takes_threshold().is_ok()).unwrap_or(def.threshold);
        let scope = settings.scope.or(def.scope).unwrap_or(Scope::Thread);
        Self(
            id | flag(Self::ON, settings.enabled.unwrap_or(def.enabled))
                | flag(Self::STACK, def.stack && settings.stack.unwrap_or(true))
                | flag(
                    Self::VITAL,
                    matches!(def.role, Some(Role::Pause | Role::Burst | Role::Frame)),
                )
                | (scope as u64) << Self::SCOPE_SHIFT
                | nanos(threshold).min(u64::MAX >> Self::THRESHOLD_SHIFT) << Self::THRESHOLD_SHIFT,
        )
    }

    #[inline(always)]
    pub fn id(self) -> u64 {
        self.0 & 0xffff
    }

    #[inline(always)]
    pub fn is_on(self) -> bool {
        self.0 & Self::ON != 0
    }

    #[inline(always)]
    pub fn wants_stack(self) -> bool {
        self.0 & Self::STACK != 0
    }

    /// Whether the type may use the end of a ring.
    pub fn is_vital(self) -> bool {
        self.0 & Self::VITAL != 0
    }

    pub fn scope(self) -> Scope {
        Scope::ALL[(self.0 >> Self::SCOPE_SHIFT & 3) as usize]
    }

    #[inline(always)]
    pub fn threshold(self) -> u64 {
        self.0 >> Self::THRESHOLD_SHIFT
    }
}

/// An event type in one recorder.
#[derive(Debug)]
pub(super) struct Declared {
    switch: AtomicU64,
    period: AtomicU64,
    pub def: EventDef,
    pub naming_fields: [Option<usize>; 3],
}

impl Declared {
    /// A type that is off and stays off.
    pub fn off(def: &EventDef) -> Arc<Self> {
        let (switch, period) = Default::default();
        Arc::new(Self { switch, period, def: def.clone(), naming_fields: def.naming_fields() })
    }

    #[inline(always)]
    pub fn switch(&self) -> Switch {
        Switch(self.switch.load(Relaxed))
    }

    pub fn period(&self) -> Option<Duration> {
        Some(Duration::from_nanos(self.period.load(Relaxed))).filter(|period| !period.is_zero())
    }
}

/// An event type that was declared at run time, for [`Writer::emit_values`](super::Writer::emit_values).
#[derive(Clone, Debug)]
pub struct DynamicType {
    pub(super) declared: Arc<Declared>,
    pub(super) recorder: u64,
}

impl DynamicType {
    /// Whether events of this type are recorded now.
    #[inline]
    pub fn is_enabled(&self) -> bool {
        self.declared.switch().is_on()
    }

    /// The declaration.
    pub fn def(&self) -> &EventDef {
        &self.declared.def
    }
}

/// The types as they were at one moment.
#[derive(Default)]
pub(super) struct Snapshot {
    pub version: u64,
    pub metadata: Metadata,
    /// Each type at the index of its id.
    pub by_id: Vec<Option<Arc<Declared>>>,
}

impl Snapshot {
    pub fn get(&self, id: u64) -> Option<&Declared> {
        self.by_id.get(id as usize)?.as_deref()
    }
}

#[derive(Default)]
pub(super) struct Types {
    by_slot: Box<[OnceLock<Arc<Declared>>]>,
    state: Lock<Option<State>>,
}

struct State {
    catalog: Catalog,
    by_id: Vec<Option<Arc<Declared>>>,
    rules: Rules,
    version: u64,
    segment: Option<Arc<Segment>>,
}

impl Types {
    /// The default value has no types and takes none.
    pub fn new(
        catalog: Catalog,
        rules: Rules,
        types: &[&'static EventType],
    ) -> Result<Self, Error> {
        let mut state = State { catalog, by_id: Vec::new(), rules, version: 1, segment: None };
        let by_slot: Box<[_]> = (0..SLOTS).map(|_| OnceLock::new()).collect();
        for ty in types {
            let declared = state.declare(&ty.def())?;
            slot(&by_slot, ty)?.get_or_init(|| declared);
        }
        state.rules.check(state.defs())?;
        Ok(Self { by_slot, state: Lock::new(Some(state)) })
    }

    /// Keeps a copy of the metadata beside the rings from now on.
    pub fn save_to(&self, segment: Arc<Segment>) {
        if let Some(state) = &mut *self.state.lock() {
            state.segment = Some(segment);
            state.publish();
        }
    }

    #[inline(always)]
    pub fn by_slot(&self, slot: u32) -> Option<&Declared> {
        Some(self.by_slot.get(slot as usize)?.get()?)
    }

    /// A type that is refused is off from then on, so the error comes once.
    pub fn declare_static(&self, ty: &EventType) -> Result<(), DefError> {
        let (slot, def) = (slot(&self.by_slot, ty)?, ty.def());
        let declared = self.declare(&def);
        slot.get_or_init(|| declared.clone().unwrap_or_else(|_| Declared::off(&def)));
        declared.map(drop)
    }

    pub fn declare(&self, def: &EventDef) -> Result<Arc<Declared>, DefError> {
        let Some(state) = &mut *self.state.lock() else {
            return def.check().map(|()| Declared::off(def));
        };
        let known = state.by_id.len();
        let declared = state.declare(def)?;
        if state.by_id.len() != known {
            state.publish();
        }
        Ok(declared)
    }

    /// Changes the rules, unless the result names a type that does not exist.
    pub fn change_rules(&self, change: impl FnOnce(&mut Rules)) -> Result<(), Error> {
        let Some(state) = &mut *self.state.lock() else { return Ok(()) };
        let mut rules = state.rules.clone();
        change(&mut rules);
        rules.check(state.defs())?;
        state.rules = rules;
        let mut scopes_changed = false;
        for (id, declared) in (0..).zip(state.by_id.clone()) {
            scopes_changed |= declared.is_some_and(|declared| state.apply_rules(id, &declared));
        }
        if scopes_changed {
            state.publish();
        }
        Ok(())
    }

    /// The types of pause that are on by default and that the settings have switched off.
    pub fn pauses_switched_off(&self) -> Vec<String> {
        let state = self.state.lock();
        let types = state.iter().flat_map(|state| state.by_id.iter().flatten());
        let off = types.filter(|it| {
            it.def.role == Some(Role::Pause) && it.def.enabled && !it.switch().is_on()
        });
        off.map(|declared| declared.def.name.clone()).collect()
    }

    /// The types, if they differ from the version given.
    pub fn changed_since(&self, version: u64) -> Option<Snapshot> {
        let state = self.state.lock();
        let state = state.as_ref().filter(|state| state.version != version)?;
        Some(Snapshot {
            version: state.version,
            metadata: state.catalog.metadata().clone(),
            by_id: state.by_id.clone(),
        })
    }

    /// Switches every type off for good.
    pub fn close(&self) {
        for declared in
            self.state.lock().take().iter().flat_map(|state| state.by_id.iter().flatten())
        {
            declared.switch.fetch_and(!Switch::ON, Relaxed);
        }
    }
}

fn slot<'a>(
    slots: &'a [OnceLock<Arc<Declared>>],
    ty: &EventType,
) -> Result<&'a OnceLock<Arc<Declared>>, DefError> {
    let refusal = || {
        DefError::new(ty.name(), format!("a process can record at most {SLOTS} generated types"))
    };
    slots.get(ty.slot() as usize).ok_or_else(refusal)
}

impl State {
    fn defs(&self) -> Vec<&EventDef> {
        self.by_id.iter().flatten().map(|declared| &declared.def).collect()
    }

    fn declare(&mut self, def: &EventDef) -> Result<Arc<Declared>, DefError> {
        let id = self.catalog.declare(def)?;
        if let Some(Some(declared)) = self.by_id.get(id as usize) {
            return Ok(declared.clone());
        }
        let declared = Declared::off(def);
        self.by_id.resize(id as usize, None);
        self.by_id.push(Some(declared.clone()));
        self.apply_rules(id, &declared);
        Ok(declared)
    }

    /// Returns whether the metadata changed.
    fn apply_rules(&mut self, id: u64, declared: &Declared) -> bool {
        let settings = self.rules.for_type(&declared.def);
        let old =
            Switch(declared.switch.swap(Switch::new(id, &declared.def, &settings).0, Relaxed));
        declared.period.store(settings.period.map_or(0, nanos), Relaxed);
        let new_scope = settings.scope.filter(|scope| old.id() == 0 || *scope != old.scope());
        new_scope.map(|scope| self.catalog.set_scope(&declared.def.name, scope)).is_some()
    }

    /// Lets the flusher, and a recovery after a crash, know of a change before any event relies on it.
    fn publish(&mut self) {
        self.version += 1;
        if let Some(segment) = &self.segment {
            segment.save_metadata(self.catalog.metadata());
        }
    }
}
