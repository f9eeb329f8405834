//! Tests of animate.
