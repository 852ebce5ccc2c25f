//! Puts looks and movements into English sentences.

use std::time::Duration;

use scanpath_engine::data::{Look, ScoredWord};

/// A look that lasts this long is told with its length.
const LONG: Duration = Duration::from_secs(3);
/// Things that are not counted, and things of which there is only one. Plurals are known by their ending.
const UNCOUNTED: &str = "hair|clothing|fur|grass|moss|food|fruit|bread|meat|pasta|rice|soup|cheese|sushi|cereal|\
    popcorn|seafood|sauce|butter|broccoli|lettuce|corn|toast|bacon|ice cream|chocolate|coffee|tea|juice|milk|beer|\
    wine|furniture|soap|toilet paper|text|handwriting|computer code|tape|paper|money|graffiti|stained glass|dice|\
    sheet music|medical equipment|laboratory equipment|scaffolding|soil|gravel|sand|snow|ice|water|wood|metal|\
    fabric|plastic|concrete|stone|hay|cardboard|rubbish|fire|smoke|darkness|something";
const ONLY_ONE: &str = "sky|sun|moon|sea|floor|ceiling|ground|road|pavement|skyline";

/// A look, with what else is known of its thing.
pub struct Told {
    pub look: Look,
    /// What stands before the label, such as a colour or `man's`.
    pub attribute: Option<String>,
    pub probability: f64,
}

impl Told {
    /// Whether they have one label, and not two colours.
    pub fn is_the_same_thing(&self, other: &Self) -> bool {
        let colours = [self, other].map(|told| told.attribute.as_ref().filter(|text| !text.ends_with("'s")));
        self.look.label == other.look.label && !matches!(colours, [Some(own), Some(other)] if own != other)
    }
}

fn is_among(list: &str, word: &str) -> bool {
    list.split('|').any(|listed| listed == word)
}

/// The article that the first mention of `label` has, if `first` is the word after it.
fn article(label: &str, first: &str) -> Option<&'static str> {
    let is_plural = label.ends_with('s') && !["ss", "us", "is"].iter().any(|ending| label.ends_with(ending));
    let is_a_proper_name = !label.starts_with(|letter: char| letter.is_ascii_lowercase());
    let has_an_owner = first.ends_with("'s");
    let has_a_vowel = first.starts_with(['a', 'e', 'i', 'o', 'u']) && !first.starts_with("uni");
    if is_among(ONLY_ONE, label) && !has_an_owner {
        Some("the")
    } else if (is_plural || is_a_proper_name || is_among(UNCOUNTED, label)) && !has_an_owner {
        None
    } else {
        Some(if has_a_vowel { "an" } else { "a" })
    }
}

#[derive(Default)]
struct Sentences(Vec<ScoredWord>);

impl Sentences {
    fn add(&mut self, text: &str, probability: f64) {
        self.0.extend(text.split_whitespace().map(|text| ScoredWord { text: text.to_owned(), probability }));
    }

    fn punctuate(&mut self, mark: char) {
        self.0.last_mut().into_iter().for_each(|word| word.text.push(mark));
    }

    fn add_new_thing(&mut self, Told { look, attribute, probability }: &Told) {
        self.add(article(&look.label, attribute.as_ref().unwrap_or(&look.label)).unwrap_or_default(), 1.0);
        self.add(attribute.as_deref().unwrap_or_default(), *probability);
        self.add(&look.label, *probability);
    }

    fn add_looks(&mut self, looks: &[Told]) {
        for (index, told) in looks.iter().enumerate() {
            let is_a_return = looks[..index].iter().any(|earlier| earlier.is_the_same_thing(told));
            if index > 0 {
                self.punctuate(',');
            }
            if is_a_return && looks.len() == 3 {
                self.add("and back", 1.0);
            } else if is_a_return {
                self.add("then back at the", 1.0);
                if looks
                    .iter()
                    .any(|other| other.look.label == told.look.label && !other.is_the_same_thing(told))
                {
                    self.add(told.attribute.as_deref().unwrap_or_default(), told.probability);
                }
                self.add(&told.look.label, told.probability);
            } else {
                self.add(if index == 0 { "Looks at" } else { "then at" }, 1.0);
                self.add_new_thing(told);
            }
            let length = told.look.end.since(told.look.start);
            if length >= LONG {
                self.add(&format!("for {:.0} s", length.as_secs_f64()), 1.0);
            }
        }
        self.punctuate('.');
    }
}

/// Neighbouring `looks` must be at different things.
pub fn caption(looks: &[Told], movements: &[&str]) -> Vec<ScoredWord> {
    let mut sentences = Sentences::default();
    sentences.add_looks(looks);
    if !movements.is_empty() {
        sentences.add(&format!("The wearer {}.", movements.join(", then ")), 1.0);
    }
    sentences.0
}

#[test]
fn it_tells_order_returns_long_looks_and_movements() {
    let said = |looks: &[(&str, Option<&str>, f64)], movements: &[&str]| {
        let told = looks.iter().map(|&(label, attribute, seconds)| Told {
            look: Look::in_seconds(0.0, seconds, label.to_owned()),
            attribute: attribute.map(str::to_owned),
            probability: 0.5,
        });
        let words = caption(&Vec::from_iter(told), movements);
        Vec::from_iter(words.into_iter().map(|word| word.text)).join(" ")
    };
    let [wine, cola] = [("wine bottle", None, 1.0), ("cola bottle", None, 1.0)];
    assert_eq!(said(&[wine, cola, wine], &[]), "Looks at a wine bottle, then at a cola bottle, and back.");
    assert_eq!(
        said(
            &[("oven", None, 4.2), ("sky", None, 1.0), ("shorts", Some("man's"), 1.0), ("oven", None, 1.0)],
            &[]
        ),
        "Looks at an oven for 4 s, then at the sky, then at a man's shorts, then back at the oven."
    );
    assert_eq!(
        said(&[("text", None, 1.0), ("apple", Some("red"), 1.0)], &["turns left", "moves forward"]),
        "Looks at text, then at a red apple. The wearer turns left, then moves forward."
    );
}
