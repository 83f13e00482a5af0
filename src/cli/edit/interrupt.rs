//! Ctrl-C and `kill`, for the commands that write files.

use vmrec::edit::Output;

/// Sees to it that Ctrl-C or `kill` leaves no part of an output behind.
pub fn discard_outputs_if_interrupted() {
    // This declines if Ctrl-C is ignored, as it is for a script's background job.
    _ = ctrlc::try_set_handler(|| die_of(SIGINT));
    #[cfg(unix)]
    if let Ok(mut signals) = signal_hook::iterator::Signals::new([signal_hook::consts::SIGTERM]) {
        _ = std::thread::Builder::new().spawn(move || signals.forever().for_each(die_of));
    }
}

const SIGINT: i32 = 2;

fn die_of(signal: i32) {
    Output::discard_all(|| {
        // A shell stops its loop or its script only if the command died of the signal.
        #[cfg(unix)]
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        std::process::exit(128 + signal)
    })
}
