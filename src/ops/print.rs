//! Prints streams on standard output.

use crate::data::{Message, Time};
use crate::engine::{self, Behaviour, Operator, Output, Task};
use crate::error::Result;
use crate::formats::write::{clock_time, json_line};
use crate::graph::Stream;
use crate::report;

#[derive(Clone, Copy)]
pub enum Style {
    Json,
    /// For people; captions only.
    Plain,
}

pub fn caption_line(start: Time, end: Time, text: &str) -> String {
    let text: String = text.chars().map(|letter| if letter.is_control() { ' ' } else { letter }).collect();
    format!("{} - {}  {text}\n", clock_time(start), clock_time(end))
}

/// Adds the tasks that print `streams`, merged in time order so that the output is always the same.
///
/// Each stream is put into words first. A line that waits for a slower stream then holds no pixels.
pub fn attach(tasks: &mut Vec<Task>, streams: &[&Stream], style: Style) {
    let mut lines = Vec::new();
    for &stream in streams {
        lines.push(engine::Stream { node: tasks.len(), port: 0 });
        let behaviour = Behaviour::operator(Describe { stream: stream.name.clone(), style, seq: 0 });
        tasks.push(Task::hidden(format!("--tap {}", stream.name), behaviour, [stream.into()]));
    }
    tasks.push(Task::hidden("output".to_owned(), Behaviour::operator(Print), lines));
}

struct Describe {
    stream: String,
    style: Style,
    seq: u64,
}

impl Operator for Describe {
    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        self.seq += 1;
        let line = match (self.style, &message) {
            (Style::Plain, Message::Caption(caption)) => {
                caption_line(caption.start, caption.end, &caption.text)
            }
            _ => json_line(&self.stream, self.seq, &message),
        };
        out.emit(Message::Line(message.time(), line.into()));
        Ok(())
    }
}

struct Print;

impl Operator for Print {
    fn message(&mut self, _: usize, message: Message, _: &mut Output) -> Result<()> {
        let Message::Line(_, line) = message else { unreachable!("it reads only lines") };
        report::result(&line)
    }

    fn blocks(&self) -> bool {
        true
    }
}
