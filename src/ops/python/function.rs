//! Python code that is called with each message.

use serde_json::json;

use super::calls::{Calls, Outcome};
use super::results::Results;
use crate::operator::typed::*;

/// `finishes` says that the Python code can emit more results after the last message.
pub fn open(calls: Calls, results: Results, finishes: bool, inputs: &Inputs) -> Behaviour {
    let streams = inputs.streams().map(|(_, stream)| (stream.name.clone(), 0)).collect();
    Behaviour::thread(Function { calls, results, finishes, streams })
}

struct Function {
    calls: Calls,
    results: Results,
    finishes: bool,
    /// Each input's name, and how many messages it has brought.
    streams: Vec<(String, u64)>,
}

impl Function {
    fn call(
        &mut self,
        request: serde_json::Value,
        message: Option<&Message>,
        input: usize,
        out: &mut Output,
    ) -> Result<()> {
        let results = &mut self.results;
        if results.kind != Kind::Frames {
            return self
                .calls
                .call(request, message, out, |returned, out| results.emit(returned, message, out))
                .map(drop);
        }
        let mut unreturned = message.filter(|_| input == 0);
        let outcome = self.calls.call(request, message, out, |returned, out| {
            let fault = "it can return one frame for each frame of its first input, and no others";
            out.emit(Results::frame(unreturned.take().ok_or_else(|| Error::failed(fault))?, returned)?);
            Ok(())
        })?;
        let count = usize::from(unreturned.is_some() && outcome == Outcome::Done);
        out.count_dropped(count, "left-out", "frames that the Python code did not return");
        Ok(())
    }
}

impl Processor for Function {
    type Input = Message;

    fn message(&mut self, input: usize, message: Message, out: &mut Output) -> Result<()> {
        self.results.emitter.take(&message, out);
        let (stream, seq) = &mut self.streams[input];
        *seq += 1;
        let mut fields = message.numbered(stream, *seq).fields();
        fields.extend(
            [("start", message.time()), ("end", message.end())]
                .map(|(name, time)| (name.to_owned(), json!(time))),
        );
        let request = json!({
            "type": message.kind().name().trim_end_matches('s'),
            "fields": fields,
            "arrays": self.calls.arrays.shapes(&message),
            "views": self.calls.arrays.view_shapes(&message),
        });
        self.call(request, Some(&message), input, out)
            .map_err(|error| error.within(format_args!("at {}", message.time())))
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        if self.results.kind == Kind::Frames {
            out.advance(bound);
        } else if !self.finishes {
            // What `finish` may emit must not depend on which bounds happened to come before it.
            self.results.emitter.advance(bound, out);
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.results.emitter.finish();
        self.calls.skips_errors = false;
        self.call(json!({ "type": "finish" }), None, 0, out)
    }
}
