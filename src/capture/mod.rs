//! Frames from webcams, video files and network streams.
