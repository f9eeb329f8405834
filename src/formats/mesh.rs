//! The mesh format.
