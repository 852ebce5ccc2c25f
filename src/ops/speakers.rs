use scanpath_io::recording::{MOST, talks_most};
use scanpath_models::kinds::SPEAKERS;
use scanpath_models::package::ModelName;
use scanpath_models::speech::voices::{Diarizer, Turn};

use crate::operator::typed::*;

const MAX_SPEAKERS: u32 = 20;

pub struct FindSpeakers {
    model: ModelName,
    most: u32,
    keeps_one: bool,
}

impl Operator for FindSpeakers {
    const NAME: &str = "speakers";
    const ABOUT: &str = "Finds who speaks when. Each turn is an event whose `kind` is `speaker-1`, `speaker-2` \
                         and so on, and comes up to 130 s after its sound. See [Speech](speech.md).";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let model: ModelName = keys.or("model", "voices", "`voices`, or the folder of a model package.");
        model.check_kind(SPEAKERS).unwrap_or_else(|fault| keys.reject("model", &fault));
        let most = keys.or("at_most", "4", "How many people there can be, from 1 to 20.");
        if !(1..=MAX_SPEAKERS).contains(&most) {
            keys.reject("at_most", &format!("it must be from 1 to {MAX_SPEAKERS}"));
        }
        let about =
            "`most` keeps only the turns of whoever talks longest, and sends them when the sound ends.";
        let keeps_one = keys.choice("speaker", &[("all", false), (MOST, true)], about);
        let declaration =
            Declaration::new().input(InputPort::new("audio", &[Kind::Audio])).output(Kind::Events);
        (Self { model, most, keeps_one }, declaration.runs_a_model())
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let diarizer = Diarizer::open(&self.model, self.most as usize, setup.inputs.device.get()?)?;
        Ok(Behaviour::thread(TurnFinder { diarizer, keeps_one: self.keeps_one }))
    }
}

struct TurnFinder {
    diarizer: Diarizer,
    keeps_one: bool,
}

impl TurnFinder {
    fn send(&mut self, out: &mut Output) {
        self.diarizer.turns.drain(..).for_each(|Turn { span, speaker }| out.emit(Event::new(span, speaker)));
    }
}

impl Processor for TurnFinder {
    type Input = Audio;

    fn message(&mut self, _: usize, chunk: Audio, _: &mut Output) -> Result<()> {
        self.diarizer.push(&chunk)
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        self.diarizer.reach(bound)?;
        if !self.keeps_one {
            self.send(out);
        }
        let held = self.diarizer.turns.first().map(|turn| turn.span.start).or(self.diarizer.earliest());
        out.advance(held.map_or(bound, |held| held.min(bound)));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.diarizer.finish()?;
        if self.keeps_one {
            let turns = &mut self.diarizer.turns;
            let kept = talks_most(turns.iter().map(|turn| (turn.span.clone(), &*turn.speaker)));
            let others = turns.extract_if(.., |turn| Some(&turn.speaker) != kept.as_ref()).count();
            out.count_filtered(others, "turns of other speakers");
        }
        self.send(out);
        Ok(())
    }
}
