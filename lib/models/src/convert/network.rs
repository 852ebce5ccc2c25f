//! ONNX graphs that point into the publisher's safetensors file, to save a copy of the weights.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::ops::{Deref, DerefMut};
use std::path::Path;

use memmap2::Mmap;
use safetensors::tensor::Metadata;
use safetensors::{Dtype, SafeTensors};
use scanpath_engine::error::{Error, Result};

use super::eight_bits;
use crate::runtime::onnx::{DataType, GraphBuilder, float, int};
use crate::runtime::precision::name_in_eight_bits;

pub const WEIGHTS: &str = "model.safetensors";

pub fn read_config<T: serde::de::DeserializeOwned>(folder: &Path, name: &str) -> Result<T> {
    let read = || -> io::Result<T> { Ok(serde_json::from_slice(&fs::read(folder.join(name))?)?) };
    read().map_err(|cause| Error::failed(format!("{name}: {cause}")))
}

/// The graph that `build` makes for the weights in `folder`.
fn graph_in(folder: &Path, build: impl FnOnce(&mut Network)) -> io::Result<Vec<u8>> {
    // SAFETY: a file in the cache is never written again once its checksum has been verified.
    let file = unsafe { Mmap::map(&File::open(folder.join(WEIGHTS))?) }?;
    let (length, index) = SafeTensors::read_metadata(&file).map_err(io::Error::other)?;
    let graph = GraphBuilder::default();
    let data_start = 8 + length;
    let mut network = Network {
        graph,
        file: &file,
        index: &index,
        data_start,
        arithmetic: Arithmetic::Floats,
        rotated: HashMap::new(),
    };
    build(&mut network);
    Ok(network.graph.into_model())
}

/// Writes that graph as `name`, beside the weights.
pub fn write_graph(folder: &Path, name: &str, build: impl FnOnce(&mut Network)) -> Result<()> {
    let written = graph_in(folder, build).and_then(|graph| fs::write(folder.join(name), graph));
    written.map_err(|cause| Error::writing(folder, cause))
}

/// Writes a picture's encoder as `name`, and beside it the same in 8 bits.
pub fn write_encoder(folder: &Path, name: &str, build: impl Fn(&mut Network)) -> Result<()> {
    write_graph(folder, name, &build)?;
    write_graph(folder, &name_in_eight_bits(name), |net| {
        net.arithmetic = Arithmetic::Rotated;
        build(net);
    })
}

/// How a transformer's linear layers multiply. [`eight_bits`] has the two ways that copy their weights.
#[derive(Clone, Copy, PartialEq)]
pub enum Arithmetic {
    Floats,
    Blocks,
    Rotated,
}

/// A graph that can name the weights in the safetensors file.
pub struct Network<'a> {
    graph: GraphBuilder,
    file: &'a [u8],
    index: &'a Metadata,
    data_start: usize,
    pub arithmetic: Arithmetic,
    /// The values that have been rotated, since queries, keys and values are made of the same one.
    rotated: HashMap<String, String>,
}

impl Deref for Network<'_> {
    type Target = GraphBuilder;

    fn deref(&self) -> &GraphBuilder {
        &self.graph
    }
}

impl DerefMut for Network<'_> {
    fn deref_mut(&mut self) -> &mut GraphBuilder {
        &mut self.graph
    }
}

impl Network<'_> {
    /// The weight `name` in the file's own type, with any axes after the first flattened.
    pub fn stored(&mut self, name: &str) -> String {
        let tensor = self.index.info(name).expect("the checksum fixes which tensors there are");
        let mut shape = vec![tensor.shape[0] as i64];
        shape.extend(tensor.shape[1..].iter().map(|&size| size as i64).reduce(|a, b| a * b));
        let (start, end) = tensor.data_offsets;
        let element = if tensor.dtype == Dtype::BF16 { DataType::Bfloat16 } else { DataType::Float };
        self.graph.external(WEIGHTS, self.data_start + start..self.data_start + end, element, &shape)
    }

    pub fn widen(&mut self, value: &str) -> String {
        self.op("Cast", &[value], [int("to", DataType::Float as i64)])
    }

    pub fn weight(&mut self, name: &str) -> String {
        let stored = self.stored(name);
        self.widen(&stored)
    }

    /// The values of the weight `name`, and how many there are in a row.
    fn rows(&self, name: &str) -> (Vec<f32>, usize) {
        let tensor = self.index.info(name).expect("the checksum fixes which tensors there are");
        let bytes = &self.file[self.data_start..][tensor.data_offsets.0..tensor.data_offsets.1];
        let values: Vec<f32> = match tensor.dtype {
            Dtype::BF16 => {
                bytes.as_chunks().0.iter().map(|&[low, high]| f32::from_le_bytes([0, 0, low, high])).collect()
            }
            _ => bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(),
        };
        (values, tensor.shape[1..].iter().product())
    }

    /// The linear `layer`, with its bias if it has one, on the rows of `x`.
    pub fn linear(&mut self, x: &str, layer: &str) -> String {
        let [weight, bias] = ["weight", "bias"].map(|part| format!("{layer}.{part}"));
        let bias = self.index.info(&bias).map(|_| self.weight(&bias));
        // An encoder's first and last layers take little time, and need their precision.
        if self.arithmetic == Arithmetic::Rotated && layer.contains(".layer") {
            let (weights, inputs) = self.rows(&weight);
            let rotate = || eight_bits::rotated(&mut self.graph, x, inputs);
            let x = self.rotated.entry(x.to_owned()).or_insert_with(rotate).clone();
            let bias = bias.expect("an encoder's layers have one");
            return eight_bits::of_rotated(self, &x, weights, inputs, &bias);
        } else if self.arithmetic == Arithmetic::Blocks {
            assert!(bias.is_none(), "a GPU's kernel for these takes no bias");
            let (weights, inputs) = self.rows(&weight);
            return eight_bits::in_blocks(self, x, &weights, inputs);
        }
        let weight = self.weight(&weight);
        let inputs = Vec::from_iter([x, &weight].into_iter().chain(bias.as_deref()));
        self.op("Gemm", &inputs, [int("transB", 1)])
    }

    pub fn layer_norm(&mut self, x: &str, layer: &str, epsilon: f32) -> String {
        let [scale, bias] = ["weight", "bias"].map(|part| self.weight(&format!("{layer}.{part}")));
        self.op("LayerNormalization", &[x, &scale, &bias], [float("epsilon", epsilon)])
    }

    /// `x` plus the attention of the `rows` rows of `normal` to one another, with no mask.
    pub fn add_self_attention(
        &mut self,
        x: &str,
        normal: &str,
        layer: &str,
        rows: i64,
        heads: i64,
    ) -> String {
        let [query, key, value] = ["q", "k", "v"].map(|part| {
            let projected = self.linear(normal, &format!("{layer}.self_attn.{part}_proj"));
            self.reshape(&projected, &[1, rows, -1])
        });
        let attended =
            self.op("com.microsoft.MultiHeadAttention", &[&query, &key, &value], [int("num_heads", heads)]);
        let attended = self.reshape(&attended, &[rows, -1]);
        let attended = self.linear(&attended, &format!("{layer}.self_attn.out_proj"));
        self.op("Add", &[x, &attended], [])
    }

    /// `x` plus what two linear layers, with `activation` between them, make of `normal`.
    pub fn add_feed_forward(&mut self, x: &str, normal: &str, layer: &str, activation: &str) -> String {
        let wide = self.linear(normal, &format!("{layer}.fc1"));
        let active = self.op(activation, &[&wide], []);
        let fed = self.linear(&active, &format!("{layer}.fc2"));
        self.op("Add", &[x, &fed], [])
    }

    /// Joins `new` to the input `past.NAME` along the last axis but one, as the output `present.NAME`.
    pub fn append_to_past(&mut self, name: &str, new: &str, shape: &[i64]) -> String {
        let past = self.input(&format!("past.{name}"), DataType::Float, shape);
        let present = format!("present.{name}");
        self.op("Concat", &[&past, new], [int("axis", shape.len() as i64 - 2)]);
        self.output_latest(&present, shape);
        present
    }
}
