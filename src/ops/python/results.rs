//! Makes messages of what the user's code returns.

use std::ops::Range;

use scanpath_engine::data::Orientation;
use scanpath_io::media::Decoded;

use super::arrays::Lent;
use super::calls::Returned;
use crate::operator::emitter::{Emitter, fields_of};
use crate::operator::frames::FrameSequence;
use crate::operator::typed::*;

pub struct Results {
    pub kind: Kind,
    node: String,
    pub emitter: Emitter,
    /// For a source of frames.
    pub frames: FrameSequence,
    /// The rate of the latest sound, and where the latest that was emitted ends.
    rate: Option<u32>,
    pub heard_until: Time,
}

/// `frame` with another picture of the same view.
fn repainted(frame: &Frame, picture: Picture) -> Frame {
    let size = picture.size();
    frame.showing(
        picture.standing_for(&frame.picture),
        |sample| sample.on(size),
        f64::from(size.width) / f64::from(frame.picture.size().width),
    )
}

/// The window of the pictures in `array`. If `input` has as many frames, they stand for those.
fn window(span: Range<Time>, array: &Lent, input: Option<&Message>) -> Result<Window> {
    let size = array.picture_size()?;
    let pictures = array.data().chunks(3 * size.area()).map(|bytes| Picture::rgb(size, bytes.to_vec()));
    let count = pictures.len() as u32;
    let Range { start, end } = span.clone();
    if let Some(Message::Window(old)) =
        input.filter(|input| matches!(input, Message::Window(old) if old.frames.len() == pictures.len()))
    {
        let frames = old.frames.iter().zip(pictures).map(|(frame, picture)| Ok(repainted(frame, picture?)));
        return Ok(Window { start, end, size, frames: frames.collect::<Result<_>>()?, ..Window::clone(old) });
    }
    let time = |index: u32| start + end.since(start) * index / count;
    let frames = (0..)
        .zip(pictures)
        .map(|(index, picture)| Ok(Frame::new(index.into(), time(index), time(index + 1), picture?)));
    Window::new(span, frames.collect::<Result<_>>()?, size)
        .ok_or_else(|| Error::failed("a window needs a picture"))
}

impl Results {
    pub fn new(kind: Kind, setup: &Setup, emitter: Emitter) -> Self {
        let frames = FrameSequence::new(setup.clock.span().start);
        Self { kind, node: setup.name.to_owned(), emitter, frames, rate: None, heard_until: Time::ZERO }
    }

    /// For a node that emits frames and has an input: what becomes of `frame`.
    pub fn frame(frame: &Message, returned: Returned) -> Result<Message> {
        match (frame, returned) {
            (Message::Frame(frame), Returned::Array(array, _)) => {
                array.picture_size()?;
                Ok(repainted(frame, Picture::new(array, Orientation::default())).into())
            }
            _ => Ok(frame.clone()),
        }
    }

    /// Emits a result of the call for `input`.
    pub fn emit(&mut self, returned: Returned, input: Option<&Message>, out: &mut Output) -> Result<()> {
        let (array, mut fields) = match returned {
            Returned::Fields(fields) => {
                return self.emitter.emit(self.kind, &self.node, fields_of(self.kind, fields)?, out);
            }
            Returned::Input => (None, Fields::new()),
            Returned::Array(array, fields) => (Some(array), fields),
        };
        let span = self.emitter.span(self.kind, &mut fields)?;
        let rate = fields.shift_remove("rate");
        if let Some(name) = fields.keys().next() {
            return Err(Error::failed(format!("it emits {}, which have no field `{name}`", self.kind)));
        }
        match (array, self.kind) {
            (None, _) => input.into_iter().for_each(|input| out.emit(input.clone())),
            (Some(array), Kind::Frames) => {
                array.picture_size()?;
                self.frames.push(span.start, Decoded::of(Picture::new(array, Orientation::default())), out);
            }
            (Some(array), Kind::Windows) => out.emit(window(span, &array, input)?),
            (Some(array), _) => {
                let given = rate.map(|rate| rate.as_f64().unwrap_or_default() as u32);
                self.rate = given.or(if let Some(Message::Audio(heard)) = input {
                    Some(heard.rate)
                } else {
                    self.rate
                });
                let rate = self.rate.filter(|rate| (1000..=384_000).contains(rate));
                let rate =
                    rate.ok_or_else(|| Error::failed("sound needs its `rate`, from 1000 to 384000"))?;
                let samples = array.data().as_chunks().0.iter().map(|bytes| f32::from_ne_bytes(*bytes));
                let chunk = Audio::new(span.start, rate, Vec::from_iter(samples));
                self.heard_until = chunk.end();
                out.emit(chunk);
            }
        }
        Ok(())
    }
}
