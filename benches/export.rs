//! Benchmarks of export.

fn main() {}
