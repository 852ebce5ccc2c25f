use std::time::Duration;

use tokio_stream::{Stream, StreamExt};

use crate::formats::Tally;
use crate::media::{Input, Received, SampleClock, Wanted};
use crate::operator::live::read_wait;
use crate::operator::setup::SourceInput;
use crate::operator::source::{Source, count_drops};
use crate::operator::typed::*;
use crate::recording::{Origin, SoundReader};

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
        (Self { source, wait: read_wait(keys) }, declaration)
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let blank = setup.inputs.source.as_ref().map(|source| source.stream.keys.blank).unwrap_or_default();
        let mut cleaner = Cleaner { blank, beginning: None, reached: Time::MIN };
        let sound = self.source.open(setup, |source, clock| {
            let camera = source.stream.camera.clone();
            let (stored, live) = match &source.stream.origin {
                Origin::Live(input) => (None, Some(input.clone())),
                Origin::Stored(input) => (Some(input), None),
                _ => camera.as_deref().map_or((None, None), |camera| {
                    (camera.parts.first().map(|(input, _)| input), camera.live.clone())
                }),
            };
            match (stored, live, &source.stream.origin) {
                (_, Some(input), _) => Ok(Behaviour::source(self.live(input, source, clock))),
                (Some(input), ..) => {
                    let opened =
                        SoundReader::open(input, camera.as_deref(), &source.stream.keys, clock.span().start)?;
                    let Some(reader) = opened else {
                        return self.source.absent(&format!("{input} has no audio track"));
                    };
                    cleaner.beginning = Some(reader.beginning);
                    Ok(Behaviour::reader(Stored(reader)))
                }
                (.., Origin::Absent(why)) => self.source.absent(why),
                _ => unreachable!("a log's stream has been replayed"),
            }
        })?;
        Ok(sound.edited(move |out| cleaner.clean(out)))
    }
}

impl Sound {
    fn live(
        &self,
        input: Input,
        mut source: SourceInput,
        clock: &Clock,
    ) -> impl Stream<Item = Result<Output>> + use<> {
        let (node, track) = (self.source, source.subscribe(&input, Wanted::Sound(source.stream.keys.rate)));
        let pieces = track.map_while(move |received| match received {
            Ok(Received::Sample(arrival, lost)) => {
                let mut batch =
                    Batch { at: arrival.at, ..Batch::new(SenderClock::Recording, vec![(None, arrival)]) };
                batch.counts.count_dropped(
                    lost,
                    "overflow",
                    "pieces of sound that the graph was too slow for",
                );
                Some(Ok(batch))
            }
            Ok(Received::NoTrack) => node.absent(&format!("{input} has no audio track")).err().map(Err),
            Err(error) => Some(Err(error)),
        });
        let (mut stream, mut counted, mut promised) =
            (LiveStream::new(clock, self.wait), SampleClock::default(), Time::MIN);
        (stream.is_in_order, stream.offset) = (true, source.stream.keys.timing.live_offset());
        stream.losses.before_start = "pieces of sound that came before the first frame";
        stream.place(pieces).map(move |placed| {
            let Placed { samples, bound, mut out } = placed?;
            for (time, arrival) in &samples {
                match counted.arrived(arrival, *time)? {
                    chunk if chunk.time >= promised => out.emit(chunk),
                    chunk => {
                        out.count_dropped(chunk.samples.len(), "late", "audio samples that came too late")
                    }
                }
            }
            // Sound that keeps coming moves the bound itself, and may run behind the clock.
            if samples.is_empty() && bound > Time::ZERO {
                promised = bound;
                out.advance(bound);
            }
            Ok(out)
        })
    }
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
