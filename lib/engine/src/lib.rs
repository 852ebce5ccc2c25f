//! Time, messages, notices, graphs and the engine that runs them. It knows no operator, file format or model.

pub mod clock;
pub mod config;
pub mod data;
pub mod engine;
pub mod error;
pub mod graph;
pub mod locks;
pub mod network;
pub mod notices;
pub mod terminal;
