//! The keyframes format.
