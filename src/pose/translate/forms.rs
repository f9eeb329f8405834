//! Chooses how each of a lean model's images is held, and so which arithmetic computes it.
//!
//! The models are chains of blocks that expand an image's channels, filter each channel, and project
//! them back. Large images are computed for a strip alone. Small ones have most of the channels, and
//! their blocks run on bytes. The first layers and the last lose too much as bytes, so they stay floats.

use std::collections::HashMap;

use super::tflite::{Activation, Kind, Model};
use crate::pose::strip::CELLS;

/// The least side of an image whose blocks run on bytes.
const SMALLEST: usize = 8;
/// A convolution that multiplies the channels by this much begins a block.
const EXPANSION: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// Floats, as NCHW.
    Planes,
    /// The same, for the strip's columns alone.
    Strip,
    /// Floats, as NHWC.
    Pixels,
    /// Values from 0 to 6 in a byte each, as NHWC.
    Bytes,
}

/// The form in which each tensor is computed.
pub fn choose(model: &Model) -> HashMap<usize, Form> {
    let mut forms = HashMap::from([(model.input, Form::Strip)]);
    for operation in &model.operations {
        let Some(&input) = forms.get(&operation.inputs[0]) else { continue };
        let form = match (model.shape(operation.output).as_slice(), operation.kind, input) {
            (_, Kind::Pad, _) => input,
            (&[_, side, _, _], ..) if side >= CELLS => Form::Strip,
            (&[_, side, _, _], ..) if side < SMALLEST => Form::Planes,
            (_, Kind::Convolve { depthwise: true, .. }, Form::Bytes) => Form::Bytes,
            (_, Kind::Convolve { .. }, Form::Bytes) | (_, Kind::Add, Form::Pixels) => Form::Pixels,
            (&[.., channels], Kind::Convolve { .. }, _)
                if operation.activation == Activation::Relu6
                    && channels >= EXPANSION * model.shape(operation.inputs[0])[3] =>
            {
                Form::Bytes
            }
            _ => Form::Planes,
        };
        forms.insert(operation.output, form);
    }
    forms
}
