use std::sync::Arc;
use std::time::Duration;

use scanpath_engine::engine::read_on_thread;
use scanpath_io::devices::Reading;
use scanpath_io::formats::Tally;
use scanpath_io::formats::gaze::settings::Settings;
use scanpath_io::formats::gaze::{Sample, Space, Stated};
use scanpath_io::media::{Input, Received, Wanted};
use scanpath_io::recording::{Camera, GazeParser, Located, Origin, Overlap, Placement, StoredGaze};
use tokio_stream::StreamExt;

use crate::operator::live::read_wait;
use crate::operator::setup::SourceInput;
use crate::operator::source::{MessageReader, Readings, Source, count_drops};
use crate::operator::typed::*;

pub struct EyeTracker {
    source: Source,
    clock: SenderClock,
    wait: Duration,
}

impl Operator for EyeTracker {
    const NAME: &str = "gaze";
    const ABOUT: &str = "Reads an eye tracker's samples, and puts them in order on the recording clock and \
                         in its camera's pixels. What its keys leave open comes from recording.yaml.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let pipeline = "Instead of `path`: GStreamer elements that yield lines of `time,x,y`, such as \
                        `udpsrc address=127.0.0.1 port=5000`.";
        let (source, declaration) = Source::declare(Self::NAME, Kind::Gaze, keys, Some(pipeline));
        (Self { source, clock: SenderClock::read(keys), wait: read_wait(keys) }, declaration)
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        self.source.open(setup, |mut source, clock| {
            let camera = source.stream.camera.clone();
            let settings = source.stream.keys.gaze.clone();
            // A device tells what its positions are measured in only when it is connected to.
            let known =
                |space| Placer::new(settings.clone(), space, Stated::default(), camera.clone()).map(Some);
            let (readings, placer) = match (self.source.readings(&mut source)?, source.stream.origin.clone())
            {
                (Some(readings), Origin::Pushed) => (readings, known(Space::FRAME_FRACTIONS)?),
                (Some(readings), _) => (readings, None),
                (None, Origin::Live(input)) => {
                    let space = settings.layout.space(Space::FRAME_PIXELS);
                    (self.lines(input, space, &mut source)?, known(space)?)
                }
                (None, _) => return self.stored(&source.stream, clock),
            };
            Ok(self.live(readings, placer, &source, clock))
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
        let camera = stream.camera.clone();
        let clock = clock.clone();
        let tally = std::mem::take(&mut file.tally);
        let settings = &stream.keys.gaze;
        let mut placer =
            Placer::new(settings.clone(), file.space, file.stated(camera.as_deref()), camera.clone())
                .map_err(|error| error.within(&file.input))?;
        if let Some((camera, placement)) = camera.as_ref().zip(placer.placement.as_ref()) {
            if placement.is_head_worn() {
                camera.set_head_worn();
            }
            if let Some(place) = placement.on_screen {
                camera.on_screen.get_or_init(|| place);
            }
        }
        let shown = camera.as_ref().filter(|camera| camera.is_read()).and_then(|camera| camera.span());
        let mut overlap = Overlap::new(settings, shown);
        let next = move |tally: &mut Tally| {
            let Some(sample) = file.next_sample(tally)? else {
                return overlap.check().map(|()| None).map_err(|error| error.within(&file.input));
            };
            Ok(placer.place(sample)?.inspect(|gaze| overlap.see_gaze(gaze)).map(Into::into))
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

    fn lines(&self, input: Input, space: Space, source: &mut SourceInput) -> Result<Readings> {
        let clock = self.clock;
        let layout = source.stream.keys.gaze.layout.clone();
        let mut parser = GazeParser::new(&layout);
        let mut connection = 0;
        let text = source.connections.media(&input, Wanted::Text)?.subscribe(Wanted::Text);
        Ok(Box::pin(text.map(move |received| {
            let mut batch = Batch::new(clock, Vec::new());
            let mut tally = Tally::default();
            match received? {
                Received::NoTrack => return Err(input.fault("it has no text track of gaze")),
                Received::SocketOverflow(count) => tally.add_many(count, "overflow", Received::DATAGRAMS),
                Received::Sample(arrival, lost) => {
                    tally.add_many(lost, "overflow", "pieces of gaze text that the graph was too slow for");
                    if std::mem::replace(&mut connection, arrival.connection) != arrival.connection
                        || lost > 0
                    {
                        parser.break_off(&mut tally);
                    }
                    let lines = parser.read(&arrival.text(), &mut tally).into_iter();
                    batch.samples =
                        lines.map(|(time, sample)| (time, Reading::Gaze(sample, space, None))).collect();
                    batch.at = arrival.at;
                }
            }
            count_drops(&mut tally, &mut batch.counts);
            Ok(batch)
        })))
    }

    fn live(
        &self,
        readings: Readings,
        mut placer: Option<Placer>,
        source: &SourceInput,
        clock: &Clock,
    ) -> Behaviour {
        let camera = source.stream.camera.clone();
        let settings = source.stream.keys.gaze.clone();
        let stream = source.live_stream(Kind::Gaze, clock, self.wait);
        let before_start = stream.losses.before_start;
        Behaviour::source(stream.place(readings).map(move |placed| {
            let Placed { samples, bound, mut out } = placed?;
            for (time, reading) in samples {
                let Reading::Gaze(sample, space, optics) = reading else { continue };
                let placer = match &mut placer {
                    Some(placer) if placer.space == space => placer,
                    other => {
                        let settings = Settings { camera: settings.camera.or(optics), ..settings.clone() };
                        other.insert(Placer::new(settings, space, Stated::default(), camera.clone())?)
                    }
                };
                match placer.place(Sample { time, ..sample })? {
                    Some(gaze) => out.emit(gaze),
                    None => out.count_dropped(1, "no-frame", before_start),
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
    stated: Stated,
    camera: Option<Arc<Camera>>,
    placement: Option<Placement>,
}

impl Placer {
    fn new(settings: Settings, space: Space, stated: Stated, camera: Option<Arc<Camera>>) -> Result<Self> {
        let mut placer = Self { settings, space, stated, camera, placement: None };
        placer.prepare().map(|()| placer)
    }

    fn prepare(&mut self) -> Result<()> {
        let camera = self.camera.as_deref();
        if camera.is_none_or(|camera| camera.known_size().is_some()) {
            self.placement = Some(Placement::new(&self.settings, self.space, &self.stated, camera)?);
        }
        Ok(())
    }

    /// Places `sample` on the picture. It returns `None` while the camera has shown no frame.
    fn place(&mut self, sample: Sample) -> Result<Option<Gaze>> {
        if self.placement.is_none() {
            self.prepare()?;
        }
        Ok(self.placement.as_ref().map(|placement| placement.place(sample)))
    }
}
