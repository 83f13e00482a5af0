//! The limits on what adapters take from a guest.

/// The innermost frames of a stack that are kept. A deeper stack is marked as truncated.
pub const MAX_STACK_DEPTH: usize = 128;

/// The bytes that are kept of the name of a function or a chunk.
pub const MAX_NAME_BYTES: usize = 200;

/// The functions that an adapter remembers. Past that, it forgets them all and starts again.
pub const MAX_FUNCTIONS: usize = 1 << 16;

/// The bytes that are kept of a field of a `tracing` span.
pub const MAX_FIELD_BYTES: usize = 1024;
