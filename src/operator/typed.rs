//! The interface that every operator has, the built-in ones too.
//!
//! An [`Operator`] reads its keys, and says in a [`Declaration`] what it takes and gives. For each run it is
//! opened with a [`Setup`], and returns its [`Behaviour`]: a source, a [`Processor`], or requests.
//!
//! ```no_run
//! use scanpath::operator::Definition;
//! use scanpath::operator::typed::*;
//!
//! #[derive(Clone)]
//! struct Peaks(f64);
//!
//! impl Operator for Peaks {
//!     const NAME: &str = "peaks";
//!     const ABOUT: &str = "Marks the samples in which a channel is above a limit.";
//!
//!     fn configure(keys: &mut Keys) -> (Self, Declaration) {
//!         let input = InputPort::new("signal", &[Kind::Signal]);
//!         (Self(keys.or("above", "1", "The limit.")), Declaration::new().input(input).output(Kind::Events))
//!     }
//!
//!     fn open(&self, _: &mut Setup) -> Result<Behaviour> {
//!         Ok(Behaviour::task(self.clone()))
//!     }
//! }
//!
//! impl Processor for Peaks {
//!     type Input = Signal;
//!
//!     fn message(&mut self, _: usize, sample: Signal, out: &mut Output) -> Result<()> {
//!         if sample.values.iter().any(|&value| value > self.0) {
//!             out.emit(Event::new(sample.time..sample.time, "peak"));
//!         }
//!         Ok(())
//!     }
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     scanpath::main_with([Definition::typed::<Peaks>()])
//! }
//! ```

pub use super::changing::Changing;
pub use super::declaration::{Declaration, WhenSlow};
pub use super::definition::Operator;
pub use super::live::{Batch, LiveStream, Placed, SenderClock};
pub use super::setup::{Imaging, InputStream, Inputs, Outputs, Setup};
pub use scanpath_engine::clock::run::Clock;
pub use scanpath_engine::config::Keys;
pub use scanpath_engine::data::{
    Audio, Author, Caption, Event, Fields, Frame, Gaze, Kind, Label, Level, Message, Notice, Picture, Point,
    Record, ScoredWord, Signal, Size, Time, Window, Word,
};
pub use scanpath_engine::engine::{Behaviour, Flow, Output, Processor, Reader, on_thread};
pub use scanpath_engine::error::{Error, Result};
pub use scanpath_engine::graph::InputPort;
pub use scanpath_engine::notices::{note, warn};
pub use scanpath_models::runtime::own::{Model, Tensor};
