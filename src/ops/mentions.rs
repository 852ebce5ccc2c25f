use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use scanpath_models::labels::names;
use serde_json::json;

use super::visits::label_of;
use crate::operator::typed::*;

pub struct Mentions {
    within: Duration,
}

impl Operator for Mentions {
    const NAME: &str = "mentions";
    const ABOUT: &str = "Gives a record for each of the `words` that names something in the `looks`: the `word`, \
                         the `label`, the `look_start` of the last look at it that had begun by then, and the \
                         eye-voice `span` from there to the word's start, in seconds. A word names a label if it \
                         is the label's last word or what the thing is a kind of, also in the plural.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let about = "A look that ended longer ago than this is not what a word is about.";
        let within = keys.duration_up_to(3600, "within", "30s", about);
        let declaration = Declaration::new()
            .input(InputPort::new("words", &[Kind::Words]))
            .input(InputPort::new("looks", &[Kind::Events]))
            .output(Kind::Records);
        (Self { within }, declaration)
    }

    fn open(&self, _: &mut Setup) -> Result<Behaviour> {
        let within = self.within;
        Ok(Behaviour::task(Matching {
            within,
            seen: HashMap::new(),
            waiting: Vec::new(),
            last_word: HashMap::new(),
        }))
    }
}

/// `text` in lower case, without the punctuation around it or a possessive ending.
fn plain(text: &str) -> String {
    let word = text.trim_matches(|letter: char| !letter.is_alphanumeric()).to_lowercase().replace('’', "'");
    word.strip_suffix("'s").unwrap_or(&word).to_owned()
}

/// Whether two plain words are the same, or one is the other's English plural.
fn is_same_noun(a: &str, b: &str) -> bool {
    const IRREGULAR: [[&str; 2]; 8] = [
        ["person", "people"],
        ["child", "children"],
        ["man", "men"],
        ["woman", "women"],
        ["foot", "feet"],
        ["mouse", "mice"],
        ["knife", "knives"],
        ["leaf", "leaves"],
    ];
    let is_plural_of = |plural: &str, one: &str| {
        let takes_es = ["s", "x", "sh", "ch", "o"].iter().any(|ending| one.ends_with(ending));
        // Without the length, "is" would be the plural of a label "I".
        (one.len() > 2 && plural.strip_suffix('s') == Some(one))
            || (takes_es && plural.strip_suffix("es") == Some(one))
            || plural.strip_suffix("ies").is_some_and(|stem| one.strip_suffix('y') == Some(stem))
            || IRREGULAR.contains(&[one, plural])
    };
    a == b || is_plural_of(a, b) || is_plural_of(b, a)
}

/// How closely a word names a label.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// "food", for `pizza`.
    Class,
    /// "bottle", for `wine bottle`.
    Noun,
    /// "wine bottle".
    Phrase,
}

/// The latest look at one label.
struct Seen {
    start: Time,
    end: Time,
    words: Vec<String>,
    classes: Vec<&'static str>,
}

impl Seen {
    fn fit(&self, before: &str, word: &str) -> Option<Fit> {
        match &self.words[..] {
            [.., first, noun] if is_same_noun(noun, word) && first == before => Some(Fit::Phrase),
            [.., noun] if is_same_noun(noun, word) => Some(Fit::Noun),
            _ => self.classes.iter().any(|class| is_same_noun(class, word)).then_some(Fit::Class),
        }
    }
}

struct Matching {
    within: Duration,
    seen: HashMap<Arc<str>, Seen>,
    /// Words wait for any look that begins at the same time.
    waiting: Vec<Arc<Word>>,
    /// Each speaker's, made plain.
    last_word: HashMap<Option<String>, String>,
}

impl Matching {
    fn match_words_before(&mut self, time: Time, out: &mut Output) -> Result<()> {
        for word in Vec::from_iter(self.waiting.extract_if(.., |word| word.start < time)) {
            self.seen.retain(|_, seen| word.start <= seen.end + self.within);
            let said = plain(&word.text);
            let before = self.last_word.insert(word.speaker.clone(), said.clone()).unwrap_or_default();
            let fitting = self
                .seen
                .iter()
                .filter_map(|(label, seen)| Some((seen.fit(&before, &said)?, seen.start, label)));
            if let Some((_, start, label)) = fitting.max() {
                let text = word.text.trim_matches(|letter: char| !letter.is_alphanumeric());
                let span = word.start.counted_from(start);
                let fields = json!({ "word": text, "label": &**label, "look_start": start, "span": span });
                out.emit(Record::from_json(word.start..word.end, fields)?);
            }
        }
        Ok(())
    }
}

impl Processor for Matching {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        self.match_words_before(message.time(), out)?;
        match message {
            Message::Word(word) => self.waiting.push(word),
            Message::Event(look) => {
                let Some(label) = label_of(&look) else { return Ok(()) };
                let words = label.split([' ', '_']).map(plain).filter(|word| !word.is_empty()).collect();
                let classes = names::classes_of(&label);
                self.seen.insert(label, Seen { start: look.start, end: look.end, words, classes });
            }
            _ => unreachable!("the graph check lets nothing else in"),
        }
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        self.match_words_before(bound, out)?;
        out.advance(self.waiting.first().map_or(bound, |word| word.start));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.match_words_before(Time::MAX, out)
    }
}

#[test]
fn a_word_goes_with_the_last_look_at_what_it_names_and_not_with_the_look_of_its_own_time() {
    let span = |start: i64| Time::from_millis(start)..Time::from_millis(start + 100);
    let looks = [(0, "wine bottle"), (500, "pizza"), (1000, "cola bottle"), (1500, "pizza"), (9000, "knife")];
    let words = [
        (2000, "Bottles,"),
        (2200, "wine"),
        (2400, "bottle."),
        (3000, "food"),
        (4000, "knife"),
        (50_000, "pizza"),
    ];
    let looks = looks.map(|(start, label)| (1, Event::new(span(start), label).into()));
    let words = words.map(|(start, text)| (0, Word::new(span(start), text).into()));
    let mut messages = Vec::<(usize, Message)>::from_iter(looks.into_iter().chain(words));
    messages.sort_by_key(|(_, message)| message.time());
    let records = crate::operator::testing::run::<Mentions>("{}", messages).emitted::<Arc<Record>>(0);
    let found =
        records.iter().map(|record| json!(["word", "label", "span"].map(|field| &record.fields()[field])));
    assert_eq!(
        Vec::from_iter(found),
        [
            json!(["Bottles", "cola bottle", 1.0]),
            json!(["bottle", "wine bottle", 2.4]),
            json!(["food", "pizza", 1.5])
        ]
    );
}
