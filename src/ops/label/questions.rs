//! Has a model answer the questions about fixations, in their order.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use scanpath_engine::data::Attachment;
use scanpath_io::formats::study::features::{Writer, place_of};
use scanpath_models::labels::labeller::{Answer, Glimpse, Labeller, Sighting};
use tokio::sync::oneshot;

use crate::operator::typed::*;

const ABOUT: &str = "question";

/// `glimpse` as a frame that lasts as long as `fixation`, with its place and then `more` attached.
fn as_frame(fixation: &Event, Glimpse { picture, at }: Glimpse, more: Vec<Message>) -> Message {
    let place = Gaze::new(fixation.start, Some(at), picture.size());
    let mut frame = Frame::new(0, fixation.start, fixation.end, picture);
    let messages = [place.into()].into_iter().chain(more).collect();
    frame.attach(Attachment { input: ABOUT, stream: None, messages });
    frame.into()
}

/// The reverse of [`as_frame`].
fn from_frame(frame: &Frame) -> (Glimpse, impl Iterator<Item = &Message>) {
    let mut about = frame.attached(ABOUT).map(|(_, message)| message);
    let Some(Message::Gaze(Gaze { position: Some(at), .. })) = about.next() else {
        unreachable!("`as_frame` made it");
    };
    (Glimpse { picture: frame.picture.clone(), at: *at }, about)
}

/// Asks what was seen in `fixation`. The question travels as a frame, with all else attached.
pub fn question(fixation: &Event, Sighting { middle, earlier }: Sighting) -> Message {
    let earlier = earlier.map(|earlier| as_frame(fixation, earlier, Vec::new()));
    as_frame(fixation, middle, [fixation.clone().into()].into_iter().chain(earlier).collect())
}

/// The reverse of [`question`].
fn subject_of(frame: &Frame) -> (Event, Sighting) {
    let (middle, mut more) = from_frame(frame);
    let Some(Message::Event(fixation)) = more.next() else { unreachable!("`question` made it") };
    let earlier =
        if let Some(Message::Frame(earlier)) = more.next() { Some(from_frame(earlier).0) } else { None };
    (fixation.clone(), Sighting { middle, earlier })
}

pub struct Model {
    pub labeller: Box<dyn Labeller>,
    /// Where the fixations' features go.
    pub kept: Option<Writer>,
}

impl Model {
    fn label(&mut self, fixation: &Event, sighting: &Sighting) -> Result<Answer> {
        let answer = self.labeller.label(sighting)?;
        if let (Some(kept), Answer::Known(_, features)) = (&mut self.kept, &answer) {
            kept.add(place_of(fixation), features)?;
        }
        Ok(answer)
    }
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
    model: oneshot::Receiver<Model>,
    unanswered: Arc<Unanswered>,
}

fn emitting(event: Event) -> Output {
    let mut out = Output::default();
    out.emit(event);
    out
}

impl Asking {
    /// With no `model`, there must be no questions.
    pub fn new(node: &str, model: Option<Model>) -> Self {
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
            let (event, sighting) = subject_of(&frame);
            let fixation = event.clone();
            let mut model = turn.await.map_err(|_| Error::failed("an earlier request has failed"))?;
            let look = move || {
                let answer = model.label(&fixation, &sighting);
                // Sending fails only if the run has ended, and then no request waits for the model.
                let _ = hand_on.send(model);
                answer
            };
            let label = match on_thread(look).await? {
                Answer::Known(label, _) => Some(label),
                Answer::Pending(request) => request.await?,
            };
            unanswered.count.fetch_add(usize::from(label.is_none()), Relaxed);
            let mut label = label.unwrap_or_default();
            label.by.get_or_insert(Author::Model);
            Ok(emitting(Event { label: Some(label), ..event }))
        })
    }
}
