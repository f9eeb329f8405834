//! The vmd format.
