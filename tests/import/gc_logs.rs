//! The grammar of GC logs, and each way in which real ones are untidy.

use crate::corpus::assert_orderly;
use crate::imported::{Imported, MS, recording};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use vmrec::import::{Detail, Options};
use vmrec::limits::import as limits;
use vmrec::read::Reader;

pub const CMS: &str = "\
1.000: [GC (Allocation Failure) 1.000: [ParNew: 8000K->1000K(9000K), 0.0090000 secs] 10000K->5000K(64000K) icms_dc=55 , 0.0100000 secs] [Times: user=0.01 sys=0.00, real=0.01 secs]
2.000: [GC (CMS Initial Mark) [1 CMS-initial-mark: 4000K(55000K)] 6000K(64000K), 0.0020000 secs]
2.002: [CMS-concurrent-mark-start]
2.530: [CMS-concurrent-mark: 0.401/0.528 secs] [Times: user=0.50 sys=0.03, real=0.53 secs]
3.000: [GC (CMS Final Remark) [YG occupancy: 900 K (9000 K)]3.000: [GC (CMS Final Remark) 3.000: [ParNew: 3000K->1000K(9000K), 0.0009000 secs] 7000K->5000K(64000K), 0.0010000 secs]
3.001: [Rescan (parallel) , 0.0020000 secs][1 CMS-remark: 4000K(55000K)] 5000K(64000K), 0.0040000 secs]
4.000: [GC (Allocation Failure) 4.000: [ParNew (promotion failed)
Desired survivor size 524288 bytes, new threshold 1 (max 6)
 eden space 8000K, 100% used [0x00000000f6400000, 0x00000000f690c520, 0x00000000f8da0000)
: 9000K->9000K(9000K), 0.0100000 secs]4.010: [CMS4.100: [CMS-concurrent-sweep: 0.900/1.096 secs]
 (concurrent mode failure): 50000K->20000K(55000K), 0.4800000 secs] 59000K->20000K(64000K), [Metaspace: 300K->300K(900K)] icms_dc=70 , 0.5000000 secs]
5.000: [GC (Allocation Failure) 5.000: [ParNew: 8000K->500K(9000K), 0.0190000 secs] 28000K->21000K(64000K), 0.0200000 secs]
";
const CMS_PAUSES: [(i64, i64); 5] = [
    (1000 * MS, 10 * MS),
    (2000 * MS, 2 * MS),
    (3000 * MS, 4 * MS),
    (4000 * MS, 500 * MS),
    (5000 * MS, 20 * MS),
];

pub const G1: &str = "\
[0.003s][info][gc] Using G1
[0.004s][info][gc,init] Heap Region Size: 1M
[0.990s][info][gc,start] GC(0) Pause Young (Concurrent Start) (G1 Evacuation Pause)
[1.000s][info][gc,phases] GC(0)   Evacuate Collection Set: 7.5ms
[1.000s][info][gc,heap] GC(0) Old regions: 7->13
[1.000s][info][gc] GC(0) Pause Young (Concurrent Start) (G1 Evacuation Pause) 24M->14M(46M) 10.000ms
[1.001s][info][safepoint] Safepoint \"G1CollectForAllocation\", Time since last: 1 ns, Reaching safepoint: 92800 ns, At safepoint: 10107200 ns, Total: 10200000 ns
[1.500s][info][gc,marking] GC(1) Concurrent Mark (1.001s, 1.500s) 499.000ms
[1.600s][info][gc] GC(1) Pause Remark 20M->18M(46M) 0.627ms
[2.000s][info][gc] GC(2) Pause Full (System.gc()) 30M->4M(46M) 100.000ms
";

fn young(stamp: &str, ms: &str) -> String {
    format!("{stamp}[GC 511K->180K(1984K), 0.{ms} secs]\n")
}

fn youngs(seconds: impl IntoIterator<Item = u32>) -> String {
    seconds.into_iter().map(|second| young(&format!("{second}.000: "), "010")).collect()
}

#[test]
fn finds_wrapped_and_interleaved_pauses_with_their_facts() {
    let log = Imported::text(CMS);
    assert_eq!(log.pauses(), CMS_PAUSES);
    assert_eq!(log.spans("jdk.GCPhaseConcurrent"), [(2002 * MS, 528 * MS), (3004 * MS, 1096 * MS)]);
    let numbers = |ty, field| Vec::from_iter(log.of(ty).iter().map(|event| event.number(field)));
    assert_eq!(numbers("vmrec.GCConcurrentWork", "workingTime"), [401 * MS, 900 * MS]);
    assert_eq!(numbers("vmrec.GCDutyCycle", "percent"), [55, 70]);
    assert_eq!(numbers("vmrec.GCPromotion", "promoted"), [2000 << 10, 0, 500 << 10]);
    assert_eq!(numbers("jdk.ConcurrentModeFailure", "gcId"), [2]);
    assert_eq!(numbers("jdk.PromotionFailed", "gcId"), [2]);
    let collections = log.of("jdk.GarbageCollection");
    let found = collections.iter().map(|it| (it.text("name"), it.number("sumOfPauses") / MS));
    assert_eq!(
        Vec::from_iter(found),
        [("ParNew", 10), ("SerialOld", 500), ("ParNew", 20), ("ConcurrentMarkSweep", 6)]
    );
    assert_eq!(log.of("vmrec.Notice").len(), 0);
}

#[test]
fn reads_the_unified_format() {
    let log = Imported::text(G1);
    assert_eq!(
        log.pauses(),
        [(990 * MS, 10 * MS), (1_599_373_000, 627_000), (1900 * MS, 100 * MS)]
    );
    assert_eq!(log.spans("vmrec.Safepoint"), [(990 * MS, 10_200_000)]);
    assert_eq!(log.of("jdk.GCPhaseConcurrent")[0].text("name"), "Concurrent Mark");
    assert_eq!(log.of("vmrec.GCPromotion")[0].number("promoted"), 6 << 20);
    assert_eq!(log.spans("jdk.GCPhasePauseLevel1"), [(990 * MS, 7_500_000)]);
    let collections = log.of("jdk.GarbageCollection");
    let found = Vec::from_iter(collections.iter().map(|it| (it.text("name"), it.text("cause"))));
    assert_eq!(found, [("G1New", "G1 Evacuation Pause"), ("G1Full", "System.gc()"), ("G1Old", "")]);
}

#[test]
fn a_log_reads_the_same_however_it_was_saved() {
    for text in [CMS, G1] {
        let expected = Imported::text(text).pauses();
        let utf16 = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let in_container: String =
            text.lines().map(|line| format!("host java[812]: {line}\n")).collect();
        for bytes in [
            utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            text.replace('\n', "\r").into_bytes(),
            text.replace('.', ",").into_bytes(),
            in_container.into_bytes(),
            text.replace(' ', "\u{a0}").into_bytes(),
            text.lines().flat_map(|line| format!("\x1b[32m{line}\x1b[0m\n").into_bytes()).collect(),
            text.replace('\n', "\n\x1b[36mapp_1 |\x1b[0m ").into_bytes(),
            ("[main] starting ] [\n".repeat(5000) + text).into_bytes(),
        ] {
            let log = Imported::files(&[&bytes], &Options::default());
            assert_eq!(
                (log.pauses(), log.notices("incomplete")),
                (expected.clone(), String::new())
            );
        }
    }
}

#[test]
fn any_decorators_give_the_same_pauses() {
    let decorators: [fn(i64) -> String; 7] = [
        |ms| format!("[{}.{:03}s]", ms / 1000, ms % 1000),
        |ms| format!("[{ms}ms   ][info ][gc     ]"),
        |ms| format!("[{ms}000000ns][host][12][13]"),
        |ms| format!("[{}ms]", 1_700_000_000_000 + ms),
        |ms| format!("[2024-02-29T23:59:0{}.{:03}+0530][gc]", ms / 1000, ms % 1000),
        |ms| format!("[2024-02-29T23:59:0{}.{:03}-0330][{ms}ms]", ms / 1000, ms % 1000),
        |ms| format!("[{}.{:03}s][{}ns][{ms}000000ns]", ms / 1000, ms % 1000, (ms + 77_000) * MS),
    ];
    let firsts = [0, 0, 0, 1_700_000_000_000, 1_709_231_340_000, 1_709_263_740_000, 0];
    for (decorate, epoch_ms) in decorators.into_iter().zip(firsts) {
        let line = |(id, ms)| {
            format!(
                "{} GC({id}) Pause Young (Allocation Failure) 3M->2M(9M) 5.000ms\n",
                decorate(ms)
            )
        };
        let text: String = [(0, 1005), (1, 2505)].map(line).concat();
        let expected = [1000, 2500].map(|ms| ((epoch_ms + ms) * MS, 5 * MS));
        assert_eq!(Imported::text(&text).pauses(), expected, "{text}");
    }
}

#[test]
fn a_log_without_timestamps_gives_totals_and_says_so() {
    for line in [
        &young("", "005")[..],
        "GC(0) Pause Young 3M->2M(9M) 5.000ms\n",
        "[info][gc] GC(0) Pause Young 5.000ms\n",
    ] {
        for count in [1, 100] {
            let log = Imported::text(&line.repeat(count));
            assert_eq!(
                Vec::from_iter(log.pauses().iter().map(|pause| pause.1)),
                vec![5 * MS; count]
            );
            assert!(log.notices("untimed").contains("no timestamps"));
            assert_orderly(&log, line);
        }
    }
}

#[test]
fn coarse_stamps_never_make_pauses_overlap_or_leave_their_stop() {
    let stopped = |stamp, seconds| {
        format!("{stamp}Total time for which application threads were stopped: {seconds} seconds\n")
    };
    for stamps in [
        ["1.000: ", "1.002: ", "1.003: "],
        ["1.000: ", "1.000: ", "1.009: "],
        ["1.000: ", "1.001: ", ""],
    ] {
        let text = [
            young(stamps[0], "0006"),
            young(stamps[1], "0007"),
            stopped(stamps[2], "0.0014"),
            stopped(stamps[2], "0.0002"),
        ];
        let log = Imported::text(&text.concat());
        assert_orderly(&log, &text.concat());
        let (pauses, stops) = (log.pauses(), log.spans("vmrec.Safepoint"));
        assert_eq!(
            [pauses[0].1, pauses[1].1, stops[0].1, stops[1].1],
            [600_000, 700_000, 1_400_000, 200_000]
        );
        assert!(stops[0].0 <= pauses[0].0 && pauses[1].0 + pauses[1].1 <= stops[0].0 + stops[0].1);
    }
}

#[test]
fn a_pause_inside_another_counts_once() {
    let full = "[0.290s] GC(3) Pause Full (Allocation Failure) 74M->10M(92M) 6.987ms\n\
                [0.290s] GC(2) Pause Young (Allocation Failure) 74M->10M(92M) 7.118ms\n";
    let log = Imported::text(full);
    assert_eq!(log.pauses(), [(290 * MS - 7_118_000, 7_118_000)]);
    assert_eq!(log.of("jdk.GCPhasePause")[0].text("name"), "Pause Full");
    let remark = "[0.205s] GC(3) Pause Young (CMS Final Remark) 9M->8M(92M) 5.000ms\n\
                  [0.207s] GC(2) Pause Remark 9M->8M(92M) 7.000ms\n";
    assert_eq!(Imported::text(remark).pauses(), [(200 * MS, 7 * MS)]);
    assert_eq!(Imported::text(&remark.replace("0.207", "0.212")).pauses().len(), 2);
}

#[test]
fn unknown_phases_and_pauses_without_sizes_leave_the_rest_alone() {
    let more = "[3.000s][info][gc] GC(3) Pause Polish Roots 2.000ms\n\
                [3.500s][info][gc] GC(3) Concurrent Daydream 400.000ms\n\
                [3.600s][info][gc] GC(3) Sweeping Statement 50.000ms\n";
    let mut expected = Imported::text(G1).pauses();
    expected.push((2998 * MS, 2 * MS));
    assert_eq!(Imported::text(&(G1.to_owned() + more)).pauses(), expected);
}

#[test]
fn what_verbose_settings_add_is_no_pause() {
    let histogram = "1.000: [Full GC 1.000: [Class Histogram (before full gc):\n   1:   9   90  [B\n   2:   \
                     1   16  [[Ljava.lang.String;\n, 0.001 secs] 9K->1K(9K), 0.010 secs]\n";
    let z = "[1.000s] GC(0) Pause Mark Start\n[1.001s] GC(0) Pause Roots (ZWorker#1)\n\
             [1.002s] GC(0) Pause Roots (ZWorker#1) 1.000ms\n[1.003s] GC(0) Pause Retire TLABS (VM Thread) 1.000ms\n\
             [1.010s] GC(0) Pause Mark Start 10.000ms\n";
    for log in [histogram, z].map(Imported::text) {
        assert_eq!((log.pauses(), log.of("vmrec.Notice").len()), (vec![(1000 * MS, 10 * MS)], 0));
    }
}

#[test]
fn cms_without_details_has_cycles() {
    let log = Imported::text(
        &(youngs([1]) + "2.000: [GC 9K(20K), 0.001 secs]\n3.000: [GC 9K(20K), 0.002 secs]\n"),
    );
    let names = Vec::from_iter(log.of("jdk.GCPhasePause").iter().map(|pause| pause.text("name")));
    assert_eq!(names, ["Pause Young", "Pause Initial Mark", "Pause Remark"]);
    assert_eq!(log.of("jdk.GarbageCollection").len(), 2);
}

#[test]
fn nothing_recognised_is_not_no_pauses() {
    assert!(
        recording(&[b"[0.1s][info][class,load] java.lang.Object\nhello\n"], &Options::default())
            .is_none()
    );
    let quiet = Imported::text("[0.003s][info][gc] Using G1\n");
    assert_eq!(quiet.0, []);
    let z =
        Imported::text("[1.221s][info][gc] GC(0) Garbage Collection (Warmup) 106M(0%)->88M(0%)\n");
    assert!(z.notices("pauses-unknown").contains("-Xlog:gc+phases"));
}

#[test]
fn stalls_are_told_of_though_they_are_no_pauses() {
    let z = Imported::text("[1.500s][info][gc] Allocation Stall (main) 400.000ms\n");
    assert!(z.notices("info").contains("for up to 400 ms"), "{}", z.notices("info"));
}

#[test]
fn a_pause_that_cannot_be_read_is_named() {
    for (text, line, left) in [
        (CMS.replace("0.5000000 secs]", "0.50"), 7, 4),
        (CMS.replace("4.000: [GC (Allocation Failure)", ""), 11, 4),
        (CMS.replace(", 0.0040000 secs]", ""), 5, 5),
        (G1.replace("100.000ms", "100.0"), 10, 2),
        (G1.replace("100.000ms", "1e2ms"), 10, 2),
        (G1.replace("GC(2)", "GC(?)"), 10, 2),
        (G1.replace("[2.000s][info][gc]", "2.000s"), 10, 2),
        (G1.replace(" 24M->14M", "\n 24M->14M"), 6, 2),
    ] {
        let log = Imported::text(&text);
        assert!(log.notices("incomplete").contains(&format!("line {line}")), "{text}");
        assert_eq!(log.pauses().len(), left, "{text}");
    }
}

#[test]
fn a_file_that_starts_anywhere_has_the_same_later_pauses() {
    for text in [CMS, G1] {
        let all = Imported::text(text).pauses();
        let last_line = text.trim_end().rfind('\n').unwrap();
        for cut in (0..=last_line).filter(|cut| *cut == 0 || text.as_bytes()[cut - 1] == b'\n') {
            let pauses = Imported::text(&text[cut..]).pauses();
            assert!(!pauses.is_empty() && all.ends_with(&pauses), "{}", &text[cut..]);
        }
    }
    let cut_in_a_stamp = Imported::text(&CMS[7..]);
    assert_eq!((&cut_in_a_stamp.pauses()[1..], cut_in_a_stamp.runs()), (&CMS_PAUSES[1..], 1));
}

#[test]
fn a_rotated_set_is_one_run_in_any_order() {
    let banner =
        "2016-04-14 22:37:22 GC log file created gc.log.1\nCommandLine flags: -XX:+PrintGC\n";
    let files = [youngs([1, 2]), banner.to_owned() + &youngs([30, 40]), youngs([500])];
    for order in [[0, 1, 2], [2, 0, 1], [1, 2, 0]] {
        let log = Imported::files(&order.map(|index| files[index].as_bytes()), &Options::default());
        assert_eq!(
            (log.pauses(), log.runs()),
            (Imported::text(&youngs([1, 2, 30, 40, 500])).pauses(), 1)
        );
    }
}

#[test]
fn a_restart_is_a_new_run_and_swapped_lines_are_not() {
    for text in [CMS, G1, &youngs([7])] {
        let banner = if text == CMS { "" } else { "CommandLine flags: -XX:+PrintGC\n" };
        let twice = Imported::text(&[text, banner, text].concat());
        assert_eq!(
            (twice.pauses().len(), twice.runs()),
            (2 * Imported::text(text).pauses().len(), 2)
        );
    }
    assert!(Imported::text(&CMS.repeat(2)).notices("info").contains("line 13"));
    let swapped = Imported::text(&youngs([1, 2, 4, 3, 5]));
    assert_eq!((swapped.pauses(), swapped.runs()), (Imported::text(&youngs(1..=5)).pauses(), 1));
    assert!(swapped.notices("info").contains("line 4"));
    let later_vm = young("2020-01-01T00:00:01.000+0000: 1.000: ", "1")
        + &young("2020-01-02T00:00:00.000+0000: 2.000: ", "1");
    assert_eq!(Imported::text(&later_vm).runs(), 2);
}

#[test]
fn what_is_past_a_limit_is_reported_and_the_rest_is_read() {
    for middle in [
        "x".repeat(limits::LINE_BYTES + 1),
        format!("[GC {}", "[".repeat(limits::NESTING)),
        "[GC (".repeat(20_000),
    ] {
        let log = Imported::text(&format!("{}{middle}\n{}", youngs([1]), youngs([2])));
        assert!(log.notices("incomplete").contains("line 2"));
        assert_eq!(log.pauses().len(), 2);
    }
}

#[test]
fn the_bytes_depend_only_on_the_log() {
    let import = |text: &str| recording(&[text.as_bytes()], &Options::default()).unwrap();
    assert!(import(CMS) == import(CMS));
    assert_ne!(Imported::text(CMS).0[0].run, Imported::text(G1).0[0].run);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_damage_leaves_a_sound_recording_with_the_same_pauses_at_each_detail(
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..12_usize, r"[\[\]()\n:.>-]|9{9,19}|[0-9]"), 1..12),
    ) {
        let mut text = [CMS, G1].concat();
        for (at, length, new) in edits {
            let at = at.index(text.len() - length);
            text.replace_range(at..at + length, &new);
        }
        let [all, least] = [Detail::Everything, Detail::Pauses].map(|detail| {
            let mut options = Options::default();
            options.detail = detail;
            let bytes = recording(&[text.as_bytes()], &options);
            Imported::read(Reader::from_bytes(bytes.unwrap()))
        });
        prop_assert_eq!(all.pauses(), least.pauses());
        assert_orderly(&all, &text);
    }
}
