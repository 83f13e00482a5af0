//! What the integration tests share: the corpus, the JDKs and the `vmrec` binary.
#![allow(dead_code, reason = "each test binary uses a part")]

use assert_cmd::Command;
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A path in the corpus, which `VMREC_CORPUS` names or which lies beside the checkout.
pub fn corpus(path: &str) -> PathBuf {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/corpus");
    let path = env::var_os("VMREC_CORPUS").map_or_else(beside, PathBuf::from).join(path);
    assert!(path.exists(), "{} is missing; set VMREC_CORPUS", path.display());
    path
}

/// The `vmrec` binary.
#[cfg(feature = "cli")]
pub fn vmrec() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_vmrec"));
    command.timeout(Duration::from_secs(300));
    command
}

/// The output of a command that must succeed.
#[track_caller]
pub fn stdout(command: &mut Command) -> String {
    String::from_utf8(command.assert().success().get_output().stdout.clone()).unwrap()
}

/// The JSON output of a command that must succeed.
#[track_caller]
pub fn json(command: &mut Command) -> serde_json::Value {
    serde_json::from_str(&stdout(command)).unwrap()
}

/// A JDK by its version. `JDK17_HOME` and `JDK25_HOME` say where it is.
#[derive(Clone, Copy, Debug)]
pub struct Jdk(pub u32);

impl Jdk {
    pub const BOTH: [Self; 2] = [Self(17), Self(25)];

    /// The path of one of its programs, such as `java`.
    pub fn program(self, name: &str) -> PathBuf {
        let variable = format!("JDK{}_HOME", self.0);
        let home = env::var_os(&variable).map(PathBuf::from).or_else(|| {
            let installed = Path::new("/usr/lib/jvm").read_dir().ok()?.flatten();
            installed.map(|entry| entry.path()).find(|home| {
                home.to_string_lossy().contains(&format!("-{}-", self.0))
                    && home.join("bin/jfr").exists()
            })
        });
        home.unwrap_or_else(|| panic!("JDK {} is missing; set {variable}", self.0))
            .join("bin")
            .join(name)
    }

    /// One of its programs, under a time limit: the JDK hangs on some files.
    pub fn command(self, name: &str) -> Command {
        let mut command = Command::new(self.program(name));
        let options = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dfile.encoding=UTF-8 -Dstdout.encoding=UTF-8";
        if name == "jfr" {
            command.env("JAVA_TOOL_OPTIONS", options);
        }
        command.timeout(Duration::from_secs(300));
        command
    }

    /// The output of `jfr ARGUMENTS FILE`, which must succeed.
    #[track_caller]
    pub fn jfr(self, arguments: &[&str], file: impl AsRef<OsStr>) -> String {
        stdout(self.command("jfr").args(arguments).arg(file))
    }

    /// The events that `jfr print --json` finds.
    #[track_caller]
    pub fn events(self, file: impl AsRef<OsStr>) -> Vec<serde_json::Value> {
        let text = self.jfr(&["print", "--json", "--stack-depth", "64"], file);
        let mut printed: serde_json::Value = serde_json::from_str(&text).unwrap();
        serde_json::from_value(printed["recording"]["events"].take()).unwrap()
    }
}
