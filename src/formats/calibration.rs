//! The calibration format.
