//! Benchmarks of fuse.

fn main() {}
