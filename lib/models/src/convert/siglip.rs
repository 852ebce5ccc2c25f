//! SigLIP's transformer, which reads pictures for SmolVLM, and both pictures and text for SigLIP 2.

use super::network::Network;
use crate::runtime::onnx::DataType::Float;

pub const ACTIVATION: &str = "com.microsoft.FastGelu";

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
    pub const BASE: Self = Self {
        num_hidden_layers: 12,
        num_attention_heads: 12,
        hidden_size: 768,
        layer_norm_eps: 1e-6,
        image_size: 224,
        patch_size: 16,
    };

    /// Adds their positions to the `rows` rows of `embedded`, and runs them through the layers of `model`.
    pub fn transform(&self, net: &mut Network, model: &str, embedded: &str, rows: i64) -> String {
        let positions = net.weight(&format!("{model}.embeddings.position_embedding.weight"));
        let mut x = net.op("Add", &[embedded, &positions], []);
        for index in 0..self.num_hidden_layers {
            let layer = format!("{model}.encoder.layers.{index}");
            let normal = self.normalize(net, &x, &format!("{layer}.layer_norm1"));
            x = net.add_self_attention(&x, &normal, &layer, rows, self.num_attention_heads);
            let normal = self.normalize(net, &x, &format!("{layer}.layer_norm2"));
            x = net.add_feed_forward(&x, &normal, &format!("{layer}.mlp"), ACTIVATION);
        }
        x
    }

    pub fn normalize(&self, net: &mut Network, x: &str, layer: &str) -> String {
        net.layer_norm(x, layer, self.layer_norm_eps)
    }

    /// A row for each patch of the input `pixels`.
    pub fn patches(&self, net: &mut Network, model: &str) -> String {
        let patch = self.patch_size;
        let grid = self.image_size / patch;
        let pixels = net.input("pixels", Float, &[3, self.image_size, self.image_size]);
        // Patches do not overlap, so their convolution is a linear layer.
        let patches =
            net.rearrange(&pixels, &[3, grid, patch, grid, patch], &[1, 3, 0, 2, 4], &[grid * grid, -1]);
        let embedded = net.linear(&patches, &format!("{model}.embeddings.patch_embedding"));
        let x = self.transform(net, model, &embedded, grid * grid);
        self.normalize(net, &x, &format!("{model}.post_layernorm"))
    }

    /// SmolVLM's encoder. Each square of `merge` × `merge` patches becomes one token of `token_width` values.
    pub fn encoder(&self, net: &mut Network, merge: i64, token_width: i64) {
        let x = self.patches(net, "model.vision_model");
        let width = self.hidden_size;
        let side = self.image_size / self.patch_size / merge;
        let merged =
            net.rearrange(&x, &[side, merge, side, merge, width], &[0, 2, 1, 3, 4], &[side * side, -1]);
        let tokens = net.linear(&merged, "model.connector.modality_projection.proj");
        net.output("embeddings", &tokens, &[side * side, token_width]);
    }
}
