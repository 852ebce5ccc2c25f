//! Runs one graph on many recordings, each in a process of its own, and keeps their results.

mod find;
mod fingerprint;
mod job;
mod results;

pub use find::{Found, Shard, find, named};
pub use job::{Batch, Outcome};
pub use results::{Results, Stamp, TABLE};
