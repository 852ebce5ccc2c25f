//! Lab Streaming Layer, through liblsl, which is loaded when it is first needed.

mod handles;
mod library;
mod reader;
mod sample;

pub use handles::Outlet;
pub use reader::{open, survey};
