//! Prints streams on standard output.

use scanpath_engine::data::{Frame, Kind, Message, Time, Window};
use scanpath_engine::engine::{Behaviour, Output, Processor};
use scanpath_engine::error::Result;
use scanpath_engine::graph::Stream;
use scanpath_engine::terminal;
use scanpath_io::formats::write::{BUFFER_BYTES, clock_time};

use crate::run::builder::Builder;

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
pub fn attach(builder: &mut Builder, streams: &[&Stream], style: Style) {
    let outlet = |&stream: &&Stream| match stream.kind {
        Kind::Frames | Kind::Windows => {
            builder.attach(format!("--tap {}", stream.name), Behaviour::task(LetPixelsGo), [stream.into()])
        }
        _ => stream.into(),
    };
    let outlets = Vec::from_iter(streams.iter().map(outlet));
    let streams = streams.iter().map(|stream| (stream.name.clone(), 0)).collect();
    builder.attach(
        "output".to_owned(),
        Behaviour::thread(Print { streams, style, text: Vec::new() }),
        outlets,
    );
}

/// Drops pixels, so that a frame that waits for a slower stream holds none.
struct LetPixelsGo;

impl Processor for LetPixelsGo {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        let bare = |frame: &Frame| frame.kept_as(frame.picture.without_pixels());
        out.emit(match message {
            Message::Frame(frame) => bare(&frame).into(),
            Message::Window(window) => {
                Window { frames: window.frames.iter().map(bare).collect(), ..Window::clone(&window) }.into()
            }
            other => other,
        });
        Ok(())
    }
}

struct Print {
    /// Each input's name, and how many messages it has brought.
    streams: Vec<(String, u64)>,
    style: Style,
    text: Vec<u8>,
}

impl Processor for Print {
    type Input = Message;

    fn message(&mut self, input: usize, message: Message, _: &mut Output) -> Result<()> {
        let (stream, seq) = &mut self.streams[input];
        *seq += 1;
        match (self.style, &message) {
            (Style::Plain, Message::Caption(caption)) => {
                self.text.extend(caption_line(caption.start, caption.end, &caption.text).bytes())
            }
            _ => message.numbered(stream, *seq).write_line(&mut self.text),
        }
        if self.text.len() < BUFFER_BYTES { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Result<()> {
        let printed = terminal::result(&self.text);
        self.text.clear();
        printed
    }
}
