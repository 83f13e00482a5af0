//! Files that a released version wrote. They are never made again: every later version opens them.

use crate::root;
use crate::support::{json, stdout, vmrec};

#[test]
fn format_1_opens_whole() {
    let fixture = |name| root().join("tests/fixtures/format-1").join(name);
    assert!(
        stdout(vmrec().args(["schema", "gen"]).arg(fixture("events.toml")))
            .contains("pub struct Everything")
    );
    for name in ["types.jfr", "game.jfr"] {
        assert!(stdout(vmrec().arg("verify").arg(fixture(name))).contains("intact"), "{name}");
    }
    // As JDK 25 printed it.
    let expected: serde_json::Value =
        serde_json::from_slice(&std::fs::read(fixture("types.json")).unwrap()).unwrap();
    assert_eq!(json(vmrec().args(["print", "--json"]).arg(fixture("types.jfr"))), expected);
}
