//! ONNX graphs that hold no weights of their own. They point into their makers' safetensors file, so
//! installing a model needs no PyTorch and no second copy.

use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::{Deref, DerefMut};
use std::path::Path;

use safetensors::Dtype;
use safetensors::tensor::Metadata;

use super::onnx::{BFLOAT16, FLOAT, Graph, float, int};
use crate::error::{Error, Result};

pub const WEIGHTS: &str = "model.safetensors";

/// Writes the graph that `build` makes as `name`, in the `folder` that has the weights.
pub fn write_graph(folder: &Path, name: &str, build: impl FnOnce(&mut Network)) -> Result<()> {
    let write = || -> io::Result<()> {
        let (mut file, mut length) = (File::open(folder.join(WEIGHTS))?, [0; 8]);
        file.read_exact(&mut length)?;
        let length = u64::from_le_bytes(length);
        let index: Metadata = serde_json::from_reader(io::BufReader::new(file.take(length)))?;
        let mut network = Network { graph: Graph::default(), index: &index, data_start: 8 + length as usize };
        build(&mut network);
        fs::write(folder.join(name), network.graph.into_model())
    };
    write().map_err(|cause| Error::writing(folder, cause))
}

/// A graph that can name the weights in the safetensors file.
pub struct Network<'a> {
    graph: Graph,
    index: &'a Metadata,
    data_start: usize,
}

impl Deref for Network<'_> {
    type Target = Graph;

    fn deref(&self) -> &Graph {
        &self.graph
    }
}

impl DerefMut for Network<'_> {
    fn deref_mut(&mut self) -> &mut Graph {
        &mut self.graph
    }
}

impl Network<'_> {
    /// In the file's own type, with any axes after the first made one.
    pub fn stored(&mut self, name: &str) -> String {
        let tensor = self.index.info(name).expect("the checksum fixes which tensors there are");
        let mut shape = vec![tensor.shape[0] as i64];
        shape.extend(tensor.shape[1..].iter().map(|&size| size as i64).reduce(|a, b| a * b));
        let (start, end) = tensor.data_offsets;
        self.graph.external(
            WEIGHTS,
            self.data_start + start..self.data_start + end,
            if tensor.dtype == Dtype::BF16 { BFLOAT16 } else { FLOAT },
            &shape,
        )
    }

    pub fn widen(&mut self, value: &str) -> String {
        self.op("Cast", &[value], [int("to", FLOAT.into())])
    }

    pub fn weight(&mut self, name: &str) -> String {
        let stored = self.stored(name);
        self.widen(&stored)
    }

    /// The linear `layer`, with its bias if it has one, on the rows of `x`.
    pub fn linear(&mut self, x: &str, layer: &str) -> String {
        let bias = format!("{layer}.bias");
        let mut inputs = vec![x.to_owned(), self.weight(&format!("{layer}.weight"))];
        if self.index.info(&bias).is_some() {
            inputs.push(self.weight(&bias));
        }
        self.op("Gemm", &inputs.iter().map(String::as_str).collect::<Vec<_>>(), [int("transB", 1)])
    }

    pub fn layer_norm(&mut self, x: &str, layer: &str, epsilon: f32) -> String {
        let [scale, bias] = ["weight", "bias"].map(|part| self.weight(&format!("{layer}.{part}")));
        self.op("LayerNormalization", &[x, &scale, &bias], [float("epsilon", epsilon)])
    }

    /// Attention of `rows` rows of `x` to one another, with no mask.
    pub fn self_attention(&mut self, x: &str, layer: &str, rows: i64, heads: i64) -> String {
        let [query, key, value] = ["q", "k", "v"].map(|part| {
            let projected = self.linear(x, &format!("{layer}.{part}_proj"));
            self.reshape(&projected, &[1, rows, -1])
        });
        let attended =
            self.op("com.microsoft.MultiHeadAttention", &[&query, &key, &value], [int("num_heads", heads)]);
        let attended = self.reshape(&attended, &[rows, -1]);
        self.linear(&attended, &format!("{layer}.out_proj"))
    }
}
