//! Benchmarks of rig.

fn main() {}
