use std::time::Duration;

use super::transcript::{SpeakerKeys, Speakers};
use super::{Configured, Context, Node, Op};
use crate::config::Keys;
use crate::data::{Kind, Message, Time, Word};
use crate::engine::{Behaviour, Operator, Output};
use crate::error::Result;
use crate::graph::{InputPort, OpKind, Ports};
use crate::models::Whisper;
use crate::models::package::ModelName;
use crate::models::shared::Shared;
use stretches::{Stretch, Stretches};

mod stretches;

pub const OP: super::Kind = OpKind {
    name: "transcribe",
    about: "Turns speech into words with times, by Whisper. Only sound that rises and falls like speech reaches the model.",
    configure,
};

struct Config {
    model: ModelName,
    language: String,
    speakers: SpeakerKeys,
}

fn configure(keys: &mut Keys) -> Configured {
    let model = keys.or(
        "model",
        "whisper-tiny",
        "`whisper-tiny`, `whisper-base`, `whisper-small`, or the folder of a model package.",
    );
    let language: String = keys.or("language", "en", "The code of the language that is spoken.");
    Whisper::check(&model).unwrap_or_else(|fault| keys.reject("model", &fault));
    Whisper::check_language(&model, &language).unwrap_or_else(|fault| keys.reject("language", &fault));
    (
        Ports::new([InputPort::new("audio", &[Kind::Audio])], Kind::Words),
        Box::new(Config { model, language, speakers: SpeakerKeys::read(keys) }),
    )
}

impl Op for Config {
    fn runs_a_model(&self) -> bool {
        true
    }

    fn open(&self, _: &Node, context: &mut Context) -> Result<Behaviour> {
        let speakers = self.speakers.open(None, &[], context)?;
        let (device, package) = (context.device()?, self.model.package()?);
        let load = || Whisper::load(&package, &self.language, &device);
        let model = Shared::get(&package, &self.language, &device, load)?;
        Ok(Behaviour::operator(Transcriber {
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
                "stretches of sound that the model took for no speech",
            );
            for word in words {
                // The model gives any silence before the first word to that word.
                self.reached = self.reached.max(word.start).max(onset - Duration::from_millis(40));
                if let Some(word) = self
                    .speakers
                    .sort(Word { start: self.reached, end: word.end.max(self.reached), ..word }, out)
                {
                    out.emit(word);
                }
            }
        }
        Ok(())
    }
}

impl Operator for Transcriber {
    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        let Message::Audio(chunk) = message else { unreachable!("the graph check lets only audio in") };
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

    fn blocks(&self) -> bool {
        true
    }
}
