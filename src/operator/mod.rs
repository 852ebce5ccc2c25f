//! Operators of your own, in Rust.
//!
//! Implement [`Operator`], and call [`main_with`](crate::main_with) from your `main`. Your program is then
//! `scanpath` with one more operator, which `check`, `ops`, `schema`, `run`, `batch` and `serve` all know.
//!
//! That trait has one input, and speaks JSON. [`typed`] is the interface of the built-in operators: any
//! inputs and outputs, sources, files and models.
//!
//! ```no_run
//! use scanpath::operator::{Definition, Keys, Kind, Message, Operator, Output, Result, json};
//!
//! #[derive(Clone)]
//! struct Length;
//!
//! impl Operator for Length {
//!     const NAME: &str = "length";
//!     const ABOUT: &str = "Counts the words of each caption.";
//!     const READS: &[Kind] = &[Kind::Captions];
//!     const EMITS: Kind = Kind::Records;
//!
//!     fn configure(_: &mut Keys) -> Self {
//!         Self
//!     }
//!
//!     fn message(&mut self, caption: &Message, out: &mut Output) -> Result<()> {
//!         out.emit(json!({ "words": caption.fields()["words"].as_array().map(Vec::len) }))
//!     }
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     scanpath::main_with([Definition::of::<Length>()])
//! }
//! ```

pub(crate) mod clock;
pub(crate) mod declaration;
pub(crate) mod definition;
pub(crate) mod emitter;
pub(crate) mod frames;
pub(crate) mod live;
pub(crate) mod names;
pub(crate) mod privacy;
pub(crate) mod regions;
pub(crate) mod setup;
mod simple;
pub(crate) mod source;
pub(crate) mod spool;
pub(crate) mod spot_checks;
#[cfg(test)]
pub(crate) mod testing;
pub mod typed;

pub use definition::Definition;
pub use serde_json::{Value, json};
pub use simple::{Keys, Message, Operator, Output, Result};

pub use crate::data::Kind;
