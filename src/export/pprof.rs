//! pprof's gzipped `profile.proto`, with the weights of `vmrec tree` and with lines and threads.
//!
//! Protobuf messages that follow one another are merged, so samples are written in batches and the
//! tables that they refer to come last.

use super::Error;
use crate::analysis::{Caveats, TreeOptions, Unit, Weight, leaf_name, weigh};
use crate::timeline::{FunctionId, LabelId, StackId, Symbols, Timeline};
use flate2::{Compression, write::GzEncoder};
use foldhash::HashMap;
use prost::Message;
use std::io::Write;

const SAMPLES_IN_BATCH: usize = 1024;
const MAPPING: u64 = 1;

/// Returns the number of samples.
pub(super) fn write(
    timeline: &Timeline,
    options: &TreeOptions,
    out: impl Write,
) -> Result<(u64, Caveats), Error> {
    let (unit, weights) = weigh(timeline, options)?;
    let weights = merged(weights);
    let mut tables = Tables::new(&timeline.symbols);
    let mut out = GzEncoder::new(out, Compression::new(2));
    for batch in weights.chunks(SAMPLES_IN_BATCH) {
        let sample = batch.iter().map(|weight| tables.sample(weight)).collect();
        out.write_all(&Profile { sample, ..Profile::default() }.encode_to_vec())?;
    }
    out.write_all(&tables.finish(timeline, unit).encode_to_vec())?;
    out.finish()?;
    Ok((weights.len() as u64, Caveats::of(timeline, unit.roles())))
}

/// One weight for each stack, leaf and thread.
fn merged(mut weights: Vec<Weight>) -> Vec<Weight> {
    let key = |weight: &Weight| (weight.stack, weight.leaf, weight.thread);
    weights.retain(|weight| weight.amount > 0);
    weights.sort_unstable_by_key(key);
    weights.dedup_by(|next, kept| {
        let same = key(next) == key(kept);
        if same {
            kept.amount = kept.amount.saturating_add(next.amount);
        }
        same
    });
    weights
}

/// What a pprof function stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Code {
    Function(FunctionId),
    /// A pause or a host call.
    Leaf(LabelId),
    NoStack,
}

struct Tables<'a> {
    symbols: &'a Symbols,
    profile: Profile,
    strings: HashMap<String, i64>,
    functions: HashMap<Code, u64>,
    locations: HashMap<(Code, u32), u64>,
    /// The location of each stack's innermost call, or zero until it is needed.
    innermost: Vec<u32>,
}

impl<'a> Tables<'a> {
    fn new(symbols: &'a Symbols) -> Self {
        let (profile, strings, functions, locations) = Default::default();
        let innermost = vec![0; symbols.stacks().len()];
        let mut tables = Self { symbols, profile, strings, functions, locations, innermost };
        tables.string("");
        tables
    }

    fn sample(&mut self, weight: &Weight) -> Sample {
        let symbols = self.symbols;
        let mut location_id = Vec::with_capacity(64);
        match weight.leaf {
            Some(leaf) => location_id.push(self.location(Code::Leaf(leaf), 0)),
            None if weight.stack == StackId::EMPTY => {
                location_id.push(self.location(Code::NoStack, 0))
            }
            None => {}
        }
        let mut stack = weight.stack;
        while stack != StackId::EMPTY {
            let call = symbols[stack];
            if self.innermost[stack.index()] == 0 {
                self.innermost[stack.index()] =
                    self.location(Code::Function(call.function), call.line) as u32;
            }
            location_id.push(self.innermost[stack.index()].into());
            stack = call.caller;
        }
        let thread =
            Label { key: self.string("thread"), str: self.string(&symbols[weight.thread].name) };
        Sample { location_id, value: vec![weight.amount], label: vec![thread] }
    }

    fn location(&mut self, code: Code, line: u32) -> u64 {
        if let Some(&id) = self.locations.get(&(code, line)) {
            return id;
        }
        let id = self.locations.len() as u64 + 1;
        self.locations.insert((code, line), id);
        let line = vec![Line { function_id: self.function(code), line: line.into() }];
        self.profile.location.push(Location { id, mapping_id: MAPPING, line });
        id
    }

    fn function(&mut self, code: Code) -> u64 {
        if let Some(&id) = self.functions.get(&code) {
            return id;
        }
        let symbols = self.symbols;
        let (name, file) = match code {
            Code::Function(id) => (symbols[id].full_name(), symbols[id].module.as_str()),
            Code::Leaf(label) => (leaf_name(symbols, label), ""),
            Code::NoStack => ("(no stack)".into(), ""),
        };
        let id = self.functions.len() as u64 + 1;
        self.functions.insert(code, id);
        // With no system name, pprof does not take the name for C++ and cut off its parentheses.
        let function = Function { id, name: self.string(&name), filename: self.string(file) };
        self.profile.function.push(function);
        id
    }

    fn string(&mut self, text: &str) -> i64 {
        self.strings.get(text).copied().unwrap_or_else(|| {
            let index = self.strings.len() as i64;
            self.strings.insert(text.into(), index);
            self.profile.string_table.push(text.into());
            index
        })
    }

    fn finish(mut self, timeline: &Timeline, unit: Unit) -> Profile {
        let runs = &timeline.runs;
        let mut value_type =
            |(ty, unit)| ValueType { r#type: self.string(ty), unit: self.string(unit) };
        let sample_type = vec![value_type(match unit {
            Unit::Ns => ("time", "nanoseconds"),
            Unit::Samples => ("samples", "count"),
            Unit::Bytes => ("alloc_space", "bytes"),
        })];
        let period =
            runs.iter().find_map(|run| run.sample_period).filter(|_| unit == Unit::Samples);
        let period_type = period.map(|_| value_type(("cpu", "nanoseconds")));
        let labels = runs.iter().flat_map(|run| &run.labels);
        let mut comment: Vec<_> =
            labels.map(|(name, value)| self.string(&format!("{name}={value}"))).collect();
        comment.sort_unstable();
        comment.dedup();
        // Without this, pprof looks for a binary to take the names from.
        let mapping = Mapping {
            id: MAPPING,
            has_functions: true,
            has_filenames: true,
            has_line_numbers: true,
        };
        Profile {
            sample_type,
            mapping: vec![mapping],
            time_nanos: runs.iter().map(|run| run.start_unix_ns).min().unwrap_or(0),
            duration_nanos: runs.iter().map(|run| run.duration).fold(0, i64::saturating_add),
            period_type,
            period: period.unwrap_or(0),
            comment,
            ..self.profile
        }
    }
}

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "1")]
    sample_type: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    sample: Vec<Sample>,
    #[prost(message, repeated, tag = "3")]
    mapping: Vec<Mapping>,
    #[prost(message, repeated, tag = "4")]
    location: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    function: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    string_table: Vec<String>,
    #[prost(int64, tag = "9")]
    time_nanos: i64,
    #[prost(int64, tag = "10")]
    duration_nanos: i64,
    #[prost(message, optional, tag = "11")]
    period_type: Option<ValueType>,
    #[prost(int64, tag = "12")]
    period: i64,
    #[prost(int64, repeated, tag = "13")]
    comment: Vec<i64>,
}

#[derive(Message)]
struct ValueType {
    #[prost(int64, tag = "1")]
    r#type: i64,
    #[prost(int64, tag = "2")]
    unit: i64,
}

#[derive(Message)]
struct Sample {
    /// Innermost first.
    #[prost(uint64, repeated, tag = "1")]
    location_id: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    value: Vec<i64>,
    #[prost(message, repeated, tag = "3")]
    label: Vec<Label>,
}

#[derive(Message)]
struct Label {
    #[prost(int64, tag = "1")]
    key: i64,
    #[prost(int64, tag = "2")]
    str: i64,
}

#[derive(Message)]
struct Mapping {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(bool, tag = "7")]
    has_functions: bool,
    #[prost(bool, tag = "8")]
    has_filenames: bool,
    #[prost(bool, tag = "9")]
    has_line_numbers: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    mapping_id: u64,
    #[prost(message, repeated, tag = "4")]
    line: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function_id: u64,
    #[prost(int64, tag = "2")]
    line: i64,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(int64, tag = "2")]
    name: i64,
    #[prost(int64, tag = "4")]
    filename: i64,
}
