use crate::root;
use crate::support::stdout;
use assert_cmd::Command;
use std::collections::BTreeSet;

/// One line for each package that a Linux build with these flags links or runs.
fn tree(flags: &[&str], format: &str) -> BTreeSet<String> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root()).args([
        "tree",
        "--edges=no-dev",
        "--prefix=none",
        "--target=x86_64-unknown-linux-gnu",
    ]);
    stdout(cargo.args(flags).args(["--format", format]))
        .lines()
        .map(|line| line.replace(" (*)", ""))
        .collect()
}

#[test]
fn the_manual_lists_what_recording_alone_depends_on() {
    let packages = tree(&["--no-default-features", "--features=record"], "{p}");
    let names: BTreeSet<_> = packages.iter().filter_map(|line| line.split(' ').next()).collect();
    let page = std::fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let listed = page.split_once("With only `record`,").unwrap().1.split("\n\n").next().unwrap();
    assert_eq!(names, listed.split('`').skip(1).step_by(2).chain(["vmrec"]).collect());
}

#[test]
#[ignore = "needs the sources of every feature's dependencies"]
fn every_dependency_has_a_permissive_licence() {
    const ALLOWED: [&str; 8] = [
        "MIT",
        "Apache-2.0",
        "BSD-2-Clause",
        "BSD-3-Clause",
        "Zlib",
        "CC0-1.0",
        "Unicode-3.0",
        "ISC",
    ];
    for line in tree(&["--all-features"], "{p}|{l}") {
        let licences = line.split_once('|').unwrap().1.replace(['(', ')'], "").replace('/', " OR ");
        let is_allowed =
            |choices: &str| choices.split(" OR ").any(|licence| ALLOWED.contains(&licence.trim()));
        assert!(licences.split(" AND ").all(is_allowed), "{line}");
    }
}
