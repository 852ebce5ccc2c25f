use std::time::Duration;

use crate::models::Whisper;
use crate::models::package::ModelName;
use crate::models::shared::Shared;
use crate::operator::typed::*;
use crate::recording::{SpeakerKeys, Speakers};
use stretches::{Stretch, Stretches};

mod stretches;

pub struct Transcribe {
    model: ModelName,
    language: String,
    speakers: SpeakerKeys,
}

impl Operator for Transcribe {
    const NAME: &str = "transcribe";
    const ABOUT: &str = "Turns speech into words with times, by Whisper. Only sound that rises and falls \
                         like speech reaches the model.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let about = "`whisper-tiny`, `whisper-base`, `whisper-small`, or the folder of a model package.";
        let model = keys.or("model", "whisper-tiny", about);
        let language: String = keys.or("language", "en", "The code of the language that is spoken.");
        Whisper::check(&model).unwrap_or_else(|fault| keys.reject("model", &fault));
        Whisper::check_language(&model, &language).unwrap_or_else(|fault| keys.reject("language", &fault));
        let declaration =
            Declaration::new().input(InputPort::new("audio", &[Kind::Audio])).output(Kind::Words);
        (Self { model, language, speakers: SpeakerKeys::read(keys) }, declaration.runs_a_model())
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let speakers = self.speakers.open(None, &[])?;
        let (device, package) = (setup.inputs.device.get()?, self.model.package()?);
        let model = Shared::get(&package, &self.language, device, || {
            Whisper::load(&package, &self.language, device)
        })?;
        Ok(Behaviour::thread(Transcriber {
            model,
            speakers,
            stretches: Stretches::default(),
            reached: Time::MIN,
        }))
    }
}

struct Transcriber {
    model: Shared<Whisper>,
    speakers: Speakers,
    stretches: Stretches,
    /// No word may start before this. A drifting clock can make two stretches overlap a little.
    reached: Time,
}

impl Transcriber {
    fn transcribe(&mut self, out: &mut Output) -> Result<()> {
        for Stretch { sound, onset } in std::mem::take(&mut self.stretches.found) {
            let words = self.model.lock().words(&sound)?;
            out.count_dropped(
                usize::from(words.is_empty()),
                "no-answer",
                "stretches of sound that the model took for no speech",
            );
            for word in words {
                // The model gives any silence before the first word to that word.
                self.reached = self.reached.max(word.start).max(onset - Duration::from_millis(40));
                match self.speakers.keep(Word {
                    start: self.reached,
                    end: word.end.max(self.reached),
                    ..word
                }) {
                    Some(word) => out.emit(word),
                    None => out.count_filtered(1, Speakers::OTHERS),
                }
            }
        }
        Ok(())
    }
}

impl Processor for Transcriber {
    type Input = Audio;

    fn message(&mut self, _: usize, chunk: Audio, out: &mut Output) -> Result<()> {
        self.stretches.push(&chunk);
        self.transcribe(out)
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        self.stretches.reach(bound);
        self.transcribe(out)?;
        out.advance(self.stretches.earliest().unwrap_or(bound).min(bound));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.stretches.flush();
        self.transcribe(out)
    }
}
