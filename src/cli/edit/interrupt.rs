//! Ctrl-C, for the commands that write files.

use vmrec::edit::Output;

/// Sees to it that Ctrl-C, `kill` or a closed terminal leaves no part of an output behind.
pub fn discard_outputs_if_interrupted() {
    // This declines if one of those signals is ignored, as under `nohup`, and so it stays ignored.
    _ = ctrlc::try_set_handler(|| {
        Output::discard_all(|| {
            // A shell stops its loop or its script only if the command died of the signal.
            #[cfg(unix)]
            let _ = signal_hook::low_level::emulate_default_handler(signal_hook::consts::SIGINT);
            std::process::exit(130)
        })
    });
}
