//! Finds recordings, and the file, address or logged channel of each of their streams.

pub mod home;
pub mod locate;
pub mod located;
pub mod search;
pub mod sources;
