//! Settings for event types, and the selectors that say which types they are for.

use crate::record::Error;
use crate::schema::{EventDef, Role, Scope};
use crate::text::nearest;
use std::time::Duration;

/// Changes to how events of a type are recorded. What is not set stays as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct EventSettings {
    pub(in crate::record) enabled: Option<bool>,
    pub(in crate::record) threshold: Option<Duration>,
    pub(in crate::record) stack: Option<bool>,
    pub(in crate::record) period: Option<Duration>,
    pub(in crate::record) scope: Option<Scope>,
}

impl EventSettings {
    /// No changes yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Switches the type on or off.
    pub fn enabled(self, enabled: bool) -> Self {
        Self { enabled: Some(enabled), ..self }
    }

    /// Keeps only totals of shorter events. Shorter pauses are merged into bursts.
    pub fn threshold(self, threshold: Duration) -> Self {
        Self { threshold: Some(threshold), ..self }
    }

    /// Whether events keep their stacks.
    pub fn stack(self, stack: bool) -> Self {
        Self { stack: Some(stack), ..self }
    }

    /// How often a periodic event, such as a sample, is wanted.
    pub fn period(self, period: Duration) -> Self {
        Self { period: Some(period), ..self }
    }

    /// Who waits while such an event lasts, where this VM differs from the schema.
    pub fn scope(self, scope: Scope) -> Self {
        Self { scope: Some(scope), ..self }
    }

    fn over(self, earlier: Self) -> Self {
        Self {
            enabled: self.enabled.or(earlier.enabled),
            threshold: self.threshold.or(earlier.threshold),
            stack: self.stack.or(earlier.stack),
            period: self.period.or(earlier.period),
            scope: self.scope.or(earlier.scope),
        }
    }
}

/// The words that select a type.
fn words(def: &EventDef) -> impl Iterator<Item = &str> {
    let kind = def.kind.as_deref().filter(|_| def.role == Some(Role::Pause));
    [Some(def.name()), def.name.rsplit('.').next(), def.role.map(Role::name), kind]
        .into_iter()
        .flatten()
}

pub fn selects(selector: &str, def: &EventDef) -> bool {
    selector == "*" || words(def).any(|word| word.eq_ignore_ascii_case(selector))
}

/// Selectors with their settings. Later ones win, and the user's win over defaults.
#[derive(Clone, Default)]
pub struct Rules {
    defaults: Vec<(String, EventSettings)>,
    chosen: Vec<(String, EventSettings)>,
    timed: Vec<String>,
}

/// Adds a rule, and drops the earlier ones that it overrides, so that toggling costs no memory.
fn add(rules: &mut Vec<(String, EventSettings)>, selector: &str, settings: EventSettings) {
    rules.retain(|(other, earlier)| other != selector || settings.over(*earlier) != settings);
    rules.push((selector.to_owned(), settings));
}

impl Rules {
    pub fn set(&mut self, selector: &str, settings: EventSettings) {
        add(&mut self.chosen, selector, settings);
    }

    pub fn set_default(&mut self, selector: &str, settings: EventSettings) {
        add(&mut self.defaults, selector, settings);
    }

    /// Has [`check`](Self::check) see that a selector names a type with a duration.
    pub fn expect_timed(&mut self, selector: &str) {
        self.timed.push(selector.to_owned());
    }

    pub fn for_type(&self, def: &EventDef) -> EventSettings {
        let rules =
            self.defaults.iter().chain(&self.chosen).filter(|(selector, _)| selects(selector, def));
        rules.fold(EventSettings::new(), |earlier, (_, settings)| settings.over(earlier))
    }

    /// Refuses a selector that is misspelt, and a setting that none of its types can take.
    pub fn check(&self, known: Vec<&EventDef>) -> Result<(), Error> {
        let refuse = |selector, why| Err(Error::Settings(format!("`{selector}`: {why}")));
        for (selector, settings) in self.defaults.iter().chain(&self.chosen) {
            let types = selected(selector, &known)?;
            let refusals: Vec<_> =
                types.iter().filter_map(|def| def.takes_threshold().err()).collect();
            if let Some(why) = refusals
                .first()
                .filter(|_| settings.threshold.is_some() && refusals.len() == types.len())
            {
                return refuse(selector, *why);
            } else if settings.period == Some(Duration::ZERO) {
                return refuse(
                    selector,
                    "a period cannot be zero; use `enabled=off` for no events",
                );
            }
        }
        for selector in &self.timed {
            let types = selected(selector, &known)?;
            if !types.is_empty() && types.iter().all(|def| !def.timed) {
                return refuse(selector, "it has no duration, so it can never take too long");
            }
        }
        Ok(())
    }
}

/// A full name that is not known may be of a type that is declared later, unless it is nearly one
/// that is known, or in a package of built-in events.
fn selected<'a>(selector: &str, known: &[&'a EventDef]) -> Result<Vec<&'a EventDef>, Error> {
    let types: Vec<_> = known.iter().copied().filter(|def| selects(selector, def)).collect();
    if !types.is_empty() {
        return Ok(types);
    }
    let near = nearest(selector, known.iter().flat_map(|def| words(def)));
    let is_near = near.is_some_and(|near| strsim::osa_distance(near, selector) <= 2);
    if selector.split_once('.').is_some_and(|(package, _)| !matches!(package, "jdk" | "vmrec"))
        && !is_near
    {
        return Ok(types);
    }
    let help = near
        .map_or("give a type's full name, or a role such as `frame`".to_owned(), |near| {
            format!("did you mean `{near}`?")
        });
    Err(Error::Settings(format!("unknown event `{selector}`; {help}")))
}
