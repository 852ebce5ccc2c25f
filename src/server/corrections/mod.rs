//! The server's side of a recording's corrections: downloads and teaching.

mod files;
mod teaching;

pub use files::{areas_file, examples_table, label_table, manifest};
pub use teaching::{moments_of, teach};
