//! Parquet, read by DuckDB and by Spark.

use crate::support::{self, corpus, stdout};
use crate::{export, made, python};
use serde_json::{Value, json};
use std::path::Path;

fn duckdb(directory: &Path, queries: &[impl AsRef<std::ffi::OsStr>]) -> Value {
    support::json(python("tests/export/query.py").current_dir(directory).args(queries))
}

#[test]
#[ignore = "needs Python with DuckDB"]
fn duckdb_finds_each_field_with_its_type() {
    let directory = made::directory(made::mixed);
    export(directory.path(), "run.jfr --to parquet -o out").assert().success();
    let table = "FROM 'out/events/app.Mixed/run.parquet'";
    let values = "SELECT cardinality(labels), epoch_us(start_time), epoch_ms(due), \
        * EXCLUDE (recording, labels, start_time, due)";
    let types = "SELECT typeof(COLUMNS('^(labels|start_time|flag|below|huge|ratio|at_y|list)$'))";
    let answers =
        duckdb(directory.path(), &[format!("{values} {table}"), format!("{types} {table}")]);
    let expected = json!([
        0,
        1_800_000_000_000_001_i64,
        1500,
        "run.jfr",
        made::ORIGIN + 1234,
        5,
        "main",
        true,
        -5,
        u64::MAX,
        null,
        0.25,
        3000,
        1,
        0.5,
        "[1,2]",
        "größe",
        "other"
    ]);
    assert_eq!(answers[0][0], expected);
    let expected = [
        "MAP(VARCHAR, VARCHAR)",
        "TIMESTAMP WITH TIME ZONE",
        "BOOLEAN",
        "BIGINT",
        "UBIGINT",
        "DOUBLE",
        "FLOAT",
        "VARCHAR",
    ];
    assert_eq!(answers[1][0], json!(expected));
}

#[test]
#[ignore = "needs Python with DuckDB"]
fn rows_keep_their_origins_over_many_row_groups_and_runs() {
    let directory = made::directory(|out| {
        let pause = |name| vmrec::events::GcPause { gc_id: 1, name, stack: None };
        for (run, rows) in [(1, 300_001), (2, 7), (3, 200_000)] {
            (1..run).for_each(|label| out.label(&format!("l{label}"), &format!("{run}")));
            for at in 0..rows {
                out.write(
                    vmrec::write::At::span(at * 10, run),
                    &pause(["a", "b", "c"][at as usize % 3]),
                )?;
            }
            out.restart(vmrec::wire::RecordingId::random(), made::ORIGIN)?;
        }
        Ok(())
    });
    export(directory.path(), "run.jfr --to parquet -o spans.parquet").assert().success();
    let answers = duckdb(
        directory.path(),
        &[
            "SELECT duration_ns, labels::TEXT, count(*), count(DISTINCT recording), count(DISTINCT start_unix_ns), \
             count(*) FILTER (name = 'c'), min(source) FROM 'spans.parquet' GROUP BY ALL ORDER BY 1",
            "SELECT count(DISTINCT recording) FROM 'spans.parquet'",
            "SELECT num_row_groups > 1 FROM parquet_file_metadata('spans.parquet')",
        ],
    );
    let runs = json!([
        [1, "{}", 300_001, 1, 300_001, 100_000, "run.jfr"],
        [2, "{l1=2}", 7, 1, 7, 2, "run.jfr"],
        [3, "{l1=3, l2=3}", 200_000, 1, 200_000, 66_666, "run.jfr"],
    ]);
    assert_eq!(answers, json!([runs, [[3]], [[true]]]));
}

#[test]
#[ignore = "needs Python with DuckDB, and the corpus"]
fn duckdb_reads_every_table_of_hotspot_in_both_formats() {
    let (directory, file) =
        (tempfile::tempdir().unwrap(), corpus("jfr/hotspot/jdk17-g1-multichunk.jfr"));
    let events = &support::json(support::vmrec().args(["summary", "--json"]).arg(&file))["events"];
    for format in ["csv", "parquet"] {
        export(directory.path(), &format!("--to {format} -o out")).arg(&file).assert().success();
    }
    let count = |reader: &str, format: &str| {
        format!(
            "SELECT count(*) FROM (SELECT hash(t) AS h FROM read_{format}('out/events/*/*.{format}', union_by_name = true{reader}) t) WHERE h > 0"
        )
    };
    let answers =
        duckdb(directory.path(), &[count(", all_varchar = true", "csv"), count("", "parquet")]);
    assert_eq!(answers, json!([[[events]], [[events]]]));
}

#[test]
#[ignore = "needs Python with DuckDB and PySpark, and a JDK"]
fn spark_and_duckdb_answer_as_vmrec_does_on_fifty_recordings() {
    let directory = tempfile::tempdir().unwrap();
    let path = |name: &str| directory.path().join(name);
    let files: Vec<_> = (0..50).map(|seed| path(&format!("host-{seed}.jfr"))).collect();
    files.iter().zip(0..).for_each(|(file, seed)| made::record(file, |out| made::host(out, seed)));
    std::fs::write(path("bad.jfr"), "no recording").unwrap();

    let mut by_build = String::from("build\tpauses\tp99_ns\tmax_ns");
    let mut worst = (0, String::new());
    for build in 0..3 {
        let files = files.iter().skip(build).step_by(3);
        let own = support::json(support::vmrec().args(["pauses", "--json"]).args(files));
        by_build += &format!(
            "\n1.{build}\t{}\t{}\t{}",
            own["count"], own["percentiles"]["p99_ns"], own["max_ns"]
        );
        for member in own["recordings"].as_array().unwrap() {
            worst = worst
                .max((member["max_ns"].as_i64().unwrap(), member["file"].as_str().unwrap().into()));
        }
    }

    export(directory.path(), "--to parquet -o tables").args(&files).assert().success();
    let duckdb = stdout(python("examples/fleet/duck.py").arg(path("tables")));
    let (first, second) = duckdb.split_once("\n\n").unwrap();
    assert_eq!(first, by_build);
    let longest: Vec<_> = second.lines().nth(1).unwrap().split('\t').collect();
    assert_eq!([longest[0], longest[4]], [&worst.0.to_string(), &worst.1]);

    let mut spark = python("examples/fleet/spark.py");
    spark
        .current_dir(directory.path())
        .args(&files)
        .arg(path("bad.jfr"))
        .arg("--out")
        .arg(path("parts"));
    spark.args(["--vmrec", env!("CARGO_BIN_EXE_vmrec")]).env("SPARK_LOCAL_IP", "127.0.0.1");
    let done = spark.assert().success().stdout(duckdb.clone());
    assert!(String::from_utf8_lossy(&done.get_output().stderr).contains("bad.jfr: this is not"));
    assert_eq!(stdout(python("examples/fleet/duck.py").arg(path("parts"))), duckdb);
}
