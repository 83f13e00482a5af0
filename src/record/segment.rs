//! The shared memory that outlives a crash: a private directory in tmpfs for each recording.
//!
//! ```text
//! /dev/shm/vmrec-UID/RECORDING_ID/
//!     lock       locked while the recorder runs; holds its process id
//!     metadata   a chunk with the event types and no events
//!     ring-N     one for each thread
//!     dead       made by the first recorder that starts after the crash
//! ```
//!
//! Only Linux has it. Elsewhere there is never a segment.

#[cfg(target_os = "linux")]
pub(super) use linux::Segment;
#[cfg(not(target_os = "linux"))]
pub(super) use other::Segment;

#[cfg(target_os = "linux")]
mod linux {
    use crate::limits::record::KEPT_CRASHES;
    use crate::record::error::at;
    use crate::record::ring::{HEADER_LEN, Ring};
    use crate::schema::metadata::Metadata;
    use crate::wire::RecordingId;
    use crate::write::StreamSink;
    use crate::write::raw::{Ends, RawWriter, Start};
    use rustix::fs::{FallocateFlags, fallocate, statvfs};
    use rustix::process::{Resource, geteuid, getrlimit};
    use std::fs::{self, DirBuilder, File};
    use std::io::{self, Write};
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
    use std::path::{Path, PathBuf};

    pub struct Segment {
        directory: PathBuf,
        _lock: File,
    }

    /// The directory of this user's segments.
    fn home() -> PathBuf {
        let root = std::env::var_os("VMREC_RINGS").filter(|root| !root.is_empty());
        root.map_or("/dev/shm".into(), PathBuf::from).join(format!("vmrec-{}", geteuid().as_raw()))
    }

    /// Anyone can make a directory of any name in `/dev/shm`.
    fn check_private(directory: &Path) -> io::Result<()> {
        let found = directory.symlink_metadata().map_err(at(directory))?;
        if found.is_dir() && found.uid() == geteuid().as_raw() && found.mode() & 0o077 == 0 {
            return Ok(());
        }
        Err(at(directory)(io::Error::new(
            io::ErrorKind::PermissionDenied,
            "it is not a private directory of this user",
        )))
    }

    /// A new file that can grow to `size`. Going past the limit would raise SIGXFSZ on a host's thread.
    fn create(path: &Path, size: usize) -> io::Result<File> {
        if getrlimit(Resource::Fsize).current.is_some_and(|limit| limit < size as u64) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        File::options().read(true).write(true).create(true).truncate(true).mode(0o600).open(path)
    }

    fn is_locked(directory: &Path) -> bool {
        File::open(directory.join("lock")).is_ok_and(|lock| lock.try_lock_shared().is_err())
    }

    fn entries(directory: &Path) -> impl Iterator<Item = fs::DirEntry> {
        directory.read_dir().into_iter().flatten().flatten()
    }

    /// Keeps the last crash's segment, and a few before it while they fit a quarter of the file system.
    fn remove_old_crashes(home: &Path) {
        // A directory's time is when its process started, which may be long before it died. Marking
        // it moves that on to when the death was first seen.
        let recency = |entry: fs::DirEntry| {
            let time = entry.metadata().ok()?.modified().ok()?;
            Some((File::create_new(entry.path().join("dead")).is_ok(), time, entry.path()))
        };
        let mut crashes: Vec<_> =
            entries(home).filter(|entry| !is_locked(&entry.path())).filter_map(recency).collect();
        crashes.sort();
        let size = |directory: &Path| -> u64 {
            entries(directory).filter_map(|file| Some(file.metadata().ok()?.len())).sum()
        };
        let room = statvfs(home)
            .map_or(u64::MAX, |system| system.f_blocks.saturating_mul(system.f_frsize) / 4);
        let mut total = 0;
        for (newer, (.., directory)) in crashes.iter().rev().enumerate() {
            total += size(directory);
            if newer >= KEPT_CRASHES || (newer > 0 && total > room) {
                let _ = fs::remove_dir_all(directory);
            }
        }
    }

    impl Segment {
        pub fn create(id: RecordingId) -> io::Result<Option<Self>> {
            let home = std::path::absolute(home())?;
            DirBuilder::new().mode(0o700).recursive(true).create(&home).map_err(at(&home))?;
            check_private(&home)?;
            remove_old_crashes(&home);
            let directory = home.join(id.to_string());
            DirBuilder::new().mode(0o700).create(&directory).map_err(at(&directory))?;
            let pid = std::process::id().to_string();
            let lock = create(&directory.join("lock"), pid.len()).and_then(|mut lock| {
                lock.lock()?;
                lock.write_all(pid.as_bytes()).map(|()| lock)
            });
            let lock = lock
                .map_err(at(&directory))
                .inspect_err(|_| drop(fs::remove_dir_all(&directory)))?;
            Ok(Some(Self { directory, _lock: lock }))
        }

        /// A ring whose pages are all reserved, so that a full tmpfs fails here and not in a store.
        pub fn ring(&self, number: usize, capacity: usize) -> io::Result<Ring> {
            let (path, size) =
                (self.directory.join(format!("ring-{number}")), HEADER_LEN + capacity);
            let ring = create(&path, size).and_then(|file| {
                rustix::io::retry_on_intr(|| {
                    fallocate(&file, FallocateFlags::empty(), 0, size as u64)
                })?;
                Ring::mapped(&file)
            });
            ring.inspect_err(|_| drop(fs::remove_file(&path)))
        }

        /// If this fails the older copy stays, and a recovery leaves out the events of newer types.
        pub fn save_metadata(&self, metadata: &Metadata) {
            let (sink, part) = (StreamSink::new(Vec::new()), self.directory.join("metadata.part"));
            let mut chunk =
                RawWriter::new(sink, RecordingId([0; 16]), Start::nanos_since(0), metadata);
            let written = chunk.flush(&[], 0, Ends::Recording).and_then(|()| {
                let bytes = chunk.into_sink().into_inner();
                create(&part, bytes.len())?.write_all(&bytes)
            });
            let _ = written.and_then(|()| fs::rename(&part, self.directory.join("metadata")));
        }

        pub fn remove(&self) {
            let _ = fs::remove_dir_all(&self.directory);
        }

        /// The segment of a recording whose process has died.
        #[cfg(feature = "read")]
        pub fn left_by(id: RecordingId) -> io::Result<Option<PathBuf>> {
            let home = home();
            let directory = home.join(id.to_string());
            if !directory.exists() {
                return Ok(None);
            }
            check_private(&home)?;
            // A forked child keeps the lock after its parent has died.
            let pid = fs::read_to_string(directory.join("lock"))
                .ok()
                .and_then(|pid| pid.parse::<u32>().ok());
            let is_alive = is_locked(&directory)
                && pid.is_none_or(|pid| Path::new(&format!("/proc/{pid}")).exists());
            Ok((!is_alive).then_some(directory))
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod other {
    use crate::record::ring::Ring;
    use crate::schema::metadata::Metadata;
    use crate::wire::RecordingId;
    use std::io;

    pub enum Segment {}

    impl Segment {
        pub fn create(_: RecordingId) -> io::Result<Option<Self>> {
            Ok(None)
        }

        pub fn ring(&self, _: usize, _: usize) -> io::Result<Ring> {
            match *self {}
        }

        pub fn save_metadata(&self, _: &Metadata) {}

        pub fn remove(&self) {}

        #[cfg(feature = "read")]
        pub fn left_by(_: RecordingId) -> io::Result<Option<std::path::PathBuf>> {
            Ok(None)
        }
    }
}
