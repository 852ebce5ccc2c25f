use std::time::Duration;

use tokio_stream::{Stream, StreamExt};

use crate::formats::Tally;
use crate::media::{Input, Received, Wanted};
use crate::operator::frames::FrameSequence;
use crate::operator::setup::SourceInput;
use crate::operator::source::{Source, count_drops};
use crate::operator::typed::*;
use crate::recording::CameraReader;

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
                         0.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let pipeline =
            "Instead of `path`: GStreamer elements that yield video, such as `v4l2src device=/dev/video2`.";
        let (source, declaration) = Source::declare(Self::NAME, Kind::Frames, keys, Some(pipeline));
        let about =
            "Whether frames that nothing looks at may be [left undecoded](performance.md#skipped-decoding).";
        (Self { source, skips: keys.or("skip", "true", about) }, declaration)
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        self.source.open(setup, |mut source, clock| {
            let Some(mut reader) = source.stream.reader.take() else {
                return Ok(Behaviour::source(live(source, clock)));
            };
            if let Some(demand) = source.demand.filter(|_| self.skips) {
                reader.skip_all_but(demand);
            }
            let frames = FrameSequence::new(clock.span().start);
            Ok(Behaviour::reader(Stored { reader, frames }))
        })
    }
}

struct Stored {
    reader: CameraReader,
    frames: FrameSequence,
}

impl Reader for Stored {
    fn read(&mut self, out: &mut Output) -> Result<Flow> {
        let mut tally = Tally::default();
        let next = self.reader.next_frame(&mut tally);
        count_drops(&mut tally, out);
        let Ok(Some((time, decoded))) = next else {
            self.frames.finish(out);
            return next.map(|_| Flow::Ended);
        };
        self.frames.number = self.reader.frames_passed() - 1;
        self.frames.push(time, decoded, out);
        Ok(Flow::More)
    }
}

fn live(mut source: SourceInput, clock: &Clock) -> impl Stream<Item = Result<Output>> + use<> {
    let camera = source.stream.camera.clone().expect("a video has its camera");
    let input: Input = camera.live.clone().expect("a video that is not stored is live");
    let track = source.subscribe(&input, Wanted::Pictures { with_packets: source.with_packets });
    let pictures = track.map(move |received| {
        let Received::Sample(arrival, lost) = received? else {
            return Err(input.fault("it has no video track"));
        };
        let decoded = arrival.picture(&input)?;
        camera.show_size(decoded.picture.size());
        let mut batch = Batch { at: arrival.at, ..Batch::new(SenderClock::Recording, vec![(None, decoded)]) };
        batch.counts.count_dropped(lost, "overflow", "frames that the graph was too slow for");
        Ok(batch)
    });
    let (mut stream, mut frames) = (LiveStream::new(clock, GAP), FrameSequence::new(clock.span().start));
    (stream.is_in_order, stream.offset) = (true, source.stream.keys.timing.live_offset());
    stream.place(pictures).map(move |placed| {
        let Placed { samples, bound, mut out } = placed?;
        samples.into_iter().for_each(|(time, decoded)| frames.push(time, decoded, &mut out));
        frames.advance(bound, &mut out);
        Ok(out)
    })
}
