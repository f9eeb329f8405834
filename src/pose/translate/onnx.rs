//! Writes the few parts of ONNX's protobuf schema that the pose models need.

use prost::Message;

/// The operators that ONNX Runtime adds to the standard ones.
const RUNTIME_DOMAIN: &str = "com.microsoft";

/// A number that a tensor can hold.
pub trait Element: bytemuck::Pod {
    const CODE: i32;
}

macro_rules! elements {
    ($($number:ty = $code:literal),*) => { $(impl Element for $number { const CODE: i32 = $code; })* };
}
elements!(f32 = 1, u8 = 2, i8 = 3, i32 = 6, i64 = 7);

#[derive(Message)]
struct Model {
    #[prost(int64, tag = "1")]
    ir_version: i64,
    #[prost(message, tag = "7")]
    graph: Option<Graph>,
    #[prost(message, repeated, tag = "8")]
    operator_sets: Vec<OperatorSet>,
}

#[derive(Message)]
struct OperatorSet {
    #[prost(string, tag = "1")]
    domain: String,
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
    #[prost(string, repeated, tag = "2")]
    outputs: Vec<String>,
    #[prost(string, tag = "4")]
    operator: String,
    #[prost(message, repeated, tag = "5")]
    attributes: Vec<Attribute>,
    #[prost(string, tag = "7")]
    domain: String,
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
    #[prost(int64, optional, tag = "1")]
    length: Option<i64>,
    #[prost(string, optional, tag = "2")]
    name: Option<String>,
}

impl Graph {
    /// Declares the next input, and returns its name. An axis of no given length may vary between runs.
    pub fn input(&mut self, shape: &[Option<usize>]) -> String {
        let name = format!("i{}", self.inputs.len());
        let axis = |length: &Option<usize>| Axis {
            length: length.map(|length| length as i64),
            name: length.is_none().then(|| format!("{name}_length")),
        };
        self.inputs.push(port(name.clone(), Some(Shape { axes: shape.iter().map(axis).collect() })));
        name
    }

    /// Declares the next output.
    pub fn output(&mut self, name: String) {
        self.outputs.push(port(name, None));
    }

    /// Adds a node, and returns the name of its result. An operator outside the standard follows its domain and a dot.
    pub fn node(&mut self, operator: &str, inputs: Vec<String>, attributes: Vec<Attribute>) -> String {
        let [result] = self.node_with_results(operator, inputs, attributes);
        result
    }

    pub fn node_with_results<const N: usize>(
        &mut self,
        operator: &str,
        inputs: Vec<String>,
        attributes: Vec<Attribute>,
    ) -> [String; N] {
        let results = std::array::from_fn(|result| format!("n{}_{result}", self.nodes.len()));
        let (domain, operator) = operator.rsplit_once('.').unwrap_or(("", operator));
        let (outputs, operator, domain) = (results.to_vec(), operator.into(), domain.into());
        self.nodes.push(Node { inputs, outputs, operator, attributes, domain });
        results
    }

    pub fn cast<T: Element>(&mut self, tensor: String) -> String {
        self.node("Cast", vec![tensor], vec![Attribute::integer("to", T::CODE.into())])
    }

    pub fn transpose(&mut self, tensor: String, axes: [usize; 4]) -> String {
        self.node("Transpose", vec![tensor], vec![Attribute::integers("perm", &axes)])
    }

    /// Adds a constant, and returns its name.
    pub fn constant<T: Element>(&mut self, shape: &[usize], values: &[T]) -> String {
        const { assert!(cfg!(target_endian = "little")) };
        let (name, little_endian) = (format!("c{}", self.constants.len()), bytemuck::cast_slice(values).to_vec());
        self.constants.push(Tensor { shape: widen(shape), element: T::CODE, name: name.clone(), little_endian });
        name
    }

    pub fn scalar(&mut self, value: impl Element) -> String {
        self.constant(&[], &[value])
    }

    pub fn list(&mut self, values: &[impl Element]) -> String {
        self.constant(&[values.len()], values)
    }

    pub fn integers(&mut self, values: &[usize]) -> String {
        self.list(&widen(values))
    }

    /// The bytes of an `.onnx` file.
    pub fn into_file(mut self) -> Vec<u8> {
        self.name = "pose".into();
        let sets =
            [("", 17), (RUNTIME_DOMAIN, 1)].map(|(domain, version)| OperatorSet { domain: domain.into(), version });
        Model { ir_version: 8, graph: Some(self), operator_sets: sets.into() }.encode_to_vec()
    }
}

fn port(name: String, shape: Option<Shape>) -> Port {
    Port { name, kind: Some(PortType { tensor: Some(TensorType { element: f32::CODE, shape }) }) }
}

fn widen(values: &[usize]) -> Vec<i64> {
    values.iter().map(|&value| value as i64).collect()
}
