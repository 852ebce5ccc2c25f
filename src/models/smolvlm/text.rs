//! SmolVLM's language model: a Llama decoder that takes and returns its keys and values.

use super::Network;
use crate::models::onnx::{FLOAT, INT64, int, ints};

pub const WIDTH: i64 = 576;
const LAYERS: usize = 30;
const VOCABULARY: i64 = 49_280;
/// Each of `GROUPS` heads of keys and values serves `SHARING` heads of queries.
const GROUPS: i64 = 3;
const SHARING: i64 = 3;
const HEAD: i64 = 64;
const ROPE_BASE: f32 = 100_000.0;

pub fn embedding(net: &mut Network) {
    let tokens = net.input("tokens", INT64, &[-1]);
    let table = net.stored("model.text_model.embed_tokens.weight");
    let rows = net.op("Gather", &[&table, &tokens], []);
    let embeddings = net.widen(&rows);
    net.output("embeddings", &embeddings, &[-1, WIDTH]);
}

pub fn decoder(net: &mut Network) {
    let mut x = net.input("embeddings", FLOAT, &[-1, WIDTH]);
    let positions = net.input("positions", FLOAT, &[-1]);
    let mask = net.input("mask", FLOAT, &[-1, -1]);
    let rotation = Rotation::at(net, &positions);
    for index in 0..LAYERS {
        let layer = format!("model.text_model.layers.{index}");
        let attended = attention(net, &x, &layer, index, &rotation, &mask);
        x = net.op("Add", &[&x, &attended], []);
        let fed = feed_forward(net, &x, &layer);
        x = net.op("Add", &[&x, &fed], []);
    }
    let last = net.integers(&[-1]);
    let x = net.op("Gather", &[&x, &last], []);
    let x = rms_norm(net, &x, "model.text_model.norm");
    let logits = net.linear(&x, "lm_head");
    net.output("logits", &logits, &[1, VOCABULARY]);
}

/// Rotary position embedding: each value of a head turns with its partner in the other half.
struct Rotation {
    cos: String,
    signed_sin: String,
    partners: String,
}

impl Rotation {
    fn at(net: &mut Network, positions: &str) -> Self {
        let half = HEAD / 2;
        // Negative in the first half, which gives the sine its sign and leaves the cosine alone.
        let frequency = |index: i64| {
            (if index < half { -1.0 } else { 1.0 }) / ROPE_BASE.powf((index % half) as f32 / half as f32)
        };
        let frequencies = net.floats(&(0..HEAD).map(frequency).collect::<Vec<_>>(), &[HEAD]);
        let column = net.reshape(positions, &[-1, 1]);
        let angles = net.op("Mul", &[&column, &frequencies], []);
        let partners = net.integers(&(0..HEAD).map(|index| (index + half) % HEAD).collect::<Vec<_>>());
        Self { cos: net.op("Cos", &[&angles], []), signed_sin: net.op("Sin", &[&angles], []), partners }
    }

    fn apply(&self, net: &mut Network, heads: &str) -> String {
        let swapped = net.op("Gather", &[heads, &self.partners], [int("axis", -1)]);
        let (along, across) =
            (net.op("Mul", &[heads, &self.cos], []), net.op("Mul", &[&swapped, &self.signed_sin], []));
        net.op("Add", &[&along, &across], [])
    }
}

fn attention(
    net: &mut Network,
    x: &str,
    layer: &str,
    index: usize,
    rotation: &Rotation,
    mask: &str,
) -> String {
    let x = rms_norm(net, x, &format!("{layer}.input_layernorm"));
    // Each becomes [group, head in the group, token, value].
    let [query, key, value] = [("q", SHARING), ("k", 1), ("v", 1)].map(|(part, heads)| {
        let projected = net.linear(&x, &format!("{layer}.self_attn.{part}_proj"));
        net.rearrange(&projected, &[-1, GROUPS * heads, HEAD], &[1, 0, 2], &[GROUPS, heads, -1, HEAD])
    });
    let (query, key) = (rotation.apply(net, &query), rotation.apply(net, &key));
    let [keys, values] = [("key", key), ("value", value)].map(|(part, new)| {
        let past = net.input(&format!("past.{index}.{part}"), FLOAT, &[GROUPS, 1, -1, HEAD]);
        let present = net.op("Concat", &[&past, &new], [int("axis", 2)]);
        net.output(&format!("present.{index}.{part}"), &present, &[GROUPS, 1, -1, HEAD]);
        present
    });
    let keys = net.op("Transpose", &[&keys], [ints("perm", &[0, 1, 3, 2])]);
    let scores = net.op("MatMul", &[&query, &keys], []);
    let scale = net.floats(&[(HEAD as f32).powf(-0.5)], &[]);
    let scores = net.op("Mul", &[&scores, &scale], []);
    let scores = net.op("Add", &[&scores, mask], []);
    let weights = net.op("Softmax", &[&scores], []);
    let heads = net.op("MatMul", &[&weights, &values], []);
    let rows = net.rearrange(&heads, &[GROUPS * SHARING, -1, HEAD], &[1, 0, 2], &[-1, WIDTH]);
    net.linear(&rows, &format!("{layer}.self_attn.o_proj"))
}

fn feed_forward(net: &mut Network, x: &str, layer: &str) -> String {
    let x = rms_norm(net, x, &format!("{layer}.post_attention_layernorm"));
    let [gate, up] = ["gate", "up"].map(|part| net.linear(&x, &format!("{layer}.mlp.{part}_proj")));
    let opening = net.op("Sigmoid", &[&gate], []);
    let gate = net.op("Mul", &[&gate, &opening], []);
    let gated = net.op("Mul", &[&gate, &up], []);
    net.linear(&gated, &format!("{layer}.mlp.down_proj"))
}

fn rms_norm(net: &mut Network, x: &str, layer: &str) -> String {
    let (axis, epsilon, scale) =
        (net.integers(&[-1]), net.floats(&[1e-5], &[]), net.weight(&format!("{layer}.weight")));
    let squares = net.op("Mul", &[x, x], []);
    let mean = net.op("ReduceMean", &[&squares, &axis], []);
    let mean = net.op("Add", &[&mean, &epsilon], []);
    let root = net.op("Sqrt", &[&mean], []);
    let unit = net.op("Div", &[x, &root], []);
    net.op("Mul", &[&unit, &scale], [])
}
