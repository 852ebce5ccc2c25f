//! Makes the `bert-base-ner` package, which says of each token whether it is part of a name.

use std::path::Path;

use scanpath_cache::Repository;
use scanpath_engine::error::Result;

use super::network::{Network, WEIGHTS, read_config, write_graph};
use super::write_manifest;
use crate::kinds::NAME_RECOGNITION;
use crate::runtime::onnx::DataType::Int64;
use crate::runtime::onnx::int;

const SOURCE: Repository = Repository {
    name: "dslim/bert-base-NER",
    revision: "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc",
    files: &[
        ("config.json", 829, "a5dc77a0d60dadf5645103017f3c7b8ece4ef1b450bc1ea68e17da1d3ae7e515"),
        ("vocab.txt", 213_450, "eeaa9875b23b04b4c54ef759d03db9d1ba1554838f8fb26c5d96fa551df93d02"),
        (WEIGHTS, 433_292_294, "b04492186cfb45a64908487a17a9f8d6ddec3a403ef39db5bca688f0fa702a34"),
    ],
};

#[derive(serde::Deserialize)]
struct Config {
    num_hidden_layers: usize,
    num_attention_heads: i64,
    hidden_size: i64,
    layer_norm_eps: f32,
}

impl Config {
    fn encoder(&self, net: &mut Network) {
        let epsilon = self.layer_norm_eps;
        let width = self.hidden_size;
        let rows = [
            ("word", net.input("tokens", Int64, &[-1])),
            ("position", net.input("positions", Int64, &[-1])),
            ("token_type", net.integers(&[0])),
        ];
        let parts = rows.map(|(table, rows)| {
            let table = net.weight(&format!("bert.embeddings.{table}_embeddings.weight"));
            net.op("Gather", &[&table, &rows], [])
        });
        let sum = net.op("Sum", &parts.each_ref().map(String::as_str), []);
        let mut x = net.layer_norm(&sum, "bert.embeddings.LayerNorm", epsilon);
        let add_output = |net: &mut Network, x: &str, inner: &str, layer: &str| {
            let change = net.linear(inner, &format!("{layer}.output.dense"));
            let sum = net.op("Add", &[x, &change], []);
            net.layer_norm(&sum, &format!("{layer}.output.LayerNorm"), epsilon)
        };
        for layer in (0..self.num_hidden_layers).map(|index| format!("bert.encoder.layer.{index}")) {
            let [query, key, value] = ["query", "key", "value"].map(|part| {
                let projected = net.linear(&x, &format!("{layer}.attention.self.{part}"));
                net.reshape(&projected, &[1, -1, width])
            });
            let heads = [int("num_heads", self.num_attention_heads)];
            let attended = net.op("com.microsoft.MultiHeadAttention", &[&query, &key, &value], heads);
            let attended = net.reshape(&attended, &[-1, width]);
            x = add_output(net, &x, &attended, &format!("{layer}.attention"));
            let wide = net.linear(&x, &format!("{layer}.intermediate.dense"));
            let active = net.op("Gelu", &[&wide], []);
            x = add_output(net, &x, &active, &layer);
        }
        let logits = net.linear(&x, "classifier");
        let probabilities = net.op("Softmax", &[&logits], []);
        net.output("probabilities", &probabilities, &[-1, -1]);
    }
}

pub fn fill(folder: &Path) -> Result<()> {
    SOURCE.download(folder)?;
    let config: Config = read_config(folder, "config.json")?;
    write_graph(folder, "names.onnx", |net| config.encoder(net))?;
    let about = "dslim/bert-base-NER, BERT tuned on the English news of CoNLL-2003. MIT.";
    write_manifest(folder, NAME_RECOGNITION, "bert-base-ner", about)
}
