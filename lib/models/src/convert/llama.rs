//! SmolVLM's language model: a Llama decoder that takes and returns its keys and values.

use super::network::Network;
use crate::runtime::onnx::DataType::{Float, Int64};
use crate::runtime::onnx::{float, int};

/// The `text_config` of config.json.
#[derive(serde::Deserialize)]
pub struct Llama {
    pub hidden_size: i64,
    num_hidden_layers: usize,
    num_attention_heads: i64,
    num_key_value_heads: i64,
    head_dim: i64,
    vocab_size: i64,
    rope_theta: f32,
    rms_norm_eps: f32,
}

impl Llama {
    pub fn embedding(&self, net: &mut Network) {
        let tokens = net.input("tokens", Int64, &[-1]);
        let table = net.stored("model.text_model.embed_tokens.weight");
        let rows = net.op("Gather", &[&table, &tokens], []);
        let embeddings = net.widen(&rows);
        net.output("embeddings", &embeddings, &[-1, self.hidden_size]);
    }

    pub fn decoder(&self, net: &mut Network) {
        let mut x = net.input("embeddings", Float, &[-1, self.hidden_size]);
        let positions = net.input("positions", Float, &[-1]);
        let mask = self.mask(net);
        let rotation = Rotation::at(net, &positions, self.head_dim, self.rope_theta);
        for index in 0..self.num_hidden_layers {
            let attended = self.attention(net, &x, index, &rotation, &mask);
            x = net.op("Add", &[&x, &attended], []);
            let fed = self.feed_forward(net, &x, &format!("model.text_model.layers.{index}"));
            x = net.op("Add", &[&x, &fed], []);
        }
        let rows = net.input("rows", Int64, &[-1]);
        let x = net.op("Gather", &[&x, &rows], []);
        let x = self.rms_norm(net, &x, "model.text_model.norm");
        let logits = net.linear(&x, "lm_head");
        net.output("logits", &logits, &[-1, self.vocab_size]);
    }

    /// How many query heads share one head of keys and values.
    fn heads_in_a_group(&self) -> i64 {
        self.num_attention_heads / self.num_key_value_heads
    }

    /// The input `mask`, with each token's row repeated for each head of a group.
    fn mask(&self, net: &mut Network) -> String {
        let mask = net.input("mask", Float, &[-1, -1]);
        let [first, second] = [0, 1].map(|axis| net.integers(&[axis]));
        let row = net.op("Unsqueeze", &[&mask, &second], []);
        let repeated =
            net.op("Concat", &vec![row.as_str(); self.heads_in_a_group() as usize], [int("axis", 1)]);
        // A 0 keeps the length of that axis.
        let rows = net.reshape(&repeated, &[1, -1, 0]);
        net.op("Unsqueeze", &[&rows, &first], [])
    }

    fn attention(&self, net: &mut Network, x: &str, index: usize, rotation: &Rotation, mask: &str) -> String {
        let Self { num_key_value_heads: groups, head_dim: head, .. } = *self;
        let heads = self.heads_in_a_group();
        let layer = format!("model.text_model.layers.{index}");
        let x = self.rms_norm(net, x, &format!("{layer}.input_layernorm"));
        let [query, key, value] = [("q", heads), ("k", 1), ("v", 1)].map(|(part, heads)| {
            let projected = net.linear(&x, &format!("{layer}.self_attn.{part}_proj"));
            net.reshape(&projected, &[1, -1, groups * heads * head])
        });
        let query = rotation.apply(net, &query);
        let key = rotation.apply(net, &key);
        let rows = [1, -1, groups * head];
        let [keys, values] = [("key", key), ("value", value)]
            .map(|(part, new)| net.append_to_past(&format!("{index}.{part}"), &new, &rows));
        // The fused operator wants a head of keys for each of queries, so a group's heads pass for more tokens.
        let queries = net.rearrange(&query, &[-1, groups, heads, head], &[0, 2, 1, 3], &rows);
        let inputs = [&queries, &keys, &values, "", "", mask];
        let attended = net.op("com.microsoft.MultiHeadAttention", &inputs, [int("num_heads", groups)]);
        let by_token = [-1, groups * heads * head];
        let attended = net.rearrange(&attended, &[-1, heads, groups, head], &[0, 2, 1, 3], &by_token);
        net.linear(&attended, &format!("{layer}.self_attn.o_proj"))
    }

    fn feed_forward(&self, net: &mut Network, x: &str, layer: &str) -> String {
        let x = self.rms_norm(net, x, &format!("{layer}.post_attention_layernorm"));
        let [gate, up] = ["gate", "up"].map(|part| net.linear(&x, &format!("{layer}.mlp.{part}_proj")));
        let sigmoid = net.op("Sigmoid", &[&gate], []);
        let gate = net.op("Mul", &[&gate, &sigmoid], []);
        let gated = net.op("Mul", &[&gate, &up], []);
        net.linear(&gated, &format!("{layer}.mlp.down_proj"))
    }

    fn rms_norm(&self, net: &mut Network, x: &str, layer: &str) -> String {
        let scale = net.weight(&format!("{layer}.weight"));
        net.op("SimplifiedLayerNormalization", &[x, &scale], [float("epsilon", self.rms_norm_eps)])
    }
}

/// Rotary position embedding: each value of a head turns with its partner in the other half.
struct Rotation {
    /// These have a row for each token, and the operator is told to begin at their `first_row`.
    cos: String,
    sin: String,
    first_row: String,
}

impl Rotation {
    fn at(net: &mut Network, positions: &str, head: i64, base: f32) -> Self {
        let half = head / 2;
        let frequency = |index| 1.0 / base.powf(index as f32 / half as f32);
        let frequencies = net.floats(&Vec::from_iter((0..half).map(frequency)), &[half]);
        let column = net.reshape(positions, &[-1, 1]);
        let angles = net.op("Mul", &[&column, &frequencies], []);
        let [cos, sin] = ["Cos", "Sin"].map(|op| net.op(op, &[&angles], []));
        Self { cos, sin, first_row: net.integers(&[0]) }
    }

    fn apply(&self, net: &mut Network, heads: &str) -> String {
        net.op("com.microsoft.RotaryEmbedding", &[heads, &self.first_row, &self.cos, &self.sin], [])
    }
}
