//! Makes one call of the user's code, and serves it until it returns.

use serde_json::Value;

use super::arrays::{Arrays, Lent};
use super::process::{Process, Reply, out_of_turn};
use crate::operator::emitter::MAX_MESSAGES;
use crate::operator::typed::*;

/// One result, as Python gave it.
pub enum Returned {
    /// The message that it was called with.
    Input,
    Fields(Value),
    /// With any fields beside the array.
    Array(Lent, Fields),
}

#[derive(PartialEq)]
pub enum Outcome {
    Done,
    Skipped,
    /// A source has no more.
    Exhausted,
}

pub struct Calls {
    pub process: Process,
    pub arrays: Arrays,
    pub skips_errors: bool,
}

impl Calls {
    /// `message` is the one that `request` describes, and `take` gets each result.
    pub fn call(
        &mut self,
        mut request: Value,
        message: Option<&Message>,
        out: &mut Output,
        mut take: impl FnMut(Returned, &mut Output) -> Result<()>,
    ) -> Result<Outcome> {
        request["returned"] = self.arrays.take_returned().into();
        self.process.ask(&request)?;
        let mut fault = None;
        let mut outcome = Outcome::Done;
        for count in 0.. {
            let returned = match self.process.reply()? {
                Reply::Fill { array, view, offset } => {
                    self.arrays.fill(message.ok_or_else(out_of_turn)?, array, view.as_deref(), offset)?;
                    self.process.send(&serde_json::json!({}))?;
                    continue;
                }
                Reply::Input => Returned::Input,
                Reply::Emit(fields) => Returned::Fields(fields),
                Reply::Array { offset, shape, fields } => {
                    Returned::Array(self.arrays.lent(offset, shape)?, fields)
                }
                Reply::Raised(traceback) => {
                    fault = fault.or(Some(Error::failed(format!(
                        "the Python code failed:\n{}",
                        traceback.trim_end()
                    ))));
                    break;
                }
                Reply::Done => break,
                Reply::Exhausted => {
                    outcome = Outcome::Exhausted;
                    break;
                }
                _ => return Err(out_of_turn()),
            };
            match take(returned, out) {
                Err(error) if !self.skips_errors || count >= MAX_MESSAGES => return Err(error),
                taken => fault = fault.or(taken.err()),
            }
        }
        fault.map_or(Ok(outcome), |error| {
            skip_or_fail(self.skips_errors, error, out).map(|()| Outcome::Skipped)
        })
    }
}

pub fn skip_or_fail(skips: bool, error: Error, out: &mut Output) -> Result<()> {
    if !skips {
        return Err(error);
    }
    warn("python-error", error);
    out.count_dropped(1, "skipped", "messages on which the Python code failed");
    Ok(())
}
