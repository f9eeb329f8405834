//! The pose model.
