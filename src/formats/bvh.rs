//! The bvh format.
