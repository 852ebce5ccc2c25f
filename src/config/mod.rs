//! Reads the YAML that people write, keeping where each value stands, so that every fault in a
//! file is reported at once and with its place.

mod keys;
mod manifest;
mod problem;
mod values;
mod yaml;

pub use keys::Keys;
pub use manifest::{parse_manifest, read_manifest};
pub use problem::{Place, Problem, Problems, nearest};
pub use values::{FromValue, Metres, choice, quantity};
pub use yaml::{Data, Entry, Value, read_text};
