//! Names from a recording never reach a terminal as commands.

use crate::fixture::{Recording, run};
use std::io::Write;
use vmrec::report::events::SafeJson;
use vmrec::write::Thread;

const NAME: &str = "é\u{1b}\u{7f}\u{9b}\u{202e}\u{2066}";

#[test]
fn no_command_prints_control_characters_raw() {
    let mut recording = Recording::lasting(100.0);
    recording.on(&Thread::new(NAME, 2)).frame(1, 0.0..40.0, Some(40.0));
    recording.gc(0.0..20.0, NAME, NAME).pause(21.0..22.0, NAME, NAME).sample(39.0, 15.0, NAME);
    let file = tempfile::Builder::new().prefix("\u{202e}").tempfile().unwrap();
    std::fs::write(&file, recording.bytes()).unwrap();
    for command in ["why", "pauses", "mmu", "tree", "gc", "check --max-pause 1", "diff", "verify"] {
        let files = vec![&file; if command == "diff" { 2 } else { 1 }];
        let [text, json] = ["", " --json"].map(|flag| run(&format!("{command}{flag}"), &files));
        for printed in [&text.stdout, &json.stdout] {
            assert!(!printed.contains(|c| c != 'é' && NAME.contains(c)), "{command}: {printed:?}");
        }
        assert!(json.json().to_string().contains('\u{202e}'), "{command} loses the name");
    }
}

#[test]
fn json_is_escaped_wherever_its_writes_are_cut() {
    for size in 1..6 {
        let mut escaped = Vec::new();
        let mut out = SafeJson::new(&mut escaped);
        for piece in "\"é\u{9b}a\u{202e}\"".as_bytes().chunks(size) {
            out.write_all(piece).unwrap();
        }
        assert_eq!(escaped, r#""é\u009ba\u202e""#.as_bytes());
    }
}
