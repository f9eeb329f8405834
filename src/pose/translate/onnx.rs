//! Writes the few parts of ONNX's protobuf schema that the pose models need.

use prost::Message;

const FLOAT: i32 = 1;
const INT64: i32 = 7;

#[derive(Message)]
struct Model {
    #[prost(int64, tag = "1")]
    ir_version: i64,
    #[prost(message, tag = "7")]
    graph: Option<Graph>,
    #[prost(message, tag = "8")]
    operator_set: Option<OperatorSet>,
}

#[derive(Message)]
struct OperatorSet {
    #[prost(int64, tag = "2")]
    version: i64,
}

/// A network under construction. Nodes are added in the order in which they can run.
#[derive(Message)]
pub struct Graph {
    #[prost(message, repeated, tag = "1")]
    nodes: Vec<Node>,
    #[prost(string, tag = "2")]
    name: String,
    #[prost(message, repeated, tag = "5")]
    constants: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    inputs: Vec<Port>,
    #[prost(message, repeated, tag = "12")]
    outputs: Vec<Port>,
}

#[derive(Message)]
struct Node {
    #[prost(string, repeated, tag = "1")]
    inputs: Vec<String>,
    #[prost(string, tag = "2")]
    output: String,
    #[prost(string, tag = "4")]
    operator: String,
    #[prost(message, repeated, tag = "5")]
    attributes: Vec<Attribute>,
}

/// A node's named setting.
#[derive(Message)]
pub struct Attribute {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(int64, optional, tag = "3")]
    number: Option<i64>,
    #[prost(string, optional, tag = "4")]
    word: Option<String>,
    #[prost(int64, repeated, tag = "8")]
    integers: Vec<i64>,
    #[prost(int32, tag = "20")]
    kind: i32,
}

impl Attribute {
    pub fn integer(name: &str, value: i64) -> Self {
        Self { name: name.into(), number: Some(value), kind: 2, ..Self::default() }
    }

    pub fn text(name: &str, value: &str) -> Self {
        Self { name: name.into(), word: Some(value.into()), kind: 3, ..Self::default() }
    }

    pub fn integers(name: &str, values: &[usize]) -> Self {
        Self { name: name.into(), integers: widen(values), kind: 7, ..Self::default() }
    }
}

#[derive(Message)]
struct Tensor {
    #[prost(int64, repeated, tag = "1")]
    shape: Vec<i64>,
    #[prost(int32, tag = "2")]
    element: i32,
    #[prost(string, tag = "8")]
    name: String,
    #[prost(bytes = "vec", tag = "9")]
    little_endian: Vec<u8>,
}

#[derive(Message)]
struct Port {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, tag = "2")]
    kind: Option<PortType>,
}

#[derive(Message)]
struct PortType {
    #[prost(message, tag = "1")]
    tensor: Option<TensorType>,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = "1")]
    element: i32,
    #[prost(message, tag = "2")]
    shape: Option<Shape>,
}

#[derive(Message)]
struct Shape {
    #[prost(message, repeated, tag = "1")]
    axes: Vec<Axis>,
}

#[derive(Message)]
struct Axis {
    #[prost(int64, tag = "1")]
    length: i64,
}

impl Graph {
    /// Declares the input, and returns its name.
    pub fn input(&mut self, shape: &[usize]) -> String {
        let axes = widen(shape).into_iter().map(|length| Axis { length }).collect();
        self.inputs.push(port("image".into(), Some(Shape { axes })));
        "image".into()
    }

    /// Declares the next output.
    pub fn output(&mut self, name: String) {
        self.outputs.push(port(name, None));
    }

    /// Adds a node, and returns the name of its result.
    pub fn node(&mut self, operator: &str, inputs: Vec<String>, attributes: Vec<Attribute>) -> String {
        let output = format!("n{}", self.nodes.len());
        self.nodes.push(Node { inputs, output: output.clone(), operator: operator.into(), attributes });
        output
    }

    /// Adds a floating-point constant, and returns its name.
    pub fn floats(&mut self, shape: &[usize], values: &[f32]) -> String {
        self.constant(shape, FLOAT, values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    /// Adds a constant list of integers, and returns its name.
    pub fn integers(&mut self, values: &[usize]) -> String {
        self.constant(&[values.len()], INT64, widen(values).into_iter().flat_map(i64::to_le_bytes).collect())
    }

    /// The bytes of an `.onnx` file.
    pub fn into_file(mut self) -> Vec<u8> {
        self.name = "pose".into();
        Model { ir_version: 8, graph: Some(self), operator_set: Some(OperatorSet { version: 17 }) }.encode_to_vec()
    }

    fn constant(&mut self, shape: &[usize], element: i32, little_endian: Vec<u8>) -> String {
        let name = format!("c{}", self.constants.len());
        self.constants.push(Tensor { shape: widen(shape), element, name: name.clone(), little_endian });
        name
    }
}

fn port(name: String, shape: Option<Shape>) -> Port {
    Port { name, kind: Some(PortType { tensor: Some(TensorType { element: FLOAT, shape }) }) }
}

fn widen(values: &[usize]) -> Vec<i64> {
    values.iter().map(|&value| value as i64).collect()
}
