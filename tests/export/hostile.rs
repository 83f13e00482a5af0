//! Small files that would take endless output or memory.

use crate::made::{self, ORIGIN};
use std::io;
use std::time::Duration;
use vmrec::analysis::{Error, Sliding, Why};
use vmrec::events::{ExecutionSample, GcPause};
use vmrec::export::{Format, Options};
use vmrec::read::Reader;
use vmrec::report::events::{self, PrintOptions, Printer};
use vmrec::timeline::{Load, Timeline};
use vmrec::write::{At, ChunkWriter, Class, Method, Stack, StackFrame, Symbol};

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

#[test]
fn functions_that_share_a_long_name_do_not_each_keep_it() {
    let (module, state) = (Class::new(&"m".repeat(2000)), Symbol::new(""));
    let mut reader = recording(|out| {
        (0..50u32).try_for_each(|stack| {
            let method = |at: u32| Method::new(&module, &(stack * 100 + at).to_string());
            let stack = Stack::new((0..100).map(|at| StackFrame::new(&method(at), 1)));
            let sample =
                ExecutionSample { state: &state, weight: Duration::ZERO, stack: Some(&stack) };
            out.write(At::instant(0), &sample)
        })
    });
    let symbols = Timeline::read(&mut reader, &Load::all()).unwrap().symbols;
    let lengths: Vec<_> = symbols.functions().map(|id| symbols[id].module.len()).collect();
    assert_eq!((lengths.len(), lengths[0], lengths[4999]), (5000, 2000, 32));
}

#[test]
fn many_hitches_that_each_copy_a_large_stack_are_refused() {
    let stack = made::stack(&[&*"f".repeat(2000); 16]);
    let pause = GcPause { gc_id: 1, name: "", stack: Some(&stack) };
    let why = |hitches| {
        let at = |hitch: u64| At::span(hitch * 100 * made::MS, 20 * made::MS);
        let mut reader = recording(|out| (0..hitches).try_for_each(|it| out.write(at(it), &pause)));
        Why::of(&Timeline::read(&mut reader, &Load::why()).unwrap(), None, Sliding::default())
    };
    assert_eq!(why(100).unwrap().missed.len(), 100);
    assert_eq!(why(10_000).err(), Some(Error::NamesTooLong));
}
