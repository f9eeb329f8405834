//! Where the motion goes: the viewer, live receivers and files.

mod files;

pub use files::{Files, Tracked};
