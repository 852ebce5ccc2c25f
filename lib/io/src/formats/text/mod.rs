//! What all readers of text share: lines, tables, numbers and times.

pub mod header;
pub mod json_lines;
pub mod lines;
pub mod number;
pub mod table;
pub mod times;
