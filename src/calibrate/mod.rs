//! Calibration from the dancer alone.
