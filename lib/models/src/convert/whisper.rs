//! Makes a `speech` package from one of OpenAI's Whisper models.

use std::path::Path;

use scanpath_cache::Repository;
use scanpath_engine::error::{Error, Result};

use super::network::{Network, WEIGHTS, read_config, write_graph};
use crate::runtime::onnx::DataType::{Float, Int64};
use crate::runtime::onnx::{int, ints};

/// PyTorch's default, which Whisper's config does not state.
const EPSILON: f32 = 1e-5;
const GENERATION: &str = "generation_config.json";
const TOKENIZER: (&str, u64, &str) =
    ("tokenizer.json", 2_480_466, "27fc476bfe7f17299480be2273fc0608e4d5a99aba2ab5dec5374b4482d1a566");

pub const TINY: Repository = Repository {
    name: "openai/whisper-tiny",
    revision: "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    files: &[
        TOKENIZER,
        ("config.json", 1983, "ffdccec4f3211f4c63310f2b7098f309fe70f3952cedc5e4d11e43f5b2379b98"),
        (GENERATION, 3747, "a5d5325911f16e74001a72fa13d6e208eee51548f994646de1f4b4cc8b35b512"),
        (WEIGHTS, 151_061_672, "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395"),
    ],
};

pub const BASE: Repository = Repository {
    name: "openai/whisper-base",
    revision: "e37978b90ca9030d5170a5c07aadb050351a65bb",
    files: &[
        TOKENIZER,
        ("config.json", 1983, "a153c53883a6799b6f056b4a8d1a515c9926d03994682ba88a7616618d7da0c1"),
        (GENERATION, 3807, "444b3f636d2fff89dd9ecf549e2a085b61f7ff0fa0246d4628bac6a3b8cc9ba4"),
        (WEIGHTS, 290_403_936, "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b"),
    ],
};

pub const SMALL: Repository = Repository {
    name: "openai/whisper-small",
    revision: "973afd24965f72e36ca33b3055d56a652f456b4d",
    files: &[
        TOKENIZER,
        ("config.json", 1967, "e6a2b489da1b5aed65a8eb8d1e7466fa867ad5643a8bc138ba708bd56b2875c4"),
        (GENERATION, 3868, "71565b8ef50d0bf7a1193ed4bbed195b94e70c18894d81bba2f1233dcec3ab53"),
        (WEIGHTS, 966_995_080, "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b"),
    ],
};

#[derive(serde::Deserialize)]
struct Config {
    d_model: i64,
    num_mel_bins: i64,
    max_source_positions: i64,
    encoder_layers: usize,
    encoder_attention_heads: i64,
    decoder_layers: usize,
    decoder_attention_heads: i64,
}

#[derive(serde::Deserialize)]
struct GenerationConfig {
    /// The decoder's heads, by layer and number, whose attention to the sound follows the words.
    alignment_heads: Vec<(usize, i64)>,
}

pub fn fill(source: &Repository, folder: &Path) -> Result<()> {
    source.download(folder)?;
    let config: Config = read_config(folder, "config.json")?;
    let GenerationConfig { alignment_heads } = read_config(folder, GENERATION)?;
    write_graph(folder, "encoder.onnx", |net| config.encoder(net))?;
    write_graph(folder, "decoder.onnx", |net| config.decoder(net, &alignment_heads))?;
    write_graph(folder, "hint.onnx", |net| config.reader(net))?;
    let manifest = format!(
        "version: 1\nkind: speech\nname: {}\n\
         about: {}, trained by OpenAI on 680,000 hours of sound from the web. Apache-2.0.\n",
        source.name.trim_start_matches("openai/"),
        source.name
    );
    std::fs::write(folder.join("model.yaml"), manifest).map_err(|cause| Error::writing(folder, cause))
}

impl Config {
    /// The shape of the keys or values of `rows` positions, in the decoder.
    fn by_head(&self, rows: i64) -> [i64; 3] {
        [self.decoder_attention_heads, rows, self.d_model / self.decoder_attention_heads]
    }

    /// Builds the encoder, which outputs the cross-attention keys and values for each layer of the decoder.
    fn encoder(&self, net: &mut Network) {
        let Self { d_model: width, max_source_positions: rows, .. } = *self;
        let mut x = net.input("mel", Float, &[1, self.num_mel_bins, 2 * rows]);
        for stride in [1, 2] {
            let [weight, bias] =
                ["weight", "bias"].map(|part| net.weight(&format!("model.encoder.conv{stride}.{part}")));
            let weight = net.reshape(&weight, &[width, -1, 3]);
            x = net.op("Conv", &[&x, &weight, &bias], [ints("pads", &[1, 1]), ints("strides", &[stride])]);
            x = net.op("Gelu", &[&x], []);
        }
        x = net.rearrange(&x, &[width, rows], &[1, 0], &[rows, width]);
        let positions = net.weight("model.encoder.embed_positions.weight");
        x = net.op("Add", &[&x, &positions], []);
        for layer in (0..self.encoder_layers).map(|layer| format!("model.encoder.layers.{layer}")) {
            let normal = net.layer_norm(&x, &format!("{layer}.self_attn_layer_norm"), EPSILON);
            x = net.add_self_attention(&x, &normal, &layer, rows, self.encoder_attention_heads);
            x = feed_forward(net, &x, &layer);
        }
        x = net.layer_norm(&x, "model.encoder.layer_norm", EPSILON);
        let shape @ [heads, _, head] = self.by_head(rows);
        for (layer, part) in (0..self.decoder_layers).flat_map(|layer| [(layer, "k"), (layer, "v")]) {
            let projected = net.linear(&x, &format!("model.decoder.layers.{layer}.encoder_attn.{part}_proj"));
            let by_head = net.rearrange(&projected, &[rows, heads, head], &[1, 0, 2], &shape);
            net.output(&format!("heard.{layer}.{part}"), &by_head, &shape);
        }
    }

    /// Builds the decoder, which takes one token at a time and so needs no mask.
    fn decoder(&self, net: &mut Network, alignment_heads: &[(usize, i64)]) {
        let [token, position] = ["token", "position"].map(|input| {
            let index = net.input(input, Int64, &[1]);
            let table = net.weight(&format!("model.decoder.embed_{input}s.weight"));
            net.op("Gather", &[&table, &index], [])
        });
        let mut x = net.op("Add", &[&token, &position], []);
        let mut aligning = Vec::new();
        let rows = self.max_source_positions;
        for index in 0..self.decoder_layers {
            let layer = format!("model.decoder.layers.{index}");
            let normal = net.layer_norm(&x, &format!("{layer}.self_attn_layer_norm"), EPSILON);
            let said = ["k", "v"].map(|part| {
                let projected = net.linear(&normal, &format!("{layer}.self_attn.{part}_proj"));
                let new = net.reshape(&projected, &self.by_head(1));
                net.append_to_past(&format!("{index}.{part}"), &new, &self.by_head(-1))
            });
            (x, _) = self.attend(net, &x, &normal, &format!("{layer}.self_attn"), &said);
            let normal = net.layer_norm(&x, &format!("{layer}.encoder_attn_layer_norm"), EPSILON);
            let heard = ["k", "v"]
                .map(|part| net.input(&format!("heard.{index}.{part}"), Float, &self.by_head(rows)));
            let (sum, weights) = self.attend(net, &x, &normal, &format!("{layer}.encoder_attn"), &heard);
            for (_, head) in alignment_heads.iter().filter(|(layer, _)| *layer == index) {
                let head = net.integers(&[*head]);
                aligning.push(net.op("Gather", &[&weights, &head], []));
            }
            x = feed_forward(net, &sum, &layer);
        }
        x = net.layer_norm(&x, "model.decoder.layer_norm", EPSILON);
        let logits = net.linear(&x, "model.decoder.embed_tokens");
        net.output("logits", &logits, &[1, -1]);
        let alignment =
            net.op("Concat", &Vec::from_iter(aligning.iter().map(String::as_str)), [int("axis", 0)]);
        net.output("alignment", &alignment, &[-1, 1, rows]);
    }

    /// Builds the prefill graph for a hint. It takes many tokens at once, and outputs only the decoder's KV
    /// cache.
    fn reader(&self, net: &mut Network) {
        let [tokens, positions] = ["token", "position"].map(|input| {
            let indices = net.input(&format!("{input}s"), Int64, &[-1]);
            let table = net.weight(&format!("model.decoder.embed_{input}s.weight"));
            net.op("Gather", &[&table, &indices], [])
        });
        let mut x = net.op("Add", &[&tokens, &positions], []);
        let mask = net.input("mask", Float, &[-1, -1]);
        let shape @ [heads, _, head] = self.by_head(-1);
        let project = |net: &mut Network, normal: &str, layer: &str, part: &str| {
            let projected = net.linear(normal, &format!("{layer}.{part}_proj"));
            net.rearrange(&projected, &[-1, heads, head], &[1, 0, 2], &shape)
        };
        let scale = net.floats(&[(head as f32).powf(-0.5)], &[]);
        let no_mask = net.floats(&[0.0], &[]);
        for index in 0..self.decoder_layers {
            let block = format!("model.decoder.layers.{index}");
            for (layer, mask) in [("self_attn", &mask), ("encoder_attn", &no_mask)] {
                let is_own = layer == "self_attn";
                let layer = format!("{block}.{layer}");
                let normal = net.layer_norm(&x, &format!("{layer}_layer_norm"), EPSILON);
                let [keys, values] = ["k", "v"].map(|part| {
                    if !is_own {
                        return net.input(&format!("heard.{index}.{part}"), Float, &shape);
                    }
                    let said = project(net, &normal, &layer, part);
                    net.output(&format!("past.{index}.{part}"), &said, &shape);
                    said
                });
                let queries = project(net, &normal, &layer, "q");
                let queries = net.op("Mul", &[&queries, &scale], []);
                let keys = net.op("Transpose", &[&keys], [ints("perm", &[0, 2, 1])]);
                let scores = net.op("MatMul", &[&queries, &keys], []);
                let scores = net.op("Add", &[&scores, mask], []);
                let weights = net.op("Softmax", &[&scores], []);
                let attended = net.op("MatMul", &[&weights, &values], []);
                let attended = net.rearrange(&attended, &shape, &[1, 0, 2], &[-1, self.d_model]);
                let attended = net.linear(&attended, &format!("{layer}.out_proj"));
                x = net.op("Add", &[&x, &attended], []);
            }
            x = feed_forward(net, &x, &block);
        }
    }

    /// `x` plus the attention of `normal` to the keys and values, and the weights of that attention.
    fn attend(
        &self,
        net: &mut Network,
        x: &str,
        normal: &str,
        layer: &str,
        [keys, values]: &[String; 2],
    ) -> (String, String) {
        let [heads, _, head] = self.by_head(1);
        let query = net.linear(normal, &format!("{layer}.q_proj"));
        let scale = net.floats(&[(head as f32).powf(-0.5)], &[]);
        let query = net.op("Mul", &[&query, &scale], []);
        let query = net.reshape(&query, &[heads, head, 1]);
        let scores = net.op("MatMul", &[keys, &query], []);
        let scores = net.reshape(&scores, &[heads, 1, -1]);
        let weights = net.op("Softmax", &[&scores], []);
        let attended = net.op("MatMul", &[&weights, values], []);
        let attended = net.reshape(&attended, &[1, -1]);
        let attended = net.linear(&attended, &format!("{layer}.out_proj"));
        (net.op("Add", &[x, &attended], []), weights)
    }
}

fn feed_forward(net: &mut Network, x: &str, layer: &str) -> String {
    let normal = net.layer_norm(x, &format!("{layer}.final_layer_norm"), EPSILON);
    net.add_feed_forward(x, &normal, layer, "Gelu")
}
