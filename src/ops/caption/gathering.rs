//! Gives each window the words and the looks of its time.

use std::collections::VecDeque;
use std::sync::Arc;

use scanpath_engine::data::Look;

use crate::operator::typed::*;
use crate::ops::visits::label_of;

#[derive(Default)]
pub struct Gathering {
    /// In order of their starts, as all of these are.
    windows: VecDeque<Arc<Window>>,
    words: Vec<Arc<Word>>,
    looks: Vec<Look>,
}

impl Gathering {
    fn filled(&self, window: Arc<Window>) -> Window {
        let mut window = Arc::unwrap_or_clone(window);
        let span = window.start..window.end;
        let words = self.words.iter().filter(|word| span.contains(&word.start.midpoint(word.end)));
        let words = Vec::from_iter(words.cloned());
        if !words.is_empty() {
            window.words = words;
        }
        let inside = |look: &Look| Look {
            start: look.start.max(span.start),
            end: look.end.min(span.end),
            ..look.clone()
        };
        window.looks = Some(self.looks.iter().map(inside).filter(|look| look.start < look.end).collect());
        window
    }
}

impl Processor for Gathering {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, _: &mut Output) -> Result<()> {
        match message {
            Message::Window(window) => self.windows.push_back(window),
            Message::Word(word) => self.words.push(word),
            Message::Event(event) => {
                let look =
                    |label: Arc<str>| Look { start: event.start, end: event.end, label: label.to_string() };
                self.looks.extend(label_of(&event).map(look));
            }
            _ => unreachable!("the graph check lets nothing else in"),
        }
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        while let Some(window) = self.windows.pop_front_if(|window| window.end <= bound) {
            out.emit(self.filled(window));
        }
        let earliest = self.windows.front().map_or(bound, |window| window.start);
        self.words.retain(|word| word.end >= earliest);
        self.looks.retain(|look| look.end > earliest);
        out.advance(earliest);
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.advance(Time::MAX, out)
    }
}
