//! Fusion of views into one skeleton.
