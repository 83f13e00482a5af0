use crate::support::{Jdk, stdout};
use assert_cmd::Command;
use serde_json::json;
use std::path::Path;

#[test]
#[ignore = "needs a second build, and a JDK"]
fn a_crate_with_its_own_schema_records_and_reads_back() {
    let directory = tempfile::tempdir().unwrap();
    let recording = directory.path().join("run.jfr");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/consumer"));
    cargo.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("consumer"));
    let printed = stdout(cargo.args(["run", "--quiet"]).arg(&recording));
    assert_eq!(printed, "Some(\"sky.png\") Some(4096) Some(\"texture\")\n");

    let place = json!({"name": "dock", "at": {"x": -1, "y": 2}});
    let expected = json!({
        "flag": true, "tiny": -8, "small": -16, "port": 80, "medium": -32, "count": 32, "large": -64,
        "ratio": 0.5, "exact": 0.25, "letter": "é", "wide": "😀", "narrow": "café", "wait": "PT0.003S",
        "origin": null, "place": place, "route": [place, {"name": "", "at": {"x": 0, "y": 0}}],
        "scores": [-1, 300],
    });
    for jdk in Jdk::BOTH {
        let events = jdk.events(&recording);
        let values =
            &events.iter().find(|event| event["type"] == "game.Everything").unwrap()["values"];
        for (name, value) in expected.as_object().unwrap() {
            assert_eq!(values[name], *value, "{name} on {jdk:?}");
        }
        assert!(values["when"].as_str().unwrap().starts_with("1970-01-02T00:00"));
        assert_eq!(
            (&values["owner"]["javaName"], &values["callee"]["name"]),
            (&json!("loader"), &json!("update"))
        );
    }
}
