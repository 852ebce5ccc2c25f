//! Operators of your own, in Rust.
//!
//! Implement [`typed::Operator`], and call [`main_with`](crate::main_with) from your `main`. Your program is
//! then `scanpath` with one more operator, which `check`, `ops`, `schema`, `run`, `batch` and `serve` all
//! know.
//! [`typed`] has all that an operator needs, and an example.

pub(crate) mod areas;
pub(crate) mod changing;
pub(crate) mod declaration;
pub(crate) mod definition;
pub(crate) mod emitter;
pub(crate) mod frames;
pub(crate) mod live;
pub(crate) mod names;
pub(crate) mod privacy;
pub(crate) mod regions;
pub(crate) mod setup;
pub(crate) mod source;
pub(crate) mod spot_checks;
#[cfg(test)]
pub(crate) mod testing;
pub mod typed;
pub(crate) mod waiting;

pub use definition::Definition;
pub use serde_json::{Value, json};

pub use scanpath_engine::data::Kind;
