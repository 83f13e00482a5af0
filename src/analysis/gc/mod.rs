//! What the garbage collector did.
