//! Makes the `dinov2-small` package: a vision transformer that describes each patch of a picture.

use std::path::Path;

use scanpath_cache::Repository;
use scanpath_engine::error::{Error, Result};

use super::network::{Network, WEIGHTS, read_config, write_encoder};
use crate::runtime::onnx::DataType::Float;
use crate::runtime::onnx::{int, ints, text};

const SOURCE: Repository = Repository {
    name: "facebook/dinov2-small",
    revision: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    files: &[
        ("config.json", 547, "1809f83e3bdb1609a501a610ad4a742f4fd8ae44d72ca4aa0df52d1f2ac8628d"),
        (WEIGHTS, 88_249_960, "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"),
    ],
};

#[derive(serde::Deserialize)]
struct Config {
    num_hidden_layers: usize,
    num_attention_heads: i64,
    hidden_size: i64,
    layer_norm_eps: f32,
    image_size: i64,
    patch_size: i64,
}

impl Config {
    /// The class token and then the patches, with their positions, for a picture of any size.
    fn tokens(&self, net: &mut Network) -> String {
        let patch = self.patch_size;
        let width = self.hidden_size;
        let grid = self.image_size / self.patch_size;
        let [zero, one, end] = [0, 1, i64::MAX].map(|value| net.integers(&[value]));
        let pixels = net.input("pixels", Float, &[3, -1, -1]);
        let pixels = net.op("Unsqueeze", &[&pixels, &zero], []);
        let [kernel, bias] = ["weight", "bias"]
            .map(|part| net.weight(&format!("embeddings.patch_embeddings.projection.{part}")));
        let kernel = net.reshape(&kernel, &[width, 3, patch, patch]);
        let patches = net.op("Conv", &[&pixels, &kernel, &bias], [ints("strides", &[patch, patch])]);

        let positions = net.weight("embeddings.position_embeddings");
        let positions = net.reshape(&positions, &[-1, width]);
        let of_class = net.op("Slice", &[&positions, &zero, &one], []);
        let of_patches = net.op("Slice", &[&positions, &one, &end], []);
        let of_patches = net.rearrange(&of_patches, &[grid * grid, width], &[1, 0], &[1, width, grid, grid]);
        let shape = net.op("Shape", &[&patches], []);
        let of_patches = net.op("Resize", &[&of_patches, "", "", &shape], [text("mode", "cubic")]);

        let patches = net.op("Add", &[&patches, &of_patches], []);
        let patches = net.rearrange(&patches, &[width, -1], &[1, 0], &[-1, width]);
        let class = net.weight("embeddings.cls_token");
        let class = net.op("Add", &[&class, &of_class], []);
        net.op("Concat", &[&class, &patches], [int("axis", 0)])
    }

    fn encoder(&self, net: &mut Network) {
        let epsilon = self.layer_norm_eps;
        let width = self.hidden_size;
        let add_scaled = |net: &mut Network, x: &str, change: &str, scale: String| {
            let scale = net.weight(&scale);
            let scaled = net.op("Mul", &[change, &scale], []);
            net.op("Add", &[x, &scaled], [])
        };
        let mut x = self.tokens(net);
        for index in 0..self.num_hidden_layers {
            let layer = format!("encoder.layer.{index}");
            let normal = net.layer_norm(&x, &format!("{layer}.norm1"), epsilon);
            let [query, key, value] = ["query", "key", "value"].map(|part| {
                let projected = net.linear(&normal, &format!("{layer}.attention.attention.{part}"));
                net.reshape(&projected, &[1, -1, width])
            });
            let heads = [int("num_heads", self.num_attention_heads)];
            let attended = net.op("com.microsoft.MultiHeadAttention", &[&query, &key, &value], heads);
            let attended = net.reshape(&attended, &[-1, width]);
            let attended = net.linear(&attended, &format!("{layer}.attention.output.dense"));
            x = add_scaled(net, &x, &attended, format!("{layer}.layer_scale1.lambda1"));
            let normal = net.layer_norm(&x, &format!("{layer}.norm2"), epsilon);
            let wide = net.linear(&normal, &format!("{layer}.mlp.fc1"));
            let active = net.op("com.microsoft.Gelu", &[&wide], []);
            let fed = net.linear(&active, &format!("{layer}.mlp.fc2"));
            x = add_scaled(net, &x, &fed, format!("{layer}.layer_scale2.lambda1"));
        }
        let x = net.layer_norm(&x, "layernorm", epsilon);
        let [one, end] = [1, i64::MAX].map(|value| net.integers(&[value]));
        let patches = net.op("Slice", &[&x, &one, &end], []);
        net.output("features", &patches, &[-1, width]);
    }
}

pub fn fill(folder: &Path) -> Result<()> {
    SOURCE.download(folder)?;
    let config: Config = read_config(folder, "config.json")?;
    write_encoder(folder, "patches.onnx", |net| config.encoder(net))?;
    std::fs::write(folder.join("model.yaml"), include_str!("dinov2.yaml"))
        .map_err(|cause| Error::writing(folder, cause))
}
