//! What the tables hold, read as CSV.

use crate::made::{self, FRAMES, MS, ORIGIN};
use crate::support::{self, corpus, stdout};
use crate::{Row, cells, export, parse_csv, read_csv};
use std::collections::BTreeSet;
use std::path::Path;
use vmrec::events::{DataLoss, GcPause};
use vmrec::schema::{EventDef, FieldDef, FieldType, Role};
use vmrec::write::{At, Thread};

fn table(directory: &Path, input: &str, name: &str) -> Vec<Row> {
    parse_csv(&stdout(&mut export(directory, &format!("{input} --to csv --table {name} -o -"))))
}

#[test]
fn every_table_holds_what_was_recorded() {
    let directory = made::directory(made::game);
    export(directory.path(), "run.jfr --to csv -o out").assert().success().stderr("");
    let read = |table: &str| read_csv(directory.path().join(format!("out/{table}/run.csv")));

    let [recording] = &read("recordings")[..] else { panic!("one run") };
    assert_eq!(
        cells(recording, "source labels duration_ns complete"),
        r#"run.jfr {"build":"1.2"} 818000000 true"#
    );
    let spans = read("spans");
    assert_eq!(spans.len() as u64, 3 * FRAMES);
    let first: Vec<_> =
        spans[..3].iter().map(|row| cells(row, "role kind name duration_ns function")).collect();
    let expected = [
        "host-call host load 5000000 spawn (game.lua)",
        "pause gc mark 3000000 spawn (game.lua)",
        "phase gc roots 1000000 ",
    ];
    assert_eq!(first, expected);
    assert_eq!(
        cells(&spans[0], "start_time start_unix_ns thread"),
        "2027-01-15T08:00:00.020000Z 1800000000020000000 main"
    );

    let frames = read("frames");
    let late: Vec<_> =
        frames.iter().filter(|row| row["late"] == "true").map(|row| &row["number"]).collect();
    assert_eq!(late, ["10", "20", "30", "40"]);
    assert_eq!(frames.len() as u64, FRAMES);

    let (stacks, samples) = (read("stacks"), read("events/jdk.ExecutionSample"));
    assert_eq!((stacks.len(), samples.len() as u64), (2, FRAMES));
    for sample in &samples {
        assert_eq!(cells(sample, "thread function weight_ns"), "main think (game.lua) 4000000");
        let stack = stacks.iter().find(|stack| stack["stack"] == sample["stack"]).unwrap();
        assert_eq!(stack["frames"], "update (game.lua:20);think (game.lua:10)");
    }
    for row in [spans, frames, stacks, samples, read("pauses")].iter().flatten() {
        assert_eq!(
            cells(row, "recording source labels"),
            cells(recording, "recording source labels")
        );
    }
}

#[test]
fn each_kind_of_field_has_its_column() {
    let directory = made::directory(made::mixed);
    let text = stdout(&mut export(directory.path(), "run.jfr --to csv --table Mixed -o -"));
    let lines: Vec<_> = text.lines().map(|line| line.split_once(',').unwrap().1).collect();
    let header = "source,labels,start_time,start_unix_ns,duration_ns,thread,flag,below,huge,absent,\
        ratio,wait_ns,due,at_x,at_y,list,Source_2,thread_2";
    let row = "run.jfr,{},2027-01-15T08:00:00.000001Z,1800000000000001234,5,main,true,-5,\
        18446744073709551615,,0.25,3000,1970-01-01T00:00:01.500000Z,1,0.5,\"[1,2]\",größe,other";
    assert_eq!(lines, [header, row]);
}

#[test]
fn no_name_becomes_a_formula() {
    let names = [
        "=1+1",
        "+1",
        "-1+1",
        "@SUM(A1)",
        " =1",
        "\t=1",
        "a;=1",
        "\r\n=1",
        "</script><img onerror=x>\",=",
    ];
    let directory = tempfile::tempdir().unwrap();
    made::record(&directory.path().join("=1+1.jfr"), |out| {
        out.label("=key", "=value");
        names.iter().zip(1..).try_for_each(|(name, number)| {
            let (thread, stack) = (Thread::new(name, number), made::stack(&[name, name]));
            out.write(
                At::span(number * MS, 1).on(&thread),
                &GcPause { gc_id: 1, name, stack: Some(&stack) },
            )
        })
    });
    export(directory.path(), "=1+1.jfr --to csv -o out").assert().success();
    for table in ["recordings", "pauses", "spans", "stacks", "events/jdk.GCPhasePause"] {
        let bytes = std::fs::read(directory.path().join(format!("out/{table}/1_1.csv"))).unwrap();
        for delimiter in *b",;\t" {
            let mut reader = csv::ReaderBuilder::new()
                .delimiter(delimiter)
                .flexible(true)
                .from_reader(&bytes[..]);
            for cell in reader.records().map(Result::unwrap).collect::<Vec<_>>().iter().flatten() {
                assert!(!cell.trim_start().starts_with(['=', '+', '-', '@']), "{table}: {cell:?}");
            }
        }
    }
    let spans = read_csv(directory.path().join("out/spans/1_1.csv"));
    assert_eq!(
        cells(&spans[0], "source thread name function"),
        "'=1+1.jfr '=1+1 '=1+1 '=1+1 (game.lua)"
    );
    let kept: Vec<_> = spans.iter().map(|row| row["name"].replace('\'', "")).collect();
    assert_eq!(kept, names);
}

/// The count, the percentiles and the longest, of the table and of `vmrec pauses`.
#[track_caller]
fn assert_pauses_agree(directory: &Path, input: &str) {
    let own =
        support::json(support::vmrec().current_dir(directory).args(["pauses", input, "--json"]));
    let each = |row: &Row| vec![row["duration_ns"].parse().unwrap(); row["count"].parse().unwrap()];
    let mut lengths: Vec<i64> = table(directory, input, "pauses").iter().flat_map(each).collect();
    lengths.sort_unstable();
    let at = |percent: usize| lengths[(lengths.len() * percent).div_ceil(100) - 1];
    assert_eq!(own["count"], lengths.len(), "{input}");
    let figures = [&own["percentiles"]["p50_ns"], &own["percentiles"]["p99_ns"], &own["max_ns"]];
    assert_eq!(figures, [&at(50), &at(99), &at(100)], "{input}");
}

#[test]
fn the_pauses_are_those_that_vmrec_counts() {
    for seed in 0..8 {
        assert_pauses_agree(made::directory(|out| made::host(out, seed)).path(), "run.jfr");
    }
}

#[test]
fn lost_events_are_a_gap_and_make_the_run_incomplete() {
    let loss = DataLoss { amount: 9, total: 9, lost_events: 1, lost_type: "", reason: "full" };
    let directory = made::directory(|out| out.write(At::span(MS, 2 * MS), &loss));
    let done = export(directory.path(), "run.jfr --to csv -o out").assert().success();
    assert!(
        String::from_utf8_lossy(&done.get_output().stderr).contains("lost from 1.00 ms to 3.00 ms")
    );
    let read = |table: &str| read_csv(directory.path().join(format!("out/{table}/run.csv")));
    let expected = format!("gap full {} 2000000", ORIGIN + MS as i64);
    assert_eq!(cells(&read("spans")[0], "role name start_unix_ns duration_ns"), expected);
    assert_eq!(read("recordings")[0]["complete"], "false");
}

#[test]
fn frames_without_numbers_get_none() {
    let directory = made::directory(|out| {
        out.declare(&EventDef::new("app.Request").timed().role(Role::Frame))?;
        out.write_values("app.Request", At::span(0, 20 * MS), None, &[])
    });
    assert_eq!(cells(&table(directory.path(), "run.jfr", "frames")[0], "number late"), " true");
}

#[test]
fn a_type_whose_fields_differ_gets_a_file_for_each() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::create_dir(directory.path().join("both")).unwrap();
    for field in ["a", "b"] {
        made::record(&directory.path().join(format!("both/{field}.jfr")), |out| {
            out.declare(&EventDef::new("app.Thing").field(FieldDef::new(field, FieldType::I32)))?;
            out.write_values("app.Thing", At::instant(0), None, &[7.into()])
        });
    }
    export(directory.path(), "both --to csv -o out").assert().success();
    let read = |name| read_csv(directory.path().join("out/events/app.Thing").join(name));
    assert_eq!([&read("both.csv")[0]["a"], &read("both+2.csv")[0]["b"]], ["7", "7"]);
    export(directory.path(), "both --to csv --table Thing -o one.csv").assert().code(2);
    assert!(!directory.path().join("one.csv").exists());
}

#[test]
#[ignore = "needs the corpus"]
fn real_pauses_are_those_that_vmrec_counts() {
    for input in ["jdk17-g1-multichunk.jfr", "jdk21-zgc.jfr", "jdk8-cms-incremental.jfr"] {
        assert_pauses_agree(&corpus("jfr/hotspot"), input);
    }
    assert_pauses_agree(&corpus("gclogs"), "unified-g1-jdk17.log");
}

#[test]
#[ignore = "needs a JDK and the corpus"]
fn each_event_of_a_hotspot_recording_has_its_row() {
    let (directory, file) = (tempfile::tempdir().unwrap(), corpus("jfr/hotspot/jdk25-g1.jfr"));
    export(directory.path(), "--to csv -o out").arg(&file).assert().success();
    let read = |table: &str| read_csv(directory.path().join(format!("out/{table}/jdk25-g1.csv")));
    let stacks: BTreeSet<_> = read("stacks").into_iter().map(|row| row["stack"].clone()).collect();
    let events = crate::jdk_events(&file);
    let types: BTreeSet<_> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    let mut compared = 0;
    for ty in types {
        let rows = read(&format!("events/{ty}"));
        let printed: Vec<_> =
            events.iter().filter(|it| it["type"] == ty).map(|it| &it["values"]).collect();
        assert_eq!(rows.len(), printed.len(), "{ty}");
        let has_stack = |row: &&Row| row.get("stack").is_some_and(|id| stacks.contains(id));
        let with_stacks = printed.iter().filter(|values| values["stackTrace"].is_object());
        assert_eq!(rows.iter().filter(has_stack).count(), with_stacks.count(), "{ty}");
        // Every column that the JDK prints as whole numbers, as a multiset.
        for column in
            rows[0].keys().filter(|column| printed.iter().all(|values| values[column].is_u64()))
        {
            let mut ours: Vec<_> = rows.iter().map(|row| row[column].clone()).collect();
            let mut theirs: Vec<_> =
                printed.iter().map(|values| values[column].to_string()).collect();
            ours.sort();
            theirs.sort();
            assert_eq!(ours, theirs, "{ty}.{column}");
            compared += 1;
        }
    }
    assert!(compared > 100, "only {compared} columns were compared");
}

#[test]
fn a_safepoint_in_two_chunks_is_one_span() {
    let directory = made::directory(made::safepoints);
    made::record(&directory.path().join("next.jfr"), made::safepoints);
    let rows = table(directory.path(), "run.jfr next.jfr", "spans");
    let safepoints = rows.iter().filter(|row| row["kind"] == "safepoint");
    let columns = "source start_unix_ns duration_ns name thread";
    let expected = ["run.jfr", "next.jfr"].into_iter().flat_map(|file| {
        let start = |number| ORIGIN as u64 + number * 10 * MS;
        (1..=made::SAFEPOINTS)
            .map(move |it| format!("{file} {} 5000000 Collect VM Thread", start(it)))
    });
    let mut found = Vec::from_iter(safepoints.map(|row| cells(row, columns)));
    let mut expected = Vec::from_iter(expected);
    found.sort();
    expected.sort();
    assert_eq!(found, expected);
}

#[test]
fn any_timed_event_can_be_the_frame_even_if_a_chunk_lacks_it() {
    let directory = made::directory(|out| {
        out.write(At::span(0, 1), &GcPause { gc_id: 1, name: "mark", stack: None })?;
        out.rotate()?;
        made::game(out)
    });
    let frames = table(directory.path(), "run.jfr --frame HostCall --budget 4ms", "frames");
    let frames: Vec<_> =
        frames.iter().map(|row| cells(row, "duration_ns budget_ns late number")).collect();
    assert_eq!(frames, vec!["5000000 4000000 true "; FRAMES as usize]);
}
