//! Keeps the words of whoever talks longest, where no file says who speaks when.

use scanpath_io::formats::transcript::Turns;
use scanpath_io::recording::{Speakers, talks_most};
use scanpath_models::speech::voices::{Diarizer, Turn};

use crate::operator::typed::*;

/// The main speaker is known only at the end, so all words wait until then.
pub struct MainSpeaker {
    pub diarizer: Diarizer,
    pub words: Vec<Word>,
}

impl MainSpeaker {
    pub fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.diarizer.finish()?;
        let turns = &self.diarizer.turns;
        let kept = talks_most(turns.iter().map(|turn| (turn.span.clone(), &*turn.speaker)));
        let turns = turns.iter().map(|Turn { span, speaker }| (span.start, span.end, speaker.clone()));
        let turns = Turns::new(turns.collect());
        let mut speaker = kept.clone();
        for word in self.words.drain(..) {
            // A word between turns goes with the word before it.
            speaker = turns.as_ref().and_then(|turns| turns.speaker_of(&word)).or(speaker);
            match speaker == kept {
                true => out.emit(Word { speaker: speaker.clone(), ..word }),
                false => out.count_filtered(1, Speakers::OTHERS),
            }
        }
        Ok(())
    }
}
