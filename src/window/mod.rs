//! Interval arithmetic: union, sliding window and MMU.
