//! SmolVLM's picture encoder: SigLIP, and a projection of its patches into the language model's tokens.

use super::network::Network;
use crate::runtime::onnx::DataType::Float;

/// The `vision_config` of config.json, which may leave out what has the transformers library's default.
#[derive(serde::Deserialize)]
pub struct Siglip {
    #[serde(default = "usual_layers")]
    num_hidden_layers: usize,
    num_attention_heads: i64,
    hidden_size: i64,
    #[serde(default = "usual_epsilon")]
    layer_norm_eps: f32,
    image_size: i64,
    patch_size: i64,
}

fn usual_layers() -> usize {
    12
}

fn usual_epsilon() -> f32 {
    1e-6
}

impl Siglip {
    /// Each square of `merge` × `merge` patches becomes one token of `token_width` values.
    pub fn encoder(&self, net: &mut Network, merge: i64, token_width: i64) {
        let Self { num_attention_heads: heads, layer_norm_eps: epsilon, patch_size: patch, .. } = *self;
        let grid = self.image_size / patch;
        let width = self.hidden_size;
        let pixels = net.input("pixels", Float, &[3, self.image_size, self.image_size]);
        // Patches do not overlap, so their convolution is a linear layer.
        let patches =
            net.rearrange(&pixels, &[3, grid, patch, grid, patch], &[1, 3, 0, 2, 4], &[grid * grid, -1]);
        let embedded = net.linear(&patches, "model.vision_model.embeddings.patch_embedding");
        let positions = net.weight("model.vision_model.embeddings.position_embedding.weight");
        let mut x = net.op("Add", &[&embedded, &positions], []);
        for index in 0..self.num_hidden_layers {
            let layer = format!("model.vision_model.encoder.layers.{index}");
            let normal = net.layer_norm(&x, &format!("{layer}.layer_norm1"), epsilon);
            x = net.add_self_attention(&x, &normal, &layer, grid * grid, heads);
            let normal = net.layer_norm(&x, &format!("{layer}.layer_norm2"), epsilon);
            x = net.add_feed_forward(&x, &normal, &format!("{layer}.mlp"), "com.microsoft.FastGelu");
        }
        let x = net.layer_norm(&x, "model.vision_model.post_layernorm", epsilon);
        let side = grid / merge;
        let merged =
            net.rearrange(&x, &[side, merge, side, merge, width], &[0, 2, 1, 3, 4], &[side * side, -1]);
        let tokens = net.linear(&merged, "model.connector.modality_projection.proj");
        net.output("embeddings", &tokens, &[side * side, token_width]);
    }
}
