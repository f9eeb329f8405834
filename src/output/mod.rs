//! Live outputs.
