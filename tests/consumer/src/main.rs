//! Records events of its own schema into the file that is its argument, and prints what it reads back.
#![deny(warnings, missing_docs)]
#![forbid(unsafe_code)]

use std::time::{Duration, SystemTime};
use vmrec::record::Recorder;
use vmrec::write::{Class, Latin1, Method, Symbol, Thread, Utf16};

mod events {
    include!(concat!(env!("OUT_DIR"), "/events.rs"));
}
use events::{AssetLoad, Everything, Place, Point};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("name a file")?;
    let recorder = Recorder::to_file(&path)?;
    let writer = recorder.writer();
    let texture = Symbol::new("texture");
    drop(writer.span(AssetLoad {
        name: "sky.png",
        size: 4096,
        r#type: &texture,
        r#gen: 2,
        stack: None,
    }));
    writer.emit(&events::Option {});
    let (module, place) =
        (Class::new("game.lua"), Place { name: "dock", at: Point { x: -1, y: 2 } });
    writer.emit(&Everything {
        flag: true,
        tiny: -8,
        small: -16,
        port: 80,
        medium: -32,
        count: 32,
        large: -64,
        ratio: 0.5,
        exact: 0.25,
        letter: 0xe9,
        wide: Utf16(&[0xd83d, 0xde00]),
        narrow: Latin1(b"caf\xe9"),
        wait: Some(Duration::from_millis(3)),
        when: SystemTime::UNIX_EPOCH + Duration::from_secs(86_400),
        owner: &Thread::new("loader", 7),
        origin: None,
        callee: &Method::new(&module, "update"),
        module: &module,
        place,
        route: &[place, Place::default()],
        scores: &[-1, 300],
    });
    recorder.finish()?;

    for chunk in vmrec::input::open(&path)? {
        for event in chunk?.events_of(|ty| ty.name == "game.AssetLoad") {
            println!(
                "{:?} {:?} {:?}",
                event.get("name").as_str(),
                event.get("size").as_u64(),
                event.get("type").as_str()
            );
        }
    }
    Ok(())
}
