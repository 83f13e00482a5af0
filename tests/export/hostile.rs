//! Small files that would make an endless output.

use crate::made::{self, ORIGIN};
use std::io;
use std::time::Duration;
use vmrec::events::{ExecutionSample, GcPause};
use vmrec::export::{Format, Options};
use vmrec::read::Reader;
use vmrec::report::events::{self, PrintOptions, Printer};
use vmrec::write::{At, ChunkWriter, Symbol};

fn recording(fill: impl FnOnce(&mut made::Writer) -> io::Result<()>) -> Reader {
    let mut writer = ChunkWriter::new(Vec::new(), ORIGIN);
    fill(&mut writer).unwrap();
    Reader::from_bytes(writer.finish().unwrap().into_inner())
}

#[test]
fn many_events_that_each_print_a_large_stack_are_refused() {
    let (stack, state) = (made::stack(&[&*"f".repeat(30_000); 5]), Symbol::new(""));
    let sample = ExecutionSample { state: &state, weight: Duration::ZERO, stack: Some(&stack) };
    let print = |events| {
        let mut reader =
            recording(|out| (0..events).try_for_each(|_| out.write(At::instant(0), &sample)));
        let mut options = PrintOptions::default();
        options.format = events::Format::JsonLines;
        let mut printer = Printer::new(io::sink(), options);
        reader.try_for_each(|chunk| printer.print(&chunk.unwrap()))
    };
    print(100).unwrap();
    let error = print(20_000).unwrap_err().to_string();
    assert!(error.contains("past 5000 times the size of the input"), "{error}");
}

#[test]
fn many_rows_that_each_repeat_a_large_label_are_refused() {
    let export = |rows| {
        let mut reader = recording(|out| {
            out.label("large", &"\"".repeat(60_000));
            let pause = GcPause { gc_id: 1, name: "", stack: None };
            (0..rows).try_for_each(|_| out.write(At::span(0, 1), &pause))
        });
        vmrec::export::write(&mut reader, &Options::new(Format::Csv), io::sink())
    };
    assert_eq!(export(100).unwrap().written.records, 100);
    let error = export(10_000).unwrap_err().to_string();
    assert!(error.contains("past 5000 times the size of the input"), "{error}");
}
