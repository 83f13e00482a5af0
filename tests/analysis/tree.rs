use crate::fixture::{MS, Recording, load, run, stack};
use serde_json::json;
use vmrec::analysis::{During, Grouping, Shape, Source, Tree, TreeOptions};
use vmrec::events::AllocationSample;
use vmrec::write::{Class, Thread};

/// A line for each node under the root: `name self total` in milliseconds, after a dot for each level.
fn outline(bytes: &[u8], options: TreeOptions) -> Vec<String> {
    let tree = Tree::of(&load(bytes.to_vec(), &options.load()), &options).unwrap();
    let line = |node: &vmrec::analysis::Node| {
        let name = tree.name(node).split(" (").next().unwrap();
        format!(
            "{}{name} {} {}",
            ".".repeat(node.depth as usize - 1),
            node.own / MS,
            node.total / MS
        )
    };
    tree.nodes[1..].iter().map(line).collect()
}

/// Seven call paths over three classes in two packages, with recursion and a call back.
fn example() -> Vec<u8> {
    let mut recording = Recording::lasting(100.0);
    for (weight, path) in [
        (5.0, ""),
        (10.0, "app.Main:load"),
        (20.0, "app.Main:load io.Reader:read"),
        (3.0, "app.Main:load io.Reader:read app.Main:tick"),
        (6.0, "app.Parser:parse"),
        (9.0, "app.Parser:parse app.Parser:parse"),
        (12.0, "app.Parser:parse app.Parser:parse io.Reader:read"),
        (1.0, "io.Reader:close"),
    ] {
        recording.sample(50.0, weight, &format!("app.Main:main {path}"));
        recording.writer.rotate().unwrap();
    }
    recording.bytes()
}

fn view(by: Grouping, shape: Shape) -> Vec<String> {
    outline(&example(), TreeOptions { by, shape, ..TreeOptions::default() })
}

#[test]
fn adjacent_frames_of_one_class_or_package_merge() {
    assert_eq!(
        view(Grouping::Method, Shape::Forward),
        [
            "main 5 66",
            ".load 10 33",
            "..read 20 23",
            "...tick 3 3",
            ".parse 6 27",
            "..parse 9 21",
            "...read 12 12",
            ".close 1 1"
        ]
    );
    assert_eq!(
        view(Grouping::Class, Shape::Forward),
        [
            "app.Main 15 66",
            ".app.Parser 15 27",
            "..io.Reader 12 12",
            ".io.Reader 21 24",
            "..app.Main 3 3"
        ]
    );
    assert_eq!(view(Grouping::Package, Shape::Forward), ["app 30 66", ".io 33 36", "..app 3 3"]);
}

#[test]
fn the_flat_view_counts_recursion_once() {
    assert_eq!(
        view(Grouping::Method, Shape::Flat),
        ["read 32 35", "parse 15 27", "load 10 33", "main 5 66", "tick 3 3", "close 1 1"]
    );
    assert_eq!(
        view(Grouping::Class, Shape::Flat),
        ["io.Reader 33 36", "app.Main 18 66", "app.Parser 15 27"]
    );
    assert_eq!(view(Grouping::Package, Shape::Flat), ["app 33 66", "io 33 36"]);
}

#[test]
fn callers_carry_the_callees_weight() {
    assert_eq!(
        view(Grouping::Method, Shape::Reverse)[..6],
        ["read 0 32", ".load 0 20", "..main 20 20", ".parse 0 12", "..parse 0 12", "...main 12 12"]
    );
}

fn game() -> Vec<u8> {
    let mut recording = Recording::lasting(200.0);
    recording.frame(1, 0.0..10.0, None).sample(4.0, 4.0, "update draw").gc(
        5.0..7.0,
        "mark",
        "update draw",
    );
    recording.frame(2, 100.0..140.0, None).sample(109.0, 9.0, "update load");
    recording.pause(110.0..130.0, "compile", "update load").gc(
        115.0..120.0,
        "sweep",
        "update load",
    );
    recording.host_call(130.0..133.0, "read", 0.0, "update load");
    recording.on(&Thread::new("worker", 2)).sample(120.0, 1.0, "work");
    recording.bytes()
}

#[test]
fn pauses_and_host_calls_are_leaves() {
    let during = |during| outline(&game(), TreeOptions { during, ..TreeOptions::default() });
    let load = [".load 9 32", "..[compile] 15 15", "..[GC] 5 5", "..[host] read 3 3"];
    assert_eq!(
        during(None),
        [&["update 0 38"], &load[..], &[".draw 4 6", "..[GC] 2 2", "work 1 1"]].concat()
    );
    assert_eq!(during(Some(During::Missed)), [&["update 0 32"], &load[..]].concat());
    assert_eq!(during(Some(During::Hitches)), [&["update 0 32"], &load[..]].concat());
    assert_eq!(
        during(Some(During::Pauses))[..4],
        ["update 0 22", ".load 0 20", "..[compile] 15 15", "..[GC] 5 5"]
    );
}

#[test]
fn threads_can_be_picked_or_kept_apart() {
    let options = TreeOptions { thread: Some("worker".into()), ..TreeOptions::default() };
    assert_eq!(outline(&game(), options), ["work 1 1"]);
    for shape in [Shape::Forward, Shape::Reverse, Shape::Flat] {
        let lines =
            outline(&game(), TreeOptions { per_thread: true, shape, ..TreeOptions::default() });
        assert_eq!(lines[0], "[thread main] 0 38");
        assert_eq!(lines[lines.len() - 2..], ["[thread worker] 0 1", ".work 1 1"]);
    }
}

#[test]
fn allocations_are_weighed_in_bytes() {
    let mut recording = Recording::lasting(10.0);
    let (object_class, stack) = (&Class::new("table"), Some(&stack("a/b.lua:f c.lua:\"g\"")));
    for weight in [100, 28] {
        recording.event(1.0..1.0, &AllocationSample { object_class, weight, stack });
    }
    let file = recording.file();
    let tree = run("tree --alloc --json --by folder", &[&file]).json();
    assert_eq!((&tree["unit"], &tree["total"]), (&json!("bytes"), &json!(128)));
    let leaf = json!({"name": "(top level)", "self": 128, "total": 128, "children": []});
    assert_eq!(
        tree["children"],
        json!([{"name": "a", "self": 0, "total": 128, "children": [leaf]}])
    );
    let flat = run("tree --alloc --json --flat", &[&file]).json();
    assert_eq!([0, 1].map(|row| &flat["children"][row]["name"]), ["\"g\" (c.lua)", "f (a/b.lua)"]);
    assert!(run("tree", &[&file]).stderr.contains("add --alloc"));
}

#[test]
fn ten_thousand_levels_need_no_stack() {
    let mut recording = Recording::lasting(10.0);
    recording.sample(1.0, 1.0, &"a:ping b:pong ".repeat(5000));
    let bytes = recording.bytes();
    let small_stack = std::thread::Builder::new().stack_size(256 << 10);
    let work = move || {
        for (shape, nodes) in [(Shape::Forward, 10_001), (Shape::Reverse, 10_001), (Shape::Flat, 3)]
        {
            let options =
                TreeOptions { shape, source: Source::Execution, ..TreeOptions::default() };
            let tree = Tree::of(&load(bytes.clone(), &options.load()), &options).unwrap();
            let mut json = Vec::new();
            tree.write_json(&mut json).unwrap();
            assert_eq!(json.iter().filter(|&&byte| byte == b'}').count(), nodes);
            assert!(tree.to_string().len() < 200 * nodes);
        }
    };
    small_stack.spawn(work).unwrap().join().unwrap();
}
