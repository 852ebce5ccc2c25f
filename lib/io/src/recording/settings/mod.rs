//! What a user can say about a recording and its streams.

pub mod hiding;
pub mod keys;
pub mod manifest;
pub mod trials;
