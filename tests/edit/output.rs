//! No command overwrites its input, and an output appears whole or not at all.

use crate::made::{ORIGIN, game, intact, save};
use crate::support::vmrec;
use std::fs;

#[test]
fn an_input_is_refused_under_any_name() {
    let (directory, bytes) = (tempfile::tempdir().unwrap(), game(ORIGIN));
    let input = save(&directory, "in.jfr", &bytes);
    let mut cases = vec![["in.jfr", "in.jfr"], ["in.jfr", "./in.jfr"], [".", "in.jfr"]];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&input, directory.path().join("link")).unwrap();
        cases.extend([["link", "in.jfr"], ["in.jfr", "link"]]);
        let mut piped = std::process::Command::new(env!("CARGO_BIN_EXE_vmrec"));
        piped.args(["repair", "-", "-o"]).arg(&input).stdin(fs::File::open(&input).unwrap());
        assert_eq!(piped.output().unwrap().status.code(), Some(2));
    }
    for [from, to] in cases {
        vmrec().current_dir(&directory).args(["repair", from, "-o", to]).assert().code(2);
    }
    assert_eq!(fs::read(input).unwrap(), bytes);
}

#[test]
fn a_failure_leaves_the_old_output_and_a_success_replaces_it() {
    let directory = tempfile::tempdir().unwrap();
    save(&directory, "in.jfr", &game(ORIGIN));
    save(&directory, "bad.jfr", b"FLR\0\0\0\0\x09");
    let output = save(&directory, "out.jfr", b"old");
    let merge = |second| {
        vmrec().current_dir(&directory).args(["merge", "in.jfr", second, "-o", "out.jfr"]).assert()
    };
    merge("bad.jfr").code(2);
    assert_eq!(fs::read(&output).unwrap(), b"old");
    merge("in.jfr").success();
    assert_eq!(intact(&fs::read(&output).unwrap()).len(), 180);
    assert_eq!(directory.path().read_dir().unwrap().count(), 3);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&output.metadata().unwrap()) & 0o777, 0o600);
}
