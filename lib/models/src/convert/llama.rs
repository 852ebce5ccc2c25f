//! SmolVLM's language model: a Llama decoder that takes and returns its keys and values.

use super::network::Network;
use crate::runtime::onnx::DataType::{Float, Int64};
use crate::runtime::onnx::{float, int, ints};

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
        let mask = net.input("mask", Float, &[-1, -1]);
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

    fn attention(&self, net: &mut Network, x: &str, index: usize, rotation: &Rotation, mask: &str) -> String {
        // A group of query heads shares one head of keys and values.
        let Self { num_attention_heads: all_heads, num_key_value_heads: groups, head_dim: head, .. } = *self;
        let layer = format!("model.text_model.layers.{index}");
        let x = self.rms_norm(net, x, &format!("{layer}.input_layernorm"));
        // Each becomes [group, head in the group, token, value].
        let [query, key, value] = [("q", all_heads / groups), ("k", 1), ("v", 1)].map(|(part, heads)| {
            let projected = net.linear(&x, &format!("{layer}.self_attn.{part}_proj"));
            net.rearrange(&projected, &[-1, groups * heads, head], &[1, 0, 2], &[groups, heads, -1, head])
        });
        let query = rotation.apply(net, &query);
        let key = rotation.apply(net, &key);
        let [keys, values] = [("key", key), ("value", value)]
            .map(|(part, new)| net.append_to_past(&format!("{index}.{part}"), &new, &[groups, 1, -1, head]));
        let keys = net.op("Transpose", &[&keys], [ints("perm", &[0, 1, 3, 2])]);
        let scores = net.op("MatMul", &[&query, &keys], []);
        let scale = net.floats(&[(head as f32).powf(-0.5)], &[]);
        let scores = net.op("Mul", &[&scores, &scale], []);
        let scores = net.op("Add", &[&scores, mask], []);
        let weights = net.op("Softmax", &[&scores], []);
        let heads = net.op("MatMul", &[&weights, &values], []);
        let rows = net.rearrange(&heads, &[all_heads, -1, head], &[1, 0, 2], &[-1, all_heads * head]);
        net.linear(&rows, &format!("{layer}.self_attn.o_proj"))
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
    cos: String,
    signed_sin: String,
    partners: String,
}

impl Rotation {
    fn at(net: &mut Network, positions: &str, head: i64, base: f32) -> Self {
        let half = head / 2;
        // Negative in the first half, which gives the sine its sign and leaves the cosine alone.
        let sign = |index| if index < half { -1.0 } else { 1.0 };
        let frequency = |index| sign(index) / base.powf((index % half) as f32 / half as f32);
        let frequencies = net.floats(&Vec::from_iter((0..head).map(frequency)), &[head]);
        let column = net.reshape(positions, &[-1, 1]);
        let angles = net.op("Mul", &[&column, &frequencies], []);
        let partners = net.integers(&Vec::from_iter((0..head).map(|index| (index + half) % head)));
        Self { cos: net.op("Cos", &[&angles], []), signed_sin: net.op("Sin", &[&angles], []), partners }
    }

    fn apply(&self, net: &mut Network, heads: &str) -> String {
        let swapped = net.op("Gather", &[heads, &self.partners], [int("axis", -1)]);
        let along = net.op("Mul", &[heads, &self.cos], []);
        let across = net.op("Mul", &[&swapped, &self.signed_sin], []);
        net.op("Add", &[&along, &across], [])
    }
}
