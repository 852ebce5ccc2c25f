use std::sync::Arc;
use std::time::Duration;

use tokio_stream::wrappers::ReceiverStream;
use tokio_stream::{Stream, StreamExt};

use crate::engine::read_on_thread;
use crate::formats::Tally;
use crate::formats::gaze::settings::Settings;
use crate::formats::gaze::{Sample, Space};
use crate::media::{Input, Received, Wanted};
use crate::operator::declaration::Supply;
use crate::operator::live::{Losses, read_wait};
use crate::operator::setup::SourceInput;
use crate::operator::source::{MessageReader, Source, count_drops};
use crate::operator::typed::*;
use crate::recording::{Camera, GazeParser, Located, Origin, Placement, StoredGaze, StreamKeys};

const LOSSES: Losses = Losses {
    late: "gaze samples that came too late",
    ahead: "gaze samples stamped too far ahead of the run",
    before_start: "gaze samples that came long before the first frame",
};

pub struct EyeTracker {
    source: Source,
    clock: SenderClock,
    wait: Duration,
    /// With `push`: the node's own keys, since recording.yaml's are about the recorded gaze.
    pushed: Option<Box<StreamKeys>>,
}

impl Operator for EyeTracker {
    const NAME: &str = "gaze";
    const ABOUT: &str = "Reads an eye tracker's samples, and puts them in order on the recording clock and \
                         in its camera's pixels. What its keys leave open comes from recording.yaml.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let pipeline = "Instead of `path`: GStreamer elements that yield lines of `time,x,y`, such as \
                        `udpsrc address=127.0.0.1 port=5000`.";
        let (source, mut declaration) = Source::declare(Self::NAME, Kind::Gaze, keys, Some(pipeline));
        let about = "Whether the samples come from a server's clients, by `PushGaze`. Recorded video is then \
                     replayed in real time, unless the run has a speed.";
        let (clock, mut pushed) = (SenderClock::read(keys), None);
        if let (true, Supply::Stream { keys: own, is_pushed, .. }) =
            (keys.or("push", "false", about), &mut declaration.supply)
        {
            (pushed, *is_pushed, declaration.ports.exclusive) =
                (Some(own.clone()), true, Some("`push: true`"));
            if own.input.is_some() {
                keys.reject("push", "it replaces `path` and `pipeline`; keep one of them");
            }
        }
        (Self { source, clock, wait: read_wait(keys), pushed }, declaration)
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        self.source.open(setup, |mut source, clock| {
            let (camera, keys) = (source.stream.camera.clone(), source.stream.keys.clone());
            if let Some((pushed, own)) = source.pushed.take().zip(self.pushed.as_ref()) {
                let settings = own.gaze.clone().or(&Settings {
                    screen: keys.gaze.screen,
                    camera: keys.gaze.camera,
                    ..Settings::default()
                });
                let placer = Placer::new(settings, Space::FRAME_FRACTIONS, None, camera)?;
                return Ok(self.live(ReceiverStream::new(pushed).map(Ok), placer, own, clock));
            }
            let Origin::Live(input) = source.stream.origin.clone() else {
                return self.stored(&source.stream, clock);
            };
            let placer =
                Placer::new(keys.gaze.clone(), keys.gaze.layout.space(Space::FRAME_PIXELS), None, camera)?;
            Ok(self.live(self.lines(input, source), placer, &keys, clock))
        })
    }
}

impl EyeTracker {
    fn stored(&self, stream: &Located, clock: &Clock) -> Result<Behaviour> {
        let mut file = match (StoredGaze::open(stream)?, &stream.origin) {
            (Some(file), _) => file,
            (None, Origin::Absent(why)) => return self.source.absent(why),
            (None, _) => unreachable!("only an absent stream has no file"),
        };
        let (camera, clock, tally) = (stream.camera.clone(), clock.clone(), std::mem::take(&mut file.tally));
        let mut placer = Placer::new(stream.keys.gaze.clone(), file.space, file.screen, camera.clone())
            .map_err(|error| error.within(&file.input))?;
        let next = move |tally: &mut Tally| {
            let Some(sample) = file.next_sample(tally)? else { return Ok(None) };
            Ok(placer.place(sample)?.map(Into::into))
        };
        let steps = read_on_thread(MessageReader::new(Box::new(next), tally));
        let camera_shown = async move {
            if let Some(camera) = camera {
                tokio::select! {
                    _ = camera.size() => {}
                    () = clock.cameras_ended() => {}
                }
            }
            steps
        };
        Ok(Behaviour::source(futures_util::FutureExt::flatten_stream(camera_shown)))
    }

    fn lines(
        &self,
        input: Input,
        mut source: SourceInput,
    ) -> impl Stream<Item = Result<Batch<Sample>>> + use<> {
        let (clock, mut parser) = (self.clock, GazeParser::new(&source.stream.keys.gaze.layout));
        source.subscribe(&input, Wanted::Text).map(move |received| {
            let Received::Sample(arrival, lost) = received? else {
                return Err(input.fault("it has no text track of gaze"));
            };
            let mut tally = Tally::default();
            let mut batch =
                Batch { at: arrival.at, ..Batch::new(clock, parser.read(&arrival.text(), &mut tally)) };
            batch.counts.count_dropped(
                lost,
                "overflow",
                "pieces of gaze text that the graph was too slow for",
            );
            count_drops(&mut tally, &mut batch.counts);
            Ok(batch)
        })
    }

    fn live(
        &self,
        batches: impl Stream<Item = Result<Batch<Sample>>> + Send + 'static,
        mut placer: Placer,
        keys: &StreamKeys,
        clock: &Clock,
    ) -> Behaviour {
        let mut stream = LiveStream::new(clock, self.wait);
        (stream.offset, stream.losses) = (keys.timing.live_offset(), LOSSES);
        Behaviour::source(stream.place(batches).map(move |placed| {
            let Placed { samples, bound, mut out } = placed?;
            for (time, sample) in samples {
                match placer.place(Sample { time, ..sample })? {
                    Some(gaze) => out.emit(gaze),
                    None => out.count_dropped(1, "no-frame", LOSSES.before_start),
                }
            }
            out.advance(bound);
            Ok(out)
        }))
    }
}

/// A placement that waits for its camera's first frame, which gives the size of the picture.
struct Placer {
    settings: Settings,
    space: Space,
    screen: Option<Size>,
    camera: Option<Arc<Camera>>,
    placement: Option<Placement>,
}

impl Placer {
    fn new(
        settings: Settings,
        space: Space,
        screen: Option<Size>,
        camera: Option<Arc<Camera>>,
    ) -> Result<Self> {
        let mut placer = Self { settings, space, screen, camera, placement: None };
        placer.prepare().map(|()| placer)
    }

    fn prepare(&mut self) -> Result<()> {
        let size = self.camera.as_ref().map(|camera| camera.known_size());
        if size != Some(None) {
            self.placement = Some(Placement::new(&self.settings, self.space, self.screen, size.flatten())?);
        }
        Ok(())
    }

    /// `None` while its camera has shown no frame.
    fn place(&mut self, sample: Sample) -> Result<Option<Gaze>> {
        if self.placement.is_none() {
            self.prepare()?;
        }
        Ok(self.placement.as_ref().map(|placement| placement.place(sample)))
    }
}
