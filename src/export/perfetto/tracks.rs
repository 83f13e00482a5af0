//! The tracks of a trace: a process for each run, with its threads and what belongs to none.

use super::packets::Packets;
use super::proto::*;
use super::track::Track;
use crate::export::ledger::Entry;
use crate::timeline::Thread;
use foldhash::{HashMap, HashSet};
use std::io::Write;

/// What a track is for. A thread is known by its ids, and by its name only if it has none.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Thread(usize, Thread),
    Named { parent: u64, name: &'static str },
}

#[derive(Default)]
pub struct Tracks {
    pub all: Vec<Track>,
    places: HashMap<Key, u32>,
    /// The track and the process id of each run.
    processes: Vec<(u64, i32)>,
    /// Processes and threads share their numbers, and one that is used twice ends its first user.
    ids: HashSet<i32>,
    last_id: i32,
}

impl Tracks {
    /// Declares the run at this place in the ledger, unless that has been done.
    pub fn add_process(&mut self, packets: &mut Packets<impl Write>, place: usize, run: &Entry) {
        if place == self.processes.len() {
            let pid = self.free_id(0);
            let labels = run.labels.iter().map(|(name, value)| format!("{name}={value}"));
            let process_labels = labels.chain([format!("recording={}", run.id)]).collect();
            let process =
                Some(ProcessDescriptor { pid, process_name: run.source.clone(), process_labels });
            self.processes
                .push((packets.track(TrackDescriptor { process, ..Default::default() }), pid));
        }
    }

    /// The id of a run's own track.
    pub fn process(&self, run: usize) -> u64 {
        self.processes[run].0
    }

    /// The place in [`Self::all`] of a thread's track.
    pub fn thread(
        &mut self,
        packets: &mut Packets<impl Write>,
        run: usize,
        thread: &Thread,
    ) -> u32 {
        let name = if (thread.id, thread.os_id) == (0, 0) { &thread.name } else { "" };
        let key = Key::Thread(run, Thread { name: name.into(), ..*thread });
        self.place(key, |tracks| {
            let descriptor = ThreadDescriptor {
                pid: tracks.processes[run].1,
                tid: tracks.free_id(thread.os_id.try_into().unwrap_or(0)).into(),
                thread_name: thread.name.clone(),
            };
            let uuid =
                packets.track(TrackDescriptor { thread: Some(descriptor), ..Default::default() });
            Track::new(uuid, "Overlapping", uuid)
        })
    }

    /// The place of a track below another. With a unit, it is a counter.
    pub fn named(
        &mut self,
        packets: &mut Packets<impl Write>,
        parent: u64,
        name: &'static str,
        unit: Option<i32>,
    ) -> u32 {
        self.place(Key::Named { parent, name }, |_| {
            let counter = unit.map(|unit| CounterDescriptor { unit });
            let track = TrackDescriptor {
                name: name.into(),
                parent_uuid: parent,
                counter,
                ..Default::default()
            };
            Track::new(packets.track(track), name, parent)
        })
    }

    fn place(&mut self, key: Key, declare: impl FnOnce(&mut Self) -> Track) -> u32 {
        self.places.get(&key).copied().unwrap_or_else(|| {
            let (place, track) = (self.all.len() as u32, declare(self));
            self.all.push(track);
            self.places.insert(key, place);
            place
        })
    }

    fn free_id(&mut self, mut wanted: i32) -> i32 {
        while wanted <= 0 || !self.ids.insert(wanted) {
            self.last_id += 1;
            wanted = self.last_id;
        }
        wanted
    }
}
