use std::sync::Arc;
use std::time::Duration;

use scanpath_io::devices::Reading;
use scanpath_io::formats::Tally;
use scanpath_io::media::Decoded;
use scanpath_io::recording::{Camera, CameraReader};
use tokio_stream::{Stream, StreamExt};

use crate::operator::frames::FrameSequence;
use crate::operator::setup::SourceInput;
use crate::operator::source::{Readings, Source, count_drops};
use crate::operator::typed::*;

/// A live video with no frame for this long has a gap, which the run does not wait out.
const GAP: Duration = Duration::from_millis(1500);

pub struct Video {
    source: Source,
    skips: bool,
}

impl Operator for Video {
    const NAME: &str = "video";
    const ABOUT: &str = "Decodes a file or a live video, in any container and codec that GStreamer has \
                         plugins for. Its first frame is at its `offset`, by default the recording clock's \
                         0. For a recording with `stimuli`, it shows [each trial's picture](trials.md).";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let pipeline =
            "Instead of `path`: GStreamer elements that yield video, such as `v4l2src device=/dev/video2`.";
        let (source, declaration) = Source::declare(Self::NAME, Kind::Frames, keys, Some(pipeline));
        let about = "Whether frames that nothing reads are [left undecoded](performance.md#frames-are-decoded-when-they-are-read).";
        (Self { source, skips: keys.or("skip", "true", about) }, declaration)
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        self.source.open(setup, |mut source, clock| {
            if let Some(readings) = self.source.readings(&mut source)? {
                return Ok(Behaviour::source(live(readings, &source, clock)));
            }
            let reader = source.stream.reader.take().expect("a video that is not live is stored");
            if !self.skips {
                reader.camera.decode_ahead();
            }
            let from = clock.span().start;
            Ok(Behaviour::reader(Stored { reader, frames: FrameSequence::new(from), from }))
        })
    }
}

fn redacted(decoded: Decoded, camera: &Camera) -> Result<Decoded> {
    let covered = camera.redacted(&decoded.picture)?;
    Ok(decoded.or_covered(covered))
}

struct Stored {
    reader: CameraReader,
    frames: FrameSequence,
    /// Earlier frames are not sent.
    from: Time,
}

impl Reader for Stored {
    fn read(&mut self, out: &mut Output) -> Result<Flow> {
        let mut tally = Tally::default();
        let next = self.reader.next_frame(&mut tally);
        count_drops(&mut tally, out);
        let Ok(Some((time, mut decoded))) = next else {
            self.frames.finish(out);
            return next.map(|_| Flow::Ended);
        };
        if time >= self.from && self.reader.camera.is_decoded_ahead() {
            decoded.picture = decoded.picture.loaded()?;
        }
        self.frames.number = self.reader.frames_passed() - 1;
        let end = time + decoded.length;
        self.frames.push(time, redacted(decoded, &self.reader.camera)?, out);
        // Nothing is shown between trials.
        if self.reader.camera.slides.is_some() {
            self.frames.release(end, out);
        }
        Ok(Flow::More)
    }
}

fn live(
    readings: Readings,
    source: &SourceInput,
    clock: &Clock,
) -> impl Stream<Item = Result<Output>> + use<> {
    let camera = source.stream.camera.clone().expect("a video has its camera");
    let shown = Arc::clone(&camera);
    // Before the clock starts, since the gaze that has been waiting for that needs the size.
    let readings = futures_util::TryStreamExt::inspect_ok(readings, move |batch| {
        if let Some((_, Reading::Picture(decoded))) = batch.samples.first() {
            shown.show_size(decoded.picture.size());
        }
    });
    let mut frames = FrameSequence::new(clock.span().start);
    source.live_stream(Kind::Frames, clock, GAP).place(readings).map(move |placed| {
        let Placed { samples, bound, mut out } = placed?;
        for (time, reading) in samples {
            if let Reading::Picture(decoded) = reading {
                frames.push_live(time, redacted(decoded, &camera)?, &mut out);
            }
        }
        frames.advance(bound, &mut out);
        Ok(out)
    })
}
