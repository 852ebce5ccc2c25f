//! What an ONNX file says of its inputs and outputs, read without its weights and without a runtime.

use std::fmt;
use std::path::Path;

use prost::Message;

use crate::runtime::onnx::DataType;
use crate::runtime::onnx::proto::tensor_shape_proto::{Dimension, dimension};
use crate::runtime::onnx::proto::{ValueInfoProto, type_proto};

/// The few fields of ONNX's `ModelProto`, `GraphProto` and `TensorProto` that are needed here.
#[derive(Message)]
struct Model {
    #[prost(message, optional, tag = "7")]
    graph: Option<Graph>,
}

#[derive(Message)]
struct Graph {
    #[prost(message, repeated, tag = "5")]
    initializer: Vec<Weight>,
    #[prost(message, repeated, tag = "11")]
    input: Vec<ValueInfoProto>,
    #[prost(message, repeated, tag = "12")]
    output: Vec<ValueInfoProto>,
}

#[derive(Message)]
struct Weight {
    #[prost(string, tag = "8")]
    name: String,
}

/// An input or an output.
#[derive(Clone)]
pub struct Port {
    pub name: String,
    pub element: DataType,
    /// `None` for a length that varies.
    pub shape: Vec<Option<usize>>,
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lengths = self.shape.iter().map(|length| length.map_or("any".to_owned(), |it| it.to_string()));
        write!(f, "`{}` [{}]", self.name, Vec::from_iter(lengths).join(", "))
    }
}

impl From<&ValueInfoProto> for Port {
    fn from(value: &ValueInfoProto) -> Self {
        let tensor = match value.r#type.as_ref().and_then(|kind| kind.value.as_ref()) {
            Some(type_proto::Value::TensorType(tensor)) => tensor.clone(),
            _ => type_proto::Tensor::default(),
        };
        let length = |axis: &Dimension| match axis.value {
            Some(dimension::Value::DimValue(length @ 1..)) => Some(length as usize),
            _ => None,
        };
        Self {
            name: value.name().to_owned(),
            element: DataType::try_from(tensor.elem_type()).unwrap_or(DataType::Undefined),
            shape: tensor.shape.iter().flat_map(|shape| &shape.dim).map(length).collect(),
        }
    }
}

pub struct Signature {
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

impl Signature {
    pub fn read(path: &Path) -> Result<Self, String> {
        let bytes = std::fs::read(path).map_err(|cause| format!("{}: {cause}", path.display()))?;
        let graph = Model::decode(&bytes[..]).ok().and_then(|model| model.graph);
        let graph = graph.filter(|graph| !graph.output.is_empty());
        let graph = graph.ok_or_else(|| format!("{} is no ONNX model, or is cut short", path.display()))?;
        // Old files list their weights among the inputs.
        let is_fed = |input: &&ValueInfoProto| graph.initializer.iter().all(|it| it.name != input.name());
        Ok(Self {
            inputs: graph.input.iter().filter(is_fed).map(Port::from).collect(),
            outputs: graph.output.iter().map(Port::from).collect(),
        })
    }
}
