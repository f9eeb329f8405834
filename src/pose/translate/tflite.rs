//! Reads the few parts of TFLite's FlatBuffers schema that the pose models use.

use flatbuffers::{Follow, ForwardsUOffset, Table, Vector};
use half::f16;
use half::slice::HalfFloatSliceExt;

/// One table of a model file. Fields are addressed by their position in the schema.
#[derive(Clone, Copy)]
pub struct Record<'a>(Table<'a>);

impl<'a> Record<'a> {
    fn field<T: Follow<'a> + 'a>(self, position: u16) -> Option<T::Inner> {
        // SAFETY: records come only from `Model::new`, whose caller vouches for the file, and
        // each use in this module asks for the type that the schema gives the field.
        unsafe { self.0.get::<T>(4 + 2 * position, None) }
    }

    fn number<T: Follow<'a, Inner = T> + Default + 'a>(self, position: u16) -> T {
        self.field::<T>(position).unwrap_or_default()
    }

    fn record(self, position: u16) -> Option<Self> {
        self.field::<ForwardsUOffset<Table>>(position).map(Self)
    }

    fn list<T: Follow<'a> + 'a>(self, position: u16) -> Vector<'a, T> {
        self.field::<ForwardsUOffset<Vector<T>>>(position).unwrap_or_default()
    }

    fn records(self, position: u16) -> Vec<Self> {
        self.list::<ForwardsUOffset<Table>>(position).iter().map(Self).collect()
    }

    fn indices(self, position: u16) -> Vec<usize> {
        self.list::<i32>(position).iter().map(|index| index as usize).collect()
    }

    /// A union of 32-, 16- and 8-bit index lists, whose tag is at `position`.
    fn sparse_indices(self, position: u16) -> Vec<usize> {
        match (self.number::<u8>(position), self.record(position + 1)) {
            (1, Some(list)) => list.indices(0),
            (2, Some(list)) => list.list::<u16>(0).iter().map(usize::from).collect(),
            (3, Some(list)) => list.list::<u8>(0).iter().map(usize::from).collect(),
            _ => Vec::new(),
        }
    }
}

/// What follows an operation's own arithmetic.
#[derive(Clone, Copy, PartialEq)]
pub enum Activation {
    None,
    Relu,
    Relu6,
}

/// How a filter moves over its input.
#[derive(Clone, Copy)]
pub struct Window {
    /// Whether the input is padded to keep its size, with the odd pixel at the end.
    pub same: bool,
    pub stride: usize,
}

/// The operations that the models use.
#[derive(Clone, Copy)]
pub enum Kind {
    Add,
    Concatenate {
        axis: i32,
    },
    Convolve {
        window: Window,
        depthwise: bool,
    },
    DepthToSpace {
        block: i32,
    },
    /// Turns a sparse or half-precision constant into a plain one.
    Expand,
    Logistic,
    MaxPool {
        window: Window,
        size: usize,
    },
    Pad,
    Reshape,
    Resize,
    Unknown(i8),
}

/// One step of the network. Tensors are named by index.
pub struct Operation {
    pub kind: Kind,
    pub activation: Activation,
    pub inputs: Vec<usize>,
    pub output: usize,
}

/// A model's main graph.
pub struct Model<'a> {
    tensors: Vec<Record<'a>>,
    buffers: Vec<Record<'a>>,
    pub operations: Vec<Operation>,
    pub input: usize,
    pub outputs: Vec<usize>,
}

impl<'a> Model<'a> {
    /// # Safety
    /// `file` must be a well-formed TFLite model: its offsets are followed unchecked.
    pub unsafe fn new(file: &'a [u8]) -> Self {
        // SAFETY: promised by the caller.
        let root = Record(unsafe { flatbuffers::root_unchecked::<Table>(file) });
        let (codes, graph) = (root.records(1), root.records(2)[0]);
        let operations = graph.records(3).into_iter().map(|step| operation(step, &codes)).collect();
        let (input, outputs) = (graph.indices(1)[0], graph.indices(2));
        Self { tensors: graph.records(0), buffers: root.records(4), operations, input, outputs }
    }

    /// A tensor's shape; images are NHWC.
    pub fn shape(&self, tensor: usize) -> Vec<usize> {
        self.tensors[tensor].indices(0)
    }

    /// The operation that computes a tensor.
    pub fn producer(&self, tensor: usize) -> Option<&Operation> {
        self.operations.iter().find(|operation| operation.output == tensor)
    }

    /// The values of an integer constant.
    pub fn integers(&self, tensor: usize) -> Vec<i32> {
        self.bytes(tensor).as_chunks().0.iter().map(|&bytes| i32::from_le_bytes(bytes)).collect()
    }

    /// The values of a floating-point constant, however it is stored.
    pub fn floats(&self, tensor: usize) -> Vec<f32> {
        const HALF: i8 = 1;
        if let Some(expansion) = self.producer(tensor) {
            return self.floats(expansion.inputs[0]);
        }
        let (record, bytes) = (self.tensors[tensor], self.bytes(tensor));
        let values = if record.number::<i8>(1) == HALF {
            bytes.as_chunks().0.iter().map(|&bytes| f16::from_le_bytes(bytes)).collect::<Vec<_>>().to_f32_vec()
        } else {
            bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
        };
        let Some(last_axis) = record.record(6).and_then(|sparsity| sparsity.records(2).pop()) else {
            return values;
        };
        // Compressed sparse rows, along the last axis.
        let shape = self.shape(tensor);
        let (starts, columns) = (last_axis.sparse_indices(2), last_axis.sparse_indices(4));
        let mut dense = vec![0.0; shape.iter().product()];
        for (row, span) in dense.chunks_mut(shape[shape.len() - 1]).zip(starts.windows(2)) {
            (span[0]..span[1]).for_each(|entry| row[columns[entry]] = values[entry]);
        }
        dense
    }

    fn bytes(&self, tensor: usize) -> &'a [u8] {
        self.buffers[self.tensors[tensor].number::<u32>(2) as usize].list::<u8>(0).bytes()
    }
}

fn operation(step: Record, codes: &[Record]) -> Operation {
    let byte = |position| step.record(4).map_or(0, |options| options.number::<i8>(position));
    let integer = |position| step.record(4).map_or(0, |options| options.number::<i32>(position));
    let window = || Window { same: byte(0) == 0, stride: integer(1) as usize };
    let (kind, activation) = match codes[step.number::<u32>(0) as usize].number::<i8>(0) {
        0 => (Kind::Add, byte(0)),
        2 => (Kind::Concatenate { axis: integer(0) }, 0),
        3 => (Kind::Convolve { window: window(), depthwise: false }, byte(3)),
        4 => (Kind::Convolve { window: window(), depthwise: true }, byte(4)),
        5 => (Kind::DepthToSpace { block: integer(0) }, 0),
        6 | 124 => (Kind::Expand, 0),
        14 => (Kind::Logistic, 0),
        17 => (Kind::MaxPool { window: window(), size: integer(3) as usize }, 0),
        22 => (Kind::Reshape, 0),
        23 => (Kind::Resize, 0),
        34 => (Kind::Pad, 0),
        code => (Kind::Unknown(code), 0),
    };
    let activation = match activation {
        1 => Activation::Relu,
        3 => Activation::Relu6,
        _ => Activation::None,
    };
    Operation { kind, activation, inputs: step.indices(1), output: step.indices(2)[0] }
}
