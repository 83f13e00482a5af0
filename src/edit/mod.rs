//! Recordings in, a recording out: repair, cut and merge.
