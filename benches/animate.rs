//! Benchmarks of animate.

fn main() {}
