//! Applies `--set NAME=VALUE` and `--set NODE.KEY=VALUE`.

use crate::config::{Data, Entry, Place, Problems, Value, nearest};

const MAX_KEYS: usize = 8;
/// YAML's shortest word for no value. It takes a node's key away.
const UNSET: &str = "~";

struct Setting {
    /// A parameter, or a node.
    name: String,
    /// The path of keys within the node, joined by dots. `None` for a parameter.
    keys: Option<String>,
    value: Value,
}

/// The settings that have not been applied yet.
pub struct Overrides(Vec<Setting>);

impl Overrides {
    pub fn parse(settings: &[String], problems: &mut Problems) -> Self {
        let parse = |setting: &String| {
            let place = problems.add_text("--set", setting);
            let Some((path, text)) =
                setting.split_once('=').filter(|(path, _)| path.matches('.').count() <= MAX_KEYS)
            else {
                let problem = place.problem("a setting is written NAME=VALUE or NODE.KEY=VALUE");
                problems.add(problem.help("for example: --set clips.length=5s"));
                return None;
            };
            let path = path.trim();
            let (name, keys) =
                path.split_once('.').map_or((path, None), |(node, keys)| (node, Some(keys.to_owned())));
            Some(Setting { name: name.to_owned(), keys, value: value_of(text, &place) })
        };
        Self(settings.iter().filter_map(parse).collect())
    }

    /// The last value that the parameter `name` is set to.
    pub fn take_param(&mut self, name: &str) -> Option<Value> {
        self.0
            .extract_if(.., |setting| setting.keys.is_none() && setting.name == name)
            .last()
            .map(|last| last.value)
    }

    pub fn apply(&mut self, node: &mut Entry) {
        for setting in self.0.extract_if(.., |setting| setting.keys.is_some() && setting.name == node.key) {
            let Setting { keys, mut value, .. } = setting;
            if value.text() == Some(UNSET) {
                value.data = Data::Null;
            }
            let keys = keys.unwrap_or_default();
            let target = keys.split('.').fold(&mut node.value, |outer, key| outer.entry(key, &value.place));
            *target = value;
        }
    }

    /// Reports the settings that matched no node or parameter.
    pub fn finish(self, params: &[&str], nodes: &[&str], problems: &mut Problems) {
        for Setting { name, keys, value } in self.0 {
            let (what, help) = match keys {
                Some(_) => ("node", nearest(&name, nodes.iter().copied())),
                None => {
                    let help = nearest(&name, params.iter().copied());
                    ("parameter", format!("{help} (a node's key is set by NODE.KEY=VALUE)"))
                }
            };
            problems.add(value.place.problem(format!("the graph has no {what} `{name}`")).help(help));
        }
    }
}

/// Lists and mappings are YAML. All else is taken as typed, so a prompt may hold `:` or `#`.
fn value_of(text: &str, place: &Place) -> Value {
    let mut problems = Problems::default();
    let parsed =
        text.trim_start().starts_with(['[', '{']).then(|| Value::parse("", text, &mut problems)).flatten();
    match parsed.and_then(|value| problems.into_result(Some(value)).ok()) {
        Some(value) => value.placed(place),
        None => Value::new(Data::Text(text.to_owned()), place.clone()),
    }
}
