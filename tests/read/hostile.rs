//! Files made to exhaust time, memory or the stack.

use crate::made::{Foreign, numbered, utf8, varints};
use vmrec::read::{ErrorKind, Reader, Verdict};
use vmrec::report::events::{Format, PrintError, PrintOptions, Printer, Summary};
use vmrec::timeline::{Load, Timeline};
use vmrec::wire::{ChunkHeader, varint};

fn print(bytes: &[u8], format: Format) -> Result<String, PrintError> {
    let mut options = PrintOptions::default();
    options.format = format;
    let mut printer = Printer::new(Vec::new(), options);
    for chunk in Reader::from_bytes(bytes) {
        printer.print(&chunk.map_err(PrintError::Read)?)?;
    }
    Ok(String::from_utf8(printer.finish().unwrap()).unwrap())
}

fn assert_refused(made: &Foreign) {
    for format in [Format::Text, Format::JsonLines] {
        let result = print(&made.bytes(), format).map(|text| text.len());
        assert!(
            matches!(&result, Err(PrintError::Read(it)) if it.kind == ErrorKind::Limit),
            "{result:?}"
        );
    }
    let chunk = made.chunk();
    let error = chunk.events().next().unwrap().deserialize::<serde_json::Value>().unwrap_err();
    assert_eq!(error.kind, ErrorKind::Limit);
}

/// An event that refers to the first of `length` nodes, each of which refers twice to `next(key)`.
fn graph(length: u64, name: &str, next: impl Fn(u64) -> [u64; 2]) -> Foreign {
    let nodes = (1..=length).map(|key| (key, [utf8(name), varints(&next(key))].concat()));
    Foreign::new(2, &["Node: String name, *Node a, *Node b", "!E: *Node node"])
        .pool("Node", &Vec::from_iter(nodes))
        .event("E", 0, &[1])
}

#[test]
fn a_cycle_is_printed_once() {
    let text = print(&graph(2, "n", |key| [3 - key, 0]).bytes(), Format::JsonLines).unwrap();
    let expected = r#""node":{"name":"n","a":{"name":"n","a":null,"b":null},"b":null}"#;
    assert!(text.contains(expected), "{text}");
}

#[test]
fn long_chains_are_printed_and_endless_ones_refused() {
    let text = print(&graph(420, "n", |key| [key + 1, 0]).bytes(), Format::Text).unwrap();
    assert_eq!(text.matches("name = ").count(), 420);
    assert_refused(&graph(5000, "n", |key| [key + 1, 0]));
    let arrays = Foreign::new(2, &["=List: *List[] rest", "!E: *List list"]);
    assert_refused(&arrays.pool("List", &[(1, vec![1, 1])]).event("E", 0, &[1]));
}

#[test]
fn references_that_double_at_each_step_are_refused() {
    assert_refused(&graph(60, &"n".repeat(4000), |key| [key + 1, key + 1]));
}

#[test]
fn one_long_name_is_not_copied_whole_for_each_key_that_leads_to_it() {
    let types = [
        "java.lang.Thread: String osName, long osThreadId",
        "!jdk.GCPhasePause: long duration @Timespan=TICKS, *Thread eventThread, String name",
    ];
    let made = Foreign::new(2, &types)
        .pool("java.lang.String", &[(1, utf8(&"x".repeat(400_000)))])
        .pool("java.lang.Thread", &[(1, vec![2, 1, 7])])
        .event("jdk.GCPhasePause", 0, &[9, 1, 2, 1]);
    let Timeline { runs, symbols, .. } =
        Timeline::read(&mut Reader::from_bytes(made.bytes()), &Load::all()).unwrap();
    let pause = runs[0].pauses[0];
    assert_eq!([symbols[pause.label].name.len(), symbols[pause.thread].name.len()], [2048; 2]);
}

#[test]
fn types_that_never_end_or_take_no_bytes_are_damage() {
    let types = ["Empty", "Loop: Loop again", "!A: Empty[] many", "!B: Loop loop", "!C: Unknown x"];
    for name in ["A", "B", "C"] {
        let bytes = Foreign::new(2, &types).event(name, 0, &[2, 0, 0]).bytes();
        assert_eq!(Reader::from_bytes(bytes).verify().unwrap().verdict, Verdict::Damaged, "{name}");
    }
    let itself = Foreign::new(2, &["=Me: *Me me", "!E: *Me me"]).pool("Me", &[(1, vec![1])]);
    assert!(itself.event("E", 0, &[1]).chunk().events().next().unwrap().get("me").is_null());
}

#[test]
fn repair_copies_nothing_that_the_reader_calls_damage() {
    let cases: [(&[&str], _); 3] = [
        (&["Empty", "!E: Empty[] none"], "E"),
        (&["vmrec.types.Seal: int x", "!E: Seal seal"], "E"),
        (&["!vmrec.types.Seal: int x"], "vmrec.types.Seal"),
    ];
    for (types, name) in cases {
        // With its metadata last, a chunk that declares seals may lack them.
        let mut made = Foreign::new(2, types).event(name, 0, &[0]);
        let metadata = Foreign::new(2, types).bytes().split_off(ChunkHeader::LEN);
        let (_, body) = varint::take_record(&mut &metadata[..]).unwrap();
        made.header.metadata_offset = made.bytes().len() as u64;
        let (bytes, mut repaired) = (made.record(0, &body[1..]).bytes(), Vec::new());
        vmrec::edit::repair(&mut Reader::from_bytes(bytes), &mut repaired).unwrap();
        let report = Reader::from_bytes(repaired).verify().unwrap();
        assert_eq!(report.verdict, Verdict::Intact, "{types:?}");
    }
}

#[test]
fn a_checkpoint_chain_that_loops_is_reported_and_searched() {
    let mut made = Foreign::new(2, &["=S: String s", "!E: *S s"]).pool("S", &[(1, utf8("found"))]);
    let next = made.bytes().len() as u64;
    // The last checkpoint then points one byte into itself.
    made.header.checkpoint_offset = next + 1;
    let mut reader = Reader::from_bytes(made.pool("S", &[]).event("E", 0, &[1]).bytes());
    let chunk = reader.next().unwrap().unwrap();
    assert_eq!(chunk.events().next().unwrap().get("s").as_str().unwrap(), "found");
    assert_eq!(reader.report().verdict, Verdict::Damaged);
}

#[test]
fn any_byte_may_be_wrong_or_start_the_largest_number() {
    let bytes = graph(3, "né", |key| [key + 1, 1]).bytes();
    for offset in 0..bytes.len() {
        for patch in [&[0][..], &[0x7f], &[0xff; 9], &[0xff, 0xff, 0xff, 0xff, 0x07]] {
            let mut bytes = bytes.clone();
            bytes.iter_mut().skip(offset).zip(patch).for_each(|(byte, new)| *byte = *new);
            let summary = Summary::of(&mut Reader::from_bytes(&*bytes).with_threads(1));
            let lines = print(&bytes, Format::JsonLines).map(|text| {
                text.lines().filter(|line| line.parse::<serde_json::Value>().is_ok()).count() as u64
            });
            assert_eq!(summary.map(|it| it.events).ok(), lines.ok(), "byte {offset}");
        }
    }
}

#[test]
fn many_false_sizes_are_each_skipped_alone() {
    let (count, header) = (20_000, numbered(2, 0..0).header);
    let headers = (0..count).flat_map(|index| {
        let size = (count - index) * ChunkHeader::LEN as u64;
        ChunkHeader { size, ..header }.to_bytes()
    });
    let bytes: Vec<u8> = headers.chain(numbered(2, 0..3).bytes()).collect();
    let (numbers, report) = crate::made::numbers(Reader::from_bytes(bytes));
    assert_eq!((numbers, report.verdict), (vec![0, 1, 2], Verdict::Damaged));
    assert!(report.unlisted > 0);
}

#[test]
fn only_pool_entries_that_are_slow_to_read_have_a_limit_on_their_uses() {
    const USES: usize = 2000;
    let uses_that_read = |ty: &str, entry: Vec<u8>| {
        let types = [ty, "!E: *Big big"];
        let chunk = Foreign::new(2, &types).pool("Big", &[(1, entry)]);
        let chunk = (0..USES).fold(chunk, |chunk, _| chunk.event("E", 0, &[1]));
        let mut reader = Reader::from_bytes(chunk.bytes());
        let chunk = reader.next().unwrap().unwrap();
        let read = chunk.events().filter(|event| !event.get("big").is_null()).count();
        assert_eq!(reader.report().findings.is_empty(), read == USES);
        read
    };
    let counted = |head: &[u64]| [varints(head), vec![b'x'; 100_000]].concat();
    let then_int = |bytes: Vec<u8>| [bytes, vec![7]].concat();
    assert_eq!(uses_that_read("Big: String text, int n", then_int(counted(&[3, 100_000]))), USES);
    assert_eq!(uses_that_read("Big: int n, int[] all", counted(&[7, 100_000])), USES);
    for (ty, entry) in [
        ("Big: String text, int n", then_int(counted(&[4, 100_000]))),
        ("=Big: String text", counted(&[5, 100_000])),
        ("Big: int[] all, int n", then_int(counted(&[100_000]))),
    ] {
        // The chunk is a little larger than the entry.
        assert!((512..600).contains(&uses_that_read(ty, entry)), "{ty}");
    }
}
