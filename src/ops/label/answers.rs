//! Keeps several requests in flight, and gives their answers in order.

use std::collections::VecDeque;
use std::thread::{self, JoinHandle};

use crate::models::labeller::Answer;
use crate::notices::Reporter;
use crate::operator::typed::*;

enum Coming {
    Known(Label),
    InFlight(JoinHandle<Result<Option<Label>>>),
}

pub struct Answers {
    most: usize,
    coming: VecDeque<(Event, Coming)>,
}

impl Answers {
    pub fn new(most: usize) -> Self {
        Self { most, coming: VecDeque::new() }
    }

    /// There must be room, as there is after [`Self::next`] has given `None`.
    pub fn push(&mut self, event: Event, answer: Answer) {
        let coming = match answer {
            Answer::Known(label) => Coming::Known(label),
            Answer::Pending(request) => {
                let reporter = Reporter::current();
                Coming::InFlight(thread::spawn(move || reporter.during(request)))
            }
        };
        self.coming.push_back((event, coming));
    }

    /// The oldest event with its label, or with `None` if its request was given up. It waits for the answer
    /// only to make room for another request, or if it `must`.
    pub fn next(&mut self, must: bool) -> Result<Option<(Event, Option<Label>)>> {
        let waits = must || self.coming.len() >= self.most;
        let is_due = |(_, coming): &mut (Event, Coming)| match coming {
            Coming::Known(_) => true,
            Coming::InFlight(request) => waits || request.is_finished(),
        };
        Ok(match self.coming.pop_front_if(is_due) {
            None => None,
            Some((event, Coming::Known(label))) => Some((event, Some(label))),
            Some((event, Coming::InFlight(request))) => {
                Some((event, request.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?))
            }
        })
    }

    pub fn oldest_start(&self) -> Option<Time> {
        self.coming.front().map(|(event, _)| event.start)
    }
}
