//! What a data set keeps of its settings, word lists and classes, which users write and may put names in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use scanpath_engine::error::{Error, Result};
use scanpath_io::formats::study::names::{names_in, parts};
use scanpath_models::captions::clip::OTHER;

use super::recordings::Named;
use crate::operator::definition::Graph;
use crate::study::lexicon::WordLists;

/// Numbers with their units, `true` and `false`, alone or in a list.
static PLAIN_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let one = r"(true|false|-?[0-9]{1,4}(\.[0-9]+)?(x[0-9]{1,4})?(px|ms|s|min|deg|%)?)";
    Regex::new(&format!(r"^\[?\s*{one}(\s*,\s*{one})*\s*\]?$")).expect("it is valid")
});

/// A `KEY=VALUE` of `--set`. Any text in its value could be a name or a path, so then only the key is kept.
pub fn setting(setting: &str, graph: &Graph) -> String {
    let Some((key, value)) = setting.split_once('=') else { return String::new() };
    let mut files = graph.nodes.iter().flat_map(|node| &node.reads);
    let is_a_file = files.any(|file| file == Path::new(value));
    let is_plain = PLAIN_VALUE.is_match(value) && !is_a_file;
    if is_plain { setting.to_owned() } else { key.to_owned() }
}

/// The listed names, but for those that the built-in word lists have anyway, such as Head or Wall.
struct Listed(BTreeSet<String>);

impl Listed {
    fn new(names: &[String]) -> Result<Self> {
        let built_in = WordLists::read(None)?;
        let common = BTreeSet::from_iter(built_in.words().chain([OTHER]));
        let names = names.iter().flat_map(|line| names_in(line));
        Ok(Self(names.filter(|name| !common.contains(name.as_str())).collect()))
    }

    fn is_in(&self, text: &str) -> bool {
        parts(text).iter().any(|part| self.0.contains(part))
    }
}

/// The text of words.yaml. A user's own lists lose their comments, and any of the `names`.
pub fn word_lists(lists: &WordLists, names: &[String]) -> Result<String> {
    if lists.text == WordLists::read(None)?.text {
        return Ok(lists.text.clone());
    }
    let listed = Listed::new(names)?;
    let mut classes = BTreeMap::new();
    for (class, words) in &lists.classes {
        let words = Vec::from_iter(words.iter().filter(|word| !listed.is_in(word)));
        if words.is_empty() {
            let fault = format!("the word list of `{class}` has only words of --names; give it another word");
            return Err(Error::input(fault));
        }
        classes.insert(class, words);
    }
    let line = |(class, words)| format!("  {}: {}\n", serde_json::json!(class), serde_json::json!(words));
    Ok(format!("version: 1\nclasses:\n{}", String::from_iter(classes.iter().map(line))))
}

/// Refuses a class whose name holds one of `names`. Unlike a caption, a class cannot lose a word and stay the
/// same.
pub fn refuse_named_classes(recordings: &[Named], lists: &WordLists, names: &[String]) -> Result<()> {
    let listed = Listed::new(names)?;
    let labelled = recordings.iter().flat_map(|recording| recording.labels.class.values());
    let classes = BTreeSet::from_iter(labelled.chain(lists.classes.keys().map(String::as_str)));
    match classes.into_iter().find(|class| listed.is_in(class)) {
        Some(class) => Err(Error::input(format!(
            "the class `{class}` has a word of --names, and would go into the data set; give it another name"
        ))),
        None => Ok(()),
    }
}
