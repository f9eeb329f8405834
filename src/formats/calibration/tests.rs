//! Tests of the calibration format.
