//! A game loop.

fn main() {}
