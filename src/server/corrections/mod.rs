//! The server's side of a recording's corrections: downloads, teaching, and moving them out of older stores.

mod files;
mod migration;
mod teaching;

pub use files::{areas_file, examples_table, label_table, manifest};
pub use teaching::{Teachers, moments_of, teach};
