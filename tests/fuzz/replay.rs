//! Each fuzz target's properties hold for its seeds and for every input that once broke them.

use crate::harness::records::{put_together, take_apart};
use crate::harness::{TARGETS, Target, mutate, seeds};
use std::path::Path;
use std::{env, fs};
use vmrec::edit::Verification;
use vmrec::read::{Reader, Verdict};
use vmrec::wire::Seal;

fn fuzz_folder(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz").join(name)
}

fn names_in(folder: &str) -> Vec<String> {
    let paths = fuzz_folder(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned()).collect()
}

fn replay(target: &Target) {
    for (number, seed) in (target.seeds)().iter().enumerate() {
        println!("{}: seed {number}", target.name);
        (target.check)(seed);
    }
    for entry in fuzz_folder("findings").join(target.name).read_dir().into_iter().flatten() {
        let path = entry.unwrap().path();
        println!("{}", path.display());
        (target.check)(&fs::read(path).unwrap());
    }
}

#[test]
fn seeds_and_findings_pass() {
    TARGETS.iter().filter(|target| target.name != "rings").for_each(replay);
}

/// The place of the rings is read from the environment, so this runs in a process of its own.
#[test]
#[cfg(target_os = "linux")]
fn seeds_and_findings_of_rings_pass() {
    if env::var_os("VMREC_REPLAY_RINGS").is_some() {
        return replay(TARGETS.iter().find(|target| target.name == "rings").unwrap());
    }
    let folder = tempfile::tempdir().unwrap();
    let mut child = assert_cmd::Command::new(env::current_exe().unwrap());
    child.args(["--exact", "replay::seeds_and_findings_of_rings_pass"]);
    child.env("VMREC_REPLAY_RINGS", "1").env("VMREC_RINGS", folder.path());
    assert!(crate::support::stdout(&mut child).contains("1 passed"));
}

#[test]
fn every_binary_and_every_finding_belongs_to_a_target() {
    for name in names_in("targets").iter().chain(&names_in("findings")) {
        assert!(TARGETS.iter().any(|target| target.name == name), "{name}");
    }
    assert_eq!(names_in("targets").len(), TARGETS.len());
}

#[test]
fn a_recording_that_is_taken_apart_and_sealed_again_is_as_sound_as_before() {
    let verify = |bytes: &[u8]| Verification::of("", &mut Reader::from_bytes(bytes)).unwrap();
    for seed in seeds::recordings() {
        let [before, after] = [&seed, &put_together(&take_apart(&seed))].map(|it| verify(it));
        assert!(before.report.verdict <= Verdict::Unverified, "{before}");
        assert_eq!(after.to_string(), before.to_string());
    }
}

#[test]
fn repair_counts_on_from_the_largest_flush_number() {
    let mut chunks = take_apart(&seeds::every_type());
    let first = chunks[0].records.iter().position(|record| record.seal().is_some()).unwrap();
    let seal = chunks[0].records[first].seal().unwrap();
    chunks[0].records[first].set_seal(Seal { flush: u64::MAX, ..seal });
    chunks[0].records.truncate(first + 1);
    // Enough to fill two flushes of the output.
    let event = chunks[0].records[first - 1].clone();
    chunks[0].records.splice(first..first, vec![event; 5000]);
    (TARGETS.iter().find(|it| it.name == "repair").unwrap().check)(&put_together(&chunks));
}

#[test]
fn the_seeds_of_wrappers_pass_when_cut_or_changed() {
    let target = TARGETS.iter().find(|it| it.name == "wrappers").unwrap();
    for (number, seed) in (target.seeds)().iter().enumerate() {
        for at in (0..seed.len()).step_by(397) {
            println!("seed {number}, byte {at}");
            let mut changed = seed.clone();
            changed[at] ^= 1 << (at % 8);
            (target.check)(&changed);
            (target.check)(&seed[..at]);
        }
    }
}

#[test]
fn most_mutants_get_past_the_checksums() {
    let (seed, mut sealed) = (seeds::every_type(), 0);
    let flip_a_bit = |data: &mut [u8], size: usize, _| {
        data[size / 2] ^= 1;
        size
    };
    for number in 0..200 {
        let mut mutant = [&seed[..], &seed].concat();
        let size = mutate::recording(&mut mutant, seed.len(), 2 * seed.len(), number, flip_a_bit);
        let mut reader = Reader::from_bytes(&mutant[..size]);
        let passes = reader.by_ref().all(|chunk| chunk.is_ok_and(|it| it.is_whole()));
        let is_intact = passes && reader.report().verdict == Verdict::Intact;
        sealed += u32::from(is_intact && mutant[..size] != seed);
    }
    assert!(sealed > 100, "{sealed}");
}
