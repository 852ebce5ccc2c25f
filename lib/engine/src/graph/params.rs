//! A graph's `params`, and putting their values where `$NAME` stands.

use std::collections::BTreeMap;

use crate::config::{Data, Entry, Keys, MAX_WEIGHT, Problems, Value, nearest};

/// A node that includes a graph has these keys beside that graph's parameters.
const RESERVED: [&str; 4] = ["graph", "in", "flat", "op"];

pub fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter))
}

#[derive(Debug, Clone, Default)]
pub struct Param {
    pub name: String,
    /// The default, as YAML. `None` if the parameter has to be set.
    pub default: Option<String>,
    /// What it is set to, as YAML.
    pub value: String,
    pub help: String,
    pub choices: Vec<String>,
    /// Whether a gRPC client may set it.
    pub remote: bool,
}

/// New values for a running graph's parameters.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct ParamChange {
    /// They hold for the messages that start at this many nanoseconds, or later.
    pub time: i64,
    /// As for `--set`.
    pub values: BTreeMap<String, String>,
    /// Each one's [`Param::value`] until then.
    pub before: BTreeMap<String, String>,
}

/// The value of each parameter. It is `None` after a fault that has been reported.
pub struct Values(BTreeMap<String, Option<Value>>);

/// Reads `declared`, and gives each parameter what `given` has for it, or else its default.
/// Only the outermost graph decides what clients may set.
pub fn bind(
    declared: &[Entry],
    mut given: impl FnMut(&str) -> Option<Value>,
    is_outermost: bool,
    problems: &mut Problems,
) -> (Vec<Param>, Values) {
    let mut params = Vec::new();
    let mut values = BTreeMap::new();
    for entry in declared {
        let (mut param, default) = declaration(entry, problems);
        let name = &param.name;
        let mut value = given(name).or(default);
        match &mut value {
            None => {
                let how = if is_outermost {
                    format!("give --set {name}=VALUE")
                } else {
                    format!("add `{name}: VALUE` to the node that includes this graph")
                };
                let fault = format!("the parameter `{name}` has no default, and has not been set");
                problems.add(entry.place.problem(fault).help(how));
            }
            Some(value) if !param.choices.is_empty() => {
                if !param.choices.contains(&value.to_string()) {
                    let help = format!("expected one of `{}`", param.choices.join("`, `"));
                    problems
                        .add(value.place.problem(format!("bad value for the parameter `{name}`")).help(help));
                }
                // The graph's author wrote every choice, so the value is trusted even if a client picked it.
                value.for_all(&mut |part| part.is_remote = false);
            }
            Some(value) if param.remote && is_outermost => value.for_all(&mut |part| part.is_remote = true),
            Some(_) => {}
        }
        param.value = value.as_ref().map(ToString::to_string).unwrap_or_default();
        values.insert(param.name.clone(), value);
        params.push(param);
    }
    (params, Values(values))
}

fn declaration(entry: &Entry, problems: &mut Problems) -> (Param, Option<Value>) {
    let name = entry.key.clone();
    if !is_name(&name) || name.contains('-') || RESERVED.contains(&name.as_str()) {
        let help = format!("use letters, digits and `_`, and none of `{}`", RESERVED.join("`, `"));
        problems.add(entry.place.problem(format!("`{name}` cannot name a parameter")).help(help));
    }
    let mut param = Param { name, ..Param::default() };
    let mut default = Some(entry.value.clone());
    if let Data::Map(entries) = &entry.value.data {
        let mut keys = Keys::new(entries, format!("the parameter `{}`", param.name), &entry.place, problems);
        keys.raw("default", "");
        default = entries.iter().find(|entry| entry.key == "default").map(|entry| entry.value.clone());
        param.help = keys.optional("help", "").unwrap_or_default();
        param.choices = keys.optional("choices", "").unwrap_or_default();
        param.remote = keys.or("remote", "false", "");
        keys.finish();
    }
    param.default = default.as_ref().map(ToString::to_string);
    (param, default)
}

enum Piece<'a> {
    Text(&'a str),
    Name(&'a str),
}

/// `$NAME` and `${NAME}` are names, and `$$` is one `$`.
fn pieces(mut text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let is_letter = |letter: char| letter.is_alphanumeric() || letter == '_';
    while let Some((before, after)) = text.split_once('$') {
        if !before.is_empty() {
            pieces.push(Piece::Text(before));
        }
        let inner = after.strip_prefix('{').unwrap_or(after);
        let (name, rest) = inner.split_at(inner.find(|letter| !is_letter(letter)).unwrap_or(inner.len()));
        let rest = if after.starts_with('{') { rest.strip_prefix('}') } else { Some(rest) };
        let (piece, rest) = match rest.filter(|_| !name.is_empty()) {
            Some(rest) => (Piece::Name(name), rest),
            None => (Piece::Text("$"), after.strip_prefix('$').unwrap_or(after)),
        };
        pieces.push(piece);
        text = rest;
    }
    if !text.is_empty() {
        pieces.push(Piece::Text(text));
    }
    pieces
}

/// Puts the values of one graph's parameters into its nodes.
pub struct Filling<'a> {
    pub values: &'a Values,
    /// How much has been put in so far, in this graph and all others.
    pub weight: &'a mut usize,
    pub problems: &'a mut Problems,
}

impl Filling<'_> {
    /// Substitutes parameters throughout `value`, the value of `key`. It returns false after a fault.
    pub fn fill(&mut self, key: &str, value: &mut Value) -> bool {
        match &mut value.data {
            Data::Null => true,
            Data::List(items) => {
                let mut is_sound = true;
                for item in items {
                    is_sound &= self.fill(key, item);
                }
                is_sound
            }
            Data::Map(entries) => {
                let mut is_sound = true;
                for entry in entries {
                    is_sound &= self.fill(&entry.key, &mut entry.value);
                }
                is_sound
            }
            Data::Text(_) => {
                let Some(filled) = self.filled(key, value) else { return false };
                *value = filled;
                true
            }
        }
    }

    fn look_up(&mut self, name: &str, user: &Value) -> Option<Value> {
        let Some(value) = self.values.0.get(name) else {
            let help = nearest(name, self.values.0.keys().map(String::as_str));
            let problem = user.place.problem(format!("the graph has no parameter `{name}`"));
            self.problems.add(problem.help(format!("{help} (a `$` that stands for itself is written `$$`)")));
            return None;
        };
        if *self.weight > MAX_WEIGHT {
            return None;
        }
        let mut value = value.clone()?;
        value.for_all(&mut |part| *self.weight += 1 + part.text().map_or(0, str::len));
        if *self.weight > MAX_WEIGHT {
            self.problems.add(user.place.problem("parameters expand to more than the limit of 2 MiB"));
            return None;
        }
        Some(value)
    }

    fn filled(&mut self, key: &str, user: &Value) -> Option<Value> {
        let pieces = pieces(user.text()?);
        if let [Piece::Name(name)] = pieces[..] {
            let mut value = self.look_up(name, user)?;
            value.place.used_at(&user.place);
            return Some(value);
        }
        let mut text = String::new();
        let mut is_remote = false;
        for piece in pieces {
            match piece {
                Piece::Text(plain) => text += plain,
                Piece::Name(name) => {
                    let value = self.look_up(name, user)?;
                    let is_syntax = |letter: char| letter.is_whitespace() || "!\"'\\()".contains(letter);
                    let fault = match value.text() {
                        None => "it is not one value, so it cannot be part of a text",
                        Some(part) if key == "pipeline" && part.contains(is_syntax) => {
                            "its spaces, quotes, brackets or `!` would change the pipeline that it is part of"
                        }
                        Some(part) => {
                            text += part;
                            is_remote |= value.is_remote;
                            continue;
                        }
                    };
                    self.problems.add(user.place.problem(format!("bad parameter `{name}`: {fault}")));
                    return None;
                }
            }
        }
        Some(Value { data: Data::Text(text), is_remote, ..user.clone() })
    }
}
