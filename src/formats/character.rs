//! The character format.
