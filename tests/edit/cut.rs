//! What a cut keeps, and that the rest leaves no trace.

use crate::made::{
    Foreign, MS, ORIGIN, cut, game, holds, intact, repair, save, with_damaged_flush,
};
use crate::support::{json, vmrec};
use vmrec::edit::Cut;
use vmrec::events::{GcPause, HostCall};
use vmrec::read::{Reader, TimeBound, TimeRange};
use vmrec::schema::{EventDef, FieldDef, FieldType};
use vmrec::write::raw::Start;
use vmrec::write::{At, ChunkWriter, Thread, Value};

const SECRETS: [&str; 4] = ["vault-password", "vault-thread", "VaultClass", "vault_method"];

pub fn between(from_ms: u64, to_ms: u64) -> Cut {
    let bound = |ms| Some(TimeBound::Offset((ms * MS) as i64));
    cut_with(|it| it.time = TimeRange { from: bound(from_ms), to: bound(to_ms) })
}

fn cut_with(change: impl FnOnce(&mut Cut)) -> Cut {
    let mut cut = Cut::default();
    change(&mut cut);
    cut
}

#[test]
fn by_time_keeps_the_events_that_touch_the_range_and_their_run() {
    let input = game(ORIGIN);
    let (output, edited) = cut(&input, &between(251, 404));
    // From the pause of step 25, which began before the range, to that of step 40.
    assert_eq!(intact(&output), intact(&input)[50..=80]);
    assert_eq!((edited.events, edited.removed, edited.chunks), (31, 149, 2));
    let chunks: Vec<_> = Reader::from_bytes(output).map(Result::unwrap).collect();
    let covered = (chunks[0].start_ns() - ORIGIN, chunks[1].end_ns() - ORIGIN);
    assert_eq!(covered, (251_000_000, 404_000_000));
}

#[test]
fn by_time_finds_an_event_that_began_before_its_chunk() {
    let mut writer = ChunkWriter::new(Vec::new(), ORIGIN);
    writer.extend_to(500 * MS);
    writer.rotate().unwrap();
    let pause = GcPause { gc_id: 1, name: "long", stack: None };
    writer.write(At::span(100 * MS, 600 * MS), &pause).unwrap();
    let input = writer.finish().unwrap().into_inner();
    assert_eq!(intact(&cut(&input, &between(200, 300)).0), intact(&input));
}

#[test]
fn what_only_removed_events_used_is_nowhere_in_the_bytes() {
    let input = game(ORIGIN);
    assert!(SECRETS.iter().all(|secret| holds(&input, secret)));
    let pauses: Vec<_> = intact(&input).into_iter().step_by(2).collect();
    for selection in [
        cut_with(|it| it.remove.events.push("HostCall".into())),
        cut_with(|it| it.remove.threads.push("vault-*".into())),
        cut_with(|it| it.remove.threads.push("700012".into())),
        cut_with(|it| it.keep.events.push("jdk.GCPhase*".into())),
        cut_with(|it| it.keep.threads.push("main".into())),
        cut_with(|it| it.keep.categories.push("GC".into())),
    ] {
        let (output, _) = cut(&input, &selection);
        assert_eq!(intact(&output), pauses, "{selection:?}");
        assert!(!SECRETS.iter().any(|secret| holds(&output, secret)), "{selection:?}");
    }
}

#[test]
fn unused_entries_and_spare_bytes_go_too() {
    let mut producer = Foreign::new("a.Event", Start::nanos_since(ORIGIN));
    producer.name(1, "used").name(2, "orphan").record(b"\x14\x01\x01\x01\x01spare");
    let input = producer.finish();
    let (output, _) = cut(&input, &Cut::default());
    assert_eq!(intact(&output), intact(&input));
    assert!(holds(&output, "used") && !holds(&output, "orphan") && !holds(&output, "spare"));
}

#[test]
fn a_removed_thread_is_not_named_by_the_events_of_others() {
    let mut writer = ChunkWriter::new(Vec::new(), ORIGIN);
    writer
        .declare(&EventDef::new("a.Wake").field(FieldDef::new("woken", FieldType::Thread)))
        .unwrap();
    let (main, vault) = (Thread::new("main", 1), Thread::new("vault-thread", 2));
    writer
        .write_values("a.Wake", At::instant(1).on(&main), None, &[Value::Thread(&vault)])
        .unwrap();
    let input = writer.finish().unwrap().into_inner();
    let (output, edited) =
        cut(&input, &cut_with(|it| it.remove.threads.push("vault-thread".into())));
    assert_eq!((edited.events, holds(&output, "vault-thread")), (1, false));
}

#[test]
fn a_thread_is_removed_even_where_damage_took_its_name() {
    let mut writer = ChunkWriter::new(Vec::new(), ORIGIN);
    let vault = Thread::new("vault-thread", 2);
    for time in 0..3 {
        let call = HostCall { name: "vault-password", cpu_time: None, stack: None };
        writer.flush().unwrap();
        writer.write(At::span(time, 1).on(&vault), &call).unwrap();
    }
    let input = with_damaged_flush(&writer.finish().unwrap().into_inner(), 1);
    let (output, _) = cut(&input, &cut_with(|it| it.remove.threads.push("vault*".into())));
    assert!(!holds(&output, "vault-password"));
}

#[test]
fn a_gap_survives_a_cut_that_it_reaches_into() {
    let (repaired, _) = repair(&with_damaged_flush(&game(ORIGIN), 4));
    let gaps = |selection| {
        intact(&cut(&repaired, &selection).0).iter().filter(|it| it.ty == "jdk.DataLoss").count()
    };
    let mut of_main = between(420, 430);
    of_main.keep.threads.push("main".into());
    assert_eq!(gaps(of_main), 1);
    assert_eq!(gaps(cut_with(|it| it.keep.events.push("GCPhasePause".into()))), 1);
    assert_eq!(gaps(between(0, 100)), 0);
}

#[test]
fn a_misspelt_removal_or_an_empty_range_writes_nothing() {
    let directory = tempfile::tempdir().unwrap();
    let (input, output) = (save(&directory, "in.jfr", &game(ORIGIN)), directory.path().join("out"));
    for (arguments, message) in [
        (&["--exclude-events", "HostCal"][..], "did you mean `HostCall`?"),
        (&["--events", "HostCal"], "did you mean `HostCall`?"),
        (&["--thread", "mian"], "no thread matches `mian`"),
        (&["--exclude-threads", "vault"], "no thread matches `vault`"),
        (&["--from", "5s"], "it lasts 896 ms"),
        (&["--from", "5s", "--split"], "it lasts 896 ms"),
    ] {
        let failed = vmrec().arg("cut").arg(&input).args(arguments).arg("-o").arg(&output).assert();
        let told = String::from_utf8(failed.code(2).get_output().stderr.clone()).unwrap();
        assert!(told.contains(message), "{told}");
        assert_eq!(directory.path().read_dir().unwrap().count(), 1);
    }
}

#[test]
fn split_parts_stand_alone_and_read_together_as_the_whole() {
    let directory = tempfile::tempdir().unwrap();
    let bytes = game(ORIGIN);
    let (input, parts) = (save(&directory, "in.jfr", &bytes), directory.path().join("parts"));
    vmrec().arg("cut").arg(&input).arg("--split").arg("-o").arg(&parts).assert().success();
    let part = |number| std::fs::read(parts.join(format!("chunk-00000{number}.jfr"))).unwrap();
    assert_eq!([1, 2, 3].map(|number| intact(&part(number))).concat(), intact(&bytes));
    assert_eq!(intact(&[1, 2, 3].map(part).concat()), intact(&bytes));
    assert_eq!(json(vmrec().args(["pauses", "--json"]).arg(&parts))["count"], 90);
    vmrec().arg("cut").arg(&input).arg("--split").arg("-o").arg(&parts).assert().code(2);
}

#[test]
fn each_list_of_exclusions_removes_by_itself() {
    let cut = ["cut", "-", "-o", "-", "--exclude-events=HostCall", "--exclude-categories=GC"];
    let done = vmrec().args(cut).write_stdin(game(ORIGIN)).assert().success();
    let output = &done.get_output().stdout;
    assert_eq!((intact(output).len(), holds(output, "vault-password")), (0, false));
}
