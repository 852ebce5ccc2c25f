//! scanpath is a streaming dataflow engine for synchronized recordings of video, gaze and speech.
//!
//! Its interfaces are the command line, graphs and gRPC, which the README describes. A Rust program can add
//! operators of its own: see [`operator`].

#![cfg_attr(not(feature = "bench"), warn(missing_docs))]
// The GPU check bundle is built without GStreamer, and so without most of what uses the rest.
#![cfg_attr(not(feature = "media"), allow(dead_code, unused_imports))]

mod cache;
mod cli;
mod compute;
mod config;
mod data;
mod error;
mod models;
mod network;
mod notices;
mod report;
mod sync;

pub use cli::main;

cfg_select! {
    feature = "media" => {
        mod batch;
        mod devices;
        mod engine;
        mod formats;
        mod graph;
        mod media;
        pub mod operator;
        mod ops;
        mod paint;
        mod recording;
        mod run;
        mod server;
        mod study;

        pub use cli::main_with;
    }
    _ => {}
}

#[cfg(feature = "bench")]
#[doc(hidden)]
pub mod bench;
