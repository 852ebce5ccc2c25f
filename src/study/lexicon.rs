//! The words of a caption, and the lists that tie words to classes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use scanpath_engine::config::{Data, FromValue, Value, parse_manifest, read_text};
use scanpath_engine::error::Result;

const VERSION: u32 = 1;

/// In lower case and without punctuation, but for marks inside a word: `baby's`, `four-chamber`, `3.5`.
pub fn words_of(text: &str) -> Vec<String> {
    let letters: Vec<char> = text.to_lowercase().replace('’', "'").chars().collect();
    let is_between = |index: usize, test: fn(char) -> bool| {
        index > 0 && test(letters[index - 1]) && letters.get(index + 1).copied().is_some_and(test)
    };
    let kept = letters.iter().enumerate().map(|(index, &letter)| match letter {
        '\'' | '-' | '_' if is_between(index, char::is_alphanumeric) => letter,
        '.' | ',' | '/' if is_between(index, char::is_numeric) => letter,
        _ if letter.is_ascii_punctuation() || "‘“”«»„…–—¿¡。，、".contains(letter) => {
            ' '
        }
        _ if letter.is_control() => ' ',
        _ => letter,
    });
    kept.collect::<String>().split_whitespace().map(str::to_owned).collect()
}

pub struct WordLists {
    /// The file as it was given, which a data set keeps.
    pub text: String,
    pub classes: BTreeMap<String, BTreeSet<String>>,
}

struct Classes(BTreeMap<String, BTreeSet<String>>);

impl FromValue for Classes {
    fn from_value(value: &Value) -> Result<Self, String> {
        let Data::Map(entries) = &value.data else {
            return Err("write each class with its words, as in `head: [skull, brain]`".to_owned());
        };
        let mut classes = BTreeMap::new();
        for entry in entries {
            let fault = |fault: &str| format!("class `{}`: {fault}", entry.key);
            let mut words = BTreeSet::new();
            for item in Vec::<String>::from_value(&entry.value).map_err(|cause| fault(&cause))? {
                let [word] = <[String; 1]>::try_from(words_of(&item))
                    .map_err(|_| fault(&format!("`{item}` is not one word; put commas between words")))?;
                words.insert(word);
            }
            if words.is_empty() {
                return Err(fault("it has no words"));
            }
            if classes.insert(entry.key.to_lowercase(), words).is_some() {
                return Err(fault("it is listed twice"));
            }
        }
        if classes.is_empty() { Err("there are no classes".to_owned()) } else { Ok(Self(classes)) }
    }
}

impl WordLists {
    /// Those in the file at `path`, or else the built-in ones.
    pub fn read(path: Option<&Path>) -> Result<Self> {
        let text = path.map_or(Ok(include_str!("words.yaml").to_owned()), read_text)?;
        let name = path.unwrap_or(Path::new("words.yaml")).display().to_string();
        let example = "{ version: 1, classes: { head: [skull, brain] } }";
        let Classes(classes) =
            parse_manifest(&name, &text, "the word lists", example, VERSION, |mut keys| {
                let classes = keys.required("classes", "it has each class with a list of its words");
                keys.finish();
                classes
            })?;
        Ok(Self { text, classes })
    }

    /// The words of all classes, each once and in order.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        BTreeSet::from_iter(self.classes.values().flatten().map(String::as_str)).into_iter()
    }

    /// How many distinct `words` are in the list of `class`.
    pub fn overlap(&self, class: &str, words: &[String]) -> usize {
        let Some(list) = self.classes.get(class) else { return 0 };
        words.iter().filter(|word| list.contains(*word)).collect::<BTreeSet<_>>().len()
    }

    /// The class whose list `words` overlap most. With no overlap or a tie there is none.
    pub fn class_of(&self, words: &[String]) -> Option<&str> {
        let best = self.classes.keys().map(|class| self.overlap(class, words)).fold(1, usize::max);
        let mut winners = self.classes.keys().filter(|class| self.overlap(class, words) == best);
        winners.next().filter(|_| winners.next().is_none()).map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_goes_but_words_stay_whole() {
        let words = words_of("“The Baby’s four-chamber view,rib -- 3.5 cm.” Größe?");
        assert_eq!(words.join(" "), "the baby's four-chamber view rib 3.5 cm größe");
    }

    #[test]
    fn a_tie_or_no_overlap_gives_no_class() {
        let lists = WordLists::read(None).unwrap();
        let class = |text| lists.class_of(&words_of(text));
        assert_eq!(class("the left ventricle"), Some("heart"));
        assert_eq!([class("the ventricle"), class("skull skull spine"), class("hello")], [None; 3]);
    }
}
