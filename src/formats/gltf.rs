//! The gltf format.
