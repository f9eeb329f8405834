//! Threads, channels and supervision.
