use std::time::Duration;

use scanpath_io::devices::Reading;
use scanpath_io::formats::Tally;
use scanpath_io::media::SampleTimes;
use scanpath_io::recording::{Origin, SoundReader};
use tokio_stream::{Stream, StreamExt};

use crate::operator::live::read_wait;
use crate::operator::source::{Readings, Source, count_drops};
use crate::operator::typed::*;

/// A piece of sound may begin this much before the last one seemed to end.
const ROUNDING: Duration = Duration::from_nanos(2);

pub struct Sound {
    source: Source,
    wait: Duration,
}

impl Operator for Sound {
    const NAME: &str = "audio";
    const ABOUT: &str = "Decodes sound and mixes it to mono. A file of its own starts with the first frame. \
                         With no such file, it is the video's sound track, which keeps its place against the \
                         frames.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let pipeline = "Instead of `path`: GStreamer elements that yield sound, such as `pulsesrc`.";
        let (source, declaration) = Source::declare(Self::NAME, Kind::Audio, keys, Some(pipeline));
        if keys.has("rate") && declaration.is_pushed() {
            keys.reject("rate", "pushed sound keeps the rate that it is sent at");
        }
        (Self { source, wait: read_wait(keys) }, declaration)
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let blank = setup.inputs.source.as_ref().map(|source| source.stream.keys.blank).unwrap_or_default();
        let mut cleaner = Cleaner { blank, beginning: None, reached: Time::MIN };
        let sound = self.source.open(setup, |mut source, clock| {
            if let Some(readings) = self.source.readings(&mut source)? {
                return Ok(Behaviour::source(live(
                    readings,
                    source.live_stream(Kind::Audio, clock, self.wait),
                )));
            }
            let camera = source.stream.camera.as_deref();
            let input = match (&source.stream.origin, camera.and_then(|camera| camera.parts.first())) {
                (Origin::Stored(input), _) | (_, Some((input, _))) => input,
                (Origin::Absent(why), None) => return self.source.absent(why),
                _ => unreachable!("a log's stream has been replayed"),
            };
            let Some(reader) = SoundReader::open(input, camera, &source.stream.keys, clock.span().start)?
            else {
                return self.source.absent(&format!("{input} has no audio track"));
            };
            cleaner.beginning = Some(reader.beginning);
            Ok(Behaviour::reader(Stored(reader)))
        })?;
        Ok(sound.edited(move |out| cleaner.clean(out)))
    }
}

fn live(readings: Readings, stream: LiveStream<Reading>) -> impl Stream<Item = Result<Output>> {
    let mut counted = SampleTimes::default();
    let mut promised = Time::MIN;
    let start = stream.offset.min(Time::ZERO);
    stream.place(readings).map(move |placed| {
        let Placed { samples, bound, mut out } = placed?;
        // Sound that keeps coming moves the bound itself, and may run behind the clock.
        if samples.is_empty() && bound > Time::ZERO {
            promised = promised.max(bound);
        }
        for (time, reading) in samples {
            let Reading::Sound(sound) = reading else { continue };
            let (early, rest) = counted.place(sound, Some(time)).split(start);
            let (late, rest) = rest.map(|rest| rest.split(promised)).unwrap_or_default();
            out.count_dropped(
                early.map_or(0, |early| early.samples.len()),
                "no-frame",
                "audio samples before the first frame",
            );
            out.count_dropped(
                late.map_or(0, |late| late.samples.len()),
                "late",
                "audio samples that came too late",
            );
            if let Some(chunk) = rest {
                promised = promised.max(chunk.end() - ROUNDING);
                out.emit(chunk);
            }
        }
        out.advance(promised);
        Ok(out)
    })
}

struct Stored(SoundReader);

impl Reader for Stored {
    fn read(&mut self, out: &mut Output) -> Result<Flow> {
        let mut tally = Tally::default();
        let next = self.0.next_chunk(&mut tally);
        count_drops(&mut tally, out);
        let Some(chunk) = next? else { return Ok(Flow::Ended) };
        out.emit(chunk);
        Ok(Flow::More)
    }
}

/// Silences the beginning, and leaves out what goes back in time.
struct Cleaner {
    blank: Duration,
    beginning: Option<Time>,
    /// Where the last chunk sent begins.
    reached: Time,
}

impl Cleaner {
    fn clean(&mut self, out: &mut Output) {
        let chunks =
            std::mem::take(&mut out.messages).into_iter().flat_map(|(_, chunk)| Audio::try_from(chunk));
        for chunk in chunks.filter(|chunk| !chunk.samples.is_empty()) {
            if chunk.time < self.reached {
                out.count_dropped(
                    chunk.samples.len(),
                    "out-of-order",
                    "audio samples that went back in time",
                );
                continue;
            }
            let private_until = *self.beginning.get_or_insert(chunk.time) + self.blank;
            let (private, rest) = chunk.split(private_until);
            let silence =
                private.map(|private| Audio { samples: vec![0.0; private.samples.len()].into(), ..private });
            for part in [silence, rest].into_iter().flatten() {
                self.reached = part.time;
                out.emit(part);
            }
        }
    }
}

#[test]
fn the_beginning_is_silenced_to_the_sample_and_nothing_goes_back() {
    let chunk = |start| Audio::new(Time::from_millis(start), 1000, [1.0; 4]).into();
    let mut out = Output::from_iter([chunk(10), chunk(14), chunk(12)]);
    Cleaner { blank: Duration::from_millis(5), beginning: None, reached: Time::MIN }.clean(&mut out);
    let heard = Vec::from_iter(out.emitted(0).iter().flat_map(|chunk: &Audio| chunk.samples.to_vec()));
    assert_eq!((heard, out.dropped()), (vec![0., 0., 0., 0., 0., 1., 1., 1.], 4));
}
