//! Any streams as a run log, which also has the run's notices and drops.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use scanpath_engine::locks::lock;
use scanpath_engine::notices;
use scanpath_io::formats::log::{LogWriter, frame_record, record};
use scanpath_io::media::{LosslessEncoder, PreviewEncoder, has_element};

use crate::operator::privacy::Privacy;
use crate::operator::typed::*;

/// A run that is killed loses at most this much of its log.
const FLUSH_EVERY: Duration = Duration::from_millis(250);

fn keep_flushing(log: Weak<Mutex<LogWriter>>) {
    std::thread::spawn(move || {
        while log.upgrade().map(|log| lock(&log).flush()).is_some() {
            std::thread::sleep(FLUSH_EVERY);
        }
    });
}

fn anonymous(notice: &Notice, privacy: &Privacy) -> Notice {
    Notice { text: privacy.anonymous(&notice.text), ..notice.clone() }
}

pub fn open(setup: &mut Setup, wants_previews: bool) -> Result<Behaviour> {
    let streams =
        Vec::from_iter(setup.inputs.streams().map(|(_, stream)| (stream.name.as_str(), stream.kind)));
    let mut has_previews = wants_previews && streams.iter().any(|(_, kind)| *kind == Kind::Frames);
    if has_previews && !has_element("x264enc") {
        notices::warn(
            "no-preview",
            "GStreamer has no `x264enc`, so the run log gets no preview of its video",
        );
        has_previews = false;
    }
    let imaging = has_previews.then(|| setup.inputs.imaging()).transpose()?;
    let log = LogWriter::create(
        setup.outputs.path.as_ref().expect("it declared its file"),
        &streams,
        has_previews,
        &setup.inputs.about,
    )?;
    setup.outputs.path = Some(log.path.clone());
    let log = Arc::new(Mutex::new(log));
    keep_flushing(Arc::downgrade(&log));
    let for_notices = log.clone();
    let for_drops = log.clone();
    let for_changes = log.clone();
    let to_close = log.clone();
    let privacy = setup.inputs.privacy.clone();
    setup.inputs.notices.observe(move |notice| lock(&for_notices).write_notice(&anonymous(notice, &privacy)));
    setup.inputs.notices.observe_drops(move |dropped| lock(&for_drops).write_drop(dropped));
    setup.inputs.notices.observe_changes(move |change| lock(&for_changes).write_change(change));
    // It stays open until the whole run has ended, since any node may still drop something.
    setup.outputs.closer = Some(Box::new(move |unfinished| {
        let mut log = lock(&to_close);
        if let Some(why) = unfinished {
            log.mark_unfinished(why);
        }
        log.close()
    }));
    let recorder = |stream| {
        let preview = imaging.clone().filter(|_| lock(&log).has_preview(stream));
        let preview = preview.map(|imaging| (PreviewEncoder::for_a_log(), imaging));
        let privacy = setup.inputs.privacy.clone();
        let encoder = LosslessEncoder::default();
        Behaviour::thread(Recorder { log: log.clone(), stream, encoder, preview, privacy })
    };
    Ok((0..streams.len())
        .fold(Behaviour::task(Counter), |node, stream| node.with_stage(stream, recorder(stream))))
}

/// Logs one stream as it comes, without waiting for the others, and passes on an empty event for each
/// message.
struct Recorder {
    log: Arc<Mutex<LogWriter>>,
    stream: usize,
    encoder: LosslessEncoder,
    preview: Option<(PreviewEncoder, Imaging)>,
    privacy: Arc<Privacy>,
}

impl Processor for Recorder {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        let record = match &message {
            Message::Frame(frame) => match &frame.coded {
                Some(coded) => frame_record(frame, coded, None),
                None => self
                    .encoder
                    .encode(&frame.picture)
                    .map(|(coded, colour)| frame_record(frame, &coded, Some(colour)))?,
            },
            Message::Notice(notice) => record(&anonymous(notice, &self.privacy).into()),
            other => record(other),
        };
        lock(&self.log).write(self.stream, message.time(), &record)?;
        if let (Message::Frame(frame), Some((encoder, imaging))) = (&message, &mut self.preview) {
            let h264 = encoder.encode(frame.picture.size(), |size| imaging.rgb(&frame.picture, size))?;
            lock(&self.log).write_preview(self.stream, frame.time, h264)?;
        }
        out.emit(Event::new(message.time()..message.time(), ""));
        Ok(())
    }
}

/// Takes those events, so that the summary counts what was logged.
struct Counter;

impl Processor for Counter {
    type Input = Event;

    fn message(&mut self, _: usize, _: Event, _: &mut Output) -> Result<()> {
        Ok(())
    }
}
