//! scanpath is a streaming dataflow engine for synchronized recordings of video, gaze and speech.
//!
//! Its interfaces are the command line, graphs and gRPC, which the README describes. A Rust program can add
//! operators of its own: see [`operator`].

// The GPU check bundle is built without GStreamer, and so without most of what uses the rest.
#![cfg_attr(not(feature = "media"), allow(dead_code, unused_imports))]

#[cfg(feature = "media")]
mod batch;
mod cache;
mod cli;
mod compute;
mod config;
mod data;
#[cfg(feature = "media")]
mod engine;
mod error;
#[cfg(feature = "media")]
mod formats;
#[cfg(feature = "media")]
mod graph;
#[cfg(feature = "media")]
mod media;
mod models;
#[cfg(feature = "media")]
pub mod operator;
#[cfg(feature = "media")]
mod ops;
#[cfg(feature = "media")]
mod paint;
mod report;
#[cfg(feature = "media")]
mod research;
#[cfg(feature = "media")]
mod server;
mod sync;

pub use cli::main;
#[cfg(feature = "media")]
pub use cli::main_with;

#[cfg(feature = "bench")]
#[doc(hidden)]
pub mod bench;
