//! The trc format.
