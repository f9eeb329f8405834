//! File formats: one module each, with reader and writer together.

pub mod bvh;
pub mod calibration;
pub mod character;
pub mod csv;
pub mod file;
pub mod gltf;
pub mod keyframes;
pub mod mesh;
pub mod pmx;
pub mod rig_json;
pub mod texture;
pub mod trc;
pub mod vmd;
