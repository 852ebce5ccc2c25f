//! Has a model answer the questions about fixations, in their order.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use scanpath_engine::data::Attachment;
use scanpath_models::labels::labeller::{Answer, Labeller};
use tokio::sync::oneshot;

use crate::operator::typed::*;

const ABOUT: &str = "question";

/// Asks what is at `at` in `picture`. The question travels as a frame, with the fixation and the point
/// attached.
pub fn question(fixation: Event, picture: Picture, at: Point) -> Message {
    let place = Gaze::new(fixation.start, Some(at), picture.size());
    let mut frame = Frame::new(0, fixation.start, fixation.end, picture);
    frame.attach(Attachment { input: ABOUT, stream: None, messages: [fixation.into(), place.into()].into() });
    frame.into()
}

/// The fixation and the place that a [`question`] is about.
fn subject_of(frame: &Frame) -> (Event, Point) {
    let about = Vec::from_iter(frame.attached(ABOUT).map(|(_, message)| message));
    let [Message::Event(event), Message::Gaze(Gaze { position: Some(at), .. })] = about[..] else {
        unreachable!("`question` made it");
    };
    (event.clone(), *at)
}

/// Counts the requests that were given up, and warns of them when the node ends.
struct Unanswered {
    node: String,
    count: AtomicUsize,
}

impl Drop for Unanswered {
    fn drop(&mut self) {
        let count = *self.count.get_mut();
        if count > 0 {
            let text =
                format!("`{}` gave {count} fixations no label, since the endpoint did not answer", self.node);
            warn("request-failed", text);
        }
    }
}

/// Turns questions into requests. The model sees their places one at a time and in order, since what it has
/// seen can change a later label; so each request hands it on to the next.
pub struct Asking {
    model: oneshot::Receiver<Box<dyn Labeller>>,
    unanswered: Arc<Unanswered>,
}

fn emitting(event: Event) -> Output {
    let mut out = Output::default();
    out.emit(event);
    out
}

impl Asking {
    /// With no `model`, there must be no questions.
    pub fn new(node: &str, model: Option<Box<dyn Labeller>>) -> Self {
        let (sender, receiver) = oneshot::channel();
        if let Some(model) = model {
            let _ = sender.send(model);
        }
        let unanswered = Arc::new(Unanswered { node: node.to_owned(), count: AtomicUsize::new(0) });
        Self { model: receiver, unanswered }
    }

    /// `message` is a question, or a fixation that has its label already.
    pub fn request(&mut self, message: Message) -> BoxFuture<'static, Result<Output>> {
        let frame = match message {
            Message::Frame(frame) => frame,
            Message::Event(event) => return std::future::ready(Ok(emitting(event))).boxed(),
            _ => unreachable!("pairing gives nothing else"),
        };
        let (hand_on, next) = oneshot::channel();
        let turn = std::mem::replace(&mut self.model, next);
        let unanswered = self.unanswered.clone();
        Box::pin(async move {
            let (event, at) = subject_of(&frame);
            let mut model = turn.await.map_err(|_| Error::failed("an earlier request has failed"))?;
            let look = move || {
                let answer = model.label(&frame.picture, at);
                // Sending fails only if the run has ended, and then no request waits for the model.
                let _ = hand_on.send(model);
                answer
            };
            let label = match on_thread(look).await? {
                Answer::Known(label) => Some(label),
                Answer::Pending(request) => request.await?,
            };
            unanswered.count.fetch_add(usize::from(label.is_none()), Relaxed);
            let mut label = label.unwrap_or_default();
            label.by.get_or_insert(Author::Model);
            Ok(emitting(Event { label: Some(label), ..event }))
        })
    }
}
