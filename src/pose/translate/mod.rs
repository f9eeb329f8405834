//! Translates the TFLite models to ONNX, keeping only what the wanted outputs need.
//!
//! Images are NCHW throughout, and are transposed only before a reshape. Padding is folded into
//! the convolution that follows it.

mod onnx;
mod tflite;

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use onnx::{Attribute, Graph};
use tflite::{Activation, Kind, Model, Operation, Window};

use super::assets::Verified;

/// One of a model's outputs.
pub struct Output<'a> {
    /// Its position among the TFLite model's outputs.
    pub index: usize,
    /// For the result of a convolution: the channels to keep, in this order.
    pub channels: Option<&'a [usize]>,
}

/// The ONNX file of a model that computes these outputs, in this order.
pub fn translate(file: &Verified, outputs: &[Output]) -> Result<Vec<u8>> {
    // SAFETY: the file has the checksum of a published model.
    let model = unsafe { Model::new(file.bytes()) };
    let mut graph = Graph::default();
    let names = HashMap::from([(model.input, graph.input(&channels_first(&model.shape(model.input))))]);
    let kept = outputs.iter().filter_map(|output| Some((model.outputs[output.index], output.channels?))).collect();
    let mut translator = Translator { model: &model, graph, names, kept };
    for output in outputs {
        let name = translator.tensor(model.outputs[output.index])?;
        translator.graph.output(name);
    }
    Ok(translator.graph.into_file())
}

struct Translator<'a> {
    model: &'a Model<'a>,
    graph: Graph,
    /// The ONNX name of each tensor translated so far.
    names: HashMap<usize, String>,
    /// The channels to keep of those tensors that are not needed whole.
    kept: HashMap<usize, &'a [usize]>,
}

impl Translator<'_> {
    /// Translates what computes a tensor, and returns the tensor's name.
    fn tensor(&mut self, tensor: usize) -> Result<String> {
        if let Some(name) = self.names.get(&tensor) {
            return Ok(name.clone());
        }
        let operation = self.model.producer(tensor).context("a constant stands where an image should")?;
        let result = self.operation(operation)?;
        let name = match operation.activation {
            Activation::None => result,
            Activation::Relu => self.graph.node("Relu", vec![result], vec![]),
            Activation::Relu6 => {
                let inputs = vec![result, self.graph.floats(&[], &[0.0]), self.graph.floats(&[], &[6.0])];
                self.graph.node("Clip", inputs, vec![])
            }
        };
        self.names.insert(tensor, name.clone());
        Ok(name)
    }

    fn operation(&mut self, operation: &Operation) -> Result<String> {
        let first = operation.inputs[0];
        let shape = self.model.shape(operation.output);
        let (operator, inputs, attributes) = match operation.kind {
            Kind::Convolve { window, depthwise } => return self.convolution(operation, window, depthwise),
            Kind::Add => ("Add", self.inputs(operation)?, vec![]),
            Kind::Logistic => ("Sigmoid", self.inputs(operation)?, vec![]),
            Kind::Concatenate { axis } => {
                ("Concat", self.inputs(operation)?, vec![Attribute::integer("axis", axis.into())])
            }
            Kind::DepthToSpace { block } => {
                ("DepthToSpace", self.inputs(operation)?, vec![Attribute::integer("blocksize", block.into())])
            }
            Kind::MaxPool { window, size } => {
                let (input, attributes) = self.windowed(first, window, size)?;
                ("MaxPool", vec![input], attributes)
            }
            Kind::Resize => {
                let scale = shape[1] as f32 / self.model.shape(first)[1] as f32;
                let inputs =
                    vec![self.tensor(first)?, String::new(), self.graph.floats(&[4], &[1.0, 1.0, scale, scale])];
                ("Resize", inputs, vec![Attribute::text("mode", "linear")])
            }
            Kind::Reshape => {
                let image = self.tensor(first)?;
                let pixels =
                    self.graph.node("Transpose", vec![image], vec![Attribute::integers("perm", &[0, 2, 3, 1])]);
                ("Reshape", vec![pixels, self.graph.integers(&shape)], vec![])
            }
            Kind::Pad => ("Pad", vec![self.tensor(first)?, self.graph.integers(&self.padding(operation))], vec![]),
            Kind::Expand => bail!("a constant stands where an image should"),
            Kind::Unknown(code) => bail!("TFLite operator {code} is not supported"),
        };
        Ok(self.graph.node(operator, inputs, attributes))
    }

    fn inputs(&mut self, operation: &Operation) -> Result<Vec<String>> {
        operation.inputs.iter().map(|&input| self.tensor(input)).collect()
    }

    fn convolution(&mut self, operation: &Operation, window: Window, depthwise: bool) -> Result<String> {
        let (weights, bias) = (self.model.floats(operation.inputs[1]), self.model.floats(operation.inputs[2]));
        let shape = self.model.shape(operation.inputs[1]);
        let (size, taps, depth) = (shape[1], shape[1] * shape[2], shape[3]);
        let all: Vec<usize> = (0..bias.len()).collect();
        let channels = self.kept.get(&operation.output).copied().unwrap_or(&all);

        // OHWI, or 1HWO when depthwise, becomes OIHW.
        let (groups, inputs) = if depthwise { (depth, 1) } else { (1, depth) };
        let mut reordered = Vec::with_capacity(weights.len());
        for &channel in channels {
            let start = if depthwise { channel } else { channel * taps * depth };
            for input in start..start + inputs {
                reordered.extend((0..taps).map(|tap| weights[input + tap * depth]));
            }
        }
        let bias: Vec<f32> = channels.iter().map(|&channel| bias[channel]).collect();

        let (image, mut attributes) = self.windowed(operation.inputs[0], window, size)?;
        attributes.push(Attribute::integer("group", groups as i64));
        let weights = self.graph.floats(&[channels.len(), inputs, size, size], &reordered);
        let bias = self.graph.floats(&[channels.len()], &bias);
        Ok(self.graph.node("Conv", vec![image, weights, bias], attributes))
    }

    /// What a padding operation adds before each NCHW axis, then after each.
    fn padding(&self, pad: &Operation) -> [usize; 8] {
        let amounts = self.model.integers(pad.inputs[1]);
        [0, 6, 2, 4, 1, 7, 3, 5].map(|index| amounts[index] as usize)
    }

    /// The image under a square filter, and the attributes that move the filter over it.
    fn windowed(&mut self, mut image: usize, window: Window, size: usize) -> Result<(String, Vec<Attribute>)> {
        let mut pads = [0; 4];
        if window.same {
            let side = self.model.shape(image)[1];
            let total = ((side.div_ceil(window.stride) - 1) * window.stride + size).saturating_sub(side);
            pads = [total / 2, total / 2, total.div_ceil(2), total.div_ceil(2)];
        }
        if let Some(pad @ Operation { kind: Kind::Pad, .. }) = self.model.producer(image)
            && let [0, 0, top, left, 0, 0, bottom, right] = self.padding(pad)
        {
            pads.iter_mut().zip([top, left, bottom, right]).for_each(|(pad, more)| *pad += more);
            image = pad.inputs[0];
        }
        let attributes = vec![
            Attribute::integers("kernel_shape", &[size; 2]),
            Attribute::integers("strides", &[window.stride; 2]),
            Attribute::integers("pads", &pads),
        ];
        Ok((self.tensor(image)?, attributes))
    }
}

fn channels_first(shape: &[usize]) -> [usize; 4] {
    [shape[0], shape[3], shape[1], shape[2]]
}
