//! Reads the YAML that people write, keeping where each value stands, so that every fault in a
//! file is reported at once and with its place.

mod edit;
mod keys;
mod manifest;
mod problem;
mod shape;
mod tree;
mod values;
mod yaml;

pub use edit::YamlFile;
pub use keys::{KeyDoc, Keys};
pub use manifest::{parse_manifest, read_manifest};
pub use problem::{Place, Problem, Problems, most_like, nearest};
pub use shape::Shape;
pub use tree::{Data, Entry, Value};
pub use values::{Degrees, FromValue, Metres, Prose, choice, quantity};
pub use yaml::{MAX_WEIGHT, read_text};
