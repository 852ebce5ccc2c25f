//! scanpath is a streaming dataflow engine for synchronized recordings of video, gaze and speech.
//!
//! Its interfaces are the command line, graphs and gRPC, which the README describes. A Rust program can add
//! operators of its own: see [`operator`].

#![cfg_attr(not(feature = "bench"), warn(missing_docs))]

mod batch;
mod cli;
mod mean;
pub mod operator;
mod ops;
mod paint;
mod run;
mod server;
mod study;

pub use cli::{main, main_with};

#[cfg(feature = "bench")]
#[doc(hidden)]
pub mod bench;
