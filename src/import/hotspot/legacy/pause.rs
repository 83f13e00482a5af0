//! What the words in and after a pause's record say about it.

use crate::import::hotspot::fields;
use crate::import::hotspot::log::Log;
use crate::import::hotspot::record::{Part, Pause};
use crate::import::names::{Name, Names};

pub(super) const CMS: &str = "ConcurrentMarkSweep";

pub(super) fn name_cms_pause(pause: &mut Pause, part: Part) {
    let name = if part == Part::CycleStart { "Pause Initial Mark" } else { "Pause Remark" };
    (pause.part, pause.collector, pause.name) = (part, CMS, Name::Fixed(name));
}

/// The pause whose `[GC` or `[Full GC` is followed by `rest`, and what follows its title.
pub(super) fn from_title<'a>(
    mut rest: &'a [u8],
    id: Option<u32>,
    part: Part,
    is_nested: bool,
    names: &mut Names,
) -> (Box<Pause>, &'a [u8]) {
    let name = Name::Fixed(if part == Part::Full { "Pause Full" } else { "Pause Young" });
    let mut pause = Box::new(Pause { id, part, name, ..Pause::default() });
    if let Some(after) = rest.strip_prefix(b" pause") {
        (pause.collector, rest) = ("G1New", after);
    } else if rest.starts_with(b" remark") || rest.starts_with(b" cleanup") {
        let name = Name::Fixed(if rest[1] == b'r' { "Pause Remark" } else { "Pause Cleanup" });
        (pause.part, pause.collector, pause.name) = (Part::Cycle, "G1Old", name);
    }
    while let Some((word, after)) = fields::parenthesised(rest) {
        match word {
            b"CMS Initial Mark" => name_cms_pause(&mut pause, Part::CycleStart),
            b"CMS Final Remark" if !is_nested => {
                name_cms_pause(&mut pause, Part::Cycle);
            }
            _ if qualify(&mut pause, word) => {}
            _ => pause.cause = names.get(word),
        }
        rest = after;
    }
    if rest.trim_ascii_start().starts_with(b"--") {
        pause.failures.evacuation = pause.collector == "G1New";
        pause.failures.promotion = !pause.failures.evacuation;
    }
    (pause, rest)
}

/// Applies a remark in parentheses to its pause. Returns false for any other text, such as a cause.
pub(super) fn qualify(pause: &mut Pause, word: &[u8]) -> bool {
    match word {
        b"young" | b"concurrent mode interrupted" => {}
        b"mixed" | b"partial" => pause.name = Name::Fixed("Pause Mixed"),
        b"initial-mark" => pause.name = Name::Fixed("Pause Initial Mark"),
        b"promotion failed" => pause.failures.promotion = true,
        b"concurrent mode failure" => pause.failures.concurrent_mode = true,
        b"to-space exhausted" | b"to-space overflow" => pause.failures.evacuation = true,
        _ => return false,
    }
    true
}

/// G1 prints the sizes on a line after the pause: `[Eden: ...]`, or `[ 12M->9M(16M)]` in JDK 6.
pub(super) fn g1_heap(text: &[u8], log: &mut Log<'_>) {
    let Some(pause) = log.last_pause() else { return };
    if let Some((young, heap)) = text.strip_prefix(b"Eden:").and_then(fields::g1_sizes) {
        pause.heap = Some(heap);
        match pause.part {
            // A mixed collection also frees old regions, which hides what it promoted.
            Part::Young if &*pause.name == "Pause Mixed" => {}
            Part::Young => pause.promoted = Some(fields::promoted(young, heap)),
            Part::Full => pause.collector = "G1Full",
            Part::CycleStart | Part::Cycle => {}
        }
    } else if pause.collector == "G1New" && pause.heap.is_none() {
        pause.heap = fields::first_change(text).map(|(heap, _)| heap);
    }
}
