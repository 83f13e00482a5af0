//! Logs that a JVM writes during the test, against what the JVM itself counts.

use crate::corpus::assert_orderly;
use crate::imported::Imported;
use crate::support::Jdk;
use std::path::Path;

const DECORATORS: [&str; 4] =
    ["none", "uptime,level,tags", "time,pid", "t,utc,u,tm,um,tn,un,hn,p,ti,l,tg"];

#[test]
#[ignore = "needs JDK 17 and 25"]
fn each_collector_gives_the_same_pauses_under_any_decorators_and_rotation() {
    let program = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/import/Churn.java");
    let folder = tempfile::tempdir().unwrap();
    Jdk(17).command("javac").arg("-d").arg(folder.path()).arg(program).assert().success();
    for (jdk, collector) in Jdk::BOTH
        .into_iter()
        .flat_map(|jdk| ["Serial", "Parallel", "G1", "Shenandoah", "Z"].map(|it| (jdk, it)))
    {
        let run = tempfile::tempdir().unwrap();
        std::fs::create_dir(run.path().join("rotated")).unwrap();
        let logs = DECORATORS
            .iter()
            .enumerate()
            .map(|(index, it)| format!("-Xlog:gc*,safepoint:file={index}.log:{it}"));
        let mut java = jdk.command("java");
        java.current_dir(run.path())
            .args(logs)
            .arg("-Xlog:gc*,safepoint:file=rotated/gc.log::filecount=900,filesize=16k");
        java.args(["-Xmx96m", &format!("-XX:+Use{collector}GC"), "-cp"])
            .arg(folder.path())
            .arg("Churn");
        let counted =
            String::from_utf8(java.assert().success().get_output().stderr.clone()).unwrap();

        let text = std::fs::read_to_string(run.path().join("0.log")).unwrap();
        let timed = text.lines().filter(|line| {
            line.starts_with("GC(") && line.contains(" Pause ") && line.ends_with("ms")
        });
        let lengths =
            timed.map(|line| line.rsplit(' ').next().unwrap().replace(['.', 'm', 's'], "") + "000");
        let expected: Vec<i64> = lengths.map(|nanos| nanos.parse().unwrap()).collect();
        for name in ["0.log", "1.log", "2.log", "3.log", "rotated"] {
            let (log, context) =
                (Imported::open(&run.path().join(name)), format!("{jdk:?} {collector} {name}"));
            assert_eq!(
                Vec::from_iter(log.pauses().iter().map(|pause| pause.1)),
                expected,
                "{context}"
            );
            assert_eq!((log.runs(), log.notices("incomplete")), (1, String::new()), "{context}");
            assert_orderly(&log, &context);
            if matches!(collector, "Serial" | "Parallel") {
                let collections = format!("collections {}", log.of("jdk.GarbageCollection").len());
                assert_eq!(counted.trim(), collections, "{context}");
            }
        }
    }
}
