//! Tests of the whole product, in one binary to keep linking short.

mod animate;
mod calibrate;
mod commands;
mod console;
mod exports;
mod faults;
mod rig;
mod support;
mod takes;
mod tracking;
