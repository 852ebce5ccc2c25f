//! Makes the footage of a live run as it passes, while somebody watches. It never holds the run up.

use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, OnceLock};

use scanpath_engine::data::Message;
use scanpath_engine::engine::{Output, Processor};
use scanpath_engine::error::Result;

use super::recorder::{Recorder, second_of};
use super::segments::Footage;
use crate::server::provenance::TrackKind;

/// How many seconds of live footage are kept: half an hour.
const KEPT_SECONDS: i64 = 1800;
/// After a longer gap, the seconds in it are left out, and not stored as empty.
const LONGEST_GAP: i64 = 60;

/// Set by the first page that opens the run, if it is live.
pub type LiveFootage = Arc<OnceLock<Arc<Footage>>>;

pub struct LiveTap {
    footage: LiveFootage,
    track: usize,
    kind: TrackKind,
    /// The channel to the recording thread, and the second of the last message.
    recording: Option<(SyncSender<Message>, i64)>,
}

impl LiveTap {
    pub fn new(footage: LiveFootage, track: usize, kind: TrackKind) -> Self {
        Self { footage, track, kind, recording: None }
    }

    fn start(&self, footage: Arc<Footage>, first: i64) -> SyncSender<Message> {
        let track = self.track;
        let kind = self.kind;
        let (sender, messages) = mpsc::sync_channel(if kind == TrackKind::Camera { 8 } else { 4096 });
        std::thread::spawn(move || {
            let mut recorder = Recorder::new(footage.clone(), track, kind, first..i64::MAX);
            let recorded = messages.iter().try_for_each(|message| {
                let before = recorder.seconds.start;
                recorder.add(message)?;
                if recorder.seconds.start == before {
                    Ok(())
                } else {
                    footage.forget_before(track, before - KEPT_SECONDS)
                }
            });
            if let Err(error) = recorded.and_then(|()| recorder.finish()) {
                tracing::warn!("the viewer gets no more of a live stream: {error}");
            }
        });
        sender
    }
}

impl Processor for LiveTap {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, _: &mut Output) -> Result<()> {
        let recording = self.recording.take();
        let second = second_of(message.time());
        let Some(footage) = self.footage.get().filter(|footage| footage.is_watched()) else { return Ok(()) };
        if matches!(&message, Message::Frame(frame) if !frame.picture.has_pixels()) {
            return Ok(());
        }
        let going_on = recording.filter(|(_, last)| second - last <= LONGEST_GAP);
        let sender = going_on.map_or_else(|| self.start(footage.clone(), second), |(sender, _)| sender);
        let message = match message {
            Message::Frame(frame) => frame.kept_as(frame.picture.detach()?).into(),
            other => other,
        };
        // A message that does not fit in the queue is dropped. The page shows where it has no frame.
        let _ = sender.try_send(message);
        self.recording = Some((sender, second));
        Ok(())
    }

    fn finish(&mut self, _: &mut Output) -> Result<()> {
        self.recording = None;
        Ok(())
    }
}
