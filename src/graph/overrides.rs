//! Applies `--set NODE.KEY=VALUE`.

use crate::config::{Data, Entry, Place, Problems, Value, nearest};

pub fn apply(nodes: &mut [Entry], setting: &str, problems: &mut Problems) {
    let place = problems.add_text("--set", setting);
    let parts = setting.split_once('=').and_then(|(path, text)| Some((path.trim().split_once('.')?, text)));
    let Some(((node, keys), text)) = parts.filter(|((_, keys), _)| keys.split('.').count() <= 8) else {
        return problems.add(
            place.problem("a setting is written NODE.KEY=VALUE").help("for example: --set clips.length=5s"),
        );
    };
    match nodes.iter_mut().find(|entry| entry.key == node) {
        Some(entry) => set(&mut entry.value, keys, value_of(text, &place)),
        None => {
            let help = nearest(node, nodes.iter().map(|entry| entry.key.as_str()));
            problems.add(place.problem(format!("the graph has no node `{node}`")).help(help));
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
        None => Value { data: Data::Text(text.to_owned()), place: place.clone() },
    }
}

fn set(target: &mut Value, keys: &str, value: Value) {
    if !matches!(target.data, Data::Map(_)) {
        target.data = Data::Map(Vec::new());
    }
    let Data::Map(entries) = &mut target.data else { return };
    let (key, deeper) = keys.split_once('.').map_or((keys, None), |(key, deeper)| (key, Some(deeper)));
    let index = entries.iter().position(|entry| entry.key == key).unwrap_or_else(|| {
        let place = value.place.clone();
        entries.push(Entry {
            key: key.to_owned(),
            place: place.clone(),
            value: Value { data: Data::Null, place },
        });
        entries.len() - 1
    });
    match deeper {
        Some(deeper) => set(&mut entries[index].value, deeper, value),
        None => entries[index].value = value,
    }
}
