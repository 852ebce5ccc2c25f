//! Has a model answer the questions about fixations, in their order.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use scanpath_engine::data::{Attachment, Features};
use scanpath_io::formats::study::features::{Writer, place_of};
use scanpath_models::labels::classifier::Classifier;
use scanpath_models::labels::labeller::{Answer, Glimpse, Labeller, Sighting};
use tokio::sync::oneshot;

use crate::operator::typed::*;

const ABOUT: &str = "question";

/// `glimpse` as a frame that lasts as long as `fixation`, with its place and then `more` attached.
fn as_frame(fixation: &Event, Glimpse { picture, at }: Glimpse, more: Vec<Message>) -> Message {
    let place = Gaze::new(fixation.start, Some(at), picture.size());
    let mut frame = Frame::new(0, fixation.start, fixation.end, picture);
    let messages = [place.into()].into_iter().chain(more).collect();
    frame.attach(Attachment::new(ABOUT, messages));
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
pub fn subject_of(frame: &Frame) -> (Event, Sighting) {
    let (middle, mut more) = from_frame(frame);
    let Some(Message::Event(fixation)) = more.next() else { unreachable!("`question` made it") };
    let earlier =
        if let Some(Message::Frame(earlier)) = more.next() { Some(from_frame(earlier).0) } else { None };
    (fixation.clone(), Sighting { middle, earlier })
}

pub struct Model {
    labeller: Box<dyn Labeller>,
    pub classifiers: Changing<Option<Classifier>>,
    /// Where the fixations' features go.
    pub kept: Option<Writer>,
    /// Those of the latest fixation, until it has ended and its place is known.
    features: Option<Features>,
}

impl Model {
    pub fn new(labeller: Box<dyn Labeller>) -> Self {
        Self { labeller, classifiers: Changing::default(), kept: None, features: None }
    }

    fn label(&mut self, fixation: &Event, sighting: &Sighting) -> Result<Answer> {
        if let Some(classifier) = self.classifiers.due(fixation.start) {
            self.labeller.use_classifier(classifier);
        }
        let answer = self.labeller.label(sighting)?;
        if let Answer::Known(_, features) = &answer {
            self.features = Some(features.clone());
        }
        self.keep(fixation).map(|()| answer)
    }

    fn keep(&mut self, fixation: &Event) -> Result<()> {
        match (&mut self.kept, self.features.take_if(|_| !fixation.is_ongoing)) {
            (Some(kept), Some(features)) => kept.add(place_of(fixation), &features),
            _ => Ok(()),
        }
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
    /// The answer to the latest question.
    latest: Shared<oneshot::Receiver<Label>>,
    unanswered: Arc<Unanswered>,
}

fn earlier_failure<T>(_: T) -> Error {
    Error::failed("an earlier request has failed")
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
        Self { model: receiver, latest: oneshot::channel().1.shared(), unanswered }
    }

    /// Does `work` with the model, on a thread, after that of all earlier requests.
    fn in_turn<T: Send + 'static, W: FnOnce(&mut Model) -> Result<T> + Send + 'static>(
        &mut self,
        work: W,
    ) -> impl Future<Output = Result<T>> + use<T, W> {
        let (hand_on, next) = oneshot::channel();
        let turn = std::mem::replace(&mut self.model, next);
        async move {
            let mut model = turn.await.map_err(earlier_failure)?;
            on_thread(move || {
                let result = work(&mut model);
                // Sending fails only if the run has ended, and then no request waits for the model.
                let _ = hand_on.send(model);
                result
            })
            .await
        }
    }

    /// `message` is a question, a fixation that has its label already, or one with no label that the latest
    /// question was about.
    pub fn request(&mut self, message: Message) -> BoxFuture<'static, Result<Output>> {
        match message {
            Message::Frame(frame) => self.ask(&frame),
            Message::Event(event) if event.label.is_some() => std::future::ready(Ok(emitting(event))).boxed(),
            Message::Event(event) => self.follow_up(event),
            _ => unreachable!("pairing gives nothing else"),
        }
    }

    fn follow_up(&mut self, event: Event) -> BoxFuture<'static, Result<Output>> {
        let fixation = event.clone();
        let keeping = (!event.is_ongoing).then(|| self.in_turn(move |model| model.keep(&fixation)));
        let label = self.latest.clone();
        Box::pin(async move {
            if let Some(keeping) = keeping {
                keeping.await?;
            }
            Ok(emitting(Event { label: Some(label.await.map_err(earlier_failure)?), ..event }))
        })
    }

    fn ask(&mut self, question: &Frame) -> BoxFuture<'static, Result<Output>> {
        let (event, sighting) = subject_of(question);
        let fixation = event.clone();
        let answer = self.in_turn(move |model| model.label(&fixation, &sighting));
        let (tell, latest) = oneshot::channel();
        self.latest = latest.shared();
        let unanswered = self.unanswered.clone();
        Box::pin(async move {
            let label = match answer.await? {
                Answer::Known(label, _) => Some(label),
                Answer::Pending(request) => request.await?,
            };
            unanswered.count.fetch_add(usize::from(label.is_none()), Relaxed);
            let mut label = label.unwrap_or_default();
            label.by.get_or_insert(Author::Model);
            // Nothing listens once a later question has been asked.
            let _ = tell.send(label.clone());
            Ok(emitting(Event { label: Some(label), ..event }))
        })
    }
}
