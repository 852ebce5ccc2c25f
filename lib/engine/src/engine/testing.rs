//! For the tests of operators, which are in another crate.

use super::behaviour::{Behaviour, Work};
use super::output::Output;
use crate::data::Message;

/// No operator that is tested in this way has more.
const MOST_OUTPUTS: usize = 4;

impl Output {
    /// Runs a processor over a list of messages, each with its input, ordered as the engine would.
    #[doc(hidden)]
    pub fn of(behaviour: Behaviour, mut inputs: Vec<(usize, Message)>) -> Self {
        let Work::Processor { mut processor, .. } = behaviour.work else { panic!("it is no processor") };
        inputs.sort_by_key(|(input, message)| (message.time(), *input));
        let mut out = Self::default();
        for (input, message) in inputs {
            let promised = std::array::from_fn::<_, MOST_OUTPUTS, _>(|output| out.bound(output));
            let before = out.messages.len();
            processor.take_bound(message.time(), &mut out).unwrap();
            processor.take_message(input, message, &mut out).unwrap();
            for (output, message) in &out.messages[before..] {
                assert!(message.time() >= promised[*output], "it broke its bound at {}", message.time());
            }
        }
        processor.take_end(&mut out).unwrap();
        out
    }

    /// The messages that are of the type `T`.
    #[doc(hidden)]
    pub fn emitted<T: TryFrom<Message>>(&self, output: usize) -> Vec<T> {
        let messages = self.messages.iter().filter(|(by, _)| *by == output);
        messages.map(|(_, message)| message.clone().try_into().ok().expect("it is of that kind")).collect()
    }

    #[doc(hidden)]
    pub fn dropped(&self) -> u64 {
        self.dropped.iter().map(|(_, count)| count).sum()
    }

    #[doc(hidden)]
    pub fn filtered(&self) -> u64 {
        self.filtered.iter().map(|(_, count)| count).sum()
    }
}
