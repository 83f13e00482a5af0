//! The pages as people meet them. Scripts in these tests use the page's `$` and `$$`.

use crate::chromium::Chromium;
use crate::game::Game;
use crate::support::{corpus, stdout, vmrec};
use crate::{HOSTILE, ask, hostile_recording, report};
use serde_json::{Value, json};
use std::fs::File;
use std::path::Path;
use tempfile::{TempDir, tempdir};
use vmrec::write::ChunkWriter;

fn open(file: &Path, folder: &TempDir) -> Chromium {
    let mut browser = Chromium::start();
    browser.open(&report(file, folder.path(), &[]));
    browser
}

fn view(browser: &mut Chromium) -> [f64; 2] {
    serde_json::from_value(browser.eval("[+$('#range').dataset.from, +$('#range').dataset.to]"))
        .unwrap()
}

fn titles(browser: &mut Chromium) -> Vec<String> {
    serde_json::from_value(browser.eval("$$('.track b').map(it => it.textContent)")).unwrap()
}

/// Zooms with the mouse and the keys, then clicks the worst frame.
fn check_the_timeline(browser: &mut Chromium, file: &Path) {
    let duration = ask("pauses", file, &[])["duration_ns"].as_f64().unwrap();
    assert_eq!(view(browser), [0.0, duration]);
    browser.drag(".track .u-over", 0.25, 0.5);
    let is_near = |seen: [f64; 2], shares: [f64; 2]| {
        seen.iter().zip(shares).all(|(time, share)| (time / duration - share).abs() < 0.005)
    };
    assert!(is_near(view(browser), [0.25, 0.5]), "{:?} of {duration}", view(browser));
    ["-", "ArrowRight"].into_iter().for_each(|key| browser.press(key));
    assert!(is_near(view(browser), [0.25, 0.75]), "{:?} of {duration}", view(browser));

    let why = ask("why", file, &[]);
    let missed = why["missed"].as_array().unwrap();
    let worst = missed.iter().max_by_key(|late| late["duration_ns"].as_i64()).unwrap();
    browser.click("#missed button");
    let [from, to] = view(browser);
    let [start, took] = ["start_ns", "duration_ns"].map(|key| worst[key].as_f64().unwrap());
    assert!(from <= start && start + took <= to);
    // A frame fills a third of the view. A hitch has a window on each side of its pauses.
    match why["frames"].as_u64() {
        Some(0) => assert!(to - from < duration / 4.0),
        _ => assert!((to - from - duration.min(3.0 * took)).abs() < 1.0),
    }
    let parts = worst["parts"].as_array().unwrap().iter().take(6).map(|part| &part["ns"]);
    let times: Vec<_> =
        [&worst["duration_ns"], &worst["budget_ns"]].into_iter().chain(parts).collect();
    assert_eq!(browser.eval("$$('#detail data').slice(0, 8).map(it => +it.value)"), json!(times));
    let detail = browser.eval("$('#detail').innerText");
    let cause = ["kind", "name", "function"].map(|key| worst["cause"][key].as_str());
    for words in cause.into_iter().flatten().chain([&*format!(" {}: ", worst["frame"])]) {
        assert!(detail.as_str().unwrap().contains(words), "no {words} in {detail}");
    }

    // A click on the frame itself selects it too.
    browser.eval("timeline.select(null)");
    let middle = (start + took / 2.0 - from) / (to - from);
    browser.drag(".track .u-over", middle, middle);
    assert_eq!(browser.eval("$('#detail').innerText"), detail);
    browser.press("0");
    assert_eq!(view(browser), [0.0, duration]);
}

fn check_a_window(browser: &mut Chromium, file: &Path, [window, threshold]: [&str; 2]) {
    browser.fill("#window", window);
    browser.fill("#threshold", threshold);
    let pauses = ask("pauses", file, &["--window", window, "--threshold", threshold]);
    assert_eq!(
        browser.eval("$$('#excess data').map(it => +it.value)"),
        json!([pauses["hitch_count"], pauses["windows_over"], pauses["worst_paused_ns"]]),
        "{threshold} ms in {window} ms"
    );
}

fn check_the_windows(browser: &mut Chromium, file: &Path) {
    let settings = [["30", "10"], ["16.7", "2.9"], ["1", "0.3"], ["0.25", "0"], ["1000", "95"]];
    for setting in settings.into_iter().chain([["600000", "40"]]) {
        check_a_window(browser, file, setting);
    }
}

fn check_the_flame_graph(browser: &mut Chromium, file: &Path) {
    for (place, by) in [(3, "package"), (2, "class"), (1, "method")] {
        browser.click(&format!("#flame-by :nth-child({place})"));
        // It nests too deep for serde_json, so the browser reads it.
        let tree = stdout(vmrec().arg("tree").arg(file).args(["--json", "--by", by]));
        let top = "(tree => [tree, tree.children[0]].map(it => [it.name, it.total]))";
        let shown = "$$('#flame button').slice(0, 2).map(({ node }) => [node.name, node.total])";
        assert_eq!(browser.eval(shown), browser.eval(&format!("{top}({tree})")));
    }
    browser.click("#flame button:last-child");
    assert_eq!(browser.eval("document.activeElement.style.width"), "100%");
    ["Escape", "ArrowDown"].into_iter().for_each(|key| browser.press(key));
    assert_eq!(browser.eval("document.activeElement.node.depth"), 1);
}

fn check_everything(file: &Path, folder: &TempDir) {
    let mut browser = open(file, folder);
    check_the_timeline(&mut browser, file);
    check_the_windows(&mut browser, file);
    check_the_flame_graph(&mut browser, file);

    let paper = "getComputedStyle(document.body).backgroundColor";
    let light = browser.eval(paper);
    browser.click("#theme");
    assert_ne!(browser.eval(paper), light);
    let phone = json!({ "width": 360, "height": 700, "deviceScaleFactor": 2, "mobile": false });
    browser.call("Emulation.setDeviceMetricsOverride", phone);
    assert_eq!(browser.eval("document.documentElement.scrollWidth <= innerWidth"), true);
    browser.assert_quiet();
}

#[test]
#[ignore = "needs Chromium"]
fn a_made_up_game() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("game.jfr");
    Game::default().record(&file);
    check_everything(&file, &folder);
}

#[test]
#[cfg(feature = "luau")]
#[ignore = "needs Chromium and the corpus"]
fn the_luau_game() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("luau.jfr");
    let program = Path::new(env!("CARGO_BIN_EXE_vmrec")).with_file_name("examples/luau");
    assert!(program.exists(), "run `cargo build --features luau --examples` first");
    let mut example = assert_cmd::Command::new(program);
    example.arg(corpus("lua/game.lua")).arg("--out").arg(&file).assert().success();
    check_everything(&file, &folder);
}

#[test]
#[ignore = "needs Chromium and the corpus"]
fn a_hotspot_recording() {
    check_everything(&corpus("jfr/hotspot/jdk17-g1-multichunk.jfr"), &tempdir().unwrap());
}

#[test]
#[ignore = "needs Chromium and the corpus"]
fn an_incremental_cms_log() {
    let file = corpus("jfr/hotspot/jdk8-cms-incremental.gc.log");
    let mut browser = open(&file, &tempdir().unwrap());
    assert!(titles(&mut browser).ends_with(&["Heap".into(), "CMS duty cycle".into()]));
    check_the_timeline(&mut browser, &file);
    check_the_windows(&mut browser, &file);
    browser.assert_quiet();
}

#[test]
#[ignore = "needs Chromium"]
fn an_empty_recording() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("empty.jfr");
    ChunkWriter::new(File::create(&file).unwrap(), 0).finish().unwrap();
    let mut browser = open(&file, &folder);
    assert_eq!(browser.eval("$('h1').innerText"), "No pauses were recorded.");
    browser.assert_quiet();
}

#[test]
#[ignore = "needs Chromium"]
fn a_thinned_recording_keeps_its_longest_pause_in_every_pixel() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("long.jfr");
    Game { frames: 5000, ..Game::default() }.record(&file);
    let mut browser = open(&file, &folder);
    assert_eq!(browser.eval("data.timeline.thinned && $('#window').disabled"), true);

    // The height of each column of the world's GC track, as it is on the canvas.
    let drawn = browser.eval(
        "(({ plot, top }) => {
            const { left, top: y, width, height } = plot.bbox;
            const { data } = plot.ctx.getImageData(left, y, width, height);
            const rows = Array(width).fill(1);
            for (let at = 0; at < data.length; at += 4) {
                if (data[at + 3] > 0 && data[at + 2] > data[at] + 20) rows[(at / 4) % width]++;
            }
            return rows.map(filled => (top * filled) / height);
        })(timeline.rows.find(({ track }) => track.title === 'gc' && !track.thread))",
    );
    let drawn: Vec<f64> = serde_json::from_value(drawn).unwrap();
    let timeline = vmrec::timeline::Timeline::open(&file, &Default::default()).unwrap();
    let run = &timeline.runs[0];
    let is_gc = |span: &&vmrec::timeline::Span| timeline.symbols.kind_of(span.label) == "gc";
    for pause in run.pauses.iter().filter(is_gc).filter(|span| !span.is_burst()) {
        let x = (pause.start as f64 / run.duration as f64 * drawn.len() as f64) as usize;
        assert!(drawn[x] >= pause.duration() as f64, "{pause:?} is hidden at {x}");
    }
    assert!(drawn.iter().any(|&height| height < 3e6), "the whole track is filled");

    check_the_timeline(&mut browser, &file);
    check_a_window(&mut browser, &file, ["30", "10"]);
    browser.eval(
        "($('#window-slider').value = 3, $('#window-slider').dispatchEvent(new Event('input')))",
    );
    let fullest = ask("pauses", &file, &["--window", "100"])["worst_paused_ns"].clone();
    assert_eq!(browser.eval("+$('#excess .fullest').value"), fullest);
    browser.assert_quiet();
}

#[test]
#[ignore = "needs Chromium"]
fn names_stay_text() {
    let folder = tempdir().unwrap();
    let file = hostile_recording(folder.path());
    let mut browser = open(&file, &folder);
    browser.click("#missed button");
    browser.click(".track .u-over");
    let shows = |browser: &mut Chromium, selector: &str| {
        let text = browser.eval(&format!("$('{selector}').textContent"));
        assert!(text.as_str().unwrap().contains(HOSTILE), "{selector} has {text}");
        assert_eq!(browser.eval("$$('img').length"), Value::from(0));
    };
    for selector in ["#tip", "header", "#tracks", "#detail", "#late", "#pauses", "#flame", "#gc"] {
        shows(&mut browser, selector);
    }
    assert_eq!(
        browser.eval("$('.facts b').textContent"),
        file.file_name().unwrap().to_str().unwrap()
    );
    browser.assert_quiet();

    let page = folder.path().join("diff.html");
    vmrec().arg("diff").args([&file, &file]).arg("-o").arg(&page).assert().success();
    browser.open(&page);
    shows(&mut browser, "#changes");
    assert_eq!(browser.eval("$$('canvas').length"), 2);
    browser.assert_quiet();
}

#[test]
#[ignore = "needs Chromium and the corpus"]
fn every_kind_of_input_opens() {
    let (folder, mut browser) = (tempdir().unwrap(), Chromium::start());
    let page = folder.path().join("page.html");
    let runs = ["jdk11-g1.jfr", "jdk21-zgc.jfr"].map(|it| corpus("jfr/hotspot").join(it));
    let others = [
        "gclogs/jdk1.4-serial-plain.log",
        "gclogs/unified-zgc-stalls.log",
        "jfr/public/jfr-parser-async-profiler.jfr.gz",
        "openj9/synthetic/lost-records.trc",
        "phoneme/nested.log",
    ];
    for files in others.map(|it| vec![corpus(it)]).into_iter().chain([runs.to_vec()]) {
        let ran = vmrec().arg("report").args(&files).arg("-o").arg(&page).output().unwrap();
        assert!(matches!(ran.status.code(), Some(0 | 1)), "{files:?}: {ran:?}");
        browser.open(&page);
        browser.eval("$$('button').slice(0, 60).forEach(button => button.click())");
        browser.assert_quiet();
    }
    browser.click("#pauses .link[data-run='1']");
    assert_eq!(browser.eval("$('#run').value"), "1");
}
