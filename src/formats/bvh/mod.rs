//! Biovision motion files. They have Y up and face +Z, and each joint lists its own channels.

mod read;
mod write;

pub use read::read;
pub use write::{write, zxy_angles};

#[cfg(test)]
mod tests;
