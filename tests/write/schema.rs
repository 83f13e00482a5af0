use crate::support::{stdout, vmrec};
use vmrec::schema::Schema;

fn fault(text: &str) -> String {
    Schema::parse(text, "events.toml").unwrap_err().to_string()
}

#[test]
fn faults_have_a_line_a_column_and_a_cause() {
    let event = |rest: &str| fault(&format!("[[event]]\nname = \"game.Load\"\n{rest}"));
    let field = |table: &str| {
        event(&format!("fields = [\n  {{ name = \"a\", type = \"u8\" }},\n  {{ {table} }},\n]"))
    };
    for (message, place, cause) in [
        (fault(""), "1:1", "declares no event"),
        (fault("[[event]]\nname = \"my.gc-pause\""), "2:8", "joined by dots"),
        (fault("[[event]]\nname = \"my.int.E\""), "2:8", "`int` is a Java keyword"),
        (fault("[[event]]\nname = \"my.1E\""), "2:8", "joined by dots"),
        (fault("[[event]]\nname = \"a..b\""), "2:8", "joined by dots"),
        (fault("[[event]]\nname = \"java.lang.String\""), "2:8", "JFR's own types"),
        (fault("[[event]\n"), "1:9", "expected `]`"),
        (event("timd = true"), "3:1", "unknown field `timd`"),
        (event("role = \"puase\""), "3:8", "did you mean `pause`?"),
        (event("role = \"pause\""), "2:8", "needs a duration"),
        (event("timed = true\nthreshold = \"1,5ms\""), "4:13", "not a duration"),
        (event("[[event]]\nname = \"game.Load\""), "4:8", "declared twice"),
        (event("[[event]]\nname = \"other.Load\""), "4:8", "`rust = "),
        (field("name = \"duration\", type = \"u64\""), "5:12", "rename it"),
        (field("name = \"a\", type = \"u64\""), "5:12", "declared twice"),
        (field("name = \"b\", type = \"strng\""), "5:24", "did you mean `string`?"),
        (field("name = \"b\", type = \"u8[][]\""), "5:24", "unknown word"),
        (field("name = \"b\", type = \"duration[]\""), "5:12", "cannot print"),
        (field("name = \"b\", type = \"string\", unit = \"bytes\""), "5:12", "not a number"),
        (field("name = \"self\", type = \"u8\""), "5:12", "`rust = "),
        (
            event("[[struct]]\nname = \"S\"\nfields = [{ name = \"s\", type = \"S\" }]"),
            "4:8",
            "holds itself",
        ),
    ] {
        assert!(
            message.starts_with(&format!("events.toml:{place}: ")) && message.contains(cause),
            "{message}"
        );
    }
}

#[test]
fn a_file_as_windows_saves_it_gives_the_same_code() {
    let text = include_str!("../consumer/events.toml");
    let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(
        Schema::parse(&saved, "").unwrap().to_rust(),
        Schema::parse(text, "").unwrap().to_rust()
    );
}

#[test]
fn the_command_checks_advises_and_generates() {
    let schema = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/consumer/events.toml");
    let checked = vmrec()
        .args(["schema", "check", schema])
        .assert()
        .success()
        .stdout("3 event types, no faults\n");
    assert!(
        String::from_utf8_lossy(&checked.get_output().stderr).contains("one event for each row")
    );
    assert!(stdout(vmrec().args(["schema", "gen", schema])).contains("pub struct AssetLoad<'a>"));
    vmrec().args(["schema", "check", "missing.toml"]).assert().code(2);
}
