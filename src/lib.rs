//! Live markerless motion capture from two ordinary cameras.
//!
//! The world is right-handed with Z up, in metres, with the floor at z = 0. Cameras use OpenCV's
//! axes, with pixel centres at integers. Times are seconds. Any other convention stays inside the
//! module of the format that needs it.

// Each group imports only from itself and from the groups below it.
pub mod cli;
pub mod console;

pub mod config;
pub mod engine;

pub mod capture;
pub mod formats;
pub mod output;
pub mod pose;
pub mod take;

pub mod animate;
pub mod calibrate;
pub mod fuse;
pub mod rig;

pub mod avatar;
pub mod body;
pub mod camera;
pub mod frame;
pub mod motion;
pub mod view;
