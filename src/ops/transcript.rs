use scanpath_io::formats::{Tally, transcript};
use scanpath_io::recording::Speakers;

use crate::operator::source::{MessageReader, Source};
use crate::operator::typed::*;

pub struct Transcript(Source);

impl Operator for Transcript {
    const NAME: &str = "transcript";
    const ABOUT: &str = "Reads words from WebVTT, SubRip, Whisper's JSON or TSV, Praat's TextGrid, ELAN, or a \
                         table with `start`, `end` and `word`. The words of a cue share its time evenly.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let (source, declaration) = Source::declare(Self::NAME, Kind::Words, keys, None);
        (Self(source), declaration)
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        self.0.open(setup, |source, _| {
            let path = source.stream.file()?;
            let keys = &source.stream.keys;
            let mut tally = Tally::default();
            let words = transcript::read(path, &keys.transcript, &mut tally)?.words;
            if words.is_empty() {
                warn("empty-stream", format_args!("{} holds no words", path.display()));
            }
            let speakers = keys.speakers.open(Some(path.with_extension("rttm")), &words)?;
            let mapping = keys.timing.mapping(Time::ZERO);
            let count = words.len();
            let kept = Vec::from_iter(words.into_iter().filter_map(|word| speakers.keep(word)));
            tally.filtered = count - kept.len();
            let placed = move |word: Word| Word {
                start: mapping.apply(word.start),
                end: mapping.apply(word.end),
                cue: word.cue.map(|cue| mapping.apply(cue.start)..mapping.apply(cue.end)),
                ..word
            };
            let mut words = kept.into_iter().map(placed);
            let mut reader = MessageReader::new(Box::new(move |_| Ok(words.next().map(Into::into))), tally);
            reader.filtered = Speakers::OTHERS;
            Ok(Behaviour::reader(reader))
        })
    }
}
