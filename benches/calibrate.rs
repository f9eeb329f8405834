//! Benchmarks of calibrate.

fn main() {}
