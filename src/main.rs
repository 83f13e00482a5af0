//! The `vmrec` command.

fn main() {}
