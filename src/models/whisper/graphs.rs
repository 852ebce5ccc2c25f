//! Makes a `speech` package from one of OpenAI's Whisper models.

use std::path::Path;

use super::mel::{BANDS, FRAMES};
use crate::cache::{HubFile, download};
use crate::error::{Error, Result};
use crate::models::network::{Network, WEIGHTS, write_graph};
use crate::models::onnx::{FLOAT, INT64, int, ints};

const HEAD: i64 = 64;
const POSITIONS: i64 = FRAMES as i64 / 2;
const EPSILON: f32 = 1e-5;

pub struct Variant {
    repository: &'static str,
    bytes: u64,
    sha256: &'static str,
    layers: usize,
    heads: i64,
    /// The decoder's heads, by layer and number, whose attention to the sound follows the words. OpenAI found them.
    aligning: &'static [(usize, i64)],
}

pub const TINY: Variant = Variant {
    repository: "openai/whisper-tiny",
    bytes: 151_061_672,
    sha256: "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
    layers: 4,
    heads: 6,
    aligning: &[(2, 2), (3, 0), (3, 2), (3, 3), (3, 4), (3, 5)],
};

pub const BASE: Variant = Variant {
    repository: "openai/whisper-base",
    bytes: 290_403_936,
    sha256: "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
    layers: 6,
    heads: 8,
    aligning: &[(3, 1), (4, 2), (4, 3), (4, 7), (5, 1), (5, 2), (5, 4), (5, 6)],
};

pub const SMALL: Variant = Variant {
    repository: "openai/whisper-small",
    bytes: 966_995_080,
    sha256: "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b",
    layers: 12,
    heads: 12,
    aligning: &[(5, 3), (5, 9), (8, 0), (8, 4), (8, 7), (8, 8), (9, 0), (9, 7), (9, 9), (10, 5)],
};

impl Variant {
    pub fn fill(&self, folder: &Path) -> Result<()> {
        let Self { repository, bytes, sha256, .. } = *self;
        let tokenizer = "27fc476bfe7f17299480be2273fc0608e4d5a99aba2ab5dec5374b4482d1a566";
        download(
            &HubFile { repository, name: "tokenizer.json", bytes: 2_480_466, sha256: tokenizer },
            folder,
        )?;
        download(&HubFile { repository, name: WEIGHTS, bytes, sha256 }, folder)?;
        write_graph(folder, "encoder.onnx", |net| self.encoder(net))?;
        write_graph(folder, "decoder.onnx", |net| self.decoder(net))?;
        let name = repository.trim_start_matches("openai/");
        let manifest = format!(
            "version: 1\nkind: speech\nname: {name}\nabout: {repository}, trained by OpenAI on 680,000 hours of sound from the web. Apache-2.0.\n"
        );
        std::fs::write(folder.join("model.yaml"), manifest).map_err(|cause| Error::writing(folder, cause))
    }

    /// It gives the keys and values that each layer of the decoder attends to.
    fn encoder(&self, net: &mut Network) {
        let width = self.heads * HEAD;
        let mut x = net.input("mel", FLOAT, &[1, BANDS as i64, FRAMES as i64]);
        for stride in [1, 2] {
            let [weight, bias] =
                ["weight", "bias"].map(|part| net.weight(&format!("model.encoder.conv{stride}.{part}")));
            let weight = net.reshape(&weight, &[width, -1, 3]);
            let convolved =
                net.op("Conv", &[&x, &weight, &bias], [ints("pads", &[1, 1]), ints("strides", &[stride])]);
            x = net.op("Gelu", &[&convolved], []);
        }
        let (rows, positions) = (
            net.rearrange(&x, &[width, POSITIONS], &[1, 0], &[POSITIONS, width]),
            net.weight("model.encoder.embed_positions.weight"),
        );
        x = net.op("Add", &[&rows, &positions], []);
        for layer in (0..self.layers).map(|layer| format!("model.encoder.layers.{layer}")) {
            let normal = net.layer_norm(&x, &format!("{layer}.self_attn_layer_norm"), EPSILON);
            let attended = net.self_attention(&normal, &format!("{layer}.self_attn"), POSITIONS, self.heads);
            x = net.op("Add", &[&x, &attended], []);
            x = feed_forward(net, &x, &layer);
        }
        x = net.layer_norm(&x, "model.encoder.layer_norm", EPSILON);
        for (layer, part) in (0..self.layers).flat_map(|layer| [(layer, "k"), (layer, "v")]) {
            let projected = net.linear(&x, &format!("model.decoder.layers.{layer}.encoder_attn.{part}_proj"));
            let shape = [self.heads, POSITIONS, HEAD];
            let heads = net.rearrange(&projected, &[POSITIONS, self.heads, HEAD], &[1, 0, 2], &shape);
            net.output(&format!("heard.{layer}.{part}"), &heads, &shape);
        }
    }

    /// It takes one token at a time, so it needs no mask.
    fn decoder(&self, net: &mut Network) {
        let [token, position] =
            [("token", "embed_tokens"), ("position", "embed_positions")].map(|(input, table)| {
                let (index, table) =
                    (net.input(input, INT64, &[1]), net.weight(&format!("model.decoder.{table}.weight")));
                net.op("Gather", &[&table, &index], [])
            });
        let (mut x, mut aligning) = (net.op("Add", &[&token, &position], []), Vec::new());
        for index in 0..self.layers {
            let layer = format!("model.decoder.layers.{index}");
            let normal = net.layer_norm(&x, &format!("{layer}.self_attn_layer_norm"), EPSILON);
            let said = ["k", "v"].map(|part| {
                let (new, shape) = (
                    self.heads_of(net, &normal, &format!("{layer}.self_attn.{part}_proj")),
                    [self.heads, -1, HEAD],
                );
                let past = net.input(&format!("past.{index}.{part}"), FLOAT, &shape);
                let present = net.op("Concat", &[&past, &new], [int("axis", 1)]);
                net.output(&format!("present.{index}.{part}"), &present, &shape);
                present
            });
            (x, _) = self.attend(net, &x, &normal, &format!("{layer}.self_attn"), &said);
            let normal = net.layer_norm(&x, &format!("{layer}.encoder_attn_layer_norm"), EPSILON);
            let heard = ["k", "v"].map(|part| {
                net.input(&format!("heard.{index}.{part}"), FLOAT, &[self.heads, POSITIONS, HEAD])
            });
            let (sum, weights) = self.attend(net, &x, &normal, &format!("{layer}.encoder_attn"), &heard);
            for (_, head) in self.aligning.iter().filter(|(layer, _)| *layer == index) {
                let head = net.integers(&[*head]);
                aligning.push(net.op("Gather", &[&weights, &head], []));
            }
            x = feed_forward(net, &sum, &layer);
        }
        x = net.layer_norm(&x, "model.decoder.layer_norm", EPSILON);
        let logits = net.linear(&x, "model.decoder.embed_tokens");
        net.output("logits", &logits, &[1, -1]);
        let alignment =
            net.op("Concat", &aligning.iter().map(String::as_str).collect::<Vec<_>>(), [int("axis", 0)]);
        net.output("alignment", &alignment, &[-1, 1, POSITIONS]);
    }

    fn heads_of(&self, net: &mut Network, x: &str, layer: &str) -> String {
        let projected = net.linear(x, layer);
        net.reshape(&projected, &[self.heads, 1, HEAD])
    }

    /// `x` plus what `normal` draws from the keys and values, and the weights of that.
    fn attend(
        &self,
        net: &mut Network,
        x: &str,
        normal: &str,
        layer: &str,
        [keys, values]: &[String; 2],
    ) -> (String, String) {
        let (query, scale) =
            (net.linear(normal, &format!("{layer}.q_proj")), net.floats(&[(HEAD as f32).powf(-0.5)], &[]));
        let query = net.op("Mul", &[&query, &scale], []);
        let query = net.reshape(&query, &[self.heads, HEAD, 1]);
        let scores = net.op("MatMul", &[keys, &query], []);
        let scores = net.reshape(&scores, &[self.heads, 1, -1]);
        let weights = net.op("Softmax", &[&scores], []);
        let drawn = net.op("MatMul", &[&weights, values], []);
        let drawn = net.reshape(&drawn, &[1, -1]);
        let drawn = net.linear(&drawn, &format!("{layer}.out_proj"));
        (net.op("Add", &[x, &drawn], []), weights)
    }
}

fn feed_forward(net: &mut Network, x: &str, layer: &str) -> String {
    let normal = net.layer_norm(x, &format!("{layer}.final_layer_norm"), EPSILON);
    let wide = net.linear(&normal, &format!("{layer}.fc1"));
    let active = net.op("Gelu", &[&wide], []);
    let fed = net.linear(&active, &format!("{layer}.fc2"));
    net.op("Add", &[x, &fed], [])
}
