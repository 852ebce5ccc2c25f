//! Makes the `siglip2-base` package, which gives pictures and text vectors that can be compared.

use std::path::Path;

use scanpath_cache::Repository;
use scanpath_engine::error::{Error, Result};

use super::network::{Network, WEIGHTS, write_encoder, write_graph};
use super::siglip::{ACTIVATION, Siglip};
use crate::runtime::onnx::DataType::{Float, Int64};
use crate::runtime::onnx::int;

const SOURCE: Repository = Repository {
    name: "google/siglip2-base-patch16-224",
    revision: "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    files: &[
        ("tokenizer.json", 34_363_039, "cb9140fae3ac5122c972d37adf83e1248471a38147ad76f8215c8872c6fd8322"),
        ("config.json", 253, "fe8b5fe6d5734360678fd71c11c21e1ea3364bd8598d34295d9206335973ffd7"),
        (WEIGHTS, 1_500_800_904, "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b"),
    ],
};
const WIDTH: i64 = 768;
const TOKENS: i64 = 64;

fn picture(net: &mut Network) {
    let patches = Siglip::BASE.patches(net, "vision_model");
    net.output("features", &patches, &[-1, WIDTH]);
}

/// SigLIP pools a picture's patches by attention. This is the rest of that layer, for patches that have been
/// pooled already: its values are linear, so they can be taken of the mean.
fn head(net: &mut Network) {
    let pooled = net.input("pooled", Float, &[1, WIDTH]);
    // The projections of queries, keys and values are stored one after another.
    let [start, end] = [2 * WIDTH, 3 * WIDTH].map(|row| net.integers(&[row]));
    let [weight, bias] = ["weight", "bias"].map(|part| {
        let all = net.weight(&format!("vision_model.head.attention.in_proj_{part}"));
        net.op("Slice", &[&all, &start, &end], [])
    });
    let values = net.op("Gemm", &[&pooled, &weight, &bias], [int("transB", 1)]);
    let x = net.linear(&values, "vision_model.head.attention.out_proj");
    let normal = Siglip::BASE.normalize(net, &x, "vision_model.head.layernorm");
    let x = net.add_feed_forward(&x, &normal, "vision_model.head.mlp", ACTIVATION);
    net.output("vector", &x, &[1, WIDTH]);
}

fn text(net: &mut Network) {
    let tokens = net.input("tokens", Int64, &[TOKENS]);
    let table = net.stored("text_model.embeddings.token_embedding.weight");
    let embedded = net.op("Gather", &[&table, &tokens], []);
    let x = Siglip::BASE.transform(net, "text_model", &embedded, TOKENS);
    let place = net.integers(&[TOKENS - 1]);
    let last = net.op("Gather", &[&x, &place], []);
    let normal = Siglip::BASE.normalize(net, &last, "text_model.final_layer_norm");
    let vector = net.linear(&normal, "text_model.head");
    net.output("vector", &vector, &[1, WIDTH]);
}

pub fn fill(folder: &Path) -> Result<()> {
    SOURCE.download(folder)?;
    write_encoder(folder, "picture.onnx", picture)?;
    write_graph(folder, "head.onnx", head)?;
    write_graph(folder, "text.onnx", text)?;
    std::fs::write(folder.join("model.yaml"), include_str!("siglip2.yaml"))
        .map_err(|cause| Error::writing(folder, cause))
}
