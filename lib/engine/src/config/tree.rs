//! A YAML tree whose values know their place. Scalars stay text until a key says what they are.

use super::Place;

#[derive(Debug, Clone)]
pub struct Value {
    pub data: Data,
    pub place: Place,
    /// Whether it was written in quotes, and so is text whatever it looks like.
    pub is_quoted: bool,
    /// Whether a gRPC client may have chosen it.
    pub is_remote: bool,
}

#[derive(Debug, Clone)]
pub enum Data {
    Null,
    Text(String),
    List(Vec<Value>),
    Map(Vec<Entry>),
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub key: String,
    pub place: Place,
    pub value: Value,
}

impl Value {
    pub fn new(data: Data, place: Place) -> Self {
        Self { data, place, is_quoted: false, is_remote: false }
    }

    pub fn text(&self) -> Option<&str> {
        match &self.data {
            Data::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn entries(&self) -> Option<&[Entry]> {
        match &self.data {
            Data::Map(entries) => Some(entries),
            _ => None,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries()?.iter().find(|entry| entry.key == key).map(|entry| &entry.value)
    }

    /// The value of `key`, which is added at `place` if it is missing. What is no mapping becomes one.
    pub fn entry(&mut self, key: &str, place: &Place) -> &mut Self {
        if !matches!(self.data, Data::Map(_)) {
            self.data = Data::Map(Vec::new());
        }
        let Data::Map(entries) = &mut self.data else { unreachable!("it has just been made one") };
        let index = entries.iter().position(|entry| entry.key == key).unwrap_or_else(|| {
            let value = Self::new(Data::Null, place.clone());
            entries.push(Entry { key: key.to_owned(), place: place.clone(), value });
            entries.len() - 1
        });
        &mut entries[index].value
    }

    /// Calls `visit` on it, and on all that it holds.
    pub fn for_all(&mut self, visit: &mut impl FnMut(&mut Self)) {
        visit(self);
        match &mut self.data {
            Data::List(items) => items.iter_mut().for_each(|item| item.for_all(visit)),
            Data::Map(entries) => entries.iter_mut().for_each(|entry| entry.value.for_all(visit)),
            _ => {}
        }
    }

    pub fn holds_remote(&self) -> bool {
        self.is_remote
            || match &self.data {
                Data::List(items) => items.iter().any(Self::holds_remote),
                Data::Map(entries) => entries.iter().any(|entry| entry.value.holds_remote()),
                _ => false,
            }
    }

    /// Converts to JSON. Unquoted numbers, `true` and `false` become JSON numbers and booleans.
    pub fn json(&self) -> serde_json::Value {
        match &self.data {
            Data::Null => serde_json::Value::Null,
            Data::Text(text) if self.is_quoted => text.as_str().into(),
            Data::Text(text) => {
                let is_numeral = text.bytes().any(|letter| letter.is_ascii_digit());
                let number = text.parse::<f64>().ok().filter(|number| is_numeral && number.is_finite());
                let whole = text.parse::<i64>().ok().map(Into::into);
                let truth = text.to_lowercase().parse::<bool>().ok().map(Into::into);
                whole.or(number.map(Into::into)).or(truth).unwrap_or_else(|| text.as_str().into())
            }
            Data::List(items) => items.iter().map(Self::json).collect(),
            Data::Map(entries) => {
                entries.iter().map(|entry| (entry.key.clone(), entry.value.json())).collect()
            }
        }
    }

    /// Moves it, with all that it holds, to `place`.
    pub fn placed(self, place: &Place) -> Self {
        let entry =
            |Entry { key, value, .. }| Entry { key, place: place.clone(), value: value.placed(place) };
        let data = match self.data {
            Data::List(items) => Data::List(items.into_iter().map(|item| item.placed(place)).collect()),
            Data::Map(entries) => Data::Map(entries.into_iter().map(entry).collect()),
            other => other,
        };
        Self { data, place: place.clone(), ..self }
    }

    pub(super) fn depth(&self) -> usize {
        match &self.data {
            Data::List(items) => 1 + items.iter().map(Self::depth).max().unwrap_or(0),
            Data::Map(entries) => 1 + entries.iter().map(|entry| entry.value.depth()).max().unwrap_or(0),
            _ => 0,
        }
    }
}

/// Formats the value as `--set` would take it.
impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.text() {
            Some(text) => f.write_str(text),
            None => self.json().fmt(f),
        }
    }
}
