//! What the examples share, and none of it is about recording: a command line, and the last words.

use clap::Parser;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use vmrec::record::Finished;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The time that a frame may take.
pub const BUDGET: Duration = Duration::from_millis(16);

/// Calls a Lua script's update(frame) once a frame, records it, and says why frames were late.
#[derive(Parser)]
#[command(
    after_help = "The variable VMREC changes the recording: VMREC='maxage=5s,dump-on=frame>16ms'"
)]
pub struct Args {
    /// The script; without one, a small dungeon game
    script: Option<PathBuf>,
    /// How many frames to run
    #[arg(long, default_value_t = 600)]
    pub frames: u32,
    /// Where to record
    #[arg(long, default_value = "game.jfr")]
    pub out: PathBuf,
}

impl Args {
    /// The script's name and its source.
    pub fn script(&self) -> Result<(String, String)> {
        let Some(path) = &self.script else {
            return Ok(("dungeon.lua".into(), include_str!("../scripts/dungeon.lua").into()));
        };
        let name = path.display().to_string();
        let source = std::fs::read_to_string(path).map_err(|error| format!("{name}: {error}"))?;
        if path
            .canonicalize()
            .is_ok_and(|path| self.out.canonicalize().is_ok_and(|out| out == path))
        {
            return Err(format!("{name} is the script; give --out another name").into());
        }
        // Lua takes no byte order mark.
        Ok((name, source.trim_start_matches('\u{feff}').to_owned()))
    }
}

/// Runs an example, and prints its error as a sentence.
pub fn main(run: fn(Args) -> Result<()>) -> ExitCode {
    run(Args::parse()).map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::from(2)
        },
        |()| ExitCode::SUCCESS,
    )
}

/// Stands in for a slow call into the host, such as a write to disk.
pub fn host_io(milliseconds: f64) {
    std::thread::sleep(Duration::try_from_secs_f64(milliseconds / 1e3).unwrap_or_default());
}

/// Prints what `vmrec pauses` and `vmrec why` say of the recording, or else of its last dump.
pub fn report(recording: Option<PathBuf>, finished: &Finished) -> Result<()> {
    finished.dumps.iter().for_each(|dump| eprintln!("Dumped {}", dump.display()));
    let Some(path) = recording.as_ref().or(finished.dumps.last()) else {
        eprintln!("VMREC kept the recording off the disk, so there is nothing to report.");
        return Ok(());
    };
    eprintln!("Recorded {}\n", path.display());
    match write!(
        anstream::stdout(),
        "{:#}",
        vmrec::report::text::explain(path).map_err(|error| error.to_string())?
    ) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
