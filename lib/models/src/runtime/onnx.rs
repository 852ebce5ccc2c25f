//! Writes ONNX graphs, with the types that build.rs generates from ONNX's own schema.

use std::ops::Range;

use prost::Message;
use proto::attribute_proto::AttributeType;
use proto::tensor_proto::DataLocation;
pub use proto::tensor_proto::DataType;
use proto::tensor_shape_proto::{Dimension, dimension};
use proto::*;

#[allow(clippy::all, dead_code)]
pub(crate) mod proto {
    include!(concat!(env!("OUT_DIR"), "/onnx.rs"));
}

fn attribute(name: &str, kind: AttributeType) -> AttributeProto {
    AttributeProto { name: Some(name.into()), r#type: Some(kind.into()), ..Default::default() }
}

pub fn float(name: &str, value: f32) -> AttributeProto {
    AttributeProto { f: Some(value), ..attribute(name, AttributeType::Float) }
}

pub fn int(name: &str, value: i64) -> AttributeProto {
    AttributeProto { i: Some(value), ..attribute(name, AttributeType::Int) }
}

pub fn ints(name: &str, values: &[i64]) -> AttributeProto {
    AttributeProto { ints: values.into(), ..attribute(name, AttributeType::Ints) }
}

pub fn text(name: &str, value: &str) -> AttributeProto {
    AttributeProto { s: Some(value.into()), ..attribute(name, AttributeType::String) }
}

/// In `shape`, -1 is a size that varies.
fn value_info(name: &str, element: DataType, shape: &[i64]) -> ValueInfoProto {
    let size = |&size: &i64| (size >= 0).then_some(dimension::Value::DimValue(size));
    let dim = shape.iter().map(size).map(|value| Dimension { value, denotation: None }).collect();
    let tensor =
        type_proto::Tensor { elem_type: Some(element.into()), shape: Some(TensorShapeProto { dim }) };
    let r#type = Some(TypeProto { value: Some(type_proto::Value::TensorType(tensor)), denotation: None });
    ValueInfoProto { name: Some(name.into()), r#type, ..Default::default() }
}

/// Each method that adds a value gives its name.
#[derive(Default)]
pub struct GraphBuilder(GraphProto);

impl GraphBuilder {
    pub fn input(&mut self, name: &str, element: DataType, shape: &[i64]) -> String {
        self.0.input.push(value_info(name, element, shape));
        name.into()
    }

    pub fn output(&mut self, name: &str, value: &str, shape: &[i64]) {
        self.op("Identity", &[value], []);
        self.output_latest(name, shape);
    }

    /// Makes the latest operator's result the output `name`, with no copy. That is its only name from now on.
    pub fn output_latest(&mut self, name: &str, shape: &[i64]) {
        self.0.node.last_mut().expect("there is an operator").output = vec![name.into()];
        self.0.output.push(value_info(name, DataType::Float, shape));
    }

    /// `op` may have a domain before it, as in `com.microsoft.FastGelu`.
    pub fn op(&mut self, op: &str, inputs: &[&str], attributes: impl Into<Vec<AttributeProto>>) -> String {
        let (domain, op_type) = op.rsplit_once('.').unzip();
        let op_type = op_type.unwrap_or(op);
        let output = format!("{op_type}_{}", self.0.node.len());
        self.0.node.push(NodeProto {
            input: inputs.iter().map(|&input| input.into()).collect(),
            output: vec![output.clone()],
            op_type: Some(op_type.into()),
            attribute: attributes.into(),
            domain: domain.map(Into::into),
            ..Default::default()
        });
        output
    }

    fn tensor(&mut self, element: DataType, shape: &[i64], contents: TensorProto) -> String {
        let name = format!("tensor_{}", self.0.initializer.len());
        let data_type = Some(element.into());
        self.0.initializer.push(TensorProto {
            name: Some(name.clone()),
            data_type,
            dims: shape.into(),
            ..contents
        });
        name
    }

    pub fn floats(&mut self, values: &[f32], shape: &[i64]) -> String {
        self.tensor(DataType::Float, shape, TensorProto { float_data: values.into(), ..Default::default() })
    }

    pub fn bytes(&mut self, values: Vec<u8>, element: DataType, shape: &[i64]) -> String {
        self.tensor(element, shape, TensorProto { raw_data: Some(values), ..Default::default() })
    }

    pub fn integers(&mut self, values: &[i64]) -> String {
        let contents = TensorProto { int64_data: values.into(), ..Default::default() };
        self.tensor(DataType::Int64, &[values.len() as i64], contents)
    }

    /// A tensor that stays where it is, at `bytes` of a `file` beside the graph.
    pub fn external(&mut self, file: &str, bytes: Range<usize>, element: DataType, shape: &[i64]) -> String {
        let offset = bytes.start.to_string();
        let length = bytes.len().to_string();
        let external_data = [("location", file.to_owned()), ("offset", offset), ("length", length)]
            .map(|(key, value)| StringStringEntryProto { key: Some(key.into()), value: Some(value) })
            .into();
        let data_location = Some(DataLocation::External.into());
        self.tensor(element, shape, TensorProto { external_data, data_location, ..Default::default() })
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
        let opset_import = [(None, 20), (Some("com.microsoft".into()), 1)]
            .map(|(domain, version)| OperatorSetIdProto { domain, version: Some(version) })
            .into();
        let graph = Some(GraphProto { name: Some("scanpath".into()), ..self.0 });
        ModelProto { ir_version: Some(9), graph, opset_import, ..Default::default() }.encode_to_vec()
    }
}
