//! Judges time stamps, for every stream. A few wrong ones cost only themselves, and a lasting step of a clock
//! is followed or reported. docs/time.md gives the rules.
//!
//! A stored stream's stamp is judged by those that follow it, and a live one's by when it arrived.

mod live;
mod stored;
#[cfg(test)]
mod tests;

pub use live::LiveJudge;
pub use stored::{Judge, Rules, Verdict};
