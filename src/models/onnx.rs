//! Writes ONNX graphs. The messages are the few parts of `onnx.proto` that ours need.

use prost::Message;

pub const FLOAT: i32 = 1;
pub const INT64: i32 = 7;
pub const BFLOAT16: i32 = 16;

#[derive(Clone, PartialEq, Message)]
struct ModelProto {
    #[prost(int64, tag = "1")]
    ir_version: i64,
    #[prost(message, optional, tag = "7")]
    graph: Option<Graph>,
    #[prost(message, repeated, tag = "8")]
    opset_import: Vec<OperatorSet>,
}

#[derive(Clone, PartialEq, Message)]
struct OperatorSet {
    #[prost(string, tag = "1")]
    domain: String,
    #[prost(int64, tag = "2")]
    version: i64,
}

/// A graph being built. Each method that adds a value gives its name.
#[derive(Clone, PartialEq, Message)]
pub struct Graph {
    #[prost(message, repeated, tag = "1")]
    nodes: Vec<Node>,
    #[prost(string, tag = "2")]
    name: String,
    #[prost(message, repeated, tag = "5")]
    initializers: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    inputs: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "12")]
    outputs: Vec<ValueInfo>,
}

#[derive(Clone, PartialEq, Message)]
struct Node {
    #[prost(string, repeated, tag = "1")]
    inputs: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    outputs: Vec<String>,
    #[prost(string, tag = "4")]
    op_type: String,
    #[prost(message, repeated, tag = "5")]
    attributes: Vec<Attribute>,
    #[prost(string, tag = "7")]
    domain: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct Attribute {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(float, optional, tag = "2")]
    float: Option<f32>,
    #[prost(int64, optional, tag = "3")]
    int: Option<i64>,
    #[prost(int64, repeated, tag = "8")]
    ints: Vec<i64>,
    #[prost(int32, tag = "20")]
    kind: i32,
}

#[derive(Clone, PartialEq, Message)]
struct Tensor {
    #[prost(int64, repeated, tag = "1")]
    dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    data_type: i32,
    #[prost(string, tag = "8")]
    name: String,
    #[prost(bytes, optional, tag = "9")]
    raw_data: Option<Vec<u8>>,
    #[prost(message, repeated, tag = "13")]
    external_data: Vec<Pair>,
    #[prost(bool, tag = "14")]
    is_external: bool,
}

#[derive(Clone, PartialEq, Message)]
struct Pair {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "2")]
    value: String,
}

#[derive(Clone, PartialEq, Message)]
struct ValueInfo {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, required, tag = "2")]
    value_type: ValueType,
}

#[derive(Clone, PartialEq, Message)]
struct ValueType {
    #[prost(message, required, tag = "1")]
    tensor: TensorType,
}

#[derive(Clone, PartialEq, Message)]
struct TensorType {
    #[prost(int32, tag = "1")]
    element: i32,
    #[prost(message, required, tag = "2")]
    shape: Shape,
}

#[derive(Clone, PartialEq, Message)]
struct Shape {
    #[prost(message, repeated, tag = "1")]
    dims: Vec<Dimension>,
}

#[derive(Clone, PartialEq, Message)]
struct Dimension {
    #[prost(int64, optional, tag = "1")]
    size: Option<i64>,
}

pub fn float(name: &str, value: f32) -> Attribute {
    Attribute { name: name.into(), float: Some(value), kind: 1, ..Attribute::default() }
}

pub fn int(name: &str, value: i64) -> Attribute {
    Attribute { name: name.into(), int: Some(value), kind: 2, ..Attribute::default() }
}

pub fn ints(name: &str, values: &[i64]) -> Attribute {
    Attribute { name: name.into(), ints: values.into(), kind: 7, ..Attribute::default() }
}

/// In `shape`, -1 is a size that varies.
fn value_info(name: &str, element: i32, shape: &[i64]) -> ValueInfo {
    let dims = shape.iter().map(|&size| Dimension { size: (size >= 0).then_some(size) }).collect();
    ValueInfo {
        name: name.into(),
        value_type: ValueType { tensor: TensorType { element, shape: Shape { dims } } },
    }
}

impl Graph {
    pub fn input(&mut self, name: &str, element: i32, shape: &[i64]) -> String {
        self.inputs.push(value_info(name, element, shape));
        name.into()
    }

    pub fn output(&mut self, name: &str, value: &str, shape: &[i64]) {
        self.op("Identity", &[value], []);
        self.nodes.last_mut().expect("it has just been added").outputs = vec![name.into()];
        self.outputs.push(value_info(name, FLOAT, shape));
    }

    /// `op` may have a domain before it, as in `com.microsoft.FastGelu`.
    pub fn op(&mut self, op: &str, inputs: &[&str], attributes: impl Into<Vec<Attribute>>) -> String {
        let (domain, op_type) = op.rsplit_once('.').unwrap_or(("", op));
        let output = format!("{op_type}_{}", self.nodes.len());
        self.nodes.push(Node {
            inputs: inputs.iter().map(|&input| input.into()).collect(),
            outputs: vec![output.clone()],
            op_type: op_type.into(),
            attributes: attributes.into(),
            domain: domain.into(),
        });
        output
    }

    fn tensor(&mut self, data_type: i32, dims: &[i64], contents: Tensor) -> String {
        let name = format!("tensor_{}", self.initializers.len());
        self.initializers.push(Tensor { name: name.clone(), data_type, dims: dims.into(), ..contents });
        name
    }

    pub fn floats(&mut self, values: &[f32], shape: &[i64]) -> String {
        let raw_data = Some(values.iter().flat_map(|value| value.to_le_bytes()).collect());
        self.tensor(FLOAT, shape, Tensor { raw_data, ..Tensor::default() })
    }

    pub fn integers(&mut self, values: &[i64]) -> String {
        let raw_data = Some(values.iter().flat_map(|value| value.to_le_bytes()).collect());
        self.tensor(INT64, &[values.len() as i64], Tensor { raw_data, ..Tensor::default() })
    }

    /// A tensor that stays where it is, at `bytes` of a `file` beside the graph.
    pub fn external(
        &mut self,
        file: &str,
        bytes: std::ops::Range<usize>,
        data_type: i32,
        shape: &[i64],
    ) -> String {
        let pairs = [
            ("location", file.to_owned()),
            ("offset", bytes.start.to_string()),
            ("length", bytes.len().to_string()),
        ];
        let external_data = pairs.map(|(key, value)| Pair { key: key.into(), value }).into();
        self.tensor(data_type, shape, Tensor { external_data, is_external: true, ..Tensor::default() })
    }

    pub fn reshape(&mut self, value: &str, shape: &[i64]) -> String {
        let shape = self.integers(shape);
        self.op("Reshape", &[value, &shape], [])
    }

    /// Views `value` as `split`, puts those axes in `order`, and views the result as `shape`.
    pub fn rearrange(&mut self, value: &str, split: &[i64], order: &[i64], shape: &[i64]) -> String {
        let split = self.reshape(value, split);
        let moved = self.op("Transpose", &[&split], [ints("perm", order)]);
        self.reshape(&moved, shape)
    }

    pub fn into_model(self) -> Vec<u8> {
        let opset_import = [("", 20), ("com.microsoft", 1)]
            .map(|(domain, version)| OperatorSet { domain: domain.into(), version })
            .into();
        ModelProto { ir_version: 9, graph: Some(Self { name: "scanpath".into(), ..self }), opset_import }
            .encode_to_vec()
    }
}
