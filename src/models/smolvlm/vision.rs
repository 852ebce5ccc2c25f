//! SmolVLM's picture encoder: SigLIP, and a projection of its patches into the language model's tokens.

use super::Network;
use crate::models::onnx::FLOAT;

const LAYERS: usize = 12;
const WIDTH: i64 = 768;
const EPSILON: f32 = 1e-6;
const HEADS: i64 = 12;
/// A picture is `GRID` × `GRID` patches of `PATCH` × `PATCH` pixels.
const GRID: i64 = 32;
const PATCH: i64 = 16;
/// A token is made of `MERGE` × `MERGE` patches.
const MERGE: i64 = 4;

pub fn encoder(net: &mut Network) {
    let pixels = net.input("pixels", FLOAT, &[3, GRID * PATCH, GRID * PATCH]);
    // Patches do not overlap, so their convolution is a linear layer.
    let patches =
        net.rearrange(&pixels, &[3, GRID, PATCH, GRID, PATCH], &[1, 3, 0, 2, 4], &[GRID * GRID, -1]);
    let embedded = net.linear(&patches, "model.vision_model.embeddings.patch_embedding");
    let positions = net.weight("model.vision_model.embeddings.position_embedding.weight");
    let mut x = net.op("Add", &[&embedded, &positions], []);
    for layer in 0..LAYERS {
        let layer = format!("model.vision_model.encoder.layers.{layer}");
        let normal = net.layer_norm(&x, &format!("{layer}.layer_norm1"), EPSILON);
        let attended = net.self_attention(&normal, &format!("{layer}.self_attn"), GRID * GRID, HEADS);
        x = net.op("Add", &[&x, &attended], []);
        let fed = feed_forward(net, &x, &layer);
        x = net.op("Add", &[&x, &fed], []);
    }
    let x = net.layer_norm(&x, "model.vision_model.post_layernorm", EPSILON);
    let side = GRID / MERGE;
    let merged = net.rearrange(&x, &[side, MERGE, side, MERGE, WIDTH], &[0, 2, 1, 3, 4], &[side * side, -1]);
    let tokens = net.linear(&merged, "model.connector.modality_projection.proj");
    net.output("embeddings", &tokens, &[side * side, super::text::WIDTH]);
}

fn feed_forward(net: &mut Network, x: &str, layer: &str) -> String {
    let x = net.layer_norm(x, &format!("{layer}.layer_norm2"), EPSILON);
    let wide = net.linear(&x, &format!("{layer}.mlp.fc1"));
    let active = net.op("com.microsoft.FastGelu", &[&wide], []);
    net.linear(&active, &format!("{layer}.mlp.fc2"))
}
