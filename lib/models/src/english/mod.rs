//! Tidies the English that a model writes.

pub mod noun_phrase;
pub mod sentence;
