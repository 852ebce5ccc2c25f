//! What all readers of text share: lines, tables, numbers and times.

mod dates;
mod grouping;
pub mod header;
pub mod json_lines;
pub mod lines;
pub mod number;
pub mod sums;
pub mod table;
pub mod times;
