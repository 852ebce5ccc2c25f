//! What a run prints.

pub mod arrays;
pub mod print;
pub mod progress;
