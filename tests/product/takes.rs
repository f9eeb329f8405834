//! Tests of takes.
