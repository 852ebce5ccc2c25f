//! Runs one graph on many recordings, each in a process of its own, and keeps their results.

mod find;
mod gpus;
mod imports;
mod job;
mod latest;
mod results;
mod run_report;

pub use find::{Found, Shard, find, named};
pub use job::{Batch, Outcome};
pub use results::{Results, STAMP, TABLE};
pub use run_report::RunReport;
