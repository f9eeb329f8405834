//! A convolution's weights, and the nodes that apply them to floats or to bytes.

use super::onnx::{Attribute, Graph};
use super::tflite::{Model, Operation};

/// The value of one step of a byte that follows ReLU6. Saturation then does the activation's work.
const BYTE_STEP: f32 = 6.0 / 255.0;

pub struct Filter {
    /// Output channels, input channels for each, and the side twice.
    shape: [usize; 4],
    weights: Vec<f32>,
    bias: Vec<f32>,
    depthwise: bool,
}

impl Filter {
    /// Reads the filter of these output channels, or of all.
    pub fn read(model: &Model, operation: &Operation, depthwise: bool, channels: Option<&[usize]>) -> Self {
        let (stored, bias) = (model.floats(operation.inputs[1]), model.floats(operation.inputs[2]));
        let shape = model.shape(operation.inputs[1]);
        let (side, taps, depth) = (shape[1], shape[1] * shape[2], shape[3]);
        let channels = channels.map_or_else(|| (0..bias.len()).collect(), <[usize]>::to_vec);

        // OHWI, or 1HWO when depthwise, becomes OIHW.
        let inputs = if depthwise { 1 } else { depth };
        let mut weights = Vec::with_capacity(stored.len());
        for &channel in &channels {
            let start = if depthwise { channel } else { channel * taps * depth };
            for input in start..start + inputs {
                weights.extend((0..taps).map(|tap| stored[input + tap * depth]));
            }
        }
        let bias = channels.iter().map(|&channel| bias[channel]).collect();
        Self { shape: [channels.len(), inputs, side, side], weights, bias, depthwise }
    }

    /// A filter that changes nothing. It brings an image into the runtime's blocked layout, which
    /// resizing is four times as fast in, but does not ask for.
    pub fn identity(channels: usize) -> Self {
        Self { shape: [channels, 1, 1, 1], weights: vec![1.0; channels], bias: vec![0.0; channels], depthwise: true }
    }

    /// Gives an image of half a block of channels, on either side, the other half as zeros. The runtime
    /// would take it out of its blocked layout, and convolve it at a quarter of the speed.
    pub fn filling_blocks(mut self) -> Self {
        const BLOCK: usize = 16;
        let [outputs, inputs, side, _] = self.shape;
        let [filled_outputs, filled_inputs] =
            [outputs, inputs].map(|count| if count == BLOCK / 2 { BLOCK } else { count });
        let (length, filled) = (inputs * side * side, filled_inputs * side * side);
        let mut weights = vec![0.0; filled_outputs * filled];
        weights
            .chunks_mut(filled)
            .zip(self.weights.chunks(length))
            .for_each(|(to, from)| to[..length].copy_from_slice(from));
        self.bias.resize(filled_outputs, 0.0);
        Self { shape: [filled_outputs, filled_inputs, side, side], weights, ..self }
    }

    pub fn side(&self) -> usize {
        self.shape[2]
    }

    /// From floats to floats, both NCHW. `window` moves the filter.
    pub fn on_planes(&self, graph: &mut Graph, image: String, mut window: Vec<Attribute>) -> String {
        window.push(self.groups());
        let inputs = vec![image, graph.constant(&self.shape, &self.weights), graph.list(&self.bias)];
        graph.node("Conv", inputs, window)
    }

    /// From floats to bytes. The floats' range is taken from each image, so no data has to calibrate it.
    pub fn expand(&self, graph: &mut Graph, pixels: String, window: Vec<Attribute>) -> String {
        let [bytes, step, zero] = graph.node_with_results("DynamicQuantizeLinear", vec![pixels], vec![]);
        self.convolve_bytes(graph, [bytes, step, zero], window)
    }

    /// From bytes to bytes.
    pub fn on_bytes(&self, graph: &mut Graph, bytes: String, window: Vec<Attribute>) -> String {
        let image = [bytes, graph.scalar(BYTE_STEP), graph.scalar(0_u8)];
        self.convolve_bytes(graph, image, window)
    }

    /// From bytes to floats, for a filter of one pixel.
    pub fn project(&self, graph: &mut Graph, bytes: String) -> String {
        let ([outputs, inputs, ..], (weights, steps)) = (self.shape, self.quantised());
        let transposed = nalgebra::DMatrix::from_row_slice(outputs, inputs, &weights);
        let operands = vec![
            bytes,
            graph.constant(&[inputs, outputs], transposed.as_slice()),
            graph.scalar(BYTE_STEP),
            graph.list(&steps),
            graph.scalar(0_u8),
            String::new(),
            graph.list(&self.bias),
        ];
        graph.node("com.microsoft.MatMulIntegerToFloat", operands, vec![])
    }

    fn convolve_bytes(
        &self,
        graph: &mut Graph,
        [bytes, step, zero]: [String; 3],
        mut window: Vec<Attribute>,
    ) -> String {
        let (weights, steps) = self.quantised();
        // The bias is added to the integer sums, so it is counted in both operands' steps.
        let bias: Vec<f32> = self.bias.iter().zip(&steps).map(|(bias, step)| bias / step).collect();
        let bias = graph.list(&bias);
        let bias = graph.node("Div", vec![bias, step.clone()], vec![]);
        let bias = graph.cast::<i32>(bias);
        let filter = [graph.constant(&self.shape, &weights), graph.list(&steps), graph.scalar(0_i8)];
        let result = [graph.scalar(BYTE_STEP), graph.scalar(0_u8), bias];
        window.extend([self.groups(), Attribute::integer("channels_last", 1)]);
        graph.node("com.microsoft.QLinearConv", [[bytes, step, zero], filter, result].concat(), window)
    }

    /// The weights as whole steps, and each output channel's step.
    fn quantised(&self) -> (Vec<i8>, Vec<f32>) {
        /// Keeps the bias of a channel with no weights within 32 bits.
        const LEAST_STEP: f32 = 1e-6;
        let (mut whole, mut steps) = (Vec::with_capacity(self.weights.len()), Vec::new());
        for weights in self.weights.chunks(self.weights.len() / self.shape[0]) {
            // Without VNNI, x86 sums the products of each two channels in 16 bits, so two weights must fit a byte too.
            let sums = weights.chunks(if self.depthwise { 1 } else { 2 }).map(|pair| pair.iter().sum());
            let step =
                sums.chain(weights.iter().copied()).fold(LEAST_STEP, |step, sum: f32| step.max(sum.abs() / 127.0));
            whole.extend(weights.iter().map(|weight| (weight / step + 0.5_f32.copysign(*weight)) as i8));
            steps.push(step);
        }
        (whole, steps)
    }

    fn groups(&self) -> Attribute {
        Attribute::integer("group", if self.depthwise { self.shape[0] as i64 } else { 1 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantised_weights_are_within_half_a_step_and_cannot_overflow_sixteen_bits() {
        let mut random = fastrand::Rng::with_seed(1);
        // Each channel is ten times as strong as the one before, and the first has no weights.
        let weight = |index: i32| (random.f32() - 0.5) * (10_f32.powi(index / 24) - 1.0);
        let weights: Vec<f32> = (0..5 * 24).map(weight).collect();
        let filter = Filter { shape: [5, 24, 1, 1], weights, bias: vec![0.0; 5], depthwise: false };
        let (whole, steps) = filter.quantised();
        for (index, (&whole, weight)) in whole.iter().zip(&filter.weights).enumerate() {
            assert!((f32::from(whole) - weight / steps[index / 24]).abs() <= 0.501);
        }
        assert!(whole.chunks(2).all(|pair| i16::try_from(255 * (i32::from(pair[0]) + i32::from(pair[1]))).is_ok()));
    }
}
