//! Has a model answer the questions about fixations, in their order.

use super::answers::Answers;
use crate::data::Attachment;
use crate::models::labeller::{Answer, Labeller};
use crate::operator::typed::*;

const ABOUT: &str = "question";

/// What is at this place in the picture? It travels as a frame, with the fixation and the place attached.
pub fn question(fixation: Event, picture: Picture, at: Point) -> Message {
    let place = Gaze::new(fixation.start, Some(at), picture.size());
    let mut frame = Frame::new(0, fixation.start, fixation.end, picture);
    frame.attach(Attachment { input: ABOUT, stream: None, messages: [fixation.into(), place.into()].into() });
    frame.into()
}

pub struct Asking {
    name: String,
    model: Option<Box<dyn Labeller>>,
    answers: Answers,
    unanswered: usize,
}

impl Asking {
    pub fn new(name: &str, model: Option<Box<dyn Labeller>>, answers: Answers) -> Self {
        Self { name: name.to_owned(), model, answers, unanswered: 0 }
    }

    /// Emits the fixations that have their answers, or waits for `all` of them.
    fn emit_answered(&mut self, all: bool, out: &mut Output) -> Result<()> {
        while let Some((event, label)) = self.answers.next(all)? {
            self.unanswered += usize::from(label.is_none());
            let mut label = label.unwrap_or_default();
            label.by.get_or_insert(Author::Model);
            out.emit(Event { label: Some(label), ..event });
        }
        Ok(())
    }
}

impl Processor for Asking {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        match (message, &mut self.model) {
            (Message::Event(mut event), _) => {
                let label = event.label.take().unwrap_or_default();
                self.answers.push(event, Answer::Known(label));
            }
            (Message::Frame(frame), Some(model)) => {
                let about = Vec::from_iter(frame.attached(ABOUT).map(|(_, message)| message));
                let [Message::Event(event), Message::Gaze(Gaze { position: Some(at), .. })] = about[..]
                else {
                    unreachable!("`question` made it");
                };
                self.answers.push(event.clone(), model.label(&frame.picture, *at)?);
            }
            _ => unreachable!("there are questions only if there is a model"),
        }
        self.emit_answered(false, out)
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        self.emit_answered(bound == Time::MAX, out)?;
        out.advance(self.answers.oldest_start().unwrap_or(bound));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.advance(Time::MAX, out)?;
        if self.unanswered > 0 {
            let Self { name, unanswered, .. } = self;
            let text =
                format!("`{name}` gave {unanswered} fixations no label, since the endpoint did not answer");
            warn("request-failed", text);
        }
        Ok(())
    }
}
