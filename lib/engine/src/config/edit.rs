//! Changes a YAML file's values and writes it out again. Its comments are not kept.

use std::path::Path;

use super::{Data, Entry, Place, Problems, Value, read_text};
use crate::error::Result;

pub struct YamlFile(Value);

fn parse(name: &str, text: &str) -> Result<Value> {
    let mut problems = Problems::default();
    let value = Value::parse(name, text, &mut problems);
    problems.into_result(value)
}

fn scalar(text: &str, is_quoted: bool) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || "._-/".contains(letter);
    let is_bare = !is_quoted && text.chars().all(is_plain) && text.contains(char::is_alphanumeric);
    if is_bare { text.to_owned() } else { serde_json::Value::from(text).to_string() }
}

fn pair(entry: &Entry) -> String {
    format!("{}: {}", scalar(&entry.key, false), on_one_line(&entry.value))
}

fn on_one_line(value: &Value) -> String {
    match &value.data {
        Data::Null => "null".to_owned(),
        Data::Text(text) => scalar(text, value.is_quoted),
        Data::List(items) => format!("[{}]", Vec::from_iter(items.iter().map(on_one_line)).join(", ")),
        Data::Map(entries) => format!("{{ {} }}", Vec::from_iter(entries.iter().map(pair)).join(", ")),
    }
}

impl YamlFile {
    /// Parses the file at `path`, or the text `new` if there is no path.
    pub fn open(path: Option<&Path>, new: &str) -> Result<Self> {
        match path {
            Some(path) => parse(&path.display().to_string(), &read_text(path)?),
            None => parse("a new file", new),
        }
        .map(Self)
    }

    fn at(&mut self, keys: &[&str]) -> &mut Value {
        keys.iter().fold(&mut self.0, |outer, key| outer.entry(key, &Place::default()))
    }

    /// Sets the value at the path `keys` to the parsed `yaml`.
    pub fn set(&mut self, keys: &[&str], yaml: &str) -> Result<()> {
        parse("a value", yaml).map(|value| *self.at(keys) = value)
    }

    /// Adds `yaml` to the list that `keys` lead to, unless that has it.
    pub fn add(&mut self, keys: &[&str], yaml: &str) -> Result<()> {
        let new = parse("a value", yaml)?;
        match &mut self.at(keys).data {
            Data::List(items) if items.iter().any(|item| item.json() == new.json()) => {}
            Data::List(items) => items.push(new),
            other => *other = Data::List(vec![new]),
        }
        Ok(())
    }

    pub fn text(&self) -> String {
        let section = |entry: &Entry| {
            let lines = match &entry.value.data {
                Data::Map(entries) => entries.iter().map(|entry| format!("\n  {}", pair(entry))).collect(),
                Data::List(items) if items.iter().any(|item| item.entries().is_some()) => {
                    items.iter().map(|item| format!("\n  - {}", on_one_line(item))).collect()
                }
                _ => format!(" {}", on_one_line(&entry.value)),
            };
            format!("{}:{lines}\n", scalar(&entry.key, false))
        };
        self.0.entries().unwrap_or_default().iter().map(section).collect()
    }
}

#[test]
fn what_is_not_changed_reads_as_before_and_nothing_is_added_twice() {
    let old = "{ version: 1, gaze: { path: 007, video_starts_at: 'a: #b', shift: [1, 2] } }";
    let mut file = YamlFile::open(None, old).unwrap();
    file.set(&["gaze", "shift"], "[3, -4.5]").unwrap();
    (0..2).for_each(|_| file.add(&["video", "redact"], "{ at: [0, 0] }").unwrap());
    let expected = "version: 1\ngaze:\n  path: 007\n  video_starts_at: \"a: #b\"\n  shift: [3, -4.5]\nvideo:\n  redact: [{ at: [0, 0] }]\n";
    assert_eq!(file.text(), expected);
}
