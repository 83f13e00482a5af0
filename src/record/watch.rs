//! The rules that set off a dump, applied to each flush's events.

use super::Trigger;
use super::settings::selects;
use super::types::{Declared, Snapshot};
use crate::schema::{FieldDef, FieldType, Role, Scope};
use crate::text::Nanos;
use crate::window::{Stretch, worst_paused};
use crate::wire::{string_tag, varint};
use crate::write::encode::nanos;
use std::collections::BTreeMap;

/// An event may be committed this long after it ended, and still meet its neighbours here.
const LATENESS_NS: u64 = 200_000_000;

#[derive(Default)]
pub(super) struct Watch {
    /// Selectors, and the duration that their events must not exceed.
    limits: Vec<(String, u64)>,
    /// Windows, and the paused time that they must not exceed.
    windows: Vec<(u64, u64)>,
    /// The limit of each type by its id, for one version of the types.
    limit_by_id: (u64, Vec<u64>),
    world: Vec<Stretch>,
    by_thread: BTreeMap<u64, Vec<Stretch>>,
    has_new_pauses: bool,
    /// The id and start of the last safepoint that began.
    safepoint: Option<(u64, u64)>,
    last_round: u64,
}

impl Watch {
    pub fn new(triggers: &[Trigger]) -> Self {
        let mut watch = Self::default();
        for trigger in triggers {
            match trigger {
                Trigger::Longer { event, than } => watch.limits.push((event.clone(), nanos(*than))),
                Trigger::Paused { over, window } => {
                    watch.windows.push((nanos(*window), nanos(*over)))
                }
                _ => {}
            }
        }
        watch
    }

    /// The time and the reason, if these records break a rule.
    pub fn see(
        &mut self,
        first: &[u8],
        rest: &[&[u8]],
        types: &Snapshot,
        now: u64,
    ) -> Option<(u64, String)> {
        if self.limits.is_empty() && self.windows.is_empty() {
            return None;
        }
        self.learn(types);
        let mut worst = None;
        for mut part in std::iter::once(first).chain(rest.iter().copied()) {
            while let Some((_, contents)) = varint::take_record(&mut part) {
                worst = worst.max(self.see_event(contents, types));
            }
        }
        let by_window = self.worst_window(now).map(|reason| (now, reason));
        let by_event = worst.and_then(|(duration, start, id)| {
            let (name, limit) = (types.get(id)?.def.name(), self.limit_by_id.1[id as usize]);
            Some((
                start,
                format!("{name} took {}, over {}", Nanos(duration as i64), Nanos(limit as i64)),
            ))
        });
        by_event.or(by_window)
    }

    fn learn(&mut self, types: &Snapshot) {
        if self.limit_by_id.0 != types.version {
            let limit = |declared: &Declared| {
                let rules =
                    self.limits.iter().filter(|(selector, _)| selects(selector, &declared.def));
                rules.map(|(_, limit)| *limit).min()
            };
            let limits = types
                .by_id
                .iter()
                .map(|declared| declared.as_deref().and_then(limit).unwrap_or(u64::MAX));
            self.limit_by_id = (types.version, limits.collect());
        }
    }

    /// The duration, start and type of an event that is over its limit.
    fn see_event(&mut self, mut contents: &[u8], types: &Snapshot) -> Option<(u64, u64, u64)> {
        let id = varint::take(&mut contents)?;
        let declared = types.get(id).filter(|declared| declared.def.timed)?;
        let (start, duration) = (varint::take(&mut contents)?, varint::take(&mut contents)?);
        if !self.windows.is_empty() && matches!(declared.def.role, Some(Role::Pause | Role::Burst))
        {
            self.see_pause(declared, start, start.saturating_add(duration), contents);
        }
        (duration > self.limit_by_id.1[id as usize]).then_some((duration, start, id))
    }

    /// Takes a pause as the timeline does.
    fn see_pause(
        &mut self,
        declared: &Declared,
        mut start: u64,
        end: u64,
        mut rest: &[u8],
    ) -> Option<()> {
        let def = &declared.def;
        let thread = varint::take(&mut rest)?;
        if def.stack {
            varint::take(&mut rest)?;
        }
        let field = |name| field(&def.fields, rest, name);
        let number = |name| varint::take(&mut field(name)?);
        match def.name() {
            "jdk.ExecuteVMOperation" if number("safepoint")? == 0 => return None,
            "jdk.SafepointBegin" => self.safepoint = Some((number("safepointId")?, start)),
            "jdk.SafepointEnd" => {
                let begin =
                    self.safepoint.take().filter(|(id, _)| Some(*id) == number("safepointId"));
                start = begin.map_or(start, |(_, start)| start);
            }
            _ => {}
        }
        let own_scope = field("scope")
            .and_then(|bytes| Scope::from_name(str::from_utf8(bytes.get(2..)?).ok()?));
        let paused =
            if def.role == Some(Role::Burst) { number("pausedTime")? } else { i64::MAX as u64 };
        let stretches = match own_scope.unwrap_or(declared.switch().scope()) {
            Scope::World => &mut self.world,
            Scope::Thread => self.by_thread.entry(thread).or_default(),
            Scope::Concurrent => return None,
        };
        stretches.push(Stretch::burst(start as i64, end as i64, paused as i64));
        self.has_new_pauses = true;
        Some(())
    }

    fn worst_window(&mut self, now: u64) -> Option<String> {
        let windows =
            if std::mem::take(&mut self.has_new_pauses) { &self.windows[..] } else { &[] };
        let reason = windows.iter().find_map(|&(window, limit)| {
            let threads = self.by_thread.values().map(Vec::as_slice).chain([&[][..]]);
            let worst = threads
                .map(|own| worst_paused(self.world.iter().chain(own).copied(), window as i64))
                .max()?;
            let [paused, window, over] = [worst, window as i64, limit as i64].map(Nanos);
            (worst as u64 > limit)
                .then(|| format!("paused for {paused} within {window}, over {over}"))
        });
        // A pause that is still under way and is not too long by itself began within a window.
        let memory =
            self.windows.iter().map(|(window, _)| window.saturating_mul(2)).max().unwrap_or(0);
        let horizon = std::mem::replace(&mut self.last_round, now)
            .saturating_sub(memory.saturating_add(LATENESS_NS));
        let keep = |stretch: &Stretch| reason.is_none() && stretch.end as u64 >= horizon;
        self.world.retain(keep);
        self.by_thread.retain(|_, own| {
            own.retain(keep);
            !own.is_empty()
        });
        reason
    }
}

/// The encoded value of the field with this name.
fn field<'a>(fields: &[FieldDef], mut bytes: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let index = fields.iter().position(|field| field.name == name)?;
    fields[..index].iter().try_for_each(|field| skip(field, &mut bytes))?;
    let from = bytes;
    skip(&fields[index], &mut bytes)?;
    Some(&from[..from.len() - bytes.len()])
}

fn skip(field: &FieldDef, bytes: &mut &[u8]) -> Option<()> {
    use FieldType as T;
    for _ in 0..if field.array { varint::take(bytes)? } else { 1 } {
        let raw_len = match &field.ty {
            T::Bool | T::I8 | T::U8 => 1,
            T::F32 => 4,
            T::F64 => 8,
            T::Struct(def) => {
                def.fields.iter().try_for_each(|field| skip(field, bytes)).and(Some(0))?
            }
            T::String | T::Utf16 | T::Latin1 => match *bytes.split_off_first()? {
                string_tag::NULL | string_tag::EMPTY => 0,
                string_tag::UTF16 => (0..varint::take(bytes)?)
                    .try_fold(0, |_, _| varint::take(bytes).and(Some(0)))?,
                _ => varint::take(bytes)? as usize,
            },
            _ => varint::take(bytes).and(Some(0))?,
        };
        bytes.split_off(..raw_len)?;
    }
    Some(())
}
