//! Translates the TFLite models to ONNX, keeping only what the wanted outputs need.
//!
//! Images are NCHW unless a lean model's [`Form`] says otherwise, and are transposed before a reshape.
//! Padding is folded into the convolution that follows it.

mod filter;
mod forms;
mod onnx;
mod tflite;

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use filter::Filter;
use forms::Form;
use onnx::{Attribute, Graph};
use tflite::{Activation, Kind, Model, Operation, Window};

use super::assets::Verified;
use super::strip::CELLS;

const TO_PIXELS: [usize; 4] = [0, 2, 3, 1];
const TO_PLANES: [usize; 4] = [0, 3, 1, 2];

/// One of a model's outputs.
pub struct Output<'a> {
    /// Its position among the TFLite model's outputs.
    pub index: usize,
    /// For the result of a convolution: the channels to keep, in this order.
    pub channels: Option<&'a [usize]>,
}

/// The ONNX file of a model that computes these outputs, in this order.
///
/// A `lean` model, which only the lite and full ones can be, takes a strip of the image and then that
/// strip's widening and narrowing. Its heat maps cover the strip alone.
pub fn translate(file: &Verified, outputs: &[Output], lean: bool) -> Result<Vec<u8>> {
    // SAFETY: the file has the checksum of a published model.
    let model = unsafe { Model::new(file.bytes()) };
    let (mut graph, side) = (Graph::default(), Some(model.shape(model.input)[1]));
    let image = graph.input(&[Some(1), Some(3), side, side.filter(|_| !lean)]);
    let strip = lean.then(|| [[None, Some(CELLS)], [Some(CELLS), None]].map(|shape| graph.input(&shape)));
    let forms = if lean { forms::choose(&model) } else { HashMap::new() };
    let kept = outputs.iter().filter_map(|output| Some((model.outputs[output.index], output.channels?))).collect();
    let mut translator = Translator { model: &model, graph, names: HashMap::new(), kept, forms, strip };
    translator.names.insert((model.input, translator.form(model.input)), image);
    for tensor in outputs.iter().map(|output| model.outputs[output.index]) {
        let name = translator.tensor(tensor, translator.form(tensor))?;
        translator.graph.output(name);
    }
    Ok(translator.graph.into_file())
}

struct Translator<'a> {
    model: &'a Model<'a>,
    graph: Graph,
    /// The ONNX name of each tensor translated so far.
    names: HashMap<(usize, Form), String>,
    /// The channels to keep of those tensors that are not needed whole.
    kept: HashMap<usize, &'a [usize]>,
    forms: HashMap<usize, Form>,
    /// The names of a lean model's widening and narrowing.
    strip: Option<[String; 2]>,
}

impl Translator<'_> {
    fn form(&self, tensor: usize) -> Form {
        self.forms.get(&tensor).copied().unwrap_or(Form::Planes)
    }

    /// Translates what computes a tensor in this form, and returns its name.
    fn tensor(&mut self, tensor: usize, form: Form) -> Result<String> {
        if let Some(name) = self.names.get(&(tensor, form)) {
            return Ok(name.clone());
        }
        let operation = self.model.producer(tensor).context("a constant stands where an image should")?;
        let name = match (self.form(tensor), form) {
            (computed, wanted) if computed == wanted => self.activated(operation, form)?,
            // An expanded image is cheaper to compute whole than to widen.
            (Form::Strip, Form::Planes) if operation.activation == Activation::Relu6 => {
                self.activated(operation, form)?
            }
            (Form::Strip, Form::Planes) => {
                let (strip, [widening, _]) =
                    (self.tensor(tensor, Form::Strip)?, self.strip.clone().unwrap_or_default());
                self.graph.node("MatMul", vec![strip, widening], vec![])
            }
            (Form::Pixels, Form::Planes) => {
                let pixels = self.tensor(tensor, Form::Pixels)?;
                self.graph.transpose(pixels, TO_PLANES)
            }
            (Form::Planes, Form::Pixels) => {
                let planes = self.tensor(tensor, Form::Planes)?;
                self.graph.transpose(planes, TO_PIXELS)
            }
            (computed, wanted) => bail!("an image cannot go from {computed:?} to {wanted:?}"),
        };
        self.names.insert((tensor, form), name.clone());
        Ok(name)
    }

    fn activated(&mut self, operation: &Operation, form: Form) -> Result<String> {
        let result = self.operation(operation, form)?;
        Ok(match operation.activation {
            Activation::None => result,
            Activation::Relu => self.graph.node("Relu", vec![result], vec![]),
            Activation::Relu6 if form == Form::Bytes => result,
            Activation::Relu6 => {
                let inputs = vec![result, self.graph.scalar(0_f32), self.graph.scalar(6_f32)];
                self.graph.node("Clip", inputs, vec![])
            }
        })
    }

    fn operation(&mut self, operation: &Operation, form: Form) -> Result<String> {
        let first = operation.inputs[0];
        let (operator, inputs, attributes) = match operation.kind {
            Kind::Convolve { window, depthwise } => return self.convolution(operation, form, window, depthwise),
            Kind::Resize => return self.resize(operation),
            Kind::Add => ("Add", self.inputs(operation, form)?, vec![]),
            Kind::Logistic => ("Sigmoid", self.inputs(operation, form)?, vec![]),
            Kind::Concatenate { axis } => {
                ("Concat", self.inputs(operation, form)?, vec![Attribute::integer("axis", axis.into())])
            }
            Kind::DepthToSpace { block } => {
                ("DepthToSpace", self.inputs(operation, form)?, vec![Attribute::integer("blocksize", block.into())])
            }
            Kind::MaxPool { window, size } => {
                let (input, attributes) = self.windowed(first, form, window, size)?;
                ("MaxPool", vec![input], attributes)
            }
            Kind::Reshape => {
                let shape = self.graph.integers(&self.model.shape(operation.output));
                ("Reshape", vec![self.tensor(first, Form::Pixels)?, shape], vec![])
            }
            Kind::Pad => {
                ("Pad", vec![self.tensor(first, form)?, self.graph.integers(&self.padding(operation))], vec![])
            }
            Kind::Expand => bail!("a constant stands where an image should"),
            Kind::Unknown(code) => bail!("TFLite operator {code} is not supported"),
        };
        Ok(self.graph.node(operator, inputs, attributes))
    }

    fn inputs(&mut self, operation: &Operation, form: Form) -> Result<Vec<String>> {
        operation.inputs.iter().map(|&input| self.tensor(input, form)).collect()
    }

    fn convolution(&mut self, operation: &Operation, form: Form, window: Window, depthwise: bool) -> Result<String> {
        let filter = Filter::read(self.model, operation, depthwise, self.kept.get(&operation.output).copied());
        let filter = if self.strip.is_some() { filter.filling_blocks() } else { filter };
        let given = match form {
            Form::Bytes if !depthwise => Form::Pixels,
            Form::Pixels => Form::Bytes,
            same => same,
        };
        let (image, window) = self.windowed(operation.inputs[0], given, window, filter.side())?;
        Ok(match (given, form) {
            (Form::Pixels, _) => filter.expand(&mut self.graph, image, window),
            (Form::Bytes, Form::Bytes) => filter.on_bytes(&mut self.graph, image, window),
            (Form::Bytes, _) => filter.project(&mut self.graph, image),
            _ => filter.on_planes(&mut self.graph, image, window),
        })
    }

    /// Enlarges an image, and narrows it if that brings it to a strip's size.
    fn resize(&mut self, operation: &Operation) -> Result<String> {
        let (input, output) = (operation.inputs[0], operation.output);
        let (shape, given) = (self.model.shape(output), self.form(input));
        let mut image = self.tensor(input, if given == Form::Strip { given } else { Form::Planes })?;
        if given == Form::Pixels {
            image = Filter::identity(shape[3]).on_planes(&mut self.graph, image, vec![]);
        }
        let scale = shape[1] as f32 / self.model.shape(input)[1] as f32;
        let inputs = vec![image, String::new(), self.graph.list(&[1.0, 1.0, scale, scale])];
        image = self.graph.node("Resize", inputs, vec![Attribute::text("mode", "linear")]);
        if let Some([_, narrowing]) = self.strip.as_ref().filter(|_| shape[1] == CELLS) {
            image = self.graph.node("MatMul", vec![image, narrowing.clone()], vec![]);
            image = Filter::identity(shape[3]).on_planes(&mut self.graph, image, vec![]);
        }
        Ok(image)
    }

    /// What a padding operation adds before each NCHW axis, then after each.
    fn padding(&self, pad: &Operation) -> [usize; 8] {
        let amounts = self.model.integers(pad.inputs[1]);
        [0, 6, 2, 4, 1, 7, 3, 5].map(|index| amounts[index] as usize)
    }

    /// The image under a square filter, and the attributes that move the filter over it.
    fn windowed(
        &mut self,
        mut image: usize,
        form: Form,
        window: Window,
        size: usize,
    ) -> Result<(String, Vec<Attribute>)> {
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
        Ok((self.tensor(image, form)?, attributes))
    }
}
