//! Settings as text: `file=run.jfr,dump-on=frame>16ms|panic,gc#threshold=50us`.

use super::{EventSettings, Settings, Trigger};
use crate::record::Error;
use crate::schema::Scope;
use crate::text::{choose, parse_duration, parse_size};
use std::env::{self, VarError};
use std::str::FromStr;
use std::time::{Duration, Instant};

type Apply<T> = fn(T, &str) -> Result<T, String>;
type Change = fn(Settings) -> Settings;

const SETTINGS: &[(&str, Apply<Settings>)] = &[
    ("file", |settings, path| Ok(settings.file(path))),
    ("repository", |settings, path| Ok(settings.repository(path))),
    ("keep", |settings, count| Ok(settings.keep(parse_count(count)?))),
    ("maxage", |settings, age| Ok(settings.max_age(parse_duration(age)?))),
    ("maxsize", |settings, size| Ok(settings.max_size(parse_size(size)?))),
    ("chunk-size", |settings, size| Ok(settings.chunk_size(parse_size(size)?))),
    ("ring-size", |settings, size| {
        Ok(settings.ring_size(parse_size(size)?.try_into().unwrap_or(usize::MAX)))
    }),
    ("flush-interval", |settings, time| Ok(settings.flush_interval(parse_duration(time)?))),
    ("when-full", |settings, word| {
        Ok(settings.wait_when_full(choose(word, &[("drop", false), ("wait", true)])?))
    }),
    ("shared-memory", |settings, word| Ok(settings.shared_memory(parse_switch(word)?))),
    ("timeout", |settings, time| Ok(settings.timeout(parse_duration(time)?))),
    ("clock", |settings, word| {
        let origin = Instant::now();
        let monotonic = choose(word, &[("cycles", false), ("monotonic", true)])?;
        Ok(if monotonic {
            settings.clock(move || origin.elapsed())
        } else {
            Settings { clock: None, ..settings }
        })
    }),
    ("dump-on", |settings, triggers| {
        triggers
            .split('|')
            .try_fold(settings, |settings, trigger| Ok(settings.dump_on(parse_trigger(trigger)?)))
    }),
    ("dump-to", |settings, path| Ok(settings.dump_to(path))),
    ("dump-after", |settings, time| Ok(settings.dump_after(parse_duration(time)?))),
    ("dump-interval", |settings, time| Ok(settings.dump_interval(parse_duration(time)?))),
    ("max-dumps", |settings, count| Ok(settings.max_dumps(parse_count(count)?))),
];

const EVENT_SETTINGS: &[(&str, Apply<EventSettings>)] = &[
    ("enabled", |settings, word| Ok(settings.enabled(parse_switch(word)?))),
    ("threshold", |settings, time| Ok(settings.threshold(parse_duration(time)?))),
    ("stack", |settings, word| Ok(settings.stack(parse_switch(word)?))),
    ("period", |settings, time| Ok(settings.period(parse_duration(time)?))),
    ("scope", |settings, word| {
        let scopes: Vec<_> = Scope::ALL.iter().map(|scope| (scope.name(), *scope)).collect();
        Ok(settings.scope(choose(word, &scopes)?))
    }),
];

/// The settings that take no value.
const WORDS: &[(&str, Change)] = &[
    ("on", |settings| settings),
    ("off", |settings| Settings { on: false, ..settings }),
    ("memory", Settings::memory),
];

impl Settings {
    /// Applies the variable `VMREC`, if it is set, over these settings.
    pub fn env(self) -> Result<Self, Error> {
        let refuse = |why: &dyn std::fmt::Display| Error::Settings(format!("VMREC: {why}"));
        match env::var("VMREC") {
            Ok(text) => self.apply(&text).map_err(|error| refuse(&error)),
            Err(VarError::NotPresent) => Ok(self),
            Err(VarError::NotUnicode(_)) => Err(refuse(&"it is not valid Unicode")),
        }
    }

    /// Applies text in the form of `VMREC` over these settings. Any setting switches the recorder
    /// on, unless `off` is among them.
    pub fn apply(mut self, text: &str) -> Result<Self, Error> {
        let items = || {
            text.trim_start_matches('\u{feff}')
                .split([',', '\n'])
                .map(str::trim)
                .filter(|item| !item.is_empty())
        };
        self.on |= items().next().is_some();
        items().try_fold(self, |settings, item| {
            apply_item(settings, item).map_err(|why| Error::Settings(format!("`{item}`: {why}")))
        })
    }
}

fn apply_item(settings: Settings, item: &str) -> Result<Settings, String> {
    let Some((key, value)) = item.split_once('=').map(|(key, value)| (key.trim(), value.trim()))
    else {
        let takes_value = SETTINGS.iter().any(|(key, _)| key.eq_ignore_ascii_case(item));
        return match item {
            _ if takes_value => Err(format!("it needs a value, as in `{item}=...`")),
            _ if item.ends_with(".jfr") => Err(format!("did you mean `file={item}`?")),
            "0" | "1" => Err("write `on` or `off`".to_owned()),
            _ if item.starts_with(|c: char| c.is_ascii_digit()) => {
                Err("a comma parts two settings, so write decimals with a point".to_owned())
            }
            _ => Ok(choose(item, WORDS)?(settings)),
        };
    };
    if value.is_empty() {
        Err("the value is missing".to_owned())
    } else if value.split([';', ' ']).skip(1).any(is_setting) {
        Err("part two settings with a comma".to_owned())
    } else if let Some((selector, key)) = key.split_once('#') {
        Ok(settings.event(
            selector.trim(),
            choose(key.trim(), EVENT_SETTINGS)?(EventSettings::new(), value)?,
        ))
    } else if let Some(name) = key.strip_prefix("label.") {
        Ok(settings.label(name, value))
    } else {
        choose(key, SETTINGS)?(settings, value)
    }
}

fn is_setting(text: &str) -> bool {
    let is_key =
        |key: &str| key.contains('#') || key.starts_with("label.") || choose(key, SETTINGS).is_ok();
    text.split_once('=').is_some_and(|(key, _)| is_key(key))
}

fn parse_switch(word: &str) -> Result<bool, String> {
    choose(word, &[("on", true), ("off", false), ("true", true), ("false", false)])
}

fn parse_count(text: &str) -> Result<usize, String> {
    text.parse().map_err(|_| format!("`{text}` is not a whole number"))
}

fn parse_trigger(text: &str) -> Result<Trigger, String> {
    match text.split_once('>').map(|(event, limit)| (event.trim(), limit)) {
        Some((event, limits)) if event.eq_ignore_ascii_case("paused") => {
            let (over, window) = limits
                .split_once('/')
                .map_or((limits, None), |(over, window)| (over, Some(window)));
            let window = window.map_or(Ok(Duration::from_millis(30)), parse_duration)?;
            Ok(Trigger::Paused { over: parse_duration(over)?, window })
        }
        Some((event, limit)) => {
            Ok(Trigger::Longer { event: event.to_owned(), than: parse_duration(limit)? })
        }
        None if text.trim().to_ascii_uppercase().starts_with("SIG") => {
            Ok(Trigger::Signal(text.trim().to_owned()))
        }
        None => choose(text.trim(), &[("panic", &Trigger::Panic), ("exit", &Trigger::Exit)])
            .cloned()
            .map_err(|why| {
                format!(
                    "{why} Other triggers look like `frame>16ms`, `paused>10ms/30ms` and `SIGUSR1`"
                )
            }),
    }
}

impl FromStr for Trigger {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        parse_trigger(text).map_err(Error::Settings)
    }
}
