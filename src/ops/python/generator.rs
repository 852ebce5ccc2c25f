//! Python code that is a source. It is asked for one result at a time.

use std::sync::mpsc;
use std::time::Duration;

use scanpath_engine::engine::read_on_thread;
use serde_json::json;
use tokio_stream::StreamExt;

use super::calls::{Calls, Outcome, Returned, skip_or_fail};
use super::results::Results;
use crate::operator::emitter::{fields_of, take_times};
use crate::operator::typed::*;

/// Calls `take` with each result, and then with `None`.
struct Generator<F>(Calls, F);

impl<F: FnMut(Option<Returned>, &mut Output) -> Result<()> + Send + 'static> Reader for Generator<F> {
    fn read(&mut self, out: &mut Output) -> Result<Flow> {
        let Self(calls, take) = self;
        match calls.call(json!({ "type": "next" }), None, out, |returned, out| take(Some(returned), out)) {
            Ok(Outcome::Done | Outcome::Skipped) => Ok(Flow::More),
            ending => take(None, out).and(ending).map(|_| Flow::Ended),
        }
    }

    fn interrupt(&self) -> Box<dyn FnOnce() + Send> {
        self.0.process.interrupt()
    }
}

pub fn stored(calls: Calls, mut results: Results) -> Behaviour {
    Behaviour::reader(Generator(calls, move |returned, out: &mut Output| {
        // Sound follows on from the last, and all else must give its time.
        let next = results.heard_until;
        results.emitter.begin((results.kind == Kind::Audio).then_some(next..next));
        match returned {
            Some(returned) => results.emit(returned, None, out)?,
            None => results.frames.finish(out),
        }
        Ok(())
    }))
}

/// Takes its times out of a live result, and gives its stamp, if it has one, and its length.
fn unstamped(kind: Kind, returned: Returned) -> Result<(Option<Time>, (Duration, Returned))> {
    let (mut fields, array) = match returned {
        Returned::Fields(fields) => (fields_of(kind, fields)?, None),
        Returned::Array(array, fields) => (fields, Some(array)),
        Returned::Input => return Err(super::process::out_of_turn()),
    };
    let (start, end) = take_times(kind, &mut fields)?;
    let returned = match array {
        Some(array) => Returned::Array(array, fields),
        None => Returned::Fields(fields.into()),
    };
    Ok((start, (end.zip(start).map(|(end, start)| end.since(start)).unwrap_or_default(), returned)))
}

pub fn live(
    calls: Calls,
    mut results: Results,
    clock: SenderClock,
    stream: LiveStream<(Duration, Returned)>,
) -> Behaviour {
    // A result has no time on the recording clock yet, so it cannot travel in the reader's steps.
    let (sender, arrived) = mpsc::channel();
    let kind = results.kind;
    let skips_errors = calls.skips_errors;
    let generator = Generator(calls, move |returned: Option<Returned>, _: &mut Output| {
        let samples = returned.map(|returned| unstamped(kind, returned)).transpose()?;
        sender.send(Batch::new(clock, Vec::from_iter(samples))).map_err(Error::failed)
    });
    let batches = read_on_thread(generator).map(move |counts| {
        Ok(Batch { counts: counts?, ..arrived.try_recv().unwrap_or_else(|_| Batch::new(clock, Vec::new())) })
    });
    Behaviour::source(stream.place(batches).map(move |placed| {
        let Placed { samples, bound, mut out } = placed?;
        for (time, (length, returned)) in samples {
            results.emitter.begin(Some(time..time + length));
            results
                .emit(returned, None, &mut out)
                .or_else(|error| skip_or_fail(skips_errors, error, &mut out))?;
        }
        results.frames.advance(bound, &mut out);
        Ok(out)
    }))
}
