//! The pmx format.
