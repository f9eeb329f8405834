//! Recorded takes.
