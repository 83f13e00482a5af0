//! The manual's commands run, and its links lead somewhere. Its Rust is compiled as doctests.

use crate::support::{corpus, stdout, vmrec};
use crate::{files, root};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

fn pages() -> Vec<(PathBuf, String)> {
    let paths = files(&root().join("docs"), "md").into_iter().chain([root().join("README.md")]);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_link_leads_somewhere_and_every_page_is_listed() {
    let (readme, library) = (include_str!("../../README.md"), include_str!("../../src/lib.rs"));
    for (path, page) in pages() {
        for target in page.split("](").skip(1).filter_map(|link| link.split([')', '#']).next()) {
            assert!(
                target.contains("://") || path.with_file_name(target).exists(),
                "{}: {target}",
                path.display()
            );
        }
        let name = path.strip_prefix(root()).unwrap().to_str().unwrap();
        assert!(name == "README.md" || readme.contains(name), "the README lacks {name}");
        assert!(library.contains(&format!("{name}\"")), "{name} is not among the doctests");
    }
}

#[test]
fn every_command_has_an_example_and_a_man_page() {
    let help = stdout(vmrec().arg("--help"));
    let listed = help.split_once("Commands:\n").unwrap().1.split("\n\n").next().unwrap();
    let commands: Vec<_> = listed
        .lines()
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
        .collect();
    assert!(commands.len() > 15);
    let manual = tempfile::tempdir().unwrap();
    vmrec().arg("man").arg(manual.path()).assert().success();
    for command in commands.into_iter().filter(|command| *command != "help") {
        assert!(
            stdout(vmrec().args([command, "--help"])).contains(&format!("vmrec {command} ")),
            "{command}"
        );
        assert!(stdout(vmrec().args([command, "--help"])).contains("Example"), "{command}");
        assert!(manual.path().join(format!("vmrec-{command}.1")).exists(), "{command}");
    }
    assert!(stdout(vmrec().args(["completions", "bash"])).contains("--max-pause"));
}

/// The files that the manual's commands name.
fn furnish(directory: &Path) {
    let game = root().join("tests/fixtures/format-1/game.jfr");
    let games =
        ["run", "game", "main", "branch", "hosts/a", "hosts/b", "nightly/a", "repository/a"];
    let others = [
        ("server.jfr", corpus("jfr/hotspot/jdk25-g1.jfr")),
        ("gc.log", corpus("gclogs/jdk8-cms-incremental.log")),
        ("logs/gc.log", corpus("gclogs/unified-g1-jdk17.log")),
        ("event.log", corpus("phoneme/generated.log")),
        ("Snap.trc", corpus("openj9/real/Snap.20201008.165756.412.0003.trc")),
        ("J9TraceFormat.dat", corpus("openj9/catalog.dat")),
        ("OMRTraceFormat.dat", corpus("openj9/catalog.dat")),
        ("events.toml", root().join("tests/consumer/events.toml")),
    ];
    let games = games.map(|name| (format!("{name}.jfr"), game.clone()));
    for (name, source) in
        games.into_iter().chain(others.map(|(name, source)| (name.to_owned(), source)))
    {
        fs::create_dir_all(directory.join(&name).parent().unwrap()).unwrap();
        fs::copy(source, directory.join(name)).unwrap();
    }
    fs::write(directory.join("budgets.toml"), "max-pause = \"4ms\"\n").unwrap();
}

#[test]
#[ignore = "needs the corpus"]
fn every_command_in_the_manual_runs() {
    let mut count = 0;
    for (path, page) in pages() {
        let lines = page.lines().map(|line| line.trim_start().trim_start_matches("$ "));
        let is_command =
            |line: &&str| line.strip_prefix("vmrec ").is_some_and(|rest| rest.contains(['.', '/']));
        let mut in_block = false;
        for (raw, line) in page.lines().zip(lines) {
            in_block ^= raw.starts_with("```");
            let is_code = (in_block || raw.starts_with("    "))
                && is_command(&line)
                && !line.starts_with("vmrec =");
            if !is_code || (line.contains("parquet") && !cfg!(feature = "parquet")) {
                continue;
            }
            let directory = tempfile::tempdir().unwrap();
            furnish(directory.path());
            // What follows a pipe or `&&` is another program's business.
            let ours = line.split(" | ").next().unwrap().split(" && ").next().unwrap();
            let mut shell = assert_cmd::Command::new("sh");
            shell
                .arg("-c")
                .arg(format!("vmrec() {{ \"$0\" \"$@\"; }}; {ours}"))
                .arg(env!("CARGO_BIN_EXE_vmrec"));
            let output = shell
                .current_dir(directory.path())
                .timeout(Duration::from_secs(60))
                .output()
                .unwrap();
            let said = String::from_utf8_lossy(&output.stderr);
            assert!(
                matches!(output.status.code(), Some(0 | 1)),
                "{}: {line}\n{said}",
                path.display()
            );
            count += 1;
        }
    }
    assert!(count > 30, "{count}");
}
