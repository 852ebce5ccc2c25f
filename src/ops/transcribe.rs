use std::sync::Arc;
use std::time::Duration;

use scanpath_io::recording::{SpeakerKeys, Speakers};
use scanpath_models::Whisper;
use scanpath_models::package::shared::Shared;
use scanpath_models::package::{Known, ModelName};
use scanpath_models::speech::voices::{Diarizer, USUAL_MOST};

use crate::operator::names::NameList;
use crate::operator::typed::*;
use finder::{Onsets, SpeechFinder};
use most::MainSpeaker;
use pauses::Pauses;

mod finder;
mod most;
mod pauses;
mod stretches;

const TRANSCRIPT: usize = 1;

pub struct Transcribe {
    model: ModelName,
    language: String,
    vocabulary: NameList,
    speakers: SpeakerKeys,
}

impl Operator for Transcribe {
    const NAME: &str = "transcribe";
    const ABOUT: &str = "Turns speech into words with times, by Whisper. Only sound that rises and falls \
                         like speech reaches the model. If the recording has the `transcript`, its words are \
                         given instead. In a live run, only the newest stretch of speech waits \
                         for it, and the others are counted as dropped.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let about = "`whisper-tiny`, `whisper-base`, `whisper-small`, or the folder of a model package.";
        let model = keys.or("model", "whisper-tiny", about);
        let language: String = keys.or("language", "en", "The code of the language that is spoken.");
        Whisper::check(&model).unwrap_or_else(|fault| keys.reject("model", &fault));
        Whisper::check_language(&model, &language).unwrap_or_else(|fault| keys.reject("language", &fault));
        let about = "A list or a file of words to expect, such as a field's terms. About a hundred fit. The \
                     `names` of the graph's `redact` nodes are added.";
        let vocabulary = keys.optional("vocabulary", about).unwrap_or_default();
        let declaration = Declaration::new()
            .input(InputPort::new("audio", &[Kind::Audio]))
            .input(InputPort::new("transcript", &[Kind::Words]).optional())
            .output(Kind::Words);
        (
            Self { model, language, vocabulary, speakers: SpeakerKeys::read(keys) },
            declaration.runs_a_model().when_slow(WhenSlow::NewestIfLive),
        )
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        if setup.inputs.stream(TRANSCRIPT).is_some_and(|transcript| !transcript.is_absent) {
            let pass_on = |word: Arc<Word>, out: &mut Output| {
                out.emit(Message::Word(word));
                Ok(())
            };
            let ignore = Behaviour::each(|_: Audio, _: &mut Output| Ok(()));
            return Ok(Behaviour::each(pass_on).with_stage(0, ignore));
        }
        let finds_turns = self.speakers.needs_turns();
        let speakers = if finds_turns { Speakers::default() } else { self.speakers.open(None, &[])? };
        let device = setup.inputs.device.get()?;
        let package = self.model.package()?;
        let mut vocabulary = self.vocabulary.phrases()?;
        // A name that Whisper does not expect is heard as other words, which `redact` cannot tell from
        // speech.
        vocabulary.extend_from_slice(&setup.inputs.privacy.names);
        let mut seen = std::collections::HashSet::new();
        vocabulary.retain(|phrase| seen.insert(phrase.clone()));
        let model = Shared::get(&package, (&self.language, &vocabulary), device, || {
            Whisper::load(&package, &self.language, &vocabulary, device)
        })?;
        let voices = || Diarizer::open(&ModelName::Known(Known::named("voices")?), USUAL_MOST, device);
        let main =
            finds_turns.then(voices).transpose()?.map(|diarizer| MainSpeaker { diarizer, words: Vec::new() });
        let finder = SpeechFinder::default();
        let transcriber =
            Transcriber { model, speakers, main, onsets: finder.onsets.clone(), reached: Time::MIN };
        Ok(Behaviour::thread(transcriber).with_stage(0, Behaviour::task(finder)))
    }
}

/// It rounds up, so that no word starts before the sound that it is in.
fn in_milliseconds(time: Time) -> Time {
    Time::from_millis((time.nanos() + 999_999).div_euclid(1_000_000))
}

struct Transcriber {
    model: Shared<Whisper>,
    speakers: Speakers,
    main: Option<MainSpeaker>,
    onsets: Onsets,
    /// No word may start before this. A drifting clock can make two stretches overlap a little.
    reached: Time,
}

impl Processor for Transcriber {
    type Input = Audio;

    fn message(&mut self, _: usize, stretch: Audio, out: &mut Output) -> Result<()> {
        let onset = self.onsets.of(&stretch);
        let words = self.model.lock().words(&stretch)?;
        let what = "stretches of sound that the model took for no speech";
        out.count_dropped(usize::from(words.is_empty()), "no-answer", what);
        if let Some(main) = &mut self.main {
            main.diarizer.push(&stretch)?;
        }
        let pauses = Pauses::of(&stretch);
        for word in words {
            let start = pauses.start_of(word.start..word.end).max(onset - Duration::from_millis(40));
            self.reached = self.reached.max(in_milliseconds(start));
            let end = in_milliseconds(word.end).max(self.reached);
            match self.speakers.keep(Word { start: self.reached, end, ..word }) {
                Some(word) if let Some(main) = &mut self.main => main.words.push(word),
                Some(word) => out.emit(word),
                None => out.count_filtered(1, Speakers::OTHERS),
            }
        }
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        out.advance(self.main.as_ref().and_then(|main| main.words.first()).map_or(bound, |word| word.start));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.main.as_mut().map_or(Ok(()), |main| main.finish(out))
    }
}
